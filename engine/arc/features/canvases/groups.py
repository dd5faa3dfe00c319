"""The ways to divide a grid into parts, from which canvases are selected and assembled."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from engine.arc.cli_choices import PriorName
from engine.arc.features.arrays import EIGHT_CONNECTED
from engine.arc.features.canvases.rectangles import (
    segment_blocks,
    segment_frames,
    segment_solid_rectangles,
    segment_thick_regions,
)
from engine.arc.features.canvases.sources import Shape
from engine.arc.features.scene import Scene
from engine.arc.features.segmentation import Segmentation
from engine.arc.features.types import UNDEFINED
from engine.arc.tasks import Grid

# A group with more parts is noise, and only its largest parts are considered.
MAX_PARTS = 40
MAX_PANELS = 120


@dataclass(eq=False)
class Group:
    # A singular noun, such as "object".
    name: str
    parts: Segmentation
    background: int
    prior: PriorName
    cost: float
    # True if the parts are the rectangles of a table, in row-major order.
    is_table: bool = False

    @cached_property
    def crops(self) -> list[Grid]:
        """The cells of each part's box, those of other parts included."""
        return [self.parts.grid[box] for box in self.parts.boxes]

    @cached_property
    def isolated_crops(self) -> list[Grid]:
        """Each part's box, with the background at the cells that do not belong to the part."""
        return [np.where(patch == UNDEFINED, self.background, patch) for patch in self.parts.patches]

    @cached_property
    def foreground_counts(self) -> np.ndarray:
        """The number of cells of each color with a row for each part, and 0 for the background."""
        counts = self.parts.color_counts.copy()
        counts[:, self.background] = 0
        return counts

    @cached_property
    def main_colors(self) -> np.ndarray:
        """Each part's most frequent foreground color, or the background if it has none."""
        return np.where(self.foreground_counts.any(1), self.foreground_counts.argmax(1), self.background)


def list_groups(scene: Scene, block_shape: Shape | None) -> Iterator[Group]:
    """Yield the non-empty groups of `scene`. `block_shape` is the output's probable shape, if one is known."""
    grid = scene.grid
    objects: list[tuple[str, Segmentation, PriorName, float]] = [
        ("object", scene.objects, "objects", 1),
        ("single-colored object", scene.pieces, "objects", 1.5),
        ("color group", scene.color_groups, "objects", 1.5),
        ("4-connected object", scene.orthogonal_objects, "objects", 2),
        ("region", scene.regions, "objects", 2.5),
        ("frame", segment_frames(scene), "topology", 2),
        ("cluster", _segment_clusters(scene), "objects", 3),
        ("solid rectangle", segment_solid_rectangles(grid), "objects", 3),
        ("thick region", segment_thick_regions(scene, 2), "objects", 3),
        ("very thick region", segment_thick_regions(scene, 3), "objects", 3.5),
        ("background region", scene.background_regions, "topology", 3.5),
    ]
    for noun, parts, prior, cost in objects:
        if parts.count > MAX_PARTS:
            parts = _filter_parts(parts, parts.sizes > np.sort(parts.sizes)[-MAX_PARTS - 1])
        if parts.count:
            yield Group(noun, parts, scene.background, prior, cost)
    for noun, parts in (("large object", scene.objects), ("large single-colored object", scene.pieces)):
        if 0 < (is_large := parts.sizes > 2).sum() <= MAX_PARTS:
            yield Group(noun, _filter_parts(parts, is_large), scene.background, "objects", 3)
    height, width = grid.shape
    tables = [
        ("panel", scene.panels.segmentation if scene.panels else None, 1.0),
        ("block", segment_blocks(grid, block_shape) if block_shape and block_shape != (1, 1) else None, 1.0),
        ("square block", segment_blocks(grid, (min(height, width),) * 2), 2.0),
        ("half", segment_blocks(grid, (height // 2 or 1, width) if height > width else (height, width // 2 or 1)), 3.0),
    ]
    for noun, table, cost in tables:
        if table and 0 < table.count <= MAX_PANELS:
            yield Group(noun, table, scene.background, "position", cost, is_table=True)


def _segment_clusters(scene: Scene) -> Segmentation:
    """Return the foreground's components, connected across gaps of one cell."""
    labels, count = ndimage.label(ndimage.maximum_filter(scene.foreground, 2, mode="constant"), EIGHT_CONNECTED)
    return Segmentation(scene.grid, labels.astype(np.int64) * scene.foreground, count)


def _filter_parts(parts: Segmentation, is_kept: np.ndarray) -> Segmentation:
    return Segmentation(parts.grid, parts.broadcast_values(is_kept.cumsum() * is_kept, 0), int(is_kept.sum()))
