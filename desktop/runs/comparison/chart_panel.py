"""The selected runs on one plot."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QColor, QIcon, QPixmap
from PySide6.QtWidgets import QHeaderView, QSizePolicy, QTreeWidget, QTreeWidgetItem

from agents.catalogue import get_default_settings, get_run_note
from desktop.preferences import persist_control_state
from desktop.style.theme_manager import theme_manager
from desktop.widgets.base.factories import (
    Panel,
    create_combo_box,
    create_hbox,
    create_label,
    create_table_widget,
    format_tooltip,
)
from desktop.widgets.charts.band_chart import BandChart, build_legend_entries
from desktop.workers.executor import BackgroundExecutor, LatestTaskRunner
from engine.runs.comparison import AXIS_LABELS, Chart, RunComparison
from engine.runs.run_directory import RunDirectory
from engine.runs.statistics import SUMMARY_CAPTION, Estimate

CAPTION_TEXT = "Seeds of one setting become one curve in a 95% band, over the range that all of them cover."
# The first of these metrics that the runs have is plotted, unless they have the selected one.
DEFAULT_METRICS = "episode/return", "greedy/return", "dev/accuracy"
LEGEND_COLUMNS = {
    "Curve": "Runs that differ only in seed, and the settings in which they differ from the others.",
    "Final IQM [95%]": f"Each run's mean over the last tenth of its steps: {SUMMARY_CAPTION}.",
}
MIN_CHART_HEIGHT_PIXELS, SWATCH_PIXELS = 150, 12


class ComparisonChartPanel(Panel):
    def __init__(self, executor: BackgroundExecutor) -> None:
        self.metric_combo = create_combo_box(DEFAULT_METRICS[:1], "The metric to plot")
        self.x_axis_combo = create_combo_box(AXIS_LABELS, "The unit of the horizontal axis")
        super().__init__(
            "Comparison",
            CAPTION_TEXT,
            create_label("Show", "caption"),
            self.metric_combo,
            10,
            create_label("Over", "caption"),
            self.x_axis_combo,
        )
        self._chart_task_runner = LatestTaskRunner(executor)
        self.chart_view, self.legend_table = BandChart(), create_table_widget(LEGEND_COLUMNS)
        self.legend_table.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        # What differs between the curves is at the end of their labels.
        self.legend_table.setTextElideMode(Qt.TextElideMode.ElideLeft)
        header = self.legend_table.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for widget in (self.chart_view, self.legend_table):
            widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.chart_view.setMinimumHeight(MIN_CHART_HEIGHT_PIXELS)
        self.body_layout.addLayout(create_hbox((self.chart_view, 11), (self.legend_table, 9), spacing=10), 1)
        self._estimates: list[Estimate] = []
        self._runs: list[RunDirectory] = []
        self._comparison: RunComparison | None = None
        persist_control_state(self.x_axis_combo, "runs/axis")
        self.metric_combo.currentIndexChanged.connect(self._request_chart)
        self.x_axis_combo.currentIndexChanged.connect(self._request_chart)
        theme_manager.theme_changed.connect(self._show_legend)

    def show_runs(self, runs: list[RunDirectory]) -> None:
        self._runs, self._comparison = runs, None
        self._request_chart()

    def _request_chart(self) -> None:
        runs, cached_comparison = self._runs, self._comparison
        chart_arguments = self.metric_combo.currentText(), self.x_axis_combo.currentIndex()

        def build_chart() -> tuple[RunComparison, Chart, list[Estimate]]:
            comparison = cached_comparison or RunComparison(runs, get_default_settings, get_run_note)
            return (
                comparison,
                comparison.build_chart(*chart_arguments),
                comparison.estimate_final_values(chart_arguments[0]),
            )

        empty_comparison, on_built = RunComparison([]), partial(self._show_chart, chart_arguments[0])
        self._chart_task_runner.submit_task(
            build_chart,
            on_built,
            lambda: on_built((empty_comparison, empty_comparison.build_chart(*chart_arguments), [])),
        )

    def _show_chart(self, metric_name: str, result: tuple[RunComparison, Chart, list[Estimate]]) -> None:
        self._comparison, chart, self._estimates = result
        metric_names = sorted({metric_name, *self._comparison.metric_names})
        if metric_names != [self.metric_combo.itemText(index) for index in range(self.metric_combo.count())]:
            with QSignalBlocker(self.metric_combo):
                self.metric_combo.clear()
                self.metric_combo.addItems(metric_names)
                self.metric_combo.setCurrentText(metric_name)
        self.chart_view.show_chart(chart)
        if metric_name not in (names := self._comparison.metric_names):
            self.metric_combo.setCurrentText(next((name for name in DEFAULT_METRICS if name in names), metric_name))
        self._show_legend()

    def _show_legend(self) -> None:
        placeholder_text = (
            "No value of this metric has been saved yet." if self._runs else "Select a run to see its curve."
        )
        self.legend_table.clear()
        for (color, label), estimate in zip(build_legend_entries(self.chart_view.chart), self._estimates, strict=False):
            item = QTreeWidgetItem(self.legend_table, [label, estimate.format_text()])
            (swatch := QPixmap(SWATCH_PIXELS, SWATCH_PIXELS)).fill(QColor(color))
            item.setIcon(0, QIcon(swatch))
            item.setToolTip(0, format_tooltip(label))
        if not self._estimates:
            item = QTreeWidgetItem(self.legend_table, [placeholder_text])
            item.setForeground(0, QColor(theme_manager.theme.muted))
            item.setFirstColumnSpanned(True)
