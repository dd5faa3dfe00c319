"""The restoration of occluded cells from the symmetries and periods of the visible cells."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from engine.arc.features.arrays import PALETTE_SIZE, has_frame, list_orientations, stack_neighbors
from engine.arc.features.types import UNDEFINED
from engine.arc.tasks import Grid
from engine.jit import jit_entry_point

# The minimum evidence for a symmetry: the information of the matching cells in bits, times their contrast.
MIN_EVIDENCE = 20.0
# The minimum evidence for a symmetry, as a fraction of that of the identity.
MIN_RELATIVE_EVIDENCE = 0.1
MAX_SYMMETRY_COUNT = 24
MAX_HOLE_FRACTION = 0.5


class Completion(NamedTuple):
    # The grid with each restorable cell of `hole_color` restored.
    grid: Grid
    hole_color: int


@lru_cache(64)
def _get_oriented_indices(shape: tuple[int, ...]) -> list[np.ndarray]:
    return [view.copy() for view in list_orientations(np.arange(shape[0] * shape[1]).reshape(shape))]


@jit_entry_point
def _score_offsets(
    grid: np.ndarray,
    image: np.ndarray,
    contrasts: np.ndarray,
    weights: np.ndarray,
    candidates: int,
    evidence: np.ndarray,
) -> None:
    """Set `evidence[hole, row, column]` for each offset at which `image` matches `grid` except at cells of `hole`.

    The offset is that of `image`'s last cell. The evidence sums each match's `contrasts` times `weights[hole, color]`.
    `candidates` has a bit for each color that can be the hole.
    """
    height, width = grid.shape
    image_height, image_width = image.shape
    matches = np.zeros(PALETTE_SIZE, np.int64)
    for top in range(1 - image_height, height):
        for left in range(1 - image_width, width):
            holes = candidates
            for color in range(PALETTE_SIZE):
                matches[color] = 0
            for row in range(max(top, 0), min(top + image_height, height)):
                for column in range(max(left, 0), min(left + image_width, width)):
                    color, other = grid[row, column], image[row - top, column - left]
                    if color == other:
                        matches[color] += contrasts[row, column]
                    else:
                        holes &= (1 << color) | (1 << other)
                if not holes:
                    break
            for hole in range(PALETTE_SIZE):
                if holes >> hole & 1:
                    total = 0.0
                    for color in range(PALETTE_SIZE):
                        total += matches[color] * weights[hole, color]
                    evidence[hole, top + image_height - 1, left + image_width - 1] = total


def map_cells(shape: tuple[int, ...], orientation: int, row: int, column: int) -> np.ndarray:
    """Return the flat index of the cell that covers each cell when the oriented grid ends at (`row`, `column`)."""
    image = _get_oriented_indices(shape)[orientation]
    padded = np.full((image.shape[0] + 2 * shape[0], image.shape[1] + 2 * shape[1]), UNDEFINED)
    padded[shape[0] : -shape[0], shape[1] : -shape[1]] = image
    top, left = shape[0] + image.shape[0] - 1 - row, shape[1] + image.shape[1] - 1 - column
    return padded[top : top + shape[0], left : left + shape[1]].ravel()


def complete_pattern(grid: Grid) -> Completion | None:
    """Return `grid` with the cells of one color restored, or None if no symmetry restores any cell.

    The hole color is the one without which the other cells are most symmetric. A single-colored frame is ignored.
    """
    if has_frame(grid):
        completion = complete_pattern(grid[1:-1, 1:-1].copy())
        return completion and completion._replace(grid=np.pad(completion.grid, 1, constant_values=grid[0, 0]))
    height, width = grid.shape
    counts = np.bincount(grid.ravel(), minlength=PALETTE_SIZE)
    weights = -np.log2(np.clip(counts / np.maximum(grid.size - counts, 1)[:, None], 1e-3, 1)) * (
        1 - np.eye(PALETTE_SIZE)
    )
    if np.count_nonzero(counts) < 3:
        return None
    candidates = sum(
        1 << color for color in np.flatnonzero((counts > 0) & (counts <= MAX_HOLE_FRACTION * grid.size)).tolist()
    )
    neighbors = stack_neighbors(grid)[:4]
    contrasts = ((neighbors != grid) & (neighbors >= 0)).sum(0)
    perimeters = np.bincount(grid.ravel(), contrasts.ravel(), PALETTE_SIZE)
    side = 2 * max(height, width)
    evidence = np.zeros((PALETTE_SIZE, 8, side, side), np.float32)
    for orientation, image in enumerate(list_orientations(grid)):
        _score_offsets(grid, image.copy(), contrasts, weights, candidates, evidence[:, orientation])
    evidence[:, 0, height - 1, width - 1] = 0
    evidence = evidence.reshape(PALETTE_SIZE, -1)
    best_evidence = evidence.max(1) / np.sqrt(1 + perimeters)
    for hole_color in np.argsort(-best_evidence, stable=True)[:3].tolist():
        scores = evidence[hole_color]
        symmetries = np.flatnonzero(
            scores >= max(MIN_EVIDENCE, MIN_RELATIVE_EVIDENCE * weights[hole_color] @ perimeters)
        )
        symmetries = symmetries[np.argsort(-scores[symmetries], stable=True)[:MAX_SYMMETRY_COUNT]]
        mappings = [
            map_cells(grid.shape, *position)
            for position in zip(*np.unravel_index(symmetries, (8, side, side)), strict=True)
        ]
        restored = _propagate_colors(grid, hole_color, mappings)
        if (restored != grid).any():
            return Completion(restored, hole_color)
    return None


def _propagate_colors(grid: Grid, hole_color: int, mappings: list[np.ndarray]) -> Grid:
    """Return `grid` with each cell of `hole_color` copied through the first of `mappings` that reaches a color."""
    colors = np.append(grid.ravel(), hole_color)
    index = 0
    while index < len(mappings):
        image = colors[mappings[index]]
        cells = np.flatnonzero((colors[:-1] == hole_color) & (image != hole_color))
        colors[cells] = image[cells]
        index = 0 if cells.size else index + 1
    return colors[:-1].reshape(grid.shape)
