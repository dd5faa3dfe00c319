"""Features that compare the panels of a grid."""

from collections.abc import Iterator

import numpy as np

from engine.arc.features.arrays import (
    DIRECTION_NAMES,
    ORIENTATION_NAMES,
    cast_rays,
    encode_one_hot,
    find_majority,
    find_minority,
    gather_values,
    mask_values,
    merge_layers,
    rank_values,
    sample_cells,
    select_nearest,
    stack_neighbors,
)
from engine.arc.features.families.symmetry import orient_boxes
from engine.arc.features.panels import Panels
from engine.arc.features.scene import Scene
from engine.arc.features.segmentation import Segmentation
from engine.arc.features.types import UNDEFINED, Attribute, Feature, Flag, Layer


def _count_content_colors(scene: Scene, objects: Segmentation) -> np.ndarray:
    """Return each panel's color counts, without the background and the color that is most frequent in all panels."""
    counts = objects.color_counts.copy()
    counts[:, scene.background if counts[:, scene.background].any() else counts.sum(0).argmax()] = 0
    return counts


def compute_panel_summaries(scene: Scene) -> Iterator[Feature]:
    if not (panels := scene.panels):
        return
    objects = panels.segmentation
    counts = _count_content_colors(scene, objects)
    totals, colors = counts.sum(1), find_majority(counts)
    yield Flag("it is on a separator", objects.labels == 0, 2)
    yield Layer("the separator color", np.full(scene.grid.shape, panels.separator_color), 3)
    yield Layer("the most frequent color of its panel", objects.broadcast_values(objects.majority_colors), 2)
    yield Layer("the most frequent foreground color of its panel", objects.broadcast_values(colors), 2)
    yield Layer("the rarest foreground color of its panel", objects.broadcast_values(find_minority(counts)), 3)
    yield Attribute("the number of foreground cells in its panel", objects.broadcast_values(totals), 3)
    yield Attribute("the number of colors in its panel", objects.broadcast_values((counts > 0).sum(1)), 4)
    yield Attribute("the rank of its panel from the fullest", objects.broadcast_values(rank_values(-totals)), 3)
    yield Attribute("the rank of its panel from the emptiest", objects.broadcast_values(rank_values(totals)), 4)
    yield Attribute(
        "the number of copies of its panel",
        objects.broadcast_values(np.bincount(objects.patch_ids)[objects.patch_ids]),
        4,
    )
    panel_rows, panel_columns = np.indices(panels.shape).reshape(2, -1)
    margins = np.array([panel_rows, panel_rows[::-1], panel_columns, panel_columns[::-1]])
    for name, margin in zip(DIRECTION_NAMES, margins, strict=False):
        yield Attribute(f"the number of panels {name}", objects.broadcast_values(margin), 3)
    yield Attribute("the depth of its panel", objects.broadcast_values(margins.min(0)), 4)
    yield Flag("its panel is in the middle row", objects.broadcast_flags(margins[0] == margins[1]), 4)
    yield Flag("its panel is in the middle column", objects.broadcast_flags(margins[2] == margins[3]), 4)
    yield Flag("its panel is the middle one", objects.broadcast_flags((margins[::2] == margins[1::2]).all(0)), 4)
    overview = colors.reshape(panels.shape)
    neighbors = stack_neighbors(overview)
    cells, distances = cast_rays(overview >= 0)
    rays = gather_values(overview, cells)
    between = mask_values(rays[::2] == rays[1::2], rays[::2])
    for name, values in (
        ("the color of an adjacent panel", merge_layers(neighbors[:4])),
        ("the color of a diagonally adjacent panel", merge_layers(neighbors[4:])),
        ("the nearest color in its row or column of panels", select_nearest(rays[:4], distances[:4])),
        ("the nearest color on its diagonals of panels", select_nearest(rays[4:], distances[4:])),
        ("the color of the panels on both sides", merge_layers(between[:2])),
        ("the color of the panels on both sides diagonally", merge_layers(between[2:])),
    ):
        yield Layer(name, objects.broadcast_values(values.ravel()), 4)
    images = orient_boxes(objects)
    for index in (1, 2, 3):
        yield Layer(f"the {ORIENTATION_NAMES[index]} of its panel", images[index], 4)


def _index_panel_cells(panels: Panels) -> np.ndarray:
    """Return the flat index of each cell by panel row, panel column, row and column, padded with `UNDEFINED`.

    A first panel that is smaller than the others is aligned at its end, as the grid's edge crops it.
    """
    axes = []
    for spans in (panels.rows, panels.columns):
        length = max(span.stop - span.start for span in spans)
        indices = np.full((len(spans), length), UNDEFINED)
        for index, span in enumerate(spans):
            start = length - span.stop if span.start == 0 else 0
            indices[index, start : start + span.stop - span.start] = range(span.start, span.stop)
        axes.append(indices)
    cells = np.arange(panels.grid.size).reshape(panels.grid.shape)
    return sample_cells(cells, axes[0][:, None, :, None], axes[1][None, :, None, :])


def compute_panel_overlays(scene: Scene) -> Iterator[Feature]:
    if not (panels := scene.panels):
        return
    cells = _index_panel_cells(panels)
    if cells.size > 4 * scene.grid.size:
        return
    stack = gather_values(scene.grid, cells)

    def create_layer(name: str, values: np.ndarray, cost: int) -> Layer:
        layer = np.full(scene.grid.size + 1, UNDEFINED)
        layer[cells] = values
        return Layer(name, layer[:-1].reshape(scene.grid.shape), cost)

    counts = _count_content_colors(scene, panels.segmentation)
    one_hot = encode_one_hot(stack)
    yield create_layer("the most frequent color at its position in all panels", find_majority(one_hot.sum((0, 1))), 3)
    one_hot = one_hot & counts.any(0)
    for name, axes, cost in (
        ("all panels", (0, 1), 2),
        ("its row of panels", (1,), 3),
        ("its column of panels", (0,), 3),
    ):
        colors = find_majority(one_hot.sum(axes, keepdims=True))
        yield create_layer(f"the foreground color at its position in {name}", colors, cost)
    between = []
    for axis in (0, 1):
        before = one_hot.cumsum(axis)
        between.append(find_majority((before > 0) & (one_hot.sum(axis, keepdims=True) - before + one_hot > 0)))
    yield create_layer("the color at its position in panels on both sides", merge_layers(between), 3)
    for index, name in enumerate(DIRECTION_NAMES[:4]):
        yield create_layer(
            f"the color at its position in the panel {name}", np.roll(stack, -1 if index % 2 else 1, index // 2), 4
        )
    flat_stack = stack.reshape(-1, *stack.shape[2:])
    diversity = (counts > 0).sum(1) * scene.grid.size + counts.sum(1)
    fullest, emptiest = int(counts.sum(1).argmax()), int(counts.sum(1).argmin())
    references = {"first": 0, "last": -1, "fullest": fullest, "most colorful": int(diversity.argmax())}
    for name, reference in references.items():
        yield create_layer(f"the color at its position in the {name} panel", flat_stack[reference], 3)
    if stack.shape[2] == stack.shape[3]:
        for name, turn in (("clockwise", -1), ("counterclockwise", 1)):
            previous = np.roll(np.rot90(flat_stack, turn, (1, 2)), 1, 0).reshape(stack.shape)
            yield create_layer(f"the {name} turn of the previous panel", previous, 5)
    if panels.shape == stack.shape[2:]:
        for name, reference in (("fullest", fullest), ("emptiest", emptiest)):
            yield create_layer(f"the {name} panel enlarged to the grid", flat_stack[reference][..., None, None], 4)
