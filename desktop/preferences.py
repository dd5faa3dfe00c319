"""The window state that persists between launches."""

from collections.abc import Iterable

from PySide6.QtCore import QObject, QSettings
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QSlider, QSplitter

from engine.data_directory import get_data_directory

_KEY_PROPERTY = "preference_key"


def open_preferences() -> QSettings:
    return QSettings(str(get_data_directory() / "window.ini"), QSettings.Format.IniFormat)


def persist_control_state(control: QSplitter | QAction | QComboBox | QSlider, name: str) -> None:
    """Restore the state that is stored under `name`, and mark `control` for `save_control_states`."""
    control.setProperty(_KEY_PROPERTY, name)
    value = open_preferences().value(name)
    if value is None:
        return
    if isinstance(control, QSplitter):
        control.restoreState(value)
    elif isinstance(control, QAction):
        control.setChecked(str(value).lower() == "true")
    elif isinstance(control, QComboBox):
        control.setCurrentText(str(value))
    elif str(value).isdecimal():
        control.setValue(int(value))


def save_control_states(root: QObject, preferences: QSettings) -> None:
    state_getters = {
        QSplitter: QSplitter.saveState,
        QAction: QAction.isChecked,
        QComboBox: QComboBox.currentText,
        QSlider: QSlider.value,
    }
    for control_type, get_state in state_getters.items():
        controls: Iterable[QObject] = root.findChildren(control_type)
        for control in controls:
            if name := control.property(_KEY_PROPERTY):
                preferences.setValue(name, get_state(control))  # type: ignore[operator]
