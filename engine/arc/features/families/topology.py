"""Features of enclosure, holes and depth."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from engine.arc.features.arrays import EIGHT_CONNECTED, mask_values, merge_layers, stack_neighbors
from engine.arc.features.families.objects import list_segmentations
from engine.arc.features.scene import Scene
from engine.arc.features.segmentation import Segmentation, count_holes, segment_mask
from engine.arc.features.types import Attribute, Feature, Flag, Layer


def _measure_nesting(regions: Segmentation) -> np.ndarray:
    """Return each cell's distance from the regions at the grid's edge, in the adjacency graph of `regions`."""
    neighbors = stack_neighbors(regions.labels)[:4]
    is_border = (neighbors > 0) & (neighbors != regions.labels)
    sources, targets = neighbors[is_border] - 1, np.broadcast_to(regions.labels, neighbors.shape)[is_border] - 1
    is_reached, depths = regions.touches_border.copy(), np.zeros(regions.count, np.int64)
    while not is_reached.all():
        depths += ~is_reached
        is_reached[targets[is_reached[sources]]] = True
    return regions.broadcast_values(depths)


def compute_enclosure(scene: Scene) -> Iterator[Feature]:
    for noun, objects, cost in list_segmentations(scene):
        yield Flag(f"its {noun} touches the edge", objects.broadcast_flags(objects.touches_border), cost + 1)
        yield Attribute(f"the number of holes of its {noun}", objects.broadcast_values(count_holes(objects)), cost + 2)
    gaps = scene.background_regions
    yield Flag("it is enclosed background", gaps.broadcast_flags(~gaps.touches_border), 1)
    gaps = segment_mask(scene.grid, ~scene.foreground, diagonal=True)
    yield Flag("it is background that is enclosed diagonally too", gaps.broadcast_flags(~gaps.touches_border), 4)
    enclosing_colors = []
    for color in scene.colors[::-1]:
        areas = segment_mask(scene.grid, scene.grid != color, diagonal=False)
        enclosing_colors.append(mask_values(areas.broadcast_flags(~areas.touches_border), color))
    if enclosing_colors:
        yield Layer("the color that encloses it", merge_layers(enclosing_colors), 2)
    yield Attribute("the number of region borders between it and the edge", _measure_nesting(scene.regions), 4)
    is_interior = (scene.neighbors == scene.grid).all(0)
    yield Attribute("the depth in its region", ndimage.distance_transform_cdt(is_interior), 2)
    is_interior = ndimage.binary_erosion(scene.foreground, EIGHT_CONNECTED)
    yield Flag("it is in the interior of an object", is_interior, 2)
    yield Attribute(
        "the depth in its object", mask_values(scene.foreground, ndimage.distance_transform_cdt(is_interior)), 3
    )
