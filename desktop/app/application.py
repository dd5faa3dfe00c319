"""The Qt application, set up so that training threads neither stall nor crash it."""

import os
import sys
from pathlib import Path

from PySide6.QtCore import QDeadlineTimer, QTimer
from PySide6.QtWidgets import QApplication

from desktop.app.launch_target import LaunchTarget, create_demo_manifest
from desktop.app.main_window import MainWindow
from desktop.workers.garbage_collection import GuiThreadCollector
from engine.runs.run_directory import Manifest, RunDirectory
from engine.runs.terminal import handle_interrupts

GIL_SWITCH_INTERVAL_SECONDS = 0.001
GC_INTERVAL_SECONDS = 0.5
FIRST_FRAME_TIMEOUT_MILLISECONDS = 500


def create_application() -> tuple[QApplication, GuiThreadCollector]:
    """The caller must keep a reference to both for the lifetime of the window."""
    # A training thread then releases the GIL within a millisecond.
    sys.setswitchinterval(GIL_SWITCH_INTERVAL_SECONDS)
    application = QApplication(sys.argv[:1])
    application.setApplicationName("Lookahead Lab")
    return application, GuiThreadCollector(interval=GC_INTERVAL_SECONDS)


def _open_maze_target(window: MainWindow, target: LaunchTarget) -> None:
    """If the user declines to import a stored run's code, start the demo. It would dismiss an error message."""
    window.open_target(target)
    if not (window.maze_workspace.live_run.is_started or window.toast.isVisible()):
        window.open_target(create_demo_manifest())


def run_window(target: LaunchTarget, platform: str) -> int:
    if platform in ("xcb", "wayland"):
        os.environ["QT_QPA_PLATFORM"] = platform
    application, _collector = create_application()
    window = MainWindow()
    window.tour.offer_on_first_launch()
    # Python handles a signal only while it executes bytecode, which the window's timers ensure.
    with handle_interrupts(lambda: QTimer.singleShot(0, window.quit_application)):
        if isinstance(target, Path) or (
            isinstance(target, RunDirectory) and target.manifest.kind != window.maze_workspace.kind
        ):
            window.open_initial_target(target)
            window.show()
            window.start_preloading()
            application.exec()
            return 0
        if isinstance(target, Manifest):
            window.maze_workspace.run_panels.reset_for_run(target)
        window.show()
        # Loading torch holds the GIL for long periods, so the first frame is drawn before it.
        deadline = QDeadlineTimer(FIRST_FRAME_TIMEOUT_MILLISECONDS)
        while not (window.maze_workspace.run_panels.maze_view.drawn_frame_count or deadline.hasExpired()):
            application.processEvents()
        if window.isVisible():
            QTimer.singleShot(0, lambda: _open_maze_target(window, target))
            window.start_preloading()
            application.exec()
    return 0
