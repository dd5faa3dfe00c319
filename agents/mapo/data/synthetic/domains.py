"""Random tables from the domain files, with headers and codes in the styles of real exports."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from random import Random
from typing import NamedTuple

from agents.mapo.data.synthetic.fields import Field, FieldKind, Schema, build_field
from agents.mapo.data.synthetic.headers import abbreviate_words, join_header_words, remove_vowels
from agents.mapo.data.synthetic.templates import (
    SYNTHETIC_DIRECTORY,
    Toml,
    expand_template,
    load_asset,
    pluralize_noun,
    split_alternatives,
)
from engine.tables.model.table import Table

FIELD_KINDS: tuple[FieldKind, ...] = ("id", "name", "text", "category", "flag", "measure", "date", "year")
ROW_COUNT_RANGE, COLUMN_COUNT_RANGE = (20, 60), (6, 14)
BLANK_COLUMN_PROBABILITY, BLANK_CELL_PROBABILITY = 0.12, 0.15
# Of a column from another domain, so that a column's meaning is not learned from its neighbors.
FOREIGN_COLUMN_PROBABILITY = 0.3
ABBREVIATION_PROBABILITY = 0.3
# Of a measure with a column for each of several years, and of a column of years that spans decades.
PERIOD_COLUMNS_PROBABILITY, LONG_SPAN_PROBABILITY, LONG_SPAN_YEARS = 0.1, 0.3, 35
# The ways of writing a category's cells, with their weights.
_CELL_STYLES: dict[Callable[[str], str], float] = {
    str: 15,
    str.lower: 3,
    str.upper: 1.5,
    lambda text: re.sub("[ -]", "_", text.lower()): 2,
    lambda text: text[:4].strip().lower(): 0.8,
    lambda text: text[0]: 1.2,
    lambda text: re.sub(r"(?<= \w{4})\w+$", "", text): 1.5,
    lambda text: "_".join(remove_vowels(word)[:4] for word in text.lower().split()): 0.8,
    lambda text: "".join(word[0] for word in text.split()).upper() if " " in text else text: 0.8,
}


class FieldDefinition(NamedTuple):
    kind: FieldKind
    # Any of these may be the header.
    names: list[str]
    spec: Toml


class Domain(NamedTuple):
    name: str
    subjects: list[str]
    definitions: list[FieldDefinition]
    # By "noun|noun", a function and the first names of its two operands.
    formulas: dict[str, list[str]]


def _parse_definitions(section: Toml) -> list[FieldDefinition]:
    return [
        FieldDefinition(kind, split_alternatives(names), spec)
        for kind in FIELD_KINDS
        for names, spec in section.get(kind, {}).items()
    ]


@cache
def load_domains() -> list[Domain]:
    shared = {definition.names[0]: definition for definition in _parse_definitions(load_asset("shared_fields"))}
    names = sorted(path.name.removesuffix(".toml") for path in (SYNTHETIC_DIRECTORY / "domains").iterdir())
    return [
        Domain(
            name,
            split_alternatives(section["subject"]),
            _parse_definitions(section) + [shared[key] for key in split_alternatives(section.get("shared", ""))],
            section.get("formula", {}),
        )
        for file_name in names
        for name, section in load_asset(f"domains/{file_name}").items()
    ]


def get_table_title(index: int) -> str:
    domains = load_domains()
    domain = domains[index % len(domains)]
    stems = [pluralize_noun(domain.subjects[0]).replace(" ", "_"), domain.name, f"{domain.name}_export", "data"]
    return Random(f"title {index}").choices(stems, [4, 3, 1, 2])[0] + ".csv"


def generate_schema(index: int) -> Schema:
    """Return the generated table number `index`, with its fields."""
    domains, rng = load_domains(), Random(f"table {index}")
    domain = domains[index % len(domains)]
    definitions = _sample_definitions(domain, rng)
    row_count, header_style = rng.randint(*ROW_COUNT_RANGE), rng.choice(load_asset("vocabulary")["header_styles"])
    abbreviation_probability = rng.choice([0, ABBREVIATION_PROBABILITY, 2 * ABBREVIATION_PROBABILITY])
    headers, columns, descriptions = [], [], []
    for kind, names, spec in definitions:
        name, spec = rng.choice(names), dict(spec)
        nouns = [name, *(noun for noun in names + split_alternatives(spec.get("nouns", "")) if noun != name)]
        headers.append(_format_header(name, spec, header_style, rng.random() < abbreviation_probability, rng))
        columns.append(_generate_cells(kind, spec, row_count, rng))
        descriptions.append((kind, nouns, spec))
    table = Table.from_rows(headers, zip(*columns, strict=True))
    fields = [build_field(table, column_index, *description) for column_index, description in enumerate(descriptions)]
    by_name = {definition.names[0]: field for definition, field in zip(definitions, fields, strict=True)}
    fields += [
        Field("measure", (function, by_name[left].expression, by_name[right].expression), split_alternatives(nouns))
        for nouns, (function, left, right) in domain.formulas.items()
        if left in by_name and right in by_name
    ]
    return Schema(table, domain.subjects, fields)


def _sample_definitions(domain: Domain, rng: Random) -> list[FieldDefinition]:
    labels = [item for item in domain.definitions if item.kind in ("id", "name") and rng.random() < 0.8]
    labels += [item for item in domain.definitions if "step" in item.spec]
    others = [item for item in domain.definitions if item.kind not in ("id", "name") and "step" not in item.spec]
    others = rng.sample(others, min(len(others), rng.randint(*COLUMN_COUNT_RANGE) - len(labels)))
    if rng.random() < FOREIGN_COLUMN_PROBABILITY:
        foreign = rng.choice(rng.choice(load_domains()).definitions)
        text = str([domain.definitions, domain.formulas])
        has_same_scale = "scale" in foreign.spec and foreign.spec["scale"] in text
        is_new = not has_same_scale and not any(word in text for name in foreign.names for word in name.split())
        if foreign.kind in ("measure", "category", "flag") and is_new:
            others[rng.randrange(len(others))] = foreign
    measures = [item for item in others if item.kind == "measure"]
    if measures and not any("step" in item.spec for item in labels) and rng.random() < PERIOD_COLUMNS_PROBABILITY:
        others = [item for item in others if item is not measures[0] and item.kind not in ("date", "year")]
        others += _split_by_period(measures[0], rng)
    return labels + others


def _split_by_period(definition: FieldDefinition, rng: Random) -> list[FieldDefinition]:
    name, start, interval = rng.choice(definition.names), rng.randint(1990, 2018), rng.choice([1, 1, 2, 5])
    spec = {key: definition.spec[key] for key in ("range", "additive") if key in definition.spec} | {"base": name}
    return [
        FieldDefinition(
            "measure", [f"{name} {year}"], spec | {"period": str(year), "nouns": f"{name} in {year}|{year} {name}"}
        )
        for year in range(start, start + interval * rng.randint(2, 3), interval)
    ]


def _format_header(name: str, spec: Toml, style: Toml, is_abbreviated: bool, rng: Random) -> str:
    vocabulary, words = load_asset("vocabulary"), name.split()
    if is_abbreviated and "short" in spec:
        words = rng.choice(split_alternatives(spec["short"])).split()
    elif is_abbreviated:
        words = abbreviate_words(words, rng)
    units = split_alternatives(vocabulary["units"].get(spec.get("unit"), {}).get("header", ""))
    unit = rng.choice(units) if units and rng.random() < 0.5 and not set(units) & set(words) else ""
    has_brackets = style["separator"] == " "
    words += [unit] * (unit.isalnum() and not has_brackets)
    return join_header_words(words, style) + (f" ({unit})" if unit and has_brackets else "")


def _generate_cells(kind: FieldKind, spec: Toml, row_count: int, rng: Random) -> list[str]:
    """Also records in `spec` the codes and aliases that were chosen."""
    match kind:
        case "id":
            prefix, start = rng.choice(["", spec.get("prefix", "")]), rng.choice([1, 101, 5001, 10230])
            return [f"{prefix}{start + offset}" for offset in range(row_count)]
        case "name" | "text":
            cells = _generate_texts(spec["pattern"], row_count, rng)
        case "category":
            cells = _generate_categories(spec, row_count, rng)
        case "flag":
            spec["codes"] = rng.choice(split_alternatives(spec.get("codes") or load_asset("vocabulary")["flag_codes"]))
            cells = rng.choices(spec["codes"].split("/"), [rng.uniform(0.3, 1.5), 1], k=row_count)
        case "measure":
            cells = _generate_numbers(spec, row_count, rng)
        case "year" | "date" if "step" in spec:
            start = rng.randint(*spec["range"])
            if kind == "year":
                return [str(start + offset) for offset in range(row_count)]
            return [f"{start + offset // 12}-{offset % 12 + 1:02}-01" for offset in range(row_count)]
        case "year":
            start = rng.randint(*spec.get("range", [2005, 2020]))
            years = range(start - LONG_SPAN_YEARS * (rng.random() < LONG_SPAN_PROBABILITY), start + spec.get("span", 5))
            cells = [str(year) for year in rng.choices(years, k=row_count)]
        case "date":
            cells = _generate_dates(spec, row_count, rng)
    if kind != "name" and rng.random() < spec.get("blank", BLANK_COLUMN_PROBABILITY):
        blank = rng.choice(["", "", "", "NA"]) if kind == "measure" else ""
        cells = [blank if rng.random() < BLANK_CELL_PROBABILITY else cell for cell in cells]
    return cells


def _generate_texts(pattern: str, count: int, rng: Random) -> list[str]:
    """The texts are distinct if `pattern` allows enough of them. Its slot `{999}` is a number up to 999."""
    texts = [expand_template(pattern, rng, lambda limit: str(rng.randint(1, int(limit)))) for _ in range(2 * count)]
    return [*dict.fromkeys(texts), *texts][:count]


def _generate_categories(spec: Toml, row_count: int, rng: Random) -> list[str]:
    if "pattern" in spec:
        return rng.choices(_generate_texts(spec["pattern"], rng.randint(4, 12), rng), k=row_count)
    entries = split_alternatives(rng.choice(spec["values"]) if isinstance(spec["values"], list) else spec["values"])
    entries = rng.sample(entries, min(len(entries), rng.randint(3, 8)))
    texts = [entry.partition("=")[0] for entry in entries]
    cells = list(map(rng.choices(list(_CELL_STYLES), list(_CELL_STYLES.values()))[0], texts))
    if len(set(cells)) < len(cells) or not all(text[0].isalpha() for text in texts):
        cells = texts
    spec["aliases"] = {
        cell: (entry.partition("=")[2].split(",") if "=" in entry else []) + [text] * (cell != text)
        for entry, text, cell in zip(entries, texts, cells, strict=True)
    }
    return rng.choices(list(spec["aliases"]), [rng.uniform(0.3, 2) for _ in entries], k=row_count)


def _generate_numbers(spec: Toml, row_count: int, rng: Random) -> list[str]:
    low, high, decimal_count = [*spec["range"], 0][:3]
    exponent = rng.choice([1, 1, 2])
    template = "${:,.{}f}" if spec.get("unit") == "usd" and low >= 0 and rng.random() < 0.1 else "{:.{}f}"
    return [template.format(low + (high - low) * rng.random() ** exponent, decimal_count) for _ in range(row_count)]


def _generate_dates(spec: Toml, row_count: int, rng: Random) -> list[str]:
    start = datetime(rng.randint(*spec.get("range", [2012, 2023])), 1, 1)
    second_count = 86_400 * 365 * spec.get("span", rng.choice([1, 1, 2, 3]))
    date_format = rng.choice(load_asset("vocabulary")["timestamp_formats" if spec.get("time") else "date_formats"])
    offsets = [rng.randrange(second_count) for _ in range(row_count)]
    if rng.random() < 0.3:
        offsets.sort()
    return [(start + timedelta(seconds=offset)).strftime(date_format) for offset in offsets]
