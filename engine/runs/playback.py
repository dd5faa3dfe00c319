"""Reproduces any step of a run from a checkpoint, its seed and its recorded edits. Nothing is written."""

from collections.abc import Callable
from copy import deepcopy
from threading import Event
from time import perf_counter
from typing import Any

from engine.runs.learner import Json, Learner, State
from engine.runs.metrics import MetricRecorder
from engine.runs.run_directory import RunDirectory
from engine.runs.runner import Runner, RunView

# At this interval a long replay publishes a view and stores a keyframe, which makes seeking backward fast.
KEYFRAME_SECONDS = 0.15
MAX_KEYFRAMES = 64


class Playback[Snapshot = Any]:
    """One thread calls `run`. Any thread may call the methods from `seek_to_step` to `get_latest_view`."""

    def __init__(self, run_directory: RunDirectory, build_learner: Callable[[], Learner[Snapshot]], step: int) -> None:
        self.run_directory = run_directory
        self._build_learner = build_learner
        self._runner = Runner(run_directory, build_learner(), max_step=step)
        self._target_step = step
        self._last_tried_checkpoint_step = 0
        # The steps for which the learner's state is the first at or after them. One ARC round adds many steps.
        self._covered_steps = _get_step_range(self._runner)
        # The same for the view that `get_latest_view` returns.
        self.displayed_steps = range(0)
        self._display_edit: Json | None = None
        self._applied_display_edit: Json | None = None
        self._keyframes: dict[int, State] = {}
        self._latest_view: RunView[Snapshot] | None = None
        self._wake_event = Event()
        self.is_stopped = False

    @property
    def recorder(self) -> MetricRecorder:
        """The metrics up to the current step, provided that playback has only moved forward."""
        return self._runner.recorder

    def seek_to_step(self, step: int) -> None:
        self._target_step = step
        self._wake_event.set()

    def set_display_edit(self, edit: Json) -> None:
        """Apply `edit` before each later view. It must only select what a snapshot shows, and not affect training."""
        self._display_edit = edit
        self._wake_event.set()

    def request_stop(self) -> None:
        self.is_stopped = True
        self._wake_event.set()

    def get_latest_view(self) -> RunView[Snapshot] | None:
        return self._latest_view

    def run(self) -> None:
        while not self.is_stopped:
            self._wake_event.clear()
            target_step = self._target_step
            if target_step not in self.displayed_steps or self._applied_display_edit is not self._display_edit:
                self._latest_view = self._advance_toward(target_step)
                self.displayed_steps = self._covered_steps
            elif not self.is_stopped:
                self._wake_event.wait()

    def compute_view_at(self, step: int) -> RunView[Snapshot]:
        """Return the first view at or after `step`, or an earlier view if `request_stop` is called meanwhile."""
        while (view := self._advance_toward(step)).step_count < step and not self.is_stopped:
            pass
        return view

    def copy_learner(self) -> Learner[Snapshot]:
        """Return an independent learner at the current step."""
        learner = self._build_learner()
        learner.set_state(deepcopy(self._runner.learner.get_state()))
        return learner

    def _advance_toward(self, target_step: int) -> RunView[Snapshot]:
        self._restore_nearest_state(target_step)
        runner, deadline = self._runner, perf_counter() + KEYFRAME_SECONDS
        first_covered_step = self._covered_steps.start

        def is_past_deadline() -> bool:
            """Called before each step."""
            nonlocal first_covered_step
            if perf_counter() > deadline:
                return True
            first_covered_step = runner.learner.step_count + 1
            return False

        runner.advance_to(target_step, is_past_deadline)
        self._covered_steps = range(first_covered_step, runner.learner.step_count + 1)
        if runner.learner.step_count < target_step:
            self._keyframes[runner.learner.step_count] = deepcopy(runner.get_state())
            if len(self._keyframes) > MAX_KEYFRAMES:
                del self._keyframes[max(self._keyframes, key=lambda step: abs(step - target_step))]
        self._applied_display_edit = edit = self._display_edit
        if edit:
            runner.learner.apply_edit(edit)
        return runner.create_view()

    def _restore_nearest_state(self, target_step: int) -> None:
        """Restore a checkpoint or keyframe if `target_step` precedes the current step, or if one is nearer to it."""
        current_step = self._runner.learner.step_count
        keyframe_step, checkpoint_step = (
            max((step for step in steps if step <= target_step), default=0)
            for steps in (list(self._keyframes), self.run_directory.checkpoints.list_steps())
        )
        is_checkpoint_nearer = current_step < checkpoint_step != self._last_tried_checkpoint_step
        if self._covered_steps.start > target_step or keyframe_step > current_step or is_checkpoint_nearer:
            max_step = target_step if checkpoint_step > keyframe_step else -1
            self._runner = Runner(self.run_directory, self._build_learner(), max_step)
            if keyframe_step and keyframe_step >= checkpoint_step:
                self._runner.set_state(deepcopy(self._keyframes[keyframe_step]))
            self._covered_steps = _get_step_range(self._runner)
            # A damaged checkpoint leaves the runner at an earlier step, and must not be retried indefinitely.
            self._last_tried_checkpoint_step = checkpoint_step


def _get_step_range(runner: Runner) -> range:
    return range(runner.learner.step_count, runner.learner.step_count + 1)
