"""Features of the rows, columns and diagonals through a cell."""

from collections.abc import Iterator

import numpy as np

from engine.arc.features.arrays import (
    AXIS_NAMES,
    DIRECTION_NAMES,
    cast_rays,
    encode_one_hot,
    find_majority,
    find_minority,
    gather_values,
    mask_values,
    merge_layers,
    select_nearest,
)
from engine.arc.features.scene import Scene
from engine.arc.features.types import Attribute, Feature, Flag, Layer

MIN_LINE_CELL_COUNT = 3
DIRECTION_GROUPS = (
    ("in its column", slice(0, 2), 1),
    ("in its row", slice(2, 4), 1),
    ("in its row or column", slice(0, 4), 1),
    ("on its diagonals", slice(4, 8), 2),
    ("in any direction", slice(0, 8), 3),
)
AXIS_GROUPS = (
    ("in its row or column", slice(0, 2), 1),
    ("on its diagonals", slice(2, 4), 2),
    ("in any direction", slice(0, 4), 3),
)


def compute_rays(scene: Scene) -> Iterator[Feature]:
    cells, distances = scene.rays
    colors = gather_values(scene.grid, cells)
    for index, name in enumerate(DIRECTION_NAMES):
        yield Layer(f"the nearest color {name}", colors[index], 1 + index // 4)
        if index < 4:
            yield Attribute(f"the distance to the nearest color {name}", distances[index], 4)
    for name, directions, cost in DIRECTION_GROUPS:
        yield Layer(f"the nearest color {name}", select_nearest(colors[directions], distances[directions]), cost)
    yield Attribute("the number of orthogonal directions with a foreground cell", (colors[:4] >= 0).sum(0), 3)
    between = mask_values(colors[::2] == colors[1::2], colors[::2])
    for index, name in enumerate(AXIS_NAMES):
        yield Layer(f"the nearest color on both sides in its {name}", between[index], 1 + index // 2)
    for name, axes, cost in AXIS_GROUPS:
        yield Layer(f"the nearest color on both sides {name}", merge_layers(between[axes]), cost)
    is_between = (colors[::2] >= 0) & (colors[1::2] >= 0)
    for index, name in enumerate(AXIS_NAMES[:2]):
        before, after = distances[2 * index : 2 * index + 2]
        yield Attribute(f"the length of its gap in its {name}", mask_values(is_between[index], before + after - 1), 4)
    is_midpoint = is_between & (distances[::2] == distances[1::2])
    yield Flag("it is midway between two foreground cells in its row or column", is_midpoint[:2].any(0), 4)


def compute_color_lines(scene: Scene) -> Iterator[Feature]:
    """Yield the lines through and between the cells of each color, which pass through the other colors."""
    spans = []
    for color in scene.colors:
        is_color = scene.grid == color
        is_visible = cast_rays(is_color)[0] >= 0
        for name, directions, cost in DIRECTION_GROUPS[:4]:
            yield Flag(f"color {color} is {name}", is_visible[directions].any(0) | is_color, cost + 1)
        for index, name in enumerate(DIRECTION_NAMES[:4]):
            yield Flag(f"color {color} is somewhere {name}", is_visible[index], 4)
        is_between = is_visible[::2] & is_visible[1::2]
        yield Flag(f"it is between two cells of color {color} in its row or column", is_between[:2].any(0), 3)
        spans.append(mask_values(is_between, color))
    if spans:
        between = merge_layers(spans[::-1])
        for index, name in enumerate(AXIS_NAMES[:2]):
            yield Layer(f"the rarest color on both sides in its {name}", between[index], 3)
        for name, axes, cost in AXIS_GROUPS:
            yield Layer(f"the rarest color on both sides {name}", merge_layers(between[axes]), cost + 2)


def compute_line_statistics(scene: Scene) -> Iterator[Feature]:
    one_hot = encode_one_hot(scene.grid)
    rows, columns = scene.coordinates
    uniform_colors, broken_lines, crossing_counts = [], [], np.zeros(one_hot.shape, np.int64)
    for name, axis, lines in (("row", 1, rows), ("column", 0, columns)):
        counts = one_hot.sum(axis)
        is_uniform = ((counts > 0).sum(1) == 1)[lines]
        uniform_colors.append(mask_values(is_uniform, scene.grid))
        yield Flag(f"its {name} has one color", is_uniform, 2)
        yield Layer(f"the first color of its {name}", scene.grid.take(0, axis)[lines], 2)
        yield Layer(f"the last color of its {name}", scene.grid.take(-1, axis)[lines], 2)
        yield Layer(f"the most frequent color of its {name}", find_majority(counts)[lines], 2)
        crossing_counts = crossing_counts + counts[lines]
        yield Attribute(f"the number of cells of its color in its {name}", counts[lines, scene.grid], 4)
        counts[:, scene.background] = 0
        colors = find_majority(counts)
        is_color = scene.grid == colors[lines]
        before = is_color.cumsum(axis)
        is_spanned = (before > 0) & (before - is_color < counts.max(1)[lines])
        is_dense = (counts.max(1) >= MIN_LINE_CELL_COUNT) & (2 * counts.max(1) >= is_spanned.sum(axis))
        broken_lines.append(mask_values(is_spanned & is_dense[lines], colors[lines]))
        yield Layer(f"the most frequent foreground color of its {name}", colors[lines], 2)
        yield Layer(f"the rarest foreground color of its {name}", find_minority(counts)[lines], 3)
        totals = counts.sum(1)
        yield Attribute(f"the number of foreground cells in its {name}", totals[lines], 4)
        yield Flag(f"its {name} has the most foreground cells", (totals == totals.max())[lines], 4)
    yield Layer("the color of the broken line that it is on", merge_layers(broken_lines), 3)
    yield Layer("the color of its single-colored row or column", merge_layers(uniform_colors), 2)
    yield Layer("the most frequent color of its row and column", find_majority(crossing_counts), 4)
