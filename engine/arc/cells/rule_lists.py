"""A beam search for the shortest lists of rules that give each cell an allowed color in one paint step."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from engine.arc.cells import rule_kernel
from engine.arc.cells.conditions import ConditionTable, pack_cells
from engine.arc.cells.evidence import ANY_COLOR, is_allowed
from engine.arc.cells.observer import OWN_COLOR, Observation
from engine.arc.cells.rules import Rule, Stage
from engine.arc.cells.views import VIEW_KINDS

RULE_COST = 2.0
# Added for a rule that fixes cells of only one demonstration, which the others therefore cannot confirm.
UNCONFIRMED_RULE_COST = 3.0
# Added for a rule that changes every demonstration, but not every test input.
IDLE_RULE_COST = 3.0
MAX_RULES, LIST_BEAM_WIDTH, RULES_PER_LIST = 10, 4, 24
MIN_REMAINING_COST, MAX_REMAINING_COST = 12.0, 64.0
# Lists that cost this many bits more than the best are dropped.
COST_MARGIN = 8.0


def estimate_remaining_cost(wrong_fractions: np.ndarray | float) -> np.ndarray:
    """Estimate the bits of the rules that are still needed, from the fraction of the wrong cells that remain."""
    return np.where(wrong_fractions > 0, MIN_REMAINING_COST + MAX_REMAINING_COST * wrong_fractions**0.7, 0)


class RuleList(NamedTuple):
    # Each rule is a source index and then its literals.
    rules: tuple[tuple[int, ...], ...]
    cost: float
    estimate: float
    wrong_count: int
    # The cells that no rule matches.
    unmatched_words: np.ndarray


class RuleListSearch:
    def __init__(
        self, observation: Observation, evidence: np.ndarray, grid_indices: np.ndarray, view_kind: str = ""
    ) -> None:
        """`evidence` and `grid_indices` have an entry for each cell of `observation`."""
        self._observation, is_labeled = observation, evidence != ANY_COLOR
        self._view_kind = view_kind
        self._table = ConditionTable(observation, is_labeled)
        self._words_by_condition = np.ascontiguousarray(self._table.words.T)
        is_wrong = ~is_allowed(evidence, observation[OWN_COLOR].values[0])
        sources = {name: column for name, column in observation.items() if column.kind in ("layer", "constant")}
        distinct_sources = {c.values.tobytes(): name for name, c in sorted(sources.items(), key=lambda i: -i[1].cost)}
        self._sources = list(distinct_sources.values())[::-1]
        colors = np.stack([sources[name].values for name in self._sources])
        self._source_costs = RULE_COST + np.array([sources[name].cost for name in self._sources])
        is_right = is_allowed(evidence, colors)
        self._defined_words, self._wrong_words = pack_cells(colors >= 0), pack_cells(is_wrong)
        self._fixed_words, self._broken_words = (
            pack_cells(mask).swapaxes(1, 2).copy() for mask in (is_right & is_wrong, ~is_right & (colors >= 0))
        )
        self._changing_words = pack_cells(((colors >= 0) & (colors != observation[OWN_COLOR].values)).any(1))
        self._grid_words = pack_cells(grid_indices == np.arange(grid_indices[-1] + 1)[:, None])
        self._has_wrong_cells = np.bincount(grid_indices, is_wrong) > 0
        # A demonstration's evidence is complete.
        self._is_test_input = np.bincount(grid_indices, ~is_labeled) > 0
        self._logarithms = np.log2(np.maximum(np.arange(len(evidence) + 1), 1))
        self.root = RuleList(
            (),
            VIEW_KINDS[view_kind].cost if view_kind else 0.0,
            np.inf,
            int(is_wrong.sum()),
            pack_cells(np.ones(len(evidence), bool)),
        )

    def iterate_lists(self, max_cost: float, max_rule_count: int = MAX_RULES) -> Iterator[list[RuleList]]:
        """Yield the extensions of one list after another, shortest first. None costs more than `max_cost`."""
        beam = [self.root]
        for _ in range(max_rule_count):
            partial_lists = {}
            for parent in beam:
                children = [child for child in self.extend_list(parent) if child.cost <= max_cost]
                yield children
                for child in sorted(children, key=lambda child: -child.cost):
                    if child.wrong_count:
                        partial_lists[(child.unmatched_words & self._wrong_words).tobytes()] = child
                    else:
                        max_cost = min(max_cost, child.cost + COST_MARGIN)
            extensible = [child for child in partial_lists.values() if child.cost + 2 * RULE_COST + 2 <= max_cost]
            # Half of the beam favors coverage, and half brevity.
            by_coverage = sorted(extensible, key=lambda child: child.estimate)
            by_brevity = sorted(by_coverage[LIST_BEAM_WIDTH // 2 :], key=lambda child: child.estimate + 2 * child.cost)
            beam = by_coverage[: LIST_BEAM_WIDTH // 2] + by_brevity[: LIST_BEAM_WIDTH // 2]

    def extend_list(self, parent: RuleList) -> list[RuleList]:
        remaining_costs = estimate_remaining_cost(np.arange(parent.wrong_count, -1, -1) / self.root.wrong_count)
        rows = rule_kernel.find_rules(
            self._words_by_condition,
            self._table.compute_costs([literal // 2 for rule in parent.rules for literal in rule[1:]]),
            self._fixed_words & parent.unmatched_words[:, None],
            self._broken_words & parent.unmatched_words[:, None],
            self._source_costs,
            remaining_costs,
            self._logarithms,
            RULES_PER_LIST,
        )
        children = {}
        for estimate, cost, fixed_count, _, source, *literals in rows[rows[:, rule_kernel.ESTIMATE] < np.inf].tolist():
            rule = (int(source), *sorted(int(literal) for literal in literals if literal >= 0))
            matched = self._defined_words[rule[0]] & parent.unmatched_words
            for literal in rule[1:]:
                matched &= ~self._table.words[literal // 2] if literal % 2 else self._table.words[literal // 2]
            matched = np.bitwise_or.reduce(matched)
            is_unconfirmed = (self._grid_words & matched & self._wrong_words).any(1).sum() < min(
                2, self._has_wrong_cells.sum()
            )
            changes_grids = (self._grid_words & matched & self._changing_words[rule[0]]).any(1)
            is_idle = changes_grids[self._has_wrong_cells].all() and not changes_grids[self._is_test_input].all()
            prior_cost = parent.cost + UNCONFIRMED_RULE_COST * is_unconfirmed + IDLE_RULE_COST * is_idle
            children[rule] = RuleList(
                (*parent.rules, rule),
                prior_cost + cost,
                prior_cost + estimate,
                parent.wrong_count - int(fixed_count),
                parent.unmatched_words & ~matched,
            )
        return list(children.values())

    def build_stage(self, rule_list: RuleList) -> Stage:
        rules = tuple(
            Rule(self._sources[source], tuple(map(self._table.get_condition, literals)))
            for source, *literals in rule_list.rules
        )
        families = (self._observation[feature].family for rule in rules for feature in rule.features)
        return Stage(rules, tuple(dict.fromkeys(families)), self._view_kind)
