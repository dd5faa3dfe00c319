"""Tabular Q-learning, with one row for each distinct observation.

lookahead maze train --size 9 --steps 20000 --agent agents.custom.examples.q_learning:QLearningAgent
"""

import hashlib
from typing import Any

import numpy as np


def hash_observation(observation: Any) -> bytes:
    image = observation["image"] if isinstance(observation, dict) else observation
    return hashlib.blake2b(np.asarray(image).tobytes(), digest_size=8).digest()


class QLearningAgent:
    def __init__(
        self, observation_space: Any, action_space: Any, seed: int, alpha: float = 0.5, gamma: float = 0.99,
        epsilon: float = 0.1,
    ) -> None:  # fmt: skip
        self.alpha, self.gamma, self.epsilon = alpha, gamma, epsilon
        self.action_count, self.rng = int(action_space.n), np.random.default_rng(seed)
        self.table: dict[bytes, np.ndarray] = {}

    def get_action_values(self, observation: Any) -> np.ndarray:
        return self.table.get(hash_observation(observation), np.zeros(self.action_count))

    def act_greedily(self, observation: Any) -> int:
        return int(self.get_action_values(observation).argmax())

    def act(self, observation: Any) -> int:
        values = self.get_action_values(observation)
        is_candidate = (values == values.max()) | (self.rng.random() < self.epsilon)
        return int(self.rng.choice(np.flatnonzero(is_candidate)))

    def learn(
        self, observation: Any, action: int, reward: float, next_observation: Any, terminated: bool, truncated: bool
    ) -> dict[str, float]:
        target = reward if terminated else reward + self.gamma * self.get_action_values(next_observation).max()
        values = self.table.setdefault(hash_observation(observation), np.zeros(self.action_count))
        td_error = target - values[action]
        values[action] += self.alpha * td_error
        return {"td_error": abs(td_error)}

    def get_state(self) -> dict[str, Any]:
        return {"table": self.table, "rng": self.rng}

    def set_state(self, state: dict[str, Any]) -> None:
        self.table, self.rng = state["table"], state["rng"]
