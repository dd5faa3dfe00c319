"""A row of color scales, one for each overlay of a view."""

from collections.abc import Sequence

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QLinearGradient, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from desktop.style.color_scale import ColorScale
from desktop.style.theme_manager import bind_to_text_scale, scale_pixels, theme_manager

ROW_HEIGHT_PIXELS, MAX_BAR_WIDTH_PIXELS, MIN_BAR_WIDTH_PIXELS, GAP_PIXELS = 16, 90, 12, 5


class ColorScaleRow(QWidget):
    """Painted in one pass, since its labels change many times per second."""

    def __init__(self) -> None:
        super().__init__()
        self.scales: Sequence[ColorScale] = ()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        bind_to_text_scale(self, lambda: self.setFixedHeight(scale_pixels(ROW_HEIGHT_PIXELS)))

    def show_scales(self, scales: Sequence[ColorScale]) -> None:
        if scales != self.scales:
            self.scales = scales
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, gap, height = theme_manager.theme, scale_pixels(GAP_PIXELS), self.height()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.panel))
            font = painter.font()
            font.setPixelSize(scale_pixels(11))
            painter.setFont(font)
            labels = [(f"{scale.title}  {scale.low_label}", scale.high_label) for scale in self.scales]
            widths = [[painter.fontMetrics().horizontalAdvance(text) for text in pair] for pair in labels]
            used_width = sum(map(sum, widths)) + gap * (5 * len(labels) - 3)
            bar_width = (self.width() - used_width) // max(1, len(labels))
            bar_width = max(MIN_BAR_WIDTH_PIXELS, min(bar_width, scale_pixels(MAX_BAR_WIDTH_PIXELS)))
            left = max(0, (self.width() - used_width - bar_width * len(labels)) // 2)
            for scale, (low_text, high_text), (low_width, high_width) in zip(self.scales, labels, widths, strict=True):
                bar_rect = QRect(left + low_width + gap, height // 5, bar_width, 3 * height // 5)
                gradient = QLinearGradient(bar_rect.topLeft(), bar_rect.topRight())
                for index, color in enumerate(scale.colors):
                    gradient.setColorAt(index / (len(scale.colors) - 1), QColor(color))
                painter.setPen(QColor(theme.border))
                painter.setBrush(gradient)
                painter.drawRect(bar_rect)
                painter.setPen(QColor(theme.muted))
                for text, text_left in ((low_text, left), (high_text, bar_rect.right() + gap)):
                    painter.drawText(QRect(text_left, 0, self.width(), height), Qt.AlignmentFlag.AlignVCenter, text)
                left = bar_rect.right() + high_width + 4 * gap
