"""The jobs of the ARC studies, and the results of those that are complete."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import get_args

from agents.dreamer.settings import AgentName, ArcSettings
from agents.studies.arc.jobs import ComputeBudget, MultitaskJob, PerCellJob, SearchJob, TaskJob
from agents.studies.arc.result_rows import (
    MODEL_FREE_AGENT,
    MULTITASK_PREFIX,
    PER_CELL_BASELINE,
    WORLD_MODEL_AGENTS,
    ResultRow,
    build_result_row,
)
from agents.studies.jobs import Job
from engine.arc.cli_choices import BASELINES
from engine.arc.tasks import Task
from engine.runs.learner import Json

AGENT_NAMES: tuple[AgentName, ...] = get_args(AgentName)
# In the order in which they run. The methods of one phase finish every task before the next phase starts.
METHOD_PHASES = ("dreamer",), (MODEL_FREE_AGENT, PER_CELL_BASELINE), ("dreamer-invariant", "breadth-first", "random")
# The number of tasks on which seeds are compared, whether or not they are solved.
SEED_SAMPLE_SIZE = 100
# A multitask model's budget, as a fraction of the total budget of one agent's single-task models.
MULTITASK_BUDGET_FRACTION = 0.1


def sample_tasks(tasks: Sequence[Task], sample_size: int | None) -> list[Task]:
    """Return `sample_size` evenly spaced tasks, or all of them if it is None or exceeds their number."""
    task_count = min(sample_size or len(tasks), len(tasks))
    return [tasks[index * len(tasks) // task_count] for index in range(task_count)]


@dataclass(eq=False)
class ExperimentPlan:
    tasks: list[Task]
    budget: ComputeBudget
    seed_count: int
    settings: ArcSettings
    # The directory of the job results, and that of the runs if they are kept.
    jobs_directory: Path
    kept_runs_directory: Path | None = None
    _jobs: dict[tuple[Task, str, int, bool], TaskJob] = field(default_factory=dict)
    _results: dict[str, Json] = field(default_factory=dict)

    @property
    def uses_cells(self) -> bool:
        return self.settings.action_set == "cells"

    def get_task_job(self, task: Task, agent: AgentName, seed: int = 0, is_trained: bool = True) -> TaskJob:
        """Equal arguments return the same object, so that its id is computed once."""
        # With cells, the job that trains an agent also measures its untrained control.
        is_trained |= self.uses_cells
        job = TaskJob(task, agent, seed, self.budget if is_trained else None, self.kept_runs_directory, self.settings)
        return self._jobs.setdefault((task, agent, seed, is_trained), job)

    def list_task_jobs(self, tasks: Iterable[Task], seeds: Iterable[int], methods: Collection[str]) -> list[Job]:
        """Return the jobs of those `methods` that are agents, ordered by seed and then by task."""
        agents = [agent for agent in AGENT_NAMES if agent in methods]
        return [self.get_task_job(task, agent, seed) for seed in seeds for task in tasks for agent in agents]

    def list_first_seed_jobs(self, tasks: Sequence[Task], methods: Collection[str]) -> list[Job]:
        """Return the jobs of `methods` with seed 0, ordered by `METHOD_PHASES` and then by task."""
        return [
            self.get_task_job(task, method) if method in AGENT_NAMES else self._baseline_jobs[task, method]
            for phase in METHOD_PHASES
            for task in tasks
            for method in phase
            if method in methods and (method in AGENT_NAMES or (task, method) in self._baseline_jobs)
        ]

    @cached_property
    def multitask_jobs(self) -> list[MultitaskJob]:
        """There are none for cells, where each task has its own units and actions, so no network fits two tasks."""
        budget = self.budget.scale_by(max(1, MULTITASK_BUDGET_FRACTION * len(self.tasks)))
        return [
            MultitaskJob(tuple(self.tasks), agent, budget, self.kept_runs_directory, self.settings)
            for agent in AGENT_NAMES
            if not self.uses_cells
        ]

    def find_solved_tasks(self, tasks: Sequence[Task]) -> list[Task]:
        """Return those of `tasks` whose demonstrations or test any agent solved with seed 0."""
        solved_ids = {
            task_id
            for agent in AGENT_NAMES
            for task_id, result in self.get_task_results(tasks, agent).items()
            if result["demonstrations_solved"] or result["test_correct"]
        }
        return [task for task in tasks if task.id in solved_ids]

    def get_job_result(self, job: Job) -> Json | None:
        """Return None if `job` is incomplete, or if its result used a hint on a test input."""
        if job.id not in self._results and (results := job.load_results(self.jobs_directory)):
            self._results[job.id] = results[0]
        result = self._results.get(job.id)
        return None if result and result.get("used_test_hint") else result

    def get_task_results(
        self, tasks: Iterable[Task], agent: AgentName, seed: int = 0, is_trained: bool = True
    ) -> dict[str, Json]:
        """Return the results of the completed jobs by task id."""
        return {
            task.id: result | {"responses": result["untrained_responses"]}
            if self.uses_cells and not is_trained
            else result
            for task in tasks
            if (result := self.get_job_result(self.get_task_job(task, agent, seed, is_trained)))
        }

    def get_multitask_results(self) -> dict[str, Json]:
        return {job.agent_name: result for job in self.multitask_jobs if (result := self.get_job_result(job))}

    def build_result_rows(self) -> list[ResultRow]:
        """Return a row for every completed job, whichever command ran it."""
        # Each has a result, the name of its method, its seed and the result of the agent that it is compared with.
        entries: list[tuple[Json, str, int, Json | None]] = []
        solved_tasks = self.find_solved_tasks(self.tasks)
        for seed in range(self.seed_count):
            results_by_agent = {
                agent: self.get_task_results(solved_tasks if seed else self.tasks, agent, seed) for agent in AGENT_NAMES
            }
            for agent, results in results_by_agent.items():
                baseline_results = results_by_agent[MODEL_FREE_AGENT] if agent in WORLD_MODEL_AGENTS else {}
                entries += [(result, agent, seed, baseline_results.get(task_id)) for task_id, result in results.items()]
        for name, multitask_result in self.get_multitask_results().items():
            entries += [(result, MULTITASK_PREFIX + name, 0, None) for result in multitask_result["tasks"]]
        entries += [
            (result, name, 0, None)
            for (_, name), job in self._baseline_jobs.items()
            if (result := self.get_job_result(job))
        ]
        rows = (
            build_result_row(result, method, seed, self.budget, baseline_result, self.settings.action_set)
            for result, method, seed, baseline_result in entries
        )
        return sorted(rows, key=lambda row: row.task)

    @cached_property
    def _baseline_jobs(self) -> dict[tuple[Task, str], Job]:
        """The searches need ready-made actions, so with cells they use the large set."""
        search_set = "large" if self.uses_cells else self.settings.selector_set
        return {
            (task, name): PerCellJob(task, self.settings)
            if name == PER_CELL_BASELINE
            else SearchJob(task, name, self.budget, search_set)
            for task in self.tasks
            for name in BASELINES
            if self.uses_cells or name != PER_CELL_BASELINE
        }
