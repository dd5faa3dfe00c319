"""Manifests of ARC runs. They are built before any network, so invalid input fails without torch or numba."""

from collections.abc import Sequence

from agents.dreamer.settings import AGENT_TITLES, DEFAULT_TIME_BUDGET_SECONDS, ArcSettings
from engine.arc.cli_choices import Dataset
from engine.arc.library import find_task
from engine.arc.tasks import Task, parse_task
from engine.runs.learner import Json
from engine.runs.run_directory import Manifest

RUN_KIND, MULTITASK_RUN_KIND = "arc", "arc-shared"


def build_manifest(
    settings: ArcSettings, task: Task, step_budget: int | None = None, time_budget_seconds: float | None = None
) -> Manifest:
    name = f"{task.id}, {AGENT_TITLES[settings.agent]}"
    inputs = {"id": task.id, "task": task.to_json()}
    return Manifest(RUN_KIND, name, settings.to_json(), inputs, step_budget, seconds=time_budget_seconds)


def build_multitask_manifest(
    settings: ArcSettings, tasks: Sequence[Task], step_budget: int | None, time_budget_seconds: float | None
) -> Manifest:
    name = f"{len(tasks)} tasks, {AGENT_TITLES[settings.agent]}"
    inputs = {"tasks": {task.id: task.to_json() for task in tasks}}
    return Manifest(MULTITASK_RUN_KIND, name, settings.to_json(), inputs, step_budget, seconds=time_budget_seconds)


def build_manifest_from_flags(
    setting_values: Json, task_name: str, dataset: Dataset, step_budget: int | None, time_budget_seconds: float | None
) -> Manifest:
    """With only a `step_budget` there is no time limit, so that the run is reproducible."""
    time_budget_seconds = time_budget_seconds or (None if step_budget else DEFAULT_TIME_BUDGET_SECONDS)
    return build_manifest(
        ArcSettings.from_values(**setting_values), find_task(task_name, dataset), step_budget, time_budget_seconds
    )


def parse_settings(manifest: Manifest) -> ArcSettings:
    return ArcSettings.from_values(**manifest.settings)


def parse_manifest_task(manifest: Manifest) -> Task:
    return parse_task(str(manifest.inputs.get("id")), manifest.inputs.get("task"))


def parse_manifest_tasks(manifest: Manifest) -> list[Task]:
    return [parse_task(task_id, data) for task_id, data in manifest.inputs["tasks"].items()]


def format_multitask_summary(result: Json) -> list[str]:
    solved_count = sum(task_result["demonstrations_solved"] for task_result in result["tasks"])
    return [f"Solved:        the demonstrations of {solved_count} of {len(result['tasks'])} tasks"]
