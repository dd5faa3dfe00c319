"""Features of a cell's position in the grid."""

from collections.abc import Iterator

import numpy as np

from engine.arc.features.scene import Scene
from engine.arc.features.types import Attribute, Feature, Flag, Layer


def compute_grid_positions(scene: Scene) -> Iterator[Feature]:
    height, width = scene.grid.shape
    rows, columns = scene.coordinates
    margins = scene.margins
    for side, margin in zip(("top", "bottom", "left", "right"), margins, strict=True):
        yield Attribute(f"the distance to the {side} edge", margin, 3)
        yield Attribute(f"the distance to the {side} edge modulo 3", margin % 3, 5, is_ordered=False)
    yield Attribute("the distance to the nearest edge", margins.min(0), 2)
    yield Flag("it is on an even square of a checkerboard", (rows + columns) % 2 == 0, 4)
    yield Flag("it is in the upper half", margins[0] < margins[1], 3)
    yield Flag("it is in the left half", margins[2] < margins[3], 3)
    yield Flag("it is in the middle row", abs(margins[0] - margins[1]) <= 1, 3)
    yield Flag("it is in the middle column", abs(margins[2] - margins[3]) <= 1, 3)
    yield Flag("it is on the main diagonal", rows == columns, 4)
    yield Flag("it is on the main antidiagonal", rows == margins[3], 4)
    yield Flag("it is on a diagonal from a corner", margins[:2].min(0) == margins[2:].min(0), 4)
    for name, cell in (
        ("top left", (0, 0)),
        ("top right", (0, -1)),
        ("bottom left", (-1, 0)),
        ("bottom right", (-1, -1)),
        ("center", (height // 2, width // 2)),
    ):
        yield Layer(f"the color of the {name} cell", np.full((height, width), scene.grid[cell]), 3)
