"""Learns that a view moves with the agent, and stitches such views into a map."""

from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from agents.gats.perception.grid_state import (
    ADJACENT_SLOTS,
    AGENT_CELL,
    CENTER_SLOT,
    CLASS_COUNT,
    PADDING,
    SLOT_OFFSETS,
    UNKNOWN,
    GridState,
    get_slot_strides,
    rotate_offsets,
)

MAP_SIDE = 112
# In scoring an alignment, a cell that disagrees outweighs this many that agree.
MISMATCH_WEIGHT = 20
MAX_CENTER_CHANGE_RATE = 0.15
# A class is the occluded one if this many distant cells change from or to it in one step.
MIN_REVEALED_CELLS = 3
# It must also fill this fraction of the view.
MIN_OCCLUDED_FRACTION = 0.14
# A geometry is accepted if its alignments leave at most this many mismatched cells per transition.
MAX_MEAN_MISMATCHES = 1.0
# Below this score per transition, a rare class may move by itself. It does if ignoring it multiplies the score so.
MIN_STATIC_SCORE, MOVING_SCORE_RATIO = 5.0, 1.5
# A motion that the action has never caused must explain this many more cells than the others.
NEW_MOTION_PENALTY = 1.5
MIN_MOTION_FREQUENCY = 0.02


class Motion(NamedTuple):
    """The slot that the agent moves to, and its rotation in clockwise quarter turns."""

    slot: int
    rotation: int


MOTIONS = (*(Motion(CENTER_SLOT, turns) for turns in range(4)), *(Motion(slot, 0) for slot in ADJACENT_SLOTS))


@dataclass(frozen=True)
class ViewGeometry:
    """`center` is the agent's cell in the view, and `occluded_class` marks cells that it cannot see (or is -1).

    Cells of `moving_class` (or -1) move by themselves, so they are on the map only while they are in view.
    """

    shape: tuple[int, int]
    center: tuple[int, int]
    occluded_class: int
    moving_class: int = -1

    @cached_property
    def center_index(self) -> int:
        return self.center[0] * self.shape[1] + self.center[1]

    @cached_property
    def offsets(self) -> np.ndarray:
        """Each view cell's (row, column) relative to the agent."""
        return np.indices(self.shape).reshape(2, -1).T - self.center

    @cached_property
    def is_near_center(self) -> np.ndarray:
        """A mask of the agent's cell in the view and of its neighbors, which nothing can occlude."""
        return np.abs(self.offsets).sum(1) <= 1

    @cached_property
    def map_strides(self) -> np.ndarray:
        """Each view cell's offset on the map after each motion, with shape (headings, motions, view cells)."""
        slots = get_slot_strides(MAP_SIDE)
        views = [rotate_offsets(self.offsets, heading) @ (MAP_SIDE, 1) for heading in range(4)]
        return np.array([[slots[h, slot] + views[(h + turns) % 4] for slot, turns in MOTIONS] for h in range(4)])

    @cached_property
    def overlaps(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each motion, the indices in the earlier and the later view of the map cells that both show."""
        overlaps = []
        for slot, turns in MOTIONS:
            cells = rotate_offsets(self.offsets, turns) + SLOT_OFFSETS[slot] + self.center
            later = np.flatnonzero(((cells >= 0) & (cells < self.shape)).all(1))
            earlier = cells[later] @ (self.shape[1], 1)
            is_map_cell = (earlier != self.center_index) & (later != self.center_index)
            overlaps.append((earlier[is_map_cell], later[is_map_cell]))
        return overlaps

    def create_map(self, view: np.ndarray) -> GridState:
        """Return a map that holds only `view`. The agent is taken to stand on what the view's center shows."""
        cells, position = np.full(MAP_SIDE**2, UNKNOWN, np.uint8), (MAP_SIDE + 1) * (MAP_SIDE // 2)
        cells[position] = view.flat[self.center_index]
        return self.update_map(GridState(cells, MAP_SIDE, position, 0, True), 0, view)

    def update_map(self, state: GridState, motion_index: int, view: np.ndarray) -> GridState:
        """Return `state` after a motion, with the visible cells of `view` written to its map."""
        slot, turns = MOTIONS[motion_index]
        position = state.position + int(get_slot_strides(MAP_SIDE)[state.heading, slot])
        margin = max(self.shape) + PADDING
        if not all(margin <= coordinate < MAP_SIDE - margin for coordinate in divmod(position, MAP_SIDE)):
            return self.create_map(view)
        cells, is_visible = state.cells.copy(), self._find_visible(view)
        if self.moving_class >= 0:
            # A cell that such an object has left is taken to be like the one that the agent stands on.
            cells[cells == self.moving_class] = state.cells[state.position]
        cells[state.position + self.map_strides[state.heading, motion_index, is_visible]] = view.ravel()[is_visible]
        cells[AGENT_CELL] = view.flat[self.center_index]
        return GridState(cells, MAP_SIDE, position, (state.heading + turns) % 4, True)

    def infer_motion(self, state: GridState, earlier: np.ndarray, later: np.ndarray, counts: np.ndarray) -> int:
        """Return the index of the motion that aligns the view `later` with the map.

        `counts` has how often the action has caused each motion. A motion wins a tie with standing still, because
        a featureless view does not change as the agent moves.
        """
        is_visible = self._find_visible(later) & (later.ravel() != self.moving_class)
        expected = self._read_static_cells(state, self.map_strides[state.heading][:, is_visible])
        mismatches = ((expected != later.ravel()[is_visible]) & (expected != UNKNOWN)).sum(1)
        frequencies = counts / max(1, counts.sum())
        # Without this test, a new motion onto unexplored cells would explain any view.
        is_confirmed = (mismatches == 0) & (2 * (expected != UNKNOWN).sum(1) >= is_visible.sum())
        penalties = np.where(is_confirmed, NEW_MOTION_PENALTY, later.size / 2)
        costs = mismatches + np.where(frequencies > MIN_MOTION_FREQUENCY, -frequencies / 2, penalties)
        costs[0] = mismatches[0]
        if np.array_equal(earlier, later):
            # Occlusion can hide every difference on the map, but a real translation also shifts the occluded cells.
            for index, (earlier_cells, later_cells) in enumerate(self.overlaps):
                if MOTIONS[index].slot and (earlier.flat[earlier_cells] != later.flat[later_cells]).any():
                    costs[index] = np.inf
        return int(costs.argmin())

    def list_visible_slots(self, view: np.ndarray) -> list[int]:
        """Return the slots of the agent's patch that `view` shows."""
        cells = ((self.center[0] + row, self.center[1] + column) for row, column in SLOT_OFFSETS)
        return [
            slot
            for slot, (row, column) in enumerate(cells)
            if 0 <= row < self.shape[0] and 0 <= column < self.shape[1] and view[row, column] != self.occluded_class
        ]

    def compare_with_map(self, state: GridState, motion_index: int, view: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the classes on the map and in `view` of the cells that both show, after a motion."""
        is_visible = self._find_visible(view) & (view.ravel() != self.moving_class)
        expected = self._read_static_cells(state, self.map_strides[state.heading, motion_index, is_visible])
        return expected[expected != UNKNOWN], view.ravel()[is_visible][expected != UNKNOWN]

    def _read_static_cells(self, state: GridState, strides: np.ndarray) -> np.ndarray:
        cells = state.cells[state.position + strides]
        return np.where(cells == self.moving_class, UNKNOWN, cells)

    def _find_visible(self, view: np.ndarray) -> np.ndarray:
        is_visible = view.ravel() != self.occluded_class
        is_visible[self.center_index] = False
        return is_visible


def find_occluded_class(expected: np.ndarray, observed: np.ndarray, is_candidate: np.ndarray, view_size: int) -> int:
    """Return the class that a region of the map has just turned into or out of, as when a door opens, or -1."""
    is_changed = expected != observed
    lost, gained = (np.bincount(cells[is_changed], minlength=CLASS_COUNT) for cells in (expected, observed))
    # Moving objects come and go too, but they are few.
    sizes = np.maximum(*(np.bincount(cells, minlength=CLASS_COUNT) for cells in (expected, observed)))
    net_changes = np.abs(lost - gained) * is_candidate * (sizes >= MIN_OCCLUDED_FRACTION * view_size)
    best = int(net_changes.argmax())
    return best if net_changes[best] >= MIN_REVEALED_CELLS and (lost + gained)[best] >= is_changed.sum() - 1 else -1


class GeometryFit(NamedTuple):
    geometry: ViewGeometry
    # How often each action caused each motion.
    motion_counts: np.ndarray
    # A higher rank is a better fit. It begins with the score: cells that agree, less the weight of those that do not.
    rank: tuple[float, ...]


def fit_geometry(earlier: np.ndarray, actions: np.ndarray, later: np.ndarray, action_count: int) -> GeometryFit | None:
    """Find the center, the occluded class and the moving class that best align pairs of views, or None if none do."""
    static_fit = _fit_center(earlier, actions, later, action_count, -1)
    static_score = static_fit.rank[0] if static_fit else 0.0
    if static_score >= MIN_STATIC_SCORE * len(actions):
        return static_fit
    sizes = _count_max_class_sizes(later)
    rare_classes = np.flatnonzero((sizes > 0) & (sizes < MIN_OCCLUDED_FRACTION * later[0].size)).tolist()
    fits = (_fit_center(earlier, actions, later, action_count, rare_class) for rare_class in rare_classes)
    min_score = MOVING_SCORE_RATIO * max(static_score, len(actions))
    return max((fit for fit in fits if fit and fit.rank[0] >= min_score), key=attrgetter("rank"), default=static_fit)


def _count_max_class_sizes(views: np.ndarray) -> np.ndarray:
    """Return the most cells that each class fills in one of `views`."""
    return np.array([np.bincount(view.ravel(), minlength=UNKNOWN) for view in views]).max(0)


def _fit_center(
    earlier: np.ndarray, actions: np.ndarray, later: np.ndarray, action_count: int, moving_class: int
) -> GeometryFit | None:
    """Fit the center and the occluded class, ignoring the cells of `moving_class`."""
    shape = earlier.shape[1], earlier.shape[2]
    earlier, later = earlier.reshape(len(actions), -1), later.reshape(len(actions), -1)
    sizes = _count_max_class_sizes(later)
    candidates = np.append(-1, np.flatnonzero(sizes >= MIN_OCCLUDED_FRACTION * later.shape[1]))[:, None, None]
    by_action = np.eye(action_count, dtype=np.int64)[actions]
    fits = []
    # The agent's own cell stays as it is while the view moves around it.
    for center_index in np.flatnonzero((earlier != later).mean(0) <= MAX_CENTER_CHANGE_RATE).tolist():
        center = divmod(center_index, shape[1])
        matches, mismatches = np.zeros((2, len(MOTIONS), len(candidates), len(actions)))
        for index, (earlier_cells, later_cells) in enumerate(ViewGeometry(shape, center, -1).overlaps):
            before, after = earlier[:, earlier_cells], later[:, later_cells]
            is_visible = (
                (before != candidates) & (after != candidates) & (before != moving_class) & (after != moving_class)
            )
            # Only a change that the motion explains is evidence for it.
            matches[index] = (is_visible & (before == after) & (earlier[:, later_cells] != after)).sum(2)
            mismatches[index] = (is_visible & (before != after)).sum(2)
        # An action that does not move the agent may change one cell.
        mismatches[0] = np.maximum(mismatches[0] - 1, 0)
        if moving_class >= 0:
            # Moving objects also change the view of an agent that is blocked.
            mismatches *= mismatches[0] > 0
        scores = (matches - MISMATCH_WEIGHT * mismatches) @ by_action
        nearby = np.concatenate([earlier, later])[:, ViewGeometry(shape, center, -1).is_near_center]
        totals = np.where(np.isin(candidates.ravel(), nearby), -np.inf, scores.max(0).sum(1))
        motions = scores[:, totals.argmax()].argmax(0)
        errors = mismatches[motions[actions], :, np.arange(len(actions))].mean(0) + np.isinf(totals) * len(earlier[0])
        if errors.min() <= MAX_MEAN_MISMATCHES and motions.any():
            geometry = ViewGeometry(shape, center, int(candidates[errors.argmin(), 0, 0]), moving_class)
            # The middle wins a tie, as where the view never rotates.
            rank = totals.max(), -errors.min(), -np.abs(2 * np.array(center) + 1 - shape).sum()
            motion_counts = np.eye(len(MOTIONS), dtype=np.int64)[motions] * by_action.sum(0)[:, None]
            fits.append(GeometryFit(geometry, motion_counts, rank))
    return max(fits, key=attrgetter("rank"), default=None)
