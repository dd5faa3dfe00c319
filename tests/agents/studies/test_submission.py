import json

import pytest

from agents import api
from agents.dreamer.settings import ArcSettings
from agents.studies.arc.jobs import ComputeBudget, PredictionJob
from agents.studies.arc.submission import Submission
from agents.studies.worker_pool import WorkerPool
from main import main

pytestmark = pytest.mark.usefixtures("in_process")

TASK = {"train": [{"input": [[1]], "output": [[2]]}], "test": [{"input": [[3]]}, {"input": [[4]]}]}
FIRST_ATTEMPTS, SECOND_ATTEMPTS = [[[5]], [[6]]], [[[7]], [[8]]]


@pytest.fixture
def challenges_file(tmp_path):
    (file := tmp_path / "challenges.json").write_text(json.dumps(dict.fromkeys(("a", "b"), TASK)))
    return file


@pytest.fixture
def output_file(tmp_path):
    return tmp_path / "out" / "submission.json"


@pytest.fixture
def trained_tasks(monkeypatch):
    """Replaces training with fixed attempts, and records each job's task."""
    tasks = []

    def work(job, directory):
        tasks.append(job.task)
        if job.task.id == "broken":
            raise MemoryError
        return [{"predictions": FIRST_ATTEMPTS, "second_predictions": SECOND_ATTEMPTS}]

    monkeypatch.setattr(PredictionJob, "work", work)
    return tasks


def test_predict_command_writes_two_attempts_for_each_test_input(tmp_path, output_file, capsys):
    (file := tmp_path / "one.json").write_text(json.dumps(TASK))
    flags = ["--steps", "1", "--agent", "actor-critic", "--actions", "small", "--out", str(output_file), "--json"]
    assert main(["arc", "predict", str(file), *flags]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["task_count"], result["solved_count"]) == (1, None)
    attempts = json.loads(output_file.read_text())["one"]
    assert [list(pair) for pair in attempts] == [["attempt_1", "attempt_2"]] * 2
    assert all(pair["attempt_1"] == pair["attempt_2"] for pair in attempts)


def test_solved_count_accepts_either_attempt_for_each_test_input(challenges_file, output_file, trained_tasks):
    challenges_file.with_name("solutions.json").write_text(json.dumps({"a": [[[5]], [[8]]], "b": [[[5]], [[9]]]}))
    assert api.predict_arc(challenges_file, output_file=output_file)["solved_count"] == 1


def test_jobs_receive_no_test_outputs(challenges_file, output_file, trained_tasks):
    challenges_file.with_name("solutions.json").write_text(json.dumps({"a": FIRST_ATTEMPTS}))
    api.predict_arc(challenges_file, output_file=output_file)
    assert [task.test_outputs for task in trained_tasks] == [(None, None)] * 2


def test_failed_task_gets_its_inputs_as_attempts(challenges_file, output_file, trained_tasks, capsys):
    challenges_file.write_text(json.dumps({"broken": TASK, "a": TASK}))
    assert main(["arc", "predict", str(challenges_file), "--out", str(output_file)]) == 1
    submission = json.loads(output_file.read_text())
    assert submission["broken"][1] == {"attempt_1": [[4]], "attempt_2": [[4]]}
    assert submission["a"][1] == {"attempt_1": [[6]], "attempt_2": [[8]]}
    assert "broken failed: MemoryError" in capsys.readouterr().err


def test_stopped_submission_keeps_old_file_and_resumes(challenges_file, output_file, trained_tasks):
    output_file.parent.mkdir()
    output_file.write_text("{}")
    submission = Submission(challenges_file, output_file, ArcSettings(), ComputeBudget(1))
    pool = WorkerPool(progress_callback=lambda progress: progress.completed_count and pool.stop_event.set())
    assert (submission.run(pool), output_file.read_text()) == (None, "{}")
    assert submission.run(WorkerPool())["task_count"] == 2
    assert [task.id for task in trained_tasks] == ["a", "b"]


def test_changed_budget_runs_jobs_again(challenges_file, output_file, trained_tasks):
    for seconds in (1, 2):
        api.predict_arc(challenges_file, output_file=output_file, seconds=seconds)
    assert len(trained_tasks) == 4


@pytest.mark.parametrize(
    ("name", "message"), [("challenges.json", "input file"), ("solutions.json", "input file"), (".", "is a directory")]
)
def test_predict_rejects_output_file_before_training(challenges_file, trained_tasks, name, message):
    challenges_file.with_name("solutions.json").write_text("{}")
    with pytest.raises(api.InputError, match=message):
        api.predict_arc(challenges_file, output_file=challenges_file.parent / name)
    assert not trained_tasks
