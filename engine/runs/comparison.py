"""Several runs on one plot: seeds of one setting become one curve with a confidence band."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
lazy from scipy.special import stdtrit

from engine.runs.edit_log import EditLog
from engine.runs.labels import REPETITION_SETTINGS, DefaultsGetter, NoteGetter, label_runs
from engine.runs.metrics import STEP, VALUE, read_curves
from engine.runs.run_directory import RunDirectory
from engine.runs.statistics import CONFIDENCE_LEVEL, Estimate, estimate_interquartile_mean

BIN_COUNT = 200
# A run's final value of a metric is its mean over this last fraction of the steps.
FINAL_FRACTION = 0.1
AXIS_LABELS = "steps", "episodes", "training seconds"
# A label says so if its curve ends before this fraction of its longest run.
TRUNCATION_FRACTION = 0.9
EPISODE_PREFIX = "episode/"


@dataclass(frozen=True)
class Band:
    """The mean of `count` runs, and a confidence interval for it."""

    label: str
    count: int
    x: list[float]
    mean: list[float]
    low: list[float]
    high: list[float]

    @property
    def legend(self) -> str:
        return _format_legend(self.label, [self.count])


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    bands: list[Band]

    @property
    def y_range(self) -> tuple[float, float]:
        """The range of every mean and band, or 0 to 1 where all values are zero."""
        values = [value for band in self.bands for value in (*band.low, *band.high)]
        return (min(values), max(values)) if any(values) else (0.0, 1.0)


def merge_legends(charts: Sequence[Chart]) -> dict[str, str]:
    """By label, the entry in a legend that `charts` share. The order gives each label one color in all of them."""
    counts = defaultdict(list)
    for chart in charts:
        for band in chart.bands:
            counts[band.label].append(band.count)
    return {label: _format_legend(label, values) for label, values in counts.items()}


def _format_legend(label: str, counts: list[int]) -> str:
    count_range = " to ".join(map(str, sorted({min(counts), max(counts)})))
    return f"{label} ({count_range} seeds)" if max(counts) > 1 else label


def compute_band(
    label: str, curves: list[np.ndarray], axis: int, bin_count: int = BIN_COUNT, ends: Sequence[float] | None = None
) -> Band:
    """The mean over runs and its Student's t interval, clipped to the range of the recorded values.

    It spans only the part of `axis` where every run has a value, so each point averages `count` runs. A run has a
    value from its first sample to its last, or to its entry in `ends`. One that ends before another begins is omitted.
    """
    ends = ends or [points[-1, axis] for points in curves]
    start = max(points[0, axis] for points in curves)
    curves = [points for points, end in zip(curves, ends, strict=True) if end >= start]
    x = np.unique(np.linspace(start, min(end for end in ends if end >= start), bin_count))
    resampled = np.array([_resample_curve(points, axis, x) for points in curves])
    count, mean = len(curves), resampled.mean(0)
    margin = stdtrit(count - 1, (1 + CONFIDENCE_LEVEL) / 2) * resampled.std(0, ddof=1) / count**0.5 if count > 1 else 0
    values = np.concatenate([points[:, VALUE] for points in curves])
    series = (_round_within(line, values, 5) for line in (mean, mean - margin, mean + margin))
    return Band(label, count, _round_within(x, x, 7), *series)


def average_curves(curves: list[np.ndarray]) -> float:
    """The mean over runs of each run's mean value, with each episode weighted by its length."""
    return float(np.mean([np.average(points[:, VALUE], weights=_compute_weights(points)) for points in curves]))


def compute_final_value(points: np.ndarray) -> float:
    """The mean of the samples in the last FINAL_FRACTION of the steps, with each episode weighted by its length."""
    is_final = points[:, STEP] >= (1 - FINAL_FRACTION) * points[:, STEP].max()
    return float(np.average(points[is_final, VALUE], weights=_compute_weights(points)[is_final]))


def _compute_weights(points: np.ndarray) -> np.ndarray:
    return np.maximum(np.diff(points[:, STEP], prepend=0), 1)


def _resample_curve(points: np.ndarray, axis: int, x: np.ndarray) -> np.ndarray:
    """At each `x`, the weighted mean of the samples in the bin that ends there, or else the latest earlier sample."""
    edges = np.append(x[0] - np.diff(x[:2]).sum(), x)
    stops = np.searchsorted(points[:, axis], edges[1:], side="right")
    starts = np.minimum(np.searchsorted(points[:, axis], edges[:-1], side="right"), stops - 1)
    weights, values = _compute_weights(points), points[:, VALUE]
    return np.array([np.average(values[i:j], weights=weights[i:j]) for i, j in zip(starts, stops, strict=True)])


def _drop_empty_bins(band: Band, sample_x: np.ndarray) -> Band:
    """Keep the points whose bin has a sample. A loss that is repeated through a gap would look like convergence."""
    indices = np.union1d(0, np.searchsorted(band.x, sample_x[sample_x <= band.x[-1]]))
    series = (np.take(values, indices).tolist() for values in (band.x, band.mean, band.low, band.high))
    return Band(band.label, band.count, *series)


def _round_within(values: np.ndarray, limits: np.ndarray, digits: int) -> list[float]:
    return np.clip([float(f"{value:.{digits}g}") for value in values], limits.min(), limits.max()).tolist()


def group_runs_by_settings(
    runs: list[RunDirectory], get_defaults: DefaultsGetter = lambda manifest: {}, get_note: NoteGetter = lambda run: ""
) -> dict[str, list[RunDirectory]]:
    """By label, runs that differ in seed alone. A fork, an edited run or a repeated seed is its own group."""
    groups: dict[tuple[str, int], list[RunDirectory]] = defaultdict(list)
    repeats: Counter[tuple[str, int]] = Counter()
    for run in runs:
        manifest = run.manifest
        settings = get_defaults(manifest) | manifest.settings | dict.fromkeys(REPETITION_SETTINGS)
        # A maze that was generated follows from the settings and the seed.
        inputs = manifest.inputs | {"title": None} | ({"maze": None} if manifest.inputs.get("generated") else {})
        is_separate = manifest.parent or EditLog(run.edits_path).edits
        key = str(run.path) if is_separate else json.dumps([manifest.kind, settings, inputs], sort_keys=True)
        repeats[key, manifest.settings["seed"]] += 1
        groups[key, repeats[key, manifest.settings["seed"]]].append(run)
    labels = label_runs([group[0] for group in groups.values()], get_defaults, get_note)
    return dict(zip(labels, groups.values(), strict=True))


class RunComparison:
    """The metrics of some runs, read once."""

    def __init__(
        self,
        runs: list[RunDirectory],
        get_defaults: DefaultsGetter = lambda manifest: {},
        get_note: NoteGetter = lambda run: "",
    ) -> None:
        self.groups = group_runs_by_settings(runs, get_defaults, get_note)
        self._saved_steps = {run.path: run.last_checkpoint_step for run in runs}
        self._curves = {run.path: read_curves(run.metrics_path) for run in runs}
        self.metric_names = sorted({name for curves in self._curves.values() for name in curves})

    def build_chart(self, name: str, axis: int) -> Chart:
        bands = []
        for label, group in self.groups.items():
            if runs := [run for run in group if name in self._curves[run.path]]:
                curves = [self._curves[run.path][name].get_points() for run in runs]
                ends = [self._find_end(run, name, axis) for run in runs]
                band = compute_band(label, curves, axis, ends=ends)
                if band.x[-1] < TRUNCATION_FRACTION * max(ends):
                    band = replace(band, label=f"{label}, up to its shortest run")
                if not name.startswith(EPISODE_PREFIX):
                    band = _drop_empty_bins(band, np.concatenate(curves)[:, axis])
                bands.append(band)
        return Chart("", AXIS_LABELS[axis], name.replace("/", " "), bands)

    def estimate_final_values(self, name: str) -> list[Estimate]:
        """For each band of `build_chart`, the interquartile mean of its runs' final values of the metric `name`."""
        groups = ([self._curves[run.path].get(name) for run in group] for group in self.groups.values())
        values = ([compute_final_value(curve.get_points()) for curve in curves if curve] for curves in groups)
        return [estimate_interquartile_mean(each) for each in values if each]

    def _find_end(self, run: RunDirectory, name: str, axis: int) -> float:
        """The last episode's result holds while the next is in progress. Other metrics end at their last sample."""
        curves = self._curves[run.path]
        if not name.startswith(EPISODE_PREFIX):
            return float(curves[name].get_points()[-1, axis])
        last_samples = (curve.get_points()[-1, axis] for curve in curves.values())
        return float(max(self._saved_steps[run.path] * (axis == STEP), *last_samples))
