"""Headers in the styles of real exports: joined, abbreviated and cased in several ways."""

import re
from collections.abc import Sequence
from random import Random

from agents.mapo.data.synthetic.templates import Toml, load_asset, split_alternatives

MIN_ABBREVIATED_LENGTH = 6
# Of reducing the first of several words to its initial, as in fname.
INITIAL_PROBABILITY = 0.15


def remove_vowels(word: str) -> str:
    """Return `word` without doubled letters, and without vowels after its first letter."""
    return word[:1] + re.sub(r"[aeiou]", "", re.sub(r"(.)\1", r"\1", word)[1:])


def abbreviate_words(words: Sequence[str], rng: Random) -> list[str]:
    result = [_abbreviate_word(word, rng) for word in words if word != "of"] or list(words)
    if len(result) == 2 and words[-1].isalpha() and rng.random() < INITIAL_PROBABILITY:
        return [words[0][0] + words[-1]]
    return result


def _abbreviate_word(word: str, rng: Random) -> str:
    abbreviations = split_alternatives(load_asset("vocabulary")["abbreviations"].get(word, ""))
    if abbreviations and rng.random() < 0.8:
        return rng.choice(abbreviations)
    if len(word) < MIN_ABBREVIATED_LENGTH or not word.isalpha():
        return word
    return rng.choices([word[:3], word[:4], word[:5], remove_vowels(word)[:5], word], [1, 3, 1, 3, 3])[0]


def join_header_words(words: Sequence[str], style: Toml) -> str:
    """`style` is one of the `header_styles` in `vocabulary.toml`."""
    cased = [getattr(word, style["case"])() for word in words]
    cased[0] = getattr(cased[0], style.get("first_case") or style["case"])()
    return str(style["separator"]).join(cased)
