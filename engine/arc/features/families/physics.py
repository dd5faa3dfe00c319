"""The results of moving cells and objects."""

from collections.abc import Iterator

import numpy as np

from engine.arc.features.arrays import DIRECTIONS, find_direction, stack_neighbors
from engine.arc.features.scene import Scene
from engine.arc.features.segmentation import Segmentation, measure_box_gaps
from engine.arc.features.types import Feature, Layer
from engine.arc.tasks import MAX_SIDE

MOVEMENT_NAMES = ("up", "down", "left", "right", "up and left", "down and right", "up and right", "down and left")
MAX_OBJECT_COUNT = 40
STEPS = np.array(DIRECTIONS)


def compute_gravity(scene: Scene) -> Iterator[Feature]:
    for index, name in enumerate(MOVEMENT_NAMES[:4]):
        order = np.argsort(scene.foreground if index % 2 else ~scene.foreground, index // 2, stable=True)
        yield Layer(f"the grid after its cells fall {name}", np.take_along_axis(scene.grid, order, index // 2), 2)
        if len(scene.colors) > 1:
            layer = _drop_cells(scene, scene.grid == scene.pieces.majority_colors[scene.pieces.size_order[0]], index)
            yield Layer(f"the grid after its cells fall {name} onto the largest piece's color", layer, 4)


def _drop_cells(scene: Scene, is_fixed: np.ndarray, direction: int) -> np.ndarray:
    """Return the grid after the foreground cells outside `is_fixed` fall in `direction` as far as they can."""
    axis = direction // 2
    is_last = scene.foreground if direction % 2 else ~scene.foreground
    keys = 3 * is_fixed.cumsum(axis) + ~is_fixed * (1 + is_last)
    return np.take_along_axis(scene.grid, np.argsort(keys, axis, stable=True), axis)


def compute_shifts(scene: Scene) -> Iterator[Feature]:
    """Yield translations of the whole grid by a count, and cyclic translations by one cell."""
    if not scene.colors:
        return
    count = int(scene.color_counts[scene.colors[-1]])
    for name, colors in zip(MOVEMENT_NAMES, stack_neighbors(scene.grid, -min(count, MAX_SIDE)), strict=True):
        yield Layer(f"the grid moved {name} by the number of cells of the rarest color", colors, 6)
    for name, step in zip(MOVEMENT_NAMES[:4], DIRECTIONS, strict=False):
        yield Layer(f"the grid rolled {name}", np.roll(scene.grid, step, (0, 1)), 5)


class Board:
    """Rigid objects as bit masks, for collision tests."""

    def __init__(self, scene: Scene, objects: Segmentation) -> None:
        self.scene = scene
        self.points = np.nonzero(objects.labels)
        self.owners = objects.labels[self.points] - 1
        labels = np.pad(objects.labels, 1, constant_values=-1)
        self.stride = labels.shape[1]
        self.border, *self.masks = (
            int.from_bytes(np.packbits(labels == label, bitorder="little").tobytes(), "little")
            for label in (-1, *range(1, objects.count + 1))
        )

    def draw_objects(self, offsets: np.ndarray) -> np.ndarray:
        """Return the grid with each object translated by its row of `offsets`. Moved objects cover the others."""
        if not offsets.any():
            return self.scene.grid
        offsets, rows, columns = offsets[self.owners], *self.points
        is_moved = offsets.any(1)
        height, width = self.scene.grid.shape
        grid = np.full((height + 2, width + 2), self.scene.background)
        grid[1:-1, 1:-1] = self.scene.grid
        rows, columns, offsets = rows[is_moved] + 1, columns[is_moved] + 1, offsets[is_moved]
        colors = grid[rows, columns]
        grid[rows, columns] = self.scene.background
        grid[(rows + offsets[:, 0]).clip(0, height + 1), (columns + offsets[:, 1]).clip(0, width + 1)] = colors
        return grid[1:-1, 1:-1]

    def slide_objects(self, steps: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
        """Return the grid after each object repeats its row of `steps` until it hits an object or the edge.

        Objects that have different entries of `groups` pass through each other.
        """
        masks, step_counts = self.masks.copy(), [0] * len(steps)
        keys = [0] * len(steps) if groups is None else groups.tolist()
        occupancy = dict.fromkeys(keys, self.border)
        for key, mask in zip(keys, masks, strict=True):
            occupancy[key] |= mask
        shifts = [(index, shift) for index, shift in enumerate((steps @ (self.stride, 1)).tolist()) if shift]
        has_moved = True
        while has_moved:
            has_moved = False
            for index, shift in shifts:
                mask = masks[index]
                occupied = occupancy[keys[index]] ^ mask
                while not (moved := mask << shift if shift > 0 else mask >> -shift) & occupied:
                    mask, has_moved = moved, True
                    step_counts[index] += 1
                masks[index] = mask
                occupancy[keys[index]] = occupied | mask
        return self.draw_objects(steps * np.array(step_counts)[:, None])


def find_steps_toward(objects: Segmentation, is_target: np.ndarray) -> np.ndarray:
    """Return each object's unit step toward the nearest other object for which `is_target[index, other]` is true.

    A target in the object's rows or columns precedes one that is diagonal from it.
    """
    gaps = np.stack(measure_box_gaps(objects), -1)
    centers = (objects.bounds[:2] + objects.bounds[2:]).T
    is_target = is_target & ~np.eye(objects.count, dtype=bool)
    nearest = np.where(is_target, gaps.max(-1) + 100 * (gaps.min(-1) >= 0), 10**6).argmin(1)
    is_apart = gaps[np.arange(objects.count), nearest] >= 0
    return np.sign(centers[nearest] - centers) * is_apart * is_target.any(1)[:, None]


def compute_slides(scene: Scene) -> Iterator[Feature]:
    objects, pieces = scene.objects, scene.pieces
    if not 0 < pieces.count <= 2 * MAX_OBJECT_COUNT:
        return
    board, piece_board = Board(scene, objects), Board(scene, pieces)
    colors = pieces.majority_colors
    extents = np.array([objects.heights, objects.widths]).T
    for step, name in zip(STEPS, MOVEMENT_NAMES[:4], strict=False):
        yield Layer(
            f"the grid after its objects slide {name}", board.slide_objects(np.tile(step, (objects.count, 1))), 3
        )
        yield Layer(
            f"the grid after its pieces slide {name}", piece_board.slide_objects(np.tile(step, (pieces.count, 1))), 4
        )
        yield Layer(f"the grid after its objects move {name} by their size", board.draw_objects(step * extents), 5)
        for color in scene.colors[:4]:
            yield Layer(
                f"the grid after color {color} slides {name}",
                piece_board.slide_objects(step * (colors == color)[:, None]),
                5,
            )
    offsets = np.zeros((2, objects.count, 2), np.int64)
    for index, (sprite, color) in enumerate(zip(objects.sprites, objects.majority_colors, strict=True)):
        markers = sprite.points[sprite.colors != color]
        if len(markers) and (direction := find_direction(markers.mean(0) - sprite.points.mean(0))) is not None:
            offsets[:, index] = STEPS[direction], STEPS[direction] * len(markers)
    yield Layer("the grid after its objects slide toward their markers", board.slide_objects(offsets[0]), 5)
    yield Layer(
        "the grid after its objects step toward their markers, once for each", board.draw_objects(offsets[1]), 5
    )
    is_movable = (colors != colors[pieces.size_order[0]])[:, None]
    for step, name in zip(STEPS, MOVEMENT_NAMES, strict=True):
        yield Layer(
            f"the grid after the pieces of its lesser colors slide {name}",
            piece_board.slide_objects(step * is_movable),
            5,
        )
    is_larger = pieces.sizes[:, None] < pieces.sizes
    is_same = colors[:, None] == colors
    targets = [
        ("the largest piece", is_larger & (pieces.sizes == pieces.sizes.max()), 3),
        ("a larger piece", is_larger, 4),
        ("a larger piece of their color", is_larger & is_same, 3),
        *((f"color {color}", ~is_same & (colors == color), 4) for color in scene.colors[:4]),
    ]
    for name, is_target, cost in targets:
        steps = find_steps_toward(pieces, is_target)
        yield Layer(f"the grid after its pieces slide toward {name}", piece_board.slide_objects(steps), cost)
        if name == "a larger piece of their color":
            yield Layer(
                "the grid after its pieces slide through other colors to their own",
                piece_board.slide_objects(steps, colors),
                4,
            )
        if not name.startswith("color"):
            yield Layer(
                f"the grid after its pieces slide away from {name}", piece_board.slide_objects(-steps), cost + 2
            )
            yield Layer(f"the grid after its pieces step toward {name}", piece_board.draw_objects(steps), cost + 2)
    for color, group_bounds in zip(scene.colors[:4], scene.color_groups.bounds.T, strict=False):
        offsets = (
            (group_bounds[:2] + group_bounds[2:] - (pieces.bounds[:2] + pieces.bounds[2:]).T)
            // 2
            * (colors != color)[:, None]
        )
        for name, axes in (("rows", (1, 0)), ("columns", (0, 1)), ("center", (1, 1))):
            yield Layer(
                f"the grid after its pieces move to the {name} of color {color}",
                piece_board.draw_objects(offsets * axes),
                5,
            )
