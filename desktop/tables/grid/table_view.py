"""A table view that highlights one step. Only visible cells are read, so the row count does not affect painting."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QRect, Qt
from PySide6.QtGui import QColor, QFont, QKeyEvent, QKeySequence, QPainter, QPaintEvent, QResizeEvent, QStaticText
from PySide6.QtWidgets import QFrame, QHeaderView, QTableView

from desktop.style.theme_manager import (
    bind_to_text_scale,
    scale_pixels,
    theme_manager,
)
from desktop.tables.grid.cell_highlights import ROW_KEPT, ROW_TOTAL, CellHighlights, HighlightPalette
from desktop.tables.grid.headers import CELL_PADDING_PIXELS, ColumnHeader, RowHeader
from desktop.tables.state.column_formats import NUMERIC_FORMAT_LABEL, get_column_title, summarize_column_format
from desktop.tables.state.row_arrangement import SortKey
from desktop.widgets.base.factories import format_tooltip
from engine.tables.language.interpreter import Step
from engine.tables.model.row_sets import RowSet, to_mask
from engine.tables.model.table import Table

ROW_HEIGHT_PIXELS = 24
MAX_INITIAL_COLUMN_WIDTH_PIXELS = 260
MAX_EXTRA_COLUMN_WIDTH_PIXELS = 90
SCROLL_BAR_WIDTH_PIXELS = 12
MAX_MEASURED_ROWS = 30
# Longer cell texts are truncated, since they never fit a column.
MAX_CELL_CHARACTERS = 400
MAX_CACHED_TEXTS = 4000
ELIDE_RIGHT = Qt.TextElideMode.ElideRight
type ModelIndex = QModelIndex | QPersistentModelIndex
ItemDataRole = Qt.ItemDataRole


class _TableModel(QAbstractTableModel):
    table = Table([])
    # The indices of the displayed rows, in display order.
    row_indices: np.ndarray | range = range(0)

    def set_table(self, table: Table, rows: np.ndarray | range) -> None:
        self.beginResetModel()
        self.table, self.row_indices = table, rows
        self.endResetModel()

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.row_indices)

    def columnCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.table.columns)

    def data(self, index: ModelIndex, role: int = ItemDataRole.DisplayRole) -> Any:
        if role not in (ItemDataRole.DisplayRole, ItemDataRole.ToolTipRole):
            return None
        cell = self.table.columns[index.column()].get_cell(self.row_indices[index.row()])[:MAX_CELL_CHARACTERS]
        return cell if role == ItemDataRole.DisplayRole else cell and format_tooltip(cell)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = ItemDataRole.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Vertical:
            # A summary row that is left out has no row number in programs.
            is_numbered = section < len(self.row_indices) and self.row_indices[section] < self.table.length
            return f"{self.row_indices[section] + 1:,}" if role == ItemDataRole.DisplayRole and is_numbered else None
        if role == ItemDataRole.ToolTipRole:
            return format_tooltip(
                f"{get_column_title(self.table, section)}\nClick to sort by this column, use it, or change its format."
            )
        return get_column_title(self.table, section) if role == ItemDataRole.DisplayRole else None


class DataTableView(QTableView):
    def __init__(self) -> None:
        super().__init__()
        self._table_model = _TableModel(self)
        self._step: Step | None = None
        self._only_kept_rows = False
        # The sorted rows that match the search; None for every row in the file's order.
        self._arranged_rows: np.ndarray | None = None
        self._text_cache: dict[tuple[str, int], tuple[QStaticText, int]] = {}
        # Each column's minimum width, and the width last assigned to it.
        self._min_widths: list[int] = []
        self._assigned_widths: list[int] = []
        self.highlights = CellHighlights(self.table, None)
        self.column_header = ColumnHeader(self)
        self.setHorizontalHeader(self.column_header)
        self.setVerticalHeader(RowHeader(self))
        self.setModel(self._table_model)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setCornerButtonEnabled(False)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.ContiguousSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        # A header click opens the column menu; by default it would also select every cell of the column.
        self.column_header.sectionPressed.disconnect()
        self.column_header.sectionEntered.disconnect()
        row_header = self.verticalHeader()
        row_header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        row_header.setDefaultAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        bind_to_text_scale(self, self._resize_cells)

    @property
    def table(self) -> Table:
        return self._table_model.table

    @property
    def displayed_rows(self) -> np.ndarray | range:
        """The indices of the displayed rows, in display order."""
        return self._table_model.row_indices

    def show_step(self, table: Table, step: Step | None) -> None:
        """Highlight `step`, which ran on `table`, and scroll to it. None clears the highlights."""
        if table is not self.table or step is not self._step or not step:
            self._update_view(table, step)

    def highlight_cells(self, column: int, rows: RowSet) -> None:
        """Highlight `rows` of `column` instead of a step, until the next `show_step` call."""
        self._update_view(self.table, None)
        self.highlights.column_indices = self.column_header.highlighted_columns = [column]
        self.highlights.result_mask = to_mask(rows, self.table.size)
        self._scroll_to_highlight()

    def scroll_to_group(self, group_id: int) -> None:
        highlights = self.highlights
        is_member = ((highlights.group_ids == group_id) & (highlights.row_states == ROW_KEPT))[self.displayed_rows]
        if is_member.any():
            self.verticalScrollBar().setValue(int(is_member.argmax()))

    def set_only_kept_rows(self, is_enabled: bool) -> None:
        self._only_kept_rows = is_enabled
        self._update_view(self.table, self._step)

    def set_arranged_rows(self, rows: np.ndarray | None, sort_key: SortKey | None) -> None:
        """Display only `rows`, in their order, or every row for None. The header marks the column of `sort_key`."""
        if rows is not self._arranged_rows or sort_key != self.column_header.sort_key:
            self._arranged_rows, self.column_header.sort_key = rows, sort_key
            self._update_view(self.table, self._step)
            self.fit_columns_to_headers()
            self.scrollToTop()

    def fit_columns_to_headers(self) -> None:
        """Widen the columns to their headers. Call it after columns are parsed, which lengthens the format labels."""
        self._min_widths = [
            min(
                scale_pixels(MAX_INITIAL_COLUMN_WIDTH_PIXELS),
                max(width, self.column_header.compute_section_width(self.table, index)),
            )
            for index, width in enumerate(self._min_widths)
        ]
        self._distribute_width()
        self.column_header.viewport().update()
        self.viewport().update()

    def get_selected_range(self) -> tuple[np.ndarray | range, range]:
        """Return the row indices and column indices of the selected cells."""
        selection = self.selectionModel().selection()
        if selection.isEmpty():
            return range(0), range(0)
        selected_range = selection.first()
        return self.displayed_rows[selected_range.top() : selected_range.bottom() + 1], range(
            selected_range.left(), selected_range.right() + 1
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._distribute_width()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Ignore the Copy key: Qt's default would put a cell on the clipboard without escaping formulas."""
        if not event.matches(QKeySequence.StandardKey.Copy):
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        """Paint the cells directly: Qt's default painting calls into Python about ten times per cell."""
        area, palette = event.rect(), HighlightPalette()
        with QPainter(self.viewport()) as painter:
            if not len(self.displayed_rows) and self.table.size:
                has_no_match = self._arranged_rows is not None and len(self._arranged_rows) < self.table.size
                message = "No row matches the search." if has_no_match else "This step keeps no rows."
                painter.setPen(QColor(theme_manager.theme.muted))
                painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, message)
            first_row, first_column = self.rowAt(area.top()), self.columnAt(area.left())
            if first_row < 0 or first_column < 0:
                return
            display_indices = range(
                first_row,
                min(len(self.displayed_rows), first_row + area.height() // scale_pixels(ROW_HEIGHT_PIXELS) + 2),
            )
            last_column = self.columnAt(area.right())
            for index in range(first_column, last_column + 1 if last_column >= 0 else len(self.table.columns)):
                self._paint_column(painter, palette, index, self.rowViewportPosition(first_row), display_indices)
            selection_color = QColor(theme_manager.theme.text)
            selection_color.setAlpha(36)
            painter.fillRect(
                self.visualRegionForSelection(self.selectionModel().selection()).boundingRect(), selection_color
            )

    def _paint_column(
        self, painter: QPainter, palette: HighlightPalette, index: int, top: int, display_indices: range
    ) -> None:
        column, highlights, metrics = self.table.columns[index], self.highlights, self.fontMetrics()
        left, width, is_highlighted = (
            self.columnViewportPosition(index),
            self.columnWidth(index),
            index in highlights.column_indices,
        )
        available_width, is_right_aligned = (
            width - 2 * CELL_PADDING_PIXELS,
            summarize_column_format(self.table, index).startswith(NUMERIC_FORMAT_LABEL),
        )
        regular_font, italic_font = self.font(), QFont(self.font())
        italic_font.setItalic(True)
        text_offset = (scale_pixels(ROW_HEIGHT_PIXELS) - 1 - metrics.height()) // 2
        painter.fillRect(
            left, top, width, scale_pixels(ROW_HEIGHT_PIXELS) * len(display_indices), palette.grid_line_color
        )
        for row_offset, display_index in enumerate(display_indices):
            row = self.displayed_rows[display_index]
            row_state, cell_rect = (
                highlights.row_states[row],
                QRect(
                    left, top + row_offset * scale_pixels(ROW_HEIGHT_PIXELS), width, scale_pixels(ROW_HEIGHT_PIXELS) - 1
                ),
            )
            colors = palette.row_colors[row_state]
            if is_highlighted and highlights.result_mask[row]:
                colors = palette.result_colors
            elif row_state == ROW_KEPT and highlights.group_ids is not None:
                colors = palette.band_colors[highlights.group_ids[row] % len(palette.band_colors)]
            painter.fillRect(cell_rect, colors.background)
            if is_highlighted and highlights.used_mask[row]:
                painter.setOpacity(1.0 if row_state == ROW_KEPT else 0.4)
                painter.setPen(palette.used_outline_color)
                painter.drawRect(cell_rect.adjusted(1, 1, -2, -2))
                painter.setOpacity(1.0)
            painter.setFont(italic_font if row_state == ROW_TOTAL else regular_font)
            painter.setPen(colors.foreground)
            text, text_width = self._get_static_text(column.get_cell(row)[:MAX_CELL_CHARACTERS], available_width)
            painter.drawStaticText(
                left + CELL_PADDING_PIXELS + (available_width - text_width) * is_right_aligned,
                cell_rect.y() + text_offset,
                text,
            )
        painter.setFont(self.font())

    def _get_static_text(self, cell: str, available_width: int) -> tuple[QStaticText, int]:
        """Return the elided text and its width. It is cached: layout dominates painting, and steps repaint cells."""
        if (cell, available_width) not in self._text_cache:
            if len(self._text_cache) > MAX_CACHED_TEXTS:
                self._text_cache.clear()
            text = QStaticText(self.fontMetrics().elidedText(" ".join(cell.splitlines()), ELIDE_RIGHT, available_width))
            text.setTextFormat(Qt.TextFormat.PlainText)
            text.prepare(font=self.font())
            self._text_cache[cell, available_width] = text, round(text.size().width())
        return self._text_cache[cell, available_width]

    def _update_view(self, table: Table, step: Step | None) -> None:
        has_new_cells = table.source_columns != self.table.source_columns
        self._step, self.highlights = step, CellHighlights(table, step)
        self.column_header.table, self.column_header.highlighted_columns = table, self.highlights.column_indices
        if table is not self.table:
            self._arranged_rows = None
        rows = table.source_order if self._arranged_rows is None else self._arranged_rows
        if step and self._only_kept_rows:
            kept_mask = self.highlights.row_states == ROW_KEPT
            rows = np.flatnonzero(kept_mask) if self._arranged_rows is None else rows[kept_mask[rows]]
        rows = self.highlights.order_rows(rows, is_user_sorted=self.column_header.sort_key is not None)
        is_mapped = isinstance(rows, np.ndarray) or isinstance(self.displayed_rows, np.ndarray)
        if has_new_cells or (is_mapped and rows is not self.displayed_rows):
            self._table_model.set_table(table, rows)
        self._table_model.table = table
        self.verticalHeader().viewport().update()
        if has_new_cells:
            self._fit_columns_to_cells()
        self._scroll_to_highlight()
        self.column_header.viewport().update()
        self.viewport().update()

    def _resize_cells(self) -> None:
        self.verticalHeader().setDefaultSectionSize(scale_pixels(ROW_HEIGHT_PIXELS))
        self._fit_columns_to_cells()
        self.updateGeometries()

    def _fit_columns_to_cells(self) -> None:
        metrics, row_count = self.fontMetrics(), self.table.size
        self._min_widths, self._assigned_widths = [], []
        for column in self.table.columns:
            rows = {*range(0, row_count, row_count // MAX_MEASURED_ROWS + 1), row_count - 1} if row_count else ()
            max_text_width = max((metrics.horizontalAdvance(column.get_cell(row)[:60]) for row in rows), default=0)
            self._min_widths.append(max_text_width + 2 * CELL_PADDING_PIXELS + 4)
        self.fit_columns_to_headers()
        self.verticalHeader().setFixedWidth(metrics.horizontalAdvance(f"{row_count:,}") + 14)
        self.scrollToTop()
        self.horizontalScrollBar().setValue(0)

    def _distribute_width(self) -> None:
        """Distribute unused width among the columns, unless the user has resized one."""
        if any(self.columnWidth(index) != width for index, width in enumerate(self._assigned_widths)):
            return
        unused_width = self.width() - self.verticalHeader().width() - SCROLL_BAR_WIDTH_PIXELS - sum(self._min_widths)
        extra_width = min(MAX_EXTRA_COLUMN_WIDTH_PIXELS, max(0, unused_width) // max(1, len(self._min_widths)))
        self._assigned_widths = [width + extra_width for width in self._min_widths]
        for index, width in enumerate(self._assigned_widths):
            self.setColumnWidth(index, width)

    def _scroll_to_highlight(self) -> None:
        if (display_index := self.highlights.find_first_highlighted_row(self.displayed_rows)) is None:
            return
        self.executeDelayedItemsLayout()
        vertical_bar, horizontal_bar, index = (
            self.verticalScrollBar(),
            self.horizontalScrollBar(),
            self.highlights.column_index,
        )
        if (
            not vertical_bar.value()
            <= display_index
            < vertical_bar.value() + self.viewport().height() // scale_pixels(ROW_HEIGHT_PIXELS)
        ):
            vertical_bar.setValue(display_index - 2)
        if index is not None:
            left = self.column_header.sectionPosition(index)
            horizontal_bar.setValue(
                min(left, max(horizontal_bar.value(), left + self.columnWidth(index) - self.viewport().width()))
            )
