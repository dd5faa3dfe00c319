"""The first two numbers in each cell of a column."""

import re
from collections.abc import Sequence
from itertools import islice
from math import nan
from typing import Literal, NamedTuple, cast

import numpy as np

from engine.chunks import iterate_chunks
from engine.tables.cells.digit_patterns import DigitPatterns, read_digits
from engine.tables.cells.normalization import map_joined

DecimalMark = Literal[".", ","]

# A cell with more words is prose, and its numbers are ignored.
MAX_WORDS = 9
SCALES = {"thousand": 3, "k": 3, "million": 6, "mn": 6, "mio": 6, "billion": 9, "bn": 9, "mrd": 9, "trillion": 12}
SCALES |= {"万": 4, "億": 8, "만": 4, "억": 8}
# Without a currency, these are just as likely to mean meters or bytes.
MONEY_SCALES = {"m": 6, "b": 9}
# From here on, a float cannot tell consecutive integers apart.
MAX_EXACT_INTEGER = 2**53
# A float holds every integer of this many digits.
MAX_FLOAT_DIGITS = 15
# From this many texts of one digit pattern on, a matrix of their digits is read faster than by `float`.
MIN_MATRIX_TEXTS = 100

# The digit patterns of spreadsheet errors that contain a digit, such as #DIV/0! and LibreOffice's Err:502.
_ERRORS = {"#div/9!", "#div/9", "#¡div/9!", "#дел/9!", "err:999"}
_CURRENCY_SIGNS = "$€£¥₩₹₽₺₪฿\\\\"
_CURRENCY = rf"(?:[a-z]{{0,3}}[{_CURRENCY_SIGNS}]|usd|eur|gbp|chf|jpy|krw|cad|aud|inr|sek|kr\.?|rs\.?)"
_UNIT = rf"(?: ?(?:{_CURRENCY}|%))?"


def _compile_number_pattern(decimal: str, group: str) -> re.Pattern[str]:
    integer_part = rf"9{{1,3}}(?:[{group}]999)+(?!9)|99?(?:[{group}]99)+[{group}]999(?!9)|9{{1,3}}(?:[ ']999)+(?!9)|9+"
    digits = rf"(?:{integer_part})(?:[{decimal}]9+)?|(?<![\w.,])[{decimal}]9+"
    scale = "|".join([*SCALES, *MONEY_SCALES])
    return re.compile(rf"(?P<digits>(?:{digits})(?:e[-+]?99?(?!\w))?)(?: ?(?P<scale>{scale})(?![a-z9/]))?")


_MONEY = re.compile(rf"{_CURRENCY} ?-?$")
_FIRST_MINUS = re.compile(rf"(?:^(?:{_CURRENCY} ?)?[-△▲] ?|[ (=:]-)(?:{_CURRENCY} ?)?$")
# After another number a dash is mostly a range or a score.
_LATER_MINUS = re.compile(r"(?:[(=/:,;] ?| to )-$")
_ACCOUNTING = re.compile(rf"(?:{_CURRENCY} ?)?\((?:{_CURRENCY})? ?9[9., ']*{_UNIT}\){_UNIT}|9[9., ']*[.,]99-{_UNIT}")
_AMOUNT = re.compile(rf"(?:[-+(△▲ ]|{_CURRENCY})*(?P<digits>[9.,' ]*9)(?:e[-+]?9+)?(?: ?[^9]{{1,10}})?")
_SUFFIXED = re.compile(r"[-+~<>]?[9.,]*9 ?([a-z]+)\+?")
_LONG_INTEGER = re.compile(r"[0-9]{16,300}|[0-9]{1,3}(?:[,.' ][0-9]{3}){5,99}")
_AMBIGUOUS_MARK = re.compile(r"9{1,3}[.,]999")
_THOUSANDS_MARKS: dict[DecimalMark, str] = {".": ",", ",": "."}
_GROUP_MARKS = {mark: f"{group} '" for mark, group in _THOUSANDS_MARKS.items()}
_NUMBER = {mark: _compile_number_pattern(mark, group) for mark, group in _THOUSANDS_MARKS.items()}
_VALID_WITH_MARK = {
    mark: re.compile(rf"(?:9{{1,3}}(?:[{group} ']99)*(?:[{group} ']999)+|9*)(?:[{mark}]9+)?")
    for mark, group in _THOUSANDS_MARKS.items()
}


class NumberSpan(NamedTuple):
    """The position of a number in a digit pattern, and the sign and exponent to add before `float` parses it."""

    start: int
    end: int
    sign: str
    exponent: str


class DecimalMarkEvidence(NamedTuple):
    """The evidence in a column's cells for its decimal mark."""

    # The mark that most cells imply, and whether no cell implies the other.
    decimal: DecimalMark | None
    is_proven: bool
    # The index of a text, such as 1.234, that is valid with either mark.
    example: int | None
    # In a column that has both marks, the indices of the texts that are valid only with each.
    mixed: dict[DecimalMark, list[int]]


def collect_decimal_evidence(column: DigitPatterns) -> DecimalMarkEvidence:
    indices_by_mark: dict[DecimalMark, list[int]] = {".": [], ",": []}
    example = None
    for digit_pattern, indices in column.groups.items():
        if inference := _infer_decimal_mark(digit_pattern):
            mark, start = inference
            # A number with a thousands separator does not begin with 0.
            certain_indices = (
                indices if start is None else [index for index in indices if column.texts[index][start] == "0"]
            )
            indices_by_mark[mark] += certain_indices
            if example is None and len(certain_indices) < len(indices):
                example = min(set(indices).difference(certain_indices))
    point_count, comma_count = len(indices_by_mark["."]), len(indices_by_mark[","])
    decimal: DecimalMark | None = None if point_count == comma_count else "." if point_count > comma_count else ","
    return DecimalMarkEvidence(
        decimal, bool(point_count) != bool(comma_count), example, indices_by_mark if point_count and comma_count else {}
    )


def _infer_decimal_mark(digit_pattern: str) -> tuple[DecimalMark, int | None] | None:
    """Return the implied decimal mark and, if that could also separate thousands, the offset of the first digit."""
    if not (amount := _AMOUNT.fullmatch(digit_pattern)):
        return None
    digits = amount["digits"].strip()
    if _AMBIGUOUS_MARK.fullmatch(digits):
        return "." if digits[-4] == "." else ",", digit_pattern.index("9")
    marks = [mark for mark, pattern in _VALID_WITH_MARK.items() if pattern.fullmatch(digits)]
    return (marks[0], None) if len(marks) == 1 else None


def find_numbers(digit_pattern: str, decimal: DecimalMark, millions: bool = False) -> list[NumberSpan]:
    """Return the spans of the first two numbers. If `millions`, m and b are scales even without a currency."""
    spans: list[NumberSpan] = []
    previous_end = 0
    for match in islice(_NUMBER[decimal].finditer(digit_pattern), 2):
        prefix, previous_end = digit_pattern[previous_end : match.start()], match.end()
        is_negative = (
            _LATER_MINUS.search(prefix)
            if spans
            else _FIRST_MINUS.search(prefix) or _ACCOUNTING.fullmatch(digit_pattern)
        )
        scale = None if "e" in match["digits"] else match["scale"]
        power = scale and SCALES.get(scale, MONEY_SCALES.get(scale) if millions or _MONEY.search(prefix) else None)
        spans.append(NumberSpan(*match.span("digits"), "-" if is_negative else "", f"e{power}" if power else ""))
    return spans


def has_millions(column: DigitPatterns, raw_texts: Sequence[str]) -> bool:
    """Whether m and b are scales in a column, as in 950k and 3M, and not meters, minutes, bytes or labels."""
    by_suffix: dict[str, list[str]] = {}
    for digit_pattern in column.groups:
        if match := _SUFFIXED.fullmatch(digit_pattern):
            by_suffix.setdefault(match[1], []).append(digit_pattern)
    if not by_suffix.keys() <= {*SCALES, *MONEY_SCALES}:
        return False
    m_patterns = by_suffix.get("m", [])
    if any(re.search(r"\dM", raw_texts[column.groups[digit_pattern][0]]) for digit_pattern in m_patterns):
        return True
    # Beside 5k, 800m is a race.
    is_distance = bool(m_patterns) and all(re.fullmatch(r"9{3,} ?m", digit_pattern) for digit_pattern in m_patterns)
    return len(by_suffix) > 1 and bool(by_suffix.keys() & MONEY_SCALES) and not is_distance


def read_long_integers(texts: Sequence[str], numbers: np.ndarray) -> list[float] | None:
    """Return `numbers` with an exact int for each that a float rounds; None if there is no such integer."""
    indices = np.flatnonzero(np.abs(numbers) >= MAX_EXACT_INTEGER).tolist()
    exact: list[float] = numbers.tolist() if indices else []
    is_changed = False
    for chunk in iterate_chunks(indices):
        for index in chunk:
            if match := _LONG_INTEGER.search(texts[index]):
                integer = int(match[0] if match[0].isdigit() else re.sub(r"\D", "", match[0]))
                if float(integer) == abs(exact[index]):
                    exact[index], is_changed = integer if exact[index] > 0 else -integer, True
    return exact if is_changed else None


def _parse_span(matrix: np.ndarray, digit_pattern: str, span: NumberSpan, decimal: DecimalMark) -> np.ndarray:
    """Like `_read_span`, for a number that integer arithmetic would round twice."""
    positions = [
        position for position in range(span.start, span.end) if digit_pattern[position] not in _GROUP_MARKS[decimal]
    ]
    literals = np.empty((len(matrix), len(positions) + len(span.exponent)), np.uint8)
    literals[:, : len(positions)] = matrix[:, positions] + ord("0")
    literals[:, len(positions) :] = list(span.exponent.encode())
    literals[literals == ord(decimal)] = ord(".")
    chunks = iterate_chunks(cast(Sequence[bytes], literals.view(f"S{literals.shape[1]}")[:, 0]))
    with np.errstate(over="ignore"):
        magnitudes = np.concatenate([np.asarray(chunk).astype(float) for chunk in chunks])
    return -magnitudes if span.sign else magnitudes


def _read_span(matrix: np.ndarray, digit_pattern: str, span: NumberSpan, decimal: DecimalMark) -> np.ndarray:
    """Return the number at `span` in each row of `matrix`, the result of `read_digits`."""
    digits = digit_pattern[span.start : span.end]
    if span.exponent or "e" in digits or digits.count("9") > MAX_FLOAT_DIGITS:
        return _parse_span(matrix, digit_pattern, span, decimal)
    integers = np.zeros(len(matrix), np.int64)
    for position in range(span.start, span.end):
        if digit_pattern[position] == "9":
            integers *= 10
            integers += matrix[:, position]
    decimal_count = len(digits.partition(decimal)[2])
    return (-integers if span.sign else integers) / 10**decimal_count


def read_numbers(column: DigitPatterns, decimal: DecimalMark, millions: bool = False) -> np.ndarray:
    """Return a (2, texts) array of each text's first and second number, or NaN. `millions` is from `has_millions`."""
    texts = column.texts
    literals: tuple[list[str], list[str]] = [], []
    text_indices: tuple[list[int], list[int]] = [], []
    numbers = np.full((2, len(texts)), nan)
    for digit_pattern, indices in column.groups.items():
        if digit_pattern.count(" ") >= MAX_WORDS or digit_pattern.strip() in _ERRORS:
            continue
        spans = find_numbers(digit_pattern, decimal, millions)
        if spans and len(indices) >= MIN_MATRIX_TEXTS:
            matrix = read_digits(texts, indices)
            numbers[: len(spans), indices] = [_read_span(matrix, digit_pattern, span, decimal) for span in spans]
            continue
        for ordinal, (start, end, sign, exponent) in enumerate(spans):
            for chunk in iterate_chunks(indices):
                literals[ordinal].extend([f"{sign}{texts[index][start:end]}{exponent}" for index in chunk])
            text_indices[ordinal].extend(indices)
    translation = str.maketrans(decimal, ".", _GROUP_MARKS[decimal])
    for number_row, indices, digits in zip(numbers, text_indices, literals, strict=True):
        for index_chunk, literal_chunk in zip(iterate_chunks(indices), iterate_chunks(digits), strict=True):
            number_row[index_chunk] = list(
                map(float, map_joined(lambda text: text.translate(translation), literal_chunk))
            )
    numbers[np.isinf(numbers)] = nan
    # Adding 0 turns -0.0 into 0.0.
    return numbers + 0.0
