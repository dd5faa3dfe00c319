"""Infers the current walls and objects of a maze from an observation, since the user can move them."""

from functools import lru_cache

import numpy as np

from engine.maze.env import CELL_COLORS, PLAYER_IN_DOORWAY_COLOR
from engine.maze.rules import DOOR, FLOOR, GOAL, KEY, START, WALL, Maze

KINDS_BY_COLOR = {CELL_COLORS[kind]: kind for kind in (WALL, FLOOR, GOAL, KEY, DOOR)} | {PLAYER_IN_DOORWAY_COLOR: DOOR}


def infer_edited_maze(maze: Maze, observation: np.ndarray) -> Maze:
    """Return `maze` with its walls and objects where `observation` shows them, or `maze` itself if none has moved."""
    changed_indices = {index // 3 for index in np.flatnonzero(observation != _render_colors(maze)).tolist()}
    cells = [divmod(index, maze.shape[1]) for index in changed_indices]
    # None stands for the player, which hides its cell.
    kinds = {cell: KINDS_BY_COLOR.get(tuple(observation[cell].tolist())) for cell in cells}
    is_goal_hidden = maze.goal in kinds and GOAL not in kinds.values()
    edited = maze
    for cell, visible_kind in kinds.items():
        kind = visible_kind or (GOAL if is_goal_hidden else FLOOR)
        # The start has the color of the floor, and a key that is on no other cell has been taken.
        is_unchanged = kind == FLOOR and (maze[cell] == START or (maze[cell] == KEY and KEY not in kinds.values()))
        if kind != maze[cell] and not is_unchanged:
            edited = edited.replace_cell(cell, kind)
    return edited


@lru_cache(4)
def _render_colors(maze: Maze) -> np.ndarray:
    return np.array([[CELL_COLORS[kind] for kind in row] for row in maze.rows], np.uint8)
