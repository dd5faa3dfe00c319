"""Features that index a sequence of colors, or that sort the grid's lines."""

from collections.abc import Iterator

import numpy as np

from engine.arc.features.arrays import find_group_colors, mask_values, rank_values
from engine.arc.features.families.periods import continue_sequence
from engine.arc.features.scene import Scene
from engine.arc.features.types import Attribute, Feature, Layer

MAX_LEGEND_LENGTH = 10


def find_legend(scene: Scene) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the colors and first cells of the smallest regions of the foreground, if they are in one line.

    The sequence starts at the end that is nearer to the grid's edge.
    """
    pieces = scene.orthogonal_pieces
    indices = np.flatnonzero(pieces.sizes == pieces.sizes.min())
    top, left, bottom, right = pieces.bounds[:, indices]
    if not 1 < len(indices) <= MAX_LEGEND_LENGTH or min(np.ptp(top), np.ptp(left)):
        return None
    starts, stops, length = (top, bottom, scene.grid.shape[0]) if np.ptp(top) else (left, right, scene.grid.shape[1])
    indices = indices[np.argsort(starts if starts.min() <= length - stops.max() else -starts)]
    return pieces.majority_colors[indices], pieces.first_cells[indices]


def compute_legend_sequences(scene: Scene) -> Iterator[Feature]:
    if not scene.colors or not (found := find_legend(scene)):
        return
    legend, cells = found
    axis = int(cells[0, 0] != cells[1, 0])
    is_empty = ~scene.foreground.any(1 - axis)
    line_ranks = mask_values(
        is_empty, rank_values(abs(np.arange(len(is_empty)) - cells[0, axis]), is_empty.astype(int))
    )
    regions, objects = scene.regions, scene.objects
    is_target = objects.sizes > len(legend) * scene.orthogonal_pieces.sizes.min()
    indices = {
        "rank among the empty lines": line_ranks[scene.coordinates[axis]],
        "depth in its region's box": regions.measure_margins(regions.labels - 1).min(0),
        "object's rank from the left": objects.broadcast_values(rank_values(objects.bounds[1], is_target.astype(int))),
        "object's rank from the top": objects.broadcast_values(rank_values(objects.bounds[0], is_target.astype(int))),
        "object's rank from the largest": objects.broadcast_values(rank_values(-objects.sizes)),
    }
    for name, index in indices.items():
        yield Layer(f"the legend's color for its {name}", mask_values(index >= 0, legend[index % len(legend)]), 5)
        yield Layer(
            f"the reversed legend's color for its {name}", mask_values(index >= 0, legend[~index % len(legend)]), 6
        )
    successors = np.full(scene.color_counts.shape, -1)
    for name, step in (("next", -1), ("previous", 1)):
        successors[legend] = np.roll(legend, step)
        yield Layer(f"the {name} color in the legend", successors[scene.grid], 5)


def compute_sorted_lines(scene: Scene) -> Iterator[Feature]:
    """Yield the grid with its non-empty rows or columns sorted by their number of foreground cells."""
    for name, axis in (("rows", 0), ("columns", 1)):
        counts = scene.foreground.sum(1 - axis)
        lines = np.flatnonzero(counts)
        for order_name, sign in (("ascending", 1), ("descending", -1)):
            order = np.arange(len(counts))
            order[lines] = lines[np.argsort(sign * counts[lines], stable=True)]
            yield Layer(f"the grid with its {name} in {order_name} order", scene.grid.take(order, axis), 5)
        ranks = rank_values(-counts)[scene.coordinates[axis]]
        yield Attribute(f"the rank of its {name[:-1]} from the fullest", ranks, 5)


def compute_ring_sequences(scene: Scene) -> Iterator[Feature]:
    """Yield the continuation and the reversal of concentric rings."""
    if not scene.colors:
        return
    rows, columns = scene.coordinates
    depths = scene.margins.min(0)
    yield Layer("the color at the opposite depth", _list_ring_colors(depths, scene.grid)[::-1][depths], 5)
    pieces = scene.pieces
    centers = {
        "the foreground's center": scene.content.bounds[:, 0],
        "the smallest piece": pieces.bounds[:, pieces.size_order[-1]],
    }
    for name, (top, left, bottom, right) in centers.items():
        distances = np.maximum(abs(2 * rows + 1 - top - bottom), abs(2 * columns + 1 - left - right)) // 2
        colors = _list_ring_colors(distances, scene.foreground_colors)
        line = np.where(colors >= 0, colors, scene.background).tolist()
        if sequence := continue_sequence(bytes(line), scene.background):
            yield Layer(f"the periodic continuation of the rings around {name}", np.array(sequence)[distances], 5)


def _list_ring_colors(distances: np.ndarray, colors: np.ndarray) -> np.ndarray:
    ring_colors = np.full(distances.max() + 1, -1)
    ring_colors[distances] = find_group_colors(distances, colors)
    return ring_colors
