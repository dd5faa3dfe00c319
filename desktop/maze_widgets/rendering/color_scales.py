"""How visit counts and state values map to a board's colors. It needs neither Qt nor a display."""

from typing import NamedTuple

import numpy as np

MIN_TOP_VISIT_COUNT = 8
# A range of values below this is noise, as before the goal has been found.
MIN_VALUE_RANGE = 0.02
# The intensity of the least visited cell, approximately. The most visited has 1.
MIN_VISIT_INTENSITY = 0.3
# The opacity at intensity 1 outside a maze, where the board's image must stay visible.
IMAGE_OVERLAY_OPACITY = 112 / 255


class ValueRange(NamedTuple):
    low: float
    high: float


def compute_top_visit_count(visit_counts: np.ndarray) -> int:
    return max(int(visit_counts.max()), MIN_TOP_VISIT_COUNT)


def compute_visit_intensities(visit_counts: np.ndarray, top_count: int) -> np.ndarray:
    """Return 0 for an unvisited cell, and otherwise a value that is logarithmic in the count and 1 at `top_count`."""
    fractions = np.log1p(visit_counts) / np.log1p(top_count)
    return np.where(visit_counts > 0, MIN_VISIT_INTENSITY + (1 - MIN_VISIT_INTENSITY) * fractions, 0)


def compute_value_range(state_values: np.ndarray) -> ValueRange | None:
    """Return the values that get the theme's `low_value` and `high_value`, or None if every value is NaN."""
    values = state_values[~np.isnan(state_values)]
    if not len(values):
        return None
    return ValueRange(float(values.min()), float(max(values.max(), values.min() + MIN_VALUE_RANGE)))
