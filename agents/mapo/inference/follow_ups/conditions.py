"""Chooses the column that each value of a follow-up filters."""

import re
from contextlib import suppress

from agents.mapo.inference.follow_ups.filter_edits import Condition, find_filters, get_source_name
from agents.mapo.inference.follow_ups.phrases import WEEKDAYS
from agents.mapo.inference.follow_ups.program_draft import ProgramDraft
from agents.mapo.inference.follow_ups.request import Operand
from agents.mapo.inference.follow_ups.result_edits import find_measure, has_group_result
from agents.mapo.inference.follow_ups.table_terms import get_primary_column
from engine.errors import InputError
from engine.tables.language.interpreter import run_program
from engine.tables.language.syntax import format_constant
from engine.tables.language.values import Value
from engine.tables.model.columns import TypedColumn, ValueType
from engine.tables.model.table import Table

_YEAR = re.compile(r"(?:1[5-9]|2[01])\d\d")
_BOUNDS = {"filter_>", "filter_>=", "filter_<", "filter_<="}


def list_date_columns(table: Table) -> list[TypedColumn]:
    """Return the columns of dates, and those of bare years."""
    return [
        column
        for column in table.get_typed_columns()
        if column.type is ValueType.DATE and 2 * column.non_null_rows.bit_count() > table.length
    ]


def list_time_columns(table: Table) -> list[TypedColumn]:
    """Return the columns that have an hour: those of timestamps or of times of day."""
    columns = []
    for index in range(len(table.columns)):
        with suppress(InputError):
            run_program(table, f"(hour {(column := get_primary_column(table, index)).token})")
            columns.append(column)
    return columns


def choose_column(draft: ProgramDraft, columns: list[TypedColumn]) -> TypedColumn | None:
    """Return the only one of `columns`, or else the only one that the program filters or takes a date part of."""
    derived_tokens = {expression.arguments[0] for expression in draft.expressions}
    used_columns = [column for column in columns if find_filters(draft, column.token) or column.token in derived_tokens]
    return next((candidates[0] for candidates in (columns, used_columns) if len(candidates) == 1), None)


def resolve_conditions(table: Table, draft: ProgramDraft, operands: list[Operand]) -> list[Condition] | None:
    """Return None if the column of an operand is ambiguous. Texts of one column are merged into one list."""
    conditions: list[Condition] = []
    for operand in operands:
        if not (condition := _resolve_condition(table, draft, operand)):
            return None
        if conditions and conditions[-1].column_token == condition.column_token and condition.function not in _BOUNDS:
            previous = conditions.pop()
            if not previous.constant.startswith('["'):
                raise InputError("it takes one number or date at a time, or a range such as “from 2019 to 2021”.")
            condition = previous._replace(constant=f"{previous.constant[:-1]} {condition.constant[1:]}")
        conditions.append(condition)
    return conditions


def _resolve_condition(table: Table, draft: ProgramDraft, operand: Operand) -> Condition | None:
    if variable := _find_bounded_aggregate(draft, operand):
        return Condition(operand.function, f"[{operand.text}]", variable)
    columns = operand.text_columns or _list_ordered_columns(table, draft, operand)
    column = choose_column(draft, [column for column in columns if operand.column_index in (None, column.index)])
    if not column:
        return None
    if operand.text_columns:
        return Condition(operand.function, format_constant(Value(ValueType.TEXT, items=(operand.text,))), column.token)
    if operand.text in WEEKDAYS:
        variable = _find_filtered_part(draft, "weekday", column) or draft.prepend_expression("weekday", column.token)
        return Condition(operand.function, f'["{operand.text}"]', variable)
    date_part, constant = ("month", operand.text[5:7]) if operand.text.startswith("xxxx") else ("year", operand.text)
    if (
        constant.isdecimal()
        and not operand.text[8:].isdecimal()
        and (variable := _find_filtered_part(draft, date_part, column))
    ):
        return Condition(operand.function, f"[{int(constant)}]", variable)
    return Condition(operand.function, f"[{operand.text}]", column.token)


def _find_filtered_part(draft: ProgramDraft, date_part: str, column: TypedColumn) -> str | None:
    """Return the variable that has `date_part` of `column`, if the program filters it."""
    for expression in draft.find_expressions({date_part}):
        if expression.arguments == [column.token] and find_filters(draft, expression.variable):
            return expression.variable
    return None


def _find_bounded_aggregate(draft: ProgramDraft, operand: Operand) -> str | None:
    """After totals by region, "only over 100" bounds the totals. Return their variable."""
    if operand.text_columns or operand.is_temporal or operand.column_index is not None:
        return None
    date_parts = {expression.variable for expression in draft.expressions if len(expression.arguments) == 1}
    date_parts -= {expression.variable for expression in draft.find_expressions({"count"})}
    bounded_tokens = [expression.arguments[-1] for expression in find_filters(draft) if expression.function in _BOUNDS]
    for token in bounded_tokens:
        if token.startswith("v") and token not in date_parts:
            return token
    is_new_bound = operand.function in _BOUNDS and not (bounded_tokens or _YEAR.fullmatch(operand.text))
    return draft.expressions[-1].variable if is_new_bound and has_group_result(draft) else None


def _list_ordered_columns(table: Table, draft: ProgramDraft, operand: Operand) -> list[TypedColumn]:
    """A number without a header is a year, a new constant for a filter on numbers, or a bound on the measure."""
    if operand.column_index is not None:
        named_column = get_primary_column(table, operand.column_index)
        return [] if named_column.type is ValueType.TEXT else [named_column]
    date_columns = list_date_columns(table)
    if "-" in operand.text or operand.text in WEEKDAYS:
        return [column for column in date_columns if (column.numbers % 10_000).any()]
    filtered_tokens = {expression.arguments[-1] for expression in find_filters(draft)}
    all_number_columns = [column for column in table.get_typed_columns() if column.suffix == "num"]
    number_columns = [column for column in all_number_columns if column.token in filtered_tokens]
    date_names = {get_source_name(column.token) for column in date_columns}
    amount_columns = [column for column in number_columns if get_source_name(column.token) not in date_names]
    if _YEAR.fullmatch(operand.text):
        return date_columns if operand.is_temporal or not amount_columns else [*date_columns, *amount_columns]
    if operand.is_temporal:
        return []
    measures = [column for column in all_number_columns if column.token == find_measure(draft)]
    return amount_columns or (measures if operand.function in _BOUNDS else [])
