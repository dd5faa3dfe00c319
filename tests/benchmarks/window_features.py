"""Features in a window that has started up, on a small input and on one ten times as large.

For each, the time until its result is shown, and the window's longest stall meanwhile.
"""

import tempfile
from pathlib import Path
from time import perf_counter
from unittest.mock import patch

from agents.studies.sweep import Sweep
from agents.studies.worker_pool import WorkerPool
from desktop.runs import video_dialog
from desktop.runs.workspace import TIMELINE_PAGE_INDEX
from desktop.tables.query import result_exporter
from engine.runs.run_directory import RunDirectory
from tests.benchmarks.common import SEEDS, BenchmarkReport
from tests.benchmarks.inputs import CUSTOM_AGENT, PROGRAM, QUESTION, SCALES, write_inputs
from tests.benchmarks.together import StallMonitor
from tests.benchmarks.window import MAX_MILLISECONDS, InstrumentedWindow, configure_environment
from tests.maze_factories import create_manifest


def iterate_grid_features(harness, inputs):
    """Start each feature, and then yield its name and a function that says whether its result is shown."""
    window, panels = harness.window, harness.maze.run_panels
    manifests = {
        "MiniGrid run": create_manifest(inputs.minigrid_id),
        "Sokoban run": create_manifest(levels=inputs.levels_path),
        "own agent's run": create_manifest(agent=CUSTOM_AGENT, size=inputs.maze_side),
        "maze run": create_manifest(size=inputs.maze_side, seed=SEEDS[0]),
    }
    for name, manifest in manifests.items():
        window.open_target(manifest)
        yield f"first step of a new {name}", lambda: panels.snapshot and panels.snapshot.step_count
    runner, step_count = harness.maze.live_run.active_runner, 200 * inputs.scale
    harness.maze.run_controls.set_paused(True)
    runner.seek_to_step(step_count)
    yield "train 200 or 2,000 steps", runner.request_save().done
    run, runs = RunDirectory.open_existing(runner.run_directory.path), window.runs_workspace
    harness.show_page(runs, 0)
    yield "list the runs", lambda: runs.comparison_page.run_list_panel.entries
    harness.show_page(runs, TIMELINE_PAGE_INDEX)
    runs.timeline_page.show_run(run, step_count)
    runs.timeline_page.step_slider.setValue(middle_step := step_count // 2)
    replay_panels = runs.timeline_page.replay_view.run_panels
    yield "timeline, middle step", lambda: replay_panels.snapshot and replay_panels.snapshot.step_count == middle_step
    dialog, path = video_dialog.VideoDialog(window, window.executor, run, None), inputs.directory / "run.mp4"
    dialog.seconds_spin_box.setValue(inputs.scale)
    with patch.object(video_dialog, "ask_save_path", return_value=path):
        dialog.accept()
    yield "video of 1 or 10 s", lambda: not dialog.progress_task.is_busy
    harness.maze.side_by_side.subgoals_action.trigger()
    yield "side by side, first step", lambda: runs.side_by_side_page.group.displayed_step
    runs.side_by_side_page.run_controls.set_paused(True)
    runs.run_sweep(Sweep({"size": 5, "steps": 10}, {"depth": [1, 12]}, inputs.scale), WorkerPool(1))
    yield "sweep of 2 or 20 short runs", runs.comparison_page.sweep_panel.isVisible


def iterate_table_features(harness, inputs):
    page = harness.window.tables_workspace.query_page
    panel, session = page.question_panel, page.session
    harness.window.open_target(inputs.table_path)
    yield "open a table", lambda: session.table and session.table.size == 1000 * inputs.scale and not session.is_busy
    panel.ask_question(QUESTION)
    yield "first question", lambda: panel.prediction and not session.is_busy
    page.debugger.program_panel.set_program("", PROGRAM)
    yield "run a program", lambda: session.is_trace_current and not session.is_busy
    path = inputs.directory / "query.sql"
    with patch.object(result_exporter, "ask_save_path", return_value=path):
        result_exporter.ResultExporter(page, session).export_sql()
    yield "export SQL", path.exists
    previous_prediction = panel.prediction
    panel.question_edit.setText(f"What is our top ticket of {inputs.scale}?")
    panel.teach_menu.actions()[0].trigger()
    yield "teach, and answer", lambda: panel.prediction is not previous_prediction


def iterate_arc_features(harness, inputs):
    workspace = harness.window.arc_workspace
    page = workspace.training_page
    harness.window.open_target(inputs.task_path)
    shape = (inputs.grid_side,) * 2
    yield "open an ARC task", lambda: (task := workspace.selected_task) and task.test_inputs[0].shape == shape
    workspace.train_selected_task()
    yield "first ARC prediction", lambda: page.snapshot and page.snapshot.cells.attempts
    page.run_controls.set_paused(True)


def measure_features(report, harness, monitor, inputs):
    for iterate_features in (iterate_grid_features, iterate_table_features, iterate_arc_features):
        started = perf_counter()
        for name, is_shown in iterate_features(harness, inputs):
            harness.wait_until(is_shown)
            seconds, stall = perf_counter() - started, monitor.pop_longest_gap()
            summary, is_met = f"{seconds:.2f} s; {stall}", stall.wall_time < MAX_MILLISECONDS
            report.check_target(f"{inputs.scale}x: {name}", summary, f"stall < {MAX_MILLISECONDS} ms", is_met)
            started = perf_counter()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data_directory:
        configure_environment(data_directory)
        all_inputs = [write_inputs(Path(data_directory) / str(scale), scale) for scale in SCALES]
        report, harness = BenchmarkReport(), InstrumentedWindow()
        harness.wait_for_start_up()
        harness.window.executor.error_occurred.connect(print)
        monitor = StallMonitor()
        for inputs in all_inputs:
            measure_features(report, harness, monitor, inputs)
        harness.window.force_close()
    report.exit_with_status()
