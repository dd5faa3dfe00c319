"""A menu of recently used files or questions."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QMenu, QWidget

from desktop.tables.state.recent_items import RecentItems
from desktop.widgets.base.factories import create_action, escape_mnemonics

MAX_ITEM_WIDTH_PIXELS = 520


class RecentMenu(QMenu):
    item_selected = Signal(str)

    def __init__(self, title: str, recent_items: RecentItems, parent: QWidget) -> None:
        super().__init__(title, parent)
        self.recent_items = recent_items
        self.aboutToShow.connect(self._fill_menu)

    def _fill_menu(self) -> None:
        self.clear()
        items = self.recent_items.read_items()
        for item in items:
            text = self.fontMetrics().elidedText(item, Qt.TextElideMode.ElideMiddle, MAX_ITEM_WIDTH_PIXELS)
            self.addAction(create_action(self, escape_mnemonics(text), partial(self.item_selected.emit, item)))
        self.addSeparator()
        last_action = create_action(self, "Clear the list" if items else "None yet", self.recent_items.clear_items)
        last_action.setEnabled(bool(items))
        self.addAction(last_action)
