"""Benchmarks long tables in the window. Each size runs in its own process, so that peak memory is per size."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
from PySide6.QtWidgets import QApplication

from tests.benchmarks.common import BenchmarkReport
from tests.benchmarks.window import InstrumentedWindow, configure_environment

TARGET_ROW_COUNT = 100_000
STEPS = (
    '(filter_in all_rows ["7"] r.city_1-str)',
    "(filter_> v0 [500] r.amount_2-num)",
    "(filter_< v1 [2015] r.day_3-date)",
    "(argmax v2 r.count_4-num)",
    "(same_as v3 r.city_1-str)",
    "(mode all_rows r.id_0-str)",
    "(sum v4 r.amount_2-num)",
)


def write_table(path, row_count):
    """Write 20 columns: unique ids, then alternating cities, amounts, dates and counts."""
    rng = np.random.default_rng(0)
    values_by_kind = {
        "City": [f"City {index}" for index in range(500)],
        "Amount": [f"{index / 100:.2f}" for index in range(100_000)],
        "Day": list(map(str, np.arange("2000-01-01", "2025-01-01", dtype="datetime64[D]"))),
        "Count": list(map(str, range(1000))),
    }
    values_by_kind = {kind: np.array(values, object) for kind, values in values_by_kind.items()}
    kinds = (list(values_by_kind) * 5)[:19]
    with path.open("w") as file:
        print("Id 0", *(f"{kind} {index}" for index, kind in enumerate(kinds, 1)), sep=",", file=file)
        for start in range(0, row_count, 10_000):
            columns = [rng.choice(values_by_kind[kind], 10_000) for kind in kinds]
            lines = enumerate(zip(*columns, strict=True), start)
            file.writelines(f"order-{index},{','.join(cells)}\n" for index, cells in lines)


def measure_milliseconds(action):
    """Return the milliseconds from calling `action` until its result is painted."""
    start_time = perf_counter()
    action()
    QApplication.processEvents()
    return 1000 * (perf_counter() - start_time)


def measure_table(report, path, row_count):
    probe, scale = InstrumentedWindow(), row_count // TARGET_ROW_COUNT
    probe.wait_until(lambda: not probe.window.is_preloading)
    query_page = probe.window.tables_workspace.query_page
    debugger, session = query_page.debugger, query_page.session

    def add_result(name, value, unit, limit):
        name, value_text = f"{row_count:,} x 20: {name}", f"{value:,.{2 if unit == 's' else 0}f} {unit}"
        if limit:
            report.check_target(name, value_text, f"<= {limit:,} {unit}", value <= limit)
        else:
            report.add_measurement(name, value_text)

    def run_steps(step_count):
        debugger.program_panel.set_program("", "\n".join(STEPS[:step_count]))
        probe.wait_until(lambda: session.is_trace_current and not session.is_busy, 1)

    start_time = perf_counter()
    probe.window.open_target(path)
    probe.wait_until(lambda: session.table, 2)
    debugger.table_panel.table_view.viewport().repaint()
    add_result("on screen", perf_counter() - start_time, "s", 2 * scale)
    probe.wait_until(lambda: not session.is_busy)
    add_result("every column parsed", perf_counter() - start_time, "s", None)
    step_milliseconds = [
        measure_milliseconds(lambda step_count=step_count: run_steps(step_count))
        for step_count in range(1, len(STEPS) + 1)
    ]
    assert len(session.trace.steps) == len(STEPS)
    add_result("a new step run and shown, at worst", max(step_milliseconds), "ms", 50 * scale)
    add_result(
        "stepping, at worst",
        max(measure_milliseconds(debugger.step_controls.step_action.trigger) for _ in STEPS),
        "ms",
        50 * scale,
    )
    scroll_bar = debugger.table_panel.table_view.verticalScrollBar()
    scroll_milliseconds = [
        measure_milliseconds(lambda row=row: scroll_bar.setValue(row)) for row in range(0, row_count, row_count // 200)
    ]
    add_result("scrolling, 95th percentile", np.percentile(scroll_milliseconds, 95), "ms", 33)
    kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    add_result("peak memory", kilobytes / 1024, "MB", 500 * scale)
    if scale == 1:
        probe.start_unthrottled_run(size=31)
        probe.window.workspace_tab_bar.setCurrentIndex(1)
        move_milliseconds = []
        for position in [*range(len(STEPS) + 1)] * 4:
            probe.wait_until(lambda: True, 50)
            move_milliseconds.append(measure_milliseconds(lambda position=position: debugger.set_position(position)))
        add_result("stepping while a maze trains, at worst", max(move_milliseconds), "ms", 50)
    probe.window.close()


if __name__ == "__main__":
    if sys.argv[1:]:
        measure_table(report := BenchmarkReport(), Path(sys.argv[1]), int(sys.argv[2]))
        report.exit_with_status()
    exit_status = 0
    with tempfile.TemporaryDirectory() as data_directory:
        configure_environment(data_directory)
        for row_count in (TARGET_ROW_COUNT, 1_000_000):
            write_table(path := Path(data_directory) / "long.csv", row_count)
            exit_status |= subprocess.run([sys.executable, "-m", __spec__.name, path, str(row_count)]).returncode
    sys.exit(exit_status)
