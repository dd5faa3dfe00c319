"""The generator's predictions as arrays, memoized by patch, which compiled search can read."""

from collections.abc import Iterable

import numpy as np

from agents.gats.models.outcomes import Outcome
from agents.gats.perception.grid_state import CLASS_COUNT

# A rule depends on at most this many slots, and changes no others.
MAX_RULE_SLOTS = 5
CONTEXT_BITS = 61
LEAF_DTYPE = np.dtype(
    [
        ("reward", np.float64),
        # The probability that the episode ends without a reward, although the likeliest outcome goes on.
        ("risk", np.float64),
        # A bit for each global context in which the rule has been tried; 0 for a prediction never tested.
        ("contexts", np.int64),
        ("destination", np.int8),
        ("rotation", np.int8),
        ("is_terminal", np.bool_),
        ("change_count", np.int8),
        ("changes", np.uint8, (MAX_RULE_SLOTS, 2)),
    ],
    align=True,
)
# Results of `find_leaf` other than a leaf's index.
MISSING, UNOBSERVED = -1, -2


def find_leaf(features: np.ndarray, children: np.ndarray, action: int, values: np.ndarray | bytes, unknown: int) -> int:
    """Return the leaf for `action` and the feature `values`, or UNOBSERVED if it depends on an `unknown` cell."""
    node = action + 1
    while node > 0:
        value = values[features[node]]
        if value == unknown:
            return UNOBSERVED
        node = children[node, value]
    return -node - 1 if node else MISSING


def compute_context_bit(class_counts: np.ndarray, context_codes: np.ndarray) -> int:
    """Return a bit that identifies which of the classes with a nonzero code are on the grid."""
    code = 0
    for cell_class in range(len(context_codes)):
        if class_counts[cell_class] > 0:
            code += context_codes[cell_class]
    return 1 << (code % CONTEXT_BITS)


class RuleTrie:
    """Node `action + 1` is an action's root. A child is a node, 0 where there is none, or `-1 - leaf`."""

    def __init__(self, action_count: int) -> None:
        self.features = np.zeros(64, np.int16)
        self.children = np.zeros((64, CLASS_COUNT), np.int32)
        self.leaves = np.zeros(64, LEAF_DTYPE)
        self.outcomes: list[Outcome] = []
        self.rewards: list[float] = []
        self._node_count = action_count + 1
        # The node and leaf counts before the first memoized prediction, and the children set since.
        self._memo_start: tuple[int, int] | None = None
        self._memo_children: list[tuple[int, int]] = []

    def memoize_outcome(self, action: int, path: Iterable[tuple[int, int]], outcome: Outcome, reward: float) -> None:
        """Add a prediction for a patch never observed. It stays until `clear_memo`."""
        self._memo_start = self._memo_start or (self._node_count, len(self.outcomes))
        self._memo_children += self.set_child(action, path, -1 - self.add_leaf(outcome, reward))

    def clear_memo(self) -> None:
        if self._memo_start:
            for node, value in self._memo_children:
                self.children[node, value] = 0
            self._node_count, leaf_count = self._memo_start
            del self.outcomes[leaf_count:], self.rewards[leaf_count:]
            self._memo_start, self._memo_children = None, []

    def add_leaf(self, outcome: Outcome, reward: float, risk: float = 0.0, contexts: int = 0) -> int:
        if len(self.outcomes) == len(self.leaves):
            self.leaves = np.concatenate([self.leaves, np.zeros_like(self.leaves)])
        self.outcomes.append(outcome)
        self.rewards.append(reward)
        self.set_leaf(len(self.outcomes) - 1, outcome, reward, risk, contexts)
        return len(self.outcomes) - 1

    def set_leaf(self, leaf: int, outcome: Outcome, reward: float, risk: float, contexts: int) -> None:
        changes = outcome.changes[:MAX_RULE_SLOTS]
        padded = [*changes, *[(0, 0)] * (MAX_RULE_SLOTS - len(changes))]
        motion = outcome.destination, outcome.rotation
        self.leaves[leaf] = reward, risk, contexts, *motion, outcome.is_terminal, len(changes), padded
        self.outcomes[leaf], self.rewards[leaf] = outcome, reward

    def add_node(self, feature: int) -> int:
        """Add a node that branches on a slot or, from `SLOT_COUNT` on, on the count of a class."""
        if self._node_count == len(self.features):
            self.features = np.concatenate([self.features, np.zeros_like(self.features)])
            self.children = np.concatenate([self.children, np.zeros_like(self.children)])
        self.features[self._node_count] = feature
        self._node_count += 1
        return self._node_count - 1

    def set_child(self, action: int, path: Iterable[tuple[int, int]], child: int) -> list[tuple[int, int]]:
        """Put `child` at the end of a `path` of (slot, class) pairs, which begins with the center slot.

        Returns the (node, value) entries that were written.
        """
        (_, value), *rest = path
        node, written = action + 1, []
        for slot, next_value in rest:
            if self.children[node, value] <= 0:
                new_node = self.add_node(slot)
                self.children[node, value] = new_node
                written.append((node, value))
            node, value = self.children[node, value], next_value
        self.children[node, value] = child
        return [*written, (node, value)]
