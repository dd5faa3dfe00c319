"""The completion list under the editor's cursor. It is a child of the window and never takes keyboard focus."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem, QWidget

from desktop.style.theme_manager import create_code_font, theme_manager
from engine.tables.language.completion import Completion

MAX_VISIBLE_ROWS = 8
MAX_LABEL_WIDTH_PIXELS = 260


class CompletionPopup(QTreeWidget):
    def __init__(self, editor: QWidget) -> None:
        super().__init__(editor)
        self._editor = editor
        self.completions: list[Completion] = []
        self.setProperty("role", "completions")
        self.setColumnCount(2)
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.hide()

    @property
    def selected_completion(self) -> Completion:
        return self.completions[self.currentIndex().row()]

    def show_completions(self, completions: list[Completion], cursor_rect: QRect) -> None:
        """Show `completions` below `cursor_rect`, which is in window coordinates."""
        window, theme = self._editor.window(), theme_manager.theme
        self.setParent(window)
        self.completions = completions
        self.clear()
        for completion in completions:
            item = QTreeWidgetItem(self, [completion.label[:200], completion.help[:200]])
            item.setFont(0, create_code_font())
            item.setForeground(0, QColor(theme.text if completion.is_useful else theme.muted))
            item.setForeground(1, QColor(theme.muted))
        self.setCurrentIndex(self.model().index(0, 0))
        self.ensurePolished()
        self.setColumnWidth(0, min(MAX_LABEL_WIDTH_PIXELS, self.sizeHintForColumn(0)) + 14)
        width = min(window.width() - 16, 600, self.columnWidth(0) + self.sizeHintForColumn(1) + 28)
        height = self.sizeHintForRow(0) * min(MAX_VISIBLE_ROWS, len(completions)) + 2 * self.frameWidth()
        self.setGeometry(
            min(cursor_rect.left() - 8, window.width() - width - 8), cursor_rect.bottom() + 4, width, height
        )
        self.show()
        self.raise_()

    def move_selection(self, offset: int) -> None:
        self.setCurrentIndex(self.model().index((self.currentIndex().row() + offset) % len(self.completions), 0))
