"""Finds the tasks that stored runs have solved. It reads only their metrics, and builds no learner."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from agents.dreamer.hints import Hint
from agents.dreamer.manifests import RUN_KIND, parse_manifest_task
from engine.arc.tasks import Task
from engine.errors import InputError
from engine.runs.edit_log import EditLog
from engine.runs.metrics import VALUE, Curve, read_curves
from engine.runs.run_directory import RunDirectory, find_runs

RETURN_METRIC, SOLVED_METRIC = "greedy/return", "greedy/demonstrations_solved"


def hash_demonstrations(task: Task) -> int:
    """Identify `task` by content, since a user's file may have another task's name. Valid within one process."""
    return hash(tuple((grid.shape, grid.tobytes()) for pair in task.demonstrations for grid in pair))


def is_solved_in_metrics(curves: Mapping[str, Curve], task: Task) -> bool:
    curve = curves.get(SOLVED_METRIC)
    return bool(curve and curve.get_points()[:, VALUE].max(initial=0) >= len(task.demonstrations))


def has_test_hint(run: RunDirectory) -> bool:
    """Whether `run` was ever given a hint on a test input, even one that has been undone."""
    if not (edits := EditLog(run.edits_path).edits):
        return False
    task = parse_manifest_task(run.manifest)
    return any(Hint.from_json(recorded.edit, task).is_on_test_input(task) for recorded in edits)


def find_solved_task_hashes(directories: Iterable[Path]) -> set[int]:
    """Return the hashes of the tasks whose demonstrations were all solved by a run in `directories`."""
    task_hashes: set[int] = set()
    for run in find_runs(directories):
        with suppress(InputError, OSError):
            if run.manifest.kind == RUN_KIND:
                task_hashes.update(_read_solved_hashes(run.path, run.last_checkpoint_step))
    return task_hashes


@lru_cache(4096)
def _read_solved_hashes(path: Path, checkpoint_step: int) -> tuple[int, ...]:
    """`checkpoint_step` is part of the cache key, so that a run is read again after further training."""
    run = RunDirectory.open_existing(path)
    task = parse_manifest_task(run.manifest)
    return (hash_demonstrations(task),) if is_solved_in_metrics(read_curves(run.metrics_path), task) else ()
