"""Canvases that combine all the parts of a group: overlays, tables, concatenations and lists of colors."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, permutations

import numpy as np

from engine.arc.features.arrays import PALETTE_SIZE, find_majority, find_minority
from engine.arc.features.canvases.groups import Group
from engine.arc.features.canvases.measures import Measure
from engine.arc.features.types import Canvas
from engine.arc.tasks import MAX_SIDE, Grid

MAX_PERMUTED_PARTS = 4
MAX_CONCATENATED_PARTS = 8
MAX_SORTED_PARTS = 12
BAR_MEASURES = "size", "number of pieces", "number of minority cells", "number of holes"
SORT_MEASURES = (
    *BAR_MEASURES,
    "box area",
    "number of foreground cells",
    "depth",
    "number of copies",
    "frequency of its color",
    "row",
    "column",
    "position along the main axis",
)


def assemble_parts(group: Group, measures: Sequence[Measure]) -> Iterator[Canvas]:
    for name, grid, cost in (*_overlay_parts(group), *_tabulate_parts(group), *_sort_parts(group, measures)):
        yield Canvas(name, grid, group.prior, group.cost + cost)


def overlay_grids(stack: np.ndarray, background: int) -> Grid:
    """Return the first foreground color along the first axis of `stack`."""
    return np.take_along_axis(stack, (stack != background).argmax(0)[None], 0)[0]


def stack_grids(grids: Sequence[Grid], anchors: np.ndarray, background: int) -> np.ndarray:
    """Return `grids` padded to one shape, so that the cells at the (row, column) `anchors` coincide."""
    offsets = anchors.max(0) - anchors
    shape = (offsets + np.array([grid.shape for grid in grids])).max(0)
    stack = np.full((len(grids), *shape), background)
    for plane, grid, (top, left) in zip(stack, grids, offsets.tolist(), strict=True):
        plane[top : top + grid.shape[0], left : left + grid.shape[1]] = grid
    return stack


def _overlay_parts(group: Group) -> Iterator[tuple[str, Grid, float]]:
    parts, background, crops = group.parts, group.background, group.isolated_crops
    name = f"the overlay of every {group.name}"
    shapes = np.stack([parts.heights, parts.widths], 1)
    stack = stack_grids(crops, shapes // 2, background)
    yield name, overlay_grids(stack, background), 2
    yield f"{name} with the last on top", overlay_grids(stack[::-1], background), 2.5
    order = np.argsort(group.foreground_counts.sum(1), stable=True)
    yield f"{name} with the smallest on top", overlay_grids(stack[order], background), 3
    counts = (stack[..., None] == np.arange(PALETTE_SIZE)).sum(0)
    yield f"{name} by majority", find_majority(counts), 3
    yield f"{name} by minority", find_minority(counts), 3.5
    if group.is_table:
        if 2 < parts.count <= MAX_PERMUTED_PARTS:
            for indices in permutations(range(parts.count)):
                numbers = ", ".join(str(index + 1) for index in indices)
                yield f"{name} in the order {numbers}", overlay_grids(stack[list(indices)], background), 6
        return
    yield f"{name} at the top left", overlay_grids(stack_grids(crops, shapes * 0, background)[order], background), 4.5
    marker_counts = group.foreground_counts * group.foreground_counts.all(0)
    if marker_counts.any():
        marker = find_minority(marker_counts.sum(0))
        anchors = np.array([np.argwhere(crop == marker)[0] for crop in crops])
        yield f"{name} at their common color", overlay_grids(stack_grids(crops, anchors, background), background), 3


def _cluster_intervals(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Return the index of each interval's cluster, in increasing order. A cluster's intervals overlap."""
    clusters, cluster, limit = np.zeros(len(starts), np.int64), -1, -1
    for index in np.argsort(starts + stops, stable=True).tolist():
        if starts[index] >= limit or starts[index] + stops[index] > 2 * limit + 2:
            cluster, limit = cluster + 1, stops[index]
        clusters[index] = cluster
    return clusters


def _tabulate_parts(group: Group) -> Iterator[tuple[str, Grid, float]]:
    """Yield the parts in the rows and columns that they occupy, without the space between them."""
    parts = group.parts
    top, left, bottom, right = parts.bounds
    rows, columns = _cluster_intervals(top, bottom), _cluster_intervals(left, right)
    if len(set(zip(rows.tolist(), columns.tolist(), strict=True))) < parts.count:
        return
    for color_name, colors, cost in (
        ("color", group.main_colors, 1.5),
        ("majority color", parts.majority_colors, 2),
        ("minority color", parts.minority_colors, 2.5),
    ):
        table = np.full((rows.max() + 1, columns.max() + 1), group.background)
        table[rows, columns] = colors
        yield f"the table of each {group.name}'s {color_name}", table, cost
    for gap in (0, 1):
        grid = _pack_grids(group.isolated_crops, rows.tolist(), columns.tolist(), gap, group.background)
        yield f"the table of every {group.name}{' with gaps' * gap}", grid, 3 + 2 * gap


def _pack_grids(grids: Sequence[Grid], rows: list[int], columns: list[int], gap: int, background: int) -> Grid:
    """Return a table that has each of `grids` in its entry of `rows` and `columns`, `gap` cells apart."""
    heights, widths = [0] * (max(rows) + 1), [0] * (max(columns) + 1)
    for grid, row, column in zip(grids, rows, columns, strict=True):
        heights[row], widths[column] = max(heights[row], len(grid) + gap), max(widths[column], grid.shape[1] + gap)
    tops, lefts = [0, *accumulate(heights)], [0, *accumulate(widths)]
    table = np.full((tops[-1] - gap, lefts[-1] - gap), background)
    for grid, row, column in zip(grids, rows, columns, strict=True):
        table[tops[row] : tops[row] + grid.shape[0], lefts[column] : lefts[column] + grid.shape[1]] = grid
    return table


def _sort_parts(group: Group, measures: Sequence[Measure]) -> Iterator[tuple[str, Grid, float]]:
    """Yield the sorted parts side by side, as a list of colors, and as a bar chart."""
    parts = group.parts
    if parts.count > MAX_SORTED_PARTS:
        return
    top, left, bottom, right = parts.bounds
    is_wide = np.ptp(left + right) > np.ptp(top + bottom)
    indices, zeros = list(range(parts.count)), [0] * parts.count
    is_largest = parts.sizes == parts.sizes.max()
    for direction, positions in (("left to right", left), ("top to bottom", top)):
        colors = group.main_colors[is_largest][np.argsort(positions[is_largest], stable=True)][None]
        yield f"the row of the colors of every largest {group.name} from {direction}", colors, 3
        yield f"the column of the colors of every largest {group.name} from {direction}", colors.T, 3
    concatenations: dict[bytes, tuple[Grid, Grid]] = {}
    for measure in measures:
        for direction, sign in (("increasing", 1), ("decreasing", -1)):
            order = np.argsort(sign * measure.values, stable=True)
            description, cost = f"every {group.name} by {direction} {measure.name}", measure.cost + 2
            colors = group.main_colors[order][None]
            yield f"the row of the colors of {description}", colors, cost
            yield f"the column of the colors of {description}", colors.T, cost
            yield f"the line of the colors of {description}", colors if is_wide else colors.T, cost + 0.5
            if measure.name in BAR_MEASURES and (longest := measure.values.max()) <= MAX_SIDE:
                bars = np.where(np.arange(longest)[:, None] < measure.values[order], colors, group.background)
                yield f"the bar chart of {description}", bars, cost + 1
            if parts.sizes.max() == 1 or parts.count > MAX_CONCATENATED_PARTS:
                continue
            if (key := order.tobytes()) not in concatenations:
                crops = [group.isolated_crops[index] for index in order]
                concatenations[key] = (
                    _pack_grids(crops, zeros, indices, 0, group.background),
                    _pack_grids(crops, indices, zeros, 0, group.background),
                )
            row, column = concatenations[key]
            yield f"the row of {description}", row, cost + 1
            yield f"the column of {description}", column, cost + 1
            yield f"the line of {description}", row if is_wide else column, cost + 1.5
