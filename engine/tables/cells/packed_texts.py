"""Many texts in one string, from which numpy gathers characters without a loop in Python."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.tables.cells.normalization import SEPARATOR


class PackedTexts(Sequence[str]):
    """Indices must be non-negative integers."""

    def __init__(self, chunks: Sequence[str]) -> None:
        """Each of `chunks` is one or more texts that SEPARATOR joins."""
        self._joined = SEPARATOR.join([*chunks, ""])
        self._characters = np.frombuffer(self._joined.encode("ascii", "replace"), np.uint8)
        self._offsets = np.append(0, np.flatnonzero(self._characters == ord(SEPARATOR)) + 1)

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, index: Any) -> str:
        return self._joined[self._offsets.item(index) : self._offsets.item(index + 1) - 1]

    def read_characters(self, indices: Sequence[int]) -> np.ndarray:
        """Return a row of ASCII codes for each of `indices`, whose texts must have one length. Others become "?"."""
        return sliding_window_view(self._characters, len(self[indices[0]]))[self._offsets[indices]]
