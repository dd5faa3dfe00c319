"""A best-first search for hypotheses, by description length, that agree with what is known of each cell's color."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from engine.arc.cells.evidence import Evidence, flatten_evidence, is_allowed
from engine.arc.cells.observer import (
    ALL_FAMILIES,
    CANVAS_FAMILY,
    Grids,
    Observation,
    Observer,
    flatten_grids,
    hash_grids,
    split_cells,
)
from engine.arc.cells.palette_pattern import PalettePattern, protect_unchanged_cells
from engine.arc.cells.rule_kernel import find_rules
from engine.arc.cells.rule_lists import COST_MARGIN, MAX_RULES, RuleList, RuleListSearch, estimate_remaining_cost
from engine.arc.cells.rules import Hypothesis, Rule, Stage
from engine.arc.cells.views import VIEW_FAMILIES
from engine.arc.features.completion import complete_pattern
from engine.arc.tasks import COLOR_COUNT

STAGE_COST, REPEAT_COST = 5.0, 2.0
MAX_COST = 120.0
# Views are searched for a first stage, and only while a stage of this cost could beat the best solution.
MIN_VIEW_STAGE_COST, MAX_VIEW_RULES = 14.0, 3
MAX_CANVAS_ROOTS, PARTIAL_LISTS_PER_NODE, REPEAT_TRIALS_PER_NODE = 4, 3, 6
# A hypothesis's vote halves with this many bits of cost.
VOTE_HALF_LIFE_BITS = 1.5


class Candidate(NamedTuple):
    hypothesis: Hypothesis
    # The grids that it produces from the demonstrations' inputs and the test inputs.
    grids: Grids
    cost: float
    wrong_count: int


class HypothesisSearch:
    """`evidence` has, for each input, a grid of allowed colors, or None. It is None or a hint for a test input."""

    def __init__(
        self, observer: Observer, evidence: Evidence, test_count: int, subgoals: Sequence[Evidence] = ()
    ) -> None:
        self._observer, self._subgoals = observer, subgoals
        self._evidence = protect_unchanged_cells(observer.inputs, observer.backgrounds, evidence, test_count)
        self._demonstration_count = len(evidence) - test_count
        self._queue: list[tuple[float, int, Candidate]] = []
        self._sequence_numbers = count()
        self._visited: set[bytes] = set()
        self._solutions: dict[Hypothesis, Candidate] = {}
        self._closest: Candidate | None = None
        self._max_cost = MAX_COST
        self._palette_pattern = PalettePattern(observer.inputs, evidence[: self._demonstration_count])

    def iterate_work(self, max_node_count: int) -> Iterator[int]:
        """Search, and yield the number of expanded nodes after each tick of work. The sequence is deterministic."""
        self._add_roots()
        for node_count in range(max_node_count):
            while self._queue and self._queue[0][2].cost + 2 * STAGE_COST > self._max_cost:
                heapq.heappop(self._queue)
            if not self._queue:
                return
            yield node_count
            yield from (node_count for _ in self._expand_node(heapq.heappop(self._queue)[2]))

    def rank_candidates(self) -> list[Candidate]:
        """Return one solution for each distinct prediction, by their pooled votes, or else the closest hypothesis."""
        groups: dict[bytes, list[Candidate]] = {}
        for solution in sorted(self._solutions.values(), key=lambda solution: solution.cost):
            groups.setdefault(hash_grids(solution.grids), []).append(solution)
        ranked = sorted(groups.values(), key=lambda group: -sum(2 ** (-c.cost / VOTE_HALF_LIFE_BITS) for c in group))
        return [group[0] for group in ranked] or ([self._closest] if self._closest else [])

    def _add_roots(self) -> None:
        inputs, known = self._observer.inputs, self._evidence[: self._demonstration_count]
        keeps_size = all(e is not None and e.shape == grid.shape for e, grid in zip(known, inputs, strict=False))
        roots = [(0.0, self._create_candidate(Hypothesis(), inputs, 0.0))] if keeps_size else []
        for name, versions in self._observer.canvases.items():
            hypothesis = Hypothesis(name)
            root = self._create_candidate(hypothesis, hypothesis.create_start_grids(self._observer), versions[0].cost)
            if root.wrong_count:
                roots.append((root.cost + self._estimate_recoloring_cost(root.grids) + 10 * keeps_size, root))
            else:
                stage = Stage((Rule(name, ()),), (CANVAS_FAMILY,))
                self._record_candidate(root._replace(hypothesis=Hypothesis(name, True, (stage,)), cost=root.cost + 6))
        roots.sort(key=lambda root: root[0])
        for rank, (_, root) in enumerate(roots[: 2 if keeps_size else MAX_CANVAS_ROOTS]):
            self._enqueue_node(root, 35.0 * rank)
            self._record_candidate(root)

    def _estimate_recoloring_cost(self, grids: Grids) -> float:
        """Return more bits the less a cell's color says about its target, and a few for each color that changes."""
        colors, evidence = flatten_grids(grids), flatten_evidence(self._evidence, grids)
        is_known = np.bitwise_count(evidence) == 1
        pairs = colors[is_known] * np.int64(COLOR_COUNT) + np.bitwise_count(evidence[is_known] - 1)
        counts = np.bincount(pairs, minlength=COLOR_COUNT**2).reshape(COLOR_COUNT, COLOR_COUNT)
        baseline_errors = max(1, int(counts.sum() - counts.sum(0).max()))
        mapped, unmapped = (counts.sum() - right_count for right_count in (counts.max(1).sum(), counts.trace()))
        return float(15 * np.sqrt(mapped / baseline_errors) + 15 * np.sqrt(min(1.5, unmapped / baseline_errors)))

    def _expand_node(self, node: Candidate) -> Iterator[None]:
        observation: Observation = {}
        for family in ALL_FAMILIES:
            observation |= self._observer.observe_grids(node.grids, [family])
            yield
        grid_indices = np.repeat(np.arange(len(node.grids)), [grid.size for grid in node.grids])
        yield from self._reach_subgoals(node, observation, grid_indices)
        if not node.wrong_count:
            return
        evidence = flatten_evidence(self._evidence, node.grids)
        search = RuleListSearch(observation, evidence, grid_indices)
        yield from self._search_stage(node, search, observation, MAX_RULES, PARTIAL_LISTS_PER_NODE)
        yield from self._try_repeats(node, observation, search, grid_indices)
        for view_kind in self._observer.view_kinds if not node.hypothesis.stages else ():
            if node.cost + MIN_VIEW_STAGE_COST > self._max_cost - COST_MARGIN:
                break
            observation = {}
            for family in VIEW_FAMILIES:
                observation |= self._observer.observe_grids(node.grids, [family], view_kind)
                yield
            if len(observation) > 2:
                search = RuleListSearch(observation, evidence, grid_indices, view_kind)
                yield from self._search_stage(node, search, observation, MAX_VIEW_RULES, 1)

    def _search_stage(
        self, node: Candidate, search: RuleListSearch, observation: Observation, max_rule_count: int, child_count: int
    ) -> Iterator[None]:
        """Record the lists that complete `node`, and enqueue the `child_count` most promising of the others."""
        partial_lists, start_cost = [], self._get_stage_start_cost(node)
        for rule_lists in search.iterate_lists(self._max_cost - start_cost, max_rule_count):
            for rule_list in rule_lists:
                if rule_list.wrong_count:
                    partial_lists.append(rule_list)
                else:
                    self._record_candidate(self._apply_list(node, search, rule_list, observation))
            yield
        for rule_list in sorted(partial_lists, key=lambda rule_list: rule_list.wrong_count)[:1]:
            self._record_candidate(self._apply_list(node, search, rule_list, observation))
        for rule_list in sorted(partial_lists, key=lambda rule_list: rule_list.estimate)[: 10 * child_count]:
            child = self._apply_list(node, search, rule_list, observation)
            child_count -= self._enqueue_node(child, start_cost + rule_list.estimate)
            if not child_count:
                break

    def _try_repeats(
        self, node: Candidate, observation: Observation, search: RuleListSearch, grid_indices: np.ndarray
    ) -> Iterator[None]:
        """A rule that grows a pattern fixes few cells at first, so rules over adjacent cells are tried on their own."""
        local_observation = {name: c for name, c in observation.items() if c.prior in (None, "local") and c.cost < 8}
        local_search = RuleListSearch(local_observation, flatten_evidence(self._evidence, node.grids), grid_indices)
        trials = [(local_search, rule_list) for rule_list in local_search.extend_list(local_search.root)]
        trials = trials[:REPEAT_TRIALS_PER_NODE] + [(search, rules) for rules in search.extend_list(search.root)[:2]]
        for trial_search, rule_list in trials:
            stage = trial_search.build_stage(rule_list)._replace(repeats=True)
            child, step_count = node, 0
            for grids in stage.iterate_steps(self._observer, node.grids):
                previous, step_count = child, step_count + 1
                child = self._append_stage(node, stage, grids, rule_list.cost + REPEAT_COST)
                is_changed = flatten_grids(grids) != flatten_grids(previous.grids)
                yield
                if not is_allowed(flatten_evidence(self._evidence, grids), flatten_grids(grids))[is_changed].all():
                    break
            else:
                if step_count > 1 and child.wrong_count < rule_list.wrong_count:
                    self._record_candidate(child)
                    self._enqueue_node(
                        child, child.cost + float(estimate_remaining_cost(child.wrong_count / node.wrong_count))
                    )

    def _reach_subgoals(self, node: Candidate, observation: Observation, grid_indices: np.ndarray) -> Iterator[None]:
        """Fit a stage to each subgoal that `node` has not passed. It is expanded next, and its rules are discounted."""
        reached_indices = {stage.subgoal_index for stage in node.hypothesis.stages}
        for index, subgoal in enumerate(self._subgoals):
            if index in reached_indices:
                continue
            search = RuleListSearch(observation, flatten_evidence(subgoal, node.grids), grid_indices)
            complete_lists: list[RuleList] = []
            for rule_lists in search.iterate_lists(MAX_COST) if search.root.wrong_count else ():
                complete_lists += [rule_list for rule_list in rule_lists if not rule_list.wrong_count]
                yield
            for rule_list in sorted(complete_lists, key=lambda rule_list: rule_list.cost)[:3]:
                stage = search.build_stage(rule_list)._replace(subgoal_index=index)
                grids = split_cells(stage.paint_cells(observation), node.grids)
                child = self._append_stage(node, stage, grids, rule_list.cost / 4)
                self._record_candidate(child)
                self._enqueue_node(child, child.cost - len(reached_indices))

    def _apply_list(
        self, node: Candidate, search: RuleListSearch, rule_list: RuleList, observation: Observation
    ) -> Candidate:
        stage = search.build_stage(rule_list)
        return self._append_stage(node, stage, split_cells(stage.paint_cells(observation), node.grids), rule_list.cost)

    def _append_stage(self, node: Candidate, stage: Stage, grids: Grids, cost: float) -> Candidate:
        hypothesis = node.hypothesis._replace(stages=(*node.hypothesis.stages, stage))
        return self._create_candidate(hypothesis, grids, self._get_stage_start_cost(node) + cost)

    @staticmethod
    def _get_stage_start_cost(node: Candidate) -> float:
        return node.cost + STAGE_COST * bool(node.hypothesis.stages)

    def _create_candidate(self, hypothesis: Hypothesis, grids: Grids, cost: float) -> Candidate:
        wrong_count = int((~is_allowed(flatten_evidence(self._evidence, grids), flatten_grids(grids))).sum())
        return Candidate(hypothesis, grids, cost, wrong_count)

    def _enqueue_node(self, node: Candidate, priority: float) -> bool:
        if (key := hash_grids(node.grids)) in self._visited:
            return False
        self._visited.add(key)
        heapq.heappush(self._queue, (priority, next(self._sequence_numbers), node))
        return True

    def _record_candidate(self, candidate: Candidate) -> None:
        if candidate.wrong_count:
            if self._closest is None or candidate.wrong_count < self._closest.wrong_count:
                self._closest = candidate
            return
        cost = candidate.cost + self._palette_pattern.compute_cost(candidate.grids)
        self._solutions[candidate.hypothesis] = candidate._replace(cost=cost)
        self._max_cost = min(self._max_cost, cost + COST_MARGIN)


def load_compiled_code() -> None:
    """Compile the kernels or load them from the cache, which should not count as training time."""
    words, numbers = np.zeros((1, 1, 1), np.uint64), np.zeros(1)
    find_rules(words, numbers, words, words, numbers, numbers, numbers, 1)
    complete_pattern(np.arange(9, dtype=np.int8).reshape(3, 3))
