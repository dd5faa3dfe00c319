"""Estimates an environment's reward scale and goal condition from the observed rewards."""

import math
from dataclasses import dataclass

from agents.gats.memory.frames import Transition

# Q's reward unit scales values to those of a maze, where a step costs this fraction of the goal reward.
STEP_COST_FRACTION = 0.001
MIN_POSITIVE_REWARD = 1e-30


@dataclass
class RewardScale:
    # The highest non-positive step reward, the highest step reward and the highest terminal reward.
    max_nonpositive_step_reward: float | None = None
    max_step_reward: float = 0.0
    max_terminal_reward: float = 0.0

    def record_transition(self, transition: Transition) -> None:
        if transition.is_terminal:
            self.max_terminal_reward = max(self.max_terminal_reward, transition.reward)
        elif transition.reward > 0:
            self.max_step_reward = max(self.max_step_reward, transition.reward)
        elif self.max_nonpositive_step_reward is None or transition.reward > self.max_nonpositive_step_reward:
            self.max_nonpositive_step_reward = transition.reward

    @property
    def step_reward(self) -> float:
        return self.max_nonpositive_step_reward or 0.0

    @property
    def min_goal_reward(self) -> float:
        """The lowest reward of a termination that `is_goal` accepts."""
        return self.step_reward if self.step_reward < 0 and not self.max_terminal_reward else MIN_POSITIVE_REWARD

    @property
    def reward_unit(self) -> float:
        """A power of ten, so that it seldom changes."""
        size = max(-self.step_reward / STEP_COST_FRACTION, self.max_step_reward, self.max_terminal_reward)
        return 10.0 ** round(math.log10(size)) if size else 1.0

    def is_goal(self, reward: float, terminal: bool) -> bool:
        """A termination with a positive reward or, if there is none and steps cost, at least the step reward."""
        return terminal and reward >= self.min_goal_reward
