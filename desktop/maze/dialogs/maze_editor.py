"""The maze editor."""

import pygame
from PySide6.QtWidgets import QWidget

from desktop.maze.dialogs.grid_editor import EditorCanvas, EditorConfig, GridEditorDialog
from desktop.maze_widgets.rendering.renderer import MazeRenderer
from desktop.style.theme_manager import theme_manager
from desktop.widgets.base.dialogs import ask_save_path
from engine.maze.editing import clear_maze, paint_cell
from engine.maze.rules import DOOR, FLOOR, GOAL, KEY, MAX_SIDE, START, WALL, Cell, Maze
from engine.maze.text_format import format_maze, parse_maze
from engine.runs.atomic_io import write_text_atomic

EDITOR_CONFIG = EditorConfig(
    title="Maze editor",
    noun="maze",
    caption="Drag to paint, or use the arrow keys and Space; the right button erases. Blue is a shortest route.",
    brush_names={WALL: "Wall", FLOOR: "Floor", START: "Start", GOAL: "Goal", KEY: "Key", DOOR: "Door"},
    eraser_kind=FLOOR,
    max_side=MAX_SIDE,
    paint_cell=paint_cell,
    clear_grid=clear_maze,
)


def save_maze_as(maze: Maze, parent: QWidget) -> bool:
    if path := ask_save_path(parent, "Save maze", "maze", "txt"):
        write_text_atomic(path, format_maze(maze))
    return path is not None


class _MazeCanvas(EditorCanvas[Maze]):
    shortest_route: tuple[Cell, ...] = ()

    def show_grid(self, grid: Maze) -> None:
        self.maze = grid
        super().show_grid(grid)

    def draw_grid(self, surface: pygame.Surface, renderer: MazeRenderer) -> None:
        renderer.draw_frame(surface, None, frozenset(), None)
        renderer.draw_path(surface, self.shortest_route[:-1], theme_manager.theme.accent)


class MazeEditorDialog(GridEditorDialog[Maze]):
    canvas: _MazeCanvas

    def __init__(self, maze: Maze, parent: QWidget) -> None:
        super().__init__((maze,), _MazeCanvas(), EDITOR_CONFIG, parent)
        self.show_grids(self.grids, 0)

    @property
    def maze(self) -> Maze:
        return self.grid

    def validate_grids(self) -> str:
        self.canvas.shortest_route = ()
        route = parse_maze(format_maze(self.maze)).shortest_route
        self.canvas.shortest_route = tuple(position.cell for position in route)
        return f"Ready. The shortest route takes {len(route):,} steps."

    def write_grids(self) -> bool:
        return save_maze_as(self.maze, self)
