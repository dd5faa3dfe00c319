"""Changes to a level that are not moves: the editor's brushes, and moving an object during an episode."""

from dataclasses import replace

from engine.errors import InputError
from engine.maze.character_grid import Cell
from engine.sokoban.rules import BOX, BOXES, CELL_NAMES, FLOOR, PLAYER, PLAYERS, TARGET, VACANT_CELLS, WALL, Level

MIN_ROOM_SHAPE = 3, 5


def paint_cell(level: Level, cell: Cell, kind: str) -> Level:
    """A target combines with a box or the player. Painting the player moves it. The result need not be playable."""
    if kind == TARGET and level[cell] != WALL:
        return level.set_target(cell, True)
    for previous in level.find_cells(PLAYERS) if kind == PLAYER else ():
        level = level.set_occupant(previous, FLOOR)
    return level.set_occupant(cell, kind) if kind in (BOX, PLAYER) else level.replace_cell(cell, kind)


def clear_level(level: Level) -> Level:
    """Return a room of the same size, or of MIN_ROOM_SHAPE, with the player, one box and its target."""
    row_count, column_count = map(max, level.shape, MIN_ROOM_SHAPE, strict=True)
    inner_rows = [FLOOR * (column_count - 2)] * (row_count - 2)
    inner_rows[len(inner_rows) // 2] = (PLAYER + BOX + TARGET).center(column_count - 2, FLOOR)
    return replace(level, rows=(WALL * column_count, *(WALL + row + WALL for row in inner_rows), WALL * column_count))


def move_object(level: Level, source: Cell, destination: Cell) -> Level:
    """Move the wall, box or uncovered target on `source`, or raise InputError. Swapping the cells undoes the move."""
    if not (level.contains_cell(source) and level.contains_cell(destination)):
        raise InputError("That cell is outside the level.")
    kind, occupant = level[source], level[destination]
    if kind in FLOOR + PLAYER:
        raise InputError("Only a wall, a box or a target can be moved.")
    if source == destination:
        raise InputError(f"The {CELL_NAMES[kind]} is already on that cell.")
    if kind == WALL:
        if occupant != FLOOR:
            raise InputError("A wall can only be moved onto empty floor.")
        return level.replace_cell(source, FLOOR).replace_cell(destination, WALL)
    if kind in BOXES:
        if occupant not in VACANT_CELLS:
            raise InputError("A box can only be moved onto empty floor or an empty target.")
        if (level := level.set_occupant(source, FLOOR).set_occupant(destination, BOX)).is_solved:
            raise InputError("That would solve the level. The last box must be pushed.")
        return level
    if occupant not in FLOOR + PLAYER:
        raise InputError("A target can only be moved onto floor that has no box or target.")
    return level.set_target(source, False).set_target(destination, True)
