"""The bar that asks which of a source's tables to read, and whether its first row is a header."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QFrame

from desktop.widgets.base.factories import create_action, create_button, create_combo_box, create_hbox, create_label
from engine.tables.model.table import Table
from engine.tables.readers.loading import DETECT_LAYOUT, LayoutOptions, LoadedTable

MAX_TITLE_WIDTH_PIXELS = 260


class LayoutBar(QFrame):
    """Hidden for a source that has one table with a header. `has_header_action` is also in the View menu."""

    # Argument: the new LayoutOptions.
    options_selected = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._options = DETECT_LAYOUT
        self._titles: tuple[str, ...] = ()
        self.setProperty("role", "uncertain")
        self.prompt_label = create_label(word_wrap=True)
        self.table_combo = create_combo_box([], "The tables that were found")
        self.table_combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.table_combo.activated.connect(self._choose_table)
        self.has_header_action = create_action(
            self, "First row is the header", self._toggle_header, tooltip="Use it as column names"
        )
        self.has_header_action.setCheckable(True)
        self.has_header_action.setEnabled(False)
        self.toggle_header_action = create_action(
            self, "", self.has_header_action.trigger, tooltip="Read the table again"
        )
        self._header_button = create_button(self.toggle_header_action, "choice")
        self.setLayout(
            create_hbox((self.prompt_label, 1), self.table_combo, self._header_button, margins=(10, 5, 6, 5))
        )
        self.hide()

    def show_table(self, table: Table, options: LayoutOptions, can_reload: bool) -> None:
        loaded_table = table if can_reload and isinstance(table, LoadedTable) else None
        self._options = options
        # A source that is read as one table keeps the titles from when it was split.
        if options.table_number != "all":
            self._titles = loaded_table.table_titles if loaded_table else ()
        has_header, has_multiple_tables = loaded_table is None or loaded_table.has_header, len(self._titles) > 1
        is_header_prompted = (
            loaded_table is not None and not loaded_table.is_header_certain
        ) or options.has_header is not None
        self.has_header_action.setEnabled(loaded_table is not None and loaded_table.has_layout)
        self.has_header_action.setChecked(has_header)
        self.toggle_header_action.setText("Read it as data" if has_header else "Read it as the header")
        self.table_combo.clear()
        for index, title in enumerate(self._titles):
            elided_title = self.fontMetrics().elidedText(title, Qt.TextElideMode.ElideRight, MAX_TITLE_WIDTH_PIXELS)
            self.table_combo.addItem(f"{index + 1}: {elided_title}")
        self.table_combo.addItem("All as one")
        table_number = len(self._titles) + 1 if options.table_number == "all" else options.table_number or 1
        self.table_combo.setCurrentIndex(table_number - 1)
        if has_multiple_tables:
            self.prompt_label.setText(f"{len(self._titles)} tables were found. Choose the one to read.")
        else:
            self.prompt_label.setText(f"The first row is read as {'the header' if has_header else 'data'}.")
        self.table_combo.setVisible(has_multiple_tables)
        self._header_button.setVisible(is_header_prompted and not has_multiple_tables)
        self.setVisible(has_multiple_tables or is_header_prompted)

    def _choose_table(self, index: int) -> None:
        self.options_selected.emit(LayoutOptions(table_number=index + 1 if index < len(self._titles) else "all"))

    def _toggle_header(self) -> None:
        self.options_selected.emit(self._options._replace(has_header=self.has_header_action.isChecked()))
