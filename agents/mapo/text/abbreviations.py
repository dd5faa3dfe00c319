"""Spelling relations between the words of a question and a token of a header or a cell."""

from collections.abc import Sequence
from functools import lru_cache

from agents.mapo.text.tokenization import Word, stem_word

MAX_ABBREVIATED_WORDS = 4
MIN_PREFIX_LENGTH, MIN_SUBSTRING_LENGTH, MIN_ROOT_LENGTH = 3, 4, 5
MAX_CONTRACTION_LENGTH = 6
_CACHE_SIZE = 200_000


def _measure_common_prefix(first: str, second: str) -> int:
    length = min(len(first), len(second))
    return next((index for index in range(length) if first[index] != second[index]), length)


@lru_cache(_CACHE_SIZE)
def is_word_form(token: str, word: str) -> bool:
    """Whether `token` shortens `word` (temp, dept), is inside it or around it (pclass), or has its root (survival)."""
    if not (token.isalpha() and word.isalpha()):
        return False
    shorter, longer = sorted((stem_word(token), stem_word(word)), key=len)
    if len(shorter) >= MIN_SUBSTRING_LENGTH and shorter in longer:
        return True
    if (len(word) >= MIN_PREFIX_LENGTH and token.endswith(word)) or (stem_word(word) == "id" and token.endswith("id")):
        return True
    prefix_length = _measure_common_prefix(token, word)
    if prefix_length >= MIN_ROOT_LENGTH or prefix_length == len(token) >= MIN_PREFIX_LENGTH:
        return True
    # A plural can hide the end of a contraction: ctry for countries.
    return prefix_length > 0 and any(_is_contraction(token, form) for form in (word, stem_word(word)))


def _is_contraction(token: str, word: str) -> bool:
    letters = iter(word)
    return 1 < len(token) <= min(MAX_CONTRACTION_LENGTH, len(word) - 2) and all(letter in letters for letter in token)


@lru_cache(_CACHE_SIZE)
def score_word_form(token: str, word: str) -> float:
    """Return 0 unless `is_word_form`, and up to 1 the less likely the two are to be related by chance."""
    if not is_word_form(token, word):
        return 0.0
    is_skeleton = not any(letter in "aeiou" for letter in token[1:])
    letter_count = min(len(token), len(word)) + word.startswith(token) + is_skeleton + (token[-1] == word[-1])
    return min(1.0, letter_count / MAX_CONTRACTION_LENGTH) ** 2


def match_acronym(token: str, words: Sequence[Word], start: int) -> int:
    """Return the mask of two or more words from `start` whose prefixes spell `token` (mpg, fname, SibSp), or 0."""
    if token[0] != words[start].text[:1] or words[start].is_stop_word:
        return 0

    def match_suffix(suffix: str, index: int) -> int:
        if index == min(len(words), start + MAX_ABBREVIATED_WORDS):
            return 0
        for length in range(_measure_common_prefix(suffix, words[index].text), 0, -1):
            if length == len(suffix):
                return 1 << index if index > start and not words[index].is_stop_word else 0
            if mask := match_suffix(suffix[length:], index + 1):
                return mask | 1 << index
        return match_suffix(suffix, index + 1) if index > start and words[index].is_stop_word else 0

    return match_suffix(token, start)


@lru_cache(_CACHE_SIZE)
def _list_trigrams(text: str) -> frozenset[str]:
    return frozenset(f" {text} "[start : start + 3] for start in range(len(text)))


@lru_cache(_CACHE_SIZE)
def compute_trigram_similarity(token: str, word: str) -> float:
    """Return the Dice coefficient of the character trigrams of `token` and `word`."""
    first, second = _list_trigrams(token), _list_trigrams(word)
    return 2 * len(first & second) / max(1, len(first) + len(second))
