"""The controls for ARCLE's operations: tool and color selectors, and a button for each other operation."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QToolButton

from desktop.arc.grids.rendering import get_contrast_color
from desktop.style.theme_manager import set_scaled_width
from desktop.widgets.base.factories import (
    Panel,
    create_action,
    create_button,
    create_hbox,
    create_label,
    create_spin_box,
    make_actions_exclusive,
)
from engine.arc.actions import OPERATION_NAMES, Operation
from engine.arc.palette import COLOR_NAMES, PALETTE
from engine.arc.tasks import COLOR_COUNT, MAX_SIDE

SELECT_TOOL, PAINT_TOOL, FILL_TOOL = range(3)
TOOL_SPECS = [
    ("Select", "S", "Drag to select a box; with Shift, add to the selection. A color then fills it"),
    ("Paint", "P", "Drag to paint cells in the chosen color"),
    ("Fill", "F", "Click to recolor a connected region of one color"),
]
# By heading and row: the operation, button text, shortcut and tooltip.
OPERATION_BUTTON_SPECS: dict[str, list[list[tuple[Operation, str, str, str]]]] = {
    "Move or rotate the selection": [
        [
            (Operation.MOVE_LEFT, "←", "", "Move left, as the arrow key does"),
            (Operation.MOVE_UP, "↑", "", "Move up, as the arrow key does"),
            (Operation.MOVE_DOWN, "↓", "", "Move down, as the arrow key does"),
            (Operation.MOVE_RIGHT, "→", "", "Move right, as the arrow key does"),
        ],
        [(Operation.ROTATE_90, "Rotate left", "Shift+R", ""), (Operation.ROTATE_270, "Rotate right", "R", "")],
        [(Operation.FLIP_H, "Flip ↔", "H", ""), (Operation.FLIP_V, "Flip ↕", "V", "")],
    ],
    "Clipboard": [
        [
            (Operation.COPY_GRID, "Copy", "Ctrl+C", "Copy the selected cells"),
            (Operation.COPY_INPUT, "Copy input", "Ctrl+Shift+C", "Copy the input's cells at the selected positions"),
            (Operation.PASTE, "Paste", "Ctrl+V", "Paste, black cells too, at the selection's top left corner"),
        ]
    ],
    "Grid": [
        [
            (Operation.CROP, "Crop", "C", "Keep only the selection"),
            (Operation.RESIZE_GRID, "Resize", "", "Make a black grid as large as the selection"),
        ],
        [
            (Operation.RESET_GRID, "Clear", "", "Make every cell black"),
            (Operation.COPY_FROM_INPUT, "Restore input", "", "Start again from the input"),
        ],
    ],
}


class Toolbox(Panel):
    operation_requested = Signal(int)
    color_selected = Signal(int)
    tool_selected = Signal()
    resize_requested = Signal(int, int)

    def __init__(self) -> None:
        super().__init__("Operations", "ARCLE's, which the agents use too.")
        set_scaled_width(self, 256)
        self.tool_actions = make_actions_exclusive(
            self,
            [
                create_action(self, name, self.tool_selected.emit, *shortcut_and_tooltip)
                for name, *shortcut_and_tooltip in TOOL_SPECS
            ],
            SELECT_TOOL,
        )
        self.color_actions = make_actions_exclusive(
            self,
            [
                create_action(
                    self, f"{color} {name}", partial(self.color_selected.emit, color), str(color), name.capitalize()
                )
                for color, name in enumerate(COLOR_NAMES)
            ],
            1,
        )
        self.operation_actions: dict[Operation, QAction] = {}
        self.body_layout.setSpacing(4)
        self.body_layout.addLayout(
            create_hbox(*map(_create_key_button, self.tool_actions), margins=(0, 4, 0, 2), spacing=4)
        )
        self.body_layout.addLayout(self._create_color_buttons())
        for heading, rows in OPERATION_BUTTON_SPECS.items():
            self.body_layout.addSpacing(3)
            self.body_layout.addWidget(create_label(heading, "caption"))
            for entries in rows:
                self.body_layout.addLayout(
                    create_hbox(
                        *(_create_key_button(self._create_operation_action(*entry)) for entry in entries), spacing=4
                    )
                )
        self.row_count_spin_box, self.column_count_spin_box = (
            create_spin_box(1, MAX_SIDE, 1, "Rows"),
            create_spin_box(1, MAX_SIDE, 1, "Columns"),
        )
        self.set_size_action = create_action(
            self, "Set size", self._request_size, tooltip="Crop or extend the grid to these rows and columns"
        )
        self.body_layout.addLayout(
            create_hbox(
                self.row_count_spin_box,
                create_label("×"),
                self.column_count_spin_box,
                _create_key_button(self.set_size_action),
                spacing=4,
            )
        )

    @property
    def selected_tool(self) -> int:
        return [action.isChecked() for action in self.tool_actions].index(True)

    @property
    def selected_color(self) -> int:
        return [action.isChecked() for action in self.color_actions].index(True)

    def _create_color_buttons(self) -> QGridLayout:
        grid = QGridLayout()
        grid.setSpacing(4)
        for color, action in enumerate(self.color_actions):
            action.setIconText(str(color))
            swatch = _create_key_button(action)
            swatch.setProperty("role", "swatch")
            swatch.setStyleSheet(
                f"QToolButton {{ background: #{PALETTE[color].tobytes().hex()}; color: {get_contrast_color(color)}; }}"
            )
            grid.addWidget(swatch, *divmod(color, COLOR_COUNT // 2))
        return grid

    def _create_operation_action(self, operation: Operation, text: str, shortcut: str, tooltip: str) -> QAction:
        action = create_action(
            self, OPERATION_NAMES[operation], partial(self.operation_requested.emit, operation), shortcut, tooltip
        )
        action.setIconText(text)
        self.operation_actions[operation] = action
        return action

    def _request_size(self) -> None:
        for spin_box in (self.row_count_spin_box, self.column_count_spin_box):
            spin_box.interpretText()
        self.resize_requested.emit(self.row_count_spin_box.value(), self.column_count_spin_box.value())


def _create_key_button(action: QAction) -> QToolButton:
    widget = create_button(action, "key")
    widget.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return widget
