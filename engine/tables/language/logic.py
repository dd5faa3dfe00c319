"""Set operations, and the functions that answer yes or no."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from engine.tables.language.operators import match_comparison, match_equal
from engine.tables.language.values import Value
from engine.tables.model.columns import ValueType
from engine.tables.model.table import Table

# By function name, the operation on two bit sets.
SET_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "or": operator.or_,
    "and": operator.and_,
    "except": lambda left, right: left & ~right,
}
_MIRRORED_TESTS = {
    operator.gt: operator.lt,
    operator.ge: operator.le,
    operator.lt: operator.gt,
    operator.le: operator.ge,
}


def create_boolean(is_true: object) -> Value:
    return Value(ValueType.BOOLEAN, items=(bool(is_true),))


def _get_cells_by_key(value: Value) -> dict[Any, Any]:
    keys = value.get_texts() if value.type is ValueType.TEXT else value.get_exact_numbers().tolist()
    return dict(zip(keys, value.to_cells(), strict=True))


def apply_set_operation(name: str, table: Table, left: Value, right: Value) -> Value:
    """Rows and groups keep the order and aggregates of `left`, except that a union is not sorted."""
    operation = SET_OPERATIONS[name]
    if left.type is ValueType.BOOLEAN:
        is_known = left.size and right.size
        return create_boolean(operation(int(left.items[0]), int(right.items[0]))) if is_known else Value(left.type)
    if left.type in (ValueType.ROWS, ValueType.GROUPS):
        return left._replace(rows=operation(left.rows, right.rows), order=None if name == "or" else left.order)
    left_cells, right_cells = _get_cells_by_key(left), _get_cells_by_key(right)
    keys = tuple(key for key in left_cells | right_cells if operation(int(key in left_cells), int(key in right_cells)))
    cells = right_cells | left_cells
    literals = tuple(cells[key] for key in keys)
    return Value(left.type, items=keys, literals=literals if all(isinstance(cell, str) for cell in literals) else ())


def compare_values(test: Callable[[Any, Any], Any], table: Table, left: Value, right: Value) -> Value:
    """A cell is compared as a filter compares it, so a date equals its year."""
    if left.size != 1 or right.size != 1:
        return Value(ValueType.BOOLEAN)
    if test is operator.ne:
        return negate_boolean(table, compare_values(operator.eq, table, left, right))
    if right.column and not left.column:
        left, right, test = right, left, _MIRRORED_TESTS.get(test, test)
    if not left.column:
        return create_boolean(test(left.items[0], right.items[0]))
    if test is operator.eq:
        return create_boolean(match_equal(right, left.column) & left.rows)
    return create_boolean(match_comparison(test, np.max, right, left.column) & left.rows)


def check_any(table: Table, rows: Value) -> Value:
    return create_boolean(rows.rows)


def check_all(table: Table, rows: Value, subset: Value) -> Value:
    return create_boolean(not rows.rows & ~subset.rows)


def negate_boolean(table: Table, value: Value) -> Value:
    return value._replace(items=tuple(not item for item in value.items))
