"""Switching, edits, and the window's longest stall, with a maze, a table and an ARC learner training at once.

Each size runs in a new process, so that no first switch finds a warm cache. Each wall time is followed by the CPU
time of the GUI thread. The difference is spent waiting for the GIL or for a core.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from time import perf_counter, thread_time
from typing import NamedTuple, get_args

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

from desktop.arc.workspace import TRAINING_PAGE_INDEX as ARC_TRAINING_PAGE_INDEX
from desktop.paged_workspace import PagedWorkspace
from desktop.tables.workspace import QUERY_PAGE_INDEX
from engine.arc.cli_choices import PriorName
from tests.benchmarks.common import BenchmarkReport
from tests.benchmarks.table_window import STEPS, write_table
from tests.benchmarks.window import (
    EDIT_INTERVAL_MILLISECONDS,
    MAX_MILLISECONDS,
    InstrumentedWindow,
    check_latencies,
    configure_environment,
    write_task,
)

TICK_MILLISECONDS = 10
DWELL_MILLISECONDS = 500
SUBGOAL_EDIT_COUNT = 10
# A maze's side, a table's rows and an ARC grid's side. The second has ten times the cells of the first, in each.
SIZES = {"small": (21, 10_000, 9), "large": (67, 100_000, 29)}


class Duration(NamedTuple):
    wall_time: float
    cpu_time: float
    name: str

    def __str__(self):
        return f"{self.wall_time:.0f} ms ({self.cpu_time:.0f})"


class Stopwatch:
    def __init__(self):
        self._started_at = perf_counter(), thread_time()

    def read_and_restart(self, name=""):
        (wall_time, cpu_time), self._started_at = self._started_at, (perf_counter(), thread_time())
        return Duration(1000 * (self._started_at[0] - wall_time), 1000 * (self._started_at[1] - cpu_time), name)


class StallMonitor:
    """A fast timer. The interval between two ticks is an upper bound on any stall within it."""

    def __init__(self):
        self.gaps, self.activity, self._stopwatch = [], "", Stopwatch()
        self._timer = QTimer(interval=TICK_MILLISECONDS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(lambda: self.gaps.append(self._stopwatch.read_and_restart(self.activity)))
        self._timer.start()

    def pop_longest_gap(self):
        """The longest interval since the previous call."""
        gaps, self.gaps = self.gaps, []
        return max(gaps)


def start_table_and_arc_runs(harness, task_path):
    """Start a table model and DreamerV3 at maximum speed, and return their runners once both have taken a step."""
    runners = harness.start_table_run(), harness.start_arc_run(task_path)
    harness.wait_until(lambda: all(runner.latest_progress.step_count for runner in runners))
    return runners


def measure_latency(harness, act, is_shown):
    """Return the milliseconds from calling `act` until `is_shown()`. Then let training continue for a while."""
    started = perf_counter()
    act()
    harness.wait_until(is_shown, 2)
    milliseconds = 1000 * (perf_counter() - started)
    harness.wait_until(lambda: True, EDIT_INTERVAL_MILLISECONDS)
    return milliseconds


def measure_program_edits(harness):
    page = harness.window.tables_workspace.query_page
    harness.show_page(harness.window.tables_workspace, QUERY_PAGE_INDEX)
    return [
        measure_latency(
            harness,
            partial(page.debugger.program_panel.set_program, "", "\n".join(STEPS[:step_count])),
            lambda: page.session.is_trace_current and not page.session.is_busy,
        )
        for step_count in range(1, len(STEPS) + 1)
    ]


def measure_hint_edits(harness):
    """Switch each of several priors off and on again."""
    page, applied_edits = harness.window.arc_workspace.training_page, []
    harness.show_page(harness.window.arc_workspace, ARC_TRAINING_PAGE_INDEX)
    page.hint_editor.edit_applied.connect(applied_edits.append)
    return [
        measure_latency(
            harness, partial(page.hint_editor.toggle_prior, prior), lambda: applied_edits and applied_edits.pop()
        )
        for prior in get_args(PriorName)[:4]
        for _ in range(2)
    ]


def iterate_tabs(window):
    """Yield a name, a tab bar and a tab index: each workspace, then its other pages, then back to its first."""
    for index, workspace in [*enumerate(window.workspaces)][1:]:
        yield workspace.title, window.workspace_tab_bar, index
        if isinstance(workspace, PagedWorkspace):
            for page in [*range(1, workspace.page_tab_bar.count()), 0]:
                yield f"{workspace.title} > {workspace.page_tab_bar.tabText(page)}", workspace.page_tab_bar, page
    yield window.maze_workspace.title, window.workspace_tab_bar, 0


def measure_switches(harness, monitor):
    """Return the duration of each switch, until the page is painted."""
    switches = []
    for monitor.activity, bar, index in iterate_tabs(harness.window):
        stopwatch = Stopwatch()
        bar.setCurrentIndex(index)
        QApplication.processEvents()
        switches.append(stopwatch.read_and_restart(monitor.activity))
        harness.wait_until(lambda: True, DWELL_MILLISECONDS)
    return switches


def measure_size(report, size, directory):
    side, rows, grid = SIZES[size]
    write_table(table := directory / "table.csv", rows)
    write_task(task := directory / "task.json", grid)
    harness = InstrumentedWindow()
    window, monitor = harness.window, StallMonitor()

    def check_duration(name, duration):
        report.check_target(
            f"{size}: {name}", f"{duration}", f"< {MAX_MILLISECONDS} ms", duration.wall_time < MAX_MILLISECONDS
        )

    def check_stall(name):
        longest = monitor.pop_longest_gap()
        check_duration(f"stall {name}" + f", at {longest.name}" * bool(longest.name), longest)
        monitor.activity = ""

    maze = harness.start_unthrottled_run(size=side)
    check_stall("while torch loads")
    harness.wait_until(lambda: not window.is_preloading)
    for switch in measure_switches(harness, monitor):
        check_duration(f"first switch to {switch.name}", switch)
    check_stall("on first visits")
    window.open_target(table)
    session = window.tables_workspace.query_page.session
    harness.wait_until(lambda: session.table and session.table.size == rows and not session.is_busy)
    check_stall(f"while {rows:,} rows load")
    runners = [maze, *start_table_and_arc_runs(harness, task)]
    check_stall("while the other two learners load")
    initial_steps = [runner.latest_progress.step_count for runner in runners]
    slowest = max(measure_switches(harness, monitor) + measure_switches(harness, monitor))
    check_duration(f"slowest switch, all training: {slowest.name}", slowest)
    check_stall("with all training")
    check_latencies(report, f"{size}: subgoal edit", harness.measure_subgoal_edits(SUBGOAL_EDIT_COUNT))
    check_latencies(report, f"{size}: program edit", measure_program_edits(harness))
    check_latencies(report, f"{size}: ARC hint", measure_hint_edits(harness))
    check_stall("during those edits")
    steps = [runner.latest_progress.step_count - start for runner, start in zip(runners, initial_steps, strict=True)]
    report.check_target(
        f"{size}: steps meanwhile, maze, table, ARC", " ".join(map(str, steps)), "each > 0", min(steps) > 0
    )
    window.force_close()


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(max(subprocess.run([sys.executable, "-m", __spec__.name, size]).returncode for size in SIZES))
    with tempfile.TemporaryDirectory() as data_directory:
        configure_environment(data_directory)
        measure_size(report := BenchmarkReport(), sys.argv[1], Path(data_directory))
    report.exit_with_status()
