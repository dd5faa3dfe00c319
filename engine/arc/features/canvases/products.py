"""Canvases that combine two sources."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from engine.arc.features.canvases.sources import Shape, Source
from engine.arc.features.scene import Scene


def multiply_sources(
    scenes: Sequence[Scene], sources: Sequence[Source], output_shapes: Sequence[Shape]
) -> Iterator[Source]:
    """Yield the Kronecker products that have `output_shapes`: a copy of one source at each cell of another."""
    for layout, tile in product(sources, repeat=2):
        if not all(
            (outer.shape[0] * inner.shape[0], outer.shape[1] * inner.shape[1]) == shape
            for outer, inner, shape in zip(layout.grids, tile.grids, output_shapes, strict=False)
        ):
            continue
        for keeps_tile_colors in (True, False):
            grids = []
            for outer, inner, scene in zip(layout.grids, tile.grids, scenes, strict=True):
                scaled, tiled = np.kron(outer, np.ones_like(inner)), np.tile(inner, outer.shape)
                is_drawn = (scaled != scene.background) & (tiled != scene.background)
                grids.append(np.where(is_drawn, tiled if keeps_tile_colors else scaled, scene.background))
            name = f"{tile.name} copied to each cell of {layout.name}{'' if keeps_tile_colors else ', in its color'}"
            yield Source(name, grids, "symmetry", layout.cost + tile.cost + 3)
