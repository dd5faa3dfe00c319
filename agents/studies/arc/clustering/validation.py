"""Validates the clusters against other seeds, human-assigned task groups and control features."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.stats import wilcoxon
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

from agents.studies.arc.clustering.kmeans import (
    count_distinct_vectors,
    find_best_clustering,
    find_nearest_neighbors,
    fit_kmeans,
)
from agents.studies.arc.clustering.signatures import compute_signatures
from agents.studies.arc.permutation_test import PERMUTATION_COUNT, run_permutation_test
from agents.studies.arc.result_rows import METHOD_TITLES, MULTITASK_PREFIX, WORLD_MODEL_AGENTS, ResultRow
from agents.studies.arc.results import DETERMINISTIC_SEARCH_NOTE, MIN_CLUSTERING_TASKS, TaskEmbedding
from agents.studies.report import StudyReport
from engine.runs.comparison import Band, Chart
from engine.runs.learner import Json

type ResultsByTask = Mapping[str, Json]


def build_overview_report(embeddings: Mapping[str, TaskEmbedding], rows: Sequence[ResultRow]) -> StudyReport:
    fitted = {(row.agent, row.task): row.demonstrations_solved for row in rows if row.seed == 0}
    table, bands = [], []
    for agent, embedding in embeddings.items():
        outcome_agreement = adjusted_rand_score(
            [fitted[agent, task] for task in embedding.task_ids], embedding.cluster_labels
        )
        sizes = ", ".join(map(str, np.bincount(embedding.cluster_labels)))
        table.append(
            [
                embedding.title,
                str(len(embedding.representative_indices)),
                f"{max(embedding.silhouettes):.2f}",
                f"{outcome_agreement:.2f}",
                sizes,
            ]
        )
        counts = [float(count) for count in range(2, len(embedding.silhouettes) + 2)]
        bands.append(
            Band(embedding.title, 1, counts, embedding.silhouettes, embedding.silhouettes, embedding.silhouettes)
        )
    caption = (
        "k-means with the best silhouette. Agreement is the adjusted Rand index: 0 by chance, 1 if the same. High "
        "agreement with being solved would mean that the features say only whether anything was learned."
    )
    columns = ["Features", "Clusters", "Silhouette", "Agreement with solved", "Sizes"]
    return StudyReport(caption, [Chart("", "clusters", "silhouette", bands)], columns, table)


def build_seed_agreement_report(
    conditions: Mapping[str, Sequence[ResultsByTask]], sampled_task_ids: Sequence[str], uses_cells: bool
) -> StudyReport:
    """`conditions` maps each title to its results for each seed."""
    table = []
    for title, (first_results, *other_seeds) in conditions.items():
        for seed, other_results in enumerate(other_seeds, 1):
            common_tasks = [task for task in first_results if task in other_results]
            solved_tasks = [
                task
                for task in common_tasks
                if all(results[task]["demonstrations_solved"] for results in (first_results, other_results))
            ]
            for name, tasks in {
                "Sample": [task for task in sampled_task_ids if task in common_tasks] * (seed == 1),
                "Solved": solved_tasks,
            }.items():
                vectors = [
                    compute_signatures([results[task] for task in tasks])
                    for results in (first_results, other_results)
                    if tasks
                ]
                if vectors and min(map(count_distinct_vectors, vectors)) >= MIN_CLUSTERING_TASKS:
                    first_clustering, other_clustering = map(find_best_clustering, vectors)
                    cells = (
                        f"{first_clustering.cluster_count} and {other_clustering.cluster_count}",
                        f"{adjusted_rand_score(first_clustering.labels, other_clustering.labels):.2f}",
                    )
                    table.append([title, f"{name} ({len(tasks)})", f"0 and {seed}", *cells])
    caption = (
        "Each seed's signatures are clustered separately, at their own best silhouette, and compared by the "
        "adjusted Rand index: on a fixed sample of the tasks, and on those whose demonstrations both seeds solved."
    )
    caption += f" {DETERMINISTIC_SEARCH_NOTE}" * uses_cells
    return StudyReport(caption, [], ["Features", "Tasks", "Seeds", "Clusters", "Agreement"], table)


def build_group_agreement_report(conditions: Mapping[str, np.ndarray], groups: Sequence[str]) -> StudyReport:
    """`conditions` maps each title to one vector per task. `groups` has each task's group."""
    names, true_labels = np.unique(groups, return_inverse=True)
    table = []
    for title, vectors in conditions.items():
        if count_distinct_vectors(vectors) >= max(MIN_CLUSTERING_TASKS, len(names)):
            best, fixed_count_labels = find_best_clustering(vectors), fit_kmeans(vectors, len(names))
            neighbor_accuracy = np.mean(true_labels[find_nearest_neighbors(vectors, 1)[:, 0]] == true_labels)
            cells = *_format_agreement(true_labels, best.labels), *_format_agreement(true_labels, fixed_count_labels)
            table.append([title, str(best.cluster_count), *cells, f"{neighbor_accuracy:.0%}"])
    baseline_accuracy = np.mean((np.bincount(true_labels)[true_labels] - 1) / (len(true_labels) - 1))
    caption = (
        f"{len(true_labels)} tasks in {len(names)} groups, clustered at the best silhouette and into {len(names)}. "
        "ARI is the adjusted Rand index and AMI the adjusted mutual information; p is the ARI's, from "
        f"{PERMUTATION_COUNT} permutations of the groups. Neighbour: how often the nearest task is in the same group "
        f"({baseline_accuracy:.0%} by chance)."
    )
    scores = "ARI", "AMI", "p"
    columns = ["Features", "Clusters", *scores, *(f"{name} at {len(names)}" for name in scores), "Neighbour"]
    return StudyReport(caption, [], columns, table)


def compute_permutation_p_value(true_labels: np.ndarray, labels: np.ndarray) -> float:
    """Permutation preserves the group sizes, so the ARI is monotonic in the contingency table's sum of squares."""

    def compute_statistic(groups: np.ndarray) -> int:
        return int(np.square(np.bincount(groups * (labels.max() + 1) + labels)).sum())

    return run_permutation_test(compute_statistic, true_labels)


def build_time_invariance_report(
    single_task_results: Sequence[ResultsByTask],
    multitask_results: Mapping[str, Json],
    embeddings: Mapping[str, TaskEmbedding],
) -> StudyReport:
    """Compare the two Dreamer variants, by their single-task results and by their multitask models."""
    plain, invariant = single_task_results
    paired_metrics = [
        (plain[task_id]["memory"], invariant[task_id]["memory"])
        for task_id in plain
        if task_id in invariant and plain[task_id]["memory"]
    ]
    measures = {
        "within": "Fraction of h's variance within an episode",
        "swapped": "Reconstruction loss with another episode's h, as a ratio",
        "told_apart": "Episodes whose nearest neighbor by mean h has the same task",
    }
    table = []
    for key in ("within", "swapped") if paired_metrics else ():
        plain_values, invariant_values = np.array([[metrics[key] for metrics in pair] for pair in paired_metrics]).T
        p_value = (
            f"{wilcoxon(plain_values, invariant_values).pvalue:.2g}" if (plain_values != invariant_values).any() else ""
        )
        table.append(
            [
                measures[key],
                "One per task",
                f"{np.median(plain_values):.3f}",
                f"{np.median(invariant_values):.3f}",
                p_value,
            ]
        )
    if all(multitask_results.get(agent, {}).get("memory") for agent in WORLD_MODEL_AGENTS):
        for key, measure in measures.items():
            table.append(
                [
                    measure,
                    "Shared",
                    *(f"{multitask_results[agent]['memory'][key]:.3f}" for agent in WORLD_MODEL_AGENTS),
                    "",
                ]
            )
    for prefix, models in (("", "One per task"), (MULTITASK_PREFIX, "Shared")):
        if all(prefix + agent in embeddings for agent in WORLD_MODEL_AGENTS):
            best_silhouettes = (f"{max(embeddings[prefix + agent].silhouettes):.3f}" for agent in WORLD_MODEL_AGENTS)
            table.append(["Best silhouette of the tasks", models, *best_silhouettes, ""])
    caption = (
        "On random episodes that are the same for both agents. A more stable h has less of its variance within an "
        "episode. For one model per task, values are medians and p is Wilcoxon's, paired by task."
    )
    return StudyReport(
        caption, [], ["Measure", "Models", *(METHOD_TITLES[agent] for agent in WORLD_MODEL_AGENTS), "p"], table
    )


def _format_agreement(true_labels: np.ndarray, labels: np.ndarray) -> list[str]:
    scores = adjusted_rand_score(true_labels, labels), adjusted_mutual_info_score(true_labels, labels)
    return [f"{value:.3f}" for value in (*scores, compute_permutation_p_value(true_labels, labels))]
