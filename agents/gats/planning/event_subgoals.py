"""Subgoals that mean the same in every layout: a count of some kind of cell passes its record for the episode."""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict, dataclass
from itertools import count
from statistics import fmean
from typing import NamedTuple

import numpy as np

from agents.gats.models.outcomes import Outcome
from agents.gats.perception.cell_classes import CellClasses
from agents.gats.perception.grid_state import AGENT_CELL, CLASS_COUNT, OUTSIDE, GridState
from agents.gats.perception.localizer import Localizer
from engine.runs.learner import State

# Discovery looks at this many of the latest successful episodes, and needs at least the second number.
SUCCESS_HISTORY, MIN_SUCCESSES = 20, 2
# An event is a subgoal if it happened in this fraction of them.
MIN_SUCCESS_FRACTION = 0.75
# Walking causes an event if at least this fraction of its occurrences are on steps that do nothing else.
MIN_WALKING_FRACTION = 0.1
MAX_DISCOVERED = 4
MAX_BONUS_STEPS = 20.0
MAP_SCOPE, AGENT_SCOPE = 0, 1


class Event(NamedTuple):
    """The number of cells whose `channel` has `value` rises (`sign` 1) or falls (-1) to a new record.

    `scope` says whether the cells are the map's, or the agent's own cell in an egocentric view.
    """

    scope: int
    channel: int
    value: int
    sign: int


class CellChange(NamedTuple):
    step: int
    scope: int
    old_class: int
    new_class: int


class EventTrace(NamedTuple):
    """The steps of an episode at which an event happened, and how its count has moved."""

    steps: list[int]
    # How far the count now is below its record.
    deficit: int
    reversal_count: int


@dataclass(eq=False)
class EventSubgoal:
    """An event or, placed by the user, a cell of the displayed grid."""

    event: Event | None
    cell: tuple[int, int] | None = None
    origin: str = "event"
    label: str = ""
    is_pinned: bool = False
    # Its learned value: the steps that successful episodes have spent on the way to it.
    bonus_steps: float = 0.0
    # Not yet reached in this episode.
    is_pending: bool = True

    @property
    def key(self) -> Event | tuple[int, int] | None:
        """Its counts are kept under this, so that they outlast its deletion."""
        return self.event or self.cell

    @property
    def is_user_controlled(self) -> bool:
        return self.is_pinned or self.origin == "user"


class EventSubgoals:
    """Counts every event, and keeps as subgoals those that nearly all successful episodes have in common."""

    def __init__(self, cell_classes: CellClasses, localizer: Localizer) -> None:
        self.subgoals: list[EventSubgoal] = []
        self.dismissed_events: set[Event] = set()
        # Episodes in which each event happened, and those of them that reached the goal.
        self.reach_counts: Counter[Hashable] = Counter()
        self.success_counts: Counter[Hashable] = Counter()
        self._successes: deque[list[CellChange]] = deque(maxlen=SUCCESS_HISTORY)
        # For each event, a class that it has involved, to show it by.
        self.example_classes: dict[Event, int] = {}
        self._success_count = 0
        self._cell_classes = cell_classes
        self._localizer = localizer

    @property
    def known_events(self) -> list[Event]:
        """Every event that has happened in a finished episode."""
        return [key for key in self.reach_counts if isinstance(key, Event)]

    @property
    def _channels(self) -> np.ndarray:
        """The channel values of each class. The agent's own classes get -1, so that they belong to no event."""
        channels = self._cell_classes.channels.astype(np.int64)
        channels[OUTSIDE] = channels[self._localizer.agent_classes[: len(channels)]] = -1
        return channels

    def get_weights(self, event: Event) -> np.ndarray:
        """Return what a cell of each class adds to the count of `event`, with shape (scopes, classes)."""
        weights = np.zeros((2, CLASS_COUNT), np.int64)
        is_member = self._channels[:, event.channel] == event.value
        weights[event.scope, : len(is_member)] = event.sign * is_member
        return weights

    def trace_event(self, event: Event, changes: list[CellChange]) -> EventTrace:
        if not changes:
            return EventTrace([], 0, 0)
        steps, scopes, old, new = np.array(changes).T
        weights = self.get_weights(event)
        is_step_end = np.append(steps[1:] != steps[:-1], True)
        levels = np.append(0, np.cumsum(weights[scopes, new] - weights[scopes, old])[is_step_end])
        records = np.maximum.accumulate(levels)
        hits = steps[is_step_end][np.diff(records) > 0].tolist()
        return EventTrace(hits, int(records[-1] - levels[-1]), int((np.diff(levels) < 0).sum()))

    def compute_reach_rate(self, key: Hashable) -> float:
        """Return how often the event or cell `key` has led on to the goal, smoothed."""
        return (self.success_counts[key] + 1) / (self.reach_counts[key] + 2)

    def mark_reached(self, changes: list[CellChange], is_agent_on: Callable[[tuple[int, int]], bool]) -> None:
        """Update which of the user's subgoals are pending. The others are traced only for display."""
        for subgoal in self.subgoals:
            if subgoal.is_pending and subgoal.is_user_controlled:
                is_reached = self.trace_event(subgoal.event, changes).steps if subgoal.event else False
                subgoal.is_pending = not (is_reached or (subgoal.cell and is_agent_on(subgoal.cell)))

    def replace_subgoal(self, old: EventSubgoal | None, new: EventSubgoal | None) -> None:
        """Apply the user's edit. A replacement keeps its position in the order, and its value if it is the same."""
        present = next((subgoal for subgoal in self.subgoals if old and subgoal.key == old.key), None)
        index = self.subgoals.index(present) if present else len(self.subgoals)
        if present and present.event and present.origin != "user":
            self.dismissed_events.add(present.event)
        if new and new.event:
            self.dismissed_events.discard(new.event)
            new.bonus_steps = next((each.bonus_steps for each in self.subgoals if each.key == new.key), 0.0)
        subgoals = [*self.subgoals[:index], *filter(None, [new]), *self.subgoals[index + bool(present) :]]
        self.subgoals = [each for each in subgoals if each is new or not new or each.key != new.key]

    def reorder_subgoals(self, labels: Sequence[str]) -> None:
        """Sort the subgoals by the position of their labels in `labels`. Any others come last."""
        self.subgoals.sort(key=lambda each: labels.index(each.label) if each.label in labels else len(labels))

    def end_episode(self, changes: list[CellChange], reached_goal: bool, discovers: bool) -> None:
        candidates = self._find_candidates(changes)
        self.example_classes = candidates | self.example_classes
        events = [event for event in candidates if self.trace_event(event, changes).steps]
        for key in [*events, *(each.cell for each in self.subgoals if each.cell and not each.is_pending)]:
            self.reach_counts[key] += 1
            self.success_counts[key] += reached_goal
        for subgoal in self.subgoals:
            subgoal.is_pending = True
        if reached_goal:
            self._successes.append(changes)
            self._success_count += 1
            is_due = self._success_count < SUCCESS_HISTORY or self._success_count % SUCCESS_HISTORY == 0
            if discovers and is_due and self._success_count >= MIN_SUCCESSES:
                self._discover_subgoals()

    def get_state(self) -> State:
        return {
            "subgoals": [asdict(subgoal) for subgoal in self.subgoals],
            "dismissed": sorted(self.dismissed_events),
            "counts": [[key, count, self.success_counts[key]] for key, count in self.reach_counts.items()],
            "successes": [np.array(changes, np.int64) for changes in self._successes],
            "examples": list(self.example_classes.items()),
            "success_count": self._success_count,
        }

    def set_state(self, state: State) -> None:
        self.subgoals = [EventSubgoal(**fields) for fields in state["subgoals"]]
        for subgoal in self.subgoals:
            subgoal.event = subgoal.event and Event(*subgoal.event)
            subgoal.cell = subgoal.cell and (subgoal.cell[0], subgoal.cell[1])
        self.dismissed_events = {Event(*fields) for fields in state["dismissed"]}
        self.reach_counts, self.success_counts = Counter(), Counter()
        for fields, reach_count, success_count in state["counts"]:
            key = Event(*fields) if len(fields) == len(Event._fields) else tuple(fields)
            self.reach_counts[key], self.success_counts[key] = reach_count, success_count
        self._successes.clear()
        self._successes.extend([CellChange(*row) for row in rows.tolist()] for rows in state["successes"])
        self.example_classes = {Event(*fields): cell_class for fields, cell_class in state["examples"]}
        self._success_count = state["success_count"]

    def _find_candidates(self, changes: list[CellChange]) -> dict[Event, int]:
        """Return each event that `changes` may hold, with the class that was gained or lost."""
        events: dict[Event, int] = {}
        channels = self._channels.tolist()
        for scope, old, new in sorted({change[1:] for change in changes}):
            for channel, (old_value, new_value) in enumerate(zip(channels[old], channels[new], strict=True)):
                if old_value != new_value:
                    events |= {Event(scope, channel, new_value, 1): new, Event(scope, channel, old_value, -1): old}
        return {event: cell_class for event, cell_class in sorted(events.items()) if event.value >= 0}

    def _list_walking_changes(self, changes: list[CellChange]) -> list[CellChange]:
        """Return the changes of the steps in which the agent only leaves one cell and enters another."""
        is_agent = self._localizer.agent_classes
        other_steps = {
            change.step for change in changes if not (is_agent[change.old_class] or is_agent[change.new_class])
        }
        return [change for change in changes if change.step not in other_steps]

    def _is_occlusion(self, event: Event, hits: set[tuple[int, int]], walks: list[list[CellChange]]) -> bool:
        """Whether walking alone both causes `event` and undoes it, as the agent covers and uncovers cells."""
        walking_steps = {(episode, change.step) for episode, changes in enumerate(walks) for change in changes}
        is_caused = len(hits & walking_steps) >= MIN_WALKING_FRACTION * len(hits)
        return is_caused and any(self.trace_event(event, changes).reversal_count for changes in walks)

    def _discover_subgoals(self) -> None:
        """Of events that coincide, keep the one that is the agent's own, then the one least often undone."""
        hits: dict[Event, set[tuple[int, int]]] = {}
        ranks = {}
        for event in self.known_events:
            traces = [self.trace_event(event, changes) for changes in self._successes]
            if sum(bool(trace.steps) for trace in traces) >= MIN_SUCCESS_FRACTION * len(traces):
                hits[event] = {(episode, step) for episode, trace in enumerate(traces) for step in trace.steps}
                reversal_rate = round(sum(trace.reversal_count for trace in traces) / len(hits[event]), 1)
                ranks[event] = -event.scope, -event.sign, reversal_rate, -self.compute_reach_rate(event), event
        kept = [subgoal for subgoal in self.subgoals if subgoal.is_user_controlled]
        barred = self.dismissed_events | {subgoal.event for subgoal in kept if subgoal.event}
        covered = {hit for event in barred for hit in hits.get(event, ())}
        walks = [self._list_walking_changes(changes) for changes in self._successes]
        barred |= {event for event in hits if self._is_occlusion(event, hits[event], walks)}
        chosen: list[Event] = []
        for event in sorted(hits.keys() - barred, key=ranks.__getitem__):
            if 2 * len(hits[event] & covered) < len(hits[event]) and len(chosen) < MAX_DISCOVERED:
                chosen.append(event)
                covered |= hits[event]
        intervals, previous = {}, (-1, 0)
        for episode, step in sorted(covered):
            intervals[episode, step] = step - previous[1] if episode == previous[0] else step
            previous = episode, step
        chosen.sort(key=lambda event: fmean(step for _, step in hits[event]))
        # A subgoal keeps its label and its position in the order for as long as it stays one.
        self.subgoals = [subgoal for subgoal in self.subgoals if subgoal in kept or subgoal.event in chosen]
        for event in chosen:
            if all(subgoal.event != event for subgoal in self.subgoals):
                used = {subgoal.label for subgoal in self.subgoals}
                self.subgoals.append(EventSubgoal(event, label=next(str(n) for n in count(1) if str(n) not in used)))
        for subgoal in self.subgoals:
            if subgoal.event in hits:
                subgoal.bonus_steps = min(MAX_BONUS_STEPS, fmean(intervals.get(hit, 0) for hit in hits[subgoal.event]))


def list_cell_changes(step: int, state: GridState, outcome: Outcome) -> list[CellChange]:
    """Return the changes of `outcome`, or none if they only rearrange the cells."""
    cells = state.get_slot_cells().tolist()
    changes = [
        CellChange(step, int(cells[slot] == AGENT_CELL), int(state.cells[cells[slot]]), new)
        for slot, new in outcome.changes
    ]
    before, after = (sorted((change.scope, change[side]) for change in changes) for side in (2, 3))
    return [] if before == after else changes
