"""A new kind of learner, added by the steps in docs/architecture.md and no others."""

import csv
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

import main
from agents import api
from agents.catalogue import KINDS, LearnerKind, get_default_settings
from agents.commands.arguments import add_command, add_count_flag, add_setting_flags, get_setting_values
from agents.commands.output import train_and_print
from agents.studies.jobs import RunJob
from agents.studies.worker_pool import WorkerPool, run_jobs
from engine.runs.comparison import RunComparison
from engine.runs.learner import MetricSample, NoEditsMixin
from engine.runs.metrics import STEP
from engine.runs.run_directory import Manifest, find_runs
from engine.settings import Settings, declare_setting


@dataclass(frozen=True)
class WalkSettings(Settings):
    drift: float = declare_setting(0.0, "Drift", "Mean of each increment.", "Walk", (-10, 10))


class RandomWalkLearner(NoEditsMixin):
    episode_count = 0

    def __init__(self, manifest):
        self._settings = WalkSettings.from_values(**manifest.settings)
        self._rng = np.random.default_rng(self._settings.seed)
        self.step_count, self._position = 0, 0.0

    def step(self):
        self.step_count += 1
        self._position += self._rng.normal(self._settings.drift)
        return [MetricSample("walk/position", self._position)]

    def get_state(self):
        return {"step_count": self.step_count, "position": self._position, "rng": self._rng.bit_generator.state}

    def set_state(self, state):
        self.step_count, self._position = state["step_count"], state["position"]
        self._rng.bit_generator.state = state["rng"]

    def create_snapshot(self, allow_cached=False):
        return self._position

    def compute_result(self, allow_cached=False):
        return {"steps": self.step_count, "position": self._position}


def build_manifest(step_budget, **settings):
    return Manifest("walk", "Random walk", WalkSettings.from_values(**settings).to_json(), {}, step_budget)


def register_commands(commands):
    def handle_walk(args):
        manifest = build_manifest(args.steps, **get_setting_values(args, WalkSettings))
        return train_and_print(args, lambda: api.train_from_manifest(manifest))

    command = add_command(commands, "walk", "Train a random walk.", handle_walk)
    add_count_flag(command, "--steps", "Steps.")
    add_setting_flags(command, WalkSettings)


@pytest.fixture
def train_walk(monkeypatch, lookahead):
    kind = LearnerKind(WalkSettings, RandomWalkLearner, lambda result: [f"Position: {result['position']:.0f}"], 100)
    monkeypatch.setitem(KINDS, "walk", kind)
    module = SimpleNamespace(register_commands=register_commands)
    monkeypatch.setattr(main, "COMMAND_MODULES", (*main.COMMAND_MODULES, module))
    return lambda step_count, *flags: lookahead("walk", "--steps", step_count, *flags, "--json")


def test_new_learner_resumes(train_walk, lookahead):
    output = lookahead("resume", train_walk(10, "--drift", 5)["run"], "--steps", 30)
    assert f"Position: {train_walk(30, '--drift', 5)['position']:.0f}\n" in output


def test_new_learner_forks(train_walk, lookahead):
    assert lookahead("fork", train_walk(30)["run"], "--step", 7, "--json")["position"] == train_walk(7)["position"]


def test_new_learner_exports_metrics(train_walk, lookahead):
    result = train_walk(3)
    rows = list(csv.DictReader(lookahead("export", result["run"]).splitlines()))
    assert [(row["step"], row["name"]) for row in rows] == [(step, "walk/position") for step in "123"]
    assert float(rows[-1]["value"]) == pytest.approx(result["position"])


def test_new_learner_runs_are_grouped_by_settings(train_walk, home):
    for flags in (["--seed", 0], ["--seed", 1], ["--drift", 5]):
        train_walk(30, *flags)
    chart = RunComparison(find_runs([home]), get_default_settings).build_chart("walk/position", STEP)
    bands = {band.count: band for band in chart.bands}
    assert (bands[2].label, bands[1].label) == ("Random walk, drift 0.0", "Random walk, drift 5.0")
    assert bands[1].mean[-1] > bands[2].mean[-1] + 100


def test_new_learner_has_default_settings(train_walk):
    assert get_default_settings(build_manifest(1, drift=5.0)) == {"seed": 0, "device": "auto", "drift": 0.0}


def test_new_learner_runs_as_study_job(train_walk, in_process, tmp_path):
    job = RunJob(("walk",), build_manifest(20), (20,))
    assert run_jobs([job], tmp_path / "runs", WorkerPool(1)) == {}
    assert job.load_results(tmp_path / "runs")[-1]["position"] == train_walk(20)["position"]
