"""ARC tasks, and their JSON files."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from engine.errors import InputError
from engine.runs.learner import Json

MAX_SIDE = 30
COLOR_COUNT = 10
MAX_PAIRS = 20
MAX_FILES = 5_000
# Twice the largest task, however it is indented.
MAX_BYTES = 4_000_000

# Rows of colors, as int8.
Grid = np.ndarray


class Pair(NamedTuple):
    input: Grid
    output: Grid


@dataclass(frozen=True, eq=False)
class Task:
    id: str
    demonstrations: tuple[Pair, ...]
    test_inputs: tuple[Grid, ...]
    # None for each output that the task does not include.
    test_outputs: tuple[Grid | None, ...]

    def remove_test_outputs(self) -> Self:
        return replace(self, test_outputs=(None,) * len(self.test_inputs))

    def validate_predictions(self, predictions: Sequence[Grid]) -> bool | None:
        """Return whether every prediction equals its test output, or None if a test output is unknown."""
        known_outputs = [output for output in self.test_outputs if output is not None]
        if len(known_outputs) < len(self.test_outputs):
            return None
        return all(map(np.array_equal, predictions, known_outputs, strict=True))

    def to_json(self) -> Json:
        def serialize_pairs(grids: Any) -> list[Json]:
            return [
                {"input": input_grid.tolist()} | ({} if output_grid is None else {"output": output_grid.tolist()})
                for input_grid, output_grid in grids
            ]

        return {
            "train": serialize_pairs(self.demonstrations),
            "test": serialize_pairs(zip(self.test_inputs, self.test_outputs, strict=True)),
        }


def parse_task(task_id: str, data: Any) -> Task:
    """Parse ARC's JSON format. An error message gives the JSON path, with zero-based indices."""
    train, test = _parse_pairs(data, "train"), _parse_pairs(data, "test")
    return Task(
        task_id,
        tuple(
            Pair(_parse_member_grid(pair, json_path, "input"), _parse_member_grid(pair, json_path, "output"))
            for json_path, pair in train
        ),
        tuple(_parse_member_grid(pair, json_path, "input") for json_path, pair in test),
        tuple(
            None if pair.get("output") is None else _parse_member_grid(pair, json_path, "output")
            for json_path, pair in test
        ),
    )


def read_task(path: Path) -> Task:
    if not path.is_file():
        raise InputError(
            f"{path} is a directory. Specify one task file in it." if path.is_dir() else f"No file {path}."
        )
    data = read_json(path, MAX_BYTES, "one ARC task")
    with prefix_errors(path):
        if is_challenges_data(data):
            raise InputError("the file holds a set of tasks by id. Open it by itself, or pass it to `arc predict`.")
        return parse_task(path.stem, data)


def read_json(path: Path, max_bytes: int, content_name: str) -> Any:
    """Parse the file at `path`. `content_name` describes what it should hold, for the error about `max_bytes`."""
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path} is over {max_bytes // 10**6} MB, too large to be {content_name}.")
    try:
        return parse_json(path.read_bytes())
    except json.JSONDecodeError as error:
        found = repr(error.doc[error.pos :][:20]) if error.doc[error.pos :] else "the end of the file"
        raise InputError(f"{path} is not JSON: {error}, at {found}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}.") from error


def parse_json(content: bytes) -> Any:
    """A Python call for each JSON object lets the interpreter switch threads, so the window stays responsive."""
    return json.loads(content, object_hook=lambda json_object: json_object)


def is_challenges_data(data: Any) -> bool:
    """Return whether `data` maps task ids to tasks, as Kaggle's challenges files do."""
    return (
        isinstance(data, dict)
        and not isinstance(data.get("train"), list)
        and any(isinstance(value, dict) and "train" in value for value in data.values())
    )


@contextmanager
def prefix_errors(prefix: object) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{prefix}: {error}") from error


def read_task_directory(path: Path) -> list[Task]:
    """Read every task file under `path`, sorted by path. Files that share a name use their relative paths as ids."""
    candidates = (file for file in path.rglob("*.[jJ][sS][oO][nN]") if not _is_hidden(file.relative_to(path)))
    files = sorted(islice(candidates, MAX_FILES + 1))
    if not files:
        raise InputError(f"{path} contains no .json files." if path.is_dir() else f"No directory {path}.")
    if len(files) > MAX_FILES:
        raise InputError(f"{path} contains more than {MAX_FILES:,} .json files. Choose a directory with fewer tasks.")
    stems = Counter(file.stem for file in files)
    return [
        replace(read_task(file), id=file.stem if stems[file.stem] == 1 else file.relative_to(path).as_posix())
        for file in files
    ]


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def _get_member(parent: Any, json_path: str, key: str) -> Any:
    if not isinstance(parent, dict):
        raise InputError(f'{json_path} must be an object with the key "{key}".')
    if key not in parent:
        raise InputError(f'{json_path} has no key "{key}".')
    return parent[key]


def _validate_list(value: Any, json_path: str, item_name: str, max_length: int) -> list[Any]:
    if not isinstance(value, list):
        raise InputError(f"{json_path} must be a list of {item_name}.")
    if not 1 <= len(value) <= max_length:
        raise InputError(f"{json_path} has {len(value):,} {item_name}, and must have 1 to {max_length}.")
    return value


def _parse_pairs(data: Any, key: str) -> list[tuple[str, Any]]:
    pairs = _validate_list(_get_member(data, "the task", key), key, "pairs", MAX_PAIRS)
    return [(f"{key}[{index}]", pair) for index, pair in enumerate(pairs)]


def _parse_member_grid(pair: Any, json_path: str, key: str) -> Grid:
    return parse_grid(_get_member(pair, json_path, key), f"{json_path}.{key}")


def parse_grid(data: Any, json_path: str) -> Grid:
    rows = _validate_list(data, json_path, "rows", MAX_SIDE)
    for row_index, row in enumerate(rows):
        if len(_validate_list(row, f"{json_path}[{row_index}]", "cells", MAX_SIDE)) != len(rows[0]):
            raise InputError(
                f"{json_path} is ragged: row {row_index} has {len(row)} cells, and row 0 has {len(rows[0])}."
            )
        for column_index, cell in enumerate(row):
            if isinstance(cell, bool) or cell not in range(COLOR_COUNT):
                raise InputError(
                    f"{json_path}[{row_index}][{column_index}] is {json.dumps(cell):.20}, and a cell must be 0 to 9."
                )
    grid = np.array(rows, np.int8)
    grid.flags.writeable = False
    return grid
