"""A greedy episode of the policy on a task's demonstrations. The best one so far produces the predictions."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from agents.dreamer.models.agent import RecurrentAgent
from agents.dreamer.training.exploration import run_greedy_episode
from engine.arc.actions import ACTION_SETS, Action
from engine.arc.batched_env import BatchedEnv
from engine.arc.cli_choices import ActionSetName
from engine.key_map import KeyMap

ROLLOUT_KEYS = KeyMap(episode_return="total", solved_count="right", training_round="round")


class GreedyRollout(NamedTuple):
    actions: Sequence[int]
    episode_return: float
    # The number of demonstrations that it solves.
    solved_count: int
    training_round: int

    @classmethod
    def create_empty(cls, env: BatchedEnv) -> Self:
        """Return the rollout with no actions. `env` must be in its initial state."""
        return cls((), 0.0, _count_solved_demonstrations(env), 0)

    @classmethod
    def from_policy(cls, agent: RecurrentAgent, env: BatchedEnv, training_round: int, task_index: int = 0) -> Self:
        return cls(*run_greedy_episode(agent, env, task_index), _count_solved_demonstrations(env), training_round)

    def select_better(self, other: Self) -> Self:
        return other if other.episode_return > self.episode_return + 1e-6 else self

    def decode_actions(self, action_set: ActionSetName) -> list[Action]:
        return [ACTION_SETS[action_set][action] for action in self.actions]


def _count_solved_demonstrations(env: BatchedEnv) -> int:
    return int((env.errors[0] == 0).sum())
