"""Splits the rows of a sheet or text file into tables that lie below or beside one another."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice, takewhile

from engine.tables.readers.cell_kinds import (
    CellKind,
    classify_cell,
    classify_column,
    find_filled,
    get_cell,
    has_only_names,
    is_typed,
)
from engine.tables.readers.headers import SAMPLE_ROW_COUNT, count_named_columns
from engine.tables.readers.layout_detection import is_footnote, read_head
from engine.tables.readers.row_blocks import MAX_ADJACENT_HEADER_CHECKS, expand_blocks

type Rows = Iterator[list[str]]

# How many rows after an empty row are searched for the header of another table.
LOOKAHEAD_ROW_COUNT = 12
MAX_TITLE_LENGTH = 50

_DIGIT = re.compile(r"\d")


def split_tables(rows: Iterable[list[str]], name: str) -> Iterator[tuple[str, Rows]]:
    """Yield each table's title and rows, in reading order. The rows are valid until the next table is requested."""
    splitter = _VerticalSplitter(rows)
    while splitter.has_next:
        band = splitter.read_band()
        head = read_head(band, name)
        if split_index := _find_split_column(head):
            band_rows = [*head, *expand_blocks(band)]
            yield from split_tables((row[:split_index] for row in band_rows), name)
            yield from split_tables((row[split_index:] for row in band_rows), name)
        else:
            yield _get_title(head), chain(head, band)
            deque(band, maxlen=0)


def _get_title(head: list[list[str]]) -> str:
    cells = (cell for row in head[:1] for cell in row if cell.strip())
    title = " ".join(", ".join(cells).split())
    return title if len(title) <= MAX_TITLE_LENGTH else f"{title[: MAX_TITLE_LENGTH - 1]}…"


def _select_records(rows: Iterable[list[str]]) -> list[list[str]]:
    """Return the rows that have several cells, which titles and footnotes do not."""
    return [row for row in rows if len(find_filled(row)) > 1]


def _is_blank(row: list[str]) -> bool:
    return not any(map(str.strip, row))


class _VerticalSplitter:
    """Divides rows into bands where the title or header of another table follows."""

    def __init__(self, rows: Iterable[list[str]]) -> None:
        self._rows = iter(rows)
        self._lookahead: deque[list[str]] = deque()
        self.has_next = True

    def _read_rows(self) -> Rows:
        while True:
            if self._lookahead:
                yield self._lookahead.popleft()
            elif (row := next(self._rows, None)) is not None:
                yield row
            else:
                return

    def _peek_rows(self) -> list[list[str]]:
        self._lookahead.extend(islice(self._rows, max(0, LOOKAHEAD_ROW_COUNT - len(self._lookahead))))
        return list(self._lookahead)

    def read_band(self) -> Rows:
        # The first rows of the band, and the latest rows since an empty one.
        first_rows: list[list[str]] = []
        block: deque[list[str]] = deque(maxlen=SAMPLE_ROW_COUNT)
        block_length, check_count, had_digits = 0, 0, False
        for row in self._read_rows():
            if (row and row[0].strip()) or not _is_blank(row):
                has_digits = check_count < MAX_ADJACENT_HEADER_CHECKS and bool(_DIGIT.search("".join(row)))
                if had_digits and not has_digits and block_length > 2:
                    check_count += 1
                    if _starts_adjacent_table([row, *self._peek_rows()], list(block), first_rows):
                        self._lookahead.appendleft(row)
                        return
                had_digits = has_digits
                block.append(row)
                block_length += 1
                if len(first_rows) < SAMPLE_ROW_COUNT:
                    first_rows.append(row)
            elif block_length > 1:
                if _starts_table(self._peek_rows(), list(block), first_rows):
                    return
                block.clear()
                block_length = 0
            yield row
        self.has_next = False


def _starts_table(following: list[list[str]], block: list[list[str]], first_rows: list[list[str]]) -> bool:
    """Whether `following` begins another table than the one that starts with `first_rows` and ends with `block`."""
    start = next((index for index, row in enumerate(following) if len(find_filled(row)) > 1), None)
    if start is None:
        return False
    header, body = following[start], _select_records(following[start + 1 :])
    previous = _select_records(block)
    if not body or len(previous) < 2 or not (has_only_names(header) or count_named_columns(header, body) > 1):
        return False
    if any(row[find_filled(row)[0]].rstrip().endswith(":") for row in (header, previous[0])):
        return False
    if header in first_rows:
        # A repeated header starts a new page of the same table, unless it has a title of its own.
        titles = [row for row in following[:start] if find_filled(row) and row not in first_rows]
        return any(not is_footnote([row[find_filled(row)[0]].strip()], False) for row in titles)
    records = previous[1:]
    if any(header[index].strip() == get_cell(row, index) for row in records for index in find_filled(header)):
        return False
    typed_indices = [index for index in find_filled(records[0]) if is_typed(classify_column(records, index))]
    header_indices = find_filled(header)
    is_wider = header_indices[-1] > max(find_filled(row)[-1] for row in (*first_rows, *previous))
    if is_wider and len(find_filled(previous[0])) == 2:
        # Lines of keys and values above a table are its titles, unless all the values are of one type.
        return len(records) > 1 and count_named_columns(previous[0], records) > 0
    if is_wider:
        return bool(typed_indices) or len(records) > 1
    shared_count = sum(index in header_indices for index in typed_indices)
    if shared_count:
        return count_named_columns(header, records) >= shared_count
    # No typed column of the first table continues, so the evidence must come from the second.
    is_narrower = bool(typed_indices) and not any(get_cell(row, index) for row in body for index in typed_indices)
    return count_named_columns(header, body) > 0 or (is_narrower and len(body) > 1)


def _starts_adjacent_table(following: list[list[str]], block: list[list[str]], first_rows: list[list[str]]) -> bool:
    """Like `_starts_table` with no empty row between, where a record such as "Ann, absent" is no header."""
    following = list(takewhile(find_filled, following))
    rows, records = _select_records(following), _select_records(block)[1:]
    if len(rows) < 3 or len(records) < 2 or rows[0] not in following[:2] or rows[0] in first_rows:
        return False
    header, *body = rows
    names = {index: header[index].strip() for index in find_filled(header)}
    if len(set(names.values())) < len(names) or any(
        classify_cell(name) is not CellKind.TEXT or any(name == get_cell(row, index) for row in body)
        for index, name in names.items()
    ):
        return False
    if not count_named_columns(header, body) or not _starts_table(following, block, first_rows):
        return False
    first_header = next(iter(_select_records(first_rows)), [])
    if any(name == get_cell(first_header, index) for index, name in names.items()):
        return True
    return any(_is_other_column(records, rows, index) for index in range(max(len(header), len(records[-1]))))


def _is_other_column(records: list[list[str]], rows: list[list[str]], index: int) -> bool:
    """Whether column `index` ends, starts or changes between text and values, from `records` to the header and body."""
    above, below = ([get_cell(row, index) for row in part] for part in (records, rows))
    if not any(above) or not any(below):
        return all(above) or all(below)
    kinds_above, kinds_below = ({*map(classify_cell, cells)} - {CellKind.MISSING} for cells in (above, below[1:]))
    return (
        bool(kinds_above and kinds_below)
        and (CellKind.TEXT in kinds_above ^ kinds_below)
        and not kinds_above & kinds_below
    )


def _find_split_column(head: list[list[str]]) -> int | None:
    """Return the index of the first column of a table that lies right of another one, with empty columns between."""
    used = {index for row in _select_records(head) for index in find_filled(row)}
    runs = [list(run) for is_used, run in groupby(range(max(used, default=0) + 1), used.__contains__) if is_used]
    for start, *other_indices in runs[1:]:
        if other_indices:
            left = _select_records(row[runs[0][0] : start] for row in head)
            right = _select_records(row[start : other_indices[-1] + 1] for row in head)
            if _are_separate(left, right):
                return start
    return None


def _are_separate(left: list[list[str]], right: list[list[str]]) -> bool:
    """Whether `right` is a table with its own row labels, and not more columns of `left` after a spacer."""
    if len(left) < 2 or len(right) < 2 or not all(row[0].strip() for row in right[1:]):
        return False
    if classify_cell(right[0][0]) is CellKind.TEXT and right[0][0] == left[0][0]:
        return True
    kinds = [classify_column(right[1:], index) for index in range(len(right[0]))]
    if len(left) != len(right):
        return CellKind.TEXT in kinds or kinds[0] in (CellKind.DATE, CellKind.YEAR)
    if kinds[0] not in (CellKind.TEXT, CellKind.DATE):
        return False
    has_unique_labels = len({row[0] for row in right}) == len(right)
    return has_unique_labels and all(
        classify_column(side[1:], find_filled(side[-1])[-1]) in (CellKind.NUMBER, CellKind.PERCENT)
        for side in (left, right)
    )
