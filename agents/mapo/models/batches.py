"""Problems and grammar nodes, gathered into tensors."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from agents.mapo.encoding.features import EncoderInputs
from agents.mapo.synthesis.grammar import GrammarNode
from agents.mapo.synthesis.options import OPTION_SIZE
from agents.mapo.text.tokenization import MAX_QUESTION_WORDS, unpack_word_masks


def _pad_arrays(arrays: Sequence[np.ndarray]) -> np.ndarray:
    padded = np.zeros((len(arrays), *np.max([array.shape for array in arrays], 0)), arrays[0].dtype)
    for row, array in zip(padded, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return padded


class QuestionBatch(NamedTuple):
    """Words and slots are flat lists. The masks give their positions in the padded `link_features`."""

    word_vectors: Tensor
    word_features: Tensor
    slot_features: Tensor
    column_vectors: Tensor
    link_features: Tensor
    # For each slot, 1 + its row of `column_vectors`, or 0 if it has none.
    slot_column_indices: Tensor
    word_mask: Tensor
    slot_mask: Tensor
    # For each token of the text encoder: its id, position and question, and 1 + its word's row, or 0.
    tokens: Tensor

    @classmethod
    def from_inputs(cls, inputs: Sequence[EncoderInputs], device: torch.device) -> Self:
        names = "word_vectors", "word_features", "slot_features"
        features = [np.concatenate([getattr(question, name) for question in inputs]) for name in names]
        features.append(np.array([*question.column_vectors for question in inputs]))
        features.append(_pad_arrays([question.link_features for question in inputs]))
        column_indices, offset = [], 1
        for question in inputs:
            column_indices.append(np.where(question.slot_column_indices < 0, 0, question.slot_column_indices + offset))
            offset += len(question.column_vectors)
        tokens, offset = [], 1
        for index, question in enumerate(inputs):
            token_ids, words = question.tokens.T
            rows = np.where(words < 0, 0, words + offset)
            tokens.append(np.stack([token_ids, np.arange(len(rows)), np.full(len(rows), index), rows], 1))
            offset += len(question.word_vectors)
        slot_counts, word_counts = np.array([question.link_features.shape[:2] for question in inputs]).T
        masks = [np.arange(counts.max()) < counts[:, None] for counts in (word_counts, slot_counts)]
        return cls(
            *(torch.from_numpy(array).to(device).float() for array in features),
            *(
                torch.from_numpy(array).to(device)
                for array in (np.concatenate(column_indices), *masks, np.concatenate(tokens))
            ),
        )


class NodeBatch(NamedTuple):
    """Nodes of any of a batch's questions, with all their options in one list."""

    question_indices: Tensor
    # Each node's position among those of its question, and the maximum node count of a question.
    node_positions: Tensor
    max_node_count: int
    decoder_inputs: Tensor
    used_word_flags: Tensor
    options: Tensor
    # For each option its node, and for each node its first option.
    option_node_indices: Tensor
    option_offsets: np.ndarray

    @classmethod
    def from_nodes(cls, nodes: Sequence[GrammarNode], question_indices: Sequence[int], device: torch.device) -> Self:
        counts, positions = [0] * (max(question_indices) + 1), []
        for question in question_indices:
            positions.append(counts[question])
            counts[question] += 1
        sizes = np.array([len(node.options) for node in nodes]) // OPTION_SIZE

        def to_index_tensor(values: object) -> Tensor:
            return torch.from_numpy(np.asarray(values).astype(np.int64)).to(device)

        return cls(
            to_index_tensor(question_indices),
            to_index_tensor(positions),
            max(counts),
            to_index_tensor(
                np.frombuffer(b"".join([node.decoder_inputs for node in nodes]), np.uint16).reshape(len(nodes), -1)
            ),
            torch.from_numpy(unpack_word_masks([node.prefix.used_word_mask for node in nodes], MAX_QUESTION_WORDS)).to(
                device
            ),
            to_index_tensor(
                np.frombuffer(b"".join([node.options for node in nodes]), np.uint16).reshape(-1, OPTION_SIZE)
            ),
            to_index_tensor(np.repeat(np.arange(len(nodes)), sizes)),
            np.concatenate([[0], sizes.cumsum()]),
        )
