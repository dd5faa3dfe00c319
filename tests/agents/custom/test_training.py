import shutil
import sys
from pathlib import Path

import gymnasium as gym
import pytest

from agents import api
from agents.gats.manifests import build_manifest
from agents.gats.settings import MazeSettings
from agents.gats.subgoal_edits import SubgoalEdit, SubgoalPlacement
from agents.run_lifecycle import start_run
from tests.custom_agents import Q_LEARNING, CountingAgent, SamplingAgent

SOURCE = """
class Agent:
    def __init__(self, observation_space, action_space, seed):
        self.step_count = 0

    def act(self, observation):
        self.step_count += 1
        return {action}

    def learn(self, *transition):
        return {{"=a,b": self.step_count}}
"""
SMALL_MAZE = {"size": 5, "episode_limit": 10}


@pytest.fixture(autouse=True)
def few_evaluation_episodes(monkeypatch):
    monkeypatch.setattr("agents.gats.inspection.evaluation.EVALUATION_EPISODES", 2)


@pytest.fixture
def write_agent(tmp_path, monkeypatch):
    """Writes `agents.py`, whose name is also that of a package of the application, in the working directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return lambda action: (tmp_path / "agents.py").write_text(SOURCE.format(action=action))


def read_values(run):
    return [(row["step"], row["name"], row["value"]) for row in run.read_metrics()]


def test_q_learning_example_finds_the_shortest_route():
    result = api.train_maze(agent=Q_LEARNING, size=5, steps=400).result
    assert len(result["route"]) == result["shortest_route"]


@pytest.mark.parametrize("agent", [Q_LEARNING, CountingAgent])
@pytest.mark.parametrize("world", [SMALL_MAZE, {"env": "FrozenLake-v1"}])
def test_resumed_run_equals_uninterrupted_run(agent, world):
    resumed = api.resume_run(api.train_maze(agent=agent, steps=23, **world), steps=50, trust=True)
    assert read_values(resumed) == read_values(api.train_maze(agent=agent, steps=50, **world))


def test_sb3_example_resumes_exactly():
    pytest.importorskip("stable_baselines3")
    settings = {"agent": "agents.custom.examples.sb3_dqn:DqnAgent", "env": "CartPole-v1"}
    values = read_values(api.resume_run(api.train_maze(steps=70, **settings), steps=80, trust=True))
    assert (80, "loss") in [row[:2] for row in values]
    assert values == read_values(api.train_maze(steps=80, **settings))


@pytest.mark.parametrize("world", [{"layout": "sokoban"}, {"env": "CartPole-v1"}, {"env": "Pendulum-v1"}])
def test_agent_gets_observations_of_its_space(world):
    result = api.train_maze(agent=SamplingAgent, steps=30, episode_limit=15, **world).result
    assert result["episodes"] >= 2
    assert result["success_rate"] == 0


def test_load_policy_acts_on_the_environments_own_observations():
    run = api.train_maze(gym.make("CartPole-v1"), agent=CountingAgent, bias=0, steps=20)
    policy = api.load_policy(run, env=gym.make("CartPole-v1"))
    total = [row["value"] for row in run.read_metrics() if row["name"] == "total"][-1]
    assert policy.act(gym.make("CartPole-v1").reset(seed=0)[0]) == int(total * 1000) % 2


@pytest.mark.parametrize("command", [["resume"], ["maze", "evaluate"], ["fork", "--step", 2]])
def test_stored_run_needs_trust_and_finds_its_agent_from_another_directory(
    command, lookahead, write_agent, tmp_path, monkeypatch
):
    write_agent(0)
    lookahead("maze", "train", "--agent", "agents:Agent", "--size", 5, "--episode-limit", 9, "--steps", 5, "--out", "a")
    monkeypatch.chdir(tmp_path / "a")
    assert "--trust" in lookahead(*command, ".", status=2)
    assert lookahead(*command, ".", "--trust", "--json")["success_rate"] == 0


def test_exception_names_the_users_line_and_the_fixed_agent_resumes(lookahead, write_agent, tmp_path):
    write_agent("0 // (self.step_count != 7)")
    flags = "--size", 5, "--episode-limit", 9, "--steps", 10, "--out", "a"
    assert f"({tmp_path / 'agents.py'}, line 8)" in lookahead(
        "maze", "train", "--agent", "agents.py:Agent", *flags, status=1
    )
    assert read_values(api.load_run("a"))[-1] == (6, "_a_b", 6)
    write_agent(0)
    assert lookahead("resume", "a", "--trust", "--json")["steps"] == 10


def test_invalid_action_names_the_method(lookahead, write_agent):
    write_agent(4)
    assert "act returned 4; it must return an action in Discrete(4)" in lookahead(
        "maze", "train", "--agent", "agents:Agent", status=1
    )


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--agent", "ppo"], "module:Class"),
        (["--agent", "missing:Agent"], "Cannot find the agent's module 'missing'"),
        (["--agent", "agents:Other"], "defines no class Other"),
        (["--agent", "os:system"], "must be a class"),
        (["--agent", "agents:Agent", "--depth", 3], "unexpected keyword argument 'depth'"),
        (["--agent", "agents:Agent", "--agent-options", "a=open('x')"], "NAME=VALUE"),
        (["--agent-options", "a=1"], "not for gats"),
    ],
)
def test_invalid_agent_is_rejected_before_a_run_exists(flags, expected, lookahead, write_agent, home):
    write_agent(0)
    assert expected in lookahead("maze", "train", *flags, status=2)
    assert not home.exists()


def test_subgoal_edit_reaches_the_agent_and_its_tree_after_resuming():
    manifest = build_manifest(MazeSettings(agent="tests.custom_agents:PlanningAgent", size=5))
    learner, restored = start_run(manifest).learner, start_run(manifest).learner
    learner.apply_edit(SubgoalEdit(None, SubgoalPlacement((3, 3))).to_json())
    assert ("subgoal_count", 1) in learner.step()
    restored.set_state(learner.get_state())
    snapshot = restored.create_snapshot()
    assert snapshot.decision_reason == "the chosen branch is down, right."
    assert snapshot.imagined_path[-1] == snapshot.subgoals[0].cell == (3, 3)
    assert snapshot.overlays.state_values[snapshot.player_cell] == 2


def test_stored_fixture_resumes_as_a_new_run_trains(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[2] / "fixtures/own-agent.zip", tmp_path / "run")
    resumed = api.resume_run(tmp_path / "run", steps=60, trust=True)
    assert read_values(resumed) == read_values(api.train_maze(agent=Q_LEARNING, steps=60, **SMALL_MAZE))
