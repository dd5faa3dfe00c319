"""The code that each variable of a program has been translated into."""

from collections.abc import Callable
from functools import cache, partial

from engine.tables.language.derived_columns import Grouping
from engine.tables.language.interpreter import ALL_ROWS, Step
from engine.tables.language.values import Value
from engine.tables.model.columns import TypedColumn
from engine.tables.output.code.cell_parsing import Facet
from engine.tables.output.code.column_code import ColumnCode, ListCode
from engine.tables.output.code.conditions import ValuesCode
from engine.tables.output.code.dialect import Dialect


class Scope:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect, self.format_operation = dialect, dialect.format_operation
        # By variable: the name of its rows or groups, its list, or the expression of its number or Boolean.
        self.rows = {ALL_ROWS: ALL_ROWS}
        self.lists: dict[str, ListCode] = {}
        self.scalars: dict[str, str] = {}
        self.derived_columns: dict[TypedColumn, ColumnCode] = {}
        # By grouping, the name that its aggregates are added to, and the name of all its groups in key order.
        self.groupings: dict[Grouping, tuple[str, str]] = {}

    def get_column(self, column: object) -> ColumnCode:
        assert isinstance(column, TypedColumn)
        if column.index < 0:
            return self.derived_columns[column]
        return ColumnCode(self.dialect, partial(self.dialect.read_facet, column), column, column.type)

    def set_result_column(self, step: Step, read: Callable[[Facet], str]) -> None:
        column = step.result.column
        assert column
        self.derived_columns.setdefault(column, ColumnCode(self.dialect, cache(read), column, column.type))

    def get_rows(self, step: Step, index: int = 0) -> str:
        return self.rows[step.argument_tokens[index]]

    def get_values(self, token: str) -> ValuesCode:
        return self.lists.get(token) or self.scalars.get(token)

    def get_scalar(self, token: str, value: Value, read: Callable[[ColumnCode], str]) -> str:
        if token in self.scalars:
            return self.scalars[token]
        if value.size != 1:
            return self.dialect.format_literal(None)
        return self.format_operation("only", read(self.lists[token].column), self.lists[token].rows)
