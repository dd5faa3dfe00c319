"""A pygame canvas that shows a grid and tracks the cell under the pointer."""

import pygame
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt

from desktop.maze_widgets.rendering.renderer import MazeRenderer
from desktop.style.theme_manager import theme_manager
from desktop.widgets.base.canvas import PygameCanvas
from engine.maze.rules import OFFSETS, Action, Cell, Maze

ACTIONS_BY_ARROW_KEY = {
    Qt.Key.Key_Up: Action.UP,
    Qt.Key.Key_Down: Action.DOWN,
    Qt.Key.Key_Left: Action.LEFT,
    Qt.Key.Key_Right: Action.RIGHT,
}


class GridCanvas(PygameCanvas):
    def __init__(self) -> None:
        super().__init__()
        self.setMouseTracking(True)
        self.setMinimumSize(200, 200)
        self.maze: Maze | None = None
        self.hovered_cell: Cell | None = None
        self._renderer: MazeRenderer | None = None
        self._renderer_arguments: object = None
        theme_manager.theme_changed.connect(self.request_repaint)

    def get_renderer(
        self, surface: pygame.Surface, shape: tuple[int, int], maze: Maze | None = None, has_sidebar: bool = False
    ) -> MazeRenderer:
        """`maze` overrides the attribute of that name."""
        theme, pixel_ratio = theme_manager.theme, self.devicePixelRatioF() * theme_manager.text_scale
        arguments = maze or self.maze, shape, surface.get_size(), theme, pixel_ratio, has_sidebar
        if self._renderer is None or arguments != self._renderer_arguments:
            self._renderer, self._renderer_arguments = MazeRenderer(*arguments), arguments
        return self._renderer

    def get_cell_at(self, point: QPointF) -> Cell | None:
        return self._renderer.get_cell_at(*self.map_to_surface(point)) if self._renderer else None

    def get_cell_center(self, cell: Cell) -> QPoint:
        assert self._renderer
        return (QPointF(*self._renderer.get_cell_center(cell)) / self.devicePixelRatioF()).toPoint()

    def set_hovered_cell(self, cell: Cell | None) -> None:
        if cell != self.hovered_cell:
            self.hovered_cell = cell
            self.update()

    def move_cursor(self, direction: Action, shape: tuple[int, ...], default_cell: Cell) -> None:
        """Move the cursor one cell in `direction`, from `hovered_cell` or, if that is None, from `default_cell`."""
        (row, column), (down, right) = self.hovered_cell or default_cell, OFFSETS[direction]
        self.set_hovered_cell(((row + down) % shape[0], (column + right) % shape[1]))

    def leaveEvent(self, event: QEvent) -> None:
        self.set_hovered_cell(None)
