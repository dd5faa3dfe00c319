"""Runs a study's jobs on this machine's cores (joblib) or on a Dask cluster."""

import os
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from pathlib import Path
from threading import Event, Thread
from time import monotonic, sleep

from filelock import FileLock, Timeout
lazy from joblib import cpu_count
lazy from joblib.externals.loky import get_reusable_executor

from agents.studies.cluster import connect_cluster
from agents.studies.jobs import FailedRunError, Job, execute_job
from engine.errors import InputError, TrainingError

MAX_JOB_ATTEMPTS = 3
POLL_INTERVAL_SECONDS = 0.2

type JobFunction = Callable[[Job], bytes]
# A function that submits a job, and the maximum number of concurrent jobs.
type WorkerBackend = tuple[Callable[[Job], Future[bytes]], int]


@dataclass(frozen=True)
class StudyProgress:
    completed_count: int
    failed_count: int
    total_count: int
    remaining_seconds: float | None

    def __str__(self) -> str:
        parts = [f"{self.completed_count} of {self.total_count} runs done"]
        if self.failed_count:
            parts.append(f"{self.failed_count} failed")
        if self.remaining_seconds:
            parts.append(f"about {timedelta(seconds=round(self.remaining_seconds))} left")
        return ", ".join(parts)


@dataclass(frozen=True)
class WorkerPool:
    """Where a study's jobs run, and how the caller monitors and stops them."""

    # Local processes; by default one for each core.
    process_count: int | None = None
    # The address of a Dask cluster to use instead.
    scheduler_address: str | None = None
    progress_callback: Callable[[StudyProgress], object] = id
    stop_event: Event = field(default_factory=Event)


def get_default_process_count() -> int:
    """Return the number of cores less one, which is reserved for the window."""
    return max(1, (os.cpu_count() or 1) - 1)


def format_failure_message(failures: dict[str, str]) -> str:
    job_id, error = next(iter(failures.items()))
    return f"{len(failures)} of the study's runs failed and are left out. {job_id}: {error}"


@contextmanager
def lock_study_directory(directory: Path) -> Iterator[None]:
    """Create `directory` if it is missing, and hold its exclusive lock."""
    directory.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(directory / "lock", timeout=0).acquire()
    except Timeout as error:
        raise InputError(f"The study in {directory} is being run by another window or command.") from error
    with lock:
        yield


def run_jobs(
    jobs: Sequence[Job], directory: Path, pool: WorkerPool, job_function: JobFunction = execute_job
) -> dict[str, str]:
    """Run the jobs with no results in `directory`. Returns, by id, the error of each job that failed every attempt."""
    directory.mkdir(parents=True, exist_ok=True)
    queue = deque(job for job in {job.id: job for job in jobs}.values() if not job.is_done(directory))
    total_count, pending_count = len({job.id for job in jobs}), len(queue)
    pool.progress_callback(StudyProgress(total_count - pending_count, 0, total_count, None))
    failures: dict[str, str] = {}
    if not queue:
        return failures
    running: dict[Future[bytes], Job] = {}
    attempts: Counter[str] = Counter()
    with _open_workers(pool, job_function) as (submit_job, worker_count, require_available):
        start_time = monotonic()
        while (queue or running) and not pool.stop_event.is_set():
            # A job that kills its process also fails the concurrent jobs, so a last attempt runs alone.
            while queue and len(running) < worker_count:
                if running and MAX_JOB_ATTEMPTS - 1 in [attempts[job.id] for job in (queue[0], *running.values())]:
                    break
                running[submit_job(queue[0])] = queue[0]
                queue.popleft()
            for future in wait(running, POLL_INTERVAL_SECONDS, FIRST_COMPLETED).done:
                job = running.pop(future)
                attempts[job.id] += 1
                if not future.cancelled() and future.exception() is None:
                    job.store_archive(future.result(), directory)
                elif not future.cancelled() and isinstance(error := future.exception(), FailedRunError):
                    failures[job.id] = error.store_run(directory / f"{job.id}-failed")
                elif attempts[job.id] < MAX_JOB_ATTEMPTS:
                    queue.append(job)
                else:
                    failures[job.id] = "cancelled" if future.cancelled() else _format_error(future.exception())
                remaining_count = len(queue) + len(running)
                finished_count, elapsed_seconds = pending_count - remaining_count, monotonic() - start_time
                remaining_seconds = elapsed_seconds * remaining_count / finished_count if finished_count else None
                completed_count = total_count - remaining_count - len(failures)
                pool.progress_callback(StudyProgress(completed_count, len(failures), total_count, remaining_seconds))
            # After storing what has finished. A lost cluster's cancellations must not be returned as failures.
            if queue or running or failures:
                require_available()
    return failures


def _format_error(error: BaseException | None) -> str:
    return str(error) if isinstance(error, InputError | TrainingError) else repr(error)


@contextmanager
def _open_workers(
    pool: WorkerPool, job_function: JobFunction
) -> Iterator[tuple[Callable[[Job], Future[bytes]], int, Callable[[], None]]]:
    """Yield `WorkerBackend`, followed by a function that raises TrainingError if the workers are lost."""
    if pool.scheduler_address:
        with connect_cluster(pool.scheduler_address, job_function) as cluster:
            yield cluster.submit_job, cluster.thread_count, cluster.require_available
    else:
        with _open_local_workers(pool.process_count, job_function) as workers:
            yield *workers, lambda: None


def _redirect_worker_output() -> None:
    """A worker inherits standard output, on which a user's agent must not print into the JSON result."""
    os.dup2(2, 1)


def _exit_with_parent(parent_pid: int) -> None:
    """The worker of a killed command would otherwise finish its job, and hold that run's lock meanwhile."""
    while os.getppid() == parent_pid:
        sleep(POLL_INTERVAL_SECONDS)
    os._exit(1)


def _initialize_worker(parent_pid: int) -> None:
    _redirect_worker_output()
    # On Windows, `getppid` does not change when the parent exits.
    if os.name == "posix":
        Thread(target=_exit_with_parent, args=(parent_pid,), daemon=True).start()


@contextmanager
def _open_local_workers(process_count: int | None, job_function: JobFunction) -> Iterator[WorkerBackend]:
    worker_count = process_count or cpu_count()
    # loky takes a worker's late import of torch for a memory leak, and replaces the worker without losing a job.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given", UserWarning)
    get_executor = partial(get_reusable_executor, worker_count, initializer=_initialize_worker, initargs=(os.getpid(),))
    try:
        # Requested for each job, since loky replaces a pool in which a process has died.
        yield (lambda job: get_executor().submit(job_function, job)), worker_count
    finally:
        get_executor().shutdown(kill_workers=True)
