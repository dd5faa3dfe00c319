"""A memory task: the first frame shows a cue, and the matching action is rewarded only after blank frames."""

import numpy as np
import torch

from agents.dreamer.settings import ArcSettings
from agents.dreamer.training.trainer import Trainer


class RecallEnv:
    cell_count, step_count = 9, 0

    def __init__(self, cue_count, episode_length):
        self.demonstration_count, self.max_episode_length = cue_count, episode_length
        self.action_table = np.arange(cue_count)[:, None]

    def reset(self, view_indices):
        self._cues, self._time_step = view_indices, 0

    def step(self, rows, actions):
        self._time_step += 1
        self.step_count += len(rows)
        is_last_step = self._time_step == self.max_episode_length
        return is_last_step * (actions == self._cues[rows]).astype(float), np.full(len(rows), is_last_step)

    def get_frames(self, rows):
        return (self._cues[rows, None] + 1) * np.full(self.cell_count, self._time_step == 0)


def create_recall_trainer(cue_count=2, episode_length=3, **settings):
    return Trainer(RecallEnv(cue_count, episode_length), ArcSettings.from_values(actions="large", **settings))


@torch.no_grad()
def compute_recall_rate(trainer):
    """Return the fraction of cues recalled. All actions but the last are forced to 0, so they cannot encode the cue."""
    env = RecallEnv(trainer.env.demonstration_count, trainer.env.max_episode_length)
    agent, rows, previous = trainer.agent, np.arange(env.demonstration_count), None
    env.reset(rows)
    for time_step in range(env.max_episode_length):
        states = agent.recurrent_encoder.observe_step(env.get_frames(rows), previous, None)
        actions = agent.actor_critic.compute_action_probabilities(states).argmax(1).numpy()
        actions *= time_step == env.max_episode_length - 1
        rewards, _ = env.step(rows, actions)
        previous = states, actions
    return rewards.mean()
