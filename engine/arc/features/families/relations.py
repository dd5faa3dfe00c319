"""Features of the pieces that are near, around, inside or in order with a cell's piece."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from engine.arc.features.arrays import (
    find_majority,
    find_minority,
    gather_values,
    mask_values,
    rank_values,
)
from engine.arc.features.scene import Scene
from engine.arc.features.segmentation import (
    measure_box_gaps,
    segment_mask,
)
from engine.arc.features.types import Attribute, Feature, Layer

MAX_OBJECT_COUNT = 120


def compute_piece_relations(scene: Scene) -> Iterator[Feature]:
    pieces = scene.pieces
    if not 0 < pieces.count <= MAX_OBJECT_COUNT:
        return
    colors = pieces.majority_colors
    top, left, bottom, right = pieces.bounds
    is_other = colors[:, None] != colors
    row_gaps, column_gaps = measure_box_gaps(pieces)
    distances = np.hypot(np.maximum(row_gaps + 1, 0), np.maximum(column_gaps + 1, 0))
    distances += 1e-3 * np.hypot((top + bottom)[:, None] - (top + bottom), (left + right)[:, None] - (left + right))
    contains = (
        (top[:, None] <= top)
        & (left[:, None] <= left)
        & (bottom[:, None] >= bottom)
        & (right[:, None] >= right)
        & is_other
    )
    for name, is_related, cost in (
        ("of another color", is_other, 2),
        ("in its piece's rows", is_other & (row_gaps < 0), 4),
        ("in its piece's columns", is_other & (column_gaps < 0), 4),
        ("in its piece's rows or columns", is_other & (np.minimum(row_gaps, column_gaps) < 0), 4),
        ("of one cell", is_other & (pieces.sizes == 1), 4),
        ("whose box contains its piece", contains.T, 3),
    ):
        nearest = np.where(is_related, distances, np.inf).argmin(1)
        yield Layer(
            f"the color of the nearest piece {name}",
            pieces.broadcast_values(mask_values(is_related.any(1), colors[nearest])),
            cost,
        )
    content = contains @ pieces.color_counts
    yield Layer("the most frequent color inside its piece's box", pieces.broadcast_values(find_majority(content)), 3)
    yield Attribute("the number of pieces inside its piece's box", pieces.broadcast_values(contains.sum(1)), 4)
    yield Attribute("the number of boxes that contain its piece", pieces.broadcast_values(contains.sum(0)), 4)
    ranks = pieces.broadcast_values(rank_values(-content.sum(1)))
    yield Attribute("the rank of its piece from the most cells inside", ranks, 5)
    for name, keys in (("top", top), ("bottom", -bottom), ("left", left), ("right", -right)):
        yield Attribute(f"the rank of its piece from the {name}", pieces.broadcast_values(rank_values(keys, colors)), 4)
    for name, keys in (("size", pieces.sizes), ("row", top + bottom), ("column", left + right)):
        order = np.argsort(keys, stable=True)
        for relation, shift in (("next", -1), ("previous", 1)):
            yield Layer(
                f"the color of the {relation} piece by {name}",
                pieces.broadcast_values(np.roll(colors[order], shift)[order.argsort()]),
                6,
            )
        yield Layer(
            f"the color of the piece of opposite {name} rank",
            pieces.broadcast_values(colors[order[::-1]][order.argsort()]),
            6,
        )


def compute_region_contents(scene: Scene) -> Iterator[Feature]:
    """Yield the colors that lie in the same area, where the most frequent foreground color bounds the areas."""
    if not scene.colors:
        return
    rooms = segment_mask(scene.grid, scene.grid != scene.colors[0], diagonal=False)
    counts = rooms.count_colors(scene.foreground_colors)
    yield Layer(
        "the most frequent foreground color in its walled area", rooms.broadcast_values(find_majority(counts)), 3
    )
    yield Attribute("the number of foreground cells in its walled area", rooms.broadcast_values(counts.sum(1)), 5)
    filled = segment_mask(scene.grid, ndimage.binary_fill_holes(scene.foreground), diagonal=True)
    counts = filled.count_colors(scene.foreground_colors)
    yield Layer("the rarest color of its filled object", filled.broadcast_values(find_minority(counts)), 3)
    clusters = scene.clusters
    yield Layer("the most frequent color of its cluster", clusters.broadcast_values(clusters.majority_colors), 4)
    yield Layer("the rarest color of its cluster", clusters.broadcast_values(clusters.minority_colors), 4)
    yield Layer(
        "the color of the cluster whose box it is in", gather_values(clusters.majority_colors, clusters.box_owners), 4
    )
    yield Attribute("the size of its cluster", clusters.broadcast_values(clusters.sizes), 5)
