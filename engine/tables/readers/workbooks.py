"""Rows of cells from the sheets of an xlsx, xls or ods file."""

import datetime
import io
import os
import pickle
import subprocess
import sys
import zipfile
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.pluralization import format_count
from engine.tables.limits import MAX_CELLS, check_size, create_size_error
from engine.tables.model.columns import StoredNumber
from engine.tables.readers.cell_kinds import CoveredCell
from engine.tables.readers.file_contents import ZIP_SIGNATURE
from engine.tables.readers.sheet_selection import select_sheet

WORKER_SCRIPT = Path(__file__).with_name("workbook_worker.py")
# Opening a workbook may take this many bytes of memory, and this many more for each byte that it holds.
MIN_MEMORY_BYTES, MEMORY_PER_BYTE = 1_000_000_000, 10
MAX_LISTED_ROWS = 10

_HALF_MILLISECOND = datetime.timedelta(microseconds=500)


def read_sheet_rows(data: bytes, name: str, sheet: str | None, notes: list[str]) -> Generator[list[str]]:
    """Close the generator if it is not exhausted. After the last row, notes on the sheet are appended to `notes`."""
    parts = _get_part_sizes(data, name)
    if "xl/workbook.bin" in map(str.lower, parts):
        # Its number formats are not read, so 15% would be 0.15.
        raise InputError(f"{name} is a binary workbook (xlsb), which is not supported. Save it as xlsx.")
    check_size(f"{name}, unpacked,", byte_count=(size := sum(parts.values())))
    with _start_worker(name, is_ods="content.xml" in parts) as call_worker:
        sheets = call_worker((MIN_MEMORY_BYTES + MEMORY_PER_BYTE * size, sheet is not None), data)
        if not sheets:
            return
        height, width = call_worker(select_sheet(sheets, name, sheet))
        check_size(name, height - 1, width)
        if not height:
            return
        while batch := call_worker():
            yield from (list(map(format_cell, row)) for row in batch)
        notes += _describe_sheet(*call_worker())


def _describe_sheet(hidden_row_numbers: list[int], computed_count: int) -> Iterator[str]:
    if hidden_row_numbers:
        numbers = ", ".join(map(str, hidden_row_numbers[:MAX_LISTED_ROWS]))
        ellipsis = ", …" * (len(hidden_row_numbers) > MAX_LISTED_ROWS)
        rows = format_count(len(hidden_row_numbers), "hidden row")
        label = "sheet row" if len(hidden_row_numbers) == 1 else "sheet rows"
        yield f"The sheet has {rows} ({label} {numbers}{ellipsis}). Hidden rows are counted like any other."
    if computed_count:
        yield f"Computed {format_count(computed_count, 'formula')} that had no stored value."


def _get_part_sizes(data: bytes, name: str) -> dict[str, int]:
    if not data.startswith(ZIP_SIGNATURE):
        return {"": len(data)}
    try:
        return {part.filename: part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).filelist}
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError(f"{name} is damaged or is not a workbook: {error}.") from None


@contextmanager
def _start_worker(name: str, is_ods: bool) -> Iterator[Callable[..., Any]]:
    """Yield a function that sends its arguments to the worker process and returns the next reply."""
    # -P keeps the script's directory off sys.path, where its modules could shadow others.
    command, pipe = [sys.executable, "-P", str(WORKER_SCRIPT)], subprocess.PIPE
    # Each thread of the formula engine would reserve address space, which the memory cap counts.
    environment = os.environ | {"PYTHONPATH": str(WORKER_SCRIPT.parents[3]), "RAYON_NUM_THREADS": "1"}
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment) as process:
        requests, replies = process.stdin, process.stdout
        assert requests
        assert replies

        def call_worker(*messages: object) -> Any:
            try:
                for request in messages:
                    pickle.dump(request, requests)
                requests.flush()
                kind, value = pickle.load(replies)
            except OSError, EOFError, pickle.UnpicklingError:
                # Python exits with 1 after a panic in calamine, whereas a failed allocation aborts.
                kind, value = "damaged" if process.wait() == 1 else "memory", "its cells cannot be read"
            if kind != "ok":
                raise _create_worker_error(name, kind, value, is_ods)
            return value

        try:
            yield call_worker
        finally:
            process.kill()
            with suppress(OSError):
                requests.close()


def _create_worker_error(name: str, kind: str, detail: str, is_ods: bool) -> InputError:
    if kind == "password":
        return InputError(f"{name} is protected by a password. Save a copy without one.")
    if kind == "formula":
        return InputError(
            f"Cell {detail} of {name} has a formula with no stored value, and it cannot be computed here. "
            "Open the workbook in Excel or LibreOffice and save it, which stores the values."
        )
    if kind == "memory":
        return create_size_error(name, "its cells, with the empty ones between them, do not fit in memory")
    if kind == "cells":
        return create_size_error(name, f"it has more than {MAX_CELLS:,} cells, with the empty ones between them")
    if is_ods:
        # calamine gives one and the same error for both.
        return InputError(f"{name} is damaged, or is too large: a table may have {MAX_CELLS:,} cells.")
    return InputError(f"{name} is damaged or is not a workbook: {detail}.")


def format_cell(cell: object) -> str:
    # Nearly every cell takes one of these two paths, which are faster than the patterns below.
    if type(cell) is str:
        return cell
    if type(cell) is float and -1e15 < cell < 1e15:
        return StoredNumber(f"{cell:.15g}")
    match cell:
        case bool():
            return str(cell).upper()
        case float():
            return StoredNumber(_format_float(cell))
        case int():
            return StoredNumber(cell)
        case datetime.datetime():
            rounded = min(cell, datetime.datetime.max - _HALF_MILLISECOND) + _HALF_MILLISECOND
            return rounded.isoformat(" ", "milliseconds").removesuffix(".000").removesuffix(" 00:00:00")
        case datetime.time():
            return _format_duration(datetime.datetime.combine(datetime.date.min, cell) - datetime.datetime.min, 2)
        case datetime.timedelta():
            return _format_duration(cell, 1)
        case ("percent", int() | float() as fraction):
            return StoredNumber(f"{_format_float(100 * fraction)}%")
        case ("covered", value, bool() as is_in_first_row):
            covered = CoveredCell()
            covered.value, covered.is_in_first_row = format_cell(value), is_in_first_row
            return covered
    return str(cell)


def _format_float(number: float) -> str:
    # A spreadsheet shows 15 digits, so 0.1 + 0.2 is 0.3 there too.
    return f"{Decimal(repr(number)):.0f}" if 1e15 <= abs(number) < 1e40 else f"{number:.15g}"


def _format_duration(duration: datetime.timedelta, hour_digits: int) -> str:
    """Return H:MM:SS, with .fff if the milliseconds are not 0."""
    seconds, milliseconds = divmod(round(abs(duration.total_seconds()) * 1000), 1000)
    minutes, seconds = divmod(seconds, 60)
    text = f"{minutes // 60:0{hour_digits}}:{minutes % 60:02}:{seconds:02}.{milliseconds:03}"
    return "-" * (duration.days < 0) + text.removesuffix(".000")
