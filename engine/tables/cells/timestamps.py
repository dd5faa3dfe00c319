"""The time of day and zone offset that follow a date."""

import re
from typing import NamedTuple

import numpy as np

from engine.tables.cells.digit_patterns import DigitPatterns
from engine.tables.cells.measures import MERIDIEM, NAMED_HOURS, DigitGrid, convert_to_24_hours, get_slice

SECONDS_PER_DAY = 86_400
# Hours east of UTC. CST and BST have other meanings too; these are the usual ones in English.
ZONES = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "msk": 3, "ist": 5.5}
ZONES |= {"sgt": 8, "hkt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13}
ZONES |= {"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}

TIME_PATTERN = re.compile(
    r"(?<![9:.])(?P<hour>99?)(?=:99| ?[ap]\.?m\b)(?::(?P<minute>99)(?::(?P<second>99(?:[.,]9+)?))?)?"
    rf"(?: ?{MERIDIEM})?(?: ?\(?(?P<zone>{'|'.join(ZONES)})\b)?"
    r"(?: ?(?P<sign>[-+])(?P<offset_hours>99?)(?::?(?P<offset_minutes>99))?(?!9| ?[ap]\.?m))?"
)


class TimeOfDay(NamedTuple):
    seconds: float
    # Seconds east of UTC; None if no zone is given.
    offset: float | None


class Timestamps(NamedTuple):
    """For each text of a column, the seconds since its local midnight and the seconds since the epoch in UTC."""

    seconds: np.ndarray
    instants: np.ndarray


def read_times(column: DigitPatterns) -> tuple[np.ndarray, np.ndarray]:
    """Return each text's seconds since midnight and zone offset in seconds, with NaN for a missing value."""
    seconds, offsets = np.full((2, len(column.texts)), np.nan)
    for digit_pattern, indices in column.groups.items():
        if digit_pattern in NAMED_HOURS:
            seconds[indices] = 3600 * NAMED_HOURS[digit_pattern]
        elif match := TIME_PATTERN.search(digit_pattern):
            grid = DigitGrid(digit_pattern, column.texts, indices)
            hour, minute, second, offset_hours, offset_minutes = (
                grid.read_field(get_slice(match, group))
                for group in ("hour", "minute", "second", "offset_hours", "offset_minutes")
            )
            total = 3600 * convert_to_24_hours(hour, match["meridiem"]) + 60 * minute + second
            seconds[indices] = np.where((hour <= 24) & (minute < 60), np.round(total, 6), np.nan)
            # In 9:00-17:00 the second time is the end of a range.
            is_range = match["sign"] == "-" and not (match["second"] or match["zone"] or "9t9" in digit_pattern)
            if match["zone"] or (match["sign"] and not (is_range and ":" in match[0].partition("-")[2])):
                offset = (3600 * offset_hours + 60 * offset_minutes) * (-1 if match["sign"] == "-" else 1)
                offsets[indices] = offset if match["sign"] else 3600 * ZONES[match["zone"]]
    return seconds, offsets


def compute_instants(dates: np.ndarray, seconds: np.ndarray | float, offsets: np.ndarray | float) -> np.ndarray:
    """Return the seconds since the epoch for yyyymmdd `dates`. An unknown month or day counts as the first."""
    years, rest = np.divmod(dates.astype(np.int64), 10_000)
    months, days = np.maximum(np.divmod(rest, 100), 1)
    month_starts = ((years - 1970) * 12 + months - 1).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
    instants: np.ndarray = (month_starts + days - 1) * float(SECONDS_PER_DAY) + (seconds - offsets)
    return instants


def read_timestamps(column: DigitPatterns, dates: np.ndarray) -> Timestamps | None:
    """Return None if no date has a time. A bare date is at midnight, and a time with no zone has the median offset."""
    seconds, offsets = read_times(column)
    if np.isnan(seconds + dates).all():
        return None
    has_zone = ~np.isnan(offsets)
    offsets[~has_zone] = np.quantile(offsets[has_zone], 0.5, method="lower") if has_zone.any() else 0
    seconds = np.nan_to_num(seconds)
    return Timestamps(seconds, compute_instants(np.nan_to_num(dates), seconds, offsets))
