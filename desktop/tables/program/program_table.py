"""A list of programs with their probabilities and answers."""

from collections.abc import Iterable
from itertools import pairwise

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from desktop.style.theme_manager import create_code_font, theme_manager
from desktop.widgets.base.factories import create_table_widget, format_tooltip
from engine.tables.language.syntax import tokenize_program

ANSWER_COLUMN_WIDTH_PIXELS = 130


def create_program_table(leading_columns: dict[str, str]) -> QTreeWidget:
    """Create the table. `leading_columns` maps the titles of the columns before Answer to their tooltips."""
    widget = create_table_widget(leading_columns | {"Answer": "", "Program": "Click one to step through it"})
    widget.setProperty("role", "dense")
    widget.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    for column_index in range(len(leading_columns)):
        widget.header().setSectionResizeMode(column_index, QHeaderView.ResizeMode.ResizeToContents)
    widget.setColumnWidth(len(leading_columns), ANSWER_COLUMN_WIDTH_PIXELS)
    return widget


def add_program_row(
    widget: QTreeWidget, leading_cells: Iterable[str], answer: str, program: str, is_correct: bool | None = None
) -> None:
    marker = "" if is_correct is None else "✓ " if is_correct else "✗ "
    item, last_column = QTreeWidgetItem(widget, [*leading_cells, marker + answer, program]), widget.columnCount() - 1
    item.setFont(last_column, create_code_font())
    item.setToolTip(last_column - 1, format_tooltip(answer))
    item.setToolTip(last_column, format_tooltip(format_program_lines(program)))
    if is_correct is not None:
        item.setForeground(last_column - 1, QColor(theme_manager.theme.good if is_correct else theme_manager.theme.bad))


def format_probability(probability: float) -> str:
    return f"{probability:.0%}" if probability >= 0.005 else "<1%"


def split_expressions(program: str) -> list[str]:
    boundaries = [0, *(token.end for token in tokenize_program(program) if token.kind == "close"), len(program)]
    return [text for start, end in pairwise(boundaries) if (text := program[start:end].strip())]


def format_program_lines(program: str) -> str:
    return "\n".join(split_expressions(program))
