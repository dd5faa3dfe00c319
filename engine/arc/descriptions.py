"""English descriptions of selector actions."""

from engine.arc.actions import Action, CellAction, Operation, Selector
from engine.arc.palette import COLOR_NAMES

_SELECTION_DESCRIPTIONS = {f"c{color}": f"the {name} cells" for color, name in enumerate(COLOR_NAMES)} | {
    "common": "the cells of the most frequent color",
    "rare": "the cells of the least frequent color",
    "nonzero": "the colored cells",
    "largest": "the largest object",
    "smallest": "the smallest object",
    "singles": "the cells with no neighbor of their color",
    "interior": "the cells surrounded by their own color",
    "boxgaps": "the black cells inside an object's box",
    "holes": "the enclosed black cells",
    "halo8": "the black cells that touch a colored one",
    "halo4": "the black cells that share a side with a colored one",
    "gap_row": "the gaps between a row's colored cells",
    "gap_col": "the gaps between a column's colored cells",
    "rows": "the black cells in rows that have color",
    "cols": "the black cells in columns that have color",
    "shadow": "the black cells below a colored one",
    "empty_lines": "the empty rows and columns",
    "box_nonzero": "the box around all colored cells",
    "box_largest": "the box around the largest object",
    "box_smallest": "the box around the smallest object",
    "box_rare": "the box around the least frequent color",
    "inside_box_rare": "the inside of the box around the least frequent color",
    "input_nonzero": "the cells that are colored in the input",
    "input_zero": "the cells that are black in the input",
    "first_half": "the input's first half",
    "half_and": "the positions colored in both halves of the input",
    "half_or": "the positions colored in either half of the input",
    "half_xor": "the positions colored in just one half of the input",
    "all": "the whole grid",
    **{side: f"the {side} half" for side in ("top", "bottom", "left", "right")},
    "tl": "the top left quarter",
    "tr": "the top right quarter",
    "bl": "the bottom left quarter",
    "br": "the bottom right quarter",
    "border": "the border",
    "origin": "the top left cell",
    "corner3x3": "the 3×3 cells at the top left",
    "canvas1x2": "twice the grid's width",
    "canvas2x1": "twice the grid's height",
    "canvas2x2": "twice the grid's width and height",
}
# Indexed by operation.
_OPERATION_TEMPLATES = (
    *(f"Put {name} on {{}}" for name in COLOR_NAMES),
    *(f"Flood the region at {{}} with {name}" for name in COLOR_NAMES),
    *(f"Move {{}} one cell {direction}" for direction in ("up", "down", "right", "left")),
    *("Rotate {} anticlockwise", "Rotate {} clockwise", "Flip {} left to right", "Flip {} top to bottom"),
    *("Copy {} from the input", "Copy {}", "Paste at {}", "Restore the input", "Make every cell black"),
    *("Start a black grid the size of {}", "Submit the grid", "Crop to {}"),
)


def describe_action(action: Action | CellAction) -> str:
    if isinstance(action, CellAction):
        return action.description
    is_extension = action.operation == Operation.CROP and action.selector >= Selector.CANVAS1X2
    template = "Extend to {}" if is_extension else _OPERATION_TEMPLATES[action.operation]
    return template.format(_SELECTION_DESCRIPTIONS[action.selector.name.lower()]) + "."
