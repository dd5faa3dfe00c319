"""A maze and how a player moves in it."""

from collections import deque
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from engine.maze.character_grid import WALL as WALL
from engine.maze.character_grid import Cell as Cell
from engine.maze.character_grid import CharacterGrid

FLOOR, START, GOAL, KEY, DOOR = ".SGKD"
MAX_SIDE = 101
GOAL_REWARD = 1.0
STEP_REWARD = -0.001


class Action(IntEnum):
    UP = 0
    DOWN = 1
    LEFT = 2
    RIGHT = 3


OFFSETS: tuple[Cell, ...] = ((-1, 0), (1, 0), (0, -1), (0, 1))


class Position(NamedTuple):
    """The complete state of an episode."""

    cell: Cell
    has_key: bool = False


@dataclass(frozen=True)
class Maze(CharacterGrid):
    @cached_property
    def start(self) -> Position:
        return Position(self.find_cells(START)[0])

    @cached_property
    def goal(self) -> Cell:
        return self.find_cells(GOAL)[0]

    @cached_property
    def floor_cell_count(self) -> int:
        return sum(len(row) - row.count(WALL) for row in self.rows)

    def apply_action(self, position: Position, action: int) -> Position:
        (row, column), has_key = position
        down, right = OFFSETS[action]
        cell = row + down, column + right
        kind = self[cell]
        if kind == WALL or (kind == DOOR and not has_key):
            return position
        return Position(cell, has_key or kind == KEY)

    @cached_property
    def reachable_positions(self) -> dict[Position, Position | None]:
        return self.find_reachable_positions(self.start)

    def find_reachable_positions(self, origin: Position) -> dict[Position, Position | None]:
        """Return every position that an episode can reach from `origin`, nearest first, with the one before it."""
        predecessors: dict[Position, Position | None] = {origin: None}
        queue = deque([origin])
        while queue:
            position = queue.popleft()
            if position.cell == self.goal:
                continue
            for action in Action:
                next_position = self.apply_action(position, action)
                if next_position not in predecessors:
                    predecessors[next_position] = position
                    queue.append(next_position)
        return predecessors

    def get_positions_at(self, cell: Cell) -> list[Position]:
        """Return the reachable positions at `cell`: without the key, with it, or both."""
        return [p for p in (Position(cell, False), Position(cell, True)) if p in self.reachable_positions]

    @cached_property
    def shortest_route(self) -> tuple[Position, ...]:
        """The positions after each step of a shortest route; empty if there is no way through."""
        position = next((p for p in self.reachable_positions if p.cell == self.goal), None)
        route = []
        while position is not None and position != self.start:
            route.append(position)
            position = self.reachable_positions[position]
        return tuple(reversed(route))

    def is_junction(self, cell: Cell) -> bool:
        return sum(self[cell[0] + down, cell[1] + right] != WALL for down, right in OFFSETS) > 2

    def get_unreachable_reason(self, cell: Cell) -> str | None:
        """The reason that the player can never stand on a cell, or None if it can."""
        if self.get_positions_at(cell):
            return None
        if not self.contains_cell(cell):
            return "That cell is outside the maze."
        if self[cell] == WALL:
            return "That cell is a wall, so the agent can never stand on it."
        return "That cell is walled off or lies behind the goal, so no episode can reach it."
