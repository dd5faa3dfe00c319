"""Controls that move through a sequence: step, back, to the end and to the start."""

from collections.abc import Callable

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QToolButton, QWidget

from desktop.widgets.base.factories import create_action, create_button, create_primary_button


class StepControls:
    """Calls `seek` with a position in the range last passed to `set_position`."""

    def __init__(self, parent: QWidget, seek: Callable[[int], object]) -> None:
        self._position = self._first_position = self._last_position = 0
        # The function keys also work in text fields. The period matches Step in a training run.
        self.step_action = create_action(
            parent, "Step", lambda: seek(self._position + 1), "F8; .", "Take the next step"
        )
        self.back_action = create_action(
            parent, "Back", lambda: seek(self._position - 1), "F7; ,", "Go back one step", "back"
        )
        self.go_to_end_action = create_action(
            parent, "To the end", lambda: seek(self._last_position), "F9", "Take every step", "end"
        )
        self.go_to_start_action = create_action(
            parent, "To the start", lambda: seek(self._first_position), "F6", icon_name="start"
        )
        self.menu_actions: list[QAction | None] = [
            self.step_action,
            self.back_action,
            self.go_to_end_action,
            self.go_to_start_action,
        ]
        self.set_position(0, 0)

    def create_buttons(self) -> list[QToolButton]:
        return [
            create_primary_button(self.step_action, "step"),
            create_button(self.back_action),
            create_button(self.go_to_end_action),
            create_button(self.go_to_start_action, show_text=False),
        ]

    def set_position(self, position: int, last_position: int, first_position: int = 0) -> None:
        self._position, self._first_position, self._last_position = position, first_position, last_position
        for action in (self.go_to_start_action, self.back_action):
            action.setEnabled(position > first_position)
        for action in (self.step_action, self.go_to_end_action):
            action.setEnabled(position < last_position)
