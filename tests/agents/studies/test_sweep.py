import csv
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import trim_mean

from agents import api
from agents.studies.sweep import Sweep, parse_variations
from engine.runs.metrics import read_curves
from engine.runs.run_directory import find_runs
from tests.custom_agents import Q_LEARNING

SMALL_RUNS = "--size", 5, "--episode-limit", 20, "--steps", 60


@given(st.lists(st.integers() | st.floats(-1e9, 1e9) | st.lists(st.integers(), max_size=2), min_size=1, max_size=3))
def test_parse_variations_returns_typed_values(values):
    assert parse_variations([f"hidden-sizes={', '.join(map(repr, values))}"]) == {"hidden_sizes": values}


def test_parse_variations_follows_the_type_of_a_setting():
    assert parse_variations(["merge=on,false", "subgoals=none", "maze-seed=none,3"]) == {
        "merge": [True, False],
        "subgoals": ["none"],
        "maze_seed": [None, 3],
    }


def test_sweep_command_summarizes_each_combination(lookahead, in_process, tmp_path):
    flags = "--vary", "alpha=0.1,0.9", "--seeds", 4, "--figure", tmp_path / "a.pdf", "--figure-size", 4, 3, "--json"
    result = lookahead("study", "sweep", "--agent", Q_LEARNING, *SMALL_RUNS, *flags)
    assert [(row["alpha"], row["seed_count"]) for row in result["rows"]] == [(0.1, 4), (0.9, 4)]
    row = result["rows"][1]
    runs = [api.load_run(path, trust=True) for path in row["runs"]]
    assert [(run.settings["seed"], run.settings["agent_options"]["alpha"]) for run in runs] == [
        (i, 0.9) for i in range(4)
    ]
    assert row["mean_return"] == pytest.approx(trim_mean([run.result["mean_return"] for run in runs], 0.25))
    assert row["mean_return_low"] <= row["mean_return"] <= row["mean_return_high"]
    assert b"/MediaBox [ 0 0 288 216 ]" in (tmp_path / "a.pdf").read_bytes()
    points = csv.DictReader((Path(result["folder"]) / "curves.csv").read_text("utf-8-sig").splitlines())
    assert {point["curve"] for point in points} == {"alpha 0.1", "alpha 0.9"}


def test_sweep_sends_a_local_class_and_reports_its_failures(in_process):
    class Agent:
        def __init__(self, observation_space, action_space, seed, divisor):
            self.divisor = divisor

        def act(self, observation):
            return 0 // self.divisor

    result = api.run_sweep({"divisor": [1, 0]}, agent=Agent, seeds=1, steps=5, size=5, episode_limit=9)
    assert [(row["seed_count"], row["success_rate"]) for row in result["rows"]] == [(1, 0), (0, None)]
    assert f"({__file__}, line " in next(iter(result["failures"].values()))


def test_sweep_keeps_a_failed_run_with_its_curves(in_process, tmp_path):
    source = """
class Agent:
    def __init__(self, observation_space, action_space, seed, limit):
        self.remaining = limit

    def act(self, observation):
        self.remaining -= 1
        return 0 // self.remaining
"""
    (path := tmp_path / "countdown.py").write_text(source)
    result = api.run_sweep({"limit": [10]}, agent=f"{path}:Agent", seeds=1, steps=12, size=5, episode_limit=4)
    (run,), (message,) = find_runs([Path(result["folder"])]), result["failures"].values()
    assert message.startswith("(limit 10) Training stopped at step 9")
    assert f"kept in {run.path}," in message
    assert len(read_curves(run.metrics_path)["episode/return"].get_points()) == 2


def test_each_varied_agent_gets_the_settings_that_it_takes():
    jobs = Sweep({"steps": 5, "size": 5, "depth": 2, "alpha": 0.3}, {"agent": ["gats", Q_LEARNING]}, 1).jobs
    assert [(job.manifest.settings.get("depth"), job.manifest.settings.get("agent_options")) for job in jobs] == [
        (2, None),
        (None, {"alpha": 0.3}),
    ]


@pytest.mark.parametrize(
    ("variation", "expected"),
    [
        ("depth", "needs a name and values"),
        ("dept=1,2", "Did you mean 'depth'"),
        ("depth=1,99", "--depth must be from"),
        ("depth=1,1", "distinct"),
        ("size=5,7", "both set and varied"),
        ("seed=1,2", "number of seeds"),
    ],
)
def test_invalid_sweep_is_rejected_before_any_run(lookahead, home, variation, expected):
    assert expected in lookahead("study", "sweep", *SMALL_RUNS, "--vary", variation, status=2)
    assert not home.exists()
