"""The sort order and search filter of the grid. They select the displayed rows, and no program sees them."""

from typing import NamedTuple

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from desktop.tables.state.column_formats import get_primary_column
from engine.tables.cells.normalization import fold_text
from engine.tables.model.columns import TypedColumn, ValueType
from engine.tables.model.table import Table


class SortKey(NamedTuple):
    column_index: int
    is_descending: bool


class RowArrangement(NamedTuple):
    sort_key: SortKey | None = None
    search_text: str = ""


def arrange_rows(table: Table, arrangement: RowArrangement) -> np.ndarray:
    """Return the indices of the rows to display, in order. Call it off the GUI thread, since it parses columns."""
    rows = _sort_rows(table, arrangement.sort_key) if arrangement.sort_key else np.asarray(table.source_order)
    for term in fold_text(arrangement.search_text).split():
        rows = rows[_match_term(table, term)[rows]]
    return rows


def _sort_rows(table: Table, sort_key: SortKey) -> np.ndarray:
    """Sort stably. In either direction, cells without a value follow the others, and summary rows come last."""
    ranks = _rank_cells(get_primary_column(table, sort_key.column_index))[: table.length]
    # NaN sorts last.
    data_rows = np.argsort(-ranks if sort_key.is_descending else ranks, kind="stable")
    return np.concatenate([data_rows, np.arange(table.length, table.size)])


def _rank_cells(column: TypedColumn) -> np.ndarray:
    """Return a number for each row that increases with its value, or NaN if it has no value."""
    if column.type is ValueType.TEXT:
        texts = pa.array(column.texts, pa.large_string())
        level_ranks = np.where(pc.equal(texts, ""), np.nan, pc.rank(texts))
        return level_ranks[column.codes]
    # Levels of numbers and dates are sorted, but those of dates are whole days.
    ranks = column.timestamps.instants[column.source.codes] if column.timestamps else column.codes
    return np.where(column.codes >= 0, ranks, np.nan)


def _match_term(table: Table, term: str) -> np.ndarray:
    """Return the mask of the rows in which some cell contains the folded `term`."""
    row_mask = np.zeros(table.size, bool)
    for index in range(len(table.columns)):
        column = table.get_column_format(index).typed_columns["str"]
        level_mask = np.asarray(pc.match_substring(pa.array(column.texts, pa.large_string()), term))
        if level_mask.any():
            row_mask |= level_mask[column.codes]
    return row_mask
