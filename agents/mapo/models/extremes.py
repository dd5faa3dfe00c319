"""Drops programs that take an extreme, or subtract, in a direction that the question does not ask for."""

import re
from functools import reduce
from operator import or_

from agents.mapo.models.decoding import Hypothesis
from agents.mapo.synthesis.calls import OperandKind, Program
from agents.mapo.synthesis.problem import SynthesisProblem
from agents.mapo.text.directions import COMPARATIVES, SUPERLATIVES, Scale, get_direction, get_scale
from agents.mapo.text.tokenization import LESSER_COMPARATIVES
from engine.tables.language.functions import Category

# These have opposite directions on ages and on dates, which the model confuses.
_AGE_WORDS = frozenset(["oldest", "eldest", "youngest"])
# "How much less is A than B?" asks for B - A.
_LESS_THAN_QUESTION = re.compile(rf"(?:by )?how (?:much|many) (?:{LESSER_COMPARATIVES.replace(' ', '|')}) .*\bthan ")


def drop_contradicted(problem: SynthesisProblem, hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    """Return the `hypotheses` that the question does not contradict, or all if it contradicts every one."""
    return [
        hypothesis for hypothesis in hypotheses if not _is_contradicted(problem, hypothesis.node.prefix.program)
    ] or hypotheses


def _subtracts_in_word_order(problem: SynthesisProblem, program: Program) -> bool:
    """Whether the last call subtracts the result that the question describes second from the one before."""
    masks: list[int] = []
    for call in program:
        inputs = [masks[index] for kind, index in call.operands if kind is OperandKind.VARIABLE and index >= 0]
        masks.append(reduce(or_, inputs, problem.compute_entity_word_mask((call,))))
    return program[-1].function.name == "subtract" and len(inputs) == 2 and inputs[0] < inputs[1]


def _is_contradicted(problem: SynthesisProblem, program: Program) -> bool:
    words = [word.text for word in problem.words]
    if _LESS_THAN_QUESTION.match(" ".join(words)) and _subtracts_in_word_order(problem, program):
        return True
    superlatives = [word for word in words if word in SUPERLATIVES]
    # "Faster than 1:02.5" asks for a filter alone.
    has_bound = any(entity.quantity and entity.quantity.literal for entity in problem.entities)
    if has_bound and not superlatives and any(word in COMPARATIVES for word in words):
        return any(call.function.category in (Category.EXTREME, Category.END_ROW, Category.MODE) for call in program)
    for call in program:
        if call.column_index is None or call.function.category not in (Category.EXTREME, Category.RANK):
            continue
        column = problem.table_index.columns[call.column_index]
        scale = get_scale(problem.table_index, column)
        if not (column.scale.is_converted or (scale in (Scale.DATE, Scale.AGE) and _AGE_WORDS.intersection(words))):
            continue
        # In "the top 3 youngest", "top" has no direction.
        directions = {get_direction(word, scale) for word in superlatives if word != "top" or len(superlatives) == 1}
        if directions == {-call.function.direction}:
            return True
    return False
