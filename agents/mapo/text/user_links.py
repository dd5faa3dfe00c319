"""A user's statement that a phrase means a column or a cell."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agents.mapo.text.tokenization import Word, stem_word, tokenize_question


class UserLink(NamedTuple):
    phrase: str
    # In `Table.columns`.
    column_index: int
    # The raw text of a cell of that column, or None if `phrase` means the column itself.
    cell: str | None = None

    def find_spans(self, words: Sequence[Word]) -> Iterator[tuple[int, int]]:
        """Yield the start and end index of each run of `words` that has the stems of `phrase`."""
        expected = [stem_word(word.text) for word in tokenize_question(self.phrase)]
        stems = [stem_word(word.text) for word in words]
        for start in range(len(words)):
            if stems[start : start + len(expected)] == expected:
                yield start, start + len(expected)
