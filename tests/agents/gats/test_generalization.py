"""The agent in layouts that change every episode. It is driven directly, so it gets only observations and rewards."""

import json
from copy import deepcopy

import gymnasium as gym
import minigrid  # noqa: F401
import numpy as np
import pytest

from agents.gats.agent import GatsAgent
from agents.gats.inspection.evaluation import GreedyPolicy
from agents.gats.planning.event_subgoals import AGENT_SCOPE, Event
from agents.gats.settings import MazeSettings
from engine.sokoban.env import CELL_COLORS, SokobanEnv
from engine.sokoban.generation import generate_level

UNSEEN_SEEDS = range(500_000, 500_020)
KEY_CODE = 5


class ShuffledWorld:
    """Permutes the actions, the channels and each channel's values, unless `seed` is None."""

    def __init__(self, env, seed=None):
        self.env, rng = env, np.random.default_rng(seed)
        permute = np.arange if seed is None else rng.permutation
        self.actions, self.channels = permute(int(env.action_space.n)), permute(3)
        self.values = np.array([permute(256) for _ in range(3)], np.uint8)

    def reset(self, seed):
        return self.encode_observation(self.env.reset(seed=seed)[0])

    def step(self, action):
        observation, reward, terminated, truncated, _ = self.env.step(int(self.actions[action]))
        return self.encode_observation(observation), float(reward), bool(terminated), bool(truncated)

    def encode_observation(self, observation):
        image = observation["image"] if isinstance(observation, dict) else observation
        return np.ascontiguousarray(self.values[np.arange(3), image[..., self.channels]])


def train_agent(world, step_count, **settings):
    image, seed = world.reset(0), 0
    agent = GatsAgent(image, len(world.actions), MazeSettings.from_values(remember=True, **settings))
    agent.begin_episode(image)
    while agent.step_count < step_count:
        image, reward, terminated, truncated = world.step(agent.action)
        agent.observe_transition(image, reward, terminated, truncated)
        if terminated or truncated:
            agent.begin_episode(world.reset(seed := seed + 1))
    return agent


def compute_success_rate(agent, world, max_nodes=None, max_steps=60):
    policy, success_count = GreedyPolicy(agent, max_nodes), 0
    for seed in UNSEEN_SEEDS:
        image = world.reset(seed)
        policy.reset()
        for _ in range(max_steps):
            image, reward, terminated, truncated = world.step(policy.select_action(image))
            if terminated or truncated:
                success_count += terminated and reward > 0
                break
    return success_count / len(UNSEEN_SEEDS)


def serialize_state(agent):
    return json.dumps(agent.get_state(), default=lambda array: array.tobytes().hex(), sort_keys=True)


@pytest.fixture(scope="module")
def door_key():
    world = ShuffledWorld(gym.make("MiniGrid-DoorKey-6x6-v0"))
    return train_agent(world, 700), world


def test_agent_solves_unseen_layouts_from_a_partial_view(door_key):
    assert compute_success_rate(*door_key) == 1


def test_agent_learns_with_shuffled_actions_and_colors():
    world = ShuffledWorld(gym.make("MiniGrid-DoorKey-6x6-v0"), seed=1)
    assert compute_success_rate(train_agent(world, 700), world) == 1


def test_agent_fails_where_the_actions_differ_from_training(door_key):
    world = ShuffledWorld(gym.make("MiniGrid-DoorKey-6x6-v0"))
    world.actions = np.roll(world.actions, 2)
    assert compute_success_rate(deepcopy(door_key[0]), world, 2000, 25) < 0.2


def test_rules_carry_over_to_a_larger_grid(door_key):
    assert compute_success_rate(door_key[0], ShuffledWorld(gym.make("MiniGrid-DoorKey-8x8-v0"))) == 1


def test_localizer_finds_the_center_and_the_occluded_class(door_key):
    agent = door_key[0]
    geometry = agent.dynamics.localizer.geometry
    assert geometry.center == (3, 6)
    assert agent.cell_classes.channels[geometry.occluded_class].tolist() == [0, 0, 0]


def test_holding_the_key_is_discovered_as_a_subgoal(door_key):
    assert Event(AGENT_SCOPE, 0, KEY_CODE, 1) in [subgoal.event for subgoal in door_key[0].events.subgoals]


def test_evaluation_leaves_the_agent_unchanged(door_key):
    agent = door_key[0]
    before = serialize_state(agent)
    with agent.dynamics.discard_new_classes():
        compute_success_rate(agent, ShuffledWorld(gym.make("MiniGrid-Unlock-v0")), 2000, 10)
    assert serialize_state(agent) == before


def create_shuffled_sokoban(seeds):
    return ShuffledWorld(SokobanEnv(levels=[generate_level(seed, box_count=2, side=7) for seed in seeds]), seed=2)


@pytest.fixture(scope="module")
def sokoban_agent():
    return train_agent(create_shuffled_sokoban(range(60)), 2000)


def test_agent_solves_unseen_sokoban_levels_with_shuffled_actions_and_colors(sokoban_agent):
    assert compute_success_rate(sokoban_agent, create_shuffled_sokoban(range(100, 120))) >= 0.9


def test_cells_that_the_agent_uncovers_are_not_subgoals(sokoban_agent):
    events = sokoban_agent.events
    expected_cell = create_shuffled_sokoban([0]).encode_observation(np.array([[CELL_COLORS["*"]]], np.uint8))
    example_classes = [events.example_classes[subgoal.event] for subgoal in events.subgoals]
    assert sokoban_agent.cell_classes.channels[example_classes].tolist() == expected_cell[0].tolist()


def test_agent_reaches_the_goal_of_a_slippery_lake_more_often_than_not():
    class OneHotWorld(ShuffledWorld):
        def encode_observation(self, observation):
            return np.repeat(np.arange(16)[None, :, None] == observation, 3, 2).astype(np.uint8)

    world = OneHotWorld(gym.make("FrozenLake-v1"))
    assert compute_success_rate(train_agent(world, 6000), world, max_steps=100) > 0.5


def test_agent_avoids_objects_that_move_by_themselves():
    world = ShuffledWorld(gym.make("MiniGrid-Dynamic-Obstacles-8x8-v0"), seed=3)
    assert compute_success_rate(train_agent(world, 250), world) >= 0.9


def test_static_objects_are_not_taken_to_move(door_key):
    assert door_key[0].dynamics.localizer.geometry.moving_class == -1


def test_localizer_fits_a_3x3_view_within_120_steps():
    world = ShuffledWorld(gym.make("MiniGrid-Empty-Random-6x6-v0", agent_view_size=3))
    assert train_agent(world, 120).dynamics.localizer.geometry.center == (1, 2)
