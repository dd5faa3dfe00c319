"""Loads a 1,000,000 x 20 CSV beside pandas, and the same table in the other formats.

Each reader runs in its own process, after its imports. An argument gives another number of rows.
"""

import gzip
import importlib
import multiprocessing
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from time import perf_counter, process_time

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from engine.tables.language.interpreter import run_program
from engine.tables.readers.loading import read_table
from tests.benchmarks.tables import ROOT, write_table

ROUND_COUNT = 3
OTHER_FORMAT_ROW_COUNT = 100_000
# Columns with up to one distinct value a row: text, timestamps and decimals. Date has 3,650.
PARSED_HEADERS = "Order", "Updated", "Profit", "Date"
PROGRAM = "(group all_rows r.region-str) (sum v0 r.price-num)"
PANDAS_SCRIPT = "import sys, pandas; pandas.read_csv(sys.argv[1]).groupby('Region').Price.sum()"


def read_with_python_strings(path):
    """Read `path` as pandas does where pyarrow is not installed."""
    with pd.option_context("mode.string_storage", "python"):
        return pd.read_csv(path)


def tokenize_with_arrow(path):
    """Only split the cells, which is a lower bound for `read_table`."""
    return pyarrow.csv.read_csv(path, convert_options=pyarrow.csv.ConvertOptions(default_column_type=pa.string()))


def answer_program(path):
    return run_program(read_table(path), PROGRAM).get_answer()


def measure_call(function, *arguments):
    """Return the elapsed seconds and the CPU seconds."""
    started, cpu_started = perf_counter(), process_time()
    function(*arguments)
    return perf_counter() - started, process_time() - cpu_started


def measure_reader(reader, path):
    for module in ("arrow_tokenizer", "arrow_tables"):
        importlib.import_module(f"engine.tables.readers.{module}")
    return measure_call(reader, path)


def measure_in_subprocess(reader, path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure_reader, reader, path).result()


def format_times(times):
    return f"{times[0]:.2f} s ({times[1]:.2f} s of CPU)"


def compare_with_pandas(report, path):
    readers = {
        "read_table": read_table,
        "read_table and a grouped sum": answer_program,
        "pandas": pd.read_csv,
        "pandas, Python strings": read_with_python_strings,
        "Arrow's tokenizer alone": tokenize_with_arrow,
    }
    rounds = [
        {name: measure_in_subprocess(reader, path) for name, reader in readers.items()} for _ in range(ROUND_COUNT)
    ]
    medians = {
        name: [statistics.median(times[name][clock] for times in rounds) for clock in (0, 1)] for name in readers
    }
    for name, times in medians.items():
        report.add_measurement(f"{name} (median of {ROUND_COUNT})", format_times(times))
    ratio = medians["read_table"][0] / medians["pandas"][0]
    report.check_target("read_table / pandas", f"{ratio:.2f}", "at most 0.5", ratio <= 0.5)


def compare_whole_processes(report, path):
    commands = {"table run": [ROOT / "main.py", "table", "run", path, PROGRAM], "pandas": ["-c", PANDAS_SCRIPT, path]}
    run_command = partial(subprocess.run, check=True, capture_output=True)
    rounds = [
        [measure_call(run_command, [sys.executable, *arguments])[0] for arguments in commands.values()]
        for _ in range(ROUND_COUNT)
    ]
    for name, seconds in zip(commands, zip(*rounds, strict=True), strict=True):
        report.add_measurement(f"A grouped sum, whole process: {name}", f"{statistics.median(seconds):.2f} s")


def write_other_formats(path):
    frame = pd.read_csv(path, nrows=OTHER_FORMAT_ROW_COUNT, parse_dates=["Date", "Updated"])
    paths = [path.with_suffix(suffix) for suffix in (".csv.gz", ".parquet", ".jsonl", ".db")]
    paths[0].write_bytes(gzip.compress(frame.to_csv(index=False).encode(), 1))
    frame.to_parquet(paths[1])
    frame.to_json(paths[2], orient="records", lines=True, date_format="iso")
    with closing(sqlite3.connect(paths[3])) as connection:
        frame.to_sql("orders", connection, index=False)
    return paths


def main():
    # Imported here, so that the measured processes do not load the maze agent.
    from tests.benchmarks.common import BenchmarkReport

    report = BenchmarkReport()
    with tempfile.TemporaryDirectory() as temporary_directory:
        path = write_table(Path(temporary_directory) / "orders.csv", int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
        compare_with_pandas(report, path)
        compare_whole_processes(report, path)
        table = read_table(path)
        for index, column in enumerate(table.columns):
            if column.header in PARSED_HEADERS:
                times = measure_call(table.get_column_format, index)
                report.add_measurement(f"First use of {column.header}", format_times(times))
        for other_path in write_other_formats(path):
            times = measure_call(read_table, other_path)
            report.add_measurement(f"{OTHER_FORMAT_ROW_COUNT:,} rows of {other_path.name}", format_times(times))
    report.exit_with_status()


if __name__ == "__main__":
    main()
