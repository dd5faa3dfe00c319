import os
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from io import BytesIO
from threading import Event
from zipfile import ZipFile

import pytest
from distributed import Client, LocalCluster

from agents.studies import worker_pool
from agents.studies.catalog import STUDIES
from agents.studies.jobs import RESULTS_FILE_NAME, RunJob
from agents.studies.maze_study import ABLATION_CONDITIONS, PAPER_CONDITIONS
from agents.studies.worker_pool import MAX_JOB_ATTEMPTS, WorkerPool, run_jobs
from engine.errors import InputError
from engine.runs.run_directory import find_runs
from tests.maze_factories import ROOT, create_manifest, create_trained_learner

SMALL_MAZE = {"size": 5, "episode_limit": 20}


def create_jobs(count, evaluation_steps=(20, 40)):
    manifests = (create_manifest(budget=evaluation_steps[-1], seed=seed, **SMALL_MAZE) for seed in range(count))
    return [RunJob(("small",), manifest, evaluation_steps) for manifest in manifests]


def execute_flaky_job(attempt_directory, job):
    """Seed 0 fails once, seed 1 always, and seed 2 kills its process once. No job trains or loads torch."""
    seed = job.manifest.settings["seed"]
    with (attempt_directory / str(seed)).open("a") as file:
        is_first_attempt = file.tell() == 0
        file.write("x")
    if seed == 2 and is_first_attempt:
        os._exit(1)
    if seed == 1 or (seed == 0 and is_first_attempt):
        raise RuntimeError("injected failure")
    with ZipFile(buffer := BytesIO(), "w") as archive:
        archive.writestr(RESULTS_FILE_NAME, "[]")
    return buffer.getvalue()


def test_run_jobs_retries_failures_and_keeps_other_results(tmp_path):
    jobs, directory, reports = create_jobs(4), tmp_path / "runs", []
    failures = run_jobs(
        jobs,
        directory,
        WorkerPool(1, progress_callback=reports.append),
        job_function=partial(execute_flaky_job, tmp_path),
    )
    assert failures == {jobs[1].id: "RuntimeError('injected failure')"}
    assert [len((tmp_path / str(seed)).read_text()) for seed in range(4)] == [2, MAX_JOB_ATTEMPTS, 2, 1]
    assert [job.load_results(directory) is not None for job in jobs] == [True, False, True, True]
    assert str(reports[-1]) == "3 of 4 runs done, 1 failed"
    assert any(progress.remaining_seconds for progress in reports)


@pytest.mark.skipif(os.name != "posix", reason="only there does the parent's id change when it exits")
def test_worker_exits_once_its_parent_has_changed(monkeypatch):
    parent_pids, exited = iter([7, 7, 1]), Event()
    monkeypatch.setattr(worker_pool, "POLL_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(worker_pool, "_redirect_worker_output", lambda: None)
    monkeypatch.setattr(os, "getppid", lambda: next(parent_pids))
    monkeypatch.setattr(os, "_exit", lambda status: exited.set())
    worker_pool._initialize_worker(7)
    assert exited.wait(60)
    assert list(parent_pids) == []


def test_run_jobs_skips_completed_jobs_on_resume(in_process, tmp_path):
    jobs, directory, stop_event, reports = create_jobs(4, (20,)), tmp_path / "runs", Event(), []
    run_jobs(
        jobs,
        directory,
        WorkerPool(1, None, lambda progress: progress.completed_count == 2 and stop_event.set(), stop_event),
    )
    modification_times = {run.path: run.metrics_path.stat().st_mtime_ns for run in find_runs([directory])}
    assert run_jobs(jobs, directory, WorkerPool(1, progress_callback=reports.append)) == {}
    assert [progress.completed_count for progress in reports] == [2, 3, 4]
    assert modification_times == {path: (path / "metrics.csv").stat().st_mtime_ns for path in modification_times}


def test_cluster_completes_jobs_after_losing_worker(tmp_path):
    jobs, directory = create_jobs(4), tmp_path / "runs"
    with ExitStack() as stack:
        cluster = stack.enter_context(
            LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs={"dashboard": False})
        )
        workers = []
        for name in ("first", "second"):
            # The workers share no directory.
            (tmp_path / name).mkdir()
            variables = dict.fromkeys(("TMPDIR", "LOOKAHEAD_HOME"), str(tmp_path / name)) | {"PYTHONPATH": str(ROOT)}
            command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
            flags = ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
            workers.append(
                stack.enter_context(subprocess.Popen(command + flags, cwd=tmp_path / name, env=os.environ | variables))
            )
            stack.callback(workers[-1].kill)
        with Client(cluster, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        failures = run_jobs(
            jobs,
            directory,
            WorkerPool(
                None, cluster.scheduler_address, lambda progress: progress.completed_count == 1 and workers[0].kill()
            ),
        )
        assert [worker.poll() is None for worker in workers] == [False, True]
    assert failures == {}
    assert [job.load_results(directory)[-1]["steps"] for job in jobs] == [40] * 4
    assert (
        jobs[3].load_results(directory)[-1].items()
        >= create_trained_learner(40, seed=3, **SMALL_MAZE).compute_result().items()
    )


def test_run_jobs_rejects_invalid_scheduler_address(tmp_path):
    with pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
        run_jobs(create_jobs(1), tmp_path / "runs", WorkerPool(scheduler_address="nonsense://127.0.0.1"))


@pytest.mark.parametrize(("name", "conditions"), [("maze", PAPER_CONDITIONS), ("maze-ablation", ABLATION_CONDITIONS)])
def test_bundled_report_has_ten_seeds_for_every_condition(name, conditions):
    report = STUDIES[name].load_bundled_report()
    assert report.charts
    assert not report.failures
    for chart in report.charts:
        assert [(band.label, band.count) for band in chart.bands] == [(condition, 10) for condition in conditions]
