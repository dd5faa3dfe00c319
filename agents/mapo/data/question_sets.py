"""A directory of questions and tables: WikiTableQuestions, the bundled set or a user-supplied one."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from agents.mapo.text.tokenization import tokenize_question
from engine.errors import InputError
from engine.tables.datasets import samples
from engine.tables.datasets.download import DIRECTORY_NAME
from engine.tables.datasets.spider import (
    ANALYST_DIRECTORY,
    read_analyst_questions,
    read_spider_questions,
    split_by_database,
)
from engine.tables.datasets.wtq import Question, parse_questions
from engine.tables.model.table import Table
from engine.tables.readers.loading import read_table, read_text

WTQ_TRAIN_PATH, WTQ_DEV_PATH = "data/random-split-1-train.tsv", "data/random-split-1-dev.tsv"
TRAIN_FILE_NAMES, DEV_FILE_NAMES = (WTQ_TRAIN_PATH, "train.tsv", "questions.tsv"), (WTQ_DEV_PATH, "dev.tsv")
# With no development file, one question in this many is held out.
HOLDOUT_INTERVAL = 5
# The name of a table that is not in the data directory starts with its source and a colon.
SPIDER_SOURCE, ANALYST_SOURCE, DEFAULT_SOURCE = "spider", "analyst", "data"


def get_source_name(question: Question) -> str:
    source = question.table.partition(":")[0]
    return source if source in (SPIDER_SOURCE, ANALYST_SOURCE) else DEFAULT_SOURCE


def _mark_source(questions: Sequence[Question], source: str) -> list[Question]:
    return [replace(question, table=f"{source}:/{question.table}") for question in questions]


def load_calibration_questions() -> list[Question]:
    """Return the bundled analysts' questions that the confidence model is fitted to."""
    blind_questions = read_spider_questions(ANALYST_DIRECTORY, "blind_development.jsonl")
    return _mark_source(read_analyst_questions("calibration") + blind_questions, ANALYST_SOURCE)


def resolve_dataset_root(directory: Path) -> Path:
    """Return `directory`, or the subdirectory that the data set's archive unpacks into it."""
    if not directory.is_dir():
        raise InputError(f"{directory} is not a directory.")
    return (directory / DIRECTORY_NAME if (directory / DIRECTORY_NAME).is_dir() else directory).resolve()


def read_questions(file: Path, root: Path, include_answers: bool = True) -> list[Question]:
    questions = parse_questions(read_text(file), file.name, include_answers)
    for table, question in {question.table: question for question in reversed(questions)}.items():
        if not (root / table).is_file():
            raise InputError(f"Question {question.id} in {file.name} is about {table}, which is not in {root}.")
    return questions


@dataclass(frozen=True)
class QuestionSet:
    root_directory: Path
    train_questions: list[Question]
    dev_questions: list[Question]
    spider_directory: Path | None = None
    _tables: dict[str, Table] = field(default_factory=dict, repr=False)

    @classmethod
    def from_files(cls, root: Path, train: Path, dev: Path | None) -> Self:
        questions = _validate_questions(read_questions(train, root), train)
        if dev:
            return cls(root, questions, _validate_questions(read_questions(dev, root), dev))
        training = [question for position, question in enumerate(questions, 1) if position % HOLDOUT_INTERVAL]
        return cls(root, training, questions[HOLDOUT_INTERVAL - 1 :: HOLDOUT_INTERVAL])

    def add_spider_questions(self, directory: Path) -> QuestionSet:
        """Return a set that also has the questions in `directory`, with some of its databases held out."""
        questions = _validate_questions(read_spider_questions(directory), directory)
        train, dev = (_mark_source(part, SPIDER_SOURCE) for part in split_by_database(questions))
        return QuestionSet(self.root_directory, self.train_questions + train, self.dev_questions + dev, directory)

    def _get_table_path(self, name: str) -> Path:
        source, _, path = name.partition(":/")
        directory = {SPIDER_SOURCE: self.spider_directory, ANALYST_SOURCE: ANALYST_DIRECTORY}.get(source)
        return directory / path if directory else self.root_directory / name

    def get_table(self, name: str) -> Table:
        if name not in self._tables:
            self._tables[name] = read_table(self._get_table_path(name))
        return self._tables[name]

    @property
    def digest(self) -> str:
        """A hash of the questions, which detects changes since a run began."""
        contents = [
            [(question.text, question.table, question.answer) for question in questions]
            for questions in (self.train_questions, self.dev_questions)
        ]
        return hashlib.sha256(ascii(contents).encode()).hexdigest()[:16]

    def compute_table_digests(self) -> dict[str, str]:
        """By table name. They cover the files' bytes, so they do not depend on how a version parses them."""
        digests = {}
        for name in sorted({question.table for question in (*self.train_questions, *self.dev_questions)}):
            with self._get_table_path(name).open("rb") as file:
                digests[name] = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        return digests


def _validate_questions(questions: list[Question], file: Path) -> list[Question]:
    for question in questions:
        try:
            tokenize_question(question.text)
        except InputError as error:
            raise InputError(f"Question {question.id} in {file.name}: {error}") from None
    return questions


def find_default_split_files(root: Path) -> tuple[Path, Path | None]:
    """Return the training and development files in `root` that have the default names."""

    def find_first_file(names: Sequence[str]) -> Path | None:
        return next((root / name for name in names if (root / name).is_file()), None)

    if train := find_first_file(TRAIN_FILE_NAMES):
        return train, find_first_file(DEV_FILE_NAMES)
    raise InputError(f"{root} has none of {', '.join(TRAIN_FILE_NAMES)}. Name your questions with --train FILE.")


def load_bundled_questions() -> QuestionSet:
    return QuestionSet.from_files(samples.SAMPLE_DIRECTORY, samples.SAMPLE_QUESTIONS_PATH, None)
