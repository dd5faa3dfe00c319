"""Builds snapshots without modifying the learner. Unlike the agent, it maps frames to cells."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from time import monotonic
from typing import Any, Protocol

import numpy as np

from agents.gats.agent import GatsAgent
from agents.gats.inspection.evaluation import compute_generator_accuracy, format_model_warning
from agents.gats.inspection.explanation import DecisionExplanation
from agents.gats.inspection.route_snapshot import RECENT_CELL_COUNT, RouteSnapshotFields
from agents.gats.inspection.snapshot import CellOverlays, GeneratorAccuracy, MazeSnapshot, SubgoalSnapshot
from agents.gats.memory.frames import Frame
from agents.gats.planning.subgoals import Subgoal
from agents.gats.subgoal_edits import SubgoalPlacement
from engine.maze.rules import Cell
from engine.maze.worlds import MazeWorld, World

# Evaluating the generator takes a few milliseconds, so a live view samples positions once a second.
MAX_ACCURACY_POSITIONS = 200
ACCURACY_REFRESH_SECONDS = 1.0
# With `allow_cached`, expensive fields are recomputed at most this often, and within this fraction of the time.
MIN_CACHE_REFRESH_SECONDS, MAX_REFRESH_TIME_FRACTION = 1.0, 0.01


class SnapshotSource(Protocol):
    """The attributes of a learner that snapshots read."""

    agent: GatsAgent
    environment: World
    explains_decisions: bool
    episode_count: int
    first_goal_step: int | None
    last_episode_length: int | None
    best_episode_length: int | None

    @property
    def episode_step_count(self) -> int: ...


class SnapshotBuilder:
    def __init__(self, learner: SnapshotSource) -> None:
        self._learner = learner
        self._agent = agent = learner.agent.layout
        self.locate_player = lru_cache(65_536)(
            lambda frame: learner.environment.locate_player(agent.frame_codec.decode_frames([frame])[0])
        )
        self._decode_frame = lru_cache(256)(lambda frame: self._decode_frames([frame])[0])
        # For each frame in replay, in its order: the frame, the player's flat cell (or -1) and the context.
        self._replay_frames: tuple[Frame, ...] = ()
        self._cells = self._contexts = np.zeros(0, np.int64)
        self._accuracy: GeneratorAccuracy | None = None
        self._accuracy_cache_state: tuple[object, float] = None, 0.0
        self._cached_fields: dict[str, Any] = {}
        self._cache_key: object = None
        self._next_refresh_time = 0.0

    def create_snapshot(self, allow_cached: bool) -> MazeSnapshot:
        learner, agent, world = self._learner, self._learner.agent, self._learner.environment
        if agent.uses_layout:
            self._index_new_frames()
            explanation = DecisionExplanation(agent.layout, world.action_names, self.locate_player)
            fields, build_overlays = self._build_fast_fields(explanation), self._build_overlays
            build_decision_fields = partial(self._build_decision_fields, explanation)
        else:
            route_fields = RouteSnapshotFields(agent, world)
            fields, build_overlays = route_fields.build_fast_fields(), route_fields.build_overlays
            build_decision_fields = partial(route_fields.build_decision_fields)
        # Cached fields must be of the same kind, and of the same grid, as the others.
        cache_key = agent.uses_layout, fields["observation_image"].shape
        if not allow_cached or monotonic() >= self._next_refresh_time or cache_key != self._cache_key:
            start_time, self._cache_key = monotonic(), cache_key
            if learner.explains_decisions or not self._cached_fields:
                self._cached_fields = build_decision_fields() | {"generator_accuracy": self._estimate_accuracy()}
            self._cached_fields |= {"overlays": build_overlays(), "decision_step": agent.step_count}
            self._next_refresh_time = start_time + max(
                MIN_CACHE_REFRESH_SECONDS, (monotonic() - start_time) / MAX_REFRESH_TIME_FRACTION
            )
        return MazeSnapshot(
            step_count=agent.step_count,
            episode_count=learner.episode_count,
            episode_step_count=learner.episode_step_count,
            first_goal_step=learner.first_goal_step,
            last_episode_length=learner.last_episode_length,
            best_episode_length=learner.best_episode_length,
            rendered_image=world.render_image(),
            has_key=isinstance(world, MazeWorld) and world.env.position.has_key,
            replay_frames=self._replay_frames if agent.uses_layout else (),
            decode_frames=self._decode_frames,
            uses_layout=agent.uses_layout,
            model_warning=format_model_warning(agent),
            **fields,
            **self._cached_fields,
        )

    def _decode_frames(self, frames: Sequence[Frame]) -> np.ndarray:
        return self._learner.environment.colorize_cells(self._agent.frame_codec.decode_frames(frames))

    def _build_fast_fields(self, explanation: DecisionExplanation) -> dict[str, Any]:
        agent = self._agent
        subgoal_set = agent.subgoal_set
        subgoals = sorted(
            subgoal_set.subgoals,
            key=lambda s: (subgoal_set.get_visit_rank(s), s.origin != "user", not s.is_pinned, s.origin == "frontier"),
        )
        return {
            "visit_order": subgoal_set.visit_order,
            "observation_image": self._decode_frame(agent.current_frame),
            "player_cell": self.locate_player(agent.current_frame),
            "recent_cells": self._locate_cells(agent.episode_frames[-RECENT_CELL_COUNT:]),
            "subgoals": tuple(self._build_subgoal_snapshot(subgoal, explanation) for subgoal in subgoals),
            "imagined_path": self._locate_cells([agent.current_frame, *explanation.imagined_path]),
        }

    def _build_decision_fields(self, explanation: DecisionExplanation) -> dict[str, Any]:
        agent, world = self._agent, self._learner.environment
        tree, q_values = explanation.build_lookahead_tree(), agent.get_action_values(agent.current_frame)
        return {
            "decision_reason": explanation.format_reason(),
            "lookahead_tree": replace(tree, images=world.colorize_cells(tree.images)),
            "node_frames": explanation.node_frames,
            "q_values": dict(zip(world.action_names, q_values.tolist(), strict=True)),
            "last_transition_images": tuple(self._decode_frames(agent.last_transition_frames)),
        }

    def _locate_cells(self, frames: list[Frame]) -> tuple[Cell, ...]:
        return tuple(cell for cell in map(self.locate_player, frames) if cell)

    def _index_new_frames(self) -> None:
        if len(self._agent.replay_buffer.transitions) > len(self._replay_frames):
            self._replay_frames, frame_codec = tuple(self._agent.replay_buffer.transitions), self._agent.frame_codec
            new_frames = self._replay_frames[len(self._cells) :]
            cells = [
                cell[0] * frame_codec.shape[1] + cell[1] if cell else -1 for cell in map(self.locate_player, new_frames)
            ]
            self._cells = np.append(self._cells, cells)
            self._contexts = np.append(
                self._contexts, [frame_codec.compute_context_mask(frame) for frame in new_frames]
            )

    def _build_overlays(self) -> CellOverlays:
        agent, shape = self._agent, self._agent.frame_codec.shape
        # An extra last element collects the frames whose cell is unknown.
        size = shape[0] * shape[1] + 1
        counts = np.fromiter(map(sum, agent.replay_buffer.visit_counts.values()), np.int64)
        visits = np.bincount(self._cells % size, counts, size)
        values, greedy = np.full(size, np.nan), np.full(size, -1)
        table = agent.q_network.q_table
        # Only frames with the current context, such as a held key; of several on a cell, the highest value.
        same_context_indices = np.flatnonzero(
            (self._contexts == agent.frame_codec.compute_context_mask(agent.current_frame))[: len(table)]
            & (counts > 0)[: len(table)]
        )
        best = table[same_context_indices].max(1)
        order = same_context_indices[np.argsort(best)]
        values[self._cells[order]], greedy[self._cells[order]] = np.sort(best), table[order].argmax(1)
        return CellOverlays(*(array[:-1].reshape(shape) for array in (visits, values, greedy)))

    def _build_subgoal_snapshot(self, subgoal: Subgoal, explanation: DecisionExplanation) -> SubgoalSnapshot:
        subgoals, frame = self._agent.subgoal_set, subgoal.frames[0]
        reach_count, is_pending = subgoals.get_reach_count(subgoal), subgoals.is_pending(subgoal)
        cell = self.locate_player(frame)
        subgoal_cell, subgoal_frame = (cell, None) if subgoal.is_cell_subgoal else (None, frame)
        return SubgoalSnapshot(
            placement=SubgoalPlacement(subgoal_cell, subgoal_frame, subgoal.origin, subgoal.label, subgoal.is_pinned),
            cell=cell,
            image=self._decode_frame(frame),
            reach_count=reach_count,
            reach_rate=subgoals.compute_reach_rate(subgoal) if reach_count > (not is_pending) else None,
            bonus=subgoals.compute_bonus(subgoal),
            is_pending=is_pending,
            status_text=explanation.format_subgoal_status(subgoal),
        )

    def _estimate_accuracy(self) -> GeneratorAccuracy | None:
        agent = self._learner.agent
        model_key = (
            agent.dynamics.version,
            len(self._agent.replay_buffer.transitions),
            agent.uses_layout or agent.step_count,
        )
        if (
            model_key != self._accuracy_cache_state[0]
            and monotonic() >= self._accuracy_cache_state[1]
            and agent.step_count
        ):
            self._accuracy = compute_generator_accuracy(agent, self._learner.environment, MAX_ACCURACY_POSITIONS)
            self._accuracy_cache_state = model_key, monotonic() + ACCURACY_REFRESH_SECONDS
        return self._accuracy
