"""The layers of the encoder-decoder, initialized from a run's generator."""

import math
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from agents.mapo.settings import ATTENTION_HEAD_COUNT
from agents.modules import create_linear

# The initial gain of the layers that write to a residual stream or to the logits.
OUTPUT_GAIN = 0.3
# Gates are stored and initialized in the order (cell, input, forget, output). These are the indices in that order of
# torch's (input, forget, cell, output).
LSTM_GATE_ORDER = [1, 2, 0, 3]


class PaddingLayout(NamedTuple):
    """Maps a flat list of rows to a tensor padded by question. Only attention runs on the padded form."""

    padded_indices: Tensor
    question_count: int
    max_length: int

    @classmethod
    def from_mask(cls, mask: Tensor) -> Self:
        return cls(mask.flatten().nonzero()[:, 0], *mask.shape)

    def to_padded(self, flat: Tensor) -> Tensor:
        padded = flat.new_zeros(self.question_count * self.max_length, flat.shape[1])
        return padded.index_copy_(0, self.padded_indices, flat).view(self.question_count, self.max_length, -1)

    def to_flat(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.padded_indices)

    def split_heads(self, flat: Tensor, hidden_size: int) -> Tensor:
        """Return `flat` with shape (questions, heads, length, `hidden_size` / ATTENTION_HEAD_COUNT)."""
        return self.to_padded(flat).unflatten(2, (-1, hidden_size // ATTENTION_HEAD_COUNT)).transpose(1, 2)

    def merge_heads(self, heads: Tensor) -> Tensor:
        return self.to_flat(heads.transpose(1, 2).flatten(2))


class SeededDropout(nn.Module):
    """Dropout with its own generator, since `nn.Dropout` uses the one that all runs in the process share."""

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self._rate = 0.0
        self._generator = torch.Generator(device)

    def reset(self, rate: float, rng: np.random.Generator) -> None:
        """Set the dropout `rate`, and seed the masks from `rng`."""
        self._rate = rate
        if rate:
            self._generator.manual_seed(int(rng.integers(2**62)))

    def forward(self, states: Tensor) -> Tensor:
        if not self._rate:
            return states
        # One random integer gives a byte of noise to each of eight units, at a fraction of the cost of `torch.rand`.
        integers = torch.empty(states.numel() // 8 + 1, dtype=torch.int64, device=states.device)
        noise = integers.random_(-(2**63), None, generator=self._generator).view(torch.uint8)[: states.numel()]
        threshold = round(256 * self._rate)
        return states * noise.view(states.shape).ge(threshold).float().mul_(256 / (256 - threshold))


class AttentionBlock(nn.Module):
    """A pre-norm transformer block in which `states` attend to `words`."""

    def __init__(self, size: int, dropout: SeededDropout, rng: np.random.Generator) -> None:
        super().__init__()
        self.dropout, self.norm = dropout, nn.LayerNorm(size, elementwise_affine=False)
        self.query = create_linear(size, size, rng)
        self.out = create_linear(size, size, rng, OUTPUT_GAIN)
        # Projects both the keys and the values.
        self.keys = create_linear(size, 2 * size, rng)
        self.up = create_linear(size, 2 * size, rng)
        self.down = create_linear(2 * size, size, rng, OUTPUT_GAIN)

    def forward(
        self, states: Tensor, layout: PaddingLayout, words: Tensor, word_layout: PaddingLayout, bias: Tensor
    ) -> Tensor:
        size = states.shape[1]
        query = layout.split_heads(self.query(self.norm(states)), size)
        keys, values = word_layout.split_heads(self.keys(self.norm(words)), size).chunk(2, 1)
        attention = (query @ keys.mT / math.sqrt(query.shape[-1]) + bias).softmax(-1)
        states = states + self.dropout(self.out(layout.merge_heads(attention @ values)))
        return states + self.dropout(self.down(self.up(self.norm(states)).relu()))


class UninitializedLstmCell(nn.LSTMCell):
    """Skips the default initialization, as `UninitializedLinear` does."""

    def reset_parameters(self) -> None:
        pass


def create_lstm_cell(size: int, rng: np.random.Generator) -> nn.LSTMCell:
    cell = UninitializedLstmCell(size, size)
    for suffix in ("ih", "hh"):
        for name, values in create_linear(size, 4 * size, rng).named_parameters():
            gates = values.detach().unflatten(0, (4, size))[LSTM_GATE_ORDER]
            cell.register_parameter(f"{name}_{suffix}", nn.Parameter(gates.flatten(0, 1)))
    return cell
