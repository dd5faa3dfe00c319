"""Converts Gymnasium observations to images of three bytes a cell, without access to the environment."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import gymnasium as gym
import numpy as np

from engine.errors import InputError
from engine.maze.env import CELL_COLORS, PLAYER_COLOR
from engine.maze.minigrid_adapter import get_cell_color, has_full_grid_codes, has_partial_view_codes
from engine.maze.rules import FLOOR, MAX_SIDE
from engine.maze.tiles import TileEncoder, compute_code_color, compute_mean_color
from engine.pluralization import format_count

MAX_PIXELS = 1024
MAX_STATES = 5000
FULL_GRID_REQUIRED = (
    "its observation is not the cell codes of MiniGrid's whole grid; wrap it in minigrid.wrappers.FullyObsWrapper"
)


@dataclass(frozen=True)
class ObservationFormat:
    """The parameters of the conversion. Checkpoints store the fields under these names."""

    tile_size: int = 1
    # The image holds MiniGrid's cell codes, indexed by column and then by row.
    is_minigrid: bool = False
    is_channels_first: bool = False
    # The channels are RGB values, not cell codes.
    is_rgb: bool = False
    # For MiniGrid: the codes are passed on instead of being converted to colors, and they are of the partial view.
    keeps_codes: bool = False
    is_partial_view: bool = False
    # For a discrete observation: the lowest value and the number of values of each of its components.
    state_starts: Sequence[int] = ()
    state_sizes: Sequence[int] = ()


class ObservationEncoder:
    def __init__(self, observation_format: ObservationFormat) -> None:
        self._format = observation_format
        get_color = compute_mean_color if observation_format.is_rgb else compute_code_color
        self._tile_encoder = TileEncoder(
            observation_format.tile_size, get_cell_color if observation_format.is_minigrid else get_color
        )
        self._empty_row = np.full((1, math.prod(observation_format.state_sizes), 3), CELL_COLORS[FLOOR], np.uint8)

    def encode_observation(self, observation: Any) -> np.ndarray:
        """Raise InputError with a clause, such as "its observation is ...", if `observation` has another format."""
        if self._format.state_sizes:
            return self._encode_state(observation)
        image, tile_size = extract_image(observation, f"of type {type(observation).__name__}"), self._format.tile_size
        if self._format.is_minigrid:
            self._check_minigrid_view(image)
        image = orient_image(image, self._format.is_minigrid, self._format.is_channels_first)
        if self._format.keeps_codes:
            return np.ascontiguousarray(image)
        if image.shape[0] % tile_size or image.shape[1] % tile_size or (self._format.is_rgb and image.shape[2] != 3):
            raise InputError(
                f"its image has shape {image.shape}, which is not "
                f"{'an RGB' if self._format.is_rgb else 'a'} grid of {tile_size}x{tile_size} tiles"
            )
        return self._tile_encoder.encode_image(image)

    def _encode_state(self, observation: Any) -> np.ndarray:
        """Return a one-hot image of one row."""
        starts, sizes = self._format.state_starts, self._format.state_sizes
        values, index = np.ravel(observation).tolist(), 0
        if len(values) != len(sizes) or not all(isinstance(value, int) for value in values):
            raise InputError(f"its observation is not {format_count(len(sizes), 'integer')}")
        for value, start, size in zip(values, starts, sizes, strict=True):
            if not start <= value < start + size:
                raise InputError(f"its observation {value} is outside the range from {start} to {start + size - 1}")
            index = index * size + value - start
        row = self._empty_row.copy()
        row[0, index] = PLAYER_COLOR
        return row

    def _check_minigrid_view(self, image: np.ndarray) -> None:
        if not self._format.is_partial_view and not has_full_grid_codes(image):
            raise InputError(FULL_GRID_REQUIRED)
        if self._format.is_partial_view and not has_partial_view_codes(image):
            raise InputError("its observation is not MiniGrid's partial view; remove any wrapper that changes the view")


def detect_state_format(space: gym.Space[Any]) -> ObservationFormat | None:
    """Return the format of a `Discrete` or `MultiDiscrete` space or a `Tuple` of `Discrete` ones, or else None."""
    components = space.spaces if isinstance(space, gym.spaces.Tuple) else (space,)
    discrete_components = [each for each in components if isinstance(each, gym.spaces.Discrete)]
    if isinstance(space, gym.spaces.MultiDiscrete) and space.nvec.ndim == 1:
        starts, sizes = space.start.tolist(), space.nvec.tolist()
    elif len(discrete_components) == len(components):
        starts, sizes = [int(each.start) for each in discrete_components], [int(each.n) for each in discrete_components]
    else:
        return None
    if math.prod(sizes) > MAX_STATES:
        raise InputError(f"its observation {space} has {math.prod(sizes):,} states; the limit is {MAX_STATES:,}")
    return ObservationFormat(state_starts=starts, state_sizes=sizes)


def extract_image(observation: Any, description: object) -> np.ndarray:
    """Return the image in `observation`. An error message identifies the observation by `description`."""
    if isinstance(observation, dict):
        images = [entry for entry in observation.values() if np.ndim(entry) > 1]
        observation = observation.get("image", images[0] if len(images) == 1 else None)
    image = np.array(observation)
    if image.ndim not in (2, 3) or image.dtype.kind not in "biuf":
        raise InputError(f"its observation is {description}, not an image, a dictionary with one or a discrete state")
    if max(image.shape) > MAX_PIXELS:
        raise InputError(f"its image has shape {image.shape}; the limit is {MAX_PIXELS} pixels a side")
    return image


def orient_image(image: np.ndarray, is_minigrid: bool, is_channels_first: bool) -> np.ndarray:
    """Return `image` with shape (rows, columns, channels)."""
    if is_minigrid:
        return image.swapaxes(0, 1)
    image = np.atleast_3d(image.astype(np.uint8) if image.dtype == bool else image)
    return np.moveaxis(image, 0, 2) if is_channels_first else image


def iter_candidate_formats(image: np.ndarray) -> Iterator[ObservationFormat]:
    """Yield every format that can convert `image`, the largest tiles of each orientation first."""
    if has_full_grid_codes(image):
        yield ObservationFormat(is_minigrid=True)
    for is_channels_first in (False, True):
        height, width, channel_count = orient_image(image, False, is_channels_first).shape
        divisor = math.gcd(height, width)
        for tile_size, is_rgb in product(range(divisor, 0, -1), (True, False) if channel_count == 3 else (False,)):
            if divisor % tile_size == 0 and max(height, width) <= MAX_SIDE * tile_size:
                yield ObservationFormat(tile_size, False, is_channels_first, is_rgb)
