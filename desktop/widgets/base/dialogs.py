"""Modal prompts and shared dialog parts. Their text is always plain text."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QMessageBox, QWidget

DIALOG_MARGINS = 14, 12, 14, 12


def create_dialog_buttons(dialog: QDialog, accept_text: str) -> QDialogButtonBox:
    standard_buttons = QDialogButtonBox.StandardButton
    buttons = QDialogButtonBox(standard_buttons.Ok | standard_buttons.Cancel)
    buttons.button(standard_buttons.Ok).setText(accept_text)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return buttons


def ask_confirmation(parent: QWidget, title: str, question: str) -> bool:
    buttons = QMessageBox.StandardButton
    message_box = QMessageBox(QMessageBox.Icon.Warning, title, question, buttons.Yes | buttons.No, parent)
    message_box.setTextFormat(Qt.TextFormat.PlainText)
    message_box.setDefaultButton(buttons.No)
    answer = message_box.exec()
    message_box.deleteLater()
    return answer == buttons.Yes


def ask_choice(parent: QWidget, title: str, question: str, answers: list[str]) -> int | None:
    """Return the index of the clicked item of `answers`, or None for Cancel."""
    message_box = QMessageBox(QMessageBox.Icon.Question, title, question, QMessageBox.StandardButton.Cancel, parent)
    message_box.setTextFormat(Qt.TextFormat.PlainText)
    buttons = [message_box.addButton(answer, QMessageBox.ButtonRole.AcceptRole) for answer in answers]
    message_box.exec()
    message_box.deleteLater()
    return next((index for index, button in enumerate(buttons) if button is message_box.clickedButton()), None)


def ask_save_path(parent: QWidget, title: str, stem: str, extension: str) -> Path | None:
    """Return the output path, or None if the user cancels."""
    dialog = QFileDialog(parent, title, f"{stem}.{extension}", f"{extension.upper()} (*.{extension})")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    # The dialog appends the extension itself, so that its overwrite prompt names the actual output file.
    dialog.setDefaultSuffix(extension)
    path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return path
