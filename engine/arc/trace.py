"""Applies selector actions to one grid and records each step. It needs no target grid."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from engine.arc.actions import Action, CellAction
from engine.arc.masks import to_plane
from engine.arc.selectors import apply_action, select_cells
from engine.arc.state import OBJECT_STATE_DTYPE, create_boards, extract_grid
from engine.arc.tasks import Grid


class TraceStep(NamedTuple):
    # None for the initial step, whose selection is empty.
    action: Action | CellAction | None
    # A 30x30 mask of the cells selected on the previous grid. A canvas selector extends beyond that grid.
    selection: np.ndarray
    grid: Grid


def trace_actions(grid: Grid, actions: Iterable[Action]) -> tuple[TraceStep, ...]:
    """Return the initial grid, then the grid after each action."""
    (board,), (object_state,) = create_boards([grid]), np.zeros(1, OBJECT_STATE_DTYPE)
    steps = [TraceStep(None, np.zeros_like(board["grid"], bool), grid)]
    for action in actions:
        selection = to_plane(select_cells(board, int(action.selector)))
        apply_action(board, object_state, int(action.selector), int(action.operation))
        steps.append(TraceStep(action, selection, extract_grid(board)))
    return tuple(steps)
