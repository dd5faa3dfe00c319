"""The gallery's task collections and their search keywords. They are built in the background."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agents.dreamer.solved_tasks import hash_demonstrations
from agents.studies.arc.result_rows import parse_rows_from_csv
from agents.studies.arc.results import ROWS_FILE_NAME, find_bundled_studies
from engine.arc.cli_choices import Dataset, Split
from engine.arc.library import list_tasks
from engine.arc.palette import COLOR_NAMES
from engine.arc.task_sets import load_task_set
from engine.arc.tasks import Task
from engine.runs.gil_scheduler import yield_gil

BUNDLED_COLLECTIONS: dict[str, tuple[Dataset, Split]] = {
    "ARC-AGI-1 training": ("arc-agi-1", "train"),
    "ARC-AGI-1 evaluation": ("arc-agi-1", "eval"),
    "ARC-AGI-2 training": ("arc-agi-2", "train"),
    "ARC-AGI-2 evaluation": ("arc-agi-2", "eval"),
}
DEFAULT_COLLECTION_TITLE = next(iter(BUNDLED_COLLECTIONS))


class TaskEntry(NamedTuple):
    task: Task
    fingerprint: int
    # Whether DreamerV3 got the test right in the bundled study; None if the study does not include the task.
    is_solved_in_study: bool | None
    # Grid sizes, such as 3x3, and color names.
    keywords: frozenset[str]

    def matches_query(self, query: str) -> bool:
        terms = query.casefold().replace("×", "x").split()
        return all(term in self.keywords or term in self.task.id.casefold() for term in terms)


class TaskCollection(NamedTuple):
    title: str
    entries: list[TaskEntry]


@cache
def load_study_outcomes() -> dict[str, bool]:
    """Return, by task id, whether DreamerV3 with seed 0 got the test right in the bundled study."""
    rows = parse_rows_from_csv((find_bundled_studies()[0] / ROWS_FILE_NAME).read_text("utf-8-sig"))
    return {row.task: bool(row.solved) for row in rows if (row.agent, row.seed) == ("dreamer", 0)}


@cache
def load_bundled_collection(title: str) -> TaskCollection:
    """The study's ids refer to ARC-AGI-1. A task that ARC-AGI-2 repeats may have other pairs."""
    dataset, split = BUNDLED_COLLECTIONS[title]
    return _build_collection(title, list_tasks(dataset, split), load_study_outcomes() if dataset == "arc-agi-1" else {})


def load_user_collection(path: Path) -> TaskCollection:
    path = path.resolve()
    return _build_collection(f"Yours: {path.name}", load_task_set(path), {})


def is_same_task(task: Task, other: Task | None) -> bool:
    """Compare by content, since a stored run has its own copy of its task."""
    return task is other or (other is not None and (task.id, task.to_json()) == (other.id, other.to_json()))


def get_collection_for_task(task: Task, current_collection: TaskCollection) -> TaskCollection:
    """Return `current_collection` or the default one if it contains `task`, otherwise a single-task collection."""
    task_key = task.id, hash_demonstrations(task)
    for collection in (current_collection, load_bundled_collection(DEFAULT_COLLECTION_TITLE)):
        if any((entry.task.id, entry.fingerprint) == task_key for entry in collection.entries):
            return collection
    return _build_collection(f"From a run: {task.id}", [task], {})


def _build_collection(title: str, tasks: list[Task], study_outcomes: dict[str, bool]) -> TaskCollection:
    return TaskCollection(
        title,
        [
            TaskEntry(task, hash_demonstrations(task), study_outcomes.get(task.id), _extract_keywords(task))
            for task in tasks
        ],
    )


def _extract_keywords(task: Task) -> frozenset[str]:
    yield_gil()
    grids = [grid for pair in task.demonstrations for grid in pair]
    colors = np.bincount(np.concatenate(grids, axis=None)).nonzero()[0]
    return frozenset([*("{}x{}".format(*grid.shape) for grid in grids), *(COLOR_NAMES[color] for color in colors)])
