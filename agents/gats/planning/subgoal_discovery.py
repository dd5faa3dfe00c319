"""How subgoals are found at the end of an episode: the `stable` rule and the paper's."""

import math

import numpy as np

from agents.gats.memory.frames import Frame, pack_frames, unpack_frames
from agents.gats.memory.reward_scale import RewardScale
from agents.gats.memory.transition_graph import TransitionGraph
from agents.gats.planning.subgoals import Subgoal, SubgoalSet
from engine.runs.learner import State

ROUTE_SUBGOAL_SPACING_STEPS = 12
ROUTE_SUBGOAL_COUNT_RANGE = 3, 8


def select_spaced_steps(preference: list[int], count: int) -> list[int]:
    """Return `count` about evenly spaced route indices, each shifted to a nearby index of higher `preference`."""
    spacing = len(preference) / (count + 1)
    chosen = []
    for ordinal in range(1, count + 1):
        center = ordinal * spacing - 1
        candidate_steps = range(max(0, round(center - spacing / 3)), max(0, round(center + spacing / 3)) + 1)
        chosen.append(max(candidate_steps, key=lambda step: (preference[step], -abs(step - center))))
    return sorted(set(chosen))


class StableSubgoalDiscovery:
    """Selects subgoals on a shortest known route, preferring frames common to all such routes, and junctions.

    They change only when those routes do, never after a decrease in return. Subgoals still on
    the route and all reach counts are retained, so no bonus is reset.
    """

    def __init__(self, subgoals: SubgoalSet) -> None:
        self._subgoals = subgoals
        self._length = 0
        self._chosen: set[Frame] = set()

    def update_subgoals(self, graph: TransitionGraph, start: Frame, scale: RewardScale) -> None:
        route = graph.find_shortest_route(start, scale.is_goal)
        existing_frames = {subgoal.frames[0] for subgoal in self._subgoals.subgoals if subgoal.origin == "route"}
        if route and (len(route) != self._length or not self._chosen.issubset(frame for frame, _ in route)):
            preference = [
                4 * shared + 2 * (frame in existing_frames) + graph.is_junction(frame) for frame, shared in route
            ]
            count = int(np.clip(len(route) // ROUTE_SUBGOAL_SPACING_STEPS, *ROUTE_SUBGOAL_COUNT_RANGE))
            chosen = [route[step][0] for step in select_spaced_steps(preference, count)]
            self._subgoals.replace_discovered("route", chosen)
            self._length, self._chosen = len(route), set(chosen)

    def get_state(self) -> State:
        return {"length": self._length, "chosen": sorted(self._chosen)}

    def set_state(self, state: State) -> None:
        self._length, self._chosen = state["length"], set(map(tuple, state["chosen"]))


class PaperSubgoalDiscovery:
    """Section 6.1 of the paper: draw from the best episode's frames, weighted by reach rate."""

    def __init__(self, subgoals: SubgoalSet, rng: np.random.Generator) -> None:
        self._subgoals = subgoals
        self._rng = rng
        self._history: list[Frame] = []
        self._best_return = self._previous_return = -math.inf

    def update_subgoals(self, episode: list[Frame], total_reward: float) -> None:
        is_new_best = total_reward > self._best_return
        if is_new_best:
            self._history, self._best_return = episode, total_reward
            self._subgoals.reset_discovered_counts()
        if is_new_best or total_reward < self._previous_return:
            rates = np.array(
                [self._subgoals.compute_reach_rate(Subgoal((frame,), "episode")) for frame in self._history]
            )
            sampled_steps = self._rng.choice(len(rates), max(round(0.05 * len(rates)), 7), p=rates / rates.sum())
            self._subgoals.replace_discovered("episode", [self._history[step] for step in sorted(sampled_steps)])
        self._previous_return = total_reward

    def get_state(self) -> State:
        return {"history": pack_frames(self._history), "returns": np.array([self._best_return, self._previous_return])}

    def set_state(self, state: State) -> None:
        self._history = unpack_frames(state["history"])
        self._best_return, self._previous_return = state["returns"].tolist()
