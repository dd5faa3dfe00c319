"""Stable-Baselines3 on our mazes, until its greedy route is within 1.1 x shortest.

A peer is given the player's position as a one-hot vector, which is easier than the frames that our agent gets.
"""

from collections import Counter
from time import perf_counter

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv

from agents.studies.maze_study import MAX_SOLVED_ROUTE_RATIO
from engine.maze.env import MazeEnv

CHECK_INTERVAL_STEPS = 250


class OneHotObservation(gym.Wrapper):
    """With a count bonus of `bonus`/sqrt(N) for the Nth visit to a position."""

    def __init__(self, maze, bonus, counts):
        super().__init__(MazeEnv(maze))
        self.vectors = dict(
            zip(maze.reachable_positions, np.eye(len(maze.reachable_positions), dtype=np.float32), strict=True)
        )
        self.observation_space = gym.spaces.Box(0, 1, (len(self.vectors),))
        self._bonus, self._counts = bonus, counts

    def reset(self, **options):
        self.env.reset(**options)
        return self.vectors[self.env.position], {}

    def step(self, action):
        _, reward, terminated, truncated, info = self.env.step(action)
        position = self.env.position
        self._counts[position] += 1
        return (
            self.vectors[position],
            reward + self._bonus * self._counts[position] ** -0.5,
            terminated,
            truncated,
            info,
        )


class StopWhenSolvedCallback(BaseCallback):
    def __init__(self, maze):
        super().__init__()
        self._maze, self._checked_at = maze, 0
        self.solved, self.scoring_seconds = False, 0.0

    def _on_step(self):
        if self.num_timesteps >= self._checked_at + CHECK_INTERVAL_STEPS:
            maze, start_time, self._checked_at = self._maze, perf_counter(), self.num_timesteps
            actions, _ = self.model.predict(np.eye(len(maze.reachable_positions), dtype=np.float32), deterministic=True)
            policy, position = dict(zip(maze.reachable_positions, actions.tolist(), strict=True)), maze.start
            for _ in range(int(MAX_SOLVED_ROUTE_RATIO * len(maze.shortest_route))):
                position = maze.apply_action(position, policy[position])
                self.solved |= position.cell == maze.goal
            self.scoring_seconds += perf_counter() - start_time
        return not self.solved


def train_peer(algorithm, maze, seed, max_steps, bonus=0.0, envs=1, layers=(64,), explore_steps=None, **settings):
    """Whether it got there, and its steps and seconds. Building the model and scoring it are not counted."""
    torch.set_num_threads(1)
    counts = Counter()
    env = DummyVecEnv([lambda: OneHotObservation(maze, bonus, counts)] * envs)
    if algorithm == "DQN":
        settings |= {"exploration_fraction": explore_steps / max_steps, "buffer_size": max_steps}
    model_class = {"DQN": DQN, "PPO": PPO}[algorithm]
    model = model_class("MlpPolicy", env, seed=seed, device="cpu", policy_kwargs={"net_arch": list(layers)}, **settings)
    callback, start_time = StopWhenSolvedCallback(maze), perf_counter()
    model.learn(max_steps, callback)
    return callback.solved, model.num_timesteps, perf_counter() - start_time - callback.scoring_seconds
