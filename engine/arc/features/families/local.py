"""Features of a cell's neighborhood."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from engine.arc.features.arrays import (
    DIRECTION_NAMES,
    HORIZONTAL_COMPONENTS,
    VERTICAL_COMPONENTS,
    encode_one_hot,
    find_majority,
    find_minority,
    mask_values,
    merge_layers,
    sample_cells,
    stack_neighbors,
)
from engine.arc.features.scene import Scene
from engine.arc.features.types import Attribute, Feature, Flag, Layer

NEIGHBORHOODS = (
    ("orthogonal neighbors", slice(4), 0),
    ("neighbors", slice(8), 0),
    ("diagonal neighbors", slice(4, 8), 1),
)


def compute_neighbor_colors(scene: Scene) -> Iterator[Feature]:
    for name, colors in zip(DIRECTION_NAMES, scene.neighbors, strict=True):
        yield Layer(f"the adjacent color {name}", colors, 1)
    for distance in (2, 3):
        for name, colors in zip(DIRECTION_NAMES, stack_neighbors(scene.grid, distance), strict=True):
            if distance == 2 or name in DIRECTION_NAMES[:4]:
                yield Layer(f"the color {distance} cells {name}", colors, 2 + distance)
    rows, columns = scene.coordinates
    for row_step, column_step in ((1, 2), (2, 1)):
        for vertical, row_sign in (("up", -1), ("down", 1)):
            for horizontal, column_sign in (("left", -1), ("right", 1)):
                colors = sample_cells(scene.grid, rows + row_sign * row_step, columns + column_sign * column_step)
                yield Layer(f"the color {row_step} {vertical} and {column_step} {horizontal}", colors, 6)


def compute_local_agreements(scene: Scene) -> Iterator[Feature]:
    """Yield the foreground colors that several neighbors share, which repair lines and blocks."""
    neighbors = stack_neighbors(scene.foreground_colors)
    opposite = mask_values(neighbors[::2] == neighbors[1::2], neighbors[::2])
    yield Layer("the color adjacent on both sides", merge_layers(opposite[:2]), 3)
    vertical, horizontal = neighbors[VERTICAL_COMPONENTS], neighbors[HORIZONTAL_COMPONENTS]
    blocks = mask_values((vertical == horizontal) & (vertical == neighbors[4:]), vertical)
    yield Layer("the color of three cells of a 2x2 block with it", find_majority(encode_one_hot(blocks).sum(0)), 3)
    second_neighbors = stack_neighbors(scene.foreground_colors, 2)
    yield Layer(
        "the color of two cells in line with it", merge_layers(mask_values(neighbors == second_neighbors, neighbors)), 4
    )
    for name, directions in (("orthogonal", slice(4)), ("diagonal", slice(4, 8))):
        yield Layer(f"the foreground color two {name} steps away", merge_layers(second_neighbors[directions]), 4)


def compute_neighbor_counts(scene: Scene) -> Iterator[Feature]:
    neighbors = scene.neighbors
    is_foreground = (neighbors >= 0) & (neighbors != scene.background)
    one_hot = encode_one_hot(neighbors)
    for name, directions, cost in NEIGHBORHOODS:
        counts = one_hot[directions].sum(0)
        yield Attribute(f"the number of {name} of its color", (neighbors == scene.grid)[directions].sum(0), cost + 1)
        yield Attribute(f"the number of foreground {name}", is_foreground[directions].sum(0), cost + 1)
        yield Layer(f"the most frequent color of its {name}", find_majority(counts), cost + 2)
        for color in scene.colors:
            yield Flag(f"one of its {name} has color {color}", counts[..., color] > 0, cost + 1)
        counts[..., scene.background] = 0
        yield Layer(f"the most frequent foreground color of its {name}", find_majority(counts), cost)
        counts *= ~encode_one_hot(scene.grid)
        yield Layer(f"the rarest other foreground color of its {name}", find_minority(counts), cost + 2)
        yield Attribute(f"the number of {name} of another foreground color", counts.sum(-1), cost + 3)


def compute_blocks(scene: Scene) -> Iterator[Feature]:
    """Yield the results of morphological opening, which separates solid areas from noise and thin lines."""
    planes = np.moveaxis(encode_one_hot(scene.grid), -1, 0)[np.unique(scene.grid)]
    for side in (2, 3):
        is_solid = ndimage.binary_opening(planes, np.ones((1, side, side), bool)).any(0)
        yield Flag(f"it is in a single-colored {side}x{side} block", is_solid, side)
        if is_solid.any():
            cells = ndimage.distance_transform_edt(~is_solid, return_distances=False, return_indices=True)
            yield Layer(f"the color of the nearest {side}x{side} block", scene.grid[tuple(cells)], side + 2)
    is_solid = ndimage.binary_opening(scene.foreground, np.ones((2, 2), bool))
    yield Flag("it is in a 2x2 block of foreground", is_solid, 4)


def compute_distances(scene: Scene) -> Iterator[Feature]:
    if not scene.colors:
        return
    for name, metric in (("distance", "chessboard"), ("taxicab distance", "taxicab")):
        yield Attribute(f"the {name} to the foreground", ndimage.distance_transform_cdt(~scene.foreground, metric), 2)
    for name, metric in (("", "chessboard"), (" by taxicab distance", "taxicab")):
        distances = np.array([ndimage.distance_transform_cdt(scene.grid != color, metric) for color in scene.colors])
        is_unique = (distances == distances.min(0)).sum(0) == 1
        colors = np.array(scene.colors)
        yield Layer(f"the nearest foreground color{name}", mask_values(is_unique, colors[distances.argmin(0)]), 2)
        if len(colors) > 1:
            other_colors = colors[np.where(distances > 0, distances, scene.grid.size).argmin(0)]
            yield Layer(f"the nearest other foreground color{name}", other_colors, 3)
        if metric == "chessboard":
            for color, distance in zip(scene.colors, distances, strict=True):
                yield Attribute(f"the distance to color {color}", distance, 4)
