"""The worlds of a user-supplied agent, which takes the environment's own observations and returns its own actions."""

import math
from copy import deepcopy
from typing import Any

import gymnasium as gym
import numpy as np

from agents.custom.observation_images import flatten_numbers, is_rgb_image
from agents.gats.manifests import ENV_INSTANCE_KEY, build_gym_config, create_environment
from engine.errors import InputError
from engine.maze import minigrid_adapter
from engine.maze.action_names import get_action_names
from engine.maze.gym_episodes import EpisodeRunner, GymConfig
from engine.maze.gym_world import GymWorld, render_offscreen
from engine.maze.rules import Cell
from engine.maze.seeding import list_layers
from engine.maze.worlds import World
from engine.runs.run_directory import Manifest

MAX_DISPLAYED_VALUES = 1024


class GridGymWorld(GymWorld):
    """An environment that the board can show as a grid."""

    observation: Any

    @property
    def observation_space(self) -> gym.Space:
        space = self.env.observation_space
        if not self._replaces_view:
            return space
        image_space = gym.spaces.Box(0, 255, (self._minigrid.width, self._minigrid.height, 3), np.uint8)
        return gym.spaces.Dict({**space.spaces, "image": image_space}) if hasattr(space, "spaces") else image_space

    def convert_observation(self, observation: Any) -> np.ndarray:
        return self._encoder.encode_observation(observation)

    def _encode_observation(self, observation: Any) -> np.ndarray:
        self.observation = observation
        if self._replaces_view:
            image = minigrid_adapter.encode_full_grid(self.env)
            self.observation = observation | {"image": image} if isinstance(observation, dict) else image
        return super()._encode_observation(observation)


class RenderedGymWorld(World):
    """Any other environment. The board shows its rendering or, if it has none, its observation as one row of cells."""

    env: EpisodeRunner
    observation: Any

    def __init__(self, config: GymConfig, instance: gym.Env | None = None) -> None:
        try:
            super().__init__(EpisodeRunner(config, instance), ())
            self.reset()
        except Exception as error:
            raise InputError(f"Cannot run {config.env_id}: {error}") from error
        if isinstance(space := self.env.action_space, gym.spaces.Discrete):
            self.first_action = int(space.start)
            try:
                self.action_names = get_action_names(self.env)
            except InputError:
                self.action_names = tuple(f"action {space.start + index}" for index in range(space.n))
        self.observation_space = self.env.observation_space
        self.is_layout_fixed = config.layout_seed is not None
        self.is_evaluation_held_out = not self.is_layout_fixed
        wrapper_modules = {type(layer).__module__ for layer in list_layers(self.env)[1:-1]}
        self.depends_on_history = not wrapper_modules <= {"gymnasium.wrappers.common"}
        self._can_render = True

    def reset(self, episode_index: int = 0, is_evaluation: bool = False) -> np.ndarray:
        return self._encode_observation(self.env.start_episode(episode_index, is_evaluation))

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool]:
        """`action` is an index if the action space is discrete, and otherwise an element of that space."""
        observation, reward, terminated, truncated, _ = self.env.step(
            self.first_action + action if self.action_names else action
        )
        if not math.isfinite(reward):
            raise InputError(f"the environment gave a reward of {reward}")
        return self._encode_observation(observation), float(reward), bool(terminated), bool(truncated)

    def locate_player(self, frame: np.ndarray) -> Cell | None:
        return None

    def render_image(self) -> np.ndarray | None:
        if is_rgb_image(self.observation):
            return np.array(self.observation)
        try:
            return render_offscreen(self.env.unwrapped) if self._can_render else None
        except gym.error.DependencyNotInstalled:
            self._can_render = False
            return None

    def convert_observation(self, observation: Any) -> np.ndarray:
        """Return a gray cell for each number in `observation`, from dark for negative to light for positive."""
        values = flatten_numbers(observation, MAX_DISPLAYED_VALUES)
        shades = (127.5 + 127 * np.tanh(values if len(values) else np.zeros(1))).astype(np.uint8)
        return shades[None, :, None].repeat(3, 2)

    def _encode_observation(self, observation: Any) -> np.ndarray:
        self.observation = observation
        return self.convert_observation(observation)


class AgentEnvironment:
    """A `World` with its present `observation`, as the agent gets it, and `frame`, as the board shows it."""

    def __init__(self, world: World) -> None:
        self.world = world
        self._gym_world = world if isinstance(world, GridGymWorld | RenderedGymWorld) else None
        self.observation_space: gym.Space = (self._gym_world or world.env).observation_space
        self.action_space: gym.Space = world.env.action_space

    def reset(self, episode_index: int, is_evaluation: bool = False) -> None:
        self._store_frame(self.world.reset(episode_index, is_evaluation))

    def step(self, action: Any) -> tuple[float, bool, bool]:
        is_discrete = isinstance(self.action_space, gym.spaces.Discrete)
        frame, reward, terminated, truncated = self.world.step(
            action - self.world.first_action if is_discrete else action
        )
        self._store_frame(frame)
        return reward, terminated, truncated

    def move_object(self, source: Cell, target: Cell) -> None:
        self._store_frame(self.world.move_object(source, target))

    def convert_observation(self, observation: Any) -> np.ndarray:
        """Return the frame of any observation, such as one that the agent imagines."""
        return self._gym_world.convert_observation(observation) if self._gym_world else np.array(observation, np.uint8)

    def _store_frame(self, frame: np.ndarray) -> None:
        self.frame = frame
        # A copy, since an environment may reuse its array, and an agent may change it.
        self.observation = deepcopy(self._gym_world.observation) if self._gym_world else frame.copy()


def create_gym_world(config: GymConfig, instance: gym.Env | None = None) -> World:
    try:
        return GridGymWorld(config, instance)
    except InputError:
        if config.shows_full_grid:
            raise
        return RenderedGymWorld(config, instance)


def create_world(manifest: Manifest, instance: gym.Env | None = None) -> World:
    """Return the world of a run with a user-supplied agent. It steps `instance`, if that is passed."""
    if "env" in manifest.inputs and (instance is not None or not manifest.inputs.get(ENV_INSTANCE_KEY)):
        return create_gym_world(build_gym_config(manifest), instance)
    return create_environment(manifest)
