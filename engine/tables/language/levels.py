"""Properties of a typed column's levels. Each array has one more item at its end, which the code -1 selects."""

import re
from collections.abc import Callable
from functools import wraps
from weakref import WeakKeyDictionary

import numpy as np

from engine.tables.model.columns import TypedColumn, ValueType

# Folded texts that stand for a missing value.
BLANK_TEXTS = frozenset(["", "n/a", "#n/a", "nan", "null"])
_REGION_CODE = re.compile(r"(?!YES$|NO$)[A-Z]{2,5}")


def _cache_by_column(compute: Callable[[TypedColumn], np.ndarray]) -> Callable[[TypedColumn], np.ndarray]:
    results: WeakKeyDictionary[TypedColumn, np.ndarray] = WeakKeyDictionary()

    @wraps(compute)
    def get_result(column: TypedColumn) -> np.ndarray:
        if (result := results.get(column)) is None:
            result = results[column] = compute(column)
        return result

    return get_result


def get_blank_texts(column: TypedColumn) -> frozenset[str]:
    """Return BLANK_TEXTS and "na", unless the cells are codes such as EU and APAC, where NA is a region."""
    cells = {cell for cell in column.source.get_first_texts(1000) if cell.casefold() not in BLANK_TEXTS} - {"NA"}
    code_count = sum(bool(_REGION_CODE.fullmatch(cell)) for cell in cells)
    return BLANK_TEXTS if 2 * code_count > len(cells) else BLANK_TEXTS | {"na"}


@_cache_by_column
def find_blank_levels(column: TypedColumn) -> np.ndarray:
    if column.type is not ValueType.TEXT:
        return np.append(np.zeros(len(column.numbers), bool), True)
    return np.append(np.fromiter(map(get_blank_texts(column).__contains__, column.texts), bool), True)


@_cache_by_column
def rank_levels(column: TypedColumn) -> np.ndarray:
    """Return each level's index in ascending order, with blank levels last."""
    is_blank = find_blank_levels(column)
    if column.type is not ValueType.TEXT or getattr(column, "date_part", None):
        return np.arange(len(is_blank))
    texts = list(column.texts)
    order = np.array([*sorted(range(len(texts)), key=texts.__getitem__), len(texts)])
    ranks = np.empty_like(order)
    ranks[np.concatenate([order[~is_blank[order]], order[is_blank[order]]])] = np.arange(len(order))
    return ranks


@_cache_by_column
def _rank_instants(column: TypedColumn) -> np.ndarray:
    assert column.timestamps
    return np.unique(column.timestamps.instants, return_inverse=True)[1]


def get_sort_keys(column: TypedColumn, indices: np.ndarray) -> np.ndarray:
    """Return an integer for each of the rows `indices` that orders them by `column`, or -1 for a blank."""
    codes = column.codes[indices]
    keys = _rank_instants(column)[column.source.codes[indices]] if column.timestamps else rank_levels(column)[codes]
    return np.where(find_blank_levels(column)[codes], -1, keys)


def get_row_numbers(column: TypedColumn, indices: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Return the number or encoded date of each of the rows `indices`, with NaN for no value."""
    numbers: np.ndarray = np.append(column.numbers, np.nan)[column.codes[indices]]
    return numbers
