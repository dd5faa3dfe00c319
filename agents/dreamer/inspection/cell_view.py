"""Immutable views of a run on the `cells` action set. Grids are indexed by demonstration, and then by test input."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from agents.dreamer.hints import Hint
from engine.arc.cli_choices import PriorName
from engine.arc.tasks import Grid


class CellDecision(NamedTuple):
    """Why a cell has its color."""

    # The paint step that last changed it, from 1, or 0 if none did.
    step_number: int
    # Where the color came from, such as "the nearest color to the left".
    source: str
    # The actor's probability of that choice or, if no step changed the cell, of leaving its color in the last step.
    probability: float
    # The conditions of the units that were active at the cell, and the priors of those and of the source.
    conditions: tuple[str, ...]
    priors: tuple[PriorName, ...]


@dataclass(frozen=True, eq=False)
class PaintStepView:
    # For each grid, the probability that the policy selects each cell, which is to give it another color.
    selection_probabilities: tuple[np.ndarray, ...]
    grids: tuple[Grid, ...]


@dataclass(frozen=True, eq=False)
class AttemptView:
    steps: tuple[PaintStepView, ...]
    # The last grids. Those of the test inputs are the predictions.
    grids: tuple[Grid, ...]
    demonstration_correctness: tuple[bool, ...]
    # A sentence for the canvas, if any, and for each source that the policy uses.
    descriptions: tuple[str, ...]
    priors: tuple[PriorName, ...]
    # The description length of its hypothesis, in bits.
    cost: float
    decisions: tuple[CellDecision, ...]
    # For each grid, each cell's index into `decisions`.
    decision_indices: tuple[np.ndarray, ...]

    def explain_cell(self, grid_index: int, row: int, column: int) -> CellDecision:
        return self.decisions[self.decision_indices[grid_index][row, column]]


class DiscoveredSubgoal(NamedTuple):
    """A grid that the best episode passes through on a demonstration."""

    grid_index: int
    grid: Grid
    # The action that reaches it.
    description: str


@dataclass(frozen=True, eq=False)
class CellView:
    # Up to two, best first. There is none until the first hypothesis is found, which also follows each edit.
    attempts: tuple[AttemptView, ...]
    discovered_subgoals: tuple[DiscoveredSubgoal, ...]
    hints: tuple[Hint, ...]
    enabled_priors: tuple[PriorName, ...]
    # Whether a hint on a test input was ever given, even if it has been undone.
    used_test_hint: bool
    searched_state_count: int
    is_search_finished: bool
