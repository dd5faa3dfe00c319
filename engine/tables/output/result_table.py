"""Any step's result as a table with headers."""

from typing import NamedTuple

from engine.tables.language.derived_columns import get_column_title
from engine.tables.language.interpreter import Step
from engine.tables.language.previews import format_cell
from engine.tables.language.signatures import Category
from engine.tables.language.values import Cell
from engine.tables.model.columns import TypedColumn, ValueType
from engine.tables.model.table import Table


class ResultTable(NamedTuple):
    headers: list[str]
    rows: list[list[Cell]]
    # The number of rows with no limit.
    row_count: int
    # For groups, the number of leading columns that are not aggregates. Otherwise 0.
    key_count: int
    is_sorted: bool


def build_result_table(step: Step, table: Table, limit: int | None = None) -> ResultTable:
    result, key_count = step.result, 0
    if grouping := result.grouping:
        is_key = [grouping.is_projection(column) for column in result.columns]
        key_count = [*is_key, False].index(False)
    return ResultTable(get_headers(step, table), result.to_rows(table, limit), result.size, key_count, result.is_sorted)


def format_answer_cell(cell: Cell) -> str:
    return format_cell(cell) if isinstance(cell, bool) else str(cell)


def get_headers(step: Step, table: Table) -> list[str]:
    result = step.result
    if result.type is ValueType.ROWS:
        return [column.header for column in table.columns]
    if result.columns:
        return list(map(get_column_title, result.columns))
    if result.parts:
        return [_get_value_title(source) for source in step.inputs if source]
    return [result.column.source.header if result.column else step.function.name]


def _get_value_title(step: Step) -> str:
    """Return a title such as "max of Age" for a single value."""
    titles = [get_column_title(argument) for argument in step.arguments if isinstance(argument, TypedColumn)]
    if step.function.category is Category.LOOKUP:
        return titles[0]
    return f"{step.function.name} of {' and '.join(titles)}" if titles else step.function.name
