"""Translates steps that select or order rows."""

from functools import partial, reduce

from engine.tables.language.interpreter import ALL_ROWS, Step
from engine.tables.language.ordering import get_row_count
from engine.tables.language.values import Value, get_operand_column
from engine.tables.model.columns import TypedColumn, ValueType
from engine.tables.output.code.conditions import compare_columns, compare_with_values, match_text
from engine.tables.output.code.scope import Scope


def add_filter(scope: Scope, step: Step) -> str:
    name, column = (
        step.function.name.removeprefix("filter_").removeprefix("!"),
        scope.get_column(step.arguments[-1]),
    )
    values, code = step.arguments[1], scope.get_values(step.argument_tokens[1])
    if name == "blank":
        condition = scope.format_operation("not", scope.format_operation("has_value", column.sort_key))
    elif isinstance(values, TypedColumn) or get_operand_column(values):
        condition = compare_columns(name, column, scope.get_column(get_operand_column(values)))
    elif name.isalpha():
        condition = match_text(name, column, values, code)
    else:
        condition = compare_with_values(name, column, values, code)
    return scope.dialect.filter_rows(
        scope.get_rows(step), scope.format_operation("not", condition) if step.function.is_negated else condition
    )


def _get_ranked_rows(scope: Scope, step: Step) -> str:
    """Return the first argument without the group that has no key."""
    rows, grouping = scope.get_rows(step), step.result.grouping
    if not (grouping and grouping.find_blank_groups()):
        return rows
    conditions = [scope.format_operation("has_value", scope.get_column(key).sort_key) for key in grouping.keys]
    return scope.dialect.filter_rows(rows, reduce(partial(scope.format_operation, "or"), conditions))


def select_extreme_rows(scope: Scope, step: Step, rows: str) -> str:
    key = scope.get_column(step.arguments[-1]).sort_key
    extreme = scope.dialect.aggregate_rows("max" if step.function.direction > 0 else "min", rows, key)
    return scope.dialect.filter_rows(rows, scope.format_operation("=", key, extreme))


def add_extreme_rows(scope: Scope, step: Step) -> str:
    return select_extreme_rows(scope, step, _get_ranked_rows(scope, step))


def add_position(scope: Scope, step: Step) -> str:
    argument = step.arguments[-1]
    count = get_row_count(argument) if len(step.arguments) > 1 and isinstance(argument, Value) else 1
    start, count = ((count - 1, 1), (-1, count), (0, count))[step.function.direction]
    return scope.dialect.slice_rows(scope.get_rows(step), start, count)


def add_sort(scope: Scope, step: Step) -> str:
    key, count = scope.get_column(step.arguments[-1]).sort_key, step.arguments[1]
    if isinstance(count, TypedColumn):
        return scope.dialect.sort_rows(scope.get_rows(step), [key], step.function.direction > 0)
    rows = scope.dialect.filter_rows(_get_ranked_rows(scope, step), scope.format_operation("has_value", key))
    return scope.dialect.slice_rows(
        scope.dialect.sort_rows(rows, [key], step.function.direction > 0), 0, get_row_count(count)
    )


def add_adjacent_rows(scope: Scope, step: Step) -> str:
    return scope.dialect.filter_rows(
        ALL_ROWS, scope.format_operation("shifted", scope.get_rows(step), step.function.direction)
    )


def add_matching_rows(scope: Scope, step: Step) -> str:
    rows, value = scope.get_rows(step), scope.get_column(step.arguments[-1]).value
    is_other = scope.format_operation("not", scope.format_operation("member", rows))
    return scope.dialect.filter_rows(
        ALL_ROWS, scope.format_operation("and", scope.format_operation("=_rows", value, value, rows), is_other)
    )


def add_selection(scope: Scope, step: Step) -> str:
    if step.result.grouping:
        for column in step.arguments[1:]:
            assert isinstance(column, TypedColumn)
            scope.derived_columns.setdefault(step.result.align_column(column), scope.get_column(column))
    return scope.get_rows(step)


def add_groups(scope: Scope, step: Step) -> str:
    rows, grouping = add_selection(scope, step), step.result.grouping
    assert grouping
    if grouping not in scope.groupings:
        keys = list(map(scope.get_column, grouping.keys))
        groups = scope.dialect.group_rows(rows, [key.value for key in keys])
        sort_keys = [
            expression
            for key in keys
            for expression in ([key.sort_key, key.value] if key.type is ValueType.TEXT else [key.value])
        ]
        scope.groupings[grouping] = groups, scope.dialect.sort_rows(groups, sort_keys)
    return scope.groupings[grouping][1]
