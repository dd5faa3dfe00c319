"""Answers a follow-up by editing the previous program."""

from typing import NamedTuple

from agents.mapo.inference.follow_ups.linking import AnswerFunction, WordLinker
from agents.mapo.inference.follow_ups.program_draft import ProgramDraft
from agents.mapo.inference.follow_ups.recognition import parse_follow_up
from agents.mapo.inference.follow_ups.rewriting import resolve_references, rewrite_program
from agents.mapo.inference.question_answering import Prediction, ProgramCandidate
from engine.errors import InputError
from engine.runs.learner import Json
from engine.tables.language.explanation import find_emptying_step
from engine.tables.language.interpreter import run_program
from engine.tables.model.table import Table

PREVIOUS_GUESS_REASON = "It builds on the previous answer, which was a guess."
EMPTY_ANSWER_REASON = "The changed program has an empty result."


class PreviousAnswer(NamedTuple):
    """The defaults are those of a program that the user wrote."""

    program: str
    probability: float = 1.0
    is_confident: bool = True

    @classmethod
    def from_json(cls, reply: Json) -> PreviousAnswer:
        if not (isinstance(reply, dict) and reply.keys() >= {"program", "probability", "confident"}):
            raise InputError("previous must be a result of ask_table.")
        return cls(reply["program"], reply["probability"], reply["confident"])


def answer_follow_up(
    table: Table, question: str, previous: PreviousAnswer, answer_question: AnswerFunction
) -> Prediction | None:
    """Return None if `question` is not a follow-up. `answer_question` links the words that name no cell exactly."""
    if not (follow_up := parse_follow_up(table, question)):
        return None
    try:
        draft = ProgramDraft(run_program(table, previous.program).steps)
        resolve_references(table, draft, follow_up)
        linker = WordLinker(table, draft, follow_up, answer_question)
        rewrite_program(table, draft, follow_up, linker.link_words())
        run = run_program(table, program := draft.format_program())
    except InputError as error:
        if follow_up.is_unmarked:
            return None
        raise InputError(f"Ask a full question. This follow-up does not fit the previous program: {error}") from error
    reasons = [PREVIOUS_GUESS_REASON] * (not previous.is_confident) + linker.reasons
    if follow_up.dimension_phrase:
        reasons.append(f"“{follow_up.dimension_phrase}” is applied to the column that the previous program compares.")
    if find_emptying_step(run.steps):
        reasons.append(EMPTY_ANSWER_REASON)
    probability = previous.probability * linker.probability
    candidate = ProgramCandidate(program, run.get_answer(), probability, [])
    return Prediction(question, [candidate], probability, not reasons, reasons, [])
