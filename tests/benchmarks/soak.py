"""Half an hour in the window, with all three kinds training and a switch every second: memory, disk and ticks.

An argument gives another number of minutes.
"""

import sys
import tempfile
from itertools import cycle
from pathlib import Path
from time import monotonic

import numpy as np
import psutil

from tests.benchmarks.common import BenchmarkReport
from tests.benchmarks.together import iterate_tabs, start_table_and_arc_runs
from tests.benchmarks.window import InstrumentedWindow, configure_environment, write_task

MINUTES = 30
# Memory is sampled SAMPLE_COUNT times, and should be constant after the first WARMUP_SAMPLE_COUNT samples.
SAMPLE_COUNT, WARMUP_SAMPLE_COUNT = 30, 5
SWITCH_MILLISECONDS = 1000


def measure_memory(harness, minutes):
    """Switch tabs for `minutes`, and return the memory samples in MB."""
    window, megabytes, started = harness.window, [], monotonic()
    for _, bar, index in cycle(list(iterate_tabs(window))):
        bar.setCurrentIndex(index)
        harness.wait_until(lambda: True, SWITCH_MILLISECONDS)
        # An ARC run pauses after its first minute.
        window.arc_workspace.training_page.run_controls.set_paused(False)
        if monotonic() - started >= 60 * minutes * (len(megabytes) + 1) / SAMPLE_COUNT:
            megabytes.append(psutil.Process().memory_info().rss / 1e6)
        if len(megabytes) == SAMPLE_COUNT:
            break
    return megabytes


if __name__ == "__main__":
    minutes = float(sys.argv[1]) if sys.argv[1:] else MINUTES
    with tempfile.TemporaryDirectory() as data_directory:
        configure_environment(data_directory)
        write_task(task := Path(data_directory) / "task.json", 9)
        report, harness, errors = BenchmarkReport(), InstrumentedWindow(), []
        harness.window.executor.error_occurred.connect(errors.append)
        runners = [
            harness.start_unthrottled_run(size=31),
            *start_table_and_arc_runs(harness, task),
        ]
        harness.tick_times.clear()
        megabytes = measure_memory(harness, minutes)
        lateness = np.percentile(harness.compute_tick_lateness(), 99)
        harness.window.close()
        disk_megabytes = [
            sum(file.stat().st_size for file in runner.run_directory.path.rglob("*")) / 1e6 for runner in runners
        ]
    growth = megabytes[-1] / megabytes[WARMUP_SAMPLE_COUNT - 1] - 1
    span = f"minute {minutes * WARMUP_SAMPLE_COUNT / SAMPLE_COUNT:.3g} to minute {minutes:g}"
    report.add_measurement("Memory, MB", " ".join(f"{size:.0f}" for size in megabytes))
    report.check_target("Peak memory", f"{max(megabytes):.0f} MB", "< 1,000 MB", max(megabytes) < 1000)
    report.check_target(f"Growth from {span}", f"{growth:.1%}", "< 5%", growth < 0.05)
    report.check_target("Tick lateness, 99th percentile", f"{lateness:.0f} ms", "< 50 ms", lateness < 50)
    report.check_target("Errors", "; ".join(errors) or "0", "0", not errors)
    for runner, size in zip(runners, disk_megabytes, strict=True):
        report.add_measurement(
            f"The {runner.run_directory.manifest.kind} run",
            f"{runner.latest_progress.step_count:,} steps, {size:.0f} MB",
        )
    report.exit_with_status()
