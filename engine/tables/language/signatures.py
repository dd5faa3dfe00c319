"""What describes a function of the table language: its parameters and traits."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

from engine.tables.language.values import Value
from engine.tables.model.columns import ValueType


class Parameter(NamedTuple):
    # The types of the column if `is_column`, and otherwise those of the variable.
    types: tuple[ValueType, ...]
    is_column: bool = False
    # Whether a column of one of `types` may replace the value.
    accepts_column: bool = False
    accepts_constant: bool = False


class Category(Enum):
    # Reads the rows' cells in a column.
    LOOKUP = auto()
    FILTER = auto()
    # The largest or smallest value of a column, or the rows that have it.
    EXTREME = auto()
    # The top or bottom row.
    END_ROW = auto()
    # The row above or below each row.
    ADJACENT_ROW = auto()
    COUNT = auto()
    # The sum or mean of the numbers of a column.
    AGGREGATE = auto()
    MODE = auto()
    # Other rows with the same value in a column.
    SAME_VALUE = auto()
    DIFFERENCE = auto()
    GROUP = auto()
    SELECT = auto()
    COMBINE = auto()
    # The aggregates that the paper does not have.
    STATISTIC = auto()
    SORT = auto()
    # The N rows with the largest or smallest values.
    RANK = auto()
    # Rows by their index in the present order.
    POSITION = auto()
    # Union, intersection and difference.
    SET = auto()
    ARITHMETIC = auto()
    DATE_PART = auto()
    # Compares two single values.
    COMPARISON = auto()
    # The other functions that return a Boolean.
    PREDICATE = auto()


@dataclass(frozen=True, eq=False)
class Function:
    """A function and its traits. Other modules test these traits instead of listing names."""

    name: str
    category: Category
    parameters: tuple[Parameter, ...]
    # Called with the table, then the arguments. Accepts any well-typed arguments.
    run: Callable[..., Value]
    # The paper's code assist, with the arguments of `run`: false for a call that is valid but redundant.
    is_useful: Callable[..., Any]
    help: str
    _: KW_ONLY
    # Called with the arguments. Returns the message for a type error that `parameters` cannot express, or None.
    find_type_error: Callable[..., str | None] = lambda *arguments: None
    returns_rows: bool = False
    # 1 toward larger values or later rows, -1 toward smaller values or earlier rows, otherwise 0.
    direction: int = 0
    # Whether a comparison also keeps the rows that equal its bound.
    is_inclusive: bool = False
    # Whether a filter keeps the rows that do not match.
    is_negated: bool = False
    # Whether the last parameter may be repeated.
    is_variadic: bool = False

    @property
    def is_filter(self) -> bool:
        return self.category is Category.FILTER

    @property
    def is_comparison(self) -> bool:
        return self.is_filter and self.direction != 0

    @property
    def takes_column(self) -> bool:
        return self.parameters[-1].is_column

    def get_parameter(self, index: int) -> Parameter | None:
        if index < len(self.parameters):
            return self.parameters[index]
        return self.parameters[-1] if self.is_variadic else None

    def __repr__(self) -> str:
        return self.name


ORDERED_TYPES, CELL_TYPES = (ValueType.NUMBER, ValueType.DATE), (ValueType.TEXT, ValueType.NUMBER, ValueType.DATE)
ROWS_PARAMETER, ROWS_OR_GROUPS = Parameter((ValueType.ROWS,)), Parameter((ValueType.ROWS, ValueType.GROUPS))
TEXT_COLUMN, NUMBER_COLUMN, DATE_COLUMN, ORDERED_COLUMN, ANY_COLUMN = (
    Parameter(types, True)
    for types in ((ValueType.TEXT,), (ValueType.NUMBER,), (ValueType.DATE,), ORDERED_TYPES, CELL_TYPES)
)
# With no `types`, it takes no variable.
NUMBER_CONSTANT = Parameter((), accepts_constant=True)
