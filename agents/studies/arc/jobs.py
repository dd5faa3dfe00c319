"""The jobs of the ARC studies: one agent on one task, one baseline on one task, or one model on all tasks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, inf
from pathlib import Path
from tempfile import TemporaryDirectory
from time import thread_time
from typing import NamedTuple, cast

import numpy as np

from agents.catalogue import build_learner
from agents.dreamer.manifests import MULTITASK_RUN_KIND, RUN_KIND, build_manifest, build_multitask_manifest
from agents.dreamer.settings import AgentName, ArcSettings
from agents.dreamer.solved_tasks import RETURN_METRIC, SOLVED_METRIC
from agents.run_lifecycle import resume_run, start_run
from agents.studies.jobs import Job, compute_digest
from agents.studies.versions import SEARCH, get_code_version
from engine.arc.cli_choices import ActionSetName
from engine.arc.tasks import Task
from engine.runs.edit_log import EditLog
from engine.runs.learner import Json
from engine.runs.metrics import SECONDS, STEP, VALUE
from engine.runs.run_directory import MANIFEST_FILE, Manifest, RunDirectory
from engine.runs.runner import Runner
lazy from agents.dreamer.cells.learner import CellLearner
lazy from agents.dreamer.inspection.probing import (
    compute_mean_feature,
    compute_probe_responses,
    compute_recurrent_state_metrics,
)
lazy from agents.dreamer.learner import ArcLearner
lazy from agents.dreamer.multitask_learner import MultitaskLearner
lazy from agents.studies.arc.cell_responses import compute_cell_responses
lazy from engine.arc.baselines import run_baseline
lazy from engine.arc.supervised_fit import fit_rules

# About DreamerV3's throughput, so that a search gets as many steps as an agent.
SEARCH_STEPS_PER_SECOND = 200_000
DEFAULT_SETTINGS, LARGE_SET_SETTINGS = ArcSettings(), ArcSettings.from_values(actions="large")
# The parts of a result that no study reads, and that would make up most of a stored job.
GRID_KEYS = frozenset({"predictions", "second_predictions", "arcle_steps"})


class ComputeBudget(NamedTuple):
    """Either CPU seconds or simulator steps. With steps, a study is exactly reproducible."""

    seconds: float | None = None
    steps: int | None = None

    def scale_by(self, factor: float) -> ComputeBudget:
        return ComputeBudget(self.seconds and self.seconds * factor, self.steps and ceil(self.steps * factor))

    def compute_used_fraction(self, result: Json) -> float:
        return result["steps"] / self.steps if self.steps else result["seconds"] / self.seconds

    def __str__(self) -> str:
        return (
            f"{self.steps:,} steps" if self.steps else f"{self.seconds:g} processor second{'s' * (self.seconds != 1)}"
        )


@dataclass(frozen=True)
class TaskJob(Job):
    task: Task
    agent_name: AgentName
    seed: int
    # None leaves the networks untrained, as a control.
    budget: ComputeBudget | None
    # If None, the run is deleted when the job ends.
    kept_runs_directory: Path | None = None
    # `agent_name` and `seed` override those in it.
    settings: ArcSettings = DEFAULT_SETTINGS

    @cached_property
    def id(self) -> str:
        job_inputs = self.task.id, self.task.to_json(), self.budget, *_list_id_settings(self.settings)
        key = compute_digest(*job_inputs, code_version=get_code_version(RUN_KIND))
        return f"{self.agent_name}-seed{self.seed}-{key}"

    def work(self, directory: Path) -> list[Json]:
        seconds, steps = self.budget or ComputeBudget()
        settings = replace(self.settings, agent=self.agent_name, seed=self.seed)
        manifest = build_manifest(settings, self.task, steps, seconds)
        if self.budget:
            with train_run(manifest, self.kept_runs_directory) as runner:
                learner, learning_curve = runner.learner, _summarize_learning_curve(runner, self.task, settings)
        else:
            learner, learning_curve = build_learner(manifest), {}
        # Computed before the probes, whose steps must not count as training steps.
        result = _remove_grids(learner.compute_result()) | learning_curve
        if settings.action_set == "cells":
            cell_learner = cast(CellLearner, learner)
            return [result | {"finished": cell_learner.finished} | compute_cell_responses(cell_learner)]
        agent, env = cast(ArcLearner, learner).trainer.agent, cast(ArcLearner, learner).env
        return [
            result
            | {
                "responses": compute_probe_responses(agent, env),
                "memory": compute_recurrent_state_metrics(agent, [env]),
            }
        ]


@dataclass(frozen=True)
class SearchJob(Job):
    task: Task
    baseline_name: str
    budget: ComputeBudget
    action_set: ActionSetName = "large"

    @cached_property
    def id(self) -> str:
        id_settings = _list_id_settings(ArcSettings.from_values(actions=self.action_set))
        job_inputs = self.task.id, self.task.to_json(), self.budget, *id_settings
        return f"{self.baseline_name}-{compute_digest(*job_inputs, code_version=get_code_version(SEARCH))}"

    def work(self, directory: Path) -> list[Json]:
        steps = self.budget.steps or ceil((self.budget.seconds or 0) * SEARCH_STEPS_PER_SECOND)
        result = run_baseline(self.task, self.baseline_name, steps, self.action_set, LARGE_SET_SETTINGS.episode_limit)
        return [_summarize_baseline(result)]


@dataclass(frozen=True)
class PerCellJob(Job):
    """The supervised per-cell fit, with the agents' priors and search states. It takes no budget."""

    task: Task
    settings: ArcSettings

    @cached_property
    def id(self) -> str:
        job_inputs = self.task.id, self.task.to_json(), self.settings.priors, self.settings.search_state_count
        return f"per-cell-{compute_digest(*job_inputs, code_version=get_code_version(RUN_KIND))}"

    def work(self, directory: Path) -> list[Json]:
        priors = [prior for prior, is_enabled in self.settings.priors.items() if is_enabled]
        # Resolving the lazy import here keeps it out of the measured time.
        fit_task, start_time = fit_rules, thread_time()
        result = fit_task(self.task, priors, self.settings.search_state_count)
        return [_summarize_baseline(result | {"seconds": round(thread_time() - start_time, 3)})]


@dataclass(frozen=True)
class MultitaskJob(Job):
    tasks: tuple[Task, ...]
    agent_name: AgentName
    budget: ComputeBudget
    kept_runs_directory: Path | None = None
    settings: ArcSettings = LARGE_SET_SETTINGS

    @cached_property
    def id(self) -> str:
        tasks = [(task.id, task.to_json()) for task in self.tasks]
        job_inputs = tasks, self.budget, *_list_id_settings(self.settings)
        key = compute_digest(*job_inputs, code_version=get_code_version(MULTITASK_RUN_KIND))
        return f"shared-{self.agent_name}-{key}"

    def work(self, directory: Path) -> list[Json]:
        manifest = build_multitask_manifest(
            replace(self.settings, agent=self.agent_name), self.tasks, self.budget.steps, self.budget.seconds
        )
        with train_run(manifest, self.kept_runs_directory) as runner:
            learner = cast(MultitaskLearner, runner.learner)
            result = learner.compute_result()
        cost_per_task = {"steps": round(result["steps"] / len(self.tasks)), "seconds": runner.seconds / len(self.tasks)}
        task_results = [
            _remove_grids(task_result) | cost_per_task | {"feature": compute_mean_feature(learner.agent, env, index)}
            for index, (task_result, env) in enumerate(zip(result["tasks"], learner.envs, strict=True))
        ]
        return [
            result | {"tasks": task_results, "memory": compute_recurrent_state_metrics(learner.agent, learner.envs)}
        ]


@dataclass(frozen=True)
class PredictionJob(Job):
    """Trains one agent on `task`, and stores only the result, with its predictions."""

    task: Task
    settings: ArcSettings
    budget: ComputeBudget

    @cached_property
    def id(self) -> str:
        job_inputs = self.task.id, self.task.to_json(), self.settings.to_json(), self.budget
        return f"prediction-{compute_digest(*job_inputs, code_version=get_code_version(RUN_KIND))}"

    def work(self, directory: Path) -> list[Json]:
        with train_run(
            build_manifest(self.settings, self.task, self.budget.steps, self.budget.seconds), None
        ) as runner:
            return [runner.learner.compute_result()]


@contextmanager
def train_run(manifest: Manifest, kept_runs_directory: Path | None) -> Iterator[Runner]:
    """Train to the budget of `manifest`. A kept run is resumed unless it has edits or its own budget was larger."""
    with TemporaryDirectory() as temporary_directory:
        key = compute_digest(manifest.settings, manifest.inputs, code_version=get_code_version(manifest.kind))
        run_path = kept_runs_directory / key if kept_runs_directory else Path(temporary_directory)
        if not (run_path / MANIFEST_FILE).exists():
            runner = start_run(manifest, run_path)
        elif not _is_resumable(kept_run := RunDirectory.open_existing(run_path), manifest):
            runner = start_run(manifest, Path(temporary_directory))
        else:
            runner = resume_run(kept_run)
            kept_run.update_manifest(seconds=manifest.seconds, budget=manifest.budget)
        runner.clock = thread_time
        runner.run(manifest.budget, should_stop=runner.is_done)
        runner.run_directory.checkpoints.delete_all_but_latest()
        yield runner


def _is_resumable(kept_run: RunDirectory, manifest: Manifest) -> bool:
    return not EditLog(kept_run.edits_path).edits and all(_get_limits(kept_run.manifest) <= _get_limits(manifest))


def _get_limits(manifest: Manifest) -> np.ndarray:
    return np.array([manifest.seconds or inf, manifest.budget or inf])


def _list_id_settings(settings: ArcSettings) -> list[Json]:
    """Return the settings in a job's id. The large set's defaults are left out, so the first release's ids hold."""
    return [] if settings == LARGE_SET_SETTINGS else [settings.to_json()]


def _summarize_learning_curve(runner: Runner, task: Task, settings: ArcSettings) -> Json:
    """Return the steps and seconds at which the greedy episode improved, and first solved every demonstration.

    With cells, a return is a sum over cells that depends on the canvas, so the solved demonstrations replace it.
    """
    demonstration_count = len(task.demonstrations)
    returns, solved_counts = (
        curve.get_points() if (curve := runner.recorder.curves.get(name)) else np.zeros((0, 4))
        for name in (SOLVED_METRIC if settings.action_set == "cells" else RETURN_METRIC, SOLVED_METRIC)
    )
    improvements = returns[returns[:, VALUE] > np.maximum.accumulate(np.append(0, returns[:, VALUE]))[:-1]]
    solved_points = solved_counts[solved_counts[:, VALUE] == demonstration_count][:, [STEP, SECONDS]]
    return {
        "seconds": runner.seconds,
        "rises": improvements[:, [STEP, SECONDS, VALUE]].round(4).tolist(),
        "solved_at": solved_points[0].tolist() if len(solved_points) else None,
    }


def _summarize_baseline(result: Json) -> Json:
    solved_at = [result["steps"], result["seconds"]] if result["demonstrations_solved"] else None
    return _remove_grids(result) | {"solved_at": solved_at}


def _remove_grids(result: Json) -> Json:
    return {key: value for key, value in result.items() if key not in GRID_KEYS}
