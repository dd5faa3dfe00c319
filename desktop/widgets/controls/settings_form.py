"""A form for any learner's settings, built from their declaration."""

from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QGroupBox, QLineEdit, QWidget

from desktop.widgets.base.factories import create_hbox, create_label, create_vbox, format_tooltip
from engine.errors import InputError
from engine.settings import Settings, SettingSpec


class SettingsForm(QWidget):
    values_changed = Signal()

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings_class = type(settings)
        self._is_setting_values = True
        self.field_editors: dict[str, QComboBox | QCheckBox | QLineEdit] = {}
        forms_by_group: dict[str, QFormLayout] = {}
        for spec in settings.get_specs():
            editor = self.field_editors[spec.name] = self._create_editor(spec)
            editor.setToolTip(format_tooltip(f"{spec.help} ({spec.flag})"))
            forms_by_group.setdefault(spec.group, QFormLayout()).addRow(
                create_label(spec.label, tooltip=spec.help), editor
            )
        columns, column_heights = (create_vbox(), create_vbox()), [0, 0]
        for title, form in sorted(forms_by_group.items(), key=lambda item: item[0] == "Run"):
            group_box = QGroupBox(title)
            group_box.setLayout(form)
            column_index = column_heights.index(min(column_heights))
            columns[column_index].addWidget(group_box, form.rowCount())
            column_heights[column_index] += form.rowCount() + 1
        self.setLayout(create_hbox((columns[0], 1), (columns[1], 1), spacing=12))
        self.set_values(settings.to_json())

    def read_settings(self) -> Settings:
        """Return the entered settings. Raises InputError, with the field's label, if a value is invalid."""
        try:
            return self._settings_class.from_values(
                **{spec.name: self._read_value(spec) for spec in self._settings_class.get_specs()}
            )
        except InputError as error:
            message = str(error)
            for spec in self._settings_class.get_specs():
                message = message.replace(f"{spec.flag} ", f"{spec.label} ")
            raise InputError(message) from error

    def set_values(self, values: dict[str, Any]) -> None:
        self._is_setting_values = True
        for name, value in values.items():
            editor = self.field_editors[name]
            if isinstance(editor, QComboBox):
                editor.setCurrentText(value)
            elif isinstance(editor, QCheckBox):
                editor.setChecked(value)
            else:
                editor.setText("" if value is None else str(value))
        self._is_setting_values = False
        self._implied_values = self._settings_class.get_implied_values(self._get_selected_choices())

    def _create_editor(self, spec: SettingSpec) -> QComboBox | QCheckBox | QLineEdit:
        if spec.choices:
            combo_box = QComboBox()
            combo_box.addItems(spec.choices)
            combo_box.activated.connect(self._apply_implied_values)
            return combo_box
        if spec.suggestions:
            combo_box = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
            combo_box.addItems(spec.suggestions)
            combo_box.currentTextChanged.connect(self._apply_typed_choice)
            return combo_box
        if spec.value_type is bool:
            return QCheckBox()
        line_edit = QLineEdit(placeholderText="automatic" if spec.default is None else "")
        line_edit.textChanged.connect(self.values_changed)
        return line_edit

    def _get_selected_choices(self) -> dict[str, str]:
        return {
            name: editor.currentText() for name, editor in self.field_editors.items() if isinstance(editor, QComboBox)
        }

    def _apply_typed_choice(self) -> None:
        if not self._is_setting_values:
            self._apply_implied_values()

    def _apply_implied_values(self) -> None:
        """Set the values that the selected preset implies, as the command line does, and reset the previous ones."""
        implied_values = self._settings_class.get_implied_values(self._get_selected_choices())
        if implied_values != self._implied_values:
            defaults = {
                spec.name: spec.default
                for spec in self._settings_class.get_specs()
                if spec.name in self._implied_values
            }
            self.set_values(defaults | implied_values)
        self.values_changed.emit()

    def _read_value(self, spec: SettingSpec) -> Any:
        editor = self.field_editors[spec.name]
        if isinstance(editor, QComboBox):
            return editor.currentText().strip()
        if isinstance(editor, QCheckBox):
            return editor.isChecked()
        text = editor.text().strip()
        try:
            return spec.value_type(text) if text or spec.default is not None else None
        except ValueError as error:
            expected_format = "an integer, in digits only" if spec.value_type is int else "a number, such as 0.5"
            raise InputError(f"{spec.flag} must be {expected_format}, not {text!r}.") from error
