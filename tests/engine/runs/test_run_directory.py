"""Creating, locking, opening and deleting run directories."""

import json

import pytest

from engine.errors import InputError
from engine.runs.run_directory import MAX_DEMO_RUNS, RunDirectory, clear_old_demos, find_runs
from engine.runs.runner import Runner
from tests.engine.runs.counting_learner import CountingLearner, create_manifest, reopen_run


def test_locked_run_rejects_second_writer(run):
    with pytest.raises(InputError, match="in use"):
        reopen_run(run).run(1)


def test_create_new_rejects_existing_run(run):
    with pytest.raises(InputError, match="already holds a run"):
        RunDirectory.create_new(create_manifest(), run.path)


def test_create_new_rejects_nonempty_directory(run):
    with pytest.raises(InputError, match="not an empty directory"):
        RunDirectory.create_new(create_manifest(), run.path.parent)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "Upgrade"),
        ({"created": "once"}, "damaged"),
        ({"settings": 1}, "damaged"),
        ({"budget": "9"}, "numbers"),
    ],
)
def test_invalid_manifest_is_rejected_and_not_listed(run, change, message):
    file = run.path / "run.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(InputError, match=message):
        RunDirectory.open_existing(run.path)
    assert find_runs([run.path]) == []


def test_clear_old_demos_keeps_renamed_edited_and_locked_runs(home):
    runs = [
        RunDirectory.create_new(create_manifest(demo=n > 0, created=f"2027-01-{n + 1:02}T00:00+00:00"))
        for n in range(9)
    ]
    runs[1].set_name("mine")
    edited = Runner(runs[2], CountingLearner())
    edited.submit_edit({"stride": 2})
    edited.run(1)
    # runs[3] is still open elsewhere.
    for run in runs[4:]:
        run.release_lock()
    clear_old_demos()
    assert {run.path for run in find_runs([home])} == {run.path for run in runs[:4] + runs[-MAX_DEMO_RUNS:]}
