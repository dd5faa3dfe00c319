"""Canvases that show one part of the input."""

from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from statistics import median_high

import numpy as np
from scipy import ndimage

from engine.arc.features.canvases.groups import Group
from engine.arc.features.canvases.measures import Measure
from engine.arc.features.canvases.rectangles import segment_solid_rectangles
from engine.arc.features.canvases.sources import Source
from engine.arc.features.scene import Scene
from engine.arc.features.types import Canvas
from engine.arc.palette import COLOR_NAMES
from engine.arc.tasks import Grid

ORDINALS = "first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth"


def crop_to_mask(grid: Grid, mask: np.ndarray) -> Grid:
    """Return the cells of `grid` in the bounding box of `mask`, or `grid` if `mask` is empty."""
    rows, columns = mask.any(1), mask.any(0)
    return grid[
        rows.argmax() : len(rows) - rows[::-1].argmax(), columns.argmax() : len(columns) - columns[::-1].argmax()
    ]


def select_by_color(scene: Scene) -> Iterator[Canvas]:
    """Yield the background color, the boxes around particular colors, and those around all but one color."""
    grid = scene.grid
    yield Canvas("the background color", np.full((1, 1), scene.background), None, 0.5)
    named_colors = [(COLOR_NAMES[color], color, 4.0) for color in np.unique(grid).tolist()]
    if scene.colors:
        named_colors += [("the most frequent color", scene.colors[0], 2), ("the rarest color", scene.colors[-1], 2)]
    for name, color, cost in named_colors:
        box = crop_to_mask(grid, grid == color)
        yield Canvas(f"the box around {name}", box, "objects", cost)
        yield Canvas(f"the interior of the box around {name}", box[1:-1, 1:-1], "objects", cost + 1)
        for margin_name, size in (("a margin", (3, 3)), ("vertical margins", (3, 1)), ("horizontal margins", (1, 3))):
            enlarged = crop_to_mask(grid, ndimage.maximum_filter(grid == color, size))
            yield Canvas(f"the box around {name}, with {margin_name}", enlarged, "objects", cost + 3)
        others = np.where(grid == color, scene.background, grid)
        yield Canvas(
            f"the content without {name}", crop_to_mask(others, others != scene.background), "objects", cost + 1
        )


def select_by_position(scene: Scene) -> Iterator[Canvas]:
    grid = scene.grid
    for name, line in (
        ("top row", grid[:1]),
        ("bottom row", grid[-1:]),
        ("left column", grid[:, :1]),
        ("right column", grid[:, -1:]),
    ):
        yield Canvas(f"the input's {name}", line, "position", 4)
    yield Canvas("the input's corners", grid[np.ix_([0, -1], [0, -1])], "position", 3)
    yield Canvas("the input's interior", grid[1:-1, 1:-1], "position", 2.5)


def select_occluded(scene: Scene) -> Iterator[Canvas]:
    """Yield what the grid's symmetries and periods put under an occluder."""
    if not (completion := scene.completion):
        return
    is_hole = scene.grid == completion.hole_color
    if crop_to_mask(is_hole, is_hole).all():
        yield Canvas("the occluded part of the pattern", crop_to_mask(completion.grid, is_hole), "symmetry", 1.5)
    # Here the pattern may have the occluder's color too.
    rectangles = segment_solid_rectangles(scene.grid, is_hole)
    if rectangles.count:
        yield Canvas("the pattern under the largest occluder", completion.grid[rectangles.boxes[0]], "symmetry", 4)
    restored = crop_to_mask(completion.grid, scene.grid != completion.grid)
    yield Canvas("the restored part of the pattern", restored, "symmetry", 5)
    yield Canvas("the completed pattern", completion.grid, "symmetry", 4)


def select_dense_core(scene: Scene) -> Iterator[Canvas]:
    """Yield the box that has the most cells of one color in excess of other colors."""
    grid = scene.grid
    for name, counts in (("foreground color", scene.color_counts), ("color", np.bincount(grid.ravel()))):
        sums = np.pad(np.where(grid == counts.argmax(), 2, -3).cumsum(0).cumsum(1), (1, 0))
        # Indexed by top row, bottom row and column.
        strips = sums[None] - sums[:, None]
        scores = strips - np.minimum.accumulate(strips, 2)
        scores[np.tril_indices(len(sums))] = 0
        top, bottom, right = np.unravel_index(scores.argmax(), scores.shape)
        box = grid[top:bottom, strips[top, bottom, : right + 1].argmin() : right]
        yield Canvas(f"the densest box of the most frequent {name}", box, "objects", 4)


def select_parts(groups: Sequence[Group], measures: Sequence[tuple[Measure, ...]]) -> Iterator[Source]:
    """Yield views of each part that a measure or an index identifies. Tied parts must agree in the view.

    `groups`, and each of `measures`, have one entry for each scene.
    """
    prior, seen = groups[0].prior, set()
    for description, selections, selection_cost in sorted(_list_selections(groups, measures), key=itemgetter(2)):
        if selections in seen:
            continue
        seen.add(selections)
        cost, pairs = groups[0].cost + selection_cost, list(zip(groups, selections, strict=True))
        if all(_are_equal(group.parts.patch_ids, indices) for group, indices in pairs):
            for view_name, get_view, view_cost in _VIEWS:
                grids = [get_view(group, indices[0]) for group, indices in pairs]
                yield Source(f"{view_name} {description}", grids, prior, cost + view_cost)
        if all(_are_equal(group.main_colors, indices) for group, indices in pairs):
            grids = [group.main_colors[None, indices[0], None] for group, indices in pairs]
            yield Source(f"the color of the {description}", grids, prior, cost + 0.5)


def _are_equal(values: np.ndarray, indices: Sequence[int]) -> bool:
    return all(values[index] == values[indices[0]] for index in indices[1:])


def _crop_surroundings(group: Group, index: int) -> Grid:
    rows, columns = group.parts.boxes[index]
    return group.parts.grid[max(rows.start - 1, 0) : rows.stop + 1, max(columns.start - 1, 0) : columns.stop + 1]


_VIEWS: tuple[tuple[str, Callable[[Group, int], Grid], float], ...] = (
    ("the", lambda group, index: group.crops[index], 0),
    ("the isolated", lambda group, index: group.isolated_crops[index], 0.5),
    ("the interior of the", lambda group, index: group.crops[index][1:-1, 1:-1], 1.5),
    ("the minority color of the", lambda group, index: group.parts.minority_colors[None, index, None], 2),
    ("the surroundings of the", _crop_surroundings, 3),
)
# Each takes a measure's values. All but the first two apply only to the cheapest measure.
_RANKS: tuple[tuple[str, Callable[[list], float], float], ...] = (
    ("largest", max, 1),
    ("smallest", min, 1),
    ("second largest", lambda values: sorted(set(values))[-2:][0], 3.5),
    ("second smallest", lambda values: sorted(set(values))[:2][-1], 4),
    ("median", median_high, 4.5),
)


def _list_selections(
    groups: Sequence[Group], measures: Sequence[tuple[Measure, ...]]
) -> Iterator[tuple[str, tuple[tuple[int, ...], ...], float]]:
    """Yield a description, the indices of the selected parts in each scene, and a cost."""
    noun, counts = groups[0].name, [group.parts.count for group in groups]
    if groups[0].is_table:
        yield f"last {noun}", tuple((count - 1,) for count in counts), 1.5
        for index in range(min(counts) if max(counts) <= len(ORDINALS) else 1):
            yield f"{ORDINALS[index]} {noun}", ((index,),) * len(groups), 1
    for versions in measures:
        values_by_scene = [measure.values.tolist() for measure in versions]
        for rank, find_value, cost in _RANKS if versions is measures[0] else _RANKS[:2]:
            selections = tuple([_find_indices(values, find_value(values)) for values in values_by_scene])
            yield f"{noun} with the {rank} {versions[0].name}", selections, versions[0].cost + cost


def _find_indices(values: list, expected: float) -> tuple[int, ...]:
    return tuple([index for index, value in enumerate(values) if value == expected])
