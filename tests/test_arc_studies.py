"""The commands of the ARC studies, and the studies with ready-made actions."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest

from agents.dreamer.settings import ArcSettings
from agents.studies.arc.jobs import ComputeBudget, TaskJob
from agents.studies.arc.results import ROWS_FILE_NAME, ArcStudyResults, ClusteringResults
from agents.studies.arc.study import ArcStudy
from agents.studies.worker_pool import WorkerPool
from engine.runs.run_directory import find_runs
from main import main
from tests.arc_factories import SMALL_SETTINGS, create_task, create_task_data, write_tasks

RULES = {
    "=mirror": np.fliplr,
    "turn": np.flipud,
    "red": lambda grid: np.where(grid == 1, 2, grid),
    "hard": lambda grid: grid * 2 + 1,
}
CONCEPT_RULES = {
    "first": {"first0": np.fliplr, "first1": np.sort},
    "second": {"second0": np.flipud, "second1": np.transpose},
}
STEP_BUDGET = 2_000
SETTINGS = ArcSettings.from_values(actions="large", **SMALL_SETTINGS)


@pytest.fixture
def run_command(in_process, capsys):
    """Return the command's JSON output, or its error message if `expected_status` is not 0."""

    def run_command(name, *flags, expected_status=0):
        arguments = ["study", name, "--steps", STEP_BUDGET, "--jobs", 1, "--json", *flags]
        assert main(list(map(str, arguments))) == expected_status
        output = capsys.readouterr()
        return output.err if expected_status else json.loads(output.out)

    return run_command


def run_until_stopped(study, job_count):
    stop_event = Event()
    pool = WorkerPool(1, None, lambda progress: progress.completed_count >= job_count and stop_event.set(), stop_event)
    return study.run(pool)


def get_modification_times(paths):
    return {path: path.stat().st_mtime_ns for path in paths}


@pytest.fixture(scope="module")
def fixture_cache():
    return {}


@pytest.fixture
def history(fixture_cache, in_process, tmp_path_factory):
    """The outputs of a stopped comparison, its resumption and then the clustering, all in one directory.

    They are computed once per module. The fixture has function scope only because `in_process` has.
    """
    if "history" in fixture_cache:
        return fixture_cache["history"]
    root = tmp_path_factory.mktemp("arc-study")
    tasks, directory = write_tasks(root / "tasks", RULES), root / "out"
    for group, rules in CONCEPT_RULES.items():
        write_tasks(root / "concepts" / "corpus" / group, rules)
    study = ArcStudy("arc", tasks, None, ComputeBudget(steps=STEP_BUDGET), 1, False, directory, SETTINGS)

    history = SimpleNamespace(study=study, stopped_summary=run_until_stopped(study, 3))
    history.stopped_rows = ArcStudyResults.from_directory(directory).rows
    history.accuracy_records = study.run(WorkerPool(1)).to_json()["rows"]
    history.rows = ArcStudyResults.from_directory(directory).rows
    history.job_modification_times = get_modification_times(directory.glob("jobs/*/*"))
    clustering_study = replace(study, name="arc-clusters", concepts_directory=root / "concepts")
    history.tables = clustering_study.run(WorkerPool(1)).to_json()["tables"]
    history.clustering = ArcStudyResults.from_directory(directory).clustering
    fixture_cache["history"] = history
    return history


@pytest.fixture
def completed_study(history, tmp_path):
    """A copy that the test may modify."""
    return replace(history.study, requested_directory=shutil.copytree(history.study.output_directory, tmp_path / "out"))


def test_stopped_comparison_saves_completed_rows(history):
    assert history.stopped_summary is None
    assert [(row.task, row.agent) for row in history.stopped_rows] == [(task, "dreamer") for task in sorted(RULES)[:3]]


def test_resumed_comparison_reports_every_method(history):
    records = {record["Agent"]: record for record in history.accuracy_records}
    assert (len(records), len(history.rows)) == (8, 8 * len(RULES))
    assert records["Breadth-first search"]["Solved"] == "3 of 4"


def test_only_world_model_agents_have_advantage(history):
    assert {row.agent for row in history.rows if row.advantage_time is not None} == {"dreamer", "dreamer-invariant"}


def test_no_method_reports_unsolvable_task_as_solved(history):
    assert {row.solved for row in history.rows if row.task == "hard"} == {False}


def test_clustering_reuses_comparison_jobs(history):
    assert history.job_modification_times
    assert get_modification_times(history.job_modification_times) == history.job_modification_times


def test_clustering_validates_against_controls_and_seeds(history):
    titles = [record["Features"] for record in history.tables["With concept groups"]]
    assert titles[2:] == ["Untrained networks", "Sizes and colors"]
    assert len(history.tables["Between seeds"]) >= 4


def test_clustering_embeds_every_task_for_every_model(history):
    assert [len(embedding.points) for embedding in history.clustering.embeddings.values()] == [len(RULES)] * 6


def test_stopped_clustering_keeps_earlier_validation_reports(history, completed_study):
    pool = WorkerPool()
    pool.stop_event.set()
    assert replace(completed_study, name="arc-clusters").run(pool) is None
    reports = ArcStudyResults.from_directory(completed_study.output_directory).clustering.validation_reports
    assert len(reports) == 4
    assert reports == history.clustering.validation_reports


def test_new_budget_replaces_rows_and_discards_embeddings(completed_study):
    run_until_stopped(replace(completed_study, budget=ComputeBudget(steps=STEP_BUDGET + 1)), 1)
    results = ArcStudyResults.from_directory(completed_study.output_directory)
    assert {row.budget for row in results.rows} == {"2,001 steps"}
    assert results.clustering.embeddings == {}


def test_directory_of_other_tasks_is_rejected_and_preserved(completed_study, run_command):
    rows_path = completed_study.output_directory / ROWS_FILE_NAME
    expected = rows_path.read_bytes()
    assert "other tasks" in run_command("arc", "--out", rows_path.parent, expected_status=2)
    assert rows_path.read_bytes() == expected


def compute_responses(step_budget, directory, keep_run=True):
    budget = ComputeBudget(steps=step_budget)
    job = TaskJob(create_task(RULES["hard"]), "actor-critic", 0, budget, directory if keep_run else None, SETTINGS)
    return job.work(directory)[0]["responses"]


def test_kept_run_resumed_with_larger_budget_equals_new_run(tmp_path):
    short_responses, resumed_responses = compute_responses(1_000, tmp_path), compute_responses(4_000, tmp_path)
    assert short_responses != resumed_responses == compute_responses(4_000, tmp_path, keep_run=False)
    assert len(list(find_runs([tmp_path]))) == 1


def test_smaller_budget_neither_uses_nor_overwrites_kept_run(tmp_path):
    compute_responses(4_000, tmp_path)
    assert compute_responses(1_000, tmp_path) == compute_responses(1_000, tmp_path, keep_run=False)
    [run] = find_runs([tmp_path])
    assert run.checkpoints.list_steps()[0] >= 4_000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("arc --tasks missing", "No directory"),
        ("arc-clusters --tasks tasks", "4 tasks or more"),
        ("arc-clusters --concepts tasks", "two or more groups"),
        ("arc --tasks tasks --out tasks/out", "inside the task directory"),
        ("arc --keep-runs --scheduler tcp://127.0.0.1:1", "--scheduler"),
        ("arc --actions large --agents per-cell", "needs --actions cells"),
        ("arc --tasks invalid", "ragged.json"),
    ],
)
def test_invalid_arguments_are_rejected_before_any_job(run_command, tmp_path, monkeypatch, home, arguments, message):
    monkeypatch.chdir(tmp_path)
    write_tasks(tmp_path / "tasks", {"mirror": np.fliplr, "flip": np.flipud})
    ragged_task = create_task_data(np.sort) | {"test": [{"input": [[1], []]}]}
    (write_tasks(tmp_path / "invalid", {"mirror": np.fliplr}) / "ragged.json").write_text(json.dumps(ragged_task))
    assert message in run_command(*arguments.split(), expected_status=2)
    assert not home.exists()


def test_flags_select_action_set_methods_and_sample(run_command, tmp_path):
    flags = "--actions", "small", "--agents", "random", "--sample", 2
    directory = Path(run_command("arc", "--tasks", write_tasks(tmp_path / "tasks", RULES), *flags)["folder"])
    rows = [(row.task, row.agent, row.action_set) for row in ArcStudyResults.from_directory(directory).rows]
    assert rows == [("=mirror", "random", "small"), ("red", "random", "small")]


def test_action_sets_have_separate_default_directories():
    assert [ArcStudy("arc", settings=settings).output_directory.name for settings in (SETTINGS, ArcSettings())] == [
        "arc",
        "arc.cells",
    ]


def test_slow_embeddings_do_not_delay_rows(in_process, monkeypatch, tmp_path):
    clock, row_counts, pool = SimpleNamespace(seconds=0.0), [], WorkerPool(1)

    def analyze_slowly(*_):
        clock.seconds += 1000
        return ClusteringResults()

    def record_row_count(results):
        row_counts.append(len(results.rows))
        if row_counts[-1] == 6:
            pool.stop_event.set()

    monkeypatch.setattr("agents.studies.arc.study.monotonic", lambda: clock.seconds)
    monkeypatch.setattr("agents.studies.arc.study.analyze_clusters", analyze_slowly)
    tasks = write_tasks(tmp_path / "tasks", RULES)
    study = ArcStudy("arc-clusters", tasks, None, ComputeBudget(steps=1), 1, False, tmp_path / "out", SETTINGS)
    study.run(pool, record_row_count)
    assert (row_counts[:6], clock.seconds) == (list(range(1, 7)), 2000)
