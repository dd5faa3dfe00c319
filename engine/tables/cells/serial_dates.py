"""Dates that a spreadsheet has written as its serial day numbers, such as 45292 for 2024-01-01."""

import re

import numpy as np

from engine.tables.cells.timestamps import SECONDS_PER_DAY, Timestamps, compute_instants

EPOCH = np.datetime64("1899-12-30")
# From 1927 to 2099. Years and counts lie below, and dates such as 240101 above.
MIN_SERIAL, MAX_SERIAL = 10_000, 73_050

# "Sales to date" is an amount.
_DATE_HEADER = re.compile(
    r"(?<!to )\b(?:date(?: ?time)?|timestamp|dob)$|^date (?:of|\w+ed)\b|datum$|^fecha\b|日付$|日期$|날짜$"
)


def read_serial_dates(header: str, numbers: np.ndarray) -> tuple[np.ndarray, Timestamps | None] | None:
    """Return the yyyymmdd dates and any times, or None unless `header` names a date and all `numbers` can be one."""
    is_valid = ~np.isnan(numbers)
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", header).lower().strip()
    if not (_DATE_HEADER.search(words) and is_valid.any()):
        return None
    if not MIN_SERIAL <= np.nanmin(numbers) <= np.nanmax(numbers) <= MAX_SERIAL:
        return None
    day_counts, seconds = np.divmod(np.round(np.nan_to_num(numbers) * SECONDS_PER_DAY), SECONDS_PER_DAY)
    days = EPOCH + day_counts.astype("timedelta64[D]")
    months = days.astype("datetime64[M]")
    years, month_indices = np.divmod(months.astype(int), 12)
    dates = (years + 1970) * 10_000 + (month_indices + 1) * 100 + (days - months).astype(int) + 1
    timestamps = Timestamps(seconds, compute_instants(dates, seconds, 0)) if seconds.any() else None
    return np.where(is_valid, dates, np.nan), timestamps
