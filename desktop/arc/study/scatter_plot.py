"""The scatter plot of the task map: one marker per task, selectable by pointer or arrow keys."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from desktop.arc.gallery.thumbnails import draw_thumbnail, get_thumbnail_size
from desktop.arc.grids.grid_strip import ALIGN_CENTER
from desktop.style.theme_manager import theme_manager
from engine.arc.tasks import Task

MARGIN_PIXELS, HIT_RADIUS_PIXELS = 14, 12
# The hover time that selects a marker, so that the pointer can cross other markers without selecting them.
HOVER_DELAY_MILLISECONDS = 180
# Qt measures angles in sixteenths of a degree.
FULL_CIRCLE_ANGLE = 360 * 16
DIRECTIONS_BY_ARROW_KEY = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}


class TaskMarker(NamedTuple):
    task: Task
    color: QColor
    is_solved: bool
    # If there are any, the marker is divided into equal sectors of `color` and these.
    other_colors: tuple[QColor, ...] = ()


class TaskScatterPlot(QWidget):
    # Argument of both: the marker index.
    marker_selected, marker_activated = Signal(int), Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(260, 160)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.markers: Sequence[TaskMarker] = ()
        self.placeholder_text = ""
        self.hovered_index: int | None = None
        self._points = np.zeros((0, 2))
        self._selected_index: int | None = None
        self._neighbors: Sequence[int] = ()
        self._hover_timer = QTimer(self, singleShot=True, interval=HOVER_DELAY_MILLISECONDS)
        self._hover_timer.timeout.connect(
            lambda: self.hovered_index is not None and self.marker_selected.emit(self.hovered_index)
        )

    def show_markers(self, markers: Sequence[TaskMarker], points: Sequence[Sequence[float]]) -> None:
        """Show `markers` at `points`, which lie in the unit square."""
        self.markers, self._points, self.hovered_index = markers, np.reshape(points, (-1, 2)), None
        self.highlight_markers(None, ())

    def highlight_markers(self, selected_index: int | None, neighbors: Sequence[int]) -> None:
        self._selected_index, self._neighbors = selected_index, neighbors
        self.update()

    def compute_marker_positions(self) -> np.ndarray:
        return MARGIN_PIXELS + self._points * (self.width() - 2 * MARGIN_PIXELS, self.height() - 2 * MARGIN_PIXELS)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, points = theme_manager.theme, [QPointF(x, y) for x, y in self.compute_marker_positions().tolist()]
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(theme.muted))
            if not points:
                painter.drawText(
                    self.rect().adjusted(20, 0, -20, 0), ALIGN_CENTER | Qt.TextFlag.TextWordWrap, self.placeholder_text
                )
                return
            radius = float(np.clip((self.width() * self.height() / len(points)) ** 0.5 / 7, 2, 7))
            for neighbor in self._neighbors:
                painter.drawLine(points[self._selected_index or 0], points[neighbor])
            for is_solved in (False, True):
                painter.setPen(QPen(QColor(theme.text), 1.3) if is_solved else QPen(Qt.PenStyle.NoPen))
                marker_radius = radius * (1.25 if is_solved else 0.85)
                for marker, point in zip(self.markers, points, strict=True):
                    if marker.is_solved == is_solved:
                        _draw_marker(painter, marker, point, marker_radius)
            painter.setBrush(Qt.BrushStyle.NoBrush)
            for outlined_index, color in ((self.hovered_index, theme.muted), (self._selected_index, theme.text)):
                if outlined_index is not None:
                    painter.setPen(QPen(QColor(color), 2))
                    painter.drawEllipse(points[outlined_index], radius + 5, radius + 5)
            if self.hovered_index is not None:
                task = self.markers[self.hovered_index].task
                draw_thumbnail(
                    painter, self._compute_thumbnail_rect(points[self.hovered_index]), task, "", is_selected=True
                )

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._set_hovered_index(self._find_marker_at(event.position()))

    def leaveEvent(self, event: QEvent) -> None:
        self._set_hovered_index(None)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if (
            event.button() == Qt.MouseButton.LeftButton
            and (marker_index := self._find_marker_at(event.position())) is not None
        ):
            self.marker_activated.emit(marker_index)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._selected_index is not None and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.marker_activated.emit(self._selected_index)
        elif self._selected_index is not None and (direction := DIRECTIONS_BY_ARROW_KEY.get(Qt.Key(event.key()))):
            offsets = self.compute_marker_positions() - self.compute_marker_positions()[self._selected_index]
            forward_distances, lateral_distances = offsets @ direction, np.abs(offsets @ direction[::-1])
            if (forward_distances > 0).any():
                self.marker_selected.emit(
                    int(np.where(forward_distances > 0, forward_distances + 2 * lateral_distances, np.inf).argmin())
                )
        else:
            event.ignore()

    def _find_marker_at(self, point: QPointF) -> int | None:
        distances = np.hypot(*(self.compute_marker_positions() - (point.x(), point.y())).T)
        return int(distances.argmin()) if distances.min(initial=np.inf) <= HIT_RADIUS_PIXELS else None

    def _set_hovered_index(self, marker_index: int | None) -> None:
        if marker_index != self.hovered_index:
            self.hovered_index = marker_index
            self.setCursor(Qt.CursorShape.ArrowCursor if marker_index is None else Qt.CursorShape.PointingHandCursor)
            self._hover_timer.start()
            self.update()

    def _compute_thumbnail_rect(self, point: QPointF) -> QRect:
        x, y, size = round(point.x()), round(point.y()), get_thumbnail_size()
        left = (
            x + MARGIN_PIXELS if x + MARGIN_PIXELS + size.width() < self.width() else x - MARGIN_PIXELS - size.width()
        )
        return QRect(
            left,
            min(max(1, y - size.height() // 2), self.height() - size.height()),
            size.width(),
            size.height() - 6,
        )


def _draw_marker(painter: QPainter, marker: TaskMarker, center: QPointF, radius: float) -> None:
    outline_pen, sector_angle = painter.pen(), FULL_CIRCLE_ANGLE // (1 + len(marker.other_colors))
    bounds = QRectF(center.x() - radius, center.y() - radius, 2 * radius, 2 * radius)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(marker.color)
    painter.drawEllipse(bounds)
    for index, color in enumerate(marker.other_colors):
        painter.setBrush(color)
        painter.drawPie(bounds, FULL_CIRCLE_ANGLE // 4 + index * sector_angle, sector_angle)
    painter.setPen(outline_pen)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawEllipse(bounds)
