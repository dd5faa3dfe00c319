"""A table's columns, each with the words that people use for it."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from random import Random
from typing import Literal, NamedTuple

from agents.mapo.data.synthetic.programs import Expression, format_text_constant
from agents.mapo.data.synthetic.templates import (
    Toml,
    UnavailableError,
    choose_item,
    load_asset,
    pluralize_noun,
    singularize_noun,
    split_alternatives,
)
from engine.tables.language.values import simplify_number
from engine.tables.model.columns import TypedColumn
from engine.tables.model.table import Table

type FieldKind = Literal["name", "id", "text", "category", "flag", "measure", "date", "year"]
type Direction = Literal["high", "low"]

# The sampling weights of a header's words, a synonym, the literal header, and the literal header in quotes.
NOUN_WEIGHTS = (48, 34, 13, 5)
# Of naming a column with its unit.
UNIT_PROBABILITY = 0.06
MAX_VALUE_CHARACTERS = 40
_VERB_FORMS, _ADJECTIVE_FORMS = ("verb", "verbed"), ("adjective", "er", "est")


class CellValue(NamedTuple):
    text: str
    # As a program's constant.
    constant: str
    aliases: list[str]


@dataclass(eq=False)
class Field:
    kind: FieldKind
    expression: Expression
    # The header's words, then synonyms.
    nouns: list[str]
    # The field's entry in a domain file; `assets/synthetic/README.md` lists the keys.
    spec: Toml = field(default_factory=dict)
    # None if the field is computed from other columns.
    column: TypedColumn | None = None

    @cached_property
    def numbers(self) -> list[float]:
        """The sorted numbers or dates of the rows that have one."""
        if not self.column or not len(self.column.numbers):
            return []
        return sorted(self.column.numbers[self.column.codes[self.column.codes >= 0]].tolist())

    @cached_property
    def values(self) -> list[CellValue]:
        """The value of each row that has a short one, so frequent values are sampled more often."""
        if not self.column:
            return []
        source, aliases = self.column.source, self.spec.get("aliases", {})
        values = []
        for raw_code, code in zip(source.codes.tolist(), self.column.codes.tolist(), strict=True):
            if code >= 0 and 0 < len(text := source.raw_texts[raw_code]) <= MAX_VALUE_CHARACTERS and text.isprintable():
                if self.column.suffix == "str":
                    values.append(CellValue(text, format_text_constant(text), aliases.get(text, [])))
                else:
                    text = str(simplify_number(float(self.column.numbers[code])))
                    values.append(CellValue(text, f"[{text}]", aliases.get(text, [])))
        return [value for value in values if value.text not in load_asset("vocabulary")["blanks"]]

    @cached_property
    def value_counts(self) -> Counter[str]:
        return Counter(value.text for value in self.values)

    @property
    def has_blanks(self) -> bool:
        blanks = load_asset("vocabulary")["blanks"]
        return self.column is not None and any(text in blanks for text in self.column.source.raw_texts)

    @property
    def unit(self) -> Toml:
        unit: Toml = load_asset("vocabulary")["units"].get(self.spec.get("unit"), {})
        return unit

    def sample_noun(self, rng: Random) -> str:
        if not self.column:
            return rng.choice(self.nouns)
        header, quote = self.column.source.header, rng.choice("'\"`")
        nouns = [self.nouns[0], rng.choice(self.nouns[1:] or self.nouns), header, f"{quote}{header}{quote}"]
        noun = rng.choices(nouns, NOUN_WEIGHTS)[0]
        if (units := re.findall(r"\* (\w+)(?:\||$)", self.unit.get("spoken", ""))) and rng.random() < UNIT_PROBABILITY:
            return rng.choice(["{} in {}", "{} in {}", "{} ({})"]).format(noun, rng.choice(units))
        return noun

    def list_words(self, form: str, direction: Direction) -> list[str]:
        """Return the field's words of one form, such as "est" for the superlatives in `direction`."""
        if form in ("scale", "bigger"):
            return self.list_words("adjective" if form == "scale" else "er", "high")
        if form == "opposite":
            return self.list_words("est", "low" if direction == "high" else "high")
        if form == "verbs":
            return [
                f"{verb}s".replace("ys", "ies" if verb[-2] not in "aeou" else "ys")
                for verb in self.list_words("verb", direction)
            ]
        if form == "counted":
            return self.list_words("many", direction) if self.spec.get("additive") else []
        if form == "singular":
            return list(map(singularize_noun, self.list_words("many", direction)))
        if form in _ADJECTIVE_FORMS:
            scale = load_asset("vocabulary")["scales"].get(self.spec.get("scale"), {}).get(direction, "")
            return [forms.split("/")[_ADJECTIVE_FORMS.index(form)] for forms in split_alternatives(scale)]
        if form in _VERB_FORMS:
            verbs = split_alternatives(self.spec.get("verb", ""))
            return [forms.split("/")[_VERB_FORMS.index(form)] for forms in verbs if "/" in forms]
        if form == "many":
            return (
                [noun for noun in self.nouns if re.search(r"^\S*[^\Wsu]s\b", noun)]
                if self.kind == "measure" and not self.unit
                else []
            )
        if form in ("total", "average"):
            is_additive = bool(self.spec.get("additive")) or self.expression[0] == "multiply"
            return self.nouns if is_additive == (form == "total") else []
        return split_alternatives(self.spec.get(form, ""))

    def sample_word(self, form: str, direction: Direction, rng: Random, noun: str) -> str:
        """`noun` is the question's word for the field."""
        if form == "bind":
            return ""
        if form in ("", "plural"):
            return pluralize_noun(noun) if form and noun in self.nouns else noun
        word = choose_item(rng, self.list_words(form, direction))
        return noun if form in ("total", "average") else word


@dataclass
class Schema:
    table: Table
    # Singular nouns for a row.
    subjects: list[str]
    fields: list[Field]

    def __post_init__(self) -> None:
        """Add each word of a header that identifies its field, and drop synonyms that name another field."""
        for current in self.fields:
            others = [other for other in self.fields if other is not current]
            taken_words = {word for other in others for noun in other.nouns for word in noun.split()}
            name, *synonyms = current.nouns
            last_word = name.split()[-1]
            is_noun = len(last_word) > 3 and last_word.isalpha() and not last_word.endswith("ed")
            if " " in name and is_noun and last_word not in taken_words:
                synonyms.append(last_word)
            current.nouns = [name, *(noun for noun in synonyms if all(noun != other.nouns[0] for other in others))]

    def list_fields(self, *kinds: FieldKind) -> list[Field]:
        return [candidate for candidate in self.fields if candidate.kind in kinds]

    def get_label_field(self) -> Field:
        """Return the field that answers "which one?"."""
        steps = [candidate for candidate in self.fields if "step" in candidate.spec]
        if labels := self.list_fields("name") or self.list_fields("id") or steps:
            return labels[0]
        raise UnavailableError


def build_field(table: Table, column_index: int, kind: FieldKind, nouns: list[str], spec: Toml) -> Field:
    typed_columns = table.get_column_format(column_index).typed_columns
    is_numeric = kind in ("measure", "year") or all(
        text.isdecimal() for text in table.columns[column_index].raw_texts if text
    )
    column = typed_columns.get("date" if kind == "date" else "num" if is_numeric else "str")
    if column is None:
        return Field("text", typed_columns["str"].token, nouns, {}, typed_columns["str"])
    return Field(kind, column.token, nouns, spec, column)
