import json
import re

import numpy as np
import pytest

from engine.arc.library import DEFAULT_TASK_ID, find_task, list_tasks
from engine.arc.tasks import MAX_BYTES, read_task, read_task_directory
from engine.errors import InputError
from tests.arc_factories import create_task_data, write_tasks

PAIR = {"input": [[1]], "output": [[2]]}


def create_data_with_output(grid):
    return {"train": [PAIR, {"input": [[1]], "output": grid}], "test": [PAIR]}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (create_data_with_output([[1, 2], [3]]), "train[1].output is ragged: row 1 has 1 cells"),
        (create_data_with_output([[1, 2], [3, 10]]), "train[1].output[1][1] is 10"),
        (create_data_with_output([[-1]]), "[0][0] is -1"),
        (create_data_with_output([[1.5]]), "[0][0] is 1.5"),
        (create_data_with_output([["1"]]), '[0][0] is "1"'),
        (create_data_with_output([[True]]), "[0][0] is true"),
        (create_data_with_output([]), "train[1].output has 0 rows"),
        (create_data_with_output([[0] * 31]), "train[1].output[0] has 31 cells"),
        (create_data_with_output([1, 2]), "train[1].output[0] must be a list"),
        ({"train": [{"input": [[1]]}], "test": [PAIR]}, 'train[0] has no key "output"'),
        ({"train": [PAIR], "test": [7]}, "test[0] must be an object"),
        ({"train": [PAIR]}, 'has no key "test"'),
        ({"train": [PAIR] * 21, "test": [PAIR]}, "train has 21 pairs"),
        ([], "must be an object"),
        ('{"train": [', "not JSON: Expecting value: line 1 column 12"),
        pytest.param("[" * 100_000, "not JSON", id="deep"),
        pytest.param(" " * (MAX_BYTES + 1), "too large", id="large"),
    ],
)
def test_read_task_reports_json_path_of_error(tmp_path, data, message):
    (file := tmp_path / "bad.json").write_text(data if isinstance(data, str) else json.dumps(data))
    with pytest.raises(InputError, match=f"bad.json.*{re.escape(message)}"):
        read_task(file)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_read_task_directory_accepts_tasks_with_and_without_test_outputs(tmp_path, encoding):
    data = create_task_data(np.fliplr)
    (tmp_path / "a.json").write_text(json.dumps(data), encoding)
    del data["test"][0]["output"]
    (tmp_path / "b.json").write_text(json.dumps(data), encoding)
    known, unknown = read_task_directory(tmp_path)
    predictions = [np.fliplr(known.test_inputs[0])]
    assert (known.validate_predictions(predictions), known.validate_predictions(known.test_inputs)) == (True, False)
    assert (unknown.id, unknown.validate_predictions(predictions), unknown.to_json()) == ("b", None, data)


def test_list_tasks_defaults_to_arc_agi_1_training_split():
    ids = {task.id for task in list_tasks()}
    assert len(ids) == 400
    assert DEFAULT_TASK_ID in ids


def test_find_task_rejects_unknown_id():
    with pytest.raises(InputError, match="neither a file nor the id"):
        find_task("00000000")


def test_read_task_directory_uses_paths_as_ids_for_duplicate_names(tmp_path):
    write_tasks(tmp_path / "easy", {"same": np.sort, "other": np.sort})
    write_tasks(tmp_path / "hard", {"same": np.fliplr})
    write_tasks(tmp_path / ".ipynb_checkpoints", {"other": np.sort})
    assert [task.id for task in read_task_directory(tmp_path)] == ["other", "easy/same.json", "hard/same.json"]
