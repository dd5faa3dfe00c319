"""The base of both study pages: the toolbar, the progress bar and the selected task."""

from pathlib import Path
from typing import get_args

from PySide6.QtCore import QSignalBlocker, QTimer, Signal
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import QComboBox, QProgressBar, QWidget

from desktop.arc.grids.grid_strip import GridStrip, build_demonstration_cards, format_short_id
from desktop.arc.study.controller import StudyController
from desktop.arc.study.view_model import ResultsViewModel
from desktop.paged_workspace import Page
from desktop.widgets.base.factories import (
    Panel,
    create_action,
    create_button,
    create_combo_box,
    create_hbox,
    create_label,
    create_vbox,
)
from desktop.workers.executor import TASK_DEFERRAL_MILLISECONDS, BackgroundExecutor
from engine.arc.cli_choices import AgentActionSetName
from engine.arc.tasks import Task
from engine.pluralization import format_count


class BaseStudyPage(Page):
    # Argument: the Task.
    train_requested = Signal(object)

    def __init__(self, executor: BackgroundExecutor, show_digits_action: QAction, controller: StudyController) -> None:
        super().__init__(executor)
        self.study_controller = controller
        self.selected_task: Task | None = None
        self._is_stale = True
        self.train_action = create_action(
            self, "Train on it", self._request_training, "Ctrl+Return", "Train a new agent on it", "play"
        )
        self.train_action.setEnabled(False)
        self.preview_strip, self.result_label = (
            GridStrip(show_digits_action),
            create_label(role="reason", word_wrap=True),
        )
        self.task_panel = Panel("Task", "", create_button(self.train_action))
        self.task_panel.hide_caption()
        self.task_panel.body_layout.addWidget(self.result_label)
        self.task_panel.body_layout.addWidget(self.preview_strip, 1)
        self.result_source_combo = create_combo_box([], "The bundled results, or those of one of your studies")
        self.result_source_combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.result_source_combo.setMinimumContentsLength(20)
        self.toolbar_widget.setLayout(
            create_hbox(create_button(controller.start_stop_action, "primary"), self.result_source_combo, None)
        )
        self.actions_by_menu = {
            "&Run": [controller.start_stop_action, self.train_action],
            "&View": [show_digits_action],
        }
        self._progress_bar, self._progress_label = QProgressBar(textVisible=False), create_label(role="caption")
        self.result_source_combo.activated.connect(
            lambda index: controller.select_source(controller.result_sources[index])
        )
        controller.sources_changed.connect(self._list_sources)
        controller.progress_changed.connect(self._show_progress)
        controller.results_changed.connect(self._on_results_changed)
        self._list_sources()
        self._show_progress()

    def set_body_widget(self, body: QWidget) -> None:
        self.setLayout(create_vbox((body, 1), create_hbox(self._progress_label, (self._progress_bar, 1))))

    def show_results(self, results: ResultsViewModel | None) -> None:
        raise NotImplementedError

    @property
    def placeholder_text(self) -> str:
        """The message shown while there are no results."""
        return "Results will show here as they arrive." if self.study_controller.is_running else "Loading the results…"

    def show_task(self, task_id: str | None, agent: str) -> None:
        results = self.study_controller.results
        self.selected_task = task = results.tasks[task_id] if results and task_id else None
        self.train_action.setEnabled(task is not None)
        self.result_label.setVisible(task is not None)
        self.task_panel.title_label.setText(f"Task {format_short_id(task)}" if task else "Task")
        if results and task:
            self.result_label.setText(results.format_task_details(task.id, agent))
            self.preview_strip.set_aspect_ratio_from_task(task)
            self.preview_strip.show_groups(build_demonstration_cards(task))
        else:
            self.preview_strip.show_message("No task to show yet.")

    def showEvent(self, event: QShowEvent) -> None:
        self.study_controller.refresh_sources()
        if self._is_stale:
            # Deferred until the page is painted, so that filling it does not delay the page switch.
            QTimer.singleShot(TASK_DEFERRAL_MILLISECONDS, self, self._on_results_changed)

    def on_frame_tick(self) -> None:
        self.study_controller.poll_study()

    def stop_workers(self) -> None:
        self.study_controller.stop_study()

    def _request_training(self) -> None:
        self.train_requested.emit(self.selected_task)

    def _on_results_changed(self) -> None:
        self._is_stale = not self.isVisible()
        if not self._is_stale:
            self.show_results(results := self.study_controller.results)
            summary = (
                f"results on {len(results.rows_by_task):,} of {format_count(len(results.tasks), 'task')}"
                if results
                else ""
            )
            self.status_changed.emit(
                summary and f"{self._format_source_title(self.study_controller.selected_source)} · {summary}"
            )

    def _list_sources(self) -> None:
        with QSignalBlocker(self.result_source_combo):
            self.result_source_combo.clear()
            self.result_source_combo.addItems(
                list(map(self._format_source_title, self.study_controller.result_sources))
            )
            self.result_source_combo.setCurrentIndex(
                self.study_controller.result_sources.index(self.study_controller.selected_source)
            )

    def _format_source_title(self, source: Path) -> str:
        has_action_set = (action_set := source.suffix.removeprefix(".")) in get_args(AgentActionSetName)
        tasks_name = (source.stem if has_action_set else source.name).removeprefix("arc-").rpartition("-")[0]
        owner = "Bundled" if source in self.study_controller.bundled_sources else "Yours"
        return f"{owner}: {tasks_name or 'ARC-AGI-1'}, {action_set if has_action_set else 'large'}"

    def _show_progress(self) -> None:
        progress = self.study_controller.progress
        for widget in (self._progress_bar, self._progress_label):
            widget.setHidden(not self.study_controller.is_running)
        self._progress_label.setText(str(progress or "Starting…"))
        self._progress_bar.setRange(0, progress.total_count if progress else 0)
        self._progress_bar.setValue(progress.completed_count + progress.failed_count if progress else 0)
