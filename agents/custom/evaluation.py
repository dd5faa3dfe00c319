"""Plays a user-supplied agent with learning off."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np

from agents.custom.adapter import AgentAdapter, seed_shared_generators
from agents.custom.worlds import AgentEnvironment
from agents.gats.inspection.evaluation import GreedyEpisode, summarize_episodes
from agents.gats.memory.frames import Transition
from agents.gats.memory.reward_scale import RewardScale
from engine.runs.learner import Json


@dataclass
class GoalCriterion(RewardScale):
    def record_outcome(self, reward: float, terminated: bool) -> None:
        self.record_transition(Transition((), reward, terminated))

    def is_goal(self, reward: float, terminal: bool) -> bool:
        """A termination that gives no more than other steps do, as in CartPole, is a failure."""
        return super().is_goal(reward, terminal) and not 0 < reward <= self.max_step_reward


class CustomPolicy:
    """Calls the agent's `act_greedily`, or else its `act`, and never its `learn`."""

    def __init__(self, agent: AgentAdapter) -> None:
        self._agent = agent

    def reset(self) -> None:
        """Call at the start of each episode."""
        self._agent.call_method("reset")

    def act(self, observation: Any) -> Any:
        return self._agent.select_action(observation, is_greedy=True)


def evaluate_agent(
    agent: AgentAdapter,
    environment: AgentEnvironment,
    criterion: GoalCriterion,
    episode_indices: Iterable[int],
    max_steps: float | None = None,
    check_interrupt: Callable[[], None] = lambda: None,
) -> Json:
    """Return the keys of `summarize_episodes`. `agent` must be a copy, since acting may change it."""
    policy, criterion = CustomPolicy(agent), replace(criterion)
    is_discrete = isinstance(space := environment.action_space, gym.spaces.Discrete)

    def play_episode(episode_index: int) -> GreedyEpisode:
        environment.reset(episode_index, is_evaluation=True)
        route: list[Any] = []
        episode_return, checksum, rng = 0.0, 0, np.random.default_rng(episode_index)
        while True:
            check_interrupt()
            with seed_shared_generators(int(rng.integers(2**32))):
                if not route:
                    policy.reset()
                action = policy.act(environment.observation)
            route.append(action if is_discrete else np.asarray(gym.spaces.flatten(space, action)).tolist())
            reward, terminated, truncated = environment.step(action)
            criterion.record_outcome(reward, terminated)
            episode_return, checksum = episode_return + reward, zlib.crc32(environment.frame.tobytes(), checksum)
            if terminated or truncated:
                return GreedyEpisode(tuple(route), (reward, terminated), episode_return, checksum)

    return summarize_episodes(map(play_episode, episode_indices), criterion, max_steps)
