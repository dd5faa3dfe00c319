"""Stored table runs, models, sweeps and studies open. Their fixtures are never regenerated."""

import shutil

import pytest

from agents import api
from agents.studies.arc.results import ArcStudyResults, PriorProfile
from agents.studies.catalog import STUDIES
from engine.runs.run_directory import find_runs
from tests.agents.mapo.inference.test_stored_models import predict_candidates
from tests.custom_agents import Q_LEARNING
from tests.maze_factories import ROOT

FIXTURES_DIRECTORY = ROOT / "tests/fixtures"
# By model format, the best program and its probability, as the version that wrote the fixtures computed them.
EXPECTED_CANDIDATES = {3: ("(select all_rows r.salary-num)", 0.00024024)}


@pytest.fixture(autouse=True)
def working_directory(monkeypatch):
    """The stored table runs and models have a relative path to their encoder."""
    monkeypatch.chdir(ROOT)


def unpack_fixture(name, directory):
    shutil.unpack_archive(FIXTURES_DIRECTORY / f"{name}.zip", directory)
    return directory


@pytest.mark.parametrize("model_format", EXPECTED_CANDIDATES)
def test_model_file_gives_the_predictions_of_its_own_version(model_format):
    best = predict_candidates(FIXTURES_DIRECTORY / f"model-{model_format}.safetensors")[0]
    program, probability = EXPECTED_CANDIDATES[model_format]
    assert (best.program, best.probability) == (program, pytest.approx(probability, rel=0.01))


@pytest.mark.parametrize("model_format", EXPECTED_CANDIDATES)
def test_table_run_resumes(model_format, tmp_path):
    result = api.resume_run(unpack_fixture(f"table-model-{model_format}", tmp_path / "run"), steps=17).result
    assert (result["resumed_from_step"], result["steps"]) == (16, 17)


def test_sweep_lists_its_runs(tmp_path):
    runs = find_runs([unpack_fixture("sweep", tmp_path)])
    listed = [(run.manifest.settings["agent_options"]["alpha"], run.manifest.settings["seed"]) for run in runs]
    assert sorted(listed) == [(0.1, 0), (0.1, 1), (0.5, 0), (0.5, 1)]


@pytest.mark.usefixtures("in_process")
def test_sweep_in_a_stored_directory_keeps_its_runs(tmp_path):
    stored_paths = {run.path for run in find_runs([unpack_fixture("sweep", tmp_path)])}
    settings = {"agent": Q_LEARNING, "size": 5, "episode_limit": 20, "steps": 60}
    rows = api.run_sweep({"alpha": [0.5]}, seeds=2, output_directory=tmp_path, **settings)["rows"]
    assert [row["first_goal_step"] for row in rows] == [17]
    assert stored_paths <= {run.path for run in find_runs([tmp_path])}


@pytest.fixture
def studies_directory(home):
    return unpack_fixture("studies", home / "studies")


@pytest.mark.usefixtures("studies_directory")
def test_maze_study_of_the_first_release_opens():
    report = STUDIES["maze"].load_user_report()
    assert ([len(chart.bands) for chart in report.charts], len(report.to_records())) == ([6, 6], 12)


def test_arc_study_opens_with_its_tasks_and_map(studies_directory):
    results = ArcStudyResults.from_directory(studies_directory / "arc-my-tasks.cells")
    task_ids = ["fliplr", "flipud", "sort", "transpose"]
    assert list(results.tasks) == results.clustering.embeddings["dreamer"].task_ids == task_ids
    assert {row.action_set for row in results.rows} == {"cells"}


def test_arc_study_opens_with_its_priors(studies_directory):
    profiles = ArcStudyResults.from_directory(studies_directory / "arc.cells").priors.profiles
    assert (len(profiles), profiles["045e512c"]) == (90, PriorProfile(False, ["objects"], ["objects"]))
