"""The repair of a symmetric or repetitive grid whose defects have several colors."""

from collections.abc import Iterator

import numpy as np

from engine.arc.features.arrays import PALETTE_SIZE, encode_one_hot, gather_values
from engine.arc.features.geometry import Sprite, draw_sprites, find_symmetries
from engine.arc.features.scene import Scene
from engine.arc.features.types import Feature, Layer

# The minimum fraction of the overlapping cells, beyond chance, that an approximate symmetry maps to an equal color.
MIN_AGREEMENT = 0.5


def compute_symmetric_votes(scene: Scene) -> Iterator[Feature]:
    """Yield the vote of a cell and its images under the approximate symmetries of the foreground.

    The weight of a vote is the rate at which its color agrees with its images, so that an occluder loses a tie.
    """
    if not scene.colors:
        return
    grid = scene.grid
    centers, _ = find_symmetries(scene.content.sprites[0])
    cells = Sprite.from_mask(np.arange(grid.size).reshape(grid.shape), np.ones(grid.shape, bool))
    expected_agreement = ((np.bincount(grid.ravel()) / grid.size) ** 2).sum()
    mappings = [cells.colors.reshape(grid.shape)]
    for orientation in range(1, 8):
        mapping = draw_sprites(grid.shape, [cells.apply_orientation(orientation, centers[orientation])])
        if (gather_values(grid, mapping) == grid).sum() > (
            expected_agreement + MIN_AGREEMENT * (1 - expected_agreement)
        ) * (mapping >= 0).sum():
            mappings.append(mapping)
    if len(mappings) == 1:
        return
    images = gather_values(grid, np.array(mappings))
    agreements = np.bincount(grid.ravel(), (images[1:] == grid).sum(0).ravel(), PALETTE_SIZE)
    weights = (agreements + 0.1) / (np.bincount(grid.ravel(), (images[1:] >= 0).sum(0).ravel(), PALETTE_SIZE) + 1)
    votes = encode_one_hot(images).sum(0) * weights**2
    yield Layer("the denoised symmetric pattern", votes.argmax(-1), 3)


def complete_rows(grid: np.ndarray, hole_color: int) -> np.ndarray:
    """Return `grid` with each cell of `hole_color` copied from the row that agrees best on the other cells."""
    is_known = grid != hole_color
    is_shared, is_equal = is_known[:, None] & is_known, grid[:, None] == grid
    scores = (is_shared & is_equal).sum(2) * ~(is_shared & ~is_equal).any(2)
    scores = scores[:, :, None] * is_known
    return np.where(~is_known & scores.any(1), np.take_along_axis(grid, scores.argmax(1), 0), grid)


def compute_line_completion(scene: Scene) -> Iterator[Feature]:
    """Yield the completion from equal rows and columns, which need not be periodic."""
    hole_colors = {"the background": scene.background}
    if scene.completion:
        hole_colors["the occluder"] = scene.completion.hole_color
    for name, hole_color in hole_colors.items():
        grid = scene.grid if hole_color == scene.background or not scene.completion else scene.completion.grid
        layer = complete_rows(complete_rows(grid, hole_color).T, hole_color).T
        yield Layer(f"{name} completed from matching rows and columns", layer, 4)
