"""Transforms whose result's shape depends on the content: they remove what is empty or repeated."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from engine.arc.cli_choices import PriorName
from engine.arc.features.canvases.selection import crop_to_mask
from engine.arc.tasks import Grid


class Transform(NamedTuple):
    # A format string for the source's name.
    template: str
    # Takes a grid and its background.
    apply: Callable[[Grid, int], Grid]
    prior: PriorName | None
    cost: float


def find_row_period(grid: Grid) -> int:
    """Return the smallest number of rows after which `grid` repeats, which is its height if it does not."""
    rows = [row.tobytes() for row in grid]
    return next(period for period in range(1, len(rows) + 1) if rows[period:] == rows[:-period])


def _on_columns(reduce_rows: Callable[[Grid, int], Grid]) -> Callable[[Grid, int], Grid]:
    return lambda grid, background: reduce_rows(grid.T, background).T


def _on_both_axes(reduce_rows: Callable[[Grid, int], Grid]) -> Callable[[Grid, int], Grid]:
    return lambda grid, background: reduce_rows(reduce_rows(grid, background).T, background).T


def _remove_repeated_rows(grid: Grid, _background: int) -> Grid:
    return grid[np.concatenate(([True], (grid[1:] != grid[:-1]).any(1)))]


def _merge_compatible_rows(grid: Grid, background: int) -> Grid:
    """Merge consecutive rows that agree wherever both are foreground."""
    merged = grid[:1].tolist()
    for row in grid[1:].tolist():
        pairs = list(zip(merged[-1], row, strict=True))
        if all(above == below or background in (above, below) for above, below in pairs):
            merged[-1] = [above if below == background else below for above, below in pairs]
        else:
            merged.append(row)
    return np.array(merged)


def _remove_empty_rows(grid: Grid, background: int) -> Grid:
    return grid[(grid != background).any(1)]


def _remove_uniform_lines(grid: Grid, background: int, *, keep_empty: bool) -> Grid:
    rows, columns = (
        (lines != lines[:, :1]).any(1) | (keep_empty & (lines[:, 0] == background)) for lines in (grid, grid.T)
    )
    return grid[rows][:, columns]


def _remove_scale(grid: Grid, _background: int) -> Grid:
    """Return the smallest grid of which `grid` is an enlargement by integer factors."""
    row_step, column_step = (
        np.gcd.reduce(np.flatnonzero((lines[1:] != lines[:-1]).any(1)) + 1, initial=len(lines))
        for lines in (grid, grid.T)
    )
    return grid[::row_step, ::column_step]


def _crop_details(grid: Grid, _background: int) -> Grid:
    return crop_to_mask(grid, grid != np.bincount(grid.ravel()).argmax())


def _keep_irregular_crossings(grid: Grid, background: int) -> Grid:
    """Return the rows and columns that contain a color other than the background and the most frequent color."""
    counts = np.bincount(grid[grid != background], minlength=1)
    is_detail = (grid != background) & (grid != counts.argmax())
    return grid[is_detail.any(1)][:, is_detail.any(0)]


def _shear_rows(grid: Grid, background: int) -> Grid:
    """Shift each row one cell further to the right than the row above it."""
    rows, columns = np.indices(grid.shape)
    sheared = np.full((len(grid), sum(grid.shape) - 1), background)
    sheared[rows, rows + columns] = grid
    return sheared


REDUCTIONS = (
    Transform("the content of {}", lambda grid, background: crop_to_mask(grid, grid != background), "objects", 1),
    Transform("the details of {}", _crop_details, "objects", 2.5),
    Transform("{} without repeated lines", _on_both_axes(_remove_repeated_rows), "lines", 2),
    Transform("{} without repeated rows", _remove_repeated_rows, "lines", 4),
    Transform("{} without repeated columns", _on_columns(_remove_repeated_rows), "lines", 4),
    Transform("{} without empty lines", _on_both_axes(_remove_empty_rows), "lines", 2.5),
    Transform("{} without empty rows", _remove_empty_rows, "lines", 4),
    Transform("{} without empty columns", _on_columns(_remove_empty_rows), "lines", 4),
    Transform("{} without separator lines", lambda *args: _remove_uniform_lines(*args, keep_empty=True), "lines", 2.5),
    Transform("{} without uniform lines", lambda *args: _remove_uniform_lines(*args, keep_empty=False), "lines", 3),
    Transform("{} with compatible lines merged", _on_both_axes(_merge_compatible_rows), "lines", 3.5),
    Transform("{} at its smallest scale", _remove_scale, "symmetry", 2.5),
    Transform("the lines through the rare colors of {}", _keep_irregular_crossings, "lines", 4),
    Transform("the period of {}", _on_both_axes(lambda grid, _: grid[: find_row_period(grid)]), "symmetry", 3),
    Transform("the horizontal period of {}", lambda grid, _: grid[:, : find_row_period(grid.T)], "symmetry", 4),
    Transform("the vertical period of {}", lambda grid, _: grid[: find_row_period(grid)], "symmetry", 4),
)
ORIENTATIONS = (
    Transform("{} flipped left to right", lambda grid, _: grid[:, ::-1], "symmetry", 2.5),
    Transform("{} flipped top to bottom", lambda grid, _: grid[::-1], "symmetry", 2.5),
    Transform("{} rotated by 180°", lambda grid, _: grid[::-1, ::-1], "symmetry", 3),
    Transform("{} transposed", lambda grid, _: grid.T, "symmetry", 3),
    Transform("{} rotated counterclockwise", lambda grid, _: grid.T[::-1], "symmetry", 3),
    Transform("{} rotated clockwise", lambda grid, _: grid.T[:, ::-1], "symmetry", 3),
    Transform("{} transposed on the antidiagonal", lambda grid, _: grid.T[::-1, ::-1], "symmetry", 3.5),
)
SHEARS = (
    Transform("{} sheared to the right", _shear_rows, "lines", 5),
    Transform("{} sheared to the left", lambda grid, color: _shear_rows(grid[::-1], color)[::-1], "lines", 5),
    Transform("{} sheared downwards", lambda grid, color: _shear_rows(grid.T, color).T, "lines", 5),
    Transform("{} sheared upwards", lambda grid, color: _shear_rows(grid.T[::-1], color)[::-1].T, "lines", 5),
)
