"""The page that compares the agents, overall and task by task, and reports on the clusters and the priors."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QScrollArea, QStackedWidget, QWidget

from agents.studies.report import StudyReport
from desktop.arc.study.base_page import BaseStudyPage
from desktop.arc.study.controller import StudyController
from desktop.arc.study.view_model import SYMBOL_LEGEND_TEXT, ResultsViewModel
from desktop.widgets.base.factories import (
    Panel,
    create_hbox,
    create_label,
    create_splitter,
    create_tab_bar,
    create_vbox,
)
from desktop.widgets.base.sortable_table import SortableTable
from desktop.widgets.charts.export_menu import ChartExportMenu
from desktop.widgets.charts.report_view import ReportView
from desktop.workers.executor import BackgroundExecutor
from engine.runs.comparison import Chart

AGENTS_TAB_INDEX, TASKS_TAB_INDEX, CLUSTERS_TAB_INDEX, PRIORS_TAB_INDEX = range(4)
NO_CLUSTERS_MESSAGE = "These results have no clusters yet. Run the study that clusters the tasks."
NO_PRIORS_MESSAGE = "These results have no prior profiles yet. Run the study that finds the priors."


class ReportList(QScrollArea):
    """A vertical list of titled reports."""

    def __init__(self, *chart_counts: int) -> None:
        """`chart_counts` holds the number of charts in each report."""
        super().__init__(widgetResizable=True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.sections: list[tuple[Panel, ReportView]] = []
        self.charts: list[Chart] = []
        self._placeholder_label = create_label(role="caption")
        self._placeholder_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._list_layout = create_vbox(self._placeholder_label, spacing=8)
        self.setWidget(QWidget())
        self.widget().setLayout(self._list_layout)  # type: ignore[union-attr]
        for chart_count in chart_counts:
            panel, view = Panel("", ""), ReportView(chart_count)
            panel.hide_caption()
            panel.body_layout.addWidget(view)
            self._list_layout.addWidget(panel, chart_count)
            self.sections.append((panel, view))
        if not any(chart_counts):
            # Only a chart can use spare height. The placeholder, while it is visible, takes nearly all of it.
            self._list_layout.setStretchFactor(self._placeholder_label, 100)
            self._list_layout.addStretch(1)

    def show_reports(self, reports: dict[str, StudyReport], placeholder_text: str) -> None:
        self._placeholder_label.setText(placeholder_text)
        self._placeholder_label.setHidden(bool(reports))
        self.charts = [chart for report in reports.values() for chart in report.charts]
        for section_index, (panel, _) in enumerate(self.sections):
            panel.setVisible(section_index < len(reports))
        for (panel, view), (title, report) in zip(self.sections, reports.items(), strict=False):
            panel.title_label.setText(title)
            view.show_report(report)
            view.result_table.fit_height()


class AgentComparisonPage(BaseStudyPage):
    def __init__(self, executor: BackgroundExecutor, show_digits_action: QAction, controller: StudyController) -> None:
        super().__init__(executor, show_digits_action, controller)
        self.tab_bar = create_tab_bar(["The agents", "Task by task", "Cluster validation", "Priors"])
        self.agent_report_list, self.cluster_report_list, self.task_table = (
            ReportList(2, 0, 0),
            ReportList(1, 0, 0, 0),
            SortableTable(),
        )
        self.prior_report_list = ReportList(0, 0, 0, 0)
        table_panel = Panel("Seed 0", SYMBOL_LEGEND_TEXT)
        table_panel.body_layout.addWidget(self.task_table, 1)
        self._stack = QStackedWidget()
        task_splitter = create_splitter(
            "arc/compare", Qt.Orientation.Horizontal, (table_panel, 68), (self.task_panel, 32)
        )
        for tab_page in (self.agent_report_list, task_splitter, self.cluster_report_list, self.prior_report_list):
            self._stack.addWidget(tab_page)
        body = QWidget()
        body.setLayout(create_vbox(create_hbox(self.tab_bar, None), (self._stack, 1)))
        self.set_body_widget(body)
        self.export_menu = ChartExportMenu(self, self._get_visible_charts)
        self.toolbar_widget.layout().insertWidget(2, self.export_menu.menu_button)  # type: ignore[union-attr]
        self.actions_by_menu["&File"] = [*self.export_menu.menu_actions]
        self.tab_bar.currentChanged.connect(self._stack.setCurrentIndex)
        self.tab_bar.currentChanged.connect(lambda: self.show_results(controller.results))
        self.task_table.row_selected.connect(
            lambda task: self.show_task(task, controller.results.find_solving_agent(task) if controller.results else "")
        )
        self.task_table.activated.connect(self.train_action.trigger)

    def show_results(self, results: ResultsViewModel | None) -> None:
        """Fill only the visible tab."""
        tab_index = self.tab_bar.currentIndex()
        if tab_index == AGENTS_TAB_INDEX:
            self.agent_report_list.show_reports(results.comparison_reports if results else {}, self.placeholder_text)
        elif tab_index == CLUSTERS_TAB_INDEX:
            placeholder_text = (
                NO_CLUSTERS_MESSAGE if results and not self.study_controller.is_clustering else self.placeholder_text
            )
            self.cluster_report_list.show_reports(results.validation_reports if results else {}, placeholder_text)
        elif tab_index == PRIORS_TAB_INDEX:
            is_pending = not results or self.study_controller.running_study_name == "arc-priors"
            placeholder_text = self.placeholder_text if is_pending else NO_PRIORS_MESSAGE
            self.prior_report_list.show_reports(results.prior_reports if results else {}, placeholder_text)
        else:
            tooltips, rows = (results.column_tooltips, results.table_rows) if results else ({}, [])
            self.task_table.show_rows(list(tooltips), rows, list(tooltips.values()))
            if not self.task_table.currentIndex().isValid():
                self.show_task(None, "")
                self.task_table.select_row("")
        self.train_action.setEnabled(tab_index == TASKS_TAB_INDEX and self.selected_task is not None)
        for action in self.export_menu.menu_actions:
            action.setEnabled(bool(self._get_visible_charts()))

    def _get_visible_charts(self) -> list[Chart]:
        report_list = self._stack.currentWidget()
        return (report_list if isinstance(report_list, ReportList) else self.agent_report_list).charts
