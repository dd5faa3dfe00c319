"""Detects novel transitions: those predicted to reach a new frame, or outside the generator's training data."""

from functools import lru_cache

import numpy as np

from agents.gats.memory.frames import MAX_COLOR_CLASSES, Frame, FrameCodec, Transition, find_changed_cells
from agents.gats.memory.replay_buffer import TransitionReplayBuffer
from engine.runs.learner import State

# The frame's context, a side, a changed or unique cell's color and the color on that side of it.
type ColorAdjacency = tuple[int, int, int, int]
# The frame's context, a cell and the color that it has just taken.
type CellChange = tuple[int, int, int]
CELL_CHANGE_CACHE_SIZE = 50_000
MIN_CONFIDENT_VOTE_MARGIN, MAX_STOCHASTIC_ATTEMPTS = 2, 6


class NoveltyDetector:
    def __init__(self, frame_codec: FrameCodec, replay_buffer: TransitionReplayBuffer) -> None:
        self._frame_codec = frame_codec
        self._replay_buffer = replay_buffer
        # A movable object is not a changed cell at its initial position, but its color is likely to be unique.
        self._unique_color_cells = set(
            np.flatnonzero(np.bincount(frame_codec.reference_grid)[frame_codec.reference_grid] == 1).tolist()
        )
        self._adjacency_cache: dict[Frame, frozenset[ColorAdjacency]] = {}
        self._known_adjacencies: list[set[ColorAdjacency]] = [set() for _ in range(replay_buffer.action_count)]
        self._observed_changes: set[CellChange] = set()
        self._get_cell_changes = lru_cache(CELL_CHANGE_CACHE_SIZE)(self._compute_cell_changes)

    def record_transition(self, frame: Frame, action: int, transition: Transition) -> None:
        self._known_adjacencies[action] |= self._get_adjacencies(frame)
        self._observed_changes |= self._get_cell_changes(frame, transition.next_frame)

    def is_novel(self, frame: Frame, action: int, transition: Transition) -> bool:
        """Whether an untried action is predicted to reach a novel frame, or occurs with a new color adjacency.

        In a stochastic environment, a transition whose most frequent outcome is uncertain is also novel.
        """
        replay_buffer = self._replay_buffer
        if replay_buffer.transitions[frame][action]:
            return (
                replay_buffer.is_stochastic
                and replay_buffer.vote_margins[frame][action] < MIN_CONFIDENT_VOTE_MARGIN
                and replay_buffer.visit_counts[frame][action] < MAX_STOCHASTIC_ATTEMPTS
            )
        return (
            self._frame_codec.is_one_hot
            or self.reaches_novel_frame(frame, action, transition)
            or not self._get_adjacencies(frame) <= self._known_adjacencies[action]
        )

    def reaches_novel_frame(self, frame: Frame, action: int, transition: Transition) -> bool:
        """Whether an untried action is predicted to reach an unseen frame.

        With movable objects, most frames only recombine known positions. So once there are more frames
        than a maze could have, some cell must also take a color for the first time.
        """
        stored_transitions = self._replay_buffer.transitions
        if transition.next_frame in stored_transitions or stored_transitions[frame][action]:
            return False
        return (
            len(stored_transitions) < 2 * len(self._frame_codec.reference_grid)
            or not self._get_cell_changes(frame, transition.next_frame) <= self._observed_changes
        )

    def get_state(self) -> State:
        return {
            "familiar": [sorted(adjacencies) for adjacencies in self._known_adjacencies],
            "witnessed": np.array(sorted(self._observed_changes)),
        }

    def set_state(self, state: State) -> None:
        self._known_adjacencies = [set(map(tuple, adjacencies)) for adjacencies in state["familiar"]]
        self._observed_changes = set(map(tuple, state["witnessed"].tolist()))

    def _compute_cell_changes(self, frame: Frame, next_frame: Frame) -> frozenset[CellChange]:
        context = self._frame_codec.compute_context_mask(next_frame)
        return frozenset(
            (context, cell, self._frame_codec.get_cell_color(next_frame, cell))
            for cell in find_changed_cells(frame, next_frame)
        )

    def _get_adjacencies(self, frame: Frame) -> frozenset[ColorAdjacency]:
        if frame not in self._adjacency_cache:
            frame_codec = self._frame_codec
            rows, columns = frame_codec.shape
            context = frame_codec.compute_context_mask(frame)
            adjacencies = {(context, -1, 0, 0)}
            for cell in self._unique_color_cells.union(token // MAX_COLOR_CLASSES for token in frame):
                row, column = divmod(cell, columns)
                for side, (r, c) in enumerate(
                    [(row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)]
                ):
                    neighbor_color = (
                        frame_codec.get_cell_color(frame, r * columns + c) if 0 <= r < rows and 0 <= c < columns else 0
                    )
                    adjacencies.add((context, side, frame_codec.get_cell_color(frame, cell), neighbor_color))
            self._adjacency_cache[frame] = frozenset(adjacencies)
        return self._adjacency_cache[frame]
