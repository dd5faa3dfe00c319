import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.arc.features.canvases import compute_canvases, compute_input_features
from engine.arc.features.canvases.packing import find_packing
from engine.arc.features.canvases.sizes import Length, infer_size_rules
from engine.arc.features.scene import Scene

SHAPES = st.tuples(st.integers(1, 30), st.integers(1, 30))
SEEDS = st.integers(0, 1000)


def parse_grid(text):
    return np.array([[int(cell) for cell in row] for row in text.split()], np.int8)


def create_noise(shape, seed, color_count=10):
    return np.random.default_rng(seed).integers(0, color_count, shape, np.int8)


def find_cheapest_match(grid, expected, **options):
    [canvases] = compute_canvases([Scene(grid, 0)], [expected.shape], **options)
    return next((canvas for canvas in canvases if np.array_equal(canvas.grid, expected)), None)


@pytest.mark.parametrize(
    ("grid", "expected", "name"),
    [
        ("12 34", "1122 1122 3344 3344", "the input scaled"),
        ("12 34", "1221 3443 3443 1221", "the input tiled: unchanged, then flipped left to right across"),
        ("12 34", "1231 3442 2443 1321", "the input tiled with clockwise turns"),
        ("12 03", "1212 0303 0012 0003", "the input copied to each cell of its foreground"),
        ("12312", "12312312", "the input extended periodically"),
        ("000000 011001 010000 000010", "11 10", "the object with the largest size"),
        ("10502 00520", "12 20", "the overlay of every panel"),
        ("11222 11222 33444", "12 34", "the input without repeated lines"),
        ("020000 220011 000010", "112 122", "every object fitted together"),
    ],
)
def test_cheapest_matching_canvas_has_expected_name(grid, expected, name):
    canvas = find_cheapest_match(parse_grid(grid), parse_grid(expected))
    assert canvas.name.startswith(name)


def test_frame_interior_is_found_in_noise():
    grid = create_noise((20, 20), 0)
    interior = grid[3:7, 4:9].copy()
    grid[2:8, 3:10], grid[3:7, 4:9] = 4, interior
    assert find_cheapest_match(grid, interior, priors=["topology"]).name.startswith("the interior of the frame")


def test_occluded_patch_is_restored_from_symmetry():
    complete = np.pad(create_noise((6, 6), 0, 8), (0, 6), "symmetric")
    grid = complete.copy()
    grid[1:4, 2:5] = 9
    assert find_cheapest_match(grid, complete[1:4, 2:5]).name == "the occluded part of the pattern"


def test_scale_factor_follows_color_count_on_test_input():
    grids = [parse_grid(text) for text in ("11 02", "12 30", "12 34")]
    *_, test_canvases = compute_canvases([Scene(grid, 0) for grid in grids], [(4, 4), (6, 6)])
    assert any(np.array_equal(canvas.grid, np.kron(grids[2], np.ones((4, 4)))) for canvas in test_canvases)


def test_same_size_task_starts_with_input():
    grid = create_noise((4, 5), 0)
    [[first, *_]] = compute_canvases([Scene(grid, 0)], [grid.shape])
    assert (first.name, first.cost) == ("the input", 0)


def test_disabled_prior_removes_its_canvases():
    grid, expected = parse_grid("12 34"), parse_grid("1231 3442 2443 1321")
    assert find_cheapest_match(grid, expected, priors=["objects", "lines"]) is None


@settings(max_examples=5)
@given(st.lists(st.tuples(SHAPES, SEEDS, st.integers(1, 10)), min_size=2, max_size=2), SHAPES)
def test_canvases_are_aligned_legal_grids_of_output_shape(grid_parameters, output_shape):
    scenes = [Scene(create_noise(*parameters), 0) for parameters in grid_parameters]
    demonstration, test = compute_canvases(scenes, [output_shape])
    names = [canvas.name for canvas in demonstration]
    assert names == [canvas.name for canvas in test] == list(dict.fromkeys(names))
    assert {canvas.grid.shape for canvas in demonstration} == {output_shape}
    assert all(0 <= canvas.grid.min() <= canvas.grid.max() <= 9 and max(canvas.grid.shape) <= 30 for canvas in test)


@settings(max_examples=25)
@given(SHAPES, SEEDS, SHAPES)
def test_input_features_have_working_grid_shape(input_shape, seed, shape):
    features = compute_input_features(Scene(create_noise(input_shape, seed, 3), 0), shape)
    assert all(feature.values.shape == shape for _, feature in features)


def test_input_features_count_filled_panels():
    features = {f.name: f.values for _, f in compute_input_features(Scene(parse_grid("11502 00520"), 0), (2, 2))}
    assert features["the number of panels with foreground here"].tolist() == [[1, 2], [1, 0]]


@given(st.integers(1, 3), st.integers(-1, 2))
def test_size_rule_extrapolates_affine_map(factor, offset):
    heights = 2, 5, 7, 9
    shapes = [(factor * height + offset, 3) for height in heights]
    assert infer_size_rules([Length("the height", heights, 0)], shapes[:-1])[0].shapes == tuple(shapes)


def test_find_packing_rejects_patches_that_leave_border_gap():
    assert find_packing([np.full((2, 2), 1), np.full((1, 1), 2)], (2, 3)) is None
