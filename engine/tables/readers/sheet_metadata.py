"""What calamine does not report about a sheet: percent formats, hidden rows and formulas with no stored value."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

# Zero-based row and column indices.
type Position = tuple[int, int]
type CellRange = tuple[Position, Position]

# The built-in formats 0% and 0.00%.
PERCENT_FORMAT_IDS = (9, 10)

_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')


@dataclass
class SheetMetadata:
    # Column indices by row index.
    percent_columns: defaultdict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    hidden_rows: set[int] = field(default_factory=set)
    uncomputed_cells: list[Position] = field(default_factory=list)
    # Values that replace calamine's, by row index and column index.
    overrides: defaultdict[int, dict[int, object]] = field(default_factory=lambda: defaultdict(dict))
    merged_ranges: list[CellRange] = field(default_factory=list)


def is_percent_format(code: str) -> bool:
    """A quoted or escaped percent sign is a literal, which does not scale the value."""
    return "%" in _FORMAT_LITERAL.sub("", code).split(";")[0]


def format_address(position: Position) -> str:
    """Return an address such as "AB12"."""
    row_index, column_index = position
    letters = ""
    while column_index >= 0:
        column_index, remainder = divmod(column_index, 26)
        letters, column_index = chr(ord("A") + remainder) + letters, column_index - 1
    return f"{letters}{row_index + 1}"
