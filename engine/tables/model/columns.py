"""A column of raw text, and the typed columns that programs read from it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from enum import Enum
from functools import cached_property
from itertools import count
from typing import Self

import numpy as np

from engine.chunks import iterate_chunks
from engine.tables.cells.arrow_buffers import to_chunked_strings, to_list
from engine.tables.cells.arrow_texts import MIN_ARROW_TEXTS, encode_texts
from engine.tables.cells.conversion import convert_numbers
from engine.tables.cells.dates import DEFAULT_MAX_DATE, DateOrder, DateParser
from engine.tables.cells.digit_patterns import DigitPatterns, group_by_digit_pattern
from engine.tables.cells.normalization import ANNOTATION_SUFFIXES, SEPARATOR, fold_text, map_joined, strip_annotation
from engine.tables.cells.numbers import (
    MAX_FLOAT_DIGITS,
    DecimalMark,
    collect_decimal_evidence,
    has_millions,
    read_long_integers,
    read_numbers,
)
from engine.tables.cells.scales import Scale
from engine.tables.cells.serial_dates import read_serial_dates
from engine.tables.cells.timestamps import Timestamps, read_timestamps
from engine.tables.model.row_sets import RowSet, from_indices, from_mask, to_indices

# A column has numbers or dates only if this fraction of its non-empty cells do.
MIN_PARSED_FRACTION = 0.2
# A column of at least this many distinct texts is tested for identifiers, on this many rows.
IDENTIFIER_SAMPLE_SIZE = 1000


class ValueType(Enum):
    ROWS = "rows"
    TEXT = "text"
    NUMBER = "numbers"
    DATE = "dates"
    # The paper's N: a number that is computed, and is in no cell.
    AGGREGATE = "an aggregate"
    GROUPS = "groups"
    SELECTION = "a result table"
    COLUMN = "a computed column"
    BOOLEAN = "yes or no"

    # Enum's own hash is written in Python, and the search hashes values in its inner loop.
    __hash__ = object.__hash__


SUFFIX_TYPES = {"str": ValueType.TEXT, "num": ValueType.NUMBER, "num2": ValueType.NUMBER, "date": ValueType.DATE}


class DictionaryEncoder:
    """Encodes texts in chunks, and stores each distinct text once."""

    def __init__(self) -> None:
        self._codes_by_text: dict[str, int] = defaultdict(count().__next__)
        self._codes = [np.empty(0, np.int32)]

    def add_texts(self, texts: Sequence[str]) -> None:
        self._codes.append(np.fromiter(map(self._codes_by_text.__getitem__, texts), np.int32, len(texts)))

    def get_codes_and_values(self) -> tuple[np.ndarray, list[str]]:
        """Return each text's index among the distinct texts, and those texts in order of first occurrence."""
        return np.concatenate(self._codes), list(self._codes_by_text)


def _have_distinct_hashes(texts: Sequence[str]) -> bool:
    """Prove that `texts` are distinct, in a fraction of the time that building a hash table takes."""
    hashes = np.concatenate([np.fromiter(map(hash, chunk), np.int64) for chunk in iterate_chunks(texts)])
    return bool(np.diff(np.sort(hashes)).all())


def dictionary_encode(texts: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    if len(texts) >= MIN_ARROW_TEXTS:
        if _have_distinct_hashes(texts):
            return np.arange(len(texts), dtype=np.int32), list(texts)
        codes, distinct = encode_texts(to_chunked_strings(texts))
        return codes, to_list(distinct)
    encoder = DictionaryEncoder()
    for chunk in iterate_chunks(texts):
        encoder.add_texts(chunk)
    return encoder.get_codes_and_values()


class StoredNumber(str):
    """The text of a cell that a workbook stores as a number, such as 12.5 or 12.5%. No decimal mark applies."""

    __slots__ = ()


class Column:
    """Dictionary-encoded cell text: row i contains `raw_texts[codes[i]]`."""

    # For each row, an id that the rows of one merged cell share. None if no cell spans several rows.
    cell_ids: np.ndarray | None = None
    # The file stores the cells as lists or bytes, so their digits are no numbers or dates.
    is_text_only = False
    # Whether `raw_texts` are known to be distinct. Texts that differ only in outer spaces may repeat.
    has_distinct_texts = False
    _evidence: FormatEvidence | None = None

    def __init__(self, header: str, codes: np.ndarray, raw_texts: list[str]) -> None:
        self.header = header
        self.codes = codes
        self.raw_texts = list(map(str.strip, raw_texts))
        if SEPARATOR in "".join(raw_texts):
            self.raw_texts = [text.replace(SEPARATOR, "").strip() for text in raw_texts]
        self.stored_number_indices: list[int] = []
        if StoredNumber in map(type, raw_texts):
            self.stored_number_indices = [
                text_index for text_index, text in enumerate(raw_texts) if type(text) is StoredNumber
            ]

    @classmethod
    def from_cells(cls, header: str, cells: Sequence[str]) -> Self:
        return cls(header, *dictionary_encode(cells))

    def merge_with_previous_rows(self, row_indices: Sequence[int]) -> None:
        """Record that the cell of each of `row_indices` is merged with the cell above it."""
        is_new_cell = np.ones(len(self.codes), bool)
        is_new_cell[row_indices] = False
        self.cell_ids = is_new_cell.cumsum()

    def deduplicate_merged_rows(self, rows: RowSet) -> RowSet:
        """Return `rows` with only one row for each merged cell, so that a sum counts the cell once."""
        if self.cell_ids is None:
            return rows
        indices = to_indices(rows)
        return from_indices(indices[np.unique(self.cell_ids[indices], return_index=True)[1]], len(self.codes))

    @property
    def row_count(self) -> int:
        return len(self.codes)

    def get_cell(self, row: int) -> str:
        return self.raw_texts[self.codes[row]]

    def get_first_texts(self, count: int) -> list[str]:
        return self.raw_texts[:count]

    def has_more_texts_than(self, count: int) -> bool:
        return len(self.raw_texts) > count

    def get_blank_mask(self) -> np.ndarray:
        if "" not in self.raw_texts:
            return np.zeros(len(self.codes), bool)
        return np.fromiter((not text for text in self.raw_texts), bool)[self.codes]

    def compare_adjacent_rows(self) -> np.ndarray:
        """Return, for each row but the last, whether its cell equals that of the next row."""
        return self.codes[1:] == self.codes[:-1]

    def find_rows(self, select_texts: Callable[[Sequence[str]], Iterable[int]], word_pattern: str) -> np.ndarray:
        """Return the indices of the rows whose text is selected. `select_texts` returns indices into its argument.

        Every text that it selects must have a word that matches the RE2 `word_pattern`, so others may be skipped.
        """
        text_indices = list(select_texts(self.raw_texts))
        return np.flatnonzero(np.isin(self.codes, text_indices)) if text_indices else np.empty(0, int)

    def take_rows(self, order: np.ndarray) -> Column:
        """Return a column whose row i is row `order[i]` of this one."""
        column = copy(self)
        column.codes = self.codes[order]
        if self.cell_ids is not None:
            column.cell_ids = self.cell_ids[order]
        return column

    @property
    def format_evidence(self) -> FormatEvidence:
        return self._evidence or self.analyze_cells()[0]

    def analyze_cells(self) -> tuple[FormatEvidence, DigitPatterns]:
        """Return both results of one pass. The digit patterns are too large to cache, so only the evidence is."""
        if self.is_text_only or self._has_identifiers():
            digit_patterns = DigitPatterns(self.raw_texts, {})
        else:
            digit_patterns = group_by_digit_pattern(self._blank_stored_numbers())
        self._evidence = self._evidence or FormatEvidence(digit_patterns)
        return self._evidence, digit_patterns

    def _has_identifiers(self) -> bool:
        """Whether the cells are hashes, email addresses or the like, whose digits are neither numbers nor dates."""
        if min(len(self.raw_texts), self.row_count) < IDENTIFIER_SAMPLE_SIZE:
            return False
        rows = np.random.default_rng(0).choice(self.row_count, IDENTIFIER_SAMPLE_SIZE, replace=False)
        cells = list(filter(None, map(self.raw_texts.__getitem__, self.codes[rows].tolist())))
        words = [cell for cell in cells if " " not in cell]
        # Numbers and dates share a few digit patterns, while nearly every identifier has its own.
        groups = group_by_digit_pattern(words).groups
        shared_count = sum(len(indices) for indices in groups.values() if len(indices) > 2)
        other_count = len(cells) - len(words) + shared_count
        return len(cells) >= IDENTIFIER_SAMPLE_SIZE / 4 and other_count < MIN_PARSED_FRACTION / 2 * len(cells)

    def _blank_stored_numbers(self) -> list[str]:
        """Return `raw_texts` with an empty text for each stored number that needs no parsing."""
        texts = self.raw_texts.copy() if self.stored_number_indices else self.raw_texts
        for text_index in self.stored_number_indices:
            # A whole number may be a year or too long for a float, and has no decimal mark.
            text = texts[text_index]
            if not (text.isdigit() or (len(text) > MAX_FLOAT_DIGITS and text.removeprefix("-").isdigit())):
                texts[text_index] = ""
        return texts


class FormatEvidence:
    """The evidence in a column's cells for its decimal mark and its order of day and month."""

    def __init__(self, digit_patterns: DigitPatterns) -> None:
        self.dates, self.decimal_marks = DateParser(digit_patterns), collect_decimal_evidence(digit_patterns)


class TypedColumn:
    """One of `r.name-str`, `-num`, `-num2` and `-date`.

    Row i has level `codes[i]`, or no value if that is -1. Levels are distinct: folded texts, or sorted numbers.
    """

    def __init__(
        self,
        source: Column,
        index: int,
        name: str,
        suffix: str,
        codes: np.ndarray,
        levels: Sequence[str] | np.ndarray,
        decimal: DecimalMark = ".",
    ) -> None:
        self.decimal = decimal
        self.source = source
        self.index = index
        self.suffix = suffix
        self.token = f"r.{name}-{suffix}"
        self.type = SUFFIX_TYPES[suffix]
        self.codes = codes
        self.texts: Sequence[str] = () if isinstance(levels, np.ndarray) else levels
        self.numbers = levels if isinstance(levels, np.ndarray) else np.empty(0)
        self.non_null_rows: RowSet = from_mask(codes >= 0)
        # The same levels, as Python numbers if some are integers that a float would round.
        self.exact_numbers = self.numbers
        self.scale = Scale()
        # For each raw text, the index of its unit (-1 for none) if the column has units that cannot be converted.
        self.unit_codes: np.ndarray | None = None
        # Levels of dates are whole days. If some cells have a time, this has the time of each raw text.
        self.timestamps: Timestamps | None = None
        # The latest date that a two-digit year can give.
        self.max_date = DEFAULT_MAX_DATE

    def __repr__(self) -> str:
        return self.token

    @cached_property
    def annotated_levels(self) -> list[tuple[int, str]]:
        """Each level such as "turkey (tur)", and its text without the annotation."""
        return [
            (level, strip_annotation(text))
            for level, text in enumerate(self.texts)
            if text.endswith(ANNOTATION_SUFFIXES)
        ]

    def select_rows(self, levels: np.ndarray) -> RowSet:
        """Return the rows whose level is true in the mask `levels`."""
        return from_mask(levels[self.codes]) & self.non_null_rows if len(levels) else 0


def build_text_column(column: Column, index: int, name: str) -> TypedColumn:
    folded = map_joined(fold_text, column.raw_texts)
    if column.has_distinct_texts and folded == column.raw_texts:
        return TypedColumn(column, index, name, "str", column.codes, column.raw_texts)
    level_codes, texts = dictionary_encode(folded)
    return TypedColumn(column, index, name, "str", level_codes[column.codes], texts)


def _encode_numbers(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted distinct `numbers`, and the index of each number among them."""
    if len(numbers) >= MIN_ARROW_TEXTS and numbers.dtype != object and numbers.max() < numbers.min() + 4 * len(numbers):
        # Integers of a narrow range, such as identifiers and dates, need no sort.
        offsets = (numbers - (minimum := np.floor(numbers.min()))).astype(np.int32)
        if np.array_equal(offsets + minimum, numbers):
            is_used = np.zeros(offsets.max() + 1, bool)
            is_used[offsets] = True
            return np.flatnonzero(is_used) + minimum, (is_used.cumsum(dtype=np.int32) - 1)[offsets]
    return np.unique(numbers, return_inverse=True)


def build_ordered_columns(
    column: Column, digit_patterns: DigitPatterns, index: int, name: str, decimal: DecimalMark, order: DateOrder
) -> list[TypedColumn]:
    """Return those of -num, -num2 and -date for which at least MIN_PARSED_FRACTION of the cells have a value."""
    max_date, millions = (
        column.format_evidence.dates.choose_max_date(column.header),
        has_millions(digit_patterns, column.raw_texts),
    )
    dates = column.format_evidence.dates.parse_dates(order, max_date)
    first, second = numbers = read_numbers(digit_patterns, decimal, millions)
    for mark, text_indices in column.format_evidence.decimal_marks.mixed.items():
        if mark != decimal:
            numbers[:, text_indices] = read_numbers(digit_patterns, mark, millions)[:, text_indices]
    first[column.stored_number_indices] = [
        float(column.raw_texts[text_index].removesuffix("%")) for text_index in column.stored_number_indices
    ]
    second[column.stored_number_indices] = np.nan
    # The digits of 8 July 1982 are not an amount. Its year, or its day if it has no year, is what gets subtracted.
    encoded_dates = np.nan_to_num(dates).astype(np.int32)
    is_date = encoded_dates % 10_000 > 0
    scale, unit_codes = Scale(), None
    if 2 * is_date.sum() <= np.count_nonzero(~np.isnan(first)):
        scale, unit_codes = convert_numbers(column.header, column.raw_texts, digit_patterns, decimal, numbers, millions)
    year, day = encoded_dates[is_date] // 10_000, encoded_dates[is_date] % 100
    first[is_date], second[is_date] = np.where(year > 0, year, np.where(day > 0, day, np.nan)), np.nan
    timestamps = None
    if not np.isnan(dates).all():
        timestamps = read_timestamps(digit_patterns, dates)
    elif np.isnan(second).all() and (serial_dates := read_serial_dates(column.header, first)):
        dates, timestamps = serial_dates
    counts = np.bincount(column.codes, minlength=len(column.raw_texts))
    non_empty_count = column.row_count - np.count_nonzero(column.get_blank_mask())
    typed_columns = []
    for suffix, values in (("num", first), ("num2", second), ("date", dates)):
        is_parsed = ~np.isnan(values)
        if counts[is_parsed].sum() >= max(1, MIN_PARSED_FRACTION * non_empty_count):
            level_codes = np.full(len(values), -1, np.int32)
            exact = read_long_integers(digit_patterns.texts, values)
            exact_values = values if exact is None else np.array(exact, object)
            levels, level_codes[is_parsed] = _encode_numbers(exact_values[is_parsed])
            typed = TypedColumn(
                column, index, name, suffix, level_codes[column.codes], np.asarray(levels, float), decimal
            )
            typed.exact_numbers = levels
            if suffix == "num":
                typed.scale, typed.unit_codes = scale, unit_codes
            elif suffix == "date":
                typed.timestamps, typed.max_date = timestamps, max_date
            typed_columns.append(typed)
    return typed_columns
