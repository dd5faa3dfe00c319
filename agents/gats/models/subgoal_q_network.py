"""Q of a frame and the subgoals whose bonuses are still pending. On that state, the bonus is Markov."""

import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from agents.gats.memory.frames import Frame
from agents.gats.models.q_network import TOKEN_CACHE_SIZE, QNetwork

# A frame's tokens, followed by the bitwise complement of each pending subgoal's id, in the subgoals' order.
type SubgoalState = tuple[int, ...]


@lru_cache(TOKEN_CACHE_SIZE)
def compute_frame_checksum(frame: Frame) -> int:
    """Return a 31-bit checksum, which is the same in every process."""
    return zlib.crc32(np.array(frame, "<i4").tobytes()) >> 1


def encode_state(frame: Frame, pending_ids: Sequence[int]) -> SubgoalState:
    return *frame, *[~subgoal_id for subgoal_id in pending_ids]


def decode_state(state: SubgoalState) -> tuple[Frame, tuple[int, ...]]:
    return tuple([token for token in state if token >= 0]), tuple([~token for token in state if token < 0])


class SubgoalQNetwork(QNetwork):
    """Takes a `SubgoalState` wherever `QNetwork` takes a frame."""

    def get_action_values(self, state: SubgoalState) -> np.ndarray:
        """Few of the many stored states are read between updates, so `q_table` is not used."""
        return np.asarray(self.predict_q_values([state])[0])

    def get_state_values(self, states: Sequence[SubgoalState]) -> list[float]:
        return list(self.predict_q_values(states).max(1).tolist())

    def _build_shared_tokens(self, state: SubgoalState) -> tuple[int, ...]:
        """Return the frame's tokens, a token for each pending subgoal, and one for the frame with the first of them.

        The last lets a frame's best action reverse when a bonus is collected, which a sum of the others fits slowly.
        """
        frame, pending_ids = decode_state(state)
        pair_token = ~(pending_ids[0] << 32 | compute_frame_checksum(frame)) if pending_ids else None
        return *super()._build_shared_tokens(frame), *state[len(frame) :], *filter(None, [pair_token])

    def _build_token_bags(self, states: Sequence[SubgoalState]) -> list[tuple[int, ...]]:
        """States have no token of their own, since their number is unbounded."""
        return list(map(self._get_shared_tokens, states))
