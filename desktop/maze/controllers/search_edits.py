"""The controls for the edits that the agent's search follows: event subgoals, their order, and level changes."""

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QAction

from desktop.maze.controllers.subgoal_editor import SubgoalEditor, list_reorderable_labels
from desktop.maze.dialogs.event_picker import EventPickerDialog
from desktop.maze_widgets.rendering.renderer import PATH_LAYER
from desktop.maze_widgets.views.run_panels import MazeRunPanels
from desktop.widgets.base.factories import LayoutItem, create_action, create_button

LEVEL_CHANGED_MESSAGE = "The agent has planned again. A change to the level lasts until the episode ends."


class SearchEditController(QObject):
    """Its event button replaces that of `add_frame_action` while the agent searches, since it then has no frames."""

    notification_posted = Signal(str)

    def __init__(self, parent: QObject, editor: SubgoalEditor, add_frame_action: QAction) -> None:
        super().__init__(parent)
        self._editor, self._add_frame_action = editor, add_frame_action
        self.add_event_action = create_action(
            self, "From an event…", self._pick_event, tooltip="Make a subgoal from an event", icon_name="plus"
        )
        self.move_up_action = create_action(
            self, "Move subgoal up", lambda: self._shift_selection(-1), "Alt+Up", "Visit it earlier", "up"
        )
        self.move_down_action = create_action(
            self, "Move subgoal down", lambda: self._shift_selection(1), "Alt+Down", "Visit it later", "down"
        )
        self.menu_actions = [self.add_event_action, self.move_up_action, self.move_down_action]
        self._frame_button = create_button(add_frame_action)
        self._event_button, *order_buttons = (
            create_button(action, show_text=action is self.add_event_action) for action in self.menu_actions
        )
        # Hidden before it enters a layout, whose minimum width would otherwise override the saved splitter sizes.
        self._event_button.hide()
        self.buttons: list[LayoutItem] = [self._frame_button, self._event_button, *order_buttons]

    def connect_panels(self, panels: MazeRunPanels) -> None:
        """Call once, after `buttons` have been added to `panels`."""
        self._panels = panels
        panels.selection_changed.connect(self._update_actions)
        panels.maze_view.object_moved.connect(self._editor.move_object)
        self._editor.order_changed.connect(self._show_new_plan)
        self._editor.level_changed.connect(self._show_level_change)
        self._update_actions()

    def _update_actions(self) -> None:
        snapshot, selected = self._panels.snapshot, self._panels.selected_subgoal
        is_search = snapshot is not None and not snapshot.uses_layout
        labels = list_reorderable_labels(snapshot) if snapshot else ()
        label = selected.placement.label if selected else None
        self._frame_button.setVisible(not is_search)
        self._add_frame_action.setVisible(not is_search)
        self._event_button.setVisible(is_search)
        self.add_event_action.setEnabled(is_search)
        self.move_up_action.setEnabled(label in labels[1:])
        self.move_down_action.setEnabled(label in labels[:-1])

    def _pick_event(self) -> None:
        if snapshot := self._panels.snapshot:
            picker = EventPickerDialog(snapshot.addable_events, self._panels)
            picker.accepted.connect(lambda: self._editor.add_subgoal(event=picker.selected_event))
            picker.open()

    def _shift_selection(self, offset: int) -> None:
        if selected := self._panels.selected_subgoal:
            self._editor.shift_subgoal(selected, offset)

    def _show_new_plan(self) -> None:
        self._panels.tree_panel.clear_selection()
        self._panels.reset_redraw_timers()

    def _show_level_change(self) -> None:
        self._panels.layer_actions[PATH_LAYER].setChecked(True)
        self._show_new_plan()
        self.notification_posted.emit(LEVEL_CHANGED_MESSAGE)
