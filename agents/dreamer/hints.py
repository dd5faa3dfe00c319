"""The user's hints, and the edits that add and remove them. Each edit has an inverse, which undoes it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Literal, Self, get_args

import numpy as np

from engine.arc.cli_choices import PriorName
from engine.arc.palette import COLOR_NAMES
from engine.arc.tasks import Grid, Task, parse_grid
from engine.errors import InputError
from engine.runs.learner import Json

type HintKind = Literal["subgoal", "attempt", "wrong_cell", "prior"]

MAX_ATTEMPT_GRIDS, MAX_ATTEMPT_SUBGOALS = 500, 3


@dataclass(frozen=True, eq=False)
class Hint:
    kind: HintKind
    # Indexes the demonstrations, and then the test inputs. A prior has none.
    grid_index: int = 0
    # A subgoal's grid, each grid of an attempt, or the prediction that has the wrong cell.
    grids: tuple[Grid, ...] = ()
    cell: tuple[int, int] = (0, 0)
    # The prior that is switched from its setting.
    prior: PriorName | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hint) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash((self.kind, self.grid_index, self.cell, self.prior))

    def to_json(self) -> Json:
        if self.kind == "prior":
            return {"kind": self.kind, "prior": self.prior}
        data = {"kind": self.kind, "index": self.grid_index, "grids": [grid.tolist() for grid in self.grids]}
        return data | ({"cell": list(self.cell)} if self.kind == "wrong_cell" else {})

    @classmethod
    def from_json(cls, data: Json, task: Task) -> Self:
        """Raises InputError if `data` is not a hint for `task`."""
        kind, index, rows = data.get("kind", ""), data.get("index"), data.get("grids")
        if kind not in get_args(HintKind.__value__):
            raise InputError(f"An edit's kind must be one of {', '.join(get_args(HintKind.__value__))}, not {kind!r}.")
        if kind == "prior":
            if data.get("prior") not in get_args(PriorName):
                raise InputError(f"prior must be one of {', '.join(get_args(PriorName))}, not {data.get('prior')!r}.")
            return cls(kind, prior=data["prior"])
        demonstration_count = len(task.demonstrations)
        first_index = demonstration_count if kind == "wrong_cell" else 0
        indices = range(first_index, demonstration_count + len(task.test_inputs) * (kind != "subgoal"))
        if type(index) is not int or index not in indices:
            raise InputError(f"The index of a {kind} edit must be from {indices[0]} to {indices[-1]}, not {index!r}.")
        max_grid_count = MAX_ATTEMPT_GRIDS if kind == "attempt" else 1
        if not isinstance(rows, list) or not 1 <= len(rows) <= max_grid_count:
            raise InputError(f"A {kind} edit must have 1 to {max_grid_count} grids.")
        grids = tuple(parse_grid(grid, f"grids[{position}]") for position, grid in enumerate(rows))
        if index < demonstration_count and grids[-1].shape != (shape := task.demonstrations[index].output.shape):
            raise InputError(f"The grid must have the size of the demonstration's output, {shape[0]}x{shape[1]}.")
        cell = data.get("cell", [0, 0])
        if cell not in [list(position) for position in np.ndindex(grids[-1].shape)]:
            raise InputError(f"The cell {cell!r} is outside the grid.")
        return cls(kind, index, grids, (int(cell[0]), int(cell[1])))

    def is_on_test_input(self, task: Task) -> bool:
        return self.kind != "prior" and self.grid_index >= len(task.demonstrations)

    def format_label(self, task: Task) -> str:
        if self.kind == "prior":
            return f"switch of the {self.prior} prior"
        number = self.grid_index + 1
        pair = f"test {number - len(task.demonstrations)}" if self.is_on_test_input(task) else f"demonstration {number}"
        if self.kind == "wrong_cell":
            color = COLOR_NAMES[self.grids[0][self.cell]]
            return f"not {color} at row {self.cell[0] + 1}, column {self.cell[1] + 1} of {pair}"
        return f"{self.kind} for {pair}"

    def list_subgoals(self) -> Sequence[Grid]:
        """An attempt gives the grids at which it turns to other colors, and its last grid."""
        grids = [grid for grid in self.grids if grid.shape == self.grids[-1].shape]
        steps = [(frozenset(after[before != after].tolist()), after) for before, after in pairwise(grids)]
        ends = [[*group][-1][1] for _, group in groupby((step for step in steps if step[0]), lambda step: step[0])]
        return ends[:-1][: MAX_ATTEMPT_SUBGOALS - 1] + grids[-1:]


@dataclass(frozen=True)
class HintEdit:
    hint: Hint
    is_removal: bool = False

    def to_json(self) -> Json:
        return self.hint.to_json() | {"remove": self.is_removal}

    @classmethod
    def from_json(cls, data: Json, task: Task) -> Self:
        return cls(Hint.from_json(data, task), bool(data.get("remove")))

    def to_inverse(self) -> Self:
        return replace(self, is_removal=not self.is_removal)

    def apply_to(self, hints: tuple[Hint, ...]) -> tuple[Hint, ...]:
        """Raises InputError if the edit would change nothing."""
        if (self.hint in hints) != self.is_removal:
            raise InputError("There is no such hint." if self.is_removal else "The agent already has this hint.")
        return tuple(hint for hint in hints if hint != self.hint) if self.is_removal else (*hints, self.hint)
