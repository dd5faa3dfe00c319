"""Finds the priors that a solved task needs, by training again with subsets of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from agents.dreamer.manifests import build_manifest
from agents.dreamer.settings import ArcSettings
from agents.studies.arc.experiment_plan import ExperimentPlan
from agents.studies.arc.jobs import ComputeBudget, TaskJob, train_run
from agents.studies.arc.result_rows import WORLD_MODEL_AGENTS
from agents.studies.arc.results import PriorProfile
from agents.studies.jobs import Job
from engine.arc.cli_choices import PriorName
from engine.arc.tasks import Task
from engine.runs.learner import Json

ABLATED_AGENT = WORLD_MODEL_AGENTS[0]

type PriorSet = frozenset[PriorName]


def compute_prior_profile(
    is_solved_with: Callable[[PriorSet], bool], priors: Sequence[PriorName], used_priors: PriorSet
) -> PriorProfile:
    """The task is solved with all `priors`, by a rule that names `used_priors`. No subset is run twice.

    A prior is necessary if no run without it succeeds. So its removal is skipped once any run that lacks it has
    succeeded. `used_priors` only suggest such a run, since a composite canvas names just one of its priors.
    """
    outcomes = {frozenset(priors): True}

    def run_subset(subset: PriorSet) -> bool:
        if subset not in outcomes:
            outcomes[subset] = is_solved_with(subset)
        return outcomes[subset]

    def is_dispensable(prior: PriorName) -> bool:
        return any(is_solved and prior not in subset for subset, is_solved in outcomes.items())

    if run_subset(frozenset()):
        return PriorProfile(True, [], [])
    sufficient_priors = [prior for prior in priors if run_subset(frozenset([prior]))]
    if not sufficient_priors:
        run_subset(used_priors)
    necessary_priors = [
        prior for prior in priors if not (is_dispensable(prior) or run_subset(frozenset(priors) - {prior}))
    ]
    return PriorProfile(False, necessary_priors, sufficient_priors)


@dataclass(frozen=True)
class AblationJob(Job):
    """Every run of one task and seed, since each run's outcome decides which others are needed."""

    # The job that solved the task with all priors.
    task_job: TaskJob
    used_priors: PriorSet

    @cached_property
    def id(self) -> str:
        return f"ablation-{self.task_job.id}"

    def work(self, directory: Path) -> list[Json]:
        job, runs = self.task_job, []
        settings = replace(job.settings, agent=job.agent_name, seed=job.seed, train_guesses=False)
        seconds, steps = job.budget or ComputeBudget()

        def is_solved_with(subset: PriorSet) -> bool:
            prior_values = {f"{prior}_prior": prior in subset for prior in settings.priors}
            run_settings = ArcSettings.from_values(**settings.to_json() | prior_values)
            with train_run(build_manifest(run_settings, job.task, steps, seconds), None) as runner:
                is_solved = _is_success(runner.learner.compute_result())
            runs.append({"priors": sorted(subset), "solved": is_solved, "seconds": round(runner.seconds, 2)})
            return is_solved

        priors = [prior for prior, is_enabled in settings.priors.items() if is_enabled]
        return [{"profile": compute_prior_profile(is_solved_with, priors, self.used_priors)._asdict(), "runs": runs}]


def list_ablation_jobs(plan: ExperimentPlan, tasks: Iterable[Task], seed: int) -> list[AblationJob]:
    """Return a job for each of `tasks` that `ABLATED_AGENT` has solved with `seed`."""
    task_jobs = (plan.get_task_job(task, ABLATED_AGENT, seed) for task in tasks)
    return [
        AblationJob(job, frozenset(result["priors"]))
        for job in task_jobs
        if (result := plan.get_job_result(job)) and _is_success(result)
    ]


def load_profiles(plan: ExperimentPlan, tasks: Iterable[Task], seed: int) -> dict[str, PriorProfile]:
    """Return the profiles of the completed jobs by task id."""
    return {
        job.task_job.task.id: PriorProfile(**result["profile"])
        for job in list_ablation_jobs(plan, tasks, seed)
        if (result := plan.get_job_result(job))
    }


def _is_success(result: Json) -> bool:
    """A test output that is right although the demonstrations are not solved is chance, and does not count."""
    return result["demonstrations_solved"] and result["test_correct"] is not False
