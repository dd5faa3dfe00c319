"""Finds the tasks that count as solved in the gallery, which excludes any run that had a hint on a test input."""

from contextlib import suppress

from agents.dreamer.manifests import RUN_KIND
from agents.dreamer.solved_tasks import find_solved_task_hashes, has_test_hint
from engine.data_directory import get_runs_directory
from engine.errors import InputError
from engine.runs.run_directory import find_runs


def find_hashes_solved_without_test_hints() -> set[int]:
    run_paths = []
    for run in find_runs([get_runs_directory()]):
        with suppress(InputError, OSError):
            if run.manifest.kind == RUN_KIND and not has_test_hint(run):
                run_paths.append(run.path)
    return find_solved_task_hashes(run_paths)
