"""The fields of a real table, inferred from its headers and cells."""

import re
from functools import cache
from pathlib import PurePosixPath

from agents.mapo.data.synthetic.domains import FieldDefinition, load_domains
from agents.mapo.data.synthetic.fields import FieldKind, Schema, build_field
from agents.mapo.data.synthetic.templates import Toml, load_asset, singularize_noun, split_alternatives
from engine.tables.model.table import Table

MAX_HEADER_WORDS, MAX_LABEL_CHARACTERS, MIN_DISTINCT_FRACTION = 4, 40, 0.85
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_NUMBER = re.compile(r"[-+$€£]?\d[\d,]*(?:\.\d+)?%?")
_IDENTIFIER_WORDS = {"id", "code", "no", "zip", "phone", "ssn", "postcode"}


@cache
def _index_definitions() -> dict[tuple[FieldKind, str], FieldDefinition]:
    """Return the domains' fields by kind and name, the first one for each."""
    definitions = [definition for domain in load_domains() for definition in domain.definitions]
    return {(definition.kind, name): definition for definition in reversed(definitions) for name in definition.names}


@cache
def _index_expansions() -> dict[str, str]:
    abbreviations = load_asset("vocabulary")["abbreviations"]
    return {short: word for word, shorts in abbreviations.items() for short in shorts.split("|")}


def infer_schema(table: Table, table_name: str) -> Schema:
    fields = []
    for index, column in enumerate(table.columns):
        words = [word.lower() for word in _WORD.findall(re.sub(r"\(.*\)", "", column.header))]
        if not 0 < len(words) <= MAX_HEADER_WORDS or not (column.header.isascii() and column.header.isprintable()):
            continue
        if kind := _infer_kind(table, index, words):
            name = " ".join(_index_expansions().get(word, word) for word in words)
            spec: Toml = {}
            nouns = [name, " ".join(words)]
            if definition := _index_definitions().get((kind, name)):
                spec = {key: definition.spec[key] for key in ("scale", "additive") if key in definition.spec}
            if kind == "flag":
                spec["codes"] = _find_flag_codes(table, index)
            fields.append(build_field(table, index, kind, nouns, spec))
    title = " ".join(_WORD.findall(PurePosixPath(table_name).stem)).lower()
    if title.replace(" ", "").isalpha():
        return Schema(table, [singularize_noun(title)], fields)
    names = [field.nouns[0] for field in fields if field.kind == "name" and field.nouns[0] not in ("name", "title")]
    return Schema(table, names[:1] or ["entry", "row", "record"], fields)


def _find_flag_codes(table: Table, index: int) -> str | None:
    texts = set(table.columns[index].raw_texts) - {""}
    codes = split_alternatives(load_asset("vocabulary")["flag_codes"])
    return next((pair for pair in codes if set(pair.split("/")) == texts), None)


def _infer_kind(table: Table, index: int, words: list[str]) -> FieldKind | None:
    """Return None for a column whose cells mix text and numbers, or are long or empty."""
    column, typed_columns = table.columns[index], table.get_column_format(index).typed_columns
    texts = [text for text in column.raw_texts if text]
    if len(texts) < 2:
        return None
    is_unique = len(texts) >= MIN_DISTINCT_FRACTION * table.length
    is_numeric = all(map(_NUMBER.fullmatch, texts))
    if _find_flag_codes(table, index):
        return "flag"
    if words[-1] in _IDENTIFIER_WORDS:
        return "id" if is_unique else "category"
    if "date" in typed_columns:
        if is_numeric:
            return "year"
        return "date" if all(date >= 10_000 and date % 100 for date in typed_columns["date"].numbers) else None
    if is_numeric:
        return "measure"
    if len(typed_columns) > 1 or max(map(len, texts)) > MAX_LABEL_CHARACTERS:
        return None
    return "name" if is_unique else "category"
