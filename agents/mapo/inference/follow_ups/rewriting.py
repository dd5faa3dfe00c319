"""Chooses the edits that carry out a follow-up."""

from itertools import groupby

from agents.mapo.inference.follow_ups import filter_edits, ranking_edits, result_edits
from agents.mapo.inference.follow_ups.conditions import choose_column, list_date_columns, list_time_columns
from agents.mapo.inference.follow_ups.filter_edits import Condition, get_source_name
from agents.mapo.inference.follow_ups.program_draft import ProgramDraft
from agents.mapo.inference.follow_ups.request import FollowUp
from agents.mapo.inference.follow_ups.result_edits import AGGREGATES, LOOKUPS, NUMBER_AGGREGATES, RANKINGS
from agents.mapo.inference.follow_ups.table_terms import find_name_column, get_primary_column
from engine.errors import InputError
from engine.tables.language.interpreter import ALL_ROWS
from engine.tables.model.table import Table

_IS_DESCENDING: dict[str | None, bool] = {"max": True, "min": False}


def resolve_references(table: Table, draft: ProgramDraft, follow_up: FollowUp) -> None:
    """Update the parts of `follow_up` whose meaning depends on the program."""
    is_aggregated = bool(draft.find_expressions(NUMBER_AGGREGATES))
    header_index = follow_up.aggregate_header_index
    if follow_up.column_index is None and header_index is not None and not (is_aggregated or follow_up.limit):
        follow_up.aggregate, follow_up.column_index = None, header_index
    # After "the top 5", "make it 3" is the limit.
    match follow_up.operands:
        case [(text, [], None, False, None)] if (
            len(text) < 4 and text.isdecimal() and draft.find_expressions({"top", "bottom"})
        ):
            follow_up.limit, follow_up.operands = int(text), []


def rewrite_program(table: Table, draft: ProgramDraft, follow_up: FollowUp, conditions: list[Condition]) -> None:
    base_rows = _edit_filters(draft, follow_up, conditions)
    key = follow_up.group_key
    # After a list of rows, "by silver" names the measure.
    ranks_rows = (follow_up.limit or draft.find_expressions(RANKINGS)) and not draft.find_expressions(AGGREGATES)
    if isinstance(key, int) and (
        follow_up.is_sorted or (ranks_rows and get_primary_column(table, key).suffix != "str")
    ):
        follow_up.column_index = key
    elif key is not None:
        _edit_grouping(table, draft, key)
    token, aggregate = _get_token(table, follow_up.column_index), follow_up.aggregate
    if follow_up.is_sorted and not follow_up.limit:
        ranking_edits.set_order(draft, _IS_DESCENDING.get(aggregate), token)
    elif aggregate in ("mode", "antimode"):
        ranking_edits.set_frequency_ranking(
            draft, aggregate == "mode", token or _get_token(table, follow_up.output_index)
        )
    elif aggregate == "share":
        result_edits.set_percentage(draft, base_rows)
    elif follow_up.limit or follow_up.position or (aggregate in _IS_DESCENDING and _is_about_ranking(draft, follow_up)):
        _edit_ranking(table, draft, follow_up, token)
    elif aggregate:
        result_edits.set_aggregate(draft, aggregate, token)
    elif follow_up.lists_rows:
        output_token = _get_token(table, follow_up.output_index)
        if output_token or draft.expressions[-1].function not in LOOKUPS or not conditions:
            result_edits.list_rows(draft, output_token or find_name_column(table).token)
    elif token and follow_up.is_lookup and draft.expressions[-1].function not in LOOKUPS:
        result_edits.list_rows(draft, token)
    # In "what about orders in March?", the header only names the rows that are counted.
    elif token and not (
        follow_up.operands and token.endswith("-str") and not draft.find_expressions(LOOKUPS | {"mode"})
    ):
        result_edits.set_column(draft, token, follow_up.is_lookup)
    draft.remove_unused_expressions()


def _get_token(table: Table, column_index: int | None) -> str | None:
    return None if column_index is None else get_primary_column(table, column_index).token


def _edit_filters(draft: ProgramDraft, follow_up: FollowUp, conditions: list[Condition]) -> str:
    """Return the rows that a percentage is taken of."""
    if follow_up.clears_filters:
        filter_edits.clear_filters(draft)
    if follow_up.negates_filter:
        filter_edits.negate_filter(draft)
    if follow_up.date_shift:
        filter_edits.shift_date(draft, *follow_up.date_shift)
    if follow_up.narrows_rows and conditions:
        return filter_edits.narrow_rows(draft, conditions)
    for _, column_conditions in groupby(conditions, lambda condition: get_source_name(condition.column_token)):
        filter_edits.set_conditions(draft, list(column_conditions))
    return ALL_ROWS


def _edit_grouping(table: Table, draft: ProgramDraft, key: int | str) -> None:
    if isinstance(key, int):
        result_edits.set_grouping(draft, get_primary_column(table, key).token, None)
    elif column := choose_column(draft, list_time_columns(table) if key == "hour" else list_date_columns(table)):
        result_edits.set_grouping(draft, column.token, key)
    else:
        raise InputError(f"the table has no single column of dates to take the {key} of.")


def _is_about_ranking(draft: ProgramDraft, follow_up: FollowUp) -> bool:
    """Whether "the highest" asks for a row or a group. Otherwise it is an aggregate, as in "their highest age"."""
    if follow_up.is_lookup:
        return False
    return follow_up.lists_rows or bool(draft.find_expressions(RANKINGS | {"mode"}))


def _edit_ranking(table: Table, draft: ProgramDraft, follow_up: FollowUp, measure_token: str | None) -> None:
    if draft.expressions[-1].function == "mode":
        ranking_edits.set_frequency_ranking(draft, True, None)
    output_token, is_grouped = _get_token(table, follow_up.output_index), result_edits.has_group_result(draft)
    if output_token and not any(output_token in expression.arguments for expression in draft.expressions):
        raise InputError(f"it does not read {output_token}.")
    if output_token and follow_up.is_unmarked and not is_grouped:
        raise InputError("it has no groups to choose from.")
    ranks_rows = bool(draft.find_expressions(RANKINGS - AGGREGATES))
    is_listing = draft.expressions[-1].function in LOOKUPS
    needs_names = follow_up.lists_rows and (follow_up.narrows_rows or not is_listing)
    if needs_names or (is_listing and not ranks_rows):
        ranking_edits.add_ranking(draft, measure_token, output_token or find_name_column(table).token)
        measure_token = measure_token if is_grouped else None
    ranking_edits.set_ranking(draft, _IS_DESCENDING.get(follow_up.aggregate), follow_up.limit, follow_up.position)
    if measure_token:
        result_edits.set_column(draft, measure_token, is_lookup=False)
