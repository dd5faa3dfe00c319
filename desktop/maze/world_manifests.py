"""Classifies the world of a run, and builds the manifests of the runs that the window starts. It needs no Qt."""

import random
from dataclasses import replace
from enum import StrEnum
from pathlib import Path

from gymnasium.envs.registration import find_highest_version

from agents.agent_names import DIRECTORY_KEY, qualify_agent_name
from agents.gats.manifests import (
    GYM_ENV_DEFAULT_SETTINGS,
    build_gym_config,
    build_manifest,
    get_environment_source,
    has_custom_agent,
    is_sokoban_run,
    parse_settings,
)
from agents.gats.settings import SOKOBAN_LAYOUT, MazeSettings
from engine.maze.minigrid_adapter import ID_PREFIXES
from engine.runs.run_directory import Manifest
from engine.sokoban.levels import read_levels
from engine.sokoban.rules import Level

SEED_LIMIT = 1_000_000
# By Gymnasium id without its version.
CLASSIC_DESCRIPTIONS = {
    "FrozenLake": "Cross a 4x4 lake without falling in a hole. Moves are stochastic.",
    "FrozenLake8x8": "The same on an 8x8 lake.",
    "CliffWalking": "Take the shortest route along a cliff. A fall gives -100.",
    "CliffWalkingSlippery": "The same with stochastic moves.",
    "Taxi": "Pick up a passenger, and drop them off at their destination.",
}


class WorldKind(StrEnum):
    MAZE = "Maze"
    SOKOBAN = "Sokoban"
    MINIGRID = "MiniGrid"
    CLASSIC = "Classic"
    CUSTOM = "Your own"


def list_classic_envs() -> dict[str, str]:
    """Return the description of each classic environment, by its latest registered id."""
    return {f"{name}-v{find_highest_version(None, name)}": text for name, text in CLASSIC_DESCRIPTIONS.items()}


def get_world_kind(manifest: Manifest) -> WorldKind:
    if is_sokoban_run(manifest):
        return WorldKind.SOKOBAN
    if (env_id := manifest.inputs.get("env")) is None:
        return WorldKind.MAZE
    if env_id.startswith(ID_PREFIXES):
        return WorldKind.MINIGRID
    return WorldKind.CLASSIC if env_id.rpartition("-v")[0] in CLASSIC_DESCRIPTIONS else WorldKind.CUSTOM


def get_world_settings(manifest: Manifest) -> MazeSettings:
    """Return the settings with which a new run has the same world. Older adapters implied a layout seed and a view."""
    settings = parse_settings(manifest)
    if settings.has_custom_agent:
        settings = replace(settings, agent=qualify_agent_name(settings.agent, manifest.inputs.get(DIRECTORY_KEY)))
    if "env" in manifest.inputs and (config := build_gym_config(manifest)).has_legacy_encoding:
        return replace(settings, maze_seed=config.layout_seed, shows_full_grid=True)
    return settings


def build_manifest_in_same_world(manifest: Manifest, settings: MazeSettings | None = None) -> Manifest:
    return build_manifest(settings or get_world_settings(manifest), *get_environment_source(manifest))


def keep_custom_agent(manifest: Manifest, previous: Manifest) -> Manifest:
    """Return `manifest` with the user-supplied agent of `previous`, if that has one."""
    if not has_custom_agent(previous):
        return manifest
    settings = parse_settings(previous)
    return build_manifest_in_same_world(
        manifest, replace(parse_settings(manifest), agent=settings.agent, agent_options=settings.agent_options)
    )


def build_reseeded_manifest(manifest: Manifest) -> Manifest:
    """Return a run in another generated maze or, in any other world, with another seed and another fixed layout."""
    settings, seed = get_world_settings(manifest), random.randrange(SEED_LIMIT)
    if get_world_kind(manifest) is WorldKind.MAZE:
        return build_manifest(replace(settings, maze_seed=seed))
    maze_seed = None if settings.maze_seed is None else seed
    return build_manifest_in_same_world(manifest, replace(settings, seed=seed, maze_seed=maze_seed))


def get_maze_settings(manifest: Manifest) -> MazeSettings:
    """Return the run's settings, with those specific to other worlds reset to their defaults."""
    settings = parse_settings(manifest)
    if get_world_kind(manifest) is WorldKind.MAZE:
        return settings
    defaults = MazeSettings().to_json()
    names = "layout", "full_view", *GYM_ENV_DEFAULT_SETTINGS
    return MazeSettings.from_values(**settings.to_json() | {name: defaults[name] for name in names})


def build_sokoban_manifest(levels: tuple[Level, ...] | None = None, title: str | None = None) -> Manifest:
    return build_manifest(MazeSettings.from_values(layout=SOKOBAN_LAYOUT), levels, title)


def read_sokoban_manifest(path: Path) -> Manifest:
    return build_sokoban_manifest(read_levels(path), path.stem)


def build_gym_manifest(env_id: str, shows_full_grid: bool = False, layout_seed: int | None = None) -> Manifest:
    settings = MazeSettings.from_values(**GYM_ENV_DEFAULT_SETTINGS, full_view=shows_full_grid, maze_seed=layout_seed)
    return build_manifest(settings, env_id)
