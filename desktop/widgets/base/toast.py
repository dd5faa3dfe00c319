"""A message at the bottom of the window. A notification times out; an error stays until dismissed."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QWidget

from desktop.style.theme_manager import scale_pixels
from desktop.widgets.base.factories import create_action, create_button, create_hbox, create_label, set_style_role

NOTIFICATION_TIMEOUT_MILLISECONDS = 6000
MAX_WIDTH_PIXELS = 760


class Toast(QFrame):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._host_widget = parent
        self.message_label = create_label(word_wrap=True)
        self.message_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.dismiss_action = create_action(self, "Dismiss the message", self.hide, "Ctrl+W", icon_name="close")
        self._layout = create_hbox(
            (self.message_label, 1), create_button(self.dismiss_action, show_text=False), margins=(14, 8, 8, 8)
        )
        self.setLayout(self._layout)
        self._hide_timer = QTimer(self, singleShot=True, interval=NOTIFICATION_TIMEOUT_MILLISECONDS)
        self._hide_timer.timeout.connect(self.hide)
        self.hide()

    def show_notification(self, text: str) -> None:
        self._show_message(text, "notice")
        self._hide_timer.start()

    def show_error(self, text: str) -> None:
        self._hide_timer.stop()
        self._show_message(text, "error")

    def _show_message(self, text: str, role: str) -> None:
        set_style_role(self, role)
        self.message_label.setText(text)
        width = min(
            scale_pixels(MAX_WIDTH_PIXELS),
            self._host_widget.width() - 40,
            self.message_label.fontMetrics().horizontalAdvance(text) + scale_pixels(80),
        )
        height = self._layout.totalHeightForWidth(width) + 4
        self.setGeometry(
            (self._host_widget.width() - width) // 2, self._host_widget.height() - height - 16, width, height
        )
        self.show()
        self.raise_()
