"""A network over a set of tokens, such as the cells in which a frame differs from the first."""

from collections.abc import Sequence
from itertools import chain, repeat

import numpy as np
import torch
from torch import Tensor, nn

from agents.modules import Optimizer, ParameterCodec, create_linear, create_parameter
from engine.runs.learner import State

# Training comes in short bursts, which the usual 0.9 overshoots.
ADAM_BETA1 = 0.5
EMBEDDING_STD = 0.02
_STORED_KEYS = {"embedding.weight": "tokens", "embedding_bias": "tokens.bias"}


class EmbeddingBagNetwork(nn.Module):
    """An MLP on one-hot input that keeps first-layer rows only for the tokens it has been trained on."""

    def __init__(self, width: int, output_count: int, rng: np.random.Generator, device: torch.device) -> None:
        super().__init__()
        self.rng = rng
        self.device = device
        # Row 0 stays zero: it pads short bags and stands for unknown tokens.
        self._rows: dict[int, int] = {}
        self.embedding = nn.Embedding.from_pretrained(create_parameter((1, width), 0.0, rng), False, padding_idx=0)
        self.embedding_bias = create_parameter((width,), 0.5, rng)
        self.hidden = create_linear(width, width, rng)
        self.out = create_linear(width, output_count, rng, gain=0.1)
        self.skip = create_parameter((width, output_count), 0.5 / width**0.5, rng)
        self.to(device)
        self.optimizer = self._create_optimizer()

    @property
    def update_count(self) -> int:
        return self.optimizer.update_count

    def to_tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def extend_vocabulary(self, bags: Sequence[Sequence[int]]) -> None:
        if new_tokens := [token for token in dict.fromkeys(chain.from_iterable(bags)) if token not in self._rows]:
            state = self.optimizer.get_state()
            weights, moments = state["weights"], state["moments"]
            new_rows = self.rng.normal(0, EMBEDDING_STD, (len(new_tokens), self.embedding.embedding_dim))
            weights["tokens"] = np.concatenate([weights["tokens"], new_rows])
            moments["tokens"] = np.concatenate([moments["tokens"], np.zeros((2, *new_rows.shape))], axis=1)
            self._load_parameters([*self._rows, *new_tokens], state)

    def get_embedding_indices(self, bags: Sequence[Sequence[int]]) -> np.ndarray:
        lengths = np.fromiter(map(len, bags), np.int64)
        is_token = np.arange(max(1, int(lengths.max()))) < lengths[:, None]
        rows = np.zeros(is_token.shape, np.int64)
        rows[is_token] = list(map(self._rows.get, chain.from_iterable(bags), repeat(0)))
        return rows

    def forward(self, rows: Tensor) -> Tensor:
        features = self.embedding(rows).sum(1) + self.embedding_bias
        return torch.addmm(self.out(self.hidden(features.relu()).relu()), features, self.skip)

    def predict_outputs(self, rows: np.ndarray) -> np.ndarray:
        """`forward` in NumPy, for a few rows, on which dispatch in torch costs more than the arithmetic."""
        bias, skip, embedding, hidden, hidden_bias, out, out_bias = (
            parameter.numpy(force=True) for parameter in self._codec.parameters
        )
        features = embedding[rows].sum(1) + bias
        activations = np.maximum(np.maximum(features, 0) @ hidden.T + hidden_bias, 0)
        return np.asarray(activations @ out.T + out_bias + features @ skip)

    def get_state(self) -> State:
        return self.optimizer.get_state() | {"tokens": np.fromiter(self._rows, np.int64)}

    def set_state(self, state: State) -> None:
        """Raises ValueError if a stored parameter is missing or has another shape."""
        self._load_parameters(state["tokens"].tolist(), state)

    def _create_optimizer(self) -> Optimizer:
        self._codec = ParameterCodec(self, _STORED_KEYS)
        return Optimizer(self._codec, ADAM_BETA1)

    def _load_parameters(self, tokens: list[int], optimizer_state: State) -> None:
        self._rows = {token: row for row, token in enumerate(tokens, 1)}
        weight = torch.empty(len(tokens) + 1, self.embedding.embedding_dim, device=self.device)
        self.embedding = nn.Embedding.from_pretrained(weight, freeze=False, padding_idx=0)
        self.optimizer = self._create_optimizer()
        self.optimizer.set_state(optimizer_state)
