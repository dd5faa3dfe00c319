"""Columns from Parquet files and pandas data frames."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from engine.chunks import iterate_chunks
from engine.errors import InputError
from engine.tables.cells.arrow_buffers import from_numpy, to_numpy, to_strings
from engine.tables.limits import check_size
from engine.tables.model.arrow_columns import ArrowColumn
from engine.tables.model.columns import Column
from engine.tables.readers.arrow_values import format_floats, remove_nul_characters
from engine.tables.readers.typed_values import encode_values

BATCH_ROW_COUNT = 8192
INDEX_HEADER = "index"

# The name under which pandas saves an index that has none.
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")
_PERIOD_TYPE = re.compile(r"period\[([A-Za-z]+).*")
_NUMPY_UNITS = {"A": "Y", "Y": "Y", "M": "M", "D": "D", "h": "h", "min": "m", "s": "s"}
_TRAILING_ZEROS = r"\.0+([-+Z].*)?$"


def read_parquet(data: bytes, name: str) -> list[Column]:
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data), page_checksum_verification=True)
        metadata = file.metadata
        check_size(name, metadata.num_rows, metadata.num_columns)
        unpacked_name = f"{name}, unpacked,"
        group_sizes = (metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
        check_size(unpacked_name, byte_count=sum(group_sizes))
        # A repeated text is stored once, so the metadata can understate the size.
        batches, byte_count = [], 0
        for batch in file.iter_batches(BATCH_ROW_COUNT):
            batch.validate(full=True)
            batches.append(batch)
            check_size(unpacked_name, byte_count=(byte_count := byte_count + batch.nbytes))
        table = _format_periods(pa.Table.from_batches(batches, file.schema_arrow))
        return [
            column
            for header, values in zip(table.column_names, table.columns, strict=True)
            if not (_UNNAMED_INDEX.fullmatch(header) and pa.types.is_integer(values.type))
            for column in _convert_values(_UNNAMED_INDEX.sub(INDEX_HEADER, header), values)
        ]
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{name} is damaged or is not a Parquet file: {str(error).strip().rstrip('.')}.") from None


def _format_periods(table: pa.Table) -> pa.Table:
    """Return `table` with text for each column of pandas periods, which are stored as counts of them since 1970."""
    for entry in (table.schema.pandas_metadata or {}).get("columns", []):
        index = table.schema.get_field_index(str(entry.get("field_name")))
        if index >= 0 and (match := _PERIOD_TYPE.fullmatch(str(entry.get("numpy_type")))):
            ordinals = table.column(index).cast(pa.int64()).to_pylist()
            texts = {ordinal: _format_period(ordinal, match[1]) for ordinal in set(ordinals) - {None}}
            table = table.set_column(index, table.field(index).name, pa.array(map(texts.get, ordinals), pa.string()))
    return table


def _format_period(ordinal: int, frequency: str) -> str:
    if frequency == "Q":
        return f"{1970 + ordinal // 4}Q{ordinal % 4 + 1}"
    unit = _NUMPY_UNITS.get(frequency)
    return str(np.array(ordinal, f"datetime64[{unit}]")) if unit else f"{frequency} period {ordinal}"


def convert_data_frame(frame: Any, name: str) -> list[Column]:
    """The index of `frame` gives the first columns, unless it only numbers the rows."""
    check_size(name, *frame.shape)
    if frame.index.names != [None] or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    columns: list[Column] = []
    for label, series in frame.items():
        header = " ".join(map(str, label if isinstance(label, tuple) else [label]))
        try:
            values = pa.table([pa.array(series, from_pandas=True)], ["values"]).column(0)
        except pa.ArrowException, OverflowError:
            values = None
        if values is None or "extension<pandas" in str(values.type):
            # The column mixes types, or has periods or intervals, for which only pandas has a text.
            objects = series.astype(object).where(series.notna(), None).tolist()
            columns.append(encode_values(header, iterate_chunks(objects)))
        else:
            columns += _convert_values(header, values)
    return columns


def _convert_values(header: str, values: pa.ChunkedArray) -> Iterator[Column]:
    """Yield one column, or one for each field if `values` are records."""
    value_type = values.type
    if pa.types.is_struct(value_type):
        for field, field_values in zip(value_type, values.flatten(), strict=True):
            yield from _convert_values(f"{header}.{field.name}", field_values)
    elif pa.types.is_dictionary(value_type):
        decoded = [chunk.dictionary_decode() for chunk in values.chunks]
        yield from _convert_values(header, pa.chunked_array(decoded, value_type.value_type))
    elif (texts := _format_values(values)) is not None:
        is_numeric = pa.types.is_integer(value_type) or pa.types.is_floating(value_type)
        is_numeric = is_numeric or pa.types.is_decimal(value_type)
        yield ArrowColumn(header.strip(), texts.fill_null(to_strings([""])[0]), is_numeric).encode_if_repetitive()
    else:
        chunks = (values.slice(rows[0], len(rows)).to_pylist() for rows in iterate_chunks(range(len(values))))
        yield encode_values(header, chunks)


def _format_values(values: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Return the cell texts, or None if Arrow has no suitable text for the type of `values`."""
    value_type, types = values.type, pa.types
    if types.is_string(value_type) or types.is_large_string(value_type) or types.is_string_view(value_type):
        return pa.chunked_array(list(map(remove_nul_characters, values.cast(pa.string()).chunks)), pa.string())
    if types.is_floating(value_type):
        values = values.cast(pa.float32()) if types.is_float16(value_type) else values
        nan = from_numpy(np.array([np.nan], values.type.to_pandas_dtype()))[0]
        return pa.chunked_array([format_floats(to_numpy(values.fill_null(nan)))])
    if types.is_timestamp(value_type) or types.is_time(value_type):
        texts = pc.replace_substring_regex(values.cast(pa.string()), _TRAILING_ZEROS, r"\1")
        # pandas stores dates as timestamps at midnight.
        has_only_dates = pc.all(pc.ends_with(texts, " 00:00:00")).as_py()
        return pc.replace_substring(texts, " 00:00:00", "") if has_only_dates else texts
    has_plain_text = types.is_integer, types.is_decimal, types.is_boolean, types.is_date, types.is_null
    return values.cast(pa.string()) if any(test(value_type) for test in has_plain_text) else None
