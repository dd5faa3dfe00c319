"""Finds the columns that give the currency or unit of another column, as Currency does for Amount."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from engine.tables.cells.normalization import normalize_characters
from engine.tables.cells.units import LENGTH, Unit, find_currency, find_header_unit, find_unit
from engine.tables.model.columns import Column

# A column with more distinct texts is not a unit column.
MAX_UNIT_COUNT = 300
# A column is classified as numeric from this many of its distinct texts.
SAMPLE_SIZE = 50


def _compile_words(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words.replace(' ', '|')})s?\b")


_CURRENCY_HEADER = _compile_words("currency currencies ccy curr? wahrung devise moneda moeda valuta валюта 通貨 币种")
_UNIT_HEADER = _compile_words(r"unit uom measure \w*einheit unite unidade? unita eenheid единица 単位 单位")
_MONEY_HEADER = _compile_words(
    "price cost salary salaries wage pay payment paid fee revenue sale balance budget spend spent tax vat debit credit "
    r"profit income expense rent charge fare bonus refund subtotal \w*preis kosten umsatz gehalt prix precio цена"
)
# These may be money or a measure.
_AMOUNT_HEADER = _compile_words("amount amt value total sum net gross betrag wert montant importe valor сумма 金額")
_QUANTITY_HEADER = _compile_words(
    "quantity qty size volume duration dose dosage result reading stock capacity area usage consumption menge quantite "
    "cantidad количество 数量"
)
_DIMENSION_HEADERS = {
    "mass": _compile_words("weight mass gewicht poids peso вес"),
    LENGTH: _compile_words("length width height depth distance diameter thickness lange breite hohe"),
}
_NON_AMOUNT_HEADER = re.compile(
    r"[#%]|\b(?:id|no|nr|number|code|sku|rank|year|quarter|month|week|date|age|count|population|percent|zip|phone)\b"
    r"|\b(?:exchange|fx|conversion) rate"
)
# Amounts under these headers are already in one currency.
_BASE_CURRENCY_HEADER = _compile_words("base converted reporting home")
_NUMBER = re.compile(r"\W{0,3}\d[\d.,' ]*(?:e[-+]?\d+)?(?: ?[kmb]n?)?[^\w%]{0,3}", re.IGNORECASE)
_PACKAGING = _compile_words(
    "pcs? piece ea each unit item box pack bag bottle can case pallet roll set pair dozen bunch clove slice "
    "pinch stk stuck"
)
_PLACEHOLDER = re.compile(r"[-?.]*|n/?a|nan|null|none")


class UnitColumn(NamedTuple):
    column_index: int
    # By raw text, the unit; or its name if it cannot be converted, which is "" for a cell with no unit.
    units: list[Unit | str]


def find_unit_columns(columns: Sequence[Column]) -> dict[int, UnitColumn]:
    """Return the unit column of each amount column that has one, by the index of the amount column."""
    headers = [_normalize_header(column.header) for column in columns]
    unit_columns: dict[int, UnitColumn] = {}
    for index, column in enumerate(columns):
        if not (column.has_more_texts_than(MAX_UNIT_COUNT) or _is_numeric(column)):
            for amount_index, units in _find_amount_columns(columns, headers, index):
                previous = unit_columns.get(amount_index)
                # In "Amount, Currency, Fee, Currency", each amount takes the nearest column, and the right on a tie.
                if not previous or abs(index - amount_index) <= abs(previous.column_index - amount_index):
                    unit_columns[amount_index] = UnitColumn(index, units)
    return unit_columns


def _normalize_header(header: str) -> str:
    return normalize_characters(re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", header))


def _is_numeric(column: Column) -> bool:
    texts = [text for text in column.get_first_texts(SAMPLE_SIZE) if not _PLACEHOLDER.fullmatch(text.lower())]
    return 2 * sum(bool(_NUMBER.fullmatch(text)) for text in texts) >= len(texts) > 0


def _find_amount_columns(
    columns: Sequence[Column], headers: list[str], index: int
) -> Iterator[tuple[int, list[Unit | str]]]:
    """Yield the index of each column whose units column `index` gives, and those units."""
    raw_texts, header = columns[index].raw_texts, headers[index]
    names = [text.lower().rstrip(".") for text in raw_texts]
    names = ["" if _PLACEHOLDER.fullmatch(name) else name for name in names]
    if not (distinct_names := set(names) - {""}):
        return
    if _CURRENCY_HEADER.search(header) or all(map(_parse_currency, distinct_names)):
        currencies: list[Unit | str] = [_parse_currency(name) or name for name in names]
        for amount_index in _select_money_columns(columns, headers, index):
            yield amount_index, currencies
        return
    units = [_parse_unit(name, raw_text) for name, raw_text in zip(names, raw_texts, strict=True)]
    known_count = sum(map(_is_known_unit, set(units)))
    # Under the header Unit, a column may also list departments or apartments.
    if 2 * known_count > len(set(units) - {""}):
        for amount_index in _select_measure_columns(columns, headers, index, units):
            is_price = _MONEY_HEADER.search(headers[amount_index])
            # A price per kg is not a mass, so its units are only compared.
            yield amount_index, [unit.symbol if is_price and isinstance(unit, Unit) else unit for unit in units]


def _parse_currency(name: str) -> str | None:
    """Return the currency if `name` is only its code or sign. "Canadian dollar" is not the same as "dollar"."""
    return find_currency(name) if re.fullmatch(r"[^\d\s]{1,7}", name) else None


def _parse_unit(name: str, raw_text: str) -> Unit | str:
    # Capital letters such as B and D are more often labels than bytes and days.
    is_label = len(raw_text) == 1 and raw_text.isupper() and raw_text not in "GLMTW"
    name = re.sub("^per |^/", "", name).replace("µ", "μ")
    unit = None if is_label else find_unit(name, False)
    return unit or _parse_currency(name) or re.sub("(?<=[xh])es$|s$", "", name)


def _is_known_unit(unit: Unit | str) -> bool:
    return isinstance(unit, Unit) or unit == "%" or bool(_PACKAGING.fullmatch(unit) or _parse_currency(unit))


def _list_candidates(columns: Sequence[Column], headers: list[str], index: int) -> list[int]:
    """Return the indices of the columns that may be amounts, nearest to `index` first, and the left one on a tie."""
    candidates = [
        other
        for other, column in enumerate(columns)
        if not _NON_AMOUNT_HEADER.search(headers[other]) and _is_numeric(column)
    ]
    return sorted(candidates, key=lambda other: abs(other - index))


def _select_by_name(headers: list[str], index: int, candidates: list[int], keyword: re.Pattern[str]) -> list[int]:
    """Return the `candidates` that header `index` names besides its `keyword`, as "Salary currency" names Salary."""
    words = set(re.findall(r"\w+", keyword.sub("", headers[index]))) - {"code", "of", "iso"}
    return [other for other in candidates if words and words <= set(re.findall(r"\w+", headers[other]))]


def _select_money_columns(columns: Sequence[Column], headers: list[str], index: int) -> list[int]:
    candidates = [
        other
        for other in _list_candidates(columns, headers, index)
        if not (find_currency(headers[other]) or _is_measure_header(headers[other]))
    ]
    if named := _select_by_name(headers, index, candidates, _CURRENCY_HEADER):
        return named
    candidates = [other for other in candidates if not _BASE_CURRENCY_HEADER.search(headers[other])]
    money = [
        other for other in candidates if _MONEY_HEADER.search(headers[other]) or _AMOUNT_HEADER.search(headers[other])
    ]
    return money or [other for other in candidates[:1] if abs(other - index) == 1]


def _is_measure_header(header: str) -> bool:
    patterns = _QUANTITY_HEADER, *_DIMENSION_HEADERS.values()
    return any(pattern.search(header) for pattern in patterns) and not _MONEY_HEADER.search(header)


def _select_measure_columns(
    columns: Sequence[Column], headers: list[str], index: int, units: list[Unit | str]
) -> list[int]:
    candidates = [
        other for other in _list_candidates(columns, headers, index) if not find_header_unit(columns[other].header)
    ]
    has_unit_header = bool(_UNIT_HEADER.search(headers[index]))
    if has_unit_header and (named := _select_by_name(headers, index, candidates, _UNIT_HEADER)):
        return named
    dimensions = {unit.dimension for unit in units if isinstance(unit, Unit)}
    patterns = [pattern for dimension, pattern in _DIMENSION_HEADERS.items() if dimension in dimensions]
    measures = [other for other in candidates if any(pattern.search(headers[other]) for pattern in patterns)]
    if not has_unit_header:
        # The sizes S, M and L resemble units too, so without a header all units must have one dimension.
        return measures if len(dimensions) == 1 and all(isinstance(unit, Unit) for unit in units if unit) else []
    adjacent = [other for other in candidates if abs(other - index) == 1]
    quantities = [other for other in candidates if _is_measure_header(headers[other])]
    quantities += [other for other in candidates if _AMOUNT_HEADER.search(headers[other])]
    selected = [other for other in adjacent if other in measures] or [
        other for other in adjacent if other in quantities
    ]
    selected = selected or measures or quantities or adjacent
    return measures if selected and selected[0] in measures else selected[:1]
