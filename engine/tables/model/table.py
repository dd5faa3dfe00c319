"""A table and the formats of its columns."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from itertools import zip_longest
from typing import Self

import numpy as np

from engine.tables.cells.normalization import make_column_names
from engine.tables.cells.numbers import DecimalMark
from engine.tables.model.column_format import ColumnFormat, FormatOverride, read_column
from engine.tables.model.columns import Column, TypedColumn
from engine.tables.model.row_sets import RowSet
from engine.tables.model.summary_rows import find_summary_rows
from engine.tables.model.unit_columns import find_unit_columns


class Table:
    """An immutable table. A column is parsed on first use, which can take a second in a long table.

    Summary rows that are left out are moved to the end of `columns`, so programs see the rows from 0 to `length - 1`
    without gaps. `source_columns` are in the file's order, and the file's row i is row `source_order[i]` of `columns`.
    """

    def __init__(
        self,
        columns: Sequence[Column],
        overrides: Mapping[int, FormatOverride] | None = None,
        keep_total: bool = False,
        default_decimal_mark: DecimalMark | None = ".",
        skipped_lines: Sequence[str] = (),
        notes: Sequence[str] = (),
    ) -> None:
        """`default_decimal_mark` applies where no cell implies a mark. It is None if the file type gives no hint.

        `skipped_lines` has the titles and footnotes that surround the table in its file. `notes` are the reader's
        remarks on the file, as whole sentences.
        """
        self.skipped_lines = list(skipped_lines)
        self.notes = list(notes)
        self.columns = self.source_columns = list(columns)
        self.column_names = make_column_names(column.header for column in columns)
        self.format_overrides = dict(overrides or {})
        self.keep_total = keep_total
        self.default_decimal_mark = default_decimal_mark
        self.size = columns[0].row_count if columns else 0
        self._column_formats: dict[int, ColumnFormat] = {}
        # By the index of an amount column, the column that gives its currency or unit.
        self.unit_columns = find_unit_columns(self.columns)
        # Indices into `source_columns`.
        self.summary_rows = find_summary_rows(
            self.columns, lambda index: self.get_column_format(index).typed_columns.get("num")
        )
        self.source_order: np.ndarray | range = range(self.size)
        self._order_rows()

    def _order_rows(self) -> None:
        """Set `columns` and `source_order` for the current `keep_total`."""
        if not self.summary_rows or self.summary_rows[0] == self.size - len(self.summary_rows):
            return
        self.columns, self.source_order, self._column_formats = self.source_columns, range(self.size), {}
        if not self.keep_total:
            order = np.append(np.delete(np.arange(self.size), self.summary_rows), self.summary_rows)
            self.columns = [column.take_rows(order) for column in self.source_columns]
            self.source_order = order.argsort()

    @property
    def has_total(self) -> bool:
        return bool(self.summary_rows)

    @property
    def length(self) -> int:
        """The number of rows that programs see: all but the summary rows."""
        return self.size if self.keep_total else self.size - len(self.summary_rows)

    @property
    def all_rows(self) -> RowSet:
        return (1 << self.length) - 1

    @classmethod
    def from_rows(cls, header: Sequence[str], rows: Iterable[Sequence[str]]) -> Self:
        cells_by_column = zip_longest(header, *rows, fillvalue="")
        return cls([Column.from_cells(cells[0], cells[1:]) for cells in cells_by_column])

    def with_options(
        self, overrides: Mapping[int, FormatOverride] | None = None, keep_total: bool | None = None
    ) -> Table:
        """Return a table with the same cells, and new `overrides` by column index or a new `keep_total`."""
        table = copy(self)
        table.keep_total = self.keep_total if keep_total is None else keep_total
        table.format_overrides = self.format_overrides | dict(overrides or {})
        table._column_formats = {
            index: column_format
            for index, column_format in self._column_formats.copy().items()
            if table.format_overrides.get(index, FormatOverride()) == self.format_overrides.get(index, FormatOverride())
        }
        if table.keep_total != self.keep_total:
            table._order_rows()
        return table

    def get_row(self, row: int) -> list[str]:
        return [column.get_cell(row) for column in self.columns]

    def is_column_parsed(self, index: int) -> bool:
        return index in self._column_formats

    def get_column_format(self, index: int) -> ColumnFormat:
        if index not in self._column_formats:
            override = self.format_overrides.get(index, FormatOverride())
            self._column_formats[index] = read_column(
                self.columns,
                index,
                self.column_names[index],
                override,
                self.default_decimal_mark,
                self.unit_columns.get(index),
            )
        return self._column_formats[index]

    def get_typed_columns(self) -> list[TypedColumn]:
        return [
            typed
            for index in range(len(self.columns))
            for typed in self.get_column_format(index).typed_columns.values()
        ]
