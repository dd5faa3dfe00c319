"""Segmentations of a grid into rectangles, which are found in noise and on patterns too."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import ndimage

from engine.arc.features.canvases.sources import Shape
from engine.arc.features.scene import Scene
from engine.arc.features.segmentation import Box, Segmentation, segment_by_color
from engine.arc.tasks import Grid

MAX_RECTANGLES = 12


def segment_boxes(grid: Grid, boxes: Sequence[Box]) -> Segmentation:
    """Return an object for each of `boxes` that later boxes do not cover completely."""
    labels = np.zeros(grid.shape, np.int64)
    for index, box in enumerate(boxes):
        labels[box] = index + 1
    is_visible = np.bincount(labels.ravel()) > 0
    is_visible[0] = False
    return Segmentation(grid, is_visible.cumsum()[labels], int(is_visible.sum()))


def segment_blocks(grid: Grid, block_shape: Shape) -> Segmentation:
    """Return the equally spaced blocks of `block_shape` that cover `grid`, with gaps of up to two cells."""
    rows, columns = map(_divide_axis, grid.shape, block_shape, strict=True)
    return segment_boxes(grid, list(product(rows, columns)) if len(rows) * len(columns) > 1 else [])


def _divide_axis(length: int, block_length: int) -> list[slice]:
    for gap, margin in ((0, 0), (1, 0), (1, 1), (2, 0)):
        if (length + gap - 2 * margin) % (block_length + gap) == 0:
            return [slice(start, start + block_length) for start in range(margin, length - margin, block_length + gap)]
    return []


def segment_frames(scene: Scene) -> Segmentation:
    """Return the rectangles that have a foreground outline of one color, interiors included."""
    grid = scene.grid
    right_runs, down_runs = _measure_runs(grid), _measure_runs(grid.T).T
    is_corner = scene.foreground & (right_runs > 2) & (down_runs > 2)
    is_corner[:-1, :-1] &= (right_runs[1:, :-1] < right_runs[:-1, :-1]) & (down_runs[:-1, 1:] < down_runs[:-1, :-1])
    frames = []
    for top, left in np.argwhere(is_corner).tolist():
        heights = np.arange(3, down_runs[top, left] + 1)[:, None]
        widths = np.arange(3, right_runs[top, left] + 1)
        is_closed = (right_runs[top + heights - 1, left] >= widths) & (down_runs[top, left + widths - 1] >= heights)
        areas = is_closed * heights * widths
        row, column = divmod(int(areas.argmax()), len(widths))
        box = slice(top, top + row + 3), slice(left, left + column + 3)
        if areas.any() and (grid[box] != grid[top, left]).any():
            frames.append((int(areas.max()), box))
    frames.sort(key=lambda frame: -frame[0])
    return segment_boxes(grid, [box for _, box in frames[:MAX_RECTANGLES]])


def segment_solid_rectangles(grid: Grid, mask: np.ndarray | bool = True) -> Segmentation:
    """Return disjoint single-colored rectangles that start in `mask` and have sides of 2 or more, greedily by area."""
    runs = widths = _measure_runs(grid) * mask
    areas, heights = np.zeros_like(grid), np.ones_like(grid)
    for height in range(2, len(grid) + 1):
        widths = np.minimum(widths[:-1], runs[height - 1 :]) * (grid[: 1 - height] == grid[height - 1 :])
        is_larger = (widths > 1) & (widths * height > areas[: 1 - height])
        areas[: 1 - height][is_larger], heights[: 1 - height][is_larger] = (widths * height)[is_larger], height
    boxes: list[Box] = []
    is_covered = np.zeros(grid.shape, bool)
    while areas.any() and len(boxes) < MAX_RECTANGLES:
        top, left = divmod(int(areas.argmax()), grid.shape[1])
        box = slice(top, top + heights[top, left]), slice(left, left + areas[top, left] // heights[top, left])
        areas[top, left] = 0
        if not is_covered[box].any():
            boxes.append(box)
            is_covered[box], areas[box] = True, 0
    return segment_boxes(grid, boxes)


def segment_thick_regions(scene: Scene, side: int) -> Segmentation:
    """Return the single-colored components of the foreground cells that lie in a solid square of `side` cells."""
    planes = scene.grid == np.array(scene.colors, np.int64)[:, None, None]
    is_thick = ndimage.binary_opening(planes, np.ones((1, side, side), bool)).any(0)
    return segment_by_color(scene.grid, is_thick, diagonal=False)


def _measure_runs(grid: Grid) -> np.ndarray:
    """Return the length of the run of one color that starts at each cell and extends to the right."""
    columns = np.arange(grid.shape[1])
    run_ends = np.where(np.diff(grid, append=-1) != 0, columns, grid.shape[1])
    return np.minimum.accumulate(run_ends[:, ::-1], 1)[:, ::-1] - columns + 1
