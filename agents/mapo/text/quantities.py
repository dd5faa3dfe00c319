"""The numbers and dates that a question names."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from agents.mapo.text.tokenization import Word, build_word_set
from engine.tables.cells.dates import DEFAULT_MAX_DATE, MONTH_NAMES, MONTHS, DateOrder, DateParser
from engine.tables.cells.digit_patterns import group_by_digit_pattern
from engine.tables.cells.numbers import collect_decimal_evidence, read_long_integers, read_numbers
from engine.tables.datasets.scoring import NUMBER_WORDS
from engine.tables.language.syntax import Constant
from engine.tables.language.values import Value, simplify_number
from engine.tables.model.columns import TypedColumn, ValueType

ORDINALS = {
    word: rank
    for rank, word in enumerate("first second third fourth fifth sixth seventh eighth ninth tenth".split(), 1)  # noqa: SIM905
}
NUMBER_WORD_VALUES = NUMBER_WORDS | ORDINALS | {"once": 1, "twice": 2, "single": 1, "dozen": 12, "hundred": 100}
NUMBER_WORD_VALUES |= {"thousand": 1000, "million": 10**6, "billion": 10**9}
# "No gold medals" compares with 0.
ZERO_WORDS = build_word_set("no not t never any without none negative positive")
_ENGLISH_MONTHS = {names.split()[0] for names in MONTH_NAMES}
_NUMERAL = re.compile(r"[$€£¥]?(?:(?<![\w-])[-−][$€£¥]?)?(?:(?<!\w)\.)?$")
_SCALE = re.compile(r" ?(?:thousand|million|billion)\b", re.IGNORECASE)
_HALF_OF_SCALE = re.compile(r"[Hh]alf a (?:dozen|thousand|million|billion)")
_NUMERIC_DATE = re.compile(r"\b(?:\d{4}-\d\d?-\d\d?|\d\d?([/.-])\d\d?\1(?:\d{4}|\d\d))\b")


class Quantity(NamedTuple):
    """The words from index `start` up to `end`, and their values as a number and as a date."""

    start: int
    end: int
    number: Value | None
    date: Value | None
    # Written in digits, and so more likely to be meant as a value.
    is_numeral: bool
    # The text of a measure or time such as "2 kg", which each column reads on its own scale.
    literal: str | None = None
    # By source column, its value in a unit or multiple that only the header gives: 120 for "2 hours" under delay_min.
    converted_values: dict[int, Value] | None = None

    def get_value(self, column: TypedColumn) -> Value | None:
        """Return the constant to compare `column` with, or None if they are not comparable."""
        if self.converted_values and column.suffix == "num" and column.index in self.converted_values:
            return self.converted_values[column.index]
        if column.scale.is_time_of_day and (value := self._read_afternoon_time(column)):
            return value
        if self.literal and (value := read_literal(self.literal, column)):
            return value
        if column.type is ValueType.DATE:
            return self.date
        # A column with no unit may still be in the question's, but one with another dimension is not.
        return None if self.literal and column.scale.unit else self.number

    def _read_afternoon_time(self, column: TypedColumn) -> Value | None:
        """In "after 2" or "after 2:30", the time is PM if it would otherwise precede every cell by over an hour."""
        text = self.literal or (str(simplify_number(self.number.get_numbers()[0])) if self.number else "")
        match = re.fullmatch(r"([1-9]|1[01])(?::\d\d)?", text)
        if match and int(match[1]) + 1 < column.numbers[0] and int(match[1]) + 11 <= column.numbers[-1]:
            return read_literal(f"{text} pm", column)
        return None


def read_literal(literal: str, column: TypedColumn) -> Value | None:
    """Parse `literal` on the scale of `column`. Return None for a date without a time, and for a num2 column."""
    if column.suffix != "num" and not column.timestamps:
        return None
    value = Constant((literal,)).to_value(column.type, column)
    return value if value and (column.type is ValueType.NUMBER or value.times) else None


def read_hour(literal: str) -> float | None:
    """Return the hours since midnight of a time of day such as "2 pm", or None for any other `literal`."""
    value = Constant((literal,)).to_value(ValueType.DATE)
    return value.times[0].seconds / 3600 if value and value.times else None


def create_number_quantity(start: int, end: int, number: float, is_numeral: bool) -> Quantity:
    constant = Constant((str(simplify_number(number)),))
    return Quantity(start, end, constant.to_value(ValueType.NUMBER), constant.to_value(ValueType.DATE), is_numeral)


def find_numbers(question: str, words: list[Word]) -> Iterator[Quantity]:
    scale_word_index = -1
    for index, word in enumerate(words):
        if index == scale_word_index:
            continue
        is_number = word.text[0].isdecimal() or word.text in NUMBER_WORD_VALUES
        scale = _SCALE.match(question, word.end) if is_number else None
        scale_word_index = index + 1 if scale else -1
        end = index + 1 + bool(scale)
        if word.text[0].isdecimal():
            sign = _NUMERAL.search(question, max(0, word.start - 3), word.start)
            patterns = group_by_digit_pattern([(sign[0] if sign else "") + word.text + (scale[0] if scale else "")])
            numbers = read_numbers(patterns, collect_decimal_evidence(patterns)[0] or ".")[0]
            (number,) = read_long_integers(patterns.texts, numbers) or numbers.tolist()
            if not math.isnan(number):
                yield create_number_quantity(index, end, number, True)
        elif index > 1 and _HALF_OF_SCALE.fullmatch(question, words[index - 2].start, word.end):
            yield create_number_quantity(index - 2, index + 1, NUMBER_WORD_VALUES[word.text] / 2, False)
        elif word.text in NUMBER_WORD_VALUES:
            multiplier = NUMBER_WORD_VALUES[words[index + 1].text] if scale else 1
            yield create_number_quantity(index, end, float(NUMBER_WORD_VALUES[word.text] * multiplier), False)
        elif re.fullmatch(r"p(?:[1-9][05]|99)", word.text):
            yield create_number_quantity(index, index + 1, float(word.text[1:]), False)
        elif word.text in ZERO_WORDS:
            yield create_number_quantity(index, end, 0.0, False)


def find_dates(
    question: str, words: list[Word], order: DateOrder, max_date: int = DEFAULT_MAX_DATE
) -> Iterator[Quantity]:
    """`order` and `max_date` are the table's, for a date like 3/4/45."""
    spans = []
    for match in _NUMERIC_DATE.finditer(question):
        word_indices = [index for index, word in enumerate(words) if match.start() <= word.start < match.end()]
        spans += [[(word_indices[0], word_indices[-1] + 1)]] if word_indices else []
    for index, word in enumerate(words):
        if word.text in _ENGLISH_MONTHS or (word.text in MONTHS and len(word.text) <= 4):
            windows = [
                (start, end) for start in range(max(0, index - 2), index + 1) for end in range(index + 1, index + 4)
            ]
            spans.append(
                sorted((span for span in windows if span[1] <= len(words)), key=lambda span: span[0] - span[1])
            )
    for candidates in spans:
        dates = DateParser(
            group_by_digit_pattern([question[words[start].start : words[end - 1].end] for start, end in candidates])
        )
        for (start, end), date in zip(
            candidates, dates.parse_dates(dates.order or order, max_date).tolist(), strict=True
        ):
            if not math.isnan(date):
                yield Quantity(start, end, None, Value(ValueType.DATE, items=(date,)), True)
                break
