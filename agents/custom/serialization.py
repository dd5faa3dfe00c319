"""Converts a user-supplied agent's state to JSON and one byte array, and back, without pickle."""

import random
import sys
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
lazy import torch

from engine.runs.learner import State

_COLLECTION_TYPES = {each.__name__: each for each in (list, tuple, set, frozenset)}
_DEFAULT_FACTORIES = {each.__name__: each for each in (int, float, list, dict, set)}
_BIT_GENERATORS = "MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"


def encode_state(value: Any) -> State:
    """Raise TypeError for an unsupported type. Arrays share one buffer, since a Q-table may have thousands."""
    buffer = bytearray()

    def encode_array(tag: str, array: np.ndarray) -> list[Any]:
        if array.dtype.kind in "OV":
            raise TypeError(f"an array of type {array.dtype}")
        offset = len(buffer)
        buffer.extend(array.tobytes())
        return [tag, array.dtype.str, list(array.shape), offset]

    def encode_value(value: Any) -> Any:
        match value:
            case np.ndarray() | np.generic():
                return encode_array("array" if isinstance(value, np.ndarray) else "scalar", np.asarray(value))
            case None | bool() | int() | float() | str():
                return value
            case bytes():
                return encode_array("bytes", np.frombuffer(value, np.uint8))
            case Mapping():
                factory = getattr(value, "default_factory", None)
                kind = next((name for name, each in _DEFAULT_FACTORIES.items() if each is factory), None)
                items = [[encode_value(key), encode_value(item)] for key, item in value.items()]
                return ["dict", "counter" if isinstance(value, Counter) else kind, items]
            case deque():
                return ["deque", value.maxlen, list(map(encode_value, value))]
            case list() | tuple() | set() | frozenset():
                tag = next(name for name, each in _COLLECTION_TYPES.items() if isinstance(value, each))
                return [tag, list(map(encode_value, value))]
            case np.random.Generator():
                return ["generator", encode_value(value.bit_generator.state)]
            case random.Random():
                return ["random", encode_value(value.getstate())]
        if "torch" in sys.modules and isinstance(value, torch.Tensor):
            return encode_array("tensor", value.detach().cpu().numpy())
        raise TypeError(f"a value of type {type(value).__name__}")

    return {"outline": encode_value(value), "buffer": np.frombuffer(buffer, np.uint8)}


def decode_state(state: State) -> Any:
    """Return a copy of the encoded value. Named tuples become tuples, and most other mappings dictionaries."""

    def decode_value(node: Any) -> Any:
        match node:
            case ["array" | "scalar" | "bytes" | "tensor" as tag, dtype, shape, offset]:
                array: np.ndarray = np.ndarray(shape, _parse_dtype(dtype), state["buffer"], offset).copy()
                return array if tag == "array" else _ARRAY_CONVERTERS[tag](array)
            case ["dict", kind, pairs]:
                items = {decode_value(key): decode_value(item) for key, item in pairs}
                if kind == "counter":
                    return Counter(items)
                return defaultdict(_DEFAULT_FACTORIES[kind], items) if kind else items
            case ["deque", max_length, items]:
                return deque(map(decode_value, items), max_length)
            case ["generator", rng_state]:
                return _restore_generator(decode_value(rng_state))
            case ["random", rng_state]:
                (rng := random.Random()).setstate(decode_value(rng_state))
                return rng
            case [tag, items]:
                return _COLLECTION_TYPES[tag](map(decode_value, items))
        return node

    return decode_value(state["outline"])


_ARRAY_CONVERTERS: dict[str, Callable[[np.ndarray], Any]] = {
    "scalar": lambda array: array[()],
    "bytes": lambda array: array.tobytes(),
    "tensor": lambda array: torch.from_numpy(array),
}


def _parse_dtype(text: str) -> np.dtype:
    """An array of objects would interpret the stored bytes as pointers."""
    if (dtype := np.dtype(text)).hasobject:
        raise ValueError(f"an array has type {text}")
    return dtype


def _restore_generator(state: State) -> np.random.Generator:
    if state["bit_generator"] not in _BIT_GENERATORS:
        raise ValueError(f"unknown bit generator {state['bit_generator']!r}")
    bit_generator = getattr(np.random, state["bit_generator"])()
    bit_generator.state = state
    return np.random.Generator(bit_generator)
