"""The bytes of a file, within a size limit."""

import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO
lazy import gzip

import numpy as np

from engine.errors import InputError
from engine.tables.limits import create_size_error

GZIP_SIGNATURE, SQLITE_SIGNATURE = b"\x1f\x8b", b"SQLite format 3\0"
ZIP_SIGNATURE, COMPOUND_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
CHUNK_BYTES = 1 << 20


def read_signature(path: Path, byte_count: int) -> bytes:
    """Return the first bytes of a regular file. A pipe gives none, since it can be read only once."""
    # `open_binary` reports a file that cannot be read.
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(byte_count)
    return b""


@contextmanager
def open_binary(path: Path, max_bytes: int) -> Iterator[BinaryIO]:
    """Yield a seekable file. An OSError while it is open becomes an InputError."""
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            # A pipe has no size, and may have no end.
            is_pipe = not (size and file.seekable())
            data = file.read(max_bytes + 1) if is_pipe else b""
            if max(size, len(data)) > max_bytes:
                raise create_size_error(path.name, f"it has more than {max_bytes:,} bytes")
            yield io.BytesIO(data) if is_pipe else file
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def read_start(file: BinaryIO, byte_count: int) -> bytes:
    """Return the first bytes of `file`, and rewind it."""
    file.seek(0)
    data = file.read(byte_count)
    file.seek(0)
    return data


def count_bytes(file: BinaryIO) -> int:
    """Return the size of `file`, and rewind it."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    return size


def count_occurrences(data: bytes, byte: int) -> int:
    """Several times as fast as `bytes.count`, and releases the GIL."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == byte)) if byte in data else 0


def count_lines(file: BinaryIO) -> int:
    """Count the line feeds or, if there are none, the carriage returns. The position of `file` is preserved."""
    position, count = file.tell(), 0
    for line_end in b"\n\r":
        file.seek(0)
        count = count or sum(count_occurrences(chunk, line_end) for chunk in iter(partial(file.read, CHUNK_BYTES), b""))
    file.seek(position)
    return count


def decompress_gzip(file: BinaryIO, name: str, max_bytes: int) -> BinaryIO:
    output = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=file) as archive:
            while output.write(archive.read(CHUNK_BYTES)):
                if output.tell() > max_bytes:
                    raise create_size_error(f"{name}, unpacked,", f"it has more than {max_bytes:,} bytes")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is damaged or is not a gzip file: {error}.") from None
    output.seek(0)
    return output
