"""Builds the maze workspace's snapshot of a run with a user-supplied agent."""

from time import monotonic
from typing import Any

import numpy as np

from agents.custom.adapter import AgentAdapter
from agents.custom.session import TrainingSession
from agents.custom.tree import build_tree
from agents.gats.inspection.snapshot import CellOverlays, MazeSnapshot, SubgoalSnapshot
from agents.gats.inspection.snapshot_builder import MAX_REFRESH_TIME_FRACTION, MIN_CACHE_REFRESH_SECONDS
from agents.lookahead_tree import LookaheadTree
from engine.maze.worlds import MazeWorld

OPTIONAL_METHODS = "learn", "get_action_values", "get_tree", "set_subgoals"


class SnapshotBuilder:
    def __init__(self, session: TrainingSession) -> None:
        self._session = session
        self._slow_fields: dict[str, Any] = {}
        self._refreshed_at = self._refresh_seconds = 0.0

    def create_snapshot(self, allow_cached: bool) -> MazeSnapshot:
        session = self._session
        environment, world, history = session.environment, session.environment.world, session.cell_history
        interval = max(MIN_CACHE_REFRESH_SECONDS, self._refresh_seconds / MAX_REFRESH_TIME_FRACTION)
        overlays = self._slow_fields.get("overlays")
        is_reusable = overlays is not None and overlays.visit_counts.shape == environment.frame.shape[:2]
        if not (allow_cached and is_reusable and monotonic() < self._refreshed_at + interval):
            self._refreshed_at = monotonic()
            self._slow_fields = self._build_slow_fields()
            self._refresh_seconds = monotonic() - self._refreshed_at
        is_current = self._slow_fields["decision_step"] == session.step_count
        path = (node.focus_cell for node in self._slow_fields["lookahead_tree"].nodes if node.is_chosen and is_current)
        return MazeSnapshot(
            step_count=session.step_count,
            episode_count=session.counters.episode_count,
            episode_step_count=session.step_count - session.counters.episode_start_step,
            first_goal_step=session.counters.first_goal_step,
            last_episode_length=session.counters.last_episode_length,
            best_episode_length=session.counters.best_episode_length,
            generator_accuracy=None,
            observation_image=world.colorize_cells(environment.frame).copy(),
            rendered_image=world.render_image(),
            player_cell=history.player_cell,
            has_key=isinstance(world, MazeWorld) and world.env.position.has_key,
            recent_cells=tuple(history.recent_cells),
            subgoals=self._build_subgoal_snapshots(),
            visit_order=tuple(subgoal.label for subgoal in session.subgoal_list.subgoals),
            imagined_path=tuple(filter(None, path)),
            node_frames=(),
            last_transition_images=(),
            replay_frames=(),
            decode_frames=lambda frames: np.zeros((0, 1, 1, 3), np.uint8),
            agent_methods=frozenset(filter(session.agent.has_method, OPTIONAL_METHODS)),
            **self._slow_fields,
        )

    def _build_slow_fields(self) -> dict[str, Any]:
        session = self._session
        agent, environment, names = session.agent, session.environment, session.environment.world.action_names
        values = _get_action_values(agent, environment.observation, len(names))
        tree = self._build_tree()
        reason = ""
        if chosen_actions := [node.action_name for node in tree.nodes[1:] if node.is_chosen]:
            reason = f"the chosen branch is {', '.join(chosen_actions)}."
        elif values is not None and values.min() < values.max():
            reason = f"{names[values.argmax()]} has the highest value."
        return {
            "decision_step": session.step_count,
            "decision_reason": reason,
            "lookahead_tree": tree,
            "q_values": {} if values is None else dict(zip(names, values.tolist(), strict=True)),
            "overlays": self._build_overlays(),
        }

    def _build_tree(self) -> LookaheadTree:
        agent, environment = self._session.agent, self._session.environment
        root = agent.call_method("get_tree", environment.observation)
        try:
            return build_tree({} if root is None else root, environment)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            expected = f"nested dictionaries with action, observation, reward, value and children ({error!r})"
            raise agent.create_result_error("get_tree", root, expected) from error

    def _build_overlays(self) -> CellOverlays:
        session, history = self._session, self._session.cell_history
        shape, action_count = session.environment.frame.shape[:2], len(session.environment.world.action_names)
        overlays = CellOverlays(np.zeros(shape), np.full(shape, np.nan), np.full(shape, -1))
        has_values = session.agent.has_method("get_action_values")
        for cell, count in history.visit_counts.items():
            overlays.visit_counts[cell] = count
            if has_values:
                values = _get_action_values(session.agent, history.get_observation(cell), action_count)
                if values is not None and np.isfinite(values.max()):
                    overlays.state_values[cell] = values.max()
                    overlays.greedy_actions[cell] = values.argmax() if values.min() < values.max() else -1
        return overlays

    def _build_subgoal_snapshots(self) -> tuple[SubgoalSnapshot, ...]:
        environment, subgoal_list = self._session.environment, self._session.subgoal_list
        return tuple(
            SubgoalSnapshot(
                subgoal_list.get_placement(subgoal),
                subgoal.cell,
                environment.world.colorize_cells(environment.convert_observation(subgoal.observation)),
                subgoal_list.reach_counts[subgoal.cell],
                reach_rate=None,
                bonus=np.nan,
                is_pending=(is_pending := subgoal.cell not in subgoal_list.reached_cells),
                status_text="not reached in this episode" if is_pending else "reached in this episode",
            )
            for subgoal in subgoal_list.subgoals
        )


def _get_action_values(agent: AgentAdapter, observation: Any, action_count: int) -> np.ndarray | None:
    if not action_count or (values := agent.call_method("get_action_values", observation)) is None:
        return None
    try:
        return np.array(values.tolist() if hasattr(values, "tolist") else values, float).reshape(action_count)
    except (TypeError, ValueError) as error:
        raise agent.create_result_error("get_action_values", values, f"None or {action_count} numbers") from error
