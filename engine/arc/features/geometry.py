"""Sets of colored cells, and their rotations, reflections and translations."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from scipy import fft

from engine.arc.features.arrays import list_orientations
from engine.arc.features.types import UNDEFINED

# The matrix that maps a (row, column) vector, for each orientation of `list_orientations`.
ORIENTATION_MATRICES = np.array(
    [
        [[1, 0], [0, 1]],
        [[1, 0], [0, -1]],
        [[-1, 0], [0, 1]],
        [[-1, 0], [0, -1]],
        [[0, 1], [1, 0]],
        [[0, 1], [-1, 0]],
        [[0, -1], [1, 0]],
        [[0, -1], [-1, 0]],
    ]
)


class Sprite(NamedTuple):
    """Colored cells at positions that may be outside the grid."""

    # A (row, column) pair for each cell.
    points: np.ndarray
    colors: np.ndarray

    @classmethod
    def from_mask(cls, grid: np.ndarray, mask: np.ndarray) -> Self:
        return cls(np.argwhere(mask), grid[mask])

    @property
    def doubled_center(self) -> np.ndarray:
        """Twice the center of the bounding box, which is integral."""
        return self.points.min(0) + self.points.max(0)

    def translate_by(self, offset: np.ndarray | tuple[int, int]) -> Sprite:
        return Sprite(self.points + offset, self.colors)

    def apply_orientation(self, orientation: int, doubled_center: np.ndarray | tuple[int, int] = (0, 0)) -> Sprite:
        """Return the sprite in `orientation`, with half of `doubled_center` as the fixed point."""
        doubled_points = (2 * self.points - doubled_center) @ ORIENTATION_MATRICES[orientation].T + doubled_center
        return Sprite(doubled_points // 2, self.colors)

    def scale_by(self, factor: int) -> Sprite:
        block = np.indices((factor, factor)).reshape(2, -1).T
        return Sprite((factor * self.points[:, None] + block).reshape(-1, 2), self.colors.repeat(factor**2))

    def replace_colors(self, color: int) -> Sprite:
        return Sprite(self.points, np.full(len(self.colors), color))

    def repeat_along(self, step: np.ndarray, count: int) -> Sprite:
        """Return `count` copies at successive multiples of `step`, starting one step from the sprite."""
        offsets = np.arange(1, count + 1)[:, None, None] * step
        return Sprite((self.points + offsets).reshape(-1, 2), np.tile(self.colors, count))


def draw_sprites(shape: tuple[int, ...], sprites: Iterable[Sprite], fill: int = UNDEFINED) -> np.ndarray:
    """Return a grid of `fill` with `sprites` drawn on it, clipped. An earlier sprite covers a later one."""
    grid = np.full(shape, fill)
    if sprites := list(sprites):
        rows, columns = np.concatenate([sprite.points for sprite in sprites])[::-1].T
        colors = np.concatenate([sprite.colors for sprite in sprites])[::-1]
        is_inside = (rows >= 0) & (rows < shape[0]) & (columns >= 0) & (columns < shape[1])
        grid[rows[is_inside], columns[is_inside]] = colors[is_inside]
    return grid


def correlate_planes(planes: np.ndarray, images: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the overlap of `planes` with `images` at every offset of `images`, summed over planes with `weights`.

    The last three axes of both are plane, row and column. The result has the offset (0, 0) at its center.
    """
    height, width = planes.shape[-2:]
    size = (fft.next_fast_len(2 * height - 1, real=True), fft.next_fast_len(2 * width - 1, real=True))
    spectra = fft.rfft2((planes * weights[:, None, None]).astype(np.float32), size)
    spectra = (spectra * fft.rfft2(images[..., ::-1, ::-1].astype(np.float32), size)).sum(-3)
    return np.rint(fft.irfft2(spectra, size)[..., : 2 * height - 1, : 2 * width - 1]).astype(np.int64)


@lru_cache(32)
def _get_symmetry_centers(side: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the doubled fixed point of each orientation at each offset of a square, and whether there is one."""
    offsets = np.indices((2 * side - 1, 2 * side - 1)).reshape(2, -1) - (side - 1)
    matrices = np.eye(2) - ORIENTATION_MATRICES
    centers = np.linalg.pinv(matrices) @ offsets
    return np.rint(2 * centers).astype(np.int64) + side - 1, np.isclose(matrices @ centers, offsets).all(1)


def find_symmetries(sprite: Sprite) -> tuple[np.ndarray, np.ndarray]:
    """Return the doubled center at which `sprite` best matches itself in each orientation, and the match's score.

    The score is the number of cells that map to an equal color minus the number that map to another color.
    """
    corner = sprite.points.min(0)
    side = int((sprite.points - corner).max()) + 1
    patch = draw_sprites((side, side), [sprite.translate_by(-corner)])
    centers, scores = _find_patch_symmetries(
        side, patch.astype(np.int8).tobytes(), tuple(sprite.doubled_center - 2 * corner)
    )
    return centers + 2 * corner, scores


@lru_cache(256)
def _find_patch_symmetries(side: int, content: bytes, doubled_center: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    patch = np.frombuffer(content, np.int8).reshape(side, side)
    views = np.array(list_orientations(patch))[:, None]
    colors = np.unique(patch[patch >= 0])
    planes = np.concatenate((views == colors[:, None, None], views >= 0), 1)
    scores = correlate_planes(planes[0], planes, np.array([2] * len(colors) + [-1])).reshape(len(views), -1)
    centers, has_center = _get_symmetry_centers(side)
    eccentricities = abs(centers - np.array(doubled_center)[:, None]).sum(1)
    best = np.where(has_center, 1000 * scores - eccentricities, -(10**9)).argmax(1)
    orientations = np.arange(len(views))
    return centers[orientations, :, best], scores[orientations, best]
