"""Probes of a trained agent, along axes that are comparable between agents. They change no parameter."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from agents.dreamer.episodes import EpisodeBatch, record_episodes, record_in_all_views
from agents.dreamer.models.agent import DreamerAgent, RecurrentAgent
from agents.dreamer.training.exploration import run_greedy_episode
from engine.arc.batched_env import BatchedEnv
from engine.arc.palette import PADDING
from engine.arc.tasks import COLOR_COUNT, MAX_SIDE
from engine.runs.learner import Json

PROBE_GRID_COUNT = 6
# The number of full-length episodes per task for the recurrent state metrics, and the number sampled to find them.
PROBE_EPISODES_PER_TASK, SAMPLED_EPISODES_PER_TASK = 8, 192


def generate_probe_grids() -> np.ndarray:
    """Return grids of random colors, from sparse to dense. They are the same for every model."""
    rng, shape = np.random.default_rng(0), (PROBE_GRID_COUNT, MAX_SIDE, MAX_SIDE)
    return rng.integers(1, COLOR_COUNT, shape) * (
        rng.random(shape) < np.linspace(0.1, 0.9, PROBE_GRID_COUNT)[:, None, None]
    )


@torch.no_grad()
def compute_probe_responses(agent: RecurrentAgent, env: BatchedEnv) -> Json:
    """Return the agent's responses to the task's inputs and to the probe grids, cropped to the first input's size.

    For both sets of grids, they are the critic's value and, with a world model, the predicted reward of every first
    action. They also include the policy's probabilities, averaged over a greedy episode of each demonstration.
    """
    input_frames, (height, width) = env.get_demonstration_frames()[:, 0], env.canvas
    probe_frames = np.where(
        input_frames[0] == PADDING, PADDING, generate_probe_grids()[:, :height, :width].reshape(PROBE_GRID_COUNT, -1)
    )
    responses = {
        "own policy": agent.actor_critic.compute_action_probabilities(
            _compute_greedy_states(agent, env, 0)[:-1].flatten(0, 1)
        ).mean(0)
    }
    for name, frames in (("own", input_frames), ("probe", probe_frames)):
        states, actions = (
            agent.recurrent_encoder.observe_step(frames, None, None),
            agent.recurrent_encoder.to_tensor(np.arange(len(env.action_table))),
        )
        responses[f"{name} value"] = agent.actor_critic.compute_values(states).mean()[None]
        if isinstance(agent, DreamerAgent):
            next_states = agent.recurrent_encoder.imagine_step(
                states.repeat_interleave(len(actions), 0), actions.repeat(len(states)), None
            )
            responses[f"{name} reward"] = (
                agent.recurrent_encoder.predict_reward_and_continue(next_states)[0].view(len(states), -1).mean(0)
            )
    return {name: _round_values(values) for name, values in responses.items()}


@torch.no_grad()
def compute_mean_feature(agent: RecurrentAgent, env: BatchedEnv, task_index: int) -> list[float]:
    """Return the paper's feature: the mean of h from step 1 onward, over a greedy episode of each demonstration.

    For an agent without a world model, return the mean of the actor's hidden layer.
    """
    states = _compute_greedy_states(agent, env, task_index)
    if isinstance(agent, DreamerAgent):
        return _round_values(agent.recurrent_encoder.split_states(states[1:])[0].mean((0, 1)))
    return _round_values(agent.actor_critic.compute_actor_features(states[:-1].flatten(0, 1)).mean(0))


@torch.no_grad()
def compute_recurrent_state_metrics(agent: RecurrentAgent, envs: Sequence[BatchedEnv]) -> Json:
    """Measure h in random full-length episodes, which are the same for every agent on a task.

    `within` is the fraction of its variance that lies within episodes. `swapped` is the factor by which another
    episode's h increases the reconstruction loss. `told_apart` is the fraction of episodes whose nearest neighbor by
    mean h belongs to the same task.
    """
    episodes = EpisodeBatch.from_batches(
        _record_random_episodes(env, task_index) for task_index, env in enumerate(envs)
    )
    if not isinstance(agent, DreamerAgent) or len(episodes.task_indices) < 2:
        return {}
    model = agent.recurrent_encoder
    h, z = model.split_states(model.observe_episodes(episodes, None)[0][1:])
    frames = model.to_tensor(episodes.frames.swapaxes(0, 1)[1:]).long()
    baseline_loss, swapped_loss = (
        sum(
            model.compute_reconstruction_loss(states, step_frames)
            for states, step_frames in zip(torch.cat([hidden_states, z], 2), frames, strict=True)
        )
        for hidden_states in (h, h.roll(1, 1))
    )
    nearest_rows = torch.cdist(h.mean(0), h.mean(0)).fill_diagonal_(torch.inf).argmin(1).numpy(force=True)
    return {
        "within": float(h.var(0, correction=0).sum(1).mean() / h.var((0, 1), correction=0).sum()),
        "swapped": float(swapped_loss / baseline_loss),
        "told_apart": float(np.mean(episodes.task_indices[nearest_rows] == episodes.task_indices)),
    }


def _compute_greedy_states(agent: RecurrentAgent, env: BatchedEnv, task_index: int) -> Tensor:
    """Return the states of a greedy episode, indexed by time step and demonstration."""
    actions = run_greedy_episode(agent, env, task_index)[0]
    episodes = record_in_all_views(env, actions)._replace(task_indices=np.full(env.demonstration_count, task_index))
    return agent.recurrent_encoder.observe_episodes(episodes, None)[0][: len(actions) + 1]


def _record_random_episodes(env: BatchedEnv, task_index: int) -> EpisodeBatch:
    action_sequences = np.random.default_rng(task_index).integers(
        len(env.action_table), size=(SAMPLED_EPISODES_PER_TASK, env.max_episode_length)
    )
    episodes = record_episodes(
        env, np.arange(SAMPLED_EPISODES_PER_TASK) % env.demonstration_count, action_sequences, action_sequences < 0
    )._replace(task_indices=np.full(SAMPLED_EPISODES_PER_TASK, task_index))
    env.release_buffers()
    complete_rows = np.flatnonzero(episodes.lengths == env.max_episode_length)[:PROBE_EPISODES_PER_TASK]
    return EpisodeBatch(*(array[complete_rows] for array in episodes))


def _round_values(values: Tensor) -> list[float]:
    return [float(f"{value:.4g}") for value in values.tolist()]
