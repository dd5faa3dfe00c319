"""Searches the dynamics model for a route, with growing budgets."""

from typing import NamedTuple

import numpy as np

from agents.gats.models.dynamics import DynamicsModel
from agents.gats.planning.search_problem import BEST_SCORE, SearchProblem
lazy from agents.gats.planning.search_kernel import search_best_first

# Each stage is (whether states are told apart exactly, nodes). Merging states that differ only in where things lie
# is enough for keys and doors, and far cheaper; boxes need the exact search.
SEARCH_STAGES = (False, 4_000), (False, 30_000), (True, 15_000), (True, 120_000), (True, 600_000), (True, 10_000_000)
# Once there is some target, this many nodes are spent in looking for a better one.
SETTLE_NODES = 2_500


class Route(NamedTuple):
    """`target` is one of the kernel's kinds of target. `cost` is in steps, less rewards and subgoal bonuses."""

    actions: list[int]
    target: int
    cost: float
    node_count: int


def search_route(dynamics: DynamicsModel, problem: SearchProblem, max_nodes: int) -> Route:
    """Return the route to the target of the highest precedence. It has no actions if nothing improves on the root."""
    exhausted: set[bool] = set()
    node_count = 0
    for is_exact, stage_nodes in SEARCH_STAGES:
        if is_exact in exhausted:
            continue
        nodes, found, is_exhausted = _run_search(dynamics, problem, is_exact, min(stage_nodes, max_nodes))
        node_count += len(nodes)
        if found[:BEST_SCORE].max() >= 0:
            break
        if is_exhausted or stage_nodes >= max_nodes:
            exhausted.add(is_exact)
    target = int((found >= 0).argmax()) if found.max() >= 0 else BEST_SCORE
    actions, index = [], max(0, found[target])
    cost = float(nodes[index]["cost"])
    while index:
        actions.append(int(nodes[index]["action"]))
        index = nodes[index]["parent"]
    return Route(actions[::-1], target, cost, node_count)


def load_search_kernel(dynamics: DynamicsModel, problem: SearchProblem) -> None:
    """Compile the kernel or load it from numba's cache, with a search that expands no node."""
    trie = dynamics.rule_set.trie
    search_best_first(problem, trie.features, trie.children, trie.leaves, False, 1, SETTLE_NODES)


def _run_search(
    dynamics: DynamicsModel, problem: SearchProblem, is_exact: bool, max_nodes: int
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Repeat the search until the generator has been asked for every patch that it meets."""
    rule_set = dynamics.rule_set
    dynamics.refresh_memo()
    if problem.seeks_novelty:
        # An untested patch is a target, and needs no prediction.
        rule_set.trie.clear_memo()
    while True:
        trie = rule_set.trie
        arrays = trie.features, trie.children, trie.leaves
        nodes, found, missing, is_exhausted = search_best_first(problem, *arrays, is_exact, max_nodes, SETTLE_NODES)
        if not len(missing):
            return nodes, found, is_exhausted
        dynamics.memoize_predictions(rule_set.get_key(int(row[0]), row[1:].tobytes()) for row in missing)
