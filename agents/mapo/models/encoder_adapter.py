"""Fine-tunes the top layers of the text encoder with low-rank updates, so that its own weights stay shared."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from agents.mapo.encoding.bert import Bert
from agents.mapo.models.batches import QuestionBatch
from agents.modules import create_linear

RANK, UPDATE_SCALE = 16, 0.25


class EncoderAdapter(nn.Module):
    def __init__(self, bert: Bert, layer_count: int, rng: np.random.Generator) -> None:
        super().__init__()
        # A function, so that the frozen weights are neither parameters nor part of a deep copy.
        self._get_encoder = lambda: bert
        self._layer_count = layer_count = min(layer_count, len(bert.layers))
        modules = [*layer.modules() for layer in bert.layers[-layer_count:]]
        linear_layers = [module for module in modules if isinstance(module, nn.Linear)]
        self._indices = {id(layer): index for index, layer in enumerate(linear_layers)}
        self.updates = nn.ModuleList(
            nn.Sequential(
                create_linear(layer.in_features, RANK, rng), create_linear(RANK, layer.out_features, rng, 0.0)
            )
            for layer in linear_layers
        )

    def _project_inputs(self, layer: nn.Linear, inputs: Tensor) -> Tensor:
        return layer(inputs) + UPDATE_SCALE * self.updates[self._indices[id(layer)]](inputs)

    def forward(self, batch: QuestionBatch) -> Tensor:
        """Return `batch.word_vectors` with the contextual half from the adapted encoder."""
        bert, (token_ids, positions, text_indices, word_indices) = self._get_encoder(), batch.tokens.T
        states, attention_mask = bert.embed_tokens(token_ids, positions), text_indices[:, None] == text_indices
        for index, layer in enumerate(bert.layers, -len(bert.layers)):
            states = (partial(layer, project=self._project_inputs) if index >= -self._layer_count else layer)(
                states, attention_mask
            )
        # Row 0 collects the tokens that are in no word.
        sums = states.new_zeros(1 + len(batch.word_vectors), states.shape[1]).index_add(0, word_indices, states)
        return torch.cat([batch.word_vectors[:, : states.shape[1]], functional.normalize(sums[1:], eps=1e-6)], 1)
