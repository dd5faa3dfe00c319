"""A pyqtgraph plot in the current theme, and a legend for it."""

from html import escape

import pyqtgraph as pg
from PySide6.QtCore import QCoreApplication, QEvent, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QGuiApplication, QPen
from PySide6.QtWidgets import QLabel

from desktop.style.theme_manager import (
    scale_pixels,
    theme_manager,
)
from engine.runs.display_names import ELLIPSIS

# A legend with a longer entry has one entry a line, and wraps it.
MAX_INLINE_LENGTH = 48
ZERO_WIDTH_SPACE = "\u200b"


def format_compact_number(value: float) -> str:
    for magnitude, suffix in ((1e6, "M"), (1e3, "k")):
        if abs(value) >= magnitude:
            return f"{value / magnitude:g}{suffix}"
    return f"{round(value, 9):g}"


def pad_range(low: float, high: float) -> tuple[float, float]:
    """Return the range of a y axis for values from `low` to `high`. It is never empty."""
    margin = 0.06 * (high - low) or 0.05 * max(1.0, abs(high))
    return low - margin, high + margin


def create_translucent_color(color: str, alpha: float) -> QColor:
    translucent = QColor(color)
    translucent.setAlphaF(alpha)
    return translucent


def create_line_pen(color: str) -> QPen:
    """The width is in device pixels. Caps are flat, since lines are drawn per segment and caps would overlap."""
    width = 1.8 * theme_manager.text_scale * QGuiApplication.primaryScreen().devicePixelRatio()
    pen: QPen = pg.mkPen(color, width=width)
    pen.setCapStyle(Qt.PenCapStyle.FlatCap)
    return pen


class _CompactAxis(pg.AxisItem):
    """An axis with one level of short tick labels, which is much faster to draw than the default."""

    def boundingRect(self) -> QRectF:
        """A tick label outside it is not drawn, and with a grid it would end at the top and bottom of the view."""
        margin = scale_pixels(8) * (self.orientation == "left")
        rect: QRectF = super().boundingRect()
        return rect.adjusted(0, -margin, 0, margin)

    def tickValues(self, low: float, high: float, pixels: float) -> list[tuple[float, list[float]]]:
        span, max_tick_count = (
            abs(high - low) or 1.0,
            max(
                min(2.5, pixels / scale_pixels(16)),
                1.0,
                pixels / scale_pixels(56 if self.orientation == "bottom" else 30),
            ),
        )
        spacing = next(
            step * 10.0**power
            for power in range(-9, 12)
            for step in (1, 2, 5)
            if step * 10.0**power >= span / max_tick_count
        )
        spacing = max(spacing, 1.0) if self.is_logarithmic or self.is_integer else spacing
        first_index, last_index = -int(-min(low, high) // spacing), int(max(low, high) // spacing)
        return [(spacing, [index * spacing for index in range(first_index, last_index + 1)])]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [
            (f"1e{value:.0f}" if value else "1") if self.is_logarithmic else format_compact_number(value)
            for value in values
        ]

    is_logarithmic = is_integer = False


class ThemedPlot(pg.PlotWidget):
    """If `is_logarithmic`, y values must be passed as log10. If `is_integer`, the y axis has only integer ticks."""

    def __init__(self, is_logarithmic: bool = False, is_integer: bool = False) -> None:
        axes = {side: _CompactAxis(side) for side in ("left", "bottom")}
        axes["left"].is_logarithmic, axes["left"].is_integer = is_logarithmic, is_integer
        super().__init__(axisItems=axes, enableMenu=False)
        self.setMinimumSize(130, 80)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.hideButtons()
        self.setMouseEnabled(False, False)
        self.disableAutoRange()
        self.showGrid(y=True, alpha=0.18)
        self._apply_theme()
        theme_manager.theme_changed.connect(self._apply_theme)

    def set_view_range(self, x_end: float, low: float, high: float) -> None:
        """Call after changing the items, so that one repaint in this frame shows both."""
        self.setRange(xRange=(0, x_end or 1), yRange=pad_range(low, high), padding=0)
        # pyqtgraph would apply the range while painting, which causes a second repaint.
        self.scene().prepareForPaint()
        QCoreApplication.sendPostedEvents(self.scene(), QEvent.Type.MetaCall)

    def add_line(self, antialias: bool) -> pg.PlotCurveItem:
        line = pg.PlotCurveItem(antialias=antialias, skipFiniteCheck=True)
        # Without this, a wide antialiased pen takes a second to draw.
        line.setSegmentedLineMode("on" if antialias else "off")
        self.addItem(line)
        return line

    def _apply_theme(self) -> None:
        self.setBackground(theme_manager.theme.panel)
        font = QFont(self.font())
        font.setPixelSize(scale_pixels(11))
        self.getAxis("left").setWidth(scale_pixels(38))
        self.getAxis("bottom").setHeight(scale_pixels(20))
        self.plotItem.layout.setContentsMargins(0, scale_pixels(8), scale_pixels(14), 0)
        for side in ("left", "bottom"):
            self.getAxis(side).setStyle(tickFont=font, tickLength=0, tickTextOffset=4, hideOverlappingLabels=False)
            self.getAxis(side).setPen(theme_manager.theme.border)
            self.getAxis(side).setTickPen(theme_manager.theme.muted)
            self.getAxis(side).setTextPen(theme_manager.theme.muted)


class PlotLegend(QLabel):
    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.setProperty("role", "caption")

    def show_entries(self, entries: list[tuple[str, str]]) -> None:
        """Show (color, name) pairs. Names are HTML-escaped."""
        is_inline = all(len(name) <= MAX_INLINE_LENGTH for _, name in entries)
        html_entries = []
        for color, name in entries:
            text = escape(name).replace(*((" ", "&nbsp;") if is_inline else (ELLIPSIS, ELLIPSIS + ZERO_WIDTH_SPACE)))
            html_entries.append(f"<span style='color:{color}'>●</span>&nbsp;{text}")
        self.setText(("&nbsp; " if is_inline else "<br>").join(html_entries))
