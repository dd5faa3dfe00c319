"""What a run records of the cells that its agent visits, and the subgoals that the user puts on them."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from agents.custom.serialization import decode_state, encode_state
from agents.custom.worlds import AgentEnvironment
from agents.gats.inspection.route_snapshot import RECENT_CELL_COUNT
from agents.gats.subgoal_edits import OrderEdit, SubgoalEdit, SubgoalPlacement
from engine.errors import InputError
from engine.maze.rules import Cell, Position
from engine.maze.worlds import MazeWorld
from engine.runs.learner import State


class Subgoal(NamedTuple):
    """What the agent's `set_subgoals` receives."""

    label: str
    cell: Cell
    # An observation with the agent on `cell`.
    observation: Any


class CellHistory:
    """Where layouts change, it covers the present episode only."""

    def __init__(self, environment: AgentEnvironment) -> None:
        self._environment = environment
        self.visit_counts: dict[Cell, int] = {}
        self.recent_cells: deque[Cell] = deque(maxlen=RECENT_CELL_COUNT)
        self.player_cell: Cell | None = None
        # The last observation on each cell. A maze renders them on demand instead.
        self._observations: dict[Cell, Any] = {}

    def begin_episode(self) -> None:
        self.recent_cells.clear()
        # The states of a discrete observation, which is one row, mean the same in every episode.
        if not self._environment.world.is_layout_fixed and len(self._environment.frame) > 1:
            self.visit_counts, self._observations = {}, {}
        self.record_visit()

    def record_visit(self) -> None:
        environment = self._environment
        self.player_cell = cell = environment.world.locate_player(environment.frame)
        if cell:
            self.visit_counts[cell] = self.visit_counts.get(cell, 0) + 1
            self.recent_cells.append(cell)
            if not isinstance(environment.world, MazeWorld):
                self._observations[cell] = environment.observation

    def get_observation(self, cell: Cell) -> Any:
        """Return an observation with the agent on `cell`, or None if there has been none."""
        if isinstance(world := self._environment.world, MazeWorld):
            return world.env.render_position(Position(cell, world.env.position.has_key))
        return self._observations.get(cell)

    def get_state(self) -> State:
        visits = np.array([(*cell, count) for cell, count in self.visit_counts.items()], np.int64)
        return encode_state([visits, self.recent_cells, self.player_cell, self._observations])

    def set_state(self, state: State) -> None:
        visits, self.recent_cells, self.player_cell, self._observations = decode_state(state)
        self.visit_counts = {(row, column): count for row, column, count in visits.tolist()}


class SubgoalList:
    """The user's subgoals, in their order."""

    def __init__(self) -> None:
        self.subgoals: list[Subgoal] = []
        self.pinned_labels: set[str] = set()
        # By cell: the number of episodes that have reached its subgoal, and whether the present one has.
        self.reach_counts: dict[Cell, int] = {}
        self.reached_cells: set[Cell] = set()

    def record_visit(self, cell: Cell | None) -> None:
        if cell and cell in self.reach_counts and cell not in self.reached_cells:
            self.reached_cells.add(cell)
            self.reach_counts[cell] += 1

    def get_placement(self, subgoal: Subgoal) -> SubgoalPlacement:
        return SubgoalPlacement(subgoal.cell, label=subgoal.label, is_pinned=subgoal.label in self.pinned_labels)

    def validate_edit(self, edit: SubgoalEdit | OrderEdit, environment: AgentEnvironment, history: CellHistory) -> None:
        if isinstance(edit, OrderEdit) or (after := edit.after) is None:
            return
        if after.cell is None:
            raise InputError("A subgoal of your own agent must be a cell of the board.")
        if (maze := environment.world.maze) and (reason := maze.get_unreachable_reason(after.cell)):
            raise InputError(reason)
        existing = next((subgoal for subgoal in self.subgoals if subgoal.cell == after.cell), None)
        if existing and not (edit.before and edit.before.label == existing.label):
            raise InputError(f"Subgoal {existing.label} is already there.")
        if not existing and history.get_observation(after.cell) is None:
            raise InputError("The agent has not been seen on that cell, so there is no observation for it yet.")

    def apply_edit(self, edit: SubgoalEdit | OrderEdit, history: CellHistory) -> None:
        if isinstance(edit, OrderEdit):
            ranks = {label: rank for rank, label in enumerate(edit.after)}
            self.subgoals.sort(key=lambda subgoal: ranks.get(subgoal.label, len(ranks)))
            return
        labels, observations = [each.label for each in self.subgoals], {cell: each for _, cell, each in self.subgoals}
        index = labels.index(edit.before.label) if edit.before and edit.before.label in labels else len(labels)
        self.pinned_labels.difference_update(labels[index : index + 1])
        del self.subgoals[index : index + 1]
        if (after := edit.after) and (cell := after.cell):
            self.subgoals.insert(
                index, Subgoal(after.label, cell, observations.get(cell, history.get_observation(cell)))
            )
            self.pinned_labels.update([after.label] * after.is_pinned)
        self.reach_counts = {subgoal.cell: self.reach_counts.get(subgoal.cell, 0) for subgoal in self.subgoals}
        self.reached_cells.intersection_update(self.reach_counts)

    def get_state(self) -> State:
        return encode_state([self.subgoals, self.pinned_labels, self.reach_counts, self.reached_cells])

    def set_state(self, state: State) -> None:
        subgoals, self.pinned_labels, self.reach_counts, self.reached_cells = decode_state(state)
        self.subgoals = [Subgoal(*fields) for fields in subgoals]
