"""Paths and routes between markers."""

from collections.abc import Iterator

import numpy as np

from engine.arc.features.arrays import (
    mask_values,
)
from engine.arc.features.geometry import Sprite, draw_sprites
from engine.arc.features.scene import Scene
from engine.arc.features.types import UNDEFINED, Attribute, Feature, Layer

MAX_PATH_COUNT = 5


def measure_path_lengths(sources: np.ndarray, is_passable: np.ndarray) -> np.ndarray:
    """Return the number of orthogonal steps through `is_passable` from each plane of `sources`, or `grid.size`."""
    lengths = np.zeros(sources.shape, np.int64)
    reached = sources.copy()
    for _ in range(120):
        lengths += ~reached
        frontier = np.zeros_like(reached)
        frontier[:, 1:] |= reached[:, :-1]
        frontier[:, :-1] |= reached[:, 1:]
        frontier[..., 1:] |= reached[..., :-1]
        frontier[..., :-1] |= reached[..., 1:]
        frontier &= is_passable & ~reached
        if not frontier.any():
            break
        reached |= frontier
    return np.where(reached, lengths, is_passable.size)


def compute_paths(scene: Scene) -> Iterator[Feature]:
    """Yield paths through the background between the pieces that do not have the most frequent foreground color."""
    pieces = scene.pieces
    indices = (
        np.flatnonzero(pieces.majority_colors != scene.colors[0]) if len(scene.colors) > 1 else np.arange(pieces.count)
    )
    if not 0 < len(indices) <= 2 * MAX_PATH_COUNT:
        return
    colors = pieces.majority_colors[indices]
    lengths = measure_path_lengths(pieces.labels == indices[:, None, None] + 1, ~scene.foreground)
    shortest = lengths.min(0)
    is_reached = shortest < scene.grid.size
    yield Attribute("the path length from a marker", mask_values(is_reached, shortest), 4)
    yield Layer(
        "the color of the marker with the shortest path to it", mask_values(is_reached, colors[lengths.argmin(0)]), 4
    )
    first, second = np.triu_indices(len(indices), 1)
    is_pair = (colors[first] == colors[second]) | (len(indices) == 2)
    paths = np.full(scene.grid.shape, UNDEFINED)
    for start, end in zip(first[is_pair][:MAX_PATH_COUNT], second[is_pair], strict=False):
        totals = lengths[start] + lengths[end]
        paths[(totals == totals.min()) & (totals < scene.grid.size)] = colors[start]
    yield Layer("the color of the markers whose shortest path it is on", paths, 4)


def _draw_route(start: np.ndarray, end: np.ndarray, first_step: np.ndarray, color: int) -> Sprite:
    """Return the cells from `start` to `end` that repeat `first_step` while it approaches `end` and then turn."""
    offset = end - start
    step = np.sign(offset) * first_step
    count = abs(offset[first_step > 0]).min()
    corner = start + count * step
    points = np.concatenate(
        (
            start + np.arange(count)[:, None] * step,
            corner + np.arange(abs(end - corner).max() + 1)[:, None] * np.sign(end - corner),
        )
    )
    return Sprite(points, np.full(len(points), color))


def compute_routes(scene: Scene) -> Iterator[Feature]:
    """Yield routes with one turn between two isolated cells: the only two, or the only two of a color."""
    pieces = scene.pieces
    is_point = pieces.sizes == 1
    if not 1 < is_point.sum() <= 4 * MAX_PATH_COUNT:
        return
    cells, colors = pieces.first_cells[is_point], pieces.majority_colors[is_point]
    pairs = [np.arange(2)] if len(cells) == 2 else [np.flatnonzero(colors == color) for color in np.unique(colors)]
    pairs = [pair for pair in pairs if len(pair) == 2]
    for name, first_step, order in (
        ("starts vertically", (1, 0), 1),
        ("starts horizontally", (0, 1), 1),
        ("starts diagonally", (1, 1), 1),
        ("ends diagonally", (1, 1), -1),
    ):
        routes = [
            _draw_route(cells[pair[::order][0]], cells[pair[::order][1]], np.array(first_step), colors[pair[0]])
            for pair in pairs
        ]
        yield Layer(f"the route between two isolated cells that {name}", draw_sprites(scene.grid.shape, routes), 4)
