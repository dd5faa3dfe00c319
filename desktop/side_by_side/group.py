"""Keeps the members of a side-by-side group at the same step."""

from collections.abc import Collection
from pathlib import Path
from time import monotonic

from desktop.side_by_side.members import RunMember
from desktop.side_by_side.spec import SideBySideSpec
from desktop.side_by_side.step_clock import StepClock
from desktop.workers.executor import BackgroundExecutor
from engine.runs.runner import RunView


class SynchronizedGroup:
    """No member takes a further step until all have reached the last. One that fails is left behind."""

    def __init__(self, executor: BackgroundExecutor, spec: SideBySideSpec, metric_names: Collection[str]) -> None:
        self.spec = spec
        self.members = [RunMember(executor, member, spec.start_step, metric_names) for member in spec.members]
        self.target_step = spec.start_step
        saved_step = max(member.run.last_checkpoint_step if member.run else 0 for member in self.members)
        self.pause_step = spec.pause_step or saved_step
        # The furthest step that is saved or has been shown.
        self.max_step = max(saved_step, spec.start_step)
        # Each member's view at `displayed_step`, or None if it has failed.
        self.views: list[RunView | None] = []
        self.displayed_step: int | None = None
        self._clock = StepClock(monotonic())

    @property
    def is_at_target(self) -> bool:
        return self.displayed_step == self.target_step

    @property
    def open_run_paths(self) -> list[Path]:
        return [path for member in self.members for path in member.open_run_paths]

    def seek_to_step(self, step: int) -> None:
        self.target_step = step
        for member in self.members:
            member.seek_to_step(step)

    def poll_members(self) -> bool:
        """Return True if `views` has just reached `target_step`."""
        if self.is_at_target:
            return False
        views = [member.poll_view() for member in self.members]
        if not all(view or member.has_failed for view, member in zip(views, self.members, strict=True)):
            return False
        self.views, self.displayed_step = views, self.target_step
        self.max_step = max(self.max_step, self.target_step)
        return True

    def advance_members(self, steps_per_second: float | None) -> None:
        """Request the steps that are due. A batch never passes over `pause_step`."""
        if self.is_at_target and (batch_size := self._clock.take_batch(monotonic(), steps_per_second)):
            step = self.target_step + batch_size
            self.seek_to_step(min(step, self.pause_step) if self.target_step < self.pause_step else step)

    def request_stop(self) -> None:
        for member in self.members:
            member.request_stop()
