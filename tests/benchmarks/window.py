"""The window during unthrottled training. It uses the display if there is one, otherwise Qt's offscreen platform.

Arguments select loads by name.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from PySide6.QtCore import QEventLoop, QObject, Qt, QTimer
from PySide6.QtTest import QTest

from agents.dreamer.settings import ArcSettings
from desktop.app.application import create_application
from desktop.app.main_window import MainWindow
from desktop.platform_check import detect_qt_platform
from desktop.tables.workspace import TRAINING_PAGE_INDEX as TABLE_TRAINING_PAGE_INDEX
from tests.benchmarks.common import SEEDS, BenchmarkReport
from tests.maze_factories import create_manifest

FIRST_PAINT_SCRIPT = """
import os, main, desktop.widgets.base.canvas as canvas
paint = canvas.PygameCanvas.paintEvent
canvas.PygameCanvas.paintEvent = lambda *arguments: (paint(*arguments), os._exit(0))
main.main([])
"""
# Settings and step count. The first run converges early; the others spend much of their time learning.
LOADS = {
    "31x31": ({"size": 31}, 200_000),
    "63x63": ({"size": 63}, 50_000),
    "MiniGrid": ({"env": "MiniGrid-KeyCorridorS3R2-v0"}, 4000),
    "Sokoban": ({"layout": "sokoban"}, 1500),
}
ARC_GRID_SIDE, ARC_SECONDS = 19, 6
EDIT_COUNT, EDIT_INTERVAL_MILLISECONDS = 30, 300
MIN_SPEED_FRACTION, MAX_MILLISECONDS = 0.9, 100


class InstrumentedWindow:
    """A window that records the time of each frame tick."""

    def __init__(self):
        self._application = create_application()
        self.window = MainWindow()
        self.window.resize(1280, 770)
        self.window.show()
        self.window.start_preloading()
        self.maze, self.tick_times = self.window.maze_workspace, []
        self.window.frame_timer.timeout.connect(lambda: self.tick_times.append(time.perf_counter()))

    def wait_until(self, condition, milliseconds=20):
        loop, timer = QEventLoop(), QTimer(interval=milliseconds, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(lambda: condition() and loop.quit())
        timer.start()
        loop.exec()
        timer.stop()

    def wait_for_frame(self, condition):
        """As `wait_until`, but it checks in each frame, and so takes the GIL at no other time."""
        loop = QEventLoop()
        connection = self.window.frame_timer.timeout.connect(lambda: condition() and loop.quit())
        loop.exec()
        QObject.disconnect(connection)

    def wait_for_start_up(self):
        """Open a run, as a launch does, and wait until everything that loads in the background has loaded."""
        self.open_paused_run(create_manifest(size=5))
        self.wait_until(lambda: not self.window.is_preloading and self.maze.warm_up_future.done())

    def open_paused_run(self, manifest):
        """Return the runner of a new maze run, at its first step."""
        self.window.open_target(manifest)
        self.maze.run_controls.set_paused(True)
        self.wait_until(lambda: self.maze.run_panels.snapshot)
        return self.maze.live_run.active_runner

    def start_unthrottled_run(self, **settings):
        """Return the runner of a new maze run, as it starts to train."""
        self.maze.run_controls.max_speed_action.trigger()
        runner = self.open_paused_run(create_manifest(seed=SEEDS[0], **settings))
        self.maze.run_controls.set_paused(False)
        self.tick_times.clear()
        return runner

    def show_page(self, workspace, page_index):
        self.window.workspace_tab_bar.setCurrentIndex(self.window.workspaces.index(workspace))
        workspace.show_page(page_index)

    def start_table_run(self):
        """Show the Train page, and return the runner of a new run on the sample questions, as it starts to train."""
        workspace = self.window.tables_workspace
        self.show_page(workspace, TABLE_TRAINING_PAGE_INDEX)
        workspace.training_page.run_controls.set_paused(False)
        self.wait_until(lambda: workspace.training_page.live_run.active_runner)
        return workspace.training_page.live_run.active_runner

    def start_arc_run(self, task_path, **settings):
        """Return the runner of a new run, as it starts to train. It continues after it has solved the task."""
        workspace = self.window.arc_workspace
        workspace.training_page.settings = ArcSettings(stop_when_solved=False, **settings)
        self.window.open_target(task_path)
        self.wait_until(lambda: workspace.selected_task and workspace.selected_task.id == task_path.stem)
        workspace.train_selected_task()
        self.wait_until(lambda: workspace.training_page.selected_member.active_runner)
        return workspace.training_page.selected_member.active_runner

    def compute_tick_lateness(self):
        """In milliseconds."""
        return np.maximum(1000 * np.diff(self.tick_times) - self.window.frame_timer.interval(), 0)

    def measure_edit_latency(self, make_edit):
        """Return the milliseconds until the board has the edit, which is after it is on disk."""
        panels, started = self.maze.run_panels, time.perf_counter()
        edit_count = len(panels.published_state.edits)
        make_edit()
        self.wait_until(lambda: len(panels.published_state.edits) > edit_count, 2)
        return 1000 * (time.perf_counter() - started)

    def measure_subgoal_edits(self, count):
        """Click about `count` cells of the maze, undoing each edit, and return the latencies."""
        view, latencies = self.maze.run_panels.maze_view, []
        # Cells off the route hold no discovered subgoal for long, and a click on one would only select it.
        cells = [state.cell for state in view.maze.reachable_positions if state not in view.maze.shortest_route][1:]
        for cell in cells[:: len(cells) // count]:
            if cell not in [subgoal.cell for subgoal in view.snapshot.subgoals]:
                click = partial(QTest.mouseClick, view, Qt.MouseButton.LeftButton, pos=view.get_cell_center(cell))
                latencies.append(self.measure_edit_latency(click))
                self.maze.subgoal_editor.undo_action.trigger()
                self.wait_until(lambda: True, EDIT_INTERVAL_MILLISECONDS)
        return latencies

    def measure_level_edit(self):
        """Pause, move a wall of the maze to the end of a side branch, and return the latency."""
        self.maze.run_controls.set_paused(True)
        self.wait_until(lambda: not self.maze.run_panels.published_state.allow_cached)
        view = self.maze.run_panels.maze_view
        occupied = {view.snapshot.player_cell, *(state.cell for state in view.maze.shortest_route)}
        target = next(state.cell for state in reversed(view.maze.reachable_positions) if state.cell not in occupied)
        return self.measure_edit_latency(partial(view.object_moved.emit, (2, 2), target))


def write_task(path, side):
    """Write a task that replaces one color with another, except where it has that color on its right."""
    grids = np.random.default_rng(SEEDS[0]).integers(4, size=(4, side, side))
    outputs = np.where((grids == 1) & (np.pad(grids, ((0, 0), (0, 0), (0, 1)))[..., 1:] != 1), 5, grids)
    pairs = [{"input": grid.tolist(), "output": output.tolist()} for grid, output in zip(grids, outputs, strict=True)]
    path.write_text(json.dumps({"train": pairs[:3], "test": pairs[3:]}))
    return path


def configure_environment(data_directory):
    os.environ["LOOKAHEAD_HOME"] = data_directory
    os.environ["QT_QPA_PLATFORM"] = {None: "offscreen", "native": ""}.get(detect_qt_platform(), detect_qt_platform())


def measure_startup_seconds():
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", FIRST_PAINT_SCRIPT], check=True, capture_output=True)
    return time.perf_counter() - started


def run_command_line(*arguments):
    """Return the steps that the command takes, and its training time."""
    command = [sys.executable, "main.py", *map(str, arguments), "--json"]
    result = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return result["steps"], result["seconds"]


def check_latencies(report, name, latencies):
    summary = f"{median(latencies):.0f} ms, at worst {max(latencies):.0f}"
    report.check_target(name, summary, f"<= {MAX_MILLISECONDS} ms", max(latencies) <= MAX_MILLISECONDS)


def measure_speed(report, harness, name, runner, step_count, baseline_seconds):
    """Return the duration of `runner` up to `step_count`."""
    started, initial_seconds = time.perf_counter(), runner.seconds
    harness.tick_times.clear()
    harness.wait_for_frame(lambda: runner.latest_progress.step_count >= step_count)
    seconds, lateness = time.perf_counter() - started, np.percentile(harness.compute_tick_lateness(), 99)
    fraction, summary = baseline_seconds / (seconds + initial_seconds), f"of {step_count / baseline_seconds:,.0f}/s"
    report.check_target(f"{name}: tick lateness, 99th percentile", f"{lateness:.0f} ms", "< 50 ms", lateness < 50)
    report.check_target(
        f"{name}: of the command line's speed",
        f"{fraction:.0%} {summary}",
        f">= {MIN_SPEED_FRACTION:.0%}",
        fraction >= MIN_SPEED_FRACTION,
    )
    # Unlike the fraction above, this does not depend on the machine's speed being equal in the two runs.
    report.add_measurement(f"{name}: time inside steps", f"{(runner.seconds - initial_seconds) / seconds:.0%}")
    return seconds


def measure_grid_load(report, harness, name, settings, step_count):
    flags = [f"--{key}={value}" for key, value in settings.items()]
    baseline = run_command_line("maze", "train", *flags, "--seed", SEEDS[0], "--steps", step_count)
    view, runner = harness.maze.run_panels.maze_view, harness.start_unthrottled_run(**settings)
    initial_frame_count = view.drawn_frame_count
    seconds = measure_speed(report, harness, name, runner, *baseline)
    frame_rate = (view.drawn_frame_count - initial_frame_count) / seconds
    if view.maze:
        report.check_target(f"{name}: board frames a second", f"{frame_rate:.1f}", ">= 30", frame_rate >= 30)
        harness.start_unthrottled_run(**settings)
        check_latencies(report, f"{name}: click to edit shown", harness.measure_subgoal_edits(EDIT_COUNT))
        check_latencies(report, f"{name}: first level edit", [harness.measure_level_edit()])
    else:
        report.add_measurement(f"{name}: board frames a second", f"{frame_rate:.1f}")
    harness.maze.run_controls.set_paused(True)


def measure_arc_load(report, harness, directory):
    task_path = write_task(directory / "task.json", ARC_GRID_SIDE)
    baseline = run_command_line("arc", "train", task_path, "--no-stop-when-solved", "--seconds", ARC_SECONDS)
    measure_speed(report, harness, "ARC", harness.start_arc_run(task_path), *baseline)


if __name__ == "__main__":
    names = sys.argv[1:] or [*LOADS, "ARC"]
    with tempfile.TemporaryDirectory() as data_directory:
        configure_environment(data_directory)
        report, startup_seconds = BenchmarkReport(), median(measure_startup_seconds() for _ in range(5))
        report.add_measurement("Platform", os.environ["QT_QPA_PLATFORM"])
        report.check_target("Window shown, median of five", f"{startup_seconds:.2f} s", "<= 2 s", startup_seconds <= 2)
        harness = InstrumentedWindow()
        harness.wait_for_start_up()
        for name in names:
            if name == "ARC":
                measure_arc_load(report, harness, Path(data_directory))
            else:
                measure_grid_load(report, harness, name, *LOADS[name])
        harness.window.force_close()
    report.exit_with_status()
