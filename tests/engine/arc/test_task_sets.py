import json
import re
from pathlib import Path

import numpy as np
import pytest

from engine.arc.task_sets import load_task_set
from engine.arc.tasks import read_task
from engine.errors import InputError
from tests.arc_factories import write_tasks

TASK = {"train": [{"input": [[1]], "output": [[2]]}], "test": [{"input": [[3]]}, {"input": [[4]]}]}


def write_json(path, data, encoding="utf-8"):
    path.write_text(json.dumps(data), encoding)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_load_task_set_reads_challenges_in_file_order(tmp_path, encoding):
    tasks = load_task_set(write_json(tmp_path / "set.json", {"train": TASK, "b": TASK, "a": TASK}, encoding))
    assert [(task.id, task.to_json()) for task in tasks] == [("train", TASK), ("b", TASK), ("a", TASK)]


def test_load_task_set_takes_test_outputs_from_solutions_file(tmp_path):
    write_json(tmp_path / "my_solutions.json", {"a": [[[5]], [[6, 7]]]})
    solved, unknown = load_task_set(write_json(tmp_path / "my_challenges.json", {"a": TASK, "b": TASK}))
    assert [grid.tolist() for grid in solved.test_outputs] == [[[5]], [[6, 7]]]
    assert unknown.test_outputs == (None, None)


@pytest.mark.parametrize(
    ("second_task", "solutions", "message"),
    [
        ({"train": TASK["train"]}, {}, 'challenges.json: task b: the task has no key "test"'),
        (TASK, [], "solutions.json: the solutions must be an object"),
        (TASK, {"b": [[[1]]]}, "solutions.json: b must be a list with one grid for each test input (2)"),
        (TASK, {"b": [[[1]], [[12]]]}, "solutions.json: b[1][0][0] is 12"),
    ],
)
def test_load_task_set_names_file_and_task_of_error(tmp_path, second_task, solutions, message):
    write_json(tmp_path / "solutions.json", solutions)
    with pytest.raises(InputError, match=re.escape(message)):
        load_task_set(write_json(tmp_path / "challenges.json", {"a": TASK, "b": second_task}))


def test_load_task_set_reads_task_file_and_directory(tmp_path):
    write_tasks(tmp_path / "tasks", {"a": np.fliplr, "b": np.flipud})
    assert [task.id for task in load_task_set(tmp_path / "tasks")] == ["a", "b"]
    assert [task.id for task in load_task_set(tmp_path / "tasks" / "b.json")] == ["b"]


def test_load_task_set_resolves_bundled_set():
    assert len(load_task_set(Path("arc-agi-1/train"))) == 400


def test_load_task_set_lists_bundled_sets_for_unknown_name():
    with pytest.raises(InputError, match="arc-agi-2/eval"):
        load_task_set(Path("arc-agi-3/train"))


def test_read_task_identifies_challenges_file(tmp_path):
    with pytest.raises(InputError, match="holds a set of tasks"):
        read_task(write_json(tmp_path / "set.json", {"a": TASK}))
