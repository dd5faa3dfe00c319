"""Layers and tensor functions that the ARC networks share."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from agents.modules import create_linear, create_parameter


class MlpHead(nn.Module):
    """A perceptron with one hidden layer. `gain` scales the initial weights of the output layer."""

    def __init__(
        self, input_size: int, hidden_size: int, output_size: int, rng: np.random.Generator, gain: float = 1.0
    ) -> None:
        super().__init__()
        self.hidden = create_linear(input_size, hidden_size, rng)
        self.output = create_linear(hidden_size, output_size, rng, gain)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.output(apply_activation(self.hidden(inputs)))


def get_head_keys(stored_key: str, prefix: str = "") -> dict[str, str]:
    """Return the checkpoint keys of the layers of an `MlpHead` whose parameter names start with `prefix`."""
    return {f"{prefix}hidden": stored_key, f"{prefix}output": f"{stored_key}.out"}


class FactorEmbedding(nn.Embedding):
    """Embeds a row of factor indices as the sum of their vectors, so actions with a common factor share parameters."""

    def __init__(self, action_factors: Tensor, embedding_size: int, std: float, rng: np.random.Generator) -> None:
        shape = int(action_factors.max()) + 1, embedding_size
        super().__init__(*shape, _weight=create_parameter(shape, std, rng))

    def forward(self, factors: Tensor) -> Tensor:
        return super().forward(factors).sum(1)


def apply_activation(inputs: Tensor) -> Tensor:
    return functional.silu(apply_layer_norm(inputs))


def apply_layer_norm(inputs: Tensor) -> Tensor:
    return torch.layer_norm(inputs, inputs.shape[-1:], eps=1e-3)


def build_action_factors(action_table: np.ndarray) -> np.ndarray:
    """Return each action's embedding indices: one for each column of `action_table`, and one for the action itself."""
    columns = np.column_stack([action_table, np.arange(len(action_table))])
    return columns + np.append(0, np.cumsum(columns.max(0) + 1)[:-1])


def sample_categorical(probabilities: Tensor, rng: np.random.Generator) -> Tensor:
    """Sample one index from each row of `probabilities`."""
    cumulative = probabilities.cumsum(1)
    uniform = torch.from_numpy(rng.random((len(cumulative), 1), np.float32)).to(cumulative.device)
    return torch.searchsorted(cumulative, uniform * cumulative[:, -1:])[:, 0].clamp(max=cumulative.shape[1] - 1)
