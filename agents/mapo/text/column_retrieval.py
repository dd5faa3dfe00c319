"""Selects the columns of a wide table that a question may be about."""

import math
from collections import Counter
from collections.abc import Sequence
from heapq import nlargest

import numpy as np

from agents.mapo.text.header_links import link_headers
from agents.mapo.text.table_index import TableIndex
from agents.mapo.text.tokenization import Word, list_word_indices
from agents.mapo.text.user_links import UserLink

# A table with more source columns than the first number is reduced to the second.
MAX_NARROW_COLUMNS, RETRIEVED_COLUMN_COUNT = 40, 24
# The leftmost columns usually identify the rows, and questions ask for them without naming them.
LEADING_COLUMN_COUNT = 3
ABBREVIATION_WEIGHT, CELL_WEIGHT = 0.4, 0.7


def retrieve_columns(
    table_index: TableIndex, words: Sequence[Word], similarity: np.ndarray, links: Sequence[UserLink]
) -> TableIndex:
    """`similarity` has a cosine for each source column. A word counts for less the more columns it matches."""
    weights: list[dict[int, float]] = [{} for _ in table_index.headers]
    for column_index, cells in table_index.cell_index_by_column.items():
        for index, word in enumerate(words):
            if not (word.is_stop_word or word.text.isdecimal()) and f" {word.text} " in cells.search_text:
                weights[table_index.columns[column_index].index][index] = CELL_WEIGHT
    for by_word, link in zip(weights, link_headers(table_index, words, links), strict=True):
        by_word |= dict.fromkeys(list_word_indices(link.abbreviation_mask), ABBREVIATION_WEIGHT)
        by_word |= dict.fromkeys(list_word_indices(link.word_mask), 1 + link.fraction)
    column_counts = Counter(index for by_word in weights for index in by_word)
    scores = [
        cosine + sum(weight / math.sqrt(column_counts[index]) for index, weight in by_word.items())
        for by_word, cosine in zip(weights, similarity.tolist(), strict=True)
    ]
    best = nlargest(RETRIEVED_COLUMN_COUNT - LEADING_COLUMN_COUNT, range(len(scores)), scores.__getitem__)
    linked = [link.column_index for link in links if any(link.find_spans(words))]
    return table_index.select_columns({*range(LEADING_COLUMN_COUNT), *best, *linked})
