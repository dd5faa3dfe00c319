"""Changes to a maze as the editor makes them. The result need not be playable."""

from engine.maze.rules import FLOOR, GOAL, KEY, START, WALL, Cell, Maze


def paint_cell(maze: Maze, cell: Cell, kind: str) -> Maze:
    """Painting the start, the goal or the key moves it, since there is only one of each."""
    for old in maze.find_cells(kind) if kind in (START, GOAL, KEY) else ():
        maze = maze.replace_cell(old, FLOOR)
    return maze.replace_cell(cell, kind)


def clear_maze(maze: Maze) -> Maze:
    """An empty room of the same size, or of the smallest that has an inside."""
    rows, columns = max(maze.shape[0], 4), max(maze.shape[1], 4)
    room = Maze((WALL * columns, *[WALL + FLOOR * (columns - 2) + WALL] * (rows - 2), WALL * columns))
    return room.replace_cell((1, 1), START).replace_cell((rows - 2, columns - 2), GOAL)
