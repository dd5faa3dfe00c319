"""Labels for actions, in words, where a whole sentence does not fit."""

from engine.arc.actions import ACTION_SETS, OPERATION_NAMES, Operation
from engine.arc.descriptions import describe_action
from engine.arc.palette import COLOR_NAMES

ACTIONS_BY_NAME = {action.name: action for actions in ACTION_SETS.values() for action in actions}
_OPERATION_LABELS = (
    *(f"{verb} {name}" for verb in ("Paint", "Flood") for name in COLOR_NAMES),
    *OPERATION_NAMES[Operation.MOVE_UP :],
)
_SHORT_OPERATION_LABELS: dict[int, str] = {Operation.ROTATE_90: "Rotate left", Operation.ROTATE_270: "Rotate right"}
# By selector name. A selector that is not listed is a word already.
_SELECTION_LABELS = {f"c{color}": f"{name} cells" for color, name in enumerate(COLOR_NAMES)} | {
    "common": "main color",
    "rare": "rarest color",
    "nonzero": "colored cells",
    "largest": "largest object",
    "smallest": "smallest object",
    "singles": "isolated cells",
    "boxgaps": "gaps in boxes",
    "halo8": "8 neighbors",
    "halo4": "4 neighbors",
    "gap_row": "gaps in rows",
    "gap_col": "gaps in columns",
    "rows": "colored rows",
    "cols": "colored columns",
    "shadow": "below color",
    "empty_lines": "empty lines",
    "box_nonzero": "box of all color",
    "box_largest": "largest's box",
    "box_smallest": "smallest's box",
    "box_rare": "rarest's box",
    "inside_box_rare": "in rarest's box",
    "input_nonzero": "colored in input",
    "input_zero": "black in input",
    "first_half": "first half",
    "half_and": "in both halves",
    "half_or": "in either half",
    "half_xor": "in one half",
    "all": "whole grid",
    **{side: f"{side} half" for side in ("top", "bottom", "left", "right")},
    "tl": "top left",
    "tr": "top right",
    "bl": "bottom left",
    "br": "bottom right",
    "origin": "first cell",
    "corner3x3": "3×3 corner",
    "canvas1x2": "double width",
    "canvas2x1": "double height",
    "canvas2x2": "double size",
}


def split_action_label(action_name: str) -> tuple[str, str]:
    """Return the labels of the operation and of the selection, which is empty if the name has none."""
    operation, _, selection = action_name.partition(": ")
    if action := ACTIONS_BY_NAME.get(action_name):
        operation = _SHORT_OPERATION_LABELS.get(action.operation, _OPERATION_LABELS[action.operation])
        selection = _SELECTION_LABELS.get(selection, selection)
    return operation, selection


def describe_named_action(action_name: str) -> str:
    """Return the sentence for a ready-made action, or an empty string for any other name."""
    return describe_action(action) if (action := ACTIONS_BY_NAME.get(action_name)) else ""
