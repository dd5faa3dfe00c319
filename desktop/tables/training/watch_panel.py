"""The panel that shows one question's beam, memory buffer and prediction history during training."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QTreeWidgetItem

from agents.mapo.snapshot import TableSnapshot, WatchedQuestion
from desktop.tables.program.program_table import add_program_row, create_program_table, format_probability
from desktop.tables.state.trace import format_answer
from desktop.widgets.base.factories import ElidedLabel, Panel, create_label, create_tab_bar

CURRENT_TAB_INDEX, BUFFER_TAB_INDEX, HISTORY_TAB_INDEX = range(3)
TAB_CAPTIONS = (
    "The model's current beam. It answers with the first program.",
    "MAPO's memory buffer: programs that give the expected answer. Some may be spurious.",
    "Each change of the top program since you began to watch it, newest first.",
)
STEP_CAPTION = " Click one to step through it."
HELD_OUT_CAPTION = "A development question has no buffer: the model never learns from it."
NOT_STARTED_CAPTION = "Press Start. The model learns from questions and answers alone, and never sees a gold program."
MAX_HISTORY_ENTRIES = 200


class WatchPanel(Panel):
    # Arguments: the table's name, the table and the program text.
    program_selected = Signal(str, object, str)
    # False where nothing handles `program_selected`.
    can_step_programs = False

    def __init__(self) -> None:
        self.tab_bar = create_tab_bar(["Now", "Buffer", "History"])
        super().__init__("Programs", NOT_STARTED_CAPTION, self.tab_bar)
        self.question_label = ElidedLabel("", "strong")
        self._expected_label = create_label(role="caption")
        self.program_table = create_program_table(
            {"Probability": "The model's probability for the program", "Step": ""}
        )
        for widget in (self.question_label, self._expected_label):
            self.body_layout.addWidget(widget)
        self.body_layout.addWidget(self.program_table, 1)
        self._snapshot: TableSnapshot | None = None
        self._history: list[WatchedQuestion] = []
        self.tab_bar.currentChanged.connect(self._update_program_table)
        self.program_table.itemClicked.connect(self._select_program)
        self.program_table.itemActivated.connect(self._select_program)
        self.program_table.setColumnHidden(1, True)

    def clear_programs(self) -> None:
        self._snapshot, self._history = None, []
        self.program_table.clear()

    def show_snapshot(self, snapshot: TableSnapshot) -> None:
        watched, previous_snapshot, self._snapshot = snapshot.watched_question, self._snapshot, snapshot
        if previous_snapshot and previous_snapshot.watched_question is watched:
            return
        if previous_snapshot and previous_snapshot.watched_question.question_index != watched.question_index:
            self._history = []
        # The timeline can go back.
        self._history = [entry for entry in self._history if entry.step <= watched.step]
        if watched.beam_programs and not (
            self._history and self._history[0].beam_programs[0].program == watched.beam_programs[0].program
        ):
            self._history = [watched, *self._history[:MAX_HISTORY_ENTRIES]]
        question = snapshot.questions[watched.question_index]
        self.question_label.setText(" ".join(question.text.split()))
        self._expected_label.setText(f"Expected answer: {format_answer(list(question.answer))[:100]}")
        self._update_program_table()

    def _update_program_table(self) -> None:
        if not self._snapshot:
            return
        watched, tab_index = self._snapshot.watched_question, self.tab_bar.currentIndex()
        self.caption_label.setText(
            HELD_OUT_CAPTION
            if tab_index == BUFFER_TAB_INDEX and watched.buffer_programs is None
            else TAB_CAPTIONS[tab_index] + STEP_CAPTION * (tab_index == CURRENT_TAB_INDEX and self.can_step_programs)
        )
        rows = [
            (watched.step, candidate)
            for candidate in (
                watched.beam_programs if tab_index == CURRENT_TAB_INDEX else watched.buffer_programs or ()
            )
        ]
        rows = (
            [(entry.step, entry.beam_programs[0]) for entry in self._history]
            if tab_index == HISTORY_TAB_INDEX
            else rows
        )
        scroll_position = self.program_table.verticalScrollBar().value()
        self.program_table.setColumnHidden(1, tab_index != HISTORY_TAB_INDEX)
        self.program_table.clear()
        for step, candidate in rows:
            leading_cells = format_probability(candidate.probability), f"{step:,}"
            add_program_row(
                self.program_table,
                leading_cells,
                format_answer(candidate.answer),
                candidate.program,
                candidate.is_correct,
            )
        self.program_table.doItemsLayout()
        self.program_table.verticalScrollBar().setValue(scroll_position)

    def _select_program(self, item: QTreeWidgetItem) -> None:
        if snapshot := self._snapshot:
            table_name = snapshot.questions[snapshot.watched_question.question_index].table
            self.program_selected.emit(
                table_name, snapshot.watched_question.table, item.text(self.program_table.columnCount() - 1)
            )
