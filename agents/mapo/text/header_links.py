"""The words of a question that name each column."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from agents.mapo.text.abbreviations import is_word_form, match_acronym
from agents.mapo.text.table_index import TableIndex
from agents.mapo.text.tokenization import Word, build_span_mask, stem_word
from agents.mapo.text.user_links import UserLink

MAX_COMPOUND_WORDS = 3


class HeaderLink(NamedTuple):
    # The words that are in the header, however either is divided: "MonthlyIncome", or "club name" for clubname.
    word_mask: int = 0
    # The fraction of the header that they cover.
    fraction: float = 0.0
    # The other words that a token of the header abbreviates or shares a root with.
    abbreviation_mask: int = 0
    # The fraction of the header that the words of both masks cover.
    loose_fraction: float = 0.0


def link_headers(table_index: TableIndex, words: Sequence[Word], links: Sequence[UserLink] = ()) -> list[HeaderLink]:
    """Return a link for each source column. It is empty for the columns that `table_index` omits."""
    masks_by_stem: dict[str, int] = {}
    for start, word in enumerate(words):
        for end in range(start + 1 + word.is_stop_word, min(len(words), start + MAX_COMPOUND_WORDS) + 1):
            stem = stem_word("".join(other.text for other in words[start:end]))
            masks_by_stem[stem] = masks_by_stem.get(stem, 0) | build_span_mask(start, end)
    result = [HeaderLink()] * len(table_index.headers)
    for index in table_index.source_indices:
        stems, compound = table_index.header_stems[index], table_index.compound_stems[index]
        word_mask, matched_count = masks_by_stem.get(compound, 0), 0
        for stem in stems:
            word_mask |= masks_by_stem.get(stem, 0)
            matched_count += stem in masks_by_stem
        for stem in table_index.undivided_stems[index] - stems:
            word_mask |= masks_by_stem.get(stem, 0)
            matched_count += 2 * (stem in masks_by_stem)
        fraction = 1.0 if compound in masks_by_stem else min(1.0, matched_count / max(1, len(stems)))
        tokens = [token for token in table_index.header_words[index] if stem_word(token) not in masks_by_stem]
        masks = [_match_abbreviation(token, words) & ~word_mask for token in tokens]
        loose_fraction = min(1.0, fraction + sum(map(bool, masks)) / max(1, len(stems)))
        result[index] = HeaderLink(word_mask, fraction, reduce(or_, masks, 0), loose_fraction)
    for link in links:
        for span in link.find_spans(words) if link.cell is None else ():
            # The user's link replaces the words' own links.
            mask = build_span_mask(*span)
            result = [other if other.word_mask & ~mask else other._replace(word_mask=0, fraction=0) for other in result]
            result[link.column_index] = HeaderLink(result[link.column_index].word_mask | mask, 1.0, 0, 1.0)
    return result


def _match_abbreviation(token: str, words: Sequence[Word]) -> int:
    mask = 0
    for index, word in enumerate(words):
        if not word.is_stop_word:
            mask |= is_word_form(token, word.text) << index | match_acronym(token, words, index)
    return mask
