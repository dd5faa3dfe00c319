"""A ring buffer of recent episodes, and the best episodes so far, which are too rare to sample otherwise."""

import numpy as np

from agents.dreamer.episodes import EpisodeBatch, VectorEnvironment, record_episodes
from agents.dreamer.training.exploration import ExplorationBatch
from engine.key_map import KeyMap
from engine.runs.learner import State

RECENT_EPISODE_CAPACITY = 512
BEST_EPISODE_CAPACITY = 12
# The number of episodes per round that enter the ring buffer.
GUIDED_EPISODES_STORED_PER_ROUND, BRANCH_EPISODES_STORED_PER_ROUND = 16, 8
BEST_EPISODE_FRACTION = 0.4


class EpisodeReplayBuffer:
    """Stores actions only. `sample` replays them to obtain the frames."""

    def __init__(self, env: VectorEnvironment) -> None:
        self.env = env
        # The ring buffer's rows come first, then the best episodes.
        self.view_indices = np.zeros(RECENT_EPISODE_CAPACITY + BEST_EPISODE_CAPACITY, np.int8)
        self.actions = np.zeros((RECENT_EPISODE_CAPACITY + BEST_EPISODE_CAPACITY, env.max_episode_length), np.int16)
        self.is_policy_action = np.zeros(self.actions.shape, bool)
        self.best_scores = np.full(BEST_EPISODE_CAPACITY, -np.inf, np.float32)
        self.added_count = 0

    def add_episodes(self, batch: ExplorationBatch) -> None:
        recent_rows = np.r_[:GUIDED_EPISODES_STORED_PER_ROUND, -BRANCH_EPISODES_STORED_PER_ROUND:0] % len(
            batch.view_indices
        )
        slots = (self.added_count + np.arange(len(recent_rows))) % RECENT_EPISODE_CAPACITY
        self.view_indices[slots], self.actions[slots], self.is_policy_action[slots] = (
            array[recent_rows] for array in batch[:3]
        )
        self.added_count += len(recent_rows)
        # The score is the maximum cumulative reward, since random later actions usually undo a good prefix. Episodes
        # with equal scores are treated as duplicates.
        scores, rows = np.unique(batch.rewards.cumsum(1).max(1).round(4), return_index=True)
        for score, row in zip(scores[::-1][:BEST_EPISODE_CAPACITY], rows[::-1], strict=False):
            if score > self.best_scores.min() and score not in self.best_scores:
                worst_index = self.best_scores.argmin()
                self.actions[RECENT_EPISODE_CAPACITY + worst_index], self.best_scores[worst_index] = (
                    batch.actions[row],
                    score,
                )

    def sample(self, episode_count: int, rng: np.random.Generator) -> EpisodeBatch:
        """Sample a batch. Each of the best episodes is replayed in a random view."""
        ranked_indices = np.argsort(-self.best_scores)[: np.isfinite(self.best_scores).sum()]
        weights, best_count = (
            1 / np.arange(1, len(ranked_indices) + 1) ** 2,
            round(BEST_EPISODE_FRACTION * episode_count),
        )
        recent_rows = rng.integers(min(self.added_count, RECENT_EPISODE_CAPACITY), size=episode_count - best_count)
        rows = np.append(
            RECENT_EPISODE_CAPACITY + rng.choice(ranked_indices, best_count, p=weights / weights.sum()), recent_rows
        )
        view_indices = np.append(
            rng.integers(self.env.demonstration_count, size=best_count), self.view_indices[recent_rows]
        )
        return record_episodes(self.env, view_indices, self.actions[rows].astype(np.int64), self.is_policy_action[rows])

    def get_state(self) -> State:
        return _ARRAY_KEYS.read_attributes(self) | {"added": self.added_count}

    def set_state(self, state: State) -> None:
        for key, array in _ARRAY_KEYS.read_attributes(self).items():
            array[:] = state[key]
        self.added_count = int(state["added"])


_ARRAY_KEYS = KeyMap(view_indices="views", actions="actions", is_policy_action="own", best_scores="scores")
