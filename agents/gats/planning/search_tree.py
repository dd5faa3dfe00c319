"""The lookahead tree: expanded by the generator, scored by predicted rewards, subgoal bonuses and Q."""

from collections.abc import Callable, Mapping, Set
from copy import copy
from math import inf
from typing import NamedTuple

from agents.gats.memory.frames import Frame
from agents.gats.models.world_model import WorldModel
from agents.gats.planning.subgoals import Subgoal

# Expansion stops after the first level that exceeds this node count.
MAX_TREE_NODES = 400


class TreeEdge(NamedTuple):
    parent_index: int
    action: int
    child_index: int
    reward: float


class SearchTree:
    """Nodes are indexed breadth first from the root, 0.

    With `merge`, a frame has one node, at the depth where it first appears, which reduces
    actions ** depth leaves to a few dozen nodes. Edges to shallower nodes are then omitted, so a dead end
    has no leaf, and Q is read only at the horizon, where the leaves' values differ most. Successors of a
    frame outside `trusted` get separate nodes, so that a mispredicted shortcut cannot hide a real path.
    """

    def __init__(
        self,
        world_model: WorldModel,
        root: Frame,
        depth: int,
        merge: bool,
        trusted: Set[Frame] | None,
        max_unscored_nodes: float = inf,
    ) -> None:
        """Expansion also stops after the level at which more than `max_unscored_nodes` nodes lack a valid path."""
        self.frames, self.depths = [root], [0]
        self.edges: list[TreeEdge] = []
        self.terminal_nodes: list[int] = []
        # Whether the path to each node contains only trusted frames.
        self.is_valid_path = [True]
        nodes = {(root, False, True): 0}
        level = [0]
        for child_depth in range(1, depth + 1):
            parents, level = level, []
            for parent, transitions in zip(
                parents, world_model.predict_transitions([self.frames[n] for n in parents]), strict=True
            ):
                is_valid = (
                    trusted is None or not parent or (self.is_valid_path[parent] and self.frames[parent] in trusted)
                )
                for action, (frame, reward, terminal) in enumerate(transitions):
                    key = frame, terminal, is_valid or (frame, terminal, True) in nodes
                    child = nodes.setdefault(key, len(self.frames)) if merge else len(self.frames)
                    if child == len(self.frames):
                        self.frames.append(frame)
                        self.depths.append(child_depth)
                        self.is_valid_path.append(is_valid)
                        (self.terminal_nodes if terminal else level).append(child)
                    if self.depths[child] == child_depth and self.is_valid_path[child] == is_valid:
                        self.edges.append(TreeEdge(parent, action, child, reward))
            if not level or len(self.frames) > MAX_TREE_NODES or self.is_valid_path.count(False) > max_unscored_nodes:
                break
        self.leaf_nodes = level

    def merge_equivalent_nodes(self, find_subgoal: Callable[[Frame], Subgoal | None]) -> SearchTree:
        """Return a smaller graph in which each first action has the same best score as in this unmerged tree.

        Nodes are equivalent if they agree in frame, depth, first action and the subgoals on their paths.
        """
        merged, terminal_nodes = copy(self), set(self.terminal_nodes)
        # For each node of this tree: its first action, the subgoals on its path, and its index in the result.
        paths: dict[int, tuple[int, frozenset[Subgoal | None], int]] = {0: (-1, frozenset([None]), 0)}
        indices: dict[object, int] = {}
        kept_nodes, edges = [0], []
        for parent, action, child, reward in self.edges:
            first_action, subgoals, parent_index = paths[parent]
            first_action, frame = first_action if parent else action, self.frames[child]
            subgoals |= {find_subgoal(frame)}
            key = frame, self.depths[child], first_action, subgoals, child in terminal_nodes, self.is_valid_path[child]
            if (index := indices.setdefault(key, len(kept_nodes))) == len(kept_nodes):
                kept_nodes.append(child)
            paths[child] = first_action, subgoals, index
            edges.append(TreeEdge(parent_index, action, index, reward))
        merged.edges = list(dict.fromkeys(edges))
        merged.frames = [self.frames[node] for node in kept_nodes]
        merged.depths = [self.depths[node] for node in kept_nodes]
        merged.is_valid_path = [self.is_valid_path[node] for node in kept_nodes]
        merged.terminal_nodes = sorted({paths[node][2] for node in self.terminal_nodes})
        merged.leaf_nodes = sorted({paths[node][2] for node in self.leaf_nodes})
        return merged


class TreeScores:
    """For each node, the best discounted rewards and bonuses on a path to it.

    A branch may end at the horizon, at a terminal node, or at a subgoal. Its score is its rewards and
    bonuses plus the discounted Q of its last frame. Successors of `untrusted_nodes` are not scored.
    """

    def __init__(
        self,
        tree: SearchTree,
        pending_bonuses: Mapping[int, tuple[Subgoal, float]],
        discount: float,
        untrusted_nodes: Set[int],
    ) -> None:
        self.tree = tree
        self._discount = discount
        self._pending_bonuses = pending_bonuses
        size = len(tree.frames)
        self.rewards, self.bonuses = [0.0] * size, [0.0] * size
        self.best_incoming_edges: list[TreeEdge | None] = [None] * size
        # The subgoals on each node's best path. A bonus is collected once per episode, and so once per branch.
        self.collected_subgoals: list[tuple[Subgoal, ...]] = [()] * size
        self.untrusted_nodes = untrusted_nodes
        rewards, bonuses, predecessors, depths = self.rewards, self.bonuses, self.best_incoming_edges, tree.depths
        for edge in tree.edges:
            parent, _, child, reward = edge
            weight = discount ** depths[parent]
            reward, bonus = rewards[parent] + weight * reward, bonuses[parent]
            collected = self.collected_subgoals[parent]
            if child in pending_bonuses and pending_bonuses[child][0] not in collected:
                bonus += weight * pending_bonuses[child][1]
                collected += (pending_bonuses[child][0],)
            if predecessors[child] is None or reward + bonus > rewards[child] + bonuses[child]:
                rewards[child], bonuses[child], predecessors[child] = reward, bonus, edge
                self.collected_subgoals[child] = collected

    def score_end_nodes(self, get_values: Callable[[TreeScores, list[int]], list[float]]) -> dict[int, float]:
        """The score of each node at which a branch may end. `get_values` returns max Q for a list of nodes."""
        tree, is_valid = self.tree, self.tree.is_valid_path
        nodes = [node for node in tree.leaf_nodes if node not in self.untrusted_nodes] + list(self._pending_bonuses)
        q = dict(zip(nodes, get_values(self, nodes), strict=True))
        q.update(
            (node, 0.0)
            for node in tree.terminal_nodes
            if node in self._pending_bonuses or node not in self.untrusted_nodes
        )
        return {node: self.compute_node_score(node, value) for node, value in q.items() if is_valid[node]}

    def compute_node_score(self, node: int, q: float) -> float:
        return self.rewards[node] + self.bonuses[node] + self._discount ** self.tree.depths[node] * q

    def get_branch_edges(self, node: int) -> list[TreeEdge]:
        """The edges from the root to a node."""
        edges = []
        while edge := self.best_incoming_edges[node]:
            edges.append(edge)
            node = edge.parent_index
        return edges[::-1]
