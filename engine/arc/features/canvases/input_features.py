"""Features of the input, laid over a working grid of another shape."""

from collections.abc import Iterator
from zlib import crc32

import numpy as np

from engine.arc.cli_choices import PriorName
from engine.arc.features.canvases.counts import list_counts
from engine.arc.features.canvases.groups import MAX_PANELS
from engine.arc.features.canvases.rectangles import segment_blocks
from engine.arc.features.canvases.resizing import stretch_grid, tile_grid
from engine.arc.features.canvases.selection import crop_to_mask
from engine.arc.features.canvases.sources import Shape
from engine.arc.features.scene import Scene
from engine.arc.features.segmentation import Segmentation
from engine.arc.features.types import Attribute, Feature, Flag

type PriorFeatures = Iterator[tuple[PriorName | None, Feature]]


def compute_input_features(scene: Scene, shape: Shape) -> PriorFeatures:
    """Yield features of the input `scene` as arrays of `shape`, each with its prior."""
    if shape == scene.grid.shape:
        return
    yield from _describe_input(scene, shape)
    yield from _compare_with_counts(scene, shape)
    yield from _describe_tiles(scene, shape)
    yield from _describe_blocks(scene, shape)
    yield from _describe_overlay(scene, shape)


def _hash_mask(mask: np.ndarray) -> int:
    return crc32(mask.tobytes(), mask.shape[1]) % 30_011


def _describe_input(scene: Scene, shape: Shape) -> PriorFeatures:
    content = crop_to_mask(scene.grid, scene.foreground)
    yield "objects", Attribute("the input's shape", np.full(shape, _hash_mask(content != scene.background)), 0, False)
    if scene.colors:
        yield "counting", Attribute("the input's most frequent color", np.full(shape, scene.colors[0]), 2, False)
        yield "counting", Attribute("the input's rarest color", np.full(shape, scene.colors[-1]), 3, False)
    for subject, grid in (("the input", scene.grid), ("the input's content", content)):
        for name, image in (("left to right", grid[:, ::-1]), ("top to bottom", grid[::-1]), ("diagonally", grid.T)):
            yield "symmetry", Flag(f"{subject} is symmetric {name}", np.full(shape, np.array_equal(grid, image)), 2)


def _compare_with_counts(scene: Scene, shape: Shape) -> PriorFeatures:
    rows, columns = np.indices(shape)
    indices = rows * shape[1] + columns
    yield "position", Attribute("its index in reading order", indices, 4)
    for name, value, cost in list_counts(scene):
        yield "counting", Flag(f"its index in reading order is below {name} in the input", indices < value, cost + 2)
        yield "counting", Attribute(f"{name} in the input", np.full(shape, value), cost + 3)
        if cost < 4:
            flag = columns * shape[0] + rows < value
            yield "counting", Flag(f"its index in column order is below {name} in the input", flag, cost + 3)


def _describe_tiles(scene: Scene, shape: Shape) -> PriorFeatures:
    """Yield the features of a working grid that consists of tiles of the input's size."""
    height, width = scene.grid.shape
    if shape[0] % height or shape[1] % width:
        return
    rows, columns = np.indices(shape)
    tile_rows, tile_columns = rows // height, columns // width
    tile_indices = tile_rows * (shape[1] // width) + tile_columns
    yield "position", Attribute("the index of its tile", tile_indices, 1)
    yield "position", Attribute("the row of its tile", tile_rows, 1)
    yield "position", Attribute("the column of its tile", tile_columns, 1)
    yield "position", Attribute("the diagonal of its tile", abs(tile_rows - tile_columns), 2)
    for name, value, cost in list_counts(scene):
        if cost < 3:
            yield (
                "counting",
                Flag(f"the index of its tile is below {name} in the input", tile_indices < value, cost + 3),
            )
    block_height, block_width = shape[0] // height, shape[1] // width
    block_rows, block_columns = rows % block_height, columns % block_width
    yield "position", Attribute("its index within its enlarged cell", block_rows * block_width + block_columns, 2)
    yield "position", Attribute("its row within its enlarged cell", block_rows, 3)
    yield "position", Attribute("its column within its enlarged cell", block_columns, 3)
    counts = np.bincount(scene.grid.ravel())
    ranks = np.searchsorted(np.unique(counts[counts > 0]), counts)[scene.grid]
    for name, resize in (("enlarged", stretch_grid), ("tiled", tile_grid)):
        yield "counting", Flag(f"the {name} input has its most frequent color", resize(ranks == ranks.max(), shape), 3)
        yield "counting", Flag(f"the {name} input has its rarest color", resize(ranks == 0, shape), 3)
    is_uniform = (scene.grid == scene.grid[:1]).all(0) | (scene.grid == scene.grid[:, :1]).all(1)[:, None]
    yield "lines", Flag("the enlarged input has a uniform line", stretch_grid(is_uniform, shape), 4)


def _describe_blocks(scene: Scene, shape: Shape) -> PriorFeatures:
    """Yield the features of a working grid that has one cell, or one block, for each panel or block of the input."""
    if (parts := _find_summarized_parts(scene, shape)) is None:
        return
    segmentation, indices = parts
    counts = segmentation.color_counts.copy()
    yield "counting", Attribute("the number of colors in its block", (counts > 0).sum(1)[indices], 3)
    counts[:, scene.background] = 0
    sizes = counts.sum(1)[indices]
    yield "counting", Attribute("the number of foreground cells in its block", sizes, 2)
    yield "counting", Flag("its block has the most foreground cells", sizes == sizes.max(), 2)
    yield "counting", Flag("its block has the fewest foreground cells", sizes == sizes.min(), 3)
    if segmentation.count <= MAX_PANELS:
        hashes = np.array([_hash_mask(patch != scene.background) for patch in segmentation.patches])
        yield "objects", Attribute("the pattern of its block", hashes[indices], 1, False)
        copy_counts = np.bincount(segmentation.patch_ids)[segmentation.patch_ids]
        yield "counting", Attribute("the number of copies of its block", copy_counts[indices], 3)


def _find_summarized_parts(scene: Scene, shape: Shape) -> tuple[Segmentation, np.ndarray] | None:
    """Return the input's panels or blocks, and the index of the one that each cell of `shape` stands for."""
    if panels := scene.panels:
        table = np.arange(panels.segmentation.count).reshape(panels.shape)
        for indices in (table, table.T):
            if shape[0] % indices.shape[0] == 0 and shape[1] % indices.shape[1] == 0:
                return panels.segmentation, stretch_grid(indices, shape)
    height, width = scene.grid.shape
    if shape[0] > height or shape[1] > width:
        return None
    indices = np.arange(shape[0] * shape[1]).reshape(shape)
    return Segmentation(scene.grid, stretch_grid(indices, (height, width)) + 1, indices.size), indices


def _describe_overlay(scene: Scene, shape: Shape) -> PriorFeatures:
    """Yield the features of a working grid that has the size of the input's panels or blocks."""
    panels = scene.panels.stack if scene.panels else None
    if panels is not None and panels.shape[2:] == shape:
        stack = panels.reshape(-1, *shape)
    elif (blocks := segment_blocks(scene.grid, shape)).count:
        stack = np.array([scene.grid[box] for box in blocks.boxes])
    else:
        return
    yield "counting", Attribute("the number of panels with foreground here", (stack != scene.background).sum(0), 0)
    yield "position", Flag("all panels agree here", (stack == stack[0]).all(0), 1)
