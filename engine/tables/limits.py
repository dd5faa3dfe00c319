"""Size limits for tables and text files."""

from engine.errors import InputError

MAX_ROWS = 2_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 60_000_000
MAX_BYTES = 1_000_000_000
# The limit for JSON, whose parsed objects take several times its size.
MAX_JSON_BYTES = 500_000_000
# The limit for a file of questions or programs: about 400,000 questions.
MAX_TEXT_BYTES = 50_000_000
# The limit for one row of a text file. Each character can be a cell, which takes eight bytes of memory.
MAX_ROW_CHARACTERS = 4_000_000


def create_size_error(name: str, reason: str) -> InputError:
    return InputError(f"{name} is too large: {reason}. Save a part of it and open that.")


def check_size(name: str, row_count: int = 0, column_count: int = 0, byte_count: int = 0) -> None:
    for actual, limit, unit in (
        (byte_count, MAX_BYTES, "bytes"),
        (row_count, MAX_ROWS, "rows"),
        (column_count, MAX_COLUMNS, "columns"),
        (row_count * column_count, MAX_CELLS, "cells"),
    ):
        if actual > limit:
            raise create_size_error(name, f"it has more than {limit:,} {unit}")
