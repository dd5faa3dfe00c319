"""Records docs/window.webp from the real window, by `make animation`. It needs no display.

The runs are stepped between frames, so the animation does not depend on the machine's speed.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from PIL import Image, ImageDraw
from PySide6.QtCore import QEventLoop, QPoint, QTimer

from desktop.app.application import create_application
from desktop.app.launch_target import create_demo_manifest
from desktop.app.main_window import MainWindow
from engine.arc.library import DEFAULT_TASK_ID, find_task
from tests.desktop.window_driver import WindowDriver

OUTPUT_PATH = Path(__file__).parents[1] / "docs" / "window.webp"
WINDOW_SIZE = 1280, 760
MAX_BYTES = 2_000_000
TIMEOUT_SECONDS = 300
FIRST_MAZE_STEP, SUBGOAL_CELL = 490, (3, 7)
POINTER_COLOR, POINTER_RADIUS_PIXELS = "#e07b00", 20


def process_events(milliseconds):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


class Recorder(WindowDriver):
    def __init__(self, window):
        super().__init__(window, None)
        self.frames, self.durations = [], []

    def wait_until(self, condition):
        deadline = monotonic() + TIMEOUT_SECONDS
        while not condition():
            assert monotonic() < deadline, f"Timed out. The window says: {self.toast_message}"
            process_events(20)

    def capture_frame(self, milliseconds, pointer=None):
        self.window.toast.hide()
        process_events(20)
        frame = Image.fromqpixmap(self.window.grab()).convert("RGB")
        if pointer:
            ImageDraw.Draw(frame).circle(pointer.toTuple(), POINTER_RADIUS_PIXELS, outline=POINTER_COLOR, width=4)
        self.frames.append(frame)
        self.durations.append(milliseconds)

    def click_widget(self, widget, point=None):
        """Capture a frame with a ring at the click."""
        point = point or widget.rect().center()
        self.capture_frame(600, widget.mapTo(self.window, QPoint(point)))
        super().click_widget(widget, point)

    def show_maze_step(self, step):
        runner = self.maze_workspace.live_run.active_runner
        runner.seek_to_step(step)
        self.wait_until(lambda: self.snapshot.step_count == step)
        self.run_panels.show_run(self.run_panels.published_state, runner.recorder.curves, is_throttled=False)

    def record_subgoal_edit(self):
        self.window.open_target(create_demo_manifest())
        self.maze_workspace.run_controls.set_paused(True)
        self.wait_until(lambda: self.snapshot and self.maze_workspace.live_run.active_runner)
        self.run_panels.maze_view.is_animated = False
        self.run_panels.layer_actions["values"].setChecked(True)
        for offset in range(28):
            self.show_maze_step(FIRST_MAZE_STEP + offset)
            self.capture_frame(130)
            if offset == 4:
                self.click_cell(SUBGOAL_CELL)
                self.wait_until(lambda: self.user_subgoals)

    def record_side_by_side(self):
        self.click_action_button(self.maze_workspace.side_by_side.subgoals_action)
        page = self.runs_workspace.side_by_side_page
        page.run_controls.set_paused(True)
        for step in range(30, 1110, 36):
            page.group.seek_to_step(step)
            self.wait_until(lambda: page.group.is_at_target)
            # The plot is redrawn five times a second.
            process_events(260)
            self.capture_frame(150)
        self.durations[-1] = 1200

    def record_program_steps(self):
        self.click_tab(self.window.workspace_tab_bar, 1)
        step_action = self.window.tables_workspace.query_page.debugger.step_controls.step_action
        self.wait_until(step_action.isEnabled)
        while step_action.isEnabled():
            self.click_action_button(step_action)
            self.capture_frame(400)
        self.durations[-1] = 1200

    def record_arc_training(self):
        workspace = self.window.arc_workspace
        self.click_tab(self.window.workspace_tab_bar, 2)
        workspace.gallery_page.select_task(find_task(DEFAULT_TASK_ID))
        self.wait_until(lambda: workspace.selected_task and workspace.selected_task.id == DEFAULT_TASK_ID)
        self.capture_frame(700)
        self.click_action_button(workspace.gallery_page.train_action)
        page = workspace.training_page
        self.wait_until(lambda: page.snapshot and page.snapshot.is_finished and page.run_controls.is_paused)
        process_events(1500)
        self.capture_frame(2500)


def main():
    with TemporaryDirectory() as data_directory:
        os.environ |= {"LOOKAHEAD_HOME": data_directory, "QT_QPA_PLATFORM": "offscreen"}
        _application, _collector = create_application()
        recorder = Recorder(window := MainWindow())
        window.theme_actions["light"].trigger()
        # It would show the temporary directory.
        window.statusBar().hide()
        window.resize(*WINDOW_SIZE)
        window.show()
        try:
            recorder.record_subgoal_edit()
            recorder.record_side_by_side()
            recorder.record_program_steps()
            recorder.record_arc_training()
        finally:
            window.force_close()
    first_frame, *frames = recorder.frames
    first_frame.save(
        OUTPUT_PATH, save_all=True, append_images=frames, duration=recorder.durations, kmax=0, quality=68, method=3
    )
    size = OUTPUT_PATH.stat().st_size
    print(f"{OUTPUT_PATH}: {len(recorder.frames)} frames, {sum(recorder.durations) / 1000:.1f} s, {size:,} bytes")
    return size >= MAX_BYTES


if __name__ == "__main__":
    sys.exit(main())
