"""Converts a model's responses to a vector whose axes are comparable across tasks and seeds."""

from collections.abc import Sequence

import numpy as np

from engine.arc.actions import ACTION_SETS, Selector
from engine.arc.tasks import COLOR_COUNT, Task
from engine.runs.learner import Json

# The first selector of each category, which extends to the first of the next. The nonzero colors share a category,
# since the particular color does not characterize a rule.
SELECTOR_CATEGORIES = {
    "the background": Selector.C0,
    "a color": Selector.C1,
    "objects": Selector.NONZERO,
    "gaps": Selector.BOXGAPS,
    "boxes": Selector.BOX_NONZERO,
    "the input's patterns": Selector.INPUT_NONZERO,
    "the whole grid": Selector.ALL,
    "a part of the grid": Selector.TOP,
    "a new size": Selector.CORNER3X3,
}
# The weights of the blocks that an agent has, in order. A policy picks arbitrarily among equally good actions, so it is
# less reproducible across seeds than a predicted reward. A value is a scalar, on which noise alone produces two
# clusters.
FEATURE_BLOCK_WEIGHTS = 1.0, 0.5, 0.25, 0.25, 0.25, 0.25
# With cells. The first two blocks' axes name the clusters. Those in `USAGE_BLOCKS` are sums over a task's units.
CELL_BLOCK_WEIGHTS = {"priors": 1.0, "episode": 1.0, "families": 0.5, "sources": 0.5, "rewards": 0.25}
USAGE_BLOCKS = "priors", "families", "sources"

_ACTION_FAMILIES = [action.family for action in ACTION_SETS["large"]]
_ACTION_SELECTOR_CATEGORIES = [
    [category for category, first in SELECTOR_CATEGORIES.items() if first <= action.selector][-1]
    for action in ACTION_SETS["large"]
]
_ACTION_KINDS = [
    f"{family} on {selection}" for family, selection in zip(_ACTION_FAMILIES, _ACTION_SELECTOR_CATEGORIES, strict=True)
]


def compute_signatures(results: Sequence[Json]) -> np.ndarray:
    """Return one row per result. Each block is centered and scaled over `results`, then weighted."""
    if results[0].get("action_set") == "cells":
        return np.hstack(
            [weight * _normalize_block(_build_cell_block(results, name)) for name, weight in CELL_BLOCK_WEIGHTS.items()]
        )
    responses = {name: np.array([result["responses"][name] for result in results]) for name in results[0]["responses"]}
    # A run that stops early has had fewer updates to learn the scale of the rewards, so each row is standardized.
    rewards = [_standardize_rows(responses[name]) for name in ("own reward", "probe reward") if name in responses]
    blocks = [
        reward @ (membership := _build_membership_matrix(_ACTION_KINDS)) / membership.sum(0) for reward in rewards
    ]
    blocks += [
        np.sqrt(responses["own policy"] @ _build_membership_matrix(kinds))
        for kinds in (_ACTION_FAMILIES, _ACTION_SELECTOR_CATEGORIES)
    ]
    blocks += [np.sign(responses[name]) * np.sqrt(np.abs(responses[name])) for name in ("own value", "probe value")]
    return np.hstack(
        [weight * _normalize_block(block) for weight, block in zip(FEATURE_BLOCK_WEIGHTS, blocks, strict=False)]
    )


def get_axis_names(results: Sequence[Json]) -> list[str]:
    """Name the leading axes. With ready-made actions, those are kinds by predicted reward, or else families."""
    if results[0].get("action_set") == "cells":
        return [*_list_cell_axes(results, "priors"), *_list_cell_axes(results, "episode")]
    has_world_model = "own reward" in results[0]["responses"]
    kinds = sorted(set(_ACTION_KINDS if has_world_model else _ACTION_FAMILIES))
    # As a first action these leave the grid unchanged, so they do not characterize a task.
    return ["" if kind.startswith(("Copy", "Paste", "Restore", "Submit")) else kind for kind in kinds]


def compute_grid_statistics(tasks: Sequence[Task]) -> np.ndarray:
    """Return the control features, which need no training: the standardized sizes and colors of the demonstrations."""

    def compute_features(grid: np.ndarray) -> list[float]:
        color_fractions = np.bincount(grid.ravel(), minlength=COLOR_COUNT) / grid.size
        return [*np.log(grid.shape), len(np.unique(grid)), *color_fractions]

    features = np.array(
        [
            np.mean(
                [
                    compute_features(input_grid) + compute_features(output_grid)
                    for input_grid, output_grid in task.demonstrations
                ],
                0,
            )
            for task in tasks
        ]
    )
    return (features - features.mean(0)) / features.std(0).clip(1e-9)


def _list_cell_axes(results: Sequence[Json], block_name: str) -> list[str]:
    return sorted({axis for result in results for axis in result["responses"].get(block_name, {})})


def _build_cell_block(results: Sequence[Json], block_name: str) -> np.ndarray:
    """A row of usages is limited to unit length, so that a task's number of units does not decide its cluster."""
    axes = _list_cell_axes(results, block_name)
    block = np.array([[result["responses"].get(block_name, {}).get(axis, 0.0) for axis in axes] for result in results])
    return block / np.linalg.norm(block, axis=1, keepdims=True).clip(1) if block_name in USAGE_BLOCKS else block


def _build_membership_matrix(kinds: list[str]) -> np.ndarray:
    """Return a one-hot matrix indexed by action and kind, with the kinds sorted by name."""
    return np.equal.outer(kinds, sorted(set(kinds))).astype(float)


def _standardize_rows(rows: np.ndarray) -> np.ndarray:
    return (rows - rows.mean(1, keepdims=True)) / rows.std(1, keepdims=True).clip(1e-9)


def _normalize_block(block: np.ndarray) -> np.ndarray:
    centered = block - block.mean(0)
    return centered / max(1e-9, np.sqrt(np.square(centered).sum(1).mean()))
