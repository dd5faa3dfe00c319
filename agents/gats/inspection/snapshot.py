"""Immutable snapshots of a maze run, for display."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from agents.gats.subgoal_edits import SubgoalPlacement
from agents.lookahead_tree import LookaheadTree
from engine.maze.rules import Cell


@runtime_checkable
class DecisionExplainer(Protocol):
    """A learner whose snapshots have a lookahead tree, which is most of their cost."""

    # If False, the fields from `decision_reason` to `last_transition_images` and the accuracy are never refreshed.
    explains_decisions: bool


@dataclass(frozen=True)
class SubgoalSnapshot:
    placement: SubgoalPlacement
    cell: Cell | None
    image: np.ndarray
    reach_count: int
    # None until an episode in which it was reached has ended.
    reach_rate: float | None
    bonus: float
    # False once its bonus has been collected in this episode.
    is_pending: bool
    status_text: str
    # What an event subgoal means, such as "Holds: key". Its `image` shows one such cell.
    description: str = ""


@dataclass(frozen=True)
class GeneratorAccuracy:
    """The fraction of untaken transitions whose next frame the generator predicts exactly."""

    correct_fraction: float
    transition_count: int


@dataclass(frozen=True)
class CellOverlays:
    """Arrays with one value per cell."""

    visit_counts: np.ndarray
    # max Q, and the action that attains it; NaN and -1 where Q has no frame for the cell.
    state_values: np.ndarray
    greedy_actions: np.ndarray


@dataclass(frozen=True)
class MazeSnapshot:
    step_count: int
    episode_count: int
    episode_step_count: int
    first_goal_step: int | None
    # The length of the last episode, and of the shortest that reached the goal.
    last_episode_length: int | None
    best_episode_length: int | None
    generator_accuracy: GeneratorAccuracy | None

    observation_image: np.ndarray
    rendered_image: np.ndarray | None
    player_cell: Cell | None
    has_key: bool
    recent_cells: tuple[Cell, ...]
    overlays: CellOverlays
    subgoals: tuple[SubgoalSnapshot, ...]

    # The next decision: its predicted cells, its reason and its tree.
    imagined_path: tuple[Cell, ...]
    # With `allow_cached`, the remaining fields and the overlays may date from this earlier step.
    decision_step: int
    decision_reason: str
    lookahead_tree: LookaheadTree
    node_frames: tuple[tuple[int, ...], ...]
    q_values: dict[str, float]
    # The last transition's actual and predicted next frames, where they exist.
    last_transition_images: tuple[np.ndarray, ...]
    # The replay buffer's frames, oldest first, which can become subgoals, and a decoder for any frames.
    replay_frames: tuple[tuple[int, ...], ...]
    decode_frames: Callable[[Sequence[tuple[int, ...]]], np.ndarray]

    # Whether frames and Q decide, as in one fixed layout, or else search. With search, `observation_image` is the
    # agent's map, `q_values` holds the score of each action's best branch, and there are no frames.
    uses_layout: bool = True
    # With `uses_layout`, the labels of the user's subgoals in their order. If it is empty, the nearest comes first.
    visit_order: tuple[str, ...] = ()
    # In a partial view: a mask of the cells not seen yet, and the view itself, with the agent facing up.
    unseen_cells: np.ndarray | None = None
    view_image: np.ndarray | None = None
    # Events that have happened but are not subgoals, by reach rate.
    addable_events: tuple[SubgoalSnapshot, ...] = ()
    # Says so if the model cannot learn this world.
    model_warning: str = ""
    # For a user-supplied agent, the optional methods that it has.
    agent_methods: frozenset[str] | None = None
