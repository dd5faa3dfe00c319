"""Matches arguments to a function's parameters, and parses constants by the type of the other arguments."""

from collections.abc import Sequence

from engine.tables.language.derived_columns import get_column_title
from engine.tables.language.signatures import Category, Function, Parameter
from engine.tables.language.syntax import Constant
from engine.tables.language.type_rules import get_unit_symbol
from engine.tables.language.values import Argument, Value, get_cell_type, get_operand_column
from engine.tables.model.columns import TypedColumn, ValueType

# A constant that is yet to be written.
PLACEHOLDER = Constant(())


def accepts_variable(parameter: Parameter, value: Value) -> bool:
    if (parameter.is_column or parameter.accepts_column) and (column := get_operand_column(value)):
        return column.type in parameter.types
    return not parameter.is_column and value.type in parameter.types


def describe_parameter(parameter: Parameter) -> str:
    if not parameter.types:
        return "a number such as [3]"
    if ValueType.ROWS in parameter.types:
        kinds = "rows or values" if ValueType.TEXT in parameter.types else "rows"
        return f"{kinds} (all_rows, or an earlier step's)"
    if ValueType.BOOLEAN in parameter.types:
        return "an earlier step's " + ("single value" if len(parameter.types) > 1 else "yes or no")
    kinds = " or ".join(kind.value for kind in parameter.types if kind is not ValueType.AGGREGATE)
    return f"a column of {kinds}" if parameter.is_column else f"a list of {kinds}"


def bind_arguments(function: Function, arguments: Sequence[Argument | Constant]) -> list[Argument] | str:
    """Return `arguments` with their constants parsed, or the message of a type error."""
    bound_arguments: list[Argument] = []
    for index, argument in enumerate(arguments):
        if not isinstance(argument, Constant):
            bound_arguments.append(argument)
            continue
        reference = find_reference(function, arguments, index)
        column = reference.column if isinstance(reference, Value) else reference
        value = argument.to_value(get_cell_type(reference) if reference else ValueType.NUMBER, column)
        if value is None:
            return _describe_unreadable_constant(argument, reference, column)
        bound_arguments.append(value)
    return function.find_type_error(*bound_arguments) or bound_arguments


def find_reference(function: Function, arguments: Sequence[Argument | Constant], index: int) -> Argument | None:
    """Return the argument that the constant at `index` is compared with. Other constants are plain numbers."""
    if function.is_filter:
        other = arguments[-1]
    elif function.category is Category.COMPARISON or function.name in ("add", "subtract"):
        other = arguments[1 - index]
    else:
        return None
    return None if isinstance(other, Constant) else other


def _describe_unreadable_constant(constant: Constant, reference: Argument | None, column: TypedColumn | None) -> str:
    text = " ".join(constant.items)
    if column is None:
        return f"Cannot read {text} as {get_cell_type(reference).value if reference else 'a number'}."
    name = column.token if column.index >= 0 else get_column_title(column)
    unit = get_unit_symbol(column)
    return f"[{text}] cannot be compared with {name}, which holds {column.type.value}{f' in {unit}' if unit else ''}."
