"""The environment protocol that the agents use, and batches of complete episodes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np


class FrameSpace(Protocol):
    """What determines the sizes of an agent's networks."""

    # One row of factors for each action, such as its selector and its operation.
    action_table: np.ndarray
    # The number of symbols in a frame.
    cell_count: int


class VectorEnvironment(FrameSpace, Protocol):
    """Runs many short episodes at once. An episode is determined by its view (initial state) and its actions."""

    # The maximum number of actions in an episode, and the number of views.
    max_episode_length: int
    demonstration_count: int
    step_count: int

    def reset(self, view_indices: np.ndarray) -> None: ...

    def step(self, rows: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Apply `actions` in the episodes `rows`. Return their rewards and termination flags."""

    def get_frames(self, rows: np.ndarray) -> np.ndarray: ...


class EpisodeBatch(NamedTuple):
    """One row per episode, padded to the maximum length. Action t leads from frame t to t + 1 with reward t."""

    frames: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    # False for an exploratory action.
    is_policy_action: np.ndarray
    # The number of actions in each episode.
    lengths: np.ndarray
    # The task of each episode, for a multitask agent.
    task_indices: np.ndarray

    @classmethod
    def create_empty(cls, episode_count: int, env: VectorEnvironment) -> Self:
        shape = episode_count, env.max_episode_length
        frames = np.zeros((episode_count, env.max_episode_length + 1, env.cell_count), np.int8)
        actions, lengths = np.zeros(shape, np.int64), np.zeros(episode_count, np.int64)
        return cls(frames, actions, np.zeros(shape, np.float32), np.zeros(shape, bool), lengths, lengths.copy())

    @classmethod
    def from_batches(cls, batches: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*batches, strict=True)))

    def get_frame_mask(self) -> np.ndarray:
        """Return a mask of the frames that are not padding, indexed by time step and episode."""
        return np.arange(self.frames.shape[1])[:, None] <= self.lengths


def record_episodes(
    env: VectorEnvironment, view_indices: np.ndarray, actions: np.ndarray, is_policy_action: np.ndarray
) -> EpisodeBatch:
    """Replay `actions` to record their frames, which is cheaper than recording the frames of all explored episodes."""
    episodes = EpisodeBatch.create_empty(len(view_indices), env)
    episodes = episodes._replace(actions=actions, is_policy_action=is_policy_action)
    rows = np.arange(len(view_indices))
    env.reset(view_indices)
    episodes.frames[:, 0] = env.get_frames(rows)
    for time_step in range(env.max_episode_length):
        episodes.rewards[rows, time_step], ended = env.step(rows, actions[rows, time_step])
        episodes.frames[rows, time_step + 1] = env.get_frames(rows)
        episodes.lengths[rows] += 1
        rows = rows[~ended]
    return episodes


def record_in_all_views(env: VectorEnvironment, actions: Sequence[int]) -> EpisodeBatch:
    action_sequences = np.zeros((env.demonstration_count, env.max_episode_length), np.int64)
    action_sequences[:, : len(actions)] = actions
    return record_episodes(env, np.arange(env.demonstration_count), action_sequences, action_sequences < 0)
