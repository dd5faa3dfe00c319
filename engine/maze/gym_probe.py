"""Finds the format of a Gymnasium environment's observations by playing it at random. The agent never sees that."""

from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from engine.errors import InputError
from engine.maze import minigrid_adapter
from engine.maze.env import PLAYER_COLOR
from engine.maze.gym_episodes import EpisodeRunner, GymConfig
from engine.maze.observations import (
    ObservationEncoder,
    ObservationFormat,
    detect_state_format,
    extract_image,
    orient_image,
)
from engine.maze.tiles import LEGACY_MAX_TILE_TYPES, MAX_TILE_TYPES, Color, detect_tile_size

PROBE_STEPS = 120
# Three channels whose values all stay below this hold cell codes, not RGB colors.
MIN_RGB_PEAK = 64


class ProbeResult(NamedTuple):
    observation_format: ObservationFormat
    # MiniGrid's partial view is to be replaced by the whole grid.
    replaces_view: bool
    depends_on_history: bool
    # The bytes of the cells that show the player.
    player_cells: list[Color]


def probe_environment(env: EpisodeRunner, config: GymConfig) -> ProbeResult:
    """Raise InputError with a clause if `env` is not supported."""
    state_format = detect_state_format(env.observation_space)
    is_minigrid = not state_format and minigrid_adapter.is_minigrid(env)
    replaces_view = is_minigrid and (config.shows_full_grid or config.has_legacy_encoding) and _has_default_view(env)

    def record_steps() -> tuple[list[Any], list[float]]:
        observations, rewards = [], []
        for observation, reward in _play_randomly(env):
            if replaces_view:
                observation = minigrid_adapter.encode_full_grid(env)
            is_state = state_format is not None
            observations.append(
                deepcopy(observation) if is_state else extract_image(observation, env.observation_space)
            )
            rewards.append(reward)
        return observations, rewards

    (observations, rewards), (repeated_observations, repeated_rewards) = record_steps(), record_steps()
    if not all(map(np.array_equal, observations, repeated_observations, strict=False)):
        raise InputError("the same seed and actions give different frames, so a run could not be resumed")
    observation_format = (
        state_format
        or (is_minigrid and _detect_minigrid_format(env, observations, config))
        or _detect_image_format(env, observations, config)
    )
    if observation_format.keeps_codes:
        player_cells = [(minigrid_adapter.AGENT_CODE, 0, direction) for direction in range(4)]
    elif observation_format.is_minigrid:
        player_cells = minigrid_adapter.AGENT_COLORS
    elif state_format:
        player_cells = [PLAYER_COLOR]
    else:
        encoder = ObservationEncoder(observation_format)
        player_cells = _detect_player_colors([encoder.encode_observation(image) for image in observations])
    return ProbeResult(observation_format, replaces_view, rewards != repeated_rewards, player_cells)


def _play_randomly(env: EpisodeRunner) -> Iterator[tuple[Any, float]]:
    """Yield each observation and reward of a fixed sequence of actions, while `env` is in that state."""
    episode_indices = count()
    space: Any = env.action_space
    yield env.start_episode(next(episode_indices), is_evaluation=False), 0.0
    for action in np.random.default_rng(0).integers(space.n, size=PROBE_STEPS).tolist():
        observation, reward, terminated, truncated, _ = env.step(int(space.start) + action)
        yield observation, float(reward)
        if terminated or truncated:
            yield env.start_episode(next(episode_indices), is_evaluation=False), 0.0


def _has_default_view(env: EpisodeRunner) -> bool:
    return all(
        minigrid_adapter.is_default_view(env, extract_image(observation, env.observation_space))
        for observation, _ in _play_randomly(env)
    )


def _detect_minigrid_format(
    env: EpisodeRunner, images: list[np.ndarray], config: GymConfig
) -> ObservationFormat | None:
    """Return None if a wrapper turns the cell codes into something else."""
    if all(minigrid_adapter.is_full_grid(env, image) for image in images):
        return ObservationFormat(is_minigrid=True, keeps_codes=not config.has_legacy_encoding)
    if config.has_legacy_encoding:
        return None
    if config.shows_full_grid:
        raise InputError("--full-view cannot replace a view that a wrapper changes; use FullyObsWrapper under it")
    if all(map(minigrid_adapter.has_partial_view_codes, images)):
        return ObservationFormat(is_minigrid=True, keeps_codes=True, is_partial_view=True)
    return None


def _detect_image_format(env: EpisodeRunner, images: list[np.ndarray], config: GymConfig) -> ObservationFormat:
    is_channels_first = _detect_channels_first(np.atleast_3d(images[0]))
    images = [orient_image(image, False, is_channels_first) for image in images]
    max_tile_types = LEGACY_MAX_TILE_TYPES if config.has_legacy_encoding else MAX_TILE_TYPES
    return ObservationFormat(
        tile_size=minigrid_adapter.get_tile_size(env, images[0]) or detect_tile_size(images, max_tile_types),
        is_channels_first=is_channels_first,
        is_rgb=bool(images[0].shape[2] == 3 and max(image.max() for image in images) >= MIN_RGB_PEAK),
    )


def _detect_channels_first(image: np.ndarray) -> bool:
    """Up to four channels are colors. With more, a cell is nonzero in few channels, but a row in many cells."""
    is_nonzero = image != 0
    return image.shape[2] > 4 and bool(image.shape[0] <= 4 or is_nonzero.sum(0).max() < is_nonzero.sum(2).max())


def _detect_player_colors(frames: list[np.ndarray]) -> list[Color]:
    """Return the single-cell color that occurs at the most positions, which is most likely the player's."""
    cells: dict[Color, set[int]] = defaultdict(set)
    for frame in {frame.tobytes(): frame for frame in frames}.values():
        colors, first, counts = np.unique(frame.reshape(-1, 3), axis=0, return_index=True, return_counts=True)
        for color, cell in zip(colors[counts == 1].tolist(), first[counts == 1].tolist(), strict=True):
            cells[tuple(color)].add(cell)
    return sorted((color for color in cells if len(cells[color]) > 1), key=lambda c: -len(cells[c]))[:1]
