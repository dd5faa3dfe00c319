"""The parts of a snapshot that show the navigator: its map, its route and its event subgoals."""

from typing import Any

import numpy as np

from agents.gats.agent import GatsAgent
from agents.gats.inspection.projection import MapProjection
from agents.gats.inspection.route_explanation import RouteExplanation
from agents.gats.inspection.snapshot import CellOverlays, SubgoalSnapshot
from agents.gats.perception.grid_state import PADDING, UNKNOWN, GridState, pad_view
from agents.gats.planning.event_subgoals import AGENT_SCOPE, Event, EventSubgoal
from agents.gats.subgoal_edits import SubgoalPlacement
from agents.lookahead_tree import LookaheadNode, LookaheadTree
from engine.maze.worlds import World
from engine.pluralization import format_count

RECENT_CELL_COUNT = 10


class RouteSnapshotFields:
    """Valid until the agent's next step."""

    def __init__(self, agent: GatsAgent, world: World) -> None:
        self._agent, self._world = agent, world
        view, located = agent.navigator.view, agent.navigator.state
        self._state = located or GridState(pad_view(view), view.shape[1] + 2 * PADDING, -1)
        self._projection = MapProjection(self._state, world)
        self._explanation = located and RouteExplanation(agent, located, self._projection, world.action_names)

    def build_fast_fields(self) -> dict[str, Any]:
        agent, state, projection = self._agent, self._state, self._projection
        path = [state.position, *(step.state.position for step in self._explanation.steps)] if self._explanation else []
        return {
            "observation_image": projection.render_states([state], agent)[0],
            "player_cell": self._locate_player(),
            "recent_cells": self._to_cells(agent.navigator.positions[-RECENT_CELL_COUNT:]),
            "imagined_path": self._to_cells(path),
            "subgoals": tuple(map(self._describe_subgoal, agent.events.subgoals)),
            "unseen_cells": projection.find_unseen_cells(state) if state.is_egocentric else None,
            "view_image": self._render_classes(agent.navigator.view) if state.is_egocentric else None,
        }

    def build_overlays(self) -> CellOverlays:
        positions, visited = self._projection.positions, np.array(self._agent.navigator.positions, np.int64)
        visits = np.bincount(visited, minlength=len(self._state.cells))[positions]
        return CellOverlays(visits, np.full(positions.shape, np.nan), np.full(positions.shape, -1))

    def build_decision_fields(self) -> dict[str, Any]:
        agent = self._agent
        if self._explanation:
            (tree, scores), reason = self._explanation.build_tree(), self._explanation.format_reason()
        else:
            root = LookaheadNode(-1, "", 0, None, 0.0, 0.0, 0.0, None, True, None, False, "The real observation.")
            tree, scores = LookaheadTree((root,), self._projection.render_states([self._state], agent), ()), {}
            reason = f"{self._world.action_names[agent.action].capitalize()}, at random, until it has located itself."
        states = [state for state in agent.last_transition_states if state.cells.shape == self._state.cells.shape]
        if len(states) == 2:
            # A cell that has just come into view was not predicted, and so is no error.
            actual, predicted = states
            states[1] = predicted._replace(cells=np.where(predicted.cells == UNKNOWN, actual.cells, predicted.cells))
        return {
            "decision_reason": reason,
            "lookahead_tree": tree,
            "node_frames": (),
            "q_values": scores,
            "last_transition_images": tuple(self._projection.render_states(states, agent)),
            "addable_events": tuple(
                self._describe_subgoal(EventSubgoal(event, origin="user")) for event in self._list_addable_events()
            ),
        }

    def _locate_player(self) -> tuple[int, int] | None:
        """In a full view, the world finds the player until the agent has located itself."""
        agent = self._agent
        if agent.navigator.state or agent.dynamics.localizer.is_calibrating:
            return self._projection.to_cell(self._state.position)
        return self._world.locate_player(agent.cell_classes.channels[agent.navigator.view])

    def _list_addable_events(self) -> list[Event]:
        """Return the events that are not subgoals, by reach rate. Of those that look alike, return only the first."""
        events = self._agent.events
        listed = [subgoal.event for subgoal in events.subgoals if subgoal.event]
        ranked = sorted(events.known_events, key=lambda event: (-events.compute_reach_rate(event), event))
        by_appearance: dict[tuple[int, int, int], Event] = {}
        # Taking one thing is letting go of another, so the agent's own cell lists only its gains.
        for event in (event for event in [*listed, *ranked] if event.scope != AGENT_SCOPE or event.sign > 0):
            by_appearance.setdefault((event.scope, event.sign, events.example_classes[event]), event)
        return [event for event in by_appearance.values() if event not in listed]

    def _to_cells(self, positions: list[int]) -> tuple[tuple[int, int], ...]:
        return tuple(cell for cell in map(self._projection.to_cell, positions) if cell)

    def _render_classes(self, classes: np.ndarray) -> np.ndarray:
        return self._world.render_cells(self._agent.cell_classes.channels[classes])

    def _describe_subgoal(self, subgoal: EventSubgoal) -> SubgoalSnapshot:
        agent, event = self._agent, subgoal.event
        reach_count, is_pending, cell_values = agent.events.reach_counts[subgoal.key], subgoal.is_pending, None
        if event:
            is_pending = not agent.events.trace_event(event, agent.navigator.cell_changes).steps
            cell_values = agent.cell_classes.channels[agent.events.example_classes[event]][None, None]
            image = self._world.render_cells(cell_values)
        else:
            position = self._projection.to_position(subgoal.cell) if subgoal.cell else -1
            image = self._projection.render_states([self._state._replace(position=position)], agent)[0]
        return SubgoalSnapshot(
            placement=SubgoalPlacement(
                subgoal.cell,
                None,
                "user" if subgoal.origin == "user" else "event",
                subgoal.label,
                subgoal.is_pinned,
                event,
            ),
            cell=subgoal.cell,
            image=image,
            reach_count=reach_count,
            reach_rate=agent.events.compute_reach_rate(subgoal.key) if reach_count else None,
            bonus=subgoal.bonus_steps * agent.navigator.reward_per_step,
            is_pending=is_pending,
            status_text=self._format_status(subgoal) if is_pending else "Reached in this episode",
            description=self._name_event(event, cell_values) if event and cell_values is not None else "",
        )

    def _name_event(self, event: Event, cell_values: np.ndarray) -> str:
        name = self._world.name_cells(event.channel, tuple(cell_values.ravel().tolist())) or "cell like this"
        if event.scope == AGENT_SCOPE:
            return f"{'Holds' if event.sign > 0 else 'No longer holds'}: {name}"
        return f"One {'more' if event.sign > 0 else 'fewer'}: {name}"

    def _format_status(self, subgoal: EventSubgoal) -> str:
        position = self._projection.to_position(subgoal.cell) if subgoal.cell else None
        traced_count = len(self._agent.navigator.cell_changes)
        for distance, step in enumerate(self._explanation.steps if self._explanation else (), 1):
            # Most steps change no cell, and so cannot cause an event.
            event = subgoal.event if len(step.cell_changes) > traced_count else None
            traced_count = len(step.cell_changes)
            if position == step.state.position or (
                event and self._agent.events.trace_event(event, step.cell_changes).steps
            ):
                return f"On its way: {format_count(distance, 'imagined step')}"
        first = self._agent.navigator.next_user_subgoal
        if subgoal.is_user_controlled and first:
            return "No way there imagined yet" if first is subgoal else f"Waits until subgoal {first.label} is reached"
        return "Not on the chosen branch yet"
