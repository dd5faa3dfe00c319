"""ARC's colors, and the conversion of grids to images."""

from collections.abc import Sequence

import numpy as np

from engine.arc.tasks import COLOR_COUNT, Grid

# The symbol of a cell that lies outside a grid.
PADDING = COLOR_COUNT
COLOR_NAMES = "black", "blue", "red", "green", "yellow", "gray", "pink", "orange", "azure", "maroon"
# The RGB value of each color, then of padding.
PALETTE = np.frombuffer(
    bytes.fromhex("000000 0074D9 FF4136 2ECC40 FFDC00 AAAAAA F012BE FF851B 7FDBFF 870C25 3A3F4A"), np.uint8
).reshape(-1, 3)


def pad_grid(grid: Grid, shape: Sequence[int]) -> Grid:
    """Return `grid` at the top left of a canvas of `shape`, padded or cropped to fit."""
    canvas, cropped = np.full(shape, PADDING, np.int8), grid[: shape[0], : shape[1]]
    canvas[: cropped.shape[0], : cropped.shape[1]] = cropped
    return canvas


def render_grids(grids: Sequence[Grid]) -> np.ndarray:
    """Return RGB images of equal size, with one pixel per cell."""
    shape = [max(sides) for sides in zip(*(grid.shape for grid in grids), strict=True)]
    return PALETTE[np.stack([pad_grid(grid, shape) for grid in grids])]


def find_wrong_cells(grid: Grid, target: Grid) -> np.ndarray:
    """Return a mask of the cells of `grid` that differ from `target` or lie outside it."""
    return grid != pad_grid(target, grid.shape)
