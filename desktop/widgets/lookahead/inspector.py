"""The views beside the tree: a node's score components, and the generated frame next to the observed one."""

import numpy as np
from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from agents.lookahead_tree import LookaheadNode
from desktop.style.theme_manager import (
    scale_pixels,
    set_scaled_height,
    set_scaled_width,
    theme_manager,
)
from desktop.widgets.base.canvas import array_to_qimage
from desktop.widgets.base.factories import format_tooltip
from desktop.widgets.lookahead.state_images import draw_state_number, is_one_hot
from engine.pluralization import format_count

LINE_HEIGHT_PIXELS = 19
SCORE_VIEW_HEIGHT_PIXELS = 9 * LINE_HEIGHT_PIXELS + 6
ALIGN_LEFT, ALIGN_RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight


class _PaintedView(QWidget):
    """Painted in one pass, since labels that change many times per second would trigger constant relayouts."""

    def __init__(self, tooltip: str) -> None:
        super().__init__(toolTip=format_tooltip(tooltip))
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        theme_manager.theme_changed.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme_manager.theme.panel))
            self.paint_contents(painter)

    def paint_contents(self, painter: QPainter) -> None:
        raise NotImplementedError

    def draw_text(self, painter: QPainter, rect: QRect, flags: int, text: str, color: str, bold: bool = False) -> None:
        font = painter.font()
        font.setPixelSize(scale_pixels(12))
        font.setBold(bold)
        painter.setFont(font)
        painter.setPen(QColor(color))
        painter.drawText(rect, flags, text)


class FrameComparisonView(_PaintedView):
    def __init__(self) -> None:
        super().__init__("The frame that the generator predicted for the last move, and the observed frame.")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.setMinimumHeight(2 * scale_pixels(LINE_HEIGHT_PIXELS) + 40)
        self.frames: tuple[np.ndarray, ...] = ()

    def show_frames(self, frames: tuple[np.ndarray, ...]) -> None:
        """`frames` holds the imagined frame, then the real one."""
        self.frames = frames
        self.update()

    def paint_contents(self, painter: QPainter) -> None:
        theme, half_width = theme_manager.theme, self.width() // 2
        self.draw_text(
            painter,
            QRect(0, 0, self.width(), scale_pixels(LINE_HEIGHT_PIXELS)),
            ALIGN_LEFT,
            "Last move",
            theme.text,
            bold=True,
        )
        if len(self.frames) < 2:
            self.draw_text(
                painter,
                QRect(0, scale_pixels(LINE_HEIGHT_PIXELS), self.width(), scale_pixels(LINE_HEIGHT_PIXELS)),
                ALIGN_LEFT,
                "Nothing imagined yet.",
                theme.muted,
            )
            return
        mismatched_cells = np.argwhere((self.frames[0] != self.frames[1]).any(2))
        is_discrete = is_one_hot(self.frames[1])
        error_text = "another state" if is_discrete else f"{format_count(len(mismatched_cells), 'cell')} wrong"
        result_text = error_text if len(mismatched_cells) else "as imagined"
        self.draw_text(
            painter,
            QRect(0, 0, self.width(), scale_pixels(LINE_HEIGHT_PIXELS)),
            ALIGN_RIGHT,
            result_text,
            theme.bad if len(mismatched_cells) else theme.good,
        )
        rows, columns = (1, 1) if is_discrete else self.frames[0].shape[:2]
        cell_size = min((half_width - 4) / columns, (self.height() - 2 * scale_pixels(LINE_HEIGHT_PIXELS)) / rows)
        for index, (frame, name) in enumerate(zip(self.frames, ("imagined", "real"), strict=True)):
            rect = QRectF(
                index * half_width + (half_width - columns * cell_size) / 2,
                scale_pixels(LINE_HEIGHT_PIXELS),
                columns * cell_size,
                rows * cell_size,
            )
            if is_discrete:
                draw_state_number(painter, rect, frame)
            else:
                painter.drawImage(rect, array_to_qimage(frame))
            caption = QRect(index * half_width, round(rect.bottom()), half_width, scale_pixels(LINE_HEIGHT_PIXELS))
            self.draw_text(painter, caption, Qt.AlignmentFlag.AlignCenter, name, theme.muted)
            painter.setPen(QPen(QColor(theme.bad), 1.5))
            for row, column in mismatched_cells[:50].tolist() if index == 0 and not is_discrete else ():
                painter.drawRect(
                    QRectF(
                        rect.x() + column * cell_size - 1, rect.y() + row * cell_size - 1, cell_size + 2, cell_size + 2
                    )
                )


class NodeScoreView(_PaintedView):
    def __init__(self) -> None:
        super().__init__(
            "A node's score is the predicted rewards and subgoal bonuses on the path to it, plus the value of what "
            "follows: the Q-network's value of its frame or, in a search, the rest of its branch."
        )
        set_scaled_height(self, SCORE_VIEW_HEIGHT_PIXELS)
        self.heading_text = self.note_text = ""
        # (name, value) pairs. A separator line precedes the last `_total_row_count` of them.
        self.score_rows: list[tuple[str, str]] = []
        self._total_row_count = 0

    def show_node(self, node: LookaheadNode, heading: str, value_name: str = "Q of this frame") -> None:
        """`value_name` labels the node's `q_value`."""
        q_text = "none" if node.q_value is None else f"{node.q_value:+.3f}"
        component_rows = [
            ("Predicted reward", f"{node.reward:+.3f}"),
            ("Subgoal bonus", f"{node.bonus:+.3f}"),
            (value_name, q_text),
        ]
        total_rows = [
            ("Score", f"{node.score:+.3f}"),
            ("Best in subtree", "none" if node.best_score is None else f"{node.best_score:+.3f}"),
        ]
        replay_note = "From replay. " if node.is_from_replay else ""
        folded_note = f" {format_count(node.folded_count, 'node')} folded." if node.folded_count else ""
        note = replay_note + node.description + folded_note
        self.show_rows(heading, component_rows + total_rows, note, total_row_count=2)

    def show_rows(
        self, heading: str, score_rows: list[tuple[str, str]], note: str = "", total_row_count: int = 0
    ) -> None:
        self.heading_text, self.score_rows, self.note_text, self._total_row_count = (
            heading,
            score_rows,
            note,
            total_row_count,
        )
        self.update()

    def paint_contents(self, painter: QPainter) -> None:
        theme, width = theme_manager.theme, self.width()
        self.draw_text(
            painter,
            QRect(0, 0, width, scale_pixels(LINE_HEIGHT_PIXELS)),
            ALIGN_LEFT,
            self.heading_text,
            theme.text,
            bold=True,
        )
        first_total_index = len(self.score_rows) - self._total_row_count
        for index, (name, value_text) in enumerate(self.score_rows):
            rect = QRect(
                0,
                (index + 1) * scale_pixels(LINE_HEIGHT_PIXELS) + 3 * (index >= first_total_index),
                width,
                scale_pixels(LINE_HEIGHT_PIXELS),
            )
            is_first_total = index == first_total_index
            if is_first_total:
                painter.fillRect(0, rect.y() - 4, width, 1, QColor(theme.border))
            self.draw_text(
                painter, rect, ALIGN_LEFT, name, theme.text if is_first_total else theme.muted, is_first_total
            )
            self.draw_text(painter, rect, ALIGN_RIGHT, value_text, theme.text, is_first_total)
        note_rect = QRect(
            0,
            (len(self.score_rows) + 1) * scale_pixels(LINE_HEIGHT_PIXELS) + 6,
            width,
            3 * scale_pixels(LINE_HEIGHT_PIXELS),
        )
        self.draw_text(painter, note_rect, ALIGN_LEFT | Qt.TextFlag.TextWordWrap, self.note_text, theme.muted)


class MetricsView(_PaintedView):
    """A column of named metric values."""

    def __init__(self, tooltip: str) -> None:
        super().__init__(tooltip)
        set_scaled_width(self, 106)
        self.metrics: dict[str, str] = {}

    def show_metrics(self, metrics: dict[str, str]) -> None:
        if metrics != self.metrics:
            self.metrics = metrics
            self.update()

    def paint_contents(self, painter: QPainter) -> None:
        row_height = min(scale_pixels(56), self.height() // max(1, len(self.metrics)))
        font = painter.font()
        font.setPixelSize(scale_pixels(16 if row_height >= scale_pixels(40) else 13))
        font.setBold(True)
        for index, (name, value_text) in enumerate(self.metrics.items()):
            self.draw_text(
                painter,
                QRect(0, index * row_height, self.width(), scale_pixels(LINE_HEIGHT_PIXELS)),
                ALIGN_LEFT,
                name,
                theme_manager.theme.muted,
            )
            painter.setFont(font)
            painter.setPen(QColor(theme_manager.theme.text))
            painter.drawText(
                QRect(0, index * row_height + scale_pixels(15), self.width(), scale_pixels(24)), ALIGN_LEFT, value_text
            )
