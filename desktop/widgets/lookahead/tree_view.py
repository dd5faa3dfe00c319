"""The lookahead tree: generated frames as thumbnails, left to right by depth. Zoom, pan and click."""

import math
from typing import NamedTuple

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QAction, QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from PySide6.QtWidgets import QWidget

from agents.lookahead_tree import LookaheadNode, LookaheadTree
from desktop.style.theme_manager import scale_pixels, theme_manager
from desktop.widgets.base.canvas import array_to_qimage
from desktop.widgets.base.factories import create_action
from desktop.widgets.lookahead.tree_layout import compute_node_rows

# A thumbnail's size as a fraction of its slot, and the range of slot sizes at zoom factor 1.
THUMBNAIL_SLOT_FRACTION = 0.8
FITTED_SLOT_RANGE_PIXELS = 26.0, 120.0
MAX_SLOT_PIXELS = 420.0
# The maximum row spacing, as a multiple of the slot size.
MAX_ROW_SPACING_RATIO = 1.9
CAPTION_HEIGHT_PIXELS = 13
# Thumbnails smaller than this many pixels per cell show only the cells around the player.
MIN_UNCROPPED_CELL_PIXELS = 4.0
CROP_SIZE_CELLS = 5
# The opacity of a node off the chosen branch.
UNCHOSEN_NODE_OPACITY = 0.68
AXIS_HEIGHT_PIXELS = 18
ALIGN_CENTER = Qt.AlignmentFlag.AlignCenter
# A node within the viewport: its index, the node and its rectangle.
type VisibleNode = tuple[int, LookaheadNode, QRectF]


class TreeGeometry(NamedTuple):
    """The center of the root node, the column and row spacing, and the thumbnail size, in pixels."""

    origin: QPointF
    column_spacing: float
    row_spacing: float
    thumbnail_size: int


class LookaheadTreeView(QWidget):
    # Argument: the node's index, or -1 for no selection.
    node_selected = Signal(int)
    # The position of an edge's bend, as a fraction of the distance from parent to child.
    edge_bend_fraction = 0.5
    # If true, the first and last columns touch the sides of the view, which maximizes the edge length.
    is_stretched = False
    # The space reserved for captions: to the right of the last column, and below each row where the height allows.
    right_margin_pixels = caption_space_pixels = 0

    def __init__(self) -> None:
        super().__init__()
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(220, 120)
        self.tree: LookaheadTree | None = None
        self.selected_index = -1
        self.zoom_factor = 1.0
        # Shown where there is no tree, or only a root.
        self.placeholder_text = ""
        self._node_rows: list[int] = []
        self._atlas = QImage()
        self._column_count = 1
        self._pan_offset = QPointF()
        self._press_position: QPointF | None = None
        self._is_dragging = False
        self._pressed_index = -1
        theme_manager.theme_changed.connect(self.update)

    def show_tree(self, tree: LookaheadTree | None, depth: int = 0) -> None:
        """Space is reserved for `depth` levels, so that the scale is constant between successive trees."""
        self.tree = tree
        if tree:
            self._node_rows = compute_node_rows(tree.nodes)
            self._column_count = max(depth, *(node.depth for node in tree.nodes)) + 1
            self._atlas = array_to_qimage(tree.images.reshape(-1, *tree.images.shape[2:]))
        self.update()

    def scale_zoom(self, factor: float, anchor: QPointF | None = None) -> None:
        if not self.tree:
            return
        anchor = anchor or self.get_node_rect(max(self.selected_index, 0)).center()
        origin, *_, thumbnail_size = self._compute_geometry()
        factor = max(min(factor, THUMBNAIL_SLOT_FRACTION * MAX_SLOT_PIXELS / thumbnail_size), 0.15 / self.zoom_factor)
        self.zoom_factor *= factor
        self._pan_offset += anchor + (origin - anchor) * factor - self._compute_geometry().origin
        self.update()

    def reset_zoom(self) -> None:
        self.zoom_factor, self._pan_offset = 1.0, QPointF()
        self.update()

    def get_node_rect(self, index: int) -> QRectF:
        return self.compute_node_rects()[index]

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme_manager.theme.panel))
            if not self.tree or self._column_count == 1:
                painter.setPen(QColor(theme_manager.theme.muted))
                painter.drawText(
                    self.rect().adjusted(20, 0, -20, 0), ALIGN_CENTER | Qt.TextFlag.TextWordWrap, self.placeholder_text
                )
                return
            font = painter.font()
            font.setPixelSize(scale_pixels(11))
            painter.setFont(font)
            rects = self.compute_node_rects()
            self._draw_edges(painter, self.tree, rects)
            self._draw_nodes(painter, self.tree, rects)
            self._draw_axis(painter)
            if hidden_count := sum(not QRectF(self.rect()).intersects(rect) for rect in rects):
                self._draw_hint(painter, f"{hidden_count} more out of view: drag or zoom")

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.scale_zoom(1.0015 ** event.angleDelta().y(), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._press_position, self._is_dragging = event.position(), False
        # Select on press: during training, the tree has been replaced by the time of the release.
        rects = self.compute_node_rects() if self.tree and self._column_count > 1 else []
        self._pressed_index = next((index for index, rect in enumerate(rects) if rect.contains(event.position())), -1)
        if self._pressed_index >= 0:
            self.node_selected.emit(self._pressed_index)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._press_position is not None and (
            self._is_dragging or (event.position() - self._press_position).manhattanLength() > 4
        ):
            self._pan_offset += event.position() - self._press_position
            self._press_position, self._is_dragging = event.position(), True
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._press_position is not None and not self._is_dragging and self._pressed_index < 0:
            self.node_selected.emit(-1)
        self._press_position = None

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter toggles the selection of the root. The arrow keys move an existing selection."""
        offsets_by_key = {
            Qt.Key.Key_Left: (-1, 0),
            Qt.Key.Key_Right: (1, 0),
            Qt.Key.Key_Up: (0, -1),
            Qt.Key.Key_Down: (0, 1),
        }
        if self.tree and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.node_selected.emit(0 if self.selected_index < 0 else -1)
        elif self.tree and self.selected_index >= 0 and event.key() in offsets_by_key:
            depth_offset, row_offset = offsets_by_key[Qt.Key(event.key())]
            nodes, rows, selected = self.tree.nodes, self._node_rows, self.selected_index
            column_indices = [
                index for index, node in enumerate(nodes) if node.depth == nodes[selected].depth + depth_offset
            ]
            candidates = [
                index for index in column_indices if depth_offset or (rows[index] - rows[selected]) * row_offset > 0
            ]
            self.node_selected.emit(
                min(candidates, key=lambda index: abs(rows[index] - rows[selected]), default=selected)
            )
        else:
            event.ignore()

    def _compute_geometry(self) -> TreeGeometry:
        min_row, max_row = min(self._node_rows), max(self._node_rows)
        height, row_count = self.height() - scale_pixels(AXIS_HEIGHT_PIXELS), max_row - min_row + 1
        column_spacing = (self.width() - scale_pixels(self.right_margin_pixels)) / self._column_count
        min_slot_size, max_slot_size = FITTED_SLOT_RANGE_PIXELS
        slot_size = min(max(height / row_count, min_slot_size), max_slot_size, column_spacing)
        row_spacing = min(max(height / row_count, slot_size), MAX_ROW_SPACING_RATIO * slot_size)
        thumbnail_size, caption_space = THUMBNAIL_SLOT_FRACTION * slot_size, 0
        if row_spacing - scale_pixels(self.caption_space_pixels) >= THUMBNAIL_SLOT_FRACTION * min_slot_size:
            caption_space = scale_pixels(self.caption_space_pixels)
            thumbnail_size = min(thumbnail_size, row_spacing - caption_space)
        # Center the chosen branch, unless that would needlessly move another branch out of view.
        min_origin_y, max_origin_y = sorted((row_spacing * (0.5 - min_row), height - row_spacing * (0.5 + max_row)))
        origin_x = column_spacing / 2
        if self.is_stretched:
            origin_x = slot_size / 2
            column_spacing = (self.width() - slot_size) / max(1, self._column_count - 1)
        origin = (
            QPointF(origin_x, min(max(height / 2, min_origin_y), max_origin_y) - caption_space // 2) + self._pan_offset
        )
        return TreeGeometry(
            origin,
            column_spacing * self.zoom_factor,
            row_spacing * self.zoom_factor,
            max(2, round(thumbnail_size * self.zoom_factor)),
        )

    def compute_node_rects(self) -> list[QRectF]:
        assert self.tree
        origin, column_spacing, row_spacing, thumbnail_size = self._compute_geometry()
        x, y = origin.x() - thumbnail_size / 2, origin.y() - thumbnail_size / 2
        return [
            QRectF(round(x + node.depth * column_spacing), round(y + row * row_spacing), thumbnail_size, thumbnail_size)
            for node, row in zip(self.tree.nodes, self._node_rows, strict=True)
        ]

    def _draw_edges(self, painter: QPainter, tree: LookaheadTree, rects: list[QRectF]) -> None:
        theme = theme_manager.theme
        lines_by_style: dict[tuple[bool, bool], list[QLineF]] = {}
        edges = [
            (node.parent_index, index, node.is_chosen, node.is_from_replay)
            for index, node in enumerate(tree.nodes)
            if index
        ]
        for parent, child, is_chosen, is_from_replay in edges + [(*merge, False, False) for merge in tree.merge_edges]:
            start, end = rects[parent], rects[child]
            x, y, end_y = start.right(), start.center().y(), end.center().y()
            bend_x = round(x + self.edge_bend_fraction * (end.left() - x))
            lines = [
                QLineF(x, y, bend_x, y),
                QLineF(bend_x, y, bend_x, end_y),
                QLineF(bend_x, end_y, end.left(), end_y),
            ]
            lines_by_style.setdefault((is_chosen, is_from_replay), []).extend(
                lines if y != end_y else [QLineF(x, y, end.left(), y)]
            )
        for (is_chosen, is_from_replay), lines in sorted(lines_by_style.items()):
            color = theme.series_colors[1] if is_from_replay else theme.accent if is_chosen else theme.muted
            style = Qt.PenStyle.DotLine if is_from_replay else Qt.PenStyle.SolidLine
            painter.setPen(QPen(QColor(color), 3 if is_chosen else 1 + is_from_replay, style, Qt.PenCapStyle.FlatCap))
            painter.drawLines(lines)

    def _draw_nodes(self, painter: QPainter, tree: LookaheadTree, rects: list[QRectF]) -> None:
        theme, viewport = theme_manager.theme, QRectF(self.rect())
        visible_nodes = [
            (index, node, rects[index]) for index, node in enumerate(tree.nodes) if viewport.intersects(rects[index])
        ]
        self.draw_thumbnails(painter, tree, visible_nodes)
        outlines = [
            (theme.border, 1, [rect for _, node, rect in visible_nodes if not node.is_chosen]),
            (theme.accent, 2, [rect for _, node, rect in visible_nodes if node.is_chosen]),
            (theme.series_colors[1], 2, [rect for _, node, rect in visible_nodes if node.is_from_replay]),
            (
                theme.text,
                2,
                [rect.adjusted(-3, -3, 3, 3) for index, _, rect in visible_nodes if index == self.selected_index],
            ),
        ]
        for color, width, outline_rects in outlines:
            painter.setPen(QPen(QColor(color), width, j=Qt.PenJoinStyle.MiterJoin))
            painter.drawRects(outline_rects)
        self.draw_captions(painter, tree, visible_nodes, rects[0].width())

    def draw_thumbnails(self, painter: QPainter, tree: LookaheadTree, visible_nodes: list[VisibleNode]) -> None:
        _, rows, columns, _ = tree.images.shape
        thumbnail_size = self._compute_geometry().thumbnail_size
        is_cropped = thumbnail_size < MIN_UNCROPPED_CELL_PIXELS * max(rows, columns)
        for index, node, rect in visible_nodes:
            top, left, crop_rows, crop_columns = 0, 0, rows, columns
            if is_cropped and node.focus_cell:
                crop_rows, crop_columns = min(rows, CROP_SIZE_CELLS), min(columns, CROP_SIZE_CELLS)
                top = min(max(node.focus_cell[0] - crop_rows // 2, 0), rows - crop_rows)
                left = min(max(node.focus_cell[1] - crop_columns // 2, 0), columns - crop_columns)
            source = QRectF(left, index * rows + top, crop_columns, crop_rows)
            # Cells stay square.
            x, y = (
                thumbnail_size * (1 - length / max(crop_rows, crop_columns)) / 2 for length in (crop_columns, crop_rows)
            )
            painter.setOpacity(1.0 if node.is_chosen or index == self.selected_index else UNCHOSEN_NODE_OPACITY)
            painter.drawImage(rect.adjusted(x, y, -x, -y), self._atlas, source)
        painter.setOpacity(1.0)

    def draw_captions(
        self, painter: QPainter, tree: LookaheadTree, visible_nodes: list[VisibleNode], thumbnail_size: float
    ) -> None:
        raise NotImplementedError

    def _draw_axis(self, painter: QPainter) -> None:
        origin, column_spacing, *_ = self._compute_geometry()
        top = self.height() - scale_pixels(AXIS_HEIGHT_PIXELS)
        painter.fillRect(0, top, self.width(), scale_pixels(AXIS_HEIGHT_PIXELS), QColor(theme_manager.theme.panel))
        painter.setPen(QColor(theme_manager.theme.muted))
        for depth in range(0, self._column_count, math.ceil(scale_pixels(30) / column_spacing)):
            text_rect = QRectF(origin.x() + depth * column_spacing - 40, top, 80, scale_pixels(AXIS_HEIGHT_PIXELS))
            painter.drawText(text_rect, ALIGN_CENTER, self.format_depth(depth))

    def format_depth(self, depth: int) -> str:
        return f"+{depth}" if depth else "now"

    def _draw_hint(self, painter: QPainter, text: str) -> None:
        text_rect = painter.fontMetrics().boundingRect(text).adjusted(0, 0, 10, 4)
        text_rect.moveTo(self.width() - text_rect.width(), 0)
        painter.fillRect(text_rect, QColor(theme_manager.theme.raised))
        painter.drawText(text_rect, ALIGN_CENTER, text)


def create_zoom_actions(view: LookaheadTreeView) -> tuple[QAction, QAction, QAction]:
    """Return the actions that zoom out, zoom in and zoom to fit."""
    return (
        create_action(view, "Zoom out of the tree", lambda: view.scale_zoom(1 / 1.5), "Ctrl+-", icon_name="minus"),
        create_action(view, "Zoom in on the tree", lambda: view.scale_zoom(1.5), "Ctrl++", icon_name="plus"),
        create_action(view, "Fit the tree", view.reset_zoom, "Ctrl+0", icon_name="fit"),
    )
