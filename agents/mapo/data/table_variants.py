"""Copies of the written questions' tables with other headers and columns, so that neither is memorized."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from random import Random
from typing import NamedTuple

from agents.mapo.data.synthetic.headers import abbreviate_words, join_header_words
from agents.mapo.data.synthetic.templates import load_asset
from agents.mapo.data.written_questions import (
    WRITTEN_TABLE_PREFIX,
    list_written_tables,
    load_written_table,
    read_table_questions,
)
from agents.mapo.text.identifiers import split_identifier
from engine.errors import InputError
from engine.tables.datasets.wtq import Question
from engine.tables.language.interpreter import run_program
from engine.tables.model.table import Table

# A variant of "written:/trips.csv" is named "variant:/1/trips.csv/TITLE", where 1 is its number.
VARIANT_TABLE_PREFIX = "variant:/"
ABBREVIATION_PROBABILITY, UNTITLED_PROBABILITY, LOWER_CASE_PROBABILITY = 0.5, 0.4, 0.2
MAX_RESTYLED_WORDS, MAX_DISTRACTOR_COLUMNS, MAX_EXTENDED_COLUMNS = 4, 4, 14
_COLUMN_TOKEN = re.compile(r"(?<= )r\.[^\s()]+")


class TableVariant(NamedTuple):
    table: Table
    # For each column of the original table, its index in `table`.
    column_indices: list[int]


def generate_written_questions(copy_count: int) -> list[Question]:
    """Return each written question up to `copy_count` times: on its own table, and then on variants of it."""
    questions: list[Question] = []
    for source_name in list_written_tables() if copy_count else ():
        questions += (originals := read_table_questions(source_name))
        file_name = source_name.removeprefix(WRITTEN_TABLE_PREFIX)
        for number in range(1, copy_count):
            title = "data.csv" if Random(f"{number} {file_name}").random() < UNTITLED_PROBABILITY else file_name
            questions += _convert_questions(originals, f"{VARIANT_TABLE_PREFIX}{number}/{file_name}/{title}")
    return questions


def create_table_variant(name: str) -> TableVariant:
    rng, source = Random(name), load_written_table(WRITTEN_TABLE_PREFIX + PurePosixPath(name).parent.name)
    style, headers = rng.choice(load_asset("vocabulary")["header_styles"]), list[str]()
    columns = [*zip(*map(source.get_row, range(source.length)), strict=True)]
    originals = [column.header for column in source.columns]
    for header, cells in _sample_distractors(source, rng):
        originals.append(header)
        columns.append(cells)
    for header in originals:
        words, restyled = split_identifier(header).lower().split(), header
        if 0 < len(words) <= MAX_RESTYLED_WORDS and all(map(str.isalnum, words)):
            is_abbreviated = rng.random() < ABBREVIATION_PROBABILITY
            restyled = join_header_words(abbreviate_words(words, rng) if is_abbreviated else words, style)
        headers.append(header if restyled in headers else restyled)
    # The first column often identifies the rows, so it stays.
    order = [0, *rng.sample(range(1, len(headers)), len(headers) - 1)]
    table = Table.from_rows([headers[index] for index in order], zip(*(columns[index] for index in order), strict=True))
    return TableVariant(table, [order.index(index) for index in range(len(source.columns))])


def _sample_distractors(source: Table, rng: Random) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield the headers and cells of columns of another table. They hold no dates, which questions need not name."""
    other = load_written_table(rng.choice(list_written_tables()))
    count = min(rng.randint(0, MAX_DISTRACTOR_COLUMNS), MAX_EXTENDED_COLUMNS - len(source.columns))
    source_text = " ".join(column.header for column in source.columns).lower()
    for index in rng.sample(range(1, len(other.columns)), max(0, min(count, len(other.columns) - 1))):
        header = other.columns[index].header
        is_new = not any(word in source_text for word in split_identifier(header).lower().split())
        if is_new and "date" not in other.get_column_format(index).typed_columns:
            yield header, tuple(other.get_row(row % other.length)[index] for row in range(source.length))


def _convert_questions(questions: list[Question], name: str) -> Iterator[Question]:
    """Yield those of one table's `questions` that have the same answer on the variant `name`."""
    rng, source, (table, indices) = Random(name), load_written_table(questions[0].table), create_table_variant(name)
    tokens = {
        column.token: typed_column.token
        for column in source.get_typed_columns()
        if (typed_column := table.get_column_format(indices[column.index]).typed_columns.get(column.suffix))
    }
    for question in questions:
        text, program = question.text, _COLUMN_TOKEN.sub(lambda match: tokens.get(match[0], ""), question.program)
        for column, index in zip(source.columns, indices, strict=True):
            # A header that is not plain words was copied into the question.
            if split_identifier(column.header) != column.header:
                text = text.replace(column.header, table.columns[index].header)
        text = text.lower() if rng.random() < LOWER_CASE_PROBABILITY else text
        with suppress(InputError):
            if question.target.accepts_prediction(run_program(table, program).get_answer()):
                yield replace(question, id=f"{question.id}-{name}", text=text, table=name, program=program)
