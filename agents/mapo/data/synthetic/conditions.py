"""Random row conditions, each with its filters and its phrases from `conditions.toml`."""

import calendar
import math
import re
from dataclasses import dataclass
from datetime import date
from random import Random
from typing import Literal

from agents.mapo.data.synthetic.fields import CellValue, Direction, Field, Schema
from agents.mapo.data.synthetic.programs import ALL_ROWS, Expression, format_text_constant
from agents.mapo.data.synthetic.templates import (
    UnavailableError,
    choose_item,
    expand_any_template,
    expand_template,
    load_asset,
    pluralize_noun,
    split_alternatives,
    split_lines,
)
from agents.mapo.text.quantities import ORDINALS
from agents.mapo.text.ranges import DECADE_WORDS
from engine.tables.cells.dates import decode_date
from engine.tables.datasets.scoring import NUMBER_WORDS
from engine.tables.language.values import simplify_number

# "female", "women", "in Sales", "work~ in Sales", "the department is Sales", and "Sales".
type PhraseForm = Literal["adjective", "noun", "preposition", "predicate", "clause", "label"]
# A function and the arguments that follow its rows.
type Filter = tuple[Expression, ...]

OPERATOR_WEIGHTS = {">": 8, "<": 5, ">=": 3, "<=": 2}
# Of naming a value by its first word alone.
PARTIAL_VALUE_PROBABILITY = 0.12
DECADE_PROBABILITY = 0.25
_WORDS_BY_NUMBER = {number: word for word, number in NUMBER_WORDS.items()}


@dataclass
class Condition:
    field: Field
    # The section of `conditions.toml` with its phrases.
    section: str
    filters: list[Filter]
    slots: dict[str, str]
    direction: Direction = "high"
    # Phrases from the field's domain, each with a prefix for its form, as in "n:smokers|v:smoke~".
    field_phrases: str = ""

    def apply_filters(self, rows: Expression) -> Expression:
        for function, *arguments in self.filters:
            rows = (function, rows, *arguments)
        return rows

    def sample_phrase(self, form: PhraseForm, rng: Random) -> str:
        def fill_slot(name: str) -> str:
            if name in self.slots:
                return self.slots[name]
            if name.partition(".")[0] != "f":
                raise UnavailableError
            word = self.field.sample_word(name.partition(".")[2], self.direction, rng, self.field.sample_noun(rng))
            # A preposition or verb is followed by the value, unless * marks another position.
            return (word if "*" in word else f"{word} *").replace("*", self.slots["v"]) if name in _LINKS else word

        prefix = {"predicate": "v:"}.get(form, f"{form[0]}:")
        phrases = [phrase[2:] for phrase in split_alternatives(self.field_phrases) if phrase.startswith(prefix)]
        if phrases and rng.random() < 0.9:
            return rng.choice(phrases)
        if self.field_phrases and form != "clause" and rng.random() < 0.8:
            raise UnavailableError
        return expand_any_template(split_lines(load_asset("conditions")[self.section].get(form, "")), rng, fill_slot)


_LINKS = ("f.prep", "f.link")


def format_number(number: float, rng: Random) -> str:
    """Return `number` as a person may type it."""
    number = simplify_number(float(number))
    forms = [str(number)] * 4
    if abs(number) >= 1000:
        forms += [f"{number:,}"] * 2
    if number >= 1000 and number % 1000 == 0:
        forms.append(f"{number / 1e6:g} million" if number >= 1e6 and number % 1e5 == 0 else f"{number // 1000}k")
    if isinstance(number, int) and 0 <= number <= 10:
        forms += [_WORDS_BY_NUMBER[number]] * 2
    return rng.choice(forms)


def round_threshold(number: float, rng: Random) -> int | float:
    return simplify_number(round(float(f"{number:.{rng.choice([1, 2, 2, 2, 3])}g}"), 4))


def sample_comparison(amount: str, rng: Random) -> tuple[str, dict[str, str]]:
    """Return an operator, and the slots that compare something with `amount` in that way."""
    operator = rng.choices(list(OPERATOR_WEIGHTS), list(OPERATOR_WEIGHTS.values()))[0]
    phrases = load_asset("conditions")["comparisons"][operator]
    return operator, {name: expand_template(text, rng, lambda _: amount) for name, text in phrases.items()}


def sample_condition(schema: Schema, field: Field, rng: Random, allow_extremes: bool = False) -> Condition:
    """With `allow_extremes`, a threshold may lie outside the column's range, so all rows or none may pass."""
    if field.column is None:
        raise UnavailableError
    if field.has_blanks and field.kind != "flag" and rng.random() < 0.25:
        return build_blank_condition(field, is_blank=rng.random() < 0.7)
    match field.kind:
        case "measure":
            return _sample_measure_condition(schema, field, rng, allow_extremes)
        case "date" | "year":
            return _sample_time_condition(schema, field, rng)
        case "text":
            return _sample_substring_condition(field, rng)
        case "name" if rng.random() < 0.6:
            return _sample_substring_condition(field, rng)
        case "category" if rng.random() < 0.1:
            return _sample_list_condition(field, rng)
    condition = build_equality(field, choose_item(rng, field.values), rng)
    if field.kind == "category" and rng.random() < 0.1:
        return Condition(field, "unequal", [("filter_!=", *condition.filters[0][1:])], condition.slots)
    return condition


def build_blank_condition(field: Field, is_blank: bool) -> Condition:
    function = "filter_blank" if is_blank else "filter_!blank"
    return Condition(field, "blank" if is_blank else "present", [(function, field.expression)], {})


def sample_value_phrase(value: CellValue, rng: Random) -> str:
    if value.aliases and rng.random() < 0.8:
        return rng.choice(value.aliases)
    if value.constant[1] != '"' or len(value.text) == 1:
        return value.text
    return rng.choices([value.text, value.text.lower(), f"'{value.text}'", f'"{value.text}"'], [12, 5, 2, 1])[0]


def build_equality(field: Field, value: CellValue, rng: Random) -> Condition:
    filters: list[Filter] = [("filter_=", value.constant, field.expression)]
    phrase, (first_word, _, rest) = sample_value_phrase(value, rng), value.text.partition(" ")
    is_identifying = rest and len(first_word) > 3 and sum(first_word in text for text in field.value_counts) == 1
    if is_identifying and first_word.isalpha() and rng.random() < PARTIAL_VALUE_PROBABILITY:
        phrase = first_word.capitalize()
    if field.kind == "flag":
        polarity = "yes" if value.text == field.spec["codes"].split("/")[0] else "no"
        section = "coded" if field.spec["codes"] not in load_asset("vocabulary")["flag_codes"] else polarity
        return Condition(field, section, filters, {"v": phrase}, field_phrases=field.spec.get(polarity, ""))
    slots = {"v": phrase}
    if not phrase[0].isdecimal() and not field.spec.get("explicit"):
        # The value identifies its column.
        slots["word"] = phrase
        if (field.spec.get("kinds") or rng.random() < 0.05) and phrase[-1].isalpha():
            slots["plural"] = pluralize_noun(phrase)
    if field.kind == "year":
        return Condition(
            field, "time", filters, {"when": f"{rng.choice(['in', 'in', 'for'])} {phrase}", "period": phrase}
        )
    return Condition(field, "equal" if field.kind == "category" else "identity", filters, slots)


def _sample_list_condition(field: Field, rng: Random) -> Condition:
    values = list({value.text: value for value in field.values if value.constant[1] == '"'}.values())
    if len(values) < 3:
        raise UnavailableError
    values = rng.sample(values, 3 if len(values) > 4 and rng.random() < 0.2 else 2)
    *others, last = (sample_value_phrase(value, rng) for value in values)
    phrase, constant = f"{', '.join(others)} or {last}", format_text_constant(*(value.text for value in values))
    return Condition(field, "equal", [("filter_=", constant, field.expression)], {"v": phrase, "word": phrase})


def _sample_substring_condition(field: Field, rng: Random) -> Condition:
    text = choose_item(rng, field.values).text
    words = [word for word in text.split() if word.isalpha() and len(word) > 3]
    section = rng.choices(["contains", "excludes", "starts", "ends"], [12, 1, 4, 1])[0]
    part = {"starts": rng.choice([text[0], text.split()[0]]), "ends": rng.choice([text[-1], text.split()[-1]])}.get(
        section
    ) or choose_item(rng, words)
    if not part.isalpha():
        raise UnavailableError
    function = {"contains": "filter_in", "excludes": "filter_!in"}.get(section, f"filter_{section}")
    slots = {"v": rng.choice([part, f"'{part}'", f'"{part}"'])}
    return Condition(field, section, [(function, format_text_constant(part), field.expression)], slots)


def _format_amount(field: Field, number: float, rng: Random) -> str:
    unit = field.unit
    if "larger" in unit and number >= unit["factor"] and (2 * number) % unit["factor"] == 0 and rng.random() < 0.3:
        return rng.choice(split_alternatives(unit["larger"])).replace("*", f"{number / unit['factor']:g}")
    text = format_number(number, rng)
    if "spoken" in unit and text[-1].isdecimal() and rng.random() < 0.6:
        return rng.choice(split_alternatives(unit["spoken"])).replace("*", text)
    return text


def _sample_measure_condition(schema: Schema, field: Field, rng: Random, allow_extremes: bool) -> Condition:
    numbers, column = field.numbers, field.expression
    first, second = sorted(round_threshold(choose_item(rng, numbers), rng) for _ in range(2))
    variant = rng.choices(["threshold", "range", "exact", "average", "columns", "sign"], [60, 10, 14, 8, 10, 14])[0]
    direction: Direction = rng.choice(["high", "high", "low"])
    function = "filter_>" if direction == "high" else "filter_<"
    words = load_asset("phrases")["directions"][direction]
    slots = {name: expand_template(f"[{words[name]}]", rng, str) for name in ("above", "higher", "more")}
    if field.nouns[0] == "age" and 20 <= first < 100 and rng.random() < DECADE_PROBABILITY:
        start = int(first) // 10 * 10
        slots = {"when": f"in their {rng.choice([f'{start}s', DECADE_WORDS[start // 10 - 2]])}"}
        return Condition(field, "decade", _build_decade_filters(field, start), slots)
    if variant == "range" and first < second and "larger" not in field.unit:
        slots = {"low": format_number(first, rng), "high": _format_amount(field, second, rng)}
        slots["v"] = f"between {slots['low']} and {slots['high']}"
        filters: list[Filter] = [("filter_>=", f"[{first}]", column), ("filter_<=", f"[{second}]", column)]
        return Condition(field, "range", filters, slots)
    if variant == "exact" and len(set(numbers)) < 0.6 * len(numbers):
        number = simplify_number(rng.choice(numbers))
        slots = {"v": _format_amount(field, number, rng)}
        return Condition(field, "exact" if number else "zero", [("filter_=", f"[{number}]", column)], slots)
    if variant == "average":
        statistic = rng.choice(["average", "average", "average", "median"])
        slots["statistic"] = rng.choice([statistic, statistic, statistic.replace("average", "mean")])
        return Condition(field, "average", [(function, (statistic, ALL_ROWS, column), column)], slots, direction)
    others = [other for other in schema.list_fields("measure") if other is not field and are_comparable(field, other)]
    if variant == "columns" and others:
        slots["other"] = (other := rng.choice(others)).sample_noun(rng)
        return Condition(field, "columns", [(function, other.expression, column)], slots, direction)
    if variant == "sign" and numbers[0] <= 0:
        is_positive = numbers[0] == 0 or direction == "high"
        filters = [("filter_>" if is_positive else "filter_<", "[0]", column)]
        section = "nonzero" if numbers[0] == 0 else "positive" if is_positive else "negative"
        return Condition(field, section, filters, {}, field_phrases=field.spec.get(section, ""))
    number = rng.choice([first, second])
    if allow_extremes and rng.random() < 0.5:
        number = round_threshold(rng.choice([0.8 * numbers[0], 1.2 * numbers[-1]]), rng)
    operator, slots = sample_comparison(amount := _format_amount(field, number, rng), rng)
    slots |= {"strict": amount} if len(operator) == 1 else {}
    if field.spec.get("scale") == "age" and operator in (">=", "<="):
        slots["age"] = expand_template(load_asset("conditions")["ages"][operator], rng, lambda _: str(number))
    slots["plain"] = expand_template(
        load_asset("conditions")["comparisons"][operator]["quantity"], rng, lambda _: format_number(number, rng)
    )
    # The unit identifies the column, unless another column has it too.
    has_unit = re.search(r"[$€%]|\d ?(?!k$|million)[a-zA-Z°]", amount)
    if has_unit and sum(other.unit is field.unit for other in schema.fields) == 1:
        slots["with_unit"] = slots["quantity"]
    filters = [(f"filter_{operator}", f"[{number}]", column)]
    return Condition(field, "threshold", filters, slots, "high" if ">" in operator else "low")


def _build_decade_filters(field: Field, start: int) -> list[Filter]:
    return [("filter_>=", f"[{start}]", field.expression), ("filter_<", f"[{start + 10}]", field.expression)]


def _sample_part_of_year(field: Field, day: date, rng: Random) -> tuple[list[Filter], str]:
    """Return the filters and the phrase for the quarter or the half of a year that has `day`."""
    length = rng.choice([3, 3, 3, 6])
    index, has_year = (day.month - 1) // length, rng.random() < 0.75
    name = f"the {list(ORDINALS)[index]} {'quarter' if length == 3 else 'half'}"
    if length == 3 and rng.random() < 0.6:
        name = f"Q{index + 1}" + f" {day.year}" * has_year
    else:
        name += f" of {day.year}" if has_year else rng.choice(["", " of the year"])
    column = field.expression if has_year else ("month", field.expression)
    filters: list[Filter] = [
        (function, f"[{day.year}-{month:02}-xx]" if has_year else f"[{month}]", column)
        for function, month in (("filter_>=", index * length + 1), ("filter_<=", (index + 1) * length))
    ]
    return filters, f"{rng.choice(['in', 'in', 'during'])} {name}"


def are_comparable(first: Field, second: Field) -> bool:
    """Whether two measures have the same unit and similar magnitudes."""
    if not (first.numbers and second.numbers and first.spec.get("unit") == second.spec.get("unit")):
        return False
    return math.isclose(first.numbers[-1], second.numbers[-1], rel_tol=0.6)


def build_period_condition(field: Field, part: str, day: date, rng: Random) -> Condition:
    """Return the condition that a date has the same "year", "month", "year_month", "weekday" or "day" as `day`."""
    month, weekday = calendar.month_name[day.month], calendar.day_name[day.weekday()]
    short_month = rng.choice([month, month, month[:3]])
    constant, column, period = {
        "year": (f"[{day.year}]", field.expression, str(day.year)),
        "month": (f"[{day.month}]", ("month", field.expression), month),
        "year_month": (f"[{day:%Y-%m}-xx]", field.expression, f"{short_month} {day.year}"),
        "weekday": (format_text_constant(weekday), ("weekday", field.expression), weekday),
        "day": (
            f"[{day}]",
            field.expression,
            rng.choice([str(day), f"{short_month} {day.day}, {day.year}", f"{day.day} {short_month} {day.year}"]),
        ),
    }[part]
    when = {"weekday": rng.choice(["on *", "on *s", "on a *"]), "day": "on *"}.get(
        part, rng.choice(["in *"] * 4 + ["during *"])
    )
    slots = {"when": when.replace("*", period), "period": period}
    return Condition(field, "time", [("filter_=", constant, column)], slots)


def sample_date(field: Field, rng: Random) -> date:
    number = choose_item(rng, field.numbers)
    try:
        return date(*decode_date(number)) if field.kind == "date" else date(int(number), 1, 1)
    except ValueError:
        raise UnavailableError from None


def _sample_time_condition(schema: Schema, field: Field, rng: Random) -> Condition:
    first, second = sorted(sample_date(field, rng) for _ in range(2))
    parts = ["year", "month", "year_month", "weekday", "day", "weekend", "hour", "quarter"]
    has_days = "step" not in field.spec
    weights = [9, 4, 4, 3 * has_days, 3 * has_days, has_days, 5 * bool(field.spec.get("time")), 2]
    part = rng.choices(parts, weights)[0] if field.kind == "date" else "year"
    phrases, filters = load_asset("conditions")["times"], list[Filter]()
    spans_decades = first.year // 10 < second.year // 10
    if part == "quarter":
        filters, phrase = _sample_part_of_year(field, first, rng)
        slots = {"when": phrase}
    elif part == "year" and spans_decades and rng.random() < 3 * DECADE_PROBABILITY:
        decade = first.year // 10 * 10
        name = rng.choice([f"{decade}s"] * 2 + [f"{decade % 100}s"] * (1930 <= decade < 2000))
        filters, slots = _build_decade_filters(field, decade), {"when": f"{rng.choice(['in', 'from'])} the {name}"}
    elif part == "weekend":
        filters = [("filter_=", format_text_constant("Saturday", "Sunday"), ("weekday", field.expression))]
        slots = {"when": expand_template(phrases["weekend"], rng, str)}
    elif part == "hour":
        hour, operator = rng.randint(5, 22), rng.choice([">=", "<"])
        time = rng.choice([f"{hour}:00", f"{(hour - 1) % 12 + 1}{rng.choice(['', ' '])}{'pm' if hour > 11 else 'am'}"])
        filters = [(f"filter_{operator}", f"[{hour}]", ("hour", field.expression))]
        slots = {"when": expand_template(phrases[f"hour{operator}"], rng, lambda _: time)}
    else:
        start, end = (build_period_condition(field, part, day, rng) for day in (first, second))
        condition = rng.choice([start, end])
        filters, slots = condition.filters, condition.slots
        variant = rng.choices(["=", ">", "<", ">=", "<=", "range"], [9, 4, 3, 2, 1, 2])[0]
        if part in ("year", "year_month", "day") and variant != "=":
            periods = {"period": slots["period"], "start": start.slots["period"], "end": end.slots["period"]}
            slots = {"when": expand_template(phrases[variant], rng, periods.__getitem__)}
            filters = [(f"filter_{variant}", *filters[0][1:])]
            if variant == "range":
                filters = [("filter_>=", *start.filters[0][1:]), ("filter_<=", *end.filters[0][1:])]
    is_only_time = len(schema.list_fields("date", "year")) == 1
    return Condition(field, "time" if is_only_time else "named_time", filters, slots)
