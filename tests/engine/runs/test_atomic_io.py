"""Training while another program has a run's files open, under simulated Windows sharing rules."""

import errno
import io
import os
from pathlib import Path

import pytest

from engine.runs.atomic_io import FileInUseError, write_text_atomic
from engine.runs.edit_log import EditLog
from engine.runs.export import read_metrics_csv
from engine.runs.metrics import STEP, read_curves
from engine.runs.run_directory import RunDirectory
from engine.runs.runner import Runner
from tests.engine.runs.counting_learner import (
    CountingLearner,
    clear_after_newer_demos,
    create_manifest,
    reopen_run,
    train_demo,
)


class MockReader:
    """Files that match `patterns` cannot be renamed, replaced or deleted; with `denies_write`, nor opened to write."""

    def __init__(self):
        self.patterns, self.denies_write = [], False

    def check_access(self, *paths):
        for path in map(Path, paths):
            if path.exists() and any(map(path.match, self.patterns)):
                raise PermissionError(errno.EACCES, "The file is being used by another process", str(path))


@pytest.fixture(params=[False, True], ids=["shares write", "denies write"])
def reader(request, monkeypatch):
    reader = MockReader()
    reader.denies_write = request.param

    def patch_function(module, name, select_paths):
        original = getattr(module, name)

        def call_checked(*arguments, **options):
            reader.check_access(*select_paths(*arguments))
            return original(*arguments, **options)

        monkeypatch.setattr(module, name, call_checked)

    patch_function(os, "replace", lambda *paths: paths)
    patch_function(os, "unlink", lambda *paths: paths)
    patch_function(os, "truncate", lambda path, _: [path] * reader.denies_write)
    patch_function(io, "open", lambda path, mode="r", *_: [path] * (reader.denies_write and mode not in ("r", "rb")))
    monkeypatch.setattr("engine.runs.atomic_io.sleep", lambda seconds: None)
    monkeypatch.setattr("engine.runs.checkpoints.MAX_FILES", 3)
    return reader


@pytest.fixture
def runner(tmp_path):
    runner = Runner(RunDirectory.create_new(create_manifest(), tmp_path / "run"), CountingLearner())
    runner.run(10)
    return runner


def list_metric_steps(run):
    return read_curves(run.metrics_path)["total"].get_points()[:, STEP].tolist()


def test_open_checkpoints_are_pruned_after_release(reader, runner):
    reader.patterns = ["*.npz"]
    for step in range(20, 70, 10):
        runner.run(step)
    assert runner.run_directory.checkpoints.list_steps() == [10, 20, 30, 40, 50, 60]
    reader.patterns = []
    runner.run(70)
    assert len(runner.run_directory.checkpoints.list_steps()) == 3


def test_edit_at_step_of_open_checkpoint_survives_resume(reader, runner):
    reader.patterns = ["*.npz"]
    runner.submit_edit({"stride": 2})
    runner.request_stop()
    runner.run()
    (resumed := reopen_run(runner.run_directory)).run(20)
    assert resumed.learner.total == 30


def test_checkpoint_is_saved_while_scanner_holds_temporary_file(reader, runner):
    reader.patterns = ["*.part"]
    runner.run(20)
    assert reopen_run(runner.run_directory).learner.step_count == 20


def test_open_logs_lose_no_line(reader, runner):
    run = runner.run_directory
    runner.submit_edit({"stride": 2})
    runner.run(15)
    reader.patterns = ["*.csv", "*.jsonl"]
    runner.submit_edit({"stride": 3})
    runner.run(20)
    reopen_run(run).run(30)
    assert list_metric_steps(run) == list(range(1, 31))
    assert [edit.edit["stride"] for edit in EditLog(run.edits_path).edits] == [2, 3]


def test_overflow_is_merged_after_release(reader, runner):
    run, reader.patterns = runner.run_directory, ["*.csv"]
    runner.run(20)
    reader.patterns = []
    runner.run(30)
    assert list_metric_steps(run) == list(range(1, 31))
    assert (run.metrics_path.read_text(), list(run.path.glob("*.overflow"))) == (read_metrics_csv(run), [])


def test_change_to_open_manifest_is_saved(reader, runner):
    reader.patterns = ["run.json"]
    runner.run_directory.acquire_lock()
    runner.run_directory.update_manifest(budget=20)
    runner.run(runner.run_directory.manifest.budget)
    reader.patterns = []
    runner.run(30)
    assert RunDirectory.open_existing(runner.run_directory.path).manifest.budget == 20


def test_write_to_locked_file_names_cause(reader, tmp_path):
    write_text_atomic(path := tmp_path / "export.csv", "old")
    reader.patterns, reader.denies_write = ["export.csv"], True
    with pytest.raises(FileInUseError, match="open in another program"):
        write_text_atomic(path, "new")
    assert path.read_text() == "old"


def test_demo_with_open_file_is_deleted_after_release(reader):
    run, reader.patterns = train_demo().run_directory, ["metrics.csv"]
    reader.denies_write = False
    clear_after_newer_demos()
    assert RunDirectory.open_existing(run.path).manifest == run.manifest
    reader.patterns = []
    clear_after_newer_demos()
    assert not run.path.exists()
