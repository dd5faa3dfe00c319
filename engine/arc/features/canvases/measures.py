"""The measures by which a group's parts are selected and sorted."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from engine.arc.features.arrays import FOUR_CONNECTED, PALETTE_SIZE, list_orientations, stack_neighbors
from engine.arc.features.canvases.groups import Group
from engine.arc.features.scene import Scene
from engine.arc.features.segmentation import assign_ids
from engine.arc.palette import COLOR_NAMES


class Measure(NamedTuple):
    # A noun phrase, such as "size".
    name: str
    # One for each part.
    values: np.ndarray
    cost: float


def list_measures(scene: Scene, group: Group) -> Iterator[Measure]:
    yield from _measure_geometry(group)
    yield from _measure_colors(scene, group)
    yield from _measure_structure(group)
    yield from _measure_frequencies(group)
    if not group.is_table:
        yield from _measure_relations(scene, group)


def _measure_geometry(group: Group) -> Iterator[Measure]:
    parts = group.parts
    top, left, bottom, right = parts.bounds
    height, width = parts.grid.shape
    areas = parts.heights * parts.widths
    yield Measure("size", parts.sizes, 0.5)
    yield Measure("box area", areas, 1.5)
    yield Measure("height", parts.heights, 3.5)
    yield Measure("width", parts.widths, 3.5)
    yield Measure("density", parts.sizes / areas, 3.5)
    yield Measure("row", top + bottom, 3)
    yield Measure("column", left + right, 3)
    is_wide = np.ptp(left + right) > np.ptp(top + bottom)
    yield Measure("position along the main axis", left + right if is_wide else top + bottom, 3.5)
    yield Measure("distance from the center", np.hypot(top + bottom - height, left + right - width), 4)
    yield Measure("contact with the border", parts.touches_border, 4)


def _measure_colors(scene: Scene, group: Group) -> Iterator[Measure]:
    parts = group.parts
    box_counts = np.array([np.bincount(crop.ravel(), minlength=PALETTE_SIZE) for crop in group.crops])
    counts = group.foreground_counts
    yield Measure("number of colors", (parts.color_counts > 0).sum(1), 1.5)
    yield Measure("number of foreground cells", counts.sum(1), 1.5)
    yield Measure("number of minority cells", parts.sizes - parts.color_counts.max(1), 2)
    yield Measure("number of colors in its box", (box_counts > 0).sum(1), 3)
    foreign_counts = box_counts - parts.color_counts
    yield Measure("number of other objects' cells in its box", foreign_counts @ (scene.color_counts > 0), 3)
    yield Measure("frequency of its color", scene.color_counts[group.main_colors], 3)
    if scene.colors:
        yield Measure("number of cells of the rarest color", box_counts[:, scene.colors[-1]], 2.5)
    for color in np.flatnonzero(box_counts.any(0)):
        yield Measure(f"number of {COLOR_NAMES[color]} cells", box_counts[:, color], 4)


def _measure_structure(group: Group) -> Iterator[Measure]:
    crops = group.isolated_crops
    keys = [_list_orientation_keys(crop) for crop in crops]
    is_symmetric = np.array([[key == images[0] for key in images] for images in keys])
    left_right, top_bottom, diagonal = is_symmetric[:, 1], is_symmetric[:, 2], is_symmetric[:, [4, 7]].any(1)
    yield Measure("left-right symmetry", left_right, 3)
    yield Measure("top-bottom symmetry", top_bottom, 3)
    yield Measure("diagonal symmetry", diagonal, 3.5)
    yield Measure("mirror symmetry", left_right | top_bottom | diagonal, 3)
    if not group.is_table:
        holes = [_count_holes(mask) for mask in group.parts.masks]
        yield Measure("number of holes", np.array(holes), 3)
    spots = [
        ndimage.label(crop != color, FOUR_CONNECTED)[1] if crop.size > 2 else 0
        for crop, color in zip(group.crops, group.parts.majority_colors, strict=True)
    ]
    yield Measure("number of spots", np.array(spots), 3.5)


def _count_holes(mask: np.ndarray) -> int:
    if min(mask.shape) < 3 or mask.all():
        return 0
    outside = np.ones((mask.shape[0] + 2, mask.shape[1] + 2), bool)
    outside[1:-1, 1:-1] = ~mask
    return ndimage.label(outside, FOUR_CONNECTED)[1] - 1


def _measure_relations(scene: Scene, group: Group) -> Iterator[Measure]:
    parts = group.parts
    labels = parts.labels.ravel()
    piece_labels = np.unique(labels * (scene.pieces.count + 1) + scene.pieces.labels.ravel()) // (
        scene.pieces.count + 1
    )
    yield Measure("number of pieces", np.bincount(piece_labels, minlength=parts.count + 1)[1:], 3)
    if scene.colors:
        distances = ndimage.distance_transform_cdt(scene.grid != scene.colors[-1])
        nearest = np.full(parts.count + 1, distances.max() + 1)
        np.minimum.at(nearest, labels[distances.ravel() > 0], distances[distances > 0])
        yield Measure("distance from the rarest color", nearest[1:], 3.5)
    # A part occludes another if it interrupts a straight line of it.
    neighbors = stack_neighbors(parts.labels)
    is_interrupted = (neighbors[::2] == neighbors[1::2]) & (neighbors[::2] > 0) & (neighbors[::2] != parts.labels)
    is_interrupted[2:] &= ~is_interrupted[:2].any(0)
    occludes = np.zeros((parts.count + 1,) * 2, bool)
    occludes[np.broadcast_to(parts.labels, is_interrupted.shape)[is_interrupted], neighbors[::2][is_interrupted]] = True
    occludes = occludes[1:, 1:]
    for _ in range(3):
        occludes = occludes | occludes @ occludes
    yield Measure("depth", occludes.sum(0) - occludes.sum(1), 3)


def _measure_frequencies(group: Group) -> Iterator[Measure]:
    """Yield how many parts share each of several properties, whose minimum selects the odd one out."""
    masks = [crop != group.background for crop in group.isolated_crops]
    canonical_shapes = [min(_list_orientation_keys(mask)) for mask in masks]
    for name, ids, cost in (
        ("number of copies", group.parts.patch_ids, 1.5),
        ("frequency of its shape", assign_ids([(mask.shape, mask.tobytes()) for mask in masks]), 2),
        ("frequency of its set of colors", assign_ids([row.tobytes() for row in group.foreground_counts > 0]), 2),
        ("frequency of its shape in any orientation", assign_ids(canonical_shapes), 3.5),
        ("frequency of its size", group.foreground_counts.sum(1), 3.5),
    ):
        yield Measure(name, np.bincount(ids)[ids], cost)


def _list_orientation_keys(grid: np.ndarray) -> list[tuple[int, bytes]]:
    return [(len(image), image.tobytes()) for image in list_orientations(grid)]
