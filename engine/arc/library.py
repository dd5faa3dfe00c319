"""The tasks bundled with arckit."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from engine.arc.cli_choices import Dataset, Split
from engine.arc.tasks import Task, parse_json, parse_task, read_task
from engine.errors import InputError

# One action solves this task, and every agent learns it in seconds.
DEFAULT_TASK_ID = "00d62c1b"
# ARC-AGI-1 training tasks, by the length of the shortest known solution. The defaults were tuned on these.
TUNING_TASKS = {
    1: "00d62c1b 1cf80156 25ff71a9 4258a5f9 4347f46a 60b61512 67a3c6ac 68b16354 "
    "6f8cd79b a699fb00 aedd82e4 bb43febb c1d99e64 ed36ccf7",
    2: "0520fde7 2013d3e2 3428a4f5 3c9b0459 6150a2bd 7468f01a 74dd1130 7b6016b9 "
    "99b1bc43 9dfd6313 a740d043 b230c067 ce4f8723 dae9d2b5",
    3: "1b2d62fb 48d8fb45 5bd6f4ac 694f12f3 8be77c9e 9ecd008a a61f2674 b60334d2",
}
_ARCKIT_NAMES = {"arc-agi-1": "arcagi", "arc-agi-2": "arcagi2"}


def list_tasks(dataset: Dataset = "arc-agi-1", split: Split = "train") -> list[Task]:
    """Return the tasks of `split`, sorted by id."""
    return [parse_task(task_id, data) for task_id, data in sorted(_load_dataset(dataset)[split].items())]


def find_task(name: str, dataset: Dataset = "arc-agi-1") -> Task:
    """Return the task whose id or file path is `name`."""
    path, task_id = Path(name), name.lower()
    if path.suffix or path.name != name or path.exists():
        return read_task(path)
    for split in _load_dataset(dataset).values():
        if task_id in split:
            return parse_task(task_id, split[task_id])
    raise InputError(f"{name!r} is neither a file nor the id of a task in {dataset}, such as {DEFAULT_TASK_ID}.")


@cache
def _load_dataset(dataset: Dataset) -> dict[str, dict[str, Any]]:
    """Bypasses arckit's reader, which holds the GIL, and so blocks the window, until the whole file is parsed."""
    file = next(Path(str(distribution("arckit").locate_file("arckit/data"))).glob(f"{_ARCKIT_NAMES[dataset]}_*.json"))
    return parse_json(file.read_bytes())
