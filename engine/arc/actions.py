"""The names of the operations and selectors, and the named sets of their pairs."""

from collections.abc import Iterable
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np

from engine.arc.cli_choices import ActionSetName
from engine.arc.tasks import COLOR_COUNT


class Operation(IntEnum):
    """ARCLE's 35 operations at their own indices, then Crop. Add a color index to COLOR or FLOOD_FILL."""

    COLOR = 0
    FLOOD_FILL = 10
    MOVE_UP = 20
    MOVE_DOWN = 21
    MOVE_RIGHT = 22
    MOVE_LEFT = 23
    ROTATE_90 = 24
    ROTATE_270 = 25
    FLIP_H = 26
    FLIP_V = 27
    COPY_INPUT = 28
    COPY_GRID = 29
    PASTE = 30
    COPY_FROM_INPUT = 31
    RESET_GRID = 32
    RESIZE_GRID = 33
    SUBMIT = 34
    CROP = 35


OPERATION_NAMES = (
    *(f"{name} {color}" for name in ("Color", "Flood fill") for color in range(COLOR_COUNT)),
    *("Move up", "Move down", "Move right", "Move left"),
    *("Rotate anticlockwise", "Rotate clockwise", "Flip left-right", "Flip top-bottom"),
    *("Copy input", "Copy", "Paste", "Restore input", "Clear", "Resize", "Submit", "Crop"),
)


# The first operation of each family. A family extends to the first operation of the next.
OPERATION_FAMILIES = {
    "Color": Operation.COLOR,
    "Flood fill": Operation.FLOOD_FILL,
    "Move": Operation.MOVE_UP,
    "Rotate": Operation.ROTATE_90,
    "Flip": Operation.FLIP_H,
    "Copy": Operation.COPY_INPUT,
    "Paste": Operation.PASTE,
    "Restore": Operation.COPY_FROM_INPUT,
    "Resize": Operation.RESIZE_GRID,
    "Submit": Operation.SUBMIT,
    "Crop": Operation.CROP,
}


class Selector(IntEnum):
    """Cell selection rules, defined in docs/arc-method.md. The compiled code depends on their order."""

    C0, C1, C2, C3, C4, C5, C6, C7, C8, C9, COMMON, RARE = range(12)
    NONZERO, LARGEST, SMALLEST, SINGLES, INTERIOR = range(12, 17)
    BOXGAPS, HOLES, HALO8, HALO4, GAP_ROW, GAP_COL, ROWS, COLS, SHADOW, EMPTY_LINES = range(17, 27)
    BOX_NONZERO, BOX_LARGEST, BOX_SMALLEST, BOX_RARE, INSIDE_BOX_RARE = range(27, 32)
    INPUT_NONZERO, INPUT_ZERO, FIRST_HALF, HALF_AND, HALF_OR, HALF_XOR = range(32, 38)
    ALL, TOP, BOTTOM, LEFT, RIGHT, TL, TR, BL, BR, BORDER, ORIGIN = range(38, 49)
    CORNER3X3, CANVAS1X2, CANVAS2X1, CANVAS2X2 = range(49, 53)


class Action(NamedTuple):
    """One ARCLE step."""

    selector: Selector
    operation: int

    @property
    def name(self) -> str:
        operation = OPERATION_NAMES[self.operation]
        ignores_selection = self.operation in (Operation.SUBMIT, Operation.COPY_FROM_INPUT)
        return operation if ignores_selection else f"{operation}: {self.selector.name.lower()}"

    @property
    def family(self) -> str:
        return [name for name, first in OPERATION_FAMILIES.items() if first <= self.operation][-1]


class CellAction(NamedTuple):
    """A step of the `cells` action set: a canvas or a paint step, which expands into several ARCLE steps."""

    name: str
    description: str


SUBMIT = Action(Selector.ALL, Operation.SUBMIT)

_COLORS = range(COLOR_COUNT)
_FILLS = range(Operation.FLOOD_FILL, Operation.MOVE_UP)
_MOVES = range(Operation.MOVE_UP, Operation.ROTATE_90)
_ROTATIONS_AND_FLIPS = range(Operation.ROTATE_90, Operation.COPY_INPUT)


def _combine_actions(selectors: str, operations: Iterable[int] | int) -> list[Action]:
    operation_list = [operations] if isinstance(operations, int) else list(operations)
    return [
        Action(Selector[name.upper()], int(operation)) for name in selectors.split() for operation in operation_list
    ]


_SMALL_ACTIONS = [
    *(Action(Selector(old), new) for old in _COLORS for new in _COLORS if old != new),
    *_combine_actions("all", _ROTATIONS_AND_FLIPS),
    *_combine_actions("nonzero", _MOVES),
    *_combine_actions("top bottom left right", (Operation.FLIP_H, Operation.FLIP_V)),
    *_combine_actions("all", (Operation.COPY_GRID, Operation.COPY_FROM_INPUT)),
    *_combine_actions("all bottom right", Operation.PASTE),
    *_combine_actions("box_nonzero top left tl canvas1x2 canvas2x1 canvas2x2", Operation.CROP),
]
_MEDIUM_ACTIONS = [
    *_SMALL_ACTIONS,
    *_combine_actions("all nonzero common rare largest smallest singles holes border halo8 boxgaps", _COLORS),
    *_combine_actions("box_nonzero tr bl br", _ROTATIONS_AND_FLIPS),
    *_combine_actions("rare largest smallest", _MOVES),
    *_combine_actions("all", Operation.COPY_INPUT),
    *_combine_actions("top bottom left right tl box_nonzero", Operation.COPY_GRID),
    *_combine_actions("br", Operation.PASTE),
    *_combine_actions("bottom right tr bl br box_largest box_smallest box_rare common rare origin", Operation.CROP),
]
_LARGE_ACTIONS = [
    *_MEDIUM_ACTIONS,
    *_combine_actions("input_nonzero input_zero interior halo4 gap_row gap_col rows cols shadow empty_lines", _COLORS),
    *_combine_actions("half_and half_or half_xor", _COLORS),
    *_combine_actions("origin", _FILLS),
    *_combine_actions("c1 c2 c3 c4 c5 c6 c7 c8 c9", _MOVES),
    *_combine_actions("first_half corner3x3", Operation.RESIZE_GRID),
    *_combine_actions("corner3x3 inside_box_rare", Operation.CROP),
]
# Each set starts with the actions of the previous set and ends with Submit.
ACTION_SETS = {
    "small": (*_SMALL_ACTIONS, SUBMIT),
    "medium": (*_MEDIUM_ACTIONS, SUBMIT),
    "large": (*_LARGE_ACTIONS, SUBMIT),
}


@cache
def get_action_table(name: ActionSetName) -> np.ndarray:
    """Return one (selector, operation) row for each action in the set."""
    return np.array(ACTION_SETS[name], np.int64)
