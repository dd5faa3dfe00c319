"""Words that stand for a range of numbers or dates: "the 1990s", "in their forties", "Q3 2023"."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agents.mapo.text.quantities import ORDINALS, Quantity, create_number_quantity
from agents.mapo.text.tokenization import Word
from engine.tables.cells.dates import encode_date
from engine.tables.language.values import Value
from engine.tables.model.columns import ValueType

DECADE_WORDS = "twenties", "thirties", "forties", "fifties", "sixties", "seventies", "eighties", "nineties"
_DECADES = {word: 10 * index for index, word in enumerate(DECADE_WORDS, 2)}
_PART_OF_YEAR = re.compile(
    r"(?:(?P<letter>[qh])(?P<digit>[1-4])|(?P<ordinal>first|second|third|fourth|[1-4]\w\w) (?P<name>quarter|half))"
    r"(?: (?:of )?(?P<year>[12]\d{3}))?(?!\S)"
)
MAX_PART_OF_YEAR_WORDS = 4


class Range(NamedTuple):
    lower: Quantity
    upper: Quantity
    includes_upper: bool


def find_ranges(words: Sequence[Word], has_dates: bool) -> Iterator[Range]:
    """Parts of a year are found only if the table `has_dates`."""
    for index in range(len(words)):
        if (start := _read_decade(words, index)) is not None:
            lower, upper = (create_number_quantity(index, index + 1, number, True) for number in (start, start + 10))
            yield Range(lower, upper, includes_upper=False)
        elif has_dates and (months := _read_part_of_year(words, index)):
            yield months


def _read_decade(words: Sequence[Word], index: int) -> int | None:
    """Two digits are a year after "the", as in "the 90s", and an age after "their"."""
    text, previous = words[index].text, words[index - 1].text if index else ""
    start = int(text[:-1]) if re.fullmatch(r"(?:[12]\d)?\d0s", text) else _DECADES.get(text)
    if start is None or start >= 1000 or previous in ("their", "his", "her"):
        return start
    return start + (1900 if start >= 30 else 2000) if previous == "the" else None


def _read_part_of_year(words: Sequence[Word], index: int) -> Range | None:
    """Without a year, the bounds are the numbers of the months."""
    match = _PART_OF_YEAR.match(" ".join(word.text for word in words[index : index + MAX_PART_OF_YEAR_WORDS]))
    if not match:
        return None
    length = 3 if (match["letter"] or match["name"])[0] == "q" else 6
    last_month = length * (ORDINALS.get(match["ordinal"]) or int(match["digit"] or match["ordinal"][0]))
    end = index + len(match[0].split())

    def create_bound(month: int) -> Quantity:
        if not match["year"]:
            return create_number_quantity(index, end, month, False)
        return Quantity(
            index, end, None, Value(ValueType.DATE, items=(encode_date(int(match["year"]), month, 0),)), True
        )

    return Range(create_bound(last_month - length + 1), create_bound(last_month), True) if last_month <= 12 else None
