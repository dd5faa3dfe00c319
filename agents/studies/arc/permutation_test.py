"""The permutation test that the ARC studies share."""

from collections.abc import Callable

import numpy as np

PERMUTATION_COUNT = 999


def run_permutation_test(compute_statistic: Callable[[np.ndarray], float], labels: np.ndarray) -> float:
    """Return the p-value of a statistic of `labels` that is larger the more they agree with the data."""
    rng, observed = np.random.default_rng(0), compute_statistic(labels)
    exceeding_count = sum(compute_statistic(rng.permutation(labels)) >= observed for _ in range(PERMUTATION_COUNT))
    return (1 + exceeding_count) / (1 + PERMUTATION_COUNT)
