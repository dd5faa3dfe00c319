"""Canvases in which the other parts of a group are inserted into the largest one, wherever they match it."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.arc.features.arrays import PALETTE_SIZE, list_orientations
from engine.arc.features.canvases.groups import Group
from engine.arc.features.types import UNDEFINED, Canvas
from engine.arc.tasks import Grid

MAX_INSERTED_PARTS = 8
MIN_HOST_SIDE = 4


def insert_parts(group: Group) -> Iterator[Canvas]:
    """Yield the part with the largest box, with each other part drawn on it, from the largest to the smallest."""
    parts = group.parts
    if group.is_table or group.cost > 2 or not 1 < parts.count <= MAX_INSERTED_PARTS:
        return
    host_index, *indices = np.argsort(-parts.heights * parts.widths, stable=True).tolist()
    heights, widths = parts.heights[indices], parts.widths[indices]
    if min(group.crops[host_index].shape) < MIN_HOST_SIDE or 2 * (heights * widths).max() > parts.sizes[host_index]:
        return
    for name, fills_holes in (("at matching cells", False), ("into matching holes", True)):
        grid, is_changed = group.crops[host_index].copy(), False
        for index in indices:
            is_changed |= _insert_patch(grid, parts.patches[index], fills_holes, group.background)
        if is_changed:
            description = f"the largest {group.name} with the others inserted {name}"
            yield Canvas(description, grid, group.prior, group.cost + 3)


def _insert_patch(grid: Grid, patch: np.ndarray, fills_holes: bool, background: int) -> bool:
    """Draw `patch` on `grid` in the orientation and position that match the most cells. Returns False if none does."""
    best_score, best_placement = 0, None
    for image in {(len(image), image.tobytes()): image for image in list_orientations(patch)}.values():
        if image.shape[0] > grid.shape[0] or image.shape[1] > grid.shape[1]:
            continue
        scores = (_score_holes if fills_holes else _score_markers)(grid, image, background)
        if scores.max() > best_score:
            best_score, best_placement = scores.max(), (image, *divmod(int(scores.argmax()), scores.shape[1]))
    if best_placement:
        image, top, left = best_placement
        np.copyto(grid[top : top + image.shape[0], left : left + image.shape[1]], image, where=image != UNDEFINED)
    return best_placement is not None


def _score_markers(grid: Grid, image: np.ndarray, background: int) -> np.ndarray:
    """Count the cells of `image` in a minority color of `grid`, at each offset where all of them match `grid`."""
    counts = np.bincount(grid.ravel(), minlength=PALETTE_SIZE)
    counts[counts.argmax()] = 0
    is_marker = (counts[image] > 0) & (image != background) & (image != UNDEFINED)
    if not is_marker.any():
        return np.zeros((1, 1), np.int64)
    return (sliding_window_view(grid, image.shape)[..., is_marker] == image[is_marker]).all(2) * is_marker.sum()


def _score_holes(grid: Grid, image: np.ndarray, background: int) -> np.ndarray:
    """Count the key cells of `image`, at each offset where they, and no others, cover the background of `grid`.

    The key cells are those in the majority color of `grid`, or all cells if `image` lacks that color.
    """
    is_key = image == np.bincount(grid[grid != background], minlength=1).argmax()
    if not is_key.any() or is_key.sum() == (image != UNDEFINED).sum():
        is_key = image != UNDEFINED
    return (sliding_window_view(grid == background, image.shape) == is_key).all((2, 3)) * is_key.sum()
