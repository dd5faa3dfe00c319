"""The runs that the workspace has open: one agent, or several on the same task, under one set of controls."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QObject, Signal

from agents.dreamer.manifests import RUN_KIND
from agents.dreamer.settings import AGENT_TITLES, DEFAULT_TIME_BUDGET_SECONDS
from agents.dreamer.solved_tasks import has_test_hint, is_solved_in_metrics
from desktop.arc.training.displayed_run import DisplayedRun
from desktop.arc.training.warm_up import wait_for_warm_up
from desktop.live import LiveRun
from desktop.training_component import RunSpec
from desktop.widgets.controls.run_controls import RunControls
from desktop.workers.executor import BackgroundExecutor
from engine.arc.tasks import Task
from engine.runs.run_directory import Manifest
from engine.runs.runner import Runner
lazy from agents.dreamer.inspection.snapshot import ArcSnapshot


# The type argument is quoted, since evaluating it would import numba on the GUI thread.
class GroupMember(LiveRun["ArcSnapshot"], DisplayedRun):
    def __init__(self, executor: BackgroundExecutor, run_controls: RunControls) -> None:
        super().__init__(executor, run_controls, Manifest(RUN_KIND, "", {"seed": 0}, {}))
        self.curves = {}
        # Whether the run was ever given a hint on a test input. Unlike the snapshot, it is current on a hidden page.
        self.used_test_hint = False
        # A run is suspended once, and again after each edit. If the user starts it again, it continues without a limit.
        self._suspend_when_done = self._was_edited = False
        self.status_text = ""
        self.run_opened.connect(self._read_test_hint_flag)
        self.status_changed.connect(partial(setattr, self, "status_text"))

    def start_from_spec(self, spec: RunSpec, paused: bool) -> None:
        def build_runner() -> Runner[ArcSnapshot]:
            wait_for_warm_up()
            runner = spec.build_runner()
            self._suspend_when_done = not runner.latest_progress.is_done
            return runner

        self.published_state, self.used_test_hint, self._was_edited = None, False, False
        self.curves, self.parent_curves = {}, None
        self.start_run(spec.manifest, build_runner, paused)

    def resume_after_edit(self) -> None:
        self._suspend_when_done = self._was_edited = True
        self._read_test_hint_flag()
        self.set_suspended(False)

    def has_solved_since_edit(self, task: Task) -> bool:
        """An edit discards the policies, so a solution from before the last one does not count."""
        if not (runner := self.last_runner):
            return False
        if self._was_edited and (view := runner.get_latest_view()):
            return view.snapshot.solved_at_step is not None
        return is_solved_in_metrics(runner.recorder.curves, task)

    def poll_state(self, is_displayed: bool) -> None:
        """Request a snapshot only if `is_displayed`, since creating one costs as much as a training step."""
        self.poll_runner()
        if not (runner := self.last_runner):
            return
        if self._suspend_when_done and self._is_done(runner):
            self._suspend_when_done = False
            self.set_suspended(True)
        if is_displayed:
            self.published_state, self.curves = runner.get_latest_view(), runner.recorder.curves
            self.parent_curves = self.get_parent_curves(runner.latest_progress.step_count)

    def _is_done(self, runner: Runner[ArcSnapshot]) -> bool:
        """An edit renews the time budget. The view is published with each edit, and the progress only after it."""
        if not (runner.latest_progress.is_done and self._was_edited):
            return runner.latest_progress.is_done
        view = runner.get_latest_view()
        return view is not None and (
            view.snapshot.is_finished
            or view.seconds >= max((edit.seconds for edit in view.edits), default=0) + DEFAULT_TIME_BUDGET_SECONDS
        )

    def _read_test_hint_flag(self) -> None:
        self.used_test_hint = bool(self.is_cells and self.last_runner and has_test_hint(self.last_runner.run_directory))


class RunGroup(QObject):
    # Emitted with each run's RunDirectory, once its learner is built.
    run_opened = Signal(object)
    # Every run has finished or used its time budget.
    all_runs_finished = Signal()

    def __init__(self, executor: BackgroundExecutor, run_controls: RunControls) -> None:
        super().__init__(run_controls)
        self._run_controls = run_controls
        self._member_pool = [GroupMember(executor, run_controls) for _ in AGENT_TITLES]
        self.members: list[GroupMember] = []
        for member in self._member_pool:
            member.run_opened.connect(self.run_opened)

    def start_runs(self, specs: Sequence[RunSpec], paused: bool) -> None:
        for member in self.members:
            member.stop_run()
        self.members = self._member_pool[: len(specs)]
        for member, spec in zip(self.members, specs, strict=True):
            member.start_from_spec(spec, paused)

    def list_editable_runners(self) -> list[Runner[ArcSnapshot]]:
        """Return none until every member has loaded or failed, so that an edit reaches all of them."""
        runners = [member.last_runner for member in self.members if not member.has_failed]
        return [runner for runner in runners if runner] if all(runners) else []

    def resume_after_edit(self) -> None:
        for member in self.members:
            member.resume_after_edit()
        self._run_controls.set_paused(False)

    def poll_members(self, is_displayed: bool) -> None:
        for member in self.members:
            member.poll_state(is_displayed)
        active_members = [member for member in self.members if not member.has_failed]
        if active_members and all(member.is_suspended for member in active_members):
            self._run_controls.set_paused(True)
            for member in active_members:
                member.set_suspended(False)
            self.all_runs_finished.emit()
