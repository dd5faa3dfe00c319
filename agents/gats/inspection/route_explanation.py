"""Turns the navigator's decision into a tree for viewers, and into words."""

from typing import NamedTuple

import numpy as np

from agents.gats.agent import GatsAgent
from agents.gats.inspection.projection import MapProjection
from agents.gats.models.dynamics import Prediction, apply_outcome
from agents.gats.perception.grid_state import GridState
from agents.gats.planning.event_subgoals import CellChange, list_cell_changes
from agents.gats.planning.route_search import Route, search_route
from agents.gats.planning.search_problem import BEST_SCORE, FRONTIER, GOAL, NOVELTY, SUBGOAL
from agents.lookahead_tree import LookaheadNode, LookaheadTree
from engine.pluralization import format_count

# Each alternative to the chosen action is searched with this budget, and shown to this depth.
ALTERNATIVE_NODES, ALTERNATIVE_DEPTH = 15_000, 3
TARGET_NAMES = {
    SUBGOAL: "your next subgoal",
    NOVELTY: "an untried action",
    GOAL: "the goal",
    FRONTIER: "cells not seen yet",
    BEST_SCORE: "the best reward found",
}


class ImaginedStep(NamedTuple):
    action: int
    prediction: Prediction
    state: GridState
    # All of the episode's, up to this step.
    cell_changes: list[CellChange]


class RouteExplanation:
    """The decision that the navigator is about to act on, from the located `state`."""

    def __init__(
        self, agent: GatsAgent, state: GridState, projection: MapProjection, action_names: tuple[str, ...]
    ) -> None:
        self._agent = agent
        self._navigator = agent.navigator
        self._state = state
        self._projection = projection
        self._action_names = action_names
        self.steps = self._imagine_steps(self._navigator.route.actions or [agent.action])

    def format_reason(self) -> str:
        route, name = self._navigator.route, self._action_names[self._agent.action].capitalize()
        if not route.actions:
            return f"{name}, at random: a search of {format_count(route.node_count, 'state')} found nowhere to go."
        distance = format_count(len(route.actions), "imagined step")
        return f"{name}, heading for {TARGET_NAMES[route.target]}, {distance} away."

    def build_tree(self) -> tuple[LookaheadTree, dict[str, float]]:
        """Return the chosen branch with the best branch after each other action, and each action's score."""
        navigator = self._navigator
        root_cell = self._projection.to_cell(self._state.position)
        description = "The real state. All to its right is imagined."
        nodes = [LookaheadNode(-1, "", 0, root_cell, 0.0, 0.0, 0.0, None, True, None, False, description)]
        states, scores = [self._state], {}
        for action, name in enumerate(self._action_names):
            is_chosen = action == self._agent.action
            route = navigator.route if is_chosen and navigator.route.actions else self._search_alternative(action)
            steps = self._imagine_steps(route.actions)
            shown_count = self._agent.settings.depth if is_chosen else ALTERNATIVE_DEPTH
            branch = self._build_branch(steps, route, is_chosen, shown_count, len(nodes))
            nodes += branch
            states += [step.state for step in steps[: len(branch)]]
            if branch and branch[0].best_score is not None:
                scores[name] = branch[0].best_score
        root_score = scores.get(self._action_names[self._agent.action])
        nodes[0] = nodes[0]._replace(q_value=root_score or 0.0, best_score=root_score)
        return LookaheadTree(tuple(nodes), self._projection.render_states(states, self._agent), ()), scores

    def _imagine_steps(self, actions: list[int]) -> list[ImaginedStep]:
        steps, state, changes = [], self._state, self._navigator.cell_changes
        for action in actions:
            if (prediction := self._agent.dynamics.predict_outcomes(state, [action])[0]) is None:
                break
            step_index = changes[-1].step + 1 if changes else 0
            changes = changes + list_cell_changes(step_index, state, prediction.outcome)
            state = apply_outcome(state, prediction.outcome)
            steps.append(ImaginedStep(action, prediction, state, changes))
        return steps

    def _search_alternative(self, action: int) -> Route:
        steps = self._imagine_steps([action])
        if not steps or steps[0].prediction.outcome.is_terminal or not self._has_effect(steps[0]):
            return Route([action], BEST_SCORE, 0.0, 1)
        problem = self._navigator.build_problem(steps[0].state, steps[0].cell_changes)
        problem = problem._replace(seeks_novelty=problem.seeks_novelty and self._navigator.route.target == NOVELTY)
        route = search_route(self._agent.dynamics, problem, ALTERNATIVE_NODES)
        return route._replace(actions=[action, *route.actions])

    def _build_branch(
        self, steps: list[ImaginedStep], route: Route, is_chosen: bool, shown_count: int, first_index: int
    ) -> list[LookaheadNode]:
        """A branch's score is its rewards and subgoal bonuses, less the cost of its steps where steps are free."""
        events, unit = self._agent.events, self._navigator.reward_per_step
        step_cost = unit + self._agent.reward_scale.step_reward
        rewards = np.cumsum([step.prediction.reward - step_cost for step in steps]).tolist()
        labels: list[str | None] = [None] * len(steps)
        bonuses = np.zeros(len(steps))
        histories = [self._navigator.cell_changes, *(step.cell_changes for step in steps)]
        # Each history extends the one before it, so those of equal length are equal.
        histories_by_length = {len(changes): changes for changes in histories}
        for subgoal in events.subgoals:
            if subgoal.event and len(histories_by_length) > 1:
                counts = {
                    n: len(events.trace_event(subgoal.event, each).steps) for n, each in histories_by_length.items()
                }
                hits = np.diff([counts[len(changes)] for changes in histories])
                bonuses += np.cumsum(hits) * subgoal.bonus_steps * unit
                labels = [subgoal.label if hit else label for hit, label in zip(hits, labels, strict=True)]
        has_target = is_chosen or route.target == self._navigator.route.target != BEST_SCORE
        total = rewards[-1] + float(bonuses[-1]) if steps else 0.0
        nodes = []
        for index, step in enumerate(steps[:shown_count]):
            remaining_count = len(steps) - index - 1
            is_last = index == min(shown_count, len(steps)) - 1
            nodes.append(
                LookaheadNode(
                    parent_index=first_index + index - 1 if index else 0,
                    action_name=self._action_names[step.action],
                    depth=index + 1,
                    focus_cell=self._projection.to_cell(step.state.position),
                    reward=rewards[index],
                    bonus=float(bonuses[index]),
                    q_value=None if step.prediction.outcome.is_terminal else total - rewards[index] - bonuses[index],
                    best_score=total if has_target else None,
                    is_chosen=is_chosen,
                    subgoal_label=labels[index],
                    is_from_replay=False,
                    description=self._describe_step(step, route, remaining_count),
                    folded_count=max(0, route.node_count - shown_count) if is_last else 0,
                )
            )
        return nodes

    def _describe_step(self, step: ImaginedStep, route: Route, remaining_count: int) -> str:
        if step.prediction.outcome.is_terminal:
            return "The episode is predicted to end here."
        if not self._has_effect(step):
            return "This action is predicted to change nothing."
        if not remaining_count:
            return f"The branch ends here, at {TARGET_NAMES[route.target]}."
        return f"It leads to {TARGET_NAMES[route.target]}, {format_count(remaining_count, 'imagined step')} further on."

    @staticmethod
    def _has_effect(step: ImaginedStep) -> bool:
        outcome = step.prediction.outcome
        return bool(outcome.changes or outcome.destination or outcome.rotation)
