"""Answer scoring, by the rules of WikiTableQuestions' official evaluator."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from engine.tables.cells.dates import DateParser, format_date
from engine.tables.cells.digit_patterns import group_by_digit_pattern
from engine.tables.cells.numbers import SCALES

TOLERANCE = 1e-6
NUMBER_WORDS = {
    word: number
    for number, word in enumerate(
        "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "  # noqa: SIM905
        "seventeen eighteen nineteen twenty".split()
    )
}
NUMBER_WORDS |= {"thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90}

_PUNCTUATION = str.maketrans("‘’`“”‐‑‒–—−", "'''\"\"------")  # noqa: RUF001
# In the evaluator both bracket alternatives match [1], which takes exponential time on repeats. Here only one does.
_TRAILING = (
    re.compile(r"(?:(?<!^)\[[^\]]*\]|^\[\d+\]|[•♦†‡*#+])*$"),
    re.compile(r"(?<!^)(?: \([^)]*\))*$"),
)
# Only this many trailing characters are searched, since the search takes quadratic time.
_MAX_TRAILING_LENGTH = 1000
_IN_QUOTES = re.compile(r'^"([^"]*)"$')
_AMOUNT = re.compile(
    r"(?:[a-z]{0,2}[$€£¥] ?|#)?(?P<digits>[-+]?(?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d+)?)(?<=\d)"
    r"(?: (?P<scale>thousand|million|billion))?(?:st|nd|rd|th| ?%| ?[a-z/]+\.?)?"
)


@lru_cache(100_000)
def normalize_answer(text: str) -> str:
    if not text.isascii():
        text = "".join(char for char in unicodedata.normalize("NFKD", text) if unicodedata.category(char) != "Mn")
    text, previous_text = text.translate(_PUNCTUATION), None
    while text != previous_text:
        previous_text = text
        for pattern in _TRAILING:
            text = text.strip()
            if trailing := pattern.search(text, max(0, len(text) - _MAX_TRAILING_LENGTH)):
                text = text[: trailing.start()]
        text = _IN_QUOTES.sub(r"\1", text.strip())
    return " ".join(text.removesuffix(".").split()).lower()


class AnswerItem(NamedTuple):
    """A number, a (year, month, day) with -1 for unknown parts, or text, together with its normalized text."""

    value: float | tuple[int, ...] | str
    normalized_text: str

    def matches_item(self, other: AnswerItem) -> bool:
        if self.normalized_text == other.normalized_text:
            return True
        if isinstance(self.value, float) and isinstance(other.value, float):
            return abs(self.value - other.value) < TOLERANCE
        return isinstance(self.value, tuple) and self.value == other.value


def _parse_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    # The evaluator is Python 2, which reads neither 1_000 nor digits of other scripts.
    if "_" in text or not text.isascii() or not math.isfinite(number):
        return None
    return float(int(number)) if abs(number - round(number)) < TOLERANCE else number


def _parse_date(text: str) -> tuple[int, ...] | None:
    match = re.fullmatch(r"\s*(\d{1,9}|xx|xxxx)\s*-\s*(\d{1,9}|xx)\s*-\s*(\d{1,9}|xx)\s*", text.lower(), re.ASCII)
    if not match:
        return None
    year, month, day = (-1 if "x" in part else int(part) for part in match.groups())
    is_valid = (
        (month == -1 or 1 <= month <= 12) and (day == -1 or 1 <= day <= 31) and (year, month, day) != (-1, -1, -1)
    )
    return (year, month, day) if is_valid else None


@lru_cache(100_000)
def parse_answer_item(text: str, canonical: str | None = None) -> AnswerItem:
    normalized_text, form = normalize_answer(text), canonical or text
    if (number := _parse_number(form)) is not None:
        return AnswerItem(number, normalized_text)
    if date := _parse_date(form):
        return AnswerItem(float(date[0]) if date[1:] == (-1, -1) else date, normalized_text)
    return AnswerItem(normalized_text, normalized_text)


def infer_canonical_form(text: str) -> str:
    """Return the form for an answer that has none in the data set: 10 for "10 years", xxxx-09-27 for "27 September"."""
    normalized_text = " ".join(text.lower().replace("−", "-").split())
    if normalized_text in NUMBER_WORDS:
        return str(NUMBER_WORDS[normalized_text])
    if any(map(str.isdigit, normalized_text)) and not normalized_text.isdigit():
        dates = DateParser(group_by_digit_pattern([text]))
        if (date := dates.parse_dates(dates.order or "month-first")[0]) % 10_000 > 0:
            return format_date(date)
    if amount := _AMOUNT.fullmatch(normalized_text):
        return amount["digits"].replace(",", "") + (f"e{SCALES[amount['scale']]}" if amount["scale"] else "")
    return text


def _deduplicate_items(items: Iterable[AnswerItem]) -> list[AnswerItem]:
    items_by_value: dict[object, AnswerItem] = {}
    for item in items:
        items_by_value.setdefault(item.value, item)
    return list(items_by_value.values())


class Target:
    """The correct answer to a question."""

    def __init__(self, texts: Sequence[str], canonical: Sequence[str] | None = None) -> None:
        forms = canonical or [infer_canonical_form(text) for text in texts]
        self.items = _deduplicate_items(parse_answer_item(text, form) for text, form in zip(texts, forms, strict=True))

    def accepts_prediction(self, prediction: Iterable[object]) -> bool:
        predicted_items = _deduplicate_items(parse_answer_item(str(item)) for item in prediction)
        return len(predicted_items) == len(self.items) and all(
            any(map(item.matches_item, predicted_items)) for item in self.items
        )
