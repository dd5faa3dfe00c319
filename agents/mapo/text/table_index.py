"""An index of a table for questions: its cells by word, and the candidate columns of each function."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from copy import copy
from itertools import islice

from agents.mapo.text.identifiers import split_identifier
from agents.mapo.text.tokenization import STOP_WORDS, normalize_for_search, stem_word
from engine.tables.cells.normalization import SEPARATOR, normalize_characters
from engine.tables.language.functions import Function
from engine.tables.language.values import Value
from engine.tables.model.columns import TypedColumn, ValueType
from engine.tables.model.table import Table

_PLAIN_NUMBER = re.compile(r"|-|[-(]?[$€£¥₩]? ?-?(?:0|[1-9][\d,.]{0,13})(?:[.,]\d+)? ?[%€]?\)?")
# The digits of an identifier such as E1013 or SO-4105 are not an amount.
_CODE = re.compile(r"|[a-z]{1,4}-?\d+(?:-\d+)?")
MAX_SAMPLED_CELLS = 200
# A column holds categories if it has at most this many values, and at most this many for each row.
MAX_CATEGORY_COUNT, MAX_CATEGORY_FRACTION = 60, 0.7
MAX_CATEGORY_CHARACTERS, MAX_CODE_CHARACTERS = 30, 5
# Pairs of cells that are true and false. A column of flags may have two further values, such as a blank.
_FLAG_TEXTS = (("1", "0"), ("1.0", "0.0"), ("yes", "no"), ("true", "false"), ("y", "n"), ("t", "f"))
MAX_FLAG_COLUMN_VALUES = 4


class CellIndex:
    """The distinct texts of one column, searchable by whole words."""

    def __init__(self, column: TypedColumn) -> None:
        self.texts = column.texts
        self.search_text = normalize_for_search(SEPARATOR.join(["", *column.texts, ""]))
        self.flag_texts = _find_flag_texts(column)
        names = [
            text
            for text in (column.texts if len(column.texts) <= MAX_SAMPLED_CELLS and not self.flag_texts else ())
            if text[:1].isalpha() and len(text) <= MAX_CATEGORY_CHARACTERS
        ]
        is_category = len(column.texts) <= min(MAX_CATEGORY_COUNT, MAX_CATEGORY_FRACTION * len(column.codes))
        self.category_texts = names if is_category else []
        # Short texts, each with its letters alone, and the texts of several words by their initials.
        self.codes_by_initial: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self.texts_by_acronym: dict[str, list[str]] = defaultdict(list)
        # The categories of several words, each with those words.
        self.phrases: list[tuple[list[str], str]] = []
        for text in names:
            tokens = normalize_for_search(text).split()
            if is_category and len(tokens) > 1:
                self.phrases.append((tokens, text))
            if len(letters := "".join(tokens)) <= MAX_CODE_CHARACTERS or (is_category and len(tokens) == 1):
                self.codes_by_initial[text[0]].append((letters, text))
            elif len(tokens) > 1:
                self.texts_by_acronym["".join(token[0] for token in tokens if token not in STOP_WORDS)].append(text)

    def find_texts_containing(self, phrase: str) -> Iterator[str]:
        """Yield the texts that contain the normalized `phrase`. Between two SEPARATORs, it must be the whole text."""
        offset, level = 0, -1
        while (start := self.search_text.find(phrase, offset)) >= 0:
            level += self.search_text.count(SEPARATOR, offset, start + 1)
            yield self.texts[level]
            offset = self.search_text.index(SEPARATOR, start + 1)

    def find_words_with_prefix(self, prefix: str) -> set[str]:
        """Return the words among the first MAX_SAMPLED_CELLS occurrences of `prefix` at the start of a word."""
        if " " + prefix not in self.search_text:
            return set()
        matches = re.finditer(rf" ({re.escape(prefix)}\S*)", self.search_text)
        return {match[1] for match in islice(matches, MAX_SAMPLED_CELLS)}


def _find_flag_texts(column: TypedColumn) -> tuple[str, ...]:
    """Return the texts for true and for false if `column` holds flags."""
    texts = set(column.texts if len(column.texts) <= MAX_FLAG_COLUMN_VALUES else ())
    has_other_number = any(text[:1].isdecimal() and text not in ("0", "1", "0.0", "1.0") for text in texts)
    return next((pair for pair in _FLAG_TEXTS if texts.issuperset(pair) and not has_other_number), ())


def _tokenize_header(header: str) -> list[str]:
    return normalize_for_search(normalize_characters(header)).split()


def _is_redundant(table: Table, column: TypedColumn) -> bool:
    if column.type is ValueType.DATE:
        # A column of bare years is also a number column, which gives equivalent programs.
        return not (column.numbers % 10_000).any()
    texts = table.get_column_format(column.index).typed_columns["str"].texts
    return column.type is ValueType.NUMBER and all(map(_CODE.fullmatch, texts))


class TableIndex:
    def __init__(self, table: Table, split_compounds: Callable[[str], str] = str) -> None:
        """`split_compounds` divides the words of a header that are written together."""
        self.table = table
        self.all_rows = Value(ValueType.ROWS, table.all_rows)
        typed_columns = table.get_typed_columns()
        # The source columns that hold dates or years.
        self.date_column_indices = {column.index for column in typed_columns if column.type is ValueType.DATE}
        headers = [split_identifier(column.header) for column in table.columns]
        self.headers = list(map(split_compounds, headers))
        tokens = list(map(_tokenize_header, self.headers))
        self.header_words = [[word for word in words if word not in STOP_WORDS] or words for words in tokens]
        self.header_stems = [set(map(stem_word, words)) for words in self.header_words]
        self.undivided_stems = [set(map(stem_word, _tokenize_header(header))) for header in headers]
        # The stem of each header without its spaces.
        self.compound_stems = [stem_word("".join(words)) for words in tokens]
        self._cell_indices = {column: CellIndex(column) for column in typed_columns if column.type is ValueType.TEXT}
        self._index_columns([column for column in typed_columns if not _is_redundant(table, column)])

    def select_columns(self, source_indices: Collection[int]) -> TableIndex:
        """Return an index of the same table that offers only the source columns at `source_indices`."""
        selection = copy(self)
        selection._index_columns([column for column in self.columns if column.index in source_indices])
        return selection

    def get_category_texts(self, source_index: int) -> list[str]:
        return self._cell_indices[self.table.get_column_format(source_index).typed_columns["str"]].category_texts

    def _index_columns(self, columns: list[TypedColumn]) -> None:
        self.columns = columns
        self.column_types = frozenset(column.type for column in columns)
        self.source_indices = sorted({column.index for column in columns})
        self.cell_index_by_column = {
            index: self._cell_indices[column] for index, column in enumerate(columns) if column.type is ValueType.TEXT
        }
        # The source columns whose dates are more precise than years.
        self.full_date_indices = {column.index for column in columns if column.type is ValueType.DATE}
        # Text columns of plain numbers, which are redundant with their number columns.
        self.numeric_text_columns = {
            index
            for index, cells in self.cell_index_by_column.items()
            if "num" in self.table.get_column_format(columns[index].index).typed_columns
            and columns[index].index not in self.full_date_indices
            and all(map(_PLAIN_NUMBER.fullmatch, cells.texts))
        }
        self._candidate_columns: dict[Function, list[int]] = {}
        # The results of functions on all rows, by function and index in `columns`, which every question shares.
        self.cached_results: dict[tuple[Function, int], Value] = {}

    def list_candidate_columns(self, function: Function) -> list[int]:
        """Return the indices in `columns` that are worth passing to `function`."""
        if function not in self._candidate_columns:
            # Ranking by the year of a date would tie every day of that year.
            is_ranking = function.returns_rows and function.direction != 0 and not function.is_filter
            self._candidate_columns[function] = [
                index
                for index, column in enumerate(self.columns)
                if column.type in function.parameters[-1].types
                and index not in self.numeric_text_columns
                and not (is_ranking and column.index in self.full_date_indices and column.type is not ValueType.DATE)
            ]
        return self._candidate_columns[function]
