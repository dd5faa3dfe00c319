"""The actor and the critic, whose losses are the same for imagined and real trajectories."""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from agents.dreamer.models import twohot
from agents.dreamer.models.layers import FactorEmbedding, MlpHead, apply_activation, get_head_keys
from agents.dreamer.models.recurrent_encoder import RecurrentEncoder
from agents.modules import create_linear

RETURN_LAMBDA = 0.95
RETURN_SCALE_UPDATE_RATE = 0.01
UNIFORM_MIX_FRACTION = 0.01
# Many steps lie after the end of an episode. Those with a lower weight are excluded from the backward pass.
MIN_STEP_WEIGHT = 0.02


class Trajectories(NamedTuple):
    """Tensors indexed by time step and trajectory. `states` has one more time step than the others."""

    states: Tensor
    actions: Tensor
    rewards: Tensor
    # The probability that the episode continues after each action.
    continue_probabilities: Tensor
    # False for an exploratory action.
    is_policy_action: Tensor


class ActorCriticNetwork(nn.Module):
    # The checkpoint key of each layer or parameter.
    stored_keys: ClassVar[Mapping[str, str]] = {
        "actor_hidden": "actor",
        "action_embedding.weight": "actor.out",
        **get_head_keys("critic", "critic."),
    }

    def __init__(self, encoder: RecurrentEncoder) -> None:
        super().__init__()
        self.settings, hidden_size, rng = encoder.settings, encoder.settings.hidden_size, encoder.rng
        self.action_factors = nn.Buffer(encoder.action_factors, persistent=False)
        self.actor_hidden = create_linear(encoder.state_size, hidden_size, rng)
        self.action_embedding = FactorEmbedding(self.action_factors, hidden_size, 0.01 / hidden_size**0.5, rng)
        self.critic = MlpHead(encoder.state_size, hidden_size, twohot.BIN_COUNT, rng, gain=0.0)
        # The moving average of the range between the 5th and 95th percentiles of the returns.
        self.return_scale = 0.0

    def compute_actor_features(self, states: Tensor) -> Tensor:
        return apply_activation(self.actor_hidden(states))

    def embed_actions(self) -> Tensor:
        return self.action_embedding(self.action_factors)

    def compute_action_probabilities(self, states: Tensor, action_embeddings: Tensor | None = None) -> Tensor:
        """A loop can pass the result of `embed_actions`, so that it is computed only once."""
        if action_embeddings is None:
            action_embeddings = self.embed_actions()
        logits = self.compute_actor_features(states) @ action_embeddings.T
        return logits.softmax(1) * (1 - UNIFORM_MIX_FRACTION) + UNIFORM_MIX_FRACTION / logits.shape[1]

    def compute_values(self, states: Tensor) -> Tensor:
        return twohot.compute_mean(self.critic(states))

    def compute_losses(self, trajectories: Trajectories, target_critic: MlpHead) -> dict[str, Tensor]:
        """Return the REINFORCE and critic losses. An exploratory action counts only if its advantage is positive."""
        with torch.no_grad():
            values = self.compute_values(trajectories.states.flatten(0, 1)).view(trajectories.states.shape[:2])
            returns = compute_lambda_returns(trajectories, values, self.settings.discount)
            discounts = self.settings.discount * trajectories.continue_probabilities[:-1]
            weights = torch.cat([torch.ones_like(returns[:1]), discounts]).cumprod(0)
            is_active = weights > MIN_STEP_WEIGHT
            mask = is_active & (trajectories.is_policy_action | (returns > values[:-1]))
            low, high = returns[is_active].quantile(returns.new_tensor([0.05, 0.95])).tolist()
            self.return_scale += RETURN_SCALE_UPDATE_RATE * (high - low - self.return_scale)
            advantages = (returns - values[:-1])[mask] / max(1.0, self.return_scale)
            weights = weights[mask] / len(returns[0])
        states = trajectories.states[:-1][mask]
        probabilities, value_logits = self.compute_action_probabilities(states), self.critic(states)
        log_probabilities = probabilities.log()
        action_log_probabilities = log_probabilities.gather(1, trajectories.actions[mask][:, None])[:, 0]
        entropy = -(probabilities * log_probabilities).sum(1)
        target_values = twohot.compute_mean(target_critic(states.detach()))
        return_loss = twohot.compute_loss(value_logits, returns[mask])
        return {
            "actor": -(action_log_probabilities * advantages + self.settings.entropy_weight * entropy) @ weights,
            "critic": (return_loss + twohot.compute_loss(value_logits, target_values)) @ weights,
        }


def compute_lambda_returns(trajectories: Trajectories, values: Tensor, discount: float) -> Tensor:
    """The return of an exploratory action propagates to earlier steps only if it exceeds the state's value."""
    returns, bootstrap = [], values[-1]
    for step in reversed(range(len(trajectories.rewards))):
        returns.append(trajectories.rewards[step] + discount * trajectories.continue_probabilities[step] * bootstrap)
        bootstrap = torch.lerp(values[step], returns[-1], RETURN_LAMBDA)
        bootstrap = torch.where(trajectories.is_policy_action[step], bootstrap, bootstrap.maximum(values[step]))
    return torch.stack(returns[::-1])
