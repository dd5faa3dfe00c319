"""Translates comparisons, predicates and set operations."""

from engine.tables.language.interpreter import ALL_ROWS, Step
from engine.tables.language.values import Value, get_cell_type
from engine.tables.model.columns import ValueType
from engine.tables.output.code.cell_parsing import format_iso_date
from engine.tables.output.code.conditions import compare_with_values
from engine.tables.output.code.list_steps import add_list_operation
from engine.tables.output.code.scope import Scope


def add_set_operation(scope: Scope, step: Step) -> str | None:
    name, result = step.function.name, step.result
    if result.type is ValueType.BOOLEAN:
        return _define_boolean(scope, step, f"boolean_{name}", *map(scope.scalars.__getitem__, step.argument_tokens))
    if result.type not in (ValueType.ROWS, ValueType.GROUPS):
        add_list_operation(scope, step, *map(scope.lists.__getitem__, step.argument_tokens))
        return None
    rows, is_in_right = scope.get_rows(step), scope.format_operation("member", scope.get_rows(step, 1))
    if name != "or":
        return scope.dialect.filter_rows(
            rows, is_in_right if name == "and" else scope.format_operation("not", is_in_right)
        )
    all_rows = scope.groupings[result.grouping][1] if result.grouping else ALL_ROWS
    return scope.dialect.filter_rows(
        all_rows, scope.format_operation("or", scope.format_operation("member", rows), is_in_right)
    )


def _define_boolean(scope: Scope, step: Step, operation: str, *operands: str) -> str:
    """An operand with no single value gives no answer."""
    expression = (
        scope.format_operation(operation, *operands) if step.result.size else scope.dialect.format_literal(None)
    )
    return scope.dialect.define_scalar(expression)


def add_comparison(scope: Scope, step: Step) -> str:
    symbol, operands = step.function.name.removeprefix("is_").removeprefix("!"), list(_get_operands(step))
    operation = "boolean_not" if step.function.is_negated else "boolean"
    if not step.result.size:
        return _define_boolean(scope, step, operation)
    if operands[1][1].column and not operands[0][1].column:
        operands, symbol = operands[::-1], symbol.translate(str.maketrans("<>", "><"))
    (left_token, left), (right_token, right) = operands
    if not left.column:
        return _define_boolean(
            scope, step, operation, scope.format_operation(symbol, *(_get_item(scope, operand) for operand in operands))
        )
    cells = scope.lists[left_token]
    condition = compare_with_values(symbol, cells.column, right, scope.get_values(right_token))
    return _define_boolean(
        scope, step, operation, scope.format_operation("exists", scope.dialect.filter_rows(cells.rows, condition))
    )


def _get_item(scope: Scope, operand: tuple[str, Value]) -> str:
    token, value = operand
    if not token.startswith("["):
        return scope.get_scalar(token, value, lambda column: column.value)
    item = value.items[0]
    is_date = get_cell_type(value) is ValueType.DATE
    return scope.dialect.format_literal(format_iso_date(float(item)) if is_date else item)


def add_predicate(scope: Scope, step: Step) -> str:
    if step.function.name == "not":
        return _define_boolean(scope, step, "boolean_not", scope.scalars[step.argument_tokens[0]])
    rows = scope.get_rows(step)
    if step.function.name == "any":
        return _define_boolean(scope, step, "boolean", scope.format_operation("exists", rows))
    others = scope.dialect.filter_rows(
        rows, scope.format_operation("not", scope.format_operation("member", scope.get_rows(step, 1)))
    )
    return _define_boolean(scope, step, "boolean_not", scope.format_operation("exists", others))


def _get_operands(step: Step) -> list[tuple[str, Value]]:
    pairs = zip(step.argument_tokens, step.arguments, strict=True)
    return [(token, value) for token, value in pairs if isinstance(value, Value)]
