"""Training on an environment object, which a manifest can describe but not recreate."""

from copy import deepcopy
from dataclasses import replace

import gymnasium as gym

from agents.gats.learner import MazeLearner
from agents.gats.manifests import ENV_INSTANCE_KEY, build_gym_config, build_manifest, parse_settings
from agents.gats.settings import MazeSettings
from engine.errors import InputError
from engine.maze.gym_world import GymWorld
from engine.runs.run_directory import Manifest


def describe_env_instance(settings: MazeSettings, env: gym.Env, step_budget: int | None) -> tuple[Manifest, gym.Env]:
    """Return the manifest of a run on `env`, and a deep copy of `env` from which probing and evaluation start."""
    if not isinstance(env, gym.Env):
        raise InputError(f"env must be a Gymnasium id or a gymnasium.Env, not {type(env).__name__}.")
    description = f"{type(env.unwrapped).__name__} instance"
    manifest = build_manifest(settings, description, step_budget=step_budget)
    manifest = replace(manifest, inputs=manifest.inputs | {ENV_INSTANCE_KEY: True})
    try:
        initial_env = deepcopy(env)
    except Exception as error:
        raise InputError(
            f"Cannot train on {description}: evaluation needs a deep copy of it, which failed ({error}). "
            "Register the environment and pass its id."
        ) from error
    return manifest, initial_env


def create_learner_for_env(manifest: Manifest, env: gym.Env, initial_env: gym.Env) -> MazeLearner:
    """Return a learner that steps `env` with its wrappers."""
    config = build_gym_config(manifest)
    return MazeLearner(parse_settings(manifest), lambda: GymWorld(config, deepcopy(initial_env)), GymWorld(config, env))
