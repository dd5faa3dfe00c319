"""Samples exploratory actions, weighted by each action's outcomes so far."""

import numpy as np

from engine.runs.learner import State


class ActionSampler:
    """On a given task, most actions have no effect or use an irrelevant color, and a few repeatedly give reward."""

    def __init__(self, action_table: np.ndarray) -> None:
        # For each action: its attempts, those with a nonzero reward, and those with a gain.
        self.outcome_counts = np.zeros((3, len(action_table)))
        # Half of the prior is uniform over operations, so that hundreds of color actions do not outweigh the few
        # rotations and crops.
        operation_weights = 1 / np.bincount(action_table[:, -1])[action_table[:, -1]]
        self._prior = 1 / len(action_table) + operation_weights / operation_weights.sum()

    def sample_actions(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        attempt_counts, effect_counts, gain_counts = self.outcome_counts
        effect_weights, gain_weights = (
            self._prior * (effect_counts + 1) / (attempt_counts + 1),
            self._prior * np.sqrt((gain_counts + 0.01) / (attempt_counts + 1)),
        )
        weights = effect_weights / effect_weights.sum() + gain_weights / gain_weights.sum()
        return rng.choice(len(weights), shape, p=weights / weights.sum())

    def record_outcomes(self, actions: np.ndarray, rewards: np.ndarray, is_executed: np.ndarray) -> None:
        """A gain raises an episode's cumulative reward to a new maximum. Undoing a harmful action is not a gain."""
        returns = rewards.cumsum(1)
        is_gain = (rewards > 0) & (returns >= np.maximum.accumulate(returns, 1)) & (returns > 0)
        for counts, mask in zip(
            self.outcome_counts, (is_executed, is_executed & (rewards != 0), is_executed & is_gain), strict=True
        ):
            counts += np.bincount(actions[mask], minlength=len(counts))

    def get_state(self) -> State:
        return {"counts": self.outcome_counts}

    def set_state(self, state: State) -> None:
        self.outcome_counts = state["counts"].copy()
