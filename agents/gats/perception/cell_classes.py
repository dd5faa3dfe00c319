"""Numbers the distinct cells of an environment in the order in which they first appear."""

from collections.abc import Iterable

import numpy as np

from agents.gats.perception.grid_state import UNKNOWN
from engine.errors import InputError
from engine.runs.learner import State

# A cell is three bytes: a color, or codes such as (object, color, state).
CHANNEL_COUNT = 3


class CellClasses:
    """Class 0 is whatever lies outside the grid."""

    def __init__(self, known_cells: Iterable[bytes] = ()) -> None:
        """`known_cells` take the first classes, in order."""
        self._indices = {cell: index for index, cell in enumerate(dict.fromkeys([b"", *known_cells]))}

    def __len__(self) -> int:
        return len(self._indices)

    def __contains__(self, cell: bytes) -> bool:
        return cell in self._indices

    @property
    def channels(self) -> np.ndarray:
        """The bytes of each class, with shape (classes, channels)."""
        return np.frombuffer(bytes(CHANNEL_COUNT) + b"".join(self._indices), np.uint8).reshape(-1, CHANNEL_COUNT)

    def encode_cell(self, cell: bytes) -> int:
        if cell not in self._indices:
            if len(self._indices) == UNKNOWN:
                raise InputError(f"the observations have more than {UNKNOWN - 1} distinct cells, too many for a grid")
            self._indices[cell] = len(self._indices)
        return self._indices[cell]

    def encode_image(self, image: np.ndarray) -> np.ndarray:
        """Return the class of each cell of `image`, with shape (rows, columns)."""
        cells = np.ascontiguousarray(image).view(f"V{CHANNEL_COUNT}").ravel().tolist()
        for cell in dict.fromkeys(cells):
            self.encode_cell(cell)
        return np.frombuffer(bytes(map(self._indices.__getitem__, cells)), np.uint8).reshape(image.shape[:2])

    def get_state(self) -> State:
        return {"colours": [list(cell) for cell in self._indices]}

    def set_state(self, state: State) -> None:
        self._indices = {bytes(cell): index for index, cell in enumerate(state["colours"])}
