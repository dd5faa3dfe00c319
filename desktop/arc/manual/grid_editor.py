"""The editable grid, with a margin of cells into which a selection can extend."""

import numpy as np
import pygame
from PySide6.QtCore import QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QAction, QKeyEvent, QMouseEvent

from desktop.arc.grids.rendering import compute_cell_size, draw_grid, draw_grid_lines, draw_selection
from desktop.style.theme_manager import theme_manager
from desktop.widgets.base.canvas import PygameCanvas
from engine.arc.tasks import MAX_SIDE, Grid

type Cell = tuple[int, int]
MARGIN_CELLS, BORDER_PIXELS = 2, 4
OFFSETS_BY_ARROW_KEY = {
    Qt.Key.Key_Up: (-1, 0),
    Qt.Key.Key_Down: (1, 0),
    Qt.Key.Key_Right: (0, 1),
    Qt.Key.Key_Left: (0, -1),
}


def create_box_mask(first: Cell, second: Cell) -> np.ndarray:
    mask = np.zeros((MAX_SIDE, MAX_SIDE), bool)
    (top, bottom), (left, right) = map(sorted, zip(first, second, strict=True))
    mask[top : bottom + 1, left : right + 1] = True
    return mask


def create_empty_mask() -> np.ndarray:
    return np.zeros((MAX_SIDE, MAX_SIDE), bool)


class GridEditor(PygameCanvas):
    """A drag selects a rectangle or, if `brush_color` is set, the cells that it crosses."""

    # Arguments: the dragged mask, the last cell, and whether Shift or Ctrl was held.
    drag_finished = Signal(object, object, bool)
    # Argument: the mask selected by keyboard.
    cells_selected = Signal(object)
    # Argument: the key's index in OFFSETS_BY_ARROW_KEY.
    move_requested = Signal(int)

    def __init__(self, show_digits_action: QAction) -> None:
        super().__init__()
        self.setMinimumSize(200, 200)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.grid: Grid = np.zeros((1, 1), np.int8)
        self.selection_mask = create_empty_mask()
        self.mismatch_mask: np.ndarray | None = None
        # The color that a drag paints, or None if a drag selects.
        self.brush_color: int | None = None
        self._show_digits_action = show_digits_action
        self._drag_mask: np.ndarray | None = None
        self._anchor_cell = self._current_cell = 0, 0
        self._is_additive = False
        show_digits_action.toggled.connect(lambda: self.update())
        theme_manager.theme_changed.connect(self.request_repaint)

    def show_grid(self, grid: Grid, selection: np.ndarray, mismatch_mask: np.ndarray | None = None) -> None:
        self.grid, self.selection_mask, self.mismatch_mask = grid, selection, mismatch_mask
        self.update()

    def create_grid_mask(self) -> np.ndarray:
        return create_box_mask((0, 0), (self.grid.shape[0] - 1, self.grid.shape[1] - 1))

    def get_cell_center(self, cell: Cell) -> QPoint:
        (left, top), cell_size = self._compute_geometry()
        return (
            QPointF(left + (cell[1] + 0.5) * cell_size, top + (cell[0] + 0.5) * cell_size) / self.devicePixelRatioF()
        ).toPoint()

    def draw_surface(self, surface: pygame.Surface) -> None:
        (corner, cell_size), (rows, columns) = self._compute_geometry(), self._shape_with_margin
        grid, selection = self.grid, self.selection_mask
        if self._drag_mask is not None and self.brush_color is not None:
            grid = np.where(self._drag_mask[: grid.shape[0], : grid.shape[1]], self.brush_color, grid)
        elif self._drag_mask is not None:
            selection = self._drag_mask | (selection & self._is_additive)
        surface.fill(theme_manager.theme.panel)
        surface.fill(theme_manager.theme.raised, (corner, (columns * cell_size, rows * cell_size)))
        draw_grid_lines(surface, self._shape_with_margin, corner, cell_size, theme_manager.theme.border)
        draw_grid(surface, grid, corner, cell_size, self._show_digits_action.isChecked(), self.mismatch_mask)
        draw_selection(surface, selection[:rows, :columns], corner, cell_size)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        self._is_additive = bool(
            event.modifiers() & (Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier)
        )
        cell = self._get_cell_at(event.position())
        if cell == self._clamp_cell(cell):
            self._anchor_cell = self._current_cell = cell
            self._drag_mask = create_box_mask(cell, cell)
            self.update()
        else:
            self.drag_finished.emit(create_empty_mask(), None, self._is_additive)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (
            self._drag_mask is None
            or (cell := self._clamp_cell(self._get_cell_at(event.position()))) == self._current_cell
        ):
            return
        if self.brush_color is None:
            self._drag_mask = create_box_mask(self._anchor_cell, cell)
        else:
            # A fast drag reports few points, so the cells between them are interpolated.
            crossed_cells = np.linspace(
                self._current_cell, cell, 1 + np.abs(np.subtract(cell, self._current_cell)).max()
            )
            self._drag_mask[tuple(crossed_cells.round().astype(int).T)] = True
        self._current_cell = cell
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._drag_mask is not None and event.button() == Qt.MouseButton.LeftButton:
            drag_mask, self._drag_mask = self._drag_mask, None
            self.drag_finished.emit(drag_mask, self._current_cell, self._is_additive)
            self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Shift+arrow extends the selection, Ctrl+arrow moves a single-cell selection, and an arrow moves cells."""
        if event.key() not in OFFSETS_BY_ARROW_KEY:
            event.ignore()
            return
        key, modifiers = Qt.Key(event.key()), event.modifiers()
        is_extending = bool(modifiers & Qt.KeyboardModifier.ShiftModifier)
        if is_extending or modifiers & Qt.KeyboardModifier.ControlModifier:
            self._current_cell = self._clamp_cell(
                (
                    self._current_cell[0] + OFFSETS_BY_ARROW_KEY[key][0],
                    self._current_cell[1] + OFFSETS_BY_ARROW_KEY[key][1],
                )
            )
            self._anchor_cell = self._clamp_cell(self._anchor_cell) if is_extending else self._current_cell
            self.cells_selected.emit(create_box_mask(self._anchor_cell, self._current_cell))
        else:
            self.move_requested.emit(list(OFFSETS_BY_ARROW_KEY).index(key))

    @property
    def _shape_with_margin(self) -> Cell:
        return min(MAX_SIDE, self.grid.shape[0] + MARGIN_CELLS), min(MAX_SIDE, self.grid.shape[1] + MARGIN_CELLS)

    def _compute_geometry(self) -> tuple[Cell, int]:
        """Return the top left corner and the cell size, in surface pixels."""
        (width, height), (rows, columns) = (
            self.map_to_surface(QPointF(self.width(), self.height())),
            self._shape_with_margin,
        )
        cell_size = int(
            compute_cell_size(
                self._shape_with_margin, width - 2 * BORDER_PIXELS, height - 2 * BORDER_PIXELS, self.devicePixelRatioF()
            )
        )
        return (int(width - columns * cell_size) // 2, int(height - rows * cell_size) // 2), cell_size

    def _get_cell_at(self, point: QPointF) -> Cell:
        ((left, top), cell_size), (x, y) = self._compute_geometry(), self.map_to_surface(point)
        return int((y - top) // cell_size), int((x - left) // cell_size)

    def _clamp_cell(self, cell: Cell) -> Cell:
        return min(max(cell[0], 0), self._shape_with_margin[0] - 1), min(
            max(cell[1], 0), self._shape_with_margin[1] - 1
        )
