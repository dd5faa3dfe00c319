"""Array operations that several feature families share."""

from collections.abc import Iterable
from functools import lru_cache, reduce

import numpy as np

from engine.arc.features.types import UNDEFINED

PALETTE_SIZE = 10
FOUR_CONNECTED = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], bool)
EIGHT_CONNECTED = np.ones((3, 3), bool)
# Row and column steps. Directions `index` and `index ^ 1` are opposite, and the first four are orthogonal.
DIRECTIONS = ((-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (1, 1), (-1, 1), (1, -1))
DIRECTION_NAMES = (
    "above",
    "below",
    "to the left",
    "to the right",
    "to the upper left",
    "to the lower right",
    "to the upper right",
    "to the lower left",
)
# The two orthogonal components of each diagonal direction.
VERTICAL_COMPONENTS, HORIZONTAL_COMPONENTS = [0, 1, 0, 1], [2, 3, 3, 2]
# The axis of directions `2 * index` and `2 * index + 1`.
AXIS_NAMES = ("column", "row", "diagonal", "antidiagonal")
# The orientations that `list_orientations` returns.
ORIENTATION_NAMES = (
    "copy",
    "left-right mirror image",
    "top-bottom mirror image",
    "half turn",
    "diagonal mirror image",
    "clockwise turn",
    "counterclockwise turn",
    "antidiagonal mirror image",
)


def find_majority(counts: np.ndarray) -> np.ndarray:
    """Return the index of the largest count along the last axis, or `UNDEFINED` where all counts are 0."""
    return np.where(counts.any(-1), counts.argmax(-1), UNDEFINED)


def find_minority(counts: np.ndarray) -> np.ndarray:
    """Return the index of the smallest positive count along the last axis, or `UNDEFINED` where there is none.

    A tie resolves to the last index, so that two equally frequent colors are the majority and the minority.
    """
    reversed_counts = np.where(counts > 0, counts, np.iinfo(np.int32).max)[..., ::-1]
    return np.where(counts.any(-1), counts.shape[-1] - 1 - reversed_counts.argmin(-1), UNDEFINED)


def encode_one_hot(colors: np.ndarray) -> np.ndarray:
    """Return a Boolean array with a last axis for the colors, which is all false where `colors` is `UNDEFINED`."""
    return colors[..., None] == np.arange(PALETTE_SIZE)


def mask_values(mask: np.ndarray, values: np.ndarray | int) -> np.ndarray:
    """Return `values` where `mask` is true, and `UNDEFINED` elsewhere."""
    return np.where(mask, values, UNDEFINED)


def merge_layers(layers: Iterable[np.ndarray]) -> np.ndarray:
    """Return the first defined value of `layers` at each cell."""
    return reduce(lambda first, second: np.where(first >= 0, first, second), layers)


def gather_values(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Return `values` at the flat `indices`, and `UNDEFINED` where an index is `UNDEFINED`."""
    return np.concatenate((values.ravel(), [UNDEFINED]))[indices]


def sample_cells(values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return `values[rows, columns]`, and `UNDEFINED` where a position is outside `values`."""
    height, width = values.shape
    is_inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    return gather_values(values, mask_values(is_inside, rows * width + columns))


@lru_cache(256)
def get_coordinates(shape: tuple[int, ...]) -> np.ndarray:
    """Return the row index and the column index of each cell, read-only."""
    coordinates = np.indices(shape)
    coordinates.flags.writeable = False
    return coordinates


@lru_cache(256)
def _get_neighbor_indices(shape: tuple[int, ...], distance: int) -> np.ndarray:
    rows, columns = get_coordinates(shape)
    row_steps, column_steps = distance * np.array(DIRECTIONS).T[..., None, None]
    return sample_cells(rows * shape[1] + columns, rows + row_steps, columns + column_steps)


def stack_neighbors(values: np.ndarray, distance: int = 1) -> np.ndarray:
    """Return the value `distance` steps from each cell, with a first axis for `DIRECTIONS`."""
    return gather_values(values, _get_neighbor_indices(values.shape, distance))


@lru_cache(256)
def _get_line_indices(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return the flat cell indices along every line in each of `DIRECTIONS`, and each cell's flat position in them.

    A line starts with `UNDEFINED` and runs against its direction.
    """
    rows, columns = get_coordinates(shape)
    side = max(shape)
    lines = np.full((len(DIRECTIONS), 2 * side, side + 1), UNDEFINED)
    positions = []
    for index, (row_step, column_step) in enumerate(DIRECTIONS):
        line = rows * column_step - columns * row_step
        offset = -rows * row_step if row_step else -columns * column_step
        position = (np.full(shape, index), line - line.min(), offset - offset.min() + 1)
        lines[position] = rows * shape[1] + columns
        positions.append(np.ravel_multi_index(position, lines.shape))
    return lines, np.array(positions)


def cast_rays(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the flat index of the nearest other cell of `mask` in each of `DIRECTIONS`, and its distance in steps.

    `mask` is one grid, or a grid for each direction. Both results are `UNDEFINED` where a ray hits no cell.
    """
    lines, positions = _get_line_indices(mask.shape[-2:])
    hits = np.zeros(lines.size, np.int64)
    hits[positions] = positions * mask
    nearest = np.maximum.accumulate(hits.reshape(lines.shape), -1).ravel()[positions - 1]
    return lines.ravel()[nearest], mask_values(nearest > 0, positions - nearest)


def rank_values(values: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """Return the number of distinct smaller `values` for each entry, among the entries of the same group."""
    if groups is None:
        return np.unique(values, return_inverse=True)[1]
    ranks = rank_values(groups * (len(values) + 1) + rank_values(values))
    first_ranks = np.full(groups.max(initial=0) + 1, len(values))
    np.minimum.at(first_ranks, groups, ranks)
    return ranks - first_ranks[groups]


def list_orientations(patch: np.ndarray) -> list[np.ndarray]:
    """Return the eight rotations and reflections of `patch`, starting with `patch` itself."""
    return [view for base in (patch, patch.T) for view in (base, base[:, ::-1], base[::-1], base[::-1, ::-1])]


def has_frame(patch: np.ndarray) -> bool:
    """Return whether `patch` has a single-colored outline around other cells."""
    return min(patch.shape) > 2 and not np.ptp(np.concatenate((patch[0], patch[-1], patch[:, 0], patch[:, -1])))


def find_distinct_orientations(patch: np.ndarray) -> dict[int, np.ndarray]:
    """Return the entries of `list_orientations(patch)` that differ from all earlier ones, by index."""
    distinct: dict[tuple, tuple[int, np.ndarray]] = {}
    for orientation, view in enumerate(list_orientations(patch)):
        distinct.setdefault((view.shape, view.tobytes()), (orientation, view))
    return dict(distinct.values())


def select_nearest(colors: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Return the defined entry of `colors` that has the smallest of `distances`, along the first axis."""
    keys = np.where(colors >= 0, distances * PALETTE_SIZE + colors, 10**6).min(0)
    return mask_values(keys < 10**6, keys % PALETTE_SIZE)


def find_group_colors(groups: np.ndarray, colors: np.ndarray) -> np.ndarray:
    """Return the most frequent defined entry of `colors` among the entries that have the same value in `groups`."""
    groups = groups - groups.min(initial=0)
    keys = (groups * PALETTE_SIZE + colors)[colors >= 0]
    counts = np.bincount(keys, minlength=(groups.max(initial=0) + 1) * PALETTE_SIZE)
    return find_majority(counts.reshape(-1, PALETTE_SIZE))[groups]


def find_direction(vector: np.ndarray) -> int | None:
    """Return the index of the entry of `DIRECTIONS` that is closest to `vector`, or None for a zero vector."""
    row, column = vector.tolist()
    length = max(abs(row), abs(column))
    if length < 1e-6:
        return None
    return DIRECTIONS.index((round(row / length / 1.4), round(column / length / 1.4)))
