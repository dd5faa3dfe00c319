"""Cell masks with one integer per row. Bit c represents column c, so one instruction processes a whole row."""

from typing import Any

import numba
import numpy as np

from engine.arc.tasks import MAX_SIDE
from engine.jit import jit_helper

Mask = np.ndarray
# A record of BOARD_DTYPE or OBJECT_STATE_DTYPE.
Record = Any


@jit_helper
def create_empty_mask() -> Mask:
    # One extra row, so that rows -1 and MAX_SIDE both read as empty.
    return np.zeros(MAX_SIDE + 1, np.int64)


@jit_helper
def has_cell(mask: Mask, row: int, column: int) -> bool:
    return (mask[row] >> column) & 1 == 1


@jit_helper
def get_span_bits(left: int, right: int) -> int:
    """Return the bits of the columns from `left` (inclusive) to `right` (exclusive)."""
    return (1 << right) - (1 << left) if right > left else 0


@jit_helper
def count_bits(bits: int) -> int:
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count


@jit_helper
def count_cells(mask: Mask) -> int:
    count = 0
    for row in range(MAX_SIDE):
        count += count_bits(mask[row])
    return count


@jit_helper
def get_bit_range(bits: int) -> tuple[int, int]:
    """Return the index of the lowest set bit and one past the highest, or (0, 0) if `bits` is 0."""
    end = 0
    while bits >> end:
        end += 1
    return (count_bits((bits & -bits) - 1) if bits else 0), end


@jit_helper
def get_bounding_box(mask: Mask) -> tuple[int, int, int, int]:
    """Return the top, left, height and width of the bounding box. All are 0 for an empty mask."""
    rows = columns = 0
    for row in range(MAX_SIDE):
        rows |= (mask[row] != 0) << row
        columns |= mask[row]
    top, bottom = get_bit_range(rows)
    left, right = get_bit_range(columns)
    return top, left, bottom - top, right - left


@jit_helper
def create_rectangle_mask(box: tuple[int, int, int, int]) -> Mask:
    top, left, height, width = box
    mask = create_empty_mask()
    for row in range(top, top + height):
        mask[row] = get_span_bits(left, left + width)
    return mask


@jit_helper
def create_color_mask(plane: np.ndarray, shape: tuple[int, int], color: int, is_equal: bool) -> Mask:
    """Return the cells within `shape` that equal `color` if `is_equal`, and those that differ from it otherwise."""
    mask = create_empty_mask()
    for row in range(shape[0]):
        bits = 0
        for column in range(shape[1]):
            bits |= (plane[row, column] == color) << column
        mask[row] = bits if is_equal else bits ^ get_span_bits(0, shape[1])
    return mask


@jit_helper
def get_adjacent_bits(mask: Mask, row: int, include_diagonals: bool) -> int:
    """Return the cells of `row` that are adjacent to a cell of `mask`."""
    vertical = mask[row - 1] | mask[row + 1]
    horizontal = mask[row] | vertical if include_diagonals else mask[row]
    return vertical | horizontal << 1 | horizontal >> 1


@jit_helper
def flood_fill_mask(mask: Mask, region: Mask, height: int, include_diagonals: bool) -> None:
    """Extend `mask` in place to all cells of `region` that are connected to it."""
    has_changed = True
    while has_changed:
        has_changed = False
        for sweep in range(2 * height):
            row = min(sweep, 2 * height - 1 - sweep)
            new_bits = -1
            while new_bits:
                new_bits = get_adjacent_bits(mask, row, include_diagonals) & region[row] & ~mask[row]
                mask[row] |= new_bits
                has_changed |= new_bits != 0


@jit_helper
def to_shape(pair: np.ndarray) -> tuple[int, int]:
    return numba.int64(pair[0]), numba.int64(pair[1])


@jit_helper
def copy_cells(source: np.ndarray, target: np.ndarray) -> None:
    """A flat loop is vectorized, and compiles seconds faster than a slice assignment."""
    for cell in range(len(source)):
        target[cell] = source[cell]


def to_plane(mask: Mask) -> np.ndarray:
    return (mask[:MAX_SIDE, None] >> np.arange(MAX_SIDE) & 1).astype(bool)
