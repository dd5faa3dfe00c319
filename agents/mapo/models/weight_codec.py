"""The stored form of the encoder-decoder's parameters, in model files and checkpoints."""

from collections.abc import Mapping
from typing import override

import numpy as np
from torch import Tensor

from agents.mapo.models.encoder_decoder import ENCODER_LAYER_COUNT, NeuralSymbolicMachine
from agents.mapo.models.layers import LSTM_GATE_ORDER
from agents.modules import ParameterCodec

_LSTM_KEYS = {
    "lstm.weight_ih": "decoder.gates",
    "lstm.bias_ih": "decoder.gates.bias",
    "lstm.weight_hh": "decoder.recurrent",
    "lstm.bias_hh": "decoder.recurrent.bias",
}
_BLOCK_KEYS = {f"word_blocks.{index}": f"words{index}" for index in range(ENCODER_LAYER_COUNT)} | {
    "slot_block": "slots"
}
_STORED_KEYS = {
    "word_input": "word",
    "word_feature_input": "word.features",
    "word_slot_input": "word.slots",
    "word_convolution": "word.neighbours",
    "column_input": "column",
    "slot_feature_input": "slot.features",
    "mention_hidden": "name",
    "mention_output": "name.logit",
    "link_hidden": "link",
    "link_output": "link.uses",
    "decoder_keys": "decoder.keys",
    "decoder_start": "decoder.start",
    "decoder_query": "decoder.query",
    "decoder_hidden": "decoder.inner",
    "decoder_output": "decoder.output",
    "built_in_slots": "built_ins",
    "feature_embedding.weight": "codes",
    "position_bias": "distance",
    "used_word_bias": "spent",
    **_LSTM_KEYS,
    **{
        f"{block}.{layer}": f"{key}.{layer}"
        for block, key in _BLOCK_KEYS.items()
        for layer in ("query", "out", "keys", "up", "down")
    },
}


class WeightCodec(ParameterCodec):
    """The LSTM is stored as two linear layers, with its gates in the order that `LSTM_GATE_ORDER` describes."""

    def __init__(self, network: NeuralSymbolicMachine) -> None:
        super().__init__(network, _STORED_KEYS)

    @override
    def encode_tensors(self, tensors: list[Tensor]) -> dict[str, np.ndarray]:
        arrays = super().encode_tensors(tensors)
        for key in _LSTM_KEYS.values():
            array = arrays[key] if key.endswith(".bias") else arrays[key].mT
            arrays[key] = np.ascontiguousarray(_reorder_gates(array, np.argsort(LSTM_GATE_ORDER).tolist()))
        return arrays

    @override
    def decode_into(self, tensors: list[Tensor], arrays: Mapping[str, np.ndarray]) -> None:
        arrays = dict(arrays)
        for key in arrays.keys() & _LSTM_KEYS.values():
            array = _reorder_gates(arrays[key], LSTM_GATE_ORDER)
            arrays[key] = array if key.endswith(".bias") else array.mT
        super().decode_into(tensors, arrays)


def _reorder_gates(array: np.ndarray, order: list[int]) -> np.ndarray:
    gates = np.array_split(array, len(order), axis=-1)
    return np.concatenate([gates[index] for index in order], axis=-1)
