"""WikiTableQuestions' file formats, which users' own questions follow too."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from engine.errors import InputError
from engine.tables.datasets.answer_matching import ExpectedAnswer
from engine.tables.datasets.scoring import Target

MAX_LINE_CHARACTERS = 100_000

_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_ESCAPES = {"n": "\n", "p": "|", "\\": "\\"}


class WtqCsv(csv.excel):
    """The data set's tables escape quotes with a backslash instead of doubling them."""

    doublequote = False
    escapechar = "\\"


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    # The path of its table, relative to the data directory.
    table: str
    answer: tuple[str, ...] = ()
    canonical: tuple[str, ...] = ()
    # If set, it replaces `answer` and WikiTableQuestions' rules in scoring.
    expected: ExpectedAnswer | None = None
    category: str = ""
    sql: str = ""
    # The program that a synthetic question was generated from.
    program: str = ""

    @cached_property
    def target(self) -> Target:
        return self.expected or Target(self.answer, self.canonical)


def unescape_field(text: str) -> str:
    return re.sub(r"\\([np\\])", lambda match: _ESCAPES[match[1]], text)


def split_line(line: str) -> list[str]:
    """Quotes are plain text, except where a spreadsheet has put them around a whole cell."""
    cells = line.rstrip("\r\n").split("\t")
    return [
        cell[1:-1].replace('""', '"')
        if _QUOTED.fullmatch(cell) and re.search('[",]', cell[1:-1] + cells[0][:1])
        else cell
        for cell in cells
    ]


def parse_questions(text: str, name: str, answers: bool = True) -> list[Question]:
    """Parse TSV with the columns id, utterance, context and, if `answers`, targetValue."""
    lines = _iterate_nonblank_lines(text, name)
    header = [cell.strip().lower() for cell in next(lines, (0, []))[1]]
    required_columns = ["id", "utterance", "context", "targetValue"][: 4 if answers else 3]
    if missing := [column for column in required_columns if column.lower() not in header]:
        raise InputError(
            f"{name} has no column {missing[0]}. Its first line must name {', '.join(required_columns)}, between tabs."
        )
    questions: dict[str, Question] = {}
    for line_number, cells in lines:
        row = dict(zip(header, map(str.strip, cells), strict=False))
        if any(map(str.strip, cells[len(header) :])):
            raise InputError(f"Line {line_number} of {name} has more tabs than its first line.")
        if empty := [column for column in required_columns if not row.get(column.lower())]:
            raise InputError(f"Line {line_number} of {name} has no {empty[0]}.")
        if row["id"] in questions:
            raise InputError(f"Line {line_number} of {name} repeats the id {row['id']}.")
        answer, canonical = (
            _split_items(row.get(key, "") if answers else "") for key in ("targetvalue", "targetcanon")
        )
        canonical = canonical if len(canonical) == len(answer) else ()
        questions[row["id"]] = Question(row["id"], unescape_field(row["utterance"]), row["context"], answer, canonical)
    if not questions:
        raise InputError(f"{name} has no questions.")
    return list(questions.values())


def _iterate_nonblank_lines(text: str, name: str) -> Iterator[tuple[int, list[str]]]:
    for line_number, line in enumerate(io.StringIO(text, newline=None), 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise InputError(f"Line {line_number} of {name} has more than {MAX_LINE_CHARACTERS:,} characters.")
        if line.strip() and any(map(str.strip, cells := split_line(line))):
            yield line_number, cells


def _split_items(cell: str) -> tuple[str, ...]:
    return tuple(map(unescape_field, cell.split("|"))) if cell else ()


def format_prediction_line(question: str, answer: Iterable[object]) -> str:
    """Return a line for the official evaluator, which unescapes nothing and collapses whitespace."""
    return "\t".join([question, *(" ".join(str(item).split()) for item in answer)])
