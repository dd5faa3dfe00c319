"""What a search is asked, and what it can find. Unlike the kernel, this does not import numba."""

from typing import NamedTuple

import numpy as np

MAX_EVENTS = 8
# What a search can find, in order of precedence.
SUBGOAL, NOVELTY, GOAL, FRONTIER, BEST_SCORE = range(5)


class SearchProblem(NamedTuple):
    cells: np.ndarray
    position: int
    heading: int
    is_egocentric: bool
    slot_strides: np.ndarray
    class_counts: np.ndarray
    # Nonzero for each class whose presence is part of the global context.
    context_codes: np.ndarray
    # Shape (actions, adjacent slots, classes).
    is_contact_tried: np.ndarray
    seeks_novelty: bool
    # A terminal transition is a goal if its reward is at least this.
    min_goal_reward: float
    step_reward: float
    # The reward that makes up for one step.
    reward_per_step: float
    # Shape (events, 2, classes): what a cell on the map, or the agent's own, adds to each event's count.
    event_weights: np.ndarray
    event_deficits: np.ndarray
    event_bonuses: np.ndarray
    # The user's subgoal that comes next: an event's index or a cell, and otherwise -1.
    target_event: int
    target_position: int
    # Rows of (position, heading, action, leaf) that were mispredicted in this episode.
    mispredictions: np.ndarray
