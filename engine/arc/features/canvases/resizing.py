"""Transforms that bring a grid to a given shape, by scaling, tiling, padding or cropping."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from engine.arc.cli_choices import PriorName
from engine.arc.features.arrays import PALETTE_SIZE, find_majority, find_minority, list_orientations, sample_cells
from engine.arc.features.canvases.assembly import overlay_grids
from engine.arc.features.canvases.reductions import ORIENTATIONS, Transform, find_row_period
from engine.arc.features.canvases.sources import Shape
from engine.arc.features.types import UNDEFINED
from engine.arc.tasks import MAX_SIDE, Grid

MAX_TRANSLATION = 4

# The fraction of the free space that lies above and to the left of a grid.
ALIGNMENTS = {
    "top left": (0, 0),
    "center": (0.5, 0.5),
    "top right": (0, 1),
    "bottom left": (1, 0),
    "bottom right": (1, 1),
}


class Resizer(NamedTuple):
    # A format string for the source's name.
    template: str
    # Takes a grid, its background and the requested shape. Returns None if it does not apply to them.
    apply: Callable[[Grid, int, Shape], Grid | None]
    prior: PriorName | None
    cost: float


def stretch_grid(grid: Grid, shape: Shape) -> Grid:
    """Return `grid` resampled to `shape` by nearest neighbors."""
    rows, columns = ((2 * np.arange(new) + 1) * old // (2 * new) for old, new in zip(grid.shape, shape, strict=True))
    return grid[rows[:, None], columns]


def tile_grid(grid: Grid, shape: Shape) -> Grid:
    return grid[np.arange(shape[0])[:, None] % grid.shape[0], np.arange(shape[1]) % grid.shape[1]]


def _count_block_colors(grid: Grid, shape: Shape) -> np.ndarray:
    """Return the number of cells of each color in each block, where the blocks of `grid` form a table of `shape`."""
    block_indices = stretch_grid(np.arange(shape[0] * shape[1]).reshape(shape), (grid.shape[0], grid.shape[1]))
    keys = (block_indices * PALETTE_SIZE + grid).ravel()
    return np.bincount(keys, minlength=shape[0] * shape[1] * PALETTE_SIZE).reshape(*shape, PALETTE_SIZE)


def _is_multiple(shape: tuple[int, ...], unit: tuple[int, ...]) -> bool:
    return shape[0] % unit[0] == 0 and shape[1] % unit[1] == 0


def _fits_within(shape: tuple[int, ...], outer: tuple[int, ...]) -> bool:
    return shape[0] <= outer[0] and shape[1] <= outer[1]


def _scale_grid(grid: Grid, _background: int, shape: Shape) -> Grid | None:
    return stretch_grid(grid, shape) if _is_multiple(shape, grid.shape) else None


def _scale_within_border(grid: Grid, background: int, shape: Shape) -> Grid | None:
    inner = _scale_grid(grid, background, (shape[0] - 2, shape[1] - 2)) if min(shape) > 2 and grid.size > 1 else None
    return None if inner is None else _align_grid(inner, background, shape, (0.5, 0.5))


def _scale_with_gaps(grid: Grid, background: int, shape: Shape, margin: int) -> Grid | None:
    """Scale `grid` with a line of background between its cells, and `margin` such lines around it."""
    spaced_shape = shape[0] + 1 - 2 * margin, shape[1] + 1 - 2 * margin
    steps = spaced_shape[0] // grid.shape[0], spaced_shape[1] // grid.shape[1]
    if min(steps) < 2 or not _is_multiple(spaced_shape, grid.shape):
        return None
    scaled = stretch_grid(grid, spaced_shape)
    scaled[steps[0] - 1 :: steps[0]] = scaled[:, steps[1] - 1 :: steps[1]] = background
    return np.pad(scaled[:-1, :-1], margin, constant_values=background)


def _spread_grid(grid: Grid, background: int, shape: Shape) -> Grid | None:
    """Return `grid` with equal runs of background between its cells."""
    steps = [max(1, (new - 1) // max(1, old - 1)) for old, new in zip(grid.shape, shape, strict=True)]
    spread = np.full(shape, background)
    if spread[:: steps[0], :: steps[1]].shape != grid.shape:
        return None
    spread[:: steps[0], :: steps[1]] = grid
    return spread


def _scale_interior(grid: Grid, background: int, shape: Shape) -> Grid | None:
    """Scale the interior of `grid`, and keep its border one cell thick."""
    if min(*grid.shape, *shape) < 3 or not _fits_within(grid.shape, shape):
        return None
    rows, columns = (
        np.concatenate(([0], 1 + np.arange(new - 2) * (old - 2) // (new - 2), [old - 1]))
        for old, new in zip(grid.shape, shape, strict=True)
    )
    return grid[rows[:, None], columns]


def _downscale_grid(grid: Grid, background: int, shape: Shape, summary: str, *, is_even: bool) -> Grid | None:
    if not _fits_within(shape, grid.shape) or (is_even and not _is_multiple(grid.shape, shape)):
        return None
    counts = _count_block_colors(grid, shape)
    if summary == "majority":
        return find_majority(counts)
    counts[..., background] = 0
    return np.where(counts.any(2), find_minority(counts) if summary == "rarest color" else counts.argmax(2), background)


def _tile_grid(grid: Grid, background: int, shape: Shape, gap: int = 0) -> Grid | None:
    if not _fits_within(grid.shape, shape) or (
        gap and not _is_multiple((shape[0] + 1, shape[1] + 1), (len(grid) + 1, grid.shape[1] + 1))
    ):
        return None
    return tile_grid(np.pad(grid, (0, gap), constant_values=background) if gap else grid, shape)


def _tile_oriented(grid: Grid, background: int, shape: Shape, pattern: list[list[Transform | None]]) -> Grid | None:
    """Tile with the 2×2 `pattern` of orientations, in which None keeps the orientation."""
    if grid.size == 1 or not _is_multiple(shape, grid.shape):
        return None
    rows = [
        [grid if entry is None else entry.apply(grid, background) for entry in row[: shape[1] // grid.shape[1]]]
        for row in pattern[: shape[0] // grid.shape[0]]
    ]
    if any(tile.shape != grid.shape for row in rows for tile in row):
        return None
    return tile_grid(np.concatenate([np.concatenate(row, 1) for row in rows]), shape)


@cache
def _pad_indices(length: int, before: int, after: int, mode: Any) -> np.ndarray:
    return np.pad(np.arange(length), (before, after), mode)


def _align_grid(
    grid: Grid, background: int, shape: Shape, alignment: tuple[float, float], mode: str = "constant"
) -> Grid | None:
    """Pad or crop `grid` to `shape`. `mode` is a mode of `numpy.pad`."""
    if mode != "constant" and (grid.size == 1 or not _fits_within(grid.shape, shape)):
        return None
    top, left = (fraction * (new - old) for fraction, old, new in zip(alignment, grid.shape, shape, strict=True))
    if top % 1 or left % 1:
        return None
    top, left = int(top), int(left)
    if mode != "constant":
        rows, columns = (
            _pad_indices(old, before, new - old - before, mode)
            for before, old, new in zip((top, left), grid.shape, shape, strict=True)
        )
        return grid[rows[:, None], columns]
    result = np.full(shape, background)
    window = grid[max(-top, 0) : shape[0] - top, max(-left, 0) : shape[1] - left]
    result[max(top, 0) : top + grid.shape[0], max(left, 0) : left + grid.shape[1]] = window
    return result


def _extend_periods(grid: Grid, _background: int, shape: Shape) -> Grid | None:
    if not _fits_within(grid.shape, shape):
        return None
    return tile_grid(grid[: find_row_period(grid), : find_row_period(grid.T)], shape)


def _extend_translation(grid: Grid, background: int, shape: Shape) -> Grid | None:
    """Continue `grid` along the translation that maps the most foreground onto itself, and has no mismatch."""
    height, width = grid.shape
    if not _fits_within(grid.shape, shape) or grid.size < 9:
        return None
    best_count, best_step = 1, None
    for down, right in product(
        range(1, min(height, MAX_TRANSLATION + 1)), range(-MAX_TRANSLATION, MAX_TRANSLATION + 1)
    ):
        if abs(right) < width:
            origin = grid[:-down, max(-right, 0) : width - max(right, 0)]
            if origin.tobytes() == grid[down:, max(right, 0) : width - max(-right, 0)].tobytes():
                count = int((origin != background).sum())
                best_count, best_step = (count, (down, right)) if count > best_count else (best_count, best_step)
    if best_step is None:
        return None
    rows, columns = np.indices(shape)
    steps = np.array(sorted(range(-MAX_SIDE, MAX_SIDE), key=abs))[:, None, None]
    images = sample_cells(grid, rows + steps * best_step[0], columns + steps * best_step[1])
    extended = overlay_grids(images, UNDEFINED)
    return np.where(extended == UNDEFINED, background, extended)


def _overlay_corners(grid: Grid, background: int, shape: Shape, *, is_folded: bool) -> Grid | None:
    """Overlay the four corners of `grid`, each mirrored onto the top left one if `is_folded`."""
    if not _fits_within(shape, grid.shape):
        return None
    corners = [image[: shape[0], : shape[1]] for image in list_orientations(grid)[:4]]
    if not is_folded:
        corners = [list_orientations(corner)[index] for index, corner in enumerate(corners)]
    indices = [
        down + across
        for down in (0, 2)[: 1 + (shape[0] < grid.shape[0])]
        for across in (0, 1)[: 1 + (shape[1] < grid.shape[1])]
    ]
    return overlay_grids(np.array(corners)[indices], background)


def _multiply_grid(grid: Grid, background: int, shape: Shape, condition: str) -> Grid | None:
    """Return the Kronecker product that has a copy of `grid` for each of its cells that meets `condition`."""
    if shape != (grid.shape[0] ** 2, grid.shape[1] ** 2):
        return None
    counts = np.bincount(grid.ravel())
    mask = {
        "foreground": grid != background,
        "background": grid == background,
        "most frequent color": grid == find_majority(counts),
        "rarest color": grid == find_minority(counts),
    }[condition]
    return np.where(stretch_grid(mask, shape), tile_grid(grid, shape), background)


def _draw_rings(grid: Grid, _background: int, shape: Shape) -> Grid | None:
    """Return concentric rings that have the colors of the one-line `grid`, from the outside in."""
    if grid.shape[0] > 1 or grid.size < 2 or (min(shape) + 1) // 2 != grid.size:
        return None
    rows, columns = (np.minimum(np.arange(side), np.arange(side)[::-1]) for side in shape)
    return grid[0, np.minimum(rows[:, None], columns)]


def _reflow_grid(grid: Grid, background: int, shape: Shape, *, by_columns: bool, serpentine: bool) -> Grid | None:
    """Return the foreground cells of `grid` in sequence, written row by row."""
    lines = grid.T if by_columns else grid
    colors = lines[lines != background]
    if len(colors) > shape[0] * shape[1]:
        return None
    result = np.full(shape, background)
    result.flat[: len(colors)] = colors
    if serpentine:
        result[1::2] = result[1::2, ::-1]
    return result


def _list_oriented_tilings() -> Iterator[Resizer]:
    left_right, top_bottom, half_turn, _, counterclockwise, clockwise, _ = ORIENTATIONS
    flips = [None, left_right, top_bottom, half_turn]
    flip_names = ["unchanged", "flipped left to right", "flipped top to bottom", "rotated by 180°"]
    for orientation in ORIENTATIONS:
        apply = partial(_tile_oriented, pattern=[[orientation] * 2] * 2)
        yield Resizer(f"{orientation.template} and tiled", apply, "symmetry", orientation.cost)
    # The indices of `flips` compose by exclusive or.
    for first, across, down in product(range(4), repeat=3):
        if across or down:
            pattern = [[flips[first], flips[first ^ across]], [flips[first ^ down], flips[first ^ across ^ down]]]
            name = f"{{}} tiled: {flip_names[first]}, then {flip_names[across]} across and {flip_names[down]} down"
            cost = 2 + 1.5 * (first > 0) + 2 * (across != 1) + 2 * (down != 2)
            yield Resizer(name, partial(_tile_oriented, pattern=pattern), "symmetry", cost)
    for name, turns, cost in (
        ("clockwise", [None, clockwise, half_turn, counterclockwise], 3),
        ("counterclockwise", [None, counterclockwise, half_turn, clockwise], 4),
    ):
        for start in range(4):
            a, b, c, d = turns[start:] + turns[:start]
            apply = partial(_tile_oriented, pattern=[[a, b], [d, c]])
            yield Resizer(f"{{}} tiled with {name} turns, from turn {start}", apply, "symmetry", cost + 2 * (start > 0))


def _list_resizers() -> Iterator[Resizer]:
    yield Resizer("{} scaled", _scale_grid, None, 0.5)
    yield Resizer("{} tiled", _tile_grid, None, 0.7)
    yield Resizer("{} tiled with gaps", partial(_tile_grid, gap=1), None, 3)
    yield Resizer("{} scaled within a border", _scale_within_border, None, 3)
    yield Resizer("{} scaled with gaps", partial(_scale_with_gaps, margin=0), None, 3)
    yield Resizer("{} scaled with gaps and a border", partial(_scale_with_gaps, margin=1), None, 3.5)
    yield Resizer("{} spread out", _spread_grid, None, 4)
    yield Resizer("{} with its interior scaled", _scale_interior, None, 4)
    yield Resizer("{} extended periodically", _extend_periods, "symmetry", 2)
    yield Resizer("the colors of {} as rings", _draw_rings, "topology", 2)
    yield Resizer("{} extended diagonally", _extend_translation, "symmetry", 5)
    yield Resizer("the overlay of the corners of {}", partial(_overlay_corners, is_folded=False), "position", 4)
    yield Resizer("{} folded", partial(_overlay_corners, is_folded=True), "symmetry", 3)
    yield from _list_oriented_tilings()
    for summary, cost in (("majority", 2), ("foreground", 2.5), ("rarest color", 4)):
        for is_even in (True, False):
            name = f"{{}} downscaled {'' if is_even else 'unevenly '}by {summary}"
            yield Resizer(
                name, partial(_downscale_grid, summary=summary, is_even=is_even), "local", cost + 3 * (not is_even)
            )
    for name, alignment in ALIGNMENTS.items():
        cost = 2.5 if any(alignment) else 2
        yield Resizer(f"{{}} aligned at the {name}", partial(_align_grid, alignment=alignment), None, cost)
        for mode, verb in (
            ("edge", "extended"),
            ("reflect", "reflected"),
            ("symmetric", "mirrored"),
            ("wrap", "wrapped"),
        ):
            apply = partial(_align_grid, alignment=alignment, mode=mode)
            yield Resizer(f"{{}} {verb} outwards from the {name}", apply, "symmetry", cost + 2)
    for condition, cost in (("foreground", 1), ("background", 2), ("most frequent color", 2), ("rarest color", 2)):
        yield Resizer(
            f"{{}} copied to each cell of its {condition}",
            partial(_multiply_grid, condition=condition),
            "symmetry",
            cost,
        )
    for by_columns, serpentine in product((False, True), repeat=2):
        name = f"the cells of {{}} by {'columns' if by_columns else 'rows'}{', in alternate directions' * serpentine}"
        apply = partial(_reflow_grid, by_columns=by_columns, serpentine=serpentine)
        yield Resizer(name, apply, "counting", 4 + by_columns + 2 * serpentine)


RESIZERS = tuple(_list_resizers())
