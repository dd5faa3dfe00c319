"""The prefixes that a beam search visited, as a tree for display."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from agents.mapo.models.decoding import Hypothesis
from agents.mapo.synthesis.grammar import GrammarNode
from agents.mapo.synthesis.problem import SynthesisProblem


class BeamNode(NamedTuple):
    # None for the root, which is the first node. A parent precedes its children.
    parent_index: int | None
    token: str
    # Of the whole prefix.
    probability: float
    # The expressions that are finished in this prefix.
    program: str
    is_complete: bool


def build_beam_tree(problem: SynthesisProblem, visited: Sequence[Hypothesis]) -> list[BeamNode]:
    nodes = [BeamNode(None, "", 1.0, "", False)]
    indices: dict[GrammarNode | None, int] = {}
    for _, node, log_probability, *_ in visited:
        indices[node] = len(nodes)
        token = problem.format_slot(node.get_slot_path()[-1], len(node.parent.prefix.program) if node.parent else 0)
        program = problem.format_program(node.prefix.program)
        nodes.append(BeamNode(indices.get(node.parent, 0), token, math.exp(log_probability), program, node.is_complete))
    return nodes
