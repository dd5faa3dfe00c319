"""The cell mask of each selector. Selectors read the input and the working grid, never an output."""

import numpy as np

from engine.arc.actions import Operation, Selector
from engine.arc.masks import (
    Mask,
    Record,
    count_cells,
    create_color_mask,
    create_empty_mask,
    create_rectangle_mask,
    flood_fill_mask,
    get_adjacent_bits,
    get_bit_range,
    get_bounding_box,
    get_span_bits,
    to_shape,
)
from engine.arc.operations import apply_operation
from engine.arc.tasks import COLOR_COUNT, MAX_SIDE
from engine.jit import jit_entry_point, jit_helper, jit_inline

type Shape = tuple[int, int]


@jit_inline
def apply_action(board: Record, object_state: Record, selector: int, operation: int) -> None:
    """Apply one selector action. An empty selection has no effect, whereas ARCLE would reuse the active object."""
    selection = select_cells(board, selector)
    apply_operation(board, object_state, selection, operation if selection.any() else Operation.COLOR.value)


@jit_entry_point
def select_cells(board: Record, selector: int) -> Mask:
    shape = to_shape(board.grid_dim)
    if selector >= Selector.ALL:
        return _select_region(shape, selector)
    if selector >= Selector.INPUT_NONZERO:
        return _select_from_input(board, shape, selector)
    if Selector.BOXGAPS <= selector <= Selector.EMPTY_LINES:
        return _select_background(_select_nonzero(board.grid, shape), shape, selector)
    is_box = selector >= Selector.BOX_NONZERO
    base_selector = selector
    if is_box:
        base_selector = Selector.RARE.value
        if selector < Selector.BOX_RARE:
            base_selector = selector - Selector.BOX_NONZERO.value + Selector.NONZERO.value
    cells = _select_by_color(board.grid, shape, base_selector)
    if not is_box:
        return cells
    top, left, height, width = get_bounding_box(cells)
    inset = 1 if selector == Selector.INSIDE_BOX_RARE else 0
    return create_rectangle_mask((top + inset, left + inset, height - 2 * inset, width - 2 * inset))


@jit_helper
def _select_nonzero(plane: np.ndarray, shape: Shape) -> Mask:
    return create_color_mask(plane, shape, 0, False)


@jit_helper
def _select_by_color(grid: np.ndarray, shape: Shape, selector: int) -> Mask:
    if selector <= Selector.RARE:
        color = (
            selector if selector < COLOR_COUNT else _find_color_by_frequency(grid, shape, selector == Selector.COMMON)
        )
        return create_color_mask(grid, shape, color, True)
    if selector >= Selector.SINGLES:
        return _select_by_neighbors(grid, shape, selector == Selector.INTERIOR)
    nonzero = _select_nonzero(grid, shape)
    return nonzero if selector == Selector.NONZERO else _select_objects(nonzero, shape[0], selector)


@jit_helper
def _find_color_by_frequency(grid: np.ndarray, shape: Shape, most_frequent: bool) -> int:
    """Return the most or least frequent nonzero color, or -1 if there is none."""
    counts = np.zeros(COLOR_COUNT, np.int64)
    for row in range(shape[0]):
        for column in range(shape[1]):
            counts[grid[row, column]] += 1
    best_color = -1
    for color in range(1, COLOR_COUNT):
        if counts[color] and (
            best_color < 0
            or (counts[color] > counts[best_color] if most_frequent else counts[color] < counts[best_color])
        ):
            best_color = color
    return best_color


@jit_helper
def _select_by_neighbors(grid: np.ndarray, shape: Shape, interior: bool) -> Mask:
    """Select nonzero cells whose color equals that of all 8 neighbors if `interior`, and of none of 4 otherwise."""
    # Cells that equal their left neighbor, and cells that equal their upper neighbor.
    equals_left, equals_above = create_empty_mask(), create_empty_mask()
    for row in range(shape[0]):
        for column in range(shape[1]):
            equals_left[row] |= (column > 0 and grid[row, column] == grid[row, column - 1]) << column
            equals_above[row] |= (row > 0 and grid[row, column] == grid[row - 1, column]) << column
    mask = _select_nonzero(grid, shape)
    for row in range(shape[0]):
        if interior:
            equal_rows = equals_left[row - 1] & equals_left[row] & equals_left[row + 1]
            mask[row] &= equal_rows & equal_rows >> 1 & equals_above[row] & equals_above[row + 1]
        else:
            mask[row] &= ~(equals_left[row] | equals_left[row] >> 1 | equals_above[row] | equals_above[row + 1])
    return mask


@jit_helper
def _select_objects(nonzero: Mask, height: int, selector: int) -> Mask:
    """Select the largest or smallest 8-connected objects, or the bounding boxes of all objects."""
    selection, visited, component, best_rank = (
        create_empty_mask(),
        create_empty_mask(),
        create_empty_mask(),
        -MAX_SIDE * MAX_SIDE - 1,
    )
    for start_row in range(height):
        while nonzero[start_row] != visited[start_row]:
            unvisited = nonzero[start_row] & ~visited[start_row]
            component.fill(0)
            component[start_row] = unvisited & -unvisited
            flood_fill_mask(component, nonzero, height, True)
            is_box = selector == Selector.BOXGAPS
            rank = 0 if is_box else count_cells(component) if selector == Selector.LARGEST else -count_cells(component)
            component_cells = create_rectangle_mask(get_bounding_box(component)) if is_box else component
            for row in range(height):
                visited[row] |= component[row]
                if rank >= best_rank:
                    selection[row] = component_cells[row] | (selection[row] if rank == best_rank else 0)
            best_rank = max(best_rank, rank)
    return selection


@jit_helper
def _select_background(nonzero: Mask, shape: Shape, selector: int) -> Mask:
    height, width = shape
    zeros, below = create_empty_mask(), create_empty_mask()
    for row in range(height - 1, -1, -1):
        zeros[row] = get_span_bits(0, width) & ~nonzero[row]
        below[row] = below[row + 1] | nonzero[row]
    if selector == Selector.BOXGAPS:
        reference_mask = _select_objects(nonzero, height, selector)
    else:
        reference_mask = _select_region(shape, Selector.BORDER.value)
    if selector == Selector.HOLES:
        for row in range(height):
            reference_mask[row] &= zeros[row]
        flood_fill_mask(reference_mask, zeros, height, False)
    above = 0
    for row in range(height):
        if selector == Selector.BOXGAPS:
            zeros[row] &= reference_mask[row]
        elif selector == Selector.HOLES:
            zeros[row] &= ~reference_mask[row]
        elif selector <= Selector.HALO4:
            zeros[row] &= get_adjacent_bits(nonzero, row, selector == Selector.HALO8)
        elif selector == Selector.GAP_ROW:
            left, right = get_bit_range(nonzero[row])
            zeros[row] &= get_span_bits(left, right)
        elif selector == Selector.GAP_COL:
            zeros[row] &= above & below[row]
        elif selector == Selector.ROWS:
            zeros[row] &= -1 if nonzero[row] else 0
        elif selector == Selector.COLS:
            zeros[row] &= below[0]
        elif selector == Selector.SHADOW:
            zeros[row] &= above
        elif nonzero[row]:
            zeros[row] &= ~below[0]
        above |= nonzero[row]
    return zeros


@jit_helper
def _select_from_input(board: Record, shape: Shape, selector: int) -> Mask:
    height, width = to_shape(board.input_dim)
    nonzero, mask = _select_nonzero(board.input, (height, width)), create_empty_mask()
    rows, columns = height, width
    if selector >= Selector.FIRST_HALF:
        rows, columns = (height // 2, width) if height > width else (height, width // 2)
    for row in range(min(rows, shape[0])):
        first, second = nonzero[row], nonzero[row + height - rows] >> (width - columns)
        bits = first
        if selector == Selector.INPUT_ZERO:
            bits = ~first
        elif selector == Selector.FIRST_HALF:
            bits = -1
        elif selector == Selector.HALF_AND:
            bits = first & second
        elif selector == Selector.HALF_OR:
            bits = first | second
        elif selector == Selector.HALF_XOR:
            bits = first ^ second
        mask[row] = bits & get_span_bits(0, min(columns, shape[1]))
    return mask


def _list_region_boxes(height: int, width: int) -> list[tuple[int, int, int, int]]:
    """Return the box of each selector from ALL onward."""
    rows, columns = height // 2, width // 2
    bottom_start, right_start = height - rows, width - columns
    whole = 0, 0, height, width
    halves = [
        (0, 0, rows, width),
        (bottom_start, 0, rows, width),
        (0, 0, height, columns),
        (0, right_start, height, columns),
    ]
    quarters = [(top, left, rows, columns) for top in (0, bottom_start) for left in (0, right_start)]
    sizes = (1, 1), (3, 3), (height, 2 * width), (2 * height, width), (2 * height, 2 * width)
    return [
        whole,
        *halves,
        *quarters,
        whole,
        *((0, 0, *size) if max(size) <= MAX_SIDE else (0, 0, 0, 0) for size in sizes),
    ]


_REGION_BOXES = np.array(
    [[_list_region_boxes(height, width) for width in range(MAX_SIDE + 1)] for height in range(MAX_SIDE + 1)], np.int8
)


@jit_helper
def _select_region(shape: Shape, selector: int) -> Mask:
    box = _REGION_BOXES[shape[0], shape[1], selector - Selector.ALL.value]
    mask = create_rectangle_mask(to_shape(box[:2]) + to_shape(box[2:]))
    if selector == Selector.BORDER:
        for row in range(1, shape[0] - 1):
            mask[row] &= ~get_span_bits(1, shape[1] - 1)
    return mask
