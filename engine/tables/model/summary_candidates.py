"""Rows whose text suggests a summary row: those with a label, and those whose name cells are blank."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from engine.tables.model.columns import Column
from engine.tables.model.summary_labels import KEYWORD_PATTERN, Label, find_keywords, normalize_label, parse_label

# A column is classified as text from this many of its rows.
SAMPLE_SIZE = 50
# Up to this many distinct texts, a column of numbers is also scanned for labels.
MAX_SCANNED_TEXTS = 2000
# A group's name is looked for this many rows above and below its label.
GROUP_NAME_DISTANCE = 3
# If more rows of one column have a keyword, they are filtered before they are examined one by one.
MAX_EXAMINED_ROWS, EDGE_ROW_COUNT = 1000, 10


class Candidate(NamedTuple):
    row: int
    # The column of the label or, if `label` is None, of the first blank name cell.
    column: int
    label: Label | None
    # Candidates with the same signature are written alike, and are accepted or rejected by majority.
    signature: Hashable
    # The label contains the name of the adjacent group, as "North Total" does below rows of North.
    names_group: bool = False
    # The row has text of its own in another column, as a company has a country.
    has_description: bool = False
    # A cell is blank although an adjacent row fills that column.
    has_gap: bool = True

    @property
    def family(self) -> Hashable:
        """Wider than `signature`: all the labels in one column are one family."""
        return self.column if self.label else self.signature


def find_candidates(columns: Sequence[Column]) -> list[Candidate]:
    """Return the candidates in row order."""
    text_indices = [index for index, column in enumerate(columns) if index == 0 or _is_text_column(column)]
    candidates = {candidate.row: candidate for candidate in _find_unlabeled(columns, text_indices)}
    for index, column in reversed(list(enumerate(columns))):
        if index in text_indices or not column.has_more_texts_than(MAX_SCANNED_TEXTS):
            candidates |= {candidate.row: candidate for candidate in _find_labeled(columns, index, text_indices)}
    return [candidates[row] for row in sorted(candidates)]


def _is_text_column(column: Column) -> bool:
    rows = range(0, column.row_count, column.row_count // SAMPLE_SIZE + 1)
    cells = list(filter(None, map(column.get_cell, rows)))
    return 2 * sum(cell[0].isalpha() for cell in cells) > len(cells)


def _get_repeat_mask(column: Column) -> np.ndarray:
    """Return a mask of the rows whose cell equals that of an adjacent row."""
    repeats = column.compare_adjacent_rows()
    return np.append(False, repeats) | np.append(repeats, False)


def _find_unlabeled(columns: Sequence[Column], text_indices: list[int]) -> Iterator[Candidate]:
    """Yield the rows with a blank name cell, whose text after the first column only repeats an adjacent row's."""
    blank = np.array([columns[index].get_blank_mask() for index in text_indices])
    # A column of remarks is blank in most data rows too.
    blank_names = blank & (3 * blank.sum(1) <= 2 * blank.shape[1])[:, None]
    selected = blank_names.any(0)
    for index, is_blank in zip(text_indices[1:], blank[1:], strict=True):
        if not selected.any():
            return
        selected &= is_blank | _get_repeat_mask(columns[index])
    for row in np.flatnonzero(selected).tolist():
        pattern = blank_names[:, row]
        yield Candidate(row, text_indices[pattern.argmax()], None, pattern.tobytes())


def _find_labeled(columns: Sequence[Column], index: int, text_indices: list[int]) -> Iterator[Candidate]:
    column, row_count = columns[index], columns[index].row_count
    rows = column.find_rows(find_keywords, KEYWORD_PATTERN)
    if len(rows) > MAX_EXAMINED_ROWS:
        # Among so many, a row with other text of its own is taken for data unless it is near an end of the table.
        is_plain = np.ones(row_count, bool)
        for other in (columns[other_index] for other_index in text_indices if other_index != index):
            is_plain &= other.get_blank_mask() | _get_repeat_mask(other)
        rows = rows[is_plain[rows] | (rows < EDGE_ROW_COUNT) | (rows >= row_count - EDGE_ROW_COUNT)]
    get_label = cache(parse_label)
    for row in rows.tolist():
        if not (label := get_label(column.get_cell(row))):
            continue
        adjacent = [other for other in (row - 1, row + 1) if 0 <= other < row_count]
        has_description = any(_is_description(other, row, adjacent, label) for other in columns if other is not column)
        # Most rows of a long table whose text has a keyword end here.
        if has_description and label.qualifier is not None and len(adjacent) == 2 and not label.is_unambiguous:
            continue
        has_gap = any(not other.get_cell(row) and any(map(other.get_cell, adjacent)) for other in columns)
        names_group = bool(label.qualifier and label.qualifier in _get_group_names(columns[: index + 1], row))
        signature = index, label.statistic, names_group or column.get_cell(row)
        yield Candidate(row, index, label, signature, names_group, has_description, has_gap)


def _is_description(column: Column, row: int, adjacent: list[int], label: Label) -> bool:
    cell = column.get_cell(row)
    is_distinct_text = cell[:2].isalpha() and cell not in map(column.get_cell, adjacent)
    return is_distinct_text and normalize_label(cell) != label.qualifier and not parse_label(cell)


def _get_group_names(columns: Sequence[Column], row: int) -> Iterator[str]:
    rows = range(max(0, row - GROUP_NAME_DISTANCE), min(columns[0].row_count, row + GROUP_NAME_DISTANCE + 1))
    nearest_first = sorted(rows, key=lambda other: abs(other - row))[1:]
    return (normalize_label(column.get_cell(other)) for other in nearest_first for column in columns)
