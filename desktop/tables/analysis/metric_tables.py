"""The paper's metric tables for a gold analysis. Selecting a BLEU range or a function selects its questions."""

from collections.abc import Iterable

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from agents.studies.gold_comparison import BLEU_RANGES, GoldAnalysis
from desktop.style.theme_manager import theme_manager
from desktop.widgets.base.factories import Panel, create_table_widget, create_vbox

COVERAGE_COLUMN_TOOLTIPS = {
    "Models": "The number of models whose gold programs are used",
    "Total": "Questions with a gold program",
    "Eq": "The prediction is a gold program",
    "Neq": "The prediction is not a gold program",
    "Error": "The prediction gives the correct answer but is not a gold program",
}
FUNCTION_COLUMN_TOOLTIPS = {
    "Function": "",
    "F1": "How well predictions agree with the closest gold program on using it",
    "Count": "Its uses in those gold programs",
    "Bigram F1": "The same, where the function before it must agree too",
    "Bigrams": "Its uses after another function",
}
MAX_BAR_CHARACTERS = 10


def _create_metric_table(columns: dict[str, str]) -> QTreeWidget:
    widget = create_table_widget(columns)
    widget.setProperty("role", "dense")
    widget.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    widget.header().setStretchLastSection(False)
    widget.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
    return widget


def _set_rows(widget: QTreeWidget, rows: Iterable[Iterable[object]], fit_height: bool = True) -> None:
    widget.clear()
    for cells in rows:
        QTreeWidgetItem(widget, [f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells])
    if fit_height:
        widget.ensurePolished()
        visible_row_count = min(6, widget.topLevelItemCount())
        widget.setFixedHeight(widget.header().sizeHint().height() + visible_row_count * widget.sizeHintForRow(0) + 4)


def _format_bleu_range(bleu_range: tuple[int, int]) -> str:
    return str(bleu_range[0]) if bleu_range[0] == bleu_range[1] else f"{bleu_range[0]} to {bleu_range[1]}"


class MetricTables(QWidget):
    # Arguments: a title and the list of QuestionComparison.
    cases_selected = Signal(str, object)

    def __init__(self) -> None:
        super().__init__()
        self._analysis: GoldAnalysis | None = None
        self.coverage_table, self.function_table = (
            _create_metric_table(COVERAGE_COLUMN_TOOLTIPS),
            _create_metric_table(FUNCTION_COLUMN_TOOLTIPS),
        )
        self.bleu_band_table = _create_metric_table(
            {"BLEU": "100 for a program that is the same as a gold one", "Questions": "", "": ""}
        )
        self.coverage_table.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        self.coverage_table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._panels = (
            Panel("Gold programs", ""),
            Panel("Best-match BLEU", ""),
            Panel("Functions", "Click one to list its questions."),
        )
        for panel, widget in zip(
            self._panels, (self.coverage_table, self.bleu_band_table, self.function_table), strict=True
        ):
            panel.body_layout.addWidget(widget)
        self.setLayout(create_vbox(*self._panels[:2], (self._panels[2], 1), spacing=8))
        theme_manager.theme_changed.connect(self._update_bar_colors)
        self.bleu_band_table.itemSelectionChanged.connect(self._select_bleu_range)
        self.function_table.itemSelectionChanged.connect(self._select_function)

    def show_analysis(self, analysis: GoldAnalysis) -> None:
        self._analysis = analysis
        self._panels[0].caption_label.setText(f"Against {analysis.subject}, whose accuracy is {analysis.accuracy:.1%}.")
        self._panels[1].caption_label.setText(
            f"The mean is {analysis.mean_bleu:.1f}. Click a range to list its questions."
        )
        _set_rows(self.coverage_table, (row[: len(COVERAGE_COLUMN_TOOLTIPS)] for row in analysis.coverage_rows))
        counts = [len(analysis.filter_by_bleu_range(bleu_range)) for bleu_range in BLEU_RANGES]
        bars = ("▇" * -(-MAX_BAR_CHARACTERS * count // max(1, *counts)) for count in counts)
        _set_rows(self.bleu_band_table, zip(map(_format_bleu_range, BLEU_RANGES), counts, bars, strict=True))
        self._update_bar_colors()
        rows = (
            (
                score.function,
                f"{score.unigram_f1:.1f}",
                score.unigram_count,
                f"{score.bigram_f1:.1f}",
                score.bigram_count,
            )
            for score in analysis.function_scores
        )
        _set_rows(self.function_table, rows, fit_height=False)
        self.bleu_band_table.setCurrentIndex(self.bleu_band_table.model().index(0, 0))

    def _update_bar_colors(self) -> None:
        for row_index in range(self.bleu_band_table.topLevelItemCount()):
            if item := self.bleu_band_table.topLevelItem(row_index):
                item.setForeground(2, QColor(theme_manager.theme.accent))

    def _select_bleu_range(self) -> None:
        if self._analysis and (items := self.bleu_band_table.selectedItems()):
            bleu_range = BLEU_RANGES[self.bleu_band_table.indexOfTopLevelItem(items[0])]
            self.function_table.clearSelection()
            self.cases_selected.emit(
                f"BLEU {_format_bleu_range(bleu_range)}", self._analysis.filter_by_bleu_range(bleu_range)
            )

    def _select_function(self) -> None:
        if self._analysis and (items := self.function_table.selectedItems()):
            self.bleu_band_table.clearSelection()
            self.cases_selected.emit(
                f"Programs with {items[0].text(0)}", self._analysis.filter_by_function(items[0].text(0))
            )
