"""The model-written training questions in `assets/training_questions`, answered by running their programs."""

from functools import cache
from importlib import resources
from pathlib import Path

from engine.tables.datasets.answer_matching import ExpectedAnswer
from engine.tables.datasets.wtq import Question
from engine.tables.language.interpreter import run_program
from engine.tables.model.table import Table
from engine.tables.readers.loading import read_table

WRITTEN_DIRECTORY = Path(str(resources.files("assets") / "training_questions"))
WRITTEN_TABLE_PREFIX = "written:/"

# `top` and `bottom` also sort, but a question that they answer does not ask for an order.
_SORT_FUNCTIONS = {"sort_asc", "sort_desc"}


def list_written_tables() -> list[str]:
    """Return the sorted table names, such as "written:/bus_delays.csv". The last part is the table's title."""
    return sorted(WRITTEN_TABLE_PREFIX + path.name for path in WRITTEN_DIRECTORY.glob("*.csv"))


@cache
def load_written_table(table_name: str) -> Table:
    return read_table(_get_table_path(table_name))


def load_written_questions() -> list[Question]:
    return [question for table_name in list_written_tables() for question in read_table_questions(table_name)]


def count_written_questions() -> int:
    return sum(len(path.read_bytes().splitlines()) for path in WRITTEN_DIRECTORY.glob("*.tsv"))


def read_table_questions(table_name: str) -> list[Question]:
    path = _get_table_path(table_name).with_suffix(".tsv")
    return [
        _parse_question(f"written-{path.stem}-{line_number}", line, table_name)
        for line_number, line in enumerate(path.read_text("utf-8").splitlines(), 1)
    ]


def _get_table_path(table_name: str) -> Path:
    return WRITTEN_DIRECTORY / table_name.removeprefix(WRITTEN_TABLE_PREFIX)


def _parse_question(question_id: str, line: str, table_name: str) -> Question:
    text, program = line.split("\t")
    run = run_program(load_written_table(table_name), program)
    is_ordered = run.steps[-1].result.is_sorted and any(step.function.name in _SORT_FUNCTIONS for step in run.steps)
    expected = ExpectedAnswer.from_json(run.get_answer(), is_ordered)
    return Question(question_id, text, table_name, expected.format_rows(), expected=expected, program=program)
