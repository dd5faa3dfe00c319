"""Canvases in which a group's parts fill a rectangle exactly, like the pieces of a jigsaw puzzle."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.arc.features.canvases.groups import Group
from engine.arc.features.canvases.sources import Shape
from engine.arc.features.types import UNDEFINED, Canvas
from engine.arc.tasks import MAX_SIDE, Grid

MAX_PACKED_PARTS = 12
# The number of partial placements that the search for one shape visits.
MAX_SEARCH_NODES = 300


def pack_parts(group: Group, output_shape: Shape | None) -> Iterator[Canvas]:
    """Yield the translated parts packed into `output_shape`, and into the squarest rectangle that they fill."""
    parts = group.parts
    if group.is_table or not 1 < parts.count <= MAX_PACKED_PARTS:
        return
    area = int(parts.sizes.sum())
    heights = [height for height in range(1, MAX_SIDE + 1) if area % height == 0 and area // height <= MAX_SIDE]
    shapes = sorted(((height, area // height) for height in heights), key=sum)
    if not parts.is_rectangle.all():
        packings = (find_packing(parts.patches, shape) for shape in shapes[:6])
        if (grid := next((grid for grid in packings if grid is not None), None)) is not None:
            yield Canvas(f"every {group.name} fitted together", grid, group.prior, group.cost + 2)
    has_small_gaps = output_shape and area <= output_shape[0] * output_shape[1] <= 2 * area
    if output_shape and has_small_gaps and (grid := find_packing(parts.patches, output_shape)) is not None:
        grid = np.where(grid == UNDEFINED, group.background, grid)
        yield Canvas(f"every {group.name} fitted into the output", grid, group.prior, group.cost + 3)


def find_packing(patches: Sequence[np.ndarray], shape: Shape) -> Grid | None:
    """Return disjoint translations of all `patches` within `shape`, or None if the search finds none.

    Cells that no patch covers are `UNDEFINED`, and none of them is on the border.
    """
    height, width = shape
    if any(patch.shape[0] > height or patch.shape[1] > width for patch in patches):
        return None
    # A set of cells is an integer with one bit for each cell, in row-major order.
    cells = [np.argwhere(patch != UNDEFINED).tolist() for patch in patches]
    bit_sets = [sum(1 << (row * width + column) for row, column in patch_cells) for patch_cells in cells]
    border = sum(
        1 << row * width + column
        for row, column in np.ndindex(shape)
        if row in (0, height - 1) or column in (0, width - 1)
    )
    node_count = 0

    def pack_remaining_pieces(covered: int, remaining: list[int], gap_count: int) -> list[tuple[int, int, int]] | None:
        nonlocal node_count
        node_count += 1
        if not remaining:
            return [] if covered & border == border else None
        if node_count > MAX_SEARCH_NODES:
            return None
        first_free = (~covered & (covered + 1)).bit_length() - 1
        top, column = divmod(first_free, width)
        for index in remaining:
            left = column - cells[index][0][1]
            if 0 <= left <= width - patches[index].shape[1] and top + patches[index].shape[0] <= height:
                placed = bit_sets[index] << (top * width + left)
                others = [other for other in remaining if other != index]
                if (
                    not placed & covered
                    and (rest := pack_remaining_pieces(covered | placed, others, gap_count)) is not None
                ):
                    return [(index, top, left), *rest]
        if gap_count and not border >> first_free & 1:
            return pack_remaining_pieces(covered | 1 << first_free, remaining, gap_count - 1)
        return None

    largest_first = sorted(range(len(patches)), key=lambda index: -len(cells[index]))
    if (placements := pack_remaining_pieces(0, largest_first, height * width - sum(map(len, cells)))) is None:
        return None
    grid = np.full(shape, UNDEFINED)
    for index, top, left in placements:
        patch = patches[index]
        np.copyto(grid[top : top + patch.shape[0], left : left + patch.shape[1]], patch, where=patch != UNDEFINED)
    return grid
