"""Training, submissions and search baselines on ARC tasks."""

import os
from typing import Any, get_args

from agents.api.runs import train_from_manifest
from agents.dreamer.settings import STUDY_TIME_BUDGET_SECONDS, ArcSettings
from agents.keyword_arguments import PathArgument, parse_count, parse_limits, parse_path, parse_settings, require_choice
from agents.stored_run import Run
from engine.arc.cli_choices import (
    BASELINES,
    DEFAULT_SEARCH_LENGTH,
    DEFAULT_SEARCH_STEPS,
    MAX_SEARCH_LENGTH,
    ActionSetName,
    Dataset,
)
from engine.runs.learner import Json
lazy from agents.dreamer import manifests as arc_manifests
lazy from agents.studies.arc.jobs import ComputeBudget
lazy from agents.studies.arc.submission import Submission
lazy from agents.studies.cli import run_submission
lazy from agents.studies.worker_pool import WorkerPool
lazy from engine.arc.baselines import run_baseline
lazy from engine.arc.library import find_task


def train_arc(
    task: PathArgument,
    *,
    dataset: Dataset = "arc-agi-1",
    steps: int | None = None,
    seconds: float | None = None,
    output_directory: PathArgument | None = None,
    **settings: Any,
) -> Run:
    """Train on the demonstrations of `task`, an id in `dataset` or a JSON file, and predict its test outputs."""
    require_choice("dataset", dataset, get_args(Dataset))
    manifest = arc_manifests.build_manifest_from_flags(
        parse_settings(settings, ArcSettings), _parse_task_name(task), dataset, *parse_limits(steps, seconds)
    )
    return train_from_manifest(manifest, output_directory)


def predict_arc(
    tasks: PathArgument,
    *,
    output_file: PathArgument = "submission.json",
    steps: int | None = None,
    seconds: float | None = None,
    jobs: int | None = None,
    **settings: Any,
) -> Json:
    """Train on each of `tasks`, and write two attempts for each test input to `output_file`, in Kaggle's format.

    `tasks` is a challenges file, a task file, a directory or a bundled set. `steps` and `seconds` limit each task, and
    `jobs` is the number of processes. After a KeyboardInterrupt, the same call resumes.
    """
    step_budget, time_budget = parse_limits(steps, seconds)
    submission = Submission(
        parse_path(tasks),
        parse_path(output_file),
        ArcSettings.from_values(**parse_settings(settings, ArcSettings)),
        ComputeBudget(time_budget or (None if step_budget else STUDY_TIME_BUDGET_SECONDS), step_budget),
    )
    if (result := run_submission(submission, WorkerPool(None if jobs is None else parse_count("jobs", jobs)))) is None:
        raise KeyboardInterrupt
    return result


def search_arc(
    task: PathArgument,
    *,
    dataset: Dataset = "arc-agi-1",
    method: str = "breadth-first",
    actions: ActionSetName = "large",
    length: int = DEFAULT_SEARCH_LENGTH,
    steps: int = DEFAULT_SEARCH_STEPS,
    seed: int = 0,
) -> Json:
    """Run a search baseline on `task`, for solutions of at most `length` actions. It creates no run."""
    require_choice("dataset", dataset, get_args(Dataset))
    require_choice("method", method, BASELINES)
    require_choice("actions", actions, get_args(ActionSetName))
    require_choice("length", length, range(1, MAX_SEARCH_LENGTH + 1))
    step_budget = parse_count("steps", steps)
    return run_baseline(find_task(_parse_task_name(task), dataset), method, step_budget, actions, int(length), seed)


def _parse_task_name(task: PathArgument) -> str:
    return os.path.expanduser(task)  # noqa: PTH111 (pathlib would reduce the file "./abc" to the id "abc")
