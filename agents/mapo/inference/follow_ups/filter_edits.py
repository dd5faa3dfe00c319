"""The edits that a follow-up makes to a program's filters. Each raises InputError if it has nothing to apply to."""

import re
from itertools import pairwise
from typing import NamedTuple

from agents.mapo.inference.follow_ups.program_draft import Expression, ProgramDraft
from engine.errors import InputError
from engine.tables.language.interpreter import ALL_ROWS

_OPPOSITE_PAIRS = ("=", "!="), ("in", "!in"), (">", "<="), ("<", ">="), ("blank", "!blank")
_OPPOSITE_FILTERS = {f"filter_{old}": f"filter_{new}" for pair in _OPPOSITE_PAIRS for old, new in (pair, pair[::-1])}
_DATE_CONSTANT = re.compile(r'\["?(\d{4}|xxxx)(?:-(\d\d|xx)-(\d\d|xx))?"?\]')


class Condition(NamedTuple):
    """A filter without its rows. If `function` is None, that of the filter which it replaces is kept."""

    function: str | None
    constant: str
    column_token: str


def get_source_name(token: str) -> str:
    """Return the part that the tokens of one source column share. A variable is returned unchanged."""
    return token.rpartition("-")[0] or token


def find_filters(draft: ProgramDraft, column_token: str | None = None) -> list[Expression]:
    """Return the filters that have a constant, and that read the source column of `column_token` if it is given."""
    return [
        expression
        for expression in draft.expressions
        if expression.function.startswith("filter_")
        and expression.arguments[1].startswith("[")
        and (column_token is None or get_source_name(expression.arguments[-1]) == get_source_name(column_token))
    ]


def set_conditions(draft: ProgramDraft, conditions: list[Condition]) -> None:
    """Replace the filters on the one source column of `conditions`, or add them if there are none."""
    filters = find_filters(draft, conditions[0].column_token)
    if not filters:
        _add_conditions(draft, conditions)
        return
    is_range = len(filters) > 1 and _is_chain(filters)
    if is_range:
        for expression in filters[1:]:
            draft.remove_expression(expression)
        filters = filters[:1]
    if len({expression.arguments[1] for expression in filters}) > 1:
        raise InputError(f"it has several values of {filters[0].arguments[-1]}, and any of them could be replaced.")
    for expression in filters:
        rows, old_constant, old_column = expression.arguments
        function, constant, column = conditions[-1]
        if column == old_column and column.endswith("-date") and not is_range and len(conditions) == 1:
            constant = _merge_dates(old_constant, constant)
        keeps_function = not is_range and (column == old_column or not column.endswith("-str"))
        expression.function = function or (expression.function if keeps_function else "filter_=")
        if expression.function in ("filter_in", "filter_!in") and not column.endswith("-str"):
            expression.function = "filter_=" if expression.function == "filter_in" else "filter_!="
        expression.arguments = [_insert_filters(draft, expression, rows, conditions[:-1]), constant, column]


def narrow_rows(draft: ProgramDraft, conditions: list[Condition]) -> str:
    """Filter the rows that the result is computed from, after any ranking. Return the token that they had before."""
    reader = (draft.find_expressions({"group"}) or draft.expressions[-1:])[0]
    index = int(reader.function == "share")
    rows = reader.arguments[index]
    reader.arguments[index] = _insert_filters(draft, reader, rows, conditions)
    return rows


def clear_filters(draft: ProgramDraft) -> None:
    if not (filters := _find_row_filters(draft)):
        raise InputError("it already reads every row.")
    if not _is_chain(filters):
        raise InputError("it compares several sets of rows.")
    for expression in filters:
        draft.remove_expression(expression)


def negate_filter(draft: ProgramDraft) -> None:
    filters = _find_row_filters(draft)
    if len(filters) != 1 or filters[0].function not in _OPPOSITE_FILTERS:
        raise InputError("it has no single filter to reverse.")
    filters[0].function = _OPPOSITE_FILTERS[filters[0].function]


def shift_date(draft: ProgramDraft, date_part: str, offset: int) -> None:
    """Move the program's one date by `offset` years or months."""
    dates = [
        (expression, match)
        for expression in find_filters(draft)
        if expression.function == "filter_=" and (match := _DATE_CONSTANT.fullmatch(expression.arguments[1]))
    ]
    if len(dates) != 1:
        raise InputError("it selects no single year or month.")
    ((expression, match),) = dates
    year, month, day = match.groups()
    if date_part == "month" and month and month.isdecimal() and day == "xx":
        offset, month_index = divmod(int(month) - 1 + offset, 12)
        month = f"{month_index + 1:02}"
    elif date_part == "month" or not year.isdecimal():
        raise InputError(f"it selects no {date_part}.")
    year = str(int(year) + offset) if year.isdecimal() else year
    expression.arguments[1] = f"[{year}-{month}-{day}]" if month else f"[{year}]"


def _find_row_filters(draft: ProgramDraft) -> list[Expression]:
    return [expression for expression in draft.expressions if expression.function.startswith("filter_")]


def _add_conditions(draft: ProgramDraft, conditions: list[Condition]) -> None:
    if conditions[0].column_token == (groups := draft.expressions[-1].variable):
        _insert_filters(draft, None, groups, conditions)
        return
    readers = [expression for expression in draft.expressions if ALL_ROWS in expression.arguments]
    if not readers:
        raise InputError("it reads no rows to filter.")
    draft.replace_token(ALL_ROWS, _insert_filters(draft, readers[0], ALL_ROWS, conditions), readers)


def _insert_filters(draft: ProgramDraft, successor: Expression | None, rows: str, conditions: list[Condition]) -> str:
    for function, constant, column_token in conditions:
        rows = draft.insert_expression(successor, function or "filter_=", rows, constant, column_token)
    return rows


def _is_chain(filters: list[Expression]) -> bool:
    return all(later.arguments[0] == earlier.variable for earlier, later in pairwise(filters))


def _merge_dates(old_constant: str, new_constant: str) -> str:
    """A new year keeps the old month and day, and a new month keeps the old year."""
    old, new = _DATE_CONSTANT.fullmatch(old_constant), _DATE_CONSTANT.fullmatch(new_constant)
    if old and new and new[1] == "xxxx":
        return f"[{old[1]}-{new[2]}-{new[3]}]"
    if old and new and old[2] and not new[2]:
        return f"[{new[1]}-{old[2]}-{old[3]}]"
    return new_constant
