"""A coarse classification of raw cell text, which tells header rows from data rows."""

import re
from collections.abc import Sequence
from enum import Enum, auto

AMOUNT = re.compile(r"(?!(?:19|20)\d\d$)\W*\d[\d\W]*")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = re.compile(
    rf"(?:\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}|\d{{4}}-\d\d|\d\d?[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})"
    r"(?:[ t]\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
_TIME = re.compile(r"\d+:\d\d[\d:.,]*(?: ?[ap]m)?", re.IGNORECASE)
_YEAR = re.compile(r"(?:19|20)\d\d")
_SCIENTIFIC = re.compile(r"[-+]?\d[\d.,]*[eE][-+]?\d+")
_QUANTITY = re.compile(r"(?:[A-Z]{3} |(?:R|US|A|C)\$ ?)\d[\d., ]*|[-+$€£]?\d[\d.,]* ?(?:[^\W\d]|[°/]){1,4}")
_RANGE = re.compile(r"\d+ ?[-/–] ?\d+|[<>≤≥]=? ?\d[\d.,]*|\d+\+")
_BOOLEAN = re.compile(r"true|false", re.IGNORECASE)
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+")
_PLACEHOLDER = re.compile(
    r"[-?.–—]*|n[./]?a\.?|nan|null|none|nil|tb[acd]|unknown|pending|missing|#[a-z/0]+[!?]?",
    re.IGNORECASE,
)


class CellKind(Enum):
    MISSING = auto()
    TEXT = auto()
    EMAIL = auto()
    BOOLEAN = auto()
    # Such as 10-19, 2023/24 or <5.
    RANGE = auto()
    DATE = auto()
    TIME = auto()
    YEAR = auto()
    PERCENT = auto()
    NUMBER = auto()
    # A number with a unit or a currency code.
    QUANTITY = auto()


class CoveredCell(str):
    """An empty cell inside a merged range. `value` is the text of the range's first cell."""

    value: str
    is_in_first_row: bool


_PATTERNS = (
    (_PLACEHOLDER, CellKind.MISSING),
    (_DATE, CellKind.DATE),
    (_TIME, CellKind.TIME),
    (_YEAR, CellKind.YEAR),
    (_SCIENTIFIC, CellKind.NUMBER),
    (_QUANTITY, CellKind.QUANTITY),
    (_RANGE, CellKind.RANGE),
    (_BOOLEAN, CellKind.BOOLEAN),
    (_EMAIL, CellKind.EMAIL),
)
# Longer cells are text, which bounds the time spent on a pattern.
MAX_VALUE_LENGTH = 80


def classify_cell(cell: str) -> CellKind:
    cell = cell.strip()
    if len(cell) > MAX_VALUE_LENGTH:
        return CellKind.TEXT
    if kind := next((kind for pattern, kind in _PATTERNS if pattern.fullmatch(cell)), None):
        return kind
    if AMOUNT.fullmatch(cell):
        return CellKind.PERCENT if cell.endswith("%") else CellKind.NUMBER
    return CellKind.TEXT


def classify_column(rows: Sequence[list[str]], index: int) -> CellKind:
    """Return the kind that more than two thirds of the values in column `index` have, or else TEXT."""
    kinds = [classify_cell(row[index]) for row in rows if index < len(row)]
    kinds = [kind for kind in kinds if kind is not CellKind.MISSING]
    if not kinds:
        return CellKind.MISSING
    if CellKind.NUMBER in kinds:
        kinds = [CellKind.NUMBER if kind is CellKind.YEAR else kind for kind in kinds]
    commonest = max(CellKind, key=kinds.count)
    return commonest if 3 * kinds.count(commonest) > 2 * len(kinds) else CellKind.TEXT


def is_typed(kind: CellKind) -> bool:
    """Whether `kind` is a number, date or other value that a column name is not."""
    return kind not in (CellKind.MISSING, CellKind.TEXT)


def get_cell(row: list[str], index: int) -> str:
    return row[index].strip() if index < len(row) else ""


def find_filled(row: list[str]) -> list[int]:
    """Return the indices of the non-blank cells of `row`."""
    return [index for index, cell in enumerate(row) if cell.strip()]


def has_only_names(row: list[str]) -> bool:
    """Whether no cell of `row` is an amount. Years count as names."""
    return not any(AMOUNT.fullmatch(cell.strip()) for cell in row)


def fill_merged_cells(row: list[str]) -> list[str]:
    return [cell.value if isinstance(cell, CoveredCell) else cell for cell in row]
