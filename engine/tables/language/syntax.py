"""The tokenizer, and the parsing and formatting of constants."""

import json
import re
from typing import Literal, NamedTuple

import numpy as np

from engine.errors import InputError
from engine.tables.cells.dates import (
    DEFAULT_MAX_DATE,
    MONTHS,
    YEAR_RANGE,
    DateParser,
    encode_date,
    format_date,
    is_valid_month_day,
)
from engine.tables.cells.digit_patterns import group_by_digit_pattern
from engine.tables.cells.measures import NAMED_HOURS, parse_measure
from engine.tables.cells.normalization import SEPARATOR, fold_text
from engine.tables.cells.numbers import MAX_EXACT_INTEGER, MONEY_SCALES, SCALES, collect_decimal_evidence, read_numbers
from engine.tables.cells.scales import Scale
from engine.tables.cells.timestamps import TIME_PATTERN, TimeOfDay, read_times
from engine.tables.cells.units import HOUR, find_currency, find_unit
from engine.tables.language.derived_columns import DerivedColumn
from engine.tables.language.values import Value, simplify_number
from engine.tables.model.columns import TypedColumn, ValueType

MAX_CHARACTERS = 200_000
# Each unclosed list scans the rest of the program, so tokenization stops after this many.
MAX_UNCLOSED = 10
# A message quotes the invalid token, which may be the whole program, so only this much of each end is kept.
MESSAGE_END_LENGTH = 200

# Word processors insert curly quotes, and the paper typesets its comparisons.
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[“„][^”“]*[”“]|‘[^’]*’)"""  # noqa: RUF001
_TOKEN = re.compile(
    rf"""(?P<comment>[;#].*)|(?P<open>\()|(?P<close>\))|(?P<constant>\[(?:{_QUOTED}|[^\]"'()“„‘])*+\])"""  # noqa: RUF001
    r"""|(?P<unclosed>\[[^)\n]*)|(?P<word>[^\s()\[;]+)"""
)
_ITEM = re.compile(rf"{_QUOTED}|[^\s,]+(?:,\d[^\s,]*)*")
# Any other backslash stands for itself, as in C:\data.
_ESCAPE = re.compile(r"""\\(?:(["\\nt])|')""")
_NUMBER = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,3})?", re.ASCII)
_INTEGER = re.compile(r"[-+]?\d{1,400}", re.ASCII)
_DATE = re.compile(r"(\d{4}|xxxx)-(\d\d?|xx)-(\d\d?|xx)", re.ASCII)
# A time, a timestamp or a fraction needs no quotes.
_UNQUOTED = re.compile(r"(?:\d{4}-\d\d-\d\dT)?\d+:\d\d[-+:.\dZ]*|\d+/\d+", re.ASCII)
_SCALED = re.compile(rf"[^a-z9]*[9.,]*9 ?(?:{'|'.join([*SCALES, *MONEY_SCALES])})")
_SCALED_HEADER = re.compile(r"(thousand|[mb]illion)|[($€£]([kmb]|mn|bn)\b")
# Beside numbers this large, the m of a constant is for millions.
MIN_SCALED_LEVEL = 100_000
TYPESET_FUNCTION_NAMES = {"filter_≥": "filter_>=", "filter_≤": "filter_<=", "filter_≠": "filter_!="}


class Token(NamedTuple):
    kind: Literal["open", "close", "constant", "unclosed", "word", "comment"]
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class ProgramError(InputError):
    """An error in a program, with its character range and an optional suggested correction."""

    def __init__(self, message: str, start: int, end: int, suggestion: str | None = None) -> None:
        if len(message) > 2 * MESSAGE_END_LENGTH:
            message = f"{message[:MESSAGE_END_LENGTH]}...{message[-MESSAGE_END_LENGTH:]}"
        super().__init__(message + (f" Did you mean {suggestion}?" if suggestion else ""))
        self.start, self.end, self.suggestion = start, end, suggestion


class IncompleteProgramError(ProgramError):
    """The program is a valid prefix, but it is incomplete."""


def tokenize_program(text: str) -> list[Token]:
    if len(text) > MAX_CHARACTERS:
        raise ProgramError(f"A program may have at most {MAX_CHARACTERS:,} characters.", MAX_CHARACTERS, len(text))
    tokens, unclosed_count = [], 0
    for match in _TOKEN.finditer(text):
        tokens.append(Token(match.lastgroup, match[0], match.start()))  # type: ignore[arg-type]
        if (unclosed_count := unclosed_count + (match.lastgroup == "unclosed")) == MAX_UNCLOSED:
            break
    return tokens


class Constant(NamedTuple):
    """A list in square brackets. The column that it is compared with decides how its items are read."""

    items: tuple[str, ...]

    @classmethod
    def from_token(cls, token: Token) -> Constant:
        items = []
        for match in _ITEM.finditer(token.text[1:-1]):
            item, start = match[0], token.start + 1 + match.start()
            if re.fullmatch(_QUOTED, item):
                item = _ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"') if escape[1] else "'", item[1:-1])
            elif not (_NUMBER.fullmatch(item) or _DATE.fullmatch(item) or _UNQUOTED.fullmatch(item)):
                advice = "Write numbers like 1200.5 and dates like 1985-02-24, with spaces between; put text in quotes."
                raise ProgramError(f"Cannot read {item}. {advice}", start, start + len(item))
            # A command line may contain undecodable bytes.
            items.append(item.encode(errors="replace").decode())
        if not items:
            raise ProgramError('A list needs a value, such as ["Peru"] or [10].', token.start, token.end)
        return cls(tuple(dict.fromkeys(items)))

    def to_value(self, value_type: ValueType, column: TypedColumn | None = None) -> Value | None:
        """Return None if an item is not of `value_type`. `column` gives the decimal mark, unit and century."""
        if value_type is ValueType.TEXT:
            return Value(value_type, items=tuple(dict.fromkeys(map(fold_text, self.items))))
        items = tuple(item.replace(SEPARATOR, "").strip() for item in self.items)
        if value_type is ValueType.DATE:
            return _read_dates(items, column)
        literals = {_parse_number(item, column): item for item in items}
        if any(number != number for number in literals):
            return None
        is_converted = column and column.scale.is_converted and not all(map(_NUMBER.fullmatch, items))
        return Value(value_type, items=tuple(literals), literals=tuple(literals.values()) if is_converted else ())

    def is_readable(self, value_type: ValueType) -> bool:
        """Whether some column of `value_type` could read every item."""
        if value_type is ValueType.NUMBER:
            return all(
                _is_measure(item) or item.casefold() in MONTHS or Constant((item,)).to_value(value_type)
                for item in self.items
            )
        return self.to_value(value_type) is not None


def _is_measure(item: str) -> bool:
    pattern = next(iter(group_by_digit_pattern([item.strip()]).groups), "")
    measure = parse_measure(pattern)
    return pattern in NAMED_HOURS or bool(measure and measure.is_whole and find_unit(measure.terms[0].unit, False))


def _get_top_level(column: TypedColumn) -> float:
    return float(column.numbers[-1]) if len(column.numbers) else 0.0


def _has_scale_suffix(item: str, column: TypedColumn) -> bool:
    """Whether the letters that end `item` multiply it in `column`, where 2m may be meters."""
    if column.scale.unit and _is_measure(item):
        return False
    return not item.endswith(("m", "b")) or bool(find_currency(item)) or _get_top_level(column) >= MIN_SCALED_LEVEL


def _get_header_multiplier(column: TypedColumn) -> float:
    """Return 1e6 under a header such as "Budget ($m)", unless the cells are that large themselves."""
    match = _SCALED_HEADER.search(column.source.header.lower())
    multiplier = 10.0 ** (SCALES | MONEY_SCALES)[match[1] or match[2]] if match else 1.0
    return multiplier if _get_top_level(column) < multiplier else 1.0


def _parse_number(item: str, column: TypedColumn | None) -> float:
    if _NUMBER.fullmatch(item):
        if not np.isfinite(number := float(item)):
            return np.nan
        return int(item.lstrip("+0")) if abs(number) >= MAX_EXACT_INTEGER and _INTEGER.fullmatch(item) else number
    if isinstance(column, DerivedColumn) and column.date_part == "month" and item.casefold() in MONTHS:
        return float(MONTHS[item.casefold()])
    if isinstance(column, DerivedColumn) and column.date_part == "hour":
        return Scale(HOUR, is_time_of_day=True, median=12).read_constant(item, ".")
    digit_patterns, scale = group_by_digit_pattern([item]), column.scale if column else Scale()
    decimal = collect_decimal_evidence(digit_patterns).decimal or (column.decimal if column else ".")
    if not np.isnan(measure := scale.read_constant(item, decimal)):
        return measure
    # Text in a cell's format, such as "$1,200" or "1.2k", but not a date or a word with a digit in it.
    pattern = next(iter(digit_patterns.groups), " ")
    is_scaled = _SCALED.fullmatch(pattern) and (not column or _has_scale_suffix(item, column))
    if (re.search(r"[^\W\d]", item) and not is_scaled) or _parse_date(item) > 0:
        return np.nan
    if scale.currency and (currency := find_currency(pattern)) and currency not in scale.currency:
        return np.nan
    first, second = read_numbers(digit_patterns, decimal, millions=True)[:, 0]
    if is_scaled and column:
        first /= _get_header_multiplier(column)
    return float(first) if np.isnan(second) else np.nan


def _read_dates(items: tuple[str, ...], column: TypedColumn | None) -> Value | None:
    """Times count if every item has one, and `column` has timestamps or is None."""
    dates = [_parse_date(item, column.max_date if column else DEFAULT_MAX_DATE) for item in items]
    digit_patterns = group_by_digit_pattern(items)
    seconds, offsets = read_times(digit_patterns)
    if np.isnan(seconds).any() or (column and not column.timestamps):
        return None if np.isnan(dates).any() else Value(ValueType.DATE, items=tuple(dict.fromkeys(dates)))
    for pattern, indices in digit_patterns.groups.items():
        for index in indices if pattern in NAMED_HOURS or TIME_PATTERN.fullmatch(pattern) else ():
            dates[index] = 0.0
    if np.isnan(dates).any():
        return None
    # A zone fixes an instant only together with a year.
    times = [
        TimeOfDay(time, None if np.isnan(offset) or day < encode_date(1, 0, 0) else offset)
        for day, time, offset in zip(dates, seconds.tolist(), offsets.tolist(), strict=True)
    ]
    return Value(ValueType.DATE, items=tuple(dates), literals=items, times=tuple(times))


def _parse_date(item: str, max_date: int = DEFAULT_MAX_DATE) -> float:
    if match := _DATE.fullmatch(item):
        year, month, day = (0 if "x" in part else int(part) for part in match.groups())
        return (
            (encode_date(year, month, day) or np.nan) if is_valid_month_day(np.array(month), np.array(day)) else np.nan
        )
    if re.fullmatch("[0-9]{4}", item):
        return encode_date(int(item), 0, 0) if int(item) in YEAR_RANGE else np.nan
    dates = DateParser(group_by_digit_pattern([item]))
    if dates.order_matters and not dates.order:
        return np.nan
    return float(dates.parse_dates(dates.order or "day-first", max_date)[0])


def format_constant(value: Value) -> str:
    """Return the constant that parses to `value`."""
    if value.type is ValueType.TEXT or value.literals:
        items = ['"' + re.sub(r'["\\]', r"\\\g<0>", item) + '"' for item in value.literals or value.get_texts()]
    elif value.type is ValueType.DATE:
        items = [format_date(item).removesuffix("-xx-xx") for item in value.get_numbers().tolist()]
    else:
        items = [str(simplify_number(item)) for item in value.get_exact_numbers().tolist()]
    return f"[{' '.join(items)}]"
