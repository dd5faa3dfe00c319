"""The page that lists runs, overlays those selected, and trains several seeds to compare."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import monotonic

from PySide6.QtCore import Qt, Signal, SignalInstance
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFileDialog, QInputDialog

from agents.gats.manifests import RUN_KIND
from agents.studies.sweep import Sweep
from agents.studies.worker_pool import WorkerPool
from desktop.maze_widgets.seed_experiment import SeedExperiment
from desktop.paged_workspace import Page
from desktop.runs.comparison.chart_panel import ComparisonChartPanel
from desktop.runs.comparison.run_list import RunListPanel, add_search_directory
from desktop.runs.comparison.sweep_panel import SweepPanel
from desktop.runs.export_menu import ExportMenu
from desktop.widgets.base.factories import (
    create_action,
    create_button,
    create_hbox,
    create_label,
    create_primary_button,
    create_splitter,
    create_vbox,
)
from desktop.widgets.controls.progress_task import ProgressTask
from desktop.workers.executor import BackgroundExecutor
from engine.pluralization import format_count
from engine.runs.display_names import sanitize_name
from engine.runs.run_directory import RunDirectory, find_runs, move_to_trash

REFRESH_INTERVAL_SECONDS = 3.0
BUSY_MESSAGE = "Other seeds are still training. Wait for them, or cancel them first."


class RunComparisonPage(Page):
    # Arguments: the run, and whether it opens paused.
    open_requested = Signal(object, bool)
    # Argument: the manifest of the maze run to copy the settings from, or None.
    experiment_dialog_requested = Signal(object)
    sweep_dialog_requested = Signal(object)

    def __init__(self, executor: BackgroundExecutor, get_open_run_paths: Callable[[], list[Path]]) -> None:
        super().__init__(executor)
        self._get_open_run_paths = get_open_run_paths
        self._refreshed_at = 0.0
        self._experiment: SeedExperiment | None = None
        self._listed_run_count = 0
        self._create_actions()
        self.run_list_panel = RunListPanel(executor, get_open_run_paths, create_button(self.add_directory_action))
        self.chart_panel = ComparisonChartPanel(executor)
        self.export_menu = ExportMenu(self, lambda: self.selected_runs, lambda: [self.chart_panel.chart_view.chart])
        self.progress_task = ProgressTask(executor)
        self.experiment_summary_label = create_label(role="reason", word_wrap=True)
        self.sweep_panel = SweepPanel(self.progress_task)
        self.sweep_panel.error_occurred.connect(self.error_occurred)
        self.sweep_panel.notification_posted.connect(self.notification_posted)
        self._create_layout()
        self.run_list_panel.selection_changed.connect(self._on_selection_changed)
        self.run_list_panel.runs_refreshed.connect(self._update_status)
        self._on_selection_changed()

    @property
    def selected_runs(self) -> list[RunDirectory]:
        return [entry.run for entry in self.run_list_panel.selected_entries]

    @property
    def open_run_paths(self) -> list[Path]:
        return self._experiment.run_paths[-1:] if self._experiment and self.progress_task.is_busy else []

    def run_experiment(self, experiment: SeedExperiment) -> None:
        progress_task = self.progress_task
        if progress_task.is_busy:
            self.error_occurred.emit(BUSY_MESSAGE)
            return
        self._experiment, self._listed_run_count = experiment, 0
        self.experiment_summary_label.clear()
        title = f"Training {format_count(experiment.run_count, 'run')} of {experiment.step_count:,} steps"
        progress_task.run_task(
            title,
            lambda _: experiment.run(progress_task.report_progress, progress_task.cancel_event),
            partial(self._on_experiment_finished, experiment),
        )

    def run_sweep(self, sweep: Sweep, pool: WorkerPool) -> None:
        if self.progress_task.is_busy:
            self.error_occurred.emit(BUSY_MESSAGE)
            return
        self._experiment, self._listed_run_count = None, 0
        self.sweep_panel.run_sweep(sweep, pool)

    def on_frame_tick(self) -> None:
        started_paths = list((self._experiment or self.sweep_panel).run_paths)
        if len(started_paths) > self._listed_run_count:
            # Select the experiment's runs as they start, unless the user has selected other runs.
            if (
                not self._listed_run_count
                or {run.path for run in self.selected_runs} <= set(started_paths)
                or self.run_list_panel.has_pending_selection
            ):
                self.run_list_panel.select_runs(started_paths)
            self._listed_run_count = len(started_paths)
        elif self.isVisible() and monotonic() > self._refreshed_at + REFRESH_INTERVAL_SECONDS:
            self._refreshed_at = monotonic()
            self.run_list_panel.refresh_runs()

    def showEvent(self, event: QShowEvent) -> None:
        self._refreshed_at = 0.0
        self.run_list_panel.run_table.setFocus()

    def stop_workers(self) -> None:
        self.progress_task.cancel_task()
        self.export_menu.stop_playbacks()

    def _create_actions(self) -> None:
        self.resume_action = create_action(
            self, "Resume", partial(self._open_selected_run, False), "Ctrl+Return", "Resume training the run"
        )
        self.open_action = create_action(
            self,
            "Open",
            partial(self._open_selected_run, True),
            tooltip="Open the run, paused at its last checkpoint",
            icon_name="folder",
        )
        self.rename_action = create_action(self, "Rename…", self._rename_selected_run, "F2", "Rename the run", "pencil")
        self.delete_action = create_action(
            self, "Delete", self._delete_selected_runs, "Del", "Move the selected runs to the trash", "trash"
        )
        self.add_directory_action = create_action(
            self, "Add directory…", self._ask_search_directory, "Ctrl+O", "Also list another directory's runs", "plus"
        )
        self.compare_seeds_action = create_action(
            self,
            "Compare seeds…",
            partial(self._request_dialog, self.experiment_dialog_requested),
            "Ctrl+T",
            "Train several seeds of a maze run and plot them",
            "curves",
        )
        self.sweep_action = create_action(
            self,
            "Sweep…",
            partial(self._request_dialog, self.sweep_dialog_requested),
            "Ctrl+Shift+T",
            "Train each combination of some settings on several seeds",
            "settings",
        )
        self.filter_action = create_action(
            self, "Filter the runs", lambda: self.run_list_panel.filter_edit.setFocus(), "Ctrl+F"
        )

    def _create_layout(self) -> None:
        secondary_buttons = map(
            create_button,
            (self.open_action, self.rename_action, self.delete_action, self.compare_seeds_action, self.sweep_action),
        )
        self.toolbar_widget.setLayout(
            create_hbox(
                create_primary_button(self.resume_action),
                *secondary_buttons,
                self.export_menu.menu_button,
                None,
                spacing=3,
            )
        )
        self.run_list_panel.run_table.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.run_list_panel.run_table.addActions(
            [self.open_action, self.resume_action, self.rename_action, self.delete_action]
        )
        self.actions_by_menu = {
            "&File": [self.add_directory_action, None, *self.export_menu.menu_actions],
            "&Edit": [self.rename_action, self.delete_action, None, self.filter_action],
            "&Run": [self.resume_action, self.open_action, None, self.compare_seeds_action, self.sweep_action],
        }
        self.chart_panel.body_layout.insertWidget(1, self.experiment_summary_label)
        self.experiment_summary_label.hide()
        splitter = create_splitter(
            "runs/rows",
            Qt.Orientation.Vertical,
            (self.run_list_panel, 38),
            (self.sweep_panel, 30),
            (self.chart_panel, 52),
        )
        self.setLayout(create_vbox(self.progress_task, (splitter, 1)))

    def _on_selection_changed(self) -> None:
        runs = self.selected_runs
        # Oldest first, so that a curve keeps its color as runs are added.
        self.chart_panel.show_runs(sorted(runs, key=lambda run: (run.manifest.created, run.path.name)))
        for action in (self.open_action, self.resume_action, self.rename_action):
            action.setEnabled(len(runs) == 1)
        self.delete_action.setEnabled(bool(runs))
        self.export_menu.update_action_states()
        self._update_status()

    def _update_status(self) -> None:
        paths, experiment = {run.path for run in self.selected_runs}, self._experiment
        self.experiment_summary_label.setVisible(
            bool(self.experiment_summary_label.text() and experiment and paths == set(experiment.run_paths))
        )
        self.status_changed.emit(f"{len(paths)} of {len(self.run_list_panel.entries)} runs selected")

    def _request_dialog(self, signal: SignalInstance) -> None:
        base_manifest = next((run.manifest for run in self.selected_runs if run.manifest.kind == RUN_KIND), None)
        if base_manifest is None or self.confirm_module_import(base_manifest):
            signal.emit(base_manifest)

    def _on_experiment_finished(self, experiment: SeedExperiment, summary: str) -> None:
        self.experiment_summary_label.setText(summary)
        self.run_list_panel.select_runs(experiment.run_paths)
        self.notification_posted.emit("The seeds are trained, and plotted under Runs. Export saves the figure.")

    def _open_selected_run(self, paused: bool) -> None:
        self.open_requested.emit(self.selected_runs[0], paused)

    def _rename_selected_run(self) -> None:
        run, dialog = self.selected_runs[0], QInputDialog(self)
        dialog.setWindowTitle("Rename run")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setLabelText("Name")
        dialog.setTextValue(sanitize_name(run.manifest.name))
        dialog.resize(440, 0)
        dialog.textValueSelected.connect(
            lambda name: self.executor.submit_task(
                partial(run.set_name, name), lambda _: self.run_list_panel.refresh_runs()
            )
        )
        dialog.open()

    def _delete_selected_runs(self) -> None:
        runs = [run for run in self.selected_runs if run.path not in self._get_open_run_paths()]
        skipped_message = "A run that is open in this window is not deleted; start or open another first." * (
            runs != self.selected_runs
        )

        def on_deleted(_: object) -> None:
            moved_message = f"Moved {format_count(len(runs), 'run')} to the trash. " if runs else ""
            self.notification_posted.emit((moved_message + skipped_message).strip())
            self.run_list_panel.refresh_runs()

        self.executor.submit_task(lambda: list(map(move_to_trash, runs)), on_deleted, self.run_list_panel.refresh_runs)

    def _ask_search_directory(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Add a directory of runs"):
            self.executor.submit_task(lambda: find_runs([Path(name)]), partial(self._on_directory_searched, Path(name)))

    def _on_directory_searched(self, directory: Path, runs: list[RunDirectory]) -> None:
        if runs:
            add_search_directory(directory)
            self.run_list_panel.refresh_runs()
        else:
            self.notification_posted.emit(f"There are no runs in {directory}, or two levels below it.")
