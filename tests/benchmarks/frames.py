"""Frames a second at watching speed, in each workspace and side by side, from the first step of a new run.

A frame is one tick of the window's timer with the painting that follows it. A board is repainted only if it changes.
Arguments select scenarios by the start of their names.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np

from desktop.widgets.controls.run_controls import DEFAULT_STEPS_PER_SECOND, SPEED_PRESETS
from tests.benchmarks.common import SEEDS, BenchmarkReport
from tests.benchmarks.inputs import CUSTOM_AGENT
from tests.benchmarks.window import InstrumentedWindow, configure_environment, write_task
from tests.maze_factories import create_manifest

MIN_FRAME_RATE = 60
MEASURED_MILLISECONDS = 4000
WORLDS = {
    "21x21": {"size": 21},
    "67x67": {"size": 67},
    "MiniGrid": {"env": "MiniGrid-KeyCorridorS3R2-v0"},
    "Sokoban": {"layout": "sokoban"},
    "own agent": {"size": 21, "agent": CUSTOM_AGENT},
}


def set_speed(run_controls, steps_per_second):
    run_controls.speed_slider.setValue(SPEED_PRESETS.index(steps_per_second))


def start_maze(harness, settings, steps_per_second=DEFAULT_STEPS_PER_SECOND):
    """Each of these functions returns the run controls, a function that gives the step count, and the board if any."""
    runner = harness.open_paused_run(create_manifest(seed=SEEDS[1], **settings))
    set_speed(harness.maze.run_controls, steps_per_second)
    return harness.maze.run_controls, lambda: runner.latest_progress.step_count, harness.maze.run_panels.maze_view


def start_side_by_side(harness, settings):
    start_maze(harness, settings)
    harness.maze.side_by_side.subgoals_action.trigger()
    page = harness.window.runs_workspace.side_by_side_page
    page.run_controls.set_paused(True)
    harness.wait_until(lambda: page.group.views)
    return page.run_controls, lambda: page.group.displayed_step, page.boards[0].maze_view


def start_table(harness):
    page = harness.window.tables_workspace.training_page
    runner = harness.start_table_run()
    # The first step loads the encoder, and draws nothing.
    harness.wait_until(lambda: runner.latest_progress.step_count)
    set_speed(page.run_controls, DEFAULT_STEPS_PER_SECOND)
    return page.run_controls, lambda: runner.latest_progress.step_count, None


def start_arc(harness, directory, side):
    page = harness.window.arc_workspace.training_page
    runner = harness.start_arc_run(write_task(directory / f"task{side}.json", side))
    set_speed(page.run_controls, DEFAULT_STEPS_PER_SECOND)
    return page.run_controls, lambda: runner.latest_progress.step_count, None


def build_scenarios(harness, directory):
    return {
        **{f"Maze, {name}": partial(start_maze, harness, settings) for name, settings in WORLDS.items()},
        "Maze, 21x21 at 60 steps a second": partial(start_maze, harness, WORLDS["21x21"], 60),
        **{
            f"Side by side, {name}": partial(start_side_by_side, harness, WORLDS[name])
            for name in ("21x21", "67x67", "MiniGrid")
        },
        "Tables": partial(start_table, harness),
        **{f"ARC, {side}x{side}": partial(start_arc, harness, directory, side) for side in (9, 29)},
    }


def measure_frames(report, harness, name, run_controls, get_step_count, board):
    def read_counters():
        return np.array([perf_counter(), get_step_count(), board.drawn_frame_count if board else 0])

    run_controls.set_paused(False)
    harness.tick_times.clear()
    initial_counters = read_counters()
    harness.wait_until(lambda: True, MEASURED_MILLISECONDS)
    seconds, step_count, paint_count = read_counters() - initial_counters
    frame_rate, longest_milliseconds = len(harness.tick_times) / seconds, 1000 * np.diff(harness.tick_times).max()
    run_controls.set_paused(True)
    summary = f"{frame_rate:.1f}, longest {longest_milliseconds:.0f} ms"
    report.check_target(f"{name}: frames a second", summary, f">= {MIN_FRAME_RATE}", frame_rate >= MIN_FRAME_RATE)
    paint_rate = f", {paint_count / seconds:.0f} board repaints" if board else ""
    report.add_measurement("  a second", f"{step_count / seconds:,.0f} steps{paint_rate}")


def run_benchmark(name_prefixes):
    with tempfile.TemporaryDirectory() as data_directory:
        configure_environment(data_directory)
        report, harness = BenchmarkReport(), InstrumentedWindow()
        harness.wait_for_start_up()
        for name, start_scenario in build_scenarios(harness, Path(data_directory)).items():
            if name.startswith(name_prefixes or ""):
                measure_frames(report, harness, name, *start_scenario())
        harness.window.force_close()
    report.exit_with_status()


if __name__ == "__main__":
    run_benchmark(tuple(sys.argv[1:]))
