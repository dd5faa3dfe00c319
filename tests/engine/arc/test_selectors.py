"""Compares the compiled selectors with numpy reference definitions, and checks invariants of the operations."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from engine.arc.actions import ACTION_SETS, Action, Operation, Selector
from engine.arc.trace import trace_actions

EIGHT_CONNECTIVITY = np.ones((3, 3), bool)


@st.composite
def generate_grids(draw, max_side=30):
    """Colored rectangles with noise, so that grids have objects, holes and interiors."""
    rng, sides = np.random.default_rng(draw(st.integers(0, 10**6))), st.integers(1, max_side)
    grid = np.zeros((draw(sides), draw(sides)), np.int8)
    for _ in range(draw(st.integers(0, 6))):
        (top, bottom), (left, right) = (np.sort(rng.integers(side + 1, size=2)) for side in grid.shape)
        grid[top:bottom, left:right] = rng.integers(4)
    is_noise = rng.random(grid.shape) < draw(st.sampled_from([0, 0.05, 0.4]))
    return np.where(is_noise, rng.integers(10, size=grid.shape), grid).astype(np.int8)


def get_box_mask(cells, inset=0):
    mask = np.zeros_like(cells)
    for rows, columns in ndimage.find_objects(cells.astype(int)):
        mask[rows.start + inset : rows.stop - inset, columns.start + inset : columns.stop - inset] = True
    return mask


def compute_expected_selections(grid):
    (height, width), nonzero, zero = grid.shape, grid > 0, grid == 0
    row_indices, column_indices = np.indices(grid.shape)
    labels, count = ndimage.label(nonzero, EIGHT_CONNECTIVITY)
    objects, colors = (
        [labels == label + 1 for label in range(count)],
        [grid == color for color in np.unique(grid[nonzero])],
    )
    empty, padded = np.zeros_like(zero), np.pad(grid, 1, constant_values=-1)
    equals_neighbor = np.array([[padded[i : i + height, j : j + width] == grid for j in range(3)] for i in range(3)])

    def select_objects(choose_size):
        return sum((cells for cells in objects if cells.sum() == choose_size(map(np.sum, objects))), empty)

    def select_between(axis):
        return (nonzero.cumsum(axis) > 0) & (nonzero.cumsum(axis) < nonzero.sum(axis, keepdims=True))

    top, bottom, left, right = (
        row_indices < height // 2,
        row_indices >= height - height // 2,
        column_indices < width // 2,
        column_indices >= width - width // 2,
    )
    halves = [nonzero[half].reshape(shape) for half, shape in
              ([(half, (height // 2, width)) for half in (top, bottom)] if height > width else
               [(half, (height, width // 2)) for half in (left, right)])]  # fmt: skip
    selections = {f"c{color}": grid == color for color in range(10)} | {
        "all": ~empty,
        "nonzero": nonzero,
        "common": max(colors, key=np.sum, default=empty),
        "rare": min(colors, key=np.sum, default=empty),
        "largest": select_objects(max),
        "smallest": select_objects(min),
        "boxgaps": zero & sum(map(get_box_mask, objects), empty),
        "singles": nonzero
        & ~(equals_neighbor[0, 1] | equals_neighbor[2, 1] | equals_neighbor[1, 0] | equals_neighbor[1, 2]),
        "interior": nonzero & equals_neighbor.all((0, 1)),
        "holes": zero & ndimage.binary_fill_holes(nonzero),
        "halo8": zero & ndimage.binary_dilation(nonzero, EIGHT_CONNECTIVITY),
        "halo4": zero & ndimage.binary_dilation(nonzero),
        "gap_row": zero & select_between(1),
        "gap_col": zero & select_between(0),
        "rows": zero & nonzero.any(1, keepdims=True),
        "cols": zero & nonzero.any(0),
        "shadow": zero & (nonzero.cumsum(0) > 0),
        "empty_lines": zero.all(1, keepdims=True) | zero.all(0),
        **{"top": top, "bottom": bottom, "left": left, "right": right},
        **{"tl": top & left, "tr": top & right, "bl": bottom & left, "br": bottom & right},
        "border": (row_indices == 0)
        | (column_indices == 0)
        | (row_indices == height - 1)
        | (column_indices == width - 1),
        "origin": row_indices + column_indices == 0,
        "corner3x3": EIGHT_CONNECTIVITY,
        "input_nonzero": nonzero,
        "input_zero": zero,
        "first_half": np.ones_like(halves[0]),
        "half_and": halves[0] & halves[1],
        "half_or": halves[0] | halves[1],
        "half_xor": halves[0] ^ halves[1],
    }
    selections |= {f"box_{name}": get_box_mask(selections[name]) for name in ("nonzero", "largest", "smallest", "rare")}
    selections |= {f"canvas{a}x{b}": np.ones((a * height, b * width), bool) for a, b in ((1, 2), (2, 1), (2, 2))}
    return selections | {"inside_box_rare": get_box_mask(selections["rare"], 1)}


def apply_operations(grid, *operations, selector=Selector.ALL):
    return trace_actions(grid, [Action(selector, operation) for operation in operations])[-1].grid


@settings(max_examples=60)
@given(generate_grids())
def test_selectors_match_reference_definitions(grid):
    expected = compute_expected_selections(grid)
    for selector, step in zip(
        Selector, trace_actions(grid, [Action(selector, Operation.SUBMIT) for selector in Selector])[1:], strict=True
    ):
        cells = expected[selector.name.lower()]
        expected_cells = np.argwhere(cells) if max(cells.shape) <= 30 else np.zeros((0, 2))
        assert np.array_equal(np.argwhere(step.selection), expected_cells), selector.name


@settings(max_examples=30)
@given(generate_grids())
def test_whole_grid_operations_match_numpy(grid):
    square = grid[: min(grid.shape), : min(grid.shape)]
    assert np.array_equal(apply_operations(grid, Operation.FLIP_H), np.fliplr(grid))
    assert np.array_equal(apply_operations(grid, Operation.FLIP_V), np.flipud(grid))
    assert np.array_equal(apply_operations(square, Operation.ROTATE_90), np.rot90(square))
    assert np.array_equal(apply_operations(square, Operation.ROTATE_90, Operation.ROTATE_270), square)
    assert np.array_equal(apply_operations(grid, Operation.COPY_GRID, Operation.RESET_GRID, Operation.PASTE), grid)


@settings(max_examples=30)
@given(generate_grids(), st.lists(st.sampled_from(ACTION_SETS["large"]), max_size=12))
def test_any_sequence_keeps_grid_valid_and_input_unchanged(grid, actions):
    *steps, restored = trace_actions(grid, [*actions, Action(Selector.ALL, Operation.COPY_FROM_INPUT)])
    assert all(step.grid.size and 0 <= step.grid.min() <= step.grid.max() <= 9 for step in steps)
    assert np.array_equal(restored.grid, grid)


def test_flood_fill_covers_the_largest_grid():
    assert (
        apply_operations(np.zeros((30, 30), np.int8), Operation.FLOOD_FILL + 3, selector=Selector.ORIGIN) == 3
    ).all()


@pytest.mark.parametrize(("name", "count"), [("small", 118), ("medium", 275), ("large", 455)])
def test_action_sets_have_documented_sizes_and_unique_names(name, count):
    assert len(set(ACTION_SETS[name])) == len({action.name for action in ACTION_SETS[name]}) == count + 1
