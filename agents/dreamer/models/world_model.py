"""DreamerV3's recurrent state-space model, with its decoder and its reward and continue heads."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from agents.dreamer.episodes import EpisodeBatch, FrameSpace
from agents.dreamer.models import twohot
from agents.dreamer.models.layers import MlpHead, apply_activation, get_head_keys
from agents.dreamer.models.recurrent_encoder import SYMBOL_COUNT, RecurrentEncoder
from agents.dreamer.settings import ArcSettings
from agents.modules import create_linear, create_parameter

UNIFORM_MIX_FRACTION = 0.01
# Reconstruction is summed over hundreds of cells, so it would dominate a reward loss with DreamerV3's weight of 1.
LOSS_WEIGHTS = {"reconstruction": 1.0, "reward": 20.0, "continue": 3.0, "dynamics": 1.0, "representation": 0.1}
# On a large grid, the decoder's output layer has most of the model's parameters.
DECODER_WIDTH = 48


class WorldModel(RecurrentEncoder):
    stored_keys: ClassVar[Mapping[str, str]] = {
        **RecurrentEncoder.stored_keys,
        **get_head_keys("posterior", "posterior_head."),
        **get_head_keys("prior", "prior_head."),
        "decoder_hidden": "decoder",
        "decoder_output_weight": "cells",
        **get_head_keys("outcome", "outcome_head."),
    }

    free_nats: ClassVar[float] = 1.0

    def __init__(self, env: FrameSpace, settings: ArcSettings, rng: np.random.Generator) -> None:
        super().__init__(env, settings, rng)
        hidden_size = settings.hidden_size
        self.posterior_head = MlpHead(settings.recurrent_size + hidden_size, hidden_size, self.latent_size, rng)
        self.prior_head = MlpHead(settings.recurrent_size, hidden_size, self.latent_size, rng)
        self.decoder_hidden = create_linear(self.state_size, DECODER_WIDTH, rng)
        # A parameter instead of a layer, since `FusedCellCrossEntropy` applies it.
        output_shape = DECODER_WIDTH, SYMBOL_COUNT * env.cell_count
        self.decoder_output_weight = create_parameter(output_shape, 0.1 / DECODER_WIDTH**0.5, rng)
        # The continue logit, then the reward logits. They share a hidden layer.
        self.outcome_head = MlpHead(self.state_size, hidden_size, 1 + twohot.BIN_COUNT, rng, gain=0.0)
        self._logit_buffer = nn.Buffer(torch.empty(0), persistent=False)

    @property
    def latent_size(self) -> int:
        return self.settings.latent_count * self.settings.class_count

    def infer_states(self, h: Tensor, embeddings: Tensor, rng: np.random.Generator | None) -> Tensor:
        return torch.cat([h, self._sample_latents(self._compute_posterior(h, embeddings), rng)], 1)

    def imagine_step(self, states: Tensor, actions: Tensor, rng: np.random.Generator | None) -> Tensor:
        """Return the next states from the prior, without observing a frame."""
        h = self.compute_next_hidden(states, actions)
        return torch.cat([h, self._sample_latents(self._compute_prior(h), rng)], 1)

    def predict_reward_and_continue(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Return the expected reward for reaching each state, and the probability that the episode continues."""
        logits = self.outcome_head(states)
        return twohot.compute_mean(logits[:, 1:]), logits[:, 0].sigmoid()

    def decode_states(self, states: Tensor) -> Tensor:
        """Return logits of shape (states, symbols, cells)."""
        hidden = apply_activation(self.decoder_hidden(states))
        return (hidden @ self.decoder_output_weight).unflatten(1, (SYMBOL_COUNT, -1))

    def compute_losses(
        self, episodes: EpisodeBatch, permutations: np.ndarray | None = None
    ) -> tuple[dict[str, Tensor], Tensor]:
        """Return each loss as a mean over frames, and the states.

        With `permutations` (the paper's m), the reconstruction loss is the paper's equation 7.
        """
        states, embeddings = self.observe_episodes(episodes, self.rng)
        times, rows = np.nonzero(episodes.get_frame_mask())
        unpadded_states, frames = states[times, rows], self.to_tensor(episodes.frames[rows, times]).long()
        h, z = self.split_states(unpadded_states)
        decoder_inputs = unpadded_states
        if permutations is not None:
            # The mean over both halves is the mean of equations 5 and 6.
            permuted_h, _ = self.split_states(states[permutations[times, rows], rows])
            decoder_inputs, frames = torch.cat([unpadded_states, torch.cat([permuted_h, z], 1)]), frames.repeat(2, 1)
        posterior, prior = self._compute_posterior(h, embeddings[times, rows]), self._compute_prior(h)
        outcome_logits = self.outcome_head(unpadded_states)
        rewards = self.to_tensor(episodes.rewards[rows, times - 1] * (times > 0))
        continues = self.to_tensor(times < episodes.lengths[rows]).float()
        return {
            "reconstruction": self.compute_reconstruction_loss(decoder_inputs, frames),
            "reward": twohot.compute_loss(outcome_logits[:, 1:], rewards).mean(),
            "continue": functional.binary_cross_entropy_with_logits(outcome_logits[:, 0], continues),
            "dynamics": compute_kl_loss(posterior.detach(), prior, self.free_nats),
            "representation": compute_kl_loss(posterior, prior.detach(), self.free_nats),
        }, states

    def compute_reconstruction_loss(self, states: Tensor, frames: Tensor) -> Tensor:
        """The paper's equation 5."""
        hidden = apply_activation(self.decoder_hidden(states))
        return FusedCellCrossEntropy.apply(hidden, self.decoder_output_weight, frames, self._logit_buffer) / len(frames)

    def _compute_posterior(self, h: Tensor, embeddings: Tensor) -> Tensor:
        return self._to_probabilities(self.posterior_head(torch.cat([h, embeddings], 1)))

    def _compute_prior(self, h: Tensor) -> Tensor:
        return self._to_probabilities(self.prior_head(h))

    def _to_probabilities(self, logits: Tensor) -> Tensor:
        """The shape is (states, classes, variables), since torch's softmax is slow along a short last axis."""
        class_count = self.settings.class_count
        probabilities = logits.unflatten(1, (class_count, -1)).softmax(1)
        return probabilities * (1 - UNIFORM_MIX_FRACTION) + UNIFORM_MIX_FRACTION / class_count

    def _sample_latents(self, probabilities: Tensor, rng: np.random.Generator | None) -> Tensor:
        """Return one-hot samples with straight-through gradients, or the modes if `rng` is None."""
        scores = probabilities.detach()
        if rng is not None:
            scores = scores / self.to_tensor(rng.standard_exponential(scores.shape, np.float32))
        one_hot = (scores == scores.amax(1, keepdim=True)).float()
        if probabilities.requires_grad:
            one_hot = one_hot + (probabilities - probabilities.detach())
        return one_hot.flatten(1)


class FusedCellCrossEntropy(torch.autograd.Function):
    """The decoder's output layer and its summed cross-entropy, computed in a buffer that every update reuses.

    On a large grid, torch's own functions allocate several megabytes, which takes longer than the arithmetic.
    """

    @staticmethod
    def forward(ctx: Any, hidden: Tensor, weight: Tensor, frames: Tensor, buffer: Tensor) -> Tensor:
        flat_logits = torch.mm(hidden, weight, out=buffer.resize_(len(hidden), weight.shape[1]))
        logits, targets = flat_logits.unflatten(1, (SYMBOL_COUNT, -1)), frames[:, None]
        probabilities = torch.softmax(logits, 1, out=logits)
        target_probabilities = probabilities.gather(1, targets)
        # The gradient with respect to the logits is their softmax, minus 1 at the target symbol.
        logit_gradients = probabilities.scatter_(1, targets, target_probabilities - 1).flatten(1)
        ctx.save_for_backward(hidden, weight, logit_gradients)
        return -target_probabilities.clamp(min=1e-30).log().sum()

    @staticmethod
    def backward(ctx: Any, output_gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        hidden, weight, logit_gradients = ctx.saved_tensors
        return logit_gradients @ weight.T * output_gradient, (hidden * output_gradient).T @ logit_gradients, None, None


def compute_kl_loss(posterior: Tensor, prior: Tensor, free_nats: float = 1.0) -> Tensor:
    """Return the mean KL divergence, summed over the variables before it is clamped to `free_nats`."""
    return (posterior * (posterior / prior).log()).sum((1, 2)).clamp(min=free_nats).mean()


def sample_time_permutations(episodes: EpisodeBatch, rng: np.random.Generator) -> np.ndarray:
    """Return equation 6's m, by time step and episode: a uniform permutation of each episode's unpadded frames."""
    mask = episodes.get_frame_mask()
    return np.where(mask, rng.random(mask.shape), 1).argsort(0, kind="stable")
