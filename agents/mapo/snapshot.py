"""The immutable view of a table run that the window receives."""

from dataclasses import dataclass
from typing import NamedTuple

from engine.tables.datasets.wtq import Question
from engine.tables.language.values import Item
from engine.tables.model.table import Table


class ScoredProgram(NamedTuple):
    """A program for the watched question."""

    program: str
    answer: list[Item]
    probability: float
    is_correct: bool


@dataclass(frozen=True, eq=False)
class WatchedQuestion:
    # Its index in `TableSnapshot.questions`.
    question_index: int
    # The step at which its programs were decoded.
    step: int
    table: Table
    # The result of beam search; the first program gives the answer.
    beam_programs: tuple[ScoredProgram, ...]
    # The programs in its memory buffer, most probable first; None for a development question.
    buffer_programs: tuple[ScoredProgram, ...] | None


@dataclass(frozen=True, eq=False)
class TableSnapshot:
    # The first `train_question_count` are learned from, and the rest are development questions.
    questions: tuple[Question, ...]
    train_question_count: int
    # The number of epochs that each network has completed.
    epoch_count: float
    is_warm_start: bool
    buffer_coverage: float
    dev_accuracy: float | None
    watched_question: WatchedQuestion


def create_watch_edit(question_index: int) -> dict[str, object]:
    """Return the edit that selects the question to show. It does not affect training."""
    return {"watch": question_index}
