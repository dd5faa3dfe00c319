from functools import cache
from statistics import fmean

import gymnasium as gym
import pytest

from agents import api
from agents.gats.manifests import build_manifest, get_environment_source, parse_settings
from engine.errors import InputError
from engine.sokoban.env import SokobanEnv
from tests.maze_factories import create_manifest

ROOM_ID = "MiniGrid-Empty-Random-6x6-v0"
TRAINING_LEVELS = "; east\n#######\n#     #\n#@ $ .#\n#######\n\n; west\n#######\n#. $ @#\n#     #\n#######\n"
UNSEEN_LEVELS = "########\n#@$   .#\n########\n\n######\n# .$@#\n######\n\n#####\n#@$.#\n#####\n"


@pytest.fixture(scope="module")
def train_run(tmp_path_factory):
    @cache
    def train_cached_run(env=None, steps=300, **settings):
        return api.train_maze(env, steps=steps, output_directory=tmp_path_factory.mktemp("run"), **settings)

    return train_cached_run


@pytest.fixture(scope="module")
def level_files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("levels")
    (directory / "training.xsb").write_text(TRAINING_LEVELS)
    (directory / "unseen.xsb").write_text(UNSEEN_LEVELS)
    return directory / "training.xsb", directory / "unseen.xsb"


@pytest.fixture
def sokoban_run(train_run, level_files):
    return train_run(steps=600, levels=level_files[0], episode_limit=20)


def compute_return(policy, env, **reset_arguments):
    observation, episode_return, has_ended = env.reset(**reset_arguments)[0], 0.0, False
    policy.reset()
    while not has_ended:
        observation, reward, terminated, truncated, _ = env.step(policy.act(observation))
        episode_return, has_ended = episode_return + reward, terminated or truncated
    return episode_return


@pytest.mark.parametrize(
    ("trained_id", "env_id"), [(ROOM_ID, None), (ROOM_ID, "MiniGrid-Empty-8x8-v0"), ("FrozenLake-v1", None)]
)
def test_evaluation_matches_policy_on_same_seeds(train_run, trained_id, env_id):
    directory = train_run(trained_id).directory
    policy, env = api.load_policy(directory), gym.make(env_id or trained_id)
    returns = [compute_return(policy, env, seed=seed) for seed in range(12)]
    assert api.evaluate_maze(directory, episodes=12, env=env_id) == {
        "success_rate": fmean(value > 0 for value in returns),
        "mean_return": pytest.approx(fmean(returns)),
        "episode_count": 12,
        "held_out": True,
    }


def test_evaluate_command_repeats_result_of_training(train_run, lookahead):
    run = train_run(ROOM_ID)
    result = lookahead("maze", "evaluate", run.directory, "--json")
    assert all(result[key] == run.result[key] for key in ("success_rate", "mean_return", "episode_count"))


def test_fixed_maze_is_not_reported_as_unseen(train_run):
    result = api.evaluate_maze(train_run(size=7).directory)
    assert (result["success_rate"], result["episode_count"], result["held_out"]) == (1, 1, False)


def test_evaluation_requires_trust_for_environment_module(train_run):
    directory = train_run("tests.envs:Room-rgb-v0").directory
    with pytest.raises(InputError, match="--trust"):
        api.evaluate_maze(directory)
    assert api.evaluate_maze(directory, episodes=2, trust=True)["success_rate"] == 1


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"env": "Taxi-v4"}, "6 actions"),
        ({"env": "FrozenLake8x8-v1"}, "64 states"),
        ({"env": "Nowhere-v0"}, "doesn't exist"),
        ({"env": "Taxi-v4", "levels": "levels.xsb"}, "Give one"),
        ({"episodes": 0}, "episodes"),
    ],
)
def test_invalid_evaluation_is_rejected(train_run, arguments, reason):
    with pytest.raises(InputError, match=reason):
        api.evaluate_maze(train_run("FrozenLake-v1").directory, **arguments)


def test_evaluation_plays_each_level_of_file(sokoban_run, level_files):
    result = api.evaluate_maze(sokoban_run.directory, levels=level_files[1])
    assert (result["success_rate"], result["episode_count"], result["held_out"]) == (1, 3, True)


def test_training_levels_are_not_reported_as_unseen(sokoban_run, level_files):
    assert not api.evaluate_maze(sokoban_run.directory, levels=level_files[0])["held_out"]


def test_sokoban_policy_takes_observations_of_environment(sokoban_run, level_files):
    policy = api.load_policy(sokoban_run.directory)
    assert compute_return(policy, SokobanEnv(level_files[1]), options={"level": 0}) == pytest.approx(10.6)


@pytest.mark.parametrize("is_generated", [True, False])
def test_sokoban_manifest_round_trips(level_files, is_generated):
    manifest = create_manifest(layout="sokoban", levels=None if is_generated else level_files[0])
    copy = build_manifest(parse_settings(manifest), *get_environment_source(manifest))
    assert (copy.name, copy.settings, copy.inputs) == (manifest.name, manifest.settings, manifest.inputs)
    assert manifest.settings["remember"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"env": ROOM_ID, "levels": "levels.xsb"}, "--env and --levels"),
        ({"layout": "loops", "levels": "levels.xsb"}, "--levels and --layout"),
        ({"layout": "sokoban", "size": 7}, "--size is for mazes"),
        ({"layout": "sokoban", "subgoals": "ideal"}, "Sokoban"),
        ({"full_view": True}, "MiniGrid"),
    ],
)
def test_conflicting_world_flags_are_rejected(arguments, reason):
    with pytest.raises(InputError, match=reason):
        api.train_maze(**arguments)
