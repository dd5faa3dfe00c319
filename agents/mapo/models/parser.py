"""From examples to ranked programs and their answers."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from agents.mapo.data.corpus import Example
from agents.mapo.models.batches import QuestionBatch
from agents.mapo.models.coverage import ProgramUsage
from agents.mapo.models.decoding import Decoder, Hypothesis, run_beam_search
from agents.mapo.models.encoder_decoder import NeuralSymbolicMachine
from agents.mapo.models.extremes import drop_contradicted
from agents.mapo.synthesis.calls import Program
from agents.mapo.synthesis.grammar import create_root_node
from agents.mapo.synthesis.problem import SynthesisProblem
from engine.tables.datasets.scoring import infer_canonical_form, parse_answer_item
from engine.tables.language.values import Item, Value
from engine.tables.model.columns import ValueType

# Longer answers are compared by their length and their first items.
MAX_COMPARED_ITEMS = 20
# The answer of every candidate but the first is cut to this length.
MAX_CANDIDATE_ITEMS = 1000


class Candidate(NamedTuple):
    program: Program
    answer: list[Item]
    probability: float
    # The probability of all the programs found that give this answer.
    answer_probability: float
    # Candidates with the same answer share it.
    answer_index: int = 0
    # That of `Hypothesis`.
    disagreement: float = 0.0


class ParseResult(NamedTuple):
    example: Example
    # Sorted by `answer_probability`, then by `probability`.
    candidates: list[Candidate]
    # For each word, the probability that it mentions a cell.
    mention_probabilities: list[float]
    # For each word, the probability that the first candidate does not account for it.
    unaccounted_probabilities: list[float]
    # The prefixes that were in the beam, in order of length.
    visited: Sequence[Hypothesis] = ()


@torch.inference_mode()
def parse_examples(
    networks: Sequence[NeuralSymbolicMachine], examples: Sequence[Example], beam_width: int
) -> list[ParseResult]:
    batch = QuestionBatch.from_inputs([example.inputs for example in examples], networks[0].device)
    problems = [example.problem for example in examples]
    decoder = Decoder(networks, [network.encode_questions(batch) for network in networks])
    visited: list[Hypothesis] = []
    beams = run_beam_search(decoder, problems, [create_root_node(problem) for problem in problems], beam_width, visited)
    candidates = list(map(_rank_candidates, problems, beams, strict=True))
    mentions = _average_by_word([network.compute_mention_logits(batch) for network in networks], problems)
    best_programs = [ranked[0].program if ranked else () for ranked in candidates]
    unaccounted = compute_unaccounted_probabilities(networks, batch, problems, best_programs)
    return [
        ParseResult(
            example,
            candidates[index],
            mentions[index],
            unaccounted[index],
            [hypothesis for hypothesis in visited if hypothesis.question_index == index],
        )
        for index, example in enumerate(examples)
    ]


def _average_by_word(logits: list[Tensor], problems: Sequence[SynthesisProblem]) -> list[list[float]]:
    probabilities = torch.stack(logits).sigmoid().mean(0)
    return [part.tolist() for part in probabilities.split([len(problem.words) for problem in problems])]


def compute_unaccounted_probabilities(
    networks: Sequence[NeuralSymbolicMachine],
    batch: QuestionBatch,
    problems: Sequence[SynthesisProblem],
    programs: Sequence[Program],
) -> list[list[float]]:
    """Return, for each word of each problem, the probability that its program does not account for it."""
    usage = ProgramUsage.from_programs(problems, programs)
    return _average_by_word([network.coverage(batch, usage) for network in networks], problems)


def _compute_answer_key(problem: SynthesisProblem, result: Value) -> Hashable:
    """Return a key that equal answers share, whatever the order of their columns."""
    rows = result.to_rows(problem.table_index.table, MAX_COMPARED_ITEMS)
    is_text = result.type is not ValueType.AGGREGATE and result.size == 1
    keys = [
        frozenset(
            parse_answer_item(cell, infer_canonical_form(cell) if is_text else None).value
            if isinstance(cell, str)
            else str(cell)
            if isinstance(cell, bool)
            else cell
            for cell in row
        )
        for row in rows
    ]
    return result.size, tuple(keys) if result.is_sorted or len(keys) < 2 else frozenset(keys)


def _rank_candidates(problem: SynthesisProblem, hypotheses: list[Hypothesis]) -> list[Candidate]:
    by_answer: dict[Hashable, list[Hypothesis]] = defaultdict(list)
    for hypothesis in drop_contradicted(problem, hypotheses):
        by_answer[_compute_answer_key(problem, hypothesis.node.prefix.last_result)].append(hypothesis)
    candidates = [
        Candidate(
            hypothesis.node.prefix.program,
            hypothesis.node.prefix.last_result.to_answer(problem.table_index.table, MAX_CANDIDATE_ITEMS),
            math.exp(hypothesis.log_probability),
            sum(math.exp(other.log_probability) for other in group),
            answer_index,
            hypothesis.disagreement,
        )
        for answer_index, group in enumerate(by_answer.values())
        for hypothesis in group
    ]
    candidates.sort(key=lambda candidate: (-candidate.answer_probability, -candidate.probability))
    if candidates and len(candidates[0].answer) == MAX_CANDIDATE_ITEMS:
        best = list(by_answer.values())[candidates[0].answer_index][0].node.prefix.last_result
        candidates[0] = candidates[0]._replace(answer=best.to_answer(problem.table_index.table))
    return candidates
