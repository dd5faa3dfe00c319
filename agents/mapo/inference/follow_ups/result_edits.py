"""The edits that a follow-up makes to a program's result. Each raises InputError if it has nothing to apply to."""

from agents.mapo.inference.follow_ups.filter_edits import find_filters
from agents.mapo.inference.follow_ups.program_draft import Expression, ProgramDraft
from engine.errors import InputError
from engine.tables.language.interpreter import ALL_ROWS

NUMBER_AGGREGATES = {"average", "sum", "median", "stdev", "range", "max", "min"}
AGGREGATES = NUMBER_AGGREGATES | {"count", "count_distinct", "share", "percentile", "correlation"}
LOOKUPS = {"hop", "select"}
# Each function that ranks, for the smallest and for the largest values.
RANKING_PAIRS = ("argmin", "argmax"), ("bottom", "top"), ("sort_asc", "sort_desc"), ("min", "max")
RANKINGS = {function for pair in RANKING_PAIRS for function in pair}


def has_group_result(draft: ProgramDraft) -> bool:
    """Whether the answer is groups with an aggregate, which may have been filtered or ranked."""
    expressions = {expression.variable: expression for expression in draft.expressions}
    expression: Expression | None = draft.expressions[-1]
    while expression and (expression.function.startswith("filter_") or expression.function in RANKINGS - AGGREGATES):
        expression = expressions.get(expression.arguments[0])
    source = expression and expression.function in AGGREGATES and expressions.get(expression.arguments[0])
    return bool(source and source.function == "group")


def find_measure(draft: ProgramDraft) -> str | None:
    """Return the column that the program aggregates or ranks by, if there is exactly one."""
    tokens = {expression.arguments[-1] for expression in draft.find_expressions(NUMBER_AGGREGATES | RANKINGS)}
    tokens = {token for token in tokens if token.startswith("r.")}
    return tokens.pop() if len(tokens) == 1 else None


def set_aggregate(draft: ProgramDraft, function: str, column_token: str | None) -> None:
    """Compute `function` instead of the last aggregate or lookup, by default of the same column."""
    if (last := draft.expressions[-1]).function == "share":
        last.function, last.arguments = "count", last.arguments[1:]
    targets = draft.find_expressions(AGGREGATES - {"share"}) or draft.find_expressions(LOOKUPS | {"any", "mode"})
    # After "who earns above average?", "how many?" is about those rows, and leaves the average as it is.
    is_listing, takes_column = (
        last.function in LOOKUPS and not draft.find_expressions({"group"}),
        function not in ("count", "any"),
    )
    if is_listing and (column_token or not takes_column):
        targets = draft.expressions[-1:]
    if not targets:
        raise InputError("it computes no number.")
    last_function, last_columns = targets[-1].function, targets[-1].arguments[1:]
    if takes_column and not (column_token or last_columns):
        raise InputError(f"it has no column to take the {function} of.")
    # A comparison of two totals becomes one of two medians.
    for expression in targets:
        if (expression.function, expression.arguments[1:]) == (last_function, last_columns):
            expression.function = function
            expression.arguments[1:] = [column_token or last_columns[-1]] if takes_column else []


def set_percentage(draft: ProgramDraft, base_rows: str = ALL_ROWS) -> None:
    """Give the last count or sum, or the number of listed rows, as a percentage of that of `base_rows`."""
    last, groups = draft.expressions[-1], draft.find_expressions({"group"})
    if last.function == "share":
        last.arguments[0] = last.arguments[0] if base_rows == ALL_ROWS else base_rows
    elif last.function in LOOKUPS | {"count", "any"} and not groups:
        last.function, last.arguments = "share", [base_rows, last.arguments[0]]
    elif last.function in ("count", "sum"):
        whole = draft.insert_expression(
            None, last.function, groups[0].arguments[0] if groups else base_rows, *last.arguments[1:]
        )
        percentage = draft.insert_expression(None, "percent", last.variable, whole)
        if groups:
            draft.insert_expression(None, "select", last.variable, *groups[0].arguments[1:], percentage)
    else:
        raise InputError("it ends in no count or total to give as a percentage.")


def list_rows(draft: ProgramDraft, column_token: str) -> None:
    """Give `column_token` of the rows that the program counts, aggregates or lists."""
    last = draft.expressions[-1]
    if last.function not in AGGREGATES | LOOKUPS | {"any"} or draft.find_expressions({"group"}):
        raise InputError("it ends in no rows to list.")
    rows = last.arguments[last.function == "share"]
    if last.function in ("max", "min"):
        rows = draft.insert_expression(last, f"arg{last.function}", *last.arguments)
    last.function, last.arguments = "select", [rows, column_token]


def set_column(draft: ProgramDraft, column_token: str, is_lookup: bool) -> None:
    """Read `column_token` instead of the last column of its type, or instead of the output column if `is_lookup`."""
    filters, suffix = find_filters(draft), f"-{column_token.rpartition('-')[2]}"
    readers = [expression for expression in reversed(draft.expressions) if expression not in filters]
    # A bound applies to any column of numbers, but a value to match belongs to its own column.
    bounds = [expression for expression in filters if suffix == "-num" and expression.function[7] in "<>"]
    for expression in [] if is_lookup else [*readers, *bounds]:
        if expression.arguments[-1].endswith(suffix) or expression.function in ("filter_blank", "filter_!blank"):
            draft.replace_token(expression.arguments[-1], column_token, readers if expression in readers else bounds)
            return
    if (last := draft.expressions[-1]).function not in LOOKUPS:
        raise InputError(f"it reads no column that {column_token} could replace.")
    last.arguments[1:] = [column_token]


def set_grouping(draft: ProgramDraft, column_token: str, date_part: str | None) -> None:
    """Give the result for each value of a column, or of its `date_part`, instead of for the selected values."""
    groups, last = draft.find_expressions({"group"}), draft.expressions[-1]
    if not groups and last.function not in AGGREGATES:
        raise InputError("it ends in no count, total or other aggregate to compute for each group.")
    filters = [expression for expression in find_filters(draft, column_token) if expression.function == "filter_="]
    if len(filters) == 1 and not date_part and last.arguments[1:] != [filters[0].variable]:
        draft.remove_expression(filters[0])
    key = draft.insert_expression(groups[0] if groups else last, date_part, column_token) if date_part else column_token
    if not groups:
        last.arguments[0] = draft.insert_expression(last, "group", last.arguments[0], key)
    for expression in groups:
        old_keys, expression.arguments[1:] = expression.arguments[1:], [key]
        for old_key in old_keys:
            draft.replace_token(old_key, key, draft.find_expressions(LOOKUPS))
