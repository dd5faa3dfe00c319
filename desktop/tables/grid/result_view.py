"""A result table with a bar chart in its number columns."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QEasingCurve, QRectF, Qt, QVariantAnimation
from PySide6.QtGui import QColor, QPainter, QResizeEvent
from PySide6.QtWidgets import QFrame, QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from desktop.style.theme_manager import theme_manager
from desktop.tables.grid.cell_highlights import get_band_color, get_group_color
from desktop.tables.grid.headers import CELL_PADDING_PIXELS
from desktop.tables.grid.table_view import MAX_CELL_CHARACTERS, ModelIndex
from desktop.tables.state.result_preview import ResultPreview
from desktop.widgets.base.factories import format_tooltip
from engine.tables.language.previews import truncate_text
from engine.tables.language.values import Cell

ROW_HEIGHT_PIXELS, BAR_HEIGHT_PIXELS, MIN_BAR_AREA_PIXELS, MAX_TEXT_WIDTH_PIXELS = 26, 14, 110, 240
COLLAPSE_MILLISECONDS, MAX_ANIMATED_ROWS, MAX_MEASURED_ROWS = 500, 40, 60
ItemDataRole, Alignment = Qt.ItemDataRole, Qt.AlignmentFlag


def _format_cell(cell: Cell) -> str:
    """Fractions are rounded for display; the tooltip and exports have every digit."""
    if isinstance(cell, float):
        return f"{cell:,.2f}" if 1 <= abs(cell) < 1e15 else f"{cell:.3g}"
    return truncate_text(str(cell), MAX_CELL_CHARACTERS) or "(blank)"


class _ResultModel(QAbstractTableModel):
    preview = ResultPreview([], [], 0, {}, [], [], "", False)

    def set_preview(self, preview: ResultPreview) -> None:
        self.beginResetModel()
        self.preview = preview
        self.endResetModel()

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.preview.rows)

    def columnCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.preview.headers)

    def data(self, index: ModelIndex, role: int = ItemDataRole.DisplayRole) -> Any:
        if role not in (ItemDataRole.DisplayRole, ItemDataRole.ToolTipRole):
            return None
        cell = self.preview.rows[index.row()][index.column()]
        if role == ItemDataRole.ToolTipRole:
            return format_tooltip(str(cell)[:MAX_CELL_CHARACTERS]) if cell != "" else None
        return _format_cell(cell)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = ItemDataRole.DisplayRole) -> Any:
        if role != ItemDataRole.DisplayRole:
            return None
        return (
            " ".join(self.preview.headers[section].split()) if orientation == Qt.Orientation.Horizontal else section + 1
        )


class _ResultDelegate(QStyledItemDelegate):
    def __init__(self, view: ResultView) -> None:
        super().__init__(view)
        self._view = view

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        preview, theme, row = self._view.preview, theme_manager.theme, index.row()
        group_id = preview.group_ids[row] if preview.group_ids else None
        background = QColor(theme.raised) if group_id is None else get_band_color(group_id)
        painter.fillRect(option.rect.adjusted(0, 0, 0, -1), background)
        text_rect = QRectF(option.rect.adjusted(CELL_PADDING_PIXELS, 0, -CELL_PADDING_PIXELS, 0))
        alignment = Alignment.AlignLeft
        if (values := preview.chart_values.get(index.column())) is not None:
            text_width, alignment = self._view.text_widths[index.column()], Alignment.AlignRight
            bar_area = text_rect.adjusted(text_width + CELL_PADDING_PIXELS, 0, 0, 0)
            text_rect.setWidth(text_width)
            color = theme.accent if group_id is None else get_group_color(group_id)
            painter.fillRect(compute_bar_rect(values, row, bar_area), QColor(color))
        painter.setPen(QColor(theme.muted if preview.rows[row][index.column()] == "" else theme.text))
        text = option.fontMetrics.elidedText(index.data(), Qt.TextElideMode.ElideRight, int(text_rect.width()))
        painter.drawText(text_rect, alignment | Alignment.AlignVCenter, text)


def compute_bar_rect(values: np.ndarray, index: int, area: QRectF) -> QRectF:
    """Return the bar from zero to `values[index]`, on an axis that spans `area`. NaN gives an empty bar."""
    values = np.nan_to_num(values)
    low, high = values.min(initial=0), values.max(initial=0)
    scale = area.width() / (high - low or 1)
    left, top = area.left() + (min(values[index], 0) - low) * scale, area.center().y() - BAR_HEIGHT_PIXELS / 2
    return QRectF(left, top, abs(values[index]) * scale, BAR_HEIGHT_PIXELS)


class ResultView(QTableView):
    def __init__(self) -> None:
        super().__init__()
        self._result_model = _ResultModel(self)
        self.text_widths: list[int] = []
        self.setModel(self._result_model)
        self.setItemDelegate(_ResultDelegate(self))
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.horizontalHeader().setDefaultAlignment(Alignment.AlignLeft | Alignment.AlignVCenter)
        self.verticalHeader().setDefaultAlignment(Alignment.AlignRight | Alignment.AlignVCenter)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(ROW_HEIGHT_PIXELS)
        self.collapse_animation = QVariantAnimation(self, startValue=1.0, endValue=0.0, duration=COLLAPSE_MILLISECONDS)
        self.collapse_animation.setEasingCurve(QEasingCurve.Type.InOutCubic)
        self.collapse_animation.valueChanged.connect(self._set_band_expansion)

    @property
    def preview(self) -> ResultPreview:
        return self._result_model.preview

    def show_preview(self, preview: ResultPreview, collapse_bands: bool) -> None:
        """If `collapse_bands`, each group starts as a band whose height is proportional to its row count."""
        self.collapse_animation.stop()
        self._set_band_expansion(0.0)
        self._result_model.set_preview(preview)
        metrics = self.fontMetrics()
        self.text_widths = []
        for index in range(len(preview.headers)):
            # Numbers beside bars must not be elided, so every one of them counts.
            rows = preview.rows if index in preview.chart_values else preview.rows[:MAX_MEASURED_ROWS]
            longest_text = max((_format_cell(row[index]) for row in rows), key=len)
            self.text_widths.append(min(MAX_TEXT_WIDTH_PIXELS, metrics.horizontalAdvance(longest_text) + 12))
        self._fit_columns()
        self.scrollTo(self._result_model.index(0, min(preview.chart_values, default=0)))
        if collapse_bands and preview.group_sizes:
            self.collapse_animation.start()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _fit_columns(self) -> None:
        """Give each column the width of its text, and divide the remaining width among the bars."""
        charted_indices, header = self.preview.chart_values, self.horizontalHeader()
        widths = [
            max(
                text_width + 2 * CELL_PADDING_PIXELS + MIN_BAR_AREA_PIXELS * (index in charted_indices),
                min(MAX_TEXT_WIDTH_PIXELS, header.sectionSizeHint(index) + CELL_PADDING_PIXELS),
            )
            for index, text_width in enumerate(self.text_widths)
        ]
        stretched_indices = charted_indices or range(len(widths))
        extra_width = max(0, self.viewport().width() - sum(widths)) // max(1, len(stretched_indices))
        for index, width in enumerate(widths):
            self.setColumnWidth(index, width + extra_width * (index in stretched_indices))

    def _set_band_expansion(self, fraction: float) -> None:
        sizes = self.preview.group_sizes[:MAX_ANIMATED_ROWS]
        for row, size in enumerate(sizes):
            band_height = max(ROW_HEIGHT_PIXELS, self.viewport().height() * size / sum(sizes))
            self.setRowHeight(row, round(ROW_HEIGHT_PIXELS + fraction * (band_height - ROW_HEIGHT_PIXELS)))
