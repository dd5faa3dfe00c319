"""A script that opens one workbook for `engine.tables.readers.workbooks`, in a process of its own.

calamine aborts the process if memory runs out, and a file of a few kilobytes can make it allocate gigabytes.
Requests and replies are pickled. It imports only the project's metadata readers, so that it starts quickly.
"""

import io
import pickle
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import batched
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)
lazy import formualizer

from engine.tables.readers.sheet_metadata import CellRange, SheetMetadata, format_address
lazy from engine.tables.readers.ods_metadata import read_ods_metadata
lazy from engine.tables.readers.xls_metadata import read_xls_metadata
lazy from engine.tables.readers.xlsx_metadata import read_xlsx_metadata

BATCH_CELLS = 10_000
# The errors that a formula gives in any spreadsheet application. Any other is a limit of the formula engine.
ORDINARY_ERRORS = ("#DIV/0!", "#N/A", "#VALUE!", "#NUM!", "#REF!")


class UncomputedFormulaError(Exception):
    """Its argument is the address of the cell."""


def _read_request() -> Any:
    return pickle.load(sys.stdin.buffer)


def _send_reply(value: object, kind: str = "ok") -> None:
    pickle.dump((kind, value), sys.stdout.buffer)
    sys.stdout.buffer.flush()


def _limit_memory(max_bytes: int) -> None:
    if sys.platform == "linux":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(
            resource.RLIMIT_AS, (max_bytes if soft == resource.RLIM_INFINITY else min(soft, max_bytes), hard)
        )
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _list_selectable_sheets(book: CalamineWorkbook) -> list[str]:
    """Return the names of the sheets that are neither hidden nor empty."""
    visible_names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    return [
        name
        for name in visible_names
        if len(visible_names) == 1 or book.get_sheet_by_name(name, load_merged_cells=False).height
    ]


def _load_sheet(data: bytes, book: CalamineWorkbook, name: str) -> tuple[CalamineSheet, SheetMetadata]:
    archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
    is_ods = archive is not None and "content.xml" in archive.namelist()
    sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
    if sheet.end is None:
        return sheet, SheetMetadata()
    if archive and is_ods:
        metadata = read_ods_metadata(archive.read("content.xml"), name, sheet.end)
    else:
        metadata = read_xlsx_metadata(archive, name) if archive else read_xls_metadata(data, name)
        metadata.merged_ranges = sheet.merged_cell_ranges
    if metadata.uncomputed_cells:
        if is_ods or not archive:
            raise UncomputedFormulaError(format_address(metadata.uncomputed_cells[0]))
        sheet = _compute_formulas(data, sheet, metadata)
    return sheet, metadata


def _compute_formulas(data: bytes, stored: CalamineSheet, metadata: SheetMetadata) -> CalamineSheet:
    """Return the recalculated sheet, and record in `metadata` the stored values that recalculation changed."""
    first_address = format_address(metadata.uncomputed_cells[0])
    try:
        result = formualizer.recalculate_xlsx_bytes(data)
    except OSError, ValueError, RuntimeError:
        raise UncomputedFormulaError(first_address) from None
    book = CalamineWorkbook.from_filelike(io.BytesIO(result["bytes"]))
    sheet = book.get_sheet_by_name(stored.name, load_merged_cells=False)
    rows: list[Any] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    uncomputed = set(metadata.uncomputed_cells)
    for row_index, row in enumerate(rows):
        for column_index, cell in enumerate(row):
            is_failure = isinstance(cell, CellError) and cell.value not in ORDINARY_ERRORS
            if is_failure and (row_index, column_index) in uncomputed:
                raise UncomputedFormulaError(format_address((row_index, column_index)))
    # IFERROR would hide an unknown function.
    if result["summary"]["unknown_functions"]:
        raise UncomputedFormulaError(first_address)
    stored_rows: list[Any] = stored.to_python(skip_empty_area=False, preserve_errors=True)
    for row_index, row in enumerate(stored_rows):
        for column_index, cell in enumerate(row):
            if cell != "" and (row_index, column_index) not in uncomputed and cell != rows[row_index][column_index]:
                metadata.overrides[row_index].setdefault(column_index, cell)
    return sheet


def _iterate_rows(sheet: CalamineSheet, metadata: SheetMetadata) -> Iterator[list[Any]]:
    """Yield the rows from the first of the sheet, with [] for an empty one.

    A percentage is ("percent", value), and a cell that a merged range covers is ("covered", value, is_in_first_row).
    """
    assert sheet.start
    left = sheet.start[1]
    ranges_by_row: defaultdict[int, list[CellRange]] = defaultdict(list)
    for cell_range in metadata.merged_ranges:
        ranges_by_row[cell_range[0][0]].append(cell_range)
    open_ranges: list[tuple[CellRange, object]] = []
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for row_index, row in enumerate(rows):
        for column_index, value in metadata.overrides.get(row_index, {}).items():
            row[column_index - left] = value
        for column_index in metadata.percent_columns.get(row_index, ()):
            if 0 <= (index := column_index - left) < len(row) and type(row[index]) in (int, float):
                row[index] = "percent", row[index]
        if CellError in map(type, row):
            row = [cell.value if isinstance(cell, CellError) else cell for cell in row]
        if open_ranges or row_index in ranges_by_row:
            for cell_range in ranges_by_row.get(row_index, ()):
                if 0 <= (index := cell_range[0][1] - left) < len(row) and row[index] != "":
                    open_ranges.append((cell_range, row[index]))
            for ((top, first_column), (_, last_column)), value in open_ranges:
                for index in range(first_column - left + (row_index == top), min(last_column - left + 1, len(row))):
                    row[index] = "covered", value, row_index == top
            open_ranges = [entry for entry in open_ranges if entry[0][1][0] > row_index]
        if row.count("") == len(row):
            metadata.hidden_rows.discard(row_index)
            row = []
        yield row


def _serve_requests() -> None:
    """Reply with the sheet names, then with the requested sheet's size, its rows in batches and an empty batch.

    The last reply has the numbers of its hidden rows and the count of formulas that were computed.
    """
    max_bytes, include_all_sheets = _read_request()
    _limit_memory(max_bytes)
    data = _read_request()
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    _send_reply(book.sheet_names if include_all_sheets else _list_selectable_sheets(book))
    sheet, metadata = _load_sheet(data, book, _read_request())
    _send_reply((sheet.height, sheet.width))
    assert sheet.end
    for batch in batched(_iterate_rows(sheet, metadata), 1 + BATCH_CELLS // sheet.width, strict=False):
        _send_reply(batch)
    _send_reply([])
    hidden_row_numbers = sorted(index + 1 for index in metadata.hidden_rows if index <= sheet.end[0])
    _send_reply((hidden_row_numbers, len(metadata.uncomputed_cells)))


if __name__ == "__main__":
    try:
        _serve_requests()
    except PasswordError:
        _send_reply("", "password")
    except UncomputedFormulaError as error:
        _send_reply(str(error), "formula")
    except MemoryError:
        _send_reply("", "memory")
    except CalamineError as error:
        _send_reply(str(error), "cells" if str(error).startswith("Cell limit") else "damaged")
