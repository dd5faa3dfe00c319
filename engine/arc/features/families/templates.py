"""Copies of a template object, at markers and over partial copies."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.arc.features.arrays import (
    list_orientations,
    sample_cells,
)
from engine.arc.features.geometry import Sprite, draw_sprites
from engine.arc.features.scene import Scene
from engine.arc.features.segmentation import Segmentation
from engine.arc.features.types import Feature, Flag, Layer

MAX_OBJECT_COUNT = 40
MAX_TEMPLATE_COUNT = 4
MAX_TEMPLATE_SIZE = 120


def list_templates(objects: Segmentation) -> list[int]:
    """Return the indices of distinct objects that can be templates, the most colorful and then the largest first."""
    order = np.lexsort((-objects.sizes, -(objects.color_counts > 0).sum(1))).tolist()
    distinct = {objects.patch_ids[index]: index for index in order if 1 < objects.sizes[index] <= MAX_TEMPLATE_SIZE}
    return list(distinct.values())[:MAX_TEMPLATE_COUNT]


def stamp_template(objects: Segmentation, noun: str, cost: int) -> Iterator[Layer]:
    """Yield the first template of `objects` at every other object, whatever that object's color."""
    if objects.count > MAX_OBJECT_COUNT or not (templates := list_templates(objects)):
        return
    shape, template = objects.grid.shape, objects.sprites[templates[0]]
    markers = [sprite for sprite in objects.sprites if sprite is not template]
    copies = [template.translate_by((marker.doubled_center - template.doubled_center) // 2) for marker in markers]
    yield Layer(f"the main {noun} centered on each other {noun}", draw_sprites(shape, copies), cost)
    copies = [copy.replace_colors(marker.colors[0]) for copy, marker in zip(copies, markers, strict=True)]
    yield Layer(f"the main {noun} centered on each other {noun}, in that color", draw_sprites(shape, copies), cost)
    corner = template.points.min(0)
    copies = [template.translate_by(marker.points.min(0) - corner) for marker in markers]
    yield Layer(f"the main {noun} at the top left of each other {noun}", draw_sprites(shape, copies), cost + 2)
    if noun == "piece":
        copies = [_repeat_template(template, marker, max(shape)) for marker in markers]
        yield Layer("the main piece repeated toward each other piece, in that color", draw_sprites(shape, copies), cost)


def _repeat_template(template: Sprite, marker: Sprite, distance: int) -> Sprite:
    """Return repetitions of `template` over `distance` cells, of which `marker` begins the first."""
    low, high = template.points.min(0), template.points.max(0)
    gaps = np.maximum(marker.points.min(0) - high, low - marker.points.max(0))
    direction = np.sign(marker.doubled_center - low - high) * (gaps >= min(gaps.max(), 0) + (gaps.max() > 0))
    step = direction * (high - low + gaps.max())
    cells = set(map(tuple, template.points.tolist()))
    for length in range(abs(step).max(), 0, -1) if gaps.max() <= 1 else ():
        if cells.issuperset(map(tuple, (marker.points - length * direction).tolist())):
            step = length * direction
            break
    return template.replace_colors(marker.colors[0]).repeat_along(
        step, distance // abs(step).max() if step.any() else 0
    )


def compute_stamps(scene: Scene) -> Iterator[Feature]:
    objects = scene.objects
    yield from stamp_template(objects, "object", 3)
    yield from stamp_template(scene.pieces, "piece", 4)
    if templates := list_templates(objects):
        yield Flag("it is in the main object", objects.labels == templates[0] + 1, 3)


def compute_shape_matches(scene: Scene) -> Iterator[Feature]:
    """Yield the places at which the shape of the rarest color occurs in another color."""
    if len(scene.colors) < 2:
        return
    pieces = scene.pieces
    index = int(np.where(pieces.majority_colors == scene.colors[-1], pieces.sizes, 0).argmax())
    template = pieces.sprites[index]
    if not 1 < len(template.colors) <= MAX_TEMPLATE_SIZE // 3:
        return
    rows, columns = scene.coordinates.reshape(2, -1, 1)
    matches = []
    for orientation in range(8):
        points = template.apply_orientation(orientation).points
        row_offsets, column_offsets = (points - points[0]).T
        match_rows, match_columns = rows + row_offsets, columns + column_offsets
        is_match = (sample_cells(scene.grid, match_rows, match_columns) == scene.grid.reshape(-1, 1)).all(1)
        matches.append(np.zeros(scene.grid.shape, bool))
        matches[-1][match_rows[is_match], match_columns[is_match]] = True
    yield Flag("it is in an area with the shape of the rarest color", matches[0], 4)
    yield Flag("it is in an area with the shape of the rarest color in any orientation", np.any(matches, 0), 5)


def compute_content_matches(scene: Scene) -> Iterator[Feature]:
    """Yield copies of the most compact color wherever the other cells in its box occur again."""
    groups = scene.color_groups
    areas = groups.heights * groups.widths
    is_candidate = (
        (areas <= MAX_TEMPLATE_SIZE)
        & (areas - groups.sizes >= 2)
        & (2 * groups.sizes >= groups.heights + groups.widths)
    )
    if not is_candidate.any():
        return
    index = int(np.where(is_candidate, areas, MAX_TEMPLATE_SIZE + 1).argmin())
    color, shape = scene.colors[index], scene.grid.shape
    copies: list[list[Sprite]] = []
    for patch in list_orientations(scene.grid[groups.boxes[index]]):
        copies.append([])
        if patch.shape[0] <= shape[0] and patch.shape[1] <= shape[1]:
            windows = sliding_window_view(scene.grid.astype(np.int8), patch.shape)
            corners = np.argwhere((windows[..., patch != color] == patch[patch != color]).all(-1))
            sprite = Sprite.from_mask(patch, patch == color)
            copies[-1] += [sprite.translate_by(corner) for corner in corners[:MAX_OBJECT_COUNT]]
    yield Layer("the frame around a copy of a frame's content", draw_sprites(shape, copies[0]), 4)
    yield Layer(
        "the frame around a copy of a frame's content in any orientation", draw_sprites(shape, chain(*copies)), 5
    )
