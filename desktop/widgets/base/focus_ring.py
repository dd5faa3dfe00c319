"""A ring around the focused widget, visible from the first Tab press until the next click."""

from PySide6.QtCore import QEvent, QObject, QPoint, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QRegion
from PySide6.QtWidgets import QApplication, QWidget

from desktop.style.theme_manager import theme_manager

RING_WIDTH_PIXELS, CORNER_RADIUS_PIXELS = 2, 5
KEYBOARD_FOCUS_ATTRIBUTE = Qt.WidgetAttribute.WA_KeyboardFocusChange


class WidgetRing(QWidget):
    """An overlay around any widget, since a style sheet cannot outline lists, tabs and custom-painted views."""

    # A field of Theme.
    color_name = "accent"

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.target_widget: QWidget | None = None
        self.hide()

    def set_target_widget(self, widget: QWidget | None) -> None:
        if self.target_widget:
            self.target_widget.removeEventFilter(self)
        self.target_widget = widget
        self.setVisible(widget is not None)
        if widget:
            widget.installEventFilter(self)
            self._update_geometry()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Move, QEvent.Type.Resize):
            self._update_geometry()
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(getattr(theme_manager.theme, self.color_name)), RING_WIDTH_PIXELS))
            painter.drawRoundedRect(
                QRectF(self.rect()).adjusted(1, 1, -1, -1), CORNER_RADIUS_PIXELS, CORNER_RADIUS_PIXELS
            )

    def _update_geometry(self) -> None:
        if self.target_widget:
            target_rect = QRect(self.target_widget.mapTo(self.window(), QPoint()), self.target_widget.size())
            margin = RING_WIDTH_PIXELS + 1
            self.setGeometry(target_rect.adjusted(-margin, -margin, margin, margin))
            # Mask out the interior, so that a view that repaints on every frame does not repaint the ring.
            self.setMask(QRegion(self.rect()).subtracted(QRegion(self.rect().adjusted(4, 4, -4, -4))))
            self.raise_()


class FocusRing(WidgetRing):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._on_focus_changed)

    def _on_focus_changed(self, _: QWidget | None, focused: QWidget | None) -> None:
        window = self.window()
        if QApplication.mouseButtons():
            window.setAttribute(KEYBOARD_FOCUS_ATTRIBUTE, False)
        is_visible = focused and focused.window() is window and window.testAttribute(KEYBOARD_FOCUS_ATTRIBUTE)
        self.set_target_widget(focused if is_visible else None)
