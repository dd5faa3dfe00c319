"""Reduces a lookahead tree to its chosen branch and its best alternatives."""

import heapq
from collections import Counter
from collections.abc import Sequence, Set
from typing import NamedTuple

from agents.lookahead_tree import LookaheadNode, LookaheadTree
from desktop.widgets.lookahead.tree_layout import compute_node_rows


class FoldedTree(NamedTuple):
    # The visible nodes. Each `folded_count` includes the hidden descendants.
    tree: LookaheadTree
    # For each visible node, its index in the source tree.
    source_indices: list[int]
    # The indices in `tree` of the nodes that have a hidden child in the source tree.
    unfoldable_indices: frozenset[int]


def fold_tree(
    tree: LookaheadTree, max_rows: int, max_depth: int, unfolded_indices: Set[int] = frozenset()
) -> FoldedTree:
    """Keep the branches that fit in `max_rows` and `max_depth`, and one through each child of `unfolded_indices`."""
    nodes = tree.nodes
    if _is_within_limits(nodes, max_rows, max_depth):
        return FoldedTree(tree, list(range(len(nodes))), frozenset())
    children: list[list[int]] = [[] for _ in nodes]
    subtree_sizes = [1 + node.folded_count for node in nodes]
    for index in range(len(nodes) - 1, 0, -1):
        children[nodes[index].parent_index].append(index)
        subtree_sizes[nodes[index].parent_index] += subtree_sizes[index]
    visible_indices = _select_visible_indices(nodes, children, subtree_sizes, max_rows, max_depth, unfolded_indices)
    source_indices = sorted(visible_indices)
    new_indices = {source_index: index for index, source_index in enumerate(source_indices)}
    hidden_counts = [
        sum(subtree_sizes[child] for child in children[index] if child not in visible_indices)
        for index in source_indices
    ]
    visible_nodes = tuple(
        nodes[index]._replace(
            parent_index=new_indices.get(nodes[index].parent_index, -1),
            folded_count=nodes[index].folded_count + hidden_count,
        )
        for index, hidden_count in zip(source_indices, hidden_counts, strict=True)
    )
    merge_edges = tuple(
        (new_indices[parent], new_indices[child])
        for parent, child in tree.merge_edges
        if parent in new_indices and child in new_indices
    )
    return FoldedTree(
        LookaheadTree(visible_nodes, tree.images[source_indices], merge_edges),
        source_indices,
        frozenset(index for index, hidden_count in enumerate(hidden_counts) if hidden_count),
    )


def _is_within_limits(nodes: Sequence[LookaheadNode], max_rows: int, max_depth: int) -> bool:
    counts_by_depth = Counter(node.depth for node in nodes)
    return (
        max(counts_by_depth) <= max_depth
        and max(counts_by_depth.values()) <= max_rows
        and len(set(compute_node_rows(nodes))) <= max_rows
    )


def _select_visible_indices(
    nodes: Sequence[LookaheadNode],
    children: list[list[int]],
    subtree_sizes: list[int],
    max_rows: int,
    max_depth: int,
    unfolded_indices: Set[int],
) -> set[int]:
    """A branch needs at most one row. Alternatives to the next action precede those to later actions."""

    def compute_rank(index: int) -> tuple[bool, bool, bool, float, int, int]:
        node = nodes[index]
        score = node.best_score
        return not node.is_chosen, node.depth > 1, score is None, -(score or 0.0), -subtree_sizes[index], index

    def add_branch(index: int, last_depth: float) -> None:
        visible_indices.add(index)
        while children[index] and nodes[index].depth < last_depth:
            best, *others = sorted(map(compute_rank, children[index]))
            for rank in others:
                heapq.heappush(candidates, rank)
            visible_indices.add(index := best[-1])

    visible_indices: set[int] = set()
    candidates = [compute_rank(0)]
    for _ in range(max_rows):
        if candidates:
            add_branch(heapq.heappop(candidates)[-1], max_depth)
    # A parent's index is lower than its children's, so nested nodes are visible by the time they are unfolded.
    for index in sorted(unfolded_indices):
        for child in children[index] if index in visible_indices else ():
            if child not in visible_indices:
                add_branch(child, max_depth if nodes[index].depth < max_depth else float("inf"))
    return visible_indices
