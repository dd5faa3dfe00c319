"""Finds the agent in its observations, and turns them into the states that rules read."""

from dataclasses import asdict, replace

import numpy as np

from agents.gats.perception.egocentric import (
    MAX_MEAN_MISMATCHES,
    MOTIONS,
    ViewGeometry,
    find_occluded_class,
    fit_geometry,
)
from agents.gats.perception.grid_state import CLASS_COUNT, PADDING, GridState, pad_view
from engine.runs.learner import State

# A step that changes more cells than a third of the view, within these limits, suggests that the view has moved.
LOCAL_CHANGE_LIMITS = 3, 4
# A step adds at most this many cells to the moving average of those that disagree with the map.
MAX_STEP_MISMATCHES = 8
# The geometry of a moving view is fitted after each of these numbers of transitions that changed it.
CALIBRATION_SIZES = (30, 90, 270)
MAX_VIEW_SIDE = 21
# The weight of the newest step in the moving average of cells that disagree with the map.
MISMATCH_SMOOTHING = 0.03
# A class is the agent's if its one cell changes in at least this fraction of the transitions that change anything.
MIN_CHANGE_RATE = 0.3


class Localizer:
    """A view is a 2-D array of cell classes. In a fixed view the agent is the unique cell that the actions change."""

    def __init__(self, action_count: int) -> None:
        self.geometry: ViewGeometry | None = None
        self._motion_counts = np.zeros((action_count, len(MOTIONS)), np.int64)
        self._samples: list[tuple[np.ndarray, int, np.ndarray]] = []
        self._sample_count = self._transition_count = 0
        # For each class: the transitions in which it filled exactly one cell, and those of them that changed the cell.
        self._unique_counts, self._change_counts = np.zeros((2, CLASS_COUNT))
        self._is_repeated = np.zeros(CLASS_COUNT, bool)
        self._is_never_nearby = np.ones(CLASS_COUNT, bool)
        self._mismatch_rate = 0.0
        # A mask of the classes that show the agent in a fixed view.
        self.agent_classes = np.zeros(CLASS_COUNT, bool)
        # Changes whenever `agent_classes` or `is_calibrating` does.
        self.version = 0

    @property
    def is_calibrating(self) -> bool:
        """Whether the view seems to move, but its geometry is not known yet."""
        seems_to_move = 4 * self._sample_count > self._transition_count
        return self.geometry is None and seems_to_move and self._sample_count < CALIBRATION_SIZES[-1]

    def record_transition(self, earlier: np.ndarray, action: int, later: np.ndarray) -> None:
        """Learn from a pair of views which cell is the agent's, or how the view moves."""
        if self.geometry or not (is_changed := earlier != later).any():
            return
        old_classes, was_calibrating = self.agent_classes, self.is_calibrating
        counts = np.bincount(earlier.ravel(), minlength=CLASS_COUNT)
        self._is_repeated |= counts > 1
        self._unique_counts += counts == 1
        self._change_counts[earlier[is_changed]] += counts[earlier[is_changed]] == 1
        self._transition_count += 1
        if is_changed.sum() > np.clip(earlier.size // 3, *LOCAL_CHANGE_LIMITS) and max(earlier.shape) <= MAX_VIEW_SIDE:
            self._add_calibration_sample(earlier, action, later)
        is_often_changed = self._change_counts > MIN_CHANGE_RATE * self._unique_counts
        self.agent_classes = ~self._is_repeated & is_often_changed & (self.geometry is None)
        self.version += was_calibrating != self.is_calibrating or not np.array_equal(old_classes, self.agent_classes)

    def _add_calibration_sample(self, earlier: np.ndarray, action: int, later: np.ndarray) -> None:
        self._sample_count += 1
        if self._sample_count <= CALIBRATION_SIZES[-1]:
            self._samples.append((earlier, action, later))
        if self._sample_count in CALIBRATION_SIZES:
            views, actions, next_views = map(np.array, zip(*self._samples, strict=True))
            if fitted := fit_geometry(views, actions, next_views, len(self._motion_counts)):
                self.geometry, self._motion_counts = fitted.geometry, fitted.motion_counts
                self._is_never_nearby[:] = True
                self._is_never_nearby[views.reshape(len(views), -1)[:, self.geometry.is_near_center]] = False
        if self.geometry or self._sample_count == CALIBRATION_SIZES[-1]:
            self._samples = []

    def locate_agent(self, view: np.ndarray, previous: GridState | None = None) -> GridState | None:
        """Return the state that `view` shows, or None if the agent cannot be found in it.

        Given the `previous` state, a class that has never been seen is taken for the agent's if no other is.
        """
        if self.geometry:
            return self.geometry.create_map(view)
        if self.is_calibrating:
            return None
        cells, width = pad_view(view), view.shape[1] + 2 * PADDING
        is_unique = np.bincount(cells, minlength=CLASS_COUNT) == 1
        rates = is_unique * self.agent_classes * self._change_counts / (self._unique_counts + 1)
        if rates.any():
            return GridState(cells, width, int((cells == rates.argmax()).argmax()))
        if previous is not None:
            is_new = is_unique & ~self._is_repeated & (self._unique_counts == 0)
            nearby = previous.get_slot_cells()
            if len(positions := nearby[is_new[cells[nearby]]]):
                return GridState(cells, width, int(positions[0]))
        return None

    def track_agent(
        self, state: GridState | None, earlier: np.ndarray, action: int, later: np.ndarray, is_learning: bool
    ) -> GridState | None:
        """Return the state after `action` changed the view from `earlier` to `later`."""
        if not (self.geometry and state and state.is_egocentric):
            return self.locate_agent(later, state)
        motion_index = self.geometry.infer_motion(state, earlier, later, self._motion_counts[action])
        if is_learning and not np.array_equal(earlier, later):
            self._motion_counts[action, motion_index] += 1
            geometry = self._revise_geometry(self.geometry, state, motion_index, later)
            if geometry is not self.geometry:
                self.geometry = geometry
                return self.locate_agent(later)
        return self.geometry.update_map(state, motion_index, later)

    def _revise_geometry(
        self, geometry: ViewGeometry, state: GridState, motion_index: int, view: np.ndarray
    ) -> ViewGeometry | None:
        """Return `geometry` with what `view` shows of its occluded class, or None if it must be fitted again."""
        self._is_never_nearby[view.ravel()[geometry.is_near_center]] = False
        expected, observed = geometry.compare_with_map(state, motion_index, view)
        mismatch_count = min(int((expected != observed).sum()), MAX_STEP_MISMATCHES)
        self._mismatch_rate += MISMATCH_SMOOTHING * (mismatch_count - self._mismatch_rate)
        if self._mismatch_rate > MAX_MEAN_MISMATCHES:
            self._mismatch_rate, self._sample_count, self._transition_count = 0.0, 1, 1
            return None
        if geometry.occluded_class >= 0:
            return geometry if self._is_never_nearby[geometry.occluded_class] else replace(geometry, occluded_class=-1)
        occluded_class = find_occluded_class(expected, observed, self._is_never_nearby, view.size)
        return geometry if occluded_class < 0 else replace(geometry, occluded_class=occluded_class)

    def get_state(self) -> State:
        return {
            "geometry": self.geometry and asdict(self.geometry),
            "samples": [list(sample) for sample in self._samples],
            "motion_counts": self._motion_counts,
            "class_counts": np.array([self._unique_counts, self._change_counts]),
            "class_flags": np.array([self._is_repeated, self._is_never_nearby, self.agent_classes]),
            "counters": [self._sample_count, self._transition_count, self._mismatch_rate, self.version],
        }

    def set_state(self, state: State) -> None:
        fields = state["geometry"]
        self.geometry = fields and ViewGeometry(**fields | {name: tuple(fields[name]) for name in ("shape", "center")})
        self._samples = [(earlier, action, later) for earlier, action, later in state["samples"]]
        self._motion_counts = state["motion_counts"].copy()
        self._unique_counts, self._change_counts = state["class_counts"].copy()
        self._is_repeated, self._is_never_nearby, self.agent_classes = state["class_flags"].copy()
        self._sample_count, self._transition_count, self._mismatch_rate, self.version = state["counters"]
