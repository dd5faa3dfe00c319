"""A Sokoban level and how a player moves in it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from engine.maze.character_grid import WALL as WALL
from engine.maze.character_grid import Cell, CharacterGrid
from engine.maze.rules import OFFSETS

FLOOR, TARGET, BOX, BOX_ON_TARGET, PLAYER, PLAYER_ON_TARGET = " .$*@+"
CELL_NAMES = {
    WALL: "wall",
    FLOOR: "floor",
    TARGET: "target",
    BOX: "box",
    BOX_ON_TARGET: "box on target",
    PLAYER: "player",
    PLAYER_ON_TARGET: "player on target",
}
BOXES, PLAYERS = BOX + BOX_ON_TARGET, PLAYER + PLAYER_ON_TARGET
TARGETS, VACANT_CELLS = TARGET + BOX_ON_TARGET + PLAYER_ON_TARGET, FLOOR + TARGET
MAX_SIDE = 64
STEP_REWARD, BOX_REWARD, SOLVED_REWARD = -0.1, 1.0, 10.0
# Boxoban's levels, and the episode limit that is published with them.
STANDARD_SIDE, STANDARD_BOX_COUNT, STANDARD_EPISODE_LIMIT = 10, 4, 120

_KINDS_ON_TARGET = {FLOOR: TARGET, BOX: BOX_ON_TARGET, PLAYER: PLAYER_ON_TARGET}
_KINDS_OFF_TARGET = {on_target: kind for kind, on_target in _KINDS_ON_TARGET.items()}


class Move(NamedTuple):
    level: Level
    reward: float


@dataclass(frozen=True)
class Level(CharacterGrid):
    """The complete state of a game, in XSB characters. `validation` checks that it is playable."""

    title: str = ""

    @cached_property
    def player(self) -> Cell:
        return self.find_cells(PLAYERS)[0]

    @property
    def is_solved(self) -> bool:
        return not self.count_cells(BOX)

    @property
    def default_episode_limit(self) -> int:
        """Beyond the standard size, it grows in proportion to the area and to the number of boxes."""
        area_ratio = math.prod(max(side, STANDARD_SIDE) for side in self.shape) / STANDARD_SIDE**2
        box_ratio = max(1, self.count_cells(BOXES) / STANDARD_BOX_COUNT) if area_ratio > 1 else 1
        return round(STANDARD_EPISODE_LIMIT * area_ratio * box_ratio)

    def count_cells(self, kinds: str) -> int:
        return sum(map("".join(self.rows).count, kinds))

    def set_occupant(self, cell: Cell, occupant: str) -> Level:
        """Put BOX, PLAYER or FLOOR (no occupant) on `cell`, and keep its target if it has one."""
        return self.replace_cell(cell, _KINDS_ON_TARGET[occupant] if self[cell] in TARGETS else occupant)

    def set_target(self, cell: Cell, has_target: bool) -> Level:
        """Add or remove the target of `cell`, and keep its occupant."""
        kinds = _KINDS_ON_TARGET if has_target else _KINDS_OFF_TARGET
        return self.replace_cell(cell, kinds.get(self[cell], self[cell]))

    def apply_action(self, action: int) -> Move:
        """Walk one cell, and push a box that is there. A wall or a blocked box leaves the level unchanged."""
        (row, column), (down, right) = self.player, OFFSETS[action]
        adjacent, beyond = (row + down, column + right), (row + 2 * down, column + 2 * right)
        is_push = self[adjacent] in BOXES
        if self[beyond if is_push else adjacent] not in VACANT_CELLS:
            return Move(self, STEP_REWARD)
        level = self.set_occupant(self.player, FLOOR).set_occupant(adjacent, PLAYER)
        if not is_push:
            return Move(level, STEP_REWARD)
        level = level.set_occupant(beyond, BOX)
        box_reward = BOX_REWARD * ((self[beyond] in TARGETS) - (self[adjacent] in TARGETS))
        return Move(level, STEP_REWARD + box_reward + SOLVED_REWARD * level.is_solved)

    def find_region(self, start_cells: list[Cell]) -> set[Cell]:
        """Return the cells that no wall separates from `start_cells`."""
        region, pending = set(start_cells), list(start_cells)
        while pending:
            row, column = pending.pop()
            for down, right in OFFSETS:
                if (cell := (row + down, column + right)) not in region and self[cell] != WALL:
                    region.add(cell)
                    pending.append(cell)
        return region

    def is_on_edge(self, cell: Cell) -> bool:
        return cell[0] in (0, self.shape[0] - 1) or cell[1] in (0, self.shape[1] - 1)

    def fill_exterior(self) -> Level:
        """Turn the cells outside the enclosing walls into walls."""
        edge_cells = [cell for cell in self.find_cells(VACANT_CELLS + BOXES) if self.is_on_edge(cell)]
        if self.player in (exterior := self.find_region(edge_cells)) or not exterior:
            return self
        rows = (
            "".join(WALL if (r, c) in exterior else kind for c, kind in enumerate(row))
            for r, row in enumerate(self.rows)
        )
        return replace(self, rows=tuple(rows))
