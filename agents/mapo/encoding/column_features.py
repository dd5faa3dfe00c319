"""The features of a table's columns that do not depend on the question."""

from typing import Any, NamedTuple

import numpy as np

from agents.mapo.encoding.text_encoder import TextEncoder, pool_tokens
from agents.mapo.text.column_retrieval import MAX_NARROW_COLUMNS
from agents.mapo.text.table_index import MAX_CATEGORY_COUNT, MAX_SAMPLED_CELLS, TableIndex
from engine.tables.cells.dates import YEAR_RANGE
from engine.tables.model.columns import SUFFIX_TYPES, TypedColumn, ValueType

MAX_HEADER_TOKENS, MAX_CELL_TOKENS = 12, 16
COLUMN_FEATURE_COUNT = 26


class ColumnVectors(NamedTuple):
    """Unit vectors of one source column."""

    # (header or first cells, static or contextual, embedding size)
    summary: np.ndarray
    # Contextual: (category texts, embedding size).
    categories: np.ndarray
    # Static: (words of the header, embedding size).
    header_words: np.ndarray


class ColumnEncoder:
    """Encodes each column on first use, since a question reads few columns of a wide table."""

    def __init__(self, table_index: TableIndex, encoder: TextEncoder) -> None:
        self._table_index, self._encoder = table_index, encoder
        self.is_wide = len(table_index.headers) > MAX_NARROW_COLUMNS
        self._vectors: dict[int, ColumnVectors] = {}
        self._features: dict[TypedColumn, list[Any]] = {}
        self._typed_indices = {column: index for index, column in enumerate(table_index.columns)}
        self._name_columns = [
            table_index.columns[index].index
            for index in table_index.cell_index_by_column
            if _is_name_column(table_index, index)
        ]

    def get_vectors(self, source_index: int) -> ColumnVectors:
        if source_index not in self._vectors:
            # Rounding depends on which texts share a pass, so the groups are fixed.
            self._encode_columns([source_index] if self.is_wide else self._table_index.source_indices)
        return self._vectors[source_index]

    def get_features(self, column: TypedColumn) -> list[Any]:
        if column not in self._features:
            index = self._typed_indices[column]
            self._features[column] = _compute_column_features(self._table_index, index, self._name_columns)
        return self._features[column]

    def _encode_columns(self, source_indices: list[int]) -> None:
        table_index, encode_texts = self._table_index, self._encoder.encode_texts
        categories = [table_index.get_category_texts(index) for index in source_indices]
        texts = [
            *(table_index.headers[index][:200], *cells) for index, cells in zip(source_indices, categories, strict=True)
        ]
        outputs = iter(encode_texts([[text] for text in texts], MAX_HEADER_TOKENS))
        samples = [table_index.table.columns[index].raw_texts[:5] for index in source_indices]
        sample_texts = [[", ".join(cell[:30] for cell in cells if cell)] for cells in samples]
        for index, cells, sample in zip(
            source_indices, categories, encode_texts(sample_texts, MAX_CELL_TOKENS), strict=True
        ):
            vectors = np.array([pool_tokens(next(outputs)) for _ in range(1 + len(cells))], np.float16)
            summary = np.array([vectors[0], pool_tokens(sample)], np.float16)
            words = table_index.header_words[index][:MAX_HEADER_TOKENS] or [""]
            header_words = np.array(list(map(self._encoder.embed_statically, words)), np.float16)
            self._vectors[index] = ColumnVectors(summary, vectors[1:, 1].copy(), header_words)


def _is_name_column(table_index: TableIndex, index: int) -> bool:
    column = table_index.columns[index]
    starts_with_letter = [text[:1].isalpha() or text[:1] == '"' for text in column.texts[:MAX_SAMPLED_CELLS] if text]
    return (
        2 * sum(starts_with_letter) > len(starts_with_letter)
        and "date" not in table_index.table.get_column_format(column.index).typed_columns
    )


def _compute_column_features(table_index: TableIndex, index: int, name_columns: list[int]) -> list[Any]:
    column, table = table_index.columns[index], table_index.table
    typed_columns = table.get_column_format(column.index).typed_columns
    codes = column.codes[: table.length]
    codes = codes[codes >= 0]
    distinct_count, row_count = np.count_nonzero(np.bincount(codes)), max(1, len(codes))
    order_signs = np.sign(np.diff(codes)) if column.type is not ValueType.TEXT else np.zeros(0)
    numbers = column.numbers if column.type is ValueType.NUMBER else np.zeros(1)
    texts = typed_columns["str"].texts[:MAX_SAMPLED_CELLS]
    return [
        *(column.suffix == suffix for suffix in SUFFIX_TYPES),
        column.index == 0,
        column.index == len(table.columns) - 1,
        1 / (1 + column.index),
        column.index in name_columns,
        # The leftmost column of names is usually the table's subject.
        column.index in name_columns[:1],
        distinct_count / row_count,
        distinct_count == row_count,
        len(codes) / max(1, table.length),
        "num" in typed_columns,
        "num2" in typed_columns,
        column.index in table_index.full_date_indices,
        order_signs.sum() / (np.count_nonzero(order_signs) or 1),
        numbers[0] == 1 and np.all(np.diff(numbers) <= 2),
        YEAR_RANGE.start <= numbers[0] and numbers[-1] < YEAR_RANGE.stop,
        np.any(numbers % 1),
        min(1.5, np.log1p(np.abs(numbers).max()) / 10),
        min(1.5, np.log1p(np.mean([text.count(" ") for text in texts])) / 2),
        "" in texts,
        distinct_count <= 2,
        distinct_count <= min(MAX_CATEGORY_COUNT, row_count / 2),
        "id" in table_index.header_words[column.index],
        column.type is ValueType.NUMBER and set(numbers[:3].tolist()) == {0, 1},
    ]
