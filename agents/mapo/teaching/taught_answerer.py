"""Answers questions about one table with the user's corrections applied."""

from contextlib import suppress
from copy import copy
from functools import cache

from agents.mapo.inference.model import ParserModel
from agents.mapo.inference.question_answering import Prediction, ProgramCandidate, QuestionAnswerer
from agents.mapo.teaching.corrections import CorrectionStore, LinkCorrection, ProgramCorrection
from agents.mapo.teaching.link_enforcement import enforce_links
from agents.mapo.teaching.paraphrases import compute_content_stems, compute_program_template, is_paraphrase
from agents.mapo.teaching.policy_update import update_policy
from agents.mapo.text.user_links import UserLink
from engine.errors import InputError
from engine.tables.cells.normalization import fold_text
from engine.tables.language.interpreter import run_program
from engine.tables.model.table import Table

# Each comparison with a taught question may cost a beam search.
MAX_COMPARED_QUESTIONS = 3


class TaughtPrediction(Prediction):
    """The answer of the program that the user taught for this question."""

    @property
    def confidence_label(self) -> str:
        return "As you taught it"


class TaughtAnswerer:
    """`model` is never changed: the update trains a copy, which is used for this table only."""

    def __init__(self, model: ParserModel, table: Table, title: str, store: CorrectionStore) -> None:
        self.model, self.table, self.title, self._store = model, table, title, store
        self._answerer = QuestionAnswerer(model, table, title)
        self.apply_corrections()

    def apply_corrections(self) -> None:
        """Reread the store. A correction whose program or cell no longer fits the table is skipped."""
        programs: dict[str, ProgramCorrection] = {}
        links: dict[str, LinkCorrection] = {}
        for correction in self._store.list_corrections(self.table):
            with suppress(InputError):
                if isinstance(feedback := correction.feedback.resolve_in_table(self.table), ProgramCorrection):
                    programs.pop(_normalize_text(feedback.question), None)
                    programs[_normalize_text(feedback.question)] = feedback
                else:
                    links[_normalize_text(feedback.phrase)] = feedback
        builder = self._answerer.example_builder
        builder.links = [
            UserLink(link.phrase, link.find_column_index(self.table), link.cell) for link in links.values()
        ]
        self._programs = programs
        self._updated_answerer = copy(self._answerer)
        self._updated_answerer.model, learned = update_policy(self.model, builder, list(programs.values()))
        self._learned_templates = {compute_program_template(feedback.program) for feedback in learned}
        self._unlearned = [feedback for feedback in reversed(programs.values()) if feedback not in learned]
        self._answer_taught_question = cache(self._answerer.answer_question)

    def answer_question(self, question: str) -> Prediction:
        if feedback := self._programs.get(_normalize_text(question)):
            return TaughtPrediction(question, [self._build_candidate(feedback)], 1.0, True, [], [])
        links, stems = self._answerer.example_builder.links, compute_content_stems(question)
        prediction = enforce_links(self._ask_model(question), links, self.table)
        overlaps = {feedback: len(stems & compute_content_stems(feedback.question)) for feedback in self._unlearned}
        for feedback in sorted(overlaps, key=lambda feedback: -overlaps[feedback])[:MAX_COMPARED_QUESTIONS]:
            # The model may find no program for the taught question.
            with suppress(InputError):
                if overlaps[feedback] and is_paraphrase(
                    prediction, self._answer_taught_question(feedback.question), self.title
                ):
                    reason = f"The question is taken to mean the taught question “{feedback.question}”."
                    candidates = [self._build_candidate(feedback), *prediction.candidates]
                    return Prediction(question, candidates, prediction.probability, False, [reason], [])
        return prediction

    def _ask_model(self, question: str) -> Prediction:
        """The update also shifts unrelated answers, so it is used only where it gives a taught program's template."""
        if self._learned_templates:
            with suppress(InputError):
                prediction = self._updated_answerer.answer_question(question)
                if compute_program_template(prediction.candidates[0].program) in self._learned_templates:
                    return prediction
        return self._answerer.answer_question(question)

    def _build_candidate(self, feedback: ProgramCorrection) -> ProgramCandidate:
        return ProgramCandidate(feedback.program, run_program(self.table, feedback.program).get_answer(), 1.0, [])


def _normalize_text(text: str) -> str:
    return fold_text(text).rstrip("?.! ")
