"""The panel that takes a question, and shows the answer with its confidence and candidate programs."""

from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtWidgets import QFrame, QLabel, QLineEdit, QMenu, QWidget

from agents.mapo.text.tokenization import MAX_QUESTION_CHARACTERS, tokenize_question
from desktop.style.theme_manager import (
    set_scaled_height,
    theme_manager,
)
from desktop.tables.loading.model_loader import ModelLoader
from desktop.tables.program.program_table import (
    add_program_row,
    create_program_table,
    format_probability,
    format_program_lines,
)
from desktop.tables.query.answer_worker import AnswerWorker
from desktop.tables.query.beam_view import BeamTreeView, Branch
from desktop.tables.query.link_summary import format_link_summary
from desktop.tables.query.recent_menu import RecentMenu
from desktop.tables.state.recent_items import RecentItems
from desktop.tables.state.trace import format_answer
from desktop.widgets.base.factories import (
    create_action,
    create_button,
    create_hbox,
    create_label,
    create_menu_button,
    create_vbox,
    format_tooltip,
    set_style_role,
)
from desktop.widgets.controls.progress_task import ProgressTask
from desktop.workers.executor import BackgroundExecutor, LatestTaskRunner
from engine.errors import InputError
from engine.tables.model.table import Table
lazy from agents.mapo.inference.follow_ups.answering import PreviousAnswer
lazy from agents.mapo.inference.question_answering import Prediction, ProgramCandidate

QUESTION_PLACEHOLDER = "Ask this table a question in English"
FOLLOW_UP_PLACEHOLDER = "Ask another question, or a follow-up such as “and the average?”"
PROGRAM_EDITED_MESSAGE = "The program has changed. If it is right, choose Teach."
OTHER_PROGRAM_MESSAGE = "This is not the model's answer. If it is right, choose Teach."
# Joins a question and its follow-ups, in the history and in exports.
FOLLOW_UP_SEPARATOR = " → "
BUSY_POLL_MILLISECONDS = 400
MAX_DISPLAYED_REASONS, PROGRAM_TABLE_HEIGHT_PIXELS, MAX_ANSWER_CHARACTERS = 4, 94, 160
MAX_HISTORY_QUESTIONS, BEAM_VIEW_HEIGHT_PIXELS = 25, 200


class ProgramContext(NamedTuple):
    """A program with its origin. The defaults are those of a program that the user wrote."""

    program: str
    question: str = ""
    probability: float = 1.0
    is_confident: bool = True


class _Request(NamedTuple):
    question: str
    # What the question edits if it is a follow-up.
    context: ProgramContext
    # The follow-ups to ask once it is answered.
    queued_questions: tuple[str, ...] = ()


class QuestionPanel(QFrame):
    # Arguments: the question, the program, and whether the program gives the confident answer.
    program_selected = Signal(str, str, bool)
    # Argument: the number of steps of the selected program to execute.
    position_selected = Signal(int)
    # Arguments: the column index and the RowSet to highlight.
    link_clicked = Signal(int, object)

    def __init__(self, executor: BackgroundExecutor, model_loader: ModelLoader) -> None:
        super().__init__()
        self.setProperty("role", "panel")
        self._executor, self.answer_runner = executor, LatestTaskRunner(executor)
        self._table: Table | None = None
        # The table's name, whose words a question may use for its rows.
        self.table_title = ""
        # The example that is shown when a table opens. The user did not choose it, so no question follows it up.
        self.unrequested_program = ""
        self._is_edited = False
        # While a table is being read, a question waits for it.
        self._is_table_loading = self._is_question_deferred = False
        self.model_loader = model_loader
        self.answer_worker = AnswerWorker()
        self._request: _Request | None = None
        # The question of `prediction`, preceded by those that it follows up.
        self._full_question = ""
        self._follow_up_notes: list[str] = []
        self._busy_timer = QTimer(self, interval=BUSY_POLL_MILLISECONDS)
        self._busy_timer.timeout.connect(self._show_busy_state)
        self._current_program, self._selected_context = "", ProgramContext("")
        self.prediction: Prediction | None = None
        self.question_edit = QLineEdit(placeholderText=QUESTION_PLACEHOLDER, maxLength=MAX_QUESTION_CHARACTERS + 1)
        self.question_edit.setProperty("role", "question")
        self.question_edit.setAcceptDrops(False)
        self.ask_action = create_action(
            self, "Ask", self._ask_question, tooltip="Have the model write a program for the question"
        )
        self.focus_question_action = create_action(self, "Ask a question", self._focus_question, "Ctrl+L")
        self.progress_task = ProgressTask(executor)
        self.answer_label, self.reasons_label = (
            create_label(word_wrap=True),
            create_label(role="caption", word_wrap=True),
        )
        self.answer_label.setContentsMargins(8, 4, 8, 4)
        # The only rich-text label: every user-supplied string in it is escaped.
        self.links_label = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.links_label.setTextInteractionFlags(
            Qt.TextInteractionFlag.LinksAccessibleByMouse | Qt.TextInteractionFlag.LinksAccessibleByKeyboard
        )
        self.program_table = create_program_table({"Probability": "The model's probability for the program"})
        set_scaled_height(self.program_table, PROGRAM_TABLE_HEIGHT_PIXELS)
        self.beam_view = BeamTreeView()
        set_scaled_height(self.beam_view, BEAM_VIEW_HEIGHT_PIXELS)
        self.show_beam_action = create_action(self, "Beam search", tuple, tooltip="Show the programs as a search tree")
        self.show_beam_action.setCheckable(True)
        self.show_beam_action.toggled.connect(self.beam_view.setVisible)
        self.show_beam_action.toggled.connect(self.program_table.setHidden)
        self.teach_menu = QMenu("Teach", self)
        teach_button = create_menu_button(self.teach_menu, "Teach", "Correct the model for this table", "pencil")
        self._details = QWidget()
        hide_button = create_button(
            create_action(self, "Hide the answer", self._details.hide, icon_name="close"), show_text=False
        )
        parts = (
            create_hbox(
                (self.answer_label, 1), create_button(self.show_beam_action, "chip"), teach_button, hide_button
            ),
            self.reasons_label,
            self.links_label,
            self.program_table,
            self.beam_view,
        )
        self._details.setLayout(create_vbox(*parts, spacing=4))
        self.history_menu = RecentMenu("Question history", RecentItems("tables/questions", MAX_HISTORY_QUESTIONS), self)
        self.history_menu.item_selected.connect(lambda entry: self.ask_question(*entry.split(FOLLOW_UP_SEPARATOR)))
        history_button = create_menu_button(self.history_menu, "History", "Ask an earlier question again", "clock")
        question_row = create_hbox((self.question_edit, 1), history_button, create_button(self.ask_action, "primary"))
        self.setLayout(create_vbox(question_row, self.progress_task, self._details, margins=(10, 8, 10, 8)))
        self._details.hide()
        self.beam_view.hide()
        self.beam_view.branch_selected.connect(self._on_branch_selected)
        self.question_edit.returnPressed.connect(self._ask_question)
        self.program_table.currentItemChanged.connect(self._on_candidate_selected)
        self.program_table.itemClicked.connect(self._on_candidate_selected)
        self.links_label.linkActivated.connect(self._on_link_activated)
        theme_manager.theme_changed.connect(self._show_links)

    @property
    def current_context(self) -> ProgramContext:
        """The program in the editor. It has a question and a confidence only if it is unedited model output."""
        is_unedited = self._current_program.split() == self._selected_context.program.split()
        return self._selected_context if is_unedited else ProgramContext(self._current_program)

    def set_table(self, table: Table) -> None:
        """Set the table. A displayed answer is recomputed if only formats or summary row handling have changed."""
        has_same_cells = self._table is not None and self._table.source_columns == table.source_columns
        self._table = table
        self.answer_runner.discard_task()
        if has_same_cells and self._request and self._details.isVisible() and not self._is_edited:
            self._submit_request(self._request)
        else:
            self.prediction = self._request = None
            if not has_same_cells:
                self._selected_context = ProgramContext("")
            self._details.hide()
        self.set_table_loading(False)

    def set_table_loading(self, is_loading: bool) -> None:
        self._is_table_loading = is_loading
        if self._is_question_deferred and not is_loading:
            self._is_question_deferred = False
            self._ask_question()

    def cancel_deferred_question(self) -> None:
        """Call it if the table that was being read cannot be opened."""
        self._is_table_loading = self._is_question_deferred = False

    def set_current_program(self, program: str) -> None:
        """The model's answer, confidence and links are shown only while `program` is the selected candidate."""
        self._current_program = program
        if candidate := self._selected_candidate:
            self._is_edited = program.split() != candidate.program.split()
            self._show_answer()

    def ask_question(self, question: str, *follow_ups: str) -> None:
        self.question_edit.setText(question)
        self._ask_question(*follow_ups)

    def repeat_question(self) -> None:
        """Answer the last question again, unless that would discard the user's edits."""
        if self._request and not self._is_edited:
            self._submit_request(self._request)

    def set_example_question(self, example: str) -> None:
        self.question_edit.setPlaceholderText(f"Ask, for example: {example}" if example else QUESTION_PLACEHOLDER)

    def cancel_tasks(self) -> None:
        self.progress_task.cancel_task()
        self.answer_runner.discard_task()

    def _focus_question(self) -> None:
        self.question_edit.setFocus()
        self.question_edit.selectAll()

    def _ask_question(self, *follow_ups: str) -> None:
        question = self.question_edit.text().strip() or self.question_edit.placeholderText().partition(": ")[2]
        try:
            tokenize_question(question)
        except InputError as error:
            self._executor.error_occurred.emit(str(error))
            return
        self.question_edit.setText(question)
        if self._is_table_loading:
            self._is_question_deferred = True
            return
        is_unrequested = self._current_program == self.unrequested_program and not self.current_context.question
        self._submit_request(
            _Request(question, ProgramContext("") if is_unrequested else self.current_context, follow_ups)
        )

    def _submit_request(self, request: _Request) -> None:
        table, model = self._table, self.model_loader.loaded_model
        if model is None:
            self.model_loader.load_model(self.progress_task, partial(self._submit_request, request))
        elif table:
            context = request.context
            previous = PreviousAnswer(context.program, context.probability, context.is_confident)
            self.answer_runner.submit_task(
                partial(self.answer_worker.answer_question, model, table, self.table_title, request.question, previous),
                lambda outcome: self._show_prediction(request, *outcome),
            )
            self._busy_timer.start()

    def _show_busy_state(self) -> None:
        self.ask_action.setText("Asking…" if self.answer_runner.is_busy else "Ask")
        if not self.answer_runner.is_busy:
            self._busy_timer.stop()

    def _show_prediction(self, request: _Request, prediction: Prediction, is_follow_up: bool) -> None:
        self.prediction, self._request, self._is_edited = prediction, request._replace(queued_questions=()), False
        previous_question = request.context.question if is_follow_up else ""
        self._full_question = FOLLOW_UP_SEPARATOR.join(filter(None, [previous_question, request.question]))
        subject = f"“{previous_question[-MAX_ANSWER_CHARACTERS:]}”" if previous_question else "the previous program"
        self._follow_up_notes = [f"A follow-up to {subject}."] * is_follow_up
        self._show_busy_state()
        self.question_edit.setPlaceholderText(FOLLOW_UP_PLACEHOLDER)
        self.beam_view.show_prediction(prediction)
        self.history_menu.recent_items.add_item(self._full_question)
        self.program_table.clear()
        for candidate in prediction.candidates:
            add_program_row(
                self.program_table,
                [format_probability(candidate.probability)],
                format_answer(candidate.answer),
                candidate.program,
            )
        self._details.show()
        self.program_table.setCurrentIndex(self.program_table.model().index(0, 0))
        if request.queued_questions:
            self.ask_question(*request.queued_questions)

    def _show_answer(self) -> None:
        if not (prediction := self.prediction):
            return
        candidate = self._selected_candidate
        if self._is_edited:
            role, text = "pending", PROGRAM_EDITED_MESSAGE
        elif candidate and candidate.answer != prediction.answer:
            role, text = "pending", OTHER_PROGRAM_MESSAGE
        else:
            role = "answer" if prediction.is_confident else "uncertain"
            text = f"{prediction.confidence_label}: {format_answer(prediction.answer)[:MAX_ANSWER_CHARACTERS]}"
        self.answer_label.setText(text)
        set_style_role(self.answer_label, role)
        reasons = [*self._follow_up_notes, *prediction.low_confidence_reasons]
        omitted_reasons = reasons[MAX_DISPLAYED_REASONS:]
        suffix = f" ({len(omitted_reasons)} more in the tooltip)" if omitted_reasons else ""
        self.reasons_label.setText(" ".join(reasons[:MAX_DISPLAYED_REASONS]) + suffix)
        self.reasons_label.setToolTip(format_tooltip(" ".join(omitted_reasons)) if omitted_reasons else "")
        self.reasons_label.setVisible(bool(reasons) and role != "pending")
        self._show_links()

    @property
    def _selected_candidate(self) -> ProgramCandidate | None:
        candidate_index = self.program_table.currentIndex().row()
        return (
            self.prediction.candidates[candidate_index]
            if self.prediction and 0 <= candidate_index < len(self.prediction.candidates)
            else None
        )

    def _on_candidate_selected(self) -> None:
        if self.prediction and (candidate := self._selected_candidate):
            self._show_answer()
            is_confident = bool(self.prediction.is_confident and candidate.answer == self.prediction.answer)
            confidence = self.prediction.confidence or self.prediction.probability
            self._select_program(candidate.program, confidence if is_confident else candidate.probability, is_confident)

    def _on_branch_selected(self, branch: Branch, position: int) -> None:
        if branch.candidate_index is None:
            self._select_program(branch.program, branch.probability, False)
        else:
            with QSignalBlocker(self.program_table):
                self.program_table.setCurrentIndex(self.program_table.model().index(branch.candidate_index, 0))
            self._on_candidate_selected()
        self.position_selected.emit(position)

    def _select_program(self, program: str, probability: float, is_confident: bool) -> None:
        self._selected_context = ProgramContext(program, self._full_question, probability, is_confident)
        self.program_selected.emit(self._full_question, format_program_lines(program), is_confident)

    def _show_links(self) -> None:
        if not (self.prediction and (candidate := self._selected_candidate) and self._table):
            return
        self.links_label.setText(summary := format_link_summary(self.prediction, candidate, self._table))
        self.links_label.setVisible(bool(summary) and not self._is_edited)

    def _on_link_activated(self, link_index: str) -> None:
        if candidate := self._selected_candidate:
            self.link_clicked.emit(*candidate.links[int(link_index)][2:])
