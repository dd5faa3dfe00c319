"""The ARC studies on the `cells` action set."""

import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from agents.dreamer.settings import ArcSettings
from agents.studies.arc.jobs import GRID_KEYS, ComputeBudget, TaskJob
from agents.studies.arc.results import ArcStudyResults, PriorProfile
from agents.studies.arc.study import ArcStudy
from agents.studies.worker_pool import WorkerPool
from engine.arc.cli_choices import PRIOR_DESCRIPTIONS
from engine.runs.edit_log import EditLog, RecordedEdit
from engine.runs.run_directory import find_runs
from tests.arc_factories import create_task, write_tasks

RULES = {
    "mirror": np.fliplr,
    "red": lambda grid: np.where(grid == 1, 2, grid),
    "same": np.copy,
    "zoom": lambda grid: grid.repeat(2, 0).repeat(2, 1),
}
SETTINGS = ArcSettings.from_values(
    search_states=1, **{f"{prior}_prior": prior in ("symmetry", "topology") for prior in PRIOR_DESCRIPTIONS}
)
BUDGET = ComputeBudget(steps=1_000)


@pytest.fixture(scope="module")
def fixture_cache():
    return {}


@pytest.fixture
def history(fixture_cache, in_process, tmp_path_factory):
    """The outputs of the studies in one directory, which are computed once per module."""
    if "history" not in fixture_cache:
        root, pool = tmp_path_factory.mktemp("cell-study"), WorkerPool(1)
        study = ArcStudy("arc", write_tasks(root / "tasks", RULES), None, BUDGET, 1, False, root / "out", SETTINGS)
        history = SimpleNamespace(study=replace(study, methods=("dreamer",)))
        history.study.run(pool)
        history.tables = replace(study, sample_size=1).run(pool).to_json()["tables"]
        history.cluster_reports = replace(history.study, name="arc-clusters").run(pool).reports
        write_tasks(root / "concepts" / "first", {"a": np.copy})
        write_tasks(root / "concepts" / "second", {"b": np.copy, "c": np.copy})
        replace(history.study, name="arc-priors", concepts_directory=root / "concepts", sample_size=2).run(pool)
        history.results = ArcStudyResults.from_directory(root / "out")
        fixture_cache["history"] = history
    return fixture_cache["history"]


@pytest.fixture
def study_copy(history, tmp_path):
    return replace(history.study, requested_directory=shutil.copytree(history.study.output_directory, tmp_path / "out"))


def test_sample_adds_every_other_method_to_completed_rows(history):
    assert {record["Agent"]: record["Solved"].split()[-1] for record in history.tables["Accuracy"]} == {
        "DreamerV3": "4", "Time-invariant DreamerV3": "1", "Actor-critic": "1",
        "Breadth-first search": "1", "Random search": "1", "Supervised per-cell fit": "1",
    }  # fmt: skip


def test_dreamer_solves_every_synthetic_task(history):
    assert [row.solved for row in history.results.rows if row.agent == "dreamer"] == [True] * len(RULES)


def test_results_name_their_action_set(history):
    assert {row.action_set for row in history.results.rows} | {history.results.clustering.action_set} == {"cells"}


def test_advantage_exists_only_where_both_agents_finished(history):
    assert {row.task for row in history.results.rows if row.advantage_steps is not None} == {"mirror"}


def test_jobs_store_no_grids(history):
    results = [json.loads(path.read_bytes())[0] for path in history.study.output_directory.glob("jobs/*/*")]
    assert {key for result in results for key in result} & {"task", *GRID_KEYS} == {"task"}


def test_clustering_embeds_tasks_without_shared_models(history):
    assert {name: e.task_ids for name, e in history.results.clustering.embeddings.items()} == {"dreamer": list(RULES)}


def test_seed_agreement_says_that_search_is_deterministic(history):
    assert "deterministic" in history.cluster_reports["Between seeds"].caption


def test_training_raises_use_of_deciding_prior(history):
    results = [
        json.loads(path.read_bytes())[0] for path in history.study.output_directory.glob("jobs/dreamer-seed0*/*")
    ]
    [result] = [result for result in results if result["task"] == "mirror"]
    trained, untrained = (result[key]["priors"]["the symmetry prior"] for key in ("responses", "untrained_responses"))
    assert trained > untrained + 0.1


def test_ablation_finds_priors_of_sampled_tasks(history):
    expected = {"mirror": PriorProfile(False, ["symmetry"], ["symmetry"]), "same": PriorProfile(True, [], [])}
    assert history.results.priors.profiles == expected


def test_ablation_profiles_sample_of_each_concept_group(history):
    assert history.results.priors.reports["Each concept group"].rows == [
        ["first", "1", "", ""],
        ["second", "1", "", ""],
    ]


@pytest.mark.parametrize(("step_budget", "expected_count"), [(BUDGET.steps, 2), (1, 0)])
def test_comparison_keeps_profiles_only_of_its_budget(study_copy, step_budget, expected_count):
    replace(study_copy, budget=ComputeBudget(steps=step_budget), sample_size=1).run(WorkerPool(1))
    assert len(ArcStudyResults.from_directory(study_copy.output_directory).priors.profiles) == expected_count


def test_result_with_test_hint_is_not_counted(study_copy):
    for path in study_copy.output_directory.glob("jobs/dreamer-seed0*/*"):
        [result] = json.loads(path.read_bytes())
        path.write_text(json.dumps([result | {"used_test_hint": result["task"] == "red"}]))
    assert study_copy.run(WorkerPool(1)).to_json()["rows"][0]["Solved"] == "3 of 3"


def test_job_id_depends_on_settings():
    job = TaskJob(create_task(np.copy), "dreamer", 0, BUDGET)
    all_settings = SETTINGS, ArcSettings(), ArcSettings.from_values(actions="large")
    assert len({replace(job, settings=settings).id for settings in all_settings}) == 3


def test_kept_run_with_edits_is_not_resumed(tmp_path):
    job = TaskJob(create_task(np.copy), "actor-critic", 0, ComputeBudget(steps=1), tmp_path, SETTINGS)
    job.work(tmp_path)
    [run] = find_runs([tmp_path])
    EditLog(run.edits_path).append_edit(RecordedEdit(0, 0, 0, "Add hint", {}))
    checkpoint_steps = run.checkpoints.list_steps()
    assert replace(job, budget=BUDGET).work(tmp_path)[0]["finished"]
    assert run.checkpoints.list_steps() == checkpoint_steps
