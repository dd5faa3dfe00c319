"""Parses the digit pattern of a measure: 1:02.35, 9:15 PM, 1h 30m, 1 1/2 in or 2 kg."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from engine.tables.cells.digit_patterns import read_digits
from engine.tables.cells.numbers import MAX_WORDS, SCALES, DecimalMark

MERIDIEM = r"(?P<meridiem>[ap])\.? ?m\b\.?"
NAMED_HOURS = {"noon": 12, "midday": 12, "midnight": 0}
NO_FIELD = slice(0, 0)

_PREFIX = re.compile(r"pt(?=9)|(?:[^9]*[^\w.,-])??(?P<sign>[-+]?) ?(?=[.,]?9)|[^9]*\. ?(?=9)")
_QUALIFIER = re.compile(r"(?:[~≈<>≤≥±]|about|approx\.?|around|ca?\.|est\.|over|under|up to|max\.?|min\.?) ?[-+]?")
_TWELVE_HOUR = re.compile(rf"(?P<h>99?)(?:[:.](?P<min>99)(?::(?P<s>99(?:\.9+)?))?)? ?{MERIDIEM}")
_COLONS = re.compile(
    r"(?:(?P<d>9+) ?(?:days?|d),? )?(?:(?P<h>9+):(?=99?:99))?(?P<min>9+):(?P<s>99(?:[.,]9+)?)(?![9:])(?P<hours> ?h)?"
)
# 1'02"35, as race results write 1:02.35.
_PRIMES = re.compile(r"""(?P<min>9+)'(?P<s>99"9+)""")
_DIGITS = r"9{1,3}(?:[.,' ]999)+(?![9/])(?:[.,]9+)?|9+(?:[.,]9+)?|[.,]9+"
_TERM = re.compile(
    rf"(?:(?:(?P<whole>9+)[ -])?(?P<numerator>9{{1,3}})/(?P<denominator>9{{1,3}})(?![9/])|(?P<digits>{_DIGITS}))"
    rf"(?:(?: ?- ?| to )(?:{_DIGITS}))?(?: ?(?P<scale>{'|'.join(SCALES)})\b)?"
    r"""(?:[ -]?(?P<unit>''|['"]|(?:sq )?(?:[ck]?m|ft|mi)9(?![9.,a-z])|(?:sq )?°?[^\W\d]+\^*(?:/[a-z]+)?)\.?)?"""
)
_SEPARATOR = re.compile(r",? (?:and )?|")
# The unit of the 30 in 1h30, and of the 11 in 5'11.
_IMPLIED_UNITS = {"h": "min", "min": "s", "'": '"', "ft": "in"}


class Term(NamedTuple):
    """The slices of one amount in a digit pattern, and the name of its unit."""

    digits: slice
    unit: str
    numerator: slice = NO_FIELD
    denominator: slice = NO_FIELD
    exponent: int = 0


class Measure(NamedTuple):
    """A sum of terms."""

    terms: tuple[Term, ...]
    sign: str
    # Whether the digit pattern has no other text before or after it.
    is_whole: bool
    is_clock: bool = False
    # Two fields, which may be h:mm or m:ss. The terms are those of m:ss.
    is_ambiguous: bool = False
    # "a" or "p" on a 12-hour clock.
    meridiem: str = ""

    @property
    def has_fraction(self) -> bool:
        return any(term.denominator != NO_FIELD for term in self.terms)


def get_slice(match: re.Match[str], group: str) -> slice:
    return slice(*match.span(group)) if match[group] else NO_FIELD


@lru_cache(10_000)
def parse_measure(digit_pattern: str) -> Measure | None:
    if digit_pattern.count(" ") >= MAX_WORDS or not (prefix := _PREFIX.match(digit_pattern)):
        return None
    sign, start = prefix["sign"] or "", prefix.end()
    has_prefix = digit_pattern[:start].strip("+- ") not in ("", "pt")
    if (
        clock := _TWELVE_HOUR.match(digit_pattern, start)
        or _COLONS.match(digit_pattern, start)
        or _PRIMES.match(digit_pattern, start)
    ):
        groups = clock.groupdict()
        terms = [Term(get_slice(clock, unit), unit) for unit in ("d", "h", "min", "s") if groups.get(unit)]
        is_ambiguous = "d" in groups and not clock["h"] and len(clock["s"]) == 2
        if is_ambiguous and (clock["d"] or clock["hours"]):
            terms[-2:], is_ambiguous = [terms[-2]._replace(unit="h"), terms[-1]._replace(unit="min")], False
        is_whole = not has_prefix and clock.end() == len(digit_pattern)
        return Measure(tuple(terms), sign, is_whole, True, is_ambiguous, groups.get("meridiem", ""))
    if has_prefix and not _QUALIFIER.fullmatch(digit_pattern, 0, start):
        return None
    terms, end = [], start
    while match := _TERM.match(digit_pattern, start):
        unit = match["unit"] or (_IMPLIED_UNITS.get(terms[-1].unit, "") if terms else "")
        # 1st is no weight, and the 1990s are no duration.
        if match[0].endswith(("9st", "9999s")):
            return None
        if terms and not unit:
            break
        digits = get_slice(match, "digits" if match["digits"] else "whole")
        fraction = get_slice(match, "numerator"), get_slice(match, "denominator")
        terms.append(Term(digits, unit, *fraction, SCALES.get(match["scale"], 0)))
        end = match.end()
        if not unit or not (separator := _SEPARATOR.match(digit_pattern, end)):
            break
        start = separator.end()
    return Measure(tuple(terms), sign, not has_prefix and end == len(digit_pattern)) if terms else None


class DigitGrid:
    """The texts of one digit pattern. They have equal length, so one matrix product reads a field of all of them."""

    def __init__(
        self, digit_pattern: str, texts: Sequence[str], indices: Sequence[int], decimal: DecimalMark = "."
    ) -> None:
        self._digits = read_digits(texts, indices)
        self._digit_pattern, self._decimal = digit_pattern, decimal

    def read_field(self, field: slice, has_thousands: bool = False) -> np.ndarray:
        """Return 0 for an empty `field`. A mark before three digits separates thousands only if `has_thousands`."""
        pattern = self._digit_pattern[field]
        positions = [field.start + offset for offset, character in enumerate(pattern) if character == "9"]
        values = self._digits[:, positions] @ 10.0 ** np.arange(len(positions) - 1, -1, -1)
        tail_length = len(pattern) - len(head := pattern.rstrip("9"))
        mark = head[-1:]
        is_thousands = has_thousands and tail_length == 3 and (mark != self._decimal or pattern.count(mark) > 1)
        return values / 10.0**tail_length if mark in (".", ",", '"') and not is_thousands else values

    def read_term(self, term: Term, has_thousands: bool) -> np.ndarray:
        """Return NaN where a denominator is 0."""
        values = self.read_field(term.digits, has_thousands)
        if term.denominator != NO_FIELD:
            denominators = self.read_field(term.denominator)
            values += self.read_field(term.numerator) / np.where(denominators, denominators, np.nan)
        return values * 10.0**term.exponent


def convert_to_24_hours(hours: np.ndarray, meridiem: str | None) -> np.ndarray:
    return hours % 12 + 12 * (meridiem == "p") if meridiem else hours
