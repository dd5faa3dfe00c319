"""The training loop for any `VectorEnvironment`: explore, store in the replay buffer, update."""

import numpy as np

from agents.dreamer.episodes import VectorEnvironment
from agents.dreamer.models.agent import create_agent
from agents.dreamer.settings import ArcSettings
from agents.dreamer.training.action_sampler import ActionSampler
from agents.dreamer.training.exploration import collect_exploration_batch
from agents.dreamer.training.replay_buffer import EpisodeReplayBuffer
from engine.runs.learner import MetricSample, State


class Trainer:
    def __init__(self, env: VectorEnvironment, settings: ArcSettings) -> None:
        self.env, self.settings = env, settings
        self.rng = np.random.default_rng(settings.seed)
        self.agent = create_agent(env, settings, self.rng)
        self.replay_buffer, self.action_sampler = EpisodeReplayBuffer(env), ActionSampler(env.action_table)
        self.round_count = 0

    def train_round(self) -> list[MetricSample]:
        """Collect one batch of episodes and make one update."""
        batch = collect_exploration_batch(self.agent, self.env, self.action_sampler)
        self.replay_buffer.add_episodes(batch)
        losses = self.agent.update(self.replay_buffer.sample(self.settings.batch_size, self.rng))
        self.round_count += 1
        mean_guided_return = float(batch.rewards[: self.settings.guided_episode_count].sum(1).mean())
        return [
            MetricSample("episode/return", mean_guided_return),
            *(MetricSample(f"loss/{name}", loss.item()) for name, loss in losses.items()),
        ]

    def get_state(self) -> State:
        return self.agent.get_state() | {
            "replay": self.replay_buffer.get_state(),
            "leads": self.action_sampler.get_state(),
            "chance": self.rng.bit_generator.state,
            "rounds": self.round_count,
            "steps": self.env.step_count,
        }

    def set_state(self, state: State) -> None:
        self.agent.set_state(state)
        self.replay_buffer.set_state(state["replay"])
        self.action_sampler.set_state(state["leads"])
        self.rng.bit_generator.state = state["chance"]
        self.round_count, self.env.step_count = state["rounds"], state["steps"]
