"""Rows of cells from delimited text, in whichever dialect it was written."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, dropwhile, islice
from typing import Any, BinaryIO, TextIO

lazy import pyarrow as pa

from engine.errors import InputError
from engine.tables.limits import MAX_ROW_CHARACTERS, check_size, create_size_error
from engine.tables.readers.comments import COMMENT_PREFIXES, CommentDetector, remove_prefixed_lines
from engine.tables.readers.row_blocks import group_into_blocks
from engine.tables.readers.text_decoding import reopen_as_utf8
lazy from engine.tables.datasets.wtq import WtqCsv, unescape_field
lazy from engine.tables.readers.arrow_tokenizer import Syntax, tokenize_segments

# The earlier delimiter wins a tie, since commas also occur in numbers and sentences.
DELIMITERS = "\t;,|"
SAMPLE_CHARACTERS, SAMPLE_ROWS = 200_000, 200
MAX_LISTED_COMMENTS = 20

_MARKUP = re.compile(r"\s*<(?:\?xml|!doctype|html|table)\b", re.IGNORECASE)
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_WTQ_CSV = re.compile(r'(?:"(?:[^"\\]|\\["\\])*+"(?:[,\n]|\Z))++')
_WTQ_TSV = re.compile(r"(?:[^\\]|\\[np\\])*+")
# In C:\new\photos or CORP\peter a lowercase letter follows.
_NOT_A_PATH = re.compile(r"(?<!\\)\\[np](?![a-z\\\t\n])")


class DelimitedReader:
    """Iterable once. `line_number` is the start of the latest row, and `comments` has the first comment lines."""

    def __init__(self, stream: TextIO, name: str, in_wtq_directory: bool = False, allows_arrow: bool = False) -> None:
        """If `allows_arrow`, `stream` must be a seekable TextIOWrapper, and the rows may include RowBlocks."""
        self.name, self.line_number = name, 0
        sample = (stream.read(SAMPLE_CHARACTERS) + stream.readline(MAX_ROW_CHARACTERS + 1)).removeprefix("\ufeff")
        if _MARKUP.match(sample):
            raise InputError(f"{name} is HTML or XML. Open it in a spreadsheet, and save it as CSV or xlsx.")
        if hint := _SEPARATOR_HINT.match(sample):
            sample = sample[hint.end() - 1 :]
        self.delimiter = hint[1] if hint else _detect_delimiter(remove_prefixed_lines(sample))
        self._dialect: dict[str, Any] = {"delimiter": self.delimiter, "skipinitialspace": self.delimiter != " "}
        # The data set's tables are all shorter than the sample.
        is_complete = len(sample) < SAMPLE_CHARACTERS
        self.is_wtq = self._is_escaped = False
        # Elsewhere a backslash is an escape only if the quotes are malformed without it.
        if (
            is_complete
            and _WTQ_CSV.fullmatch(sample)
            and (in_wtq_directory or _has_quoting_error(io.StringIO(sample), {}))
        ):
            self.is_wtq, self.delimiter, self._dialect = in_wtq_directory, ",", {"dialect": WtqCsv}
        elif self.delimiter == "\t":
            self.is_wtq = self._is_escaped = bool(
                is_complete and _WTQ_TSV.fullmatch(sample) and (in_wtq_directory or _NOT_A_PATH.search(sample))
            )
            # Only spreadsheets quote cells in TSV, and their quoting is well formed.
            if self.is_wtq or _has_quoting_error(io.StringIO(sample), self._dialect, is_complete):
                self._dialect["quoting"] = csv.QUOTE_NONE
        self.comments: list[str] = []
        self._comment_detector = None if self.is_wtq else CommentDetector(sample, self.delimiter)
        # The lines of the row that is being read, and the tables from Arrow that precede it.
        self._row_lines: list[str] = []
        self._tables: list[pa.Table] = []
        self.uses_arrow = allows_arrow and not is_complete and sample.endswith("\n") and self.delimiter in DELIMITERS
        remaining = self._read_segments(stream, sample.count("\n")) if self.uses_arrow else _read_lines(stream)
        self._lines = chain(io.StringIO(sample), remaining)

    def _read_segments(self, stream: TextIO, line_count: int) -> Iterator[str]:
        """Yield the lines after the first `line_count` that Arrow does not tokenize. Its tables go to `_tables`."""
        assert isinstance(stream, io.TextIOWrapper)
        assert self._comment_detector
        file = reopen_as_utf8(stream)
        _skip_lines(file, line_count)
        syntax = Syntax(self.delimiter, "quoting" not in self._dialect, self._comment_detector.has_data_tags)
        for segment in tokenize_segments(file, syntax):
            if segment.table is None or self._row_lines:
                yield from _read_lines(io.TextIOWrapper(io.BytesIO(segment.data), "utf-8"))
            else:
                self._tables.append(segment.table)
                self.line_number += segment.line_count
                check_size(self.name, sum(map(len, self._tables)), segment.table.num_columns)

    def _skip_comment(self, line: str) -> bool:
        """Return whether `line` is a comment, and record it if so."""
        if not (self._comment_detector and self._comment_detector.is_comment(line)):
            return False
        self.line_number += 1
        if len(self.comments) < MAX_LISTED_COMMENTS:
            self.comments.append(line.strip().rstrip(self.delimiter))
        return True

    def __iter__(self) -> Iterator[list[str]]:
        return group_into_blocks(self._iterate_parts()) if self.uses_arrow else self._iterate_parts()

    def _iterate_parts(self) -> Iterator[list[str] | pa.Table]:
        row_lines = self._row_lines

        def iterate_lines() -> Iterator[str]:
            length = 0
            for line in self._lines:
                length = length + len(line) if row_lines else len(line)
                if length > MAX_ROW_CHARACTERS:
                    raise create_size_error(
                        self.name, f"the row on line {self.line_number} has over {MAX_ROW_CHARACTERS:,} characters"
                    )
                if line.startswith(COMMENT_PREFIXES) and not row_lines and self._skip_comment(line):
                    continue
                row_lines.append(line)
                yield line
            # An unclosed quote consumes this line too, which is detected below.
            row_lines.append("\n")
            yield "\n"

        self.line_number = 1
        try:
            for row in csv.reader(iterate_lines(), **self._dialect):
                # As in a spreadsheet, a stray quote is tolerated unless it would join lines.
                if len(row_lines) > 1 and _has_quoting_error(row_lines, self._dialect):
                    raise csv.Error
                if self._tables:
                    yield from self._tables
                    self._tables.clear()
                yield list(map(unescape_field, row)) if self._is_escaped else row
                self.line_number += len(row_lines)
                row_lines.clear()
        except csv.Error:
            oversized_cell = f"a cell of over {csv.field_size_limit():,} characters"
            problem = "a quote that is never closed" if '"' in row_lines[0] else oversized_cell
            raise InputError(f"Line {self.line_number} of {self.name} has {problem}.") from None


def _skip_lines(file: BinaryIO, line_count: int) -> None:
    """Move `file` from its start to the end of its first `line_count` lines."""
    # Latin-1 has one character for each byte.
    lines = io.TextIOWrapper(file, "latin-1", newline="")
    offset = sum(map(len, islice(lines, line_count)))
    lines.detach().seek(offset)


def _read_lines(stream: TextIO) -> Iterator[str]:
    return iter(partial(stream.readline, MAX_ROW_CHARACTERS + 1), "")


def _has_quoting_error(lines: Iterable[str], dialect: dict[str, Any], is_complete: bool = True) -> bool:
    try:
        for _ in islice(csv.reader(lines, strict=True, **dialect), None if is_complete else SAMPLE_ROWS):
            pass
    except csv.Error:
        return True
    return False


def _detect_delimiter(sample: str) -> str:
    """Return a tab if the text is a single column."""
    scores = {delimiter: _score_delimiter(sample, delimiter) for delimiter in DELIMITERS}
    return max(scores, key=scores.__getitem__)


def _score_delimiter(sample: str, delimiter: str) -> float:
    """Return the fraction of rows that have the most common cell count, or 0 if `delimiter` gives no table."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(islice(filter(None, csv.reader(io.StringIO(sample), delimiter=delimiter)), SAMPLE_ROWS))
    body = list(dropwhile(lambda row: len(row) < 2, rows))
    if not body:
        return 0
    regular_count = max(Counter(len(row) for row in body if len(row) > 1).values())
    if len(body) < len(rows):
        # The first line is either a title, or the header of one column of "1,200" or "Smith, Ann".
        is_prose = all(cell.startswith(" ") for row in body for cell in row[1:]) and len(body[0]) == 2
        is_numeric = all((row[0][-1:] + row[1][:1]).isdigit() for row in body if len(row) > 1)
        if is_prose or is_numeric or regular_count < 2 or regular_count <= len(body) / 2:
            return 0
    return regular_count / len(rows)
