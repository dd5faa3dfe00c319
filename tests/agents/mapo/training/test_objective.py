import math

import numpy as np
import pytest

from agents.mapo.settings import TableSettings
from agents.mapo.training import objective


@pytest.mark.parametrize(("buffer_probability", "inside", "outside"), [(0.6, 0.6, 0.4), (0.001, 0.1, 0.9)])
def test_mapo_weighs_the_buffer_by_its_clipped_probability(buffer_probability, inside, outside):
    settings = TableSettings(spurious_discount=0.0, inside_samples=1000, min_buffer_weight=0.1)
    policy = np.log([0.75 * buffer_probability, 0.25 * buffer_probability, 0.01])
    weights = objective.compute_mapo_weights(policy, np.zeros(3), 2, settings, np.random.default_rng(0))
    assert (weights[:2].sum(), weights[2]) == pytest.approx((inside, outside))
    assert weights[0] / inside == pytest.approx(0.75, abs=0.05)


def test_spurious_program_gets_a_lower_weight():
    weights = objective.compute_marginal_likelihood_weights(
        np.full(2, math.log(0.1)), np.array([1.0, -4.0]), TableSettings()
    )
    assert weights[0] > 10 * weights[1]
