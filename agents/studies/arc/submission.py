"""Trains an agent on each task of a set, and writes its attempts in the format of Kaggle's `submission.json`."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from agents.dreamer.settings import ArcSettings
from agents.studies.arc.jobs import ComputeBudget, PredictionJob
from agents.studies.jobs import compute_digest
from agents.studies.versions import FIRST_RELEASE
from agents.studies.worker_pool import WorkerPool, lock_study_directory, run_jobs
from engine.arc.task_sets import find_solutions_file, load_task_set
from engine.arc.tasks import Task
from engine.data_directory import get_data_directory
from engine.errors import InputError
from engine.runs.atomic_io import write_text_atomic
from engine.runs.learner import Json


@dataclass(frozen=True)
class Submission:
    # A file, a directory or the name of a bundled set.
    tasks_path: Path
    output_file: Path
    settings: ArcSettings
    budget: ComputeBudget

    def run(self, pool: WorkerPool) -> Json | None:
        """Run the remaining jobs and write `output_file`. Returns None, and writes nothing, if `pool` is stopped."""
        tasks = load_task_set(self.tasks_path)
        self._validate_output_file()
        jobs = {task: PredictionJob(task.remove_test_outputs(), self.settings, self.budget) for task in tasks}
        digest = compute_digest(str(self.output_file.resolve()), code_version=FIRST_RELEASE)
        directory = get_data_directory() / "submissions" / digest
        with lock_study_directory(directory):
            failures = run_jobs(list(jobs.values()), directory / "jobs", pool)
            if pool.stop_event.is_set():
                return None
            attempts = {task: _list_attempts(task, job.load_results(directory / "jobs")) for task, job in jobs.items()}
            write_text_atomic(self.output_file, json.dumps({task.id: attempts[task] for task in tasks}))
        scored_tasks = [task for task in tasks if all(output is not None for output in task.test_outputs)]
        return {
            "file": str(self.output_file.absolute()),
            "task_count": len(tasks),
            "solved_count": sum(_is_solved(task, attempts[task]) for task in scored_tasks) if scored_tasks else None,
            "failures": {task.id: failures[job.id] for task, job in jobs.items() if job.id in failures},
        }

    def _validate_output_file(self) -> None:
        """Raise InputError if `output_file` cannot be written, would overwrite an input or would be read as a task."""
        path = self.output_file.resolve()
        if path.is_dir():
            raise InputError(f"{self.output_file} is a directory. Specify a file, such as submission.json.")
        if self.tasks_path.is_dir() and path.is_relative_to(self.tasks_path.resolve()):
            raise InputError(f"{self.output_file} is inside the task directory, where it would be read as a task.")
        input_files = (self.tasks_path, find_solutions_file(self.tasks_path))
        if path.exists() and any(file and file.exists() and path.samefile(file) for file in input_files):
            raise InputError(f"{self.output_file} is an input file, and would be overwritten. Specify another file.")
        path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(path.parent, os.W_OK):
            raise InputError(f"The directory of {self.output_file} is not writable.")


def _list_attempts(task: Task, results: list[Json] | None) -> list[Json]:
    """Return two attempts for each test input. If the job failed, so that `results` is None, they repeat the input."""
    result = results[0] if results else {"predictions": [grid.tolist() for grid in task.test_inputs]}
    pairs = zip(result["predictions"], result.get("second_predictions") or result["predictions"], strict=True)
    return [{"attempt_1": first, "attempt_2": second} for first, second in pairs]


def _is_solved(task: Task, attempts: list[Json]) -> bool:
    return all(
        any(output is not None and np.array_equal(grid, output) for grid in pair.values())
        for pair, output in zip(attempts, task.test_outputs, strict=True)
    )
