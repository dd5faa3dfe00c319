"""The table's headers. A column header shows the title, the name in programs and the column format."""

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QHeaderView, QWidget

from desktop.style.theme_manager import create_code_font, scale_pixels, theme_manager
from desktop.tables.state.column_formats import get_column_title, is_format_ambiguous, summarize_column_format
from desktop.tables.state.row_arrangement import SortKey
from engine.tables.model.table import Table

CELL_PADDING_PIXELS = 8
LINE_HEIGHT_PIXELS = 16
# Ascending, then descending.
SORT_MARKERS = "↑ ", "↓ "


class RowHeader(QHeaderView):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(Qt.Orientation.Vertical, parent)
        self.setSectionsClickable(True)

    def sizeHint(self) -> QSize:
        """Skip measurement, since the width is fixed. Qt would measure 200 rows on each table change."""
        return QSize(0, 0)


class ColumnHeader(QHeaderView):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(Qt.Orientation.Horizontal, parent)
        self.table: Table | None = None
        self.highlighted_columns: list[int] = []
        self.sort_key: SortKey | None = None
        self.setSectionsClickable(True)
        self.setMinimumSectionSize(40)

    def sizeHint(self) -> QSize:
        return QSize(0, 3 * scale_pixels(LINE_HEIGHT_PIXELS) + 9)

    def compute_section_width(self, table: Table, index: int) -> int:
        lines = self._build_header_lines(table, index)
        return max(QFontMetrics(font).horizontalAdvance(text) for text, font, _ in lines) + 2 * CELL_PADDING_PIXELS + 2

    def paintSection(self, painter: QPainter, rect: QRect, index: int) -> None:
        if not self.table:
            return
        theme, is_highlighted = theme_manager.theme, index in self.highlighted_columns
        painter.fillRect(rect, QColor(theme.accent_soft if is_highlighted else theme.raised))
        painter.fillRect(rect.adjusted(rect.width() - 1, 0, 0, 0), QColor(theme.border))
        underline_rect = rect.adjusted(0, rect.height() - 1 - is_highlighted, 0, 0)
        painter.fillRect(underline_rect, QColor(theme.accent if is_highlighted else theme.border))
        for line_index, (text, font, color) in enumerate(self._build_header_lines(self.table, index)):
            line_rect = QRect(
                rect.left() + CELL_PADDING_PIXELS,
                rect.top() + 4 + line_index * scale_pixels(LINE_HEIGHT_PIXELS),
                rect.width() - 2 * CELL_PADDING_PIXELS,
                scale_pixels(LINE_HEIGHT_PIXELS),
            )
            painter.setFont(font)
            painter.setPen(QColor(color))
            elided_text = QFontMetrics(font).elidedText(text, Qt.TextElideMode.ElideRight, line_rect.width())
            painter.drawText(line_rect, Qt.AlignmentFlag.AlignVCenter, elided_text)

    def _build_header_lines(self, table: Table, index: int) -> list[tuple[str, QFont, str]]:
        theme, is_ambiguous = theme_manager.theme, is_format_ambiguous(table, index)
        title_font, small_font = QFont(self.font()), QFont(self.font())
        title_font.setBold(True)
        small_font.setPixelSize(scale_pixels(11))
        small_font.setBold(is_ambiguous)
        sort_marker = (
            SORT_MARKERS[self.sort_key.is_descending] if self.sort_key and self.sort_key.column_index == index else ""
        )
        return [
            (sort_marker + get_column_title(table, index)[:200], title_font, theme.text),
            (f"r.{table.column_names[index][:200]}", create_code_font(11), theme.code_column),
            (f"{summarize_column_format(table, index)} ▾", small_font, theme.warning if is_ambiguous else theme.muted),
        ]
