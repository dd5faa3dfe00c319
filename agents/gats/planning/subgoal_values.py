"""One-step Q-learning with subgoal bonuses, on states that include which bonuses are still pending."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from agents.gats.memory.frames import Frame, pack_frames, unpack_frames
from agents.gats.memory.replay_buffer import TransitionReplayBuffer
from agents.gats.models.q_network import QNetwork
from agents.gats.models.subgoal_q_network import SubgoalQNetwork, decode_state, encode_state
from agents.gats.planning.subgoals import SubgoalSet
from engine.runs.learner import State

# Replay retains the most recently visited states: this many for each seen frame, and at least the minimum.
STATES_PER_FRAME, MIN_STATE_CAPACITY = 5, 512

# A frame, and the ids of the subgoals that are pending in it.
type PendingState = tuple[Frame, tuple[int, ...]]


class SubgoalValues:
    """Q with bonuses. A state with no pending subgoal has the values of `bonus_free_q`.

    Replay stores visits, and no bonuses: targets are computed from the present subgoals, so none is stale after
    discovery or the user has changed them.
    """

    def __init__(
        self,
        network: SubgoalQNetwork,
        bonus_free_q: QNetwork,
        replay_buffer: TransitionReplayBuffer,
        subgoal_set: SubgoalSet,
    ) -> None:
        self.network = network
        self._bonus_free_q = bonus_free_q
        self._replay_buffer = replay_buffer
        self._subgoal_set = subgoal_set
        # By state, the count of each action. The least recently visited state is first.
        self._visit_counts: dict[PendingState, list[int]] = {}

    def record_visit(self, frame: Frame, action: int) -> None:
        """Call before the next frame's bonus is collected."""
        if pending_ids := self._subgoal_set.get_pending_ids():
            counts = self._visit_counts.pop((frame, pending_ids), None) or [0] * self._replay_buffer.action_count
            counts[action] += 1
            self._visit_counts[frame, pending_ids] = counts

    def get_action_values(self, frame: Frame) -> np.ndarray:
        """Return Q for each action, given the subgoals that are pending now."""
        if pending_ids := self._subgoal_set.get_pending_ids():
            return self.network.get_action_values(encode_state(frame, pending_ids))
        return self._bonus_free_q.get_action_values(frame)

    def get_state_values(self, states: Sequence[PendingState]) -> list[float]:
        """Return max Q for each state."""
        distinct_states = dict.fromkeys(states)
        values: dict[PendingState, float] = {}
        for network, has_pending in (self.network, True), (self._bonus_free_q, False):
            if selected := [state for state in distinct_states if bool(state[1]) == has_pending]:
                inputs = [encode_state(*state) for state in selected]
                values.update(zip(selected, network.get_state_values(inputs), strict=True))
        return [values[state] for state in states]

    def update_targets(self, discount: float) -> None:
        """Set each stored transition's target to r + bonus + γ max Q(next frame, subgoals pending after it)."""
        self._prune_states()
        if not self._visit_counts:
            if self.network.trained_frames:
                self.network.clear_targets()
            return
        counts = np.array(list(self._visit_counts.values()))
        rewards, discounts, next_states = [], [], []
        for (frame, pending_ids), action_counts in self._visit_counts.items():
            for transition, count in zip(self._replay_buffer.transitions[frame], action_counts, strict=True):
                if count and transition:
                    next_frame, reward, is_terminal = transition
                    next_ids = pending_ids
                    if (subgoal := self._subgoal_set.find_match(next_frame)) and subgoal.id in pending_ids:
                        reward += self._subgoal_set.compute_bonus(subgoal)
                        next_ids = tuple(each for each in pending_ids if each != subgoal.id)
                    rewards.append(reward)
                    discounts.append(0.0 if is_terminal else discount)
                    next_states.append((next_frame, next_ids))
        targets = np.zeros(counts.shape)
        targets[counts > 0] = rewards + np.multiply(discounts, self.get_state_values(next_states))
        self.network.update_targets([encode_state(*state) for state in self._visit_counts], targets, counts)

    def get_state(self) -> State:
        return {
            "network": self.network.get_state(),
            "states": pack_frames([encode_state(*state) for state in self._visit_counts]),
            "counts": np.array(list(self._visit_counts.values()), np.int64),
        }

    def set_state(self, state: State) -> None:
        self.network.set_state(state["network"])
        states = map(decode_state, unpack_frames(state["states"]))
        self._visit_counts = dict(zip(states, state["counts"].tolist(), strict=True))

    def _prune_states(self) -> None:
        """Remove deleted subgoals from the stored states, and drop the oldest states beyond the capacity."""
        subgoal_ids = [subgoal.id for subgoal in self._subgoal_set.subgoals]
        stored_sets = {pending_ids for _, pending_ids in self._visit_counts}
        remaining = {stored: tuple(filter(set(stored).__contains__, subgoal_ids)) for stored in stored_sets}
        merged: dict[PendingState, list[int]] = {}
        for (frame, stored_ids), counts in self._visit_counts.items():
            if pending_ids := remaining[stored_ids]:
                earlier = merged.pop((frame, pending_ids), None)
                merged[frame, pending_ids] = np.add(earlier, counts).tolist() if earlier else counts
        capacity = max(MIN_STATE_CAPACITY, STATES_PER_FRAME * len(self._replay_buffer.transitions))
        self._visit_counts = dict(islice(merged.items(), max(0, len(merged) - capacity), None))
