"""Labels of summary rows, such as "Total", "North Subtotal" and "Average"."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from engine.chunks import iterate_chunks
from engine.tables.cells.normalization import SEPARATOR, fold_text, strip_annotation

type Statistic = Literal["sum", "mean", "median", "min", "max", "count", "other"]

MAX_LABEL_LENGTH = 80

_TOTAL = (
    r"totale?s?|totaal|totalt|sum|summe|suma|summa|somme|gesamt(?:summe)?|insgesamt|razem|celkem|toplam|итого|всего"
)
_CJK_TOTAL = "合計|総計|合计|总计|計|합계|총계|계"
_SUBTOTAL = (
    r"sub[- ]?tota(?:le?s?|al)|sous[- ]total|zwischensumme|teilsumme|gesamtergebnis|grand total|подытог"
    r"|小計|小计|소계|集計|汇总"
)
_STATISTICS: dict[Statistic, str] = {
    "sum": f"{_SUBTOTAL}|{_TOTAL}|{_CJK_TOTAL}",
    "mean": r"averages?|avg|mean|durchschnitt|mittelwert|moyenne|promedio|media|gemiddelde|среднее|平均|평균",
    "median": r"median[ae]?|медиана",
    "min": r"min|minimum|minimo|lowest|минимум|最小",
    "max": r"max|maximum|maximo|highest|максимум|最大",
    "count": r"count|number of|anzahl",
    "other": r"st(?:d|andard)?\.? ?dev(?:iation)?|variance",
}
# These mark a total only if its values are sums.
_WEAK_KEYWORDS = r"overall|all|world|worldwide|combined|ergebnis"
_ALL_KEYWORDS = "|".join([*_STATISTICS.values(), _WEAK_KEYWORDS])
_MODIFIER = r"(?:(?:grand|career|season|overall|running) )?"
_TOTAL_LABEL = re.compile(rf"{_MODIFIER}(?:{_TOTAL}|{_CJK_TOTAL})(?: general| geral)? ?:?")
_BARE_LABELS = {
    statistic: re.compile(rf"{_MODIFIER}(?:{words})(?: general| geral)?\.? ?:?")
    for statistic, words in _STATISTICS.items()
}
_KEYWORDS = {statistic: re.compile(rf"\b(?:{words})\b") for statistic, words in _STATISTICS.items()}
_WEAK_KEYWORD = re.compile(rf"^(?:{_WEAK_KEYWORDS})\b|\b(?:{_WEAK_KEYWORDS})$|(?:[合小][計计]|[합소]계)$")
_SUBTOTAL_KEYWORD = re.compile(rf"\b(?:{_SUBTOTAL})\b")
_CONNECTOR = re.compile(r"^(?:for|of) ")
# Accents are not folded in the scan of a whole column, so it also lists the accented keywords.
_SCANNED_KEYWORDS = f"{_ALL_KEYWORDS}|mínimo|máximo|média|médiane"
_SCAN = re.compile(rf"(?=[^\W\d]{{2}})\b(?:{_SCANNED_KEYWORDS})\b|[計计계](?=\0)")
# An RE2 pattern that matches a word of every text that `find_keywords` selects.
KEYWORD_PATTERN = f"{_SCANNED_KEYWORDS}|[a-z]*[計计계]"


class Label(NamedTuple):
    statistic: Statistic
    # The folded text apart from the keyword: "north" in "North Total". None if the cell is only the keyword.
    qualifier: str | None
    # The keyword, such as "Subtotal", is never the name of a data row.
    is_unambiguous: bool = False
    # The cell is also a given name.
    is_name: bool = False


def normalize_label(cell: str) -> str:
    return strip_annotation(fold_text(cell)).strip("*_=-> ")


def is_total_label(cell: str) -> bool:
    return bool(_TOTAL_LABEL.fullmatch(normalize_label(cell)))


def parse_label(cell: str) -> Label | None:
    text = normalize_label(cell) if len(cell) <= MAX_LABEL_LENGTH else ""
    is_unambiguous = bool(_SUBTOTAL_KEYWORD.search(text))
    for statistic, pattern in _BARE_LABELS.items():
        if pattern.fullmatch(text):
            return Label(statistic, None, is_unambiguous, text in ("min", "max"))
    for statistic, pattern in _KEYWORDS.items():
        if pattern.search(text):
            return Label(statistic, _CONNECTOR.sub("", pattern.sub("", text).strip(" -:,.()")), is_unambiguous)
    return Label("sum", _WEAK_KEYWORD.sub("", text).strip()) if _WEAK_KEYWORD.search(text) else None


def find_keywords(raw_texts: Sequence[str]) -> Iterator[int]:
    """Yield the index of each text that has a keyword and may be a label. Much faster than `parse_label` on each."""
    first_index = 0
    for chunk in iterate_chunks(raw_texts):
        text = (SEPARATOR.join(chunk) + SEPARATOR).lower()
        index, offset = first_index, 0
        while match := _SCAN.search(text, offset):
            index += text.count(SEPARATOR, offset, match.start())
            yield index
            index, offset = index + 1, text.index(SEPARATOR, match.end()) + 1
        first_index += len(chunk)
