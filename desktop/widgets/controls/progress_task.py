"""A background task with a progress bar and a Cancel button."""

from collections.abc import Callable
from threading import Event

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from desktop.widgets.base.factories import create_action, create_button, create_hbox, create_label
from desktop.workers.executor import BackgroundExecutor
from engine.errors import InputError

# Takes the completed and total amounts. Raises InputError once the user has canceled.
type ProgressCallback = Callable[[int, int], None]


class ProgressTask(QWidget):
    """Runs one task at a time, and is visible only while that task runs."""

    def __init__(self, executor: BackgroundExecutor) -> None:
        super().__init__()
        self._executor = executor
        self._title_label, self._progress_bar = create_label(role="caption"), QProgressBar(textVisible=False)
        self.cancel_action = create_action(self, "Cancel", self.cancel_task)
        self.setLayout(
            create_hbox(self._title_label, (self._progress_bar, 1), create_button(self.cancel_action, "chip"))
        )
        # Set once the user has canceled.
        self.cancel_event = Event()
        self.is_busy = False
        self._progress = 0, 0
        self._update_timer = QTimer(self, interval=100)
        self._update_timer.timeout.connect(self._show_progress)
        self.hide()

    def run_task[T](self, title: str, task: Callable[[ProgressCallback], T], on_success: Callable[[T], object]) -> None:
        if self.is_busy:
            return
        cancel_event = self.cancel_event = Event()

        def report_or_cancel(completed: int, total: int) -> None:
            self._progress = completed, total
            if cancel_event.is_set():
                raise InputError("Canceled.")

        def run_unless_canceled() -> list[T]:
            try:
                return [task(report_or_cancel)]
            except InputError:
                if cancel_event.is_set():
                    return []
                raise

        def on_finished(results: list[T]) -> None:
            self._set_busy(False)
            if results and not cancel_event.is_set():
                on_success(results[0])

        self._title_label.setText(title)
        self._progress = 0, 0
        self._set_busy(True)
        self._executor.submit_task(run_unless_canceled, on_finished, lambda: on_finished([]))

    def report_progress(self, completed: int, total: int) -> None:
        """Report the progress of a task that polls `cancel_event` itself. Thread-safe."""
        self._progress = completed, total

    def cancel_task(self) -> None:
        self.cancel_event.set()
        self._title_label.setText("Stopping")

    def _set_busy(self, is_busy: bool) -> None:
        self.is_busy = is_busy
        self.setVisible(is_busy)
        self._show_progress()
        self._update_timer.start() if is_busy else self._update_timer.stop()

    def _show_progress(self) -> None:
        completed, total = self._progress
        self._progress_bar.setRange(0, 1000 if completed < total else 0)
        self._progress_bar.setValue(1000 * completed // max(1, total))
