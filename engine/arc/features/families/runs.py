"""Features of the runs of equal color through a cell."""

from collections.abc import Iterator

import numpy as np

from engine.arc.features.arrays import AXIS_NAMES, DIRECTION_NAMES, cast_rays, gather_values, mask_values, merge_layers
from engine.arc.features.scene import Scene
from engine.arc.features.types import Attribute, Feature, Flag, Layer


def compute_runs(scene: Scene) -> Iterator[Feature]:
    is_end = scene.neighbors != scene.grid
    cells, distances = cast_rays(is_end)
    distances = np.where(is_end, 0, distances)
    lengths = distances[::2] + distances[1::2] + 1
    for index, name in enumerate(AXIS_NAMES[:2]):
        yield Attribute(f"the length of its run in its {name}", lengths[index], 3)
        yield Flag(
            f"it is in the middle of its run in its {name}",
            abs(distances[2 * index] - distances[2 * index + 1]) <= 1,
            4,
        )
    yield Attribute("the length of its longer orthogonal run", lengths[:2].max(0), 3)
    yield Attribute("the length of its shorter orthogonal run", lengths[:2].min(0), 3)
    yield Attribute("the length of its longer diagonal run", lengths[2:].max(0), 5)
    yield Flag("its vertical run is longer than its horizontal run", lengths[0] > lengths[1], 4)
    colors = []
    for index, name in enumerate(DIRECTION_NAMES[:4]):
        neighbors = scene.neighbors[index]
        colors.append(np.where(is_end[index], neighbors, gather_values(neighbors, cells[index])))
        yield Layer(f"the next different color {name}", colors[-1], 3)
        yield Attribute(f"the number of cells of its run {name}", distances[index], 4)
        axis, order = index // 2, slice(None, None, -1 if index % 2 else 1)
        span = (order, slice(None)) if axis == 0 else (slice(None), order)
        counts = (is_end[index] & scene.foreground)[span].cumsum(axis)[span]
        yield Attribute(f"the number of foreground runs from it to the edge {name}", counts, 5)
    between = [mask_values(colors[index] == colors[index + 1], colors[index]) for index in (0, 2)]
    yield Layer("the color at both ends of its run", merge_layers(between), 4)
    cells, distances = scene.rays
    distances = np.where(distances[:4] > 0, distances[:4], 99).min(0)
    yield Attribute("the distance to the nearest color in its row or column", mask_values(distances < 99, distances), 4)
