"""The values of a program's variables at one trace position."""

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTreeWidgetItem

from desktop.style.theme_manager import create_code_font, theme_manager
from desktop.tables.state.trace import ProgramTrace
from desktop.widgets.base.factories import Panel, create_table_widget, format_tooltip

MIN_COLUMN_WIDTH_PIXELS = 74


class VariablesPanel(Panel):
    def __init__(self) -> None:
        super().__init__("Variables", "")
        self.hide_caption()
        self.variable_table = create_table_widget(
            {"Name": "Its name in later steps", "Type": "", "Size": "", "Value": ""}
        )
        self.variable_table.setProperty("role", "dense")
        self.variable_table.setMinimumHeight(60)
        header = self.variable_table.header()
        header.setMinimumSectionSize(MIN_COLUMN_WIDTH_PIXELS)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(header.count() - 1, QHeaderView.ResizeMode.Stretch)
        self.body_layout.addWidget(self.variable_table, 1)

    def show_trace(self, trace: ProgramTrace | None, position: int) -> None:
        self.variable_table.clear()
        for step_number, variable in enumerate(trace.variables if trace else ()):
            is_assigned = step_number <= position
            cells = [f"{variable.size:,}", variable.preview] if is_assigned else ["", f"step {step_number} assigns it"]
            item = QTreeWidgetItem(self.variable_table, [variable.name, variable.type_name, *cells])
            item.setFont(0, create_code_font())
            item.setToolTip(3, format_tooltip(cells[1]))
            for column_index in range(0 if is_assigned else 4):
                item.setForeground(column_index, QColor(theme_manager.theme.muted))
            if step_number == position:
                self.variable_table.setCurrentItem(item)
