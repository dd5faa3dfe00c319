"""An overview of a step's groups, since the table shows only the first of several long bands."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from desktop.style.theme_manager import set_scaled_height, theme_manager
from desktop.tables.grid.cell_highlights import get_band_color, get_group_color
from desktop.widgets.base.factories import format_tooltip
from engine.pluralization import format_count
from engine.tables.language.values import Value, read_cells

BAR_HEIGHT_PIXELS, UNDERLINE_PIXELS, TEXT_PADDING_PIXELS, MIN_LABEL_WIDTH_PIXELS = 24, 3, 5, 14
MAX_BAND_COUNT = 60


class Band(NamedTuple):
    group_id: int
    title: str
    row_count: int


def list_bands(value: Value | None) -> list[Band]:
    """Return the groups of `value` in display order, or none if there are too many to draw."""
    if not (value and (grouping := value.grouping) and value.size <= MAX_BAND_COUNT):
        return []
    group_ids = value.get_row_indices()
    keys = zip(*(read_cells(key, grouping.first_rows[group_ids]) for key in grouping.keys), strict=True)
    titles = [" ".join(", ".join(map(str, cells)).split())[:80] or "(blank)" for cells in keys]
    row_counts = np.bincount(grouping.members.group_ids)[group_ids]
    return list(map(Band, group_ids.tolist(), titles, row_counts.tolist(), strict=True))


class BandBar(QWidget):
    """One segment for each group, with a width proportional to its row count."""

    # Argument: the id of the group.
    band_clicked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.bands: list[Band] = []
        set_scaled_height(self, BAR_HEIGHT_PIXELS)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def compute_segment_rects(self) -> list[QRectF]:
        row_counts = [band.row_count for band in self.bands]
        scale = self.width() / max(1, sum(row_counts))
        return [
            QRectF((end - row_count) * scale, 0, row_count * scale, self.height())
            for row_count, end in zip(row_counts, accumulate(row_counts), strict=True)
        ]

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setPen(QColor(theme_manager.theme.text))
            metrics = painter.fontMetrics()
            for band, segment in zip(self.bands, self.compute_segment_rects(), strict=True):
                rect = segment.adjusted(0, 0, -min(1, segment.width() / 2), 0)
                painter.fillRect(rect, QColor(get_group_color(band.group_id)))
                painter.fillRect(rect.adjusted(0, 0, 0, -UNDERLINE_PIXELS), get_band_color(band.group_id))
                text_rect = rect.adjusted(TEXT_PADDING_PIXELS, 0, -TEXT_PADDING_PIXELS, -UNDERLINE_PIXELS)
                if (width := int(text_rect.width())) >= MIN_LABEL_WIDTH_PIXELS:
                    text = _describe_band(band)
                    if metrics.horizontalAdvance(text) > width:
                        text = metrics.elidedText(band.title, Qt.TextElideMode.ElideRight, width)
                    painter.drawText(text_rect, Qt.AlignmentFlag.AlignVCenter, text)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if band := self._find_band(event.position().x()):
            self.band_clicked.emit(band.group_id)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (band := self._find_band(event.pos().x())):
            QToolTip.showText(
                event.globalPos(), format_tooltip(f"{_describe_band(band)}\nClick to scroll to them."), self
            )
            return True
        return super().event(event)

    def _find_band(self, x: float) -> Band | None:
        segments = zip(self.bands, self.compute_segment_rects(), strict=True)
        return next((band for band, rect in segments if x < rect.right()), None)


def _describe_band(band: Band) -> str:
    return f"{band.title}: {format_count(band.row_count, 'row')}"
