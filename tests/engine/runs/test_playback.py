"""Replay of a stored run."""

from engine.runs.playback import Playback
from engine.runs.runner import Runner
from tests.engine.runs.counting_learner import CountingLearner, reopen_run


def test_playback_reaches_any_step_without_writing(run):
    Runner(run, CountingLearner()).run(10)
    runner = reopen_run(run)
    runner.step_once()
    runner.submit_edit({"stride": 100})
    runner.run(20)
    files = {path: path.read_bytes() for path in run.path.rglob("*.*")}
    playback = Playback(run, CountingLearner, 20)
    assert [playback.compute_view_at(step).snapshot for step in (20, 3, 13, 0, 22)] == [911, 3, 211, 0, 1111]
    assert files == {path: path.read_bytes() for path in run.path.rglob("*.*")}


class BatchLearner(CountingLearner):
    """Each call of `step` adds ten steps, as an ARC round adds many."""

    def step(self):
        return [sample for _ in range(10) for sample in CountingLearner.step(self)]


def test_playback_shows_the_first_state_at_or_after_a_skipped_step(run):
    Runner(run, BatchLearner()).run(30)
    playback = Playback(run, BatchLearner, 30)
    assert [playback.compute_view_at(step).step_count for step in (29, 21, 20, 1, 0, 11)] == [30, 30, 20, 10, 0, 20]
