"""Numbers that describe a whole grid, from which sizes and lengths are derived."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from engine.arc.features.arrays import PALETTE_SIZE
from engine.arc.features.scene import Scene
from engine.arc.palette import COLOR_NAMES


class Count(NamedTuple):
    name: str
    value: int
    cost: float


def list_counts(scene: Scene) -> Iterator[Count]:
    """Yield the same counts, in the same order, for every scene."""
    pieces, cell_counts = scene.pieces, scene.color_counts
    piece_counts = np.bincount(pieces.majority_colors, minlength=PALETTE_SIZE)
    large_piece_counts = np.bincount(pieces.majority_colors[pieces.sizes > 1], minlength=PALETTE_SIZE)
    rarest, commonest = (scene.colors[-1], scene.colors[0]) if scene.colors else (scene.background,) * 2
    for name, value, cost in (
        ("the number of foreground cells", cell_counts.sum(), 1),
        ("the number of foreground colors", len(scene.colors), 1),
        ("the number of colors", len(np.unique(scene.grid)), 1.5),
        ("the number of objects", scene.objects.count, 1.5),
        ("the number of single-colored objects", pieces.count, 2),
        ("the number of 4-connected objects", scene.orthogonal_pieces.count, 2.5),
        ("the number of objects of several cells", large_piece_counts.sum(), 3),
        ("the number of background cells", (~scene.foreground).sum(), 2.5),
        ("the number of background regions", scene.background_regions.count, 3),
        ("the number of enclosed regions", (~scene.background_regions.touches_border).sum(), 3),
        ("the number of cells of the most frequent color", cell_counts[commonest], 2.5),
        ("the number of cells of the rarest color", cell_counts[rarest], 2.5),
        ("the highest number of objects of one color", piece_counts.max(), 3),
        ("the size of the largest object", pieces.sizes.max(initial=0), 3),
        ("the number of largest objects", (pieces.sizes == pieces.sizes.max(initial=0)).sum(), 4),
    ):
        yield Count(name, int(value), cost)
    for color, color_name in enumerate(COLOR_NAMES):
        yield Count(f"the number of {color_name} cells", int((scene.grid == color).sum()), 4)
        yield Count(f"the number of {color_name} objects", int(piece_counts[color]), 4.5)
        yield Count(f"the number of {color_name} objects of several cells", int(large_piece_counts[color]), 5.5)
