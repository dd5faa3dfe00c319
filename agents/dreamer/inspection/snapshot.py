"""Immutable views of an ARC run for the window. They contain no test output."""

from dataclasses import dataclass

from agents.dreamer.inspection.cell_view import CellView
from agents.lookahead_tree import LookaheadTree
from engine.arc.actions import Action, CellAction
from engine.arc.tasks import Grid
from engine.arc.trace import TraceStep


@dataclass(frozen=True, eq=False)
class Solution:
    """A greedy episode of the policy. Each trace is the input, then a `TraceStep` for each action."""

    actions: tuple[Action | CellAction, ...]
    demonstration_traces: tuple[tuple[TraceStep, ...], ...]
    # For each demonstration, whether the final grid equals its output.
    demonstration_correctness: tuple[bool, ...]
    # The last grid of each trace is the prediction. It is only a guess unless `is_solved`.
    test_traces: tuple[tuple[TraceStep, ...], ...]

    @property
    def is_solved(self) -> bool:
        return all(self.demonstration_correctness)


@dataclass(frozen=True, eq=False)
class ImaginedStep:
    """The predicted and the real grid and reward. The first step has no action, and is a reconstruction."""

    action: Action | CellAction | None
    imagined_grid: Grid
    real_grid: Grid
    imagined_reward: float
    real_reward: float


@dataclass(frozen=True, eq=False)
class ImaginedRollout:
    """The world model's predictions on one demonstration, conditioned only on its input."""

    # Along the policy's latest greedy episode.
    steps: tuple[ImaginedStep, ...]
    # The most probable actions in each imagined state. A node's `q_value` is the critic's discounted value.
    lookahead_tree: LookaheadTree


@dataclass(frozen=True, eq=False)
class ArcSnapshot:
    step_count: int
    episode_count: int
    update_count: int
    solved_at_step: int | None
    # Whether training has stopped because the task is solved.
    is_finished: bool
    # The latest greedy episode, and the best one, which produces the predictions.
    latest_solution: Solution
    best_solution: Solution
    # One per demonstration and, with `cells`, then one per test input; or none for the actor-critic. With
    # `allow_cached` they may be a few updates old.
    imagined_rollouts: tuple[ImaginedRollout, ...]
    # None for the other action sets.
    cells: CellView | None = None
