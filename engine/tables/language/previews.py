"""Short texts for values, for use in sentences and lists."""

from engine.pluralization import format_count
from engine.tables.language.values import Cell, Value
from engine.tables.model.columns import ValueType
from engine.tables.model.table import Table

MAX_PREVIEW_ITEMS, MAX_PREVIEW_CHARACTERS = 4, 40


def format_preview(value: Value, table: Table) -> str:
    """Return `value` as one short line. Rows are numbered from 1, below the header."""
    if not value.size:
        return {ValueType.ROWS: "no rows", ValueType.GROUPS: "no groups"}.get(value.type, "nothing")
    if value.type is ValueType.ROWS:
        if value.size > 1 and value.rows == table.all_rows and not value.is_sorted:
            return f"all {format_count(value.size, 'row')}"
        numbers = [str(row + 1) for row in value.get_row_indices()[:MAX_PREVIEW_ITEMS].tolist()]
        return f"{'row' if value.size == 1 else 'rows'} {join_items(numbers, value.size)}"
    if not (value.columns or value.parts):
        return join_items(format_items(value), value.size)
    rows = [[format_cell(cell) or "(blank)" for cell in row] for row in value.to_rows(table, MAX_PREVIEW_ITEMS)]
    return join_items([" | ".join(row[:MAX_PREVIEW_ITEMS]) for row in rows], value.size, "; " if rows[0][1:] else ", ")


def format_cell(cell: Cell) -> str:
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    return f"{cell:.12g}" if isinstance(cell, float) else truncate_text(str(cell))


def format_items(value: Value) -> list[str]:
    items = list(map(format_cell, value.to_cells(MAX_PREVIEW_ITEMS)))
    return [f'"{item}"' for item in items] if value.type is ValueType.TEXT else items


def join_items(items: list[str], size: int, separator: str = ", ") -> str:
    return separator.join(items) + (f" and {size - len(items):,} more" if size > len(items) else "")


def truncate_text(text: str, length: int = MAX_PREVIEW_CHARACTERS) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1] + "…"
