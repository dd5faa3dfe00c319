"""Builds columns from a stream of rows."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain, groupby
from typing import cast

lazy import pyarrow as pa

from engine.tables.cells.arrow_buffers import to_strings
from engine.tables.cells.normalization import SEPARATOR
from engine.tables.limits import check_size
from engine.tables.model.columns import Column, DictionaryEncoder
from engine.tables.readers.row_blocks import RowBlock
lazy from engine.tables.model.arrow_columns import ArrowColumn, encode_repetitive_columns

# Small enough to stay in the CPU cache while rows are transposed into columns.
CHUNK_CELLS = 10_000
BATCH_BYTES = 250_000_000


def build_columns(header: Sequence[str], rows: Iterable[Sequence[str]], name: str) -> list[Column]:
    """Dictionary-encode `rows`, which takes four bytes per cell plus each distinct text once."""
    encoders = [DictionaryEncoder() for _ in header]
    for batch in _iterate_batches(rows, len(header), name):
        # One column at a time, so that its texts stay in the CPU cache. That halves the time.
        for encoder, chunks in zip(encoders, batch, strict=True):
            while chunks:
                encoder.add_texts(pickle.loads(chunks.pop(0)))
    return [Column(text.strip(), *encoders.pop(0).get_codes_and_values()) for text in header]


def build_arrow_columns(header: Sequence[str], rows: Iterable[list[str]], name: str) -> list[Column]:
    """Store `rows`, which may include RowBlocks, in Arrow arrays."""
    arrays: list[list[pa.Array]] = [[] for _ in header]
    row_count = 0
    for columns in _iterate_arrow_chunks(rows, len(header)):
        row_count += len(columns[0])
        check_size(name, row_count, len(header))
        for column_arrays, cells in zip(arrays, columns, strict=True):
            column_arrays += cells.chunks
    return encode_repetitive_columns(
        ArrowColumn(text.strip(), pa.chunked_array(arrays.pop(0), pa.string())) for text in header
    )


def _transpose_chunks(rows: Iterable[Sequence[str]], width: int) -> Iterator[list[tuple[str, ...]]]:
    for chunk in batched(rows, max(100, CHUNK_CELLS // width), strict=False):
        yield list(zip(*chunk, strict=True))


def _iterate_batches(rows: Iterable[Sequence[str]], width: int, name: str) -> Iterator[list[list[bytes]]]:
    """Yield batches of chunks by column. Chunks are pickled, since objects would take six times the memory."""
    row_count = batch_bytes = 0
    batch: list[list[bytes]] = [[] for _ in range(width)]
    for columns in _transpose_chunks(rows, width):
        row_count += len(columns[0])
        check_size(name, row_count, width)
        for chunks, cells in zip(batch, columns, strict=True):
            chunks.append(pickle.dumps(cells))
            batch_bytes += len(chunks[-1])
        if batch_bytes > BATCH_BYTES:
            yield batch
            batch, batch_bytes = [[] for _ in range(width)], 0
    yield batch


def _iterate_arrow_chunks(rows: Iterable[list[str]], width: int) -> Iterator[list[pa.ChunkedArray]]:
    for row_type, group in groupby(rows, type):
        if row_type is RowBlock:
            yield from (cast(RowBlock, block).table.columns for block in group)
            continue
        for columns in _transpose_chunks(group, width):
            if SEPARATOR in "".join(chain.from_iterable(columns)):
                columns = [tuple(cell.replace(SEPARATOR, "") for cell in cells) for cells in columns]
            yield [pa.chunked_array([to_strings(cells)]) for cells in columns]
