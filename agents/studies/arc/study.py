"""Runs an ARC study. The studies share a directory, so that each reuses the models of the others."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby, zip_longest
from math import inf
from pathlib import Path
from textwrap import fill
from time import monotonic
from typing import Literal, NamedTuple

from agents.dreamer.manifests import MULTITASK_RUN_KIND, RUN_KIND
from agents.dreamer.settings import AGENT_TITLES, STUDY_SEED_COUNT, STUDY_TIME_BUDGET_SECONDS, ArcSettings
from agents.studies.arc.agent_comparison import build_comparison_reports
from agents.studies.arc.experiment_plan import SEED_SAMPLE_SIZE, ExperimentPlan, sample_tasks
from agents.studies.arc.jobs import DEFAULT_SETTINGS, ComputeBudget
from agents.studies.arc.priors.ablation import ABLATED_AGENT, list_ablation_jobs
from agents.studies.arc.priors.reports import analyze_priors
from agents.studies.arc.result_rows import PER_CELL_BASELINE, WORLD_MODEL_AGENTS, format_rows_as_csv
from agents.studies.arc.results import (
    CLUSTERS_FILE_NAME,
    MIN_CLUSTERING_TASKS,
    PRIORS_FILE_NAME,
    ROWS_FILE_NAME,
    TASKS_FILE_NAME,
    ArcStudyResults,
    ClusteringResults,
    PriorResults,
)
from agents.studies.jobs import Job, compute_digest
from agents.studies.report import CORRUPT_RESULT_ERRORS, StudyReport
from agents.studies.versions import FIRST_RELEASE, SEARCH, archive_stale_results, get_code_version
from agents.studies.worker_pool import StudyProgress, WorkerPool, lock_study_directory, run_jobs
from engine.arc.cli_choices import BASELINES
from engine.arc.library import list_tasks
from engine.arc.task_sets import is_bundled_set, load_task_set
from engine.arc.tasks import Task, read_task_directory
from engine.data_directory import get_data_directory
from engine.errors import InputError
from engine.runs.atomic_io import write_text_atomic
from engine.runs.comparison import Chart
from engine.runs.learner import Json
lazy from agents.studies.arc.clustering.analysis import analyze_clusters

type StudyName = Literal["arc", "arc-clusters", "arc-priors"]

STUDY_TITLES: dict[StudyName, str] = {"arc": "Comparison", "arc-clusters": "Clustering", "arc-priors": "Priors"}
ANALYSIS_FILES = CLUSTERS_FILE_NAME, PRIORS_FILE_NAME
RESULT_FILES = ROWS_FILE_NAME, *ANALYSIS_FILES, TASKS_FILE_NAME, "arc.png", "arc-clusters.png"
DEFAULT_BUDGET = ComputeBudget(STUDY_TIME_BUDGET_SECONDS)
# Partial results are written at intervals of this multiple of the time that one write takes.
WRITE_INTERVAL_MULTIPLIER = 20


class ArcStudySummary(NamedTuple):
    output_directory: Path
    # By title.
    reports: dict[str, StudyReport]
    # The error message of each failed job, by job id.
    failures: dict[str, str]

    @property
    def charts(self) -> list[Chart]:
        return [chart for report in self.reports.values() for chart in report.charts]

    def to_json(self) -> Json:
        tables = {title: report.to_records() for title, report in self.reports.items()}
        rows = next(iter(tables.values()), [])
        return {"folder": str(self.output_directory), "rows": rows, "tables": tables, "failures": self.failures}

    def to_text(self) -> str:
        sections = [
            f"{title}\n{report.format_table()}\n{fill(report.caption, 100)}" for title, report in self.reports.items()
        ]
        return "\n\n".join(
            [*(sections or ["Too few tasks have results to report on."]), f"Results: {self.output_directory}"]
        )


@dataclass(frozen=True)
class ArcStudy:
    name: StudyName
    # A directory, a file or the name of a bundled set. If None, the tasks are ARC-AGI-1's training tasks.
    tasks_directory: Path | None = None
    # ConceptARC, or any directory with one subdirectory of tasks per group.
    concepts_directory: Path | None = None
    budget: ComputeBudget = DEFAULT_BUDGET
    seed_count: int = STUDY_SEED_COUNT
    keep_runs: bool = False
    requested_directory: Path | None = None
    settings: ArcSettings = DEFAULT_SETTINGS
    # The agents and baselines to run, and the number of evenly spaced tasks to run them on; None means all. They do not
    # limit the results, which include every completed job.
    methods: tuple[str, ...] | None = None
    sample_size: int | None = None

    @property
    def is_clustering(self) -> bool:
        return self.name == "arc-clusters"

    @property
    def output_directory(self) -> Path:
        tasks_path = self.tasks_directory and self.tasks_directory.resolve()
        # The same under every version, so that an upgrade finds the directory again.
        name = (
            f"arc-{tasks_path.name[:40]}-{compute_digest(str(tasks_path), code_version=FIRST_RELEASE)[:6]}"
            if tasks_path
            else "arc"
        )
        if self.tasks_directory and is_bundled_set(self.tasks_directory):
            name = "-".join(self.tasks_directory.parts)
        # The large set keeps the first release's names, so that a study on another set does not replace its results.
        if self.settings.action_set != "large":
            name += f".{self.settings.action_set}"
        return (self.requested_directory or get_data_directory() / "studies" / name).absolute()

    def run(self, pool: WorkerPool, on_results: Callable[[ArcStudyResults], object] = id) -> ArcStudySummary | None:
        """Run the remaining jobs, writing results as they complete. Return None if the study is stopped."""
        self._validate_options(pool)
        tasks = load_task_set(self.tasks_directory) if self.tasks_directory else list_tasks()
        groups = read_concept_groups(self.concepts_directory) if self.concepts_directory else {}
        directory = self.output_directory
        plan = ExperimentPlan(
            tasks,
            self.budget,
            self.seed_count,
            self.settings,
            directory / "jobs",
            directory / "kept" if self.keep_runs else None,
        )
        # The rows and the embeddings have separate schedules, since the embeddings take far longer.
        next_write_times = {"rows": 0.0, "embeddings": 0.0 if self.is_clustering else inf}

        def handle_progress(progress: StudyProgress) -> None:
            pool.progress_callback(progress)
            start_time = monotonic()
            if progress.completed_count and start_time >= min(next_write_times.values()):
                output_name = "embeddings" if start_time >= next_write_times["embeddings"] else "rows"
                on_results(
                    self._write_results(plan, groups, include_embeddings=output_name == "embeddings", is_finished=False)
                )
                next_write_times[output_name] = start_time + WRITE_INTERVAL_MULTIPLIER * (monotonic() - start_time)

        if self.is_clustering and len(tasks) < MIN_CLUSTERING_TASKS:
            raise InputError(
                f"Clustering needs {MIN_CLUSTERING_TASKS} tasks or more, and {self.tasks_directory} has {len(tasks)}."
            )
        with lock_study_directory(directory):
            _store_user_tasks(directory, tasks if self.tasks_directory else None)
            # A new directory has only the tasks, which are no result of an earlier version.
            file_names = RESULT_FILES if (directory / ROWS_FILE_NAME).exists() else ()
            if archive_stale_results(directory, get_code_version(RUN_KIND, MULTITASK_RUN_KIND, SEARCH), file_names):
                # Stored analyses would otherwise be merged with the new rows.
                for name in ANALYSIS_FILES:
                    (directory / name).unlink(missing_ok=True)
            failures: dict[str, str] = {}
            generate_stages = self._generate_prior_stages if self.name == "arc-priors" else self._generate_stages
            for jobs in generate_stages(plan, _sample_grouped_tasks(groups, self.sample_size)):
                if not pool.stop_event.is_set():
                    pending_jobs = [job for job in jobs if job.id not in failures]
                    failures |= run_jobs(
                        pending_jobs, plan.jobs_directory, replace(pool, progress_callback=handle_progress)
                    )
            results = self._write_results(
                plan, groups, include_embeddings=self.is_clustering, is_finished=not pool.stop_event.is_set()
            )
        on_results(results)
        if self.name == "arc":
            reports = build_comparison_reports(results.rows)
        else:
            reports = results.clustering.validation_reports if self.is_clustering else results.priors.reports
        return None if pool.stop_event.is_set() else ArcStudySummary(directory, reports, failures)

    def _validate_options(self, pool: WorkerPool) -> None:
        if self.keep_runs and pool.scheduler_address:
            raise InputError("--keep-runs keeps runs on this machine, so it cannot be used with --scheduler.")
        if PER_CELL_BASELINE in (self.methods or ()) and self.settings.action_set != "cells":
            raise InputError(f"--agents {PER_CELL_BASELINE} needs --actions cells, not {self.settings.action_set}.")
        if self.name == "arc-priors" and self.settings.action_set != "cells":
            raise InputError(f"The study of priors needs the cells action set, not {self.settings.action_set}.")
        if any(
            input_directory and self.output_directory.resolve().is_relative_to(input_directory.resolve())
            for input_directory in (self.tasks_directory, self.concepts_directory)
        ):
            raise InputError(
                f"{self.output_directory} is inside the task directory, where result files would be read as tasks."
            )

    def _sample_seed_tasks(self, plan: ExperimentPlan) -> list[Task]:
        return sample_tasks(sample_tasks(plan.tasks, self.sample_size), SEED_SAMPLE_SIZE)

    def _generate_stages(self, plan: ExperimentPlan, grouped_tasks: list[Task]) -> Iterator[list[Job]]:
        """The second stage adds seeds for the tasks that seed 0 solved, so it is generated after the first has run."""
        methods = self.methods or (*AGENT_TITLES, *(() if self.is_clustering else BASELINES))
        tasks = sample_tasks(plan.tasks, self.sample_size)
        jobs = plan.list_first_seed_jobs(tasks, methods)
        # A multitask model trains on all tasks.
        jobs += [job for job in plan.multitask_jobs if job.agent_name in methods and tasks == plan.tasks]
        if self.is_clustering:
            seed_sample = self._sample_seed_tasks(plan)
            jobs += plan.list_task_jobs(seed_sample, [1], methods)
            jobs += plan.list_task_jobs(grouped_tasks, [0], set(WORLD_MODEL_AGENTS) & set(methods))
            # Both Dreamer variants have the same initial weights, so one untrained control serves both.
            jobs += [
                plan.get_task_job(task, WORLD_MODEL_AGENTS[0], seed, is_trained=False)
                for control_tasks, seed in ((seed_sample, 0), (seed_sample, 1), (grouped_tasks, 0))
                for task in control_tasks
                if WORLD_MODEL_AGENTS[0] in methods
            ]
        yield jobs
        yield jobs + plan.list_task_jobs(plan.find_solved_tasks(tasks), range(1, self.seed_count), methods)

    def _generate_prior_stages(self, plan: ExperimentPlan, grouped_tasks: list[Task]) -> Iterator[list[Job]]:
        """Each set of tasks is trained with all priors, and then its solved tasks are ablated."""
        tasks, jobs = sample_tasks(plan.tasks, self.sample_size), list[Job]()
        for stage_tasks, seed in ((tasks, 0), (grouped_tasks, 0), *((tasks, n) for n in range(1, self.seed_count))):
            if seed:
                stage_tasks = [job.task_job.task for job in list_ablation_jobs(plan, tasks, 0)]
            yield (jobs := [*jobs, *plan.list_task_jobs(stage_tasks, [seed], [ABLATED_AGENT])])
            yield (jobs := [*jobs, *list_ablation_jobs(plan, stage_tasks, seed)])

    def _write_results(
        self, plan: ExperimentPlan, groups: dict[Task, str], include_embeddings: bool, is_finished: bool
    ) -> ArcStudyResults:
        """An existing file is overwritten only once there is a result to replace it."""
        if rows := plan.build_result_rows():
            write_text_atomic(self.output_directory / ROWS_FILE_NAME, format_rows_as_csv(rows))
        file = self.output_directory / CLUSTERS_FILE_NAME
        clustering = self._load_stored_analysis(file, ClusteringResults)
        if include_embeddings and len({row.task for row in rows}) >= MIN_CLUSTERING_TASKS:
            new_clustering = analyze_clusters(plan, rows, groups, self._sample_seed_tasks(plan), is_finished)
            if new_clustering.embeddings:
                # Validation is slow, so it runs only at the end. Until then, earlier reports of these jobs are kept.
                earlier_reports = {} if is_finished else clustering.validation_reports
                reports = earlier_reports | new_clustering.validation_reports
                clustering = replace(new_clustering, validation_reports=reports)
                write_text_atomic(file, clustering.to_json())
        if rows and not clustering.embeddings:
            file.unlink(missing_ok=True)
        priors = self._write_priors(plan, groups) if rows else PriorResults()
        return ArcStudyResults({task.id: task for task in plan.tasks}, rows, clustering, priors)

    def _write_priors(self, plan: ExperimentPlan, groups: dict[Task, str]) -> PriorResults:
        """A stored report stays unless there is a new one with its title, so a run without `groups` loses none."""
        file = self.output_directory / PRIORS_FILE_NAME
        priors = self._load_stored_analysis(file, PriorResults)
        if self.name == "arc-priors" and (new_priors := analyze_priors(plan, groups)).reports:
            priors = replace(new_priors, reports=priors.reports | new_priors.reports)
            write_text_atomic(file, priors.to_json())
        if not priors.reports:
            file.unlink(missing_ok=True)
        return priors

    def _load_stored_analysis[T: (ClusteringResults, PriorResults)](self, file: Path, result_type: type[T]) -> T:
        """Return empty results if `file` is missing, corrupt or for another budget or action set."""
        with suppress(FileNotFoundError, *CORRUPT_RESULT_ERRORS):
            stored = result_type.from_json(file.read_bytes())
            if (stored.budget, stored.action_set) == (str(self.budget), self.settings.action_set):
                return stored
        return result_type()


def read_concept_groups(path: Path) -> dict[Task, str]:
    """Return each task's group, which is its subdirectory's name. In ConceptARC those are under `corpus`."""
    root = path / "corpus" if (path / "corpus").is_dir() else path
    groups = {
        replace(task, id=f"{directory.name}/{task.id}"): directory.name
        for directory in sorted(root.glob("[!._]*/"))
        for task in read_task_directory(directory)
    }
    if not 2 <= len(set(groups.values())) < len(groups):
        raise InputError(f"{path} must contain a directory of tasks for each of two or more groups, like ConceptARC.")
    return groups


def _sample_grouped_tasks(groups: dict[Task, str], sample_size: int | None) -> list[Task]:
    """Return the sample in round-robin order of the groups, so that an interrupted study has tasks of each."""
    members = [list(tasks) for _, tasks in groupby(sample_tasks(list(groups), sample_size), groups.get)]
    return [task for tasks in zip_longest(*members) for task in tasks if task]


def _store_user_tasks(directory: Path, user_tasks: list[Task] | None) -> None:
    """Store `user_tasks` with the results, so that those can be viewed after the task files are moved or deleted."""
    file = directory / TASKS_FILE_NAME
    stored = json.loads(file.read_bytes()) if file.exists() else None
    requested = user_tasks and {task.id: task.to_json() for task in user_tasks}
    if stored == requested:
        return
    has_study = stored or (directory / ROWS_FILE_NAME).exists()
    has_common_task = stored and requested and stored.keys() & requested.keys()
    if has_study and not has_common_task:
        raise InputError(f"{directory} contains a study of other tasks. Choose another directory with --out.")
    # The user has added or changed task files. Completed jobs of unchanged tasks are reused.
    for name in (ROWS_FILE_NAME, *ANALYSIS_FILES):
        (directory / name).unlink(missing_ok=True)
    write_text_atomic(file, json.dumps(requested))
