"""Finds the headers and cells that the words of a follow-up name exactly."""

import re
from collections import defaultdict

from agents.mapo.text.tokenization import Word, stem_word
from engine.tables.cells.normalization import fold_text
from engine.tables.model.columns import TypedColumn
from engine.tables.model.table import Table

# The index of a phrase's first word, and the index after its last.
type Span = tuple[int, int]
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
_HEADER_WORD = re.compile(r"[^\W_]+")


def get_primary_column(table: Table, index: int) -> TypedColumn:
    """Return the dates of column `index` if they have months, else its numbers unless they are codes, else its text."""
    columns = table.get_column_format(index).typed_columns
    is_code = next(filter(None, columns["str"].texts), "")[:1].isalpha()
    if (dates := columns.get("date")) and (dates.numbers % 10_000).any() and ("num" in columns or not is_code):
        return dates
    return columns["num"] if "num" in columns and not is_code else columns["str"]


def find_name_column(table: Table) -> TypedColumn:
    """Return the column that best identifies a row: the first of texts or dates that are mostly distinct."""
    columns = [get_primary_column(table, index) for index in range(len(table.columns))]
    labels = [column for column in columns if column.suffix != "num"] or columns
    distinct_counts = [len(table.columns[column.index].raw_texts) for column in labels]
    return next(
        column for column, count in zip(labels, distinct_counts, strict=True) if 2 * count > max(distinct_counts)
    )


def find_sibling_name(table: Table, name: str, word: str) -> str | None:
    """Return the one column name that is `name` with a part replaced by `word`: sales_2020 for sales_2019 and 2020."""
    parts, siblings = name.split("_"), []
    for other_name in table.column_names:
        if len(other_parts := other_name.split("_")) == len(parts) > 1:
            changes = [(old, new) for old, new in zip(parts, other_parts, strict=True) if old != new]
            if len(changes) == 1 and stem_word(changes[0][1]) == stem_word(fold_text(word)):
                siblings.append(other_name)
    return siblings[0] if len(siblings) == 1 else None


def find_header_spans(table: Table, words: list[Word]) -> dict[Span, int]:
    """Return the column index of each span that has the words of a whole header, or of a part of only one header."""
    stems = [stem_word(word.text) for word in words]
    full_matches: dict[Span, int] = {}
    partial_matches: dict[Span, list[int]] = defaultdict(list)
    for index, column in enumerate(table.columns):
        header_words = _HEADER_WORD.findall(fold_text(_CAMEL_CASE_BOUNDARY.sub(" ", column.header)))
        header_stems = set(map(stem_word, header_words))
        for start, end in _list_spans(words):
            span_stems = set(stems[start:end])
            if span_stems == header_stems or "".join(word.text for word in words[start:end]) == "".join(header_words):
                full_matches.setdefault((start, end), index)
            elif span_stems < header_stems and not (words[start].is_stop_word or words[start].text.isdecimal()):
                partial_matches[start, end].append(index)
    return {span: indices[0] for span, indices in partial_matches.items() if len(indices) == 1} | full_matches


def find_cell_spans(table: Table, question: str, words: list[Word]) -> dict[Span, tuple[str, list[TypedColumn]]]:
    """Return the folded text and the text columns of each span that is a whole cell, in the singular or plural."""
    spans_by_text: dict[str, Span] = {}
    for start, end in _list_spans(words):
        text = fold_text(question[words[start].start : words[end - 1].end])
        spans_by_text |= dict.fromkeys((text, *(_list_singulars(text) if len(text) > 3 else ())), (start, end))
    cell_spans: dict[Span, tuple[str, list[TypedColumn]]] = {}
    for index in range(len(table.columns)):
        if (column := get_primary_column(table, index)).suffix == "str":
            for text in sorted(set(spans_by_text).intersection(column.texts), reverse=True):
                span_text, columns = cell_spans.setdefault(spans_by_text[text], (text, []))
                if text == span_text:
                    columns.append(column)
    return cell_spans


def _list_singulars(text: str) -> tuple[str, ...]:
    return text.removesuffix("s"), re.sub(r"ies$", "y", text), re.sub(r"(?<=[hsx])es$", "", text)


def _list_spans(words: list[Word]) -> list[Span]:
    return [
        (start, end)
        for start in range(len(words))
        for end in range(start + 1, len(words) + 1)
        if not all(word.is_stop_word for word in words[start:end])
    ]
