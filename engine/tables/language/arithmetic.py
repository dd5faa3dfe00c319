"""Arithmetic on single values, on columns and on the aggregates of groups."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from engine.tables.cells.timestamps import SECONDS_PER_DAY
from engine.tables.language.date_parts import convert_to_days, get_row_days
from engine.tables.language.derived_columns import build_number_column, get_column_title
from engine.tables.language.levels import get_row_numbers
from engine.tables.language.rounding import round_numbers
from engine.tables.language.values import Argument, Value, create_aggregate, get_cell_type, get_operand_column
from engine.tables.model.columns import ValueType
from engine.tables.model.table import Table


def _add_numbers(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return round_numbers(left + right, np.maximum(abs(left), abs(right)))


class Operation(NamedTuple):
    compute: Callable[[np.ndarray, np.ndarray], np.ndarray]
    # Formatted with the titles of the two operands.
    title: str
    help: str


OPERATIONS = {
    "add": Operation(_add_numbers, "{} + {}", "The sum of two numbers or columns"),
    "subtract": Operation(
        lambda a, b: _add_numbers(a, -b), "{} - {}", "The first minus the second; for dates, in days"
    ),
    "multiply": Operation(lambda a, b: round_numbers(a * b), "{} * {}", "The product of two numbers or columns"),
    "divide": Operation(lambda a, b: round_numbers(a / b), "{} / {}", "The first divided by the second"),
    "percent": Operation(
        lambda a, b: round_numbers(100 * a / b), "{} as % of {}", "The first as a percentage of the second"
    ),
    "percent_change": Operation(
        lambda a, b: round_numbers(100 * _add_numbers(b, -a) / abs(a)),
        "% change from {} to {}",
        "The change from the first to the second, in percent",
    ),
}


def read_operand(operand: Argument) -> np.ndarray:
    """Return a number for each row or group, or one number. Dates are days since the epoch."""
    is_date = get_cell_type(operand) is ValueType.DATE
    if column := get_operand_column(operand):
        return get_row_days(column) if is_date else get_row_numbers(column)
    assert isinstance(operand, Value)
    if operand.size != 1:
        return np.array([np.nan])
    if not is_date:
        return operand.get_numbers()
    if operand.column:
        return get_row_days(operand.column).take(operand.get_row_indices())
    seconds = sum(time.seconds - (time.offset or 0) for time in operand.times)
    return convert_to_days(operand.get_numbers()) + seconds / SECONDS_PER_DAY


def _get_operand_title(operand: Argument) -> str:
    if column := get_operand_column(operand):
        title = get_column_title(column)
        return f"({title})" if column.index < 0 and any(f" {sign} " in title for sign in "+-*/") else title
    assert isinstance(operand, Value)
    cell = operand.to_cells(1)[0] if operand.size == 1 else "nothing"
    return f"{cell:.6g}" if isinstance(cell, float) else str(cell)


def merge_groups(left: Value, right: Value) -> Value:
    """Return the groups that are in both, with the aggregates of both."""
    columns = tuple(dict.fromkeys(left.columns + right.columns))
    return left._replace(rows=left.rows & right.rows, order=left.order or right.order, columns=columns)


@np.errstate(all="ignore")
def apply_operation(operation: Operation, table: Table, left: Argument, right: Argument) -> Value:
    numbers = operation.compute(read_operand(left), read_operand(right))
    columns = [column for column in map(get_operand_column, (left, right)) if column]
    if not columns:
        return create_aggregate(numbers[0])
    title = operation.title.format(_get_operand_title(left), _get_operand_title(right))
    groups = [operand for operand in (left, right) if isinstance(operand, Value) and operand.type is ValueType.GROUPS]
    if not groups:
        column = build_number_column(title, numbers, columns)
        return Value(ValueType.COLUMN, table.all_rows, column, columns=(column,))
    merged = merge_groups(groups[0], groups[-1])
    column = build_number_column(title, numbers, columns, merged.grouping)
    return merged._replace(column=column, columns=(*merged.columns, column))
