"""A label for a sentence of any length."""

from PySide6.QtCore import QEvent, Qt

from desktop.widgets.base.factories import ElidedLabel

VERTICAL_PADDING_PIXELS = 12
WRAP_FLAGS = Qt.TextFlag.TextWordWrap


class DescriptionLabel(ElidedLabel):
    """Wraps to `line_count` lines. Its height is fixed, so that the grids beside it do not move."""

    def __init__(self, line_count: int) -> None:
        self._line_count = line_count
        super().__init__(role="reason")
        self.setWordWrap(True)
        self._update_height()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.FontChange:
            self._update_height()

    def _measure_text_height(self) -> int:
        return self.fontMetrics().size(0, "\n".join("X" * self._line_count)).height()

    def _update_height(self) -> None:
        self.setFixedHeight(self._measure_text_height() + VERTICAL_PADDING_PIXELS)

    def _elide_text(self) -> str:
        metrics, rect = self.fontMetrics(), self.contentsRect().adjusted(0, 0, -8, 0)
        text = metrics.elidedText(self.full_text, Qt.TextElideMode.ElideRight, self._line_count * rect.width())
        while " " in text and metrics.boundingRect(rect, WRAP_FLAGS, text).height() > self._measure_text_height():
            text = text.rpartition(" ")[0] + "…"
        return text
