"""The connection of a study to a Dask cluster, which is monitored so that its loss stops the study."""

import importlib.util
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from threading import Event, Thread
from time import monotonic

lazy from distributed import Client
lazy from distributed.utils import silence_logging_cmgr

from agents.studies.jobs import Job
from engine.errors import InputError, TrainingError

CONNECT_SECONDS = 10
CLOSE_TIMEOUT_SECONDS = 2
HEARTBEAT_SECONDS = 1.0
# The longest time for which the scheduler may fail to respond, or may have no workers.
HEARTBEAT_TIMEOUT_SECONDS = 30.0
NO_WORKERS_TIMEOUT_SECONDS = 60.0


class Cluster:
    def __init__(self, address: str, client: Client, job_function: Callable[[Job], bytes]) -> None:
        self._address, self._client, self._job_function = address, client, job_function
        self._executor = client.get_executor(pure=False)
        self.thread_count: int = sum(client.nthreads().values())
        self._responded_at = self._had_workers_at = monotonic()

    def submit_job(self, job: Job) -> Future[bytes]:
        try:
            return self._executor.submit(self._job_function, job)
        except Exception:
            self.require_available()
            raise

    def require_available(self) -> None:
        """Raise TrainingError if the scheduler has disconnected, does not respond or has lost all its workers."""
        if self._client.status != "running":
            cause = "closed the connection"
        elif monotonic() - self._responded_at > HEARTBEAT_TIMEOUT_SECONDS:
            cause = f"has not responded for {HEARTBEAT_TIMEOUT_SECONDS:g} seconds"
        elif self._responded_at - self._had_workers_at > NO_WORKERS_TIMEOUT_SECONDS:
            cause = f"has had no workers for {NO_WORKERS_TIMEOUT_SECONDS:g} seconds"
        else:
            return
        raise TrainingError(
            f"The study stopped because the Dask scheduler at {self._address} {cause}. "
            "Finished jobs are saved; run the study again to resume."
        )

    def poll_scheduler(self, closed_event: Event) -> None:
        """Record the scheduler's responses until `closed_event` is set. Needs its own thread: a request blocks."""
        while not closed_event.wait(HEARTBEAT_SECONDS):
            # Any failed request is a missed heartbeat.
            with suppress(Exception):
                has_workers = bool(self._client.nthreads(callback_timeout=HEARTBEAT_TIMEOUT_SECONDS))
                self._responded_at = monotonic()
                if has_workers:
                    self._had_workers_at = self._responded_at


@contextmanager
def connect_cluster(address: str, job_function: Callable[[Job], bytes]) -> Iterator[Cluster]:
    if not importlib.util.find_spec("distributed"):
        raise InputError("--scheduler needs Dask; add it with `pip install distributed`.")
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    closed_event = Event()
    try:
        cluster = Cluster(address, client, job_function)
        if not cluster.thread_count:
            raise InputError(f"The Dask cluster at {address} has no workers.")
        Thread(target=cluster.poll_scheduler, args=(closed_event,), daemon=True).start()
        yield cluster
    finally:
        closed_event.set()
        # Closing cancels an attempt to reconnect, for which Dask would log a traceback.
        with suppress(OSError), silence_logging_cmgr(logging.CRITICAL):
            client.close(timeout=CLOSE_TIMEOUT_SECONDS)
