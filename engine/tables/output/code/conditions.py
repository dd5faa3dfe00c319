"""The conditions of filters in exported code."""

from functools import reduce

import numpy as np

from engine.tables.cells.dates import decode_date
from engine.tables.cells.timestamps import TimeOfDay, compute_instants
from engine.tables.language.operators import match_equal
from engine.tables.language.values import Value, simplify_number
from engine.tables.model.columns import ValueType
from engine.tables.model.row_sets import to_indices
from engine.tables.output.code.cell_parsing import format_iso_date
from engine.tables.output.code.column_code import ColumnCode, ListCode

# The length of "yyyy-".
_MONTH_START = 5

# The code of a filter's values: a list, the expression of an aggregate, or None for a constant.
type ValuesCode = ListCode | str | None


def compare_columns(symbol: str, column: ColumnCode, bounds: ColumnCode) -> str:
    if symbol != "=" and (column.has_times or bounds.has_times):
        return column.dialect.format_operation(symbol, column.number, bounds.number)
    return column.dialect.format_operation(symbol, column.value, bounds.value)


def match_text(name: str, column: ColumnCode, values: Value, code: ValuesCode) -> str:
    """`name` is "=", "in", "starts" or "ends"."""
    dialect, conditions = column.dialect, []
    texts = [] if isinstance(code, ListCode) else values.get_texts()
    if isinstance(code, ListCode):
        conditions.append(dialect.format_operation(f"{name}_rows", column.value, code.column.value, code.rows))
    if name != "=":
        conditions += [dialect.format_operation(name, column.value, dialect.format_literal(text)) for text in texts]
    else:
        if (cells := column.column) and cells.annotated_levels:
            # "Turkey" also matches "Turkey (TUR)".
            codes = set(cells.codes[to_indices(match_equal(values, cells))].tolist())
            texts += sorted({cells.texts[code] for code in codes} - set(values.get_texts()))
        if texts:
            conditions.append(
                dialect.format_operation("in_list", column.value, ", ".join(map(dialect.format_literal, texts)))
            )
    return reduce(lambda left, right: dialect.format_operation("or", left, right), conditions)


def compare_with_values(symbol: str, column: ColumnCode, values: Value, code: ValuesCode) -> str:
    """A cell must pass against every value, and equals only a single one."""
    dialect, extreme = column.dialect, "min" if "<" in symbol else "max"
    if column.type is ValueType.TEXT:
        return match_text(symbol, column, values, code)
    if isinstance(code, str):
        return dialect.format_operation(symbol, column.value, code)
    if not values.size or (symbol == "=" and values.size > 1):
        return dialect.format_operation("never")
    if values.times:
        pairs = zip(values.get_numbers().tolist(), values.times, strict=True)
        conditions = [_compare_time(symbol, column, date, time) for date, time in pairs]
        return reduce(lambda left, right: dialect.format_operation("and", left, right), conditions)
    if code and symbol != "=" and column.has_times and code.column.has_times:
        return dialect.format_operation(
            symbol, column.instant, dialect.aggregate_rows(extreme, code.timed_rows, code.column.instant)
        )
    bound = (min if extreme == "min" else max)(values.get_exact_numbers().tolist())
    if column.type is ValueType.DATE:
        return _compare_date(symbol, column, bound, code, extreme)
    literal = dialect.format_literal(simplify_number(bound))
    return dialect.format_operation(
        symbol, column.value, code.format_aggregate(extreme, code.column.value) if code else literal
    )


def _compare_date(
    symbol: str, column: ColumnCode, bound: float, code: ListCode | None = None, extreme: str = ""
) -> str:
    """Compare at the precision of `bound`. If either date has no year, compare the month and the day."""
    dialect, (year, month, day) = column.dialect, decode_date(bound)
    stop = len("yyyy-mm-dd" if day else "yyyy-mm" if month else "yyyy")

    def compare_slices(start: int) -> str:
        def truncate_date(expression: str) -> str:
            return expression if day and not start else dialect.format_operation("slice", expression, start, stop)

        literal = dialect.format_literal(format_iso_date(bound)[start:stop])
        return dialect.format_operation(
            symbol,
            truncate_date(column.value),
            code.format_aggregate(extreme, truncate_date(code.column.value)) if code else literal,
        )

    if not (year and month and column.has_dates_without_year):
        return compare_slices(0 if year else _MONTH_START)
    has_year = dialect.format_operation(">=", column.value, "'0001'")
    without_year = dialect.format_operation(
        "and", dialect.format_operation("not", has_year), compare_slices(_MONTH_START)
    )
    return dialect.format_operation("or", dialect.format_operation("and", has_year, compare_slices(0)), without_year)


def _compare_time(symbol: str, column: ColumnCode, date: float, time: TimeOfDay) -> str:
    dialect = column.dialect
    if time.offset is not None:
        instant = compute_instants(np.array([date]), time.seconds, time.offset)
        return dialect.format_operation(symbol, column.instant, instant.item())
    by_time = dialect.format_operation(symbol, column.read("seconds"), simplify_number(time.seconds))
    if not date:
        return dialect.format_operation("and", dialect.format_operation("has_value", column.value), by_time)
    on_day = dialect.format_operation("and", _compare_date("=", column, date), by_time)
    return on_day if symbol == "=" else dialect.format_operation("or", _compare_date(symbol[0], column, date), on_day)
