"""Complete and partial dates, encoded as the number yyyymmdd with 0 for an unknown part, so that they sort."""

import datetime
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Literal

import numpy as np

from engine.tables.cells.digit_patterns import DigitPatterns, read_digits

DateOrder = Literal["day-first", "month-first"]
# The year, month and day slices of a digit pattern, the month that it names (or 0), and the flags of `_parse_layout`.
type DateLayout = tuple[slice, slice, slice, int, tuple[bool, ...]]

YEAR_RANGE = range(1000, 2200)
# By default, a two-digit year below this is in the 2000s.
CENTURY_PIVOT = 50
# A date with a two-digit year is in the 100 years up to a limit. This is the default limit.
DEFAULT_MAX_DATE = 2049_12_31
# This fraction of the cells that resemble a bare year or 5/2/10 must be valid dates for any to be read as one.
MIN_VALID_FRACTION = 0.8
# In English first, then German, French, Spanish, Portuguese and Italian.
MONTH_NAMES = (
    "january jan januar jänner janvier janv enero ene janeiro gennaio",
    "february feb februar février févr febrero fevereiro febbraio",
    "march mar märz mär mrz mars marzo março",
    "april apr avril avr abril abr aprile",
    "may mai mayo maio maggio",
    "june jun juni juin junio junho giugno",
    "july jul juli juillet juil julio julho luglio",
    "august aug août agosto",
    "september sep sept septembre septiembre setembro settembre",
    "october oct oktober okt octobre octubre outubro ottobre",
    "november nov novembre noviembre novembro",
    "december dec dezember dez décembre déc diciembre dic dezembro dicembre",
)
MONTHS = {name: month for month, names in enumerate(MONTH_NAMES, 1) for name in names.split()}
_MONTH_LENGTHS = np.array([0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])

_MONTH = rf"(?P<name>{'|'.join(sorted(MONTHS, key=len, reverse=True))})\.?"
_DAY = r"(?P<d>99?)(?:st|nd|rd|th|er|\.)?"
_SEPARATOR = r"(?: of | de |[-/ ,]+)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun|mit|die|don|fre|sam|son)[a-z]*\.?,? )?"
_TIME_AND_NOTE = r"(?:(?:,? +|t| at )99?(?::99| ?[ap]\.?m).{0,26})?(?: *[(\[*†#].*)?"
# `a` and `b` are the day and month in an order that the column decides.
_LAYOUTS = (
    r"(?P<y>9999)",
    r"(?P<y>9999) ?[-/.年년] ?(?P<m>99?) ?[-/.月월] ?(?P<d>99?) ?[.日일]?",
    r"(?P<y>9999) ?[年년](?: ?(?P<m>99?) ?[月월])?",
    r"(?P<m>99?) ?[月월] ?(?P<d>99?) ?[日일]",
    r"(?P<y>9999)(?P<span>[-/])(?P<m>99)",
    r"(?P<m>99?)/(?P<y>9999)",
    r"(?P<a>99?)(?P<dots>\.) ?(?P<b>99?)\. ?(?P<y>9999|99)",
    r"(?P<a>99?)/(?P<b>99?)/(?P<y>9999|99)",
    r"(?P<a>99?)-(?P<b>99?)-(?P<y>9999)",
    r"(?P<a>99)-(?P<b>99)-(?P<y>99)",
    rf"{_DAY}{_SEPARATOR}?{_MONTH}(?:{_SEPARATOR}?(?P<y>9999|99))?",
    rf"{_MONTH}[-'](?P<y>99)",
    rf"{_MONTH}(?:{_SEPARATOR}{_DAY})?(?:{_SEPARATOR}(?P<y>9999))?",
    rf"{_MONTH}{_SEPARATOR}{_DAY}{_SEPARATOR}(?P<y>99)",
    rf"(?P<y>9999){_SEPARATOR}{_MONTH}(?:{_SEPARATOR}{_DAY})?",
)
_DATE_PREFIX = re.compile(rf"{_WEEKDAY}(?:9|{_MONTH}\b)")
_PAST_HEADER = re.compile(
    r"birth|\bborn|\bd\.?o\.?b\b|\bb-?day|geb(?:urt|oren)|naissance|nacimiento|nascimento|nascita|生年|出生|생년"
    r"|\bdied|death|founded|established|\bbuilt"
)
_FUTURE_HEADER = re.compile(r"\bdue|expir|matur|deadline|renew|retire|until|\bends?\b|fällig|échéance|vencimiento")
_EMPTY_SLICE = slice(0, 0)
_POWERS_OF_TEN = np.array([1000, 100, 10, 1])


def encode_date(year: int, month: int, day: int) -> int:
    return year * 10_000 + month * 100 + day


def decode_date(value: float) -> tuple[int, int, int]:
    year, rest = divmod(int(value), 10_000)
    return year, *divmod(rest, 100)


def format_date(value: float) -> str:
    """Return yyyy-mm-dd, with x for each unknown digit."""
    return "-".join(
        f"{part:0{width}}" if part else "x" * width for part, width in zip(decode_date(value), (4, 2, 2), strict=True)
    )


def is_valid_month_day(month: np.ndarray, day: np.ndarray) -> np.ndarray:
    return (month <= 12) & (day <= _MONTH_LENGTHS[np.minimum(month, 12)])


class DateParser:
    """Parses a column's dates. The order of day and month is applied later, in `parse_dates`."""

    def __init__(self, column: DigitPatterns) -> None:
        self._text_count = len(column.texts)
        field_groups = [
            _read_fields(column.texts, indices, layout)
            for digit_pattern, indices in column.groups.items()
            if _DATE_PREFIX.match(digit_pattern) and (layout := _parse_layout(digit_pattern))
        ]
        fields = np.concatenate([np.empty((8, 0), np.int32), *field_groups], axis=1)
        self._text_indices, year, self._month, self._day = fields[:4]
        self._is_unordered, has_dots, is_year_span, has_short_year = fields[4:].astype(bool)
        self._year = year + has_short_year * np.where(year < CENTURY_PIVOT, 2000, 1900)
        self._has_short_year = has_short_year
        self._is_valid = (self._year == 0) | ((self._year >= YEAR_RANGE.start) & (self._year < YEAR_RANGE.stop))
        self._is_valid &= ~self._is_unordered | ((self._month > 0) & (self._day > 0))

        is_bare_year = (self._month == 0) & (self._day == 0)
        groups = column.groups.items() if is_bare_year.any() else ()
        number_count = sum(
            len(indices) for digit_pattern, indices in groups if not digit_pattern.strip("9.,") and "9" in digit_pattern
        )
        if (is_bare_year & self._is_valid).sum() < MIN_VALID_FRACTION * number_count:
            self._is_valid &= ~is_bare_year
        # 2001-02 among other seasons is not February.
        if (self._month[is_year_span] > 12).any() or (
            self._month[is_year_span] == (year[is_year_span] + 1) % 100
        ).all():
            self._is_valid &= ~is_year_span

        month, day, is_unordered = self._month, self._day, self._is_unordered & self._is_valid
        month_first, day_first = (
            is_unordered & is_valid_month_day(month, day),
            is_unordered & is_valid_month_day(day, month),
        )
        if (month_first | day_first).sum() < MIN_VALID_FRACTION * self._is_unordered.sum():
            self._is_valid &= ~is_unordered
            month_first = day_first = np.zeros_like(is_unordered)
        self._valid_only = {"month-first": month_first & ~day_first, "day-first": day_first & ~month_first}
        month_first_count, day_first_count = (int(mask.sum()) for mask in self._valid_only.values())
        # Whether the cells show one order and never the other, and whether they show both.
        self.is_proven, self.mixed = (
            bool(month_first_count) != bool(day_first_count),
            bool(month_first_count and day_first_count),
        )
        ambiguous_indices = self._text_indices[month_first & day_first & (month != day)]
        # The index of a text, such as 01/02/2024, that is valid in both orders.
        self.example = int(ambiguous_indices.min()) if len(ambiguous_indices) else None
        # Whether the order changes any date, and the order that most cells show.
        self.order_matters = self.is_proven or self.example is not None
        self.order: DateOrder | None = None
        if self.order_matters and (month_first_count != day_first_count or (has_dots & day_first).any()):
            self.order = "month-first" if month_first_count > day_first_count else "day-first"

    def choose_max_date(self, header: str) -> int:
        """Return the latest date that a two-digit year can give in the column with this `header`."""
        years = np.unique(self._year[self._has_short_year & self._is_valid])
        if not len(years):
            return DEFAULT_MAX_DATE
        today, header = datetime.date.today(), re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", header).lower()
        if _FUTURE_HEADER.search(header):
            return encode_date(today.year + 60, 12, 31)
        # 45, 62 and 88 lie closer together in one century than in two.
        past_years = np.where(years > today.year, years - 100, years)
        is_past = np.ptp(past_years) < np.ptp(years) and 2 * (years > today.year).sum() <= len(years)
        return (
            encode_date(today.year, today.month, today.day)
            if is_past or _PAST_HEADER.search(header)
            else DEFAULT_MAX_DATE
        )

    def parse_dates(self, order: DateOrder, max_date: int = DEFAULT_MAX_DATE) -> np.ndarray:
        """Return each text's date, or NaN. In a mixed column, a date that is valid in only one order uses it."""
        is_swapped: np.ndarray = self._is_unordered & (order == "day-first")
        if self.mixed:
            is_swapped = (is_swapped | self._valid_only["day-first"]) & ~self._valid_only["month-first"]
        month, day = np.where(is_swapped, [self._day, self._month], [self._month, self._day])
        values = self._year * 10_000 + month * 100 + day
        values = np.where(self._has_short_year, max_date - (max_date - values) % encode_date(100, 0, 0), values)
        is_valid = self._is_valid & is_valid_month_day(month, day) & (values > 0)
        dates = np.full(self._text_count, np.nan)
        dates[self._text_indices[is_valid]] = values[is_valid]
        return dates


def _read_fields(texts: Sequence[str], indices: Sequence[int], layout: DateLayout) -> np.ndarray:
    """Return an (8, len(indices)) array: each text's index, year, month and day, and the four flags of `layout`."""
    spans, (named_month, flags) = layout[:3], layout[3:]
    digits = read_digits(texts, indices)
    fields = np.empty((8, len(indices)), np.int32)
    fields[0], fields[4:] = indices, np.array(flags)[:, None]
    for field, span in zip(fields[1:], spans, strict=False):
        field[:] = digits[:, span] @ _POWERS_OF_TEN[len(_POWERS_OF_TEN) - (span.stop - span.start) :]
    fields[2] += named_month
    return fields


@cache
def _compile_layouts() -> list[re.Pattern[str]]:
    """This takes 20 ms, which a program that reads no digits does not pay."""
    return [re.compile(f"{_WEEKDAY}(?:{layout}){_TIME_AND_NOTE}") for layout in _LAYOUTS]


@lru_cache(10_000)
def _parse_layout(digit_pattern: str) -> DateLayout | None:
    """Return the layout of `digit_pattern`, or None if it is not a date.

    The flags are: has an ambiguous order, has dots, may be a season such as 2001-02, and has a two-digit year.
    """
    for pattern in _compile_layouts():
        if match := pattern.fullmatch(digit_pattern):
            slices = {name: slice(*match.span(name)) for name, text in match.groupdict().items() if text}
            named_month = MONTHS[match["name"]] if "name" in slices else 0
            # On its own, Mars is a planet.
            if slices.keys() == {"name"} and not MONTH_NAMES[named_month - 1].startswith(match["name"]):
                return None
            flags = "a" in slices, "dots" in slices, "span" in slices, "y" in slices and len(match["y"]) == 2
            return (
                slices.get("y", _EMPTY_SLICE),
                slices.get("m", slices.get("a", _EMPTY_SLICE)),
                slices.get("d", slices.get("b", _EMPTY_SLICE)),
                named_month,
                flags,
            )
    return None
