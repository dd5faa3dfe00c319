import threading
from dataclasses import replace
from functools import cache

import gymnasium as gym
import pytest
from minigrid.wrappers import FullyObsWrapper

from agents.catalogue import build_learner
from agents.gats.env_instances import create_learner_for_env, describe_env_instance
from agents.gats.inspection.evaluation import evaluate_policy
from agents.gats.manifests import create_environment
from agents.gats.policy import load_policy
from agents.gats.settings import MazeSettings
from agents.run_lifecycle import resume_run
from engine.errors import InputError
from engine.maze.env import MazeEnv
from engine.runs.run_directory import RunDirectory
from tests.envs import SHORTEST, Room
from tests.maze_factories import create_manifest, restore_trained_learner, train_steps

MINIGRID_ID = "MiniGrid-Empty-5x5-v0"
ROOM_IDS = [f"tests.envs:Room-{style}-v0" for style in ("large", "codes", "planes")]


@cache
def train_run(env_id=None, adapter_version=None, **settings):
    manifest = create_manifest(env_id, **settings)
    if not adapter_version:
        return manifest, restore_trained_learner(300, env_id, **settings)
    manifest = replace(manifest, inputs=manifest.inputs | {"adapter_version": adapter_version})
    return manifest, train_steps(build_learner(manifest, trusted=True), 300)


def save_run(path, manifest, learner, has_interface=True):
    run_directory = RunDirectory.create_new(manifest, path / "run")
    state = {key: value for key, value in learner.get_state().items() if has_interface or key != "interface"}
    run_directory.checkpoints.save_state({"step": learner.step_count, "learner": state})
    run_directory.release_lock()
    return run_directory


def play_episode(policy, env):
    observation, _ = env.reset(seed=0)
    policy.reset()
    actions = []
    for _ in range(50):
        actions.append(policy.act(observation))
        observation, _, terminated, _, _ = env.step(actions[-1])
        if terminated:
            break
    return actions


def test_policy_follows_shortest_route_in_built_in_maze(tmp_path):
    manifest, learner = train_run(size=7)
    maze = learner.environment.maze
    policy = load_policy(save_run(tmp_path, manifest, learner))
    assert len(play_episode(policy, MazeEnv(maze))) == len(maze.shortest_route)


@pytest.mark.parametrize("env_id", [*ROOM_IDS, MINIGRID_ID, "CliffWalking-v1"])
def test_policy_takes_observations_of_registered_environment(tmp_path, env_id):
    manifest, learner = train_run(env_id) if env_id in ROOM_IDS else train_run(env_id, episode_limit=50)
    route = evaluate_policy(learner.agent, create_environment(manifest), [0])["route"]
    assert play_episode(load_policy(save_run(tmp_path, manifest, learner)), gym.make(env_id)) == route


@pytest.mark.parametrize("full_view", [False, True])
def test_policy_reaches_goal_in_larger_grid(tmp_path, full_view):
    policy = load_policy(save_run(tmp_path, *train_run("MiniGrid-Empty-Random-6x6-v0", full_view=full_view)))
    env = gym.make("MiniGrid-Empty-8x8-v0")
    assert len(play_episode(policy, FullyObsWrapper(env) if full_view else env)) < 50


@pytest.mark.usefixtures("short_evaluation")
@pytest.mark.parametrize("has_interface", [True, False])
@pytest.mark.parametrize("env_id", [*ROOM_IDS, MINIGRID_ID])
def test_policy_of_stored_adapter_reproduces_evaluated_route(tmp_path, env_id, has_interface):
    manifest, learner = train_run(env_id, adapter_version=2)
    policy = load_policy(save_run(tmp_path, manifest, learner, has_interface))
    env = FullyObsWrapper(gym.make(env_id)) if env_id == MINIGRID_ID else gym.make(env_id)
    assert play_episode(policy, env) == learner.compute_result()["route"]


def test_policy_uses_action_numbers_of_environment(tmp_path):
    policy = load_policy(save_run(tmp_path, *train_run("tests.envs:OneBased-v0")))
    assert len(play_episode(policy, gym.make("OneBased-v0"))) == SHORTEST


def test_load_policy_does_not_import_environment_module(tmp_path):
    run_directory = save_run(tmp_path, *train_run(ROOM_IDS[0]))
    run_directory.update_manifest(inputs={"env": "no_such_module:Room-v0"})
    assert len(play_episode(load_policy(run_directory), Room("large"))) == SHORTEST


@pytest.mark.parametrize("has_interface", [True, False])
def test_policy_rejects_minigrid_partial_view(tmp_path, has_interface):
    policy = load_policy(save_run(tmp_path, *train_run(MINIGRID_ID, adapter_version=2), has_interface))
    with pytest.raises(InputError, match="FullyObsWrapper"):
        policy.act(gym.make(MINIGRID_ID).reset(seed=0)[0])


def test_partial_view_policy_rejects_full_grid(tmp_path):
    policy = load_policy(save_run(tmp_path, *train_run(MINIGRID_ID, episode_limit=50)))
    with pytest.raises(InputError, match="partial view"):
        policy.act(FullyObsWrapper(gym.make(MINIGRID_ID)).reset(seed=0)[0])


@pytest.mark.parametrize("observation", [48, -1, 0.5, (1, 2), {"state": 1}])
def test_discrete_policy_rejects_invalid_state(tmp_path, observation):
    policy = load_policy(save_run(tmp_path, *train_run("CliffWalking-v1", episode_limit=50)))
    with pytest.raises(InputError, match="its observation"):
        policy.act(observation)


def test_policy_rejects_image_of_other_tile_size(tmp_path):
    policy = load_policy(save_run(tmp_path, *train_run(ROOM_IDS[0])))
    with pytest.raises(InputError, match="8x8 tiles"):
        policy.act(Room().reset()[0])


@pytest.fixture(scope="module")
def instance_run():
    env = gym.wrappers.RecordEpisodeStatistics(gym.wrappers.TransformAction(Room(), lambda action: 3 - action, None))
    manifest, initial_env = describe_env_instance(MazeSettings(), env, 300)
    learner = create_learner_for_env(manifest, env, initial_env)
    return env, manifest, train_steps(learner, 300)


def test_only_training_steps_reach_env_instance(instance_run):
    env, _, learner = instance_run
    learner.compute_result()
    assert env.episode_count == learner.episode_count > 0


def test_instance_policy_acts_through_wrappers(tmp_path, instance_run):
    policy = load_policy(save_run(tmp_path, *instance_run[1:]))
    assert len(play_episode(policy, gym.wrappers.TransformAction(Room(), lambda action: 3 - action, None))) == SHORTEST


def test_resume_rejects_instance_run(tmp_path, instance_run):
    with pytest.raises(InputError, match="environment object"):
        resume_run(save_run(tmp_path, *instance_run[1:]))


def test_uncopyable_instance_is_rejected():
    env = Room()
    env.lock = threading.Lock()
    with pytest.raises(InputError, match="deep copy"):
        describe_env_instance(MazeSettings(), env, 10)
