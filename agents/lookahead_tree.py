"""The lookahead tree of a snapshot, in one format for every method."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class LookaheadNode(NamedTuple):
    # The parent on the best path to this node, and the action from it. The root has -1 and "".
    parent_index: int
    action_name: str
    depth: int
    # The cell on which a cropped thumbnail is centered.
    focus_cell: tuple[int, int] | None
    # The terms of `score`: discounted rewards and bonuses along the path, and discounted Q (None if terminal).
    reward: float
    bonus: float
    q_value: float | None
    # The best score of any branch through this node; None if no branch goes through it.
    best_score: float | None
    is_chosen: bool
    # The label of the subgoal that it matches.
    subgoal_label: str | None
    # The transition into this node was read from the replay buffer, not generated.
    is_from_replay: bool
    description: str
    # The number of further nodes that were searched beyond this one and are not in the tree.
    folded_count: int = 0

    @property
    def score(self) -> float:
        return self.reward + self.bonus + (self.q_value or 0.0)


@dataclass(frozen=True)
class LookaheadTree:
    nodes: tuple[LookaheadNode, ...]
    # One RGB image for each node.
    images: np.ndarray
    # Additional (parent index, child index) edges that lead to a merged node.
    merge_edges: tuple[tuple[int, int], ...]


def back_up_scores(nodes: list[LookaheadNode]) -> tuple[LookaheadNode, ...]:
    """Return `nodes` with `best_score` set to the maximum score of the leaves below each."""
    child_scores: dict[int, list[float]] = {}
    for index in reversed(range(len(nodes))):
        best_score = max(child_scores.get(index, [nodes[index].score]))
        nodes[index] = nodes[index]._replace(best_score=best_score)
        child_scores.setdefault(nodes[index].parent_index, []).append(best_score)
    return tuple(nodes)
