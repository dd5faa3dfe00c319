"""Evaluates the policy of a stored maze run, in its own world or in another."""

import math
from dataclasses import replace
from pathlib import Path

from agents.catalogue import create_maze_world, require_trust
from agents.custom.stored_agent import evaluate_stored_agent
from agents.custom.worlds import create_gym_world
from agents.gats.agent import GatsAgent
from agents.gats.inspection.evaluation import evaluate_policy, get_default_episode_count
from agents.gats.manifests import (
    build_gym_config,
    has_custom_agent,
    is_sokoban_run,
    parse_manifest_levels,
    parse_settings,
)
from agents.gats.policy import check_image_shape, create_stored_agent, get_action_count, load_learner_state
from engine.errors import InputError
from engine.maze.gym_episodes import GymConfig
from engine.maze.gym_world import GymWorld
from engine.maze.observations import ObservationFormat
from engine.maze.worlds import World
from engine.runs.learner import Json, State
from engine.runs.run_directory import Manifest, RunDirectory
from engine.sokoban.levels import read_levels
from engine.sokoban.world import SokobanWorld

RESULT_KEYS = "success_rate", "mean_return", "episode_count"


def evaluate_run(
    run: RunDirectory, episode_count: int | None, env_id: str | None, levels_path: Path | None, trusted: bool
) -> Json:
    """Play exactly `episode_count` episodes with the latest checkpoint. The run is not changed."""
    if env_id is not None and levels_path is not None:
        raise InputError("--env and --levels each say what to evaluate on. Give one of them.")
    if not isinstance(env_id, str | None):
        raise InputError(f"env must be a Gymnasium id, not {type(env_id).__name__}. Use load_policy with an instance.")
    manifest, is_custom = run.manifest, has_custom_agent(run.manifest)
    state = {} if is_custom else load_learner_state(run)
    require_trust(manifest, trusted or not is_custom)
    world: World
    if env_id is not None:
        world = (create_gym_world if is_custom else GymWorld)(_build_other_config(manifest, env_id))
    elif levels_path is not None:
        world = _create_levels_world(manifest, levels_path)
    else:
        world = _create_own_world(manifest, trusted)
    level_count = world.evaluation_level_count if levels_path else None
    episode_count = episode_count or level_count or get_default_episode_count(world)
    if is_custom:
        result = evaluate_stored_agent(run, world, episode_count)
    else:
        agent = _load_built_in_agent(manifest, state, world, str(env_id or levels_path or "its world"), trusted)
        result = evaluate_policy(agent, world, range(episode_count), math.inf)
    return {key: result[key] for key in RESULT_KEYS} | {"held_out": world.is_evaluation_held_out}


def _load_built_in_agent(manifest: Manifest, state: State, world: World, world_name: str, trusted: bool) -> GatsAgent:
    """Raise InputError if the agent of `state` cannot act in `world`."""
    if interface := state.get("interface"):
        trained_format = ObservationFormat(**interface["observation_format"])
        reference_image = interface["reference_image"]
    else:
        own_world = _create_own_world(manifest, trusted)
        trained_format, reference_image = _get_format(own_world), own_world.reset()
    agent = create_stored_agent(parse_settings(manifest), state["agent"], reference_image)
    try:
        _check_compatibility(agent, trained_format, get_action_count(state["agent"]), world)
    except InputError as error:
        raise InputError(f"The policy cannot act in {world_name}: {error}.") from error
    return agent


def _create_own_world(manifest: Manifest, trusted: bool) -> World:
    require_trust(manifest, trusted)
    return create_maze_world(manifest)


def _build_other_config(manifest: Manifest, env_id: str) -> GymConfig:
    """Return the config of `env_id` as it is registered, with the view and the encoding of the run."""
    if "env" not in manifest.inputs:
        return GymConfig(env_id, None, 0, None)
    config = build_gym_config(manifest)
    # Version 1 has the encoding of version 2, but drops MiniGrid's wrappers.
    version = max(config.adapter_version, 2)
    return replace(config, env_id=env_id, layout_seed=None, episode_limit=None, adapter_version=version)


def _create_levels_world(manifest: Manifest, path: Path) -> SokobanWorld:
    if "maze" in manifest.inputs:
        raise InputError("--levels takes Sokoban levels, but this run was trained in a maze.")
    levels = read_levels(path)
    world = SokobanWorld(levels, 0, parse_settings(manifest).episode_limit, evaluate_all_levels=True)
    trained_rows = {level.rows for level in parse_manifest_levels(manifest) or ()}
    world.is_evaluation_held_out = is_sokoban_run(manifest) and trained_rows.isdisjoint(each.rows for each in levels)
    return world


def _check_compatibility(agent: GatsAgent, trained_format: ObservationFormat, action_count: int, world: World) -> None:
    if len(world.action_names) != action_count:
        raise InputError(f"it has {len(world.action_names)} actions, and the policy was trained with {action_count}")
    actual, expected = _describe_format(_get_format(world)), _describe_format(trained_format)
    if actual != expected:
        raise InputError(f"its observation is {actual}, and the policy was trained on {expected}")
    check_image_shape(agent, world.reset(0, is_evaluation=True))


def _get_format(world: World) -> ObservationFormat:
    return world.observation_format if isinstance(world, GymWorld) else ObservationFormat(is_rgb=True)


def _describe_format(observation_format: ObservationFormat) -> str:
    if sizes := observation_format.state_sizes:
        return f"one of {'x'.join(map(str, sizes))} states"
    if observation_format.is_minigrid:
        return f"MiniGrid's {'partial view' if observation_format.is_partial_view else 'whole grid'}"
    return "an RGB image" if observation_format.is_rgb else "an image of cell codes"
