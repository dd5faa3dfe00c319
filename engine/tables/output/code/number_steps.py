"""Translates steps that compute numbers: aggregates, arithmetic and parts of dates."""

import math
from collections.abc import Sequence

import numpy as np

from engine.errors import InputError
from engine.tables.language.aggregates import is_per_group
from engine.tables.language.arithmetic import read_operand
from engine.tables.language.interpreter import ALL_ROWS, Step
from engine.tables.language.values import Value, get_operand_column, simplify_number
from engine.tables.model.columns import TypedColumn, ValueType
from engine.tables.output.code.column_code import ColumnCode
from engine.tables.output.code.scope import Scope

# Computed numbers are rounded to this many digits, so that ties and equalities come out as in the interpreter.
SIGNIFICANT_DIGITS = 14
_ARITHMETIC_TEMPLATES = {
    "add": "{a} + {b}",
    "subtract": "{a} - {b}",
    "multiply": "{a} * {b}",
    "divide": "1.0 * {a} / {nonzero_b}",
    "percent": "100.0 * {a} / {nonzero_b}",
    "percent_change": "100.0 * ({b} - {a}) / abs({nonzero_a})",
}
_DATE_SLICES = {"year": (0, 4), "month": (5, 7), "day": (8, 10)}


def _round_result(scope: Scope, step: Step, expression: str, *operands: np.ndarray) -> str:
    """The result has no more digits than `operands`, which may cancel."""
    numbers = step.result.column.numbers if step.result.column else step.result.get_numbers()
    magnitude = max(np.fmax.reduce(np.abs(array), initial=0) for array in (numbers, *operands))
    return scope.format_operation(
        "round", expression, max(0, SIGNIFICANT_DIGITS - math.ceil(math.log10(magnitude or 1)))
    )


def add_difference(scope: Scope, step: Step) -> str:
    column = scope.get_column(step.arguments[-1])
    operands = [scope.dialect.aggregate_rows("unique", scope.get_rows(step, index), column.value) for index in (0, 1)]
    return scope.dialect.define_scalar(
        _round_result(scope, step, "abs({} - {})".format(*operands), _get_levels(column))
    )


def add_aggregate(scope: Scope, step: Step) -> str:
    name, source = step.function.name, step.arguments[0]
    assert isinstance(source, Value)
    if source.parts:
        return scope.dialect.define_scalar("1")
    typed_columns = [argument for argument in step.arguments if isinstance(argument, TypedColumn)]
    columns = list(map(scope.get_column, typed_columns))
    operands = [column.value for column in columns]
    if name == "count_distinct":
        operands = [columns[0].sort_key if columns[0].type is ValueType.TEXT else columns[0].value]
    elif name == "share":
        operands = [scope.format_operation("member", scope.get_rows(step, 1))]
    elif name == "percentile" and isinstance(percentage := step.arguments[1], Value):
        operands.append(repr(percentage.get_numbers().item() / 100))
    if name not in ("count_distinct", "correlation", "range"):
        _require_unmerged_cells(step, typed_columns)
    token = step.argument_tokens[0]
    rows = scope.lists[token].rows if token in scope.lists else scope.rows[token]
    is_grouped = source.type is ValueType.GROUPS and is_per_group(source, *typed_columns)
    if is_grouped and source.grouping:
        expression = scope.dialect.aggregate_groups(name, scope.groupings[source.grouping][0], *operands)
    else:
        expression = scope.dialect.aggregate_rows(name, rows, *operands)
    if not name.startswith("count"):
        expression = _round_result(scope, step, expression, *map(_get_levels, columns if name != "correlation" else []))
    if not is_grouped:
        return scope.dialect.define_scalar(expression)
    column_name = scope.dialect.define_column(expression)
    scope.set_result_column(step, lambda facet: column_name)
    return rows


def _get_number(scope: Scope, step: Step, index: int) -> str:
    token, argument = step.argument_tokens[index], step.arguments[index]
    if isinstance(argument, TypedColumn) or get_operand_column(argument):
        return scope.get_column(get_operand_column(argument)).number
    if not token.startswith("["):
        return scope.get_scalar(token, argument, lambda column: column.number)
    number = read_operand(argument).item()
    return scope.dialect.format_literal(None if math.isnan(number) else simplify_number(number))


def add_arithmetic(scope: Scope, step: Step) -> str:
    name, (a, b) = step.function.name, (_get_number(scope, step, index) for index in (0, 1))
    expression = _ARITHMETIC_TEMPLATES[name]
    nonzero = {f"nonzero_{field}": scope.format_operation("nonzero", code) for field, code in (("a", a), ("b", b))}
    operands = map(read_operand, step.arguments if name in ("add", "subtract") else ())
    expression = _round_result(scope, step, expression.format(a=a, b=b, **nonzero), *operands)
    if step.result.type is ValueType.AGGREGATE:
        return scope.dialect.define_scalar(expression)
    column_name = scope.dialect.define_column(expression)
    scope.set_result_column(step, lambda facet: column_name)
    pairs = zip(step.argument_tokens, step.arguments, strict=True)
    groups = [(scope.rows[token], value) for token, value in pairs if value.type is ValueType.GROUPS]
    if len(groups) < 2 or groups[0][0] == groups[1][0]:
        return groups[0][0] if groups else ALL_ROWS
    (rows, first), (other_rows, _) = groups
    if isinstance(first, Value) and not first.is_sorted:
        rows, other_rows = other_rows, rows
    return scope.dialect.filter_rows(rows, scope.format_operation("member", other_rows))


def add_date_part(scope: Scope, step: Step) -> None:
    part, column = step.function.name, scope.get_column(step.arguments[0])
    if part == "hour" and column.has_times:
        hour = scope.format_operation("hour", f"{column.read('seconds')} / 3600.0")
        expression = scope.format_operation("keep_if", hour, scope.format_operation("has_value", column.value))
    elif part == "hour":
        is_valid = scope.format_operation(
            "and", scope.format_operation(">=", column.value, 0), scope.format_operation("<", column.value, 25)
        )
        expression = scope.format_operation("keep_if", scope.format_operation("hour", column.value), is_valid)
    elif part in _DATE_SLICES:
        digits = scope.format_operation("slice", column.value, *_DATE_SLICES[part])
        expression = scope.format_operation("nonzero", scope.format_operation("to_number", digits))
    elif part == "weekday":
        expression = column.keep_dates_with_year(scope.format_operation("weekday", column.value))
    else:
        expression = column.keep_dates_with_year(scope.format_operation("year_month", column.value))
    name = scope.dialect.define_column(expression)
    if part == "weekday":
        text = scope.dialect.define_column(scope.format_operation("weekday_name", name))
        scope.set_result_column(
            step, {"weekday": name, "text": text, "value": scope.format_operation("lower", text)}.__getitem__
        )
    else:
        scope.set_result_column(step, lambda facet: name)


def _get_levels(column: ColumnCode) -> np.ndarray:
    return column.column.numbers if column.column else np.empty(0)


def _require_unmerged_cells(step: Step, columns: Sequence[TypedColumn]) -> None:
    for column in columns:
        rows = step.input_rows & column.non_null_rows
        if column.source.deduplicate_merged_rows(rows) != rows:
            raise InputError(
                f"{step.text} counts each merged cell of {column.source.header!r} once, which exported code cannot do."
                " Unmerge the cells first."
            )
