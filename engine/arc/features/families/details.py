"""Features of the small details that lie on large areas, whatever the colors of those areas."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy import ndimage

from engine.arc.features.arrays import (
    PALETTE_SIZE,
    cast_rays,
    encode_one_hot,
    find_group_colors,
    find_majority,
    gather_values,
    mask_values,
    merge_layers,
    select_nearest,
    stack_neighbors,
)
from engine.arc.features.families import partial_copies, templates
from engine.arc.features.scene import Scene
from engine.arc.features.segmentation import segment_by_color
from engine.arc.features.types import Attribute, Feature, Flag, Layer


def find_details(scene: Scene) -> np.ndarray:
    """Return the cells of the regions that are not areas, which have a 3x3 block, fill a box or span the grid."""
    regions = scene.regions
    has_block = regions.count_cells((scene.neighbors == scene.grid).all(0)) > 0
    spans_grid = (regions.heights == scene.grid.shape[0]) | (regions.widths == scene.grid.shape[1])
    is_dense = (np.minimum(regions.heights, regions.widths) > 2) & (
        regions.sizes > 0.7 * regions.heights * regions.widths
    )
    return regions.broadcast_flags(~has_block & ~spans_grid & ~(is_dense & (regions.sizes > 9)))


def find_underlying_colors(grid: np.ndarray, is_detail: np.ndarray) -> np.ndarray:
    """Return `grid` with each detail replaced by the color that is most frequent among the other cells near it."""
    planes = encode_one_hot(mask_values(~is_detail, grid)).astype(np.float32)
    return np.where(is_detail, find_majority(ndimage.gaussian_filter(planes, 1.2, axes=(0, 1))), grid)


def compute_underlying_areas(scene: Scene) -> Iterator[Feature]:
    grid, is_detail = scene.grid, find_details(scene)
    yield Flag("it is a detail", is_detail, 3)
    base = find_underlying_colors(grid, is_detail)
    yield Layer("the color under the details", base, 2)
    details = mask_values(is_detail & (grid != base), grid)
    areas = segment_by_color(base, base >= 0, diagonal=False)
    counts = areas.count_colors(details)
    yield Layer("the most frequent detail color in its area", areas.broadcast_values(find_majority(counts)), 3)
    yield Layer("the most frequent detail color on its underlying color", find_group_colors(base, details), 4)
    yield Attribute("the number of detail cells in its area", areas.broadcast_values(counts.sum(1)), 4)
    yield Attribute("the depth in its area", ndimage.distance_transform_cdt((stack_neighbors(base) == base).all(0)), 4)
    cells, distances = cast_rays(details >= 0)
    colors = mask_values(gather_values(areas.labels, cells) == areas.labels, gather_values(grid, cells))
    vertical, horizontal = (select_nearest(colors[axis], distances[axis]) for axis in (slice(2), slice(2, 4)))
    is_tall = areas.broadcast_flags(areas.heights > areas.widths)
    for name, layer in (
        ("in its row or column", merge_layers((horizontal, vertical))),
        ("on its diagonals", select_nearest(colors[4:], distances[4:])),
        ("along the longer side", np.where(is_tall, vertical, horizontal)),
        ("along the shorter side", np.where(is_tall, horizontal, vertical)),
    ):
        yield Layer(f"the nearest detail of its area {name}", layer, 4)


def _compute_copies(scene: Scene) -> Iterator[Layer]:
    """Yield the main layers of the template and symmetry families, with `UNDEFINED` for the background."""
    if not scene.colors:
        return
    placements = partial_copies.find_placements(scene, scene.objects, recolor=False)
    yield Layer("the completion of a partial copy", partial_copies.draw_placements(scene.objects, placements))
    yield from islice(templates.stamp_template(scene.objects, "object", 0), 1)


def compute_detail_copies(scene: Scene) -> Iterator[Feature]:
    """Yield template copies among the details, and in the overview that has one cell for each panel."""
    is_detail = find_details(scene)
    blank = int(np.bincount(scene.grid[is_detail], minlength=PALETTE_SIZE).argmin())
    for layer in _compute_copies(Scene(np.where(is_detail, scene.grid, blank), blank)):
        yield Layer(f"{layer.name} among the details", layer.values, 4)
    if panels := scene.panels:
        objects = panels.segmentation
        colors = objects.majority_colors
        for layer in _compute_copies(Scene(colors.reshape(panels.shape), int(np.bincount(colors).argmax()))):
            yield Layer(f"{layer.name} among the panels", objects.broadcast_values(layer.values.ravel()), 4)
