"""Detection of a missing header row, and joining of a header that has several rows."""

import re
from decimal import Decimal
from itertools import pairwise

from engine.tables.readers.cell_kinds import (
    CellKind,
    CoveredCell,
    classify_cell,
    classify_column,
    fill_merged_cells,
    find_filled,
    get_cell,
    has_only_names,
    is_typed,
)

# How many data rows a candidate header is compared with.
SAMPLE_ROW_COUNT = 12

_IDENTIFIER = re.compile(r"[A-Za-z]{1,5}[-_]?(\d{2,})")


def _sample_rows(rows: list[list[str]]) -> list[list[str]]:
    return [row for row in rows if find_filled(row)][:SAMPLE_ROW_COUNT]


def _is_progression(row: list[str]) -> bool:
    """Whether the integers of `row` number its columns, as 1, 2 or 10, 20, 30 or 2023, 2024 do."""
    cells = [cell.strip() for cell in row if is_typed(classify_cell(cell))]
    if len(cells) < 2 or not all(map(str.isdecimal, cells)):
        return False
    steps = {int(right) - int(left) for left, right in pairwise(cells)}
    if len(cells) == 2:
        return steps == {1} and (int(cells[0]) <= 1 or classify_cell(cells[0]) is CellKind.YEAR)
    return len(steps) == 1 and steps != {0}


def _is_integer_scale(row: list[str], body: list[list[str]]) -> bool:
    """Whether `row` has three or more ascending integers, such as 10, 20, 50, above columns of decimals."""
    indices = [index for index in find_filled(row) if row[index].strip().isdecimal()]
    values = [Decimal(row[index]) for index in indices]
    is_ascending = len(values) > 2 and all(left < right for left, right in pairwise(values))
    return is_ascending and not any(get_cell(other, index).isdecimal() for other in body for index in indices)


def count_named_columns(row: list[str], body: list[list[str]]) -> int:
    """Count the typed columns of `body` in which the cell of `row` is of another kind, and so is a name."""
    body, count = _sample_rows(body), 0
    is_scale = _is_integer_scale(row, body) or (_is_progression(row) and not any(map(_is_progression, body[:2])))
    for index in find_filled(row):
        kind, column_kind = classify_cell(row[index]), classify_column(body, index)
        if is_typed(column_kind) and kind is not CellKind.MISSING:
            is_numeric = {kind, column_kind} <= {CellKind.YEAR, CellKind.NUMBER}
            count += is_scale if is_numeric else kind is not column_kind
    return count


def _shares_category(row: list[str], other: list[str], index: int) -> bool:
    """Whether the rows agree in column `index`, but not in most columns as a header and its repetition do."""
    equal_indices = [column for column in find_filled(row) if row[column].strip() == get_cell(other, column)]
    return index in equal_indices and 2 * len(equal_indices) <= len(row)


def is_data_row(row: list[str], body: list[list[str]]) -> bool:
    """Whether `row`, the first of a table, is a record like those of `body` and not a header."""
    body = _sample_rows([other for other in body if other != row])
    if not body or count_named_columns(row, body):
        return False
    # A cross-tabulation leaves its corner empty.
    if find_filled(row)[0] > min(find_filled(other)[0] for other in body):
        return False
    for index in find_filled(row):
        cell, column = row[index].strip(), [get_cell(other, index) for other in body]
        kind = classify_cell(cell)
        if is_typed(kind) and kind is classify_column(body, index):
            return True
        if kind is CellKind.TEXT and len(row) > 1 and any(_shares_category(row, other, index) for other in body):
            return True
        if _IDENTIFIER.fullmatch(cell) and all(map(_IDENTIFIER.fullmatch, column)):
            return True
    return False


def is_ambiguous_header(row: list[str], body: list[list[str]]) -> bool:
    """Whether `row` could be data too: it has only numbers above numbers, and they are not a series of years."""
    body = _sample_rows(body)
    kinds = [classify_cell(get_cell(row, index)) for index in range(len(row)) if is_typed(classify_column(body, index))]
    is_year_series = len(kinds) > 1 and set(kinds) == {CellKind.YEAR}
    return bool(kinds) and set(kinds) <= {CellKind.YEAR, CellKind.NUMBER} and not is_year_series


def _has_merged_labels(row: list[str]) -> bool:
    return any(isinstance(cell, CoveredCell) and cell.is_in_first_row for cell in row)


def _expand_labels(upper: list[str], lower: list[str]) -> list[str]:
    """Return the label of `upper` that spans each column."""
    width = max(len(upper), len(lower))
    if _has_merged_labels(upper):
        return [get_cell(fill_merged_cells(upper), index) for index in range(width)]
    labels, label = [], ""
    for index in range(width):
        cell_label, name = get_cell(upper, index), get_cell(lower, index)
        labels.append(cell_label or (label if name else ""))
        label = labels[-1] if name else ""
    # Columns after the last group belong to no group, if that group repeats the names of the one before it.
    starts = find_filled(upper)
    if len(starts) > 1:
        previous, last = starts[-2:]
        if lower[previous:last] == lower[last : (end := 2 * last - previous)]:
            labels[end:] = [""] * (width - end)
    return labels


def is_group_row(upper: list[str], lower: list[str], body: list[list[str]]) -> bool:
    """Whether `upper` labels groups of the columns that `lower` names."""
    label_indices, name_indices = find_filled(upper), find_filled(lower)
    if not label_indices or len(name_indices) < 2 or any(cell.rstrip().endswith(":") for cell in upper):
        return False
    # A title has one cell, at the left edge.
    if len(label_indices) == 1 and label_indices[0] <= name_indices[0] and not _lacks_names(upper, lower, body):
        return False
    labels = _expand_labels(upper, lower)
    if not any(labels[left] == labels[right] != "" for left, right in pairwise(name_indices)):
        return False
    if CellKind.NUMBER in map(classify_cell, lower) and not _is_progression(lower):
        return False
    if count_named_columns(lower, body) > 1 and len({lower[index] for index in name_indices}) > 1:
        return True
    is_staggered = _has_duplicates(lower) and not set(label_indices) <= set(name_indices)
    return has_only_names(lower) and not is_data_row(lower, body) and (_has_merged_labels(upper) or is_staggered)


def continues_header(upper: list[str], lower: list[str], body: list[list[str]]) -> bool:
    """Whether `lower` has the second line of the names in `upper`, with no label of its own in the first column."""
    if not find_filled(lower) or find_filled(lower)[0] <= find_filled(upper)[0] or re.search(r"\d", "".join(lower)):
        return False
    return count_named_columns(lower, body) > 1 and count_named_columns(upper, body) > 0


def _has_duplicates(row: list[str]) -> bool:
    names = [row[index].strip() for index in find_filled(row)]
    return len(set(names)) < len(names)


def _lacks_names(upper: list[str], lower: list[str], body: list[list[str]]) -> bool:
    """Whether the only label of `upper` starts right of the first column of `body`, so that it is no title."""
    return any(find_filled(row)[0] < find_filled(upper)[0] for row in _sample_rows(body))


def needs_group_labels(upper: list[str], lower: list[str]) -> bool:
    """Whether the names of `lower` are incomplete without the labels of `upper`."""
    label_indices, name_indices = find_filled(upper), find_filled(lower)
    if _has_duplicates(lower) or not set(label_indices) <= set(name_indices):
        return True
    # A period, such as 2023 or Q1, and a measure identify a column only together.
    is_spanning = _has_merged_labels(upper) or (len(label_indices) > 1 and label_indices[0] > name_indices[0])
    return is_spanning and any(re.search(r"\d", get_cell(upper, i) + lower[i]) for i in label_indices)


def join_header_rows(upper: list[str], lower: list[str]) -> list[str]:
    """Return names such as "2023 Sales"."""
    labels = _expand_labels(upper, lower)
    parts = (dict.fromkeys((label, get_cell(lower, index))) for index, label in enumerate(labels))
    return [" ".join(filter(None, names)) for names in parts]
