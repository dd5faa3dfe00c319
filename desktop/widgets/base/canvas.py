"""A widget that pygame draws on, without copying."""

import numpy as np
import pygame
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent, QPixmap, QResizeEvent
from PySide6.QtWidgets import QLabel, QWidget

_deferred_canvases: set[PygameCanvas] = set()


class PygameCanvas(QWidget):
    """A QImage owns the pixels, in device pixels, and a pygame Surface wraps the same memory."""

    def __init__(self) -> None:
        super().__init__()
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.drawn_frame_count = 0
        self._image = QImage()
        self._surface = pygame.Surface((0, 0))
        # Covers the canvas while it shows a deferred frame.
        self._frame_label = QLabel(self)
        self._frame_label.hide()
        self._frame_label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def draw_surface(self, surface: pygame.Surface) -> None:
        """Draw every pixel of `surface`."""
        raise NotImplementedError

    def map_to_surface(self, point: QPointF) -> tuple[float, float]:
        return point.x() * self.devicePixelRatioF(), point.y() * self.devicePixelRatioF()

    def update(self) -> None:  # type: ignore[override]
        self._frame_label.hide()
        super().update()

    def request_repaint(self) -> None:
        """Connect signals to this. PySide does not disconnect an overridden slot, as `update` is, upon deletion."""
        self.update()

    def defer_update(self) -> None:
        """Redraw in `draw_deferred_frames`. Qt then paints without the GIL, while training continues."""
        _deferred_canvases.add(self)

    def draw_deferred_frame(self) -> None:
        self._draw_image()
        self._frame_label.setPixmap(QPixmap.fromImage(self._image))
        if self._frame_label.isHidden():
            self._frame_label.setGeometry(self.rect())
            self._frame_label.show()
            # After `show`, since applying the style sheet clears it.
            self._frame_label.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._frame_label.hide()

    def paintEvent(self, event: QPaintEvent) -> None:
        self._draw_image()
        with QPainter(self) as painter:
            painter.drawImage(0, 0, self._image)

    def _draw_image(self) -> None:
        ratio = self.devicePixelRatioF()
        size = max(1, round(self.width() * ratio)), max(1, round(self.height() * ratio))
        if size != self._surface.get_size():
            image = QImage(*size, QImage.Format.Format_RGB32)
            image.setDevicePixelRatio(ratio)
            self._surface, self._image = pygame.image.frombuffer(image.bits(), size, "BGRA"), image
            # Blits onto it must not blend by its alpha channel, which is always opaque.
            self._surface.set_alpha(None)
        self.draw_surface(self._surface)
        self.drawn_frame_count += 1


def draw_deferred_frames() -> None:
    """Call at the end of a frame, after the other widgets have been painted."""
    while _deferred_canvases:
        _deferred_canvases.pop().draw_deferred_frame()


def array_to_qimage(pixels: np.ndarray) -> QImage:
    """Return a QImage that owns a copy of the RGB array `pixels`."""
    rows, columns, _ = pixels.shape
    image_view = QImage(np.ascontiguousarray(pixels).data, columns, rows, 3 * columns, QImage.Format.Format_RGB888)
    return image_view.convertToFormat(QImage.Format.Format_RGB32)
