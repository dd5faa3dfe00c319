"""The runner, with a learner that only counts."""

import errno
import os
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from math import inf

import pytest

from engine.errors import TrainingError
from engine.runs import metrics
from engine.runs import runner as runner_module
from engine.runs.edit_log import EditLog
from engine.runs.metrics import STEP, VALUE, read_curves
from engine.runs.runner import Runner
from tests.engine.runs.counting_learner import (
    CountingLearner,
    reopen_run,
)

# Only a failing test waits this long.
TIMEOUT_SECONDS = 60


def raise_disk_full(descriptor):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.fixture
def paused_runner(run):
    """A runner that executes commands on a background thread."""
    runner = Runner(run, CountingLearner())
    runner.set_paused()
    with ThreadPoolExecutor() as executor:
        completion = executor.submit(runner.run)
        yield runner
        runner.request_stop()
        completion.result()


def test_submit_edit_resolves_once_edit_is_logged(run, paused_runner):
    paused_runner.step_once()
    recorded_edit = paused_runner.submit_edit({"stride": 10}).result(TIMEOUT_SECONDS)
    assert (recorded_edit.step, EditLog(run.edits_path).edits) == (1, (recorded_edit,))


def test_submit_edit_does_not_log_rejected_edit(run, paused_runner):
    assert str(paused_runner.submit_edit({"stride": -1}).exception(TIMEOUT_SECONDS)) == "negative stride"
    assert EditLog(run.edits_path).edits == ()


@pytest.mark.parametrize(("time_fraction", "is_cached"), [(inf, False), (1e-12, True)])
def test_throttled_run_caches_snapshots_beyond_their_time_fraction(run, monkeypatch, time_fraction, is_cached):
    monkeypatch.setattr(runner_module, "MAX_SNAPSHOT_TIME_FRACTION", time_fraction)
    runner = Runner(run, CountingLearner())
    runner.set_speed(1)
    for stride in (2, 3):
        runner.submit_edit({"stride": stride})
    runner.request_stop()
    runner.run()
    assert runner.get_latest_view().allow_cached is is_cached


def test_request_stop_saves_result_of_queued_commands(run):
    runner = Runner(run, CountingLearner())
    runner.step_once()
    runner.submit_edit({"stride": 10})
    runner.step_once()
    runner.request_stop()
    runner.run()
    assert reopen_run(run).learner.total == 11


def test_request_save_writes_checkpoint_and_logs_no_edit(run, paused_runner):
    paused_runner.step_once()
    assert paused_runner.request_save().result(TIMEOUT_SECONDS) == 1
    assert (run.checkpoints.list_steps(), EditLog(run.edits_path).edits) == ([1], ())


def test_request_save_fails_if_disk_is_full(run, monkeypatch):
    runner = Runner(run, CountingLearner())
    runner.step_once()
    future = runner.request_save()
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(TrainingError):
        runner.run(5)
    assert "No space left" in str(future.exception(0))


def test_latest_progress_is_published_without_view_request(run, paused_runner):
    assert paused_runner.latest_progress == (0, False)
    paused_runner.clock = count(step=2).__next__
    run.update_manifest(seconds=1)
    paused_runner.step_once()
    paused_runner.request_save().result(TIMEOUT_SECONDS)
    assert paused_runner.latest_progress == (1, True)


def test_resume_after_error_replays_edit_made_after_last_checkpoint(run):
    Runner(run, CountingLearner()).run(10)
    failing_runner = reopen_run(run, failing_step=15)
    failing_runner.step_once()
    failing_runner.submit_edit({"stride": 100})
    with pytest.raises(
        TrainingError, match=r"step 15: the loss became nan \(FloatingPointError in counting_learner.* from step 10"
    ):
        failing_runner.run(20)
    resumed = reopen_run(run)
    resumed.run(20)
    assert (resumed.resumed_from_step, resumed.learner.total) == (10, 11 + 900)
    assert read_curves(run.metrics_path)["total"].get_points()[:, STEP].tolist() == list(range(1, 21))


def test_resume_recovers_from_truncated_checkpoint_and_logs(run):
    Runner(run, CountingLearner()).run(10)
    reopen_run(run).run(20)
    os.truncate(run.checkpoints.get_path(20), 100)
    for path in (run.metrics_path, run.edits_path):
        with path.open("a") as file:
            file.write('{"half a li')
    resumed = reopen_run(run)
    resumed.run(30)
    assert resumed.resumed_from_step == 10
    assert read_curves(run.metrics_path)["total"].get_points()[:, VALUE].tolist() == list(range(1, 31))


@pytest.mark.parametrize("step_seconds", [0.1, 1.9, 3.9, 7])
@pytest.mark.parametrize("large_bytes", [0, 10**9])
def test_at_most_ten_seconds_of_training_are_unsaved(run, monkeypatch, step_seconds, large_bytes):
    """The mock clock advances only with steps and checkpoint writes."""
    learner, save, saved_steps, unsaved_seconds = CountingLearner(), run.checkpoints.save_state, [0], []

    def save_slowly(state):
        unsaved_seconds.append((state["step"] - saved_steps[-1]) * step_seconds + 1.5)
        saved_steps.append(state["step"])
        return save(state)

    monkeypatch.setattr(runner_module, "LARGE_CHECKPOINT_BYTES", large_bytes)
    monkeypatch.setattr(
        runner_module, "perf_counter", lambda: learner.step_count * step_seconds + 1.5 * len(saved_steps)
    )
    monkeypatch.setattr(run.checkpoints, "save_state", save_slowly)
    Runner(run, learner).run(int(60 / step_seconds))
    assert 2 < max(unsaved_seconds) <= 10


def test_learner_os_error_is_not_reported_as_save_error(run):
    learner = CountingLearner()
    learner.step = (run.path / "level.txt").read_text
    with pytest.raises(TrainingError, match=r"Training stopped at step 0: .*level\.txt"):
        Runner(run, learner).run(1)


def test_full_disk_is_reported_and_keeps_last_checkpoint(run, monkeypatch):
    Runner(run, CountingLearner()).run(10)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raise_disk_full)
        runner = reopen_run(run)
        future = runner.submit_edit({"stride": 5})
        with pytest.raises(TrainingError, match=r"Cannot save .* No space left"):
            runner.run(20)
    assert isinstance(future.exception(), OSError)
    resumed = reopen_run(run)
    resumed.run(20)
    assert (resumed.resumed_from_step, resumed.learner.total) == (10, 20)


def test_metrics_of_long_run_are_downsampled(run, monkeypatch):
    monkeypatch.setattr(metrics, "DOWNSAMPLING_INTERVAL", 10)
    Runner(run, CountingLearner()).run(2000)
    assert 10 < len(read_curves(run.metrics_path)["total"].get_points()) < 100
