"""Damaged checkpoints, and the limit on their number."""

import numpy as np

from engine.runs import checkpoints
from engine.runs.runner import Runner
from tests.engine.runs.counting_learner import CountingLearner, reopen_run


def test_checkpoint_with_flipped_bit_is_skipped_or_reads_identically(run):
    Runner(run, CountingLearner()).run(10)
    original = run.checkpoints.get_path(10).read_bytes()
    totals = set()
    for index, byte in enumerate(original):
        run.checkpoints.get_path(10).write_bytes(
            original[:index] + bytes([byte ^ 1 << index % 8]) + original[index + 1 :]
        )
        totals.add(Runner(run, CountingLearner()).learner.total)
    assert totals == {0, 10}


def test_files_left_by_crash_do_not_displace_valid_checkpoints(run, monkeypatch):
    monkeypatch.setattr(checkpoints, "MAX_FILES", 3)
    Runner(run, CountingLearner()).run(10)
    for path in (
        run.checkpoints.get_path(30),
        run.checkpoints.get_path(40),
        run.checkpoints.path / "50.npz.part",
    ):
        path.write_text("partial")
    reopen_run(run).run(20)
    assert reopen_run(run).resumed_from_step == 20
    assert list(run.checkpoints.path.glob("*.part")) == []


def test_checkpoint_is_never_unpickled(run):
    run.checkpoints.path.mkdir()
    np.savez(run.checkpoints.get_path(5), outline=np.array([{"step": 5}], object))
    assert run.checkpoints.load_latest() is None


def test_pruning_keeps_first_and_last_two_checkpoints(run, monkeypatch):
    monkeypatch.setattr(checkpoints, "MAX_FILES", 6)
    runner = Runner(run, CountingLearner())
    for step in range(100, 2100, 100):
        runner.run(step)
    steps = run.checkpoints.list_steps()
    assert (len(steps), steps[0], steps[-2:]) == (6, 100, [1900, 2000])
