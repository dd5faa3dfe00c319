"""Locates the table among a file's rows, excluding titles, footnotes and empty rows."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, starmap

from engine.errors import InputError
from engine.tables.limits import check_size
from engine.tables.model.summary_labels import is_total_label
from engine.tables.readers.cell_kinds import (
    AMOUNT,
    CoveredCell,
    fill_merged_cells,
    find_filled,
    has_only_names,
)
from engine.tables.readers.headers import (
    continues_header,
    count_named_columns,
    is_ambiguous_header,
    is_data_row,
    is_group_row,
    join_header_rows,
    needs_group_labels,
)
from engine.tables.readers.row_blocks import RowBlock, iterate_rows

# The header is searched for in this many rows.
HEAD_ROW_COUNT = 60
# A lone cell of this many words and a period is a sentence about the table.
MIN_SENTENCE_WORDS = 6

_RULE = re.compile(r":?[-=]{2,}:?")
_UNIT = re.compile(r"[(\[]\D{1,15}[)\]]|[%$€£¥]|°[CF]|[km]?g|[ckm]?m|m?[ls]|h|min|pcs|units|USD|EUR|GBP|JPY")
_NOTE = re.compile(
    r"[*†‡※©]|```|#\s|\(?\d+ (?:rows?|records?)\b|(?:sources?|notes?|quelle|fuente|出典|注|자료|출처) ?[:：]"  # noqa: RUF001
    r"|(?:generated|exported|printed|prepared|created|last updated|end of report|page \d)\b",
    re.IGNORECASE,
)


def read_head(rows: Iterator[list[str]], name: str) -> list[list[str]]:
    """Return the first non-empty row and up to HEAD_ROW_COUNT more, or [] if every row is empty."""
    head = []
    if first := next((row for row in rows if find_filled(row)), None):
        for row in chain([first], islice(rows, HEAD_ROW_COUNT)):
            check_size(name, column_count=len(row))
            head.append(row)
    return head


def find_header_index(head: list[list[str]]) -> int:
    """Return the index of the header row in `head`, whose first row is not empty."""
    filled = list(map(find_filled, head))
    width = max(map(len, filled))
    left = min(column_indices[0] for column_indices in filled if column_indices)
    # The first row that is full enough to be part of the table, or lacks only the corner.
    index = next(
        index
        for index, column_indices in enumerate(filled)
        if len(column_indices) > width / 2
        or (len(column_indices) == width - 1 and column_indices and column_indices[0] > left)
        if len(column_indices) == width or not head[index][left].endswith(":")
    )
    # Lines such as "Period:, March" can be that full too, but a gap and a fuller row follow them.
    gap_index = next((row for row in range(index, len(head)) if not filled[row]), len(head))
    next_index = next((row for row in range(gap_index, len(head)) if filled[row]), None)
    if next_index and has_only_names(head[next_index]) and len(filled[next_index]) > max(map(len, filled[:gap_index])):
        has_labels = filled[index][0] == left or not has_only_names(head[index])
        if has_labels and (len(filled[index]) <= 2 or gap_index - index > 1):
            return next_index
    # If that row holds amounts it is data, and the header is a sparse row above it.
    start = index
    while start and filled[start - 1]:
        start -= 1
    above = [row for row in range(start, index) if len(filled[row]) > 1 and not head[row][left].endswith(":")]
    return above[0] if above and not has_only_names(head[index]) else index


def _groups_columns(rows: list[list[str]]) -> bool:
    """Whether the first row only spans groups of columns, and the second names the amounts that follow."""
    if len(rows) < 3:
        return False
    top, names = find_filled(rows[0]), find_filled(rows[1])
    if set(names[1:]) <= set(top) or not all(any(map(str.isalpha, rows[1][index])) for index in names):
        return False
    amounts = [
        index for index in names if all(index < len(row) and AMOUNT.fullmatch(row[index].strip()) for row in rows[2:5])
    ]
    return len({rows[1][index] for index in amounts}) > 1


def _describes_columns(rows: list[list[str]]) -> bool:
    """Whether the first row under the header is a ruled line, or gives the units of the amounts below it."""
    if len(rows) < 2 or not (filled := find_filled(rows[0])):
        return False
    cells = [rows[0][index].strip() for index in filled]
    if len(cells) > 1 and all(map(_RULE.fullmatch, cells)):
        return True
    units = [cell for cell in cells if cell != "-"]
    amounts = filled[-1] < len(rows[1]) and not any(has_only_names([rows[1][index]]) for index in filled)
    return amounts and len(find_filled(rows[1])) > 1 and all(map(_UNIT.fullmatch, units))


def _find_header_rows(head: list[list[str]], index: int) -> tuple[int, int]:
    """Return the indices of the first and last row of the header that includes row `index`."""
    # A line such as "Exported by the till, version 2" can be as wide as the header below it.
    first_cell = head[index][0].strip()
    is_remark = _NOTE.match(first_cell) and len(first_cell.split()) > 2 and index + 2 < len(head)
    if is_remark and has_only_names(head[index + 1]) and count_named_columns(head[index + 1], head[index + 2 :]):
        index += 1
    start = end = index
    while end + 2 < len(head) and is_group_row(head[end], head[end + 1], head[end + 2 :]):
        end += 1
    if start == end and end + 2 < len(head):
        is_wrapped = continues_header(head[end], head[end + 1], head[end + 2 :])
        end += _groups_columns(head[end:]) or (is_wrapped and not _describes_columns(head[end + 1 :]))
    while start and is_group_row(head[start - 1], head[start], head[end + 1 :]):
        start -= 1
    return start, end


class TableLayout:
    """`iterate_body_rows` yields rows of the header's length, once. It completes the other attributes."""

    def __init__(
        self,
        rows: Iterable[list[str]],
        name: str,
        verbatim: bool = False,
        has_header: bool | None = None,
        is_sheet: bool = False,
    ) -> None:
        """If `verbatim`, a row is data even if it repeats the header or reads like a footnote.

        `has_header` is detected if None. Only the rows of a workbook's sheet (`is_sheet`) can have merged cells.
        """
        self._name, self._verbatim, self._is_sheet = name, verbatim, is_sheet
        self.skipped_lines: list[str] = []
        # By column index, the indices of the body rows whose cell is merged with the cell above.
        self.continuation_rows: defaultdict[int, list[int]] = defaultdict(list)
        remaining = iter(rows)
        if not (head := read_head(remaining, name)):
            raise InputError(f"{name} is empty.")
        start = end = find_header_index(head)
        if not verbatim and has_header is not False:
            start, end = _find_header_rows(head, start)
        self.is_header_certain = True
        if has_header is None:
            has_header = verbatim or start < end or not is_data_row(head[end], head[end + 1 :])
            self.is_header_certain = verbatim or (
                has_header and (start < end or not is_ambiguous_header(head[end], head[end + 1 :]))
            )
        self.has_header = has_header
        self._header_rows = head[start : end + 1] if has_header else []
        below = head[end + has_header :]
        if has_header:
            self.header = head[end]
            while end > start and needs_group_labels(head[end - 1], self.header):
                end -= 1
                self.header = join_header_rows(head[end], self.header)
            self.header = fill_merged_cells(self.header)
            # pandas writes the name of the index on a row of its own.
            if len(self._header_rows) > 1 and not self.header[0] and below and find_filled(below[0]) == [0]:
                self.header[0] = below.pop(0)[0]
        else:
            used = {index for row in below for index in find_filled(row)}
            self.header = [f"Column {len(used & set(range(i + 1)))}" * (i in used) for i in range(max(map(len, below)))]
        between = below[:1] if has_header and not verbatim and _describes_columns(below) else []
        self._record_skipped_rows(head[:end] + between)
        self._body_rows = chain(below[len(between) :], remaining)

    def _record_skipped_rows(self, rows: list[list[str]]) -> None:
        self.skipped_lines += filter(None, (" ".join(" ".join(row).split()) for row in rows))

    def iterate_body_rows(self) -> Iterator[list[str]]:
        rows = self._iterate_data_rows()
        return starmap(self._fill_merged_cells, enumerate(rows)) if self._is_sheet else rows

    def _iterate_data_rows(self) -> Iterator[list[str]]:
        header, width = self.header, len(self.header)
        has_several_columns = len(find_filled(header)) > 1
        # Rows that are footnotes, unless more of the table follows.
        pending_rows: list[list[str]] = []
        # A gap sets a row apart, unless the row before had one too.
        previous_row, has_gap, had_gap = header, False, False
        for row in self._expand_unless(lambda block: len(block) == width and not pending_rows):
            if isinstance(row, RowBlock):
                row.remove_rows(self._header_rows if has_several_columns else [])
                yield row
                continue
            # Nearly every row skips this.
            if has_gap or pending_rows or not (len(row) == width > 1 and row[0].strip() and row[1].strip()):
                cells = [row[index].strip() for index in find_filled(row)]
                if not cells:
                    has_gap = True
                    continue
                continues_merge = any(isinstance(cell, CoveredCell) and not cell.is_in_first_row for cell in row)
                if len(cells) == 1 and not continues_merge:
                    # A heading or footnote that is merged across the table stays one cell.
                    row = [cell or "" for cell in row]
                if has_several_columns and not continues_merge and not (self._verbatim and len(row) == width):
                    is_set_apart = bool(pending_rows) or (has_gap and not had_gap)
                    if is_footnote(cells, is_set_apart or (len(cells) == 1 and is_total_label(previous_row[0]))):
                        pending_rows.append(row if any(row[width:]) else row[:width])
                        continue
                row = self._pad_row(row)
            if pending_rows:
                yield from map(self._pad_row, pending_rows)
                pending_rows.clear()
            previous_row, has_gap, had_gap = row, False, has_gap
            if row not in self._header_rows or self._verbatim or not has_several_columns:
                yield row
        self._record_skipped_rows(pending_rows)

    def _expand_unless(self, is_kept: Callable[[RowBlock], bool]) -> Iterator[list[str]]:
        """Yield the rows below the header, with each RowBlock replaced by its rows unless `is_kept` is true for it."""
        for row in self._body_rows:
            if isinstance(row, RowBlock) and not is_kept(row):
                yield from iterate_rows(row.table)
            else:
                yield row

    def _fill_merged_cells(self, row_index: int, row: list[str]) -> list[str]:
        if CoveredCell not in map(type, row):
            return row
        for column_index, cell in enumerate(row):
            if isinstance(cell, CoveredCell) and not cell.is_in_first_row:
                self.continuation_rows[column_index].append(row_index)
        return fill_merged_cells(row)

    def _pad_row(self, row: list[str]) -> list[str]:
        width = len(self.header)
        if any(map(str.strip, row[width:])):
            raise InputError(
                f"A row of {self._name} has {len(row)} cells, but the header has {width}: {' | '.join(row)[:80]!r}. "
                "Put quotes around any cell that holds the separator, or give every column a header."
            )
        return row[:width] + [""] * (width - len(row))


def is_footnote(cells: list[str], is_set_apart: bool) -> bool:
    """Whether the non-blank `cells` of a row are a footnote. One cell alone may also be an incomplete data row."""
    if _NOTE.match(cells[0]):
        return len(cells) == 1 or (is_set_apart and len(cells) == 2 and cells[0].endswith(":"))
    word_count = len(cells[0].split())
    return len(cells) == 1 and (
        (is_set_apart and word_count > 1) or (word_count >= MIN_SENTENCE_WORDS and cells[0].endswith("."))
    )
