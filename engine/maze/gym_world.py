"""A user's Gymnasium environment, or MiniGrid, as a world for the maze agent."""

import math
import os
from copy import deepcopy
from typing import Any

import gymnasium as gym
import numpy as np

from engine.errors import InputError
from engine.maze import minigrid_adapter, minigrid_display
from engine.maze.action_names import get_action_names
from engine.maze.gym_episodes import EpisodeRunner, GymConfig
from engine.maze.gym_probe import probe_environment
from engine.maze.level_edits import move_minigrid_object, validate_minigrid_move
from engine.maze.observations import ObservationEncoder, extract_image
from engine.maze.rules import Cell
from engine.maze.seeding import list_layers
from engine.maze.worlds import AgentPose, World

# Gymnasium's environments initialize pygame's display even to render to an array.
HEADLESS_SDL_VARIABLES = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy", "SDL_NO_SIGNAL_HANDLERS": "1"}


class GymWorld(World):
    """The environment with all its wrappers, as registered unless `config` fixes its layout or widens its view."""

    env: EpisodeRunner

    def __init__(self, config: GymConfig, instance: gym.Env | None = None) -> None:
        """Wrap `instance`, of which a deep copy is probed, or by default a new instance of `config.env_id`."""
        try:
            env = EpisodeRunner(config, deepcopy(instance))
            action_names, probe = get_action_names(env), probe_environment(env, config)
            # A new instance, since wrappers such as visit counters have recorded the probe.
            env.close()
            super().__init__(EpisodeRunner(config, instance), action_names)
        except InputError as error:
            raise InputError(f"Cannot run {config.env_id}: {error}.") from error
        except Exception as error:
            raise InputError(f"Cannot run {config.env_id}: {type(error).__name__}: {error}") from error
        self.first_action = int(env.action_space.start)  # type: ignore[attr-defined]
        self.is_layout_fixed = config.layout_seed is not None
        self.is_evaluation_held_out = not self.is_layout_fixed
        self.depends_on_history = probe.depends_on_history
        self.observation_format = probe.observation_format
        self._encoder = ObservationEncoder(probe.observation_format)
        self._replaces_view = probe.replaces_view
        self._player_cells = np.array(probe.player_cells).reshape(-1, 3)
        self._minigrid: Any = self.env.unwrapped if minigrid_adapter.is_minigrid(env) else None
        self._observation_wrappers = [
            layer for layer in reversed(list_layers(self.env)) if isinstance(layer, gym.ObservationWrapper)
        ]
        # The rendering of the present state, once it has been asked for.
        self._rendered_image: np.ndarray | None = None

    def reset(self, episode_index: int = 0, is_evaluation: bool = False) -> np.ndarray:
        return self._encode_observation(self.env.start_episode(episode_index, is_evaluation))

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool]:
        outcome = super().step(action)
        if not math.isfinite(outcome[1]):
            raise InputError(f"the environment gave a reward of {outcome[1]}")
        return outcome

    def locate_player(self, frame: np.ndarray) -> Cell | None:
        rows, columns = (frame[:, :, None] == self._player_cells).all(3).any(2).nonzero()
        return (int(rows[0]), int(columns[0])) if len(rows) == 1 else None

    def render_image(self) -> np.ndarray | None:
        if self._rendered_image is None:
            if self.observation_format.is_minigrid:
                is_partial_view = self.observation_format.is_partial_view
                self._rendered_image = minigrid_display.render_environment(self._minigrid, is_partial_view)
            elif self.observation_format.state_sizes:
                self._rendered_image = render_offscreen(self.env.unwrapped)
        return self._rendered_image

    def colorize_cells(self, cells: np.ndarray) -> np.ndarray:
        return minigrid_display.colorize_codes(cells) if self.observation_format.keeps_codes else cells

    def render_cells(self, cells: np.ndarray) -> np.ndarray:
        return minigrid_display.render_codes(cells) if self.observation_format.keeps_codes else cells

    def name_cells(self, channel: int, cell: tuple[int, ...]) -> str | None:
        return minigrid_display.name_codes(channel, cell) if self.observation_format.keeps_codes else None

    def get_agent_pose(self) -> AgentPose | None:
        if (env := self._minigrid) is None:
            return None
        # MiniGrid's direction 0 is right.
        column, row = env.agent_pos
        return AgentPose((int(row), int(column)), int(env.agent_dir + 1) % 4, (env.grid.height, env.grid.width))

    def validate_move(self, source: Cell, target: Cell) -> None:
        if self._minigrid is None:
            super().validate_move(source, target)
        validate_minigrid_move(self._minigrid, source, target)

    def move_object(self, source: Cell, target: Cell) -> np.ndarray:
        move_minigrid_object(self._minigrid, source, target)
        observation = self._minigrid.gen_obs()
        for wrapper in self._observation_wrappers:
            observation = wrapper.observation(observation)
        return self._encode_observation(observation)

    def _encode_observation(self, observation: Any) -> np.ndarray:
        self._rendered_image = None
        if self._replaces_view:
            # An observation wrapper may change only views that the probe did not reach.
            if self._observation_wrappers and not minigrid_adapter.is_default_view(
                self.env, extract_image(observation, self.env.observation_space)
            ):
                raise InputError("a wrapper changes MiniGrid's partial view; apply it on top of FullyObsWrapper")
            observation = minigrid_adapter.encode_full_grid(self.env)
        return self._encoder.encode_observation(observation)


def render_offscreen(env: gym.Env) -> np.ndarray | None:
    """Return the RGB rendering of the unwrapped `env`, whichever render mode it was created with, if it has one."""
    if "rgb_array" not in env.metadata.get("render_modes", ()):
        return None
    for name, value in HEADLESS_SDL_VARIABLES.items():
        os.environ.setdefault(name, value)
    render_mode, env.render_mode = env.render_mode, "rgb_array"
    try:
        image: Any = env.render()
    finally:
        env.render_mode = render_mode
    return None if image is None else np.ascontiguousarray(image, np.uint8)
