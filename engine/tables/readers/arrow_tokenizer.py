"""Tokenizes large delimited text with Arrow, in segments and on several threads.

Arrow takes a segment only if it would split it exactly as the csv module does. Comments, ragged rows and stray quotes
leave their segment to `DelimitedReader`.
"""

import codecs
import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from engine.tables.cells.arrow_buffers import build_strings
from engine.tables.model.arrow_columns import THREAD_COUNT
from engine.tables.readers.comments import COMMENT_PREFIXES
from engine.tables.readers.file_contents import count_occurrences

SEGMENT_BYTES = 1 << 22
# A segment that Arrow cannot take is tried again in this many parts.
SUBDIVISION_COUNT = 32
# A segment is extended by up to this many lines, to end outside a quoted cell.
MAX_EXTRA_LINES = 200

_QUOTE, _LINE_FEED, _CARRIAGE_RETURN = b'"\n\r'


class Syntax(NamedTuple):
    delimiter: str
    has_quotes: bool
    # Whether a line whose first cell is a tag, such as #1001, is always data.
    has_data_tags: bool = False


class Segment(NamedTuple):
    """Whole lines of UTF-8 text. `table` has their rows if Arrow took them, provided that they start a row."""

    data: bytes
    table: pa.Table | None
    line_count: int


def tokenize_segments(file: BinaryIO, syntax: Syntax) -> Iterator[Segment]:
    """Yield the segments of `file` from its current position, in order."""
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        pending: deque[Future[list[Segment]]] = deque()
        for data in _read_segments(file, SEGMENT_BYTES, syntax.has_quotes):
            pending.append(pool.submit(_tokenize_or_subdivide, data, syntax))
            if len(pending) > 2 * THREAD_COUNT:
                yield from pending.popleft().result()
        for future in pending:
            yield from future.result()


def _read_segments(file: BinaryIO, byte_count: int, has_quotes: bool) -> Iterator[bytes]:
    while data := file.read(byte_count):
        lines = [data, file.readline()]
        quote_count = count_occurrences(data, _QUOTE) + lines[1].count(_QUOTE) if has_quotes else 0
        first_end = file.tell()
        while quote_count % 2 and len(lines) < MAX_EXTRA_LINES:
            lines.append(file.readline())
            quote_count += lines[-1].count(_QUOTE)
        if quote_count % 2:
            file.seek(first_end)
            del lines[2:]
        yield b"".join(lines)


def _find_character(data: bytes, character: int) -> np.ndarray:
    return np.flatnonzero(np.frombuffer(data, np.uint8) == character) if character in data else np.empty(0, int)


def _tokenize_or_subdivide(data: bytes, syntax: Syntax) -> list[Segment]:
    if (segment := _tokenize_segment(data, syntax)).table is not None:
        return [segment]
    parts = _read_segments(io.BytesIO(segment.data), SEGMENT_BYTES // SUBDIVISION_COUNT, syntax.has_quotes)
    return [_tokenize_segment(part, syntax) for part in parts]


def _tokenize_segment(data: bytes, syntax: Syntax) -> Segment:
    characters = np.frombuffer(data, np.uint8)
    quotes = _find_character(data, _QUOTE) if syntax.has_quotes else np.empty(0, int)
    line_ends = _find_character(data, _LINE_FEED)
    row_ends = line_ends[quotes.searchsorted(line_ends) % 2 == 0]
    final_return_count = np.count_nonzero(characters[row_ends[row_ends > 0] - 1] == _CARRIAGE_RETURN)
    if count_occurrences(data, _CARRIAGE_RETURN) > final_return_count:
        # Arrow would keep a carriage return inside a quoted cell.
        return _tokenize_segment(data.replace(b"\r\n", b"\n").replace(b"\r", b"\n"), syntax)
    row_starts = np.append(0, row_ends[row_ends + 1 < len(data)] + 1)
    is_regular = (
        # Arrow would keep a NUL character, and remove a byte order mark.
        0 not in data
        and not data.startswith(codecs.BOM_UTF8)
        and np.diff(row_starts, append=len(data)).max() <= csv.field_size_limit()
        and _are_quotes_well_formed(characters, quotes, syntax.delimiter)
        and not _may_have_comment(data, characters[row_starts].tobytes(), syntax)
    )
    return Segment(data, _read_cells(data, syntax) if is_regular else None, len(line_ends))


def _may_have_comment(data: bytes, row_initials: bytes, syntax: Syntax) -> bool:
    if not any(ord(prefix[0]) in row_initials for prefix in COMMENT_PREFIXES):
        return False
    tag = rf"(?!#\w+[{re.escape(syntax.delimiter)}\r\n])" if syntax.has_data_tags else ""
    return bool(re.search(rf"\n{tag}(?:{'|'.join(map(re.escape, COMMENT_PREFIXES))})".encode(), b"\n" + data))


def _are_quotes_well_formed(characters: np.ndarray, quotes: np.ndarray, delimiter: str) -> bool:
    """Whether each quote at the offsets `quotes` starts a cell, ends one, or is doubled inside one."""
    if len(quotes) % 2:
        return False
    # At either end of `characters`, clipping makes the quote its own neighbor.
    neighbors = characters.take(np.concatenate([quotes[::2] - 1, quotes[1::2] + 1]), mode="clip")
    return not neighbors.tobytes().translate(None, f'{delimiter}"\n\r'.encode())


def _read_cells(data: bytes, syntax: Syntax) -> pa.Table | None:
    """Return None if `data` is not UTF-8, or if its rows differ in length."""
    try:
        # One validation of the whole text is faster than one for each cell.
        build_strings(data, [0, len(data)]).validate(full=True)
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, autogenerate_column_names=True),
            pyarrow.csv.ParseOptions(
                delimiter=syntax.delimiter,
                quote_char=syntax.has_quotes and '"',
                newlines_in_values=True,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(default_column_type=pa.string(), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
