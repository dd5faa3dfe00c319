"""The page on which MAPO trains in the background while the user watches."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFileDialog

from agents.mapo.manifests import RUN_KIND, build_manifest, find_data_directory, parse_settings
from agents.mapo.settings import DEFAULT_TEXT_ENCODER, TableSettings
from agents.mapo.snapshot import TableSnapshot
from desktop.live import LiveRun
from desktop.paged_workspace import Page
from desktop.tables.loading.dataset_download import ensure_dataset
from desktop.tables.loading.model_loader import ModelLoader
from desktop.tables.training.run_panels import TableRunPanels
from desktop.training_component import RunSpec, TrainingComponent
from desktop.widgets.base.dialogs import ask_choice
from desktop.widgets.base.factories import (
    create_action,
    create_button,
    create_combo_box,
    create_hbox,
    create_vbox,
)
from desktop.widgets.controls.progress_task import ProgressTask
from desktop.widgets.controls.run_controls import RunControls
from desktop.widgets.controls.settings_dialog import SettingsDialog
from desktop.workers.executor import BackgroundExecutor
from desktop.workers.garbage_collection import freeze_surviving_objects
from engine.runs.learner import Json
from engine.runs.run_directory import Manifest, RunDirectory

SAMPLE_DATASET_INDEX, WTQ_DATASET_INDEX, USER_DATASET_INDEX = range(3)
REDRAW_INTERVAL_SECONDS = 0.25


class TableTrainingPage(Page, TrainingComponent):
    # Emitted with the path of the run's directory.
    model_requested = Signal(object)

    def __init__(self, executor: BackgroundExecutor, model_loader: ModelLoader) -> None:
        super().__init__(executor)
        self._model_loader = model_loader
        # A single network trains three times as fast as the default ensemble.
        self.settings = TableSettings(ensemble_size=1)
        self.run_controls = RunControls()
        self.run_controls.max_speed_action.trigger()
        self.run_controls.set_paused(True)
        self.live_run: LiveRun[TableSnapshot] = LiveRun(
            executor, self.run_controls, Manifest(RUN_KIND, "No table run yet", {"seed": 0}, {})
        )
        self.progress_task = ProgressTask(executor)
        self.dataset_combo = create_combo_box(
            ["Sample questions", "WikiTableQuestions", "My own questions…"], "What a new run learns from"
        )
        self.restart_action = create_action(
            self, "Restart", self._start_on_selected_dataset, "Ctrl+R", "Train a new model", "restart"
        )
        self.settings_action = create_action(self, "Settings…", self._edit_settings, "Ctrl+,", icon_name="settings")
        self.use_model_action = create_action(
            self,
            "Ask with it",
            self._save_and_use_model,
            tooltip="Put your own questions to this model",
            icon_name="table",
        )
        self.fork_action = self.create_fork_action(lambda: self.live_run)
        self.panels = panels = TableRunPanels("tables")
        self.question_list_panel, self.watch_panel = panels.question_list_panel, panels.watch_panel
        self._has_started, self._redraw_at, self._frozen_step_count = False, 0.0, 0
        self._build_layout()
        self.run_controls.state_changed.connect(self._start_first_run)
        self.dataset_combo.activated.connect(self._start_on_selected_dataset)
        panels.display_edit_requested.connect(self._submit_edit)
        self.live_run.status_changed.connect(self._show_status)

    @property
    def snapshot(self) -> TableSnapshot | None:
        return self.panels.snapshot

    @property
    def live_runs(self) -> Sequence[LiveRun[TableSnapshot]]:
        return [self.live_run]

    def showEvent(self, event: QShowEvent) -> None:
        # In the search box, Space would insert a character instead of starting training.
        self.question_list_panel.list_view.setFocus()

    def prepare_stored_run(self, run: RunDirectory) -> dict[str, Any] | None:
        inputs, data_directory = run.manifest.inputs, None
        is_missing = "data" in inputs and not find_data_directory(inputs)
        if is_missing and not (data_directory := self._ask_data_directory(inputs["data"])):
            return None
        return {"data_directory": data_directory}

    def attach_runs(self, specs: Sequence[RunSpec], paused: bool) -> None:
        ((manifest, build_runner),) = specs
        settings = parse_settings(manifest)

        def start_live_run() -> None:
            self.settings, self._has_started = settings, True
            self.dataset_combo.setCurrentIndex(_get_dataset_index(manifest))
            self.panels.reset_for_run(manifest)
            self.live_run.start_run(manifest, build_runner, paused)

        self._model_loader.prefetch_encoder(settings.encoder, self.progress_task, start_live_run)

    def on_frame_tick(self) -> None:
        if not self._has_started:
            return
        self.live_run.poll_runner()
        if not (runner := self.live_run.last_runner):
            return
        if (step_count := runner.latest_progress.step_count) != self._frozen_step_count:
            # A large run creates millions of long-lived objects. A full collection would stall the window for seconds.
            self._frozen_step_count = step_count
            freeze_surviving_objects()
        if self.isVisible() and monotonic() > self._redraw_at and (view := runner.get_latest_view()):
            self._redraw_at = monotonic() + REDRAW_INTERVAL_SECONDS
            parent_curves = self.live_run.get_parent_curves(view.step_count)
            self.panels.show_view(view, runner.recorder.curves, None, is_throttled=True, parent_curves=parent_curves)

    def stop_workers(self) -> None:
        self.progress_task.cancel_task()
        super().stop_workers()

    def _build_layout(self) -> None:
        actions = (self.restart_action, self.settings_action, self.fork_action, self.use_model_action)
        self.toolbar_widget.setLayout(
            create_hbox(self.run_controls, self.dataset_combo, *map(create_button, actions), None, spacing=3)
        )
        self.actions_by_menu = {
            "&Edit": [create_action(self, "Find a question", self.question_list_panel.search_edit.setFocus, "Ctrl+F")],
            "&Run": [*self.run_controls.menu_actions, None, *actions, self._model_loader.choose_encoder_action],
        }
        self.use_model_action.setEnabled(False)
        self.fork_action.setEnabled(False)
        self.setLayout(create_vbox(self.progress_task, (self.panels, 1)))

    def _start_first_run(self) -> None:
        if not (self._has_started or self.run_controls.is_paused):
            self.run_controls.set_paused(True)
            self._start_on_selected_dataset()

    def _start_on_selected_dataset(self) -> None:
        if self.dataset_combo.currentIndex() == SAMPLE_DATASET_INDEX:
            self._start_on_dataset(None)
        elif self.dataset_combo.currentIndex() == WTQ_DATASET_INDEX:
            ensure_dataset(self.progress_task, self._start_on_dataset)
        elif name := QFileDialog.getOpenFileName(
            self, "Your questions, beside their tables", filter="Questions (*.tsv)"
        )[0]:
            self._start_on_dataset(Path(name).parent, Path(name))

    def _start_on_dataset(self, data_directory: Path | None, train_path: Path | None = None) -> None:
        settings, encoder_directory = self.settings, self._model_loader.encoder_directory
        if encoder_directory and settings.encoder == DEFAULT_TEXT_ENCODER:
            settings = replace(settings, encoder=encoder_directory)

        self.progress_task.run_task(
            "Reading the questions",
            lambda progress: build_manifest(settings, data_directory, train_path),
            self.start_new_run,
        )

    def _edit_settings(self) -> None:
        dialog = SettingsDialog(self.settings, self)

        def restart_with_settings() -> None:
            self.settings = dialog.settings
            self._start_on_selected_dataset()

        dialog.accepted.connect(restart_with_settings)
        dialog.open()

    def _submit_edit(self, edit: Json) -> None:
        if runner := self.live_run.active_runner:
            self.executor.add_done_callback(runner.submit_edit(edit), id)

    def _save_and_use_model(self) -> None:
        """Pause, and request the model once its current weights are on disk."""
        if runner := self.live_run.active_runner:
            self.run_controls.set_paused(True)
            run_path = runner.run_directory.path
            self.executor.add_done_callback(runner.request_save(), lambda _: self.model_requested.emit(run_path))

    def _ask_data_directory(self, missing_directory: str) -> Path | None:
        question = f"This run's questions and tables are no longer in {missing_directory}. Where are they now?"
        if ask_choice(self, "Locate the data", question, ["Choose a directory…"]) is None:
            return None
        name = QFileDialog.getExistingDirectory(self, "The directory with the run's questions and tables")
        return Path(name) if name else None

    def _show_status(self, text: str) -> None:
        self.status_changed.emit(text)
        runner = self.live_run.active_runner
        self.use_model_action.setEnabled(runner is not None and runner.latest_progress.step_count > 0)
        self.fork_action.setEnabled(runner is not None)
        self.run_controls.set_run_actions_enabled(not self.live_run.has_failed)


def _get_dataset_index(manifest: Manifest) -> int:
    if not manifest.inputs.get("data"):
        return SAMPLE_DATASET_INDEX
    return WTQ_DATASET_INDEX if "random-split" in manifest.inputs["train"] else USER_DATASET_INDEX
