"""A baseline without an agent: rules over cell features, fitted to the demonstrations' outputs and applied directly."""

from collections.abc import Collection

import numpy as np

from engine.arc.cells.evidence import to_evidence
from engine.arc.cells.hypothesis_search import Candidate, HypothesisSearch
from engine.arc.cells.observer import Observer
from engine.arc.cells.rules import Hypothesis
from engine.arc.cli_choices import DEFAULT_SEARCH_STATE_COUNT, PRIOR_DESCRIPTIONS, PriorName
from engine.arc.results import summarize_attempts
from engine.arc.tasks import Task
from engine.runs.learner import Json


def fit_rules(
    task: Task, priors: Collection[PriorName] = PRIOR_DESCRIPTIONS, state_count: int = DEFAULT_SEARCH_STATE_COUNT
) -> Json:
    """Return a result with the keys of an agent's. Its `steps` are ticks of the search."""
    inputs, outputs = zip(*task.demonstrations, strict=True)
    observer = Observer((*inputs, *task.test_inputs), [output.shape for output in outputs], priors)
    evidence = [*map(to_evidence, outputs), *[None] * len(task.test_inputs)]
    search = HypothesisSearch(observer, evidence, len(task.test_inputs))
    tick_count = sum(1 for _ in search.iterate_work(state_count))
    candidates = search.rank_candidates()[:2] or [Candidate(Hypothesis(), observer.inputs, 0, 1)]
    correct_count = sum(map(np.array_equal, candidates[0].grids, outputs, strict=False))
    attempts = [candidate.grids[len(outputs) :] for candidate in candidates]
    sentences = candidates[0].hypothesis.list_sentences()
    result = summarize_attempts(task, "cells", correct_count, sentences, attempts, task.validate_predictions)
    return result | {"steps": tick_count}
