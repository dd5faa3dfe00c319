"""Decoding under the grammar: scoring given programs, sampling, and beam search."""

from collections.abc import Collection, Sequence
from heapq import nlargest
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from agents.mapo.models.batches import NodeBatch
from agents.mapo.models.encoder_decoder import EncodedQuestions, NeuralSymbolicMachine
from agents.mapo.synthesis.grammar import GrammarNode
from agents.mapo.synthesis.options import OPTION_SIZE
from agents.mapo.synthesis.problem import SynthesisProblem

# A prefix is pruned if its log probability is this far below the best for its question.
MAX_BEAM_LOG_PROBABILITY_GAP = 5.0
# Once a program is finished, a prefix beyond this many tokens is also pruned below this log probability.
MAX_UNLIKELY_DEPTH, MIN_LONG_LOG_PROBABILITY = 10, -5.0
# A sample is abandoned beyond these numbers of expressions and of unused results: if correct, it would be spurious.
MAX_SAMPLED_EXPRESSIONS, MAX_SAMPLED_OPERANDS = 5, 2


class Hypothesis(NamedTuple):
    """A prefix of a program for a batch's question."""

    question_index: int
    node: GrammarNode
    log_probability: float = 0.0
    # The row of the last decoder state that it continues.
    parent_state_index: int = 0
    # The sum over its tokens of the log ratio of the ensemble's probability to that of its least convinced member.
    disagreement: float = 0.0


def score_programs(
    network: NeuralSymbolicMachine, encoded: EncodedQuestions, leaves: Sequence[Sequence[GrammarNode]]
) -> Tensor:
    """Return the log probabilities of all `leaves`, flattened. A shared prefix is computed once."""
    question_indices: dict[GrammarNode, int] = {}
    for question, programs in enumerate(leaves):
        for leaf in programs:
            node = leaf.parent
            while node and node not in question_indices:
                question_indices[node], node = question, node.parent
    order = sorted(question_indices, key=lambda node: node.depth)
    rows = {node: row for row, node in enumerate(order)}
    nodes = NodeBatch.from_nodes(order, [question_indices[node] for node in order], network.device)
    sizes = np.bincount([node.depth for node in order]).tolist()
    level_offsets = np.cumsum([0, *sizes]).tolist()
    parents = [
        rows[node.parent] - level_offsets[node.depth - 1] if node.parent else question_indices[node] for node in order
    ]
    state, hidden = network.get_initial_state(encoded), []
    for inputs, level in zip(
        network.embed_nodes(encoded, nodes).split(sizes),
        network.to_tensor(np.array(parents)).split(sizes),
        strict=True,
    ):
        state = network.compute_next_state(inputs, state, level)
        hidden.append(state[0])
    policy = network.compute_log_probabilities(encoded, nodes, torch.cat(hidden))
    option_offsets, choices = nodes.option_offsets.tolist(), []
    all_leaves = [*programs for programs in leaves]
    for program, node in enumerate(all_leaves):
        while node.parent:
            choices.append((program, option_offsets[rows[node.parent]] + node.choice_index))
            node = node.parent
    programs, options = network.to_tensor(np.array(choices)).T
    return policy.new_zeros(len(all_leaves)).index_add(0, programs, policy.index_select(0, options))


class Decoder:
    """Advances hypotheses under one network, or under the mean policy of an ensemble."""

    def __init__(self, networks: Sequence[NeuralSymbolicMachine], encoded: Sequence[EncodedQuestions]) -> None:
        self._members = list(zip(networks, encoded, strict=True))
        self._states = [network.get_initial_state(questions) for network, questions in self._members]
        self._disagreements, self._option_offsets = np.zeros(0), [0]

    @torch.no_grad()
    def step(self, hypotheses: Sequence[Hypothesis]) -> list[np.ndarray]:
        """Return the probabilities of each hypothesis's options."""
        first_network = self._members[0][0]
        nodes = NodeBatch.from_nodes(
            [hypothesis.node for hypothesis in hypotheses],
            [hypothesis.question_index for hypothesis in hypotheses],
            first_network.device,
        )
        parents = first_network.to_tensor(np.array([hypothesis.parent_state_index for hypothesis in hypotheses]))
        policies = []
        for member, (network, encoded) in enumerate(self._members):
            self._states[member] = network.compute_next_state(
                network.embed_nodes(encoded, nodes), self._states[member], parents
            )
            policies.append(network.compute_log_probabilities(encoded, nodes, self._states[member][0]))
        by_member = np.exp(torch.stack(policies).numpy(force=True).astype(float)) + 1e-30
        policy = by_member.mean(0)
        if not np.isfinite(policy).all():
            raise FloatingPointError("the policy's probabilities are no longer finite")
        self._disagreements, self._option_offsets = np.log(policy / by_member.min(0)), nodes.option_offsets.tolist()
        return [policy[start:end] for start, end in pairwise(self._option_offsets)]

    def compute_disagreement(self, row: int, choice: int) -> float:
        """Return the term of `Hypothesis.disagreement` for an option of the hypothesis at `row` of the last step."""
        return max(0.0, float(self._disagreements[self._option_offsets[row] + choice]))


def _can_sample(node: GrammarNode) -> bool:
    prefix = node.prefix
    is_short = len(prefix.program) <= MAX_SAMPLED_EXPRESSIONS and len(prefix.unused_indices) <= MAX_SAMPLED_OPERANDS
    return bool(node.options) and is_short


def sample_programs(
    decoder: Decoder,
    problems: Sequence[SynthesisProblem],
    starts: Sequence[tuple[int, GrammarNode, Collection[int]]],
    rng: np.random.Generator,
) -> list[GrammarNode]:
    """Return a leaf or a dead end for each of `starts`: (question index, root, keys of excluded prefixes)."""
    ends = [node for _, node, _ in starts]
    active = {
        index: Hypothesis(question, node, parent_state_index=question)
        for index, (question, node, _) in enumerate(starts)
    }
    while active := {index: hypothesis for index, hypothesis in active.items() if _can_sample(hypothesis.node)}:
        policies = decoder.step(list(active.values()))
        for row, (index, policy, threshold) in enumerate(
            zip(list(active), policies, rng.random(len(active)), strict=True)
        ):
            question, node, *_ = active.pop(index)
            if excluded_keys := starts[index][2]:
                policy = policy * [node.compute_child_key(slot) not in excluded_keys for slot in node.slots]
            if (cumulative := policy.cumsum())[-1] > 0:
                ends[index] = node.get_child(
                    problems[question], int(cumulative.searchsorted(threshold * cumulative[-1], "right"))
                )
                active[index] = Hypothesis(question, ends[index], parent_state_index=row)
    return ends


def run_beam_search(
    decoder: Decoder,
    problems: Sequence[SynthesisProblem],
    roots: Sequence[GrammarNode],
    width: int,
    visited: list[Hypothesis] | None = None,
) -> list[list[Hypothesis]]:
    """Return up to `width` programs for each problem, most probable first. Every prefix is appended to `visited`."""
    finished: list[list[Hypothesis]] = [[] for _ in problems]
    active = [
        Hypothesis(question, node, parent_state_index=question) for question, node in enumerate(roots) if node.options
    ]
    while active:
        candidates: list[list[tuple[float, int, int]]] = [[] for _ in problems]
        policies = decoder.step(active)
        for row, (hypothesis, policy) in enumerate(zip(active, policies, strict=True)):
            totals = (hypothesis.log_probability + np.log(policy)).tolist()
            candidates[hypothesis.question_index] += [(total, row, choice) for choice, total in enumerate(totals)]
        previous, active = active, []
        for question, extensions in enumerate(candidates):
            best, end_slot = nlargest(width, extensions, itemgetter(0)), problems[question].vocabulary.end_slot
            # A program that can end takes no room in the beam.
            best += [
                (total, row, choice)
                for total, row, choice in extensions
                if previous[row].node.options[choice * OPTION_SIZE] == end_slot and total < best[-1][0]
            ]
            completed = [hypothesis.log_probability for hypothesis in finished[question]]
            max_total = max([*completed, *(total for total, _, _ in best)], default=0)
            for total, row, choice in best:
                node = previous[row].node
                if finished[question] and node.depth >= MAX_UNLIKELY_DEPTH and total < MIN_LONG_LOG_PROBABILITY:
                    continue
                is_first_end = not finished[question] and node.options[choice * OPTION_SIZE] == end_slot
                if total > max_total - MAX_BEAM_LOG_PROBABILITY_GAP or is_first_end:
                    disagreement = previous[row].disagreement + decoder.compute_disagreement(row, choice)
                    node = node.get_child(problems[question], choice)
                    hypothesis = Hypothesis(question, node, total, row, disagreement)
                    if visited is not None:
                        visited.append(hypothesis)
                    if node.is_complete or node.options:
                        (finished[question] if node.is_complete else active).append(hypothesis)
    return [nlargest(width, hypotheses, lambda hypothesis: hypothesis.log_probability) for hypotheses in finished]
