"""Columns whose cells are in Arrow arrays."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.tables.cells.arrow_buffers import from_numpy, to_list, to_numpy, to_strings
from engine.tables.cells.arrow_texts import encode_texts, find_texts_with_word, get_blank_mask
from engine.tables.model.columns import Column

# A column stays in Arrow if its first SAMPLE_ROW_COUNT rows have more than MAX_ENCODED_TEXTS distinct texts.
SAMPLE_ROW_COUNT, MAX_ENCODED_TEXTS = 10_000, 2_000
THREAD_COUNT = min(8, os.process_cpu_count() or 1)


class ArrowColumn(Column):
    """A column of many distinct texts. It is dictionary-encoded on first use of `codes` or `raw_texts`."""

    has_distinct_texts = True

    def __init__(self, header: str, cells: pa.ChunkedArray, is_numeric: bool = False) -> None:
        """`cells` has no null and no NUL character. If `is_numeric`, they are stored numbers."""
        self.header, self._cells, self._is_numeric = header, cells, is_numeric

    @cached_property
    def _encoding(self) -> tuple[np.ndarray, list[str]]:
        codes, texts = encode_texts(self._cells)
        if not (trimmed := pc.utf8_trim_whitespace(texts)).equals(texts):
            trimmed_codes, texts = encode_texts(pa.chunked_array([trimmed]))
            codes = trimmed_codes[codes]
        return codes, to_list(texts)

    @cached_property
    def codes(self) -> np.ndarray:  # type: ignore[override]
        return self._encoding[0]

    @cached_property
    def raw_texts(self) -> list[str]:  # type: ignore[override]
        return self._encoding[1]

    @cached_property
    def stored_number_indices(self) -> list[int]:  # type: ignore[override]
        # An empty cell and "inf" end in no digit.
        return [index for index, text in enumerate(self.raw_texts) if text[-1:].isdigit()] if self._is_numeric else []

    @cached_property
    def _first_texts(self) -> pa.Array:
        return pc.utf8_trim_whitespace(self._cells[:SAMPLE_ROW_COUNT]).unique()

    @property
    def row_count(self) -> int:
        return len(self._cells)

    def get_cell(self, row: int) -> str:
        return super().get_cell(row) if "_encoding" in vars(self) else self._cells[int(row)].as_py().strip()

    def get_first_texts(self, count: int) -> list[str]:
        return self._first_texts[:count].to_pylist() if count <= len(self._first_texts) else self.raw_texts[:count]

    def has_more_texts_than(self, count: int) -> bool:
        return len(self._first_texts) > count or super().has_more_texts_than(count)

    def get_blank_mask(self) -> np.ndarray:
        return get_blank_mask(self._cells)

    def compare_adjacent_rows(self) -> np.ndarray:
        return to_numpy(pc.equal(self._cells[1:], self._cells[:-1]))

    def find_rows(self, select_texts: Callable[[Sequence[str]], Iterable[int]], word_pattern: str) -> np.ndarray:
        texts = find_texts_with_word(self._cells, word_pattern)
        if not (selected := [texts[index] for index in select_texts(texts)]):
            return np.empty(0, int)
        return np.flatnonzero(to_numpy(pc.is_in(self._cells, to_strings(selected))))

    def take_rows(self, order: np.ndarray) -> Column:
        column = ArrowColumn(self.header, self._cells.take(from_numpy(order)), self._is_numeric)
        column.is_text_only = self.is_text_only
        return column

    def encode_if_repetitive(self) -> Column:
        """Return a plain Column if there are few distinct texts, since its codes take less memory than the cells."""
        if len(self._first_texts) > MAX_ENCODED_TEXTS:
            return self
        column = Column(self.header, self.codes, self.raw_texts)
        column.stored_number_indices, column.is_text_only = self.stored_number_indices, self.is_text_only
        return column


def encode_repetitive_columns(columns: Iterable[ArrowColumn]) -> list[Column]:
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        return list(pool.map(ArrowColumn.encode_if_repetitive, columns))
