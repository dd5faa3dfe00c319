"""SQL expressions that read numbers, dates and times from text. In each, {0} is the text."""

import json
import sqlite3
import string
from collections.abc import Sequence
from contextlib import closing
from functools import partial

from engine.tables.model.columns import TypedColumn, ValueType
from engine.tables.output.code.cell_parsing import CellSamples, Evaluator, Facet, Scalar, find_number_symbols

_MONTH_ABBREVIATIONS = "'  janfebmaraprmayjunjulaugsepoctnovdec'"


def format_sql_literal(value: Scalar) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''").replace("\0", "' || char(0) || '") + "'"
    return "NULL" if value is None else f"({value!r})" if value < 0 else repr(value)


def _evaluate_expression(expression: str, texts: Sequence[str]) -> list[object]:
    with closing(sqlite3.connect(":memory:")) as database:
        query = f"SELECT {expression.replace('{0}', 'value')} FROM json_each(?)"
        return [result for (result,) in database.execute(query, [json.dumps(list(texts), ensure_ascii=False)])]


def _skip_past(text: str, separator: str) -> str:
    return f"substr({text}, instr({text}, '{separator}') + 1)"


def _list_number_expressions(column: TypedColumn, texts: Sequence[str]) -> list[str]:
    cleaned = "{0}"
    for symbol in find_number_symbols(texts, column.decimal):
        cleaned = f"replace({cleaned}, {format_sql_literal(symbol)}, '')"
    cleaned = f"replace({cleaned}, ',', '.')" if column.decimal == "," else cleaned
    operands = "{0}", cleaned, f"ltrim(lower({cleaned}), '{string.ascii_lowercase}')", "substr({0}, -4)"
    return [f"CASE WHEN {{0}} GLOB '*[0-9]*' THEN CAST({operand} AS NUMERIC) END" for operand in operands]


def _list_date_expressions() -> list[str]:
    expressions = ["date(substr({0}, 1, 10))"]
    for separator in "/.- ":
        second = _skip_past("{0}", separator)
        third = _skip_past(second, separator)
        first_month, second_month = (
            f"instr({_MONTH_ABBREVIATIONS}, lower(substr({text}, 1, 3))) / 3" for text in ("{0}", second)
        )
        for year in (third, f"({third} + 50) % 100 + 1950"):
            orders = ("{0}", second), (second, "{0}"), (first_month, second), (second_month, "{0}")
            expressions += [f"date(printf('%04d-%02d-%02d', {year}, {month}, {day}))" for month, day in orders]
        expressions.append(f"date(printf('%04d-%02d-%02d', {{0}}, {second}, {third}))")
    return expressions


def _list_time_expressions() -> list[str]:
    colon = "instr({0}, ':')"
    hour = f"CAST(substr({{0}}, {colon} - 2, 2) AS INT)"
    rest = f"60 * substr({{0}}, {colon} + 1, 2) + CAST(substr({{0}}, {colon} + 4) AS NUMERIC)"
    return [f"3600 * {hours} + {rest}" for hours in (hour, f"({hour} % 12 + 12 * ({{0}} LIKE '%pm%'))")]


def list_sql_evaluators(column: TypedColumn, facet: Facet, samples: CellSamples) -> dict[str, Evaluator]:
    if facet == "value" and column.type is ValueType.NUMBER:
        expressions = _list_number_expressions(column, samples.texts)
    elif facet == "value":
        expressions = ["lower({0})"] if column.type is ValueType.TEXT else _list_date_expressions()
    elif facet == "offset":
        expressions = ["0", "unixepoch(substr({0}, 1, 19)) - unixepoch({0})"]
    else:
        expressions = ["{0}"] if facet == "text" else _list_time_expressions()
    return {expression: partial(_evaluate_expression, expression) for expression in expressions}
