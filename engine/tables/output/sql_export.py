"""Exports a program as a SQLite query that gives the same answer."""

import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from engine.errors import InputError
from engine.tables.language.date_parts import WEEKDAYS
from engine.tables.language.interpreter import ALL_ROWS, Interpreter
from engine.tables.model.columns import TypedColumn
from engine.tables.model.table import Table
from engine.tables.output.code.cell_parsing import KEY_SEPARATOR, Facet, Scalar, choose_expression, collect_samples
from engine.tables.output.code.compiler import compile_program
from engine.tables.output.code.dialect import Dialect, format_comment
from engine.tables.output.code.source_file import find_plain_delimiter, iterate_source_rows
from engine.tables.output.code.sql_parsing import format_sql_literal, list_sql_evaluators

# A computed column is written out wherever it is used, so its length can double with every step.
MAX_EXPRESSION_LENGTH = 100_000
# More exceptions than this go in a lookup table, which SQLite indexes.
MAX_CASE_BRANCHES = 10

_SORTED = "json_group_array({0} ORDER BY {0} NULLS LAST)"
_OFFSET = "(count({0}) - 1) * {1}"
_LOWER, _UPPER = (f"({_SORTED} ->> CAST({bound}({_OFFSET}) AS INT))" for bound in ("floor", "ceil"))
_PERCENTILE = f"({_LOWER} + ({_UPPER} - {_LOWER}) * mod({_OFFSET}, 1))"
# In {x} and {y}, a constant is subtracted from the operands, so that their squares keep the precision.
_AGGREGATES = {
    "count": "count(*)",
    "count_distinct": "count(DISTINCT {0})",
    "sum": "sum({0})",
    "average": "avg({0})",
    "max": "max({0})",
    "min": "min({0})",
    "unique": "iif(count(DISTINCT {0}) = 1, max({0}), NULL)",
    "range": "(max({0}) - min({0}))",
    "share": "100 * avg({0})",
    "percentile": _PERCENTILE,
    "median": _PERCENTILE.replace("{1}", "0.5"),
    "stdev": "sqrt((min({0}) < max({0})) * max(0, sum({x} * {x}) - sum({x}) * avg({x})) / (count({0}) - 1))",
    "correlation": "iif(min({x}) < max({x}) AND min({y}) < max({y}), (avg({x} * {y}) - avg({x}) * avg({y}))"
    " / sqrt((avg({x} * {x}) - pow(avg({x}), 2)) * (avg({y} * {y}) - pow(avg({y}), 2))), NULL)",
}
_ANY_ITEM = "EXISTS (SELECT 1 FROM (SELECT {{1}} AS item FROM {{2}}) WHERE {})"
_TEXT_TESTS = {
    "in": "instr({0}, {1}) > 0",
    "starts": "instr({0}, {1}) = 1",
    "ends": "substr({0}, length({0}) - length({1}) + 1) = {1}",
}


def export_sql(run: Interpreter, path: Path | None = None, table_name: str = "data") -> str:
    """Return a script whose last statement is the query. It reads the table `table_name`, with the file's cells.

    If `path` is given and SQLite cannot import that file as it is, the script creates the table itself.
    """
    return compile_program(run, _SqlDialect(run.table, path, table_name))


def _quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@dataclass
class _Groups:
    rows: str
    keys: Sequence[str]
    # By expression, the name of each aggregate.
    aggregates: dict[str, str] = field(default_factory=dict)


class _SqlDialect(Dialect):
    """Each set of rows is a common table expression with every column of all_rows, and has its own ORDER BY terms."""

    templates: ClassVar = {
        **{symbol: f"{{0}} {symbol} {{1}}" for symbol in ("=", "<", "<=", ">", ">=")},
        **_TEXT_TESTS,
        **{f"{name}_rows": _ANY_ITEM.format(test.replace("{1}", "item")) for name, test in _TEXT_TESTS.items()},
        "=_rows": "{0} IN (SELECT {1} FROM {2})",
        "in_list": "{0} IN ({1})",
        "and": "({0} AND {1})",
        "or": "({0} OR {1})",
        "not": "({0}) IS NOT TRUE",
        "never": "FALSE",
        "has_value": "{0} IS NOT NULL",
        "keep_if": "iif({1}, {0}, NULL)",
        "member": "row_id IN (SELECT row_id FROM {0})",
        "shifted": "row_id IN (SELECT row_id + {1} FROM {0})",
        "most_frequent": "{0} IN (SELECT item FROM (SELECT {0} AS item, rank() OVER (ORDER BY count({0}) DESC) AS rank"
        " FROM {1} GROUP BY 1) WHERE rank = 1)",
        "only": "(SELECT {0} FROM {1})",
        "exists": "EXISTS (SELECT 1 FROM {0})",
        "boolean": "{0}",
        "boolean_not": "NOT ({0})",
        "boolean_and": "{0} AND {1}",
        "boolean_or": "{0} OR {1}",
        "boolean_except": "{0} AND NOT {1}",
        "round": "round({0}, {1})",
        "nonzero": "nullif({0}, 0)",
        "lower": "lower({0})",
        "slice": "substr({0}, {1} + 1, {2} - {1})",
        "to_number": "CAST({0} AS INT)",
        "hour": "(CAST({0} AS INT) % 24)",
        "epoch": "unixepoch({0})",
        "fill_date": "replace({0}, '-00', '-01')",
        "format_date": "iif({0} LIKE '%-00-00', CAST({0} AS INT),"
        " replace(replace({0}, '0000-', 'xxxx-'), '-00', '-xx'))",
        "year_month": "iif({0} LIKE '%-00-%', NULL, substr({0}, 1, 8) || '00')",
        "weekday": "(strftime('%u', {0}) - 1)",
        "weekday_name": "CASE {0} "
        + "".join(f"WHEN {n} THEN '{day}' " for n, day in enumerate(WEEKDAYS))
        + "ELSE '' END",
    }

    def __init__(self, table: Table, path: Path | None, table_name: str) -> None:
        super().__init__(table)
        self._path, self._table_name = path, _quote_name(table_name)
        self._source_names = [column.header for column in table.columns]
        folded_names = {name.lower() for name in self._source_names}
        has_valid_names = len(folded_names) == len(table.columns) and not folded_names & {"", "rowid"}
        if not has_valid_names:
            self._source_names = [f"column_{number}" for number in range(1, len(table.columns) + 1)]
        self._delimiter = find_plain_delimiter(path, table) if path and has_valid_names else None
        # By identifier, the expression of each column that is parsed from the cells.
        self._facets: dict[str, str] = {}
        self._lookups: list[str] = []
        # Comments, and the name and query of each definition.
        self._definitions: list[str | tuple[str, str | _Groups]] = []
        self._groups: dict[str, _Groups] = {}
        self._orders = {ALL_ROWS: ["row_id"]}

    def _add_definition(self, query: str | _Groups, order: Sequence[str] = ()) -> str:
        name = self.create_name()
        self._definitions.append((name, query))
        self._orders[name] = list(order)
        return name

    def _format_order(self, rows: str) -> str:
        return f"ORDER BY {', '.join(self._orders[rows])}"

    def add_comment(self, text: str) -> None:
        self._definitions.append(f"-- {text}")

    def format_literal(self, value: Scalar) -> str:
        return format_sql_literal(value)

    def read_facet(self, column: TypedColumn, facet: Facet) -> str:
        if facet == "text" and column.source is self.table.columns[column.index]:
            return self.read_text(column.index)
        if (name := self.get_facet_identifier(column, facet)) not in self._facets:
            samples = collect_samples(self.table, column, facet)
            template, exceptions = choose_expression(list_sql_evaluators(column, facet, samples), samples)
            key = f" || '{KEY_SEPARATOR}' || ".join(map(self.read_text, samples.key_indices))
            expression = template.replace("{0}", self.read_text(column.index))
            pairs = [tuple(map(format_sql_literal, pair)) for pair in exceptions.items()]
            if len(pairs) > MAX_CASE_BRANCHES:
                rows = ",\n    ".join(f"({cell}, {value})" for cell, value in pairs)
                self._lookups.append(f"{name}__lookup (cell, value) AS MATERIALIZED (VALUES\n    {rows}\n)")
                lookup = f"(SELECT value FROM {name}__lookup WHERE cell = {key})"
                expression = f"iif({key} IN (SELECT cell FROM {name}__lookup), {lookup}, {expression})"
            elif pairs:
                branches = "".join(f" WHEN {cell} THEN {value}" for cell, value in pairs)
                expression = f"CASE {key}{branches} ELSE {expression} END"
            self._facets[name] = expression
        return name

    def define_column(self, expression: str) -> str:
        if len(expression) > MAX_EXPRESSION_LENGTH:
            raise InputError(f"A computed column needs more than {MAX_EXPRESSION_LENGTH:,} characters of SQL.")
        return expression

    def define_scalar(self, expression: str) -> str:
        return f"(SELECT value FROM {self._add_definition(f'SELECT {expression} AS value')})"

    def filter_rows(self, rows: str, condition: str) -> str:
        return self._add_definition(f"SELECT * FROM {rows} WHERE {condition}", self._orders[rows])

    def sort_rows(self, rows: str, keys: Sequence[str], is_descending: bool = False) -> str:
        terms = [f"{key}{' DESC' * is_descending} NULLS LAST" for key in keys]
        name = self._add_definition(f"SELECT * FROM {rows}", [*terms, *self._orders[rows]])
        self._definitions[-1] = name, f"SELECT * FROM {rows} {self._format_order(name)}"
        return name

    def slice_rows(self, rows: str, start: int, count: int) -> str:
        offset = f"max(0, (SELECT count(*) FROM {rows}) - {count})" if start < 0 else start
        query = f"SELECT * FROM {rows} {self._format_order(rows)} LIMIT {count}"
        return self._add_definition(f"{query} OFFSET {offset}" if offset else query, self._orders[rows])

    def _format_first_row_id(self, rows: str) -> str:
        is_sorted = self._orders[rows] != self._orders[ALL_ROWS]
        return f"json_group_array(row_id {self._format_order(rows)}) ->> 0" if is_sorted else "min(row_id)"

    def select_first_rows(self, rows: str, keys: Sequence[str]) -> str:
        first_row_ids = f"SELECT {self._format_first_row_id(rows)} FROM {rows} GROUP BY {', '.join(keys)}"
        return self.filter_rows(rows, f"row_id IN ({first_row_ids})")

    def group_rows(self, rows: str, keys: Sequence[str]) -> str:
        groups = _Groups(rows, keys)
        self._groups[name := self._add_definition(groups)] = groups
        return name

    @staticmethod
    def _format_aggregate(name: str, rows: str, operands: Sequence[str]) -> str:
        centered = [f"({operand} - (SELECT avg({operand}) FROM {rows}))" for operand in operands]
        if name == "correlation":
            centered = [f"iif({' + '.join(operands)} IS NULL, NULL, {operand})" for operand in centered]
        return _AGGREGATES[name].format(*operands, **dict(zip("xy", centered, strict=False)))

    def aggregate_rows(self, name: str, rows: str, *operands: str) -> str:
        return f"(SELECT {self._format_aggregate(name, rows, operands)} FROM {rows})"

    def _add_group_column(self, groups: str, label: str, expression: str) -> str:
        aggregates = self._groups[groups].aggregates
        return aggregates.setdefault(expression, f"{label}__{len(aggregates) + 1}")

    def aggregate_groups(self, name: str, groups: str, *operands: str) -> str:
        return self._add_group_column(groups, name, self._format_aggregate(name, self._groups[groups].rows, operands))

    def select_group_extreme(self, groups: str, expression: str, key: str, is_largest: bool) -> str:
        order = f"{key}{' DESC' * is_largest} NULLS LAST, row_id"
        return self._add_group_column(groups, "extreme", f"json_group_array({expression} ORDER BY {order}) ->> 0")

    def concatenate_lists(self, lists: Sequence[tuple[str, str, str]]) -> tuple[str, str, str]:
        queries = [
            f"SELECT {index} AS part, row_number() OVER ({self._format_order(rows)}) AS position,"
            f" {value} AS value, {cell} AS cell FROM {rows}"
            for index, (rows, value, cell) in enumerate(lists)
        ]
        return self._add_definition("\n    UNION ALL ".join(queries), ["part", "position"]), "value", "cell"

    def _format_definition(self, name: str, query: str | _Groups) -> str:
        if isinstance(query, _Groups):
            columns = [f"{self._format_first_row_id(query.rows)} AS row_id"]
            columns += [f"{expression} AS {alias}" for expression, alias in query.aggregates.items()]
            grouped = f"SELECT {', '.join(columns)}\n    FROM {query.rows} GROUP BY {', '.join(query.keys)}"
            query = f"SELECT * FROM (\n    {grouped}\n) JOIN {ALL_ROWS} USING (row_id)"
        return f"{name} AS ({query})"

    def _format_source(self) -> list[str]:
        """Return the definitions up to all_rows. Summary rows are left out, and the others numbered without gaps."""
        table, condition, columns = self.table, "", ["rowid AS row_id"]
        if table.length < table.size:
            condition = f" WHERE rowid NOT IN ({', '.join(str(row + 1) for row in table.summary_rows)})"
            columns = ["row_number() OVER (ORDER BY rowid) AS row_id"]
        columns += [
            f"trim(coalesce(source.{_quote_name(self._source_names[index])}, '')) AS {self.read_text(index)}"
            for index in self._text_indices
        ]
        facets = ["*", *(f"{expression} AS {name}" for name, expression in self._facets.items())]
        return [
            *self._lookups,
            f"text_rows AS (SELECT {',\n    '.join(columns)}\n    FROM {self._table_name} AS source{condition})",
            f"{ALL_ROWS} AS MATERIALIZED (SELECT {',\n    '.join(facets)}\n    FROM text_rows)",
        ]

    def format_script(self, rows: str | None, outputs: Sequence[tuple[str, str]]) -> str:
        lines = [f"{definition}," for definition in self._format_source()]
        lines += [item if isinstance(item, str) else f"{self._format_definition(*item)}," for item in self._definitions]
        last_index = max(index for index, line in enumerate(lines) if not line.startswith("--"))
        lines[last_index] = lines[last_index].removesuffix(",")
        columns = ", ".join(f"{expression} AS {_quote_name(header)}" for header, expression in outputs)
        order = self._format_order(rows) if rows else ""
        if {header.lower() for header, _ in outputs} & set(re.findall(r"\w+", order)):
            # ORDER BY would read such a name as the output column.
            order = f"ORDER BY row_number() OVER ({order})"
        source = f"\nFROM {rows} {order}" if rows else ""
        query = "\n".join(["WITH", *lines, f"SELECT {columns}{source};"])
        indices = list(self._text_indices) or [0]
        names = ", ".join(_quote_name(self._source_names[index]) for index in indices)
        creation = f"CREATE TEMP TABLE {self._table_name} ({names});"
        _check_query(creation, query)
        comment = f"For SQLite 3.46 or later. The table {self._table_name} has the file's rows in order"
        if self._path and not self._delimiter:
            source_rows = iterate_source_rows(self.table, indices)
            values = ",\n".join(f"    ({', '.join(map(format_sql_literal, row))})" for row in source_rows)
            insertion = f"INSERT INTO {self._table_name} VALUES\n{values};\n" if values else ""
            return f"-- {format_comment(comment)}.\n{creation}\n{insertion}{query}\n"
        if self._path:
            separator = f".separator {_quote_name(self._delimiter or '').replace('\t', r'\t')}"
            commands = [".mode csv", separator, f".import {_quote_name(self._path.as_posix())} {self._table_name}"]
            comments = [f"{comment}. In the sqlite3 shell:", *(f"  {command}" for command in commands)]
        else:
            comments = [f"{comment}, with the columns {names}."]
        return "".join(f"-- {format_comment(line)}\n" for line in comments) + f"{query}\n"


def _check_query(creation: str, query: str) -> None:
    """Raise an InputError if the query exceeds one of SQLite's limits."""
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute(creation)
            database.execute(f"EXPLAIN {query}")
        except sqlite3.Error as error:
            raise InputError(f"The program cannot be written as one SQLite query: {error}.") from None
