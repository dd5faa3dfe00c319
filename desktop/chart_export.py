"""Charts as PDF, PNG or SVG files. It needs no display, and may run on any thread."""

import io
import textwrap
from pathlib import Path
from threading import Lock

lazy from matplotlib import rc_context
lazy from matplotlib.figure import Figure
lazy from matplotlib.legend import Legend
lazy from matplotlib.lines import Line2D

from desktop.style.theme import LIGHT_THEME
from engine.runs.atomic_io import open_atomic
from engine.runs.comparison import Chart, merge_legends
from engine.runs.figure_options import FigureOptions, get_figure_format

DEFAULT_OPTIONS = FigureOptions()
DOTS_PER_INCH = 160
# Dollar signs in a name must not start math text. Publishers reject the default Type 3 fonts.
RC_PARAMETERS = {"text.parse_math": False, "pdf.fonttype": 42}
# The largest fraction of a figure of a fixed size that its legend takes, if a readable font allows.
MAX_LEGEND_HEIGHT_FRACTION, LEGEND_FONT_POINTS = 0.35, (10, 8, 6)
# matplotlib's parameters and font caches are process-wide.
_LOCK = Lock()


def get_default_size(charts: list[Chart]) -> tuple[float, float]:
    return max(7.5, 5.5 * len(charts)), 5


def save_figure(charts: list[Chart], path: Path, options: FigureOptions = DEFAULT_OPTIONS) -> None:
    contents = render_figure(charts, get_figure_format(path), options)
    with open_atomic(path) as file:
        file.write(contents)


def render_figure(charts: list[Chart], file_format: str, options: FigureOptions = DEFAULT_OPTIONS) -> bytes:
    with _LOCK, rc_context(RC_PARAMETERS):  # type: ignore[arg-type]
        figure = Figure(options.size_inches or get_default_size(charts), dpi=DOTS_PER_INCH, layout="constrained")
        if lines := _draw_charts(figure, charts, options):
            labels = [*options.legend_labels, *list(lines)[len(options.legend_labels) :]][: len(lines)]
            (_fit_legend if options.size_inches else _fit_figure)(figure, list(lines.values()), labels, len(charts))
        figure.savefig(buffer := io.BytesIO(), format=file_format)
    return buffer.getvalue()


def _draw_charts(figure: Figure, charts: list[Chart], options: FigureOptions) -> dict[str, Line2D]:
    """Return a line for each entry of the legend."""
    legends, lines = merge_legends(charts), {}
    for chart, axes in zip(charts, figure.subplots(1, len(charts), squeeze=False)[0], strict=True):
        for band in chart.bands:
            color = LIGHT_THEME.get_series_color(list(legends).index(band.label))
            axes.fill_between(band.x, band.low, band.high, color=color, alpha=0.15, linewidth=0)
            marker = "o" if len(band.x) == 1 else ""
            (lines[legends[band.label]],) = axes.plot(band.x, band.mean, color=color, linewidth=1.6, marker=marker)
        x_label = chart.x_label if options.x_label is None else options.x_label
        axes.set(title=chart.title, xlabel=x_label, ylabel=chart.y_label)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.2)
        axes.margins(x=0)
        axes.set_xlim(options.x_range[0] or 0, options.x_range[1])
    first_axes = figure.axes[0]
    first_axes.set_ylim(*options.y_range)
    if options.y_label is not None:
        first_axes.set_ylabel(options.y_label)
    if options.title is not None:
        first_axes.set_title(options.title) if len(charts) == 1 else figure.suptitle(options.title)
    return lines


def _add_legend(figure: Figure, lines: list[Line2D], labels: list[str], column_count: int, points: int) -> Legend:
    return figure.legend(lines, labels, loc="outside lower center", ncols=column_count, frameon=False, fontsize=points)


def _fit_figure(figure: Figure, lines: list[Line2D], labels: list[str], chart_count: int) -> None:
    """Add the legend, and enlarge the figure to hold it."""
    column_count = chart_count + 1 if all(len(label) < 40 for label in labels) else 1
    extent = _add_legend(figure, lines, labels, column_count, LEGEND_FONT_POINTS[0]).get_window_extent()
    width, height = figure.get_size_inches()
    figure.set_size_inches(max(width, extent.width / figure.dpi + 0.4), max(height, extent.height / figure.dpi + 4))


def _fit_legend(figure: Figure, lines: list[Line2D], labels: list[str], chart_count: int) -> None:
    """Add the legend with the largest font that fits the figure, in as many columns as fit."""
    for points in LEGEND_FONT_POINTS:
        # A character is about 0.6 of the font size wide, and an entry's line and padding take eight.
        line_length = int(figure.get_figwidth() * 72 / (0.6 * points))
        wrapped_labels = [textwrap.fill(label, line_length - 8) for label in labels]
        column_count = max(1, line_length // (max(map(len, labels)) + 8))
        legend = _add_legend(figure, lines, wrapped_labels, column_count, points)
        is_small = legend.get_window_extent().height <= MAX_LEGEND_HEIGHT_FRACTION * figure.bbox.height
        if is_small or points == LEGEND_FONT_POINTS[-1]:
            return
        legend.remove()
