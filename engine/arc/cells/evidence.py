"""What is known of the color that a cell should have: one bit for each color that is still possible."""

from collections.abc import Sequence

import numpy as np

from engine.arc.cells.observer import Grids, flatten_grids
from engine.arc.tasks import COLOR_COUNT

ANY_COLOR = 2**COLOR_COUNT - 1

# For each working grid, a grid of bits, or None if nothing is known.
type Evidence = Sequence[np.ndarray | None]


def to_evidence(grid: np.ndarray) -> np.ndarray:
    return np.int16(1) << grid.astype(np.int16)


def is_allowed(evidence: np.ndarray, colors: np.ndarray) -> np.ndarray:
    """An undefined color is never allowed."""
    return (evidence >> (colors & 15)) & 1 > 0


def flatten_evidence(evidence: Evidence, grids: Grids) -> np.ndarray:
    """Return the bits of each cell of `grids`. Evidence of another shape allows nothing, unless it is partial."""
    return flatten_grids(
        known
        if known is not None and known.shape == grid.shape
        else np.full(grid.shape, ANY_COLOR if known is None or (known == ANY_COLOR).any() else 0, np.int16)
        for known, grid in zip(evidence, grids, strict=True)
    )
