"""Shared by the benchmarks: held-out maze seeds, and a report of measurements and their targets."""

import sys
from dataclasses import dataclass
from time import perf_counter

from agents.catalogue import build_learner
from agents.gats.manifests import build_manifest_from_flags
from agents.studies.maze_study import is_solved

# Development used seeds below 100, and the studies use 100 upwards.
SEEDS = range(1000, 1010)


@dataclass
class TimedLearner:
    """A learner and the time spent building and training it, excluding evaluation."""

    learner: object
    seconds: float

    @classmethod
    def create_untrained(cls, env=None, **settings):
        import agents.gats.learner  # noqa: F401  (importing torch is start-up, not training)

        manifest, start_time = build_manifest_from_flags(settings, None, env, 1), perf_counter()
        learner = build_learner(manifest, trusted=True)
        return cls(learner, perf_counter() - start_time)

    def train_to(self, step):
        start_time = perf_counter()
        while self.learner.step_count < step:
            self.learner.step()
        self.seconds += perf_counter() - start_time
        return self.learner.compute_result()

    def train_until_solved(self, interval_steps, max_steps):
        while self.learner.step_count < max_steps:
            if is_solved(self.train_to(self.learner.step_count + interval_steps)):
                return True
        return False


class BenchmarkReport:
    def __init__(self):
        self._missed = 0

    def add_measurement(self, name, value):
        print(f"{name:<58} {value}", flush=True)

    def check_target(self, name, value, target, met):
        self._missed += not met
        self.add_measurement(name, f"{value:<24} target {target:<18} {'met' if met else 'MISSED'}")

    def exit_with_status(self):
        sys.exit(1 if self._missed else 0)
