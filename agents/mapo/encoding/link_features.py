"""The relation of each entity and each column to each word of a question."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from agents.mapo.synthesis.problem import SynthesisProblem
from agents.mapo.text.abbreviations import compute_trigram_similarity, score_word_form
from agents.mapo.text.entities import COMPARISON_FILTERS, FILTER_CONTAINS, FILTER_EQUAL
from agents.mapo.text.tokenization import unpack_word_masks

# Of the softmax over columns that is applied to a word's similarities.
SIMILARITY_INVERSE_TEMPERATURE = 12.0
# The similarity of unrelated words.
BASELINE_SIMILARITY = 0.2


class LinkFeature(IntEnum):
    """Indices in the last axis. Weights are stored by them, so new ones are appended."""

    # Followed by the word before the entity, the two before that, and the word after it.
    ENTITY_WORD = 0
    HEADER_STEM = 4
    HEADER_FRACTION = 5
    HEADER_WORD = 6
    CELL_WORD = 7
    CELL_PART = 8
    COMPARABLE_WORD = 9
    # Of the word in its context to the header and then to the cells, each static and then contextual.
    CONTEXT_SIMILARITY = 10
    # The softmax over columns of the similarities to the header, and then to the cells.
    CONTEXT_SOFTMAX = 14
    ABBREVIATION = 16
    TRIGRAM_SIMILARITY = 17
    # Of the word on its own.
    HEADER_SIMILARITY = 18
    HEADER_SOFTMAX = 19
    # The word is in this header, and the question covers no other header with that word more completely.
    BEST_HEADER = 20
    # The question has the whole header as the table spells it.
    VERBATIM_HEADER = 21
    SAMPLE_SIMILARITY = 22
    CODED_STRENGTH = 23
    # As HEADER_FRACTION and BEST_HEADER, with abbreviations counted as matches.
    LOOSE_FRACTION = 24
    BEST_LOOSE_HEADER = 25
    ABBREVIATION_SCORE = 26
    # The word and an adjacent one are both in this header.
    HEADER_PHRASE = 27
    # For a word that spells no header or cell: its similarity to the header, and to the closest word of the header.
    FREE_HEADER_SIMILARITY = 28
    FREE_WORD_SIMILARITY = 29


LINK_FEATURE_COUNT = max(LinkFeature) + 1
NEIGHBOR_FEATURES = [1, 2, 3]
_HEADER_FEATURES = [4, 5, 6, 10, 11, *range(LinkFeature.ABBREVIATION, LinkFeature.SAMPLE_SIMILARITY)]
_HEADER_FEATURES += range(LinkFeature.LOOSE_FRACTION, LINK_FEATURE_COUNT)


def _compute_column_softmax(similarity: np.ndarray) -> np.ndarray:
    exponentials = np.exp(SIMILARITY_INVERSE_TEMPERATURE * similarity)
    return exponentials / exponentials.sum(0)


def build_link_features(
    problem: SynthesisProblem,
    word_vectors: np.ndarray,
    column_vectors: np.ndarray,
    header_word_vectors: Sequence[np.ndarray],
    sources: np.ndarray,
) -> np.ndarray:
    """Return (entities + typed columns, words, features). `sources` has each typed column's row of `column_vectors`."""
    entities, word_count, all_rows = problem.entities, len(problem.words), problem.table_index.all_rows.rows
    source_links = _build_source_links(problem, word_vectors, column_vectors)
    _add_loose_links(source_links, problem, word_vectors[:, 0], header_word_vectors)
    column_links = source_links[sources]
    entity_links = np.zeros((len(entities), word_count, LINK_FEATURE_COUNT), np.float32)
    masks = [entity.word_mask for entity in entities]
    windows = [(mask, mask >> 1 & ~mask, (mask >> 2 | mask >> 3) & ~mask, mask << 1 & ~mask) for mask in masks]
    for offset in range(4):
        entity_links[..., offset] = unpack_word_masks([window[offset] for window in windows], word_count)
    for entity, links in zip(entities, entity_links, strict=True):
        is_entity_word = links[:, LinkFeature.ENTITY_WORD] > 0
        if link := entity.coded_link:
            links[:, _HEADER_FEATURES] = column_links[link.column_index][:, _HEADER_FEATURES]
            links[is_entity_word, LinkFeature.CODED_STRENGTH] = link.strength
            strengths = column_links[link.column_index, :, LinkFeature.CODED_STRENGTH]
            np.maximum(strengths, is_entity_word * link.strength, out=strengths)
            # A candidate's words are less certain than those of a mention.
            links[:, : LinkFeature.HEADER_STEM] *= min(1.0, max(0.0, link.strength))
            continue
        for feature, function in enumerate(
            (FILTER_EQUAL, FILTER_CONTAINS, COMPARISON_FILTERS[0]), LinkFeature.CELL_WORD
        ):
            for index, column_filter in entity.filters.get(function, {}).items():
                column_links[index, is_entity_word, feature] = column_filter.matching_rows not in (0, all_rows)
    return np.concatenate([entity_links, column_links])


def _add_loose_links(
    links: np.ndarray, problem: SynthesisProblem, word_vectors: np.ndarray, header_word_vectors: Sequence[np.ndarray]
) -> None:
    """Fill the features from LOOSE_FRACTION on in `links`, which has a row for each source column."""
    words, table_index = problem.words, problem.table_index
    is_spelled, is_abbreviated = links[..., LinkFeature.HEADER_STEM], links[..., LinkFeature.ABBREVIATION]
    is_linked = np.maximum(is_spelled, is_abbreviated)
    fractions = np.array([problem.header_links[index].loose_fraction for index in table_index.source_indices])
    links[..., LinkFeature.LOOSE_FRACTION] = covered = is_linked * fractions[:, None]
    ranks = covered + is_spelled / 10 + is_linked * is_linked.sum(1, keepdims=True) / 100
    links[..., LinkFeature.BEST_LOOSE_HEADER] = is_linked * (ranks == ranks.max(0))
    for row, position in zip(*is_abbreviated.nonzero(), strict=True):
        tokens = table_index.header_words[table_index.source_indices[row]]
        scores = (score_word_form(token, words[position].text) for token in tokens)
        links[row, position, LinkFeature.ABBREVIATION_SCORE] = max(scores)
    padded = np.pad(is_linked, ((0, 0), (1, 1)))
    links[..., LinkFeature.HEADER_PHRASE] = is_linked * np.maximum(padded[:, :-2], padded[:, 2:])
    is_free = 1 - unpack_word_masks([problem.spelled_word_mask], len(words))[0]
    is_free *= np.array([not word.is_stop_word for word in words], np.uint8)
    links[..., LinkFeature.FREE_HEADER_SIMILARITY] = is_free * links[..., LinkFeature.HEADER_SIMILARITY]
    by_word = np.array([(vectors.astype(np.float32) @ word_vectors.T).max(0) for vectors in header_word_vectors])
    links[..., LinkFeature.FREE_WORD_SIMILARITY] = is_free * 2 * by_word.clip(0)


def _build_source_links(problem: SynthesisProblem, word_vectors: np.ndarray, column_vectors: np.ndarray) -> np.ndarray:
    words, table_index, indices = problem.words, problem.table_index, problem.table_index.source_indices
    links = np.zeros((len(indices), len(words), LINK_FEATURE_COUNT), np.float32)
    masks, fractions, abbreviation_masks, _ = zip(*(problem.header_links[index] for index in indices), strict=True)
    in_header = unpack_word_masks(masks, len(words))
    covered = in_header * np.array(fractions)[:, None]
    links[..., LinkFeature.HEADER_STEM], links[..., LinkFeature.HEADER_FRACTION] = in_header, covered
    # "First name" covers both Name and First Name, and is the longer match of the second.
    ranks = covered + in_header * in_header.sum(1, keepdims=True) / 100
    links[..., LinkFeature.BEST_HEADER] = in_header * (ranks == ranks.max(0))
    links[..., LinkFeature.ABBREVIATION] = unpack_word_masks(abbreviation_masks, len(words))
    is_verbatim = [table_index.table.columns[index].header in problem.question for index in indices]
    links[..., LinkFeature.VERBATIM_HEADER] = in_header * np.array(is_verbatim)[:, None]
    headers = [table_index.header_words[index] for index in indices]
    links[..., LinkFeature.HEADER_WORD] = [[word.text in header for word in words] for header in headers]
    for position, word in enumerate(words):
        if not word.is_stop_word:
            links[:, position, LinkFeature.TRIGRAM_SIMILARITY] = [
                max([0.0, *(compute_trigram_similarity(token, word.text) for token in header)]) for header in headers
            ]
    similarity = np.einsum("cpvw,tvw->ctpv", column_vectors, word_vectors).reshape(len(indices), len(words), 4)
    links[..., LinkFeature.CONTEXT_SIMILARITY : LinkFeature.CONTEXT_SOFTMAX] = 2 * similarity
    mean_similarity = (similarity[..., ::2] + similarity[..., 1::2]) / 2
    links[..., LinkFeature.CONTEXT_SOFTMAX : LinkFeature.ABBREVIATION] = _compute_column_softmax(mean_similarity)
    if problem.similarities:
        by_header = np.array([problem.similarities.headers[index] for index in indices])
        by_sample = np.array([problem.similarities.samples[index] for index in indices])
        links[..., LinkFeature.HEADER_SIMILARITY] = 2 * (by_header - BASELINE_SIMILARITY).clip(0)
        links[..., LinkFeature.HEADER_SOFTMAX] = _compute_column_softmax(by_header) * (by_header > 0)
        links[..., LinkFeature.SAMPLE_SIMILARITY] = 2 * (by_sample - BASELINE_SIMILARITY).clip(0)
    return links
