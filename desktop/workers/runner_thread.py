"""A runner or a playback on its own thread, from before it is built until it has stopped."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Lock

from agents.torch_loading import load_torch
from desktop.workers.executor import BackgroundExecutor
from engine.runs.playback import Playback
from engine.runs.runner import Runner


class RunnerThread[RunnerType: Runner | Playback]:
    """Building loads torch, which takes a second or two. Commands that are sent meanwhile are queued."""

    def __init__(
        self,
        executor: BackgroundExecutor,
        build_runner: Callable[[], RunnerType],
        predecessor: RunnerThread | None = None,
        initial_command: Callable[[RunnerType], object] = id,
    ) -> None:
        """`predecessor` stops and saves its run before `build_runner` is called. `initial_command` precedes step 1."""
        self.runner: RunnerType | None = None
        self._pending_commands: list[Callable[[RunnerType], object]] = [initial_command]
        self._lock = Lock()
        self._is_stop_requested = False
        prerequisites = [predecessor.completion_future] if predecessor else []
        if predecessor:
            predecessor.request_stop()

        def build_and_run() -> None:
            wait(prerequisites)
            if self._is_stop_requested:
                return
            load_torch()
            runner = build_runner()
            with self._lock:
                for command in self._pending_commands:
                    command(runner)
                self.runner = runner
            runner.run()

        self.completion_future: Future[None] = executor.submit_task(build_and_run)

    @property
    def has_failed(self) -> bool:
        return self.completion_future.done() and self.completion_future.exception() is not None

    def send_command(self, command: Callable[[RunnerType], object]) -> None:
        with self._lock:
            if self.runner:
                command(self.runner)
            else:
                self._pending_commands.append(command)

    def request_stop(self) -> None:
        self._is_stop_requested = True
        self.send_command(lambda runner: runner.request_stop())
