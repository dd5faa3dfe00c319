from dataclasses import replace

import numpy as np
import pytest

from agents.catalogue import KINDS
from agents.studies import versions
from agents.studies.arc.jobs import LARGE_SET_SETTINGS, ComputeBudget, MultitaskJob, SearchJob, TaskJob
from agents.studies.arc.results import CLUSTERS_FILE_NAME, ROWS_FILE_NAME
from agents.studies.arc.study import ArcStudy
from agents.studies.catalog import REPORT_FILE_NAME, STUDIES
from agents.studies.jobs import RunJob
from agents.studies.worker_pool import WorkerPool
from engine.runs.run_directory import Manifest, find_runs
from tests.arc_factories import create_task, write_tasks
from tests.maze_factories import create_manifest

BUDGET = ComputeBudget(steps=1)


@pytest.fixture
def increment_version(monkeypatch):
    def increment_algorithm_version(kind):
        if kind == versions.SEARCH:
            monkeypatch.setattr(versions, "SEARCH_ALGORITHM_VERSION", versions.SEARCH_ALGORITHM_VERSION + 1)
        else:
            monkeypatch.setitem(KINDS, kind, KINDS[kind]._replace(algorithm_version=KINDS[kind].algorithm_version + 1))

    return increment_algorithm_version


def get_job_ids():
    task = create_task(np.fliplr)
    return {
        "maze": RunJob((), create_manifest(size=7), (10,)).id,
        "table": RunJob((), Manifest("table", "gold", {"seed": 0}, {}), (10,)).id,
        "arc": TaskJob(task, "dreamer", 0, BUDGET).id,
        "arc-shared": MultitaskJob((task,), "dreamer", BUDGET).id,
        "search": SearchJob(task, "bfs", BUDGET).id,
    }


@pytest.mark.parametrize("kind", [*KINDS, versions.SEARCH])
def test_algorithm_version_changes_only_its_own_job_ids(increment_version, kind):
    before = get_job_ids()
    increment_version(kind)
    assert [name for name, job_id in get_job_ids().items() if job_id != before[name]] == [kind]


def test_kept_run_of_other_version_is_neither_resumed_nor_deleted(increment_version, tmp_path):
    job = TaskJob(create_task(np.fliplr), "actor-critic", 0, BUDGET, tmp_path, LARGE_SET_SETTINGS)
    job.work(tmp_path)
    increment_version("arc")
    job.work(tmp_path)
    assert len(find_runs([tmp_path])) == 2


def test_study_reruns_jobs_and_archives_report_after_version_change(increment_version, in_process, tmp_path):
    study = replace(
        STUDIES["maze"], build_jobs=lambda _, steps: [RunJob(("7x7", "GATS"), create_manifest(size=7), (steps,))]
    )
    study.run(WorkerPool(1), tmp_path, step_count=100)
    old_version, old_report = versions.get_code_version("maze"), (tmp_path / REPORT_FILE_NAME).read_bytes()
    increment_version("maze")
    study.run(WorkerPool(1), tmp_path, step_count=100)
    study.run(WorkerPool(1), tmp_path, step_count=100)
    assert len(list(tmp_path.glob("runs/*/results.json"))) == 2
    assert {file.parent.name: file.read_bytes() for file in tmp_path.glob("previous/*/*")} == {old_version: old_report}


def test_arc_study_archives_results_of_other_version(increment_version, tmp_path):
    study, pool = ArcStudy("arc", write_tasks(tmp_path / "tasks", {"mirror": np.fliplr}), None, BUDGET, 1), WorkerPool()
    pool.stop_event.set()
    study.run(pool)
    assert not (study.output_directory / "previous").exists()
    archive = study.output_directory / "previous" / versions.get_code_version("arc", "arc-shared", "search")
    for name in (ROWS_FILE_NAME, CLUSTERS_FILE_NAME):
        (study.output_directory / name).write_text(name)
    increment_version("arc")
    study.run(pool)
    assert [(archive / name).read_text() for name in (ROWS_FILE_NAME, CLUSTERS_FILE_NAME)] == [
        ROWS_FILE_NAME,
        CLUSTERS_FILE_NAME,
    ]
    assert not (study.output_directory / CLUSTERS_FILE_NAME).exists()
