"""A set of rows is an int with one bit per row, which is hashable for the search and fast at a million rows."""

import numpy as np

RowSet = int


def to_mask(rows: RowSet, size: int) -> np.ndarray:
    packed = np.frombuffer(rows.to_bytes((size + 7) // 8, "little"), np.uint8)
    return np.unpackbits(packed, count=size, bitorder="little").view(bool)


def from_mask(mask: np.ndarray) -> RowSet:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def to_indices(rows: RowSet) -> np.ndarray:
    return to_mask(rows, rows.bit_length()).nonzero()[0]


def from_indices(indices: np.ndarray, size: int) -> RowSet:
    mask = np.zeros(size, bool)
    mask[indices] = True
    return from_mask(mask)
