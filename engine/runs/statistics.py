"""The interquartile mean over seeds, with a bootstrap interval (Agarwal et al., 2021)."""

from collections.abc import Sequence
from math import isfinite
from typing import NamedTuple

import numpy as np

CONFIDENCE_LEVEL = 0.95
RESAMPLE_COUNT = 5000
SUMMARY_CAPTION = "the interquartile mean over seeds, with its 95% bootstrap interval"


class Estimate(NamedTuple):
    """A value is infinite if it is censored, such as the step of a goal that was never reached."""

    value: float
    # None for a single seed.
    interval: tuple[float, float] | None

    def format_text(self, number_format: str = ".3g", infinite_text: str = "never") -> str:
        numbers = self.value, *(self.interval or ())
        value, *bounds = (format_number(each, number_format) if isfinite(each) else infinite_text for each in numbers)
        return f"{value} [{', '.join(bounds)}]" if bounds else value


def format_number(value: float, number_format: str = ".3g") -> str:
    """Numbers from 1,000 are written in full, not with an exponent."""
    return format(value, ",.0f" if 999.5 <= abs(value) < 1e12 and number_format == ".3g" else number_format)


def estimate_interquartile_mean(values: Sequence[float]) -> Estimate:
    """The interval is the percentile bootstrap's. It does not depend on the order of `values`."""
    samples = np.sort(np.array(values, float))
    value = float(_compute_interquartile_means(samples))
    if len(samples) == 1:
        return Estimate(value, None)
    means = _compute_interquartile_means(np.random.default_rng(0).choice(samples, (RESAMPLE_COUNT, len(samples))))
    tail = (1 - CONFIDENCE_LEVEL) / 2
    # Interpolating between two infinite values would give NaN.
    low, high = np.quantile(means, [tail, 1 - tail], method="nearest").tolist()
    return Estimate(value, (low, high))


def _compute_interquartile_means(samples: np.ndarray) -> np.ndarray:
    """Drop a quarter of the last axis, rounded down, from each end, as `scipy.stats.trim_mean` does."""
    count = samples.shape[-1]
    return np.sort(samples)[..., count // 4 : count - count // 4].mean(-1)
