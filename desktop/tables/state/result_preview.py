"""The first rows of a result that is a table, with the numbers of its chart."""

from typing import NamedTuple

import numpy as np

from engine.tables.language.derived_columns import DerivedColumn, get_column_title
from engine.tables.language.interpreter import Step
from engine.tables.language.values import Cell, Value, get_operand_column, read_cells
from engine.tables.model.columns import TypedColumn, ValueType
from engine.tables.model.table import Table
from engine.tables.output.result_table import get_headers

MAX_PREVIEW_ROWS = 1000


class ResultPreview(NamedTuple):
    headers: list[str]
    rows: list[list[Cell]]
    row_count: int
    # By column index, the number that each row's bar shows, or NaN.
    chart_values: dict[int, np.ndarray]
    # For groups, the id and the row count of each row's group. Otherwise both are empty.
    group_ids: list[int]
    group_sizes: list[int]
    # The header of a column that is added for the chart, and is not in the result.
    added_header: str
    # Whether it shows the step better than the highlighted rows of the table do.
    is_preferred: bool


def build_result_preview(step: Step, table: Table, is_last_step: bool) -> ResultPreview | None:
    """Return None unless `step` gives groups, columns or sorted rows."""
    value = step.result
    is_rows = value.type is ValueType.ROWS
    if not (value.size and (value.is_sorted if is_rows else value.columns)):
        return None
    indices, rows = value.get_row_indices()[:MAX_PREVIEW_ROWS], value.to_rows(table, MAX_PREVIEW_ROWS)
    headers = get_headers(step, table)
    if value.type is ValueType.COLUMN:
        headers[:0] = map(get_column_title, step.table_columns)
        for row, index in zip(rows, indices, strict=True):
            row[:0] = [column.source.get_cell(index) for column in step.table_columns]
    chart_values, added_header = {}, ""
    for column in _list_chart_columns(step):
        if is_rows and not isinstance(column, DerivedColumn):
            column_index = column.index
        elif column in value.columns:
            column_index = value.columns.index(column)
        else:
            column_index, added_header = len(headers), get_column_title(column)
            headers.append(added_header)
            rows = [[*row, cell] for row, cell in zip(rows, read_cells(column, indices), strict=True)]
        chart_values[column_index] = np.append(column.numbers, np.nan)[column.codes[indices]]
    group_sizes = np.bincount(value.grouping.members.group_ids)[indices].tolist() if value.grouping else []
    is_preferred = is_last_step and bool(chart_values) if is_rows else _is_result_preferred(value, bool(chart_values))
    group_ids = indices.tolist() if value.grouping else []
    return ResultPreview(headers, rows, value.size, chart_values, group_ids, group_sizes, added_header, is_preferred)


def _is_result_preferred(value: Value, has_chart: bool) -> bool:
    """Groups without an aggregate are shown as bands, and one plain column as highlighted cells."""
    if value.type is ValueType.GROUPS:
        return value.column is not None
    return has_chart or len(value.columns) > 1 or isinstance(value.columns[0], DerivedColumn)


def _list_chart_columns(step: Step) -> list[TypedColumn]:
    """Return the number columns that are aggregates in the result, or else the one that it is ranked by."""
    value, source = step.result, step.inputs[0].result if step.inputs[0] else None
    groups = value if value.type is ValueType.GROUPS else source
    columns = []
    if groups and groups.grouping:
        columns = [column for column in groups.columns[len(groups.grouping.keys) :] if column in value.columns]
    if value.is_sorted and not columns:
        while (previous := step.inputs[0]) and previous.result.order is value.order:
            step = previous
        if ranking_column := get_operand_column(step.arguments[-1]):
            columns = [value.align_column(ranking_column)]
    return [column for column in columns if column.type is ValueType.NUMBER]
