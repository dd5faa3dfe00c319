"""Candidate links from words to cells that are spelled differently. The network decides which are meant."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from agents.mapo.text.abbreviations import is_word_form, match_acronym
from agents.mapo.text.header_links import HeaderLink
from agents.mapo.text.table_index import CellIndex, TableIndex
from agents.mapo.text.tokenization import OPERATOR_WORDS, Word, build_span_mask, list_word_indices, stem_word

MIN_CELL_SIMILARITY = 0.5
MAX_LINKS_PER_WORD, MAX_CELL_LINKS = 3, 8
# Beyond those whose header the question spells.
MAX_SIMILAR_FLAG_COLUMNS = 3
# Added to the similarity of a code, for ranking. A single letter matches many words by chance.
CODE_BONUS, INITIAL_BONUS = 0.5, 0.25
# The encoder compares single words only, so links from several words have these similarities.
PHRASE_SIMILARITY, ACRONYM_SIMILARITY = 0.9, 0.5
MIN_ACRONYM_LENGTH = 3


class WordSimilarities(NamedTuple):
    """Cosine similarities of each word of a question, encoded on its own. They are 0 for a stop word."""

    # By source column: (words) for the header and for the first cells, and (category texts, words).
    headers: dict[int, np.ndarray]
    samples: dict[int, np.ndarray]
    categories: dict[int, np.ndarray]
    title: np.ndarray


class CodeKind(IntEnum):
    # The words name a column of flags, as "smokers" and "non-smokers" name Smoker.
    TRUE_FLAG = 0
    FALSE_FLAG = 1
    # Sun for "Sunday", or United States for "US".
    ABBREVIATION = 2
    # Female for "women".
    SYNONYM = 3


class CodedLink(NamedTuple):
    word_mask: int
    # In `TableIndex.columns`.
    column_index: int
    text: str
    kind: CodeKind
    # Of the words to the cell or, for a flag, to the header. It is 1 for a header that the question spells.
    similarity: float

    @property
    def is_flag(self) -> bool:
        return self.kind in (CodeKind.TRUE_FLAG, CodeKind.FALSE_FLAG)

    @property
    def strength(self) -> float:
        bonus = INITIAL_BONUS if len(self.text) == 1 else CODE_BONUS
        return self.similarity + bonus * (self.kind is CodeKind.ABBREVIATION)


def find_coded_links(
    table_index: TableIndex,
    words: Sequence[Word],
    header_links: Sequence[HeaderLink],
    similarities: WordSimilarities,
    title_mask: int,
    matched_mask: int,
) -> list[CodedLink]:
    """`matched_mask` has the words that are already the whole of a cell or a quantity."""
    matched_mask |= title_mask
    for link in header_links:
        matched_mask |= link.word_mask
    free_indices = [
        index
        for index, word in enumerate(words)
        if not (matched_mask >> index & 1 or word.is_stop_word or word.text in OPERATOR_WORDS) and word.text.isalpha()
    ]
    best_by_cell: dict[tuple[int, str], CodedLink] = {}
    for column_index, cells in table_index.cell_index_by_column.items():
        similarity = similarities.categories[table_index.columns[column_index].index]
        for candidate in (
            *_iterate_cell_links(cells, column_index, words, free_indices, similarity),
            *_iterate_phrase_links(cells, column_index, words),
        ):
            key = column_index, candidate.text
            if key not in best_by_cell or candidate.strength > best_by_cell[key].strength:
                best_by_cell[key] = candidate
    links: list[CodedLink] = []
    for candidate in sorted(best_by_cell.values(), key=lambda link: -link.strength):
        if sum(link.word_mask == candidate.word_mask for link in links) < MAX_LINKS_PER_WORD:
            links.append(candidate)
    return [*links[:MAX_CELL_LINKS], *_find_flag_links(table_index, header_links, similarities, free_indices)]


def _iterate_cell_links(
    cells: CellIndex, column_index: int, words: Sequence[Word], free_indices: list[int], similarity: np.ndarray
) -> Iterator[CodedLink]:
    for index in free_indices:
        word = words[index].text
        by_text = dict(zip(cells.category_texts, similarity[:, index].tolist(), strict=True))
        for text, value in by_text.items():
            if value >= MIN_CELL_SIMILARITY:
                yield CodedLink(1 << index, column_index, text, CodeKind.SYNONYM, value)
        matches = [(text, 1 << index) for text in cells.texts_by_acronym.get(word, ())]
        for token, text in cells.codes_by_initial.get(word[0], ()):
            is_short_form = word.startswith(token) or is_word_form(token, word)
            matches.append((text, match_acronym(token, words, index) or is_short_form << index))
        for text, mask in matches:
            if mask:
                yield CodedLink(mask, column_index, text, CodeKind.ABBREVIATION, by_text.get(text, 0.0))


def _iterate_phrase_links(cells: CellIndex, column_index: int, words: Sequence[Word]) -> Iterator[CodedLink]:
    """Yield the cells that shorten a phrase word by word or by initials, even if its words match something else."""
    initials = "".join(word.text[:1] or " " for word in words)
    for tokens, text in cells.phrases:
        for match in re.finditer(re.escape("".join(token[0] for token in tokens)), initials):
            form_count = sum(
                token == word.text or is_word_form(token, word.text) or is_word_form(stem_word(word.text), token)
                for token, word in zip(tokens, words[match.start() : match.end()], strict=True)
            )
            if form_count >= max(1, len(tokens) - 1) and not words[match.end() - 1].is_stop_word:
                similarity = PHRASE_SIMILARITY * (form_count / len(tokens)) ** 2
                yield CodedLink(build_span_mask(*match.span()), column_index, text, CodeKind.ABBREVIATION, similarity)
    for text in cells.category_texts:
        if len(text) >= MIN_ACRONYM_LENGTH and (start := initials.find(text)) >= 0:
            end = start + len(text)
            if sum(word.is_stop_word for word in words[start:end]) <= 1 and not words[end - 1].is_stop_word:
                yield CodedLink(
                    build_span_mask(start, end), column_index, text, CodeKind.ABBREVIATION, ACRONYM_SIMILARITY
                )


def _find_flag_links(
    table_index: TableIndex, header_links: Sequence[HeaderLink], similarities: WordSimilarities, free_indices: list[int]
) -> Iterator[CodedLink]:
    # Each has the similarity, the mask of the words and the index of the column.
    spelled: list[tuple[float, int, int]] = []
    similar: list[tuple[float, int, int]] = []
    for column_index, cells in table_index.cell_index_by_column.items():
        if cells.flag_texts:
            source_index = table_index.columns[column_index].index
            link, similarity = header_links[source_index], similarities.headers[source_index]
            if link.word_mask:
                spelled.append((link.fraction, link.word_mask, column_index))
            elif indices := list_word_indices(link.abbreviation_mask) or free_indices:
                index = max(indices, key=similarity.__getitem__)
                (spelled if link.abbreviation_mask else similar).append((similarity[index], 1 << index, column_index))
    for value, mask, column_index in [*nlargest(MAX_CELL_LINKS, spelled), *nlargest(MAX_SIMILAR_FLAG_COLUMNS, similar)]:
        texts = table_index.cell_index_by_column[column_index].flag_texts
        for text, kind in zip(texts, (CodeKind.TRUE_FLAG, CodeKind.FALSE_FLAG), strict=True):
            yield CodedLink(mask, column_index, text, kind, float(value))
