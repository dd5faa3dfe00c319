"""An object's pattern continued beyond its box, or resized to another box."""

from collections.abc import Iterator

import numpy as np

from engine.arc.features.arrays import mask_values, sample_cells
from engine.arc.features.families.templates import list_templates
from engine.arc.features.scene import Scene
from engine.arc.features.types import Feature, Layer


def compute_paddings(scene: Scene) -> Iterator[Feature]:
    """Yield the box of the nearest object, padded as `np.pad` does in its modes edge, symmetric and wrap."""
    objects = scene.objects
    if not objects.count:
        return
    bounds = objects.bounds[:, objects.nearest_owners]
    corners, extents = bounds[:2], bounds[2:] - bounds[:2]
    offsets = scene.coordinates - corners
    clamped, folded = np.clip(offsets, 0, extents - 1), offsets % (2 * extents)
    for name, positions in (
        ("with its edges extended", clamped),
        ("with its opposite edges extended", extents - 1 - clamped),
        ("mirrored outward", np.minimum(folded, 2 * extents - 1 - folded)),
        ("tiled outward", offsets % extents),
    ):
        yield Layer(f"the box of the nearest object {name}", scene.grid[*(corners + positions)], 5)
    positions = (2 * offsets + extents + 1) // 4
    layer = mask_values(
        ((positions >= 0) & (positions < extents)).all(0), sample_cells(scene.grid, *(corners + positions))
    )
    yield Layer("the nearest object enlarged twice about its center", layer, 5)


def compute_resized_templates(scene: Scene) -> Iterator[Feature]:
    objects = scene.objects
    if not (templates := list_templates(objects)):
        return
    patch = scene.grid[objects.boxes[templates[0]]]
    others = scene.foreground & (objects.labels != templates[0] + 1)
    for name, mask in (("the grid", np.ones_like(others)), ("the box of the other objects", others)):
        if mask.any():
            points = np.argwhere(mask)
            corner, extent = points.min(0)[:, None, None], np.ptp(points, axis=0)[:, None, None] + 1
            positions = (2 * (scene.coordinates - corner) + 1) * np.array(patch.shape)[:, None, None] // (2 * extent)
            yield Layer(f"the main object resized to {name}", sample_cells(patch, *positions), 4)
    margins = objects.measure_margins(objects.box_owners)
    positions = []
    for before, after, length in zip(margins[::2], margins[1::2], patch.shape, strict=True):
        half = (length - 1) // 2
        positions.append(np.where(before <= after, np.minimum(before, half), length - 1 - np.minimum(after, half)))
    yield Layer("the main object stretched from its middle to its object's box", sample_cells(patch, *positions), 5)
