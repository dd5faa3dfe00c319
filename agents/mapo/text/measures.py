"""The measures, fractions and times that a question names, such as "1:02.5", "2 pm" and "1 kg"."""

import re
from collections.abc import Iterator, Sequence

from agents.mapo.text.quantities import NUMBER_WORD_VALUES, Quantity, read_literal
from agents.mapo.text.table_index import TableIndex
from agents.mapo.text.tokenization import Word
from engine.tables.cells.dates import MONTH_NAMES, decode_date, format_date
from engine.tables.cells.measures import NAMED_HOURS
from engine.tables.cells.units import UNITS
from engine.tables.language.values import Value
from engine.tables.model.columns import TypedColumn, ValueType

# "1 hour, 2 minutes and 3 seconds" has this many words.
MAX_MEASURE_WORDS = 7
# A number that has no unit, which `find_numbers` reads.
_PLAIN_NUMBER = re.compile(r"[\d.,]+(?: ?(?:thousand|million|billion))?[\W]*", re.IGNORECASE)
_RANGE = re.compile(r"\d(?: ?[-\u2013] ?| to )\d")
_COMPARISON_WORDS = "than", "over", "under", "above", "below", "least", "most", "within"
_SIMPLE_MEASURE = re.compile(r"(\d+(?:\.\d+)?) ?([a-z]+)")
_PERCENT_SUFFIX = re.compile(r" ?(?:%|percent\b)")
_SCALED_NUMBER = re.compile(r"[\d.,]+ ?(?:k|m|bn|thousand|million|billion)")
# In a header, these are parts of a date or other labels.
_LABEL_WORDS = "second", "day", "week", "month", "year", "hour", "bar", "stone", "cup"
_AMOUNT_IN_WORDS = re.compile(r"(half an?|an?|\w+)( and a half)?[ -](?=\w)", re.IGNORECASE)


def find_measures(
    question: str, words: list[Word], columns: Sequence[TypedColumn], numbers: list[Quantity], dates: list[Quantity]
) -> list[Quantity]:
    """Return the longest measures that one of `columns` can parse. `numbers` and `dates` are those of `question`."""
    # Columns with one scale read the same texts, and a wide table has few scales.
    by_scale = {
        (column.suffix, column.scale.unit, column.scale.is_ambiguous, bool(column.timestamps)): column
        for column in columns
    }
    distinct_columns = list(by_scale.values())
    date_indices = {index for date in dates for index in range(date.start, date.end)}
    measures: list[Quantity] = []
    for start in range(len(words)):
        if start in date_indices or (measures and start < measures[-1].end):
            continue
        for end, literal in _list_literals(question, words, start):
            if date_indices.isdisjoint(range(start, end)) and any(
                read_literal(literal, column) for column in distinct_columns
            ):
                # As in "3 km" or "3km": a column with no unit is compared with the 3.
                is_simple = not re.search(r"\d\D+\d|\d ?[ap]\.?m", literal, re.IGNORECASE) and literal[0].isdecimal()
                number = next((quantity.number for quantity in numbers if quantity.start == start and is_simple), None)
                measures.append(
                    _join_date(Quantity(start, end, number, None, True, literal), words, dates, distinct_columns)
                )
                break
    return measures


def apply_header_units(
    question: str, words: list[Word], table_index: TableIndex, quantities: list[Quantity]
) -> list[Quantity]:
    """Return `quantities` with their `converted_values`, followed by the measures that only a header's unit fits."""
    columns = [column for column in table_index.columns if column.suffix == "num" and not column.scale.unit]
    units = {
        column.index: UNITS[token]
        for column in columns
        for position, token in enumerate(table_index.header_words[column.index])
        if len(token) > 2 and token in UNITS and token not in _LABEL_WORDS and (position or token != "min")
    }
    by_start: dict[int, Quantity] = {}
    for start in range(len(words)) if units else ():
        for end, literal in _list_literals(question, words, start):
            if (match := _SIMPLE_MEASURE.fullmatch(literal.lower())) and (unit := UNITS.get(match[2])):
                values = {
                    index: Value(ValueType.NUMBER, items=(round(float(match[1]) * unit.factor / other.factor, 6),))
                    for index, other in units.items()
                    if other.dimension == unit.dimension
                }
                # "An hour" is part of "half an hour".
                if values and not any(other.end == end for other in by_start.values()):
                    by_start[start] = Quantity(start, end, None, None, True, None, values)
    result = []
    for quantity in quantities:
        text = question[words[quantity.start].start : words[quantity.end - 1].end].lower()
        if measure := by_start.pop(quantity.start, None):
            result.append(quantity._replace(end=max(quantity.end, measure.end), converted_values=measure[-1]))
        elif _SCALED_NUMBER.fullmatch(text) and not quantity.literal:
            scaled = {column.index: value for column in columns if (value := read_literal(text, column))}
            result.append(quantity._replace(converted_values=scaled))
        elif quantity.number and _PERCENT_SUFFIX.match(question, words[quantity.end - 1].end):
            fraction = Value(ValueType.NUMBER, items=(round(float(quantity.number.get_numbers()[0]) / 100, 9),))
            indices = (column.index for column in columns if _holds_fractions(column))
            result.append(quantity._replace(converted_values=dict.fromkeys(indices, fraction)))
        else:
            result.append(quantity)
    return [*result, *by_start.values()]


def _holds_fractions(column: TypedColumn) -> bool:
    is_percentage = "%" in "".join([column.source.header, *column.source.raw_texts[:5]])
    return len(column.numbers) > 2 and column.numbers[0] >= 0 and column.numbers[-1] <= 1 and not is_percentage


def _list_literals(question: str, words: list[Word], start: int) -> Iterator[tuple[int, str]]:
    """Yield the end index and text of each span from `start` that may be a measure, longest first."""
    word = words[start]
    if word.text in NAMED_HOURS:
        yield start + 1, word.text
    elif question[word.start].isnumeric():
        offset = word.start - bool(re.search(r"(?<!\w)[-.$€£¥]$", question[: word.start]))
        for end in range(min(len(words), start + MAX_MEASURE_WORDS), start, -1):
            literal = question[offset : words[end - 1].end]
            # In "more than 5 in 2020", "in" is not a unit.
            is_preposition = words[end - 1].text == "in" and end < len(words)
            is_compound_unit = end < len(words) and words[end].text in ("squared", "cubed")
            if not is_compound_unit and not (
                _PLAIN_NUMBER.fullmatch(literal.lstrip("-$€£¥")) or _RANGE.search(literal) or is_preposition
            ):
                yield end, literal
    elif match := _AMOUNT_IN_WORDS.match(question, word.start):
        end = next((index + 1 for index, other in enumerate(words) if other.end > match.end()), len(words))
        name, unit = match[1].lower(), words[end - 1].text
        # "A day" is an amount only after a comparison, and "the first year" never is.
        is_compared = start > 0 and words[start - 1].text in _COMPARISON_WORDS
        is_compared = is_compared or (name in ("a", "an") and question.startswith(" or ", words[end - 1].end))
        amount = 0.5 if name.startswith("half") else 1 if name in ("a", "an") else NUMBER_WORD_VALUES.get(name)
        if amount and is_compared and unit in UNITS:
            yield end, f"{amount + 0.5 * bool(match[2]):g} {unit}"


def _join_date(time: Quantity, words: list[Word], dates: list[Quantity], columns: list[TypedColumn]) -> Quantity:
    """Merge `time` with an adjacent date, as in "March 5 at 2 pm", if one of `columns` has timestamps."""
    for date in dates:
        gap = words[date.end : time.start] if date.start < time.start else words[time.end : date.start]
        if date.date and all(word.text in ("at", "on") for word in gap):
            year, month, day = decode_date(value := date.date.get_numbers()[0])
            literal = f"{format_date(value) if year else f'{MONTH_NAMES[month - 1].split()[0]} {day}'} {time.literal}"
            if day and any(read_literal(literal, column) for column in columns):
                return Quantity(min(date.start, time.start), max(date.end, time.end), None, None, True, literal)
    return time
