"""Loads the default learner while the user is still choosing a task, which shortens the time to a first prediction."""

from functools import cache
from threading import Lock

from agents.catalogue import build_learner
from agents.dreamer.manifests import build_manifest
from agents.dreamer.settings import ArcSettings
from agents.torch_loading import load_torch
from engine.arc.tasks import parse_task

WARM_UP_TASK_JSON = {
    "train": [{"input": [[1, 0], [0, 0]], "output": [[2, 0], [0, 0]]}],
    "test": [{"input": [[0, 0], [0, 1]]}],
}
# Enough for the search to find a hypothesis, and for a round of training on it.
MAX_WARM_UP_STEPS = 10

_warm_up_lock = Lock()


def warm_up_learner() -> None:
    """Import the learner and load its compiled kernels, once per process. Nothing is saved."""
    with _warm_up_lock:
        _train_first_round()


def wait_for_warm_up() -> None:
    """Call before building a learner, so that two threads do not import the same modules."""
    with _warm_up_lock:
        return


@cache
def _train_first_round() -> None:
    load_torch()
    learner = build_learner(build_manifest(ArcSettings(device="cpu"), parse_task("warm-up", WARM_UP_TASK_JSON)))
    for _ in range(MAX_WARM_UP_STEPS):
        if learner.step():
            return
