"""The columns, conditions and numbers of one question, each chosen when its template first mentions it.

`assets/synthetic/README.md` lists the slots and the symbols of programs.
"""

import re
from functools import cached_property
from random import Random

from agents.mapo.data.synthetic.conditions import (
    Condition,
    are_comparable,
    build_blank_condition,
    build_equality,
    build_period_condition,
    format_number,
    round_threshold,
    sample_comparison,
    sample_condition,
    sample_date,
)
from agents.mapo.data.synthetic.fields import Direction, Field, FieldKind, Schema
from agents.mapo.data.synthetic.noun_phrases import AUXILIARY_MARKER, POSITION_MARKERS, RowDescriber
from agents.mapo.data.synthetic.programs import ALL_ROWS, Expression, flatten_expression
from agents.mapo.data.synthetic.templates import (
    Toml,
    UnavailableError,
    choose_item,
    expand_any_template,
    expand_template,
    join_phrases,
    load_asset,
    split_lines,
)
from engine.tables.language.interpreter import run_program

_LISTED_KINDS: tuple[FieldKind, ...] = ("name", "id", "category", "measure", "date", "year", "text")
_GROUP_KINDS: tuple[FieldKind, ...] = ("category", "flag", "year", "date", "measure")
FIELD_SLOTS: dict[str, tuple[FieldKind, ...]] = {
    "m": ("measure",),
    "n": ("measure",),
    "o": ("measure",),
    "z": ("measure",),
    "g": _GROUP_KINDS,
    "h": _GROUP_KINDS,
    "u": ("category",),
    "k": ("name", "id"),
    "d": ("date", "year"),
    "e": ("date",),
    "c": _LISTED_KINDS,
}
CONDITION_WEIGHTS = {"category": 6, "flag": 8, "measure": 3, "date": 6, "year": 5, "text": 3, "name": 0.5, "id": 0.1}
GROUP_WEIGHTS = {"category": 6, "flag": 2, "year": 6, "date": 7, "measure": 2}
# The weights of 0, 1, 2 and 3 conditions on the rows.
CONDITION_COUNT_WEIGHTS = (52, 36, 10, 2)
MAX_MEASURE_GROUPS, MAX_YEAR_GROUPS = 7, 19


class QuestionBuilder:
    def __init__(self, schema: Schema, family: Toml, rng: Random) -> None:
        self._schema, self._family, self._rng = schema, family, rng
        self._direction: Direction = rng.choices(("high", "low"), [7, 3])[0]
        self._direction_words: Toml = load_asset("phrases")["directions"][self._direction]
        self._describer = RowDescriber(schema, rng)
        self._fields: dict[str, Field] = {}
        self._nouns: dict[str, str] = {}
        self._used_fields: list[Field] = []
        self._row_conditions: list[Condition] = []
        self._conditions: dict[str, Condition] = {}
        self._statistics: dict[str, str] = {}
        self._symbols: dict[str, list[Expression]] = {}

    def build_text(self, template: str) -> str:
        text = expand_template(template, self._rng, self.fill_slot)
        # Filters run in the order in which the question mentions them.
        positions = [text.index(marker) for marker, _ in zip(POSITION_MARKERS, self._row_conditions, strict=False)]
        self._row_conditions = [self._row_conditions[positions.index(position)] for position in sorted(positions)]
        if AUXILIARY_MARKER in text:
            subject, auxiliary, predicate = text.split(AUXILIARY_MARKER)
            text = f"{auxiliary} {subject}{predicate}"
        return re.sub(f"[{POSITION_MARKERS}]", "", text)

    def build_program(self, expression: Expression) -> str:
        return flatten_expression(self._resolve_expression(expression)[0])

    def fill_slot(self, slot: str) -> str:
        name, _, form = slot.partition(".")
        rng = self._rng
        if name in FIELD_SLOTS:
            return self._bind_field(name, form).sample_word(form, self._direction, rng, self._nouns[name])
        if name in self._direction_words:
            return expand_template(f"[{self._direction_words[name]}]", rng, self.fill_slot)
        match name:
            case "subject" | "subjects":
                return self._describer.get_subject(name == "subject")
            case "rows" | "row" | "scope":
                conditions = self._sample_row_conditions(min_count=form == "some")
                markers = self._add_row_conditions(conditions)
                if name == "scope":
                    return self._describer.describe_scope(conditions, markers)
                return self._describer.describe_rows(conditions, name == "row", markers)
            case "owner":
                field = self._choose_unused_field(self._schema.list_fields("category"), {})
                condition = build_equality(field, choose_item(rng, field.values), rng)
                return condition.sample_phrase("label", rng) + self._add_row_conditions([condition])
            case "when":
                field = self._choose_unused_field(self._schema.list_fields("date", "year"), {})
                condition = sample_condition(self._schema, field, rng)
                return condition.sample_phrase("preposition", rng) + self._add_row_conditions([condition])
            case "p" | "q" | "a" | "b" | "x" | "y":
                return self._describer.describe_condition(self._bind_condition(name, form), form or "label")
            case "s" | "t" | "w":
                phrases = load_asset("phrases")["statistics"][self._bind_statistic(name, form)]
                letter = "n" if name == "t" and not form else "m"
                templates = split_lines(phrases.get(form or "phrase", "").replace("{m", "{" + letter))
                return expand_any_template(templates, rng, self.fill_slot)
            case "columns":
                return self._sample_columns(form)
            case "limit" | "nth" | "percentile":
                number, text = self._rank if name != "percentile" else self._sample_percentile()
                self._symbols["LIMIT"] = [f"[{number}]"]
                return load_asset("phrases")["ordinals"][str(number)][rng.random() < 0.3] if name == "nth" else text
            case "threshold":
                return self._sample_threshold(form or "comparison")
        raise KeyError(f"Unknown slot {slot!r} in a question template.")

    @cached_property
    def _rank(self) -> tuple[int, str]:
        number = self._rng.choices([2, 3, 4, 5, 6, 10], [4, 10, 2, 7, 1, 2])[0]
        return number, format_number(number, self._rng)

    def _sample_percentile(self) -> tuple[int, str]:
        number = self._rng.choice([5, 10, 25, 50, 75, 80, 90, 95, 99])
        return number, f"{number}th"

    def _choose_unused_field(self, fields: list[Field], weights: dict[str, float] | dict[str, int]) -> Field:
        if not (fields := [field for field in fields if field not in self._used_fields]):
            raise UnavailableError
        self._used_fields += self._rng.choices(fields, [weights.get(field.kind, 1) for field in fields])
        return self._used_fields[-1]

    def _bind_field(self, name: str, form: str = "") -> Field:
        if name in self._fields:
            return self._fields[name]
        fields = self._schema.list_fields(*FIELD_SLOTS[name])
        if form not in ("", "plural", "bind"):
            fields = [field for field in fields if field.list_words(form, self._direction)]
        if name in "gh":
            # A column of numbers is a key only if it has few values.
            fields = [
                field
                for field in fields
                if field.kind in ("category", "flag", "date")
                or 0 < len(field.value_counts) <= (MAX_MEASURE_GROUPS if field.kind == "measure" else MAX_YEAR_GROUPS)
            ]
        elif name == "o":
            fields = [field for field in fields if are_comparable(self._bind_field("m"), field)]
        elif name == "z":
            fields = [field for field in fields if field.spec["period"] > self._fields["m"].spec["period"]]
        elif name in "mn" and self._rng.random() < 0.5:
            fields = [field for field in fields if field.column]
        field = self._choose_unused_field(fields, GROUP_WEIGHTS if name in "gh" else {})
        if name in "gh" and field.kind == "date":
            field = self._derive_date_part(field)
        self._fields[name], self._nouns[name] = field, field.sample_noun(self._rng)
        return field

    def _derive_date_part(self, field: Field) -> Field:
        parts = load_asset("phrases")["date_parts"]
        part = self._rng.choices(list(parts), [4, 6, 4, 1, 1, 5 * bool(field.spec.get("time"))])[0]
        # Where the rows are months, "month" names a row.
        part = "year" if "step" in field.spec else part
        is_only_date = len(self._schema.list_fields("date", "year")) == 1 and self._rng.random() < 0.85
        nouns = parts[part].split("|")
        nouns = nouns if is_only_date else [f"{nouns[0]} of {field.sample_noun(self._rng)}"]
        return Field("category", field.expression if part == "date" else (part, field.expression), nouns)

    def _sample_condition(self, allow_extremes: bool = False) -> Condition:
        fields = [field for field in self._schema.fields if field.column]
        if self._rng.random() < 0.1 and "m" in self._fields:
            return sample_condition(self._schema, self._fields["m"], self._rng, allow_extremes)
        field = self._choose_unused_field(fields, CONDITION_WEIGHTS)
        return sample_condition(self._schema, field, self._rng, allow_extremes)

    def _sample_row_conditions(self, min_count: int) -> list[Condition]:
        weights = self._family.get("conditions", CONDITION_COUNT_WEIGHTS)
        count = self._rng.choices(range(min_count, len(weights)), weights[min_count:])[0]
        return [self._sample_condition() for _ in range(count)]

    def _add_row_conditions(self, conditions: list[Condition]) -> str:
        """Return the markers for the phrases of `conditions`."""
        start = len(self._row_conditions)
        self._row_conditions += conditions
        return POSITION_MARKERS[start : len(self._row_conditions)]

    def _bind_condition(self, name: str, form: str) -> Condition:
        if name not in self._conditions:
            if form == "rate":
                field = self._choose_unused_field([item for item in self._schema.fields if "rate" in item.spec], {})
                values = [value for value in field.values if value.text == field.spec["codes"].split("/")[0]]
                self._conditions[name] = build_equality(field, choose_item(self._rng, values), self._rng)
            elif form in ("blank", "present"):
                is_boolean = self._family.get("answer") == "boolean" and self._rng.random() < 0.5
                fields = [item for item in self._schema.fields if item.column and (item.has_blanks or is_boolean)]
                self._conditions[name] = build_blank_condition(self._choose_unused_field(fields, {}), form == "blank")
            elif name == "q" and self._family.get("shared_column"):
                self._conditions[name] = sample_condition(self._schema, self._conditions["p"].field, self._rng)
            elif name in "pq":
                self._conditions[name] = self._sample_condition(self._family.get("answer") == "boolean")
            else:
                self._conditions |= zip("ab" if name in "ab" else "xy", self._sample_pair(name in "xy"), strict=True)
        return self._conditions[name]

    def _sample_pair(self, is_label: bool) -> list[Condition]:
        """Return conditions for two values of one column: two rows if `is_label`, else two groups or periods."""
        kinds = ["name", "id"] if is_label else self._family.get("pair", ["category", "flag", "year", "date"])
        weights = {"name": 9, "id": 1, "category": 5, "flag": 6, "year": 4, "date": 2}
        field, rng = self._choose_unused_field(self._schema.list_fields(*kinds), weights), self._rng
        if field.kind in ("date", "year") and len(self._schema.list_fields("date", "year")) > 1:
            raise UnavailableError
        if field.kind == "date":
            part = rng.choice(["year", "year", "month", "year_month"])
            pair = [build_period_condition(field, part, sample_date(field, rng), rng) for _ in range(2)]
        else:
            first = choose_item(rng, field.values)
            second = choose_item(rng, [value for value in field.values if value != first])
            pair = [build_equality(field, value, rng) for value in (first, second)]
        if pair[0].filters == pair[1].filters:
            raise UnavailableError
        is_chronological = self._family.get("chronological") and "month" not in pair[0].filters[0][2][:1]
        return sorted(pair, key=lambda item: str(item.filters[0][1])) if is_chronological else pair

    def _bind_statistic(self, name: str, form: str) -> str:
        if name not in self._statistics:
            statistics = load_asset("phrases")["statistics"]
            names = [
                key
                for key in self._family.get("statistics", " ".join(statistics)).split()
                if (form or "phrase") in statistics[key]
                and (key not in self._statistics.values() or (name == "t" and not form and key != "count"))
                and (name == "s" or key not in ("share", "count_distinct"))
            ]
            if not names:
                raise UnavailableError
            self._statistics[name] = self._rng.choices(names, [statistics[key]["weight"] for key in names])[0]
        return self._statistics[name]

    def _sample_columns(self, form: str) -> str:
        count = self._rng.choices([1, 2, 3, 4], [6, 8, 3, 1] if self._family.get("single") else [0, 8, 3, 1])[0]
        candidates = [field for field in self._schema.list_fields(*_LISTED_KINDS) if field.column]
        fields = [self._choose_unused_field(candidates, {"name": 12, "id": 3}) for _ in range(count)]
        # A listed column may also be filtered or sorted.
        del self._used_fields[len(self._used_fields) - count * (self._rng.random() < 0.6) :]
        self._symbols["COLUMNS"] = list(map(_get_listed_expression, fields))
        nouns = [field.sample_word(form, self._direction, self._rng, field.sample_noun(self._rng)) for field in fields]
        return join_phrases(
            nouns, self._rng.choice([" and "] * 6 + [" and the ", ", and " if count > 2 else " and ", ", "])
        )

    def _sample_threshold(self, form: str) -> str:
        """The threshold is near a value of the family's `threshold` expression."""
        program = self.build_program(self._family["threshold"])
        answer = run_program(self._schema.table, program).get_answer()
        value = choose_item(self._rng, [item[-1] if isinstance(item, list) else item for item in answer])
        if isinstance(value, str):
            raise UnavailableError
        exact_value, is_count = value, self._statistics.get("s", "count").startswith("count")
        if self._family.get("answer") == "boolean":
            value *= self._rng.uniform(0.7, 1.3)
        number = round(value) if is_count else round_threshold(value, self._rng)
        if form == "exact":
            self._symbols["THRESHOLD"] = [f"[{(number := self._rng.choice([number, round(exact_value)]))}]"]
            return str(number)
        operator, slots = sample_comparison(text := format_number(number, self._rng), self._rng)
        if is_count and self._rng.random() < 0.1:
            operator, slots = "=", dict.fromkeys(slots, f"{self._rng.choice(['exactly', 'exactly', 'only'])} {text}")
        self._symbols |= {"THRESHOLD": [f"[{number}]"], "FILTER": [f"filter_{operator}"], "IS": [f"is_{operator}"]}
        return slots[form]

    def _resolve_expression(self, node: Expression) -> list[Expression]:
        """Replace the symbols of a family's program. One symbol may give several arguments."""
        if isinstance(node, str):
            return self._resolve_symbol(node)
        function, arguments = str(node[0]), list[Expression]()
        for argument in node[1:]:
            arguments += arguments[:1] if argument == "^" else self._resolve_expression(argument)
        if function in ("P", "Q", "A", "B", "X", "Y"):
            return [self._conditions[function.lower()].apply_filters(arguments[0])]
        if function in ("EITHER", "NEITHER"):
            first, second = (
                str(condition.filters[0][1])
                for condition in self._conditions.values()
                if condition.field is self._get_pair_field()
            )
            name = "filter_=" if function == "EITHER" else "filter_!="
            return [(name, arguments[0], f"{first[:-1]} {second[1:]}", self._get_pair_field().expression)]
        if function in ("S", "T", "W"):
            return [self._apply_statistic(function.lower(), *arguments)]
        return [(*self._resolve_symbol(function), *arguments)]

    def _get_pair_field(self) -> Field:
        return (self._conditions.get("a") or self._conditions["x"]).field

    def _apply_statistic(self, name: str, rows: Expression, column: Expression | None = None) -> Expression:
        function = self._bind_statistic(name, "")
        if function == "count":
            return (function, rows)
        if function == "share":
            return (function, rows, self._conditions["p"].apply_filters(rows[1] if rows[0] == "group" else rows))
        letter = "u" if function == "count_distinct" else "n" if name == "t" and "n" in self._fields else "m"
        return (function, rows, column or self._fields[letter].expression)

    def _resolve_symbol(self, symbol: str) -> list[Expression]:
        if symbol == "R":
            rows: Expression = ALL_ROWS
            for condition in self._row_conditions:
                rows = condition.apply_filters(rows)
            return [rows]
        if symbol == "K" and "k" not in self._fields:
            return [self._schema.get_label_field().expression]
        if symbol == "D" and "d" not in self._fields:
            dates = self._schema.list_fields("date", "year")
            return [choose_item(self._rng, dates if len(dates) == 1 else []).expression]
        if symbol == "PAIR":
            return [self._get_pair_field().expression]
        if symbol == "VALUE":
            return [self._conditions["a"].filters[0][1]]
        if symbol == "C":
            return [_get_listed_expression(self._fields["c"])]
        if symbol.isupper() and symbol.lower() in FIELD_SLOTS:
            return [self._fields[symbol.lower()].expression]
        return self._symbols.get(symbol) or [self._direction_words.get(symbol, symbol)]


def _get_listed_expression(field: Field) -> Expression:
    """A timestamp is listed as text, which keeps its time."""
    has_times = field.column is not None and field.column.timestamps is not None
    return str(field.expression).removesuffix("-date") + "-str" if has_times else field.expression
