"""Mazes as text: `#` wall, `.` floor, `S` start, `G` goal, `K` key, `D` door."""

from functools import lru_cache
from pathlib import Path

from engine.errors import InputError
from engine.maze.rules import DOOR, FLOOR, GOAL, KEY, MAX_SIDE, START, WALL, Maze
from engine.maze.text_files import parse_text_file

MAX_BYTES = 200_000
CELL_CHARACTERS = WALL + FLOOR + START + GOAL + KEY + DOOR
UNIQUE_CELL_NAMES = {START: "start", GOAL: "goal", KEY: "key"}


def read_maze(path: Path) -> Maze:
    limit_text = f"a maze has at most {MAX_SIDE}x{MAX_SIDE} cells"
    return parse_text_file(path, parse_maze, subject="the maze", max_bytes=MAX_BYTES, limit_text=limit_text)


# Each page that shows a run parses its maze, and searching a large one takes 50 ms.
@lru_cache(maxsize=4)
def parse_maze(text: str) -> Maze:
    """Accepts any line endings, letter case and surrounding whitespace. An error names the line."""
    lines = {line_number: line for line_number, line in enumerate(text.splitlines(), 1) if line.strip()}
    if not lines:
        raise InputError("The maze is empty.")
    line_numbers = list(lines)
    width = len(lines[line_numbers[0]].strip())
    if max(len(lines), width) > MAX_SIDE:
        raise InputError(f"The maze is {len(lines)}x{width}; the limit is {MAX_SIDE}x{MAX_SIDE} cells.")
    for line_number, line in lines.items():
        _check_row(line_number, line, width, line_numbers[0])
    maze = Maze(tuple(line.strip().upper() for line in lines.values()))
    _check_special_cells(maze, line_numbers)
    return maze


def format_maze(maze: Maze) -> str:
    return "\n".join(maze.rows) + "\n"


def _check_row(line_number: int, line: str, width: int, first_line_number: int) -> None:
    row = line.strip()
    for column, kind in enumerate(row, 1 + len(line) - len(line.lstrip())):
        if kind not in CELL_CHARACTERS + CELL_CHARACTERS.lower():
            raise InputError(
                f"Line {line_number}, column {column}: {kind!r} is not a cell. "
                "Use # wall, . floor, S start, G goal, K key and D door."
            )
    if len(row) != width:
        raise InputError(f"Line {line_number} has {len(row)} cells, but line {first_line_number} has {width}.")


def _check_special_cells(maze: Maze, line_numbers: list[int]) -> None:
    for kind, name in UNIQUE_CELL_NAMES.items():
        lines = [line_numbers[row] for row, _ in maze.find_cells(kind)]
        if len(lines) > 1:
            raise InputError(f"Line {lines[1]} has a second {name} ({kind}); the first is on line {lines[0]}.")
        if not lines and kind != KEY:
            raise InputError(f"Lines {line_numbers[0]} to {line_numbers[-1]} have no {name}. Mark one cell {kind}.")
    if not maze.shortest_route:
        locked = maze.find_cells(DOOR) and not any(position.has_key for position in maze.reachable_positions)
        raise InputError(
            f"There is no way through from the start on line {line_numbers[maze.start.cell[0]]} to the goal on "
            f"line {line_numbers[maze.goal[0]]}" + (", and no key within reach to open a door." if locked else ".")
        )
