"""Runs of ordinary rows, which stay in Arrow while the layout rules read the rows around them."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import cast

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from engine.chunks import iterate_chunks
from engine.tables.cells.arrow_buffers import from_numpy, to_numpy, to_strings
from engine.tables.cells.arrow_texts import get_blank_mask, get_digit_mask

# No layout rule reads further than this many rows from the start, the end or a row that is not ordinary.
CONTEXT_ROW_COUNT = 64
# How many rows of one table are examined as the header of another that follows it with no empty row.
MAX_ADJACENT_HEADER_CHECKS = 200


class RowBlock(list[str]):
    """Stands for all the rows of `table`, in a stream of rows. As a list, it is the first of them.

    Each has several non-blank cells, or one if that is the width, so none is an empty row or a lone footnote.
    """

    def __init__(self, table: pa.Table) -> None:
        super().__init__(next(iterate_rows(table[:1])))
        self.table = table

    def remove_rows(self, rows: Iterable[list[str]]) -> None:
        """Remove the rows that equal one of `rows`, apart from spaces at the start of a cell."""
        for row in rows:
            is_equal = np.full(len(self.table), len(row) == len(self))
            # This test is much faster than the exact one, and nearly always rules out every row.
            for cells, cell in zip(self.table.columns, row, strict=False):
                if is_equal.any() and (text := cell.lstrip(" ")):
                    is_equal &= to_numpy(pc.ends_with(cells, text))
            for cells, cell in zip(self.table.columns, row, strict=False):
                if is_equal.any():
                    is_equal &= to_numpy(pc.equal(pc.ascii_ltrim(cells, " "), to_strings([cell.lstrip(" ")])[0]))
            if is_equal.any():
                self.table = self.table.filter(from_numpy(~is_equal))


def iterate_rows(table: pa.Table) -> Iterator[list[str]]:
    for indices in iterate_chunks(range(len(table))):
        columns = table.slice(indices[0], len(indices)).columns
        for row in zip(*(cells.to_pylist() for cells in columns), strict=True):
            yield [cell.lstrip(" ") for cell in row]


def expand_blocks(rows: Iterable[list[str]]) -> Iterator[list[str]]:
    for row in rows:
        yield from iterate_rows(row.table) if isinstance(row, RowBlock) else (row,)


def group_into_blocks(parts: Iterable[list[str] | pa.Table]) -> Iterator[list[str]]:
    """Yield the rows of `parts`, which are single rows and Arrow tables, with a RowBlock for each long ordinary run."""
    for table_width, group in groupby(parts, lambda part: 0 if isinstance(part, list) else part.num_columns):
        if table_width:
            yield from _split_table(pa.concat_tables(group))
        else:
            yield from cast(Iterator[list[str]], group)


def _split_table(table: pa.Table) -> Iterator[list[str]]:
    boundaries = np.sort(np.concatenate([[-1], _find_sparse_rows(table), _find_possible_headers(table), [len(table)]]))
    starts, stops = boundaries[:-1] + 1 + CONTEXT_ROW_COUNT, boundaries[1:] - CONTEXT_ROW_COUNT
    next_row = 0
    for start, stop in zip(starts[starts < stops].tolist(), stops[starts < stops].tolist(), strict=True):
        yield from iterate_rows(table[next_row:start])
        yield RowBlock(table[start:stop])
        next_row = stop
    yield from iterate_rows(table[next_row:])


def _find_possible_headers(table: pa.Table) -> np.ndarray:
    """Return the indices of the first rows that have no digit although the row before has one."""
    has_digit = np.zeros(len(table), bool)
    for cells in table.columns:
        has_digit |= get_digit_mask(cells)
        if has_digit.all():
            break
    # Each table that is found has its own limit.
    return np.flatnonzero(has_digit[:-1] & ~has_digit[1:])[: 2 * MAX_ADJACENT_HEADER_CHECKS] + 1


def _find_sparse_rows(table: pa.Table) -> np.ndarray:
    """Return the indices of the rows that have too few non-blank cells for a RowBlock."""
    missing_counts = np.full(len(table), min(2, table.num_columns), np.int32)
    for cells in table.columns:
        missing_counts -= ~get_blank_mask(cells)
        if missing_counts.max(initial=0) <= 0:
            break
    return np.flatnonzero(missing_counts > 0)
