"""The expressions for a column, or for a list of values, in exported code."""

from collections.abc import Callable
from dataclasses import dataclass

from engine.tables.cells.timestamps import SECONDS_PER_DAY
from engine.tables.language.levels import find_blank_levels
from engine.tables.model.columns import TypedColumn, ValueType
from engine.tables.output.code.cell_parsing import Facet
from engine.tables.output.code.dialect import Dialect


@dataclass(frozen=True)
class ColumnCode:
    dialect: Dialect
    read: Callable[[Facet], str]
    # None for the result of a set operation, whose "text" is its answer cells.
    column: TypedColumn | None
    type: ValueType

    @property
    def value(self) -> str:
        return self.read("value")

    @property
    def has_times(self) -> bool:
        return bool(self.column and self.column.timestamps)

    @property
    def has_dates_without_year(self) -> bool:
        return bool(self.column and (self.column.numbers < 10_000).any())

    @property
    def has_partial_dates(self) -> bool:
        return not self.column or self.has_dates_without_year or bool((self.column.numbers % 100 == 0).any())

    @property
    def sort_key(self) -> str:
        """An expression that orders the cells, with no value for a blank."""
        if self.has_times:
            return self.instant
        if self.type is not ValueType.TEXT or not self.column:
            return self.value
        if getattr(self.column, "date_part", None):
            return self.read("weekday")
        blank_texts = [self.column.texts[level] for level in find_blank_levels(self.column)[:-1].nonzero()[0]]
        literals = ", ".join(map(self.dialect.format_literal, sorted({"", *blank_texts})))
        is_blank = self.dialect.format_operation("in_list", self.value, literals)
        return self.dialect.format_operation("keep_if", self.value, self.dialect.format_operation("not", is_blank))

    @property
    def midnight(self) -> str:
        """The seconds since the epoch at the start of each date."""
        return self.dialect.format_operation(
            "epoch", self.dialect.format_operation("fill_date", self.value) if self.has_partial_dates else self.value
        )

    @property
    def instant(self) -> str:
        if not self.has_times:
            return self.midnight
        return f"({self.midnight} + {self.read('seconds')} - {self.read('offset')})"

    @property
    def number(self) -> str:
        """The operand of arithmetic: for dates, the days since the epoch."""
        if self.type is not ValueType.DATE:
            return self.value
        return self.keep_dates_with_year(f"({self.instant} / {SECONDS_PER_DAY}.0)")

    def keep_dates_with_year(self, expression: str) -> str:
        if not self.has_dates_without_year:
            return expression
        return self.dialect.format_operation(
            "keep_if", expression, self.dialect.format_operation(">=", self.value, "'0001'")
        )

    @property
    def cell(self) -> str:
        """The cell of an answer."""
        if self.type is ValueType.TEXT or not self.column:
            return self.read("text")
        if self.column.scale.is_converted:
            return self.dialect.format_operation(
                "keep_if", self.read("text"), self.dialect.format_operation("has_value", self.value)
            )
        is_partial = self.type is ValueType.DATE and self.has_partial_dates
        return self.dialect.format_operation("format_date", self.value) if is_partial else self.value


@dataclass(frozen=True)
class ListCode:
    """A list of distinct values: the cells of `rows` in `column`."""

    rows: str
    column: ColumnCode
    # Every row that was read, since a comparison uses all the times of a day.
    timed_rows: str

    def format_aggregate(self, name: str, expression: str) -> str:
        return self.column.dialect.aggregate_rows(name, self.rows, expression)
