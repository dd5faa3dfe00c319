"""A dialog for the settings of a new run, which are validated on every edit."""

from typing import cast

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFrame, QScrollArea, QWidget

from desktop.widgets.base.dialogs import DIALOG_MARGINS, create_dialog_buttons
from desktop.widgets.base.factories import create_label, create_vbox
from desktop.widgets.controls.settings_form import SettingsForm
from engine.errors import InputError
from engine.settings import Settings

# Of the screen, the space that a dialog leaves for its title bar and frame.
SCREEN_MARGIN = QSize(20, 60)


class _FormScrollArea(QScrollArea):
    """It scrolls only where the form exceeds the screen, as with large text on a projector."""

    def __init__(self, form: QWidget) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWidget(form)
        self._form = form

    def sizeHint(self) -> QSize:
        return self._form.sizeHint()


class SettingsDialog[S: Settings](QDialog):
    def __init__(self, settings: S, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Settings")
        self.settings, self.settings_form = settings, SettingsForm(settings)
        self.error_label = create_label(role="bad", word_wrap=True)
        self.button_box = create_dialog_buttons(self, "Start a new run")
        self.note_label = create_label(
            "The current run is saved under Runs. Hover over a setting to see what it does.", "caption", word_wrap=True
        )
        self.body_layout = create_vbox(
            (_FormScrollArea(self.settings_form), 1),
            self.note_label,
            self.error_label,
            self.button_box,
            margins=DIALOG_MARGINS,
        )
        self.setLayout(self.body_layout)
        self.setMinimumWidth(760)
        self.settings_form.values_changed.connect(self.validate_inputs)

    def setVisible(self, is_visible: bool) -> None:
        """Qt would limit the initial size to two thirds of the screen."""
        if is_visible and not self.isVisible():
            self.ensurePolished()
            self.resize(self.sizeHint().boundedTo(self.screen().availableSize() - SCREEN_MARGIN))
        super().setVisible(is_visible)

    def accept(self) -> None:
        self.validate_inputs()
        if not self.error_label.text():
            super().accept()

    def read_inputs(self) -> None:
        """Update `settings` from the form. Raises InputError if a value is invalid."""
        self.settings = cast(S, self.settings_form.read_settings())

    def validate_inputs(self) -> None:
        try:
            self.read_inputs()
            self.error_label.clear()
        except InputError as error:
            self.error_label.setText(str(error))
        self.button_box.button(QDialogButtonBox.StandardButton.Ok).setEnabled(not self.error_label.text())
