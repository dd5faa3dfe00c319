"""Expands the grids of an episode into the ARCLE steps that produce them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from engine.arc.actions import Operation
from engine.arc.tasks import MAX_SIDE, Grid
from engine.runs.learner import Json


def list_arcle_steps(grids: Sequence[Grid]) -> list[Json]:
    """Return the steps from the first of `grids` through each of the others. `cells` indexes a 30x30 plane by rows."""
    return [
        {"operation": int(operation), "cells": (np.argwhere(selection) @ (MAX_SIDE, 1)).tolist()}
        for before, after in pairwise(grids)
        for operation, selection in _expand_change(before, after)
    ]


def _expand_change(before: Grid, after: Grid) -> Iterator[tuple[int, np.ndarray]]:
    if before.shape != after.shape:
        yield Operation.RESIZE_GRID, np.ones(after.shape, bool)
        before = np.zeros_like(after)
    for color in np.unique(after[before != after]).tolist():
        yield Operation.COLOR + color, (before != after) & (after == color)
