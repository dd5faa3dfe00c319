"""The ARC studies' statistics on synthetic results with known answers, and the bundled results."""

import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import adjusted_rand_score

from agents.studies.arc.agent_comparison import (
    build_accuracy_report,
    build_paired_report,
    compute_sign_test_p_value,
    compute_wilson_interval,
    count_operation_families,
)
from agents.studies.arc.clustering.kmeans import build_task_embedding, find_best_clustering
from agents.studies.arc.clustering.signatures import compute_signatures
from agents.studies.arc.clustering.validation import build_group_agreement_report, compute_permutation_p_value
from agents.studies.arc.experiment_plan import sample_tasks
from agents.studies.arc.jobs import ComputeBudget
from agents.studies.arc.result_rows import (
    METHOD_TITLES,
    PER_CELL_BASELINE,
    build_result_row,
    compute_advantage,
    format_rows_as_csv,
    parse_rows_from_csv,
)
from agents.studies.arc.results import (
    BUNDLED_DIRECTORY,
    CLUSTERS_FILE_NAME,
    ROWS_FILE_NAME,
    ArcStudyResults,
    find_bundled_studies,
)
from engine.arc.actions import ACTION_SETS
from engine.arc.trace import trace_actions

BUDGET = ComputeBudget(10.0)


def create_result(task="a", solved_at=None, seconds=10.0, steps_per_second=100, is_test_correct=None, solution=()):
    return {
        "task": task, "steps": int(seconds * steps_per_second), "seconds": seconds, "solution": solution,
        "solved_at": solved_at and [solved_at * steps_per_second, solved_at],
        "rises": [[solved_at * steps_per_second, solved_at, 4]] if solved_at else [],
        "demonstrations_solved": bool(solved_at),
        "test_correct": bool(solved_at) if is_test_correct is None else is_test_correct,
    }  # fmt: skip


def generate_blobs(cluster_count, std=0.1):
    true_labels = np.arange(12 * cluster_count) % cluster_count
    return np.eye(cluster_count)[true_labels] + np.random.default_rng(0).normal(
        0, std, (len(true_labels), cluster_count)
    ), true_labels


def test_advantage_can_be_positive_in_steps_and_negative_in_time():
    slow, fast = (
        create_result(solved_at=4, seconds=5, steps_per_second=100),
        create_result(solved_at=2, seconds=2.5, steps_per_second=400),
    )
    # Within the slower agent's 1,000 steps, they solve the task at steps 400 and 800.
    assert (compute_advantage(slow, fast, 0, BUDGET), compute_advantage(slow, fast, 1, BUDGET)) == (0.4, -0.2)


def test_advantage_is_zero_if_neither_agent_scores():
    assert compute_advantage(create_result(), create_result(), 0, BUDGET) == 0


def test_advantage_covers_full_budget_after_early_stop():
    assert compute_advantage(create_result(solved_at=1, seconds=1), create_result(), 1, BUDGET) == 0.9


@given(st.integers(1, 400).flatmap(lambda count: st.tuples(st.integers(0, count), st.just(count))))
def test_wilson_interval_matches_scipy(counts):
    assert compute_wilson_interval(*counts) == pytest.approx(
        binomtest(*counts).proportion_ci(method="wilson"), abs=1e-9
    )


def test_accuracy_report_separates_fitted_solved_and_tuning_tasks():
    results = (
        create_result("00d62c1b", 1),
        create_result("b", 3),
        create_result("c", 2, is_test_correct=False),
        create_result("d"),
    )
    [record] = build_accuracy_report(
        [build_result_row(result, "dreamer", 0, BUDGET) for result in results]
    ).to_records()
    assert (record["Solved"], record["Without practice"]) == ("2 of 4", "1 of 3")
    assert (record["Fitted"], record["Seconds"]) == ("3", "2.00")


@pytest.mark.parametrize(("is_finished", "expected"), [(True, 0.375), (False, 0.25)])
def test_cells_advantage_spans_both_runs_unless_budget_truncated_one(is_finished, expected):
    common = {"action_set": "cells", "demonstrations": 2, "seconds": 1}
    early = common | {"steps": 40, "finished": is_finished, "rises": [[20, 1, 2]]}
    late = common | {"steps": 80, "finished": True, "rises": [[20, 1, 1]]}
    assert compute_advantage(early, late, 0, BUDGET) == expected


def test_cells_accuracy_report_separates_attempts():
    results = [create_result(task, 1) | {"first_attempt_correct": task == "a"} for task in "ab"]
    rows = [build_result_row(result, "dreamer", 0, BUDGET, None, "cells") for result in results]
    [record] = build_accuracy_report(rows).to_records()
    assert (record["Solved"], record["First attempt"]) == ("2 of 2", "1")


def test_every_training_task_is_tuning_task_only_with_cells():
    rows = [
        build_result_row(create_result("007bbfb7"), "dreamer", 0, BUDGET, None, name) for name in ("cells", "large")
    ]
    assert [row.is_tuning_task for row in rows] == [True, False]


def test_reports_compare_methods_only_on_common_tasks():
    solve_times = {"dreamer": {"a": 1, "b": None, "c": 1}, "actor-critic": {"a": 1, "b": 1}}
    rows = [
        build_result_row(create_result(task, seconds), agent, 0, BUDGET)
        for agent, times in solve_times.items()
        for task, seconds in times.items()
    ]
    assert build_paired_report(rows).rows == [["Actor-critic", "2", "2", "1", "1", "0", "1"]]
    assert [band.mean[-1] for band in build_accuracy_report(rows).charts[0].bands] == [1, 2]


@pytest.mark.parametrize(("win_count", "loss_count"), [(7, 5), (9, 4), (0, 6), (3, 3)])
def test_sign_test_matches_scipy(win_count, loss_count):
    expected = binomtest(win_count, win_count + loss_count).pvalue
    assert compute_sign_test_p_value(win_count, loss_count) == pytest.approx(expected)


@pytest.mark.parametrize(("sample_size", "expected"), [(2, "ad"), (3, "ace"), (9, "abcdef"), (None, "abcdef")])
def test_sample_tasks_is_evenly_spaced(sample_size, expected):
    assert sample_tasks("abcdef", sample_size) == list(expected)


def test_first_release_rows_are_read_as_large_set_with_one_attempt():
    text = (
        "task,agent,seed,solved,steps,seconds,demonstrations_solved,solved_at_step,solved_at_seconds,advantage_steps,"
        "advantage_time,practice,budget,actions\na,dreamer,0,1,5,1.0,1,5,1.0,,,0,5 steps,Crop: top\n"
    )
    [row] = parse_rows_from_csv(text)
    assert (row.action_set, row.first_attempt_solved) == ("large", True)


def test_count_operation_families_uses_shortest_solution_per_task():
    solutions = {
        "a": [["Crop: top", "Color 1: c2", "Color 3: c1"], ["Color 3: c2", "Color 1: c4"]],
        "b": [["Crop: tl"]],
    }
    rows = [
        build_result_row(create_result(task, 1, solution=solution), "dreamer", 0, BUDGET)
        for task in solutions
        for solution in solutions[task]
    ]
    assert count_operation_families(rows) == {"Color": 1, "Crop": 1}


@given(
    st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1) | st.sampled_from(["=1+1", "'=x", "@a", "-2"])
)
def test_task_names_round_trip_through_csv_as_text(name):
    rows = [
        build_result_row(create_result(name, 2), "dreamer", 0, BUDGET, create_result(name)),
        build_result_row(create_result(name) | {"test_correct": None}, "random", 0, BUDGET),
    ]
    assert parse_rows_from_csv(format_rows_as_csv(rows)) == rows
    assert not next(csv.DictReader(io.StringIO(format_rows_as_csv(rows))))["task"].startswith(("=", "@"))


@pytest.fixture(scope="module")
def embedded_blobs():
    vectors, true_labels = generate_blobs(4)
    return build_task_embedding("", list(map(str, range(len(true_labels)))), vectors, list("wxyz")), true_labels


def test_best_silhouette_recovers_true_clusters(embedded_blobs):
    embedding, true_labels = embedded_blobs
    assert (adjusted_rand_score(true_labels, embedding.cluster_labels), len(embedding.silhouettes)) == (1, 19)


def test_nearest_neighbors_belong_to_same_cluster(embedded_blobs):
    embedding, true_labels = embedded_blobs
    assert (true_labels[embedding.neighbor_indices] == true_labels[:, None]).all()


def test_cluster_description_names_distinguishing_axis(embedded_blobs):
    embedding, true_labels = embedded_blobs
    assert [description[0] for description in embedding.cluster_descriptions] == [
        "wxyz"[true_labels[representatives[0]]] for representatives in embedding.representative_indices
    ]


def test_projection_preserves_clusters(embedded_blobs):
    embedding, true_labels = embedded_blobs
    assert adjusted_rand_score(true_labels, find_best_clustering(np.array(embedding.points)).labels) == 1


def test_model_free_signatures_cluster_by_operation_despite_value_noise():
    rng, actions, true_labels = np.random.default_rng(0), ACTION_SETS["large"], np.arange(60) % 4
    is_in_family = np.equal.outer(["Color", "Move", "Flip", "Crop"], [action.family for action in actions])
    responses = [
        {"own policy": mask / mask.sum(), "own value": [value], "probe value": [value]}
        for mask, value in zip(is_in_family[true_labels], rng.uniform(0, 3, len(true_labels)), strict=True)
    ]
    vectors = compute_signatures([{"responses": response} for response in responses])
    assert adjusted_rand_score(true_labels, find_best_clustering(vectors).labels) == 1


def test_group_agreement_is_significant_only_for_informative_features():
    (vectors, true_labels), rng = generate_blobs(3), np.random.default_rng(1)
    real, noise = build_group_agreement_report(
        {"real": vectors, "noise": rng.permutation(vectors)}, true_labels.tolist()
    ).to_records()
    assert (real["ARI"], real["p"], real["Neighbour"]) == ("1.000", "0.001", "100%")
    assert float(noise["p at 3"]) > 0.05


def test_permutation_p_value_is_not_small_for_random_labels():
    true_labels, rng = generate_blobs(3)[1], np.random.default_rng(1)
    assert (
        0.3 < np.mean([compute_permutation_p_value(true_labels, rng.permutation(true_labels)) for _ in range(12)]) < 0.8
    )


@pytest.fixture(scope="module")
def bundled_results():
    """Those of the large action set."""
    return ArcStudyResults.from_directory(BUNDLED_DIRECTORY)


def test_bundled_study_of_other_action_set_is_default(monkeypatch, tmp_path):
    (tmp_path / "arc.cells").mkdir()
    (tmp_path / ROWS_FILE_NAME).touch()
    monkeypatch.setattr("agents.studies.arc.results.BUNDLED_DIRECTORY", tmp_path)
    assert find_bundled_studies() == [tmp_path / "arc.cells", tmp_path]


def test_bundled_rows_cover_every_task_and_method_with_one_budget(bundled_results):
    seed_0_pairs = {(row.task, row.agent) for row in bundled_results.rows if row.seed == 0}
    assert seed_0_pairs == {
        (task, agent) for task in bundled_results.tasks for agent in METHOD_TITLES.keys() - {PER_CELL_BASELINE}
    }
    assert len({row.budget for row in bundled_results.rows}) == 1


def test_bundled_action_sequences_reproduce_solved_flags(bundled_results):
    for row in bundled_results.rows:
        if row.solved or row.demonstrations_solved:
            task = bundled_results.tasks[row.task]
            predictions = [trace_actions(grid, row.action_sequence)[-1].grid for grid in task.test_inputs]
            assert task.validate_predictions(predictions) == row.solved


def test_bundled_files_round_trip_unchanged(bundled_results):
    """A file of an earlier release gains the newer fields."""
    directory = BUNDLED_DIRECTORY
    texts = (directory / ROWS_FILE_NAME).read_text("utf-8"), format_rows_as_csv(bundled_results.rows)
    pairs = list(zip(*(csv.DictReader(io.StringIO(text)) for text in texts), strict=True))
    pairs.append(
        (json.loads((directory / CLUSTERS_FILE_NAME).read_bytes()), json.loads(bundled_results.clustering.to_json()))
    )
    assert all(written | stored == written for stored, written in pairs)


def test_bundled_clustering_covers_every_task(bundled_results):
    assert [embedding.task_ids for embedding in bundled_results.clustering.embeddings.values()] == [
        list(bundled_results.tasks)
    ] * 6
    assert len(bundled_results.clustering.validation_reports) == 4
