"""What an action does to the patch around the agent."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from agents.gats.perception.grid_state import MAX_COUNT, UNKNOWN, GridState

# GATS's reward classes (negative, zero, positive) are split by power of ten, so that a cliff is not taken for a step.
REWARD_POWERS = range(-4, 4)
# The `destination` of an agent that has left the patch.
LOST = -1


class Outcome(NamedTuple):
    """`destination` is the slot that the agent moves to, and `changes` holds (slot, new class) pairs."""

    destination: int
    rotation: int
    changes: tuple[tuple[int, int], ...]
    reward_class: int
    is_terminal: bool

    @classmethod
    def from_json(cls, fields: Sequence[Any]) -> Self:
        destination, rotation, changes, reward_class, is_terminal = fields
        return cls(destination, rotation, tuple(map(tuple, changes)), reward_class, is_terminal)

    @property
    def affected_slots(self) -> set[int]:
        return {slot for slot, _ in self.changes} | {max(0, self.destination)}


def classify_reward(reward: float, is_terminal: bool) -> int:
    """Return the signed magnitude class of `reward`. A positive terminal one is 1, as it may depend on time."""
    if not reward or (is_terminal and reward > 0):
        return int(reward > 0)
    magnitude = 1 + min(max(round(math.log10(abs(reward))) - REWARD_POWERS[0], 0), len(REWARD_POWERS) - 1)
    return magnitude if reward > 0 else -magnitude


def extract_outcome(state: GridState, next_state: GridState | None, reward: float, is_terminal: bool) -> Outcome:
    """Describe a transition within the patch of `state`. A cell that comes into view has not changed."""
    reward_class = classify_reward(reward, is_terminal)
    if next_state is None:
        return Outcome(LOST, 0, (), reward_class, is_terminal)
    indices = state.get_slot_cells()
    before, after = state.cells[indices].tolist(), next_state.cells[indices].tolist()
    pairs = enumerate(zip(before, after, strict=True))
    changes = tuple((slot, new) for slot, (old, new) in pairs if old != new and UNKNOWN not in (old, new))
    positions = [state.position, *indices[1:].tolist()]
    destination = positions.index(next_state.position) if next_state.position in positions else LOST
    return Outcome(destination, (next_state.heading - state.heading) % 4, changes, reward_class, is_terminal)


def extract_features(state: GridState) -> bytes:
    """Return what a rule may depend on: the class in each slot, then the clipped count of each class."""
    counts = np.minimum(state.count_classes()[:UNKNOWN], MAX_COUNT).astype(np.uint8)
    return state.cells[state.get_slot_cells()].tobytes() + counts.tobytes().rstrip(b"\0")
