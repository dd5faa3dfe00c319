"""Views of a grid. A rule under a kind of view is applied in each view of that kind, such as in each direction."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from engine.arc.cli_choices import PriorName
from engine.arc.features.scene import Scene
from engine.arc.features.types import UNDEFINED
from engine.arc.tasks import COLOR_COUNT, Grid

MAX_VIEW_COUNT, MAX_PART_COUNT = 8, 16
# The feature families that are computed in views. They are the quick and general ones.
VIEW_FAMILIES = (
    *("neighbor colors", "neighbor counts", "distances", "rays", "color lines", "line statistics", "runs"),
    *("object colors", "box positions", "color ranks", "mirror images", "enclosure", "grid positions", "gravity"),
)
_WHOLE_GRID = slice(None), slice(None)
# Indexed by a color of a projection, or by UNDEFINED.
_SAME_COLORS = np.array([*range(COLOR_COUNT), UNDEFINED], np.int8)


class Projection(NamedTuple):
    """A grid whose features stand for those of `box` in the original, after undoing its turns and its recoloring."""

    grid: Grid
    background: int
    box: tuple[slice, slice] = _WHOLE_GRID
    turn_count: int = 0
    original_colors: np.ndarray = _SAME_COLORS


class ViewKind(NamedTuple):
    # Returns the views of a scene. Each is made of projections that do not overlap.
    project: Callable[[Scene], list[list[Projection]]]
    prior: PriorName
    cost: float


def _project_directions(scene: Scene) -> list[list[Projection]]:
    return [[Projection(np.rot90(scene.grid, count).copy(), scene.background, turn_count=count)] for count in range(4)]


def _focus_mask(scene: Scene, mask: np.ndarray, shows_others: bool) -> list[Projection]:
    """The single-colored `mask` becomes color 1, and the other foreground color 2 if it is shown."""
    original_colors = np.full_like(_SAME_COLORS, UNDEFINED)
    original_colors[:2] = scene.background, scene.grid[mask][0]
    grid = np.where(mask, 1, 2 * (scene.foreground & shows_others)).astype(np.int8)
    return [Projection(grid, 0, original_colors=original_colors)]


def _project_colors(scene: Scene, shows_others: bool) -> list[list[Projection]]:
    colors = np.unique(scene.grid[scene.foreground])
    return [_focus_mask(scene, scene.grid == color, shows_others) for color in colors]


def _project_pieces(scene: Scene) -> list[list[Projection]]:
    count = scene.pieces.count
    return [
        _focus_mask(scene, scene.pieces.labels == label + 1, True) for label in range(count * (count <= MAX_VIEW_COUNT))
    ]


def _project_objects(scene: Scene) -> list[list[Projection]]:
    count, labels = scene.objects.count, scene.objects.labels
    grids = (
        np.where(labels == label + 1, scene.grid, scene.background)
        for label in range(count * (count <= MAX_VIEW_COUNT))
    )
    return [[Projection(grid.astype(np.int8), scene.background)] for grid in grids]


def _project_boxes(scene: Scene, boxes: list[tuple[slice, slice]]) -> list[list[Projection]]:
    """Each box has its own background, which is its most frequent color."""
    parts = [(scene.grid[box].copy(), box) for box in boxes if len(boxes) <= MAX_PART_COUNT]
    return [[Projection(grid, int(np.bincount(grid.ravel()).argmax()), box) for grid, box in parts]] if parts else []


# By the phrase that describes each.
VIEW_KINDS = {
    "in each direction": ViewKind(_project_directions, "symmetry", 3),
    "for each color as blue, with the others red": ViewKind(lambda scene: _project_colors(scene, True), "objects", 4),
    "for each color alone, as blue": ViewKind(lambda scene: _project_colors(scene, False), "objects", 4),
    "for each piece as blue, with the others red": ViewKind(_project_pieces, "objects", 5),
    "for each object alone": ViewKind(_project_objects, "objects", 5),
    "within each object's box": ViewKind(lambda scene: _project_boxes(scene, list(scene.objects.boxes)), "objects", 5),
    "within each panel": ViewKind(
        lambda scene: _project_boxes(scene, list(scene.panels.segmentation.boxes) if scene.panels else []),
        "position",
        4,
    ),
}
