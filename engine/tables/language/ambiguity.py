"""Ambiguous column formats, and whether an answer depends on them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple, get_args

import numpy as np

from engine.errors import InputError
from engine.tables.cells.dates import DateOrder
from engine.tables.cells.numbers import DecimalMark
from engine.tables.language.functions import Category
from engine.tables.language.interpreter import Interpreter, Step, run_program
from engine.tables.language.syntax import ProgramError
from engine.tables.language.values import Value
from engine.tables.model.column_format import FormatOverride
from engine.tables.model.columns import TypedColumn, ValueType
from engine.tables.model.row_sets import RowSet, to_indices
from engine.tables.model.table import Table

# All combinations of up to this many ambiguities are tried. With more, the answer is assumed to depend on them.
MAX_AMBIGUITIES_TRIED = 4
# The functions that copy or match cells, whatever their units.
_CELL_CATEGORIES = (Category.LOOKUP, Category.SELECT, Category.GROUP, Category.COMBINE, Category.SET, Category.COUNT)


class FormatAmbiguity(NamedTuple):
    column_index: int
    # The field of FormatOverride that resolves it: "decimal", "order" or "ignore_units".
    field: str

    @property
    def options(self) -> tuple[str, ...]:
        return get_args(DecimalMark if self.field == "decimal" else DateOrder)

    def format_description(self, table: Table) -> str:
        column = table.columns[self.column_index]
        name = repr(column.header or table.column_names[self.column_index])
        if self.field == "ignore_units":
            one, other, *_ = _find_unit_examples(
                table.get_column_format(self.column_index).typed_columns["num"], (1 << table.size) - 1
            )
            return f"In column {name}, {one} and {other} are in units that cannot be converted."
        if self.field == "decimal":
            cell = column.raw_texts[column.format_evidence.decimal_marks.example or 0]
            return f"In column {name}, the mark in {cell} may be for decimals or for thousands."
        cell = column.raw_texts[column.format_evidence.dates.example or 0]
        return f"In column {name}, {cell} may have the day first or the month first."


def _find_unit_examples(column: TypedColumn, rows: RowSet) -> list[str]:
    """Return one cell of `rows` for each unit that cannot be converted to the others."""
    if column.unit_codes is None:
        return []
    text_indices = column.source.codes[to_indices(rows)]
    codes, positions = np.unique(column.unit_codes[text_indices], return_index=True)
    return [column.source.raw_texts[index] for index in text_indices[np.sort(positions[codes >= 0])]]


def _reads_numbers(step: Step) -> bool:
    """Whether `step` compares or adds the numbers of different cells."""
    is_blank_filter = step.function.is_filter and len(step.arguments) == 2
    return not (is_blank_filter or step.function.category in _CELL_CATEGORIES or step.function.name == "count_distinct")


def _has_mixed_group(column: TypedColumn, groups: Value) -> bool:
    """Whether the cells of one of `groups` have units that cannot be converted."""
    assert column.unit_codes is not None
    units, positions = column.unit_codes[column.source.codes], groups.get_group_positions()
    has_unit = (units >= 0) & (positions >= 0)
    positions = positions[has_unit]
    return len(np.unique(positions * (units.max() + 1) + units[has_unit])) > len(np.unique(positions))


def _has_unit_conflict(run: Interpreter, column: TypedColumn) -> bool:
    # By variable, the rows whose amounts in `column` a single value or a list of values was computed from.
    amount_rows: dict[str, RowSet] = {}
    for step in run.steps:
        rows = step.input_rows if column in step.table_columns else 0
        is_elementwise = step.function.category is Category.ARITHMETIC and step.result.columns
        if step.result.type in (ValueType.NUMBER, ValueType.AGGREGATE) and step.function.name != "count_distinct":
            amount_rows[step.variable] = step.result.table_rows if rows and step.result.column else rows
        # A variable as the bound of a filter or as an operand brings its own cells into the comparison.
        operand_rows = 0
        for token in step.argument_tokens if _reads_numbers(step) else ():
            operand_rows |= amount_rows.get(token, 0)
        if step.variable in amount_rows:
            amount_rows[step.variable] |= operand_rows
        if not _reads_numbers(step) or (is_elementwise and not operand_rows):
            continue
        if rows and step.result.grouping and not (step.function.returns_rows or is_elementwise):
            if _has_mixed_group(column, step.result):
                return True
        elif len(_find_unit_examples(column, (rows | operand_rows) & column.non_null_rows)) > 1:
            return True
    return False


def _iterate_used_columns(run: Interpreter) -> Iterator[TypedColumn]:
    return iter(dict.fromkeys(column for step in run.steps for column in step.table_columns))


def _find_unit_conflict(run: Interpreter) -> FormatAmbiguity | None:
    """Return the first column in which a step compares or adds cells whose units cannot be converted."""
    for column in _iterate_used_columns(run):
        has_mixed_units = column.unit_codes is not None and run.table.get_column_format(column.index).has_mixed_units
        if has_mixed_units and _has_unit_conflict(run, column):
            return FormatAmbiguity(column.index, "ignore_units")
    return None


def apply_default_formats(
    table: Table, decimal: DecimalMark | None = None, order: DateOrder | None = None, ignore_units: bool = False
) -> Table:
    """Return `table` with `decimal` and `order` applied to each column whose cells do not prove its format."""
    if not (decimal or order or ignore_units):
        return table
    return table.with_options(
        {
            index: FormatOverride(
                None if column.format_evidence.decimal_marks.is_proven else decimal,
                None if column.format_evidence.dates.is_proven else order,
                ignore_units=ignore_units,
            )
            for index, column in enumerate(table.columns)
        }
    )


def _iterate_used_ambiguities(run: Interpreter) -> Iterator[FormatAmbiguity]:
    for column in _iterate_used_columns(run):
        if column.suffix != "str":
            column_format = run.table.get_column_format(column.index)
            if column.suffix == "date" and column_format.is_order_ambiguous:
                yield FormatAmbiguity(column.index, "order")
            if column.suffix != "date" and column_format.is_decimal_ambiguous:
                yield FormatAmbiguity(column.index, "decimal")


def find_deciding_ambiguity(run: Interpreter) -> FormatAmbiguity | None:
    """Return an ambiguity that changes the answer of `run`, found by running the program with the other formats."""
    if conflict := _find_unit_conflict(run):
        return conflict
    ambiguities = list(dict.fromkeys(_iterate_used_ambiguities(run)))
    if not ambiguities or len(ambiguities) > MAX_AMBIGUITIES_TRIED:
        return next(iter(ambiguities), None)
    table, program, answer = run.table, " ".join(step.text for step in run.steps), run.get_answer()

    def get_changes(options: tuple[str, ...]) -> dict[FormatAmbiguity, str]:
        return {
            ambiguity: option
            for ambiguity, option in zip(ambiguities, options, strict=True)
            if option != getattr(table.get_column_format(ambiguity.column_index), ambiguity.field)
        }

    # The fewest changes first, so that the column named is one that matters.
    for changes in sorted(
        filter(None, map(get_changes, product(*(ambiguity.options for ambiguity in ambiguities)))), key=len
    ):
        overrides = dict(table.format_overrides)
        for ambiguity, option in changes.items():
            override = overrides.get(ambiguity.column_index, FormatOverride())
            overrides[ambiguity.column_index] = replace(override, **{ambiguity.field: option})  # type: ignore[arg-type]
        try:
            is_unchanged = run_program(table.with_options(overrides), program).get_answer() == answer
        except ProgramError:
            is_unchanged = False
        if not is_unchanged:
            return next(iter(changes))
    return None


def require_unambiguous_answer(run: Interpreter) -> None:
    """Raise an InputError that names the column and the flag if the answer depends on an ambiguous format."""
    if ambiguity := find_deciding_ambiguity(run):
        if ambiguity.field == "ignore_units":
            advice = "Filter the rows to one unit first, or compare the numbers as written with --ignore-units."
            raise InputError(f"{ambiguity.format_description(run.table)} {advice}")
        flag = "--decimal" if ambiguity.field == "decimal" else "--dates"
        alternatives = " or ".join(
            f"{flag} {option if len(option) > 1 else repr(option)}" for option in ambiguity.options
        )
        raise InputError(
            f"{ambiguity.format_description(run.table)} The answer depends on it, so choose with {alternatives}."
        )
