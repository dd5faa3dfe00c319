"""A model's programs for a file of questions. Their answers, if the file has them, are never read."""

import logging
from collections.abc import Callable, Iterator, Sequence

from agents.mapo.confidence.evaluation import parse_corpus
from agents.mapo.data.corpus import Corpus
from agents.mapo.inference.model import ParserModel
from agents.mapo.models.parser import Candidate
from agents.mapo.text.tokenization import tokenize_question
from engine.errors import InputError
from engine.tables.datasets.wtq import Question
from engine.tables.language.functions import PAPER_FUNCTIONS, Category
from engine.tables.language.values import Item
from engine.tables.model.table import Table

log = logging.getLogger(__name__)


def predict_programs(
    model: ParserModel, questions: Sequence[Question], load_table: Callable[[str], Table], paper_only: bool = False
) -> Iterator[tuple[Question, str, list[Item]]]:
    """Yield every question in order, with an empty program if none is found: the evaluator counts the lines.

    With `paper_only`, the program is the best one that can be written with the paper's functions.
    """
    valid_questions = {question.id: question for question in questions if _is_valid_question(question)}
    corpus = Corpus(list(valid_questions.values()), load_table, model.text_encoder, model.vocabulary)
    parses = parse_corpus(model.ensemble, corpus, range(len(corpus)), model.beam_width)
    for question in questions:
        parsed = next(parses) if question.id in valid_questions else None
        candidates = parsed.candidates if parsed else []
        if parsed and (
            best := next(filter(None, map(_convert_to_paper, candidates)) if paper_only else iter(candidates), None)
        ):
            yield question, parsed.example.problem.format_program(best.program), best.answer
        else:
            yield question, "", []


def _convert_to_paper(candidate: Candidate) -> Candidate | None:
    """A select of one column becomes a hop. Return None if the program needs any other addition to the language."""
    calls = [
        call._replace(function=PAPER_FUNCTIONS["hop"]) if call.function.category is Category.SELECT else call
        for call in candidate.program
    ]
    for index, call in enumerate(calls):
        is_paper_call = call.function.name in PAPER_FUNCTIONS and len(call.operands) == len(call.function.parameters)
        is_aggregate = call.function.category in (Category.COUNT, Category.AGGREGATE, Category.DIFFERENCE)
        if not is_paper_call or len(call.column_indices) > 1 or (is_aggregate and index < len(calls) - 1):
            return None
    return None if calls[-1].function.returns_rows else candidate._replace(program=tuple(calls))


def _is_valid_question(question: Question) -> bool:
    try:
        tokenize_question(question.text)
    except InputError as error:
        log.warning("lookahead: question %s is left unanswered. %s", question.id, error)
        return False
    return True
