"""Chooses the expression that reads a column's cells in exported code, and finds the cells that it misreads."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from engine.tables.cells.dates import decode_date
from engine.tables.cells.timestamps import compute_instants
from engine.tables.language.values import simplify_number
from engine.tables.model.columns import TypedColumn, ValueType
from engine.tables.model.table import Table

# Expressions are compared on this many distinct cells.
SAMPLE_SIZE = 200
MAX_REMOVED_SYMBOLS = 8
# Joins an amount and its unit from another column.
KEY_SEPARATOR = " "

# What code reads from a cell: its raw text; its folded text, number or ISO date; a timestamp's seconds since
# midnight and its zone offset; and the index of a weekday.
type Facet = Literal["text", "value", "seconds", "offset", "weekday"]
type Scalar = str | float | None
# Returns what an expression gives for each text.
type Evaluator = Callable[[Sequence[str]], Sequence[object]]


class CellSamples(NamedTuple):
    """The distinct cells of a column, with the expected result for each."""

    # The column, and that of its units if they are separate.
    key_indices: list[int]
    # The cells of `key_indices`, joined.
    keys: list[str]
    texts: list[str]
    expected: list[Scalar]


def format_iso_date(number: float) -> str:
    """Return yyyy-mm-dd with zeros for an unknown part, which sorts as the date does."""
    return "{:04}-{:02}-{:02}".format(*decode_date(number))


def collect_samples(table: Table, column: TypedColumn, facet: Facet) -> CellSamples:
    key_indices = [column.index]
    if column.source is not table.columns[column.index] and (units := table.unit_columns.get(column.index)):
        key_indices.append(units.column_index)
    codes = column.source.codes[: table.length]
    text_codes, rows = np.unique(codes, return_index=True)
    if facet in ("seconds", "offset"):
        has_date = column.codes[rows] >= 0
        text_codes, rows = text_codes[has_date], rows[has_date]
    cells = [[table.columns[index].get_cell(row) for index in key_indices] for row in rows.tolist()]
    level_codes, expected = column.codes[rows], list[Scalar]()
    if facet == "text":
        expected += [column.source.raw_texts[code] for code in text_codes.tolist()]
    elif facet != "value":
        assert column.timestamps
        seconds = column.timestamps.seconds[text_codes]
        offsets = compute_instants(column.numbers[level_codes], seconds, 0) - column.timestamps.instants[text_codes]
        expected += map(simplify_number, (seconds if facet == "seconds" else offsets.round()).tolist())
    elif column.type is ValueType.TEXT:
        expected += [column.texts[code] for code in level_codes.tolist()]
    else:
        convert = format_iso_date if column.type is ValueType.DATE else simplify_number
        expected += [None if code < 0 else convert(column.exact_numbers.item(code)) for code in level_codes.tolist()]
    return CellSamples(key_indices, list(map(KEY_SEPARATOR.join, cells)), [row[0] for row in cells], expected)


def choose_expression(evaluators: Mapping[str, Evaluator], samples: CellSamples) -> tuple[str, dict[str, Scalar]]:
    """Return the expression that reads the most cells correctly, and by key the values of the other cells."""
    step = max(1, len(samples.texts) // SAMPLE_SIZE)

    def count_matches(expression: str) -> int:
        results = evaluators[expression](samples.texts[::step])
        return sum(result == expected for result, expected in zip(results, samples.expected[::step], strict=True))

    expression = max(evaluators, key=count_matches)
    results = zip(samples.keys, evaluators[expression](samples.texts), samples.expected, strict=True)
    return expression, {key: expected for key, result, expected in results if result != expected}


def find_number_symbols(texts: Sequence[str], decimal: str) -> list[str]:
    """Return the characters to remove before a number is read: currency signs and thousands separators."""
    heads = (re.match(r"(?:\D*\d(?:[\d.,' \u00a0]*\d)?)?", text) for text in texts)
    counts = Counter(character for head in heads if head for character in head[0])
    symbols = [symbol for symbol, _ in counts.most_common() if not (symbol.isalnum() or symbol in f"-{decimal}")]
    return symbols[:MAX_REMOVED_SYMBOLS]
