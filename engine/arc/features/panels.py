"""The division of a grid into rectangular panels by separator lines."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arc.features.segmentation import Segmentation
from engine.arc.tasks import Grid

# The minimum fraction of a separator line that has the separator color, if objects occlude some of the lines.
MIN_SEPARATOR_FRACTION = 0.7


@dataclass(eq=False)
class Panels:
    """The panel at (`row`, `column`) is `grid[rows[row], columns[column]]`."""

    grid: Grid
    separator_color: int
    rows: list[slice]
    columns: list[slice]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    @cached_property
    def segmentation(self) -> Segmentation:
        """The panels as objects, in row-major order."""
        labels = np.zeros(self.grid.shape, np.int64)
        boxes = [(rows, columns) for rows in self.rows for columns in self.columns]
        for index, box in enumerate(boxes):
            labels[box] = index + 1
        return Segmentation(self.grid, labels, len(boxes))

    @cached_property
    def stack(self) -> np.ndarray | None:
        """An array indexed by panel row, panel column, row and column, or None if the panels differ in size."""
        if np.ptp(self.segmentation.heights) or np.ptp(self.segmentation.widths):
            return None
        return np.array([[self.grid[rows, columns] for columns in self.columns] for rows in self.rows])


def find_spans(mask: np.ndarray) -> list[slice]:
    """Return the maximal runs of true values in the one-dimensional `mask`."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return [slice(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


def find_panels(grid: Grid, background: int) -> Panels | None:
    """Return the most regular division of `grid` by lines of one color, or None if no lines divide it."""
    best_panels, best_score = None, None
    line_colors = {*grid[~np.ptp(grid, 1).astype(bool), 0].tolist(), *grid[0, ~np.ptp(grid, 0).astype(bool)].tolist()}
    for color in np.unique(grid).tolist():
        is_color = grid == color
        row_fractions, column_fractions = is_color.mean(1), is_color.mean(0)
        for threshold in (1.0,) if line_colors - {color} else (1.0, MIN_SEPARATOR_FRACTION):
            rows, columns = find_spans(row_fractions < threshold), find_spans(column_fractions < threshold)
            if len(rows) * len(columns) < 2:
                continue
            is_regular = all(len({span.stop - span.start for span in spans}) == 1 for spans in (rows, columns))
            if threshold < 1 and (color == background or not is_regular or min(len(rows), len(columns)) < 2):
                continue
            score = (color != background, is_regular, threshold, len(rows) * len(columns), -is_color.sum())
            if best_score is None or score > best_score:
                best_panels, best_score = Panels(grid, color, rows, columns), score
    return best_panels
