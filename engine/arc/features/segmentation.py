"""A partition of a grid's cells into objects, with each object's measurements as arrays."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import ndimage

from engine.arc.features.arrays import (
    EIGHT_CONNECTED,
    FOUR_CONNECTED,
    PALETTE_SIZE,
    find_majority,
    find_minority,
    gather_values,
    get_coordinates,
    list_orientations,
    mask_values,
)
from engine.arc.features.geometry import Sprite
from engine.arc.features.types import UNDEFINED
from engine.arc.tasks import Grid

type Box = tuple[slice, slice]


@dataclass(eq=False)
class Segmentation:
    """The objects of `grid`. Every per-object array has `count` entries, and object `index` has label `index + 1`."""

    grid: Grid
    # 0 for a cell that belongs to no object.
    labels: np.ndarray
    count: int

    def broadcast_values(self, values: np.ndarray | list, fill: int = UNDEFINED) -> np.ndarray:
        """Return a grid that has `values[index]` at the cells of each object, and `fill` elsewhere."""
        return np.concatenate(([fill], values)).astype(np.int64)[self.labels]

    def broadcast_flags(self, values: np.ndarray | list) -> np.ndarray:
        """Return a Boolean grid that is true at the cells of each object for which `values[index]` is true."""
        return self.broadcast_values(values, 0) > 0

    @cached_property
    def boxes(self) -> list[Box]:
        return ndimage.find_objects(self.labels, self.count) if self.count else []

    @cached_property
    def bounds(self) -> np.ndarray:
        """The rows top, left, bottom and right, of which the last two are exclusive."""
        corners = [(rows.start, columns.start, rows.stop, columns.stop) for rows, columns in self.boxes]
        return np.array(corners, np.int64).reshape(-1, 4).T

    @cached_property
    def heights(self) -> np.ndarray:
        return self.bounds[2] - self.bounds[0]

    @cached_property
    def widths(self) -> np.ndarray:
        return self.bounds[3] - self.bounds[1]

    @cached_property
    def color_counts(self) -> np.ndarray:
        """The number of cells of each color, with a row for each object."""
        return self.count_colors(self.grid)

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.color_counts.sum(1)

    @cached_property
    def majority_colors(self) -> np.ndarray:
        return find_majority(self.color_counts)

    @cached_property
    def minority_colors(self) -> np.ndarray:
        return find_minority(self.color_counts)

    @cached_property
    def masks(self) -> list[np.ndarray]:
        """Each object's cells within its box."""
        return [self.labels[box] == index + 1 for index, box in enumerate(self.boxes)]

    @cached_property
    def patches(self) -> list[np.ndarray]:
        """Each object's colors within its box, and `UNDEFINED` at the box's other cells."""
        grid = self.grid.astype(np.int64)
        return [np.where(mask, grid[box], UNDEFINED) for box, mask in zip(self.boxes, self.masks, strict=True)]

    @cached_property
    def sprites(self) -> list[Sprite]:
        cells = np.argsort(self.labels.ravel(), stable=True)
        points, colors = np.column_stack(np.unravel_index(cells, self.grid.shape)), self.grid.ravel()[cells]
        starts = np.bincount(self.labels.ravel(), minlength=self.count + 1).cumsum().tolist()
        return [Sprite(points[start:stop], colors[start:stop]) for start, stop in pairwise(starts)]

    @cached_property
    def first_cells(self) -> np.ndarray:
        """The row and column of each object's first cell in row-major order."""
        return np.array([sprite.points[0] for sprite in self.sprites]).reshape(-1, 2)

    @cached_property
    def size_order(self) -> list[int]:
        """The object indices, from the largest object to the smallest."""
        return np.argsort(-self.sizes, stable=True).tolist()

    @cached_property
    def shape_ids(self) -> np.ndarray:
        """An integer for each object, which is equal for objects that have equal masks."""
        return assign_ids([encode_mask(mask) for mask in self.masks])

    @cached_property
    def patch_ids(self) -> np.ndarray:
        """An integer for each object, which is equal for objects that have equal masks and colors."""
        return assign_ids([(patch.shape, patch.tobytes()) for patch in self.patches])

    @cached_property
    def is_rectangle(self) -> np.ndarray:
        return self.sizes == self.heights * self.widths

    @cached_property
    def touches_border(self) -> np.ndarray:
        top, left, bottom, right = self.bounds
        return (top == 0) | (left == 0) | (bottom == self.grid.shape[0]) | (right == self.grid.shape[1])

    @cached_property
    def canonical_shapes(self) -> list[bytes]:
        """A key for each object, which is equal for masks that are rotations or reflections of each other."""
        examples = dict(zip(self.shape_ids.tolist(), self.masks, strict=True))
        keys = {shape_id: min(map(encode_mask, list_orientations(mask))) for shape_id, mask in examples.items()}
        return [keys[shape_id] for shape_id in self.shape_ids.tolist()]

    @cached_property
    def box_owners(self) -> np.ndarray:
        """The index of the object with the smallest box that contains each cell, or `UNDEFINED`."""
        owners = np.full(self.grid.shape, UNDEFINED)
        for index in np.argsort(-self.heights * self.widths, stable=True).tolist():
            owners[self.boxes[index]] = index
        return owners

    @cached_property
    def nearest_owners(self) -> np.ndarray:
        """The index of the object nearest to each cell, or `UNDEFINED` if there are no objects."""
        if not self.count:
            return self.labels - 1
        cells = ndimage.distance_transform_edt(self.labels == 0, return_distances=False, return_indices=True)
        return self.labels[tuple(cells)] - 1

    def list_largest_sprites(self, max_count: int, min_size: int = 2) -> list[Sprite]:
        """Return up to `max_count` of the objects that have at least `min_size` cells, from the largest."""
        return [self.sprites[index] for index in self.size_order[:max_count] if self.sizes[index] >= min_size]

    def measure_margins(self, owners: np.ndarray) -> np.ndarray:
        """Return each cell's distance to the top, bottom, left and right of the box of the object in `owners`."""
        rows, columns = get_coordinates(self.grid.shape)
        top, left, bottom, right = (gather_values(bound, owners) for bound in self.bounds)
        return mask_values(owners >= 0, np.array([rows - top, bottom - 1 - rows, columns - left, right - 1 - columns]))

    def count_colors(self, colors: np.ndarray) -> np.ndarray:
        """Return how often each color occurs at each object's cells in `colors`, a grid or a stack of grids."""
        keys = (self.labels * PALETTE_SIZE + colors)[colors >= 0]
        return np.bincount(keys, minlength=(self.count + 1) * PALETTE_SIZE).reshape(-1, PALETTE_SIZE)[1:]

    def count_cells(self, mask: np.ndarray) -> np.ndarray:
        """Return the number of each object's cells at which `mask` is true."""
        return np.bincount(self.labels[mask], minlength=self.count + 1)[1:]


def encode_mask(mask: np.ndarray) -> bytes:
    return bytes(mask.shape) + mask.tobytes()


def assign_ids(keys: list) -> np.ndarray:
    """Return consecutive integers from 0 that are equal where `keys` are equal."""
    ids: dict[object, int] = {}
    return np.array([ids.setdefault(key, len(ids)) for key in keys], np.int64)


def segment_mask(grid: Grid, mask: np.ndarray, *, diagonal: bool) -> Segmentation:
    """Return the connected components of `mask`, whatever their colors. `diagonal` selects 8-connectivity."""
    labels, count = ndimage.label(mask, EIGHT_CONNECTED if diagonal else FOUR_CONNECTED)
    return Segmentation(grid, labels.astype(np.int64), count)


def segment_by_color(grid: Grid, mask: np.ndarray, *, diagonal: bool) -> Segmentation:
    """Return the single-colored connected components of `mask`. `diagonal` selects 8-connectivity."""
    structure = np.zeros((3, 3, 3), bool)
    structure[1] = EIGHT_CONNECTED if diagonal else FOUR_CONNECTED
    labels, count = ndimage.label((grid == np.unique(grid)[:, None, None]) & mask, structure)
    return Segmentation(grid, labels.sum(0, dtype=np.int64), count)


def hash_key(key: bytes) -> int:
    """Return a non-negative 15-bit hash of `key` that is equal in every process."""
    return zlib.crc32(key) & 0x7FFF


def count_holes(objects: Segmentation) -> np.ndarray:
    """Return the number of 4-connected areas that each object encloses, from its Euler number."""
    labels = np.pad(objects.labels, 1)
    corners = np.array([labels[:-1, :-1], labels[:-1, 1:], labels[1:, 1:], labels[1:, :-1]])
    match_counts = (corners[:, None] == corners).sum(0)
    is_diagonal = (match_counts == 2) & (corners == corners[[2, 3, 0, 1]])
    weights = (match_counts == 1) - (match_counts == 3) / 3 - is_diagonal
    euler_numbers = np.bincount(corners.ravel(), weights.ravel(), objects.count + 1)[1:] / 4
    return 1 - np.rint(euler_numbers).astype(np.int64)


def measure_box_gaps(objects: Segmentation) -> tuple[np.ndarray, np.ndarray]:
    """Return the number of rows and of columns between each two boxes, which is negative where they overlap."""
    top, left, bottom, right = objects.bounds
    return np.maximum(top[:, None] - bottom, top - bottom[:, None]), np.maximum(
        left[:, None] - right, left - right[:, None]
    )
