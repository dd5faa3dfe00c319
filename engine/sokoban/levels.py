"""Level collections as text: XSB, including its run-length form, and Boxoban."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from importlib.resources import files
from itertools import groupby
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from engine.errors import InputError
from engine.maze.character_grid import Cell
from engine.maze.text_files import parse_text_file
from engine.sokoban.rules import BOX, CELL_NAMES, FLOOR, MAX_SIDE, PLAYERS, TARGET, WALL, Level
from engine.sokoban.validation import validate_level

MAX_BYTES = 16_000_000
MAX_LEVEL_COUNT = 100_000
# A line may hold a whole level, with `|` between its rows.
MAX_EXPANDED_LENGTH = 2 * MAX_SIDE**2

_ALIASES = str.maketrans("-_\N{NO-BREAK SPACE}pPbB", "   @+$*")
_LINE_BREAK = re.compile(r"\r*\n|\r")
_TRAILING_COMMENT = re.compile(r";|//")
# After aliases are replaced: cells, each with an optional count, groups in parentheses, and row separators.
_BOARD_LINE = re.compile(r"(?:[0-9]*+[#@+$*. \t(]|[)|])++")
_RUN_TOKEN = re.compile(r"([0-9]*)(.)")
# A row with a mistyped cell has walls at both ends and, unlike a heading between `#` signs, no word.
_MISTYPED_ROW = re.compile(r"(?!.*[^\W\d_]{3})[-_\s]*#.*#[-_\s]*")
_METADATA = re.compile(r"([A-Za-z][\w -]{0,30}):\s*(.*)")


class _Line(NamedTuple):
    number: int
    text: str
    # Empty unless the line is part of a board.
    rows: tuple[str, ...]


def read_levels(path: Path) -> tuple[Level, ...]:
    limit_text = f"the limit for a level file is {MAX_BYTES // 1_000_000} MB"
    return parse_text_file(path, parse_levels, subject="the levels in", max_bytes=MAX_BYTES, limit_text=limit_text)


def read_bundled_levels() -> tuple[Level, ...]:
    """Return the generated collection in `assets`, easiest level first."""
    return parse_levels((files("assets") / "sokoban" / "starter.xsb").read_text(encoding="utf-8"))


# Each world of a run parses the run's collection.
@lru_cache(maxsize=2)
def parse_levels(text: str) -> tuple[Level, ...]:
    """Return the levels in `text`. Lines that are not board rows are titles or comments. An error names the line."""
    levels: list[Level] = []
    # The text lines before each level, and after the last.
    notes: list[list[str]] = [[]]
    lines = (line for line in _scan_lines(text) if line.text.strip())
    for is_board, group in groupby(lines, lambda line: bool(line.rows)):
        if not is_board:
            notes[-1] += [line.text.strip() for line in group]
            continue
        for level in _parse_boards(list(group), len(levels) + 1):
            levels.append(level)
            notes.append([])
    if not levels:
        raise InputError(
            "No level was found. Use # wall, @ player, $ box, . target, * box on target and + player on target."
        )
    return tuple(replace(level, title=title) for level, title in zip(levels, _find_titles(notes), strict=True))


def format_levels(levels: Iterable[Level]) -> str:
    """Return XSB text, with each title in a comment above its level."""
    return "\n".join(map(_format_level, levels))


def _format_level(level: Level) -> str:
    heading = [f"; {' '.join(level.title.split())}"] if level.title.strip() else []
    return "".join(f"{line.rstrip()}\n" for line in (*heading, *level.rows))


def _scan_lines(text: str) -> Iterator[_Line]:
    lines = _LINE_BREAK.split(text.removeprefix("\ufeff"))
    comment_start: int | None = None
    scanned = []
    for index, line in enumerate(lines):
        scanned.append(_Line(index + 1, line, _parse_rows(line, index + 1)))
        # A comment block may hold diagrams. One that is never closed is a comment of one line.
        marker = line.strip().lower().replace("_", "-").rstrip(":")
        if marker == "comment":
            comment_start = index
        elif marker == "comment-end" and comment_start is not None:
            scanned[comment_start:] = [_Line(each.number, "Comment:", ()) for each in scanned[comment_start:]]
            comment_start = None
    for index, current in enumerate(scanned):
        if not current.rows and 0 < index < len(scanned) - 1 and scanned[index - 1].rows and scanned[index + 1].rows:
            _reject_mistyped_row(current)
        yield current


def _parse_rows(line: str, line_number: int) -> tuple[str, ...]:
    """Return the board rows on `line`: none if it is text, and several if `|` separates them."""
    cells = _TRAILING_COMMENT.split(line, maxsplit=1)[0].translate(_ALIASES).rstrip()
    if WALL not in cells or not _BOARD_LINE.fullmatch(cells):
        return ()
    if re.search("[0-9()]", cells):
        cells = _expand_runs(cells, line_number)
    return tuple(row.rstrip() for row in cells.strip("|").split("|"))


def _expand_runs(cells: str, line_number: int) -> str:
    """Expand counts: `3#` is `###`, and `2(# )` is `# # `."""
    expanded = ""
    # For each open parenthesis, its count and the index in `expanded` at which its group starts.
    groups: list[tuple[int, int]] = []
    for digits, character in _RUN_TOKEN.findall(cells):
        # A count with more digits exceeds the limit all the same.
        count, unit = int(digits.lstrip("0")[:9] or 0) if digits else 1, character
        if character == "(":
            groups.append((count, len(expanded)))
            continue
        if character == ")":
            if not groups:
                raise InputError(f"Line {line_number} has a ) without a matching (.")
            count, start = groups.pop()
            expanded, unit = expanded[:start], expanded[start:]
        if len(expanded) + count * len(unit) > MAX_EXPANDED_LENGTH:
            raise InputError(f"Line {line_number} is too long: a level has at most {MAX_SIDE}x{MAX_SIDE} cells.")
        expanded += count * unit
    if groups:
        raise InputError(f"Line {line_number} has a ( without a matching ).")
    return expanded


def _reject_mistyped_row(line: _Line) -> None:
    if _MISTYPED_ROW.fullmatch(line.text):
        for column, character in enumerate(line.text.translate(_ALIASES), 1):
            if character not in CELL_NAMES:
                raise InputError(
                    f"Line {line.number}, column {column}: {character!r} is not a cell. Use # wall, space or - floor, "
                    "@ player, $ box, . target, * box on target and + player on target."
                )


def _parse_boards(lines: list[_Line], first_level_number: int) -> list[Level]:
    """Blank lines separate levels, unless the parts are invalid and have only one player between them."""
    groups = groupby(enumerate(lines), lambda item: item[1].number - item[0])
    parts = [[line for _, line in group] for _, group in groups]
    # Walls alone are a banner or a separator.
    boards = [part for part in parts if _count_cells(part, BOX + TARGET + PLAYERS)]
    try:
        return [_parse_board(board, number) for number, board in enumerate(boards, first_level_number)]
    except InputError:
        if len(parts) > 1 and _count_cells(lines, PLAYERS) == 1:
            with suppress(InputError):
                return [_parse_board(lines, first_level_number)]
        raise


def _count_cells(lines: list[_Line], kinds: str) -> int:
    return sum(row.count(kind) for line in lines for row in line.rows for kind in kinds)


def _parse_board(lines: list[_Line], level_number: int) -> Level:
    if level_number > MAX_LEVEL_COUNT:
        raise InputError(f"Line {lines[0].number}: the limit for a file is {MAX_LEVEL_COUNT:,} levels.")
    line_numbers = [line.number for line in lines for _ in line.rows]
    rows = [row for line in lines for row in line.rows]
    indent = len(rows[0]) - len(dedent("\n".join(rows)).partition("\n")[0])

    def format_position(cell: Cell) -> str:
        return f"line {line_numbers[cell[0]]}, column {indent + cell[1] + 1}"

    try:
        for index, row in enumerate(rows):
            if (column := row[indent:].find("\t")) >= 0:
                raise InputError(f"The tab at {format_position((index, column))} has no known width. Use spaces.")
        # One column beyond the limit is enough to reject the level, and bounds the padding.
        width = max(map(len, rows)) - indent
        level = Level(tuple(row[indent:].ljust(min(width, MAX_SIDE + 1), FLOOR) for row in rows))
        validate_level(level, format_position)
    except InputError as error:
        raise InputError(f"Level {level_number} (from line {line_numbers[0]}): {error}") from error
    return level


def _find_titles(notes: list[list[str]]) -> list[str]:
    """A title is a `Title:` field or else the last line before the board that is not another field."""
    fields = [
        [match[2] for line in lines if (match := _METADATA.fullmatch(line)) and match[1].lower() == "title"]
        for lines in notes
    ]
    headings = [[line.lstrip(";/# ") for line in lines if not _METADATA.fullmatch(line)] for lines in notes[:-1]]
    # Fields are either below every board or above every board.
    candidates = zip(headings, fields[1:] if fields[-1] else fields[:-1], strict=True)
    return [next(filter(None, reversed(lines + titles)), "") for lines, titles in candidates]
