"""The completion of fragments that are partial copies of a template object."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from engine.arc.features.arrays import PALETTE_SIZE, encode_one_hot, find_distinct_orientations, sample_cells
from engine.arc.features.families.templates import MAX_OBJECT_COUNT, list_templates
from engine.arc.features.geometry import Sprite, draw_sprites
from engine.arc.features.scene import Scene
from engine.arc.features.segmentation import Segmentation
from engine.arc.features.types import UNDEFINED, Feature, Layer

MAX_SCALE = 4
# The maximum number of cells that are compared for one orientation and scale of a template.
MAX_COMPARISON_COUNT = 12_000


class Placement(NamedTuple):
    # The index of the object that `sprite` covers.
    fragment: int
    score: float
    sprite: Sprite
    orientation: int = 0


def _match_fragments(
    scene: Scene, objects: Segmentation, template: Sprite, factor: int, fragments: np.ndarray, *, recolor: bool
) -> Iterator[Placement]:
    """Yield the best placement of `template`, scaled by `factor`, over each of `fragments` that it can cover.

    The covered colors equal those of `template`, or if `recolor` is true, are a one-to-one substitution of them.
    """
    cells = objects.first_cells[fragments]
    fragment_indices, anchors = np.nonzero((scene.grid[*cells.T][:, None] == template.colors) | recolor)
    template, anchors = template.scale_by(factor), anchors * factor**2
    if not 0 < len(anchors) * len(template.colors) <= MAX_COMPARISON_COUNT:
        return
    offsets, owners = cells[fragment_indices] - template.points[anchors], fragments[fragment_indices]
    rows, columns = template.points.T[:, None] + offsets.T[..., None]
    is_fragment = sample_cells(objects.labels, rows, columns) == owners[:, None] + 1
    kept = np.flatnonzero(is_fragment.sum(1) == objects.sizes[owners])
    if not len(kept):
        return
    offsets, owners, is_fragment = offsets[kept], owners[kept], is_fragment[kept]
    colors = sample_cells(scene.grid, rows[kept], columns[kept])
    expected = np.broadcast_to(template.colors, colors.shape)
    is_valid, scores = True, np.zeros(len(kept))
    if recolor:
        pairs = encode_one_hot(template.colors).T @ (encode_one_hot(colors) & is_fragment[..., None])
        is_valid = pairs.sum(1).max(1) <= 1
        is_complete = encode_one_hot(template.colors).T @ ~is_fragment.T == 0
        scores = 0.1 * (pairs.diagonal(axis1=1, axis2=2) & is_complete.T).sum(1)
        expected = np.where(pairs.any(2), pairs.argmax(2), np.arange(PALETTE_SIZE))[:, template.colors]
    is_match = colors == expected
    is_conflict = ~is_match & (colors >= 0) & (colors != scene.background)
    scores += is_match.sum(1) - is_conflict.sum(1) - 0.01 * (colors < 0).sum(1)
    eccentricities = abs(
        2 * offsets + template.doubled_center - (objects.bounds[:2] + objects.bounds[2:] - 1).T[owners]
    ).sum(1)
    candidates = np.flatnonzero(is_valid & (is_match | ~is_fragment).all(1))
    candidates = candidates[np.lexsort((-eccentricities[candidates], scores[candidates]))]
    for owner, index in dict(zip(owners[candidates].tolist(), candidates.tolist(), strict=True)).items():
        yield Placement(owner, scores[index], Sprite(template.points + offsets[index], expected[index]))


@lru_cache(4)
def find_placements(scene: Scene, objects: Segmentation, *, recolor: bool) -> list[Placement]:
    """Return the placements of the templates of `objects` in each orientation and scale, from the best score."""
    placements = []
    color_counts = np.sort(objects.color_counts) if recolor else objects.color_counts
    for index in list_templates(objects)[: 2 if recolor else None] if objects.count <= MAX_OBJECT_COUNT else ():
        for factor in range(1, MAX_SCALE + 1):
            counts = color_counts[index] * factor**2
            is_fragment = ((color_counts <= counts) & (color_counts % factor**2 == 0)).all(1)
            is_fragment &= (objects.sizes < counts.sum()) & (objects.sizes > recolor * factor**2)
            is_fragment[index] = False
            for orientation in find_distinct_orientations(objects.patches[index]) if is_fragment.any() else ():
                template = objects.sprites[index].apply_orientation(orientation)
                matches = _match_fragments(
                    scene, objects, template, factor, np.flatnonzero(is_fragment), recolor=recolor
                )
                placements += [match._replace(orientation=orientation) for match in matches]
    return sorted(placements, key=lambda placement: -placement.score)


def draw_placements(objects: Segmentation, placements: list[Placement]) -> np.ndarray:
    """Draw each of `placements` whose fragment no earlier one covers."""
    layer = np.full(objects.grid.shape, UNDEFINED)
    for placement in placements:
        if layer[*objects.first_cells[placement.fragment]] < 0:
            layer = np.where(layer < 0, draw_sprites(layer.shape, [placement.sprite]), layer)
    return layer


def compute_partial_copies(scene: Scene) -> Iterator[Feature]:
    placements = find_placements(scene, scene.objects, recolor=False)
    yield from _create_layers("a partial copy", scene.objects, placements, 2)


def compute_loose_copies(scene: Scene) -> Iterator[Feature]:
    """Yield the completions of copies that have other colors, or whose template is not connected."""
    placements = find_placements(scene, scene.objects, recolor=True)
    yield from _create_layers("a recolored partial copy", scene.objects, placements, 3)
    placements = find_placements(scene, scene.clusters, recolor=False)
    yield from _create_layers("a partial copy of a cluster", scene.clusters, placements, 4)


def _create_layers(noun: str, objects: Segmentation, placements: list[Placement], cost: int) -> Iterator[Feature]:
    translations = [placement for placement in placements if placement.orientation == 0]
    yield Layer(f"the completion of {noun}", draw_placements(objects, translations), cost)
    yield Layer(f"the completion of {noun} in any orientation", draw_placements(objects, placements), cost + 1)
