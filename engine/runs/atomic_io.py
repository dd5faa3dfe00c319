"""Atomic file writes that survive a crash and tolerate another program's open handle."""

import errno
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import sleep
from typing import BinaryIO

TEMPORARY_SUFFIX = ".part"
OVERFLOW_SUFFIX = ".overflow"
# Seconds after each refused attempt. Virus scanners and the run list release a file within that time.
RETRY_DELAYS = 0.01, 0.02, 0.05, 0.1


class FileInUseError(PermissionError):
    """Another program has the file open, and Windows refuses to change it until that program closes it."""

    def __init__(self, path: Path) -> None:
        super().__init__(errno.EACCES, "It is open in another program", str(path))


@contextmanager
def open_atomic(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` only once it is completely on disk."""
    # The random part keeps it from overwriting a user's file or another writer's temporary file.
    temporary_path = path.with_name(f"{path.name}.{secrets.token_hex(4)}{TEMPORARY_SUFFIX}")
    try:
        with temporary_path.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        try:
            _retry_while_in_use(path, lambda: temporary_path.replace(path))
        except FileInUseError:
            # Most readers on Windows block a rename, and still allow a write.
            _retry_while_in_use(path, lambda: _overwrite_file(temporary_path, path))
    except FileInUseError:
        raise
    except OSError as error:
        # A failed write names no file, and a failed open names the temporary file.
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def write_text_atomic(path: Path, text: str) -> None:
    with open_atomic(path) as file:
        file.write(text.encode())


def remove_unless_in_use(path: Path) -> None:
    """Delete `path`, or leave it for a later call if another program has it open."""
    with suppress(PermissionError):
        path.unlink(missing_ok=True)


def append_at_offset(path: Path, offset: int, text: str) -> int:
    """Write after the first `offset` bytes, over any partially written line, and return the new length.

    While another program locks `path`, the new lines go to an overflow file. `read_complete_lines` includes them,
    and the first call after the lock is released moves them into `path`.
    """
    data, overflow_path = text.encode(), _get_overflow_path(path)
    if overflow := _read_overflow(path):
        start = min(offset, overflow[0])
        offset, data = start, read_complete_lines(path)[start:offset] + data
    try:
        _retry_while_in_use(path, lambda: _write_at(path, offset, data))
    except FileInUseError:
        with open_atomic(overflow_path) as file:
            file.write(b"%d\n%b" % (offset, data))
    else:
        if overflow:
            remove_unless_in_use(overflow_path)
    return offset + len(data)


def read_complete_lines(path: Path) -> bytes:
    """Read a log, omitting a last line that a crash or a concurrent writer has left incomplete."""
    overflow = _read_overflow(path)
    data = path.read_bytes() if path.exists() else b""
    if overflow and not data.startswith(overflow[1], overflow[0]):
        data = data[: overflow[0]] + overflow[1]
    return data[: data.rfind(b"\n") + 1]


def _retry_while_in_use(path: Path, operation: Callable[[], object]) -> None:
    """Raises `FileInUseError` if `operation` is refused every time although the user may write to `path`."""
    for delay in (*RETRY_DELAYS, 0):
        try:
            operation()
        except PermissionError:
            if not os.access(path if path.exists() else path.parent, os.W_OK) or path.is_dir():
                raise
            sleep(delay)
        else:
            return
    raise FileInUseError(path)


def _overwrite_file(source: Path, target: Path) -> None:
    with source.open("rb") as reader, target.open("r+b" if target.exists() else "wb") as writer:
        shutil.copyfileobj(reader, writer)
        writer.truncate()
        os.fsync(writer.fileno())


def _write_at(path: Path, offset: int, data: bytes) -> None:
    try:
        with path.open("ab") as file:
            file.truncate(offset)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        # A write that is reported as failed must not take effect when the run is next opened.
        with suppress(OSError):
            os.truncate(path, offset)
        raise


def _get_overflow_path(path: Path) -> Path:
    return path.with_name(path.name + OVERFLOW_SUFFIX)


def _read_overflow(path: Path) -> tuple[int, bytes] | None:
    """The offset in `path` at which its overflow file's lines belong, and those lines."""
    try:
        offset, _, data = _get_overflow_path(path).read_bytes().partition(b"\n")
    except FileNotFoundError:
        return None
    return (int(offset), data) if offset.isdigit() else None
