"""Sets of ARC tasks: Kaggle's single-file challenges, and the resolution of a set's name or path."""

from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, get_args

from engine.arc.cli_choices import Dataset, Split
from engine.arc.library import list_tasks
from engine.arc.tasks import (
    MAX_FILES,
    Task,
    is_challenges_data,
    parse_grid,
    parse_task,
    prefix_errors,
    read_json,
    read_task_directory,
)
from engine.errors import InputError

BUNDLED_SETS: dict[str, tuple[Dataset, Split]] = {
    f"{dataset}/{split}": (dataset, split) for dataset, split in product(get_args(Dataset), get_args(Split))
}
# ARC-AGI-2's 1,000 training tasks take about 60 MB when they are indented.
MAX_SET_BYTES = 200_000_000


def is_bundled_set(path: Path) -> bool:
    """Return whether `path` is the name of a bundled set, and not of an existing file or directory."""
    return path.as_posix() in BUNDLED_SETS and not path.exists()


def load_task_set(path: Path) -> list[Task]:
    """Return the tasks of a challenges file, a task file, a directory or a bundled set such as `arc-agi-1/train`."""
    if is_bundled_set(path):
        return list_tasks(*BUNDLED_SETS[path.as_posix()])
    if path.is_dir():
        return read_task_directory(path)
    if not path.exists():
        raise InputError(f"No directory or file {path}. The bundled sets are {', '.join(BUNDLED_SETS)}.")
    data = read_json(path, MAX_SET_BYTES, "a set of ARC tasks")
    with prefix_errors(path):
        if not is_challenges_data(data):
            return [parse_task(path.stem, data)]
        tasks = _parse_challenges(data)
    if not (solutions_path := find_solutions_file(path)):
        return tasks
    solutions = read_json(solutions_path, MAX_SET_BYTES, "a set of ARC solutions")
    with prefix_errors(solutions_path):
        if not isinstance(solutions, dict):
            raise InputError("the solutions must be an object that maps task ids to lists of grids.")
        return [_add_test_outputs(task, solutions[task.id]) if task.id in solutions else task for task in tasks]


def find_solutions_file(challenges_path: Path) -> Path | None:
    """Return the file beside `challenges_path` that has "solutions" for "challenges" in its name, if it exists."""
    prefix, word, suffix = challenges_path.name.rpartition("challenges")
    path = challenges_path.parent / f"{prefix}solutions{suffix}"
    return path if word and path.is_file() else None


def _parse_challenges(data: dict[str, Any]) -> list[Task]:
    if len(data) > MAX_FILES:
        raise InputError(f"the file has {len(data):,} tasks, and the limit is {MAX_FILES:,}.")
    tasks = []
    for task_id, task_data in data.items():
        with prefix_errors(f"task {task_id}"):
            tasks.append(parse_task(task_id, task_data))
    return tasks


def _add_test_outputs(task: Task, grids: Any) -> Task:
    if not isinstance(grids, list) or len(grids) != len(task.test_inputs):
        raise InputError(f"{task.id} must be a list with one grid for each test input ({len(task.test_inputs)}).")
    return replace(
        task, test_outputs=tuple(parse_grid(rows, f"{task.id}[{index}]") for index, rows in enumerate(grids))
    )
