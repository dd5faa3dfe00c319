"""BERT's forward pass. Implemented here, since importing `transformers` takes longer than answering a question."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from agents.modules import UninitializedLinear

# The supported values of config.json. They are also BERT's defaults, which apply where a key is omitted.
ARCHITECTURE = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}
# Substrings of a Hugging Face checkpoint's names, and their replacements in order. Checkpoints converted from
# TensorFlow name a layer norm's weight and bias gamma and beta.
_NAME_REPLACEMENTS = {
    ".gamma": ".weight",
    ".beta": ".bias",
    "embeddings.LayerNorm": "embedding_norm",
    "encoder.layer.": "layers.",
    "attention.self.": "",
    "attention.output.dense": "attention_output",
    "attention.output.LayerNorm": "attention_norm",
    "output.LayerNorm": "output_norm",
    ".dense": "",
}


class BertLayer(nn.Module):
    def __init__(self, size: int, intermediate_size: int, head_count: int, epsilon: float) -> None:
        super().__init__()
        self._head_count = head_count
        self.query, self.key, self.value, self.attention_output = (UninitializedLinear(size, size) for _ in range(4))
        self.intermediate, self.output = (
            UninitializedLinear(size, intermediate_size),
            UninitializedLinear(intermediate_size, size),
        )
        self.attention_norm, self.output_norm = (nn.LayerNorm(size, epsilon) for _ in range(2))

    def forward(
        self, states: Tensor, attention_mask: Tensor, project: Callable[[nn.Linear, Tensor], Tensor] = operator.call
    ) -> Tensor:
        """`project` applies a linear layer."""
        query, key, value = (
            project(layer, states).view(1, len(states), self._head_count, -1).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        context = functional.scaled_dot_product_attention(query, key, value, attention_mask).transpose(1, 2)
        states = self.attention_norm(states + project(self.attention_output, context.reshape(len(states), -1)))
        return self.output_norm(states + project(self.output, functional.gelu(project(self.intermediate, states))))


class Bert(nn.Module):
    def __init__(self, config: Mapping[str, Any], checkpoint: Mapping[str, Tensor]) -> None:
        """Raises KeyError or ValueError if `checkpoint` lacks a parameter or has a shape that contradicts `config`."""
        super().__init__()
        weights = {_convert_name(name): weight.float() for name, weight in checkpoint.items()}
        size, epsilon = config["hidden_size"], config.get("layer_norm_eps", 1e-12)
        intermediate_size = len(weights["layers.0.intermediate.bias"])
        self.word_embeddings, self.position_embeddings, self.token_type_embeddings = (
            nn.Embedding.from_pretrained(torch.empty(len(weights[f"{name}_embeddings.weight"]), size))
            for name in ("word", "position", "token_type")
        )
        self.embedding_norm = nn.LayerNorm(size, epsilon)
        self.layers = nn.ModuleList(
            BertLayer(size, intermediate_size, config["num_attention_heads"], epsilon)
            for _ in range(config["num_hidden_layers"])
        )
        for name, parameter in self.named_parameters():
            if (shape := weights[name].shape) != parameter.shape:
                raise ValueError(f"parameter {name!r} has shape {tuple(shape)}; expected {tuple(parameter.shape)}")
        self.load_state_dict(weights, strict=False, assign=True)
        self.requires_grad_(False)

    def embed_tokens(self, token_ids: Tensor, positions: Tensor) -> Tensor:
        embeddings = self.word_embeddings(token_ids) + self.position_embeddings(positions)
        return self.embedding_norm(embeddings + self.token_type_embeddings.weight[0])

    @torch.inference_mode()
    def forward(self, texts: list[list[int]]) -> Tensor:
        """Return (tokens, 2, hidden size): each token's static and contextual vector, with `texts` concatenated."""
        tokens = [(token, position, index) for index, text in enumerate(texts) for position, token in enumerate(text)]
        token_ids, positions, text_indices = torch.tensor(tokens).T
        words = self.word_embeddings(token_ids)
        states = self.embed_tokens(token_ids, positions)
        attention_mask = text_indices[:, None] == text_indices
        for layer in self.layers:
            states = layer(states, attention_mask)
        return torch.stack([words, states], 1)


def _convert_name(name: str) -> str:
    name = name.removeprefix("bert.")
    for old, new in _NAME_REPLACEMENTS.items():
        name = name.replace(old, new)
    return name.removeprefix("embeddings.")
