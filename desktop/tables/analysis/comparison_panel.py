"""A predicted program beside its closest gold program, stepped together."""

from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from agents.studies.gold_comparison import QuestionComparison, find_first_difference
from agents.studies.program_study import DevelopmentSet
from desktop.tables.grid.table_view import DataTableView
from desktop.tables.program.step_list import StepList
from desktop.tables.state.trace import ProgramTrace, format_answer, trace_program
from desktop.widgets.base.factories import (
    ElidedLabel,
    Panel,
    create_action,
    create_button,
    create_hbox,
    create_label,
    create_splitter,
    create_vbox,
    set_style_role,
)
from desktop.widgets.controls.step_controls import StepControls
from engine.tables.datasets.wtq import Question


class TracePair(NamedTuple):
    comparison: QuestionComparison
    question: Question
    predicted_trace: ProgramTrace
    gold_trace: ProgramTrace


def trace_program_pair(development_set: DevelopmentSet, comparison: QuestionComparison) -> TracePair:
    question = development_set.get_question(comparison.question_id)
    table = development_set.get_table(question)
    table.get_typed_columns()
    return TracePair(
        comparison,
        question,
        trace_program(table, comparison.predicted_program),
        trace_program(table, comparison.closest_gold_program),
    )


class TraceView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.heading_label, self.step_list, self.table_view = ElidedLabel(), StepList(), DataTableView()
        self.setLayout(create_vbox(self.heading_label, (self.step_list, 5), (self.table_view, 6), spacing=4))
        self.step_list.currentRowChanged.connect(self._highlight_step)

    def show_trace(self, name: str, trace: ProgramTrace, is_correct: bool) -> None:
        outcome = "no program" if not trace.program_text else str(trace.error) if trace.error else trace.answer_text
        self.heading_label.setText(f"{name}: {'✓' if is_correct else '✗'} {outcome}")
        set_style_role(self.heading_label, "good" if is_correct else "bad")
        self.step_list.show_trace(trace)
        # Position 0 is all_rows in both programs, so it is hidden.
        self.step_list.setRowHidden(0, True)

    def _highlight_step(self, position: int) -> None:
        if (trace := self.step_list.trace) and position >= 0:
            self.table_view.show_step(trace.table, trace.get_step_at(position))
            self.table_view.fit_columns_to_headers()


class ProgramComparisonPanel(Panel):
    # Arguments: the table's title, the table and the program text.
    program_requested = Signal(str, object, str)

    def __init__(self) -> None:
        self.trace_views = TraceView(), TraceView()
        self.step_controls = StepControls(self.trace_views[0], self._set_position)
        self.edit_action = create_action(
            self.trace_views[0],
            "Edit",
            self._request_edit,
            tooltip="Open the prediction in the debugger",
            icon_name="pencil",
        )
        super().__init__("Side by side", "", create_button(self.edit_action))
        self.trace_pair: TracePair | None = None
        self._hint_label = create_label(
            "Click a question to step its two programs to their first difference.", "caption"
        )
        self._hint_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._trace_splitter = create_splitter(
            "tables/sides", Qt.Orientation.Horizontal, *((trace_view, 1) for trace_view in self.trace_views)
        )
        self.body_layout.addLayout(create_hbox(self._hint_label, self._trace_splitter), 1)
        self._trace_splitter.hide()
        for trace_view in self.trace_views:
            trace_view.step_list.clicked.connect(lambda index: self._set_position(index.row()))
        self._set_position(0)

    def show_trace_pair(self, pair: TracePair) -> None:
        self.trace_pair = pair
        difference_index = find_first_difference(
            pair.comparison.predicted_program, pair.comparison.closest_gold_program
        )
        position = len(pair.gold_trace.steps) if difference_index is None else difference_index + 1
        self.trace_views[0].show_trace("Predicted", pair.predicted_trace, pair.comparison.is_correct)
        self.trace_views[1].show_trace("Closest gold", pair.gold_trace, True)
        self.title_label.setText(
            "The programs are identical"
            if difference_index is None
            else f"First difference at step {difference_index + 1}"
        )
        self.caption_label.setText(
            f"{' '.join(pair.question.text.split())}  Expected answer: {format_answer(list(pair.question.answer))}"
        )
        self._hint_label.hide()
        self._trace_splitter.show()
        self._set_position(position)

    def _set_position(self, position: int) -> None:
        for trace_view in self.trace_views:
            trace_view.step_list.setCurrentRow(min(position, trace_view.step_list.count() - 1))
        self.step_controls.set_position(
            position, max(trace_view.step_list.count() for trace_view in self.trace_views) - 1, first_position=1
        )
        self.edit_action.setEnabled(self.trace_pair is not None)

    def _request_edit(self) -> None:
        if pair := self.trace_pair:
            self.program_requested.emit(
                pair.question.table, pair.predicted_trace.table, pair.comparison.predicted_program
            )
