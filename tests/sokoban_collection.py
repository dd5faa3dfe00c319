"""Writes the bundled levels: `python -m tests.sokoban_collection > assets/sokoban/starter.xsb`."""

from dataclasses import replace

from engine.sokoban.generation import generate_level
from engine.sokoban.levels import format_levels
from tests.sokoban_solver import solve_level

# The number of boxes, the side and the number of levels of each stage.
STAGES = (1, 7, 4), (2, 8, 8), (3, 9, 8), (4, 10, 20)

if __name__ == "__main__":
    levels = []
    for box_count, side, level_count in STAGES:
        generated = [generate_level(f"starter {box_count} {index}", box_count, side) for index in range(level_count)]
        levels += sorted(generated, key=lambda level: len(solve_level(level)))
    print(format_levels(replace(level, title=f"Starter {index}") for index, level in enumerate(levels, 1)), end="")
