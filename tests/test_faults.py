"""Fault injection for each kind of run. Each test starts from a stored run, which later versions must also open."""

import json
import os
import random
import shutil
import sys
from functools import partial

import numpy as np
import pytest
import torch

from agents.mapo.snapshot import create_watch_edit
from agents.run_lifecycle import create_playback, resume_run
from engine.arc.library import DEFAULT_TASK_ID
from engine.errors import TrainingError
from engine.runs.edit_log import EditLog
from engine.runs.run_directory import RunDirectory
from tests.maze_factories import ROOT, create_add_edit, read_run_outcome

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these tests fork and mount file systems")
if sys.platform == "linux":
    from tests.processes import (
        READ_ONLY,
        REMOUNT,
        MemoryDisk,
        run_command,
        run_in_child,
        train_and_kill,
        train_with_edits,
    )

# The step at which each run was stored, and one a little later.
STORED_STEP = {"maze": 300, "table": 40, "arc": 23_001}
TARGET_STEP = {"maze": 400, "table": 46, "arc": 27_000}
NEW_EDITS = {
    "maze": {310: create_add_edit((1, 3), "B"), 345: create_add_edit((3, 3), "C"), 380: create_add_edit((5, 3), "D")},
    "table": {41: create_watch_edit(1), 43: create_watch_edit(7)},
    "arc": {},
}
EXPECTED_RESULTS = {
    "maze": {"episodes": 16, "first_goal_step": 44, "route": [3, 3, 3, 3, 1, 1, 2, 2, 2, 2, 1, 1, 3, 3, 3, 3]},
    "table": {"buffer_coverage": 1.0, "dev_accuracy": pytest.approx(0.3, abs=0.04)},
    "arc": {"solution": ["Flip left-right: all"], "predictions": [[[1, 4, 2], [0, 3, 4]]], "solved_at_step": 23_001},
}
TRAIN_ARGUMENTS = {
    "maze": ["maze", "train", "--size", 5],
    "table": ["table", "train", "--samples", "--encoder", "tests/fixtures/encoder", "--drills", 0, "--units", 8],
    "arc": ["arc", "train", DEFAULT_TASK_ID],
}


def unpack_fixture(kind, path):
    shutil.unpack_archive(ROOT / f"tests/fixtures/{kind}.zip", path)
    return path


def read_files(path):
    return {file: file.read_bytes() for file in path.rglob("*.*")}


def assert_refused(outcome, cause, expected_status=2):
    status, message = outcome
    assert (status, message.count("\n")) == (expected_status, 1), message
    assert cause in message


@pytest.fixture(scope="module", params=STORED_STEP)
def kind(request):
    with pytest.MonkeyPatch.context() as patch:
        # The stored table run has a relative path to its encoder.
        patch.chdir(ROOT)
        yield request.param


@pytest.fixture
def run(kind, tmp_path):
    return unpack_fixture(kind, tmp_path / "run")


@pytest.fixture(scope="module")
def uninterrupted_run(kind, tmp_path_factory):
    """The directory of the stored run after uninterrupted further training, with new edits."""
    return train_with_edits(
        unpack_fixture(kind, tmp_path_factory.mktemp("uninterrupted")), TARGET_STEP[kind], NEW_EDITS[kind]
    ).run_directory.path


@pytest.fixture(scope="module")
def mount_support(tmp_path_factory):
    try:
        run_in_child(mount_disk, tmp_path_factory.mktemp("mount") / "disk")
    except PermissionError:
        pytest.skip("this system does not allow unprivileged mounts")


def mount_disk(path):
    MemoryDisk(path)


def test_export_prints_stored_metrics(run):
    assert run_command("export", run) == (0, (run / "metrics.csv").read_text())


def test_export_writes_tensorboard_events(run, tmp_path):
    assert run_command("export", run, "--tensorboard", tmp_path / "board") == (0, "")
    assert next((tmp_path / "board").iterdir()).stat().st_size > (run / "metrics.csv").stat().st_size


def test_playback_shows_stored_edits(kind, run):
    view = create_playback(RunDirectory.open_existing(run), STORED_STEP[kind]).compute_view_at(STORED_STEP[kind])
    assert [edit.label for edit in view.edits] == {"maze": ["add A"], "table": ["Watch question s-4"], "arc": []}[kind]


def test_resume_reports_stored_result(kind, run):
    result = json.loads(run_command("resume", run, "--json")[1])
    expected = EXPECTED_RESULTS[kind] | {"steps": STORED_STEP[kind], "resumed_from_step": STORED_STEP[kind]}
    assert {key: result[key] for key in expected} == expected


def test_resume_appends_to_stored_metrics(kind, run):
    old_metrics = (run / "metrics.csv").read_text()
    assert (
        json.loads(run_command("resume", run, "--steps", TARGET_STEP[kind], "--json")[1])["steps"] >= TARGET_STEP[kind]
    )
    new_metrics = run_command("export", run)[1]
    assert new_metrics[: len(old_metrics)] == old_metrics != new_metrics


def test_repeatedly_killed_run_matches_uninterrupted_run(kind, run, uninterrupted_run):
    rng = random.Random(0)
    # With no interval between checkpoints, a kill is likely to leave one partially written.
    for step, checkpoint_seconds in zip(
        sorted(rng.sample(range(STORED_STEP[kind], TARGET_STEP[kind]), 3)), (5, 0, 5), strict=True
    ):
        progress = train_and_kill(
            run, TARGET_STEP[kind], NEW_EDITS[kind], step, rng.uniform(0, 0.02), checkpoint_seconds
        )
        assert progress.last_edit_step in {0, *(edit.step for edit in EditLog(run / "edits.jsonl").edits)}
    train_with_edits(run, TARGET_STEP[kind], NEW_EDITS[kind])
    assert read_run_outcome(run) == read_run_outcome(uninterrupted_run)


def test_resume_recreates_truncated_checkpoint(kind, run, uninterrupted_run, caplog):
    shutil.copytree(uninterrupted_run, run, dirs_exist_ok=True)
    run_directory = RunDirectory.open_existing(run)
    os.truncate(
        checkpoint := run_directory.checkpoints.get_path(run_directory.last_checkpoint_step),
        checkpoint.stat().st_size // 2,
    )
    assert train_with_edits(run, TARGET_STEP[kind], {}).resumed_from_step < TARGET_STEP[kind]
    assert f"{checkpoint} is damaged" in caplog.text
    assert read_run_outcome(run) == read_run_outcome(uninterrupted_run)


def run_on_full_disk(kind, path):
    disk = MemoryDisk(path)
    run, train_arguments = (
        unpack_fixture(kind, path / "run"),
        [*TRAIN_ARGUMENTS[kind], "--steps", 1, "--out", path / "new"],
    )
    # Enough space for the logs, but not for a checkpoint.
    disk.remount_disk(free_bytes=50_000)
    outcomes = [
        run_command("resume", run, "--steps", TARGET_STEP[kind]),
        run_command("fork", run, "--step", STORED_STEP[kind], "--out", path / "new"),
    ]
    disk.remount_disk(free_bytes=0)
    outcomes += [run_command(*train_arguments), run_command("export", run, "--tensorboard", path / "board")]
    disk.remount_disk()
    RunDirectory.create_new(RunDirectory.open_existing(run).manifest, path / "new")
    train_with_edits(run, TARGET_STEP[kind], NEW_EDITS[kind])
    return outcomes, read_run_outcome(run)


def test_full_disk_is_reported_and_loses_no_data(kind, uninterrupted_run, mount_support, tmp_path):
    (resumed, *other_outcomes), final_outcome = run_in_child(run_on_full_disk, kind, tmp_path / "disk")
    assert_refused(resumed, f"No space left on device. It resumes from step {STORED_STEP[kind]:,}.", expected_status=1)
    for outcome in other_outcomes:
        assert_refused(outcome, "No space left on device")
    assert final_outcome == read_run_outcome(uninterrupted_run)


def run_on_read_only_disk(kind, path):
    disk = MemoryDisk(path)
    RunDirectory.open_existing(run := unpack_fixture(kind, path / "run")).update_manifest(demo=True)
    disk.remount_disk(flags=REMOUNT | READ_ONLY)
    rejections = [run_command("resume", run), run_command(*TRAIN_ARGUMENTS[kind], "--out", path / "new")]
    return (
        rejections,
        run_command("export", run),
        run_command("fork", run, "--step", STORED_STEP[kind], "--out", path.parent / "fork"),
    )


def test_read_only_run_can_be_exported_and_forked_but_not_trained(kind, run, mount_support, tmp_path):
    rejections, exported, forked = run_in_child(run_on_read_only_disk, kind, tmp_path / "disk")
    for outcome in rejections:
        assert_refused(outcome, ": Read-only file system.")
    assert (exported, forked[0]) == ((0, (run / "metrics.csv").read_text()), 0)
    assert read_run_outcome(tmp_path / "fork") == read_run_outcome(run)


def test_train_does_not_overwrite_existing_run(kind, run):
    before = read_files(run)
    assert_refused(run_command(*TRAIN_ARGUMENTS[kind], "--out", run), "already holds a run")
    assert read_files(run) == before


def test_resume_rejects_locked_run_without_changes(kind, run):
    before, lock_holder = read_files(run), RunDirectory.open_existing(run)
    lock_holder.acquire_lock()
    outcome = run_in_child(run_command, "resume", run, "--steps", TARGET_STEP[kind])
    lock_holder.release_lock()
    assert_refused(outcome, "in use by another window or command")
    assert read_files(run) == before


def test_newer_run_format_is_rejected_without_changes(kind, run):
    (run / "run.json").write_text('{"format": 3, "all": "new"}')
    before = read_files(run)
    for arguments in (["resume"], ["export"], ["fork", "--step", 1]):
        assert_refused(run_command(*arguments, run), "run format 3, and this version reads up to 2. Upgrade")
    assert read_files(run) == before


def read_run_format(path):
    return json.loads((path / "run.json").read_bytes())["format"]


def test_resume_without_training_keeps_format_1(kind, run):
    assert run_command("resume", run)[0] == 0
    assert read_run_format(run) == 1


def test_format_is_upgraded_before_first_checkpoint(kind, run, monkeypatch):
    runner, formats_at_save = resume_run(RunDirectory.open_existing(run)), []
    checkpoints = runner.run_directory.checkpoints
    save_state = checkpoints.save_state

    def record_format_and_save(state):
        formats_at_save.append(read_run_format(run))
        return save_state(state)

    monkeypatch.setattr(checkpoints, "save_state", record_format_and_save)
    runner.run(STORED_STEP[kind] + 1)
    assert formats_at_save == [2]


def test_fork_has_format_2_and_parent_keeps_format_1(kind, run, tmp_path):
    assert run_command("fork", run, "--step", STORED_STEP[kind], "--out", tmp_path / "fork")[0] == 0
    assert (read_run_format(run), read_run_format(tmp_path / "fork")) == (1, 2)


def test_resume_rejects_checkpoints_of_another_run(kind, run, tmp_path):
    shutil.rmtree(run / "checkpoints")
    (unpack_fixture("arc" if kind == "maze" else "maze", tmp_path / "other") / "checkpoints").rename(
        run / "checkpoints"
    )
    assert_refused(run_command("resume", run), "do not fit its run.json")


@pytest.mark.parametrize("has_more_steps", [0, 1], ids=["at the last step", "before the last step"])
def test_nan_weights_stop_training_and_are_not_saved(kind, run, has_more_steps):
    before = read_run_outcome(run)
    runner = resume_run(RunDirectory.open_existing(run))
    learner = runner.learner
    network = {
        "maze": lambda: learner.agent.layout.q_network,
        "table": lambda: learner._trainers[0].network,
        "arc": lambda: learner.trainer.agent.actor_critic,
    }[kind]()

    def step_and_corrupt_weights(step):
        samples = step()
        with torch.no_grad():
            for weight in network.parameters():
                weight.fill_(np.nan)
        return samples

    learner.step = partial(step_and_corrupt_weights, learner.step)
    with pytest.raises(TrainingError, match=rf"(nan|no longer finite) .* resumes from step {STORED_STEP[kind]:,}"):
        runner.run(TARGET_STEP[kind] if has_more_steps else STORED_STEP[kind] + 1)
    assert read_run_outcome(run)[::2] == before[::2]
