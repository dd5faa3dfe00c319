"""The functions of the table language, with their code assist."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, get_args

import numpy as np

from engine.tables.language import aggregates, arithmetic, grouping, logic, operators, ordering, type_rules
from engine.tables.language.date_parts import extract_date_part
from engine.tables.language.derived_columns import DatePart
from engine.tables.language.signatures import (
    ANY_COLUMN,
    CELL_TYPES,
    DATE_COLUMN,
    NUMBER_COLUMN,
    NUMBER_CONSTANT,
    ORDERED_COLUMN,
    ORDERED_TYPES,
    ROWS_OR_GROUPS,
    ROWS_PARAMETER,
    TEXT_COLUMN,
    Category,
    Function,
    Parameter,
)
from engine.tables.language.values import Argument, Value, get_operand_column
from engine.tables.model.columns import TypedColumn, ValueType
from engine.tables.model.row_sets import RowSet
from engine.tables.model.table import Table

__all__ = ["COMPARISONS", "FUNCTIONS", "PAPER_FUNCTIONS", "Argument", "Category", "Function", "Parameter"]

# By symbol: the test, the direction, and whether equal values pass.
COMPARISONS: dict[str, tuple[Callable[[Any, Any], Any], int, bool]] = {
    ">": (operator.gt, 1, False),
    ">=": (operator.ge, 1, True),
    "<": (operator.lt, -1, False),
    "<=": (operator.le, -1, True),
    "=": (operator.eq, 0, False),
    "!=": (operator.ne, 0, False),
}


def _add_aggregate_type(types: tuple[ValueType, ...]) -> tuple[ValueType, ...]:
    return (*types, ValueType.AGGREGATE) if ValueType.NUMBER in types else types


def _create_filter(
    name: str,
    types: tuple[ValueType, ...],
    test: Callable[..., RowSet],
    help: str,
    is_negated: bool = False,
    column_test: Callable[..., Any] | None = None,
) -> Function:
    """With a `column_test`, a column can replace the values."""

    def find_matches(rows: Value, values: Argument, column: TypedColumn) -> RowSet:
        if column_test and (bounds := get_operand_column(values)):
            return operators.match_columns(column_test, rows.align_column(bounds), rows.align_column(column))
        return test(values, rows.align_column(column))

    def run(table: Table, rows: Value, values: Argument, column: TypedColumn) -> Value:
        matches = find_matches(rows, values, column)
        return rows._replace(rows=rows.rows & (~matches if is_negated else matches))

    def is_useful(table: Table, rows: Value, values: Argument, column: TypedColumn) -> Any:
        if bounds := get_operand_column(values):
            return bounds is not column
        return types is ORDERED_TYPES or (rows.size > 1 and rows.rows & find_matches(rows, values, column))

    values = Parameter(_add_aggregate_type(types), accepts_column=bool(column_test), accepts_constant=True)
    return Function(
        name, Category.FILTER, (ROWS_OR_GROUPS, values, Parameter(types, True)), run, is_useful, help,
        find_type_error=type_rules.check_filter, returns_rows=True, is_negated=is_negated,
    )  # fmt: skip


def _create_comparison_filter(symbol: str, help: str) -> Function:
    test, direction, is_inclusive = COMPARISONS[symbol]
    match = partial(operators.match_comparison, test, np.max if direction > 0 else np.min)
    function = _create_filter(f"filter_{symbol}", ORDERED_TYPES, match, help, column_test=test)
    return replace(function, direction=direction, is_inclusive=is_inclusive)


def _create_blank_filter(name: str, help: str, is_negated: bool) -> Function:
    def run(table: Table, rows: Value, column: TypedColumn) -> Value:
        matches = operators.match_blank(rows.align_column(column))
        return rows._replace(rows=rows.rows & (~matches if is_negated else matches))

    def is_useful(table: Table, rows: Value, column: TypedColumn) -> Any:
        return rows.rows & operators.match_blank(rows.align_column(column))

    return Function(
        name, Category.FILTER, (ROWS_OR_GROUPS, ANY_COLUMN), run, is_useful, help,
        find_type_error=type_rules.check_filter, returns_rows=True, is_negated=is_negated,
    )  # fmt: skip


def _create_shift(name: str, help: str, direction: int) -> Function:
    def run(table: Table, rows: Value) -> Value:
        return Value(ValueType.ROWS, (rows.rows << 1 if direction > 0 else rows.rows >> 1) & table.all_rows)

    def is_useful(table: Table, rows: Value) -> Any:
        return rows.rows != table.all_rows and run(table, rows).rows

    parameters = (ROWS_PARAMETER,)
    return Function(
        name, Category.ADJACENT_ROW, parameters, run, is_useful, help, returns_rows=True, direction=direction
    )


def _has_value(table: Table, rows: Value, column: TypedColumn) -> RowSet:
    return rows.rows & (-1 if rows.grouping else column.non_null_rows)


def _has_multiple_rows(table: Table, rows: Value, column: TypedColumn | None = None) -> Any:
    return rows.size > 1 and (column is None or _has_value(table, rows, column))


def _is_single_value(table: Table, rows: Value, column: TypedColumn) -> Any:
    return rows.size == 1 and rows.rows & column.non_null_rows


def _are_two_single_values(table: Table, left: Value, right: Value, column: TypedColumn) -> Any:
    return left != right and _is_single_value(table, left, column) and _is_single_value(table, right, column)


def _has_several_rows(table: Table, rows: Value, *arguments: Argument) -> bool:
    return rows.size > 1


def _is_always_useful(table: Table, *arguments: Argument) -> bool:
    return True


def _are_different(table: Table, left: Argument, right: Argument) -> bool:
    return left != right


def _create_column_function(
    name: str,
    category: Category,
    column: Parameter,
    run: Callable[..., Value],
    help: str,
    is_useful: Callable[..., Any] = _has_multiple_rows,
    rows: Parameter = ROWS_OR_GROUPS,
    **traits: Any,
) -> Function:
    """Return a function of rows and a column."""
    return Function(
        name, category, (rows, column), run, is_useful, help, find_type_error=type_rules.check_columns, **traits
    )


def _create_statistic(name: str, compute: Callable[..., np.ndarray], help: str) -> Function:
    run = partial(aggregates.aggregate_column, name, compute)
    return _create_column_function(name, Category.STATISTIC, NUMBER_COLUMN, run, help)


def _create_position(name: str, run: Callable[..., Value], help: str, direction: int, *column: Parameter) -> Function:
    """Return a function of rows, a count and, if it ranks them, a column."""
    return Function(
        name, Category.RANK if column else Category.POSITION, (ROWS_OR_GROUPS, NUMBER_CONSTANT, *column), run,
        _has_several_rows, help, find_type_error=type_rules.check_row_count, returns_rows=True, direction=direction,
    )  # fmt: skip


def _create_set_operation(name: str, help: str) -> Function:
    operand = Parameter((*ROWS_OR_GROUPS.types, *CELL_TYPES, ValueType.BOOLEAN))
    run = partial(logic.apply_set_operation, name)
    return Function(
        name, Category.SET, (operand, operand), run, _are_different, help, find_type_error=type_rules.check_same_kind
    )


def _create_arithmetic(name: str, operation: arithmetic.Operation) -> Function:
    types = _add_aggregate_type(ORDERED_TYPES if name == "subtract" else (ValueType.NUMBER,))
    operand = Parameter(types, accepts_column=True, accepts_constant=True)
    check = type_rules.check_additive_operands if name in ("add", "subtract") else type_rules.check_operands
    run = partial(arithmetic.apply_operation, operation)
    return Function(
        name, Category.ARITHMETIC, (operand, operand), run, _are_different, operation.help, find_type_error=check
    )


def _create_date_part(part: DatePart) -> Function:
    column, check = DATE_COLUMN, type_rules.check_date_column
    if part == "hour":
        column, check = ORDERED_COLUMN, type_rules.check_time_column
    run, help = partial(extract_date_part, part), f"A column with the {part.replace('_', ' and ')} of each date"
    return Function(part, Category.DATE_PART, (column,), run, _is_always_useful, help, find_type_error=check)


def _create_value_comparison(symbol: str, phrase: str) -> Function:
    test, direction, is_inclusive = COMPARISONS[symbol]
    operand = Parameter(_add_aggregate_type(ORDERED_TYPES if direction else CELL_TYPES), accepts_constant=True)
    return Function(
        f"is_{symbol}", Category.COMPARISON, (operand, operand), partial(logic.compare_values, test), _are_different,
        f"Whether the first value {phrase} the second", find_type_error=type_rules.check_comparable,
        direction=direction, is_inclusive=is_inclusive, is_negated=symbol == "!=",
    )  # fmt: skip


_COUNTABLE = Parameter((*ROWS_OR_GROUPS.types, ValueType.SELECTION, *CELL_TYPES))
_SINGLE_VALUE = Parameter((*CELL_TYPES, ValueType.AGGREGATE, ValueType.BOOLEAN))

PAPER_FUNCTIONS = {
    function.name: function
    for function in (
        _create_column_function("hop", Category.LOOKUP, ANY_COLUMN, operators.select_distinct_values,
                                "The distinct values that the rows have in a column", _has_value),
        _create_column_function("argmax", Category.EXTREME, ORDERED_COLUMN, operators.select_max_rows,
                                "The rows with the largest number or latest date", returns_rows=True, direction=1),
        _create_column_function("argmin", Category.EXTREME, ORDERED_COLUMN, operators.select_min_rows,
                                "The rows with the smallest number or earliest date", returns_rows=True, direction=-1),
        _create_comparison_filter(">", "The rows above or after a value"),
        _create_comparison_filter(">=", "The rows at or above a value"),
        _create_comparison_filter("<", "The rows below or before a value"),
        _create_comparison_filter("<=", "The rows at or below a value"),
        _create_filter("filter_=", CELL_TYPES, operators.match_equal, "The rows whose whole cell equals a value",
                       column_test=operator.eq),
        _create_filter("filter_!=", CELL_TYPES, operators.match_equal,
                       "The rows whose whole cell differs from a value", is_negated=True, column_test=operator.eq),
        _create_filter("filter_in", TEXT_COLUMN.types, operators.match_substring,
                       "The rows whose cell contains a text"),
        _create_filter("filter_!in", TEXT_COLUMN.types, operators.match_substring,
                       "The rows whose cell does not contain a text", is_negated=True),
        Function("first", Category.END_ROW, (ROWS_OR_GROUPS,), operators.select_first_row, _has_multiple_rows,
                 "The top one of the rows", returns_rows=True, direction=-1),
        Function("last", Category.END_ROW, (ROWS_OR_GROUPS,), operators.select_last_row, _has_multiple_rows,
                 "The bottom one of the rows", returns_rows=True, direction=1),
        _create_shift("previous", "The row above each of the rows", -1),
        _create_shift("next", "The row below each of the rows", 1),
        Function("count", Category.COUNT, (_COUNTABLE,), operators.count_rows, _is_always_useful,
                 "How many rows there are"),
        _create_column_function("max", Category.EXTREME, ORDERED_COLUMN, partial(operators.select_extreme_value, 1),
                                "The largest number or latest date", direction=1),
        _create_column_function("min", Category.EXTREME, ORDERED_COLUMN, partial(operators.select_extreme_value, -1),
                                "The smallest number or earliest date", direction=-1),
        _create_column_function("average", Category.AGGREGATE, NUMBER_COLUMN,
                                partial(operators.aggregate_numbers, True), "The mean of the rows' numbers"),
        _create_column_function("sum", Category.AGGREGATE, NUMBER_COLUMN, partial(operators.aggregate_numbers, False),
                                "The total of the rows' numbers"),
        _create_column_function("mode", Category.MODE, ANY_COLUMN, operators.select_most_frequent,
                                "The most frequent values", rows=ROWS_PARAMETER),
        _create_column_function("same_as", Category.SAME_VALUE, ANY_COLUMN, operators.select_matching_rows,
                                "The other rows with the same value in a column", _is_single_value, ROWS_PARAMETER,
                                returns_rows=True),
        Function("diff", Category.DIFFERENCE, (ROWS_PARAMETER, ROWS_PARAMETER, NUMBER_COLUMN),
                 operators.compute_difference, _are_two_single_values, "How far apart the numbers of two rows are",
                 find_type_error=type_rules.check_columns),
    )
}  # fmt: skip
FUNCTIONS = PAPER_FUNCTIONS | {
    function.name: function
    for function in (
        _create_column_function("group", Category.GROUP, ANY_COLUMN, grouping.group_rows,
                                "Groups of the rows with the same values in some columns", _has_several_rows,
                                ROWS_PARAMETER, is_variadic=True),
        _create_column_function("select", Category.SELECT, ANY_COLUMN, grouping.select_columns,
                                "The rows' cells in some columns, with repeats", _is_always_useful, is_variadic=True),
        Function("combine", Category.COMBINE, (_SINGLE_VALUE, _SINGLE_VALUE), grouping.combine_values,
                 _is_always_useful, "One row of several single values", is_variadic=True),
        _create_column_function("count_distinct", Category.STATISTIC, ANY_COLUMN, aggregates.count_distinct_values,
                                "How many different values there are, not counting blanks"),
        _create_statistic("median", aggregates.compute_medians, "The middle one of the rows' numbers"),
        _create_statistic("stdev", aggregates.compute_standard_deviations, "The sample standard deviation"),
        _create_statistic("range", aggregates.compute_ranges, "The largest number minus the smallest"),
        Function("percentile", Category.STATISTIC, (ROWS_OR_GROUPS, NUMBER_CONSTANT, NUMBER_COLUMN),
                 aggregates.compute_percentile, _has_several_rows, "The number below which a percentage of them lie",
                 find_type_error=type_rules.check_percentile),
        Function("correlation", Category.STATISTIC, (ROWS_OR_GROUPS, NUMBER_COLUMN, NUMBER_COLUMN),
                 aggregates.compute_correlation, lambda table, rows, left, right: left is not right,
                 "The Pearson correlation of two columns", find_type_error=type_rules.check_statistic),
        Function("share", Category.STATISTIC, (ROWS_OR_GROUPS, ROWS_PARAMETER), aggregates.compute_share,
                 _are_different, "The percentage of the first rows that are among the second"),
        _create_column_function("sort_asc", Category.SORT, ANY_COLUMN, partial(ordering.sort_rows, -1),
                                "The rows in ascending order", returns_rows=True, direction=-1),
        _create_column_function("sort_desc", Category.SORT, ANY_COLUMN, partial(ordering.sort_rows, 1),
                                "The rows in descending order", returns_rows=True, direction=1),
        _create_position("top", partial(ordering.rank_rows, 1), "The N rows with the largest values", 1,
                         ORDERED_COLUMN),
        _create_position("bottom", partial(ordering.rank_rows, -1), "The N rows with the smallest values", -1,
                         ORDERED_COLUMN),
        _create_position("head", ordering.select_head, "The first N of the rows", -1),
        _create_position("tail", ordering.select_tail, "The last N of the rows", 1),
        _create_position("nth", ordering.select_nth, "The Nth of the rows, counted from 1", 0),
        _create_filter("filter_starts", TEXT_COLUMN.types, partial(operators.match_affix, True),
                       "The rows whose cell starts with a text"),
        _create_filter("filter_ends", TEXT_COLUMN.types, partial(operators.match_affix, False),
                       "The rows whose cell ends with a text"),
        _create_blank_filter("filter_blank", "The rows with no value in a column", False),
        _create_blank_filter("filter_!blank", "The rows with a value in a column", True),
        _create_set_operation("or", "What is in either of two results"),
        _create_set_operation("and", "What is in both of two results"),
        _create_set_operation("except", "What is in the first result but not in the second"),
        *(_create_arithmetic(name, operation) for name, operation in arithmetic.OPERATIONS.items()),
        *map(_create_date_part, get_args(DatePart.__value__)),
        *map(_create_value_comparison, COMPARISONS,
             ("is more than", "is at least", "is less than", "is at most", "equals", "differs from"), strict=True),
        Function("any", Category.PREDICATE, (ROWS_OR_GROUPS,), logic.check_any, _is_always_useful,
                 "Whether there is at least one row"),
        Function("all", Category.PREDICATE, (ROWS_OR_GROUPS, ROWS_OR_GROUPS), logic.check_all, _are_different,
                 "Whether all of the first rows are among the second", find_type_error=type_rules.check_same_kind),
        Function("not", Category.PREDICATE, (Parameter((ValueType.BOOLEAN,)),), logic.negate_boolean,
                 _is_always_useful, "Yes for no, and no for yes"),
    )
}  # fmt: skip
