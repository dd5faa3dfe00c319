"""Type rules that involve several arguments. Each returns an error message, or None."""

from engine.tables.language.derived_columns import DerivedColumn, get_column_title, get_grouping
from engine.tables.language.values import Argument, Value, get_cell_type, get_operand_column
from engine.tables.model.columns import TypedColumn, ValueType

_DIFFERENT_GROUPINGS = "The arguments must come from the same group step."


def check_columns(rows: Value, *arguments: Argument) -> str | None:
    """An aggregate of groups is a column only of those groups."""
    for column in filter(None, map(get_operand_column, arguments)):
        if get_grouping(column) not in (None, rows.grouping):
            if rows.grouping:
                return _DIFFERENT_GROUPINGS
            return f"{get_column_title(column)} has a value for each group, so the first argument must be the groups."
    return None


def check_statistic(rows: Value, *columns: TypedColumn) -> str | None:
    if len({get_grouping(column) for column in columns}) > 1:
        return "Both columns must have a value for each row, or both for each group."
    return check_columns(rows, *columns)


def check_filter(rows: Value, *arguments: Argument) -> str | None:
    for column in filter(None, map(get_operand_column, arguments)) if rows.grouping else ():
        if not (get_grouping(column) or _is_key(rows, column)):
            title = get_column_title(column)
            return f"{title} is neither a key nor an aggregate of the groups. Filter the rows before the group step."
    return check_columns(rows, *arguments) or (check_comparable(*arguments) if len(arguments) == 2 else None)


def _is_key(groups: Value, column: TypedColumn) -> bool:
    keys = groups.grouping.keys if groups.grouping else ()
    return column in keys or (column.index >= 0 and any(key.index == column.index for key in keys))


def get_unit_symbol(column: TypedColumn) -> str | None:
    return column.scale.unit.symbol if column.scale.unit else column.scale.currency


def _get_unit(argument: Argument) -> str | None:
    column = argument if isinstance(argument, TypedColumn) else argument.column
    return get_unit_symbol(column) if column else None


def check_comparable(left: Argument, right: Argument) -> str | None:
    left_type, right_type = get_cell_type(left), get_cell_type(right)
    if left_type is not right_type:
        return f"The arguments must have one type, but hold {left_type.value} and {right_type.value}."
    left_unit, right_unit = _get_unit(left), _get_unit(right)
    if (
        left_unit
        and right_unit
        and left_unit != right_unit
        and (get_operand_column(left) and get_operand_column(right))
    ):
        return f"The columns must have one unit, but are in {left_unit} and {right_unit}."
    return None


def check_operands(left: Argument, right: Argument) -> str | None:
    columns = [column for column in map(get_operand_column, (left, right)) if column]
    if len({get_grouping(column) for column in columns}) < 2:
        return None
    if all(map(get_grouping, columns)):
        return _DIFFERENT_GROUPINGS
    return "One operand has a value for each row, and the other for each group. Aggregate the column first."


def check_additive_operands(left: Argument, right: Argument) -> str | None:
    return check_comparable(left, right) or check_operands(left, right)


def check_same_kind(left: Value, right: Value) -> str | None:
    if left.type is not right.type:
        return f"The arguments must have one type, but hold {left.type.value} and {right.type.value}."
    return _DIFFERENT_GROUPINGS if left.type is ValueType.GROUPS and left.grouping is not right.grouping else None


def check_row_count(rows: Value, count: Value, *columns: TypedColumn) -> str | None:
    if len(count.items) > 1 or any(number < 1 or number % 1 for number in count.get_numbers()):
        return "The count must be one whole number, at least 1."
    return check_columns(rows, *columns)


def check_percentile(rows: Value, percentage: Value, *columns: TypedColumn) -> str | None:
    if len(percentage.items) > 1 or not all(0 <= number <= 100 for number in percentage.get_numbers()):
        return "The percentile must be one number from 0 to 100."
    return check_columns(rows, *columns)


def check_date_column(column: TypedColumn) -> str | None:
    if isinstance(column, DerivedColumn):
        return f"A date part needs a column of the table, but {get_column_title(column)} is computed."
    return None


def check_time_column(column: TypedColumn) -> str | None:
    if not (column.timestamps or column.scale.is_time_of_day or (column.scale.is_time and column.scale.is_ambiguous)):
        return f"{get_column_title(column)} has no times of day."
    return check_date_column(column)
