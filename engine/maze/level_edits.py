"""Moves a wall or an object of a maze or of MiniGrid in the middle of an episode."""

from typing import Any

from engine.errors import InputError
from engine.maze.rules import DOOR, FLOOR, GOAL, KEY, OFFSETS, START, WALL, Cell, Maze, Position

MAZE_OBJECT_NAMES = {WALL: "a wall", DOOR: "a door", GOAL: "the goal", KEY: "the key", START: "the start"}


def move_maze_object(maze: Maze, position: Position, source: Cell, target: Cell) -> Maze:
    """Return `maze` after the move, with the player at `position`, or raise InputError with the reason."""
    _check_cells(source, target, position.cell, maze.shape)
    if position.has_key and KEY in (maze[source], maze[target]):
        raise InputError("The agent has taken the key, so the key's cell cannot be changed.")
    if maze[source] in (FLOOR, START):
        raise InputError("There is nothing to move on that cell. Move a wall, the key, a door or the goal.")
    if maze[target] != FLOOR:
        raise InputError(f"That cell is not empty: it holds {MAZE_OBJECT_NAMES[maze[target]]}.")
    edited = maze.replace_cell(target, maze[source]).replace_cell(source, FLOOR)
    if not any(each.cell == edited.goal for each in edited.find_reachable_positions(position)):
        raise InputError("That would leave the agent no way to the goal.")
    if not edited.shortest_route:
        raise InputError("That would leave no way from the start to the goal.")
    return edited


def validate_minigrid_move(env: Any, source: Cell, target: Cell) -> None:
    """`env` is an unwrapped MiniGrid environment, whose own coordinates are (column, row)."""
    agent_cell, shape = (int(env.agent_pos[1]), int(env.agent_pos[0])), (env.grid.height, env.grid.width)
    _check_cells(source, target, agent_cell, shape)
    moved, occupant = env.grid.get(*source[::-1]), env.grid.get(*target[::-1])
    if moved is None:
        raise InputError("There is nothing to move on that cell. Move a wall or an object.")
    if occupant is not None:
        raise InputError(f"That cell is not empty: it holds the {occupant.color} {occupant.type}.")
    if moved.type == "wall":
        walls = {divmod(index, shape[1]) for index, each in enumerate(env.grid.grid) if each and each.type == "wall"}
        if not _is_enclosed(agent_cell, walls ^ {source, target}, shape):
            raise InputError("That wall keeps the agent inside the grid, so it cannot be moved.")


def move_minigrid_object(env: Any, source: Cell, target: Cell) -> None:
    validate_minigrid_move(env, source, target)
    old_position, new_position = source[::-1], target[::-1]
    moved = env.grid.get(*old_position)
    env.grid.set(*old_position, None)
    env.grid.set(*new_position, moved)
    moved.cur_pos = new_position
    # The GoTo and BabyAI tasks keep their own record of where a mission's objects are.
    if tuple(getattr(env, "target_pos", ())) == old_position:
        env.target_pos = new_position
    if hasattr(env, "update_objs_poss"):
        env.update_objs_poss()


def _check_cells(source: Cell, target: Cell, agent_cell: Cell, shape: tuple[int, int]) -> None:
    if not (_is_inside(source, shape) and _is_inside(target, shape)):
        raise InputError("That cell is outside the level.")
    if agent_cell in (source, target):
        raise InputError("The agent is standing on that cell.")


def _is_inside(cell: Cell, shape: tuple[int, int]) -> bool:
    return 0 <= cell[0] < shape[0] and 0 <= cell[1] < shape[1]


def _is_enclosed(origin: Cell, walls: set[Cell], shape: tuple[int, int]) -> bool:
    visited, stack = walls | {origin}, [origin]
    while stack:
        row, column = stack.pop()
        if not _is_inside((row, column), shape):
            return False
        neighbors = {(row + down, column + right) for down, right in OFFSETS} - visited
        visited |= neighbors
        stack += neighbors
    return True
