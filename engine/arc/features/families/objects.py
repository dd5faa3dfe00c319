"""Features of the object that a cell belongs to, under several segmentations."""

from collections.abc import Iterator

import numpy as np

from engine.arc.features.arrays import find_majority, gather_values, mask_values, rank_values, stack_neighbors
from engine.arc.features.scene import Scene
from engine.arc.features.segmentation import Segmentation, assign_ids, encode_mask, hash_key
from engine.arc.features.types import UNDEFINED, Attribute, Feature, Flag, Layer


def list_segmentations(scene: Scene) -> list[tuple[str, Segmentation, int]]:
    """Return the noun, the objects and the cost of each segmentation that features describe."""
    return [("region", scene.regions, 0), ("object", scene.objects, 0), ("piece", scene.pieces, 1)]


def compute_shapes(scene: Scene) -> Iterator[Feature]:
    for noun, objects, cost in list_segmentations(scene):
        heights, widths = objects.heights, objects.widths
        yield Attribute(f"the height of its {noun}", objects.broadcast_values(heights), cost + 3)
        yield Attribute(f"the width of its {noun}", objects.broadcast_values(widths), cost + 3)
        yield Attribute(
            f"the longer side of its {noun}", objects.broadcast_values(np.maximum(heights, widths)), cost + 3
        )
        yield Attribute(
            f"the shorter side of its {noun}", objects.broadcast_values(np.minimum(heights, widths)), cost + 3
        )
        for clause, values, extra_cost in (
            ("is a rectangle", objects.is_rectangle, 1),
            ("is a square", objects.is_rectangle & (heights == widths), 2),
            ("is taller than wide", heights > widths, 3),
            ("is wider than tall", heights < widths, 3),
        ):
            yield Flag(f"its {noun} {clause}", objects.broadcast_flags(values), cost + extra_cost)
        hashes = [hash_key(encode_mask(mask)) for mask in objects.masks]
        yield Attribute(f"the shape of its {noun}", objects.broadcast_values(hashes), cost + 4, is_ordered=False)
        hashes = [hash_key(key) for key in objects.canonical_shapes]
        yield Attribute(
            f"the shape of its {noun} in any orientation", objects.broadcast_values(hashes), cost + 4, is_ordered=False
        )


def compute_object_colors(scene: Scene) -> Iterator[Feature]:
    for noun, objects, cost in (("object", scene.objects, 1), ("4-connected object", scene.orthogonal_objects, 3)):
        majority, minority = (
            objects.broadcast_values(objects.majority_colors),
            objects.broadcast_values(objects.minority_colors),
        )
        yield Layer(f"the most frequent color of its {noun}", majority, cost)
        yield Layer(f"the rarest color of its {noun}", minority, cost)
        yield Layer(f"the other color of its {noun}", np.where(scene.grid == majority, minority, majority), cost + 1)
    objects = scene.objects
    for color in scene.colors:
        yield Attribute(
            f"the number of cells of color {color} in its object",
            objects.broadcast_values(objects.color_counts[:, color]),
            3,
        )
    for name, owners in (
        ("the object whose box it is in", objects.box_owners),
        ("the nearest object", objects.nearest_owners),
    ):
        yield Layer(f"the most frequent color of {name}", gather_values(objects.majority_colors, owners), 2)
        yield Layer(f"the rarest color of {name}", gather_values(objects.minority_colors, owners), 3)
    for noun, objects, cost in (("region", scene.regions, 1), ("piece", scene.pieces, 2)):
        neighbors = stack_neighbors(scene.foreground_colors)[: 4 if noun == "region" else 8]
        counts = objects.count_colors(mask_values(neighbors != scene.grid, neighbors))
        yield Layer(f"the color that touches its {noun} most", objects.broadcast_values(find_majority(counts)), cost)
        yield Attribute(
            f"the number of colors that touch its {noun}", objects.broadcast_values((counts > 0).sum(1)), cost + 3
        )
        if noun == "region":
            for color in scene.colors:
                yield Flag(f"its region touches color {color}", objects.broadcast_flags(counts[:, color]), 3)


def compute_box_positions(scene: Scene) -> Iterator[Feature]:
    for noun, objects, owners, cost in (
        ("its region's box", scene.regions, scene.regions.labels - 1, 2),
        ("an object's box", scene.objects, scene.objects.box_owners, 2),
    ):
        margins = objects.measure_margins(owners)
        for side, margin in zip(("top", "bottom", "left", "right"), margins, strict=True):
            yield Attribute(f"the distance to the {side} of {noun}", margin, cost + 2)
        yield Attribute(f"the depth in {noun}", margins.min(0), cost)
        is_middle = (owners >= 0) & (abs(margins[::2] - margins[1::2]) <= 1)
        yield Flag(f"it is at the center of {noun}", is_middle.all(0), cost)
        yield Flag(f"it is on a center line of {noun}", is_middle.any(0), cost + 2)
        yield Flag(f"it is at a corner of {noun}", (margins[:2].min(0) == 0) & (margins[2:].min(0) == 0), cost + 1)
        yield Flag(f"it is in the upper half of {noun}", margins[0] < margins[1], cost + 3)
        yield Flag(f"it is in the left half of {noun}", margins[2] < margins[3], cost + 3)
    for noun, objects in (("piece", scene.pieces), ("color", scene.color_groups)):
        colors = gather_values(objects.majority_colors, objects.box_owners)
        yield Layer(f"the color of the smallest {noun} whose box it is in", colors, 2)
        yield Attribute(f"the depth in a {noun}'s box", objects.measure_margins(objects.box_owners).min(0), 4)
        colors = np.full(scene.grid.shape, UNDEFINED)
        for index in objects.size_order[:20][::-1]:
            colors[objects.boxes[index]] = objects.majority_colors[index]
        yield Layer(f"the color of the largest {noun} whose box it is in", colors, 4)
    yield Attribute(
        "the depth in the foreground's box", scene.content.measure_margins(scene.content.box_owners).min(0), 3
    )
    for color, box in zip(scene.colors, scene.color_groups.boxes, strict=True):
        is_inside = np.zeros(scene.grid.shape, bool)
        is_inside[box] = True
        yield Flag(f"it is in the box of color {color}", is_inside, 3)


def compute_object_counts(scene: Scene) -> Iterator[Feature]:
    for noun, objects, cost in list_segmentations(scene):
        sizes, colors = objects.sizes, objects.majority_colors
        yield Attribute(f"the size of its {noun}", objects.broadcast_values(sizes), cost + 1)
        groupings = [("", (colors == scene.background).astype(int), 2)]
        if noun != "object":
            groupings.append((" within its color", colors, 3))
        for scope, groups, extra_cost in groupings:
            for order, keys in (("largest", -sizes), ("smallest", sizes)):
                ranks = objects.broadcast_values(rank_values(keys, groups))
                yield Attribute(f"the rank of its {noun} from the {order}{scope}", ranks, cost + extra_cost)
        ids = assign_ids(objects.canonical_shapes) if noun == "piece" else objects.shape_ids
        copy_counts = np.bincount(ids)[ids]
        yield Attribute(f"the number of {noun}s with its shape", objects.broadcast_values(copy_counts), cost + 3)
        yield Flag(
            f"its {noun} has the most frequent shape",
            objects.broadcast_flags(copy_counts == copy_counts.max(initial=0)),
            cost + 4,
        )
    pieces = scene.pieces
    yield Flag("it is in the largest piece", pieces.broadcast_flags(pieces.sizes == pieces.sizes.max(initial=0)), 2)
    is_smallest = pieces.sizes == pieces.sizes.min(initial=scene.grid.size)
    yield Flag("it is in the smallest piece", pieces.broadcast_flags(is_smallest), 2)
    yield Flag("it is an isolated cell", pieces.broadcast_flags(pieces.sizes == 1), 2)
    for name, keys in (
        ("longest", -np.maximum(pieces.heights, pieces.widths)),
        ("largest box", -pieces.heights * pieces.widths),
    ):
        yield Attribute(f"the rank of its piece from the {name}", pieces.broadcast_values(rank_values(keys)), 5)
    objects = scene.objects
    yield Attribute(
        "the number of copies of its object",
        objects.broadcast_values(np.bincount(objects.patch_ids)[objects.patch_ids]),
        4,
    )
    yield Attribute(
        "the number of colors of its object", objects.broadcast_values((objects.color_counts > 0).sum(1)), 2
    )
    minority_counts = objects.sizes - objects.color_counts.max(1)
    yield Attribute("the number of minority cells of its object", objects.broadcast_values(minority_counts), 4)
    for order, keys in (("most", -minority_counts), ("fewest", minority_counts)):
        yield Attribute(
            f"the rank of its object from the {order} minority cells", objects.broadcast_values(rank_values(keys)), 5
        )
