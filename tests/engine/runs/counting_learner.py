"""A learner that only counts, and runs of it."""

import numpy as np

from engine.errors import InputError
from engine.runs.learner import MetricSample
from engine.runs.run_directory import MAX_DEMO_RUNS, Manifest, RunDirectory, clear_old_demos
from engine.runs.runner import Runner


class CountingLearner:
    """Adds `stride` to `total` at each step. An edit sets `stride`."""

    episode_count = 0

    def __init__(self, failing_step=None):
        self.step_count, self.total, self.stride, self._failing_step = 0, 0, 1, failing_step

    def step(self):
        self.step_count += 1
        if self.step_count == self._failing_step:
            raise FloatingPointError("the loss became nan")
        self.total += self.stride
        return [MetricSample("total", self.total)]

    def validate_edit(self, edit):
        if edit["stride"] < 0:
            raise InputError("negative stride")
        return "stride"

    def apply_edit(self, edit):
        self.stride = edit["stride"]

    def create_snapshot(self, allow_cached=False):
        return self.total

    def get_state(self):
        return {"counts": np.array([self.step_count, self.total, self.stride])}

    def set_state(self, state):
        self.step_count, self.total, self.stride = state["counts"].tolist()


def create_manifest(**fields):
    return Manifest("counter", "a count", {"seed": 0}, {}, **fields)


def reopen_run(run, **options):
    return Runner(RunDirectory.open_existing(run.path), CountingLearner(**options))


def train_demo(day=1):
    manifest = create_manifest(demo=True, created=f"2027-01-{day:02}T00:00+00:00")
    runner = Runner(RunDirectory.create_new(manifest), CountingLearner())
    for step in (5, 10):
        runner.run(step)
    return runner


def clear_after_newer_demos():
    for index in range(MAX_DEMO_RUNS):
        train_demo(day=10 + index)
    clear_old_demos()
