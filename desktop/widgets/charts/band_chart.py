"""A chart of several runs or settings: a line for each, in its confidence band."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGraphicsPathItem, QWidget

from desktop.style.theme_manager import theme_manager
from desktop.widgets.base.factories import create_label, create_vbox
from desktop.widgets.charts.plot import ThemedPlot, create_line_pen, create_translucent_color
from engine.runs.comparison import Chart, merge_legends


def build_legend_entries(*charts: Chart) -> list[tuple[str, str]]:
    return [
        (theme_manager.theme.get_series_color(index), text) for index, text in enumerate(merge_legends(charts).values())
    ]


class BandChart(QWidget):
    def __init__(self, show_title: bool = True) -> None:
        super().__init__()
        self.chart = Chart("", "", "", [])
        self._plot = ThemedPlot()
        self._title_label, self._x_label = create_label(role="strong"), create_label(role="caption")
        for text in (self._title_label, self._x_label):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setLayout(create_vbox(self._title_label, (self._plot, 1), self._x_label, spacing=0))
        self._title_label.setHidden(not show_title)
        # Items are reused, since a discarded plot item could be garbage-collected on another thread.
        self._band_items: list[tuple[QGraphicsPathItem, pg.PlotCurveItem]] = []
        # A curve of one point has no line to draw.
        self._scatter_item = pg.ScatterPlotItem(size=7, pen=None)
        self._plot.addItem(self._scatter_item, ignoreBounds=True)
        self._legend_labels: list[str] = []
        theme_manager.theme_changed.connect(self._redraw_chart)

    def show_chart(self, chart: Chart, legend_charts: Sequence[Chart] = ()) -> None:
        """`legend_charts` are all those that share its legend, and so its colors."""
        self.chart, self._legend_labels = chart, list(merge_legends([*legend_charts, chart]))
        self._redraw_chart()

    def _redraw_chart(self) -> None:
        chart, bands = self.chart, self.chart.bands
        self._title_label.setText(f"{chart.title}: {chart.y_label}" if chart.title else chart.y_label.capitalize())
        self._x_label.setText(chart.x_label)
        while len(self._band_items) < len(bands):
            area = QGraphicsPathItem()
            area.setPen(pg.mkPen(None))
            area.setZValue(-1)
            self._plot.addItem(area, ignoreBounds=True)
            self._band_items.append((area, self._plot.add_line(antialias=True)))
        for index, items in enumerate(self._band_items):
            for item in items:
                item.setVisible(index < len(bands))
        single_points = []
        for band, (area, line) in zip(bands, self._band_items, strict=False):
            color = theme_manager.theme.get_series_color(self._legend_labels.index(band.label))
            area.setPath(pg.arrayToQPath(np.array(band.x + band.x[::-1]), np.array(band.low + band.high[::-1])))
            area.setBrush(create_translucent_color(color, 0.16))
            line.setData(np.array(band.x), np.array(band.mean), pen=create_line_pen(color))
            if len(band.x) == 1:
                single_points.append({"pos": (band.x[0], band.mean[0]), "brush": pg.mkBrush(color)})
        self._scatter_item.setData(single_points)
        self._plot.set_view_range(
            max((band.x[-1] for band in bands), default=1) * (1.02 if single_points else 1), *chart.y_range
        )
