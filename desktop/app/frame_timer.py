"""The timer of the window's frames. Training pauses for each frame, and has the GIL between frames."""

from collections.abc import Callable
from math import inf
from typing import override

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt, QTimer

from desktop.widgets.base.canvas import draw_deferred_frames
from engine.runs.gil_scheduler import mark_gui_idle, prioritize_gui

# At maximum speed, frames are half as frequent.
FRAME_INTERVAL_MILLISECONDS, UNTHROTTLED_FRAME_INTERVAL_MILLISECONDS = 16, 32
# The mean delay of a precise timer, since the event loop waits for whole milliseconds.
TIMER_DELAY_MILLISECONDS = 0.5


class FrameTimer(QTimer):
    def __init__(self, parent: QObject, update_views: Callable[[], None], is_unthrottled: Callable[[], bool]) -> None:
        """`is_unthrottled` says whether the visible page trains at maximum speed."""
        super().__init__(parent, interval=FRAME_INTERVAL_MILLISECONDS, timerType=Qt.TimerType.PreciseTimer)
        self._update_views, self._is_unthrottled = update_views, is_unthrottled
        self.timeout.connect(self._run_frame)

    @override
    def stop(self) -> None:
        super().stop()
        draw_deferred_frames()
        mark_gui_idle(inf)

    def _run_frame(self) -> None:
        prioritize_gui()
        self._update_views()
        # Painted now, since each paint event would otherwise compete with training for the GIL.
        QCoreApplication.sendPostedEvents(None, QEvent.Type.UpdateRequest)
        draw_deferred_frames()
        interval = UNTHROTTLED_FRAME_INTERVAL_MILLISECONDS if self._is_unthrottled() else FRAME_INTERVAL_MILLISECONDS
        if interval != self.interval():
            self.setInterval(interval)
        mark_gui_idle((self.remainingTime() + TIMER_DELAY_MILLISECONDS) / 1000 if self.isActive() else inf)
