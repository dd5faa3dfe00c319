"""A logistic model of whether an answer is correct, and the threshold at which it is called confident."""

import math
from typing import NamedTuple, Self

import numpy as np

from agents.mapo.models.parser import ParseResult
from engine.runs.learner import Json, State

# Each feature's prior weight. With these alone, confidence is about the answer's probability.
PRIOR_WEIGHTS = {
    "bias": 0.0,
    "answer_log_odds": 1.0,
    "margin": 0.0,
    "disagreement": 0.0,
    "log_coverage": 0.0,
    "unused_entity": -3.0,
    "unused_header": -2.0,
    "unnamed_column": 0.0,
    "candidate_link": 0.0,
    "expression_count": 0.0,
    "zero_answer": 0.0,
}
PRIOR_PRECISION, NEWTON_STEP_COUNT = 2.0, 50
MAX_LOG_ODDS = 7.0
# The precision of confident answers must exceed the target by a margin, so that it holds on new questions.
TARGET_PRECISION, ANALYTIC_TARGET_PRECISION, PRECISION_MARGIN_STANDARD_ERRORS = 0.8, 0.95, 1.5
# Development questions can all be answered, unlike users' questions, so their threshold may be too low.
MIN_ANALYTIC_THRESHOLD = 0.8
# More than any probability.
UNREACHABLE_THRESHOLD = 2.0


def compute_log_odds(probability: np.ndarray | float) -> np.ndarray:
    minimum = 1 / (1 + math.exp(MAX_LOG_ODDS))
    clipped = np.clip(probability, minimum, 1 - minimum)
    return np.log(clipped / (1 - clipped))


def extract_confidence_features(parse: ParseResult) -> np.ndarray:
    """Return the features that PRIOR_WEIGHTS names, for the first candidate of `parse`."""
    problem, best = parse.example.problem, parse.candidates[0]
    rivals = (other.answer_probability for other in parse.candidates if other.answer_index != best.answer_index)
    operands = [*call.operands for call in best.program]
    used_words = 0
    for operand in operands:
        used_words |= problem.get_operand_word_mask(operand)
    unused_headers = (
        link.fraction == 1 and not link.word_mask & (used_words | problem.title_word_mask)
        for link in problem.header_links
    )
    links = [problem.entities[index].coded_link for call in best.program if (index := call.entity_index) is not None]
    features = {
        "bias": 1,
        "answer_log_odds": compute_log_odds(best.answer_probability),
        "margin": best.answer_probability - next(rivals, 0),
        "disagreement": math.log1p(best.disagreement),
        "log_coverage": -math.sqrt(-sum(math.log(max(1e-3, 1 - value)) for value in parse.unaccounted_probabilities)),
        "unused_entity": bool(problem.find_unused_entities(used_words)),
        "unused_header": any(unused_headers),
        "unnamed_column": any(
            not problem.header_word_masks[problem.table_index.columns[index].index]
            for call in best.program
            if not call.function.is_filter or call.function.is_comparison
            for index in call.column_indices
        ),
        "candidate_link": max([0, *(1 - link.strength for link in links if link)]),
        "expression_count": len(best.program) / 4,
        "zero_answer": best.answer == [0],
    }
    return np.array([features[name] for name in PRIOR_WEIGHTS], float)


def _compute_sigmoid(logits: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(logits / 2)) / 2


class ConfidenceModel(NamedTuple):
    weights: dict[str, float]
    # An answer is confident if it has at least this confidence and passes the checks.
    threshold: float

    @classmethod
    def from_metadata(cls, metadata: Json) -> Self:
        """A model of format 1 or 2 has a threshold only."""
        weights = metadata.get("confidence_weights", PRIOR_WEIGHTS)
        return cls({name: float(weights[name]) for name in PRIOR_WEIGHTS}, float(metadata["threshold"]))

    @classmethod
    def from_evaluation(cls, state: State) -> Self:
        """Fit a model to the state of an `Evaluation`. Analytic questions, if it has any, set the threshold."""
        if "features" not in state:
            return cls(PRIOR_WEIGHTS, compute_confidence_threshold(state))
        is_eligible, is_analytic = state["sureness"] > 0, state["analytic"]
        # The two kinds of question have equal weight in all.
        kinds = is_analytic[is_eligible].astype(int)
        counts = np.bincount(kinds, minlength=2)
        sample_weights = counts[counts > 0].min(initial=len(kinds)) / counts[kinds]
        weights = _fit_logistic_weights(state["features"][is_eligible], state["marks"][is_eligible], sample_weights)
        model = cls(dict(zip(PRIOR_WEIGHTS, weights.tolist(), strict=True)), UNREACHABLE_THRESHOLD)
        confidence = model.compute_confidence(state["features"]) * (is_eligible & (is_analytic == is_analytic.any()))
        target = ANALYTIC_TARGET_PRECISION if is_analytic.any() else TARGET_PRECISION
        threshold = compute_confidence_threshold(state | {"sureness": confidence}, target)
        return model._replace(threshold=max(threshold, MIN_ANALYTIC_THRESHOLD * bool(is_analytic.any())))

    def compute_confidence(self, features: np.ndarray) -> np.ndarray:
        return _compute_sigmoid(features @ np.array(list(self.weights.values())))

    def to_metadata(self) -> Json:
        return {"threshold": self.threshold, "confidence_weights": self.weights}


def _fit_logistic_weights(features: np.ndarray, labels: np.ndarray, sample_weights: np.ndarray) -> np.ndarray:
    """Return the maximum a posteriori weights under a normal prior around PRIOR_WEIGHTS."""
    prior = np.array(list(PRIOR_WEIGHTS.values()))
    weights = np.zeros(len(prior))
    for _ in range(NEWTON_STEP_COUNT):
        probabilities = _compute_sigmoid(features @ weights)
        gradient = features.T @ (sample_weights * (probabilities - labels)) + PRIOR_PRECISION * (weights - prior)
        hessian = features.T * (sample_weights * probabilities * (1 - probabilities)) @ features
        # Half steps converge from any start that occurs here, where whole ones can oscillate.
        weights -= np.linalg.solve(hessian + PRIOR_PRECISION * np.eye(len(prior)), gradient) / 2
    return weights


def compute_confidence_threshold(state: State, target_precision: float = TARGET_PRECISION) -> float:
    """Return the minimum "sureness" in `state` at which its "marks" reach `target_precision`."""
    order = np.argsort(-state["sureness"], kind="stable")[: np.count_nonzero(state["sureness"])]
    counts = np.arange(1, len(order) + 1)
    standard_errors = np.sqrt(target_precision * (1 - target_precision) / counts)
    required_precision = target_precision + PRECISION_MARGIN_STANDARD_ERRORS * standard_errors
    passing_indices = np.flatnonzero((state["marks"][order] == 1).cumsum() / counts >= required_precision)
    return float(state["sureness"][order[passing_indices[-1]]]) if len(passing_indices) else UNREACHABLE_THRESHOLD
