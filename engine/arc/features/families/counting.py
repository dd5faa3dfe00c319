"""Features that count and rank colors over the whole grid."""

from collections.abc import Iterator

import numpy as np

from engine.arc.features.arrays import rank_values
from engine.arc.features.scene import Scene
from engine.arc.features.types import Attribute, Feature, Layer


def compute_color_ranks(scene: Scene) -> Iterator[Feature]:
    if not scene.colors:
        return
    shape, groups, pieces = scene.grid.shape, scene.color_groups, scene.pieces
    colors = {
        "the most frequent foreground color": (scene.colors[0], 1),
        "the rarest foreground color": (scene.colors[-1], 1),
        "the most frequent color": (np.bincount(scene.grid.ravel()).argmax(), 2),
        "the color of the largest piece": (pieces.majority_colors[pieces.sizes.argmax()], 3),
        "the color of the smallest piece": (pieces.majority_colors[pieces.sizes.argmin()], 3),
        "the color with the most pieces": (np.bincount(pieces.majority_colors).argmax(), 4),
    }
    if len(scene.colors) > 1:
        colors["the second most frequent foreground color"] = (scene.colors[1], 3)
        colors["the second rarest foreground color"] = (scene.colors[-2], 4)
    for name, (color, cost) in colors.items():
        yield Layer(name, np.full(shape, color), cost)
    yield Attribute("the number of cells of its color", groups.broadcast_values(groups.sizes), 3)
    yield Attribute(
        "the rank of its color from the most frequent", groups.broadcast_values(rank_values(-groups.sizes)), 3
    )
    yield Attribute(
        "the number of pieces of its color",
        groups.broadcast_values(np.bincount(pieces.majority_colors)[scene.colors]),
        4,
    )
    yield Attribute("the number of foreground colors", np.full(shape, len(scene.colors)), 5)
    yield Attribute("the number of objects", np.full(shape, scene.objects.count), 6)
