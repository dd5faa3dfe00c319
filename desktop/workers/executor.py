"""Runs tasks on background threads. The GUI thread polls for their results, so no other thread calls Qt."""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread, get_ident
from typing import Any, NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from engine.errors import InputError, TrainingError
from engine.runs.gil_scheduler import end_priority, prioritize_gui, prioritize_thread

# Polling starts at the minimum interval, for tasks that respond to a key press, and backs off to the maximum.
MIN_POLL_INTERVAL_MILLISECONDS, MAX_POLL_INTERVAL_MILLISECONDS = 2, 50
TASK_DEFERRAL_MILLISECONDS = 60

logger = logging.getLogger(__name__)


def format_error(error: BaseException) -> str:
    if isinstance(error, InputError | TrainingError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.strerror or error}" + (f": {error.filename}." if error.filename else ".")
    logger.error("Unexpected error", exc_info=error)
    return f"Unexpected error: {type(error).__name__}: {error}"


class BackgroundExecutor(QObject):
    """Owns a window's threads. An error in any of them is emitted as `error_occurred`."""

    error_occurred = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        # The number of running tasks whose results the user is waiting for.
        self.interactive_task_count = 0
        self._threads: list[Thread] = []
        self._pending_callbacks: list[tuple[Future, Callable[[Any], object], Callable[[], object]]] = []
        self._poll_timer = QTimer(self)
        self._poll_timer.timeout.connect(self._deliver_results)
        self._deferred_threads: list[Thread] = []
        self._deferral_timer = QTimer(self, singleShot=True, interval=TASK_DEFERRAL_MILLISECONDS)
        self._deferral_timer.timeout.connect(self._start_deferred_threads)

    def prioritize_gui(self) -> None:
        """Call before a page is painted. Training yields the GIL, and new tasks are deferred briefly."""
        prioritize_gui()
        if not self._deferral_timer.isActive():
            self._deferral_timer.start()

    def submit_task[T](
        self, task: Callable[[], T], on_success: Callable[[T], object] = id, on_failure: Callable[[], object] = tuple
    ) -> Future[T]:
        """Run `task` on a new thread. Then, on this thread, call `on_success` with its result, or `on_failure`."""
        future: Future[T] = Future()

        def run_task() -> None:
            try:
                future.set_result(task())
            except Exception as error:
                future.set_exception(error)

        self._deferred_threads.append(Thread(target=run_task, name="lookahead-background"))
        if not self._deferral_timer.isActive():
            self._start_deferred_threads()
        self.add_done_callback(future, on_success, on_failure)
        return future

    def add_done_callback[T](
        self, future: Future[T], on_success: Callable[[T], object], on_failure: Callable[[], object] = tuple
    ) -> None:
        self._pending_callbacks.append((future, on_success, on_failure))
        self._poll_timer.start(MIN_POLL_INTERVAL_MILLISECONDS)

    def postpone_polling(self) -> None:
        """Call in each frame. A poll between frames would compete with training for the GIL."""
        is_backed_off = self._poll_timer.isActive() and self._poll_timer.interval() == MAX_POLL_INTERVAL_MILLISECONDS
        if is_backed_off and not any(future.done() for future, _, _ in self._pending_callbacks):
            self._poll_timer.start()

    def join_threads(self) -> None:
        """Wait for every thread, which its owner must have told to stop. A failure to save is still reported."""
        self._poll_timer.stop()
        self._start_deferred_threads()
        for thread in self._threads:
            thread.join()
        for future, _, _ in self._pending_callbacks:
            if future.done() and (error := future.exception()):
                logger.error("lookahead: %s", format_error(error))
        self._pending_callbacks = []

    def _start_deferred_threads(self) -> None:
        self._threads = [thread for thread in self._threads if thread.is_alive()] + self._deferred_threads
        while self._deferred_threads:
            self._deferred_threads.pop(0).start()

    def _deliver_results(self) -> None:
        self._poll_timer.setInterval(min(MAX_POLL_INTERVAL_MILLISECONDS, self._poll_timer.interval() * 3 // 2))
        for entry in [entry for entry in self._pending_callbacks if entry[0].done()]:
            if entry not in self._pending_callbacks:
                continue
            self._pending_callbacks.remove(entry)
            future, on_success, on_failure = entry
            if error := future.exception():
                on_failure()
                self.error_occurred.emit(format_error(error))
            else:
                on_success(future.result())
        if not self._pending_callbacks:
            self._poll_timer.stop()


class _TaskRequest(NamedTuple):
    task: Callable[[], Any]
    on_success: Callable[[Any], object]
    on_failure: Callable[[], object]


class LatestTaskRunner:
    """Runs one task at a time. A task that a newer one supersedes is skipped, or its result is discarded."""

    def __init__(self, executor: BackgroundExecutor) -> None:
        self._executor = executor
        self._is_running = False
        self._latest_request: _TaskRequest | None = None

    @property
    def is_busy(self) -> bool:
        return self._latest_request is not None

    def submit_task[T](
        self, task: Callable[[], T], on_success: Callable[[T], object], on_failure: Callable[[], object] = tuple
    ) -> None:
        self._latest_request = _TaskRequest(task, on_success, on_failure)
        if not self._is_running:
            self._start_request(self._latest_request)

    def discard_task(self) -> None:
        self._latest_request = None

    def _start_request(self, request: _TaskRequest) -> None:
        def catch_errors() -> tuple[Any, str | None]:
            prioritize_thread(get_ident())
            try:
                return request.task(), None
            except Exception as error:
                return None, format_error(error)
            finally:
                end_priority()

        self._is_running = True
        self._executor.interactive_task_count += 1
        self._executor.submit_task(catch_errors, lambda outcome: self._finish_request(request, *outcome))

    def _finish_request(self, request: _TaskRequest, result: object, error_message: str | None) -> None:
        self._is_running = False
        self._executor.interactive_task_count -= 1
        if request is self._latest_request:
            self._latest_request = None
            if error_message is None:
                request.on_success(result)
            else:
                request.on_failure()
                self._executor.error_occurred.emit(error_message)
        elif self._latest_request:
            self._start_request(self._latest_request)
