"""Exports results for spreadsheets. Text is escaped, so that it never runs as a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from engine.runs.atomic_io import open_atomic
from engine.tables.language.interpreter import Step
from engine.tables.model.columns import ValueType
from engine.tables.model.table import Table
from engine.tables.output.result_table import build_result_table

# The file suffix of a saved program, which is plain text.
PROGRAM_SUFFIX = "program"
# The characters that start a formula, with their full-width forms, which East Asian editions accept too.
_FORMULA = re.compile(r"\s*[-=+@\uff0d\uff1d\uff0b\uff20]")
_SIGNED_AMOUNT = re.compile(r"[-+](?:[$€£¥]?\d[\d.,' ]*(?:e[-+]?\d+)?[%$€£¥]?)?")

type Line = Sequence[object]


def iterate_result_lines(step: Step, table: Table, include_header: bool) -> Iterator[Line]:
    """Yield a line per item. Rows and several columns always have a header; others only if `include_header`."""
    result = build_result_table(step, table)
    if include_header or step.result.type is ValueType.ROWS or len(result.headers) > 1:
        yield result.headers
    yield from result.rows


def format_for_clipboard(lines: Iterable[Line]) -> str:
    return _format_delimited(lines, "\t").removesuffix("\r\n").replace("\r\n", "\n")


def write_lines(lines: Iterable[Line], path: Path) -> None:
    """Write CSV, or TSV if `path` ends in .tsv. Excel needs the byte order mark to detect UTF-8."""
    with open_atomic(path) as file:
        file.write(_format_delimited(lines, "\t" if path.suffix.lower() == ".tsv" else ",").encode("utf-8-sig"))


def _format_delimited(lines: Iterable[Line], delimiter: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(map(escape_formula, line) for line in lines)
    return text.getvalue()


def escape_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _SIGNED_AMOUNT.fullmatch(cell) else cell
