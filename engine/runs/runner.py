"""The training loop. The window runs it on a background thread, the command line on the main thread."""

import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from math import inf
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import get_ident
from time import perf_counter
from typing import Any, NamedTuple

from engine.errors import InputError, TrainingError
from engine.runs.atomic_io import FileInUseError
from engine.runs.edit_log import EditLog, RecordedEdit
from engine.runs.gil_scheduler import TIME_SLICE_SECONDS, acquire_time_slice, end_priority, prioritize_thread, yield_gil
from engine.runs.learner import Finite, Interruptible, Json, Learner, State, StepInterruptedError
from engine.runs.metrics import MetricRecorder
from engine.runs.run_directory import MANIFEST_FILE, RunDirectory

FIRST_CHECKPOINT_SECONDS, CHECKPOINT_SECONDS = 0.5, 5.0
# Large checkpoints are written less often. A crash may lose at most 10 s of training, which leaves 2 s for the write.
LARGE_CHECKPOINT_BYTES, LARGE_CHECKPOINT_SECONDS = 10_000_000, 8.0
PROGRESS_SECONDS = 0.1
# The maximum backlog that a throttled run makes up, which bounds its burst of steps after a delay.
CATCH_UP_SECONDS = 0.1
# A throttled run spends at most this fraction of its time on uncached snapshots. Any others may be cached.
MAX_SNAPSHOT_TIME_FRACTION = 0.25


class RunProgress(NamedTuple):
    """A run's counters, for other threads. Unlike a `RunView`, it is published without a request."""

    step_count: int
    is_done: bool


@dataclass(frozen=True, eq=False)
class RunView[Snapshot = Any]:
    """An immutable view of a run, for other threads."""

    snapshot: Snapshot
    step_count: int
    episode_count: int
    seconds: float
    edits: tuple[RecordedEdit, ...]
    # True if the expensive parts of `snapshot` may be cached, because training is too fast to compute them each time.
    allow_cached: bool


def _format_cause(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{error} ({type(error).__name__} in {Path(frame.filename).name}, line {frame.lineno})".lstrip()


class Runner[Snapshot = Any]:
    """Steps a learner, executes queued commands between steps, records metrics and edits, and saves checkpoints.

    Only the thread that calls `run` may access `learner`. Any thread may send the commands (`set_paused` to
    `request_stop`), call `get_latest_view`, and read `latest_progress` and `recorder.curves`.
    """

    def __init__(self, run_directory: RunDirectory, learner: Learner[Snapshot], max_step: float = inf) -> None:
        """Restore the last checkpoint at or before `max_step`. Nothing is written until `run` is called."""
        self.run_directory = run_directory
        self.learner = learner
        self.recorder = MetricRecorder(run_directory.metrics_path)
        self.seconds = 0.0
        # Measures `seconds`. A study substitutes CPU time, which other processes do not affect.
        self.clock: Callable[[], float] = perf_counter
        self._edit_log = EditLog(run_directory.edits_path)
        self._applied_edit_count = 0
        self._commands: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._is_paused = self._is_stop_requested = self._is_stopping = self._is_view_requested = False
        self._is_edit_waiting = self._is_in_time_slice = False
        if isinstance(learner, Interruptible):
            learner.check_interrupt = self._check_interrupt
        self._step_interval = self._next_step_at = self._uncached_view_due_at = 0.0
        self._checkpoint_interval = CHECKPOINT_SECONDS
        self._thread_id: int | None = None
        self._latest_view: RunView[Snapshot] | None = None
        if state := run_directory.checkpoints.load_latest(max_step):
            try:
                self.set_state(state)
                self.recorder.set_state(state["metrics"])
            except InputError:
                raise
            except (LookupError, TypeError, ValueError, RuntimeError) as error:
                raise InputError(
                    f"The checkpoints in {run_directory.path} do not fit its {MANIFEST_FILE}: {_format_cause(error)}."
                ) from error
        self._saved_step, self._saved_edit_count = self._revision
        self.resumed_from_step = learner.step_count
        self._publish_progress()

    def set_paused(self, paused: bool = True) -> None:
        self._commands.put(partial(self._apply_pause, paused))

    def step_once(self) -> None:
        self._commands.put(self._step_learner)

    def seek_to_step(self, step: int) -> None:
        """Train up to `step` regardless of the speed and of a pause, and then publish a view."""
        self._commands.put(partial(self.advance_to, step, lambda: self._is_stop_requested))
        self._commands.put(self._publish_view)

    def set_speed(self, steps_per_second: float | None) -> None:
        """Throttle training to `steps_per_second`. None is unthrottled."""
        self._commands.put(partial(setattr, self, "_step_interval", 1 / steps_per_second if steps_per_second else 0))

    def submit_edit(self, edit: Json) -> Future[RecordedEdit]:
        """The future resolves once `edit` is on disk and applied, or fails with the reason for its rejection."""
        future: Future[RecordedEdit] = Future()
        self._is_edit_waiting = True
        if self._thread_id is not None:
            prioritize_thread(self._thread_id)
        future.add_done_callback(lambda _: end_priority())
        self._commands.put(partial(self._process_edit, edit, future))
        return future

    def request_save(self) -> Future[int]:
        """Save a checkpoint after the commands already queued. The future resolves to the saved step."""
        future: Future[int] = Future()
        self._commands.put(partial(self._process_save, future))
        return future

    def request_stop(self) -> None:
        """Execute the commands already queued, save, and return from `run`. Safe in a signal handler."""
        self._is_stop_requested = True
        self._commands.put(partial(setattr, self, "_is_stopping", True))

    def get_latest_view(self) -> RunView[Snapshot] | None:
        """Return the last published view and request a new one, so a run that is not displayed creates none."""
        if not self._is_view_requested:
            self._is_view_requested = True
            self._commands.put(self._publish_requested_view)
        return self._latest_view

    def is_done(self) -> bool:
        """Whether the run has used its time budget, or its learner has finished."""
        learner, time_budget = self.learner, self.run_directory.manifest.seconds or inf
        return self.seconds >= time_budget or (isinstance(learner, Finite) and learner.finished)

    def run(
        self,
        target_step: int | None = None,
        progress: Callable[[int], None] = lambda step_count: None,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> None:
        """Train until `target_step`, `should_stop()` or `request_stop`, then save. Holds the run's lock meanwhile."""
        self.run_directory.acquire_lock()
        self._thread_id = get_ident()
        try:
            # A fork's history, and the edits made after the last checkpoint, are replayed before any new edit.
            edit_steps = (edit.step for edit in self._edit_log.edits)
            replay_end = max([self.run_directory.manifest.fork_step or 0, *edit_steps])
            self.advance_to(replay_end, lambda: self._is_stop_requested)
            if self.learner.step_count >= replay_end:
                self._run_loop(inf if target_step is None else target_step, progress, should_stop)
            self._publish_progress()
            self._save_checkpoint()
        except TrainingError:
            raise
        except Exception as error:
            # The learner may be in the middle of an update, so no checkpoint is saved.
            with suppress(OSError):
                self.recorder.flush_rows()
            raise TrainingError(
                f"Training stopped at step {self.learner.step_count:,}: {_format_cause(error)}. The run is kept in "
                f"{self.run_directory.path}, with its curves and edits, and resumes from step {self._saved_step:,}."
            ) from error
        finally:
            self.run_directory.release_lock()

    def advance_to(self, step: int, should_stop: Callable[[], bool] = lambda: False) -> None:
        """Replay up to `step`, applying each recorded edit at its recorded step."""
        edits, learner = self._edit_log.edits, self.learner
        while True:
            while self._applied_edit_count < len(edits) and edits[self._applied_edit_count].step <= learner.step_count:
                learner.apply_edit(edits[self._applied_edit_count].edit)
                self._applied_edit_count += 1
            if learner.step_count >= step or should_stop():
                return
            self._step_learner()

    def create_view(self, allow_cached: bool = False) -> RunView[Snapshot]:
        learner, edits = self.learner, self._edit_log.edits
        snapshot = learner.create_snapshot(allow_cached)
        return RunView(snapshot, learner.step_count, learner.episode_count, self.seconds, edits, allow_cached)

    def get_state(self) -> State:
        """Return the contents of a checkpoint, except for the metrics."""
        return {
            "step": self.learner.step_count,
            "learner": self.learner.get_state(),
            "seconds": self.seconds,
            "edits": self._applied_edit_count,
        }

    def set_state(self, state: State) -> None:
        self.learner.set_state(state["learner"])
        self.seconds, self._applied_edit_count = state["seconds"], state["edits"]

    @property
    def _revision(self) -> tuple[int, int]:
        """Changes whenever the learner's state does."""
        return self.learner.step_count, self._applied_edit_count

    def _run_loop(self, target_step: float, progress: Callable[[int], None], should_stop: Callable[[], bool]) -> None:
        save_at = report_at = started_at = perf_counter()
        step_seconds = 0.0
        while not self._is_stopping and self.learner.step_count < target_step and not should_stop():
            self._publish_progress()
            now = perf_counter()
            # Save early if the next step, at twice the duration of the last, would end after `save_at`.
            is_save_due = now + 2 * step_seconds >= save_at
            # A waiting edit precedes every checkpoint but the initial one.
            if is_save_due and not (self._is_edit_waiting and save_at > started_at):
                self._save_checkpoint()
                # The interval is shorter at first, when learning is fastest and no earlier checkpoint exists.
                save_at = now + min(self._checkpoint_interval, FIRST_CHECKPOINT_SECONDS + now - started_at)
            if now >= report_at:
                progress(self.learner.step_count)
                report_at = now + PROGRESS_SECONDS
            timeout = CHECKPOINT_SECONDS if self._is_paused else self._next_step_at - now
            if timeout > 0 or not self._commands.empty():
                with suppress(Empty):
                    self._commands.get(timeout=max(timeout, 0))()
            else:
                self._next_step_at = max(self._next_step_at, now - CATCH_UP_SECONDS) + self._step_interval
                self._is_in_time_slice = True
                with suppress(StepInterruptedError):
                    step_seconds = self._run_time_slice(target_step, should_stop)
                self._is_in_time_slice = False

    def _run_time_slice(self, target_step: float, should_stop: Callable[[], bool]) -> float:
        """Return the duration of the last step. A throttled run takes one step, without acquiring a time slice."""
        with nullcontext() if self._step_interval else acquire_time_slice():
            now = perf_counter()
            deadline = now + TIME_SLICE_SECONDS
            while True:
                self._step_learner()
                started_at, now = now, perf_counter()
                if (
                    self._step_interval
                    or now > deadline
                    or self.learner.step_count >= target_step
                    or should_stop()
                    or not self._commands.empty()
                ):
                    return now - started_at

    def _check_interrupt(self) -> None:
        """Only a time slice may drop a step. A replay and `step_once` must complete theirs."""
        if self._is_edit_waiting and self._is_in_time_slice:
            raise StepInterruptedError

    def _apply_pause(self, paused: bool) -> None:
        if paused and not self._is_paused:
            self._save_checkpoint()
        self._is_paused = paused

    def _step_learner(self) -> None:
        learner, started_at = self.learner, self.clock()
        samples = learner.step()
        self.seconds += self.clock() - started_at
        if samples:
            self.recorder.record_samples(samples, learner.step_count, learner.episode_count, self.seconds)
        yield_gil()

    def _process_edit(self, edit: Json, future: Future[RecordedEdit]) -> None:
        learner, self._is_edit_waiting = self.learner, False
        try:
            label = learner.validate_edit(edit)
            recorded_edit = RecordedEdit(learner.step_count, learner.episode_count, self.seconds, label, edit)
            self.run_directory.clear_demo_flag()
            self._edit_log.append_edit(recorded_edit)
        except (InputError, OSError) as error:
            future.set_exception(error)
            return
        learner.apply_edit(edit)
        self._applied_edit_count += 1
        self._publish_view()
        future.set_result(recorded_edit)

    def _process_save(self, future: Future[int]) -> None:
        try:
            self._save_checkpoint()
        except Exception as error:
            future.set_exception(error)
            raise
        future.set_result(self.learner.step_count)

    def _publish_progress(self) -> None:
        self.latest_progress = RunProgress(self.learner.step_count, self.is_done())

    def _publish_requested_view(self) -> None:
        """The request comes at the start of a frame, which is painted first."""
        yield_gil()
        # A waiting edit publishes its own view.
        if not self._is_edit_waiting:
            self._publish_view()
        self._is_view_requested = False

    def _publish_view(self) -> None:
        view, started_at = self._latest_view, perf_counter()
        allow_cached = not self._is_paused and (not self._step_interval or started_at < self._uncached_view_due_at)
        if view is None or (view.step_count, len(view.edits)) != self._revision or view.allow_cached > allow_cached:
            self._latest_view = self.create_view(allow_cached)
            if not allow_cached:
                self._uncached_view_due_at = started_at + (perf_counter() - started_at) / MAX_SNAPSHOT_TIME_FRACTION

    def _save_checkpoint(self) -> None:
        run, step = self.run_directory, self.learner.step_count
        run.write_pending_changes()
        if (self._saved_step, self._saved_edit_count) == self._revision:
            return
        try:
            run.upgrade_format()
            with run.inventory.track_writes(run.metrics_path, run.checkpoints.get_path(step)):
                size = run.checkpoints.save_state(self.get_state() | {"metrics": self.recorder.flush_rows()})
        except FileInUseError:
            # An existing file could not be replaced. The last checkpoint and the edit log reproduce this state.
            return
        except OSError as error:
            raise TrainingError(
                f"Cannot save the run in {run.path}: {error.strerror or error}. "
                f"It resumes from step {self._saved_step:,}."
            ) from error
        self._checkpoint_interval = LARGE_CHECKPOINT_SECONDS if size > LARGE_CHECKPOINT_BYTES else CHECKPOINT_SECONDS
        if size > LARGE_CHECKPOINT_BYTES and (rate := getattr(self.learner, "max_checkpoint_bytes_per_second", None)):
            self._checkpoint_interval = size / rate
        self._saved_step, self._saved_edit_count = self._revision
