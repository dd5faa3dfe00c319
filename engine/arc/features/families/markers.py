"""Features of a cell's position relative to a marker."""

from collections.abc import Iterator

import numpy as np

from engine.arc.features.arrays import find_group_colors, gather_values, mask_values
from engine.arc.features.scene import Scene
from engine.arc.features.types import Attribute, Feature, Flag, Layer


def compute_marker_offsets(scene: Scene) -> Iterator[Feature]:
    if not scene.colors:
        return
    rows, columns = scene.coordinates
    groups, objects = scene.color_groups, scene.objects
    for name, (top, left, bottom, right), cost in (
        ("the rarest color", groups.bounds[:, -1], 4),
        ("the nearest object", objects.bounds[:, objects.nearest_owners], 4),
    ):
        row_offsets = rows - np.clip(rows, top, bottom - 1)
        column_offsets = columns - np.clip(columns, left, right - 1)
        row_distances, column_distances = abs(row_offsets), abs(column_offsets)
        distances = np.maximum(row_distances, column_distances)
        yield Attribute(f"the distance to the box of {name}", distances, cost - 1)
        yield Attribute(f"the vertical distance to {name}", row_distances, cost)
        yield Attribute(f"the horizontal distance to {name}", column_distances, cost)
        yield Attribute(
            f"the direction from {name}", 3 * np.sign(row_offsets) + np.sign(column_offsets) + 4, cost, is_ordered=False
        )
        yield Attribute(f"the distance to {name} modulo 3", distances % 3, cost + 2, is_ordered=False)
        yield Attribute(f"the taxicab distance to {name}", row_distances + column_distances, cost + 1)
        yield Attribute(
            f"the smaller of the vertical and horizontal distances to {name}",
            np.minimum(row_distances, column_distances),
            cost,
        )
        offsets = mask_values(distances <= 3, 7 * row_offsets + column_offsets + 24)
        yield Attribute(f"the offset from {name}", offsets, cost + 1, is_ordered=False)
        yield Flag(f"it is on a diagonal from the box of {name}", row_distances == column_distances, cost)
        yield Flag(
            f"it is farther vertically than horizontally from {name}", row_distances > column_distances, cost + 1
        )
        yield Flag(f"it is above {name}", row_offsets < 0, cost)
        yield Flag(f"it is below {name}", row_offsets > 0, cost)
        yield Flag(f"it is to the left of {name}", column_offsets < 0, cost)
        yield Flag(f"it is to the right of {name}", column_offsets > 0, cost)
        is_centered = (abs(2 * rows + 1 - top - bottom) <= 1) | (abs(2 * columns + 1 - left - right) <= 1)
        yield Flag(f"it is in line with the center of {name}", is_centered, cost)
        yield Flag(
            f"it is within the width of {name} from it", distances <= np.minimum(bottom - top, right - left), cost + 1
        )
    top, left = groups.bounds[:2, -1]
    for name, offsets in (("row", rows - top), ("column", columns - left)):
        for modulus in (3, 4):
            yield Attribute(
                f"the {name} relative to the rarest color modulo {modulus}", offsets % modulus, 6, is_ordered=False
            )
    yield Attribute("the size of the nearest object", gather_values(objects.sizes, objects.nearest_owners), 4)


def compute_level_sets(scene: Scene) -> Iterator[Feature]:
    """Yield the foreground color that occurs on the same diagonal, ring or quadrant."""
    if not scene.colors:
        return
    rows, columns = scene.coordinates
    height, width = scene.grid.shape
    top, left, bottom, right = scene.content.bounds[:, 0]
    owners = scene.objects.box_owners
    box_depths = scene.objects.measure_margins(owners).min(0)
    for name, groups, cost in (
        ("on its diagonal", rows - columns, 4),
        ("on its antidiagonal", rows + columns, 4),
        ("at its distance from the edge", scene.margins.min(0), 4),
        (
            "at its distance from the foreground's center",
            np.maximum(abs(2 * rows + 1 - top - bottom), abs(2 * columns + 1 - left - right)),
            5,
        ),
    ):
        yield Layer(
            f"the most frequent foreground color {name}", find_group_colors(groups, scene.foreground_colors), cost
        )
    points = mask_values(scene.pieces.broadcast_flags(scene.pieces.sizes == 1), scene.grid)
    largest = scene.pieces.sprites[scene.pieces.size_order[0]].doubled_center
    for name, center in (("the grid", (height - 1, width - 1)), ("the largest piece", largest)):
        quadrants = 3 * np.sign(2 * rows - center[0]) + np.sign(2 * columns - center[1])
        yield Layer(
            f"the color of the isolated cells in its quadrant of {name}", find_group_colors(quadrants, points), 5
        )
    for name, keys in (("row", rows), ("column", columns), ("ring", box_depths)):
        colors = find_group_colors(mask_values(owners >= 0, owners * max(height, width) + keys), scene.grid)
        yield Layer(f"the most frequent color in its {name} of an object's box", mask_values(owners >= 0, colors), 5)
