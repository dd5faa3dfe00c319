"""A table of text that sorts by any column, using the first number in each cell."""

import re
from collections.abc import Sequence
from math import inf

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from desktop.style.theme_manager import theme_manager
from desktop.widgets.base.factories import format_tooltip

_NUMBER_PATTERN = re.compile(r"[-+]?\d[\d,]*\.?\d*(e[-+]?\d+)?")
# Maps a cell's first character to the theme field of its text color.
_THEME_FIELDS_BY_PREFIX = {"✓": "good", "≈": "warning"}
# The rows measured for a column's width, and its padding, which includes the sort indicator.
MAX_MEASURED_ROWS, COLUMN_PADDING_PIXELS = 30, 30


def _parse_first_number(cell: str) -> float:
    match = _NUMBER_PATTERN.search(cell)
    return float(match[0].replace(",", "")) if match else inf


class SortableTable(QTreeWidget):
    """The first column holds names. Cells without a number come last in both sort orders."""

    # Argument: the first cell of the row.
    row_selected = Signal(str)

    def __init__(self, has_name_column: bool = True) -> None:
        """Without `has_name_column`, the first column sorts as the others do."""
        super().__init__()
        self._has_name_column = has_name_column
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setAllColumnsShowFocus(True)
        self._unsorted_rows: Sequence[Sequence[str]] = ()
        self.displayed_rows: Sequence[Sequence[str]] = ()
        header = self.header()
        header.setSectionsMovable(False)
        header.setSectionsClickable(True)
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.sortIndicatorChanged.connect(self._on_sort_changed)
        self.currentItemChanged.connect(lambda item: self.row_selected.emit(item.text(0)) if item else None)
        theme_manager.theme_changed.connect(self._populate_rows)

    def show_rows(self, columns: Sequence[str], rows: Sequence[Sequence[str]], tooltips: Sequence[str] = ()) -> None:
        """Replace the contents, preserving the sort order and the selected row."""
        self._unsorted_rows = rows
        self.setColumnCount(len(columns))
        self.setHeaderLabels(columns)
        for index, tooltip in enumerate(tooltips):
            self.headerItem().setToolTip(index, format_tooltip(tooltip))
        self._populate_rows()
        for index, cells in enumerate(zip(columns, *rows[:MAX_MEASURED_ROWS], strict=True)):
            self.setColumnWidth(
                index, min(420, max(map(self.fontMetrics().horizontalAdvance, cells)) + COLUMN_PADDING_PIXELS)
            )

    def fit_height(self) -> None:
        """Set the height to fit all rows and a horizontal scroll bar."""
        chrome_height = self.header().sizeHint().height() + self.horizontalScrollBar().sizeHint().height()
        self.setFixedHeight(chrome_height + len(self.displayed_rows) * self.sizeHintForRow(0) + 2 * self.frameWidth())

    def select_row(self, name: str) -> None:
        """Select the row whose first cell is `name`, or the first row if there is none."""
        if item := self.topLevelItem(
            next((index for index, row in enumerate(self.displayed_rows) if row[0] == name), 0)
        ):
            self.setCurrentItem(item)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Left and Right sort by the adjacent column, in descending order if Shift is held."""
        if column_offset := {Qt.Key.Key_Left.value: -1, Qt.Key.Key_Right.value: 1}.get(event.key()):
            header, order = self.header(), Qt.SortOrder(bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))
            header.setSortIndicator((header.sortIndicatorSection() + column_offset) % max(1, header.count()), order)
        else:
            super().keyPressEvent(event)

    def _on_sort_changed(self) -> None:
        self._populate_rows()
        self.scrollToTop()

    def _populate_rows(self) -> None:
        header, rows, scroll_position = self.header(), self._unsorted_rows, self.verticalScrollBar().value()
        sort_column, is_descending = (
            header.sortIndicatorSection(),
            header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder,
        )
        if sort_column == 0 and self._has_name_column:
            rows = sorted(rows, key=lambda row: row[0].casefold(), reverse=is_descending)
        elif 0 <= sort_column < self.columnCount():
            rows = sorted(
                rows, key=lambda row: (_parse_first_number(row[sort_column]), row[sort_column]), reverse=is_descending
            )
            rows.sort(key=lambda row: _parse_first_number(row[sort_column]) == inf)
        self.displayed_rows, selected_name = rows, self.currentIndex().siblingAtColumn(0).data()
        with QSignalBlocker(self):
            self.clear()
        self.addTopLevelItems(list(map(_create_item, rows)))
        if selected_name:
            self.select_row(selected_name)
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scroll_position)


def _create_item(cells: Sequence[str]) -> QTreeWidgetItem:
    item = QTreeWidgetItem(cells)
    for index, cell in enumerate(cells[1:], 1):
        if theme_field := _THEME_FIELDS_BY_PREFIX.get(cell[:1]):
            item.setForeground(index, QColor(getattr(theme_manager.theme, theme_field)))
    return item
