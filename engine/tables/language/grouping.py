"""Grouping of rows, and result tables."""

from functools import lru_cache

import numpy as np

from engine.tables.language.derived_columns import Grouping, Members
from engine.tables.language.levels import rank_levels
from engine.tables.language.values import Value
from engine.tables.model.columns import TypedColumn, ValueType
from engine.tables.model.table import Table

# Keys are counted in an array if it has at most this many items for each row. Otherwise they are sorted.
MAX_BINS_PER_ROW = 4
FIRST_ROWS_PER_GROUP = 20


@lru_cache(maxsize=1)
def _list_indices(count: int) -> np.ndarray:
    """The result is shared. Allocating it is a large part of the cost of grouping a long table."""
    return np.arange(count)


def _renumber_keys(keys: np.ndarray, key_count: int) -> tuple[np.ndarray, int]:
    """Return the index of each of `keys`, which are below `key_count`, among the distinct ones, and their count."""
    if key_count > MAX_BINS_PER_ROW * len(keys):
        distinct_keys, ids = np.unique(keys, return_inverse=True)
        return ids, len(distinct_keys)
    is_used = np.zeros(key_count, bool)
    is_used[keys] = True
    used_count = np.count_nonzero(is_used)
    return keys if is_used[:used_count].all() else (is_used.cumsum() - 1)[keys], int(used_count)


def _find_first_positions(group_ids: np.ndarray, group_count: int) -> np.ndarray:
    """Return the first index of each id. Most tables have every group in their first rows, so try those first."""
    positions = np.full(group_count, len(group_ids))
    for ids in (group_ids[: FIRST_ROWS_PER_GROUP * group_count], group_ids):
        np.minimum.at(positions, ids, np.arange(len(ids)))
        if (positions < len(group_ids)).all():
            break
    return positions


def group_rows(table: Table, rows: Value, *columns: TypedColumn) -> Value:
    keys, is_prefix = tuple(dict.fromkeys(columns)), rows.rows == table.all_rows and not rows.is_sorted
    indices = _list_indices(table.length) if is_prefix else rows.get_row_indices()
    members = Members(indices, np.empty(0), 1, is_prefix)
    for key in keys:
        level_ranks = rank_levels(key)
        ranks = level_ranks[members.take(key.codes)]
        if key is not keys[0]:
            ranks += members.group_ids * len(level_ranks)
        members = Members(indices, *_renumber_keys(ranks, members.group_count * len(level_ranks)), is_prefix)
    grouping = Grouping(keys, members, indices[_find_first_positions(members.group_ids, members.group_count)])
    key_columns = tuple(map(grouping.project_column, keys))
    return Value(ValueType.GROUPS, (1 << members.group_count) - 1, grouping=grouping, columns=key_columns)


def append_aggregate(groups: Value, column: TypedColumn) -> Value:
    return groups._replace(column=column, columns=(*groups.columns, column))


def select_columns(table: Table, rows: Value, *columns: TypedColumn) -> Value:
    return rows._replace(type=ValueType.SELECTION, column=None, columns=tuple(map(rows.align_column, columns)))


def combine_values(table: Table, *values: Value) -> Value:
    return Value(ValueType.SELECTION, parts=values)
