"""Answers questions about one table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from agents.mapo.confidence.calibration import extract_confidence_features
from agents.mapo.confidence.checks import find_low_confidence_reasons
from agents.mapo.confidence.unmatched_names import find_unmatched_names
from agents.mapo.data.corpus import ExampleBuilder
from agents.mapo.inference.beam_tree import BeamNode, build_beam_tree
from agents.mapo.inference.model import ParserModel
from agents.mapo.models.parser import parse_examples
from agents.mapo.synthesis.calls import Program
from agents.mapo.synthesis.problem import SynthesisProblem
from agents.mapo.text.tokenization import list_word_indices
from agents.mapo.text.user_links import UserLink
from engine.errors import InputError
from engine.tables.language.values import Item
from engine.tables.model.row_sets import RowSet
from engine.tables.model.table import Table


class SchemaLink(NamedTuple):
    """A character span of the question, and the source column that it refers to."""

    start: int
    end: int
    column_index: int
    # The rows whose cells the span mentions or selects; 0 if it matches the header.
    rows: RowSet


class ProgramCandidate(NamedTuple):
    program: str
    answer: list[Item]
    probability: float
    links: list[SchemaLink]


@dataclass(frozen=True)
class Prediction:
    question: str
    # The first gives the answer. Those with the same answer follow, then the rest.
    candidates: list[ProgramCandidate]
    # Of the answer, over all programs that give it.
    probability: float
    is_confident: bool
    # Empty if the answer is confident.
    low_confidence_reasons: list[str]
    unmatched_names: list[str]
    beam: list[BeamNode] = field(default_factory=list)
    # The calibrated probability that the answer is correct, where the model has estimated it.
    confidence: float | None = None

    @property
    def answer(self) -> list[Item]:
        return self.candidates[0].answer

    @property
    def confidence_label(self) -> str:
        """A guess has no percentage, since the probability can be high for a program that answers another question."""
        return f"Confident ({self.confidence or self.probability:.0%})" if self.is_confident else "A guess to check"


class QuestionAnswerer:
    """Indexes a table once, which is slow for a long one, and then answers questions about it."""

    def __init__(self, model: ParserModel, table: Table, title: str = "", links: Sequence[UserLink] = ()) -> None:
        """`title` is the table's name, such as "penguins.csv". A question may use its words for the rows."""
        if not table.length:
            raise InputError("The table has no rows to ask about.")
        self.model, self.table, self.title = model, table, title
        self.example_builder = ExampleBuilder(table, model.text_encoder, model.vocabulary, title, links)

    def answer_question(self, question: str) -> Prediction:
        parsed = parse_examples(
            self.model.ensemble, self.example_builder.build_examples([question]), self.model.beam_width
        )[0]
        if not parsed.candidates:
            raise InputError("The model found no program for this question and table. Try other words.")
        problem, reasons = parsed.example.problem, find_low_confidence_reasons(parsed)
        probability = parsed.candidates[0].answer_probability
        confidence = float(self.model.confidence_model.compute_confidence(extract_confidence_features(parsed)))
        if not reasons and confidence < self.model.confidence_model.threshold:
            reasons = [f"The model gives this answer only {confidence:.0%}."]
        candidates = [
            ProgramCandidate(
                problem.format_program(candidate.program),
                candidate.answer,
                candidate.probability,
                _find_schema_links(problem, candidate.program),
            )
            for candidate in parsed.candidates
        ]
        names, beam = find_unmatched_names(parsed), build_beam_tree(problem, parsed.visited)
        return Prediction(problem.question, candidates, probability, not reasons, reasons, names, beam, confidence)


def _find_schema_links(problem: SynthesisProblem, program: Program) -> list[SchemaLink]:
    links: dict[int, tuple[int, RowSet]] = {}
    for call in program:
        for column in call.column_indices:
            link = problem.header_links[problem.table_index.columns[column].index]
            words = link.word_mask or link.abbreviation_mask
            links = dict.fromkeys(list_word_indices(words), (problem.table_index.columns[column].index, 0)) | links
        if call.function.is_filter and call.entity_index is not None and call.column_index is not None:
            entity, index = problem.entities[call.entity_index], problem.table_index.columns[call.column_index].index
            rows = (
                entity.get_mentioned_rows(call.column_index)
                if call.function.is_negated
                else entity.filters[call.function][call.column_index].matching_rows
            )
            links |= dict.fromkeys(list_word_indices(entity.word_mask), (index, rows))
    joined: list[SchemaLink] = []
    for index, target in sorted(links.items()):
        start = joined.pop().start if links.get(index - 1) == target else problem.words[index].start
        joined.append(SchemaLink(start, problem.words[index].end, *target))
    return joined
