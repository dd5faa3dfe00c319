"""Comparison of answers that have repeats, an order, several columns or booleans."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from engine.tables.cells.normalization import normalize_characters
from engine.tables.datasets.scoring import AnswerItem, Target, parse_answer_item

RELATIVE_TOLERANCE = 1e-6
# For an expected number with exactly two decimals, which may have been rounded.
ROUNDED_TOLERANCE = 0.01
# The rounding error of a result that should be 0.
ABSOLUTE_TOLERANCE = 1e-9

type Cell = str | int | float | bool | None
# A row's texts and numbers, each sorted, since cells may come in any order.
type RowKey = tuple[list[str], list[float]]

_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?", re.ASCII)


@dataclass(frozen=True)
class ExpectedAnswer(Target):
    """A multiset of rows, or a sequence if `is_ordered`."""

    rows: tuple[tuple[Cell, ...], ...]
    is_ordered: bool = False

    @classmethod
    def from_json(cls, answer: Iterable[Cell | Sequence[Cell]], is_ordered: bool = False) -> Self:
        """`answer` is a list of cells, or a list of rows."""
        rows = ((item,) if isinstance(item, str) or not isinstance(item, Sequence) else tuple(item) for item in answer)
        return cls(tuple(rows), is_ordered)

    @property
    def row_count(self) -> int:
        return len(self.rows)

    @property
    def column_count(self) -> int:
        return len(self.rows[0]) if self.rows else 0

    @cached_property
    def items(self) -> list[AnswerItem]:  # type: ignore[override]
        """Every cell, for a search that looks for the answer in the table."""
        return [parse_answer_item(str(cell)) for row in self.rows for cell in row]

    @cached_property
    def _row_keys(self) -> list[RowKey]:
        keys = list(map(_compute_row_key, self.rows))
        return keys if self.is_ordered else sorted(keys)

    def format_rows(self) -> tuple[str, ...]:
        return tuple(", ".join(map(str, row)) for row in self.rows)

    def accepts_prediction(self, prediction: Iterable[object]) -> bool:
        items = list(prediction)
        if len(items) != len(self.rows):
            return False
        keys = [_compute_row_key(item if isinstance(item, list | tuple) else (item,)) for item in items]
        if self.is_ordered:
            return all(map(_rows_match, self._row_keys, keys, strict=True))
        keys.sort()
        # Rounding can reorder nearly equal rows, so a row's match may not be at the same index.
        for expected_key in self._row_keys:
            match_index = next((index for index, key in enumerate(keys) if _rows_match(expected_key, key)), None)
            if match_index is None:
                return False
            del keys[match_index]
        return True


def _compute_row_key(cells: Iterable[object]) -> RowKey:
    texts: list[str] = []
    numbers: list[float] = []
    for cell in cells:
        if isinstance(cell, bool):
            # Text is in lower case, so no text equals these.
            texts.append("TRUE" if cell else "FALSE")
        elif isinstance(cell, int | float):
            numbers.append(cell)
        elif _NUMBER.fullmatch(text := "" if cell is None else normalize_characters(str(cell))):
            numbers.append(float(text))
        else:
            texts.append(text)
    return sorted(texts), sorted(numbers)


def _rows_match(expected: RowKey, predicted: RowKey) -> bool:
    return (
        expected[0] == predicted[0]
        and len(expected[1]) == len(predicted[1])
        and all(map(_numbers_match, expected[1], predicted[1], strict=True))
    )


def _numbers_match(expected: float, predicted: float) -> bool:
    has_two_decimals = round(expected, 2) == expected != round(expected, 1)
    tolerance = max(RELATIVE_TOLERANCE * abs(expected), ROUNDED_TOLERANCE * has_two_decimals)
    return abs(expected - predicted) <= tolerance + ABSOLUTE_TOLERANCE
