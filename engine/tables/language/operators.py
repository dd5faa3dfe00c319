"""The implementations of the paper's functions, and the tests of the other filters."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from ahocorasick_rs import AhoCorasick, Implementation

from engine.tables.cells.dates import decode_date
from engine.tables.cells.timestamps import TimeOfDay, Timestamps, compute_instants
from engine.tables.language.aggregates import (
    aggregate_column,
    compute_means,
    compute_sums,
    count_group_rows,
    is_per_group,
    select_group_extremes,
)
from engine.tables.language.date_parts import get_row_days
from engine.tables.language.levels import find_blank_levels, get_row_numbers
from engine.tables.language.ordering import drop_blank_groups, slice_rows
from engine.tables.language.rounding import get_precision
from engine.tables.language.values import Value
from engine.tables.model.columns import TypedColumn, ValueType
from engine.tables.model.row_sets import RowSet, from_indices, from_mask, to_indices
from engine.tables.model.table import Table


def _get_non_null_codes(rows: Value, column: TypedColumn) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the `rows` that have a value in `column`, and the codes of those values."""
    indices = to_indices(rows.rows & column.non_null_rows)
    return indices, column.codes[indices]


def select_distinct_values(table: Table, rows: Value, column: TypedColumn) -> Value:
    column = rows.align_column(column)
    selected = read_rows = rows.rows & column.non_null_rows
    if selected & (selected - 1):
        indices = rows._replace(rows=selected).get_row_indices()
        first = np.full(len(column.texts) + len(column.numbers), table.size)
        np.minimum.at(first, column.codes[indices], np.arange(len(indices)))
        selected = from_indices(indices[first[first < table.size]], table.size)
    timed_rows = read_rows if column.timestamps else 0
    return Value(column.type, selected, column, timed_rows=timed_rows, order=rows.order, grouping=rows.grouping)


def _find_extreme_rows(direction: int, table: Table, rows: Value, column: TypedColumn) -> RowSet:
    indices, codes = _get_non_null_codes(rows, column)
    if column.timestamps:
        codes = column.timestamps.instants[column.source.codes[indices]]
    if not len(codes):
        return 0
    return from_indices(indices[codes == (codes.max() if direction > 0 else codes.min())], table.size)


def _select_extreme_rows(direction: int, table: Table, rows: Value, column: TypedColumn) -> Value:
    return rows._replace(rows=_find_extreme_rows(direction, table, drop_blank_groups(rows), rows.align_column(column)))


select_max_rows, select_min_rows = partial(_select_extreme_rows, 1), partial(_select_extreme_rows, -1)


def select_extreme_value(direction: int, table: Table, rows: Value, column: TypedColumn) -> Value:
    if rows.grouping and is_per_group(rows, column):
        return select_group_extremes(direction, rows, rows.grouping, column)
    extreme_rows = _find_extreme_rows(direction, table, rows, column)
    return select_distinct_values(table, rows._replace(rows=extreme_rows & -extreme_rows, order=None), column)


def select_most_frequent(table: Table, rows: Value, column: TypedColumn) -> Value:
    counts = np.bincount(_get_non_null_codes(rows, column)[1], minlength=len(column.texts) + len(column.numbers))
    return select_distinct_values(
        table, Value(ValueType.ROWS, rows.rows & column.select_rows(counts == counts.max(initial=0))), column
    )


def _align_with_bound(column: TypedColumn, bound: float) -> tuple[np.ndarray, Any]:
    """Return the levels of `column` and `bound`, with dates truncated to its precision, so May 1990 equals 1990."""
    levels = column.exact_numbers
    if column.type is not ValueType.DATE:
        return levels, bound
    year, month, day = decode_date(bound)
    levels = levels - (0 if day else levels % (100 if month else 10_000))
    # A cell with no year is compared by month and day.
    return levels if year else levels % 10_000, np.where((levels < 10_000) & bool(month), bound % 10_000, bound)


def match_comparison(
    test: Callable[..., Any], select_bound: Callable[..., Any], values: Value, column: TypedColumn
) -> RowSet:
    if not values.size:
        return 0
    if values.times:
        pairs = zip(values.get_numbers().tolist(), values.times, strict=True)
        return reduce(operator.and_, (_compare_time(test, day, time, column) for day, time in pairs))
    # A date taken from a cell equals its whole day, but is ordered by its time.
    if column.timestamps and values.column and values.column.timestamps and test is not operator.eq:
        bounds = values.column.timestamps.instants[values.column.source.codes[to_indices(values.timed_rows)]]
        return _select_by_raw_text(test(column.timestamps.instants, select_bound(bounds)), column)
    bound = select_bound(values.get_exact_numbers())
    return column.select_rows(
        test(*_align_with_bound(column, bound.item() if isinstance(bound, np.generic) else bound))
    )


def _select_by_raw_text(mask: np.ndarray, column: TypedColumn) -> RowSet:
    return from_mask(mask[column.source.codes]) & column.non_null_rows


def _compare_time(test: Callable[..., Any], day: float, time: TimeOfDay, column: TypedColumn) -> RowSet:
    """A `time` with no zone is compared with each cell's local time. If `day` is 0, the cells' dates are ignored."""
    timestamps = column.timestamps
    assert isinstance(timestamps, Timestamps)
    if time.offset is not None:
        instant = compute_instants(np.array([day]), time.seconds, time.offset)
        return _select_by_raw_text(test(timestamps.instants, instant), column)
    by_time = _select_by_raw_text(test(timestamps.seconds, time.seconds), column)
    if not day:
        return by_time
    levels, bound = _align_with_bound(column, day)
    same_day = column.select_rows(levels == bound)
    return (same_day & by_time) | (column.select_rows(test(levels, bound)) & ~same_day)


def match_equal(values: Value, column: TypedColumn) -> RowSet:
    if column.type is not ValueType.TEXT:
        return match_comparison(operator.eq, np.max, values, column) if values.size == 1 else 0
    requested = set(values.get_texts())
    levels = np.fromiter(map(requested.__contains__, column.texts), bool, len(column.texts))
    # "turkey" matches "Turkey (TUR)", unless a cell is exactly "Turkey".
    if levels.sum() < len(requested) and column.annotated_levels:
        missing = requested.difference(column.texts[level] for level in levels.nonzero()[0].tolist())
        levels[[level for level, text in column.annotated_levels if text in missing]] = True
    return column.select_rows(levels)


def match_substring(values: Value, column: TypedColumn) -> RowSet:
    requested, texts = set(values.get_texts()), column.texts
    if len(requested) == 1 or "" in requested:
        substring = min(requested)
        return column.select_rows(np.array([substring in text for text in texts], bool))
    levels = np.fromiter(map(requested.__contains__, texts), bool, len(texts))
    lengths = np.fromiter(map(len, texts), np.int32, len(texts))
    longer = (~levels & (lengths > min(map(len, requested), default=math.inf))).nonzero()[0].tolist()
    if longer:
        # With a whole column as `values`, testing each value against each cell takes quadratic time.
        search = AhoCorasick(requested, store_patterns=False, implementation=Implementation.NoncontiguousNFA)
        levels[longer] = [bool(search.find_matches_as_indexes(texts[level])) for level in longer]
    return column.select_rows(levels)


def match_affix(is_prefix: bool, values: Value, column: TypedColumn) -> RowSet:
    requested = set(values.get_texts())
    # With a whole column as `values`, testing each value against each cell takes quadratic time.
    parts = [slice(n) if is_prefix else slice(-n, None if n else 0) for n in set(map(len, requested))]
    levels = np.zeros(len(column.texts), bool)
    for part in parts:
        levels |= np.fromiter((text[part] in requested for text in column.texts), bool, len(levels))
    return column.select_rows(levels)


def match_blank(column: TypedColumn) -> RowSet:
    return from_mask(find_blank_levels(column)[column.codes])


def match_columns(test: Callable[..., Any], bounds: TypedColumn, column: TypedColumn) -> RowSet:
    """Return the rows whose value in `column` passes `test` against their own value in `bounds`."""
    if column.type is ValueType.TEXT or object in (column.exact_numbers.dtype, bounds.exact_numbers.dtype):
        left, right = (np.array([*c.texts, *c.exact_numbers, 0], object)[c.codes] for c in (column, bounds))
    elif (column.timestamps or bounds.timestamps) and test is not operator.eq:
        left, right = get_row_days(column), get_row_days(bounds)
    else:
        left, right = get_row_numbers(column), get_row_numbers(bounds)
    return from_mask(test(left, right)) & column.non_null_rows & bounds.non_null_rows


def select_first_row(table: Table, rows: Value) -> Value:
    return slice_rows(table, rows, None, 1) if rows.order else rows._replace(rows=rows.rows & -rows.rows)


def select_last_row(table: Table, rows: Value) -> Value:
    return slice_rows(table, rows, -1, None) if rows.order else rows._replace(rows=1 << rows.rows.bit_length() >> 1)


def count_rows(table: Table, rows: Value) -> Value:
    if rows.type is ValueType.GROUPS:
        return count_group_rows(table, rows)
    return Value(ValueType.AGGREGATE, items=(float(rows.size),))


def _sum_numbers(numbers: np.ndarray, digits: int) -> float:
    """Return the sum, rounded to `digits` so that 0.1 + 0.2 is 0.3. A sum of long integers is exact."""
    if numbers.dtype == object and all(number.is_integer() for number in numbers):
        return sum(map(int, numbers))
    size = float(np.abs(numbers).sum())
    decimals = digits - math.ceil(math.log10(size)) if 0 < size < math.inf else 0
    return round(float(numbers.sum()), max(0, decimals)) + 0.0


def aggregate_numbers(is_mean: bool, table: Table, rows: Value, column: TypedColumn) -> Value:
    if is_per_group(rows, column):
        label, compute = ("average", compute_means) if is_mean else ("sum", compute_sums)
        return aggregate_column(label, compute, table, rows, column)
    rows = rows._replace(rows=column.source.deduplicate_merged_rows(rows.rows))
    numbers = column.exact_numbers[_get_non_null_codes(rows, column)[1]]
    if not len(numbers):
        return Value(ValueType.AGGREGATE)
    digits = get_precision(column)
    total = _sum_numbers(numbers, digits)
    return Value(ValueType.AGGREGATE, items=(float(f"{total / len(numbers):.{digits}g}") if is_mean else total,))


def select_matching_rows(table: Table, rows: Value, column: TypedColumn) -> Value:
    levels = np.zeros(len(column.texts) + len(column.numbers), bool)
    levels[_get_non_null_codes(rows, column)[1]] = True
    return Value(ValueType.ROWS, column.select_rows(levels) & table.all_rows & ~rows.rows)


def compute_difference(table: Table, left: Value, right: Value, column: TypedColumn) -> Value:
    """Return the absolute difference, which is empty unless `left` and `right` each have one value."""
    operands = [select_distinct_values(table, rows, column).get_exact_numbers() for rows in (left, right)]
    if any(len(operand) != 1 for operand in operands):
        return Value(ValueType.AGGREGATE)
    return Value(
        ValueType.AGGREGATE,
        items=(abs(_sum_numbers(np.concatenate([operands[0], -operands[1]]), get_precision(column))),),
    )
