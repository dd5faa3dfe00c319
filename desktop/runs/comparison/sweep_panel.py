"""Runs a sweep from the window, and shows its summary."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Signal

from agents.studies.sweep import Sweep
from agents.studies.sweep_report import CAPTION, SweepReport
from agents.studies.worker_pool import StudyProgress, WorkerPool, format_failure_message
from desktop.widgets.base.factories import Panel, create_action, create_button
from desktop.widgets.base.sortable_table import SortableTable
from desktop.widgets.controls.progress_task import ProgressTask
from engine.pluralization import format_count


class SweepPanel(Panel):
    """It is visible from the end of a sweep until it is closed."""

    error_occurred = Signal(str)
    notification_posted = Signal(str)

    def __init__(self, progress_task: ProgressTask) -> None:
        self.summary_table = SortableTable(has_name_column=False)
        self.close_action = create_action(self.summary_table, "Close", lambda: self.hide(), tooltip="Hide the summary")
        super().__init__("Sweep", CAPTION, create_button(self.close_action, "chip"))
        self.summary_table.setSelectionMode(SortableTable.SelectionMode.NoSelection)
        self.body_layout.addWidget(self.summary_table, 1)
        self._progress_task = progress_task
        # The directories of the latest sweep's finished runs. Its thread replaces the list.
        self.run_paths: list[Path] = []
        self.hide()

    def run_sweep(self, sweep: Sweep, pool: WorkerPool) -> None:
        task = self._progress_task

        def report_progress(progress: StudyProgress) -> None:
            directory = sweep.default_directory / "runs"
            self.run_paths = [directory / job.id for job in sweep.jobs if job.is_done(directory)]
            task.report_progress(progress.completed_count + progress.failed_count, progress.total_count)

        self.run_paths = []
        self.hide()
        task.run_task(
            f"Sweeping {format_count(sweep.run_count, 'run')}",
            lambda _: sweep.run(replace(pool, progress_callback=report_progress, stop_event=task.cancel_event)),
            self._show_report,
        )

    def _show_report(self, report: SweepReport | None) -> None:
        if report is None:
            return
        self.summary_table.show_rows(report.columns, [row.format_cells() for row in report.rows])
        self.show()
        if report.failures:
            self.error_occurred.emit(format_failure_message(report.failures))
        else:
            self.notification_posted.emit(f"The sweep has finished. Its summary is saved in {report.directory}.")
