"""Translates steps that give a list of cells."""

from engine.tables.language.interpreter import Step
from engine.tables.language.signatures import Category
from engine.tables.model.columns import ValueType
from engine.tables.output.code.cell_parsing import Facet
from engine.tables.output.code.column_code import ColumnCode, ListCode
from engine.tables.output.code.row_steps import select_extreme_rows
from engine.tables.output.code.scope import Scope


def add_list(scope: Scope, step: Step, rows: str | None = None) -> None:
    """Define the distinct values of `rows`, which default to the first argument."""
    column, rows = scope.get_column(step.arguments[-1]), rows or scope.get_rows(step)
    if step.function.category is Category.LOOKUP and column.type is not ValueType.TEXT:
        rows = scope.dialect.filter_rows(rows, scope.format_operation("has_value", column.value))
    scope.lists[step.variable] = ListCode(scope.dialect.select_first_rows(rows, [column.value]), column, rows)


def add_mode(scope: Scope, step: Step) -> None:
    rows = scope.get_rows(step)
    condition = scope.format_operation("most_frequent", scope.get_column(step.arguments[-1]).value, rows)
    add_list(scope, step, scope.dialect.filter_rows(rows, condition))


def add_extreme_value(scope: Scope, step: Step) -> None:
    column, is_largest = scope.get_column(step.arguments[-1]), step.function.direction > 0
    if step.result.type is not ValueType.GROUPS or not step.result.grouping:
        add_list(scope, step, select_extreme_rows(scope, step, scope.get_rows(step)))
        return
    groups = scope.groupings[step.result.grouping][0]

    def read_facet(facet: Facet) -> str:
        if facet == "value" and not column.has_times:
            return scope.dialect.aggregate_groups(step.function.name, groups, column.value)
        return scope.dialect.select_group_extreme(groups, column.read(facet), column.sort_key, is_largest)

    scope.rows[step.variable] = scope.get_rows(step)
    scope.set_result_column(step, read_facet)


def add_list_operation(scope: Scope, step: Step, left: ListCode, right: ListCode) -> None:
    name = step.function.name
    kept, other = (right, left) if name == "or" else (left, right)
    condition = scope.format_operation("=_rows", kept.column.value, other.column.value, other.rows)
    rows = scope.dialect.filter_rows(
        kept.rows, condition if name == "and" else scope.format_operation("not", condition)
    )
    parts = [(rows, kept.column.value, kept.column.cell)]
    if name == "or":
        parts.insert(0, (left.rows, left.column.value, left.column.cell))
    rows, value, cell = scope.dialect.concatenate_lists(parts)
    column = ColumnCode(scope.dialect, lambda facet: value if facet == "value" else cell, None, step.result.type)
    scope.lists[step.variable] = ListCode(rows, column, rows)
