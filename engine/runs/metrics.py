"""A run's measurements: curves in memory, rows of metrics.csv on disk."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.runs.atomic_io import append_at_offset, read_complete_lines
from engine.runs.learner import MetricSample, State

CSV_HEADER = "step,episode,seconds,name,value\n"
STEP, EPISODE, SECONDS, VALUE = range(4)
# After every DOWNSAMPLING_INTERVAL samples of a metric, each of its rows averages one more sample, so that a run of
# any length stays small on disk and in memory.
DOWNSAMPLING_INTERVAL = 10_000


class Curve:
    """Points of (step, episode, seconds, value). One thread appends while others read."""

    def __init__(self) -> None:
        self._points = np.empty((256, 4))
        self._count = 0

    def append_point(self, point: tuple[float, float, float, float]) -> None:
        if self._count == len(self._points):
            self._points = np.concatenate([self._points, np.empty_like(self._points)])
        self._points[self._count] = point
        self._count += 1

    def get_points(self) -> np.ndarray:
        count = self._count
        return self._points[:count]


def count_points(curves: Mapping[str, Curve] | None) -> int:
    return sum(len(curve.get_points()) for curve in (curves or {}).values())


def read_curves(path: Path, length: int | None = None) -> dict[str, Curve]:
    curves: dict[str, Curve] = {}
    for line_number, row in enumerate(read_complete_lines(path)[:length].splitlines()[1:], 2):
        try:
            step, episode, seconds, name, value = row.decode().split(",")
            point = float(step), float(episode), float(seconds), float(value)
        except ValueError as error:
            raise InputError(f"Line {line_number} of {path} is damaged.") from error
        if name not in curves:
            curves[name] = Curve()
        curves[name].append_point(point)
    return curves


class MetricRecorder:
    """Rows are flushed with each checkpoint, which stores the file's length at that time."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._length = 0
        self._pending_rows = [CSV_HEADER]
        # By metric name: the number of samples so far, then the count and sum of those not yet in a row.
        self._counters: dict[str, list[float]] = {}
        self.curves: dict[str, Curve] = {}

    def record_samples(self, samples: list[MetricSample], step: int, episode: int, seconds: float) -> None:
        for name, value in samples:
            sample_count, count, total = self._counters.get(name, (0, 0, 0.0))
            count, total = count + 1, total + value
            if count > sample_count // DOWNSAMPLING_INTERVAL:
                if name not in self.curves:
                    # A new dictionary, since another thread may be iterating over the old one.
                    self.curves = self.curves | {name: Curve()}
                self.curves[name].append_point((step, episode, seconds, total / count))
                self._pending_rows.append(f"{step},{episode},{seconds:.3f},{name},{total / count:.7g}\n")
                count, total = 0, 0.0
            self._counters[name] = [sample_count + 1, count, total]

    def flush_rows(self) -> State:
        self._length = append_at_offset(self._path, self._length, "".join(self._pending_rows))
        self._pending_rows = []
        return {"length": self._length, "tallies": self._counters}

    def set_state(self, state: State) -> None:
        self._length = min(state["length"], len(read_complete_lines(self._path)))
        self._pending_rows = [] if self._length else [CSV_HEADER]
        self._counters = state["tallies"]
        self.curves = read_curves(self._path, self._length)
