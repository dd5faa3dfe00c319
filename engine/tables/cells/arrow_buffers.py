"""Conversions between Arrow arrays and Python or numpy objects, through their buffers.

`pa.array`, `to_numpy` and a Python scalar as an operand each import pandas where it is installed, which takes as long
as loading 50 MB. No array here may have nulls.
"""

from collections.abc import Sequence

import numpy as np
lazy import pyarrow as pa

from engine.chunks import iterate_chunks


def build_strings(data: bytes | bytearray, offsets: np.ndarray | Sequence[int]) -> pa.StringArray:
    """Return the texts between consecutive `offsets` of the UTF-8 `data`, which is neither copied nor validated."""
    buffers = [None, pa.py_buffer(np.asarray(offsets, np.int32)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def to_strings(texts: Sequence[str]) -> pa.StringArray:
    joined = "".join(texts)
    byte_counts = np.fromiter(map(len, texts if joined.isascii() else map(str.encode, texts)), np.int32, len(texts))
    return build_strings(joined.encode(), np.append(0, byte_counts.cumsum()))


def to_chunked_strings(texts: Sequence[str]) -> pa.ChunkedArray:
    return pa.chunked_array(list(map(to_strings, iterate_chunks(texts))), pa.string())


def to_list(texts: pa.Array) -> list[str]:
    result: list[str] = []
    for indices in iterate_chunks(range(len(texts))):
        result += texts.slice(indices[0], len(indices)).to_pylist()
    return result


def from_numpy(values: np.ndarray) -> pa.Array:
    """`values` are numbers or Booleans."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(data)])


def to_numpy(values: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """`values` are numbers or Booleans. The result may share their memory."""
    if not len(values):
        return np.empty(0, values.type.to_pandas_dtype())
    if isinstance(values, pa.ChunkedArray):
        values = pa.concat_arrays(values.chunks)
    start, stop = values.offset, values.offset + len(values)
    if pa.types.is_boolean(values.type):
        bits = np.unpackbits(np.frombuffer(values.buffers()[1], np.uint8), count=stop, bitorder="little")
        return bits[start:].view(bool)
    return np.frombuffer(values.buffers()[1], values.type.to_pandas_dtype(), stop)[start:]


def get_string_buffers(texts: pa.StringArray) -> tuple[np.ndarray, np.ndarray]:
    """Return the bytes of `texts`, and the offset in them of each text and of the end."""
    _, offset_buffer, data = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, texts.offset + len(texts) + 1)[texts.offset :]
    characters = np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]
    return characters, offsets - offsets[0] if offsets[0] else offsets
