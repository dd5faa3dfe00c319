"""Aggregates that are computed for all groups at once. Rows that are not grouped are one group."""

from collections.abc import Callable
from functools import partial

import numpy as np

from engine.tables.language.derived_columns import (
    Grouping,
    Members,
    build_number_column,
    get_column_title,
    get_grouping,
    take_rows,
)
from engine.tables.language.grouping import append_aggregate
from engine.tables.language.levels import find_blank_levels, get_sort_keys
from engine.tables.language.rounding import SIGNIFICANT_DIGITS, get_precision, round_numbers
from engine.tables.language.values import Value, create_aggregate
from engine.tables.model.columns import TypedColumn
from engine.tables.model.row_sets import to_indices, to_mask
from engine.tables.model.table import Table

# A variance or a correlation accumulates more rounding error than a sum.
MOMENT_DIGITS = 13
# The temporary arrays for this many rows fit in the processor's cache.
CHUNK_SIZE = 2**15


def is_per_group(rows: Value, *columns: TypedColumn) -> bool:
    """Whether an aggregate has a value for each group. An aggregate of an aggregate is one value, across them."""
    return rows.grouping is not None and not any(map(get_grouping, columns))


def _get_members(rows: Value, *columns: TypedColumn) -> Members:
    if rows.grouping and is_per_group(rows, *columns):
        return rows.grouping.members
    indices = to_indices(rows.rows)
    return Members(indices, np.zeros_like(indices), 1)


def _create_result(rows: Value, title: str, numbers: np.ndarray, *columns: TypedColumn) -> Value:
    if is_per_group(rows, *columns):
        return append_aggregate(rows, build_number_column(title, numbers, columns, rows.grouping))
    return create_aggregate(numbers[0])


def _get_non_null_members(members: Members, column: TypedColumn) -> tuple[Members, np.ndarray]:
    """Return the members that have a value, with one for each merged cell in a group, and their codes."""
    if column.source.cell_ids is not None:
        cell_keys = column.source.cell_ids[members.indices] * members.group_count + members.group_ids
        is_first = np.zeros(len(cell_keys), bool)
        is_first[np.unique(cell_keys, return_index=True)[1]] = True
        members = members.select(is_first)
    codes = members.take(column.codes)
    has_value = codes >= 0
    return (members, codes) if has_value.all() else (members.select(has_value), codes[has_value])


def _sum_by_group(members: Members, codes: np.ndarray, column: TypedColumn) -> np.ndarray:
    """Split each number in two, so that the sum of the large parts is exact and the error does not accumulate."""
    levels = column.numbers
    pivot = 2.0 ** np.ceil(np.log2(min(np.abs(levels).max(initial=1e-300) * (len(codes) + 1), 1e300)) + 1)
    large_parts = levels + pivot - pivot
    # As complex numbers, both parts are added in one pass.
    parts, sums = large_parts + 1j * (levels - large_parts), np.zeros(members.group_count, complex)
    magnitudes = np.zeros(members.group_count) if levels[:1].sum() < 0 else None
    for start in range(0, len(codes), CHUNK_SIZE):
        ids, chunk = members.group_ids[start : start + CHUNK_SIZE], parts.take(codes[start : start + CHUNK_SIZE])
        np.add.at(sums, ids, chunk)
        if magnitudes is not None:
            np.add.at(magnitudes, ids, np.abs(chunk.real))
    return round_numbers(sums.real + sums.imag, magnitudes, get_precision(column))


def compute_sums(members: Members, codes: np.ndarray, column: TypedColumn) -> np.ndarray:
    return np.where(members.count_rows() > 0, _sum_by_group(members, codes, column), np.nan)


def compute_means(members: Members, codes: np.ndarray, column: TypedColumn) -> np.ndarray:
    return round_numbers(_sum_by_group(members, codes, column) / members.count_rows(), digits=get_precision(column))


def _subtract_means(members: Members, codes: np.ndarray, column: TypedColumn) -> np.ndarray:
    """Subtract a member's own number first, so that a constant group gives exact zeros."""
    numbers, origins = column.numbers[codes], np.zeros(members.group_count)
    origins[members.group_ids] = numbers
    numbers -= origins[members.group_ids]
    numbers -= (members.sum_numbers(numbers) / members.count_rows())[members.group_ids]
    return numbers


def compute_standard_deviations(members: Members, codes: np.ndarray, column: TypedColumn) -> np.ndarray:
    counts = members.count_rows()
    variances = members.sum_numbers(_subtract_means(members, codes, column) ** 2) / np.where(
        counts > 1, counts - 1, np.nan
    )
    return round_numbers(np.sqrt(variances), digits=MOMENT_DIGITS)


def _compute_quantiles(members: Members, codes: np.ndarray, column: TypedColumn, fractions: list[float]) -> np.ndarray:
    """Return a row for each of `fractions`, interpolated linearly."""
    counts, level_count = members.count_rows(), len(column.numbers)
    if not len(codes):
        return np.full((len(fractions), members.group_count), np.nan)
    keys = np.sort(members.group_ids * level_count + codes)
    offsets = np.array(fractions)[:, None] * (counts - 1)
    lower, upper = (
        column.numbers[keys.take(counts.cumsum() - counts + bound(offsets).astype(int), mode="clip") % level_count]
        for bound in (np.floor, np.ceil)
    )
    quantiles = round_numbers(lower + (upper - lower) * (offsets % 1), np.maximum(abs(lower), abs(upper)))
    return np.where(counts > 0, np.where(lower == upper, lower, quantiles), np.nan)


def compute_medians(members: Members, codes: np.ndarray, column: TypedColumn) -> np.ndarray:
    return _compute_quantiles(members, codes, column, [0.5])


def compute_ranges(members: Members, codes: np.ndarray, column: TypedColumn) -> np.ndarray:
    lowest, highest = _compute_quantiles(members, codes, column, [0, 1])
    return round_numbers(highest - lowest, np.maximum(abs(lowest), abs(highest)), get_precision(column))


@np.errstate(all="ignore")
def aggregate_column(
    label: str, compute: Callable[..., np.ndarray], table: Table, rows: Value, column: TypedColumn
) -> Value:
    numbers = compute(*_get_non_null_members(_get_members(rows, column), column), column).ravel()
    return _create_result(rows, f"{label} of {get_column_title(column)}", numbers, column)


def compute_percentile(table: Table, rows: Value, percentage: Value, column: TypedColumn) -> Value:
    number = percentage.get_numbers()[0]
    compute = partial(_compute_quantiles, fractions=[number / 100])
    return aggregate_column(f"percentile {number:g}", compute, table, rows, column)


def count_group_rows(table: Table, groups: Value) -> Value:
    return _create_result(groups, "count", _get_members(groups).count_rows().astype(float))


def count_distinct_values(table: Table, rows: Value, column: TypedColumn) -> Value:
    members, is_blank = _get_members(rows, column), find_blank_levels(column)
    members = members.select(~is_blank[column.codes[members.indices]])
    keys = np.sort(members.group_ids * len(is_blank) + column.codes[members.indices])
    counts = np.bincount(keys[np.diff(keys, prepend=-1) > 0] // len(is_blank), minlength=members.group_count)
    return _create_result(rows, f"distinct count of {get_column_title(column)}", counts.astype(float), column)


@np.errstate(all="ignore")
def compute_share(table: Table, rows: Value, subset: Value) -> Value:
    members = _get_members(rows)
    counts = members.sum_numbers(members.take(to_mask(subset.rows, table.size)).astype(float))
    return _create_result(
        rows, "share (%)", round_numbers(100 * counts / members.count_rows(), digits=SIGNIFICANT_DIGITS)
    )


@np.errstate(all="ignore")
def compute_correlation(table: Table, rows: Value, left: TypedColumn, right: TypedColumn) -> Value:
    members = _get_members(rows, left, right)
    members = members.select((left.codes[members.indices] >= 0) & (right.codes[members.indices] >= 0))
    x, y = (_subtract_means(members, column.codes[members.indices], column) for column in (left, right))
    numbers = members.sum_numbers(x * y) / np.sqrt(members.sum_numbers(x * x) * members.sum_numbers(y * y))
    title = f"correlation of {get_column_title(left)} and {get_column_title(right)}"
    return _create_result(rows, title, np.round(numbers, MOMENT_DIGITS) + 0.0, left, right)


def select_group_extremes(direction: int, groups: Value, grouping: Grouping, column: TypedColumn) -> Value:
    """Append each group's cell with the largest value, or the smallest if `direction` is -1."""
    members, row_count = grouping.members, len(column.codes)
    keys = get_sort_keys(column, members.indices) if column.timestamps else members.take(column.codes)
    # A blank has the key -1, which is the largest as an unsigned integer.
    keys = keys.astype(np.int32, copy=False).view(np.int32 if direction > 0 else np.uint32)
    best_keys = np.full(members.group_count, -1, np.int32).view(keys.dtype)
    (np.maximum if direction > 0 else np.minimum).at(best_keys, members.group_ids, keys)
    extremes, indices = members.select(keys == best_keys[members.group_ids]), np.full(members.group_count, row_count)
    np.minimum.at(indices, extremes.group_ids, extremes.indices)
    indices[best_keys.view(np.int32) < 0] = -1
    title = f"{'max' if direction > 0 else 'min'} of {get_column_title(column)}"
    return append_aggregate(groups, take_rows(column, indices, title, grouping))
