"""The decoder's form of a program: calls whose operands are indices."""

from enum import IntEnum
from typing import NamedTuple

from engine.tables.language.functions import Function
from engine.tables.language.values import Value


class OperandKind(IntEnum):
    # The index is that of the expression whose result it is.
    VARIABLE = 0
    # The index is in `SynthesisProblem.entities`.
    ENTITY = 1
    # The index is in `TableIndex.columns`.
    COLUMN = 2
    # The index is in IMPLIED_NUMBERS.
    NUMBER = 3


class Operand(NamedTuple):
    kind: OperandKind
    position: int

    @property
    def is_constant(self) -> bool:
        return self.kind in (OperandKind.ENTITY, OperandKind.NUMBER)


ALL_ROWS_OPERAND = Operand(OperandKind.VARIABLE, -1)
# Constants that need no word: "more than once", "half", "most of them", "in percent".
IMPLIED_NUMBERS = 0.0, 1.0, 2.0, 50.0, 100.0


class FunctionCall(NamedTuple):
    """One expression. It has at most one constant."""

    function: Function
    operands: tuple[Operand, ...] = ()
    # The value of the constant operand, which the grammar sets when it runs the call.
    constant: Value | None = None

    @property
    def entity_index(self) -> int | None:
        return next((index for kind, index in self.operands if kind is OperandKind.ENTITY), None)

    @property
    def column_indices(self) -> list[int]:
        return [index for kind, index in self.operands if kind is OperandKind.COLUMN]

    @property
    def column_index(self) -> int | None:
        """That of the last operand, if it is a column of the table."""
        return self.operands[-1].position if self.operands and self.operands[-1].kind is OperandKind.COLUMN else None


type Program = tuple[FunctionCall, ...]
