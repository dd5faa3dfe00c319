"""Cell text for the typed values of JSON, SQLite and data frames, in forms that can be read in only one way."""

import json
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from engine.tables.model.columns import Column, DictionaryEncoder, StoredNumber
from engine.tables.readers.workbooks import format_cell

# Longer binary values are cut off, since they are images or files.
MAX_HEX_BYTES = 64


class ValueEncoder:
    """Builds a column from chunks of Python values."""

    def __init__(self, null_count: int = 0) -> None:
        """The column starts with `null_count` empty cells."""
        self._encoder = DictionaryEncoder()
        self._encoder.add_texts([""] * null_count)
        self._types: set[type] = set()
        self.character_count = 0

    def add_values(self, values: Sequence[Any]) -> None:
        self._types |= (types := set(map(type, values)))
        # Most chunks have one type, and so need no test of each value.
        if types == {str} and "".join(values).isascii():
            texts = values
        else:
            texts = list(map(_format_number if types <= {int, float} else format_value, values))
        self._encoder.add_texts(texts)
        self.character_count += sum(map(len, texts))

    def build_column(self, header: str) -> Column:
        column = Column(format_value(header).strip(), *self._encoder.get_codes_and_values())
        types = self._types - {type(None)}
        column.is_text_only = bool(types) and types <= {list, tuple, dict, bytes, np.ndarray}
        return column


def encode_values(header: str, chunks: Iterable[Sequence[object]]) -> Column:
    encoder = ValueEncoder()
    for chunk in chunks:
        encoder.add_values(chunk)
    return encoder.build_column(header)


def format_value(value: object) -> str:
    match value:
        case str():
            # JSON can escape a lone surrogate, which cannot be printed or saved.
            return value if value.isascii() else value.encode(errors="replace").decode()
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case int() | float():
            return _format_number(value)
        case Decimal():
            return StoredNumber(value) if value.is_finite() else _format_number(float(value))
        case bytes():
            return _format_bytes(value)
        case list() | tuple() | dict():
            return format_value(json.dumps(value, ensure_ascii=False, default=_convert_item))
        case np.ndarray() | np.generic():
            return format_value(value.tolist())
    return format_cell(value)


def _format_number(number: float) -> str:
    """NaN is an empty cell, and a number beyond the range of a float is text."""
    if abs(number) <= sys.float_info.max:
        return StoredNumber(str(number).removesuffix(".0"))
    return str(number).replace("nan", "")


def _convert_item(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else format_value(value)


def _format_bytes(value: bytes) -> str:
    """Return `value` as text if it is printable UTF-8, as in older Parquet files, and in hexadecimal if not."""
    if (text := value.decode(errors="surrogateescape")).isprintable():
        return text
    return f"0x{value[:MAX_HEX_BYTES].hex()}" + "…" * (len(value) > MAX_HEX_BYTES)


def flatten_record(record: dict[str, Any]) -> dict[str, Any]:
    """Return `record` with each nested object replaced by its fields, under keys such as "address.city"."""
    if dict not in map(type, record.values()):
        return record
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if not isinstance(value, dict):
            flat[key] = value
            continue
        for field, item in flatten_record(value).items():
            path = f"{key}.{field}"
            while path in record or path in flat:
                path += "_"
            flat[path] = item
    return flat
