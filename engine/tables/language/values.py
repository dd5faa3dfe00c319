"""The arguments and results of expressions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.tables.cells.dates import decode_date, format_date
from engine.tables.cells.timestamps import TimeOfDay
from engine.tables.language.derived_columns import Grouping
from engine.tables.model.columns import TypedColumn, ValueType
from engine.tables.model.row_sets import RowSet, to_indices, to_mask
from engine.tables.model.table import Table

# A cell's own text, a number, a date as text or a Boolean. The empty text stands for no value.
type Cell = str | int | float | bool
# One item of an answer: a cell, or the cells of a row.
type Item = Cell | list[str] | list[Cell]
type Argument = Value | TypedColumn


@dataclass(frozen=True, eq=False)
class RowOrder:
    """The result of a sort. Later steps keep it, and drop rows from their own row set."""

    indices: np.ndarray


class Value(NamedTuple):
    """A list of rows, of groups, of cells, or of items that are in no cell (constants, aggregates and Booleans)."""

    type: ValueType
    # For cells, the first row of each distinct value. If `grouping` is set, this has a bit for each group.
    rows: RowSet = 0
    # For groups, their last aggregate.
    column: TypedColumn | None = None
    items: tuple[str | float, ...] = ()
    # For constants such as "2 kg" whose items do not show what was written, the text of each item.
    literals: tuple[str, ...] = ()
    # For constant dates, the time of each item, if they have times. A time alone has the date 0.
    times: tuple[TimeOfDay, ...] = ()
    # For cells of a column with timestamps, every row that was read: `rows` has only one for each day.
    timed_rows: RowSet = 0
    order: RowOrder | None = None
    grouping: Grouping | None = None
    # The output columns of groups, of a selection or of a computed column.
    columns: tuple[TypedColumn, ...] = ()
    # For the one row that `combine` returns, its cells.
    parts: tuple[Value, ...] = ()

    @property
    def size(self) -> int:
        return len(self.items) or self.rows.bit_count() or int(bool(self.parts))

    @property
    def is_sorted(self) -> bool:
        return self.order is not None

    @property
    def table_rows(self) -> RowSet:
        """The rows of the table that the value has. For groups, their members."""
        return self.grouping.get_member_rows(self.rows) if self.grouping else self.rows

    def get_row_indices(self) -> np.ndarray:
        """Return the indices in `rows`, in sorted order if there is one."""
        if self.order is None:
            return to_indices(self.rows)
        indices = self.order.indices
        sorted_indices: np.ndarray = indices[to_mask(self.rows, indices.max(initial=0) + 1)[indices]]
        return sorted_indices

    def get_group_positions(self) -> np.ndarray:
        """Return, for each row of the table, the index of its group in this value's answer, or -1."""
        assert self.grouping
        members, row_count = self.grouping.members, len(self.grouping.keys[0].codes)
        group_positions, positions = np.full(members.group_count, -1), np.full(row_count, -1)
        group_positions[self.get_row_indices()] = np.arange(self.size)
        positions[members.indices] = group_positions[members.group_ids]
        return positions

    def align_column(self, column: TypedColumn) -> TypedColumn:
        """Return `column` indexed like `rows`: by group if this value is grouped."""
        return self.grouping.project_column(column) if self.grouping else column

    def get_texts(self) -> list[str]:
        """Return the texts, folded for comparison."""
        if self.column:
            return [self.column.texts[code] for code in self.column.codes[self.get_row_indices()].tolist()]
        return list(map(str, self.items))

    def get_numbers(self) -> np.ndarray:
        if self.column:
            return self.column.numbers[self.column.codes[self.get_row_indices()]]
        return np.array(self.items, float)

    def get_exact_numbers(self) -> np.ndarray:
        """Like `get_numbers`, but with long integers unrounded."""
        if self.column:
            return self.column.exact_numbers[self.column.codes[self.get_row_indices()]]
        return np.array(self.items, object)

    def to_cells(self, limit: int | None = None) -> list[Cell]:
        """Return up to `limit` items of a value that has one column."""
        if self.column:
            return read_cells(self.column, self.get_row_indices()[:limit])
        if self.literals or self.type in (ValueType.TEXT, ValueType.BOOLEAN):
            return list((self.literals or self.items)[:limit])
        return [
            _number_to_cell(float(item) if isinstance(item, str) else item, self.type) for item in self.items[:limit]
        ]

    def to_rows(self, table: Table, limit: int | None = None) -> list[list[Cell]]:
        """Return up to `limit` items, each as a list of cells."""
        if self.type is ValueType.ROWS:
            return [[*table.get_row(row)] for row in self.get_row_indices()[:limit].tolist()]
        if self.parts:
            return [[part.to_cells()[0] if part.size == 1 else "" for part in self.parts]][:limit]
        if self.columns:
            indices = self.get_row_indices()[:limit]
            return list(map(list, zip(*(read_cells(column, indices) for column in self.columns), strict=True)))
        return [[cell] for cell in self.to_cells(limit)]

    def to_answer(self, table: Table, limit: int | None = None) -> list[Item]:
        """Return up to `limit` answer items. Text and converted measures keep the cell's raw text."""
        if self.type is ValueType.ROWS or self.parts or len(self.columns) > 1:
            return [*self.to_rows(table, limit)]
        if self.columns:
            return [*read_cells(self.columns[0], self.get_row_indices()[:limit])]
        return [*self.to_cells(limit)]


def read_cells(column: TypedColumn, indices: np.ndarray) -> list[Cell]:
    codes = column.codes[indices].tolist()
    if column.type is ValueType.TEXT or column.scale.is_converted:
        raw_texts, raw_codes = column.source.raw_texts, column.source.codes[indices].tolist()
        return ["" if code < 0 else raw_texts[raw_code] for code, raw_code in zip(codes, raw_codes, strict=True)]
    get_number = column.exact_numbers.item
    return ["" if code < 0 else _number_to_cell(get_number(code), column.type) for code in codes]


def get_operand_column(argument: Argument) -> TypedColumn | None:
    """Return the column that `argument` stands for, or None if it is a list of values."""
    if isinstance(argument, TypedColumn):
        return argument
    return argument.column if argument.type in (ValueType.COLUMN, ValueType.GROUPS) else None


def get_cell_type(argument: Argument) -> ValueType:
    """Return the type of the items of `argument`: NUMBER for an aggregate."""
    cell_type = (get_operand_column(argument) or argument).type
    return ValueType.NUMBER if cell_type is ValueType.AGGREGATE else cell_type


def create_aggregate(number: float) -> Value:
    """A `number` that is not finite gives an empty value."""
    return Value(ValueType.AGGREGATE, items=(float(number),) if np.isfinite(number) else ())


def simplify_number(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _number_to_cell(number: float, value_type: ValueType) -> Cell:
    if value_type is not ValueType.DATE:
        return simplify_number(number)
    year, month, _ = decode_date(number)
    return format_date(number) if month else year
