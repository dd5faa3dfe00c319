"""Links the words of a follow-up that are not exactly a cell or a header, mostly by asking the model about them."""

from collections.abc import Callable
from contextlib import suppress

from agents.mapo.inference.follow_ups.conditions import resolve_conditions
from agents.mapo.inference.follow_ups.filter_edits import Condition, find_filters, get_source_name
from agents.mapo.inference.follow_ups.program_draft import ProgramDraft
from agents.mapo.inference.follow_ups.request import FollowUp
from agents.mapo.inference.follow_ups.table_terms import find_sibling_name, get_primary_column
from agents.mapo.inference.question_answering import Prediction
from engine.errors import InputError
from engine.tables.language.interpreter import ALL_ROWS, run_program
from engine.tables.model.table import Table

type AnswerFunction = Callable[[str], Prediction]


class WordLinker:
    """Each method updates `follow_up`. `probability` and `reasons` accumulate those of the model's answers."""

    def __init__(self, table: Table, draft: ProgramDraft, follow_up: FollowUp, answer_question: AnswerFunction) -> None:
        self._table, self._draft, self._follow_up, self._answer_question = table, draft, follow_up, answer_question
        self.probability = 1.0
        self.reasons: list[str] = []

    def link_words(self) -> list[Condition]:
        """Return the conditions of the follow-up."""
        follow_up = self._follow_up
        follow_up.operands = [
            operand
            for operand in follow_up.operands
            if operand.text_columns
            or operand.function not in (None, "filter_=")
            or not self._select_sibling(operand.text)
        ]
        follow_up.unknown_words = [word for word in follow_up.unknown_words if not self._select_sibling(word)]
        if follow_up.group_words:
            follow_up.group_key = self._link_column(follow_up.group_words)
            if follow_up.group_key is None:
                raise InputError(f"“{' '.join(follow_up.group_words)}” names no column.")
        if follow_up.unknown_words and not follow_up.narrows_rows:
            # In "body style", one word may match a part of the header bdy_style.
            named_index = follow_up.column_index
            header_words = [] if named_index is None else [self._table.columns[named_index].header]
            linked_index = self._link_column([*follow_up.unknown_words, *header_words])
            if linked_index is not None and named_index in (None, linked_index):
                follow_up.column_index, follow_up.unknown_words = linked_index, []
        if follow_up.is_fully_parsed:
            conditions = resolve_conditions(self._table, self._draft, follow_up.operands)
            if conditions is not None:
                return conditions
        return self._link_conditions()

    def _select_sibling(self, word: str) -> bool:
        """Make the program read the columns that have `word` in their header, as sales_2020 for sales_2019."""
        tokens = {*expression.arguments for expression in self._draft.expressions}
        siblings = {}
        for token in tokens:
            name, _, suffix = token.removeprefix("r.").rpartition("-")
            if token.startswith("r.") and (sibling := find_sibling_name(self._table, name, word)):
                siblings[token] = f"r.{sibling}-{suffix}"
        if len(set(siblings.values()) - tokens) < len(siblings):
            raise InputError(f"it reads several columns that “{word}” could replace.")
        for token, sibling_token in siblings.items():
            self._draft.replace_token(token, sibling_token)
        return bool(siblings)

    def _link_column(self, words: list[str]) -> int | None:
        with suppress(InputError):
            prediction = self._answer_question(f"List the {' '.join(words)}")
            candidate = prediction.candidates[0]
            steps = run_program(self._table, candidate.program).steps
            # Without a link to the header, a noun beside a value may only name the rows, as in "veggie pizzas".
            is_linked = candidate.links or (prediction.is_confident and not self._follow_up.operands)
            if is_linked and len(steps) == 1 and len(columns := steps[0].table_columns) == 1:
                self._add_prediction(prediction)
                return columns[0].index
        return None

    def _link_conditions(self) -> list[Condition]:
        follow_up, phrase = self._follow_up, " ".join(self._follow_up.condition_words)
        prediction = self._answer_question(f"How many are {phrase}?")
        if conditions := self._extract_conditions(prediction):
            self._add_prediction(prediction)
        elif (
            follow_up.narrows_rows or (follow_up.aggregate, follow_up.column_index, follow_up.group_key) == (None,) * 3
        ):
            raise InputError(f"“{phrase}” names no column, and selects no cells of one.")
        else:
            self.reasons.append(f"“{phrase}” adds no filter to the program.")
        return conditions

    def _extract_conditions(self, prediction: Prediction) -> list[Condition]:
        """Return the filters of the predicted program if it is a chain of filters and one further step, else none."""
        follow_up, draft = (
            self._follow_up,
            ProgramDraft(run_program(self._table, prediction.candidates[0].program).steps),
        )
        filters = find_filters(draft)
        inputs = [ALL_ROWS, *(expression.variable for expression in filters)]
        is_chain = filters == draft.expressions[:-1] and inputs == [step.arguments[0] for step in draft.expressions]
        if prediction.unmatched_names or not (filters and is_chain):
            return []
        conditions = [Condition(expression.function, *expression.arguments[1:]) for expression in filters]
        # In "and age in the forties", the header belongs to the conditions.
        if follow_up.column_index is not None and not follow_up.aggregate:
            name = get_source_name(get_primary_column(self._table, follow_up.column_index).token)
            if any(get_source_name(condition.column_token) == name for condition in conditions):
                follow_up.column_index = None
        return conditions

    def _add_prediction(self, prediction: Prediction) -> None:
        self.probability *= prediction.probability
        self.reasons += prediction.low_confidence_reasons
