"""Converts a problem to the input arrays of the network."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from agents.mapo.encoding.column_features import COLUMN_FEATURE_COUNT, ColumnEncoder
from agents.mapo.encoding.link_features import build_link_features
from agents.mapo.encoding.text_encoder import EncoderOutput, TextEncoder, normalize_vectors, pool_tokens
from agents.mapo.synthesis.problem import SynthesisProblem
from agents.mapo.text.coded_values import CodeKind
from agents.mapo.text.entities import FILTER_CONTAINS, FILTER_EQUAL, Entity
from agents.mapo.text.mentions import MatchQuality
from agents.mapo.text.tokenization import find_quoted_spans

MAX_QUESTION_TOKENS = 256
# A word also has one feature for each word class of the vocabulary.
BASE_WORD_FEATURE_COUNT, ENTITY_FEATURE_COUNT, QUESTION_SIMILARITY_COUNT = 17, 25, 4
SLOT_FEATURE_COUNT = ENTITY_FEATURE_COUNT + COLUMN_FEATURE_COUNT + QUESTION_SIMILARITY_COUNT
# The word features that relate a word to the table's title.
TITLE_FEATURE_SLICE = slice(3, 5)
MAX_SMALL_INTEGER = 20
_SENTENCE_END = re.compile(r"(?<=\w\w\w)[.?!]\s|\?\W")


class EncoderInputs(NamedTuple):
    word_vectors: np.ndarray
    word_features: np.ndarray
    # Slots are the entities, then the typed columns.
    slot_features: np.ndarray
    # The relation of each slot to each word: (slots, words, LINK_FEATURE_COUNT).
    link_features: np.ndarray
    # The contextual vectors of each source column's header and cells, and each slot's row of them, or -1.
    column_vectors: Sequence[np.ndarray]
    slot_column_indices: np.ndarray
    # For each word, whether the text encoder represents it with few tokens, as it does an English word.
    is_in_vocabulary: np.ndarray
    # Each token's id in the text encoder, and the index of its word or -1.
    tokens: np.ndarray


def _compute_entity_features(problem: SynthesisProblem, index: int, entity: Entity) -> list[float]:
    quantity, row_count = entity.quantity, max(1, problem.table_index.table.length)
    filters, link = entity.list_matching_filters(), entity.coded_link
    min_match_count = min((column_filter.matching_rows.bit_count() for column_filter in filters), default=0)
    overlapping_masks = [
        other.word_mask
        for other in problem.entities
        if other is not entity and other.word_mask & entity.word_mask and not other.coded_link
    ]
    return [
        1,
        problem.entity_scores[index] / 2,
        entity.is_list,
        FILTER_EQUAL in entity.filters,
        FILTER_CONTAINS in entity.filters,
        quantity is not None,
        bool(quantity and quantity.is_numeral),
        bool(quantity and quantity.date),
        max((column_filter.match_quality for column_filter in filters), default=MatchQuality.EXACT) / 2 - 1,
        min_match_count == 1,
        min_match_count / row_count,
        any(words & entity.word_mask == entity.word_mask for words in overlapping_masks),
        bool(problem.any_header_word_mask & entity.word_mask),
        min(len(filters), 4) / 4,
        *(bool(link and link.kind is kind) for kind in CodeKind),
        link.similarity if link else 0,
        bool(link and len(link.text) == 1),
        bool(entity.texts),
        bool(quantity and quantity.number and quantity.number.items[0] in range(1, MAX_SMALL_INTEGER + 1)),
        bool(entity.bound_filters),
        bool(quantity and (quantity.literal or quantity.converted_values)),
        entity.word_mask.bit_count() > 1,
    ]


def build_encoder_inputs(
    problems: Sequence[SynthesisProblem], columns: ColumnEncoder, encoder: TextEncoder
) -> list[EncoderInputs]:
    """All `problems` must be on the table that `columns` encodes."""
    texts = [_split_segments(problem) for problem in problems]
    return [
        _build_inputs(problem, columns, output)
        for problem, output in zip(problems, encoder.encode_texts(texts, MAX_QUESTION_TOKENS), strict=True)
    ]


def _split_segments(problem: SynthesisProblem) -> list[str]:
    """Return the gap before each word and the word, then "?", so that omitting the question mark changes nothing."""
    edges = [0, *(edge for word in problem.words for edge in (word.start, word.end))]
    return [*(problem.question[start:end] for start, end in pairwise(edges)), "?"]


def _compute_word_features(problem: SynthesisProblem) -> list[list[float]]:
    question, quoted_spans, features = problem.question, find_quoted_spans(problem.question), []
    gaps = _split_segments(problem)[:-1:2]
    first_sentence_length = len(_SENTENCE_END.split(question, 1)[0])
    for index, (word, gap) in enumerate(zip(problem.words, gaps, strict=True)):
        features.append(
            [
                word.is_stop_word,
                word.text[0].isdecimal(),
                index == 0,
                problem.title_word_mask >> index & 1,
                problem.similarities.title[index] if problem.similarities else 0,
                index > 0 and question[word.start].isupper(),
                any(word.start in span for span in quoted_spans),
                *(any(symbol in gap for symbol in symbols) for symbols in (">≥", "<≤", "=≥≤", ",;?")),
                question[word.end : word.end + 1] == "+",
                question[word.end : word.end + 1] == "%" or "%" in gap,
                question.count("(", 0, word.start) > question.count(")", 0, word.start),
                word.start >= first_sentence_length,
                any(symbol in gap for symbol in "*/+"),
                gap in ("-", "_"),
                *map(word.matches_cues, problem.vocabulary.word_classes.values()),
            ]
        )
    return features


def _build_inputs(problem: SynthesisProblem, columns: ColumnEncoder, output: EncoderOutput) -> EncoderInputs:
    words, entities, table_index = problem.words, problem.entities, problem.table_index
    word_tokens = output.tokens[:, 1] == 2 * np.arange(len(words))[:, None] + 1
    vectors = normalize_vectors(np.tensordot(word_tokens.astype(np.float32), output.vectors, 1))
    summaries = [columns.get_vectors(index).summary for index in table_index.source_indices]
    column_vectors = np.array(summaries, np.float32)
    sources = np.searchsorted(table_index.source_indices, [column.index for column in table_index.columns])
    header_words = [columns.get_vectors(index).header_words for index in table_index.source_indices]
    links = build_link_features(problem, vectors, column_vectors, header_words, sources)

    slots = np.zeros((len(links), SLOT_FEATURE_COUNT), np.float32)
    entity_slots, column_slots = slots[: len(entities)], slots[len(entities) :]
    for index, entity in enumerate(entities):
        entity_slots[index, :ENTITY_FEATURE_COUNT] = _compute_entity_features(problem, index, entity)
    column_slots[:, ENTITY_FEATURE_COUNT:-QUESTION_SIMILARITY_COUNT] = list(
        map(columns.get_features, table_index.columns)
    )
    question_similarity = (column_vectors * pool_tokens(output)).sum(-1).reshape(-1, QUESTION_SIMILARITY_COUNT)
    column_slots[:, -QUESTION_SIMILARITY_COUNT:] = 2 * question_similarity[sources]
    entity_sources = [sources[entity.coded_link.column_index] if entity.coded_link else -1 for entity in entities]
    max_token_counts = np.array([1 + len(word.text) // 7 for word in words])
    return EncoderInputs(
        vectors.reshape(len(words), -1).astype(np.float16),
        np.array(_compute_word_features(problem), np.float16),
        slots.astype(np.float16),
        links.astype(np.float16),
        [summary[:, 1] for summary in summaries],
        np.array([*entity_sources, *sources]),
        (word_tokens.sum(1) <= max_token_counts) & [word.text.isascii() for word in words],
        np.stack([output.tokens[:, 0], np.where(word_tokens.any(0), word_tokens.argmax(0), -1)], 1),
    )
