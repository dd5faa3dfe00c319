"""Maximal rectangles, and rectangles that four cells span."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from engine.arc.features.arrays import (
    mask_values,
    merge_layers,
    stack_neighbors,
)
from engine.arc.features.scene import Scene
from engine.arc.features.types import UNDEFINED, Attribute, Feature, Flag, Layer


def find_largest_rectangles(mask: np.ndarray, min_side: int = 2) -> np.ndarray:
    """Return the union of the rectangles within `mask` that have the largest area and no side below `min_side`."""
    height, width = mask.shape
    columns = np.arange(width)
    gap_counts = np.vstack((np.zeros(width, np.int8), (~mask).cumsum(0, np.int8)))
    tops, bottoms = np.triu_indices(height, min_side - 1)
    is_clear = gap_counts[bottoms + 1] == gap_counts[tops]
    widths = columns - np.maximum.accumulate(np.where(is_clear, -1, columns), 1)
    areas = (bottoms - tops + 1)[:, None] * widths * (widths >= min_side)
    result = np.zeros(mask.shape, bool)
    for index, right in np.argwhere(areas == areas.max(initial=1)).tolist():
        result[tops[index] : bottoms[index] + 1, right + 1 - widths[index, right] : right + 1] = True
    return result


def compute_rectangles(scene: Scene) -> Iterator[Feature]:
    grid = scene.grid
    yield Flag("it is in the largest background rectangle", find_largest_rectangles(~scene.foreground), 3)
    rectangles = [mask_values(find_largest_rectangles(grid == color), color) for color in scene.colors[:4]]
    if rectangles:
        yield Flag("it is in the largest rectangle of its color", merge_layers(rectangles) >= 0, 4)
    sides, squares = np.ones(grid.shape, np.int64), grid
    for side in range(2, min(*grid.shape, 10) + 1):
        corner = squares[1:, 1:]
        squares = mask_values(
            (corner == squares[:-1, 1:]) & (corner == squares[1:, :-1]) & (corner == squares[:-1, :-1]), corner
        )
        if squares.max() < 0:
            break
        is_corner = np.zeros(grid.shape, bool)
        is_corner[side - 1 :, side - 1 :] = squares >= 0
        sides[ndimage.maximum_filter(is_corner, side, mode="constant", origin=-(side // 2))] = side
    yield Attribute("the side of the largest single-colored square that contains it", sides, 4)
    yield Flag(
        "it is in the largest background square",
        ~scene.foreground & (sides == sides[~scene.foreground].max(initial=2)),
        4,
    )
    spans = np.full(grid.shape, UNDEFINED)
    for color in scene.colors:
        is_color = (grid == color) & ((scene.neighbors == color)[:4].sum(0) == 0)
        shared_counts = np.triu(is_color.astype(np.int64) @ is_color.T, 1)
        for top, bottom in np.argwhere(shared_counts >= 2)[:10].tolist():
            columns = np.flatnonzero(is_color[top] & is_color[bottom])
            spans[top : bottom + 1, columns[0] : columns[-1] + 1] = color
    yield Layer("the color of four corner cells around it", spans, 4)
    yield Flag("it is strictly inside four corner cells", (spans >= 0) & (stack_neighbors(spans) == spans).all(0), 4)
