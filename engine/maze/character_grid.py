"""An immutable grid with one character for each cell, as mazes and Sokoban levels are written."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

WALL = "#"

type Cell = tuple[int, int]


@dataclass(frozen=True)
class CharacterGrid:
    """Rows of equal length. Whatever lies outside them counts as wall."""

    rows: tuple[str, ...]

    @cached_property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.rows[0])

    def __getitem__(self, cell: Cell) -> str:
        return self.rows[cell[0]][cell[1]] if self.contains_cell(cell) else WALL

    def contains_cell(self, cell: Cell) -> bool:
        return 0 <= cell[0] < self.shape[0] and 0 <= cell[1] < self.shape[1]

    def find_cells(self, kinds: str) -> list[Cell]:
        return [(r, c) for r, row in enumerate(self.rows) for c, kind in enumerate(row) if kind in kinds]

    def replace_cell(self, cell: Cell, kind: str) -> Self:
        row, column = cell
        changed = self.rows[row][:column] + kind + self.rows[row][column + 1 :]
        return replace(self, rows=(*self.rows[:row], changed, *self.rows[row + 1 :]))

    def resize_to(self, shape: tuple[int, int]) -> Self:
        """Crop, or pad with walls, at the bottom and the right."""
        row_count, column_count = shape
        rows = (*self.rows, *[""] * row_count)[:row_count]
        return replace(self, rows=tuple(row[:column_count].ljust(column_count, WALL) for row in rows))
