"""Completions at the cursor: valid tokens, and the table's cell values inside a constant."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from engine.tables.cells.normalization import fold_text
from engine.tables.language.derived_columns import get_column_title
from engine.tables.language.functions import FUNCTIONS
from engine.tables.language.interpreter import ALL_ROWS, Interpreter, Step
from engine.tables.language.operators import select_distinct_values
from engine.tables.language.syntax import ProgramError, Token, format_constant, tokenize_program
from engine.tables.language.values import Value
from engine.tables.model.columns import TypedColumn, ValueType
from engine.tables.model.row_sets import to_indices
from engine.tables.model.table import Table

CELLS_PER_COLUMN = 25
MAX_COMPLETIONS = 200
_PUNCTUATION = {"(": "Begin another step", ")": "End this step", "[": "A value of your own, or one from the table"}
_QUOTED = r'"(?:[^"\\\n]|\\.)*"'
_FINISHED_ITEMS = re.compile(rf'(?:[\s,]*(?:{_QUOTED}|[^\s",]+(?=[\s,])))*+[\s,]*')
_ITEM = re.compile(rf"{_QUOTED}|[^\s,\]]*")


class Completion(NamedTuple):
    """Accepting it replaces the program's characters from `start` to `end` with `text`."""

    label: str
    help: str
    text: str
    start: int
    end: int
    # False for a valid token that code assist prunes, such as `first` of a single row.
    is_useful: bool = True


def get_completions(table: Table, text: str, cursor: int, earlier: Iterable[Step] = ()) -> list[Completion]:
    """Return the completions, best first. There are none in a comment or after an error."""
    interpreter = Interpreter(table, earlier)
    try:
        tokens = tokenize_program(text)
        current_token = next((token for token in tokens if _contains_cursor(token, text, cursor)), None)
        previous_tokens = [
            token
            for token in tokens
            if token.end <= (current_token.start if current_token else cursor) and token.kind != "comment"
        ]
        for token in previous_tokens:
            interpreter.feed_token(token)
    except ProgramError:
        return []
    if current_token is None or current_token.kind == "word":
        completions = _complete_token(
            interpreter, text, cursor, current_token or Token("word", "", cursor), previous_tokens
        )
    elif current_token.kind != "comment" and (parameter := interpreter.next_parameter) and parameter.accepts_constant:
        following = next((token.text for token in tokens if token.start >= current_token.end), "")
        columns = [column for column in table.get_typed_columns() if column.type in parameter.types]
        columns = [column for column in columns if column.token == following] or columns
        completions = _complete_constant(
            table, interpreter.variables.get(previous_tokens[-1].text), columns, text, cursor, current_token
        )
    else:
        return []
    return list(islice(completions, MAX_COMPLETIONS))


def _contains_cursor(token: Token, text: str, cursor: int) -> bool:
    if token.kind == "unclosed":
        # Its token stops at a round bracket, which a partially typed cell may contain.
        return token.start < cursor and "\n" not in text[token.start : cursor]
    return token.start < cursor <= token.end - (token.kind in ("constant", "open", "close"))


def _complete_token(
    interpreter: Interpreter, text: str, cursor: int, current_token: Token, previous_tokens: list[Token]
) -> Iterator[Completion]:
    typed_text, rest = text[current_token.start : cursor].casefold(), text[current_token.end :]
    help_texts = {name: function.help for name, function in FUNCTIONS.items()} | _PUNCTUATION
    help_texts |= {step.variable: f"The result of {step.text}: {step.result.type.value}" for step in interpreter.steps}
    help_texts[ALL_ROWS] = "Every row of the table"
    is_last = False
    if (function := interpreter.function) and (parameter := interpreter.next_parameter):
        open_index = max(index for index, token in enumerate(previous_tokens) if token.kind == "open")
        is_last = len(previous_tokens) - open_index - 1 == len(function.parameters) and not function.is_variadic
        if parameter.is_column or parameter.accepts_column:
            help_texts |= {column.token: _describe_column(column) for column in interpreter.table.get_typed_columns()}
    valid = [(word, is_useful) for word, is_useful in interpreter.iterate_valid_tokens() if typed_text in word]
    # An exact match comes first, so that Enter never replaces it with another token.
    valid.sort(
        key=lambda pair: (pair[0] != typed_text, not pair[1], not pair[0].removeprefix("r.").startswith(typed_text))
    )
    for word, is_useful in valid:
        prefix = " " if word not in "()" and text[current_token.start - 1 : current_token.start].strip(" \t\n(") else ""
        if word in _PUNCTUATION:
            suffix = ""
        elif is_last:
            suffix = "" if rest.lstrip().startswith(")") else ")"
        else:
            suffix = "" if rest.startswith(" ") else " "
        yield Completion(
            word, help_texts[word], prefix + word + suffix, current_token.start, current_token.end, is_useful
        )


def _describe_column(column: TypedColumn) -> str:
    return f"The {column.type.value} in {get_column_title(column)}" + (
        f", in {column.scale.label}" if column.scale.label else ""
    )


def _complete_constant(
    table: Table, rows: Value | None, columns: list[TypedColumn], text: str, cursor: int, current_token: Token
) -> Iterator[Completion]:
    finished = _FINISHED_ITEMS.match(text, current_token.start + 1, cursor)
    assert finished
    start = finished.end()
    if rows is None or rows.type not in (ValueType.ROWS, ValueType.GROUPS) or text[start - 1] == '"':
        return
    if rows.grouping:
        columns = [column for column in columns if column in rows.grouping.keys]
    rows = Value(ValueType.ROWS, rows.table_rows)
    item = _ITEM.match(text, start) if current_token.kind == "constant" else None
    end, suffix = (max(cursor, item.end()), "") if item else (cursor, "] ")
    typed_text, seen = text[start:cursor], set()
    if typed_text.startswith('"'):
        columns = [column for column in columns if column.type is ValueType.TEXT]
    # Names before numbers, and the numbers themselves before their raw texts.
    typed_columns = {column.index: table.get_column_format(column.index).typed_columns for column in columns}
    for column in sorted(
        columns, key=lambda column: column.type is ValueType.TEXT and len(typed_columns[column.index]) > 1
    ):
        for literal in islice(
            _iterate_literals(table, rows, column, fold_text(typed_text.lstrip('"'))), CELLS_PER_COLUMN
        ):
            if literal not in seen:
                seen.add(literal)
                yield Completion(literal, f"In {get_column_title(column)}", literal + suffix, start, end)


def _iterate_literals(table: Table, rows: Value, column: TypedColumn, typed_text: str) -> Iterator[str]:
    """Yield the distinct values of `rows` in `column` that match `typed_text`, formatted as constant items."""
    row_indices = to_indices(select_distinct_values(table, rows, column).rows)
    if column.type is ValueType.TEXT:
        for row, code in zip(row_indices.tolist(), column.codes[row_indices].tolist(), strict=True):
            if (cell := column.texts[code]) and typed_text in cell:
                yield json.dumps(column.source.get_cell(row), ensure_ascii=False)
    elif re.fullmatch(r"[-\d.x]*", typed_text):
        # Formatting every number of a long column would take seconds, and a number is quickly typed.
        for number in column.exact_numbers[column.codes[row_indices[:1000]]].tolist():
            if (literal := format_constant(Value(column.type, items=(number,)))[1:-1]).startswith(typed_text):
                yield literal
