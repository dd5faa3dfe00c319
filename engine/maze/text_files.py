"""Reading the text files that hold mazes and Sokoban levels."""

import json
from collections.abc import Callable
from pathlib import Path

from engine.errors import InputError


def parse_text_file[T](path: Path, parse: Callable[[str], T], *, subject: str, max_bytes: int, limit_text: str) -> T:
    """Return `parse` of the text in `path`. Every InputError names `path`.

    `subject` precedes `path` in a read error, and `limit_text` states the limit if the file exceeds `max_bytes`.
    """
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {subject} {path}: {error.strerror}.") from error
    if len(data) > max_bytes:
        raise InputError(f"{path} is too large: {limit_text}.")
    try:
        return parse(data.decode(json.detect_encoding(data), errors="replace"))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
