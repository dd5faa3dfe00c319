"""ARCLE's operations. Single steps, batches and search all call `apply_operation`."""

import numpy as np

from engine.arc.actions import Operation
from engine.arc.masks import (
    Mask,
    Record,
    copy_cells,
    count_cells,
    create_color_mask,
    create_empty_mask,
    flood_fill_mask,
    get_bounding_box,
    has_cell,
    to_shape,
)
from engine.arc.tasks import MAX_SIDE
from engine.jit import jit_entry_point, jit_helper

type Box = tuple[int, int, int, int]


@jit_entry_point
def apply_operation(board: Record, object_state: Record, selection: Mask, operation: int) -> None:
    """Apply `operation` in place. Submit has no effect here, since the caller compares the grid with the target."""
    if operation == Operation.SUBMIT:
        return
    box = get_bounding_box(selection)
    top, left, height, width = box
    if Operation.MOVE_UP <= operation <= Operation.FLIP_V:
        if height:
            _activate_object(board, object_state, selection, box)
        if object_state.active[0]:
            _transform_object(object_state, operation)
            _draw_object(board, object_state)
        return
    if object_state.active[0]:
        object_state.active[0] = 0
        object_state.selected.fill(0)
    if operation == Operation.COPY_FROM_INPUT:
        _copy_plane(board.input, board.grid)
        _set_pair(board.grid_dim, to_shape(board.input_dim))
    elif operation == Operation.RESET_GRID:
        board.grid.fill(0)
    elif not height:
        return
    elif operation < Operation.FLOOD_FILL:
        _fill_mask(board.grid, selection, operation)
    elif operation < Operation.MOVE_UP:
        shape = to_shape(board.grid_dim)
        if count_cells(selection) == 1 and top < shape[0] and left < shape[1]:
            region = create_empty_mask()
            region[top] = selection[top]
            flood_fill_mask(region, create_color_mask(board.grid, shape, board.grid[top, left], True), shape[0], False)
            _fill_mask(board.grid, region, operation - Operation.FLOOD_FILL.value)
    elif operation == Operation.PASTE:
        for row in range(min(board.clip_dim[0], MAX_SIDE - top)):
            for column in range(min(board.clip_dim[1], MAX_SIDE - left)):
                board.grid[top + row, left + column] = board.clip[row, column]
    elif operation == Operation.RESIZE_GRID:
        board.grid.fill(0)
        _set_pair(board.grid_dim, (height, width))
    elif operation == Operation.CROP:
        _crop_selection(board.grid, selection, box, board.grid)
        _set_pair(board.grid_dim, (height, width))
    else:
        is_input_copy = operation == Operation.COPY_INPUT
        shape = to_shape(board.input_dim if is_input_copy else board.grid_dim)
        if top + height <= shape[0] and left + width <= shape[1]:
            _crop_selection(board.input if is_input_copy else board.grid, selection, box, board.clip)
            _set_pair(board.clip_dim, (height, width))


@jit_helper
def _set_pair(pair: np.ndarray, values: tuple[int, int]) -> None:
    pair[0], pair[1] = values


@jit_helper
def _copy_plane(source: np.ndarray, target: np.ndarray) -> None:
    copy_cells(source.ravel(), target.ravel())


@jit_helper
def _fill_mask(plane: np.ndarray, mask: Mask, color: int) -> None:
    for row in range(MAX_SIDE):
        bits, column = mask[row], 0
        while bits:
            plane[row, column] = color if bits & 1 else plane[row, column]
            bits, column = bits >> 1, column + 1


@jit_helper
def _crop_selection(source: np.ndarray, mask: Mask, box: Box, target: np.ndarray) -> None:
    """Copy the selected cells to the top left of `target` and clear the rest. `target` may be `source`."""
    top, left, height, width = box
    cropped = np.zeros((MAX_SIDE, MAX_SIDE), np.int8)
    for row in range(height):
        for column in range(width):
            cropped[row, column] = source[top + row, left + column] * has_cell(mask, top + row, left + column)
    _copy_plane(cropped, target)


@jit_helper
def _activate_object(board: Record, object_state: Record, selection: Mask, box: Box) -> None:
    top, left, height, width = box
    _crop_selection(board.grid, selection, box, object_state.object)
    _copy_plane(board.grid, object_state.background)
    object_state.object_sel.fill(0)
    for row in range(height):
        for column in range(width):
            if has_cell(selection, top + row, left + column):
                object_state.object_sel[row, column] = 1
                object_state.background[top + row, left + column] = 0
    _set_pair(object_state.object_pos, (top, left))
    _set_pair(object_state.object_dim, (height, width))
    object_state.active[0], object_state.rotation_parity[0] = 1, 0


@jit_helper
def _transform_object(object_state: Record, operation: int) -> None:
    """Move, rotate or flip the active object."""
    (top, left), (height, width) = to_shape(object_state.object_pos), to_shape(object_state.object_dim)
    if operation < Operation.ROTATE_90:
        row_delta = (operation == Operation.MOVE_DOWN) - (operation == Operation.MOVE_UP)
        column_delta = (operation == Operation.MOVE_RIGHT) - (operation == Operation.MOVE_LEFT)
        _set_pair(object_state.object_pos, (top + row_delta, left + column_delta))
        return
    _rotate_or_flip(object_state.object, height, width, operation)
    _rotate_or_flip(object_state.object_sel, height, width, operation)
    if operation < Operation.FLIP_H:
        # If the center lies between cells, alternately rounding down and up makes four rotations the identity.
        offset = 0
        if (height - width) % 2:
            offset = object_state.rotation_parity[0]
            object_state.rotation_parity[0] = 1 - offset
        _set_pair(
            object_state.object_pos, (top + (height - width) // 2 + offset, left + (width - height) // 2 + offset)
        )
        _set_pair(object_state.object_dim, (width, height))


@jit_helper
def _rotate_or_flip(plane: np.ndarray, height: int, width: int, operation: int) -> None:
    transformed = np.zeros((MAX_SIDE, MAX_SIDE), np.int8)
    for row in range(height):
        for column in range(width):
            if operation == Operation.ROTATE_90:
                transformed[width - 1 - column, row] = plane[row, column]
            elif operation == Operation.ROTATE_270:
                transformed[column, height - 1 - row] = plane[row, column]
            elif operation == Operation.FLIP_H:
                transformed[row, width - 1 - column] = plane[row, column]
            else:
                transformed[height - 1 - row, column] = plane[row, column]
    _copy_plane(transformed, plane)


@jit_helper
def _draw_object(board: Record, object_state: Record) -> None:
    (top, left), (height, width) = to_shape(object_state.object_pos), to_shape(object_state.object_dim)
    _copy_plane(object_state.background, board.grid)
    object_state.selected.fill(0)
    for row in range(max(top, 0), min(top + height, board.grid_dim[0])):
        for column in range(max(left, 0), min(left + width, board.grid_dim[1])):
            object_state.selected[row, column] = object_state.object_sel[row - top, column - left]
            color = object_state.object[row - top, column - left]
            if color:
                board.grid[row, column] = color


@jit_entry_point
def compute_mismatch(board: Record, target: Record) -> float:
    """Return the fraction of mismatched cells in the union of both grids. It is 0 only for an exact match."""
    (height, width), (target_height, target_width) = to_shape(board.grid_dim), to_shape(target.grid_dim)
    shared_height, shared_width, match_count = min(height, target_height), min(width, target_width), 0
    for row in range(shared_height):
        for column in range(shared_width):
            match_count += board.grid[row, column] == target.grid[row, column]
    return 1 - match_count / (height * width + target_height * target_width - shared_height * shared_width)
