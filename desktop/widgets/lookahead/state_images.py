"""Draws a discrete observation, which is a one-hot image of one row, as the number of its state."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPixmap

from desktop.style.theme_manager import theme_manager
from desktop.widgets.base.canvas import array_to_qimage
from engine.maze.env import PLAYER_COLOR

MAX_FONT_PIXELS = 48


def is_one_hot(image: np.ndarray) -> bool:
    """Whether `image` is one row in which a single cell marks the state, and all other cells are equal."""
    if len(image) != 1 or image.shape[1] == 1:
        return False
    other_cells = image[0][(image[0] != PLAYER_COLOR).any(1)]
    return len(other_cells) == image.shape[1] - 1 and bool((other_cells == other_cells[:1]).all())


def format_state_number(image: np.ndarray) -> str:
    """Return the index of the marked cell, or "?" for a predicted `image` that marks none or several."""
    indices = np.flatnonzero((image[0] == PLAYER_COLOR).all(1))
    return str(indices[0]) if len(indices) == 1 else "?"


def draw_state_number(painter: QPainter, rect: QRectF, image: np.ndarray) -> None:
    theme, text, font = theme_manager.theme, format_state_number(image), painter.font()
    painter.save()
    painter.fillRect(rect, QColor(theme.accent_soft))
    font.setPixelSize(max(1, round(min(0.45 * rect.height(), 1.35 * rect.width() / len(text), MAX_FONT_PIXELS))))
    font.setBold(True)
    painter.setFont(font)
    painter.setPen(QColor(theme.text))
    painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, text)
    painter.restore()


def render_thumbnail(image: np.ndarray, size_pixels: int) -> QPixmap:
    """Scale `image` to fit a square of `size_pixels` or, if it is one-hot, draw its state's number there."""
    if not is_one_hot(image):
        return QPixmap.fromImage(
            array_to_qimage(image).scaled(size_pixels, size_pixels, Qt.AspectRatioMode.KeepAspectRatio)
        )
    pixmap = QPixmap(size_pixels, size_pixels)
    with QPainter(pixmap) as painter:
        draw_state_number(painter, QRectF(pixmap.rect()), image)
    return pixmap
