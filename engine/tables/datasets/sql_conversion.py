"""Converts a SQL query on one table to programs of the table language."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import product

import sqlglot
from sqlglot import exp

from engine.tables.cells.normalization import make_column_names
from engine.tables.language.interpreter import ALL_ROWS, run_program
from engine.tables.language.syntax import ProgramError
from engine.tables.model.table import Table

type NamesByType = dict[type[exp.Expr], str]

_AGGREGATES: NamesByType = {exp.Count: "count", exp.Sum: "sum", exp.Avg: "average", exp.Max: "max", exp.Min: "min"}
_ARITHMETIC: NamesByType = {exp.Add: "add", exp.Sub: "subtract", exp.Mul: "multiply", exp.Div: "divide"}
_COMPARISONS: NamesByType = {exp.EQ: "=", exp.NEQ: "!=", exp.GT: ">", exp.GTE: ">=", exp.LT: "<", exp.LTE: "<="}
_SET_OPERATIONS: NamesByType = {exp.Union: "or", exp.Intersect: "and", exp.Except: "except"}
# By whether a LIKE pattern starts and ends with %.
_LIKE_FILTERS = {(True, True): "in", (False, True): "starts", (True, False): "ends", (False, False): "="}
_PLAIN_NUMBER = re.compile(r"-?\d*\.?\d+(?:[eE][-+]?\d+)?")


class UnsupportedQueryError(Exception):
    """The query has a construct with no conversion."""


def convert_sql(sql: str, table: Table) -> list[str]:
    """Return well-typed programs for `sql`, shortest form first, or none if it cannot be converted.

    SQL and the language differ on ties, blanks and letter case, so compare a program's answer with the query's.
    """
    try:
        query = sqlglot.parse_one(sql, read="sqlite")
    except sqlglot.errors.SqlglotError:
        return []
    programs: dict[str, None] = {}
    for is_literal, sorts_as_text in product((False, True), repeat=2):
        with suppress(UnsupportedQueryError, ProgramError):
            converter = _Converter(table, is_literal, sorts_as_text)
            converter.convert_query(query)
            program = " ".join(converter.expressions)
            run_program(table, program)
            programs[program] = None
    return list(programs)


def _iterate_aggregates(node: exp.Expr) -> Iterator[exp.Expr]:
    """Yield the aggregates in `node` that are not in a subquery."""
    nodes = node.dfs(prune=lambda child: isinstance(child, exp.Subquery))
    return (child for child in nodes if type(child) in _AGGREGATES)


def _get_aggregate_key(node: exp.Expr) -> str:
    return node.sql().lower() if not isinstance(node, exp.Count) or isinstance(node.this, exp.Distinct) else "count"


def _get_operands(node: exp.Expr, kind: type[exp.Connector]) -> list[exp.Expr]:
    node = node.unnest()
    return (
        [*_get_operands(node.this, kind), *_get_operands(node.expression, kind)] if isinstance(node, kind) else [node]
    )


class _Converter:
    """Each method that adds expressions returns the token of their result."""

    def __init__(self, table: Table, is_literal: bool, sorts_as_text: bool) -> None:
        """With `is_literal`, a query keeps its own form instead of an idiom such as `mode` or `argmax`."""
        self.table, self.is_literal, self.sorts_as_text = table, is_literal, sorts_as_text
        self.expressions: list[str] = []
        # For the query that is being converted, the variable of each aggregate of its groups.
        self._aggregates: dict[str, str] = {}

    def _add_expression(self, name: str, *arguments: str) -> str:
        text = f"({' '.join([name, *arguments])})"
        if text not in self.expressions:
            self.expressions.append(text)
        return f"v{self.expressions.index(text)}"

    def _find_column_index(self, node: exp.Expr) -> int | None:
        name = make_column_names([node.name])[0] if isinstance(node, exp.Column) else None
        return self.table.column_names.index(name) if name in self.table.column_names else None

    def _get_literal(self, node: exp.Expr) -> str | None:
        """SQLite reads a double-quoted word as text unless it names a column."""
        if isinstance(node, exp.Column) and node.this.args.get("quoted"):
            headers = [column.header.lower() for column in self.table.columns]
            return None if node.name.lower() in headers else node.name
        if isinstance(node, exp.Neg) and node.this.is_number:
            return f"-{node.this.name}"
        return node.name if isinstance(node, exp.Literal) else None

    def _convert_operand(self, node: exp.Expr, *suffixes: str) -> str:
        """A column of plain numbers is `-num`. Any other has the first of `suffixes` that exists, or else `-str`."""
        node = node.unalias()
        node = node.unnest() if isinstance(node, exp.Paren) else node
        if (literal := self._get_literal(node)) is not None:
            return f"[{_format_literal(literal)}]"
        if isinstance(node, exp.Subquery):
            return self.convert_query(node.this, is_nested=True)
        if name := _ARITHMETIC.get(type(node)):
            operands = [self._convert_operand(side, "num") for side in (node.this, node.expression)]
            return self._add_expression(name, *operands)
        if type(node) in _AGGREGATES and (variable := self._aggregates.get(_get_aggregate_key(node))):
            return variable
        if (index := self._find_column_index(node)) is None:
            raise UnsupportedQueryError(node.sql())
        columns = self.table.get_column_format(index).typed_columns
        if all(map(_PLAIN_NUMBER.fullmatch, filter(None, columns["str"].texts))) and suffixes != ("str",):
            suffixes = ("num",)
        return next(columns[suffix].token for suffix in (*suffixes, "str") if suffix in columns)

    def _convert_ordered_operand(self, node: exp.Expr) -> str:
        return self._convert_operand(node, "date", "num")

    def convert_query(self, query: exp.Expr, is_nested: bool = False) -> str:
        """A nested query gives distinct values."""
        if name := _SET_OPERATIONS.get(type(query)):
            return self._convert_set_operation(name, query)
        if not isinstance(query, exp.Select) or query.args.get("joins") or query.args.get("offset"):
            raise UnsupportedQueryError(query.sql())
        source = query.args.get("from_")
        if source and isinstance(source.this, exp.Subquery):
            if [_get_aggregate_key(output) for output in query.selects] != ["count"] or query.args.get("where"):
                raise UnsupportedQueryError(query.sql())
            return self._add_expression("count", self.convert_query(source.this.this))
        outer_aggregates, self._aggregates = self._aggregates, {}
        result = self._convert_select(query, is_nested or bool(query.args.get("distinct")))
        self._aggregates = outer_aggregates
        return result

    def _convert_set_operation(self, name: str, query: exp.Expr) -> str:
        left, right = query.this, query.expression
        outputs = [[output.sql().lower() for output in side.selects] for side in (left, right)]
        is_plain = not any(side.find(exp.Group, exp.Limit, exp.SetOperation) for side in (left, right))
        # Sets of several columns are only approximated, by sets of rows.
        if is_plain and outputs[0] == outputs[1] and (len(outputs[0]) > 1 or name == "or" or left.is_star):
            rows = self._add_expression(name, self._convert_where(left), self._convert_where(right))
            return self._convert_outputs(rows, left.selects, is_distinct=True)
        return self._add_expression(name, self.convert_query(left, True), self.convert_query(right, True))

    def _convert_select(self, query: exp.Select, is_distinct: bool) -> str:
        rows, outputs = self._convert_where(query), [output.unalias().unnest() for output in query.selects]
        if query.args.get("group"):
            return self._convert_groups(query, rows, outputs, is_distinct)
        rows = self._convert_order(query, rows)
        aggregates = [aggregate for output in outputs for aggregate in _iterate_aggregates(output)]
        if not aggregates:
            return self._convert_outputs(rows, outputs, is_distinct)
        if any(isinstance(output, exp.Column) for output in outputs):
            # SQLite takes the other columns from the row of a single max or min.
            if len(aggregates) > 1 or not isinstance(aggregates[0], exp.Max | exp.Min):
                raise UnsupportedQueryError(query.sql())
            rows = self._add_expression(
                f"arg{aggregates[0].key}", rows, self._convert_ordered_operand(aggregates[0].this)
            )
            return self._convert_outputs(
                rows, [node.this if node is aggregates[0] else node for node in outputs], False
            )
        for aggregate in aggregates:
            self._convert_aggregate(rows, aggregate)
        values = [self._convert_operand(output) for output in outputs]
        return self._add_expression("combine", *values) if len(values) > 1 else values[0]

    def _convert_outputs(self, rows: str, outputs: list[exp.Expr], is_distinct: bool) -> str:
        if outputs[0].is_star:
            return self._add_expression("head", rows, f"[{self.table.length}]") if rows == ALL_ROWS else rows
        columns = [self._convert_operand(output) for output in outputs]
        name = "select" if not is_distinct else "hop" if len(columns) == 1 else "group"
        return self._add_expression(name, rows, *columns)

    def _convert_aggregate(self, rows: str, node: exp.Expr) -> str:
        """Return the new groups, or `rows` if the aggregate is computed already."""
        key, name, operand = _get_aggregate_key(node), _AGGREGATES[type(node)], node.this
        if key in self._aggregates:
            return rows
        if isinstance(operand, exp.Distinct):
            if name != "count" or len(operand.expressions) != 1:
                raise UnsupportedQueryError(node.sql())
            variable = self._add_expression("count_distinct", rows, self._convert_operand(operand.expressions[0]))
        elif name == "count":
            variable = self._add_expression(name, rows)
        else:
            column = self._convert_operand(operand, *(("date", "num") if name in ("max", "min") else ("num",)))
            variable = self._add_expression(name, rows, column)
        self._aggregates[key] = variable
        return variable

    def _convert_groups(self, query: exp.Select, rows: str, outputs: list[exp.Expr], is_distinct: bool) -> str:
        keys = [self._convert_operand(key) for key in query.args["group"].expressions]
        having, order, limit = (query.args.get(name) for name in ("having", "order", "limit"))
        nodes = [*filter(None, (having, order)), *outputs]
        aggregates = [aggregate for node in nodes for aggregate in _iterate_aggregates(node)]
        is_key_output = len(outputs) == 1 and isinstance(outputs[0], exp.Column)
        if is_key_output and [self._convert_operand(outputs[0])] == keys and not (having or self.is_literal):
            if not (order or limit):
                return self._add_expression("hop", rows, *keys)
            is_by_count = order and [_get_aggregate_key(item.this) for item in order.expressions] == ["count"]
            if (
                order
                and is_by_count
                and order.expressions[0].args.get("desc")
                and limit
                and limit.expression.name == "1"
            ):
                return self._add_expression("mode", rows, *keys)
        groups = self._add_expression("group", rows, *keys)
        for aggregate in aggregates:
            groups = self._convert_aggregate(groups, aggregate)
        groups = self._convert_order(query, self._convert_condition(groups, having.this) if having else groups)
        columns = [self._convert_operand(output) for output in outputs]
        if sorted(columns) == sorted([*keys, *self._aggregates.values()]):
            return groups
        return self._add_expression("hop" if is_distinct and len(columns) == 1 else "select", groups, *columns)

    def _convert_order(self, query: exp.Select, rows: str) -> str:
        order, limit = query.args.get("order"), query.args.get("limit")
        count = limit and f"[{limit.expression.name}]"
        # The sort is stable, so the least significant key comes first.
        for item in reversed(order.expressions if order else []):
            node, is_descending = item.this, item.args.get("desc")
            column = self._convert_operand(node) if self.sorts_as_text else self._convert_ordered_operand(node)
            if order and count and len(order.expressions) == 1 and not column.endswith("-str"):
                if count == "[1]" and not self.is_literal:
                    return self._add_expression("argmax" if is_descending else "argmin", rows, column)
                if not self.is_literal:
                    return self._add_expression("top" if is_descending else "bottom", rows, count, column)
            rows = self._add_expression("sort_desc" if is_descending else "sort_asc", rows, column)
        if count == "[1]":
            return self._add_expression("first", rows)
        return self._add_expression("head", rows, count) if count else rows

    def _convert_where(self, query: exp.Query) -> str:
        where = query.args.get("where")
        rows = self._convert_condition(ALL_ROWS, where.this) if where else ALL_ROWS
        first = query.selects[0]
        if self.is_literal and isinstance(first, exp.Count) and isinstance(first.this, exp.Column):
            return self._add_expression("filter_!blank", rows, self._convert_operand(first.this))
        return rows

    def _convert_condition(self, rows: str, node: exp.Expr, is_negated: bool = False) -> str:
        node = node.unnest()
        is_negated ^= bool(node.args.get("negate"))
        match node:
            case exp.Not():
                return self._convert_condition(rows, node.this, not is_negated)
            case exp.Is(expression=exp.Null()):
                name = "filter_!blank" if is_negated else "filter_blank"
                return self._add_expression(name, rows, self._convert_operand(node.this))
            case exp.In() if node.args.get("query"):
                return self._convert_membership(rows, node, is_negated)
            case exp.In():
                return self._filter_by_list(rows, node.this, node.expressions, is_negated)
            case exp.Like():
                return self._convert_like(rows, node, is_negated)
            case _ if is_negated:
                return self._add_expression("except", rows, self._convert_condition(rows, node))
            case exp.And():
                for operand in _get_operands(node, exp.And):
                    rows = self._convert_condition(rows, operand)
                return rows
            case exp.Or():
                return self._convert_disjunction(rows, _get_operands(node, exp.Or))
            case exp.Between():
                rows = self._convert_comparison(rows, ">=", node.this, node.args["low"])
                return self._convert_comparison(rows, "<=", node.this, node.args["high"])
            case _ if symbol := _COMPARISONS.get(type(node)):
                return self._convert_comparison(rows, symbol, node.this, node.expression)
        raise UnsupportedQueryError(node.sql())

    def _convert_membership(self, rows: str, node: exp.In, is_negated: bool) -> str:
        """A list of numbers never matches in `filter_=`, so the cells are compared as text."""
        query = node.args["query"].this
        if isinstance(query, exp.Select) and not query.args.get("group"):
            query_rows = self._convert_order(query, self._convert_where(query))
            values = self._add_expression("hop", query_rows, self._convert_operand(query.selects[0], "str"))
        else:
            values = self.convert_query(query, is_nested=True)
        name = "filter_!=" if is_negated else "filter_="
        return self._add_expression(name, rows, values, self._convert_operand(node.this, "str"))

    def _convert_like(self, rows: str, node: exp.Like, is_negated: bool) -> str:
        pattern = self._get_literal(node.expression) or ""
        text, name = pattern.strip("%"), _LIKE_FILTERS[pattern.startswith("%"), pattern.endswith("%")]
        if not text or "%" in text:
            raise UnsupportedQueryError(node.sql())
        arguments = rows, f"[{_quote_text(text)}]", self._convert_operand(node.this, "str")
        if is_negated and name in ("in", "="):
            return self._add_expression(f"filter_!{name}", *arguments)
        matches = self._add_expression(f"filter_{name}", *arguments)
        return self._add_expression("except", rows, matches) if is_negated else matches

    def _filter_by_list(self, rows: str, column: exp.Expr, values: list[exp.Expr], is_negated: bool) -> str:
        literals = [literal for literal in map(self._get_literal, values) if literal is not None]
        if len(literals) < len(values):
            raise UnsupportedQueryError(column.sql())
        constant, name = f"[{' '.join(map(_quote_text, literals))}]", "filter_!=" if is_negated else "filter_="
        return self._add_expression(name, rows, constant, self._convert_operand(column, "str"))

    def _convert_disjunction(self, rows: str, operands: list[exp.Expr]) -> str:
        is_list = all(isinstance(node, exp.EQ) and self._get_literal(node.expression) for node in operands)
        is_one_column = is_list and len({node.this.sql().lower() for node in operands}) == 1
        if is_one_column and self._convert_operand(operands[0].this).endswith("-str"):
            return self._filter_by_list(rows, operands[0].this, [node.expression for node in operands], False)
        result = self._convert_condition(rows, operands[0])
        for operand in operands[1:]:
            result = self._add_expression("or", result, self._convert_condition(rows, operand))
        return result

    def _convert_comparison(self, rows: str, symbol: str, left: exp.Expr, right: exp.Expr) -> str:
        is_equality = symbol in ("=", "!=")
        inner = right.this.selects[0] if isinstance(right, exp.Subquery) else None
        is_extreme = isinstance(inner, exp.Max | exp.Min)
        column = self._convert_operand(left) if is_equality and not is_extreme else self._convert_ordered_operand(left)
        if inner and is_extreme and symbol == "=" and rows == ALL_ROWS and inner.this.name.lower() == left.name.lower():
            is_whole_table = not any(map(right.this.args.get, ("where", "group")))
            if is_whole_table:
                return self._add_expression(f"arg{inner.key}", rows, column)
        if column.endswith("-str") and (literal := self._get_literal(right)) is not None:
            values = f"[{_quote_text(literal)}]"
        else:
            values = self._convert_operand(right) if is_equality else self._convert_ordered_operand(right)
        if symbol == "!=" and self.is_literal:
            # In SQL, a comparison with NULL is not true.
            rows = self._add_expression("filter_!blank", rows, column)
        return self._add_expression(f"filter_{symbol}", rows, values, column)


def _quote_text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _format_literal(text: str) -> str:
    return text if _PLAIN_NUMBER.fullmatch(text) else _quote_text(text)
