"""ARCLE's state as numpy records with ARCLE's field names. Content is stored at the top left of each plane."""

from collections.abc import Sequence

import numpy as np

from engine.arc.tasks import MAX_SIDE, Grid

_PLANE, _PAIR, _FLAG = (np.int8, (MAX_SIDE, MAX_SIDE)), (np.int8, (2,)), (np.int8, (1,))

# The state that persists between selector actions: three planes, each padded to a multiple of 8 bytes.
PLANE_NAMES = "grid", "clip", "input"
BOARD_DTYPE = np.dtype(
    [field for name in PLANE_NAMES for field in ((name, *_PLANE), (f"{name}_dim", *_PAIR), (f"{name}_unused", *_PAIR))]
)
# The active object. Only an operation with an empty selection reuses it.
OBJECT_STATE_DTYPE = np.dtype(
    [(name, *_PLANE) for name in ("selected", "object", "object_sel", "background")]
    + [("object_dim", *_PAIR), ("object_pos", *_PAIR), ("active", *_FLAG), ("rotation_parity", *_FLAG)]
)


def create_boards(grids: Sequence[Grid]) -> np.ndarray:
    boards = np.zeros(len(grids), BOARD_DTYPE)
    for index, grid in enumerate(grids):
        for name in ("input", "grid"):
            boards[name][index, : grid.shape[0], : grid.shape[1]] = grid
            boards[name + "_dim"][index] = grid.shape
    return boards


def view_as_words(boards: np.ndarray) -> np.ndarray:
    """Return a view indexed by plane and 8-byte word, which copies and compares many times faster than records."""
    return boards[..., None].view(np.uint64).reshape(*boards.shape, len(PLANE_NAMES), -1)


def extract_grid(board: np.void, name: str = "grid") -> Grid:
    height, width = board[name + "_dim"]
    return board[name][:height, :width].copy()
