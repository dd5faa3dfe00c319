"""Labels for a column's format, and the format overrides that the user can select."""

from dataclasses import replace
from typing import NamedTuple

from engine.tables.cells.dates import DateOrder
from engine.tables.cells.numbers import DecimalMark
from engine.tables.language.ambiguity import FormatAmbiguity
from engine.tables.model.column_format import FormatOverride
from engine.tables.model.columns import TypedColumn
from engine.tables.model.table import Table

NUMERIC_FORMAT_LABEL = "numbers"
DECIMAL_MARK_LABELS: dict[DecimalMark, str] = {".": "Decimal point (1,234.5)", ",": "Decimal comma (1.234,5)"}
DATE_ORDER_LABELS: dict[DateOrder, str] = {"day-first": "Day first (31/12)", "month-first": "Month first (12/31)"}
MAX_SAMPLED_DATES = 200


class FormatOption(NamedTuple):
    title: str
    format_override: FormatOverride
    is_selected: bool


def get_column_title(table: Table, index: int) -> str:
    return " ".join(table.columns[index].header.split()) or f"Column {index + 1}"


def is_format_ambiguous(table: Table, index: int) -> bool:
    """Return whether the date order, decimal mark or unit is ambiguous; False until the column is parsed."""
    if not table.is_column_parsed(index):
        return False
    column_format = table.get_column_format(index)
    return column_format.is_order_ambiguous or column_format.is_decimal_ambiguous or column_format.has_mixed_units


def summarize_column_format(table: Table, index: int) -> str:
    """Return the format label for the column header. It never parses the column, which can take seconds."""
    if not table.is_column_parsed(index):
        return "parsing…"
    column_format, column = table.get_column_format(index), table.columns[index]
    if column_format.is_order_ambiguous:
        return f"{column_format.order.replace('-', ' ')}?"
    if column_format.is_decimal_ambiguous:
        return "decimal point?" if column_format.decimal == "." else "decimal comma?"
    if column_format.has_mixed_units:
        return "mixed units?"
    # A few names such as May or Mars do not make a column of dates.
    if (dates := column_format.typed_columns.get("date")) and (
        "num" in column_format.typed_columns or 2 * dates.non_null_rows.bit_count() > table.size
    ):
        if column.format_evidence.dates.order_matters:
            return f"dates, {column_format.order.replace('-', ' ')}"
        if (dates.numbers[:MAX_SAMPLED_DATES] % 10_000).any():
            return "dates and times" if dates.timestamps else "dates"
    if "num" not in column_format.typed_columns:
        return "text"
    if (scale := column_format.typed_columns["num"].scale).label:
        return (
            "times of day"
            if scale.is_time_of_day
            else f"{NUMERIC_FORMAT_LABEL}, {'1:30 is 1.5' if scale.is_ambiguous else f'in {scale.label}'}"
        )
    cells = [cell for cell in column.raw_texts[:20] if cell]
    if sum(cell[0].isalpha() for cell in cells) > len(cells) / 2:
        return "text, numbers"
    return (
        f"{NUMERIC_FORMAT_LABEL}, 1.234,5"
        if column_format.decimal == "," and any("," in cell or "." in cell for cell in cells)
        else NUMERIC_FORMAT_LABEL
    )


def get_primary_column(table: Table, index: int) -> TypedColumn:
    """Return the typed column that the format label of column `index` describes."""
    typed_columns = table.get_column_format(index).typed_columns
    label = summarize_column_format(table, index)
    if label.startswith("text"):
        return typed_columns["str"]
    is_date = label.startswith(("dates", "day first", "month first"))
    return typed_columns.get("date" if is_date else "num", typed_columns["str"])


def build_decimal_mark_options(table: Table, index: int) -> list[FormatOption]:
    column_format, override = table.get_column_format(index), table.format_overrides.get(index, FormatOverride())
    if "num" not in column_format.typed_columns or (
        build_date_order_options(table, index) and not column_format.is_decimal_ambiguous
    ):
        return []
    selected_value = None if column_format.is_decimal_ambiguous else column_format.decimal
    return [
        FormatOption(title, replace(override, decimal=mark), mark == selected_value)
        for mark, title in DECIMAL_MARK_LABELS.items()
    ]


def build_date_order_options(table: Table, index: int) -> list[FormatOption]:
    column_format, override = table.get_column_format(index), table.format_overrides.get(index, FormatOverride())
    if override.is_text_only or not table.columns[index].format_evidence.dates.order_matters:
        return []
    selected_value = None if column_format.is_order_ambiguous else column_format.order
    return [
        FormatOption(title, replace(override, order=order), order == selected_value)
        for order, title in DATE_ORDER_LABELS.items()
    ]


def build_unit_options(table: Table, index: int) -> list[FormatOption]:
    override = table.format_overrides.get(index, FormatOverride())
    if not (override.ignore_units or table.get_column_format(index).has_mixed_units):
        return []
    return [
        FormatOption(
            "Ignore the units", replace(override, ignore_units=not override.ignore_units), override.ignore_units
        )
    ]


def build_format_option_groups(table: Table, index: int) -> list[list[FormatOption]]:
    """Return the options of the column menu, grouped by section."""
    override = table.format_overrides.get(index, FormatOverride())
    text_only = FormatOption(
        "Text only", replace(override, is_text_only=not override.is_text_only), override.is_text_only
    )
    automatic = FormatOption("Detect automatically", FormatOverride(), override == FormatOverride())
    return [
        build_date_order_options(table, index),
        build_decimal_mark_options(table, index),
        [*build_unit_options(table, index), text_only, automatic],
    ]


def build_ambiguity_prompt(table: Table, index: int) -> tuple[str, list[FormatOption]]:
    """Return the prompt text and the options for the ambiguous column at `index`."""
    is_order_ambiguous = table.get_column_format(index).is_order_ambiguous
    if not (is_order_ambiguous or table.get_column_format(index).is_decimal_ambiguous):
        text_only = FormatOption("Text only", FormatOverride(is_text_only=True), False)
        return FormatAmbiguity(index, "ignore_units").format_description(table), [
            *build_unit_options(table, index),
            text_only,
        ]
    prompt = (
        f"{FormatAmbiguity(index, 'order' if is_order_ambiguous else 'decimal').format_description(table)} Which is it?"
    )
    return prompt, (build_date_order_options if is_order_ambiguous else build_decimal_mark_options)(table, index)
