"""Stable-Baselines3's PPO on MiniGrid's partial view, with eight environments and a two-layer perceptron."""

from statistics import fmean
from time import process_time

import torch
from gymnasium.wrappers import FlattenObservation
from minigrid.wrappers import ImgObsWrapper
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

STEPS_PER_CALL = 4096


class PpoPolicy:
    def __init__(self, env_id, seed):
        torch.set_num_threads(1)
        envs = make_vec_env(env_id, 8, seed=seed, wrapper_class=lambda env: FlattenObservation(ImgObsWrapper(env)))
        self.model = PPO("MlpPolicy", envs, 2.5e-4, n_steps=128, batch_size=64, seed=seed, device="cpu")
        self.seconds = 0.0

    @property
    def step_count(self):
        return self.model.num_timesteps

    def train_briefly(self):
        """Return the success rate of the latest training episodes."""
        start_time = process_time()
        self.model.learn(STEPS_PER_CALL, reset_num_timesteps=False)
        self.seconds += process_time() - start_time
        return fmean([episode["r"] > 0 for episode in self.model.ep_info_buffer] or [0])

    def reset(self):
        pass

    def act(self, observation):
        return int(self.model.predict(observation["image"].ravel())[0])
