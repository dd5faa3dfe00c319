"""Columns that a program computes, with one value for each row or for each group."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from engine.tables.language.levels import find_blank_levels
from engine.tables.model.columns import Column, TypedColumn
from engine.tables.model.row_sets import RowSet, from_indices, from_mask, to_mask

# A title names the operands, so its length could double with every step.
MAX_TITLE_LENGTH = 100

type DatePart = Literal["year", "month", "day", "weekday", "hour", "year_month"]


class DerivedColumn(TypedColumn):
    """A column that is not in the table. If `grouping` is set, its row i is group i."""

    def __init__(
        self,
        source: Column,
        suffix: str,
        codes: np.ndarray,
        levels: Sequence[str] | np.ndarray,
        inputs: Iterable[TypedColumn],
        grouping: Grouping | None = None,
    ) -> None:
        if len(source.header) > MAX_TITLE_LENGTH:
            source.header = source.header[: MAX_TITLE_LENGTH - 1] + "…"
        super().__init__(source, -1, source.header, suffix, codes, levels)
        self.grouping = grouping
        # The table's columns that it was computed from.
        self.inputs = collect_table_columns(inputs)
        self.date_part: DatePart | None = None


class Members(NamedTuple):
    """Row `indices[i]` is in group `group_ids[i]`."""

    indices: np.ndarray
    group_ids: np.ndarray
    group_count: int
    # Whether `indices` is 0, 1, 2 and so on, so that a slice can replace them.
    is_prefix: bool = False

    def take(self, array: np.ndarray) -> np.ndarray:
        return array[: len(self.indices)] if self.is_prefix else array.take(self.indices)

    def select(self, mask: np.ndarray) -> Members:
        return self if mask.all() else Members(self.indices[mask], self.group_ids[mask], self.group_count)

    def count_rows(self) -> np.ndarray:
        return np.bincount(self.group_ids, minlength=self.group_count)

    def sum_numbers(self, numbers: np.ndarray) -> np.ndarray:
        sums = np.zeros(self.group_count)
        np.add.at(sums, self.group_ids, numbers)
        return sums


class Grouping:
    """A partition of rows by key columns. Groups are numbered in ascending order of their keys."""

    def __init__(self, keys: tuple[TypedColumn, ...], members: Members, first_rows: np.ndarray) -> None:
        """`first_rows` has the index of each group's first row."""
        self.keys, self.members, self.first_rows = keys, members, first_rows
        self._projections: dict[TypedColumn, DerivedColumn] = {}

    def project_column(self, column: TypedColumn) -> TypedColumn:
        """Return `column` with one row for each group: its first."""
        if get_grouping(column):
            return column
        if column not in self._projections:
            self._projections[column] = take_rows(column, self.first_rows, get_column_title(column), self)
        return self._projections[column]

    def is_projection(self, column: TypedColumn) -> bool:
        """Whether `column` came from `project_column`, and so is not an aggregate."""
        return column in self._projections.values()

    def find_blank_groups(self) -> RowSet:
        """Return the groups whose keys are all blank."""
        masks = [find_blank_levels(key)[key.codes[self.first_rows]] for key in self.keys]
        return from_mask(np.logical_and.reduce(masks))

    def get_member_rows(self, groups: RowSet) -> RowSet:
        indices = self.members.indices[to_mask(groups, self.members.group_count)[self.members.group_ids]]
        return from_indices(indices, len(self.keys[0].codes))


def get_grouping(column: TypedColumn) -> Grouping | None:
    return column.grouping if isinstance(column, DerivedColumn) else None


def get_column_title(column: TypedColumn) -> str:
    header = " ".join(column.source.header.split()) or f"column {column.index + 1}"
    return f"{header} (second number)" if column.suffix == "num2" and column.index >= 0 else header


def collect_table_columns(columns: Iterable[TypedColumn]) -> tuple[TypedColumn, ...]:
    """Return `columns`, with each derived one replaced by its inputs."""
    inputs = (column.inputs if isinstance(column, DerivedColumn) else (column,) for column in columns)
    return tuple(dict.fromkeys(column for table_columns in inputs for column in table_columns))


def take_rows(column: TypedColumn, indices: np.ndarray, title: str, grouping: Grouping) -> DerivedColumn:
    """Return a column with the cells of `column` at `indices`. The index -1 gives no value."""
    source = Column(title, column.source.codes[indices], [])
    source.raw_texts = column.source.raw_texts
    codes = np.where(indices < 0, -1, column.codes[indices])
    levels = column.texts if column.suffix == "str" else column.numbers
    result = DerivedColumn(source, column.suffix, codes, levels, [column], grouping)
    result.exact_numbers, result.scale, result.decimal = column.exact_numbers, column.scale, column.decimal
    result.timestamps, result.max_date = column.timestamps, column.max_date
    result.date_part = column.date_part if isinstance(column, DerivedColumn) else None
    return result


def build_number_column(
    title: str, numbers: np.ndarray, inputs: Iterable[TypedColumn], grouping: Grouping | None = None
) -> DerivedColumn:
    """A number that is not finite gives no value."""
    codes, levels = encode_numbers(numbers)
    return DerivedColumn(Column(title, codes, []), "num", codes, levels, inputs, grouping)


def encode_numbers(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each number's index among the sorted distinct finite numbers or -1, and those numbers."""
    codes, is_finite = np.full(len(numbers), -1, np.int32), np.isfinite(numbers)
    levels, codes[is_finite] = np.unique(numbers[is_finite], return_inverse=True)
    return codes, levels
