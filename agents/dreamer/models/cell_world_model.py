"""The spatial form of the world model: each cell has its own h and z, and all cells share the weights."""

import numpy as np
import torch
from torch import Tensor

from agents.dreamer.episodes import FrameSpace
from agents.dreamer.models.world_model import WorldModel
from agents.dreamer.settings import ArcSettings
from agents.modules import create_linear, create_parameter


class CellWorldModel(WorldModel):
    """Both additions shorten training, since a cell's reward depends on its features and its action jointly."""

    # The latents hold little more than one nat, so the usual free nat would leave the prior untrained.
    free_nats = 0.0

    def __init__(self, env: FrameSpace, settings: ArcSettings, rng: np.random.Generator) -> None:
        super().__init__(env, settings, rng)
        self.frame_projection = create_linear(settings.hidden_size, settings.recurrent_size, rng, gain=2.0)
        self.action_scales = create_parameter((len(env.action_table), settings.recurrent_size), 2.0, rng)

    def compute_initial_hidden(self, task_indices: np.ndarray, embeddings: Tensor) -> Tensor:
        """The cell's features set h, so they need not pass through the sampled latents."""
        return self.frame_projection(embeddings).tanh()

    def compute_next_hidden(self, states: Tensor, actions: Tensor) -> Tensor:
        """The action scales each unit of h before the GRU."""
        h, z = self.split_states(states)
        return super().compute_next_hidden(torch.cat([h * self.action_scales[actions], z], 1), actions)
