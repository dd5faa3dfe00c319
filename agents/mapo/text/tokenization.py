"""Tokenization and stemming of questions, and the trigger words of each function."""

import re
import string
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from engine.errors import InputError
from engine.tables.cells.normalization import SEPARATOR, normalize_characters

MAX_QUESTION_WORDS = 120
MAX_QUESTION_CHARACTERS = 1000

_WORD = re.compile(r"\d+(?:[.,]\d+)*[^\W_]*|[^\W_]+[+#]*")
_QUOTED = re.compile(r"""(?<!\w)["“'‘`]([^"“”]+?)["”'’`](?!\w)""")  # noqa: RUF001
_PUNCTUATION = "".join(set(string.punctuation) - set("+#")).encode()
_PUNCTUATION_TO_SPACES = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))


def build_word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


STOP_WORDS = build_word_set(
    "a about after all also an and any are as at be been before being between both but by can could did didn do does "
    "doesn don during each for from get give got had has have he her his how i if in into is isn it its list listed "
    "many me more most much my no not of on one only or other our over s same she show so t tell than that the their "
    "them there these they this those to under up us was wasn we were weren what when where which who whom whose will "
    "with would you"
)

GREATER_COMPARATIVES = (
    "more greater larger bigger higher longer taller later newer heavier deeper wider farther further"
)
LESSER_COMPARATIVES = "less fewer smaller lower shorter earlier lighter cheaper closer"
MAXIMUM_SUPERLATIVES = (
    "most highest largest biggest greatest longest tallest latest newest heaviest deepest maximum max peak"
)
MINIMUM_SUPERLATIVES = "least fewest lowest smallest shortest earliest lightest cheapest closest minimum min"
# The direction of these depends on the column: the best rank is the smallest, and the best score the largest.
_UNDIRECTED = "older younger faster slower better worse higher lower"
_EXTREMES = "best worst top bottom highest lowest leading led winner -est"
_AFTER, _BEFORE = "after above over since from beyond exceed exceeds exceeded", "before below under prior until within"
_ORDER = "next previous previously after before above below following follows followed preceding preceded prior behind"
_TOTAL = "total totals sum combined combine together altogether overall all much add"
_CUES = {
    "hop filter_= filter_in": "",
    "count": "many number total count amount often times",
    "sum": f"{_TOTAL} many",
    "average": "average mean avg",
    "mode": "most common often frequently frequent majority more popular twice",
    "same_as": "same tied tie equal also other another besides share shared shares as",
    "diff": "difference differ differences more fewer less between gap apart long longer than after before change",
    "filter_!= filter_!in": "not other besides except excluding aside apart t non without outside never another",
    "first": "first top 1st earliest highest best winner won start begin debut",
    "last": "last bottom final latest recent recently lowest end",
    "next previous": f"{_ORDER} ahead second succeeded",
    "argmax max": f"{MAXIMUM_SUPERLATIVES} {GREATER_COMPARATIVES} {_UNDIRECTED} {_EXTREMES} last recent recently",
    "argmin min": f"{MINIMUM_SUPERLATIVES} {LESSER_COMPARATIVES} {_UNDIRECTED} {_EXTREMES} first",
    "filter_> filter_>=": f"{GREATER_COMPARATIVES} {_UNDIRECTED} {_AFTER} least between past onwards",
    "filter_< filter_<=": f"{LESSER_COMPARATIVES} {_UNDIRECTED} {_BEFORE} most between top previous up to",
    "select": "",
    "count_distinct": "different distinct unique",
    "group": "each per every breakdown grouped",
    "subtract": "difference minus more fewer less gap increase decrease change longer",
    "divide multiply": "ratio divided fraction proportion times multiplied",
    "share percent percent_change": "percent percentage share proportion rate growth",
    "sort_asc sort_desc": "sort sorted order ordered ascending descending alphabetical alphabetically ranked",
    "nth": "second third fourth fifth 2nd 3rd",
    "or": "or either",
    "median stdev range percentile correlation": "median deviation std range percentile quartile correlation",
    "filter_blank filter_!blank": "missing blank empty null unknown without no",
}
# The trigger words of each group of functions. A group without any is always triggered.
TRIGGER_WORDS = {tuple(functions.split()): build_word_set(words) for functions, words in _CUES.items()}
# Membership in each class is a word feature. Models store these names: a group of triggers has its first function's.
WORD_CLASSES = {functions[0]: words for functions, words in TRIGGER_WORDS.items()} | {
    "greater": build_word_set(GREATER_COMPARATIVES),
    "lesser": build_word_set(LESSER_COMPARATIVES),
    "maximum": build_word_set(MAXIMUM_SUPERLATIVES),
    "minimum": build_word_set(MINIMUM_SUPERLATIVES),
    "after": build_word_set(_AFTER),
    "before": build_word_set(_BEFORE),
    "total": build_word_set("total sum combined altogether overall add"),
    "following": build_word_set("next after following below"),
    "much": build_word_set("much"),
}
OPERATOR_WORDS = frozenset[str]().union(*TRIGGER_WORDS.values())
# Words that end in "est" but do not match the cue "-est": their direction is known, or they are not superlatives.
_EST_EXCEPTIONS = build_word_set(
    f"{MAXIMUM_SUPERLATIVES} {MINIMUM_SUPERLATIVES} interest request forest contest harvest"
)


class Word(NamedTuple):
    text: str
    start: int
    end: int
    is_stop_word: bool

    def matches_cues(self, cues: frozenset[str]) -> bool:
        is_superlative = len(self.text) > 5 and self.text.endswith("est") and self.text not in _EST_EXCEPTIONS
        return self.text in cues or (is_superlative and "-est" in cues)


def tokenize_question(question: str) -> list[Word]:
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise InputError(f"A question may have at most {MAX_QUESTION_CHARACTERS:,} characters.")
    words = []
    for match in _WORD.finditer(question):
        # IT is a department, and A a grade.
        is_code = match[0].isupper() and match[0] != "I" and match.start() > 0 and not question.isupper()
        text = normalize_characters(match[0])
        words.append(Word(text, *match.span(), text in STOP_WORDS and not is_code))
    if not words:
        raise InputError("The question has no words.")
    if len(words) > MAX_QUESTION_WORDS:
        raise InputError(f"A question may have at most {MAX_QUESTION_WORDS} words.")
    return words


def build_span_mask(start: int, end: int) -> int:
    return (1 << end) - (1 << start)


def list_word_indices(word_mask: int) -> list[int]:
    return [index for index in range(word_mask.bit_length()) if word_mask >> index & 1]


def find_quoted_spans(question: str) -> list[range]:
    """Return the character offsets of each text in quotes, without the quotes."""
    return [range(*match.span(1)) for match in _QUOTED.finditer(question)]


def unpack_word_masks(masks: Sequence[int], word_count: int) -> np.ndarray:
    """Return one row of `word_count` bits for each of `masks`, in which bit i stands for word i of the question."""
    size = (word_count + 7) // 8
    packed = np.frombuffer(b"".join([(mask % (1 << word_count)).to_bytes(size, "little") for mask in masks]), np.uint8)
    return np.unpackbits(packed.reshape(len(masks), size), axis=1, count=word_count, bitorder="little")


def normalize_for_search(folded: str) -> str:
    """Return `folded` without punctuation and with one space around every word, for whole-word search."""
    text = (
        f" {folded} ".replace(SEPARATOR, f" {SEPARATOR} ")
        .encode(errors="replace")
        .translate(_PUNCTUATION_TO_SPACES)
        .decode()
    )
    while "  " in text:
        text = text.replace("  ", " ")
    return text


@lru_cache(100_000)
def stem_word(word: str) -> str:
    """Return a stem that the inflected forms of `word` share."""
    word = _IRREGULAR_STEMS.get(word, word)
    for suffix, replacement in _SUFFIX_RULES.items():
        if word.endswith(suffix) and len(word) - len(suffix) >= 3 and not word.endswith("ss"):
            return word.removesuffix(suffix) + replacement
    return word


_SUFFIX_RULES = {"ies": "y", "sses": "ss", "ing": "", "ed": "", "es": "", "s": "", "e": ""}
_IRREGULAR_STEMS = {"won": "win", "winning": "win", "lost": "loss", "lose": "loss", "losing": "loss", "drawn": "draw"}
_IRREGULAR_STEMS |= {"ids": "id"}
_IRREGULAR_STEMS |= {"pts": "point", "pos": "position", "no": "number", "qty": "quantity", "dept": "department"}
_IRREGULAR_STEMS |= {"pop": "population", "avg": "average", "apps": "appearance", "amt": "amount", "yds": "yard"}
