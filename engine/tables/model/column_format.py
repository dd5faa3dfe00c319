"""Chooses a column's decimal mark and date order, and builds its typed columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from engine.tables.cells.dates import DateOrder
from engine.tables.cells.numbers import DecimalMark
from engine.tables.model.columns import Column, TypedColumn, build_ordered_columns, build_text_column
from engine.tables.model.unit_columns import UnitColumn
from engine.tables.model.unit_conversion import apply_unit_column


@dataclass(frozen=True)
class FormatOverride:
    """The user's format settings for a column. A field that is None is inferred from the cells."""

    decimal: DecimalMark | None = None
    order: DateOrder | None = None
    is_text_only: bool = False
    # Compare numbers as they are written, although their units cannot be converted.
    ignore_units: bool = False


class ColumnFormat(NamedTuple):
    """The format that was applied to a column, and its typed columns."""

    decimal: DecimalMark
    order: DateOrder
    # The values depend on the format and no cell determines it, so it is a default until the user chooses.
    is_decimal_ambiguous: bool
    is_order_ambiguous: bool
    # By suffix; always has "str".
    typed_columns: dict[str, TypedColumn]
    # The column has units that cannot be converted, such as two currencies, and the user has not accepted that.
    has_mixed_units: bool = False


def read_column(
    columns: Sequence[Column],
    index: int,
    name: str,
    override: FormatOverride,
    default_decimal: DecimalMark | None,
    unit_column: UnitColumn | None,
) -> ColumnFormat:
    column = columns[index]
    typed_columns = [build_text_column(column, index, name)]
    if override.is_text_only or column.is_text_only:
        return ColumnFormat(".", "month-first", False, False, {"str": typed_columns[0]})
    evidence, digit_patterns = column.analyze_cells()
    decimal = override.decimal or (evidence.decimal_marks.decimal if evidence.decimal_marks.is_proven else None)
    order = override.order or (None if evidence.dates.mixed else evidence.dates.order)
    decimal_matters, order_matters = evidence.decimal_marks.example is not None, evidence.dates.example is not None
    # A file has one locale, so a column with no evidence of its own follows the others if they agree.
    if decimal_matters and not decimal and not evidence.decimal_marks.mixed:
        marks = {other.format_evidence.decimal_marks.decimal for other in columns} - {None}
        decimal = default_decimal if not marks else marks.pop() if len(marks) == 1 else None
    if order_matters and not order and not evidence.dates.mixed:
        orders = {other.format_evidence.dates.order for other in columns} - {None}
        order = orders.pop() if len(orders) == 1 else None
    ambiguities = decimal_matters and not decimal, order_matters and not order
    decimal = decimal or evidence.decimal_marks.decimal or default_decimal or ","
    order = order or evidence.dates.order or ("month-first" if default_decimal == "." else "day-first")
    typed_columns += build_ordered_columns(column, digit_patterns, index, name, decimal, order)
    if unit_column:
        unit_source = columns[unit_column.column_index]
        typed_columns = [
            apply_unit_column(typed, name, unit_source, unit_column.units) if typed.suffix == "num" else typed
            for typed in typed_columns
        ]
    has_mixed_units = not override.ignore_units and any(column.unit_codes is not None for column in typed_columns)
    return ColumnFormat(
        decimal, order, *ambiguities, {column.suffix: column for column in typed_columns}, has_mixed_units
    )
