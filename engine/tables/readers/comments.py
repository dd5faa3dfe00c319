"""Detection of comment lines in delimited text."""

import csv
import re

from engine.tables.readers.cell_kinds import find_filled, has_only_names

# These are comments only above the header. Below it, "% change" or "-- none" is data.
LEADING_PREFIXES = ("% ", "%%", "; ", "-- ")
COMMENT_PREFIXES = ("#", "//", *LEADING_PREFIXES)
SAMPLE_LINE_COUNT = 200

# "# of items" is a column name.
_SPACED_PREFIX = re.compile(r"(?:#+|//)(?:[ \t]*$| +(?!of\b))|##[^#]")
_TAG = re.compile(r"#\w+|#[A-Z/0]+[!?]?")


def remove_prefixed_lines(sample: str) -> str:
    """Return `sample` without the lines that may be comments, unless no other line is left."""
    lines = [line for line in sample.split("\n") if not line.startswith(COMMENT_PREFIXES)]
    return "\n".join(lines) if sum(map(bool, lines)) > 1 else sample


class CommentDetector:
    """Tells comments from a header such as "#,Name" and from data such as "#1" or "#ff0000"."""

    def __init__(self, sample: str, delimiter: str) -> None:
        self._delimiter = delimiter
        lines = [line for line in sample.split("\n") if line.strip()]
        start = next((index for index, line in enumerate(lines) if not line.startswith(COMMENT_PREFIXES)), 0)
        body = lines[start : start + SAMPLE_LINE_COUNT]
        rows = list(map(self._split_line, body))
        widths = list(map(len, rows))
        self._width = max(sorted(set(widths), reverse=True), key=widths.count, default=0)
        prefixed_count = sum(
            line.startswith(COMMENT_PREFIXES) and len(row) == self._width > 1
            for line, row in zip(body[1:], rows[1:], strict=True)
        )
        self._is_prefix_data = prefixed_count > 1 and prefixed_count >= 0.8 * (len(body) - 1)
        self._has_padded_cells = bool(body) and f"{delimiter} " in body[0]
        # The line above the first unprefixed one is the header if that one is data, and is a comment if not.
        self._leading_lines = set(lines[:start])
        is_data = bool(rows) and not has_only_names(rows[0])
        is_header = len(rows) > 1 and not is_data and not has_only_names(rows[1])
        self._header_line = lines[start - 1] if start and is_data else None
        self._has_plain_header = is_header
        # A line whose first cell is a tag, such as #1001, can be a comment only if it repeats a leading line.
        self.has_data_tags = not any(_TAG.fullmatch(self._split_line(line)[0]) for line in self._leading_lines)

    def _split_line(self, line: str) -> list[str]:
        try:
            return next(csv.reader([line], delimiter=self._delimiter), [])
        except csv.Error:
            return [line]

    def is_comment(self, line: str) -> bool:
        """`line` starts with one of COMMENT_PREFIXES, and is not inside a quoted cell."""
        line = line.removesuffix("\n")
        cells = self._split_line(line)
        is_leading = line in self._leading_lines
        if line.startswith(LEADING_PREFIXES) and (not is_leading or line[0] == self._delimiter):
            return False
        is_full_row = len(cells) == self._width and len(find_filled(cells)) > 1
        if is_full_row:
            is_prose = f"{self._delimiter} " in line and not self._has_padded_cells
            if cells[0].strip() == "#" or (line == self._header_line and not is_prose):
                return False
            if (is_leading and (is_prose or self._has_plain_header)) or (is_prose and not _TAG.fullmatch(cells[0])):
                return True
            return bool(_SPACED_PREFIX.match(line)) and (is_leading or not self._is_prefix_data)
        if _SPACED_PREFIX.match(line):
            return True
        if self._width == 1 or cells[0] == "#":
            return False
        return (is_leading and line != self._header_line) or not _TAG.fullmatch(cells[0])
