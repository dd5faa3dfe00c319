"""pandas expressions that read numbers, dates and times from text, each with a function that predicts its results.

In each expression, {0} is the Series of texts.
"""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial

from engine.tables.model.columns import TypedColumn, ValueType
from engine.tables.output.code.cell_parsing import CellSamples, Evaluator, Facet, find_number_symbols

_NUMBER_PATTERNS = (r"(-?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?)", r"([0-9]+)", r"([0-9]{4})")
_DATE_FORMATS = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    *(mark.join([*order, year]) for mark in "/.-" for order in (("%m", "%d"), ("%d", "%m")) for year in ("%Y", "%y")),
    *(layout.format(month) for layout in ("%d {} %Y", "{} %d, %Y", "%d-{}-%Y", "%d-{}-%y") for month in ("%b", "%B")),
)
_TIME_SUFFIX = r"[ T][0-9]+:.*"
_TIME_PATTERN = r"([0-9]+):([0-9]+)(?::([0-9]+\.?[0-9]*))?"
# Stands for a result that pandas may not share, so that the cell is listed as an exception.
_UNKNOWN = object()


def _map_texts(parse: Callable[..., object], *arguments: object) -> Evaluator:
    def evaluate_texts(texts: Sequence[str]) -> list[object]:
        return list(map(partial(parse, *arguments), texts))

    return evaluate_texts


def _parse_number(replacements: dict[str, str], pattern: str, text: str) -> float | None:
    match = re.search(pattern, text.translate(str.maketrans(replacements)))
    return float(match[1]) if match else None


def _parse_date(date_format: str, text: str) -> object:
    try:
        date = datetime.strptime(re.sub(_TIME_SUFFIX, "", text), date_format)
    except ValueError:
        return _UNKNOWN if text else None
    return date.date().isoformat() if date.year >= 1000 and text.isascii() else _UNKNOWN


def _parse_time(has_meridiem: bool, text: str) -> float:
    hour, minute, second = map(float, match.groups("0")) if (match := re.search(_TIME_PATTERN, text)) else (0, 0, 0)
    return 3600 * (hour % 12 + 12 * ("pm" in text.lower()) if has_meridiem else hour) + 60 * minute + second


def _list_number_evaluators(column: TypedColumn, texts: Sequence[str]) -> dict[str, Evaluator]:
    removals = dict.fromkeys(find_number_symbols(texts, column.decimal), "")
    evaluators = {}
    for replacements in ({}, removals | ({",": "."} if column.decimal == "," else {})):
        cleaned = "{0}" + "".join(f".str.replace({old!r}, {new!r})" for old, new in replacements.items())
        for pattern in _NUMBER_PATTERNS:
            expression = f'{cleaned}.str.extract(r"{pattern}")[0].astype(float)'
            evaluators[expression] = _map_texts(_parse_number, replacements, pattern)
    return evaluators


def list_pandas_evaluators(column: TypedColumn, facet: Facet, samples: CellSamples) -> dict[str, Evaluator]:
    if facet == "text":
        return {"{0}": list}
    if facet == "offset":
        offset = max(samples.expected[:100], key=samples.expected[:100].count, default=0)
        return {f"pd.Series({offset}, {{0}}.index)": lambda texts: [offset] * len(texts)}
    if facet == "seconds":
        fields = f'{{0}}.str.extract(r"{_TIME_PATTERN}").astype(float).fillna(0)'
        hours = "t[0]", '(t[0] % 12 + 12 * {0}.str.lower().str.contains("pm"))'
        return {
            f"{fields}.pipe(lambda t: 3600 * {hour} + 60 * t[1] + t[2])": _map_texts(_parse_time, has_meridiem)
            for hour, has_meridiem in zip(hours, (False, True), strict=True)
        }
    if column.type is ValueType.TEXT:
        # Arrow and Python differ on the lower case of these letters.
        return {"{0}.str.lower()": _map_texts(lambda text: _UNKNOWN if {*text} & {"İ", "Σ"} else text.lower())}
    if column.type is ValueType.NUMBER:
        return _list_number_evaluators(column, samples.texts)
    dates = f'{{0}}.str.replace(r"{_TIME_SUFFIX}", "", regex=True)'
    return {
        f'pd.to_datetime({dates}, format="{date_format}", errors="coerce").dt.strftime("%Y-%m-%d")': _map_texts(
            _parse_date, date_format
        )
        for date_format in _DATE_FORMATS
    }
