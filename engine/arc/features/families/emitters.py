"""Rays that start at distinguished cells of objects: line ends, corners, tips, markers and openings."""

from collections.abc import Iterator

import numpy as np

from engine.arc.features.arrays import (
    DIRECTION_NAMES,
    DIRECTIONS,
    HORIZONTAL_COMPONENTS,
    VERTICAL_COMPONENTS,
    cast_rays,
    find_direction,
    find_minority,
    gather_values,
    mask_values,
    merge_layers,
    select_nearest,
    stack_neighbors,
)
from engine.arc.features.families.lines import DIRECTION_GROUPS
from engine.arc.features.scene import Scene
from engine.arc.features.types import UNDEFINED, Attribute, Feature, Flag, Layer

OPPOSITE_DIRECTIONS = np.arange(8) ^ 1
LEFT_TURNS = [2, 3, 1, 0]
MAX_OBJECT_COUNT = 20


def trace_emitters(scene: Scene, emitters: np.ndarray, *, blocked: bool = False) -> np.ndarray:
    """Return the color of the nearest ray that reaches each cell.

    `emitters[direction]` has a ray's color at each cell that emits one in that direction. If `blocked` is true, a ray
    ends at the first foreground cell.
    """
    sources = emitters[OPPOSITE_DIRECTIONS]
    cells, distances = cast_rays((sources >= 0) | (scene.foreground & blocked))
    cells = mask_values(cells >= 0, cells + scene.grid.size * np.arange(8)[:, None, None])
    return select_nearest(gather_values(sources, cells), distances)


def _trace_bounces(scene: Scene, emitters: np.ndarray) -> np.ndarray:
    """Return the diagonal rays of `emitters`, which reflect from other colors and from the grid's longer edges."""
    height, width = scene.grid.shape
    colors = np.pad(scene.foreground_colors, 1, constant_values=UNDEFINED)
    result = np.full(scene.grid.shape, UNDEFINED)
    for direction, row, column in np.argwhere(emitters[4:] >= 0)[:MAX_OBJECT_COUNT].tolist():
        color = emitters[4 + direction, row, column]
        is_wall = (colors >= 0) & (colors != color)
        if not is_wall.any():
            is_wall[:, [0, -1]], is_wall[[0, -1]] = height > width, height < width
        row_step, column_step = DIRECTIONS[4 + direction]
        for _ in range(2 * (height + width)):
            if is_wall[row + 1 + row_step, column + 1]:
                row_step = -row_step
            if is_wall[row + 1, column + 1 + column_step]:
                column_step = -column_step
            row, column = row + row_step, column + column_step
            if not (0 <= row < height and 0 <= column < width) or is_wall[row + 1, column + 1]:
                break
            result[row, column] = color
    return result


def _trace_turns(scene: Scene, emitters: np.ndarray, turns: list[int]) -> np.ndarray:
    """Return the orthogonal rays of `emitters`, which change from `direction` to `turns[direction]` at other colors."""
    height, width = scene.grid.shape
    colors = scene.grid.tolist()
    result = np.full(scene.grid.shape, UNDEFINED)
    for direction, row, column in np.argwhere(emitters[:4] >= 0)[:MAX_OBJECT_COUNT].tolist():
        color, visited = colors[row][column], set()
        while (direction, row, column) not in visited:
            visited.add((direction, row, column))
            next_row, next_column = row + DIRECTIONS[direction][0], column + DIRECTIONS[direction][1]
            if not (0 <= next_row < height and 0 <= next_column < width):
                break
            if colors[next_row][next_column] in (color, scene.background):
                row, column = next_row, next_column
                result[row, column] = color
            else:
                direction = turns[direction]
    return result


def compute_line_extensions(scene: Scene) -> Iterator[Feature]:
    is_same = scene.neighbors == scene.grid
    colors = scene.foreground_colors
    is_end = is_same[OPPOSITE_DIRECTIONS] & (is_same.sum(0) == 1)
    ends = mask_values(is_end, colors)
    yield Flag("it is the end of a line", (ends >= 0).any(0), 3)
    yield Layer("the extension of a line", trace_emitters(scene, ends), 2)
    yield Layer("the extension of a line up to an obstacle", trace_emitters(scene, ends, blocked=True), 3)
    is_outside = scene.neighbors < 0
    is_start = is_end | (~is_outside & (is_outside.sum(0) == 5) & (is_same.sum(0) == 0))
    yield Layer("the bouncing extension of a diagonal line", _trace_bounces(scene, mask_values(is_start, colors)), 4)
    pieces = scene.pieces
    is_tall, is_wide = pieces.heights > pieces.widths, pieces.heights < pieces.widths
    for name, axes in (("longer", (is_tall, is_wide)), ("shorter", (is_wide, is_tall))):
        emitters = np.full(ends.shape, UNDEFINED)
        emitters[:2], emitters[2:4] = (mask_values(pieces.broadcast_flags(axis), colors) for axis in axes)
        yield Layer(f"the extension of a piece along its {name} side", trace_emitters(scene, emitters), 4)
    for side, turns in (("left", LEFT_TURNS), ("right", [direction ^ 1 for direction in LEFT_TURNS])):
        yield Layer(f"the extension of a line that turns {side} at obstacles", _trace_turns(scene, ends, turns), 6)
    is_corner = np.zeros_like(is_same)
    is_corner[4:] = ~is_same[4:] & ~is_same[VERTICAL_COMPONENTS] & ~is_same[HORIZONTAL_COMPONENTS]
    is_corner[4:] &= (
        is_same[OPPOSITE_DIRECTIONS][VERTICAL_COMPONENTS] & is_same[OPPOSITE_DIRECTIONS][HORIZONTAL_COMPONENTS]
    )
    corners = mask_values(is_corner, colors)
    yield Flag("it is a convex corner", is_corner.any(0), 3)
    yield Layer("the diagonal ray outward from a corner", trace_emitters(scene, corners), 3)
    yield Layer("the diagonal ray inward from a corner", trace_emitters(scene, corners[OPPOSITE_DIRECTIONS]), 4)
    is_concave = np.zeros_like(is_same)
    is_concave[4:] = ~is_same[4:] & is_same[VERTICAL_COMPONENTS] & is_same[HORIZONTAL_COMPONENTS]
    yield Layer("the diagonal ray from a concave corner", trace_emitters(scene, mask_values(is_concave, colors)), 4)
    is_pair = (gather_values(scene.grid, scene.rays[0]) == scene.grid) & (is_same.sum(0) == 0)
    yield Layer(
        "the extension of a pair of cells", trace_emitters(scene, mask_values(is_pair[OPPOSITE_DIRECTIONS], colors)), 5
    )


def compute_point_rays(scene: Scene) -> Iterator[Feature]:
    """Yield rays from isolated cells, which pass through objects."""
    is_point = scene.pieces.broadcast_flags(scene.pieces.sizes == 1)
    cells, distances = cast_rays(is_point)
    colors = gather_values(scene.grid, cells)
    for name, directions, cost in DIRECTION_GROUPS:
        yield Layer(
            f"the nearest isolated cell {name}", select_nearest(colors[directions], distances[directions]), cost + 2
        )
    for index, name in enumerate(DIRECTION_NAMES):
        yield Layer(f"the nearest isolated cell {name}", colors[index], 4 + index // 4)
    yield Attribute(
        "the number of isolated cells' rows and columns that it is in",
        (colors[:2] >= 0).any(0).astype(int) + (colors[2:4] >= 0).any(0),
        4,
    )
    target_cells = cast_rays(scene.foreground & ~is_point)[0]
    targets = gather_values(scene.grid, target_cells)
    targets[4:] = UNDEFINED
    for name, emitters in (
        ("toward an object", mask_values(is_point & (targets >= 0), scene.grid)),
        ("toward an object of its color", mask_values(is_point & (targets == scene.grid), scene.grid)),
        ("away from an object", mask_values(is_point & (targets >= 0), scene.grid)[OPPOSITE_DIRECTIONS]),
    ):
        yield Layer(f"the ray from an isolated cell {name}", trace_emitters(scene, emitters, blocked=True), 3)
    is_beside = (stack_neighbors(scene.foreground & ~is_point) > 0)[:4]
    arrivals = mask_values(is_beside, colors[OPPOSITE_DIRECTIONS[:4]])
    yield Layer("the isolated cell that would hit an object here", merge_layers(arrivals), 4)
    arrivals = np.full(is_beside.shape, UNDEFINED)
    for color in np.unique(scene.grid[is_point]).tolist():
        is_behind = cast_rays(is_point & (scene.grid == color))[0][OPPOSITE_DIRECTIONS[:4]] >= 0
        arrivals[is_beside & (scene.neighbors[:4] == color) & (is_behind | (is_point & (scene.grid == color)))] = color
    yield Layer("the isolated cell that would hit an object of its color here", merge_layers(arrivals), 4)
    is_edge = scene.neighbors < 0
    is_edge[4:] = False
    emitters = mask_values(is_edge[OPPOSITE_DIRECTIONS] & (is_edge.sum(0) == 1), scene.foreground_colors)
    yield Layer("the ray inward from the edge", trace_emitters(scene, emitters), 3)
    yield Layer("the ray inward from the edge up to an obstacle", trace_emitters(scene, emitters, blocked=True), 4)
    margins = scene.margins
    emitters = np.full(colors.shape, UNDEFINED)
    emitters[:4] = mask_values(margins == margins.min(0), scene.foreground_colors)
    yield Layer("the ray toward the nearest edge", trace_emitters(scene, emitters), 5)


def compute_object_rays(scene: Scene) -> Iterator[Feature]:
    """Yield rays in the direction that an object's marker or its asymmetry defines."""
    objects, shape = scene.objects, scene.grid.shape
    marker_rays, beams, tip_rays = np.full((3, 8, *shape), UNDEFINED)
    for sprite in objects.list_largest_sprites(MAX_OBJECT_COUNT):
        counts = np.bincount(sprite.colors)
        color, marker_color = counts.argmax(), find_minority(counts)
        centroid = sprite.points.mean(0)
        markers = sprite.points[sprite.colors != color]
        if len(markers) and (direction := find_direction(markers.mean(0) - centroid)) is not None:
            marker_rays[direction, *markers.T] = scene.grid[*markers.T]
            beams[direction, *sprite.points.T] = color
        if (direction := find_direction(sprite.doubled_center / 2 - centroid)) is not None:
            row_step, column_step = DIRECTIONS[direction]
            is_on_axis = abs((sprite.points - centroid) @ (column_step, -row_step)) < 0.75
            tip_rays[direction, *sprite.points[is_on_axis].T] = marker_color
    for name, emitters, cost in (
        ("the ray from a marker away from its object", marker_rays, 3),
        ("the ray from a marker through its object", marker_rays[OPPOSITE_DIRECTIONS], 3),
        ("the trail of an object toward its marker", beams, 4),
        ("the trail of an object away from its marker", beams[OPPOSITE_DIRECTIONS], 5),
        ("the ray from an object's lighter end", tip_rays, 3),
        ("the ray from an object's heavier end", tip_rays[OPPOSITE_DIRECTIONS], 4),
    ):
        yield Layer(name, trace_emitters(scene, emitters), cost)
    labels = gather_values(objects.labels, scene.rays[0][:4])
    is_open = np.zeros((8, *shape), bool)
    for direction in range(4):
        behind, side, other_side = labels[direction ^ 1], labels[direction ^ 2], labels[direction ^ 3]
        is_open[direction] = (behind > 0) & (behind == side) & (behind == other_side) & (labels[direction] != behind)
    colors = gather_values(scene.grid, scene.rays[0])[OPPOSITE_DIRECTIONS]
    emitters = mask_values(is_open & ~scene.foreground, colors)
    yield Layer("the ray from an object's opening", merge_layers([*emitters[:4], trace_emitters(scene, emitters)]), 3)
