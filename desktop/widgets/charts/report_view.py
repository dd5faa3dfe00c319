"""A study's report: its charts, their legend, its table, and its caption."""

from PySide6.QtWidgets import QSizePolicy, QWidget

from agents.studies.report import StudyReport
from desktop.style.theme_manager import theme_manager
from desktop.widgets.base.factories import create_hbox, create_label, create_vbox
from desktop.widgets.base.sortable_table import SortableTable
from desktop.widgets.charts.band_chart import BandChart, build_legend_entries
from desktop.widgets.charts.plot import PlotLegend

MIN_CHART_HEIGHT_PIXELS = 230


class ReportView(QWidget):
    def __init__(self, chart_count: int = 0) -> None:
        """`chart_count`, if known in advance, lets `build_next_chart` build the charts before a report is shown."""
        super().__init__()
        self.report = StudyReport("", [], [], [])
        self.result_table = SortableTable()
        self.caption_label = create_label(role="caption", word_wrap=True)
        self._legend = PlotLegend()
        self.result_table.setSelectionMode(self.result_table.SelectionMode.NoSelection)
        self._chart_views: list[BandChart] = []
        self._chart_layout = create_hbox()
        self.setLayout(create_vbox(self.caption_label, (self._chart_layout, 1), self._legend, (self.result_table, 1)))
        self._chart_count = chart_count
        theme_manager.theme_changed.connect(self._show_legend)

    def show_report(self, report: StudyReport) -> None:
        self.report = report
        self.caption_label.setText(report.caption)
        self._chart_count = len(report.charts)
        while self.build_next_chart():
            pass
        for index, view in enumerate(self._chart_views):
            view.setVisible(index < len(report.charts))
        for view, chart in zip(self._chart_views, report.charts, strict=False):
            view.show_chart(chart, report.charts)
        self.result_table.show_rows(report.columns, report.rows)
        self._show_legend()

    def build_next_chart(self) -> bool:
        """Build one chart view, which is slow. Return False if all have been built."""
        if is_incomplete := len(self._chart_views) < self._chart_count:
            self._chart_views.append(view := BandChart())
            view.setMinimumHeight(MIN_CHART_HEIGHT_PIXELS)
            # A plot's size hint is much larger, and would push the table out of a scrollable page.
            view.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
            self._chart_layout.addWidget(view, 1)
        return is_incomplete

    def _show_legend(self) -> None:
        self._legend.setVisible(bool(self.report.charts))
        self._legend.show_entries(build_legend_entries(*self.report.charts))
