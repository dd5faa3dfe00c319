"""Builds the task embeddings and their validation reports from the completed jobs."""

from collections.abc import Mapping, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from agents.dreamer.settings import AgentName
from agents.studies.arc.clustering import validation
from agents.studies.arc.clustering.kmeans import build_task_embedding, count_distinct_vectors
from agents.studies.arc.clustering.signatures import compute_grid_statistics, compute_signatures, get_axis_names
from agents.studies.arc.experiment_plan import AGENT_NAMES, ExperimentPlan
from agents.studies.arc.result_rows import (
    METHOD_TITLES,
    MODEL_FREE_AGENT,
    MULTITASK_PREFIX,
    WORLD_MODEL_AGENTS,
    ResultRow,
)
from agents.studies.arc.results import MIN_CLUSTERING_TASKS, ClusteringResults, TaskEmbedding
from engine.arc.tasks import Task

UNTRAINED_CONTROL_TITLE, STATISTICS_CONTROL_TITLE = "Untrained networks", "Sizes and colors"


def analyze_clusters(
    plan: ExperimentPlan,
    rows: Sequence[ResultRow],
    groups: Mapping[Task, str],
    seed_sample: Sequence[Task],
    include_validation: bool,
) -> ClusteringResults:
    """`groups` maps tasks to their human-assigned concept groups. Seeds are compared on `seed_sample`."""
    # The workers use the other cores, and these arrays are too small to benefit from more threads.
    with threadpool_limits(1):
        embeddings = _build_embeddings(plan)
        if not embeddings:
            return ClusteringResults()
        reports = {"Clusters": validation.build_overview_report(embeddings, rows)}
        if include_validation:
            conditions = {
                METHOD_TITLES[agent]: _get_results_by_seed(plan, agent, is_trained=True) for agent in AGENT_NAMES
            }
            conditions[UNTRAINED_CONTROL_TITLE] = _get_results_by_seed(plan, WORLD_MODEL_AGENTS[0], is_trained=False)
            seed_sample_ids = [task.id for task in seed_sample]
            reports["Between seeds"] = validation.build_seed_agreement_report(
                conditions, seed_sample_ids, plan.uses_cells
            )
            finished_tasks = [task for task in groups if plan.get_task_results([task], WORLD_MODEL_AGENTS[0])]
            group_names = [groups[task] for task in finished_tasks]
            if 1 < len(set(group_names)) < len(group_names):
                vectors = _compute_group_vectors(plan, finished_tasks)
                reports["With concept groups"] = validation.build_group_agreement_report(vectors, group_names)
            # With cells, a network's episode has one step, so h has no course to be invariant over.
            if not plan.uses_cells:
                single_task_results = [plan.get_task_results(plan.tasks, agent) for agent in WORLD_MODEL_AGENTS]
                reports["The time-invariant loss"] = validation.build_time_invariance_report(
                    single_task_results, plan.get_multitask_results(), embeddings
                )
        reports = {title: report for title, report in reports.items() if report.rows}
        return ClusteringResults(embeddings, reports, str(plan.budget), plan.settings.action_set)


def _build_embeddings(plan: ExperimentPlan) -> dict[str, TaskEmbedding]:
    embeddings: dict[str, TaskEmbedding] = {}
    for agent in AGENT_NAMES:
        if results := plan.get_task_results(plan.tasks, agent):
            vectors = compute_signatures(list(results.values()))
            if count_distinct_vectors(vectors) >= MIN_CLUSTERING_TASKS:
                embeddings[agent] = build_task_embedding(
                    f"{METHOD_TITLES[agent]}: signature",
                    list(results),
                    vectors,
                    get_axis_names(list(results.values())),
                )
    for name, multitask_result in plan.get_multitask_results().items():
        tasks, features = zip(
            *((task_result["task"], task_result["feature"]) for task_result in multitask_result["tasks"]), strict=True
        )
        if count_distinct_vectors(vectors := np.array(features)) >= MIN_CLUSTERING_TASKS:
            title = (
                f"{METHOD_TITLES[MULTITASK_PREFIX + name]}: {'hidden layer' if name == MODEL_FREE_AGENT else 'mean h'}"
            )
            embeddings[MULTITASK_PREFIX + name] = build_task_embedding(title, list(tasks), vectors, [])
    return embeddings


def _get_results_by_seed(plan: ExperimentPlan, agent: AgentName, is_trained: bool) -> list[validation.ResultsByTask]:
    return [plan.get_task_results(plan.tasks, agent, seed, is_trained) for seed in range(max(2, plan.seed_count))]


def _compute_group_vectors(plan: ExperimentPlan, tasks: list[Task]) -> dict[str, np.ndarray]:
    """Include only the conditions that have results for all `tasks`, so that all are evaluated on the same tasks."""
    conditions = {METHOD_TITLES[agent]: plan.get_task_results(tasks, agent) for agent in WORLD_MODEL_AGENTS}
    conditions[UNTRAINED_CONTROL_TITLE] = plan.get_task_results(tasks, WORLD_MODEL_AGENTS[0], is_trained=False)
    vectors = {
        title: compute_signatures(list(results.values()))
        for title, results in conditions.items()
        if len(results) == len(tasks)
    }
    return vectors | {STATISTICS_CONTROL_TITLE: compute_grid_statistics(tasks)}
