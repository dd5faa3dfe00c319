"""The continuation and denoising of periodic patterns."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from engine.arc.features.arrays import PALETTE_SIZE, find_majority, has_frame
from engine.arc.features.geometry import Sprite, correlate_planes, draw_sprites
from engine.arc.features.scene import Scene
from engine.arc.features.types import UNDEFINED, Feature, Layer
from engine.arc.tasks import MAX_SIDE

MAX_OBJECT_COUNT = 6
MIN_PERIODIC_AREA = 12
MAX_LATTICE_AREA = 16
MAX_SPRITE_SIZE = 80


def find_periods(patch: np.ndarray, *, exact: bool) -> list[tuple[int, int]]:
    """Return up to two independent translations that map the defined cells of `patch` to equal colors.

    Unless `exact` is true, a minority of the cells may differ.
    """
    height, width = patch.shape
    is_known = patch >= 0
    counts = np.bincount(patch[is_known], minlength=1)
    colors = np.flatnonzero(counts)
    if len(colors) < 2:
        return []
    planes = patch == colors[:, None, None]
    matches = correlate_planes(planes, planes, np.ones(len(colors)))
    overlaps = correlate_planes(is_known[None], is_known[None], np.ones(1))
    expected_agreement = ((counts / counts.sum()) ** 2).sum()
    agreement = (matches - expected_agreement * overlaps) / ((1 - expected_agreement) * np.maximum(overlaps, 1))
    if exact:
        rare_planes = planes[colors != counts.argmax()]
        scores = np.where(matches == overlaps, correlate_planes(rare_planes, rare_planes, np.ones(len(rare_planes))), 0)
    else:
        scores = np.where((agreement > 0.3) & (overlaps > 0.3 * counts.sum()), agreement * overlaps**0.15, 0)
    scores.ravel()[: scores.size // 2 + 1] = 0
    rows, columns = np.indices(scores.shape) - np.array([height - 1, width - 1])[:, None, None]
    periods: list[tuple[int, int]] = []
    while len(periods) < 2 and scores.max() > 0:
        row, column = int(rows.flat[scores.argmax()]), int(columns.flat[scores.argmax()])
        periods.append((row, column))
        scores = np.where((rows * column == columns * row) | (scores < (0 if exact else 0.8) * scores.max()), 0, scores)
    return periods


def fold_periods(patch: np.ndarray, periods: list[tuple[int, int]]) -> np.ndarray:
    """Return the most frequent defined color among the cells that differ from each cell by multiples of `periods`."""
    if not periods:
        return np.full(patch.shape, UNDEFINED)
    rows, columns = np.indices(patch.shape)
    (row_step, column_step), *others = periods
    across = rows * column_step - columns * row_step
    if others:
        area = abs(others[0][0] * column_step - others[0][1] * row_step)
        keys = across % area * area + (rows * others[0][1] - columns * others[0][0]) % area
    else:
        length = row_step**2 + column_step**2
        keys = across * length + (rows * row_step + columns * column_step) % length
    classes = np.unique(keys, return_inverse=True)[1]
    counts = np.bincount((classes * PALETTE_SIZE + patch)[patch >= 0], minlength=(classes.max() + 1) * PALETTE_SIZE)
    return find_majority(counts.reshape(-1, PALETTE_SIZE))[classes]


@cache
def _list_small_lattices() -> tuple[list[list[tuple[int, int]]], np.ndarray]:
    """Return the periods of each lattice up to `MAX_LATTICE_AREA` by area, and which offsets it contains."""
    lattices = [
        [(height, shift), (0, area // height)]
        for area in range(2, MAX_LATTICE_AREA + 1)
        for height in range(1, area + 1)
        if area % height == 0
        for shift in range(area // height)
    ]
    rows, columns = np.indices((2 * MAX_SIDE - 1, 2 * MAX_SIDE - 1)) - (MAX_SIDE - 1)
    masks = [
        (rows % height == 0) & ((columns - rows // height * shift) % width == 0)
        for (height, shift), (_, width) in lattices
    ]
    return lattices, np.packbits(np.reshape(masks, (len(masks), -1)), 1)


def find_smallest_lattice(colors: np.ndarray) -> list[tuple[int, int]]:
    """Return the periods of the smallest lattice that maps no defined cell of `colors` to another color, if any."""
    palette = np.unique(colors[colors >= 0])
    planes = np.concatenate((colors == palette[:, None, None], [colors >= 0]))
    conflicts = correlate_planes(planes, planes, np.array([-1] * len(palette) + [1])) > 0
    lattices, masks = _list_small_lattices()
    conflicts = np.pad(conflicts, [(MAX_SIDE - length,) * 2 for length in colors.shape])
    is_valid = ~(masks & np.packbits(conflicts)).any(1)
    return lattices[is_valid.argmax()] if is_valid.any() else []


def _continue_sprite(sprite: Sprite, distance: int) -> Sprite:
    """Return `sprite` repeated both ways over `distance` cells, by the step that maps most of its cells to others."""
    if not 1 < len(sprite.colors) <= MAX_SPRITE_SIZE:
        return sprite
    first, second = np.nonzero(np.triu(sprite.colors[:, None] == sprite.colors, 1))
    if not len(first):
        return sprite
    steps = sprite.points[second] - sprite.points[first]
    keys = steps @ (2 * MAX_SIDE, 1)
    step = steps[(np.bincount(keys)[keys] + abs(steps).sum(1) / (2 * MAX_SIDE)).argmax()]
    count = distance // abs(step).max()
    return sprite.translate_by(-(count + 1) * step).repeat_along(step, 2 * count + 1)


def compute_periodic_patterns(scene: Scene) -> Iterator[Feature]:
    grid = scene.grid
    if not scene.colors:
        return
    yield Layer("the denoised periodic pattern", fold_periods(grid, find_periods(grid, exact=False)), 3)
    content = np.full(grid.shape, UNDEFINED)
    content[scene.content.boxes[0]] = grid[scene.content.boxes[0]]
    layer = fold_periods(content, find_periods(grid[scene.content.boxes[0]], exact=True))
    yield Layer("the periodic continuation of the foreground's box", layer, 3)
    colors = scene.foreground_colors
    yield Layer(
        "the periodic continuation of the foreground", fold_periods(colors, find_periods(colors, exact=True)), 3
    )
    yield Layer("the smallest tiling that has the foreground", fold_periods(colors, find_smallest_lattice(colors)), 4)
    rows, columns = scene.coordinates
    patch, (top, left) = grid[scene.content.boxes[0]], scene.content.bounds[:2, 0]
    yield Layer(
        "the tiling with the foreground's box",
        patch[(rows - top) % patch.shape[0], (columns - left) % patch.shape[1]],
        4,
    )
    for noun, groups in (("each cluster", scene.clusters), ("each color", scene.color_groups)):
        copies = [_continue_sprite(sprite, max(grid.shape)) for sprite in groups.sprites[-MAX_OBJECT_COUNT:]]
        yield Layer(f"the repetition of {noun} by its own step", draw_sprites(grid.shape, copies), 4)
    objects = scene.objects
    denoised = np.full(grid.shape, UNDEFINED)
    for index in objects.size_order[:MAX_OBJECT_COUNT]:
        if objects.sizes[index] >= MIN_PERIODIC_AREA:
            box = objects.boxes[index]
            margin = int(has_frame(grid[box]))
            row_span, column_span = (slice(span.start + margin, span.stop - margin) for span in box)
            box = row_span, column_span
            denoised[box] = fold_periods(grid[box], find_periods(grid[box], exact=False))
    yield Layer("the denoised periodic pattern of its object", denoised, 4)


def continue_sequence(line: bytes, background: int) -> list[int] | None:
    """Return the periodic continuation of the part of `line` from its first to its last foreground cell."""
    blank = bytes([background])
    segment = line.strip(blank)
    if len(segment) < 2:
        return None
    start = len(line) - len(line.lstrip(blank))
    period = next(length for length in range(1, len(segment) + 1) if segment.startswith(segment[length:]))
    if period == len(segment) and blank in segment and len(segment.replace(blank, b"")) == 2:
        segment += segment[1:-1]
        period = len(segment)
    return [segment[(index - start) % period] for index in range(len(line))]


def denoise_rows(grid: np.ndarray) -> np.ndarray:
    """Return each row's best periodic approximation, which minimizes the period plus twice the number of errors."""
    height, width = grid.shape
    best_rows, best_costs = grid.copy(), np.full(height, float(width))
    for period in range(1, min(width // 2, 8) + 1):
        phases = np.arange(width) % period
        keys = (np.arange(height)[:, None] * period + phases) * PALETTE_SIZE + grid
        counts = np.bincount(keys.ravel(), minlength=height * period * PALETTE_SIZE)
        rows = counts.reshape(height, period, PALETTE_SIZE).argmax(2)[:, phases]
        costs = period + 2 * (rows != grid).sum(1)
        best_rows[costs < best_costs] = rows[costs < best_costs]
        best_costs = np.minimum(best_costs, costs)
    return best_rows


def compute_line_sequences(scene: Scene) -> Iterator[Feature]:
    layers = []
    for name, axes in (("row", (0, 1)), ("column", (1, 0))):
        lines = scene.grid.transpose(axes)
        blank = [UNDEFINED] * lines.shape[1]
        continued = [continue_sequence(bytes(line), scene.background) or blank for line in lines.tolist()]
        layers.append(np.array(continued).transpose(axes))
        yield Layer(f"the periodic continuation of its {name}", layers[-1], 3)
        yield Layer(f"the denoised periodic pattern of its {name}", denoise_rows(lines).transpose(axes), 5)
    rows, columns = scene.coordinates
    is_row_denser = scene.foreground.sum(1)[rows] >= scene.foreground.sum(0)[columns]
    yield Layer("the periodic continuation of its fuller line", np.where(is_row_denser, *layers), 4)
