"""The dialogs that link a phrase to the table, and that list corrections."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QComboBox,
    QCompleter,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QHeaderView,
    QLineEdit,
    QTreeWidgetItem,
    QWidget,
)

from desktop.tables.state.column_formats import get_column_title
from desktop.widgets.base.dialogs import DIALOG_MARGINS, create_dialog_buttons
from desktop.widgets.base.factories import create_label, create_table_widget, create_vbox, format_tooltip
from engine.tables.model.table import Table
lazy from agents.mapo.teaching.corrections import Correction, LinkCorrection

MAX_LISTED_CELLS, MAX_DESCRIPTION_CHARACTERS = 200, 600
TITLE_COLUMN_WIDTH_PIXELS = 160


class LinkDialog(QDialog):
    """Teach only emits `link_requested`, so that the entries are kept if the link is refused."""

    link_requested = Signal(object)

    def __init__(self, table: Table, phrases: list[str], column_index: int, cell: str, parent: QWidget) -> None:
        """`phrases` are offered in a list. The first, `column_index` and `cell` are the initial values."""
        super().__init__(parent)
        self.setWindowTitle("Link a word")
        self._table = table
        self.phrase_combo = QComboBox(editable=True)
        self.phrase_combo.setLineEdit(QLineEdit(placeholderText="As you type it in questions"))
        self.phrase_combo.addItems(phrases)
        # Completion would extend a typed word, or a short cell such as N, to a longer item.
        self.phrase_combo.setCompleter(QCompleter(self))
        self.column_combo, self.cell_combo = QComboBox(), QComboBox(editable=True)
        self.cell_combo.setCompleter(QCompleter(self))
        self.column_combo.addItems([get_column_title(table, index) for index in range(len(table.columns))])
        self.column_combo.setCurrentIndex(column_index)
        form = QFormLayout()
        for title, combo in (
            ("Word or phrase", self.phrase_combo),
            ("Column", self.column_combo),
            ("Cell", self.cell_combo),
        ):
            combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            form.addRow(title, combo)
        hint_label = create_label("Leave Cell empty if the word names the column itself.", "caption")
        self.error_label = create_label(role="uncertain", word_wrap=True)
        self.error_label.setContentsMargins(8, 4, 8, 4)
        self.error_label.hide()
        buttons = create_dialog_buttons(self, "Teach")
        self.setLayout(create_vbox(form, hint_label, self.error_label, buttons, margins=DIALOG_MARGINS, spacing=8))
        self.setMinimumWidth(420)
        self._list_cells()
        self.cell_combo.setCurrentText(cell)
        self.column_combo.currentIndexChanged.connect(self._list_cells)
        teach_button = buttons.button(QDialogButtonBox.StandardButton.Ok)
        teach_button.setEnabled(bool(self.phrase_combo.currentText().strip()))
        self.phrase_combo.currentTextChanged.connect(lambda text: teach_button.setEnabled(bool(text.strip())))

    def accept(self) -> None:
        header = self._table.columns[self.column_combo.currentIndex()].header
        phrase, cell = self.phrase_combo.currentText().strip(), self.cell_combo.currentText().strip()
        self.link_requested.emit(LinkCorrection(phrase, header, cell or None))

    def show_error(self, message: str) -> None:
        self.error_label.setText(message)
        self.error_label.show()

    def _list_cells(self) -> None:
        texts = self._table.columns[self.column_combo.currentIndex()].get_first_texts(MAX_LISTED_CELLS)
        self.cell_combo.clear()
        self.cell_combo.addItems(sorted({"", *texts}))


class CorrectionsDialog(QDialog):
    # Argument: the id of the correction.
    undo_requested = Signal(int)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Corrections")
        self._correction_ids: list[int] = []
        self.correction_table = create_table_widget({"Correction": "", "Table": "", "Date": ""})
        header = self.correction_table.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.resizeSection(1, TITLE_COLUMN_WIDTH_PIXELS)
        self._caption_label, self._description_label = create_label(role="caption"), create_label(word_wrap=True)
        self.correction_table.currentItemChanged.connect(
            lambda item: self._description_label.setText(item.text(0)[:MAX_DESCRIPTION_CHARACTERS] if item else "")
        )
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.undo_button = buttons.addButton("Undo", QDialogButtonBox.ButtonRole.ActionRole)
        self.undo_button.setAutoDefault(False)
        self.undo_button.clicked.connect(self._request_undo)
        buttons.rejected.connect(self.reject)
        self.setLayout(
            create_vbox(
                self._caption_label, self.correction_table, self._description_label, buttons, margins=DIALOG_MARGINS
            )
        )
        self.resize(760, 320)

    def show_corrections(self, corrections: list[Correction]) -> None:
        """List `corrections`, which are in order of creation, with the latest first."""
        self._correction_ids = [correction.id for correction in reversed(corrections)]
        self.correction_table.clear()
        for correction in reversed(corrections):
            item = QTreeWidgetItem(
                self.correction_table, [correction.description, correction.title, correction.created[:10]]
            )
            item.setToolTip(1, format_tooltip(correction.title))
        self.correction_table.setCurrentIndex(self.correction_table.model().index(0, 0))
        self.undo_button.setEnabled(bool(corrections))
        self._caption_label.setText(
            "Each applies to tables with the same headers. Undo removes the selected one."
            if corrections
            else "No corrections yet. Add one with Teach."
        )

    def _request_undo(self) -> None:
        self.undo_button.setEnabled(False)
        self.undo_requested.emit(self._correction_ids[self.correction_table.currentIndex().row()])
