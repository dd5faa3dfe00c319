"""The safetensors file of a trained ensemble."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from agents.mapo.models.migration import Weights
from engine.errors import InputError
from engine.runs.atomic_io import open_atomic
from engine.runs.learner import Json

# Format 2 adds the vocabulary to the metadata, format 3 the coverage classifier and the confidence model, and
# format 4 further input features.
MODEL_FORMAT_VERSION = 4


@contextmanager
def translate_model_errors(path: Path) -> Iterator[None]:
    """Convert the errors that a damaged model at `path` causes to InputError."""
    try:
        yield
    except InputError:
        raise
    except (SafetensorError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a table model, or is damaged: {error}.") from error


def read_model_file(path: Path) -> tuple[Json, list[Weights]]:
    """Return the metadata, and the weights of each member."""
    if not path.is_file():
        raise InputError(f"There is no model at {path}.")
    with safe_open(path, "numpy") as file:
        metadata = json.loads(file.metadata()["lookahead"])
        if metadata["format"] > MODEL_FORMAT_VERSION:
            raise InputError(f"{path} has model format {metadata['format']}. Upgrade Lookahead Lab to open it.")
        members: dict[str, dict[str, np.ndarray]] = {}
        for key in sorted(file.keys()):
            member, _, name = key.partition("/")
            members.setdefault(member, {})[name] = file.get_tensor(key)
    return metadata, list(members.values())


def write_model_file(path: Path, metadata: Json, members: Sequence[Weights]) -> None:
    tensors = {f"{index}/{name}": array for index, weights in enumerate(members) for name, array in weights.items()}
    with open_atomic(path) as file:
        file.write(save(tensors, {"lookahead": json.dumps({"format": MODEL_FORMAT_VERSION} | metadata)}))
