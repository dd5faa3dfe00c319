"""Distinguishes a Sokoban level file from a maze or a table by its content, even if its levels are invalid."""

import json
import re
from pathlib import Path

LEVEL_SUFFIXES = ".xsb", ".sok"
SAMPLE_BYTES = 200_000

_BOARD_ROW = re.compile(r"(?=.*#)[-_#@+$*.pPbB0-9()|\s]+")
_WALL_RUN = re.compile(r"###|[0-9]#")
_PLAYER_OR_BOX = re.compile(r"[@+$*pPbB]")
# A row of a maze that has the start or the goal.
_MAZE_ROW = re.compile(r"(?=.*[SG])(?=.*[#.])[#.SGKD]+", re.IGNORECASE)


def is_sokoban_file(path: Path) -> bool:
    """The suffix decides only if the file has no rows of either format. May raise OSError."""
    with path.open("rb") as file:
        data = file.read(SAMPLE_BYTES)
    text = data.decode(json.detect_encoding(data), errors="replace")
    lines = [re.split(r";|//", line, maxsplit=1)[0].strip() for line in text.splitlines()]
    board_rows = list(filter(_BOARD_ROW.fullmatch, lines))
    has_walls = any(map(_WALL_RUN.search, board_rows))
    sokoban_row_count = len(list(filter(_PLAYER_OR_BOX.search, board_rows))) if has_walls else 0
    maze_row_count = len(list(filter(_MAZE_ROW.fullmatch, lines)))
    if sokoban_row_count or maze_row_count:
        return sokoban_row_count > maze_row_count
    return path.suffix.lower() in LEVEL_SUFFIXES
