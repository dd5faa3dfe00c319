"""The frame encoder and the recurrent state h, which all three agents have."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from agents.dreamer.episodes import EpisodeBatch, FrameSpace
from agents.dreamer.models.layers import FactorEmbedding, apply_activation, apply_layer_norm, build_action_factors
from agents.dreamer.settings import ArcSettings
from agents.modules import create_linear

# Ten colors and padding.
SYMBOL_COUNT = 11
# A cell is encoded as four bits. A one-hot code would make the widest layer nearly three times as expensive.
_BITS_PER_CELL = 4
_SYMBOL_CODES = (np.arange(SYMBOL_COUNT)[:, None] >> np.arange(_BITS_PER_CELL) & 1).astype(np.float32)


class RecurrentEncoder(nn.Module):
    """A state is the concatenation of h and z. Here z is the frame embedding; in `WorldModel` it is the latents."""

    # The checkpoint key of each layer or parameter.
    stored_keys: ClassVar[Mapping[str, str]] = {
        "frame_encoder": "encoder",
        "action_embedding.weight": "action",
        "latent_projection": "input",
        "gates": "gates",
        "pair_encoder": "pair",
        "context_projection": "context",
    }

    def __init__(self, env: FrameSpace, settings: ArcSettings, rng: np.random.Generator) -> None:
        super().__init__()
        self.settings, self.rng = settings, rng
        self.state_size = settings.recurrent_size + self.latent_size
        self.action_factors = nn.Buffer(torch.from_numpy(build_action_factors(env.action_table)), persistent=False)
        self.frame_encoder = create_linear(env.cell_count * _BITS_PER_CELL, settings.hidden_size, rng)
        self.action_embedding = FactorEmbedding(self.action_factors, settings.hidden_size, 0.6, rng)
        self.latent_projection = create_linear(self.latent_size, settings.hidden_size, rng)
        self.gates = create_linear(settings.recurrent_size + settings.hidden_size, 3 * settings.recurrent_size, rng)
        self._symbol_codes = _SYMBOL_CODES
        self._demonstrations: Sequence[np.ndarray] = ()

    @property
    def latent_size(self) -> int:
        return self.settings.hidden_size

    @property
    def device(self) -> torch.device:
        return self.action_factors.device

    def to_tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def encode_frames(self, frames: np.ndarray) -> Tensor:
        return apply_activation(self.frame_encoder(self.to_tensor(self._symbol_codes.take(frames, axis=0)).flatten(1)))

    def condition_on_demonstrations(self, demonstrations: Sequence[np.ndarray]) -> None:
        """Add the layers that compute the initial h from a task's demonstrations.

        `demonstrations` has one array per task, of shape (pairs, 2, cells): each pair's input and output frames.
        """
        self._demonstrations, hidden_size = demonstrations, self.settings.hidden_size
        # On a canvas that fits all tasks most cells are padding, which would dominate unless it is encoded as zeros.
        self._symbol_codes = _SYMBOL_CODES - _SYMBOL_CODES[-1]
        self.pair_encoder = create_linear(3 * hidden_size, hidden_size, self.rng)
        self.context_projection = create_linear(hidden_size, self.settings.recurrent_size, self.rng)

    def compute_initial_hidden(self, task_indices: np.ndarray, embeddings: Tensor) -> Tensor:
        """Return the initial h for each of `task_indices`. `embeddings` are those of the first frames."""
        if not self._demonstrations:
            return torch.zeros((len(task_indices), self.settings.recurrent_size), device=self.device)
        unique_tasks, inverse_indices = np.unique(task_indices, return_inverse=True)
        task_frames = [self._demonstrations[task_index] for task_index in unique_tasks]
        inputs, outputs = (self.encode_frames(frames) for frames in np.concatenate(task_frames).swapaxes(0, 1))
        pairs = apply_activation(self.pair_encoder(torch.cat([inputs, outputs, outputs - inputs], 1)))
        means = torch.stack([task_pairs.mean(0) for task_pairs in pairs.split(list(map(len, task_frames)))])
        return self.context_projection(means).tanh()[inverse_indices]

    def compute_next_hidden(self, states: Tensor, actions: Tensor) -> Tensor:
        """Return the next h from DreamerV3's GRU, which layer-normalizes its gates as `nn.GRUCell` does not."""
        h, z = self.split_states(states)
        action_embeddings = self.action_embedding(self.action_factors[actions])
        inputs = apply_activation(apply_layer_norm(self.latent_projection(z)) + action_embeddings)
        reset, candidate, update = apply_layer_norm(self.gates(torch.cat([h, inputs], 1))).chunk(3, 1)
        return torch.lerp(h, (reset.sigmoid() * candidate).tanh(), (update - 1).sigmoid())

    def split_states(self, states: Tensor) -> tuple[Tensor, Tensor]:
        return states[..., : self.settings.recurrent_size], states[..., self.settings.recurrent_size :]

    def infer_states(self, h: Tensor, embeddings: Tensor, rng: np.random.Generator | None) -> Tensor:
        """Return the states for `h` and the frame `embeddings`. If `rng` is None, return the most probable states."""
        return torch.cat([h, embeddings], 1)

    def observe_step(
        self,
        frames: np.ndarray,
        previous: tuple[Tensor, np.ndarray] | None,
        rng: np.random.Generator | None,
        task_index: int = 0,
    ) -> Tensor:
        """Return the states after observing `frames`. `previous` has the last states and actions, or is None."""
        embeddings = self.encode_frames(frames)
        if previous:
            h = self.compute_next_hidden(previous[0], self.to_tensor(previous[1]))
        else:
            h = self.compute_initial_hidden(np.full(len(frames), task_index), embeddings)
        return self.infer_states(h, embeddings, rng)

    def observe_episodes(self, episodes: EpisodeBatch, rng: np.random.Generator | None) -> tuple[Tensor, Tensor]:
        """Return the state and the embedding of every frame, indexed by time step and episode."""
        mask, actions = episodes.get_frame_mask(), self.to_tensor(episodes.actions)
        unpadded = self.encode_frames(episodes.frames.swapaxes(0, 1)[mask])
        embeddings = unpadded.new_zeros((*mask.shape, unpadded.shape[1])).index_put((self.to_tensor(mask),), unpadded)
        states: list[Tensor] = []
        for time_step, step_embeddings in enumerate(embeddings):
            if time_step:
                h = self.compute_next_hidden(states[-1], actions[:, time_step - 1])
            else:
                h = self.compute_initial_hidden(episodes.task_indices, step_embeddings)
            states.append(self.infer_states(h, step_embeddings, rng))
        return torch.stack(states), embeddings
