"""The window's training speed, against the command line's loop on the same steps, in alternating periods.

Unlike the two whole runs of `window`, this is not affected by changes in the machine's speed. The argument is the
number of periods.
"""

import sys
import tempfile
from pathlib import Path
from time import perf_counter

from agents.run_lifecycle import start_run
from tests.benchmarks.common import BenchmarkReport
from tests.benchmarks.window import (
    ARC_GRID_SIDE,
    LOADS,
    MIN_SPEED_FRACTION,
    InstrumentedWindow,
    configure_environment,
    write_task,
)

PERIOD_SECONDS, DEFAULT_PERIOD_COUNT = 1.5, 12


def measure_window_period(harness, runner, run_controls):
    """Train in the window for about PERIOD_SECONDS. Return the duration, up to the end of the last step."""
    started, pause_times = perf_counter(), []
    run_controls.set_paused(False)
    harness.wait_for_frame(lambda: perf_counter() > started + PERIOD_SECONDS)
    # Commands are executed in order, so this runs after the last step, and before the checkpoint of the pause.
    runner._commands.put(lambda: pause_times.append(perf_counter()))
    run_controls.set_paused(True)
    harness.wait_for_frame(runner.request_save().done)
    return pause_times[0] - started


def measure_load(report, harness, name, runner, run_controls, period_count):
    run_controls.set_paused(True)
    harness.wait_for_frame(runner.request_save().done)
    baseline = start_run(runner.run_directory.manifest)
    baseline.advance_to(runner.latest_progress.step_count)
    initial_seconds, window_seconds = baseline.seconds, 0.0
    for _ in range(period_count):
        window_seconds += measure_window_period(harness, runner, run_controls)
        baseline.advance_to(runner.latest_progress.step_count)
    fraction = (baseline.seconds - initial_seconds) / window_seconds
    name = f"{name}, first {baseline.learner.step_count:,} steps"
    report.check_target(name, f"{fraction:.0%}", f">= {MIN_SPEED_FRACTION:.0%}", fraction >= MIN_SPEED_FRACTION)


if __name__ == "__main__":
    period_count = int(sys.argv[1]) if sys.argv[1:] else DEFAULT_PERIOD_COUNT
    with tempfile.TemporaryDirectory() as data_directory:
        configure_environment(data_directory)
        report, harness = BenchmarkReport(), InstrumentedWindow()
        harness.wait_for_start_up()
        for name, (settings, _) in LOADS.items():
            runner = harness.start_unthrottled_run(**settings)
            measure_load(report, harness, name, runner, harness.maze.run_controls, period_count)
        runner = harness.start_arc_run(write_task(Path(data_directory) / "task.json", ARC_GRID_SIDE))
        arc_controls = harness.window.arc_workspace.training_page.run_controls
        measure_load(report, harness, "ARC", runner, arc_controls, period_count)
        harness.window.force_close()
    report.exit_with_status()
