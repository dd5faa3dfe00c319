"""A program's steps with their explanations. The current row is the trace position: 0 is the start."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QResizeEvent
from PySide6.QtWidgets import QListWidget, QStyledItemDelegate, QStyleOptionViewItem

from desktop.style.theme_manager import create_code_font, scale_pixels, theme_manager
from desktop.tables.program.syntax_highlighter import colorize_tokens
from desktop.tables.state.trace import ProgramTrace

TEXT_INDENT_PIXELS, MARGIN_PIXELS, CODE_HEIGHT_PIXELS, BADGE_SIZE_PIXELS = 40, 6, 19, 22
WORD_WRAP, ALIGN_VERTICAL_CENTER = Qt.TextFlag.TextWordWrap, Qt.AlignmentFlag.AlignVCenter


class StepList(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        self.trace: ProgramTrace | None = None
        self.setItemDelegate(_StepDelegate(self))
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.currentRowChanged.connect(lambda: self.viewport().update())

    def show_trace(self, trace: ProgramTrace | None, position: int = 0) -> None:
        self.clear()
        self.trace = trace
        self.addItems(trace.explanations if trace else [])
        self.setCurrentRow(position)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Lay out the rows again, since their heights depend on the width, and keep the current one in view."""
        super().resizeEvent(event)
        self.doItemsLayout()
        self.scrollTo(self.currentIndex())


class _StepDelegate(QStyledItemDelegate):
    def __init__(self, step_list: StepList) -> None:
        super().__init__(step_list)
        self._step_list = step_list

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        # The scroll bar's width is always reserved: it appears only after the heights are known.
        width = self._step_list.maximumViewportSize().width() - self._step_list.verticalScrollBar().sizeHint().width()
        text_rect = QRect(0, 0, width - scale_pixels(TEXT_INDENT_PIXELS) - MARGIN_PIXELS, 0)
        text_height = self._step_list.fontMetrics().boundingRect(text_rect, WORD_WRAP, index.data()).height()
        return QSize(
            0,
            max(scale_pixels(BADGE_SIZE_PIXELS), text_height + scale_pixels(CODE_HEIGHT_PIXELS) * bool(index.row()))
            + 2 * MARGIN_PIXELS,
        )

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        trace, row_index, position = self._step_list.trace, index.row(), self._step_list.currentRow()
        assert trace
        theme, step, item_rect, is_current = (
            theme_manager.theme,
            trace.get_step_at(row_index),
            option.rect,
            row_index == position,
        )
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        if is_current:
            painter.setBrush(QColor(theme.accent_soft))
            painter.drawRoundedRect(item_rect, 7, 7)
        painter.setOpacity(0.6 if row_index > position else 1.0)
        is_emptying_step = step is not None and step is trace.emptying_step
        badge_rect = QRect(
            item_rect.left() + 8,
            item_rect.top() + MARGIN_PIXELS,
            scale_pixels(BADGE_SIZE_PIXELS),
            scale_pixels(BADGE_SIZE_PIXELS),
        )
        painter.setBrush(QColor(theme.bad if is_emptying_step else theme.accent if is_current else theme.border))
        painter.drawEllipse(badge_rect)
        painter.setPen(QColor(theme.on_accent if is_current or is_emptying_step else theme.text))
        painter.drawText(badge_rect, Qt.AlignmentFlag.AlignCenter, str(row_index))
        body_rect = item_rect.adjusted(scale_pixels(TEXT_INDENT_PIXELS), MARGIN_PIXELS, -MARGIN_PIXELS, -MARGIN_PIXELS)
        painter.setPen(QColor(theme.bad if is_emptying_step else theme.text))
        painter.drawText(
            body_rect.adjusted(0, 0, 0, -scale_pixels(CODE_HEIGHT_PIXELS) * bool(step)),
            WORD_WRAP | ALIGN_VERTICAL_CENTER,
            index.data(),
        )
        if step:
            code_rect = body_rect.adjusted(0, body_rect.height() - scale_pixels(CODE_HEIGHT_PIXELS) + 2, 0, 0)
            painter.setFont(font := create_code_font(12))
            metrics, code = QFontMetrics(font), f"{step.variable} = {' '.join(step.text[:500].split())}"
            for token_text, color in colorize_tokens(
                metrics.elidedText(code, Qt.TextElideMode.ElideRight, code_rect.width() - 4)
            ):
                painter.setPen(color)
                painter.drawText(code_rect, ALIGN_VERTICAL_CENTER, token_text)
                code_rect.setLeft(code_rect.left() + metrics.horizontalAdvance(token_text))
        painter.restore()
