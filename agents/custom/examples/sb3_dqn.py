"""Stable-Baselines3's DQN, stepped one transition at a time. It needs `pip install stable-baselines3`.

lookahead maze train --env CartPole-v1 --steps 20000 --agent agents.custom.examples.sb3_dqn:DqnAgent
"""

from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.torch_layers import FlattenExtractor

BUFFER_SIZE, BATCH_SIZE, TRAIN_INTERVAL_STEPS, TARGET_INTERVAL_STEPS = 10_000, 64, 4, 100
BUFFER_ARRAYS = "observations", "next_observations", "actions", "rewards", "dones"


class PixelExtractor(FlattenExtractor):
    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return super().forward(observations) / 255


class DqnAgent:
    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        seed: int,
        learning_rate: float = 0.001,
        gamma: float = 0.99,
        epsilon: float = 0.05,
        epsilon_steps: int = 2000,
    ) -> None:
        self.space = observation_space["image"] if isinstance(observation_space, gym.spaces.Dict) else observation_space
        # The model reads only the spaces of its environment.
        env: Any = gym.Env()
        env.observation_space, env.action_space = gym.spaces.flatten_space(self.space), action_space
        options = {"features_extractor_class": PixelExtractor} if self.space.dtype == np.uint8 else {}
        self.model: Any = DQN(
            "MlpPolicy", env, learning_rate, BUFFER_SIZE, gamma=gamma, policy_kwargs=options, seed=seed, device="cpu"
        )
        self.model.set_logger(Logger(None, []))
        self.epsilon, self.epsilon_steps, self.step_count = epsilon, epsilon_steps, 0

    def flatten_observation(self, observation: Any) -> Any:
        return gym.spaces.flatten(self.space, observation["image"] if isinstance(observation, dict) else observation)

    @torch.no_grad()
    def get_action_values(self, observation: Any) -> torch.Tensor:
        return self.model.q_net(torch.as_tensor(self.flatten_observation(observation))[None])[0]

    def act_greedily(self, observation: Any) -> int:
        return int(self.get_action_values(observation).argmax())

    def act(self, observation: Any) -> int:
        # numpy's global generator is seeded before each call.
        if np.random.random() < max(self.epsilon, 1 - self.step_count / self.epsilon_steps):
            return int(np.random.randint(self.model.action_space.n))
        return self.act_greedily(observation)

    def learn(
        self, observation: Any, action: int, reward: float, next_observation: Any, terminated: bool, truncated: bool
    ) -> dict[str, float]:
        observations = map(self.flatten_observation, (observation, next_observation))
        self.model.replay_buffer.add(*observations, np.array(action), reward, terminated, [{}])
        self.step_count += 1
        if self.step_count % TARGET_INTERVAL_STEPS == 0:
            self.model.q_net_target.load_state_dict(self.model.q_net.state_dict())
        if self.step_count < BATCH_SIZE or self.step_count % TRAIN_INTERVAL_STEPS:
            return {}
        self.model.train(gradient_steps=1, batch_size=BATCH_SIZE)
        return {"loss": self.model.logger.name_to_value["train/loss"]}

    def get_state(self) -> dict[str, Any]:
        buffer = self.model.replay_buffer
        arrays = {name: getattr(buffer, name)[: buffer.size()] for name in BUFFER_ARRAYS}
        return {"parameters": self.model.get_parameters(), "buffer": arrays, "step_count": self.step_count}

    def set_state(self, state: dict[str, Any]) -> None:
        self.model.set_parameters(state["parameters"])
        buffer, self.step_count = self.model.replay_buffer, state["step_count"]
        buffer.pos, buffer.full = self.step_count % BUFFER_SIZE, self.step_count >= BUFFER_SIZE
        for name, array in state["buffer"].items():
            getattr(buffer, name)[: len(array)] = array
