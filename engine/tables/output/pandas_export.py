"""Exports a program as a pandas script that gives the same answer."""

import re
from collections.abc import Sequence
from pathlib import Path
from pprint import pformat
from typing import ClassVar

from engine.errors import InputError
from engine.tables.language.date_parts import WEEKDAYS
from engine.tables.language.interpreter import ALL_ROWS, Interpreter
from engine.tables.model.columns import TypedColumn
from engine.tables.model.table import Table
from engine.tables.output.code.cell_parsing import KEY_SEPARATOR, Facet, Scalar, choose_expression, collect_samples
from engine.tables.output.code.compiler import compile_program
from engine.tables.output.code.dialect import Dialect
from engine.tables.output.code.pandas_parsing import list_pandas_evaluators
from engine.tables.output.code.source_file import find_plain_delimiter, iterate_source_rows

LINE_WIDTH = 120

# The functions that a script defines if it calls them.
_HELPERS = {
    "override_cells": '''def override_cells(values, cells, exceptions):
    """Return `values`, with the value in `exceptions` for each cell that is listed there."""
    return pd.Series([exceptions.get(cell, value) for cell, value in zip(cells, values)], dtype=values.dtype)''',
    "mask_zero": """def mask_zero(numbers):
    return numbers.mask(numbers == 0) if isinstance(numbers, pd.Series) else numbers or np.nan""",
    "match_rows": """def match_rows(indices):
    return pd.Series(all_rows.index.isin(indices))""",
    "parse_dates": """def parse_dates(dates):
    return pd.to_datetime(dates, format="%Y-%m-%d", errors="coerce")""",
    "format_date": """def format_date(date):
    return int(date[:4]) if date.endswith("-00-00") else date.replace("0000-", "xxxx-").replace("-00", "-xx")""",
    "compute_correlation": """def compute_correlation(x, y):
    pairs = pd.DataFrame({"x": x, "y": y}).dropna()
    return pairs.x.corr(pairs.y) if pairs.nunique().min() > 1 else np.nan""",
}
# Each follows a Series or its groups. {1} is the second operand.
_AGGREGATES = {
    "count_distinct": "nunique()",
    "sum": "sum(min_count=1)",
    "average": "mean()",
    "max": "max()",
    "min": "min()",
    "median": "median()",
    "stdev": "std()",
    "percentile": "quantile({1})",
    "share": "mean() * 100",
    "range": "pipe(lambda x: x.max() - x.min())",
    "unique": "pipe(lambda x: x.max() if x.nunique() == 1 else np.nan)",
}


def export_pandas(run: Interpreter, path: Path | None = None) -> str:
    """Return a script that sets `answer` to a DataFrame and prints it.

    It reads `path` if that is plain CSV. Otherwise it contains the cells that it uses.
    """
    return compile_program(run, _PandasDialect(run.table, path))


class _PandasDialect(Dialect):
    """Each set of rows is a DataFrame, and each column a Series with the index of all_rows."""

    templates: ClassVar = {
        **{symbol: f"({{0}} {symbol} {{1}})" for symbol in ("<", "<=", ">", ">=")},
        "=": "({0} == {1})",
        "in": "{0}.str.contains({1}, regex=False)",
        "starts": "{0}.str.startswith({1})",
        "ends": "{0}.str.endswith({1})",
        "in_rows": "{0}.map(lambda cell, items=set({1}.loc[{2}.index]): any(item in cell for item in items))"
        ".astype(bool)",
        "starts_rows": "{0}.str.startswith(tuple({1}.loc[{2}.index]))",
        "ends_rows": "{0}.str.endswith(tuple({1}.loc[{2}.index]))",
        "=_rows": "{0}.isin({1}.loc[{2}.index].dropna())",
        "in_list": "{0}.isin([{1}])",
        "and": "({0} & {1})",
        "or": "({0} | {1})",
        "not": "(~{0})",
        "never": "match_rows([])",
        "has_value": "{0}.notna()",
        "keep_if": "{0}.where({1})",
        "member": "match_rows({0}.index)",
        "shifted": "match_rows({0}.index + {1})",
        "most_frequent": "{0}.isin({0}.loc[{1}.index].mode())",
        "only": "{0}.loc[{1}.index[0]]",
        "exists": "len({0}) > 0",
        "boolean": "bool({0})",
        "boolean_not": "not ({0})",
        "boolean_and": "{0} and {1}",
        "boolean_or": "{0} or {1}",
        "boolean_except": "{0} and not {1}",
        "round": "np.round({0}, {1})",
        "nonzero": "mask_zero({0})",
        "lower": "{0}.str.lower()",
        "slice": "{0}.str[{1}:{2}]",
        "to_number": "{0}.astype(float)",
        "hour": "({0} // 1 % 24)",
        "epoch": '(parse_dates({0}) - pd.Timestamp("1970-01-01")).dt.total_seconds()',
        "fill_date": '{0}.str.replace("-00", "-01")',
        "format_date": '{0}.astype(object).map(format_date, na_action="ignore")',
        "year_month": '({0}.str[:8] + "00").where({0}.str[5:7] != "00")',
        "weekday": "parse_dates({0}).dt.day_of_week",
        "weekday_name": f'{{0}}.map(dict(enumerate({WEEKDAYS!r}))).astype("str").fillna("")',
    }

    def __init__(self, table: Table, path: Path | None) -> None:
        super().__init__(table)
        self._path = path
        # By identifier, the statements that parse a column from the cells.
        self._facets: dict[str, str] = {}
        self._lines: list[str] = []
        # By the name of groups, that of a Series with the index of each member's first row.
        self._group_ids: dict[str, str] = {}

    def _add_definition(self, expression: str) -> str:
        name = self.create_name()
        self._lines.append(f"{name} = {expression}")
        return name

    def add_comment(self, text: str) -> None:
        self._lines.append(f"# {text}")

    def format_literal(self, value: Scalar) -> str:
        return "np.nan" if value is None else repr(value)

    def read_facet(self, column: TypedColumn, facet: Facet) -> str:
        if facet == "text" and column.source is self.table.columns[column.index]:
            return self.read_text(column.index)
        if (name := self.get_facet_identifier(column, facet)) in self._facets:
            return name
        samples = collect_samples(self.table, column, facet)
        evaluators = list_pandas_evaluators(column, facet, samples)
        if facet == "value" and column.exact_numbers.dtype == object:
            if not all(text.isascii() and text.isdigit() and int(text) < 2**63 for text in samples.texts):
                raise InputError(
                    f"pandas would round the long integers of {column.source.header!r}. Use its -str column."
                )
            evaluators = {'{0}.astype("int64")': lambda texts: list(map(int, texts))}
        template, exceptions = choose_expression(evaluators, samples)
        self._facets[name] = f"{name} = {template.replace('{0}', self.read_text(column.index))}"
        if exceptions:
            key = f" + {KEY_SEPARATOR!r} + ".join(map(self.read_text, samples.key_indices))
            self._facets[name] += f"\n{name} = override_cells({name}, {key}, {pformat(exceptions, width=LINE_WIDTH)})"
        return name

    def define_column(self, expression: str) -> str:
        return self._add_definition(expression)

    def define_scalar(self, expression: str) -> str:
        return self._add_definition(expression)

    def filter_rows(self, rows: str, condition: str) -> str:
        return self._add_definition(f"{rows}.loc[{condition}]")

    def sort_rows(self, rows: str, keys: Sequence[str], is_descending: bool = False) -> str:
        options = f'{"ascending=False, " * is_descending}kind="stable"'
        if len(keys) == 1:
            return self._add_definition(f"{rows}.loc[{keys[0]}.loc[{rows}.index].sort_values({options}).index]")
        sorted_keys = f"{self._format_keys(rows, keys)}.sort_values({list(range(len(keys)))}, {options})"
        return self._add_definition(f"{rows}.loc[{sorted_keys}.index]")

    def slice_rows(self, rows: str, start: int, count: int) -> str:
        return self._add_definition(f"{rows}.tail({count})" if start < 0 else f"{rows}.iloc[{start}:{start + count}]")

    @staticmethod
    def _format_keys(rows: str, keys: Sequence[str]) -> str:
        frame = keys[0] if len(keys) == 1 else f"pd.concat([{', '.join(keys)}], axis=1, ignore_index=True)"
        return f"{frame}.loc[{rows}.index]"

    def select_first_rows(self, rows: str, keys: Sequence[str]) -> str:
        return self.filter_rows(rows, f"~{self._format_keys(rows, keys)}.duplicated()")

    def group_rows(self, rows: str, keys: Sequence[str]) -> str:
        groups = self.select_first_rows(rows, keys)
        members = ", ".join(self._format_keys(rows, [key]) for key in keys)
        self._group_ids[groups] = self._add_definition(
            f'{rows}.index.to_series().groupby([{members}], dropna=False).transform("first")'
        )
        return groups

    def aggregate_rows(self, name: str, rows: str, *operands: str) -> str:
        if name == "count":
            return f"len({rows})"
        values = self._format_keys(rows, operands[:1])
        if name == "correlation":
            return f"compute_correlation({values}, {operands[1]})"
        return f"{values}.{_AGGREGATES[name].format(*operands)}"

    def aggregate_groups(self, name: str, groups: str, *operands: str) -> str:
        ids = self._group_ids[groups]
        if name == "count":
            return f"{ids}.value_counts().reindex({ALL_ROWS}.index)"
        method = (
            f"agg(compute_correlation, {operands[1]})" if name == "correlation" else _AGGREGATES[name].format(*operands)
        )
        return f"({operands[0]}.loc[{ids}.index].groupby({ids}).{method}).reindex({ALL_ROWS}.index)"

    def select_group_extreme(self, groups: str, expression: str, key: str, is_largest: bool) -> str:
        ids = self._group_ids[groups]
        order = f'{key}.loc[{ids}.index].sort_index().sort_values(ascending={not is_largest}, kind="stable").index'
        return f"{expression}.loc[{order}].groupby({ids}).first().reindex({ALL_ROWS}.index)"

    def concatenate_lists(self, lists: Sequence[tuple[str, str, str]]) -> tuple[str, str, str]:
        frames = [
            f'pd.DataFrame({{"value": {value}, "cell": {cell}}}).loc[{rows}.index]' for rows, value, cell in lists
        ]
        name = self._add_definition(f"pd.concat([{', '.join(frames)}], ignore_index=True)")
        return name, f'{name}["value"]', f'{name}["cell"]'

    def _format_loading(self) -> list[str]:
        table, indices = self.table, list(self._text_indices) or [0]
        if self._path and (delimiter := find_plain_delimiter(self._path, table)):
            options = f'sep={delimiter!r}, dtype="str", keep_default_na=False, skip_blank_lines=False'
            lines = [f"{ALL_ROWS} = pd.read_csv({str(self._path.absolute())!r}, {options})"]
            positions = indices
        else:
            rows = "".join(f"    {row!r},\n" for row in iterate_source_rows(table, indices))
            headers = [table.columns[index].header for index in indices]
            lines = [f'{ALL_ROWS} = pd.DataFrame([\n{rows}], columns={headers!r}, dtype="str")']
            positions = list(range(len(indices)))
        if table.length < table.size:
            summary_rows = list(map(int, table.summary_rows))
            lines.append(f"{ALL_ROWS} = {ALL_ROWS}.drop(index={summary_rows}).reset_index(drop=True)  # Summary rows.")
        for index, position in zip(indices, positions, strict=True):
            lines.append(f"{self.get_identifier(index, 'text')} = {ALL_ROWS}.iloc[:, {position}].str.strip()")
        return lines

    def format_script(self, rows: str | None, outputs: Sequence[tuple[str, str]]) -> str:
        headers, cells = [header for header, _ in outputs], ", ".join(expression for _, expression in outputs)
        answer = f"pd.DataFrame([[{cells}]], columns={headers!r})"
        if rows:
            answer = f"pd.concat([{cells}], axis=1).loc[{rows}.index].set_axis({headers!r}, axis=1)"
        ending = f"answer = {answer}\nprint(answer.to_string(index=False))"
        blocks = ["\n".join([*self._format_loading(), *self._facets.values()]), "\n".join(self._lines), ending]
        words = set(re.findall(r"\w+", "\n".join([*self._facets.values(), *self._lines, ending])))
        helpers = [code for name, code in _HELPERS.items() if name in words]
        imports = "# For pandas 3 or later.\nimport numpy as np\nimport pandas as pd"
        return "\n\n\n".join([imports, *helpers, "\n\n".join(blocks)]) + "\n"
