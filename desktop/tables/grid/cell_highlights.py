"""The rows and cells that a step highlights, their colors, and the legend."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from desktop.style.theme_manager import (
    blend_colors,
    scale_pixels,
    theme_manager,
)
from engine.tables.language.derived_columns import DerivedColumn
from engine.tables.language.interpreter import Step
from engine.tables.language.values import Value
from engine.tables.model.columns import ValueType
from engine.tables.model.row_sets import RowSet, to_mask
from engine.tables.model.table import Table

ROW_PLAIN, ROW_KEPT, ROW_DROPPED, ROW_UNUSED, ROW_TOTAL = range(5)


class CellHighlights:
    """Highlight state as arrays with one entry per row. If `step` is None, data rows are ROW_PLAIN."""

    def __init__(self, table: Table, step: Step | None) -> None:
        def create_mask(rows: int) -> np.ndarray:
            return to_mask(rows, table.size)

        # The columns that the step read.
        self.column_indices = [column.index for column in step.table_columns] if step else []
        self.row_states = np.full(table.size, ROW_UNUSED if step else ROW_PLAIN, np.uint8)
        self.row_states[table.length :] = ROW_TOTAL
        # Within those columns: the cells that it read, and the cells that form its result.
        self.used_mask = create_mask((step.used_cell_rows if step.column else step.input_rows) if step else 0)
        self.result_mask = create_mask(step.result.rows if step and _has_table_cells(step.result) else 0)
        self._value = step.result if step else None
        # For groups, the id of each row's group, which selects its color.
        self.group_ids: np.ndarray | None = None
        if step:
            self.row_states[create_mask(step.input_rows)] = ROW_DROPPED
            self.row_states[create_mask(_get_kept_rows(step))] = ROW_KEPT
            if grouping := step.result.grouping:
                self.group_ids = np.zeros(table.size, np.int32)
                self.group_ids[grouping.members.indices] = grouping.members.group_ids

    @property
    def column_index(self) -> int | None:
        """The column to scroll to."""
        return self.column_indices[-1] if self.column_indices else None

    def order_rows(self, rows: np.ndarray | range, is_user_sorted: bool) -> np.ndarray | range:
        """Return `rows` in bands if the result has groups, or else in the result's order unless `is_user_sorted`."""
        value = self._value
        if value and value.grouping:
            # Rows in no group come last. Small integers are sorted in linear time.
            positions = (value.get_group_positions() % (value.size + 1)).astype(np.min_scalar_type(value.size))
            rows = _to_array(rows)
            return rows[np.argsort(positions[rows], kind="stable")]
        if value and value.is_sorted and not is_user_sorted:
            rows, sorted_rows = _to_array(rows), value.get_row_indices()
            sorted_rows = sorted_rows[np.isin(sorted_rows, rows, kind="table")]
            return np.concatenate([sorted_rows, rows[~to_mask(value.rows, len(self.row_states))[rows]]])
        return rows

    def find_first_highlighted_row(self, displayed_rows: np.ndarray | range) -> int | None:
        """Return the index in `displayed_rows` to scroll to, or None if none of them is highlighted."""
        for row_mask in (self.result_mask, self.row_states == ROW_KEPT, self.row_states == ROW_DROPPED):
            displayed_mask = row_mask if isinstance(displayed_rows, range) else row_mask[displayed_rows]
            if displayed_mask.any():
                return int(displayed_mask.argmax())
        return None


def _to_array(rows: np.ndarray | range) -> np.ndarray:
    return np.arange(len(rows)) if isinstance(rows, range) else rows


def _has_table_cells(value: Value) -> bool:
    columns = value.columns or (value.column,)
    return all(column and not isinstance(column, DerivedColumn) for column in columns)


def _get_kept_rows(step: Step) -> RowSet:
    if step.result.type in (ValueType.ROWS, ValueType.GROUPS):
        return step.result.table_rows
    # These test which rows of their first argument are in their second.
    if step.function.name in ("share", "all"):
        first, second = (argument.table_rows for argument in step.arguments if isinstance(argument, Value))
        return first & second
    return step.input_rows


def get_group_color(group_id: int) -> str:
    colors = theme_manager.theme.series_colors
    return colors[group_id % len(colors)]


def get_band_color(group_id: int) -> QColor:
    return blend_colors(theme_manager.theme.panel, get_group_color(group_id), 0.2)


class CellColors(NamedTuple):
    background: QColor
    foreground: QColor


class HighlightPalette:
    """The current theme's colors for each row state and cell highlight."""

    def __init__(self) -> None:
        theme = theme_manager.theme
        panel, text = QColor(theme.panel), QColor(theme.text)
        self.row_colors = {
            ROW_PLAIN: CellColors(panel, text),
            ROW_KEPT: CellColors(blend_colors(theme.panel, theme.good, 0.18), text),
            ROW_DROPPED: CellColors(blend_colors(theme.panel, theme.muted, 0.11), QColor(theme.muted)),
            ROW_UNUSED: CellColors(panel, blend_colors(theme.panel, theme.muted, 0.7)),
            ROW_TOTAL: CellColors(QColor(theme.border), QColor(theme.muted)),
        }
        self.band_colors = [CellColors(get_band_color(index), text) for index in range(len(theme.series_colors))]
        self.result_colors = CellColors(QColor(theme.accent), QColor(theme.on_accent))
        self.used_outline_color = QColor(theme.accent)
        self.grid_line_color = blend_colors(theme.panel, theme.border, 0.6)


class HighlightLegend(QWidget):
    has_bands = False

    def sizeHint(self) -> QSize:
        return QSize(200, scale_pixels(20))

    def paintEvent(self, event: QPaintEvent) -> None:
        palette, left = HighlightPalette(), 1.0
        kept_name, kept_colors = (
            ("Group", palette.band_colors[0]) if self.has_bands else ("Kept", palette.row_colors[ROW_KEPT])
        )
        entries = {
            kept_name: (kept_colors, palette.grid_line_color),
            "Dropped": (palette.row_colors[ROW_DROPPED], palette.grid_line_color),
            "Not in input": (palette.row_colors[ROW_UNUSED], palette.grid_line_color),
            "Cell used": (palette.row_colors[ROW_PLAIN], palette.used_outline_color),
            "Result": (palette.result_colors, palette.used_outline_color),
        }
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.scale(theme_manager.text_scale, theme_manager.text_scale)
            font = painter.font()
            font.setPixelSize(12)
            painter.setFont(font)
            for name, (colors, outline_color) in entries.items():
                swatch = QRectF(left + 0.5, 2.5, 24, 15)
                painter.setPen(outline_color)
                painter.setBrush(colors.background)
                painter.drawRoundedRect(swatch, 3, 3)
                painter.setPen(colors.foreground)
                painter.drawText(swatch, Qt.AlignmentFlag.AlignCenter, "ab")
                painter.setPen(QColor(theme_manager.theme.muted))
                painter.drawText(QRectF(left + 30, 0, 200, 20), Qt.AlignmentFlag.AlignVCenter, name)
                left += 44 + painter.fontMetrics().horizontalAdvance(name)
