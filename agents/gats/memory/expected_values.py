"""Values in a stochastic environment, backed up as expectations over every outcome observed."""

import numpy as np

from agents.gats.memory.replay_buffer import TransitionReplayBuffer

MAX_SWEEPS = 400
# Sweeps end once no value changes by more than this fraction of the largest reward.
TOLERANCE = 1e-5
# An action counts as unexplored until it has been tried this often, or for its share of a third of all steps so far.
MAX_REQUIRED_VISITS = 80
EXPLORATION_FRACTION = 1 / 3
# A higher discount leaves actions that only wait tied with those that make progress.
MAX_DISCOUNT = 0.99


class ExpectedValues:
    """Q from value iteration on the empirical outcome distribution, and an optimistic Q that directs exploration."""

    def __init__(self, replay_buffer: TransitionReplayBuffer, discount: float) -> None:
        self.frames = list(replay_buffer.transitions)
        self.frame_indices = {frame: index for index, frame in enumerate(self.frames)}
        self._discount = min(discount, MAX_DISCOUNT)
        self._shape = len(self.frames), replay_buffer.action_count
        rows = replay_buffer.list_outcome_rows(self.frame_indices)
        frames, actions, self._successors = rows[:, :3].T.astype(np.int64)
        self._pairs = frames * replay_buffer.action_count + actions
        self.visit_counts = self._sum_by_pair(rows[:, 5])
        probabilities = rows[:, 5] / self.visit_counts.ravel()[self._pairs]
        self._rewards = self._sum_by_pair(probabilities * rows[:, 3])
        self._weights = self._discount * probabilities * (1 - rows[:, 4])
        self._tolerance = TOLERANCE * (np.abs(rows[:, 3]).max() or 1)
        scale = replay_buffer.reward_scale
        no_goal_value = scale.step_reward / (1 - self._discount)
        self.q_table = self._iterate_values(self.visit_counts == 0, no_goal_value)
        share = EXPLORATION_FRACTION * self.visit_counts.sum() / np.count_nonzero(self.visit_counts)
        is_unexplored = self.visit_counts < np.clip(share, 1, MAX_REQUIRED_VISITS)
        is_unexplored[[self.frame_indices[frame] for frame in replay_buffer.terminal_frames]] = False
        best_value = max(self.q_table.max(), scale.max_terminal_reward) or 1.0
        self.optimistic_q_table = self._iterate_values(is_unexplored, best_value)

    def _sum_by_pair(self, weights: np.ndarray) -> np.ndarray:
        return np.bincount(self._pairs, weights, self._shape[0] * self._shape[1]).reshape(self._shape)

    def _iterate_values(self, is_fixed: np.ndarray, fixed_value: float) -> np.ndarray:
        """Return Q, with the actions in the mask `is_fixed` held at `fixed_value`."""
        values = np.zeros(len(self.frames))
        for _ in range(MAX_SWEEPS):
            backup = self._rewards + self._sum_by_pair(self._weights * values[self._successors])
            q_table = np.where(is_fixed, fixed_value, backup)
            previous, values = values, q_table.max(1)
            if np.abs(values - previous).max() <= self._tolerance:
                break
        return q_table
