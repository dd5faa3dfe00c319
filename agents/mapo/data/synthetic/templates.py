"""Expansion of phrase templates.

In a template, `[a|b|]` is a random choice, `<name>` is a macro from `phrases.toml`, and `{name}` is a slot that the
caller fills. Slots are filled last, so a cell's text is never expanded.
"""

import re
import tomllib
from collections.abc import Callable, Sequence
from functools import cache
from importlib import resources
from random import Random
from typing import Any

SYNTHETIC_DIRECTORY = resources.files("assets") / "synthetic"
MAX_TEMPLATE_ATTEMPTS = 8

type Toml = dict[str, Any]
type SlotFiller = Callable[[str], str]

_CHOICE, _MACRO, _SLOT = re.compile(r"\[([^\[\]]*)\]"), re.compile(r"<([a-z_]+)>"), re.compile(r"\{([\w.]+)\}")
_IRREGULAR_PLURALS = {"person": "people", "child": "children", "fish": "fish", "staff": "staff"}
_SINGULAR_VERBS = {"are": "is", "have": "has", "were": "was", "do": "does", "don't": "doesn't", "aren't": "isn't"}


class UnavailableError(Exception):
    """The table has no column, value or phrase for a slot."""


@cache
def load_asset(name: str) -> Toml:
    return tomllib.loads((SYNTHETIC_DIRECTORY / f"{name}.toml").read_text("utf-8"))


@cache
def split_lines(text: str) -> list[str]:
    """Return the templates of a multi-line string. A line that starts with `3*` is listed three times."""
    matches = (re.fullmatch(r"(?:(\d+)\* )?(.+)", line.strip()) for line in text.splitlines())
    return [match[2] for match in matches if match for _ in range(int(match[1] or 1))]


def split_alternatives(text: str) -> list[str]:
    return text.split("|") if text else []


def choose_item[T](rng: Random, items: Sequence[T]) -> T:
    if not items:
        raise UnavailableError
    return rng.choice(items)


def expand_template(template: str, rng: Random, fill_slot: SlotFiller) -> str:
    macros, substitution_count = load_asset("phrases")["macros"], 1
    while substitution_count:
        template, substitution_count = _CHOICE.subn(lambda match: rng.choice(match[1].split("|")), template)
        if not substitution_count:
            template, substitution_count = _MACRO.subn(lambda match: f"[{macros[match[1]]}]", template)
    return " ".join(_SLOT.sub(lambda match: fill_slot(match[1]), template).split())


def expand_any_template(templates: Sequence[str], rng: Random, fill_slot: SlotFiller) -> str:
    """Expand a random one of `templates` whose slots are available."""
    for template in rng.sample(templates, min(len(templates), MAX_TEMPLATE_ATTEMPTS)):
        try:
            return expand_template(template, rng, fill_slot)
        except UnavailableError:
            continue
    raise UnavailableError


def pluralize_noun(noun: str) -> str:
    head, separator, tail = noun.partition(" of ")
    if head in _IRREGULAR_PLURALS:
        head = _IRREGULAR_PLURALS[head]
    elif re.search(r"(?:ss|us|x|ch|sh)$", head):
        head += "es"
    elif re.search(r"[^aeiou]y$", head):
        head = head[:-1] + "ies"
    elif re.search(r"[a-zA-Z]$", head) and not head.endswith(("s", "ed", " by")):
        head += "s"
    return head + separator + tail


def singularize_noun(noun: str) -> str:
    return re.sub(r"(?<=ss|ch|sh)es$|(?<![su])s$", "", re.sub(r"(?<!mov)ies$", "y", noun))


def conjugate_predicate(predicate: str, is_singular: bool) -> str:
    """`predicate` starts with a plural verb, and a `~` after that verb stands for the singular's s."""
    verb, separator, rest = predicate.partition(" ")
    verb = _SINGULAR_VERBS.get(verb, verb).replace("~", "s") if is_singular else verb.replace("~", "")
    return verb + separator + rest


def join_phrases(phrases: Sequence[str], conjunction: str) -> str:
    """Return "a, b and c" for the `conjunction` " and "."""
    return conjunction.join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))
