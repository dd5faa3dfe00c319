import numpy as np
import pytest

from agents.mapo.confidence.calibration import (
    PRIOR_WEIGHTS,
    UNREACHABLE_THRESHOLD,
    ConfidenceModel,
    compute_confidence_threshold,
)


def test_threshold_reaches_target_precision():
    rng = np.random.default_rng(0)
    confidence = rng.random(3000)
    correctness = (rng.random(3000) < confidence).astype(np.int8)
    threshold = compute_confidence_threshold({"marks": correctness, "sureness": confidence})
    assert 0.8 < correctness[confidence >= threshold].mean() < 0.84


def test_threshold_is_unreachable_with_too_few_questions():
    assert compute_confidence_threshold({"marks": np.ones(3), "sureness": np.full(3, 0.9)}) == UNREACHABLE_THRESHOLD


def create_evaluation_state(is_analytic):
    """An answer's true log odds are half of what the parser reports, less 2 if it leaves an entity unused."""
    rng = np.random.default_rng(0)
    features = np.zeros((4000, len(PRIOR_WEIGHTS)))
    features[:, 0], features[:, 1] = 1, rng.normal(3, 4, 4000)
    unused = features[:, list(PRIOR_WEIGHTS).index("unused_entity")] = rng.random(4000) < 0.3
    marks = rng.random(4000) < 1 / (1 + np.exp(2 * unused - features[:, 1] / 2))
    return {"marks": marks, "sureness": np.ones(4000), "features": features, "analytic": np.full(4000, is_analytic)}


def test_confidence_model_recovers_the_true_weights():
    weights = ConfidenceModel.from_evaluation(create_evaluation_state(False)).weights
    assert (weights["answer_log_odds"], weights["unused_entity"]) == pytest.approx((0.5, -2), rel=0.15)


def test_analytic_questions_set_a_threshold_with_95_percent_precision():
    model = ConfidenceModel.from_evaluation(state := create_evaluation_state(True))
    assert 0.95 < state["marks"][model.compute_confidence(state["features"]) >= model.threshold].mean() < 0.97
