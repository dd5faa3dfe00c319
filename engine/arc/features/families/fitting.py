"""The movement of pieces into the gaps that they fit."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.arc.features.arrays import find_distinct_orientations, stack_neighbors
from engine.arc.features.scene import Scene
from engine.arc.features.types import UNDEFINED, Feature, Layer

MAX_PIECE_COUNT = 8
MAX_PIECE_SIZE = 40
MIN_CONTACT_FRACTION = 0.25


def fit_patches(is_fixed: np.ndarray, alternatives: list[list[np.ndarray]]) -> np.ndarray:
    """Return one patch of each list of `alternatives`, drawn where it covers none of `is_fixed` and touches it most.

    The pieces are drawn from the one that has the largest fraction of its outline in contact, and do not overlap.
    """
    height, width = is_fixed.shape
    contacts = np.where(is_fixed, -4 * MAX_PIECE_SIZE, (stack_neighbors(is_fixed)[:4] > 0).sum(0)).astype(np.float32)
    placements = []
    for index, patches in enumerate(alternatives):
        for patch in patches:
            if patch.shape[0] <= height and patch.shape[1] <= width:
                mask = patch >= 0
                scores = sliding_window_view(contacts, patch.shape)[..., mask].sum(-1) / (2 * sum(patch.shape))
                for cell in np.argsort(-scores, None, stable=True)[: len(alternatives)].tolist():
                    top, left = divmod(cell, scores.shape[1])
                    placements.append((scores.flat[cell] + 1e-3 * mask.sum(), index, top, left, patch))
    layer, placed = np.full(is_fixed.shape, UNDEFINED), set()
    for score, index, top, left, patch in sorted(placements, key=lambda placement: -placement[0]):
        window, mask = layer[top : top + patch.shape[0], left : left + patch.shape[1]], patch >= 0
        if score > MIN_CONTACT_FRACTION and index not in placed and (window[mask] < 0).all():
            window[mask] = patch[mask]
            placed.add(index)
    return layer


def compute_fitted_pieces(scene: Scene) -> Iterator[Feature]:
    pieces = scene.pieces
    if len(scene.colors) < 2:
        return
    is_fixed = scene.grid == pieces.majority_colors[pieces.size_order[0]]
    indices = np.flatnonzero(
        (pieces.count_cells(is_fixed) == 0) & (pieces.sizes > 1) & (pieces.sizes <= MAX_PIECE_SIZE)
    )
    if not 0 < len(indices) <= MAX_PIECE_COUNT:
        return
    patches = [pieces.patches[index] for index in indices]
    yield Layer("the piece that fits this gap", fit_patches(is_fixed, [[patch] for patch in patches]), 4)
    alternatives = [list(find_distinct_orientations(patch).values()) for patch in patches]
    yield Layer("the piece that fits this gap in any orientation", fit_patches(is_fixed, alternatives), 5)
