"""A run's checkpoints: numpy archives of arrays and JSON, so that opening one executes nothing."""

import io
import json
import logging
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from engine.runs.atomic_io import TEMPORARY_SUFFIX, open_atomic, remove_unless_in_use
from engine.runs.learner import State

MAX_FILES = 48
MAX_BYTES = 120_000_000
# Only files with such a name are checkpoints. Any other in the directory is the user's.
FILE_PATTERN = "[0-9]" * 12 + ".npz"

logger = logging.getLogger(__name__)


class CheckpointStore:
    def __init__(self, path: Path) -> None:
        self.path = path

    def list_steps(self) -> list[int]:
        return sorted(int(file.stem) for file in self.path.glob(FILE_PATTERN))

    def get_path(self, step: int) -> Path:
        return self.path / f"{step:012d}.npz"

    def save_state(self, state: State) -> int:
        """Write a checkpoint, and return its size in bytes."""
        arrays: dict[str, Any] = {}

        def extract_array(array: np.ndarray) -> dict[str, str]:
            # An update can make the weights NaN before any loss is, and no run could resume from them.
            if array.dtype.kind == "f" and np.isnan(array).any():
                raise FloatingPointError("its weights became nan")
            name = str(len(arrays))
            arrays[name] = array
            return {"$array": name}

        state_json = json.dumps(state, default=extract_array).encode()
        self.path.mkdir(exist_ok=True)
        for stale_path in self.path.glob(f"[0-9]*.npz*{TEMPORARY_SUFFIX}"):
            remove_unless_in_use(stale_path)
        with open_atomic(self.get_path(state["step"])) as file:
            np.savez(file, outline=np.frombuffer(state_json, np.uint8), **arrays)
        size = self.get_path(state["step"]).stat().st_size
        self._prune_checkpoints(state["step"], size)
        return size

    def load_latest(self, max_step: float = float("inf")) -> State | None:
        """Return the last readable checkpoint at or before `max_step`. Later steps are reached by replay."""
        for step in reversed(self.list_steps()):
            if step <= max_step:
                try:
                    return self._load_checkpoint(step)
                except zipfile.BadZipFile, EOFError, KeyError, ValueError, OSError, RuntimeError:
                    logger.warning("The checkpoint %s is damaged; using an earlier one.", self.get_path(step))
        return None

    def delete_all_but_latest(self) -> None:
        for step in self.list_steps()[:-1]:
            remove_unless_in_use(self.get_path(step))

    def _load_checkpoint(self, step: int) -> State:
        with zipfile.ZipFile(self.get_path(step)) as archive:
            if any(entry.compress_type != zipfile.ZIP_STORED for entry in archive.filelist):
                raise ValueError("a compressed entry has no size limit")

            def read_array(name: str) -> np.ndarray:
                # Read the whole entry, so that its checksum is verified before its header is parsed.
                return np.load(io.BytesIO(archive.read(name + ".npy")), allow_pickle=False)

            return json.loads(
                read_array("outline").tobytes(),
                object_hook=lambda node: read_array(node["$array"]) if "$array" in node else node,
            )

    def _prune_checkpoints(self, last_step: int, size: int) -> None:
        """Delete the checkpoints whose removal leaves the smallest gaps, but never the first or the last two."""
        # Checkpoints after `last_step` are damaged, and must not count toward the limit.
        steps = [step for step in self.list_steps() if step <= last_step]
        max_count = max(3, min(MAX_FILES, MAX_BYTES // size))
        while len(steps) > max_count:
            index = min(range(1, len(steps) - 2), key=lambda i: steps[i + 1] - steps[i - 1])
            remove_unless_in_use(self.get_path(steps.pop(index)))
