import io
import json
import signal
import subprocess
import sys
import time
import zipfile
from contextlib import ExitStack

import pytest
from distributed import Client

from agents.studies import cluster
from agents.studies.jobs import RESULTS_FILE_NAME, RunJob
from agents.studies.worker_pool import WorkerPool, run_jobs
from engine.errors import TrainingError
from tests.maze_factories import create_manifest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")


@pytest.fixture
def dask_processes(tmp_path):
    """The address of a cluster on loopback, and its processes by role."""
    scheduler_file, processes = tmp_path / "scheduler.json", {}
    flags = {"scheduler": ["--port=0", "--dashboard-address=127.0.0.1:0"], "worker": ["--nthreads=1", "--no-nanny"]}
    with ExitStack() as stack:
        for role, role_flags in flags.items():
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", f"--scheduler-file={scheduler_file}"]
            processes[role] = stack.enter_context(
                subprocess.Popen([*command, "--host=127.0.0.1", "--no-dashboard", *role_flags])
            )
            stack.callback(processes[role].kill)
        with Client(scheduler_file=scheduler_file, set_as_default=False, timeout=120) as client:
            client.wait_for_workers(1, timeout=120)
        yield json.loads(scheduler_file.read_bytes())["address"], processes


@pytest.mark.parametrize(
    ("role", "signal_name", "timeout_name", "expected_cause"),
    [
        ("scheduler", "SIGKILL", None, "closed the connection"),
        ("scheduler", "SIGSTOP", "HEARTBEAT_TIMEOUT_SECONDS", "has not responded"),
        ("worker", "SIGKILL", "NO_WORKERS_TIMEOUT_SECONDS", "has had no workers"),
    ],
)
def test_lost_cluster_stops_study_and_keeps_finished_jobs(
    dask_processes, in_process, monkeypatch, tmp_path, role, signal_name, timeout_name, expected_cause
):
    address, processes = dask_processes
    jobs, directory = [RunJob((), create_manifest(size=7, seed=seed), (1,)) for seed in range(3)], tmp_path / "runs"
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(RESULTS_FILE_NAME, "[]")
    content = buffer.getvalue()

    def finish_first_job_only(job):
        time.sleep(600 * job.manifest.settings["seed"])
        return content

    def send_signal(progress):
        if progress.completed_count == 1:
            processes[role].send_signal(signal.Signals[signal_name])
            if timeout_name:
                monkeypatch.setattr(cluster, timeout_name, 1.0)

    with pytest.raises(TrainingError, match=f"{address} {expected_cause}.*again to resume"):
        run_jobs(jobs, directory, WorkerPool(None, address, send_signal), finish_first_job_only)
    reports = []
    assert run_jobs(jobs, directory, WorkerPool(1, progress_callback=reports.append), lambda _: content) == {}
    assert [progress.completed_count for progress in reports] == [1, 2, 3]
