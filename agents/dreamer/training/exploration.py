"""Collects batches of exploratory episodes, and runs the greedy episode that evaluates a policy."""

from typing import NamedTuple

import numpy as np
import torch

from agents.dreamer.episodes import VectorEnvironment
from agents.dreamer.models.agent import RecurrentAgent
from agents.dreamer.models.layers import sample_categorical
from agents.dreamer.training.action_sampler import ActionSampler


class ExplorationBatch(NamedTuple):
    """One row per episode. The guided episodes come first."""

    view_indices: np.ndarray
    actions: np.ndarray
    is_policy_action: np.ndarray
    rewards: np.ndarray


@torch.no_grad()
def collect_exploration_batch(
    agent: RecurrentAgent, env: VectorEnvironment, action_sampler: ActionSampler, task_index: int = 0
) -> ExplorationBatch:
    """Run guided episodes and branches. Only the guided ones use the networks, which cost far more than `env`.

    A branch copies a prefix of a guided episode, which is empty for half of them, and continues with random actions.
    """
    rng, guided_count, max_length = agent.rng, agent.settings.guided_episode_count, env.max_episode_length
    rows = np.arange(guided_count + agent.settings.branch_count)
    parent_rows, time_steps = rows % guided_count, np.arange(max_length)
    view_indices = rng.integers(env.demonstration_count, size=guided_count)[parent_rows]
    # The index of a guided episode's random step may be past its last step.
    is_policy_action = (time_steps != rng.integers(max_length + 1, size=(guided_count, 1)))[parent_rows]
    is_copied = time_steps < np.minimum(rng.geometric(0.5, (len(rows), 1)), max_length) - 1
    is_copied[:guided_count] = True
    actions, rewards = (
        action_sampler.sample_actions(is_policy_action.shape, rng),
        np.zeros(is_policy_action.shape, np.float32),
    )
    is_executed = np.zeros(is_policy_action.shape, bool)
    env.reset(view_indices)
    previous, action_embeddings = None, agent.actor_critic.embed_actions()
    for time_step in time_steps:
        guided_rows = rows[rows < guided_count]
        states = agent.recurrent_encoder.observe_step(env.get_frames(guided_rows), previous, rng, task_index)
        probabilities = agent.actor_critic.compute_action_probabilities(states, action_embeddings)
        policy_actions = sample_categorical(probabilities, rng).numpy(force=True)
        actions[guided_rows, time_step] = np.where(
            is_policy_action[guided_rows, time_step], policy_actions, actions[guided_rows, time_step]
        )
        actions[:, time_step] = np.where(
            is_copied[:, time_step], actions[parent_rows, time_step], actions[:, time_step]
        )
        rewards[rows, time_step], ended = env.step(rows, actions[rows, time_step])
        is_executed[rows, time_step] = True
        is_active = ~ended[: len(guided_rows)]
        previous, rows = (states[is_active], actions[guided_rows[is_active], time_step]), rows[~ended]
    action_sampler.record_outcomes(actions, rewards, is_executed & ~(is_copied & is_policy_action))
    return ExplorationBatch(view_indices, actions, is_policy_action & is_copied, rewards)


@torch.no_grad()
def run_greedy_episode(agent: RecurrentAgent, env: VectorEnvironment, task_index: int = 0) -> tuple[list[int], float]:
    """Return the actions with the highest mean probability over all views, and their return."""
    rows, previous = np.arange(env.demonstration_count), None
    env.reset(rows)
    actions, episode_return = [], 0.0
    while True:
        states = agent.recurrent_encoder.observe_step(env.get_frames(rows), previous, None, task_index)
        actions.append(int(agent.actor_critic.compute_action_probabilities(states).mean(0).argmax()))
        previous = states, np.full(len(rows), actions[-1])
        rewards, ended = env.step(rows, previous[1])
        episode_return += float(rewards.mean())
        if ended.any():
            return actions, episode_return
