"""A grid with the analyses that several features share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from engine.arc.features.arrays import PALETTE_SIZE, cast_rays, get_coordinates, mask_values, stack_neighbors
from engine.arc.features.completion import Completion, complete_pattern
from engine.arc.features.panels import Panels, find_panels
from engine.arc.features.segmentation import Segmentation, segment_by_color, segment_mask
from engine.arc.tasks import Grid

# The minimum median fraction of a task's input cells that a color covers to be the background of all its grids.
MIN_SHARED_BACKGROUND_FRACTION = 0.25


@dataclass(eq=False)
class Scene:
    """Each analysis of `grid` is computed on first use. `grid` must not be modified afterwards."""

    grid: Grid
    background: int

    def __post_init__(self) -> None:
        self.grid = np.ascontiguousarray(self.grid, np.int64)

    @cached_property
    def foreground(self) -> np.ndarray:
        return self.grid != self.background

    @cached_property
    def foreground_colors(self) -> np.ndarray:
        """The grid with `UNDEFINED` for the background."""
        return mask_values(self.foreground, self.grid)

    @property
    def coordinates(self) -> np.ndarray:
        return get_coordinates(self.grid.shape)

    @cached_property
    def margins(self) -> np.ndarray:
        """Each cell's distance to the top, bottom, left and right edge."""
        rows, columns = self.coordinates
        return np.array([rows, rows[::-1], columns, columns[:, ::-1]])

    @cached_property
    def neighbors(self) -> np.ndarray:
        """The adjacent cell's color in each of `DIRECTIONS`."""
        return stack_neighbors(self.grid)

    @cached_property
    def rays(self) -> tuple[np.ndarray, np.ndarray]:
        """The flat index of the nearest foreground cell in each of `DIRECTIONS`, and its distance."""
        return cast_rays(self.foreground)

    @cached_property
    def color_counts(self) -> np.ndarray:
        """The number of cells of each color, with 0 for the background."""
        return np.bincount(self.grid[self.foreground], minlength=PALETTE_SIZE)

    @cached_property
    def colors(self) -> list[int]:
        """The foreground colors, from the most to the least frequent."""
        return [color for color in np.argsort(-self.color_counts, stable=True).tolist() if self.color_counts[color]]

    @cached_property
    def objects(self) -> Segmentation:
        """The 8-connected components of the foreground, which may have several colors."""
        return segment_mask(self.grid, self.foreground, diagonal=True)

    @cached_property
    def orthogonal_objects(self) -> Segmentation:
        """The 4-connected components of the foreground, which may have several colors."""
        return segment_mask(self.grid, self.foreground, diagonal=False)

    @cached_property
    def pieces(self) -> Segmentation:
        """The single-colored 8-connected components of the foreground."""
        return segment_by_color(self.grid, self.foreground, diagonal=True)

    @cached_property
    def orthogonal_pieces(self) -> Segmentation:
        """The single-colored 4-connected components of the foreground."""
        return segment_by_color(self.grid, self.foreground, diagonal=False)

    @cached_property
    def background_regions(self) -> Segmentation:
        """The 4-connected components of the background."""
        return segment_mask(self.grid, ~self.foreground, diagonal=False)

    @cached_property
    def regions(self) -> Segmentation:
        """The single-colored 4-connected components of the whole grid, those of the background included."""
        return segment_by_color(self.grid, np.ones(self.grid.shape, bool), diagonal=False)

    @cached_property
    def clusters(self) -> Segmentation:
        """The groups of foreground cells that gaps of at most one cell separate."""
        areas = segment_mask(self.grid, ndimage.maximum_filter(self.foreground, 2), diagonal=True)
        if areas.count == self.objects.count:
            return self.objects
        return Segmentation(self.grid, areas.labels * self.foreground, areas.count)

    @cached_property
    def content(self) -> Segmentation:
        """The whole foreground as one object, or no object if there is no foreground."""
        return Segmentation(self.grid, self.foreground.astype(np.int64), min(len(self.colors), 1))

    @cached_property
    def color_groups(self) -> Segmentation:
        """An object for each foreground color, connected or not, in the order of `colors`."""
        labels = np.zeros(PALETTE_SIZE, np.int64)
        labels[self.colors] = np.arange(1, len(self.colors) + 1)
        return Segmentation(self.grid, labels[self.grid], len(self.colors))

    @cached_property
    def panels(self) -> Panels | None:
        return find_panels(self.grid, self.background)

    @cached_property
    def completion(self) -> Completion | None:
        return complete_pattern(self.grid)


def find_background(grid: Grid, task_inputs: Sequence[Grid]) -> int:
    """Return the background color of `grid`, which is one of `task_inputs` or derived from one.

    It is the most frequent color of `grid`, unless another color is frequent in nearly all of `task_inputs`.
    """
    fractions = np.array([np.bincount(other.ravel(), minlength=PALETTE_SIZE) / other.size for other in task_inputs])
    counts = np.bincount(grid.ravel(), minlength=PALETTE_SIZE)
    is_shared = (fractions > 0).all(0) | (
        np.quantile(fractions, 0.25, 0, method="lower") >= MIN_SHARED_BACKGROUND_FRACTION
    )
    shared_fractions = np.median(fractions, 0) * is_shared
    if shared_fractions.max() >= MIN_SHARED_BACKGROUND_FRACTION and counts[shared_fractions.argmax()]:
        return int(shared_fractions.argmax())
    return int(counts.argmax())
