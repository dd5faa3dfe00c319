"""Tells a follow-up from a question that is complete in itself."""

import re

from agents.mapo.inference.follow_ups import phrases
from agents.mapo.inference.follow_ups.parsing import FollowUpParser
from agents.mapo.inference.follow_ups.request import FollowUp
from agents.mapo.inference.follow_ups.table_terms import get_primary_column
from agents.mapo.text.tokenization import tokenize_question
from engine.tables.model.table import Table

MAX_FOLLOW_UP_WORDS = 12


def parse_follow_up(table: Table, question: str) -> FollowUp | None:
    """Return None if `question` is complete in itself."""
    opening = phrases.OPENING.match(question)
    text = question[opening.end() :] if opening else question
    if (
        not re.search(r"[^\W_]", text)
        or len(words := [word.text for word in tokenize_question(text)]) > MAX_FOLLOW_UP_WORDS
    ):
        return None
    parser = FollowUpParser(table, text)
    follow_up = parser.parse_words()
    if follow_up.narrows_rows:
        return follow_up
    if words[0] in phrases.VERB_OPENINGS:
        return None
    if follow_up.is_lookup or parser.leading_pronoun in phrases.ROW_PRONOUNS:
        return follow_up
    is_question = not phrases.QUESTION_WORDS.isdisjoint(words)
    if is_question and not follow_up.is_fully_parsed:
        return None
    # "Who has the highest amount?" and "Which sellers are in the North?" say which rows they list.
    if follow_up.lists_rows and (follow_up.operands or follow_up.column_index is not None):
        return None
    if opening or words[-1] == "instead" or (parser.leading_pronoun and follow_up.is_fully_parsed):
        return follow_up
    if words[0] in phrases.PREPOSITIONS:
        # "In 2020 total sales" names its own result.
        has_subject = follow_up.column_index is not None or len(follow_up.group_words) > 2
        has_subject |= not follow_up.is_fully_parsed and len(words) > 2
        return None if follow_up.aggregate or has_subject or is_question else follow_up
    follow_up.is_unmarked = True
    return follow_up if follow_up.is_fully_parsed and _is_fragment(table, follow_up, words[0]) else None


def _is_fragment(table: Table, follow_up: FollowUp, first_word: str) -> bool:
    """Whether it requests one change, as "median?" does. "Median age" requests two, and is a question."""
    if follow_up.column_index is not None:
        is_number_column = get_primary_column(table, follow_up.column_index).suffix == "num"
        if first_word in phrases.QUESTION_WORDS or not is_number_column:
            return False
    if follow_up.lists_rows and (follow_up.dimension_phrase or follow_up.aggregate not in (None, "max", "min")):
        return False
    if any(operand.column_index is not None for operand in follow_up.operands):
        return False
    has_key = follow_up.group_key is not None or bool(follow_up.group_words)
    changes = (
        bool(follow_up.aggregate or follow_up.position or follow_up.is_sorted or follow_up.lists_rows),
        follow_up.column_index is not None,
        has_key and not follow_up.is_sorted,
        bool(follow_up.operands),
        follow_up.clears_filters or follow_up.negates_filter or follow_up.date_shift is not None,
    )
    return sum(changes) == 1 and not (follow_up.operands and first_word in phrases.QUESTION_WORDS)
