"""The program panel: the editor, its error message, and opening and saving program files."""

import sys
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QFileDialog, QMenu, QMessageBox, QSizePolicy

from desktop.tables.program.editor import ProgramEditor
from desktop.tables.state.trace import ProgramTrace
from desktop.widgets.base.dialogs import ask_save_path
from desktop.widgets.base.factories import (
    Panel,
    create_action,
    create_button,
    create_hbox,
    create_label,
    create_menu_button,
    escape_mnemonics,
    set_style_role,
)
from desktop.workers.executor import format_error
from engine.errors import InputError
from engine.runs.atomic_io import write_text_atomic
from engine.tables.datasets.samples import Example
from engine.tables.language.syntax import MAX_CHARACTERS, IncompleteProgramError, ProgramError
from engine.tables.output.export import PROGRAM_SUFFIX
from engine.tables.readers.loading import read_text

EDITOR_HINT = "Edit any step, and the rest run again. {shortcut} lists what can come next."


def get_completion_shortcuts() -> str:
    """On macOS, Qt's Ctrl is Command, and the system takes both Command+Space and Control+Space by default.

    Option+Esc is the standard completion key there. Control+Space, Qt's Meta+Space, works where it is free.
    """
    return "Alt+Esc; Meta+Space" if sys.platform == "darwin" else "Ctrl+Space"


class ProgramPanel(Panel):
    # Emitted when the whole program is replaced, as opposed to edited.
    program_replaced = Signal()
    notification_posted = Signal(str)
    error_occurred = Signal(str)

    def __init__(self) -> None:
        self.editor = editor = ProgramEditor()
        self.examples_menu = QMenu(editor)
        self.open_action = create_action(editor, "Open program…", self._choose_file, "Ctrl+Shift+P", icon_name="folder")
        self.save_action = create_action(editor, "Save program", self._save_program, "Ctrl+S", icon_name="save")
        self.save_as_action = create_action(editor, "Save program as…", self._save_as, "Ctrl+Shift+S")
        self.complete_action = create_action(
            editor, "List what can come next", editor.request_completions, get_completion_shortcuts()
        )
        self._hint = EDITOR_HINT.format(
            shortcut=self.complete_action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        )
        self.apply_suggestion_action = create_action(
            editor, "Apply the suggestion", self._apply_suggestion, "Alt+Return"
        )
        examples_button = create_menu_button(
            self.examples_menu, "Examples", "Ready-made programs for this table", "list"
        )
        super().__init__(
            "Program",
            "",
            examples_button,
            create_button(self.open_action, show_text=False),
            create_button(self.save_action, show_text=False),
        )
        self.message_label = create_label(self._hint, "caption", word_wrap=True)
        self.message_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.message_label.setMinimumHeight(32)
        self._suggestion_button = create_button(self.apply_suggestion_action, "choice")
        self.body_layout.addWidget(editor, 1)
        self.body_layout.addLayout(create_hbox((self.message_label, 1), self._suggestion_button))
        self.program_path: Path | None = None
        self._name = self._saved_text = ""
        self._error: ProgramError | None = None
        editor.program_edited.connect(self._on_program_edited)
        self._on_program_edited()

    @property
    def has_unsaved_changes(self) -> bool:
        """Whether the program is non-empty and differs from the text last loaded or saved."""
        return self.editor.program_text.strip() not in ("", self._saved_text.strip())

    def set_examples(self, examples: tuple[Example, ...]) -> None:
        self.examples_menu.clear()
        for example in examples:
            self.examples_menu.addAction(
                create_action(
                    self.examples_menu, escape_mnemonics(example.title), partial(self.try_replace_program, *example)
                )
            )

    def try_replace_program(self, name: str, text: str, path: Path | None = None) -> bool:
        """Replace the program, unless the user cancels. Return whether it was replaced."""
        if is_confirmed := self.confirm_replace():
            self.set_program(name, text, path)
        return is_confirmed

    def set_program(self, name: str, text: str, path: Path | None = None) -> None:
        self.editor.setPlainText(text)
        self._mark_saved(name, path)
        self.program_replaced.emit()

    def confirm_replace(self) -> bool:
        """Prompt to save or discard unsaved changes. Return False if the user cancels or saving fails."""
        if not self.has_unsaved_changes:
            return True
        buttons = QMessageBox.StandardButton
        choices = buttons.Save | buttons.Discard | buttons.Cancel
        clicked_button = QMessageBox.warning(self, "Save the program?", "Your program has unsaved changes.", choices)
        return clicked_button == buttons.Discard or (clicked_button == buttons.Save and self._save_program())

    def open_file(self, path: Path) -> None:
        try:
            if path.stat().st_size > MAX_CHARACTERS:
                raise InputError(f"{path.name} is too long to be a program: the limit is {MAX_CHARACTERS:,} bytes.")
            self.try_replace_program(path.name, read_text(path), path)
        except (InputError, OSError) as error:
            self.error_occurred.emit(format_error(error))

    def show_position(self, trace: ProgramTrace, position: int) -> None:
        if trace.program_text != self.editor.program_text:
            return
        step, error = trace.get_step_at(position), trace.error
        # An incomplete program is not underlined as an error.
        error_span = (error.start, error.end) if error and not isinstance(error, IncompleteProgramError) else None
        self.editor.highlight_spans((step.start, step.end) if step else None, error_span)
        self.message_label.setText(str(error)[:300] if error else self._hint)
        set_style_role(self.message_label, "bad" if error_span else "caption")
        self._show_suggestion(error)

    def _show_suggestion(self, error: ProgramError | None) -> None:
        self._error, suggestion = error, error and error.suggestion
        self.apply_suggestion_action.setEnabled(bool(suggestion))
        self.apply_suggestion_action.setText(
            escape_mnemonics(f"Use {suggestion[:28]}")
            if suggestion
            else self.apply_suggestion_action.property("first_text")
        )
        self._suggestion_button.setVisible(bool(suggestion))

    def _apply_suggestion(self) -> None:
        if (error := self._error) and error.suggestion:
            self.editor.setFocus()
            self.editor.replace_span((error.start, error.end), error.suggestion)

    def _on_program_edited(self) -> None:
        self._show_suggestion(None)
        self._show_name()

    def _show_name(self) -> None:
        name = self._name if self.program_path or self.editor.program_text == self._saved_text else "Your own program"
        self.caption_label.setText(name + " (not saved)" * self.has_unsaved_changes)

    def _mark_saved(self, name: str, path: Path | None) -> None:
        self._name, self._saved_text, self.program_path = name, self.editor.program_text, path
        self._show_name()

    def _choose_file(self) -> None:
        file_filter = f"Programs (*.{PROGRAM_SUFFIX} *.txt);;All files (*)"
        if name := QFileDialog.getOpenFileName(self, "Open program", filter=file_filter)[0]:
            self.open_file(Path(name))

    def _save_program(self) -> bool:
        return self._write_program(self.program_path) if self.program_path else self._save_as()

    def _save_as(self) -> bool:
        path = ask_save_path(
            self, "Save program", self.program_path.stem if self.program_path else "untitled", PROGRAM_SUFFIX
        )
        return path is not None and self._write_program(path)

    def _write_program(self, path: Path) -> bool:
        try:
            write_text_atomic(path, self.editor.program_text)
        except OSError as error:
            self.error_occurred.emit(format_error(error))
            return False
        self._mark_saved(path.name, path)
        self.notification_posted.emit(f"Saved to {path}.")
        return True
