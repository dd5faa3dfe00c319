"""Holds the results that both study pages show, and runs the studies that update them."""

from functools import partial
from pathlib import Path
from threading import Event

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from agents.studies.arc.results import ArcStudyResults, find_bundled_studies, find_user_studies
from agents.studies.arc.study import ArcStudySummary, StudyName
from agents.studies.worker_pool import StudyProgress, WorkerPool, format_failure_message
from desktop.arc.study.dialog import StudyDialog, StudyRequest
from desktop.arc.study.view_model import ResultsViewModel
from desktop.style.theme_manager import set_themed_icon
from desktop.widgets.base.factories import create_action
from desktop.workers.executor import BackgroundExecutor, LatestTaskRunner

RUN_ACTION_TEXT = "Run a study…"


class StudyController(QObject):
    results_changed, sources_changed, progress_changed = Signal(), Signal(), Signal()
    notification_posted, error_occurred = Signal(str), Signal(str)

    def __init__(self, executor: BackgroundExecutor, parent: QWidget) -> None:
        super().__init__(parent)
        self._executor, self._window, self._load_runner = executor, parent, LatestTaskRunner(executor)
        self.results: ResultsViewModel | None = None
        # The directories of the bundled studies, and then of the user's.
        self.bundled_sources = find_bundled_studies()
        self.result_sources, self.selected_source = list(self.bundled_sources), self.bundled_sources[0]
        self.request: StudyRequest | None = None
        self.progress: StudyProgress | None = None
        self._stop_event: Event | None = None
        # Written by the study thread and read by `poll_study`.
        self._latest_progress: StudyProgress | None = None
        self._pending_results: list[ResultsViewModel] = []
        self.start_stop_action = create_action(
            self, RUN_ACTION_TEXT, self._toggle_study, "Ctrl+T", "Run a study, on your own tasks if you like"
        )
        set_themed_icon(self.start_stop_action, "play", "on_accent")

    @property
    def is_running(self) -> bool:
        return self._stop_event is not None

    @property
    def running_study_name(self) -> StudyName | None:
        return self.request.study.name if self.is_running and self.request else None

    @property
    def is_clustering(self) -> bool:
        """Whether a clustering study is running."""
        return self.running_study_name == "arc-clusters"

    def refresh_sources(self) -> None:
        """List the user's studies, and load the selected source if no results are loaded."""
        self._executor.submit_task(find_user_studies, self._add_sources)
        if not (self.results or self._load_runner.is_busy or self.is_running):
            self.select_source(self.selected_source)

    def select_source(self, source: Path) -> None:
        self.selected_source = source
        self.sources_changed.emit()
        self._load_runner.submit_task(
            lambda: ResultsViewModel(ArcStudyResults.from_directory(source)),
            self._set_results,
            partial(self._set_results, None),
        )

    def start_study(self, request: StudyRequest) -> None:
        self.request, stop_event, study = request, Event(), request.study
        self._add_sources([study.output_directory])
        self.selected_source = study.output_directory
        self._load_runner.discard_task()
        self._set_running(stop_event)
        self._set_results(None)
        self.sources_changed.emit()

        def queue_results(results: ArcStudyResults) -> None:
            self._pending_results.append(ResultsViewModel(results))

        pool = WorkerPool(
            request.process_count, request.scheduler_address, partial(setattr, self, "_latest_progress"), stop_event
        )
        self._executor.submit_task(
            partial(study.run, pool, queue_results), self._on_study_finished, self._on_study_failed
        )

    def stop_study(self) -> None:
        if self._stop_event:
            self._stop_event.set()

    def poll_study(self) -> None:
        if self.is_running and self._latest_progress is not self.progress:
            self.progress = self._latest_progress
            self.progress_changed.emit()
        if self._pending_results:
            latest_results = [self._pending_results.pop(0) for _ in range(len(self._pending_results))][-1]
            if self.request and self.selected_source == self.request.study.output_directory:
                self._set_results(latest_results)

    def _toggle_study(self) -> None:
        if self.is_running:
            self.stop_study()
        else:
            dialog = StudyDialog(self._window, self.request)
            dialog.accepted.connect(lambda: self.start_study(dialog.build_request()))
            dialog.open()

    def _add_sources(self, directories: list[Path]) -> None:
        if new_sources := [directory for directory in directories if directory not in self.result_sources]:
            self.result_sources += new_sources
            self.sources_changed.emit()

    def _set_results(self, results: ResultsViewModel | None) -> None:
        self.results = results
        self.results_changed.emit()

    def _on_study_finished(self, summary: ArcStudySummary | None) -> None:
        self.poll_study()
        self._set_running(None)
        if summary and summary.failures:
            self.error_occurred.emit(format_failure_message(summary.failures))
        else:
            self.notification_posted.emit("The study has finished." if summary else "Stopped. Run it again to resume.")

    def _on_study_failed(self) -> None:
        """Return to the bundled results if the study failed before producing any."""
        self._set_running(None)
        if not self.results:
            self.result_sources = list(self.bundled_sources)
            self.select_source(self.bundled_sources[0])
            self.refresh_sources()

    def _set_running(self, stop_event: Event | None) -> None:
        self._stop_event, self.progress, self._latest_progress = stop_event, None, None
        self.start_stop_action.setText("Stop the study" if stop_event else RUN_ACTION_TEXT)
        set_themed_icon(self.start_stop_action, "pause" if stop_event else "play", "on_accent")
        self.progress_changed.emit()
