"""The Teach actions, which store corrections and then ask the question again."""

from collections.abc import Callable
from functools import cached_property, partial

from PySide6.QtCore import QObject
from shiboken6 import isValid

from agents.mapo.text.tokenization import tokenize_question
from desktop.paged_workspace import Page
from desktop.tables.query.debugger import ProgramDebugger
from desktop.tables.query.question_panel import QuestionPanel
from desktop.tables.query.teaching_dialogs import CorrectionsDialog, LinkDialog
from desktop.widgets.base.factories import create_action
from engine.errors import InputError
from engine.tables.model.table import Table
lazy from agents.mapo.inference.follow_ups.recognition import parse_follow_up
lazy from agents.mapo.teaching.corrections import Correction, CorrectionStore, LinkCorrection, ProgramCorrection


class TeachingController(QObject):
    def __init__(self, page: Page, question_panel: QuestionPanel, debugger: ProgramDebugger) -> None:
        super().__init__(page)
        self._page, self._question_panel, self._program_panel = page, question_panel, debugger.program_panel
        self._table_view = debugger.table_panel.table_view
        question_panel.teach_menu.addActions(
            [
                create_action(self, "Teach this program for the question", self._teach_program, "Ctrl+T"),
                create_action(self, "Link a word to a column or cell…", self._open_link_dialog),
                create_action(self, "Corrections…", self._open_corrections_dialog),
            ]
        )

    @cached_property
    def corrections_dialog(self) -> CorrectionsDialog:
        dialog = CorrectionsDialog(self._page)
        dialog.undo_requested.connect(self._undo_correction)
        return dialog

    def _teach_program(self) -> None:
        question, program = self._question_panel.question_edit.text().strip(), self._program_panel.editor.program_text

        def ask_taught_question() -> None:
            # The stored correction has the program, so replacing it needs no prompt.
            if self._program_panel.editor.program_text == program:
                self._program_panel.set_program(question, program)
                self._question_panel.ask_question(question)

        if question:
            self._add_correction(self._table_view.table, ProgramCorrection(question, program), ask_taught_question)
        else:
            self._page.error_occurred.emit("Type the question that this program answers, then choose Teach.")

    def _open_link_dialog(self) -> None:
        panel, table, index = self._question_panel, self._table_view.table, self._table_view.currentIndex()
        if not table.columns:
            return
        unmatched_names = panel.prediction.unmatched_names if panel.prediction else []
        phrase = panel.question_edit.selectedText() or next(iter(unmatched_names), "")
        words = tokenize_question(panel.prediction.question) if panel.prediction else []
        phrases = list(dict.fromkeys([phrase, *(word.text for word in words if not word.is_stop_word)]))
        dialog = LinkDialog(table, phrases, max(0, index.column()), index.data() or "", self._page)
        dialog.link_requested.connect(partial(self._teach_link, dialog, table))
        dialog.open()

    def _teach_link(self, dialog: LinkDialog, table: Table, link: LinkCorrection) -> None:
        def find_link_error() -> str:
            try:
                link.resolve_in_table(table)
            except InputError as error:
                return str(error)
            return ""

        def finish_check(error_message: str) -> None:
            # The user may have canceled the dialog, which deletes it.
            if not (isValid(dialog) and dialog.isVisible()):
                return
            if error_message:
                dialog.show_error(error_message)
            else:
                dialog.close()
                self._add_correction(table, link, self._question_panel.repeat_question)

        self._page.executor.submit_task(find_link_error, finish_check)

    def _add_correction(
        self, table: Table, feedback: ProgramCorrection | LinkCorrection, on_success: Callable[[], object]
    ) -> None:
        title = self._question_panel.table_title

        def store_correction() -> Correction:
            if isinstance(feedback, ProgramCorrection) and parse_follow_up(table, feedback.question):
                raise InputError("A follow-up cannot be taught. Type the full question, then choose Teach.")
            return CorrectionStore().add_correction(table, title, feedback)

        def finish_teaching(correction: Correction) -> None:
            self._question_panel.answer_worker.invalidate_corrections()
            self._page.notification_posted.emit(f"Taught: {correction.description}")
            if self._table_view.table is table:
                on_success()

        self._page.executor.submit_task(store_correction, finish_teaching)

    def _open_corrections_dialog(self) -> None:
        self._list_corrections()
        self.corrections_dialog.open()

    def _list_corrections(self) -> None:
        self._page.executor.submit_task(
            lambda: CorrectionStore().list_corrections(), self.corrections_dialog.show_corrections
        )

    def _undo_correction(self, correction_id: int) -> None:
        def finish_undo(_: Correction) -> None:
            self._question_panel.answer_worker.invalidate_corrections()
            self._list_corrections()
            self._question_panel.repeat_question()

        self._page.executor.submit_task(
            partial(CorrectionStore().remove_correction, correction_id), finish_undo, self._list_corrections
        )
