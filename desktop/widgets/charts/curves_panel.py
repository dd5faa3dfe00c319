"""A run's live curves: raw and smoothed values, with a marker at each edit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QFontMetrics, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QApplication, QWidget

from desktop.preferences import persist_control_state
from desktop.style.theme_manager import (
    bind_to_text_scale,
    scale_pixels,
    theme_manager,
)
from desktop.widgets.base.factories import (
    LayoutItem,
    Panel,
    create_combo_box,
    create_hbox,
    create_label,
    create_slider,
    create_vbox,
)
from desktop.widgets.base.row_fitter import mark_optional
from desktop.widgets.charts.plot import PlotLegend, ThemedPlot, create_line_pen, create_translucent_color, pad_range
from engine.runs.comparison import AXIS_LABELS
from engine.runs.edit_log import RecordedEdit
from engine.runs.metrics import STEP, VALUE, Curve

MAX_PLOTTED_POINTS = 150
MAX_LABELED_EDITS = 4
MIN_LEGEND_FONT_PIXELS = 10
MIN_LOG_SCALE_VALUE = 1e-8
CHART_BUILD_INTERVAL_MILLISECONDS, CHART_REDRAW_INTERVAL_MILLISECONDS = 40, 20
NO_EPISODES_MESSAGE = "No episode yet."


@dataclass(frozen=True)
class ChartSpec:
    title: str
    # Maps each metric name to its legend label.
    labels_by_metric: dict[str, str]
    is_logarithmic: bool = False
    # Shown until there is a point to draw.
    placeholder_text: str = ""
    # If true, the y axis always includes 0 and 1.
    is_fraction: bool = False
    # Integer values are never smoothed.
    is_integer: bool = False


@dataclass(frozen=True)
class CurveData:
    curves: Mapping[str, Curve]
    edits: tuple[RecordedEdit, ...]
    # The current step, episode and seconds.
    current_position: tuple[float, float, float]
    # For a fork, the curves of its parent run.
    parent_curves: Mapping[str, Curve] | None = None
    # If set, the x axis extends to this step and a cursor line marks `current_position`.
    end_step: int | None = None


def smooth_values(values: np.ndarray, smoothing: float) -> np.ndarray:
    """Return a trailing mean whose window is `smoothing / 5` of the values so far."""
    ends = np.arange(1, len(values) + 1)
    starts = ends - 1 - (smoothing * ends / 5).astype(int)
    sums = np.append(0, np.cumsum(values))
    return (sums[ends] - sums[starts]) / (ends - starts)


def downsample_points(x: np.ndarray, y: np.ndarray, keep_extrema: bool) -> tuple[np.ndarray, np.ndarray]:
    """Reduce to about MAX_PLOTTED_POINTS bins. With `keep_extrema`, each bin yields its minimum and maximum."""
    if len(x) <= MAX_PLOTTED_POINTS:
        return x, y
    starts = np.unique(np.append(np.searchsorted(x, np.linspace(x[0], x[-1], MAX_PLOTTED_POINTS)), len(x) - 1))
    if not keep_extrema:
        return x[starts], y[starts]
    return x[starts].repeat(2), np.column_stack(
        [np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)]
    ).ravel()


class _TwoLineLegend(PlotLegend):
    """Its font is reduced if the entries would not fit."""

    def __init__(self) -> None:
        super().__init__()
        self._entries: list[tuple[str, str]] = []
        bind_to_text_scale(self, lambda: self.setFixedHeight(2 * QFontMetrics(QApplication.font()).height()))
        self.setAlignment(Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignHCenter)

    def hasHeightForWidth(self) -> bool:
        """Return False, or every ancestor layout would lay out the text repeatedly whenever the page is shown."""
        return False

    def show_entries(self, entries: list[tuple[str, str]]) -> None:
        self._entries = entries
        super().show_entries(entries)
        html, font_size = self.text(), self.font().pixelSize()
        while font_size > MIN_LEGEND_FONT_PIXELS and self.heightForWidth(self.width()) > self.height():
            font_size -= 1
            self.setText(f"<span style='font-size:{font_size}px'>{html}</span>")

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.show_entries(self._entries)


class _ChartView(QWidget):
    def __init__(self, spec: ChartSpec, parent: QWidget) -> None:
        super().__init__(parent)
        self._spec = spec
        self.plot = plot = ThemedPlot(spec.is_logarithmic, spec.is_integer)
        self._raw_lines = {name: plot.add_line(antialias=False) for name in spec.labels_by_metric}
        self.parent_line = plot.add_line(antialias=True)
        self.smoothed_lines = {name: plot.add_line(antialias=True) for name in spec.labels_by_metric}
        # The first episodes are also drawn as points, since a single value draws no line.
        scatter_metrics = (
            spec.labels_by_metric
            if spec.is_integer or (len(spec.labels_by_metric) == 1 and not spec.is_logarithmic)
            else ()
        )
        self._scatter_items = {name: pg.ScatterPlotItem(size=5, pen=None) for name in scatter_metrics}
        self.edit_markers = pg.VTickGroup(yrange=[0, 1])
        self.cursor_line = pg.InfiniteLine(movable=False)
        self._edit_labels = [pg.TextItem(anchor=(1, 0)) for _ in range(0 if spec.is_logarithmic else MAX_LABELED_EDITS)]
        for item in (*self._scatter_items.values(), self.edit_markers, self.cursor_line, *self._edit_labels):
            plot.addItem(item, ignoreBounds=True)
        self._legend = _TwoLineLegend()
        title = create_label(spec.title, "strong")
        title.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setLayout(create_vbox(title, (plot, 1), self._legend, spacing=0))
        self._placeholder_label = create_label(spec.placeholder_text, "caption", word_wrap=True)
        self._placeholder_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        plot.setLayout(create_vbox(self._placeholder_label, margins=(scale_pixels(40), 0, 10, 40)))
        self._style_key: object = None

    def replace_spec(self, spec: ChartSpec) -> None:
        self._spec, self._style_key = spec, None

    def show_curves(self, curve_data: CurveData, axis: int, smoothing: float) -> None:
        shows_parent = curve_data.parent_curves is not None and len(self._spec.labels_by_metric) == 1
        self._apply_style(shows_parent)
        smoothing = 0 if self._spec.is_integer else smoothing
        extents, x_end = [], max(curve_data.current_position[axis], (curve_data.end_step or 0) * (axis == STEP))
        for name in self._spec.labels_by_metric:
            x, y = self._get_points(curve_data.curves, name, axis)
            self._raw_lines[name].setData(*downsample_points(x, y, keep_extrema=True))
            self.smoothed_lines[name].setData(*downsample_points(x, smooth_values(y, smoothing), keep_extrema=False))
            extents += [y.min(), y.max()] if len(y) else []
            x_end = max([x_end, *x[-1:]])
            if scatter_item := self._scatter_items.get(name):
                scatter_item.setVisible(is_sparse := len(x) <= 40)
                if is_sparse:
                    scatter_item.setData(x, y)
        x, y = self._get_points((curve_data.parent_curves or {}) if shows_parent else {}, name, axis)
        self.parent_line.setData(
            *downsample_points(x[x <= x_end], smooth_values(y, smoothing)[x <= x_end], keep_extrema=False)
        )
        extents += [y.min(), y.max()] if len(y) else []
        self._placeholder_label.setVisible(not extents)
        extents += [0.0, 1.0] * self._spec.is_fraction
        low, high = min(extents, default=0.0), max(extents, default=1.0)
        self._update_markers(curve_data, axis, x_end, *pad_range(low, high))
        self.plot.set_view_range(1.02 * x_end, low, high)

    def _get_points(self, curves: Mapping[str, Curve], name: str, axis: int) -> tuple[np.ndarray, np.ndarray]:
        points = curves[name].get_points() if name in curves else np.empty((0, 4))
        values = points[:, VALUE]
        if self._spec.is_logarithmic:
            values = np.log10(np.maximum(values, MIN_LOG_SCALE_VALUE))
        return points[:, axis], values

    def _update_markers(self, curve_data: CurveData, axis: int, x_end: float, low: float, high: float) -> None:
        edit_positions = [(edit.step, edit.episode, edit.seconds)[axis] for edit in curve_data.edits]
        if edit_positions != self.edit_markers.xvals:
            self.edit_markers.setXVals(edit_positions)
            self.edit_markers.update()
        self.cursor_line.setVisible(curve_data.end_step is not None)
        self.cursor_line.setPos(curve_data.current_position[axis])
        # Labels would cover the placeholder.
        has_placeholder = self._spec.placeholder_text and not self._placeholder_label.isHidden()
        newest_edits = () if has_placeholder else curve_data.edits[::-1]
        line_fraction = scale_pixels(13) / max(1.0, self.plot.getViewBox().height())
        for index, label in enumerate(self._edit_labels):
            height_fraction = 0.7 - max(0.15, line_fraction) * index
            label.setVisible(is_shown := index < len(newest_edits) and height_fraction > line_fraction / 2)
            if is_shown:
                position = edit_positions[-1 - index]
                label.setText(newest_edits[index].label)
                label.setAnchor((position > 0.4 * x_end, 0.5))
                label.setPos(position, low + (high - low) * height_fraction)

    def _apply_style(self, is_fork: bool) -> None:
        theme = theme_manager.theme
        if self._style_key == (theme, theme_manager.text_scale, is_fork):
            return
        self._style_key = theme, theme_manager.text_scale, is_fork
        entries = list(zip(theme.series_colors, self._spec.labels_by_metric.values(), strict=False))
        for color, name in zip(theme.series_colors, self._spec.labels_by_metric, strict=False):
            self._raw_lines[name].setPen(pg.mkPen(create_translucent_color(color, 0.35)))
            self.smoothed_lines[name].setPen(create_line_pen(color))
            if name in self._scatter_items:
                self._scatter_items[name].setBrush(pg.mkBrush(color))
        self.parent_line.setPen(create_line_pen(theme.series_colors[1]))
        self.edit_markers.setPen(pg.mkPen(theme.user_subgoal, style=Qt.PenStyle.DashLine))
        self.cursor_line.setPen(pg.mkPen(theme.text))
        font = self.font()
        font.setPixelSize(scale_pixels(10))
        for label in self._edit_labels:
            label.setColor(theme.user_subgoal)
            label.setFont(font)
        self._legend.show_entries(
            [(theme.series_colors[0], "this fork"), (theme.series_colors[1], "its parent")] if is_fork else entries
        )


class CurvesPanel(Panel):
    def __init__(self, name: str, chart_specs: list[ChartSpec], *extra_controls: LayoutItem) -> None:
        self.x_axis_combo = create_combo_box(AXIS_LABELS, "The unit of the horizontal axis")
        self.smoothing_slider = create_slider(10, 4, "From no smoothing to a mean over the last fifth of the run")
        self.smoothing_slider.setFixedWidth(70)
        controls = (
            *extra_controls,
            mark_optional(create_label("Smoothing", "caption")),
            self.smoothing_slider,
            10,
            mark_optional(create_label("Over", "caption")),
            self.x_axis_combo,
        )
        super().__init__(
            "Learning curves",
            "Faint lines are raw values, solid ones smoothed. A dashed line marks each edit.",
            *controls,
        )
        self.chart_specs = list(chart_specs)
        # Building a plot takes about 40 ms, so one is built per timer event.
        self._chart_views: list[_ChartView] = []
        self._chart_containers = [QWidget() for _ in chart_specs]
        self._hidden_indices: set[int] = set()
        self._build_timer = QTimer(self, singleShot=True, interval=CHART_BUILD_INTERVAL_MILLISECONDS)
        self._build_timer.timeout.connect(self.build_next_chart)
        self._queued_indices: list[int] = []
        self._redraw_timer = QTimer(self, singleShot=True, interval=CHART_REDRAW_INTERVAL_MILLISECONDS)
        self._redraw_timer.timeout.connect(self._redraw_queued_chart)
        self.body_layout.addLayout(create_hbox(*((container, 1) for container in self._chart_containers), spacing=0), 1)
        self.body_layout.setContentsMargins(12, 8, 12, 4)
        self._curve_data = CurveData({}, (), (0, 0, 0))
        persist_control_state(self.x_axis_combo, f"{name}/axis")
        persist_control_state(self.smoothing_slider, f"{name}/smoothing")
        for signal in (
            self.x_axis_combo.currentIndexChanged,
            self.smoothing_slider.valueChanged,
            theme_manager.theme_changed,
        ):
            signal.connect(self._redraw_charts)

    @property
    def chart_views(self) -> list[_ChartView]:
        while len(self._chart_views) < len(self.chart_specs):
            self.build_next_chart()
        return self._chart_views

    def showEvent(self, event: QShowEvent) -> None:
        self._build_timer.start()

    def show_curves(self, curve_data: CurveData, chart_index: int | None = None) -> None:
        """With `chart_index`, redraw only that chart, so that the caller can spread the cost over several frames."""
        self._curve_data = curve_data
        smoothing = self.smoothing_slider.value() / self.smoothing_slider.maximum()
        for index, chart_view in enumerate(self._chart_views):
            if chart_index in (None, index) and index not in self._hidden_indices:
                chart_view.show_curves(curve_data, self.x_axis_combo.currentIndex(), smoothing)

    def queue_curves(self, curve_data: CurveData) -> None:
        """Redraw one chart after another, in separate frames."""
        self._curve_data = curve_data
        self._queued_indices += [index for index in range(len(self.chart_specs)) if index not in self._queued_indices]
        if not self._redraw_timer.isActive():
            self._redraw_timer.start()

    def set_chart_visible(self, index: int, is_visible: bool) -> None:
        if is_visible == (index in self._hidden_indices):
            self._hidden_indices ^= {index}
            self._chart_containers[index].setVisible(is_visible)
            self.show_curves(self._curve_data, index)

    def set_legend_label(self, index: int, metric_name: str, label: str) -> None:
        spec = self.chart_specs[index]
        self.chart_specs[index] = spec = replace(spec, labels_by_metric=spec.labels_by_metric | {metric_name: label})
        for chart_view in self._chart_views[index : index + 1]:
            chart_view.replace_spec(spec)

    def build_next_chart(self) -> bool:
        """Build the next chart view. Return False if all have been built."""
        if (index := len(self._chart_views)) == len(self.chart_specs):
            return False
        container = self._chart_containers[index]
        self._chart_views.append(_ChartView(self.chart_specs[index], container))
        container.setLayout(create_vbox(self._chart_views[-1]))
        self.show_curves(self._curve_data, index)
        if self.isVisible():
            self._build_timer.start()
        return True

    def _redraw_queued_chart(self) -> None:
        self.show_curves(self._curve_data, self._queued_indices.pop(0))
        if self._queued_indices:
            self._redraw_timer.start()

    def _redraw_charts(self) -> None:
        self.show_curves(self._curve_data)
