"""The result of a run, as the command line and the Python API report it."""

from math import inf

from engine.runs.learner import Json
from engine.runs.runner import Runner


def compute_run_result(runner: Runner, target_step: float | None = None, allow_cached: bool = False) -> Json:
    """Return the learner's result with the keys common to all runs.

    An unfinished run short of `target_step`, by default its own budget, counts as interrupted. With `allow_cached`, the
    expensive metrics of an interrupted run may be approximate.
    """
    manifest = runner.run_directory.manifest
    target_step = target_step or manifest.budget or (inf if manifest.seconds else 0)
    is_interrupted = runner.learner.step_count < target_step and not runner.is_done()
    return runner.learner.compute_result(allow_cached=allow_cached and is_interrupted) | {
        "kind": manifest.kind,
        "seconds": round(runner.seconds, 3),
        "interrupted": is_interrupted,
        "run": str(runner.run_directory.path),
    }
