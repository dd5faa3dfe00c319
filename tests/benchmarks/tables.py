"""Benchmarks table loading and program execution. Each size runs in its own process, to isolate peak memory."""

import csv
import datetime
import multiprocessing
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import timeit
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from time import perf_counter, process_time

from engine.errors import InputError
from engine.tables.language.explanation import explain_step
from engine.tables.language.functions import PAPER_FUNCTIONS
from engine.tables.language.interpreter import Interpreter, run_program
from engine.tables.limits import MAX_ROWS
from engine.tables.readers.loading import read_table

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared/data/WikiTableQuestions/csv"
CITIES = ["Zürich", "Leeds", "São Paulo", "Osaka", "Denver", "Lyon", "Busan", "Perth", "Cork", "Turin"]
WORDS = ["urgent", "repeat", "order", "gift", "fragile", "call", "before", "delivery", "left", "at", "reception"]

# From a few distinct values to one a row.
COLUMNS = {
    "Order": lambda rng, row: f"SO-{row:07}",
    "Date": lambda rng, row: datetime.date(2015, 1, 1) + datetime.timedelta(rng.randrange(3650)),
    "Due": lambda rng, row: f"{rng.randint(1, 28):02}/{rng.randint(1, 12):02}/{rng.randint(2015, 2025)}",
    "Updated": lambda rng, row: datetime.datetime(2020, 1, 1) + datetime.timedelta(seconds=rng.randrange(10**8)),
    "Customer": lambda rng, row: f"C{rng.randrange(20_000):05}",
    "City": lambda rng, row: rng.choice(CITIES),
    "Region": lambda rng, row: rng.choice(["North", "South", "East", "West"]),
    "Product": lambda rng, row: f"Model {rng.randrange(500)}",
    "Status": lambda rng, row: rng.choice(["Paid", "Unpaid", "Refunded"]),
    "Quantity": lambda rng, row: rng.randint(1, 200),
    "Price": lambda rng, row: f"{rng.uniform(1, 500):.2f}",
    "Amount": lambda rng, row: f"${rng.uniform(1, 90_000):,.2f}",
    "Profit": lambda rng, row: f"{rng.uniform(-900, 4000):.2f}",
    "Discount": lambda rng, row: f"{rng.randrange(40)}%",
    "Weight": lambda rng, row: f"{rng.uniform(0, 80):.1f} kg",
    "Year": lambda rng, row: rng.randint(1990, 2025),
    "Rating": lambda rng, row: rng.choice(["", 1, 2, 3, 4, 5]),
    "Postcode": lambda rng, row: f"{rng.randrange(100_000):05}",
    "Express": lambda rng, row: rng.choice(["yes", "no"]),
    "Comment": lambda rng, row: " ".join(rng.choices(WORDS, k=rng.randrange(6))),
}
# By the headers of the keys, their tokens.
GROUP_KEYS = {
    ("Region",): "r.region-str",
    ("Year",): "r.year-num",
    ("Customer",): "r.customer-str",
    ("Region", "City"): "r.region-str r.city-str",
}
# Every function of the paper, on the columns with the most distinct values, and with whole columns as lists.
PROGRAM = """
(first all_rows) (last all_rows) (filter_= all_rows ["north"] r.region-str) (hop v2 r.order-str)
(hop all_rows r.order-str) (hop all_rows r.amount-num) (hop v2 r.customer-str)
(argmax all_rows r.amount-num) (argmin all_rows r.updated-date) (max all_rows r.amount-num) (min all_rows r.due-date)
(filter_> all_rows [500] r.amount-num) (filter_>= all_rows [2020] r.date-date) (filter_< all_rows v5 r.profit-num)
(filter_<= all_rows [2021-06-30] r.updated-date) (filter_= all_rows ["no such order"] r.order-str)
(filter_!= all_rows v3 r.order-str) (filter_in all_rows ["123"] r.order-str) (filter_in all_rows v3 r.order-str)
(filter_!in all_rows v6 r.comment-str) (previous v2) (next v2) (count v2) (average all_rows r.amount-num)
(sum all_rows r.amount-num) (mode all_rows r.order-str) (same_as v0 r.amount-num) (diff v0 v1 r.amount-num)
"""


def write_table(path, row_count, copies=1):
    rng = random.Random(0)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow([*COLUMNS] * copies)
        writer.writerows(
            [generate_cell(rng, row) for generate_cell in [*COLUMNS.values()] * copies] for row in range(row_count)
        )
    return path


def measure_call(function, *arguments):
    started = perf_counter()
    result = function(*arguments)
    return result, perf_counter() - started


def get_peak_megabytes():
    # On Linux, getrusage would include the parent's memory at the time of the fork.
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1000
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def measure_table(path):
    table, load_seconds = measure_call(read_table, path)
    columns = [measure_call(table.get_column_format, index)[1] for index in range(len(table.columns))]
    interpreter, steps = Interpreter(table), {}
    interpreter.run(PROGRAM)
    assert {step.function.name for step in interpreter.steps} == set(PAPER_FUNCTIONS)
    for step in interpreter.steps:
        runs = [measure_call(step.function.run, table, *step.arguments)[1] for _ in range(3)]
        steps[step.text] = statistics.median(runs) + measure_call(explain_step, step, table)[1]
    return load_seconds, columns, steps, get_peak_megabytes()


def measure_in_subprocess(path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure_table, path).result()


def measure_grouping(path):
    """Return, by program, its CPU seconds and those of pandas: the best of three runs, on parsed columns."""
    # Imported here, so that the peak memory of the other measurements does not include it.
    import pandas as pd

    table = read_table(path)
    frame = pd.read_csv(path, usecols=["Region", "City", "Customer", "Year", "Price"])
    aggregates = {"count": "size", "sum": "sum", "average": "mean", "max": "max", "median": "median"}
    timings = {}
    for keys, (name, method) in product(GROUP_KEYS, aggregates.items()):
        program = f"(group all_rows {GROUP_KEYS[keys]}) ({name} v0{'' if name == 'count' else ' r.price-num'})"
        calls = partial(run_program, table, program), lambda k=keys, m=method: frame.groupby([*k])["Price"].agg(m)
        timings[program] = [min(timeit.repeat(call, timer=process_time, number=1, repeat=3)) for call in calls]
    return timings


def check_grouping(report, timings):
    seconds, ratio = max(ours for ours, _ in timings.values()), max(ours / peer for ours, peer in timings.values())
    report.check_target("1,000,000 rows: slowest grouping", f"{seconds * 1000:.0f} ms", "under 300 ms", seconds < 0.3)
    report.check_target("1,000,000 rows: grouping over pandas, at worst", f"{ratio:.2f} x", "at most 2 x", ratio <= 2)


def is_rejected(path):
    try:
        read_table(path)
    except InputError:
        return True
    return False


def main():
    # Imported here, so that the measured processes do not load the maze agent.
    from tests.benchmarks.common import BenchmarkReport

    report = BenchmarkReport()
    with tempfile.TemporaryDirectory() as temporary_directory:
        path = Path(temporary_directory) / "orders.csv"
        load_seconds, columns, steps, memory = measure_in_subprocess(write_table(path, 100_000))
        report.check_target("100,000 x 20: load", f"{load_seconds:.2f} s", "under 2 s", load_seconds < 2)
        report.add_measurement(
            "100,000 x 20: read every column; the slowest", f"{sum(columns):.2f} s; {max(columns):.2f} s"
        )
        report.check_target("100,000 x 20: peak memory, all read", f"{memory:.0f} MB", "under 500 MB", memory < 500)
        slowest = max(steps, key=steps.get)
        report.check_target(
            "100,000 x 20: slowest step", f"{steps[slowest] * 1000:.0f} ms", "under 50 ms", steps[slowest] < 0.05
        )
        report.add_measurement("  which is", slowest)
        report.add_measurement("100,000 x 20: median step", f"{statistics.median(steps.values()) * 1000:.1f} ms")

        long_load_seconds, columns, steps, long_memory = measure_in_subprocess(write_table(path, 1_000_000))
        # Ten times the rows, with a margin for the cache misses of larger dictionaries.
        report.check_target(
            "1,000,000 x 20: load", f"{long_load_seconds:.1f} s", "under 15 x", long_load_seconds < 15 * load_seconds
        )
        report.check_target(
            "1,000,000 x 20: peak memory", f"{long_memory:.0f} MB", "under 10 x", long_memory < 10 * memory
        )
        report.add_measurement("1,000,000 x 20: read every column", f"{sum(columns):.1f} s")
        report.add_measurement("1,000,000 x 20: slowest step", f"{max(steps.values()) * 1000:.0f} ms")
        check_grouping(report, measure_grouping(path))

        load_seconds, columns, _, _ = measure_in_subprocess(write_table(path, 20_000, copies=2))
        report.add_measurement("20,000 x 40: load; read every column", f"{load_seconds:.2f} s; {sum(columns):.2f} s")

        path.write_text("a,b\n" + "1,2\n" * (MAX_ROWS + 1))
        was_rejected, seconds = measure_call(is_rejected, path)
        report.check_target(
            "One row too many: refused in", f"{seconds:.2f} s", "under 1 s", was_rejected and seconds < 1
        )

        command = [sys.executable, ROOT / "main.py", "table", "run", write_table(path, 20), "(count all_rows)"]
        runs = [measure_call(lambda: subprocess.run(command, check=True, capture_output=True))[1] for _ in range(7)]
        seconds = statistics.median(runs)
        report.check_target("table run, whole process (median of 7)", f"{seconds:.2f} s", "under 0.5 s", seconds < 0.5)

    if wtq_paths := sorted(SHARED.glob("*/*.csv")):
        loaded_count, seconds = measure_call(
            lambda: sum(bool(read_table(path).get_typed_columns()) for path in wtq_paths)
        )
        report.check_target(
            "WikiTableQuestions: tables loaded and read",
            f"{loaded_count:,} in {seconds:.1f} s",
            "1,679",
            loaded_count >= 1679,
        )
    else:
        report.add_measurement("WikiTableQuestions", f"skipped: no tables in {SHARED}")
    report.exit_with_status()


if __name__ == "__main__":
    main()
