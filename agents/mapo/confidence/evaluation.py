"""Evaluation on development questions, to which the confidence model is fitted."""

from collections.abc import Iterator, Sequence

import numpy as np

from agents.mapo.confidence.calibration import (
    PRIOR_WEIGHTS,
    ConfidenceModel,
    compute_log_odds,
    extract_confidence_features,
)
from agents.mapo.confidence.checks import find_low_confidence_reasons
from agents.mapo.data.corpus import Corpus
from agents.mapo.data.question_sets import get_source_name
from agents.mapo.models.encoder_decoder import NeuralSymbolicMachine
from agents.mapo.models.parser import ParseResult, parse_examples
from engine.runs.learner import Json, State

EVALUATION_BATCH_SIZE = 32


def parse_corpus(
    networks: Sequence[NeuralSymbolicMachine], corpus: Corpus, indices: Sequence[int], beam_width: int
) -> Iterator[ParseResult]:
    for start in range(0, len(indices), EVALUATION_BATCH_SIZE):
        yield from parse_examples(
            networks, [corpus[index] for index in indices[start : start + EVALUATION_BATCH_SIZE]], beam_width
        )


class Evaluation:
    """The latest result for each question. Training does not depend on it."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        # 1 correct, 0 incorrect, -1 not evaluated yet.
        self._correctness = np.full(len(corpus), -1, np.int8)
        # The probability of the predicted answer, or 0 if it fails a confidence check.
        self._probabilities = np.zeros(len(corpus))
        self._features = np.zeros((len(corpus), len(PRIOR_WEIGHTS)))
        self.predicted_programs: dict[str, str] = {}

    def evaluate_questions(
        self, networks: Sequence[NeuralSymbolicMachine], indices: Sequence[int], beam_width: int
    ) -> None:
        for index, parsed in zip(indices, parse_corpus(networks, self.corpus, indices, beam_width), strict=True):
            question = self.corpus.questions[index]
            self._correctness[index] = self._probabilities[index] = self._features[index] = 0
            for best in parsed.candidates[:1]:
                self._correctness[index] = question.target.accepts_prediction(best.answer)
                self._probabilities[index] = 0 if find_low_confidence_reasons(parsed) else best.answer_probability
                self._features[index] = extract_confidence_features(parsed)
                self.predicted_programs[question.id] = parsed.example.problem.format_program(best.program)

    @property
    def evaluated_count(self) -> int:
        return int((self._correctness >= 0).sum())

    @property
    def accuracy(self) -> float | None:
        return float((self._correctness == 1).sum() / self.evaluated_count) if self.evaluated_count else None

    def compute_metrics(self) -> Json:
        model = ConfidenceModel.from_evaluation(self.get_state())
        is_confident = (model.compute_confidence(self._features) >= model.threshold) & (self._probabilities > 0)
        metrics = self._summarize_questions(is_confident, self._correctness >= 0) | model.to_metadata()
        sources = np.array([get_source_name(question) for question in self.corpus.questions])
        if len(names := np.unique(sources[self._correctness >= 0]).tolist()) > 1:
            metrics["sources"] = {
                name: self._summarize_questions(is_confident, (self._correctness >= 0) & (sources == name))
                for name in names
            }
        return metrics

    def _summarize_questions(self, is_confident: np.ndarray, is_selected: np.ndarray) -> Json:
        marks, confident_marks = self._correctness[is_selected], self._correctness[is_selected & is_confident]
        return {
            "dev_accuracy": float(marks.mean()) if len(marks) else None,
            "dev_questions": len(marks),
            "confident_share": len(confident_marks) / max(1, len(marks)),
            "confident_accuracy": float(confident_marks.mean()) if len(confident_marks) else None,
        }

    def get_state(self) -> State:
        is_analytic = np.array([question.expected is not None for question in self.corpus.questions], bool)
        state = {"marks": self._correctness, "sureness": self._probabilities}
        return state | {"features": self._features, "analytic": is_analytic}

    def set_state(self, state: State) -> None:
        """A `state` from a version with other bundled questions is ignored."""
        if len(state["marks"]) == len(self.corpus):
            self._correctness, self._probabilities = state["marks"].copy(), state["sureness"].copy()
            self._features[:, 0], self._features[:, 1] = 1, compute_log_odds(self._probabilities)
            self._features = state.get("features", self._features).copy()
