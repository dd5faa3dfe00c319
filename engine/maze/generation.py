"""Random mazes, with the start top left and the goal bottom right."""

import random

from engine.errors import InputError
from engine.maze.rules import DOOR, FLOOR, GOAL, KEY, OFFSETS, START, WALL, Cell, Maze

# The fraction of the inner walls that `loops` removes.
LOOP_FRACTION = 0.1


def generate_maze(layout: str, size: int, seed: int) -> Maze:
    """A `perfect`, `loops` or `key-door` maze of size x size cells, walls included."""
    rng = random.Random(seed)
    if layout == "key-door":
        return _generate_key_door(size, rng)
    maze = _generate_perfect(size, rng)
    return _add_loops(maze, rng) if layout == "loops" else maze


def _generate_perfect(size: int, rng: random.Random) -> Maze:
    """Depth-first carving. The goal is left as a dead end, so that no cell lies behind it."""
    grid = [[WALL] * size for _ in range(size)]
    goal = size - 2, size - 2
    grid[1][1] = START
    stack = [(1, 1)]
    while stack:
        row, column = stack[-1]
        neighbors = [(row + 2 * down, column + 2 * right) for down, right in OFFSETS]
        neighbors = [(r, c) for r, c in neighbors if 0 < r < size and 0 < c < size and grid[r][c] == WALL]
        if not neighbors:
            stack.pop()
            continue
        r, c = rng.choice(neighbors)
        grid[(row + r) // 2][(column + c) // 2] = FLOOR
        grid[r][c] = GOAL if (r, c) == goal else FLOOR
        if (r, c) != goal:
            stack.append((r, c))
    return Maze(tuple("".join(row) for row in grid))


def _add_loops(maze: Maze, rng: random.Random) -> Maze:
    last = maze.shape[0] - 1
    between_rooms = [(r, c) for r, c in maze.find_cells(WALL) if (r + c) % 2 and 0 < r < last and 0 < c < last]
    for cell in rng.sample(between_rooms, max(1, round(LOOP_FRACTION * len(between_rooms)))):
        maze = maze.replace_cell(cell, FLOOR)
    return maze


def _generate_key_door(size: int, rng: random.Random) -> Maze:
    """A door two thirds along the route, and its key at the end of a side branch before it."""
    for _ in range(100):
        maze = _generate_perfect(size, rng)
        route = [position.cell for position in maze.shortest_route]
        # Even steps of the route are the gaps between rooms, where a door has a wall on each side.
        locked = maze.replace_cell(route[len(route) // 3 * 2], DOOR)
        side_cells: list[Cell] = [p.cell for p in locked.reachable_positions if p.cell not in route and p != maze.start]
        if side_cells:
            return locked.replace_cell(side_cells[-1], KEY)
    raise InputError(f"A {size}x{size} maze has no room for a key off its route. Choose a larger size.")
