"""The state that the rules read: a grid of cell classes with the agent's pose, and the patch of cells around it."""

from functools import cache
from typing import NamedTuple

import numpy as np

# A cell's class is one byte. Two are reserved: for cells outside the grid, and for cells never observed.
CLASS_COUNT = 256
OUTSIDE, UNKNOWN = 0, 255
# The patch is every cell within two moves of the agent. A slot is an index into this list.
SLOT_OFFSETS = (
    *((0, 0), (-1, 0), (0, 1), (1, 0), (0, -1)),
    *((-1, 1), (1, 1), (1, -1), (-1, -1), (-2, 0), (0, 2), (2, 0), (0, -2)),
)
SLOT_COUNT = len(SLOT_OFFSETS)
CENTER_SLOT, ADJACENT_SLOTS = 0, (1, 2, 3, 4)
# Grids are padded with this many cells, so that no patch needs a bounds check.
PADDING = 2
# An egocentric view shows the agent's own state at its center. That is stored in this padding cell, not on the map.
AGENT_CELL = 0
# Rules distinguish class counts of 0, 1 and "at least 2".
MAX_COUNT = 2


class GridState(NamedTuple):
    """`cells` is the flattened padded grid, and `position` indexes it. `heading` is in clockwise quarter turns."""

    cells: np.ndarray
    width: int
    position: int
    heading: int = 0
    is_egocentric: bool = False

    def get_slot_cells(self) -> np.ndarray:
        """Return the index in `cells` of each slot of the patch."""
        indices = self.position + get_slot_strides(self.width)[self.heading]
        if self.is_egocentric:
            indices[CENTER_SLOT] = AGENT_CELL
        return indices

    def count_classes(self) -> np.ndarray:
        """Return the number of cells of each class; on a map, of those seen so far."""
        return np.bincount(self.cells[self.cells != UNKNOWN], minlength=CLASS_COUNT)


def rotate_offsets(offsets: np.ndarray, quarter_turns: int) -> np.ndarray:
    """Rotate (row, column) pairs along the last axis clockwise."""
    for _ in range(quarter_turns % 4):
        offsets = offsets[..., ::-1] * (1, -1)
    return offsets


@cache
def get_slot_strides(width: int) -> np.ndarray:
    """Return each slot's offset in a flattened grid of `width` columns, with shape (headings, slots)."""
    return np.stack([rotate_offsets(np.array(SLOT_OFFSETS), heading) @ (width, 1) for heading in range(4)])


def pad_view(view: np.ndarray) -> np.ndarray:
    """Return the cells of a `GridState` that shows all of `view`."""
    padded = np.full(np.add(view.shape, 2 * PADDING), OUTSIDE, np.uint8)
    padded[PADDING:-PADDING, PADDING:-PADDING] = view
    return padded.ravel()
