"""Checks the analyses that feature families share against direct definitions."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from engine.arc.features.arrays import DIRECTIONS, EIGHT_CONNECTED, cast_rays, list_orientations, rank_values
from engine.arc.features.completion import complete_pattern
from engine.arc.features.geometry import Sprite, draw_sprites
from engine.arc.features.scene import Scene, find_background
from engine.arc.features.segmentation import count_holes
from tests.engine.arc.test_selectors import generate_grids


@settings(max_examples=15)
@given(generate_grids(7))
def test_cast_rays_finds_nearest_cell_in_each_direction(grid):
    cells, distances = cast_rays(grid > 0)
    for direction, row, column in np.ndindex(cells.shape):
        row_step, column_step = DIRECTIONS[direction]
        ray = [(row + count * row_step, column + count * column_step, count) for count in range(1, 7)]
        hits = [
            (hit_row * grid.shape[1] + hit_column, count)
            for hit_row, hit_column, count in ray
            if 0 <= hit_row < grid.shape[0] and 0 <= hit_column < grid.shape[1] and grid[hit_row, hit_column]
        ]
        assert (cells[direction, row, column], distances[direction, row, column]) == [*hits, (-1, -1)][0]


@settings(max_examples=20)
@given(generate_grids(12))
def test_pieces_are_connected_components_of_each_foreground_color(grid):
    expected = set()
    for color in range(1, 10):
        labels, count = ndimage.label(grid == color, EIGHT_CONNECTED)
        expected |= {np.argwhere(labels == label).tobytes() for label in range(1, count + 1)}
    assert {sprite.points.tobytes() for sprite in Scene(grid, 0).pieces.sprites} == expected


@settings(max_examples=20)
@given(generate_grids(12))
def test_count_holes_equals_number_of_enclosed_areas(grid):
    objects = Scene(grid, 0).objects
    assert count_holes(objects).tolist() == [ndimage.label(~np.pad(mask, 1))[1] - 1 for mask in objects.masks]


@settings(max_examples=20)
@given(st.lists(st.tuples(st.integers(-5, 5), st.integers(0, 3)), min_size=1))
def test_rank_values_counts_distinct_smaller_values_in_group(entries):
    values, groups = np.array(entries).T
    expected = [len(set(values[(groups == group) & (values < value)])) for value, group in entries]
    assert rank_values(values, groups).tolist() == expected


def test_sprite_orientations_match_array_orientations():
    grid = np.arange(9).reshape(3, 3)
    sprite = Sprite.from_mask(grid, grid >= 0)
    images = [draw_sprites(grid.shape, [sprite.apply_orientation(index, sprite.doubled_center)]) for index in range(8)]
    assert np.array_equal(images, list_orientations(grid))


def test_panels_tolerate_occluded_separator():
    grid = np.zeros((8, 8), int)
    grid[2::3] = grid[:, 2::3] = 5
    grid[2, 0] = 1
    panels = Scene(grid, 0).panels
    assert (panels.separator_color, panels.stack.shape) == (5, (3, 3, 2, 2))


def test_find_background_prefers_color_frequent_in_all_inputs():
    inputs = [np.array([[7, 7, 1, 1, 1]]), np.array([[7, 7, 7, 7, 2]])]
    assert find_background(inputs[0], inputs) == 7


def test_find_background_uses_own_majority_without_shared_color():
    inputs = [np.array([[3, 3, 3, 1]]), np.array([[4, 4, 4, 2]])]
    assert [find_background(grid, inputs) for grid in inputs] == [3, 4]


def test_complete_pattern_restores_off_center_symmetry():
    expected = np.pad(np.random.default_rng(0).integers(5, size=(8, 8)), (0, 8), "symmetric")[3:, 2:]
    grid = expected.copy()
    grid[2:5, 1:5] = 7
    completion = complete_pattern(grid)
    assert (completion.hole_color, completion.grid.tolist()) == (7, expected.tolist())


def test_complete_pattern_returns_none_for_noise():
    assert complete_pattern(np.random.default_rng(0).integers(10, size=(12, 12))) is None
