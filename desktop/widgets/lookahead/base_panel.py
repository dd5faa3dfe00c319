"""The panel around a lookahead tree. Selecting a node freezes the displayed tree while training continues."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from desktop.widgets.base.factories import ElidedLabel, LayoutItem, Panel, create_action, create_button
from desktop.widgets.lookahead.tree_view import LookaheadTreeView, create_zoom_actions


class BaseTreePanel(Panel):
    def __init__(self, tree_view: LookaheadTreeView, caption: str, *controls: LayoutItem) -> None:
        self.zoom_out_action, self.zoom_in_action, self.zoom_to_fit_action = zoom_actions = create_zoom_actions(
            tree_view
        )
        self.go_live_action = create_action(
            tree_view, "Go live", self.clear_selection, tooltip="Unfreeze the tree (Esc)"
        )
        self._live_button = create_button(self.go_live_action, "chip")
        super().__init__(
            "Lookahead tree",
            caption,
            self._live_button,
            *controls,
            *(create_button(action, show_text=False) for action in zoom_actions),
        )
        self.tree_view, self.explanation_label = tree_view, ElidedLabel(" ", "reason")
        # For the View menu.
        self.menu_actions = [self.zoom_in_action, self.zoom_out_action, self.zoom_to_fit_action]
        tree_view.node_selected.connect(self._select_node)

    def on_selection_changed(self, is_frozen: bool) -> None:
        """Show the frozen tree if `is_frozen`, otherwise the latest one."""
        raise NotImplementedError

    def clear_selection(self) -> None:
        self._select_node(-1)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.clear_selection()
        event.ignore()

    def _select_node(self, node_index: int) -> None:
        self.tree_view.selected_index = node_index
        self._live_button.setVisible(node_index >= 0)
        self.on_selection_changed(node_index >= 0)
