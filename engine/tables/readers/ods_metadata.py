"""Reads the `SheetMetadata` of an ods sheet."""

import re
from xml.parsers import expat

from engine.tables.readers.sheet_metadata import Position, SheetMetadata

_CELL_TAGS = ("table:table-cell", "table:covered-table-cell")
_MARKERS = (b'"percentage"', b'"collapse"', b'"filter"', b"-spanned=")
_UNTYPED_FORMULA = re.compile(rb"<table:table-cell(?=[^>]*table:formula=)(?![^>]*office:value-type=)")


def read_ods_metadata(content: bytes, sheet_name: str, last_cell: Position) -> SheetMetadata:
    """Repeated rows and cells are expanded no further than `last_cell`."""
    handler = _ContentHandler(sheet_name, last_cell)
    has_untyped_formula = b"table:formula=" in content and _UNTYPED_FORMULA.search(content)
    if has_untyped_formula or any(marker in content for marker in _MARKERS):
        parser = expat.ParserCreate()
        parser.StartElementHandler = handler.start_element
        parser.Parse(content, True)
    return handler.metadata


class _ContentHandler:
    def __init__(self, sheet_name: str, last_cell: Position) -> None:
        self.metadata = SheetMetadata()
        self._sheet_name, self._last_cell = sheet_name, last_cell
        self._is_in_sheet = False
        self._rows = range(0)
        self._next_row = self._next_column = 0
        # The current cell, if it has a formula and no value so far.
        self._uncomputed_cell: Position | None = None

    def start_element(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self._is_in_sheet = attributes.get("table:name") == self._sheet_name
        elif not self._is_in_sheet:
            return
        elif tag in _CELL_TAGS:
            self._start_cell(attributes)
        elif tag == "table:table-row":
            first_row, self._next_column = self._next_row, 0
            self._next_row += int(attributes.get("table:number-rows-repeated", 1))
            self._rows = range(first_row, min(self._next_row, self._last_cell[0] + 1))
            if attributes.get("table:visibility", "visible") != "visible":
                self.metadata.hidden_rows.update(self._rows)
        elif tag == "text:p" and self._uncomputed_cell:
            # LibreOffice stores the empty string as an empty paragraph with no type.
            self.metadata.uncomputed_cells.pop()
            self._uncomputed_cell = None

    def _start_cell(self, attributes: dict[str, str]) -> None:
        row_index, column_index = position = self._rows.start, self._next_column
        self._next_column += int(attributes.get("table:number-columns-repeated", 1))
        value_type = attributes.get("office:value-type")
        if value_type == "percentage":
            for index in self._rows:
                self.metadata.percent_columns[index] += range(
                    column_index, min(self._next_column, self._last_cell[1] + 1)
                )
        self._uncomputed_cell = position if value_type is None and "table:formula" in attributes else None
        if self._uncomputed_cell:
            self.metadata.uncomputed_cells.append(position)
        height = int(attributes.get("table:number-rows-spanned", 1))
        width = int(attributes.get("table:number-columns-spanned", 1))
        if height * width > 1:
            self.metadata.merged_ranges.append((position, (row_index + height - 1, column_index + width - 1)))
