"""A replay buffer that stores each distinct frame and transition once, and prioritized sampling."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from agents.gats.memory.frames import Frame, Transition, pack_frames, unpack_frames
from agents.gats.memory.reward_scale import RewardScale
from engine.key_map import KeyMap
from engine.runs.learner import State

# Schaul et al.'s proportional prioritization.
PRIORITY_EXPONENT = 0.6
PRIORITY_EPSILON = 1e-4

_SCALE_KEYS = KeyMap(
    max_nonpositive_step_reward="cheapest", max_step_reward="best_step", max_terminal_reward="best_ending"
)


class TransitionReplayBuffer:
    """For each seen frame and action: the most frequent outcome and the visit count."""

    def __init__(self, action_count: int) -> None:
        self.action_count = action_count
        self.transitions: dict[Frame, list[Transition | None]] = {}
        self.visit_counts: dict[Frame, list[int]] = {}
        # The majority-vote margin of the stored outcome over the others.
        self.vote_margins: dict[Frame, list[int]] = {}
        # For each (frame, action) with several outcomes, how often each has happened.
        self.outcome_counts: dict[tuple[Frame, int], Counter[Transition]] = {}
        # Frames at which an episode terminated, and from which no action is taken.
        self.terminal_frames: set[Frame] = set()
        self.reward_scale = RewardScale()
        # Whether any transition gave a positive reward or reached a goal; whether any action had two outcomes.
        self.has_seen_reward = self.is_stochastic = False

    def register_frame(self, frame: Frame) -> None:
        if frame not in self.transitions:
            self.transitions[frame] = [None] * self.action_count
            self.visit_counts[frame] = [0] * self.action_count
            self.vote_margins[frame] = [0] * self.action_count

    def add_transition(self, frame: Frame, action: int, transition: Transition) -> bool:
        """Record a transition, and return whether it changed the stored outcome."""
        self.visit_counts[frame][action] += 1
        stored, vote_margins = self.transitions[frame][action], self.vote_margins[frame]
        if stored and not stored.has_same_outcome(transition) and (frame, action) not in self.outcome_counts:
            self.outcome_counts[frame, action] = Counter({stored: self.visit_counts[frame][action] - 1})
        if counts := self.outcome_counts.get((frame, action)):
            counts[next(filter(transition.has_same_outcome, counts), transition)] += 1
        # Where the terminal reward decreases with time, the highest is retained.
        if stored == transition or (
            stored and stored.is_terminal and stored.has_same_outcome(transition) and stored.reward > transition.reward
        ):
            vote_margins[action] += 1
            return False
        if transition.is_terminal and transition.next_frame not in self.transitions:
            self.terminal_frames.add(transition.next_frame)
        self.register_frame(transition.next_frame)
        self.reward_scale.record_transition(transition)
        self.has_seen_reward |= transition.reward > 0 or self.reward_scale.is_goal(*transition[1:])
        if stored and not stored.has_same_outcome(transition):
            self.is_stochastic = True
            vote_margins[action] -= 1
            if vote_margins[action]:
                return False
        vote_margins[action] += 1
        self.transitions[frame][action] = transition
        return True

    def iter_transitions(self) -> Iterator[tuple[Frame, int, Transition]]:
        for frame, transitions in self.transitions.items():
            for action, transition in enumerate(transitions):
                if transition is not None:
                    yield frame, action, transition

    def list_outcome_rows(self, frame_indices: Mapping[Frame, int]) -> np.ndarray:
        """Return a row of (frame, action, next frame, reward, is terminal, count) for every outcome observed."""
        rows = []
        for frame, action, stored in self.iter_transitions():
            counts = self.outcome_counts.get((frame, action)) or {stored: self.visit_counts[frame][action]}
            rows += [(frame_indices[frame], action, frame_indices[t[0]], *t[1:], count) for t, count in counts.items()]
        return np.array(rows, np.float64).reshape(-1, 6)

    def get_state(self) -> State:
        frame_indices = {frame: frame_index for frame_index, frame in enumerate(self.transitions)}
        rows = [
            (frame_indices[f], a, frame_indices[m.next_frame], m.reward, m.is_terminal)
            for f, a, m in self.iter_transitions()
        ]
        return {
            "frames": pack_frames(list(self.transitions)),
            "moves": np.array(rows, np.float64),
            "outcomes": self.list_outcome_rows(frame_indices) if self.outcome_counts else np.zeros((0, 6)),
            "counts": np.array(list(self.visit_counts.values()), np.int64).reshape(-1, self.action_count),
            "leads": np.array(list(self.vote_margins.values())),
            "scale": _SCALE_KEYS.read_attributes(self.reward_scale),
            "slippery": self.is_stochastic,
            "final": sorted(frame_indices[frame] for frame in self.terminal_frames),
            "rewarded": self.has_seen_reward,
        }

    def set_state(self, state: State) -> None:
        frames = unpack_frames(state["frames"])
        self.transitions = {frame: [None] * self.action_count for frame in frames}
        for frame_index, action, next_index, reward, terminal in state["moves"].tolist():
            self.transitions[frames[int(frame_index)]][int(action)] = Transition(
                frames[int(next_index)], reward, bool(terminal)
            )
        self.visit_counts = dict(zip(frames, state["counts"].tolist(), strict=True))
        self.terminal_frames = {frames[frame_index] for frame_index in state["final"]}
        self.vote_margins = dict(zip(frames, state["leads"].tolist(), strict=True))
        outcomes: dict[tuple[Frame, int], Counter[Transition]] = defaultdict(Counter)
        for index, action, next_index, reward, terminal, count in state.get("outcomes", np.zeros(0)).tolist():
            outcome = Transition(frames[int(next_index)], reward, bool(terminal))
            outcomes[frames[int(index)], int(action)][outcome] = int(count)
        self.outcome_counts = {pair: counts for pair, counts in outcomes.items() if len(counts) > 1}
        _SCALE_KEYS.write_attributes(self.reward_scale, state["scale"])
        self.has_seen_reward, self.is_stochastic = state["rewarded"], state["slippery"]


def sample_by_priority(
    errors: np.ndarray, multiplicities: np.ndarray, size: int, beta: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return indices sampled by TD error, and the importance weights that correct that bias.

    An entry represents `multiplicities` identical transitions, so sampling matches a flat buffer's.
    """
    priorities = (errors + PRIORITY_EPSILON) ** PRIORITY_EXPONENT
    cumulative = np.cumsum(priorities * multiplicities, dtype=np.float64)
    indices = np.searchsorted(cumulative, rng.random(size) * cumulative[-1], side="right")
    weights = priorities[indices] ** -beta
    return indices, (weights / weights.max()).astype(np.float32)
