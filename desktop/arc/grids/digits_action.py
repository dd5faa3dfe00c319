"""The switch that writes each cell's digit in ARC grids."""

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction

from desktop.preferences import persist_control_state
from desktop.widgets.base.factories import create_action


def create_digits_action(parent: QObject, name: str) -> QAction:
    """Its state persists under `name`."""
    action = create_action(parent, "Digits", tuple, "Ctrl+D", "Write each color's digit in cells large enough for it")
    action.setCheckable(True)
    persist_control_state(action, f"{name}/digits")
    return action
