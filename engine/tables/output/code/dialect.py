"""What the compiler needs from a target language."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from engine.tables.model.columns import TypedColumn, ValueType
from engine.tables.model.table import Table
from engine.tables.output.code.cell_parsing import Facet, Scalar


class Dialect(ABC):
    """Collects the definitions of one script. `rows` arguments are names, and other `str` arguments expressions.

    A set of groups is the set of their first rows, so the methods for rows serve both.
    """

    # By operation, an expression with a numbered field for each operand.
    templates: ClassVar[Mapping[str, str]]

    def __init__(self, table: Table) -> None:
        self.table = table
        self._variable, self._name_count = "", 0
        # The columns whose text the code reads, in order of first use.
        self._text_indices: dict[int, None] = {}

    def start_step(self, variable: str, text: str) -> None:
        self._variable, self._name_count = variable, 0
        self.add_comment(format_comment(f"{variable} = {text}"))

    def create_name(self) -> str:
        """Return a new name for a definition of the current step. No column's identifier has two underscores."""
        self._name_count += 1
        return self._variable if self._name_count == 1 else f"{self._variable}__{self._name_count}"

    def get_identifier(self, column_index: int, suffix: str) -> str:
        name = self.table.column_names[column_index]
        return f"{name if name.isascii() and name.isidentifier() else f'column__{column_index + 1}'}_{suffix}"

    def get_facet_identifier(self, column: TypedColumn, facet: Facet) -> str:
        value_suffix = "key" if column.type is ValueType.TEXT else column.suffix
        return self.get_identifier(column.index, {"value": value_suffix, "text": "label"}.get(facet, facet))

    def read_text(self, column_index: int) -> str:
        self._text_indices[column_index] = None
        return self.get_identifier(column_index, "text")

    def format_operation(self, operation: str, *operands: object) -> str:
        return self.templates[operation].format(*operands)

    @abstractmethod
    def add_comment(self, text: str) -> None: ...

    @abstractmethod
    def format_literal(self, value: Scalar) -> str: ...

    @abstractmethod
    def read_facet(self, column: TypedColumn, facet: Facet) -> str: ...

    @abstractmethod
    def define_column(self, expression: str) -> str: ...

    @abstractmethod
    def define_scalar(self, expression: str) -> str: ...

    @abstractmethod
    def filter_rows(self, rows: str, condition: str) -> str: ...

    @abstractmethod
    def sort_rows(self, rows: str, keys: Sequence[str], is_descending: bool = False) -> str:
        """The sort is stable, with missing keys last."""

    @abstractmethod
    def slice_rows(self, rows: str, start: int, count: int) -> str:
        """A `start` of -1 selects the last `count` rows."""

    @abstractmethod
    def select_first_rows(self, rows: str, keys: Sequence[str]) -> str:
        """Keep the first row for each combination of `keys`."""

    @abstractmethod
    def group_rows(self, rows: str, keys: Sequence[str]) -> str:
        """Return the name of the groups, which the methods with a `groups` argument take."""

    @abstractmethod
    def aggregate_rows(self, name: str, rows: str, *operands: str) -> str: ...

    @abstractmethod
    def aggregate_groups(self, name: str, groups: str, *operands: str) -> str: ...

    @abstractmethod
    def select_group_extreme(self, groups: str, expression: str, key: str, is_largest: bool) -> str:
        """Return `expression` in the first row of each group that has the extreme `key`."""

    @abstractmethod
    def concatenate_lists(self, lists: Sequence[tuple[str, str, str]]) -> tuple[str, str, str]:
        """Each list is the name of its rows, the expression of their values and that of their answer cells."""

    @abstractmethod
    def format_script(self, rows: str | None, outputs: Sequence[tuple[str, str]]) -> str:
        """`outputs` has the header and expression of each answer column. They are scalars if `rows` is None."""


def format_comment(text: str) -> str:
    """Return `text` on one line, so that no part of it becomes code."""
    return "".join(character if character.isprintable() else " " for character in text)
