"""Translates the steps of an executed program into a dialect."""

from collections.abc import Callable

from engine.tables.language.interpreter import ALL_ROWS, Interpreter, Step
from engine.tables.language.signatures import Category
from engine.tables.model.columns import ValueType
from engine.tables.output.code import list_steps, logic_steps, number_steps, row_steps
from engine.tables.output.code.dialect import Dialect
from engine.tables.output.code.scope import Scope
from engine.tables.output.result_table import get_headers

# Each returns the name of the result's rows or the expression of its scalar, or None if it has neither.
_HANDLERS: dict[Category, Callable[[Scope, Step], str | None]] = {
    Category.LOOKUP: list_steps.add_list,
    Category.FILTER: row_steps.add_filter,
    Category.EXTREME: row_steps.add_extreme_rows,
    Category.END_ROW: row_steps.add_position,
    Category.POSITION: row_steps.add_position,
    Category.ADJACENT_ROW: row_steps.add_adjacent_rows,
    Category.COUNT: number_steps.add_aggregate,
    Category.AGGREGATE: number_steps.add_aggregate,
    Category.STATISTIC: number_steps.add_aggregate,
    Category.MODE: list_steps.add_mode,
    Category.SAME_VALUE: row_steps.add_matching_rows,
    Category.DIFFERENCE: number_steps.add_difference,
    Category.GROUP: row_steps.add_groups,
    Category.SELECT: row_steps.add_selection,
    Category.COMBINE: lambda scope, step: None,
    Category.SORT: row_steps.add_sort,
    Category.RANK: row_steps.add_sort,
    Category.SET: logic_steps.add_set_operation,
    Category.ARITHMETIC: number_steps.add_arithmetic,
    Category.DATE_PART: number_steps.add_date_part,
    Category.COMPARISON: logic_steps.add_comparison,
    Category.PREDICATE: logic_steps.add_predicate,
}


def compile_program(run: Interpreter, dialect: Dialect) -> str:
    scope = Scope(dialect)
    for step in run.steps:
        _add_step(scope, step)
    return _format_script(scope, run.steps[-1])


def _add_step(scope: Scope, step: Step) -> None:
    scope.dialect.start_step(step.variable, step.text)
    if step.function.category is Category.EXTREME and not step.function.returns_rows:
        list_steps.add_extreme_value(scope, step)
    elif code := _HANDLERS[step.function.category](scope, step):
        is_scalar = step.result.type in (ValueType.AGGREGATE, ValueType.BOOLEAN)
        (scope.scalars if is_scalar else scope.rows)[step.variable] = code


def _format_script(scope: Scope, step: Step) -> str:
    result, table, variable = step.result, scope.dialect.table, step.variable
    rows: str | None = scope.rows.get(variable, ALL_ROWS)
    if result.type is ValueType.ROWS:
        cells = list(map(scope.dialect.read_text, range(len(table.columns))))
    elif result.columns:
        cells = [scope.get_column(column).cell for column in result.columns]
    elif code := scope.lists.get(variable):
        rows, cells = code.rows, [code.column.cell]
    else:
        parts = zip(step.argument_tokens, result.parts, strict=True) if result.parts else [(variable, result)]
        rows, cells = None, [scope.get_scalar(token, value, lambda column: column.cell) for token, value in parts]
    return scope.dialect.format_script(rows, list(zip(get_headers(step, table), cells, strict=True)))
