"""Cell text for typed values in Arrow arrays, the same as `typed_values` gives for Python values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.tables.cells.arrow_buffers import from_numpy, get_string_buffers, to_list, to_strings
from engine.tables.cells.normalization import SEPARATOR
from engine.tables.cells.numbers import MAX_EXACT_INTEGER
from engine.tables.model.arrow_columns import ArrowColumn
from engine.tables.model.columns import Column, StoredNumber
from engine.tables.readers.typed_values import ValueEncoder, format_value

# Arrow and Python write the floats of this magnitude alike. Beyond it they start to use exponents at different points.
MIN_PLAIN_FLOAT, MAX_PLAIN_FLOAT = 1e-4, 1e10


def format_floats(numbers: np.ndarray) -> pa.StringArray:
    """NaN gives an empty text."""
    texts = from_numpy(numbers).cast(pa.string())
    magnitudes = np.abs(numbers).astype(float)
    is_other = (numbers != 0) & ~((magnitudes > MIN_PLAIN_FLOAT) & (magnitudes < MAX_PLAIN_FLOAT))
    if not is_other.any():
        return texts
    mask = from_numpy(is_other)
    distinct = texts.filter(mask).dictionary_encode()
    # Going through Arrow's text, a float32 gains no digits.
    replacements = to_strings([format_value(float(text)) for text in to_list(distinct.dictionary)])
    return pc.replace_with_mask(texts, mask, replacements.take(distinct.indices))


def remove_nul_characters(texts: pa.StringArray) -> pa.StringArray:
    return texts if get_string_buffers(texts)[0].all() else pc.replace_substring(texts, SEPARATOR, "")


class ArrowValueEncoder(ValueEncoder):
    """Keeps a long column in Arrow, for as long as its values are all texts or all numbers."""

    def __init__(self, null_count: int = 0) -> None:
        super().__init__()
        # None once the values have moved to the base class.
        self._chunks: list[pa.StringArray] | None = [to_strings([""] * null_count)]
        self._is_numeric: bool | None = None

    def add_values(self, values: Sequence[Any]) -> None:
        if self._chunks is not None:
            if (texts := self._format_values(values)) is not None:
                self._chunks.append(texts)
                self.character_count += len(get_string_buffers(texts)[0])
                return
            self._move_to_base(self._chunks)
        super().add_values(values)

    def _format_values(self, values: Sequence[Any]) -> pa.StringArray | None:
        """Return None if `values` do not suit Arrow or this column."""
        all_types = set(map(type, values))
        if not (types := all_types - {type(None)}):
            return to_strings([""] * len(values))
        is_numeric = types <= {int, float}
        if not (is_numeric or types == {str}) or self._is_numeric not in (None, is_numeric):
            return None
        try:
            texts = _format_numbers(values, all_types) if is_numeric else _convert_texts(values, all_types)
        except OverflowError, UnicodeEncodeError:
            return None
        self._is_numeric = is_numeric
        return texts

    def _move_to_base(self, chunks: list[pa.StringArray]) -> None:
        self._chunks, self.character_count = None, 0
        for texts in map(to_list, chunks):
            if self._is_numeric:
                texts = [StoredNumber(text) if text[-1:].isdigit() else text for text in texts]
            super().add_values([text or None for text in texts])

    def build_column(self, header: str) -> Column:
        if self._chunks is None:
            return super().build_column(header)
        cells = pa.chunked_array([pa.concat_arrays(self._chunks)])
        self._chunks.clear()
        return ArrowColumn(format_value(header).strip(), cells, bool(self._is_numeric)).encode_if_repetitive()


def _format_numbers(values: Sequence[float | None], types: set[type]) -> pa.StringArray:
    if types == {int}:
        return from_numpy(np.fromiter(values, np.int64, len(values))).cast(pa.string())
    numbers = np.array(values, float)
    if int in types and (np.abs(numbers) >= MAX_EXACT_INTEGER).any():
        return to_strings(list(map(format_value, values)))
    return format_floats(numbers)


def _convert_texts(values: Sequence[Any], types: set[type]) -> pa.StringArray:
    return remove_nul_characters(to_strings(values if types == {str} else [value or "" for value in values]))
