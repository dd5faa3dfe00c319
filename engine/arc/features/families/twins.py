"""Colors copied from another object that has the same shape, size or number of holes."""

from collections.abc import Iterator

import numpy as np

from engine.arc.features.arrays import (
    encode_one_hot,
    find_group_colors,
    find_majority,
    gather_values,
    list_orientations,
    mask_values,
    rank_values,
    sample_cells,
)
from engine.arc.features.scene import Scene
from engine.arc.features.segmentation import (
    Segmentation,
    assign_ids,
    count_holes,
    encode_mask,
)
from engine.arc.features.types import UNDEFINED, Feature, Flag, Layer

MAX_OBJECT_COUNT = 120


def remove_repeated_lines(patch: np.ndarray) -> np.ndarray:
    """Return `patch` without each row and column that equals the previous one."""
    if patch.all():
        return patch[:1, :1]
    patch = patch[np.append(True, (patch[1:] != patch[:-1]).any(1))]
    return patch[:, np.append(True, (patch[:, 1:] != patch[:, :-1]).any(0))]


def _draw_oriented_twins(objects: Segmentation, richness: np.ndarray) -> np.ndarray:
    """Return, over each object, the object of its shape with the largest `richness`, oriented to agree most."""
    layer = np.full(objects.grid.shape, UNDEFINED)
    sources = {objects.canonical_shapes[index]: index for index in np.argsort(richness, stable=True).tolist()}
    for index, shape in enumerate(objects.canonical_shapes):
        if richness[sources[shape]] > richness[index]:
            mask, patch = objects.masks[index], objects.patches[index]
            views = [
                view for view in list_orientations(objects.patches[sources[shape]]) if np.array_equal(view >= 0, mask)
            ]
            layer[objects.boxes[index]][mask] = views[np.argmax([(view == patch).sum() for view in views])][mask]
    return layer


def compute_twins(scene: Scene) -> Iterator[Feature]:
    pieces = scene.pieces
    if 0 < pieces.count <= MAX_OBJECT_COUNT:
        colors = pieces.majority_colors
        one_hot = encode_one_hot(colors)
        for name, keys, cost in (
            ("shape", pieces.shape_ids, 2),
            ("shape in any orientation", assign_ids(pieces.canonical_shapes), 3),
            ("shape at any scale", assign_ids([encode_mask(remove_repeated_lines(mask)) for mask in pieces.masks]), 5),
            ("size", pieces.sizes, 4),
            ("number of holes", count_holes(pieces), 5),
        ):
            counts = (keys[:, None] == keys) @ one_hot.astype(np.int64) * ~one_hot
            yield Layer(
                f"the other color of pieces with its {name}", pieces.broadcast_values(find_majority(counts)), cost
            )
    regions = scene.regions
    is_hole = regions.majority_colors == scene.background
    shapes = regions.shape_ids
    layer = find_group_colors(shapes, mask_values(~is_hole, regions.majority_colors))
    yield Layer("the color of the region that fits its hole", regions.broadcast_values(mask_values(is_hole, layer)), 3)
    yield Flag("its region fits a hole", regions.broadcast_flags(~is_hole & np.isin(shapes, shapes[is_hole])), 4)
    objects = scene.objects
    if not 0 < objects.count <= MAX_OBJECT_COUNT:
        return
    rows, columns = scene.coordinates
    owners = objects.box_owners
    top, left = (gather_values(bound, owners) for bound in objects.bounds[:2])
    heights, widths = objects.heights, objects.widths
    richness = (objects.color_counts > 0).sum(1) * scene.grid.size + objects.sizes
    for name, keys, cost in (
        ("other object with its shape", objects.shape_ids, 3),
        ("other object with its box size", heights * scene.grid.size + widths, 4),
        ("other object, resized to its box", 0 * widths, 4),
    ):
        twins = np.where((keys[:, None] == keys) & ~np.eye(objects.count, dtype=bool), richness, -1)
        sources = gather_values(mask_values(twins.max(1) >= 0, twins.argmax(1)), owners)
        source_rows = objects.bounds[0, sources] + (2 * (rows - top) + 1) * heights[sources] // (2 * heights[owners])
        source_columns = objects.bounds[1, sources] + (2 * (columns - left) + 1) * widths[sources] // (
            2 * widths[owners]
        )
        layer = mask_values(sources >= 0, sample_cells(scene.grid, source_rows, source_columns))
        yield Layer(f"the most colorful {name}", layer, cost)
    yield Layer(
        "the most colorful object with its shape in any orientation", _draw_oriented_twins(objects, richness), 4
    )
    positions = (
        (gather_values(rank_values(heights * scene.grid.size + widths), owners) * 30 + rows - top) * 30 + columns - left
    )
    layer = find_group_colors(rank_values(mask_values(owners >= 0, positions)), scene.grid)
    yield Layer("the most frequent color at its position in boxes of its size", mask_values(owners >= 0, layer), 4)
