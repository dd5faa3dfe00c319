"""One plot with a line for each member, up to the step that the boards show."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Qt

from desktop.side_by_side.board import MetricChoice
from desktop.side_by_side.members import select_points
from desktop.side_by_side.spec import MAX_BOARD_COUNT
from desktop.style.theme_manager import theme_manager
from desktop.widgets.base.factories import LayoutItem, Panel, create_combo_box
from desktop.widgets.charts.curves_panel import downsample_points, smooth_values
from desktop.widgets.charts.plot import MAX_INLINE_LENGTH, PlotLegend, ThemedPlot, create_line_pen
from engine.runs.metrics import STEP, VALUE, Curve

MAX_SCATTER_POINTS = 40
FIRST_LINE_WIDTH_FACTOR = 2.2


class Series(NamedTuple):
    label: str
    curves: Mapping[str, Curve]
    edit_steps: Sequence[int] = ()


class SharedChart(Panel):
    def __init__(self, *controls: LayoutItem) -> None:
        self.metric_combo = create_combo_box([], "What the plot shows")
        super().__init__("Learning curves", "", *controls, self.metric_combo)
        self._plot, self._legend = ThemedPlot(), PlotLegend()
        self.lines = [self._plot.add_line(antialias=True) for _ in range(MAX_BOARD_COUNT)]
        self._scatter_items = [pg.ScatterPlotItem(size=6, pen=None) for _ in self.lines]
        self._edit_markers = pg.VTickGroup(yrange=[0, 1])
        for item in (*self._scatter_items, self._edit_markers):
            self._plot.addItem(item, ignoreBounds=True)
        self._legend.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.body_layout.addWidget(self._plot, 1)
        self.body_layout.addWidget(self._legend)
        self._series: Sequence[Series] = ()
        self._choices: Mapping[str, MetricChoice] = {}
        self._origin_step = self._step = self._end_step = 0
        self.metric_combo.currentIndexChanged.connect(self._redraw_lines)
        self.enlarge_action.toggled.connect(self._redraw_lines)
        theme_manager.theme_changed.connect(self._apply_theme)
        self._apply_theme()

    def set_metric_choices(self, choices: Mapping[str, MetricChoice]) -> None:
        if choices != self._choices:
            self._choices = choices
            with QSignalBlocker(self.metric_combo):
                self.metric_combo.clear()
                self.metric_combo.addItems(list(choices))

    def show_series(self, series: Sequence[Series], origin_step: int, step: int, end_step: int) -> None:
        """The axis has 0 at `origin_step` and extends to `end_step`. The lines end at `step`."""
        self._series, self._origin_step, self._step, self._end_step = series, origin_step, step, end_step
        self._redraw_lines()

    def _redraw_lines(self) -> None:
        if not (choice := self._choices.get(self.metric_combo.currentText())):
            return
        origin, extents = self._origin_step, []
        for index, (line, scatter_item) in enumerate(zip(self.lines, self._scatter_items, strict=True)):
            is_used = index < len(self._series)
            points = select_points(
                self._series[index].curves if is_used else {}, choice.metric_name, origin, self._step
            )
            x, y = points[:, STEP] - origin, points[:, VALUE]
            y = y.cumsum() if choice.is_cumulative else smooth_values(y, choice.smoothing)
            scatter_item.setData(*((x, y) if len(x) <= MAX_SCATTER_POINTS else ([], [])))
            x, y = downsample_points(x, y, keep_extrema=False)
            if choice.is_cumulative and is_used:
                # A step function, from 0 at the origin to the current step.
                x, y = np.r_[0, x.repeat(2), self._step - origin], np.r_[0, y].repeat(2)
            line.setData(x, y)
            extents += [y.min(), y.max()] if len(y) else []
        low, high = min(extents, default=0.0), max(extents, default=1.0)
        self._plot.set_view_range(1.01 * (self._end_step - origin), low, high if high > low else low + 1)
        edit_positions = sorted({step - origin for each in self._series for step in each.edit_steps if step >= origin})
        if edit_positions != self._edit_markers.xvals:
            self._edit_markers.setXVals(edit_positions)
        self.caption_label.setText(choice.caption + " A dashed line marks each edit." * bool(edit_positions))
        # The boards' titles have the same colors, so a legend of several lines is shown only in the enlarged panel.
        is_inline = all(len(each.label) <= MAX_INLINE_LENGTH for each in self._series)
        self._legend.setVisible(is_inline or self.enlarge_action.isChecked())
        theme = theme_manager.theme
        self._legend.show_entries(
            [(theme.get_series_color(index), each.label) for index, each in enumerate(self._series)]
        )

    def _apply_theme(self) -> None:
        theme = theme_manager.theme
        for index, (line, scatter_item) in enumerate(zip(self.lines, self._scatter_items, strict=True)):
            pen = create_line_pen(theme.get_series_color(index))
            # The first line is wider, so that it stays visible where another coincides with it, as before a fork.
            pen.setWidthF(pen.widthF() * (1 if index else FIRST_LINE_WIDTH_FACTOR))
            line.setPen(pen)
            scatter_item.setBrush(pg.mkBrush(theme.get_series_color(index)))
        self._edit_markers.setPen(pg.mkPen(theme.user_subgoal, style=Qt.PenStyle.DashLine))
        self._redraw_lines()
