"""Questions in JSON Lines, the format of Spider's single-table questions and of the analysts' questions."""

import json
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from importlib import resources
from pathlib import Path, PurePosixPath
from typing import Literal

from engine.errors import InputError
from engine.tables.datasets.answer_matching import ExpectedAnswer
from engine.tables.datasets.wtq import Question

SPIDER_TRAIN_FILE_NAME = "train.jsonl"
DEV_FRACTION = 0.12
ANALYST_DIRECTORY = Path(str(resources.files("assets") / "analyst_questions"))

_REQUIRED_KEYS = {"id": str, "table": str, "question": str, "answer": list}


def parse_jsonl_questions(text: str, name: str) -> list[Question]:
    """Parse lines with the keys id, table, question and answer, and optionally ordered, category and sql."""
    questions: dict[str, Question] = {}
    for line_number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            question = _parse_question(line, f"Line {line_number} of {name}")
            if questions.setdefault(question.id, question) is not question:
                raise InputError(f"Line {line_number} of {name} repeats the id {question.id}.")
    if not questions:
        raise InputError(f"{name} has no questions.")
    return list(questions.values())


def _parse_question(line: str, location: str) -> Question:
    try:
        record = json.loads(line)
    except ValueError as error:
        raise InputError(f"{location} is not JSON: {error}.") from None
    for key, value_type in _REQUIRED_KEYS.items():
        if not isinstance(record, dict) or not isinstance(record.get(key), value_type):
            raise InputError(f'{location} needs "{key}" as {"a list" if value_type is list else "text"}.')
    expected = ExpectedAnswer.from_json(record["answer"], record.get("ordered") is True)
    if any(isinstance(cell, list | dict) for row in expected.rows for cell in row):
        raise InputError(f'{location} needs "answer" as a list of values or a list of rows.')
    return Question(
        record["id"],
        record["question"],
        record["table"],
        expected.format_rows(),
        expected=expected,
        category=str(record.get("category", "")),
        sql=str(record.get("sql", "")),
    )


def read_spider_questions(root: Path, file_name: str = SPIDER_TRAIN_FILE_NAME) -> list[Question]:
    """Read `root / file_name`, whose table paths are relative to `root`."""
    if not (path := root / file_name).is_file():
        raise InputError(f"{root} has no {file_name}.")
    try:
        questions = parse_jsonl_questions(path.read_text("utf-8-sig"), file_name)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text.") from None
    for table, question in {question.table: question for question in reversed(questions)}.items():
        if not (root / table).is_file():
            raise InputError(f"Question {question.id} in {file_name} is about {table}, which is not in {root}.")
    return questions


def read_analyst_questions(half: Literal["calibration", "held_out"]) -> list[Question]:
    """Return one half of the bundled analysts' questions. Their tables are in `ANALYST_DIRECTORY`."""
    return read_spider_questions(ANALYST_DIRECTORY, f"{half}.jsonl")


def split_by_database(questions: Sequence[Question]) -> tuple[list[Question], list[Question]]:
    """Return the training and development questions. A database is the directory of a question's table.

    Databases are taken in the order of their names' hashes, skipping any that would exceed `DEV_FRACTION`.
    """
    counts = Counter(map(_get_database_name, questions))
    dev_databases, dev_count = set(), 0
    for database in sorted(counts, key=lambda name: sha256(name.encode()).digest()):
        if dev_count + counts[database] <= DEV_FRACTION * len(questions):
            dev_databases.add(database)
            dev_count += counts[database]
    return (
        [question for question in questions if _get_database_name(question) not in dev_databases],
        [question for question in questions if _get_database_name(question) in dev_databases],
    )


def _get_database_name(question: Question) -> str:
    """Numbered variants such as college_1 and college_2 share tables, so they count as one database."""
    return PurePosixPath(question.table).parent.name.rstrip("_0123456789")
