"""Checks the contract of every feature family, and one or more features of each on a small grid."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from engine.arc.features.families import FAMILIES
from engine.arc.features.scene import Scene
from engine.arc.features.types import Flag, Layer
from tests.engine.arc.test_selectors import generate_grids

FAMILIES_BY_NAME = {family.name: family for family in FAMILIES}

# A family, one of its layers, a grid, and the expected grid after the layer is copied wherever it is defined.
LAYER_EXAMPLES = [
    ("neighbor colors", "the adjacent color to the left", "12.", "112"),
    ("local agreements", "the color of three cells of a 2x2 block with it", "11./12.", "11./11."),
    ("distances", "the nearest foreground color", "1...2", "11.22"),
    ("rays", "the nearest color on both sides in its row", "1..1.2", "1111.2"),
    ("color lines", "the rarest color on both sides in its row", "1.2.1.", "11111."),
    ("line statistics", "the color of the broken line that it is on", ".11.1.1.", ".111111."),
    ("line statistics", "the last color of its row", "..1/..2", "111/222"),
    ("line extensions", "the extension of a line", "1.../.1../..../....", "1.../.1../..1./...1"),
    ("line extensions", "the extension of a line that turns right at obstacles", "11..2/.....", "11112/...1."),
    ("point rays", "the ray from an isolated cell toward an object", ".2..1/....1", ".2222/....1"),
    ("object rays", "the ray from a marker away from its object", "112../.....", "11222/....."),
    ("level sets", "the most frequent foreground color on its diagonal", "1../.../...", "1../.1./..1"),
    ("routes", "the route between two isolated cells that starts vertically", "1../.../..1", "1../1../111"),
    ("object colors", "the other color of its object", "112.334", "221.443"),
    ("twins", "the other color of pieces with its shape", "11.22.3", "22.11.3"),
    ("twins", "the most colorful object with its shape in any orientation", "12.5/...5", "12.1/...2"),
    ("piece relations", "the color of the nearest piece of another color", "1.2...3", "2.1...2"),
    ("color maps", "the color that a legend has right of its color", "12..1", "22..2"),
    ("partial copies", "the completion of a partial copy", "21..2./11....", "21..21/11..11"),
    ("partial copies", "the completion of a partial copy in any orientation", "2113...3..2", "2113...3112"),
    ("partial copies", "the completion of a partial copy", "213.22..33/....22..33", "213.221133/....221133"),
    ("loose copies", "the completion of a recolored partial copy", "1221/..../34..", "1221/..../3443"),
    ("stamps", "the main object centered on each other object", "121..3.", "121.121"),
    ("resized templates", "the main object resized to the grid", "12../....", "1122/1122"),
    (
        "content matches",
        "the frame around a copy of a frame's content",
        "121..2./131..3./......./2.....3",
        "121.121/131.131/......./2.....3",
    ),
    ("underlying areas", "the color under the details", "1111/1211/1111", "1111/1111/1111"),
    (
        "detail copies",
        "the completion of a partial copy among the details",
        "55555555/52155255/55555555",
        "55555555/52155215/55555555",
    ),
    ("color ranks", "the rarest foreground color", "112.", "2222"),
    ("legend sequences", "the legend's color for its rank among the empty lines", "12/../..", "12/11/22"),
    ("sorted lines", "the grid with its rows in ascending order", "111/2../33.", "2../33./111"),
    ("mirror images", "the left-right mirror image of its object", "12.345", "21.543"),
    ("fitted symmetries", "the best-fitting left-right mirror image of the foreground", "312421..", "3124213."),
    ("marker symmetries", "the left-right mirror image about the rarest color", "11.2....", "11.2.11."),
    ("adjacent reflections", "the mirror image that an object casts to the right", "12...", "1221."),
    (
        "line reflections",
        "the mirror image of a piece across the nearest line",
        "2.1../..1../..1..",
        "2.1.2/..1../..1..",
    ),
    ("periodic patterns", "the denoised periodic pattern", "123123123173123", "123123123123123"),
    ("periodic patterns", "the repetition of each color by its own step", "1..1......", "1..1..1..1"),
    ("line sequences", "the periodic continuation of its row", "1221221...", "1221221221"),
    ("ring sequences", "the color at the opposite depth", "111/121/111", "222/212/222"),
    ("paddings", "the box of the nearest object tiled outward", ".12...", "212121"),
    ("symmetric votes", "the denoised symmetric pattern", "122221/344773/344443/122221", "122221/344443/344443/122221"),
    ("line completion", "the background completed from matching rows and columns", "123/456/12.", "123/456/123"),
    ("enclosure", "the color that encloses it", "111./1.1./111.", "111./111./111."),
    ("region contents", "the most frequent foreground color in its walled area", "2.1./..1.", "221./221."),
    ("paths", "the color of the markers whose shortest path it is on", "212./.1../....", "212./212./222."),
    ("contacts", "the color that surrounds its region", "111/121/111", "222/212/222"),
    ("panel summaries", "the most frequent foreground color of its panel", "1.5../..5.2", "11522/11522"),
    ("panel overlays", "the foreground color at its position in all panels", "1.5../..5.2", "1.51./.25.2"),
    ("shifts", "the grid moved right by the number of cells of the rarest color", "22111..", "2222111"),
    ("gravity", "the grid after its cells fall right", "1.2..", "...12"),
    ("slides", "the grid after its pieces slide toward the largest piece", "2...1/....1", "...21/....1"),
    ("fitted pieces", "the piece that fits this gap", "1111/1..1/..../22..", "1111/1221/..../22.."),
]

# A family, one of its flags or attributes, a grid, and the expected values, with "-" for undefined.
VALUE_EXAMPLES = [
    ("neighbor counts", "the number of foreground neighbors", "11./...", "111/221"),
    ("blocks", "it is in a single-colored 2x2 block", "111/11.", "110/110"),
    ("runs", "the length of its run in its row", "111.22", "333122"),
    ("shapes", "its object is a rectangle", "11.1./11.11", "11000/11000"),
    ("box positions", "the depth in an object's box", "111./111./111.", "000-/010-/000-"),
    ("shape matches", "it is in an area with the shape of the rarest color", "22.1.111.1", "1100011100"),
    ("rectangles", "it is in the largest background rectangle", "...1../...1..", "111000/111000"),
    ("object counts", "the rank of its object from the largest", "11.2.333", "11-2-000"),
    ("enclosure", "the number of region borders between it and the edge", "111/121/111", "000/010/000"),
    ("outlines", "the number of ends of its piece", "111/.1.", "333/-3-"),
    ("grid positions", "the distance to the right edge", "...", "210"),
    ("marker offsets", "the horizontal distance to the rarest color", "11.2.", "32101"),
]


def parse_grid(text):
    symbols = {".": 0, "-": -1}
    return np.array([[int(symbols.get(symbol, symbol)) for symbol in row] for row in text.split("/")])


def compute_values(family_name, feature_name, grid, background=0):
    features = FAMILIES_BY_NAME[family_name].compute(Scene(grid, background))
    return next(feature.values for feature in features if feature.name == feature_name)


@pytest.mark.parametrize(("family", "name", "grid", "expected"), LAYER_EXAMPLES)
@pytest.mark.parametrize("background", [0, 8])
def test_layer_paints_expected_grid(family, name, grid, expected, background):
    grid, expected = (np.where(parse_grid(text), parse_grid(text), background) for text in (grid, expected))
    layer = compute_values(family, name, grid, background)
    assert np.where(layer >= 0, layer, grid).tolist() == expected.tolist()


@pytest.mark.parametrize(("family", "name", "grid", "expected"), VALUE_EXAMPLES)
def test_feature_has_expected_values(family, name, grid, expected):
    assert compute_values(family, name, parse_grid(grid)).tolist() == parse_grid(expected).tolist()


@settings(max_examples=10)
@given(generate_grids(), st.sampled_from([0, 0, 1]))
@example(np.zeros((1, 1), np.int8), 0)
@example(np.ones((1, 1), np.int8), 0)
@example(np.arange(30)[None] % 10, 0)
def test_families_yield_uniquely_named_features_of_grid_shape(grid, background):
    scene = Scene(grid.copy(), background)
    features = [feature for family in FAMILIES for feature in family.compute(scene)]
    assert len({feature.name for feature in features}) == len(features)
    assert np.array_equal(scene.grid, grid)
    for feature in features:
        assert feature.values.shape == grid.shape, feature.name
        assert feature.values.dtype.kind == ("b" if isinstance(feature, Flag) else "i"), feature.name
        assert feature.values.min() >= -1, feature.name
        assert not isinstance(feature, Layer) or set(feature.values.flat) <= {-1, background, *grid.flat}, feature.name
