"""Whether another tool can read a table's file as it is."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from engine.tables.model.table import Table

DELIMITERS = ",;\t|"


def iterate_source_rows(table: Table, column_indices: list[int]) -> Iterator[tuple[str, ...]]:
    """Yield the cells of each row in the file's order, summary rows included."""
    columns = [table.source_columns[index] for index in column_indices]
    return zip(*(map(column.raw_texts.__getitem__, column.codes.tolist()) for column in columns), strict=True)


def find_plain_delimiter(path: Path, table: Table) -> str | None:
    """Return the delimiter if `path` is UTF-8 CSV with exactly the header and the rows of `table`, or else None."""
    headers = [column.header for column in table.columns]
    for delimiter in DELIMITERS:
        with suppress(OSError, UnicodeError, csv.Error), path.open(encoding="utf-8-sig", newline="") as file:
            lines = csv.reader(file, delimiter=delimiter, strict=True)
            if next(lines, None) != headers:
                continue
            rows = (tuple(cell.strip(" ") for cell in line) for line in lines)
            expected_rows = iterate_source_rows(table, list(range(len(headers))))
            if all(row == expected for row, expected in zip_longest(rows, expected_rows)):
                return delimiter
    return None
