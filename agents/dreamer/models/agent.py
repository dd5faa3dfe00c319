"""The agents' updates. They differ in whether the actor and critic train on imagined or on real trajectories."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor

from agents.devices import select_device
from agents.dreamer.episodes import EpisodeBatch, FrameSpace
from agents.dreamer.models.actor_critic import ActorCriticNetwork, Trajectories
from agents.dreamer.models.cell_world_model import CellWorldModel
from agents.dreamer.models.layers import get_head_keys, sample_categorical
from agents.dreamer.models.recurrent_encoder import RecurrentEncoder
from agents.dreamer.models.world_model import LOSS_WEIGHTS, WorldModel, sample_time_permutations
from agents.dreamer.settings import ArcSettings
from agents.modules import Optimizer, ParameterCodec
from engine.runs.learner import State

CANDIDATE_ACTION_COUNT = 6
MAX_GRADIENT_NORM = 100.0
TARGET_CRITIC_UPDATE_RATE = 0.02


class RecurrentAgent(ABC):
    def __init__(self, encoder: RecurrentEncoder, demonstrations: Sequence[np.ndarray] = ()) -> None:
        """A multitask agent takes `demonstrations`, as `RecurrentEncoder.condition_on_demonstrations` describes."""
        self.settings, self.rng = encoder.settings, encoder.rng
        # The layers draw their initial weights from `rng`, so their order determines the result of a seed.
        actor_critic = ActorCriticNetwork(encoder)
        if demonstrations:
            encoder.condition_on_demonstrations(demonstrations)
        # With batches this small, GPU kernel launches take longer than the computation does on a CPU.
        device = select_device(self.settings.device)
        self.recurrent_encoder, self.actor_critic = encoder.to(device), actor_critic.to(device)
        self.target_critic = deepcopy(actor_critic.critic).requires_grad_(False)
        self._target_codec = ParameterCodec(self.target_critic, get_head_keys("critic"))
        self._encoder_optimizer = _create_optimizer(encoder)
        self._actor_critic_optimizer = _create_optimizer(actor_critic)

    @abstractmethod
    def update(self, episodes: EpisodeBatch) -> dict[str, Tensor]:
        """Take one gradient step on `episodes`, and return the losses."""

    def get_state(self) -> State:
        critic_state = {"slow": self._target_codec.get_weights(), "scale": self.actor_critic.return_scale}
        return {
            "senses": self._encoder_optimizer.get_state(),
            "behaviour": self._actor_critic_optimizer.get_state() | critic_state,
        }

    def set_state(self, state: State) -> None:
        actor_critic_state = state["behaviour"]
        self._encoder_optimizer.set_state(state["senses"])
        self._actor_critic_optimizer.set_state(actor_critic_state)
        self._target_codec.load_weights(actor_critic_state["slow"])
        self.actor_critic.return_scale = actor_critic_state["scale"]

    def _update_actor_critic(self, trajectories: Trajectories) -> dict[str, Tensor]:
        losses = self.actor_critic.compute_losses(trajectories, self.target_critic)
        total_loss, learning_rate = losses["actor"] + losses["critic"], self.settings.learning_rate
        # Imagined states are detached. Real states propagate the gradient to the encoder.
        if trajectories.states.requires_grad:
            self._encoder_optimizer.minimize_loss(total_loss, learning_rate, retain_graph=True)
        self._actor_critic_optimizer.minimize_loss(total_loss, learning_rate)
        for target, online in zip(self.target_critic.parameters(), self.actor_critic.critic.parameters(), strict=True):
            target.lerp_(online.detach(), TARGET_CRITIC_UPDATE_RATE)
        return losses


class DreamerAgent(RecurrentAgent):
    """The actor and critic receive no real reward. They train only on the world model's predictions."""

    recurrent_encoder: WorldModel

    def update(self, episodes: EpisodeBatch) -> dict[str, Tensor]:
        settings = self.settings
        permutations = sample_time_permutations(episodes, self.rng) if settings.agent == "dreamer-invariant" else None
        losses, states = self.recurrent_encoder.compute_losses(episodes, permutations)
        if settings.train_world_model:
            total_loss = torch.stack([LOSS_WEIGHTS[name] * loss for name, loss in losses.items()]).sum()
            self._encoder_optimizer.minimize_loss(total_loss, settings.learning_rate)
        else:
            losses = {}
        start_states = states.detach()[np.nonzero(episodes.get_frame_mask()[1:])]
        return losses | self._update_actor_critic(self.imagine_rollouts(start_states))

    @torch.no_grad()
    def imagine_rollouts(self, start_states: Tensor) -> Trajectories:
        """Imagine one rollout from each of `start_states`. A random half start with an exploratory action.

        An actor that has converged on a partial match would never sample an action for which the model predicts a
        higher reward. Starting with the replayed action instead would imitate the best episodes, bypassing the model.
        """
        model, states, actions = self.recurrent_encoder, [start_states], []
        is_policy_action = torch.ones((self.settings.horizon, len(start_states)), dtype=torch.bool, device=model.device)
        is_policy_action[0] = model.to_tensor(self.rng.random(len(start_states)) < 0.5)
        action_embeddings = self.actor_critic.embed_actions()
        for time_step in range(self.settings.horizon):
            probabilities = self.actor_critic.compute_action_probabilities(states[-1], action_embeddings)
            actions.append(sample_categorical(probabilities, self.rng))
            if time_step == 0:
                is_exploratory = ~is_policy_action[0]
                actions[0][is_exploratory] = self._select_exploratory_actions(start_states[is_exploratory])
            states.append(model.imagine_step(states[-1], actions[-1], self.rng))
        stacked_states = torch.stack(states)
        predictions = model.predict_reward_and_continue(stacked_states[1:].flatten(0, 1))
        rewards, continues = (prediction.view_as(is_policy_action) for prediction in predictions)
        return Trajectories(stacked_states, torch.stack(actions), rewards, continues, is_policy_action)

    def _select_exploratory_actions(self, states: Tensor) -> Tensor:
        """For each state, return the one of `CANDIDATE_ACTION_COUNT` random actions with the highest predicted Q."""
        model, shape = self.recurrent_encoder, (len(states), CANDIDATE_ACTION_COUNT)
        actions = model.to_tensor(self.rng.integers(len(model.action_factors), size=shape))
        next_states = model.imagine_step(states.repeat_interleave(CANDIDATE_ACTION_COUNT, 0), actions.flatten(), None)
        rewards, continues = model.predict_reward_and_continue(next_states)
        q_values = rewards + self.settings.discount * continues * self.actor_critic.compute_values(next_states)
        return actions.gather(1, q_values.view_as(actions).argmax(1, keepdim=True))[:, 0]


class ModelFreeAgent(RecurrentAgent):
    """Trains on the replayed episodes. Its encoder receives gradients only from the actor and critic losses."""

    def update(self, episodes: EpisodeBatch) -> dict[str, Tensor]:
        states, _ = self.recurrent_encoder.observe_episodes(episodes, self.rng)
        continues = np.arange(1, len(states)) < episodes.lengths[:, None]
        arrays = episodes.actions, episodes.rewards, continues.astype(np.float32), episodes.is_policy_action
        tensors = (self.recurrent_encoder.to_tensor(array).T for array in arrays)
        return self._update_actor_critic(Trajectories(states, *tensors))


def create_agent(
    env: FrameSpace, settings: ArcSettings, rng: np.random.Generator, demonstrations: Sequence[np.ndarray] = ()
) -> RecurrentAgent:
    if settings.agent == "actor-critic":
        return ModelFreeAgent(RecurrentEncoder(env, settings, rng), demonstrations)
    model_class = CellWorldModel if settings.action_set == "cells" else WorldModel
    return DreamerAgent(model_class(env, settings, rng), demonstrations)


def _create_optimizer(network: RecurrentEncoder | ActorCriticNetwork) -> Optimizer:
    return Optimizer(ParameterCodec(network, network.stored_keys), max_gradient_norm=MAX_GRADIENT_NORM)
