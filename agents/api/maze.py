"""Training, sweeps, evaluation and policies in grid worlds."""

from collections.abc import Iterable, Mapping
from typing import Any
lazy from copy import deepcopy

lazy from gymnasium import Env

from agents.api.runs import is_trusted, redirect_output, train_from_manifest
from agents.gats.settings import DEFAULT_STEP_BUDGET, DEFAULT_SWEEP_SEED_COUNT, MazeSettings, is_custom_agent
from agents.keyword_arguments import (
    PathArgument,
    parse_count,
    parse_keywords,
    parse_optional_path,
    parse_path,
    parse_settings,
)
from agents.stored_run import Run
from engine.errors import InputError
from engine.runs.learner import Json, Learner
lazy from agents import maze_evaluation
lazy from agents.catalogue import require_trust
lazy from agents.custom.evaluation import CustomPolicy
lazy from agents.custom.learner import CustomLearner
lazy from agents.custom.loading import register_agent_class
lazy from agents.custom.stored_agent import restore_session
lazy from agents.custom.worlds import create_world
lazy from agents.gats import manifests as maze_manifests
lazy from agents.gats import policy as maze_policy
lazy from agents.gats.env_instances import create_learner_for_env, describe_env_instance
lazy from agents.studies import cli as study_operations
lazy from agents.studies.sweep import Sweep
lazy from agents.studies.worker_pool import WorkerPool
lazy from engine.runs.run_directory import RunDirectory


def train_maze(
    env: str | Env | None = None,
    *,
    maze: PathArgument | None = None,
    levels: PathArgument | None = None,
    steps: int = DEFAULT_STEP_BUDGET,
    output_directory: PathArgument | None = None,
    **settings: Any,
) -> Run:
    """Train on `env` (a Gymnasium id or instance), a `maze` file, a file of Sokoban `levels` or a generated world.

    `agent` may be "module:Class" or a class. It is then passed each keyword that is no setting of the world.
    """
    settings, step_budget = _parse_maze_settings(settings), parse_count("steps", steps)
    env_name = env if isinstance(env, str | None) else type(env).__name__
    manifest = maze_manifests.build_manifest_from_flags(
        settings, parse_optional_path(maze), env_name, step_budget, parse_optional_path(levels)
    )
    if env is None or isinstance(env, str):
        return train_from_manifest(manifest, output_directory)
    with redirect_output():
        manifest, initial_env = describe_env_instance(maze_manifests.parse_settings(manifest), env, step_budget)
        learner: Learner[object] = (
            CustomLearner(manifest, lambda: create_world(manifest, deepcopy(initial_env)), create_world(manifest, env))
            if maze_manifests.has_custom_agent(manifest)
            else create_learner_for_env(manifest, env, initial_env)
        )
    return train_from_manifest(manifest, output_directory, learner)


def evaluate_maze(
    run: PathArgument,
    *,
    episodes: int | None = None,
    env: str | None = None,
    levels: PathArgument | None = None,
    trust: bool = False,
) -> Json:
    """Play a maze run's policy in its own world, in the Gymnasium id `env`, or on a file of Sokoban `levels`."""
    episode_count = None if episodes is None else parse_count("episodes", episodes)
    run_directory = RunDirectory.open_existing(parse_path(run))
    with redirect_output():
        return maze_evaluation.evaluate_run(
            run_directory, episode_count, env, parse_optional_path(levels), is_trusted(run, trust)
        )


def run_sweep(
    vary: Mapping[str, Iterable[Any]],
    *,
    seeds: int = DEFAULT_SWEEP_SEED_COUNT,
    steps: int = DEFAULT_STEP_BUDGET,
    jobs: int | None = None,
    scheduler: str | None = None,
    output_directory: PathArgument | None = None,
    **settings: Any,
) -> Json:
    """Train each combination of the values in `vary` on `seeds` seeds. `settings` are as for `train_maze`.

    Returns the `folder`, a row for each combination as `rows`, and `failures`. After a KeyboardInterrupt, the same
    call resumes.
    """
    variations = {}
    for name, values in vary.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"vary[{name!r}] must be a list of values, not {values!r}.")
        variations[name] = [_convert_maze_values({name: value})[name] for value in values]
    sweep = Sweep(_convert_maze_values(settings | {"steps": steps}), variations, parse_count("seeds", seeds))
    pool = WorkerPool(None if jobs is None else parse_count("jobs", jobs), scheduler)
    if (report := study_operations.run_sweep(sweep, pool, parse_optional_path(output_directory))) is None:
        raise KeyboardInterrupt
    return report.to_json()


def load_policy(
    run: PathArgument, *, trust: bool = False, env: Env | None = None
) -> maze_policy.MazePolicy | CustomPolicy:
    """Return the greedy policy of a maze run's last checkpoint. That of a built-in agent imports no module.

    A user-supplied agent needs `trust` and, if it was trained on an environment object, an equal one as `env`.
    """
    run_directory = RunDirectory.open_existing(parse_path(run))
    if not maze_manifests.has_custom_agent(run_directory.manifest):
        return maze_policy.load_policy(run_directory)
    require_trust(run_directory.manifest, is_trusted(run, trust))
    if env is None and run_directory.manifest.inputs.get(maze_manifests.ENV_INSTANCE_KEY):
        raise InputError("This run was trained on an environment object. Pass an equal one as env.")
    with redirect_output():
        return CustomPolicy(restore_session(run_directory, env).agent)


def _convert_maze_values(values: Json) -> Json:
    """Return `values` as JSON types, with an agent's class replaced by its name."""
    if not isinstance(agent := values.get("agent", "gats"), str):
        values = values | {"agent": register_agent_class(agent)}
    return parse_keywords(values, values)


def _parse_maze_settings(values: Json) -> Json:
    values = _convert_maze_values(values)
    return values if is_custom_agent(values.get("agent")) else parse_settings(values, MazeSettings)
