"""Assigns a row to each node of a lookahead tree. A node's column is its depth."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count

from agents.lookahead_tree import LookaheadNode


def compute_node_rows(nodes: Sequence[LookaheadNode]) -> list[int]:
    """Return each node's row: 0 for the chosen branch, and the nearest unoccupied row for any other branch."""
    children: list[list[int]] = [[] for _ in nodes]
    subtree_depths = [node.depth for node in nodes]
    for index in range(len(nodes) - 1, 0, -1):
        parent = nodes[index].parent_index
        children[parent].insert(0, index)
        subtree_depths[parent] = max(subtree_depths[parent], subtree_depths[index])
    rows = [0] * len(nodes)
    occupied_columns: dict[int, set[int]] = defaultdict(set)
    branch_roots = [0]
    while branch_roots:
        branch = [branch_roots.pop()]
        while children[branch[-1]]:
            branch.append(max(children[branch[-1]], key=lambda child: (nodes[child].is_chosen, subtree_depths[child])))
        branch_root = nodes[branch[0]]
        # The previous column must be unoccupied too, so that the edge into the branch crosses no node.
        span = range(branch_root.depth - 1, nodes[branch[-1]].depth + 1)
        parent_row = rows[branch_root.parent_index] if branch_root.depth else 0
        directions = (1, -1) if parent_row == 0 else (1 if parent_row > 0 else -1,)
        row = next(
            candidate
            for distance in count()
            for direction in directions
            if occupied_columns[candidate := parent_row + direction * distance].isdisjoint(span)
        )
        occupied_columns[row].update(span[1:])
        for index in branch:
            rows[index] = row
        # Deeper branches are positioned first, so that shallower and longer ones pass outside them.
        branch_roots += [child for index in branch for child in children[index] if child not in branch]
    return rows
