"""The short form of a program that enumeration builds: each call takes the result of the one before."""

from typing import NamedTuple

from agents.mapo.synthesis.calls import ALL_ROWS_OPERAND, FunctionCall, Operand, OperandKind, Program
from engine.tables.language.functions import Category, Function


class ChainCall(NamedTuple):
    """A filter without an entity compares all rows with the last result."""

    function: Function
    # Indices in `SynthesisProblem.entities` and `TableIndex.columns`.
    entity_index: int | None = None
    column_index: int | None = None
    # Whether it takes all rows, and leaves the last result as the first operand of a diff.
    starts_branch: bool = False


type Chain = tuple[ChainCall, ...]


def convert_chain(chain: Chain) -> Program:
    calls, diff_operand = [], ALL_ROWS_OPERAND
    for index, (function, entity_index, column_index, starts_branch) in enumerate(chain):
        last_result = Operand(OperandKind.VARIABLE, index - 1)
        operands = [last_result]
        if starts_branch:
            diff_operand, operands = last_result, [ALL_ROWS_OPERAND]
        if entity_index is not None:
            operands.append(Operand(OperandKind.ENTITY, entity_index))
        elif function.is_filter:
            operands.insert(0, ALL_ROWS_OPERAND)
        elif function.category is Category.DIFFERENCE:
            operands.insert(0, diff_operand)
        if column_index is not None:
            operands.append(Operand(OperandKind.COLUMN, column_index))
        calls.append(FunctionCall(function, tuple(operands)))
    return tuple(calls)
