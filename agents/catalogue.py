"""The registry of run kinds, which builds a learner from a manifest. A kind's heavy imports are lazy."""

import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from agents.agent_names import DIRECTORY_KEY
from agents.custom.loading import is_agent_loaded, load_agent_class
from agents.dreamer import manifests as arc_manifests
from agents.dreamer import settings as arc_settings
from agents.gats import manifests as maze_manifests
from agents.gats import settings as maze_settings
from agents.mapo import manifests as table_manifests
from agents.mapo import settings as table_settings
from engine.arc.results import format_result_lines
from engine.errors import InputError
from engine.runs.learner import Json, Learner
from engine.runs.run_directory import Manifest, RunDirectory
from engine.settings import Settings
lazy from agents.custom import worlds as custom_worlds
lazy from agents.custom.adapter import check_agent_options
lazy from agents.custom.learner import CustomLearner
lazy from agents.dreamer.cells.learner import CellLearner
lazy from agents.dreamer.learner import ArcLearner
lazy from agents.dreamer.multitask_learner import MultitaskLearner
lazy from agents.dreamer.solved_tasks import has_test_hint
lazy from agents.gats.learner import MazeLearner
lazy from engine.maze.worlds import World


class LearnerKind(NamedTuple):
    settings_class: type[Settings]
    build_learner: Callable[[Manifest], Learner[object]]
    # Formats the keys of a result that are specific to this kind, as lines of text.
    format_summary: Callable[[Json], list[str]]
    # The number of steps that `resume` adds to a run that has no budget.
    default_step_count: int
    # Part of the id of every study job that trains this kind. Increment it with any change to what the learner
    # computes or reports, including its defaults and its environment, so that stored jobs are not reused.
    algorithm_version: int = 1


def create_maze_world(manifest: Manifest) -> World:
    """Return the world of a maze run. For a user-supplied agent, it need not be a grid."""
    is_custom = maze_manifests.has_custom_agent(manifest)
    return custom_worlds.create_world(manifest) if is_custom else maze_manifests.create_environment(manifest)


def validate_maze_manifest(manifest: Manifest) -> None:
    """Raise InputError if the world cannot be created, or a user-supplied agent cannot be imported or called."""
    if maze_manifests.has_custom_agent(manifest):
        check_agent_options(load_agent_class(manifest), manifest.settings["agent_options"])
    create_maze_world(manifest).env.close()


def _build_maze_learner(manifest: Manifest) -> Learner[object]:
    if maze_manifests.has_custom_agent(manifest):
        maze_manifests.parse_settings(manifest)
        return CustomLearner(manifest, partial(create_maze_world, manifest))
    # Rejects an unsuitable environment before torch is loaded.
    maze_manifests.create_environment(manifest)
    return MazeLearner(maze_manifests.parse_settings(manifest), partial(maze_manifests.create_environment, manifest))


def _build_arc_learner(manifest: Manifest) -> Learner[object]:
    settings, task = arc_manifests.parse_settings(manifest), arc_manifests.parse_manifest_task(manifest)
    learner_class = CellLearner if settings.action_set == "cells" else ArcLearner
    return learner_class(settings, task.remove_test_outputs(), task.validate_predictions)


def _build_multitask_learner(manifest: Manifest) -> Learner[object]:
    settings, tasks = arc_manifests.parse_settings(manifest), arc_manifests.parse_manifest_tasks(manifest)
    return MultitaskLearner(
        settings, [task.remove_test_outputs() for task in tasks], [task.validate_predictions for task in tasks]
    )


KINDS = {
    arc_manifests.MULTITASK_RUN_KIND: LearnerKind(
        arc_settings.ArcSettings,
        _build_multitask_learner,
        arc_manifests.format_multitask_summary,
        arc_settings.DEFAULT_STEP_BUDGET,
        algorithm_version=1,
    ),
    arc_manifests.RUN_KIND: LearnerKind(
        arc_settings.ArcSettings,
        _build_arc_learner,
        format_result_lines,
        arc_settings.DEFAULT_STEP_BUDGET,
        algorithm_version=2,
    ),
    maze_manifests.RUN_KIND: LearnerKind(
        maze_settings.MazeSettings,
        _build_maze_learner,
        maze_manifests.format_summary,
        maze_settings.DEFAULT_STEP_BUDGET,
        algorithm_version=5,
    ),
    table_manifests.RUN_KIND: LearnerKind(
        table_settings.TableSettings,
        table_manifests.build_learner,
        table_manifests.format_summary,
        table_manifests.MIN_UPDATES,
        algorithm_version=3,
    ),
}


def get_default_settings(manifest: Manifest) -> Json:
    """Return the default of each setting that applies to the run, as declared or as its agent and preset imply."""
    settings_class = KINDS[manifest.kind].settings_class if manifest.kind in KINDS else Settings
    declared_defaults = {spec.name: spec.default for spec in settings_class.get_specs()}
    defaults = declared_defaults | settings_class.get_implied_values(manifest.settings)
    if manifest.kind != maze_manifests.RUN_KIND:
        return defaults
    agent, unused_names = manifest.settings.get("agent"), ["layout", "size"]
    if maze_manifests.is_sokoban_run(manifest):
        unused_names = ["size"]
    elif manifest.inputs.get("generated"):
        unused_names = []
    return {
        name: value
        for name, value in defaults.items()
        if maze_settings.is_setting_applicable(name, agent) and name not in unused_names
    }


def get_run_note(run: RunDirectory) -> str:
    """Return what must be shown wherever the run's results are compared, or an empty string."""
    return "test hint" if run.manifest.kind == arc_manifests.RUN_KIND and has_test_hint(run) else ""


def format_result_summary(result: Json) -> str:
    prefix = "Interrupted and saved at step" if result["interrupted"] else "Trained to step"
    lines = KINDS[result["kind"]].format_summary(result)
    return "\n".join(
        [f"{prefix} {result['steps']:,} in {result['seconds']:.1f} s.", *lines, f"Run:           {result['run']}"]
    )


def describe_external_code(manifest: Manifest, skip_loaded: bool = False) -> str:
    """Name the Python code that building this run's learner would import, which needs the user's consent, if any.

    With `skip_loaded`, code that this process has already loaded is omitted.
    """
    module, colon, _ = str(manifest.inputs.get("env", "")).partition(":")
    parts = [f"the Python module {module!r}"] if colon and not (skip_loaded and module in sys.modules) else []
    if maze_manifests.has_custom_agent(manifest):
        agent, directory = maze_manifests.parse_settings(manifest).agent, manifest.inputs.get(DIRECTORY_KEY)
        if not (skip_loaded and is_agent_loaded(manifest)):
            parts.append(f"the agent {agent!r}" + (f" from {directory!r}" if directory else ""))
    return " and ".join(parts)


def require_trust(manifest: Manifest, trusted: bool) -> None:
    if not trusted and (description := describe_external_code(manifest)):
        raise InputError(f"This run imports {description}. If you trust it, add --trust.")


def build_learner(manifest: Manifest, trusted: bool = False) -> Learner[object]:
    if manifest.kind not in KINDS:
        raise InputError(f"This version cannot train a run of kind {manifest.kind!r}.")
    require_trust(manifest, trusted)
    return KINDS[manifest.kind].build_learner(manifest)
