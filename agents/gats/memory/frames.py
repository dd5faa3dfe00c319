"""Sparse frames: the color classes of the cells that differ from the first image."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from agents.gats.perception.cell_classes import CellClasses
from engine.errors import InputError
from engine.runs.learner import State

# Color classes, of which class 0 is whatever lies outside the frame.
MAX_COLOR_CLASSES = 32

# Sorted `cell * MAX_COLOR_CLASSES + color` tokens. Two frames are equal exactly when their pixels are.
type Frame = tuple[int, ...]


class Transition(NamedTuple):
    """The actual or predicted outcome of an action."""

    next_frame: Frame
    reward: float
    is_terminal: bool

    def has_same_outcome(self, other: Transition) -> bool:
        return self.next_frame == other.next_frame and self.is_terminal == other.is_terminal


class FrameCodec:
    """Turns RGB images into frames and back, learning colors as they appear."""

    def __init__(self, first_image: np.ndarray, cell_classes: CellClasses) -> None:
        self.shape: tuple[int, int] = first_image.shape[:2]
        self.reference_image = first_image.copy()
        self._first_pixels = first_image.flatten()
        self._classes = cell_classes
        self.reference_grid = cell_classes.encode_image(first_image).ravel()
        # A `Discrete` observation is one row with one marked cell, and has no geometry to learn rules from.
        class_sizes = sorted(np.unique(self.reference_grid, return_counts=True)[1].tolist())
        self.is_one_hot = self.shape[0] == 1 and class_sizes == [1, max(2, self.shape[1] - 1)]
        self._reference: list[int] = self.reference_grid.tolist()
        self._counts: list[int] = np.bincount(self.reference_grid, minlength=MAX_COLOR_CLASSES).tolist()

    def __len__(self) -> int:
        return len(self._classes)

    def encode_image(self, image: np.ndarray) -> Frame:
        return tuple(
            [cell * MAX_COLOR_CLASSES + self._register_color(pixel) for cell, pixel in self._find_changed_pixels(image)]
        )

    def try_encode_image(self, image: np.ndarray) -> Frame | None:
        """As `encode_image`, but learning nothing: None if the image has another shape or a new color."""
        if image.shape != self.reference_image.shape:
            return None
        return (
            self.encode_image(image)
            if all(pixel in self._classes for _, pixel in self._find_changed_pixels(image))
            else None
        )

    def decode_frames(self, frames: Sequence[Frame]) -> np.ndarray:
        """RGB images, of shape (frames, rows, columns, 3)."""
        colors = self._classes.channels
        images = np.tile(self._first_pixels, (len(frames), 1)).reshape(len(frames), len(self.reference_grid), 3)
        frame_indices, cells, classes = decode_tokens(frames)
        images[frame_indices, cells] = colors[classes]
        return images.reshape(len(frames), *self.shape, 3)

    def decode_classes(self, frame: Frame) -> np.ndarray:
        """Return the color class of each cell, with shape (rows, columns)."""
        grid = self.reference_grid.copy()
        for token in frame:
            grid[token // MAX_COLOR_CLASSES] = token % MAX_COLOR_CLASSES
        return grid.reshape(self.shape)

    def replace_cells(self, frame: Frame, changes: Mapping[int, int]) -> Frame:
        """Return `frame` with the color classes in `changes`, by cell."""
        kept = [token for token in frame if token // MAX_COLOR_CLASSES not in changes]
        added = [cell * MAX_COLOR_CLASSES + color for cell, color in changes.items() if color != self._reference[cell]]
        return tuple(sorted(kept + added))

    def get_cell_color(self, frame: Frame, cell: int) -> int:
        for token in frame:
            if token // MAX_COLOR_CLASSES == cell:
                return token % MAX_COLOR_CLASSES
        return self._reference[cell]

    def compute_context_mask(self, frame: Frame) -> int:
        """A bit for each color that has appeared in or vanished from the whole frame, such as a key's."""
        count_deltas: dict[int, int] = {}
        for token in frame:
            new, old = token % MAX_COLOR_CLASSES, self._reference[token // MAX_COLOR_CLASSES]
            count_deltas[new] = count_deltas.get(new, 0) + 1
            count_deltas[old] = count_deltas.get(old, 0) - 1
        counts = self._counts
        return sum(1 << color for color, delta in count_deltas.items() if not counts[color] or counts[color] == -delta)

    def _find_changed_pixels(self, image: np.ndarray) -> list[tuple[int, bytes]]:
        flat = image.reshape(-1)
        cells = dict.fromkeys([index // 3 for index in (flat != self._first_pixels).nonzero()[0].tolist()])
        return [(cell, flat[3 * cell : 3 * cell + 3].tobytes()) for cell in cells]

    def _register_color(self, pixel: bytes) -> int:
        if (color := self._classes.encode_cell(pixel)) >= MAX_COLOR_CLASSES:
            raise InputError(f"the frames show more than {MAX_COLOR_CLASSES - 1} colors, too many for this agent")
        return color


def find_changed_cells(frame: Frame, next_frame: Frame) -> list[int]:
    return sorted({token // MAX_COLOR_CLASSES for token in set(frame).symmetric_difference(next_frame)})


def decode_tokens(frames: Sequence[Frame]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For every token of every frame: the frame's index, the cell and the color."""
    frame_indices = np.repeat(np.arange(len(frames)), np.fromiter(map(len, frames), np.int64))
    cells, colors = np.divmod(np.fromiter(chain.from_iterable(frames), np.int64), MAX_COLOR_CLASSES)
    return frame_indices, cells, colors


def split_tokens(tokens: Iterable[int], lengths: Iterable[int]) -> list[Frame]:
    stream = iter(tokens)
    return [tuple(islice(stream, length)) for length in lengths]


def pack_frames(frames: Sequence[Frame]) -> State:
    return {
        "tokens": np.fromiter(chain.from_iterable(frames), np.int32),
        "lengths": np.fromiter(map(len, frames), np.int32),
    }


def unpack_frames(state: State) -> list[Frame]:
    return split_tokens(state["tokens"].tolist(), state["lengths"].tolist())
