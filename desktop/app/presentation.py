"""The View menu's actions for presenting: full screen, the text size and enlarging a panel."""

from functools import partial

from PySide6.QtCore import QEvent, QObject, QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QMainWindow, QMenu

from desktop.preferences import open_preferences
from desktop.style.theme_manager import theme_manager
from desktop.widgets.base.factories import Panel, create_action, make_actions_exclusive

TEXT_PERCENTAGES = 100, 115, 130, 150, 175, 200
TEXT_SIZE_KEY = "text_size"
# At a text size of 100%.
MIN_WINDOW_SIZE = QSize(1000, 620)


def restore_text_size() -> None:
    stored_value = str(open_preferences().value(TEXT_SIZE_KEY))
    theme_manager.set_text_scale(next((each for each in TEXT_PERCENTAGES if str(each) == stored_value), 100) / 100)


class PresentationActions(QObject):
    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self._window = window
        self.full_screen_action = create_action(window, "Full screen", self._toggle_full_screen, "F11")
        self.full_screen_action.setCheckable(True)
        self.enlarge_panel_action = create_action(window, "Enlarge or restore a panel", self._toggle_panel, "F4")
        self.increase_text_action = create_action(
            window, "Larger text", partial(self._offset_text_size, 1), "Alt+=; Alt++"
        )
        self.decrease_text_action = create_action(window, "Smaller text", partial(self._offset_text_size, -1), "Alt+-")
        self._size_actions = make_actions_exclusive(
            self,
            [create_action(window, f"{each}%", partial(self._set_text_size, each)) for each in TEXT_PERCENTAGES],
            self._get_size_index(),
        )
        size_menu = QMenu("Text size", window)
        size_menu.addActions(self._size_actions)
        self.menu_actions: list[QAction | None] = [
            self.full_screen_action,
            self.enlarge_panel_action,
            self.increase_text_action,
            self.decrease_text_action,
            size_menu.menuAction(),
        ]
        self._update_minimum_size()
        window.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The window manager and `restoreGeometry` also change the window's state."""
        if event.type() == QEvent.Type.WindowStateChange:
            self.full_screen_action.setChecked(self._window.isFullScreen())
        return False

    def _toggle_full_screen(self) -> None:
        self._window.setWindowState(self._window.windowState() ^ Qt.WindowState.WindowFullScreen)

    def _toggle_panel(self) -> None:
        """Restore the enlarged panel. Otherwise enlarge the one under the pointer, the focused one or the first."""
        focused = QApplication.focusWidget()
        if panels := [panel for panel in self._window.findChildren(Panel) if panel.isVisible()]:
            max(
                panels,
                key=lambda panel: (
                    panel.enlarge_action.isChecked(),
                    panel.underMouse(),
                    focused is not None and panel.isAncestorOf(focused),
                ),
            ).enlarge_action.toggle()

    def _get_size_index(self) -> int:
        return TEXT_PERCENTAGES.index(round(100 * theme_manager.text_scale))

    def _offset_text_size(self, offset: int) -> None:
        self._size_actions[min(max(self._get_size_index() + offset, 0), len(TEXT_PERCENTAGES) - 1)].trigger()

    def _set_text_size(self, percentage: int) -> None:
        open_preferences().setValue(TEXT_SIZE_KEY, percentage)
        theme_manager.set_text_scale(percentage / 100)
        self._update_minimum_size()

    def _update_minimum_size(self) -> None:
        screen_size = self._window.screen().availableSize() - QSize(0, 40)
        scaled_size = MIN_WINDOW_SIZE * theme_manager.text_scale
        self._window.setMinimumSize(scaled_size.boundedTo(screen_size).expandedTo(MIN_WINDOW_SIZE))
