"""Subgoals: frames that give a bonus of 1/sqrt(N) when reached for the Nth time, at most once per episode."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count, repeat

import imagehash
import numpy as np
from PIL import Image

from agents.gats.memory.frames import Frame, FrameCodec
from agents.gats.models.subgoal_q_network import compute_frame_checksum
from agents.gats.subgoal_edits import SubgoalOrigin
from engine.key_map import KeyMap
from engine.runs.learner import State

HASH_CACHE_SIZE = 16_384

_SUBGOAL_KEYS = KeyMap(is_pinned="pinned", is_cell_subgoal="whole_cell", needs_first_visit="owed")


@dataclass(eq=False)
class Subgoal:
    # Any of these frames counts: a cell is the same subgoal with or without the key.
    frames: tuple[Frame, ...]
    origin: SubgoalOrigin
    label: str = ""
    is_pinned: bool = False
    # The user placed it on a cell, not on one frame.
    is_cell_subgoal: bool = False
    # Placed by the user and not reached since.
    needs_first_visit: bool = False

    @property
    def id(self) -> int:
        """Identifies it to Q, also after it has been deleted and drawn again."""
        return compute_frame_checksum(self.frames[0])

    @property
    def count_key(self) -> tuple[Frame, bool]:
        """The key of its reach counts, which persist when the subgoal is deleted or resampled."""
        return self.frames[0], self.origin == "user"

    @property
    def is_user_controlled(self) -> bool:
        """Whether the user added or pinned it, in which case discovery does not replace it."""
        return self.is_pinned or self.origin == "user"


def compute_perceptual_hash(frame_codec: FrameCodec, frame: Frame) -> int:
    """imagehash's pHash with a bit for each cell: the usual 64 bits confuse neighboring positions.

    It hashes color classes spread over the gray scale, since two colors may be equally bright.
    """
    if frame_codec.is_one_hot:
        # Discrete states have no likeness, so each has bits of its own.
        return sum(1 << token for token in frame)
    gray = (frame_codec.decode_classes(frame) * np.uint8(97)).repeat(2, 0).repeat(2, 1)
    bits = imagehash.phash(Image.fromarray(gray), hash_size=max(16, 2 * max(frame_codec.shape)), highfreq_factor=1).hash
    return int.from_bytes(np.packbits(bits).tobytes())


class SubgoalSet:
    def __init__(self, frame_codec: FrameCodec, match_bits: int) -> None:
        self.subgoals: list[Subgoal] = []
        # Frames of discovered subgoals that the user deleted, which discovery may not bring back.
        self.dismissed_frames: set[Frame] = set()
        # The labels of the user's subgoals, once the user has reordered them. Until then the nearest comes first.
        self.visit_order: tuple[str, ...] = ()
        # Times reached, and of those, times that the episode went on to reach the goal.
        self._counts: dict[tuple[Frame, bool], tuple[int, int]] = {}
        self._collected_keys: dict[tuple[Frame, bool], None] = {}
        self._pending_ids: tuple[int, ...] | None = None
        # Increases whenever the list of subgoals changes.
        self.version = 0
        self._match_bits = match_bits
        self._exact_matches: dict[Frame, Subgoal] = {}
        self._matches: dict[Frame, Subgoal | None] = {}
        self._get_hash = lru_cache(HASH_CACHE_SIZE)(lambda frame: compute_perceptual_hash(frame_codec, frame))

    def get_exact_match(self, frame: Frame) -> Subgoal | None:
        """The subgoal that is exactly this frame."""
        return self._exact_matches.get(frame)

    def is_hash_match(self, frame: Frame, subgoal: Subgoal) -> bool:
        frame_hash = self._get_hash(frame)
        return any((frame_hash ^ self._get_hash(other)).bit_count() <= self._match_bits for other in subgoal.frames)

    def find_match(self, frame: Frame) -> Subgoal | None:
        """The subgoal whose perceptual hash matches this frame's."""
        if frame not in self._matches:
            if len(self._matches) > HASH_CACHE_SIZE:
                self._matches.clear()
            similar = (subgoal for subgoal in self.subgoals if self.is_hash_match(frame, subgoal))
            self._matches[frame] = self.get_exact_match(frame) or next(similar, None)
        return self._matches[frame]

    def is_pending(self, subgoal: Subgoal) -> bool:
        return subgoal.count_key not in self._collected_keys

    def get_pending_ids(self) -> tuple[int, ...]:
        """Return the ids of the subgoals whose bonuses are uncollected in this episode."""
        if self._pending_ids is None:
            self._pending_ids = tuple(subgoal.id for subgoal in self.subgoals if self.is_pending(subgoal))
        return self._pending_ids

    def find_pending_bonuses(self, matches: Iterable[Subgoal | None]) -> dict[int, tuple[Subgoal, float]]:
        """Return, by index, the subgoal and bonus of each match whose bonus is uncollected in this episode."""
        return {
            index: (subgoal, self.compute_bonus(subgoal))
            for index, subgoal in enumerate(matches)
            if subgoal and self.is_pending(subgoal)
        }

    def get_visit_rank(self, subgoal: Subgoal) -> int:
        """Return the index of `subgoal` in `visit_order`, or its length for a subgoal that it does not apply to."""
        is_ordered = subgoal.is_user_controlled and subgoal.label in self.visit_order
        return self.visit_order.index(subgoal.label) if is_ordered else len(self.visit_order)

    def get_reach_count(self, subgoal: Subgoal) -> int:
        return self._counts.get(subgoal.count_key, (0, 0))[0]

    def compute_bonus(self, subgoal: Subgoal) -> float:
        """Return the bonus for the next time that `subgoal` is reached."""
        return 1 / math.sqrt(self.get_reach_count(subgoal) + 1)

    def compute_reach_rate(self, subgoal: Subgoal) -> float:
        """How often reaching it led on to the goal: the inverse of the paper's ratio, smoothed."""
        reach_count, goal_count = self._counts.get(subgoal.count_key, (0, 0))
        return (goal_count + 1) / (reach_count - (not self.is_pending(subgoal)) + 2)

    def collect_bonus(self, frame: Frame) -> float:
        """Record that `frame` was reached, and return its bonus."""
        subgoal = self.find_match(frame)
        if subgoal is None or not self.is_pending(subgoal):
            return 0.0
        bonus = self.compute_bonus(subgoal)
        subgoal.needs_first_visit = False
        if subgoal.origin == "frontier" and not subgoal.is_pinned:
            self.remove_subgoal(subgoal)
        else:
            reach_count, goal_count = self._counts.get(subgoal.count_key, (0, 0))
            self._counts[subgoal.count_key] = reach_count + 1, goal_count
            self._collected_keys[subgoal.count_key] = self._pending_ids = None
        return bonus

    def end_episode(self, reached_goal: bool) -> None:
        for key in self._collected_keys:
            reach_count, goal_count = self._counts[key]
            self._counts[key] = reach_count, goal_count + reached_goal
        self._collected_keys, self._pending_ids = {}, None

    def add_subgoal(self, subgoal: Subgoal) -> None:
        """Add a subgoal in place of any on the same frames."""
        self._set_subgoals(
            [other for other in self.subgoals if set(other.frames).isdisjoint(subgoal.frames)] + [subgoal]
        )

    def remove_subgoal(self, subgoal: Subgoal) -> None:
        self._set_subgoals([other for other in self.subgoals if other is not subgoal])

    def replace_discovered(self, origin: SubgoalOrigin, frames: Iterable[Frame]) -> None:
        """Make these the discovered subgoals of an origin, apart from what the user added, pinned or deleted."""
        retained = [subgoal for subgoal in self.subgoals if subgoal.origin != origin or subgoal.is_pinned]
        excluded_frames = self.dismissed_frames.union(*(subgoal.frames for subgoal in retained))
        new_frames = [frame for frame in dict.fromkeys(frames) if frame not in excluded_frames]
        used_labels = {subgoal.label for subgoal in retained}
        labels = (
            repeat("?") if origin == "frontier" else (label for label in map(str, count(1)) if label not in used_labels)
        )
        self._set_subgoals(
            retained + [Subgoal((frame,), origin, label) for frame, label in zip(new_frames, labels, strict=False)]
        )

    def reset_discovered_counts(self) -> None:
        """Reset the counts of discovered subgoals, as the paper does with each new best episode."""
        user_controlled_keys = {subgoal.count_key for subgoal in self.subgoals if subgoal.is_user_controlled}
        self._counts = {key: counts for key, counts in self._counts.items() if key in user_controlled_keys}

    def get_state(self) -> State:
        return {
            "all": [_SUBGOAL_KEYS.to_stored(vars(subgoal)) for subgoal in self.subgoals],
            "dismissed": sorted(self.dismissed_frames),
            "counts": [[*key, *counts] for key, counts in self._counts.items()],
            "visit_order": self.visit_order,
            "paid": list(self._collected_keys),
        }

    def set_state(self, state: State) -> None:
        subgoals = [Subgoal(**_SUBGOAL_KEYS.from_stored(fields)) for fields in state["all"]]
        self._set_subgoals([replace(subgoal, frames=tuple(map(tuple, subgoal.frames))) for subgoal in subgoals])
        self.dismissed_frames = set(map(tuple, state["dismissed"]))
        self.visit_order = tuple(state.get("visit_order", ()))
        self._counts = {
            (tuple(frame), is_user_origin): (n, goal_count) for frame, is_user_origin, n, goal_count in state["counts"]
        }
        self._collected_keys = dict.fromkeys((tuple(frame), is_user_origin) for frame, is_user_origin in state["paid"])

    def _set_subgoals(self, subgoals: list[Subgoal]) -> None:
        self.subgoals = subgoals
        self._exact_matches = {frame: subgoal for subgoal in reversed(subgoals) for frame in subgoal.frames}
        self._matches, self._pending_ids = {}, None
        self.version += 1
