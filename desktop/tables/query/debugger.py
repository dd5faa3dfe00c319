"""The page on which a program is written and stepped through, beside its table."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QWidget

from desktop.style.theme_manager import theme_manager
from desktop.tables.grid.table_panel import TablePanel
from desktop.tables.program.answer_view import AnswerView
from desktop.tables.program.program_panel import ProgramPanel
from desktop.tables.program.step_list import StepList
from desktop.tables.program.variables_panel import VariablesPanel
from desktop.tables.query.question_panel import QuestionPanel
from desktop.tables.query.result_exporter import ResultExporter
from desktop.tables.state.session import TableSession
from desktop.tables.state.trace import ProgramTrace
from desktop.widgets.base.factories import (
    Panel,
    create_action,
    create_button,
    create_menu_button,
    create_splitter,
    create_vbox,
)
from desktop.widgets.controls.step_controls import StepControls
from engine.runs.gil_scheduler import prioritize_gui
from engine.tables.model.table import Table


class ProgramDebugger(QWidget):
    def __init__(self, session: TableSession, exporter: ResultExporter, question_panel: QuestionPanel) -> None:
        super().__init__()
        self._session, self._question_panel = session, question_panel
        # The position to select when the next trace arrives; None selects the first changed step.
        self._pending_position: int | None = 0
        self.table_panel, self.program_panel, self.step_list, self.variables_panel = (
            TablePanel(session.executor),
            ProgramPanel(),
            StepList(),
            VariablesPanel(),
        )
        self._create_actions(exporter)
        self.answer_view = AnswerView(
            create_button(self.copy_answer_action, show_text=False),
            create_menu_button(self.export_menu, "Export", "Save the answer, or the program as code", "export"),
        )
        steps_panel = Panel("Steps", "Click a step to see it on the table.")
        steps_panel.body_layout.addWidget(self.step_list, 1)
        steps_panel.body_layout.addWidget(self.answer_view)
        vertical = Qt.Orientation.Vertical
        left_column = QWidget()
        left_column.setLayout(create_vbox(question_panel, (self.table_panel, 1), spacing=8))
        right_splitter = create_splitter(
            "tables/right", vertical, (self.program_panel, 30), (steps_panel, 50), (self.variables_panel, 20)
        )
        self.setLayout(
            create_vbox(
                create_splitter("tables/columns", Qt.Orientation.Horizontal, (left_column, 58), (right_splitter, 42))
            )
        )
        self._connect_signals()
        self._show_position()

    @property
    def position(self) -> int:
        return max(0, self.step_list.currentRow())

    def set_position(self, position: int) -> None:
        self.step_list.setCurrentRow(max(0, min(position, self.step_list.count() - 1)))

    def show_candidate_program(self, question: str, program: str, is_confident: bool) -> None:
        """Load `program`, a candidate for `question`, and select its last step."""
        if self.program_panel.try_replace_program(question, program):
            self.answer_view.low_confidence_program = None if is_confident else program
            self.answer_view.show_trace(self.step_list.trace if self._session.is_trace_current else None)
            self.request_position(len(program))

    def request_position(self, position: int) -> None:
        """Select `position` now, and again in the new trace if one is being computed."""
        self._pending_position = None if self._session.is_trace_current else position
        self.set_position(position)

    def _create_actions(self, exporter: ResultExporter) -> None:
        new_action = partial(create_action, self)

        def export_report() -> None:
            context = self._question_panel.current_context
            exporter.export_report(context.question, is_guess=not context.is_confident)

        self.step_controls = StepControls(self, self.set_position)
        self.copy_answer_action = new_action("Copy the answer", exporter.copy_answer, "Ctrl+Shift+C", icon_name="copy")
        self.export_menu = QMenu("Export", self)
        self.export_menu.addActions(
            [
                new_action("Export the answer as CSV…", exporter.export_answer, "Ctrl+E"),
                new_action("Export the answer, question and program…", export_report),
                new_action("Export the program as SQL…", exporter.export_sql),
                new_action("Export the program as pandas code…", exporter.export_pandas),
            ]
        )
        self.copy_cells_action = new_action(
            "Copy the selected cells", partial(exporter.copy_cells, self.table_panel.table_view), "Ctrl+C"
        )

    def _connect_signals(self) -> None:
        session, editor = self._session, self.program_panel.editor
        session.table_changed.connect(self._show_table)
        session.columns_parsed.connect(self._show_column_formats)
        session.trace_ready.connect(self._on_trace_ready)
        editor.program_edited.connect(self._run_program)
        editor.program_edited.connect(lambda: self._question_panel.set_current_program(editor.program_text))
        editor.completions_requested.connect(
            lambda: session.request_completions(editor.cursor_offset, editor.show_completions)
        )
        editor.offset_clicked.connect(self._select_step_at_offset)
        self.program_panel.program_replaced.connect(partial(self.request_position, 0))
        self.table_panel.column_format_selected.connect(session.set_column_format)
        self.table_panel.include_total_row_action.triggered.connect(
            lambda: session.set_include_total_row(self.table_panel.include_total_row_action.isChecked())
        )
        self.table_panel.column_selected.connect(editor.insert_word)
        self.step_list.currentRowChanged.connect(self._on_step_selected)
        self.variables_panel.variable_table.clicked.connect(lambda index: self.set_position(index.row()))
        theme_manager.theme_changed.connect(self._show_position)

    def _run_program(self) -> None:
        self._pending_position = None
        self._session.run_program(self.program_panel.editor.program_text)
        self._update_actions()

    def _select_step_at_offset(self, offset: int) -> None:
        if self._session.is_trace_current and (trace := self.step_list.trace):
            for position, step in enumerate(trace.steps, 1):
                if step.start <= offset <= step.end:
                    self.set_position(position)

    def _show_table(self, table: Table) -> None:
        if self.step_list.trace and self._pending_position is None:
            self._pending_position = self.position
        self.step_list.show_trace(None)
        self.answer_view.show_trace(None)
        self.table_panel.show_table(table)
        self._show_position()

    def _show_column_formats(self) -> None:
        trace = self._session.trace
        self.table_panel.table_view.fit_columns_to_headers()
        self.table_panel.show_ambiguity_prompt([trace.ambiguity.column_index] if trace and trace.ambiguity else [])

    def _on_trace_ready(self, trace: ProgramTrace) -> None:
        position, self._pending_position = self._pending_position, None
        if position is None:
            previous_texts = [step.text for step in self.step_list.trace.steps] if self.step_list.trace else []
            changed_positions = (
                step_number
                for step_number, step in enumerate(trace.steps, 1)
                if previous_texts[step_number - 1 : step_number] != [step.text]
            )
            position = next(changed_positions, self.position)
        self.step_list.show_trace(trace, min(position, len(trace.steps)))
        self.answer_view.show_trace(trace)
        self._show_column_formats()

    def _on_step_selected(self, row: int) -> None:
        if row >= 0:
            self._show_position()

    def _show_position(self) -> None:
        prioritize_gui()
        trace, position = self.step_list.trace, self.position
        self.variables_panel.show_trace(trace, position)
        if trace:
            self.table_panel.show_step(trace.table, trace.get_step_at(position), trace.previews[position])
            self.program_panel.show_position(trace, position)
        self._update_actions()

    def _update_actions(self) -> None:
        trace = self.step_list.trace
        self.step_controls.set_position(self.position, self.step_list.count() - 1)
        has_answer = bool(
            self._session.is_trace_current and trace and not (trace.error or trace.ambiguity or trace.emptying_step)
        )
        for action in (self.copy_answer_action, *self.export_menu.actions()):
            action.setEnabled(has_answer)
