"""Runs studies, and shows their bundled results or the user's own."""

from functools import partial
from threading import Event

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QProgressBar, QWidget

from agents.studies.catalog import DEFAULT_SEED_COUNT, STUDIES, Study
from agents.studies.report import StudyReport
from agents.studies.worker_pool import StudyProgress, WorkerPool, format_failure_message, get_default_process_count
from desktop.style.theme_manager import set_themed_icon
from desktop.widgets.base.factories import (
    Panel,
    create_action,
    create_button,
    create_combo_box,
    create_label,
    create_spin_box,
    create_vbox,
    format_tooltip,
)
from desktop.widgets.charts.report_view import ReportView
from desktop.workers.executor import BackgroundExecutor, format_error
from engine.errors import InputError
from engine.runs.comparison import Chart

BUNDLED_RESULT_TITLE, USER_RESULT_TITLE = "Bundled result", "Your result"
IDLE_CAPTION = "Completed runs are saved, so a stopped study resumes with the remaining ones."


class StudiesView(QWidget):
    notification_posted = Signal(str)
    error_occurred = Signal(str)
    # Argument: the directory of the study's runs.
    run_listing_requested = Signal(object)

    def __init__(self, executor: BackgroundExecutor) -> None:
        super().__init__()
        self._executor = executor
        self._stop_event: Event | None = None
        self._progress: StudyProgress | None = None
        self.study_combo = create_combo_box((study.title for study in STUDIES.values()), "The study to show or run")
        self.result_source_combo = create_combo_box([], "The bundled result, or your own latest one")
        self._list_runs_action = create_action(
            self, "List its runs", self._request_run_listing, tooltip="Add your study's runs to the list"
        )
        self._result_panel = Panel(
            "Study", "", create_button(self._list_runs_action), self.result_source_combo, self.study_combo
        )
        self.report_view = ReportView(chart_count=2)
        self._result_panel.hide_caption()
        self._result_panel.body_layout.addWidget(self.report_view, 1)
        self.setLayout(create_vbox((self._result_panel, 1), self._create_controls_panel(), spacing=8))
        self.study_combo.currentIndexChanged.connect(self._load_reports)
        self.study_combo.currentIndexChanged.connect(
            lambda: self.step_count_spin_box.setValue(self.selected_study.default_step_count)
        )
        self.result_source_combo.activated.connect(self._show_report)

    @property
    def selected_study(self) -> Study:
        return list(STUDIES.values())[self.study_combo.currentIndex()]

    @property
    def charts(self) -> list[Chart]:
        return self.report_view.report.charts

    def preload_bundled_report(self) -> None:
        """Populate the charts while they are hidden. The user's own result is loaded only when they are shown."""
        if not self.result_source_combo.count():
            self.report_view.show_report(self.selected_study.load_bundled_report())

    def showEvent(self, event: QShowEvent) -> None:
        if not self.result_source_combo.count():
            self._load_reports()

    def update_progress(self) -> None:
        if self._stop_event and (progress := self._progress):
            self._progress_bar.setRange(0, progress.total_count)
            self._progress_bar.setValue(progress.completed_count + progress.failed_count)
            self.controls_panel.caption_label.setText(str(progress))

    def stop_study(self) -> None:
        if self._stop_event:
            self._stop_event.set()

    def _create_controls_panel(self) -> Panel:
        self.seed_count_spin_box = create_spin_box(1, 1000, DEFAULT_SEED_COUNT, "Runs of each setting")
        self.step_count_spin_box = create_spin_box(
            100, 10_000_000, self.selected_study.default_step_count, "Steps of each run"
        )
        self.process_count_spin_box = create_spin_box(
            1, 256, get_default_process_count(), "Parallel runs; leave one core for the window"
        )
        self.scheduler_edit = QLineEdit(placeholderText="none: run locally")
        self.scheduler_edit.setFixedWidth(190)
        self.scheduler_edit.setToolTip(
            format_tooltip("The address of a Dask cluster whose workers have Lookahead Lab installed")
        )
        self.start_stop_action = create_action(
            self,
            "Run",
            lambda: self.stop_study() if self._stop_event else self._start_study(),
            tooltip="Run or stop it",
        )
        fields = {
            "Seeds": self.seed_count_spin_box,
            "Steps": self.step_count_spin_box,
            "Processes": self.process_count_spin_box,
            "Scheduler": self.scheduler_edit,
        }
        layout_items = [item for name, field in fields.items() for item in (create_label(name, "caption"), field, 8)]
        set_themed_icon(self.start_stop_action, "play", "on_accent")
        self.controls_panel = Panel(
            "Run it yourself", IDLE_CAPTION, *layout_items, create_button(self.start_stop_action, "primary")
        )
        self._progress_bar = QProgressBar(textVisible=False)
        self._progress_bar.hide()
        self.controls_panel.body_layout.addWidget(self._progress_bar)
        return self.controls_panel

    def _start_study(self) -> None:
        scheduler = self.scheduler_edit.text().strip() or None
        pool = WorkerPool(self.process_count_spin_box.value(), scheduler, partial(setattr, self, "_progress"))
        task = partial(
            self.selected_study.run, pool, None, self.seed_count_spin_box.value(), self.step_count_spin_box.value()
        )
        self._executor.submit_task(task, self._on_study_finished, self._on_study_finished)
        self._set_running_state(pool.stop_event)

    def _on_study_finished(self, report: StudyReport | None = None) -> None:
        self._set_running_state(None)
        if report and report.failures:
            self.error_occurred.emit(format_failure_message(report.failures))
        elif report:
            self.notification_posted.emit("The study has finished.")
        if report:
            self._load_reports()

    def _set_running_state(self, stop_event: Event | None) -> None:
        self._stop_event, self._progress = stop_event, None
        self.start_stop_action.setText("Stop" if stop_event else "Run")
        set_themed_icon(self.start_stop_action, "pause" if stop_event else "play", "on_accent")
        self.controls_panel.caption_label.setText("Starting…" if stop_event else IDLE_CAPTION)
        self._progress_bar.setRange(0, 0)
        self._progress_bar.setVisible(stop_event is not None)
        for field in (
            self.study_combo,
            self.seed_count_spin_box,
            self.step_count_spin_box,
            self.process_count_spin_box,
            self.scheduler_edit,
        ):
            field.setEnabled(stop_event is None)

    def _load_reports(self) -> None:
        self._reports: dict[str, StudyReport | None] = {
            USER_RESULT_TITLE: None,
            BUNDLED_RESULT_TITLE: self.selected_study.load_bundled_report(),
        }
        try:
            self._reports[USER_RESULT_TITLE] = self.selected_study.load_user_report()
        except (InputError, OSError) as error:
            self._executor.error_occurred.emit(format_error(error))
        self.result_source_combo.clear()
        self.result_source_combo.addItems([name for name, report in self._reports.items() if report])
        self._list_runs_action.setEnabled(self._reports[USER_RESULT_TITLE] is not None)
        self._show_report()

    def _show_report(self) -> None:
        report = self._reports[self.result_source_combo.currentText()]
        assert report
        self.report_view.show_report(report)

    def _request_run_listing(self) -> None:
        self.run_listing_requested.emit(self.selected_study.default_directory)
