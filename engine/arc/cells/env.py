"""The simulator of paint steps on a task's demonstrations, which reveals their outputs only through rewards."""

from collections.abc import Sequence

import numpy as np

from engine.arc.cells.evidence import ANY_COLOR, is_allowed, to_evidence
from engine.arc.cells.observer import Grids
from engine.arc.tasks import COLOR_COUNT, Pair

# The reward of a cell whose color a step changes, to the right one or to a wrong one.
RIGHT_REWARD, WRONG_REWARD = 1.0, -2.0


def compute_reward_map(evidence: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Return each cell's reward. A change between two allowed colors has none."""
    is_right = is_allowed(evidence, after)
    return np.where(is_right, RIGHT_REWARD * ~is_allowed(evidence, before), WRONG_REWARD * (before != after))


class CellEnv:
    """A step changes the working grid of every demonstration. The grids of test inputs may follow, and are ignored."""

    def __init__(self, demonstrations: Sequence[Pair]) -> None:
        self._targets = [to_evidence(pair.output) for pair in demonstrations]
        self.output_shapes = [pair.output.shape for pair in demonstrations]
        self.step_count = 0

    def step(self, before: Grids, after: Grids) -> list[np.ndarray]:
        """Return a reward map for each demonstration. The grids must have the shapes of the outputs."""
        self.step_count += len(self._targets)
        return [compute_reward_map(*grids) for grids in zip(self._targets, before, after, strict=False)]

    def submit_grids(self, grids: Grids) -> tuple[bool, ...]:
        """Return whether each demonstration's grid is its output."""
        pairs = zip(self._targets, grids, strict=False)
        return tuple(np.array_equal(target, to_evidence(grid)) for target, grid in pairs)


def explore_colors(env: CellEnv) -> list[np.ndarray]:
    """Paint blank grids in each color, and return each demonstration's evidence: the colors not ruled out."""
    blank_grids = tuple(np.zeros(shape, np.int8) for shape in env.output_shapes)
    evidence = [np.full(shape, ANY_COLOR, np.int16) for shape in env.output_shapes]
    for color in range(1, COLOR_COUNT):
        rewards = env.step(blank_grids, tuple(grid + color for grid in blank_grids))
        for known, reward_map in zip(evidence, rewards, strict=True):
            known &= np.where(reward_map > 0, 1 << color, ~(1 << color)).astype(np.int16)
    return evidence
