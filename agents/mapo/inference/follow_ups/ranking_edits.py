"""The edits that a follow-up makes to a program's ranking. Each raises InputError if it has nothing to apply to."""

from agents.mapo.inference.follow_ups.program_draft import Expression, ProgramDraft
from agents.mapo.inference.follow_ups.result_edits import (
    AGGREGATES,
    LOOKUPS,
    RANKING_PAIRS,
    RANKINGS,
    find_measure,
    has_group_result,
)
from engine.errors import InputError

_SORTS = "sort_asc", "sort_desc"


def set_ranking(draft: ProgramDraft, is_descending: bool | None, limit: int | None, position: int | None) -> None:
    """Keep the first `limit` rows or groups, or the one at `position`. None keeps the present value of each."""
    if (limit or position) and draft.expressions[-1].function in AGGREGATES and has_group_result(draft):
        groups = draft.expressions[-1].variable
        draft.insert_expression(None, "argmax", groups, groups)
    if not (rankings := draft.find_expressions(RANKINGS)):
        raise InputError("it ranks nothing.")
    expression = rankings[-1]
    pair = next(pair for pair in RANKING_PAIRS if expression.function in pair)
    is_descending = expression.function == pair[1] if is_descending is None else is_descending
    if not (limit or position):
        expression.function = pair[is_descending]
        return
    for selection in draft.find_expressions({"nth", "head", "first"}):
        if selection.arguments[0] == expression.variable:
            draft.remove_expression(selection)
    rows, measure = expression.arguments[0], expression.arguments[-1]
    if "max" in pair:
        # The extreme value becomes a list of values, which a last step reads.
        if expression is not draft.expressions[-1]:
            raise InputError("it gives one value, not a list.")
        draft.insert_expression(None, "select", expression.variable, measure)
    if limit:
        expression.function, expression.arguments = ("bottom", "top")[is_descending], [rows, f"[{limit}]", measure]
    else:
        sorted_rows = draft.insert_expression(expression, _SORTS[is_descending], rows, measure)
        expression.function, expression.arguments = "nth", [sorted_rows, f"[{position}]"]


def add_ranking(draft: ProgramDraft, measure_token: str | None, name_token: str) -> None:
    """Give the name of the group or row with the largest measure, among those that the answer is computed from."""
    last = draft.expressions[-1]
    if has_group_result(draft):
        keys = draft.find_expressions({"group"})[-1].arguments[1:]
        draft.insert_expression(
            None, "select", draft.insert_expression(None, "argmax", last.variable, last.variable), *keys
        )
        return
    measure_token = measure_token or find_measure(draft)
    if not measure_token or last.function not in LOOKUPS | AGGREGATES - {"share"}:
        raise InputError("it has no column to rank by.")
    rows = draft.insert_expression(last, "argmax", last.arguments[0], measure_token)
    if last.function in LOOKUPS:
        last.arguments[0] = rows
    else:
        last.function, last.arguments = "select", [rows, name_token]


def set_order(draft: ProgramDraft, is_descending: bool | None, column_token: str | None) -> None:
    """Sort the answer by `column_token`: by default groups descend by their aggregate, and rows ascend."""
    last = draft.expressions[-1]
    if has_group_result(draft):
        keys = draft.find_expressions({"group"})[-1].arguments[1:]
        key = column_token if column_token in keys else None
        is_descending = key is None if is_descending is None else is_descending
        draft.insert_expression(None, _SORTS[is_descending], last.variable, key or last.variable)
    elif last.function in LOOKUPS:
        key = column_token or _get_ranking_column(draft) or last.arguments[-1]
        last.arguments[0] = draft.insert_expression(last, _SORTS[bool(is_descending)], last.arguments[0], key)
    else:
        raise InputError("it gives no list to sort.")


def set_frequency_ranking(draft: ProgramDraft, is_descending: bool, column_token: str | None) -> None:
    """Give the most or least frequent value of `column_token`, by default of the column whose values are counted."""
    last, groups = draft.expressions[-1], draft.find_expressions({"group"})
    source: Expression = groups[0] if groups else last
    if not (groups or last.function == "mode" or (column_token and last.function in LOOKUPS | AGGREGATES - {"share"})):
        raise InputError("it counts the values of no column.")
    key = column_token or source.arguments[-1]
    counts = draft.insert_expression(None, "count", draft.insert_expression(None, "group", source.arguments[0], key))
    extremes = draft.insert_expression(None, RANKING_PAIRS[0][is_descending], counts, counts)
    draft.insert_expression(None, "select", extremes, key)


def _get_ranking_column(draft: ProgramDraft) -> str | None:
    return next((expression.arguments[-1] for expression in reversed(draft.find_expressions(RANKINGS))), None)
