"""Splits headers and file names into words."""

import re
from collections.abc import Callable, Iterator

from agents.mapo.text.tokenization import STOP_WORDS

_WORD_BOUNDARY = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Za-z])(?=[A-Z][a-z]{2})|_")
_COMPOUND = re.compile(r"(?<![^\W\d])[A-Za-z]{5,24}(?![^\W\d])")
_SHORT_PIECE = re.compile(r"id|[^aeiouy]{2}")
MAX_PIECE_COUNT, MIN_LONGEST_PIECE = 4, 4
MIN_ABBREVIATION_LENGTH, MAX_COMMON_WORD_RANK = 3, 4000


def split_identifier(text: str) -> str:
    """Return `text` with spaces between its words: "Monthly Income" for MonthlyIncome."""
    return " ".join(_WORD_BOUNDARY.sub(" ", text).split())


def split_compounds(text: str, get_word_rank: Callable[[str], int | None]) -> str:
    """Divide each unknown word of `text` into the fewest known ones: "pop total" for poptotal.

    `get_word_rank` gives a word's rank by frequency, or None if it is unknown.
    """

    def compute_cost(pieces: list[str]) -> float:
        short = [piece for piece in pieces if len(piece) < 3 and piece not in STOP_WORDS]
        ends_well = len(pieces[-1]) > 2 or _SHORT_PIECE.fullmatch(pieces[-1])
        if len(short) > 1 or not ends_well or max(map(len, pieces)) < MIN_LONGEST_PIECE:
            return float("inf")
        return sum(get_word_rank(piece) or float("inf") for piece in pieces if len(piece) > 2)

    def iterate_splits(word: str, piece_count: int) -> Iterator[list[str]]:
        if piece_count == 1:
            yield [word]
        for end in range(1, len(word)) if piece_count > 1 else ():
            if end < 3 or get_word_rank(word[:end]):
                yield from ([word[:end], *rest] for rest in iterate_splits(word[end:], piece_count - 1))

    def split_word(match: re.Match[str]) -> str:
        word = match[0].lower()
        if get_word_rank(word):
            return match[0]
        # The first piece may be an abbreviation, as in "prev name".
        abbreviated = [
            f"{word[:end]} {word[end:]}"
            for end in range(MIN_ABBREVIATION_LENGTH, len(word) - MIN_LONGEST_PIECE + 1)
            if (get_word_rank(word[end:]) or MAX_COMMON_WORD_RANK) < MAX_COMMON_WORD_RANK
        ]
        for piece_count in range(2, MAX_PIECE_COUNT + 1):
            best = min(iterate_splits(word, piece_count), key=compute_cost, default=[word])
            is_fragmented = piece_count > 2 and min(map(len, best)) == 1
            if compute_cost(best) < float("inf") and not (is_fragmented and abbreviated):
                return " ".join(best)
        return abbreviated[0] if abbreviated else match[0]

    return _COMPOUND.sub(split_word, text)
