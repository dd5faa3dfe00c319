"""Reduces an environment's image to one pixel a cell, with a color for each distinct tile."""

import colorsys
import math
import zlib
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from engine.errors import InputError
from engine.maze.rules import MAX_SIDE

MAX_TILE_TYPES = 254
# The limit of adapter versions 1 and 2, on which the tile size of their runs depends.
LEGACY_MAX_TILE_TYPES = 31
type Color = tuple[int, int, int]


class TileEncoder:
    """Encodes images of shape (rows, columns, channels). Only tiles that differ from the last image are looked up."""

    def __init__(self, tile_size: int, get_color: Callable[[np.ndarray], Color]) -> None:
        self._tile_size = tile_size
        self._get_color = get_color
        self._colors: dict[bytes, bytes] = {}
        self._tiles = self._frame = np.zeros(0, np.uint8)

    def encode_image(self, image: np.ndarray) -> np.ndarray:
        tiles = _split_tiles(image, self._tile_size)
        if (tiles.shape, tiles.dtype) == (self._tiles.shape, self._tiles.dtype):
            is_changed = (tiles != self._tiles).any((2, 3))
        else:
            is_changed, self._colors = np.ones(tiles.shape[:2], bool), {}
            self._frame = np.zeros((*tiles.shape[:2], 3), np.uint8)
        colors = b"".join(map(self._get_cached_color, tiles[is_changed]))
        self._frame[is_changed], self._tiles = np.frombuffer(colors, np.uint8).reshape(-1, 3), tiles
        return self._frame.copy()

    def _get_cached_color(self, tile: np.ndarray) -> bytes:
        key = tile.tobytes()
        if key not in self._colors:
            self._colors[key] = bytes(self._get_color(tile))
        return self._colors[key]


def _split_tiles(image: np.ndarray, tile_size: int) -> np.ndarray:
    """Of shape (rows, columns, pixels of a tile, channels)."""
    rows, columns = image.shape[0] // tile_size, image.shape[1] // tile_size
    return (
        image.reshape(rows, tile_size, columns, tile_size, -1)
        .swapaxes(1, 2)
        .reshape(rows, columns, tile_size * tile_size, -1)
    )


def detect_tile_size(samples: list[np.ndarray], max_tile_types: int) -> int:
    """Return the smallest tile size at which a typical step changes only adjacent cells, as the generator assumes."""
    height, width, _ = samples[0].shape
    divisor = math.gcd(*(side for sample in samples for side in sample.shape[:2]))
    tile_sizes = [
        tile_size
        for tile_size in range(1, divisor + 1)
        if divisor % tile_size == 0 and max(height, width) <= MAX_SIDE * tile_size
    ]
    tile_sizes = [
        tile_size
        for tile_size in tile_sizes
        if (tile_size == 1 or max(height, width) >= 4 * tile_size) and _is_grid(samples, tile_size, max_tile_types)
    ]
    if not tile_sizes:
        raise InputError(
            f"its {height}x{width} image is not a grid of at most {MAX_SIDE}x{MAX_SIDE} cells "
            f"with at most {max_tile_types} kinds of cell"
        )
    changes = [
        np.argwhere((before != after).any(2)) for before, after in pairwise(samples) if before.shape == after.shape
    ]
    changes = [change for change in changes if len(change)]
    if not changes:
        raise InputError("its image never changes, whatever the action")
    local_sizes = [
        tile_size
        for tile_size in tile_sizes
        if np.median([np.ptp(change // tile_size, axis=0).max() for change in changes]) <= 1
    ]
    uniform_sizes = [
        tile_size
        for tile_size in tile_sizes
        if not any(np.ptp(_split_tiles(sample, tile_size), axis=2).any() for sample in samples)
    ]
    return max(local_sizes[:1] + uniform_sizes, default=tile_sizes[0])


def _is_grid(samples: list[np.ndarray], tile_size: int, max_tile_types: int) -> bool:
    tile_types: set[bytes] = set()
    for sample in {sample.tobytes(): sample for sample in samples}.values():
        tiles = np.ascontiguousarray(_split_tiles(sample, tile_size))
        tile_types.update(tiles.reshape(-1).view(f"V{tiles[0, 0].nbytes}").tolist())
        if len(tile_types) > max_tile_types:
            return False
    return True


def compute_mean_color(tile: np.ndarray) -> Color:
    """A uniform tile keeps its color. Others get a checksum in the low bits, to distinguish a sprite's rotations."""
    red, green, blue = tile.mean(0).clip(0, 255).astype(int).tolist()
    if not np.ptp(tile, axis=0).any():
        return red, green, blue
    checksum = zlib.crc32(tile.tobytes())
    return red & 224 | checksum & 31, green & 224 | checksum >> 5 & 31, blue & 224 | checksum >> 10 & 31


def compute_code_color(tile: np.ndarray) -> Color:
    """A color for a cell given as codes, such as 0 for floor and 1 for wall."""
    if not tile.any():
        return 232, 236, 242
    checksum = zlib.crc32(tile.tobytes())
    hue = (0.618 * float(tile[0] @ np.arange(1, tile.shape[1] + 1))) % 1
    red, green, blue = colorsys.hsv_to_rgb(
        hue, 0.55 + 0.35 * (checksum & 255) / 255, 0.55 + 0.4 * (checksum >> 8 & 255) / 255
    )
    return round(255 * red), round(255 * green), round(255 * blue)
