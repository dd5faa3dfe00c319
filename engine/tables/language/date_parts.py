"""The parts of dates, and dates as day counts."""

import numpy as np

from engine.tables.cells.timestamps import SECONDS_PER_DAY, compute_instants
from engine.tables.language.derived_columns import DatePart, DerivedColumn, encode_numbers, get_column_title
from engine.tables.language.levels import get_row_numbers
from engine.tables.language.values import Value
from engine.tables.model.columns import Column, TypedColumn, ValueType
from engine.tables.model.table import Table

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# 1970-01-01 was a Thursday.
EPOCH_WEEKDAY = 3


def convert_to_days(dates: np.ndarray) -> np.ndarray:
    """Return the days since the epoch for yyyymmdd `dates`, with NaN for a date that has no year."""
    has_year = dates >= 10_000
    return np.where(has_year, compute_instants(np.where(has_year, dates, 0), 0, 0) / SECONDS_PER_DAY, np.nan)


def get_row_days(column: TypedColumn) -> np.ndarray:
    """Return each row's days since the epoch, with its time as a fraction."""
    if column.timestamps:
        days = column.timestamps.instants[column.source.codes] / SECONDS_PER_DAY
        return np.where(get_row_numbers(column) >= 10_000, days, np.nan)
    return np.append(convert_to_days(column.numbers), np.nan).take(column.codes)


def _compute_level_parts(part: DatePart, column: TypedColumn) -> np.ndarray:
    if part == "hour":
        return np.where((column.numbers >= 0) & (column.numbers < 25), np.floor(column.numbers) % 24, np.nan)
    dates = column.numbers
    year, month, day = dates // 10_000, dates // 100 % 100, dates % 100
    if part == "weekday":
        return np.where(day > 0, (convert_to_days(dates) + EPOCH_WEEKDAY) % 7, np.nan)
    parts = {"year": year, "month": month, "day": day, "year_month": (dates - day) * (year > 0) * (month > 0)}[part]
    return np.where(parts > 0, parts, np.nan)


def extract_date_part(part: DatePart, table: Table, column: TypedColumn) -> Value:
    title = f"{part.replace('_', ' and ')} of {get_column_title(column)}"
    if part == "hour" and column.timestamps:
        text_codes, levels = encode_numbers(column.timestamps.seconds // 3600 % 24)
        codes = np.where(column.codes < 0, -1, text_codes[column.source.codes])
    else:
        level_codes, levels = encode_numbers(_compute_level_parts(part, column))
        codes = np.append(level_codes, np.int32(-1))[column.codes]
    if part == "weekday":
        names = [WEEKDAYS[int(level)] for level in levels]
        # A blank is a level of every text column.
        codes = np.where(codes < 0, len(names), codes)
        result = DerivedColumn(Column(title, codes, [*names, ""]), "str", codes, [*map(str.lower, names), ""], [column])
    else:
        suffix = "date" if part == "year_month" else "num"
        result = DerivedColumn(Column(title, codes, []), suffix, codes, levels, [column])
    result.date_part = part
    return Value(ValueType.COLUMN, table.all_rows, result, columns=(result,))
