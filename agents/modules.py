"""Initialization, optimization and storage of `torch.nn.Module`s, without torch's process-wide random state."""

import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from engine.runs.learner import State


class UninitializedLinear(nn.Linear):
    """Skips the default initialization, which uses torch's global generator or, on the meta device, imports sympy."""

    def reset_parameters(self) -> None:
        pass


def create_parameter(shape: tuple[int, ...], std: float, rng: np.random.Generator) -> nn.Parameter:
    """Return a parameter drawn from a normal distribution with standard deviation `std`."""
    return nn.Parameter(torch.from_numpy(rng.normal(0, std, shape).astype(np.float32)))


def create_linear(input_size: int, output_size: int, rng: np.random.Generator, gain: float = 1.0) -> nn.Linear:
    """Return a layer with a zero bias and normal weights of variance `gain ** 2 / input_size`."""
    layer = UninitializedLinear(input_size, output_size)
    weight = create_parameter((input_size, output_size), gain / math.sqrt(input_size), rng)
    layer.weight = nn.Parameter(weight.detach().T.contiguous())
    layer.bias = create_parameter((output_size,), 0.0, rng)
    return layer


class ParameterCodec:
    """Converts a module's parameters to and from the arrays that checkpoints and model files store.

    A linear layer `name` is stored as `name`, with shape (inputs, outputs), and `name.bias`. `keys` maps the name of
    a layer or parameter to its stored key, where the two differ.
    """

    def __init__(self, module: nn.Module, keys: Mapping[str, str] | None = None) -> None:
        keys = keys or {}
        self.parameters = list(module.parameters())
        self._entries: list[tuple[str, bool]] = []
        for name, _ in module.named_parameters():
            owner, _, attribute = name.rpartition(".")
            is_linear = isinstance(module.get_submodule(owner), nn.Linear)
            key = keys.get(owner, owner) + (".bias" if attribute == "bias" else "") if is_linear else name
            self._entries.append((keys.get(name, key), is_linear and attribute == "weight"))

    def encode_tensors(self, tensors: list[Tensor]) -> dict[str, np.ndarray]:
        """Return one array for each parameter. `tensors` have the parameters' shapes in their last axes."""
        pairs = zip(self._entries, tensors, strict=True)
        return {key: (t.mT.contiguous() if transposed else t).numpy(force=True) for (key, transposed), t in pairs}

    def decode_into(self, tensors: list[Tensor], arrays: Mapping[str, np.ndarray]) -> None:
        """The inverse of `encode_tensors`. Raises ValueError if an array is missing or has another shape."""
        for (key, transposed), tensor in zip(self._entries, tensors, strict=True):
            target = tensor.detach().mT if transposed else tensor.detach()
            if key not in arrays or arrays[key].shape != target.shape:
                actual = f"has shape {arrays[key].shape}" if key in arrays else "is missing"
                raise ValueError(f"parameter {key!r} {actual}; expected shape {tuple(target.shape)}")
            target.copy_(torch.from_numpy(arrays[key].astype(np.float32)))

    def get_weights(self) -> dict[str, np.ndarray]:
        return self.encode_tensors([*self.parameters])

    def load_weights(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.decode_into([*self.parameters], arrays)


class Optimizer:
    """AdamW on the parameters of `codec`. Its state holds their values too.

    It calls Adam's functional form, since the first `torch.optim.AdamW` spends a second importing the compiler.
    """

    def __init__(self, codec: ParameterCodec, beta1: float = 0.9, max_gradient_norm: float | None = None) -> None:
        self.update_count = 0
        self._codec = codec
        self._beta1 = beta1
        self._max_gradient_norm = max_gradient_norm
        self._moments = [parameter.new_zeros((2, *parameter.shape)) for parameter in codec.parameters]

    def minimize_loss(
        self, loss: Tensor, learning_rate: float, weight_decay: float = 0.0, retain_graph: bool = False
    ) -> float:
        """Take one step, and return the value of `loss`. Raises FloatingPointError if that is not finite."""
        value, parameters = loss.item(), self._codec.parameters
        if not math.isfinite(value):
            raise FloatingPointError(f"the loss became {value}")
        gradients = [each.contiguous() for each in torch.autograd.grad(loss, parameters, retain_graph=retain_graph)]
        if (max_norm := self._max_gradient_norm) is not None:
            scale = max_norm / nn.utils.get_total_norm(gradients).clamp(min=max_norm)
            gradients = [gradient * scale for gradient in gradients]
        step_counts = torch.full((len(parameters),), float(self.update_count), device=loss.device).unbind()
        first_moments, second_moments = ([moments[order] for moments in self._moments] for order in range(2))
        with torch.no_grad():
            adam(
                [*parameters], gradients, first_moments, second_moments, [], list(step_counts),
                fused=True, amsgrad=False, maximize=False, decoupled_weight_decay=True,
                beta1=self._beta1, beta2=0.99, eps=1e-8, lr=learning_rate, weight_decay=weight_decay,
            )  # fmt: skip
        self.update_count += 1
        return value

    def get_state(self) -> State:
        moments = self._codec.encode_tensors(self._moments)
        return {"updates": self.update_count, "weights": self._codec.get_weights(), "moments": moments}

    def set_state(self, state: State) -> None:
        self.update_count = state["updates"]
        self._codec.load_weights(state["weights"])
        self._codec.decode_into(self._moments, state["moments"])
