"""The base of each workspace or page that trains: it starts, opens, resumes, forks and stops runs."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from PySide6.QtGui import QAction

from agents.run_lifecycle import fork_run, resume_run, start_run
from desktop.live import LiveRun
from desktop.widgets.base.factories import create_action
from desktop.widgets.controls.run_controls import RunControls
from desktop.workspace import WorkspaceComponent
from engine.errors import InputError
from engine.runs.run_directory import Manifest, RunDirectory
from engine.runs.runner import Runner


class RunSpec(NamedTuple):
    manifest: Manifest
    # Called on the run's background thread.
    build_runner: Callable[[], Runner]


class TrainingComponent(WorkspaceComponent):
    """A subclass sets `run_controls`, and implements `live_runs` and `attach_runs`.

    It lists `Workspace` or `Page` before this class, since PySide registers the signals of the first Qt base only.
    """

    run_controls: RunControls
    forked_message = "Forked, and paused. Start continues the fork; its parent is not changed."

    @property
    def live_runs(self) -> Sequence[LiveRun]:
        raise NotImplementedError

    @property
    def open_run_paths(self) -> list[Path]:
        return [path for live_run in self.live_runs for path in live_run.open_run_paths]

    @property
    def is_unthrottled(self) -> bool:
        return self.run_controls.is_unthrottled

    def start_new_run(self, *manifests: Manifest) -> None:
        """Replace the open runs with a new run for each manifest."""
        self.start_runs([RunSpec(manifest, partial(self.create_runner, manifest)) for manifest in manifests], False)

    def open_run(self, run: RunDirectory, paused: bool) -> bool:
        """Show `run` if it is already open, and otherwise resume it. Return False if it is not opened."""
        for index, live_run in enumerate(self.live_runs):
            if live_run.is_run_open(run):
                self.select_live_run(index)
                self.run_controls.set_paused(paused)
                return True
        if not self.confirm_module_import(run.manifest):
            return False
        # A new RunDirectory, since the lock that the runner acquires belongs to the object.
        return self._start_stored_run(run, partial(resume_run, RunDirectory(run.path, run.manifest)), paused)

    def start_forked_run(self, parent: RunDirectory, step: int | None = None) -> bool:
        def fork_saved_run(**options: Any) -> Runner:
            saved_run = RunDirectory.open_existing(parent.path)
            return fork_run(saved_run, saved_run.last_checkpoint_step if step is None else step, **options)

        if is_started := self._start_stored_run(parent, fork_saved_run, paused=True):
            self.notification_posted.emit(self.forked_message)
        return is_started

    def create_fork_action(self, get_live_run: Callable[[], LiveRun | None]) -> QAction:
        def fork_live_run() -> None:
            if (live_run := get_live_run()) and (runner := live_run.active_runner):
                self.run_controls.set_paused(True)
                self.executor.add_done_callback(
                    runner.request_save(), partial(self.start_forked_run, runner.run_directory)
                )

        return create_action(self, "Fork", fork_live_run, "Ctrl+B", "Branch a new run from this step", "fork")

    def start_runs(self, specs: Sequence[RunSpec], paused: bool) -> bool:
        """Return False, and report the cause, if a manifest is invalid."""
        try:
            self.attach_runs(specs, paused)
        except InputError as error:
            self._report_unreadable_run(error)
            return False
        return True

    def stop_workers(self) -> None:
        for live_run in self.live_runs:
            live_run.stop_run()

    def create_runner(self, manifest: Manifest) -> Runner:
        """Create a new run. This is called on its background thread."""
        return start_run(manifest)

    def prepare_stored_run(self, run: RunDirectory) -> dict[str, Any] | None:
        """Return keywords for `resume_run` or `fork_run`, or None if the user cancels. May raise InputError."""
        return {}

    def attach_runs(self, specs: Sequence[RunSpec], paused: bool) -> None:
        """Reset the views, and start a live run for each spec. May raise InputError before starting any."""
        raise NotImplementedError

    def select_live_run(self, index: int) -> None:
        """Display `live_runs[index]`. Only a component with several live runs needs this."""

    def _start_stored_run(self, run: RunDirectory, build_runner: Callable[..., Runner], paused: bool) -> bool:
        try:
            options = self.prepare_stored_run(run)
        except InputError as error:
            self._report_unreadable_run(error)
            return False
        if options is None:
            return False
        return self.start_runs([RunSpec(run.manifest, partial(build_runner, trusted=True, **options))], paused)

    def _report_unreadable_run(self, error: InputError) -> None:
        self.error_occurred.emit(f"This run cannot be opened. {error}")
