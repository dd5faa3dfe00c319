"""The run that a workspace has open, training on a background thread."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

from PySide6.QtCore import QObject, Signal

from agents.run_lifecycle import create_playback
from desktop.widgets.controls.run_controls import RunControls
from desktop.workers.executor import BackgroundExecutor
from desktop.workers.runner_thread import RunnerThread
from engine.runs.display_names import format_name, sanitize_name
from engine.runs.metrics import Curve
from engine.runs.playback import Playback
from engine.runs.run_directory import Manifest, RunDirectory
from engine.runs.runner import Runner

STATUS_INTERVAL_SECONDS = 1.0


class LiveRun[Snapshot = Any](QObject):
    """Applies the state of `run_controls` to its run. A new run starts only after the previous one is saved."""

    # Emitted with the RunDirectory, once its learner is built.
    run_opened = Signal(object)
    status_changed = Signal(str)

    def __init__(self, executor: BackgroundExecutor, run_controls: RunControls, manifest: Manifest) -> None:
        super().__init__(run_controls)
        self.manifest = manifest
        # The current run's runner, once it is built. It remains readable after an error has ended the run.
        self.last_runner: Runner[Snapshot] | None = None
        # If True, the run stays paused regardless of the run controls.
        self.is_suspended = False
        self._executor = executor
        self._is_stopped = False
        self._run_controls = run_controls
        self._runner_thread: RunnerThread[Runner[Snapshot]] | None = None
        # A fork's parent is replayed alongside it, in memory, so that both branches can be plotted.
        self._parent_thread: RunnerThread[Playback] | None = None
        self._status_at, self._status_step_count = 0.0, 0
        run_controls.state_changed.connect(self._send_control_state)
        run_controls.step_requested.connect(lambda: self._send_command(Runner.step_once))

    @property
    def is_started(self) -> bool:
        return self._runner_thread is not None

    @property
    def has_failed(self) -> bool:
        return bool(self._runner_thread and self._runner_thread.has_failed)

    @property
    def active_runner(self) -> Runner[Snapshot] | None:
        """The current run's runner, while it accepts commands."""
        return None if self.has_failed else self.last_runner

    @property
    def open_run_paths(self) -> list[Path]:
        """The run's directory, from its creation until the run is stopped."""
        return [self.last_runner.run_directory.path] if self.last_runner and not self._is_stopped else []

    def is_run_open(self, run: RunDirectory) -> bool:
        return self.active_runner is not None and self.active_runner.run_directory.path.resolve() == run.path.resolve()

    def start_run(self, manifest: Manifest, build_runner: Callable[[], Runner[Snapshot]], paused: bool) -> None:
        self._stop_parent_playback()
        self.manifest, self.last_runner, self.is_suspended = manifest, None, False
        self._is_stopped = False
        self._runner_thread = RunnerThread(
            self._executor,
            build_runner,
            predecessor=self._runner_thread,
            initial_command=self._create_control_command(paused),
        )
        self._run_controls.set_paused(paused)

    def set_suspended(self, suspended: bool) -> None:
        self.is_suspended = suspended
        self._send_control_state()

    def stop_run(self) -> None:
        self._is_stopped = True
        self._stop_parent_playback()
        if self._runner_thread:
            self._runner_thread.request_stop()

    def poll_runner(self) -> None:
        if self._runner_thread and (runner := self._runner_thread.runner) and not self.last_runner:
            self.last_runner, self.manifest, self._status_at = runner, runner.run_directory.manifest, 0.0
            self._start_parent_playback(runner.run_directory)
            self.run_opened.emit(runner.run_directory)
        if monotonic() > self._status_at + STATUS_INTERVAL_SECONDS:
            self._emit_status()

    def get_parent_curves(self, step: int) -> Mapping[str, Curve] | None:
        """For a fork, return its parent's metrics, and request their replay up to `step`."""
        if not (self._parent_thread and (playback := self._parent_thread.runner)):
            return None
        playback.seek_to_step(step)
        return playback.recorder.curves

    def _start_parent_playback(self, fork: RunDirectory) -> None:
        if parent := fork.find_parent():
            self._parent_thread = RunnerThread(
                self._executor, partial(create_playback, parent, fork.manifest.fork_step or 0, True)
            )

    def _stop_parent_playback(self) -> None:
        if self._parent_thread:
            self._parent_thread.request_stop()
        self._parent_thread = None

    def _create_control_command(self, paused: bool) -> Callable[[Runner], object]:
        speed = self._run_controls.steps_per_second

        def apply_controls(runner: Runner) -> None:
            runner.set_speed(speed)
            runner.set_paused(paused)

        return apply_controls

    def _send_command(self, command: Callable[[Runner], object]) -> None:
        if self._runner_thread:
            self._runner_thread.send_command(command)

    def _send_control_state(self) -> None:
        self._send_command(self._create_control_command(self._run_controls.is_paused or self.is_suspended))
        self._status_at = 0.0

    def _emit_status(self) -> None:
        now, runner = monotonic(), self.last_runner
        step_count = runner.latest_progress.step_count if runner else 0
        if self.has_failed:
            state = "stopped by an error"
        elif not runner:
            state = "loading the learner"
        elif self._run_controls.is_paused or self.is_suspended:
            state = "paused"
        else:
            rate = (step_count - self._status_step_count) / (now - self._status_at)
            state = f"{rate:,.0f} steps/s" if self._status_at else "training"
        location = f" · saved in {sanitize_name(str(runner.run_directory.path))}" if runner else ""
        self._status_at, self._status_step_count = now, step_count
        name = format_name(self.manifest.name)
        self.status_changed.emit(f"{name} · seed {self.manifest.settings['seed']} · {state}{location}")
