"""Answers questions and follow-ups. Questions run on a background thread, one at a time."""

from threading import Event

from engine.tables.model.table import Table
lazy from agents.mapo.inference.follow_ups.answering import PreviousAnswer, answer_follow_up
lazy from agents.mapo.inference.model import ParserModel
lazy from agents.mapo.inference.question_answering import Prediction
lazy from agents.mapo.teaching.corrections import CorrectionStore
lazy from agents.mapo.teaching.taught_answerer import TaughtAnswerer


class AnswerWorker:
    def __init__(self) -> None:
        self._answerer: TaughtAnswerer | None = None
        self._corrections_changed = Event()

    def invalidate_corrections(self) -> None:
        """Make the next question reread the corrections. Any thread may call this."""
        self._corrections_changed.set()

    def answer_question(
        self, model: ParserModel, table: Table, title: str, question: str, previous: PreviousAnswer
    ) -> tuple[Prediction, bool]:
        """Return the prediction, and whether `question` is a follow-up of `previous`."""
        if not (self._answerer and self._answerer.model is model and self._answerer.table is table):
            self._answerer = TaughtAnswerer(model, table, title, CorrectionStore())
        elif self._corrections_changed.is_set():
            self._corrections_changed.clear()
            self._answerer.apply_corrections()
        if previous.program.strip() and (
            prediction := answer_follow_up(table, question, previous, self._answerer.answer_question)
        ):
            return prediction, True
        return self._answerer.answer_question(question), False
