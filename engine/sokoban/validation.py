"""Checks that a level is playable. Whether it has a solution is not decided here."""

from collections.abc import Callable

from engine.errors import InputError
from engine.maze.character_grid import Cell
from engine.pluralization import format_count
from engine.sokoban.rules import BOX, BOXES, MAX_SIDE, PLAYERS, TARGET, TARGETS, WALL, Level


def format_cell(cell: Cell) -> str:
    return f"row {cell[0] + 1}, column {cell[1] + 1}"


def validate_level(level: Level, format_position: Callable[[Cell], str] = format_cell) -> None:
    """Raise InputError with the first reason that `level` cannot be played. `format_position` names a cell in it."""
    if max(level.shape) > MAX_SIDE:
        raise InputError(f"The level is {level.shape[0]}x{level.shape[1]}; the limit is {MAX_SIDE}x{MAX_SIDE} cells.")
    players = level.find_cells(PLAYERS)
    if not players:
        raise InputError("The level has no player (@).")
    if len(players) > 1:
        first, second = map(format_position, players[:2])
        raise InputError(f"There is a second player at {second}; the first is at {first}.")
    region = level.find_region(players)
    if gap := min(filter(level.is_on_edge, region), default=None):
        raise InputError(f"The walls do not enclose the player, who can leave at {format_position(gap)}.")
    box_count, target_count = level.count_cells(BOXES), level.count_cells(TARGETS)
    if not box_count:
        raise InputError("The level has no box ($).")
    if box_count != target_count:
        raise InputError(
            f"The level has {box_count} box{'' if box_count == 1 else 'es'} and "
            f"{format_count(target_count, 'target')}, but needs one target for each box."
        )
    if level.is_solved:
        raise InputError("Every box is already on a target.")
    for cell in level.find_cells(BOX + TARGET):
        if cell not in region:
            name = "box" if level[cell] == BOX else "target"
            raise InputError(f"The {name} at {format_position(cell)} is walled off from the player.")


def find_cornered_boxes(level: Level) -> list[Cell]:
    """Return the boxes that are off target in a corner, each of which makes `level` unsolvable."""
    return [
        (row, column)
        for row, column in level.find_cells(BOX)
        if WALL in (level[row - 1, column], level[row + 1, column])
        and WALL in (level[row, column - 1], level[row, column + 1])
    ]
