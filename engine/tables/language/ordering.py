"""Sorting, ranking and selection by index, of rows or of groups."""

import numpy as np

from engine.tables.language.levels import get_sort_keys
from engine.tables.language.values import RowOrder, Value
from engine.tables.model.columns import TypedColumn
from engine.tables.model.row_sets import from_indices
from engine.tables.model.table import Table


def drop_blank_groups(rows: Value) -> Value:
    """A group with no key is not a category, so it is never ranked."""
    return rows._replace(rows=rows.rows & ~rows.grouping.find_blank_groups()) if rows.grouping else rows


def _sort_indices(direction: int, rows: Value, column: TypedColumn) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices with a value in stable order, descending if `direction` is 1, and the blank ones."""
    indices = rows.get_row_indices()
    keys = get_sort_keys(rows.align_column(column), indices)
    has_value = keys >= 0
    valued_indices, count = indices[has_value], max(1, len(indices))
    # With the index in the key, an unstable sort gives the stable order several times faster.
    positions = np.sort(-direction * keys[has_value] * count + np.arange(len(valued_indices))) % count
    return valued_indices[positions], indices[~has_value]


def sort_rows(direction: int, table: Table, rows: Value, column: TypedColumn) -> Value:
    return rows._replace(order=RowOrder(np.concatenate(_sort_indices(direction, rows, column))))


def get_row_count(count: Value) -> int:
    return int(min(count.get_numbers()[0], 2**62))


def rank_rows(direction: int, table: Table, rows: Value, count: Value, column: TypedColumn) -> Value:
    indices = _sort_indices(direction, drop_blank_groups(rows), column)[0][: get_row_count(count)].copy()
    return rows._replace(rows=from_indices(indices, table.size), order=RowOrder(indices))


def slice_rows(table: Table, rows: Value, start: int | None, stop: int | None) -> Value:
    return rows._replace(rows=from_indices(rows.get_row_indices()[start:stop], table.size))


def select_head(table: Table, rows: Value, count: Value) -> Value:
    return slice_rows(table, rows, None, get_row_count(count))


def select_tail(table: Table, rows: Value, count: Value) -> Value:
    return slice_rows(table, rows, -get_row_count(count), None)


def select_nth(table: Table, rows: Value, count: Value) -> Value:
    return slice_rows(table, rows, get_row_count(count) - 1, get_row_count(count))
