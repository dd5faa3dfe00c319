"""A dialog that selects one of the events that have happened and are not subgoals."""

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QHeaderView, QTreeWidgetItem, QWidget

from agents.gats.inspection.snapshot import SubgoalSnapshot
from desktop.maze_widgets.views.subgoal_list import COLUMN_TOOLTIPS, create_subgoal_icon, format_reach_rate
from desktop.widgets.base.dialogs import DIALOG_MARGINS, create_dialog_buttons
from desktop.widgets.base.factories import create_label, create_table_widget, create_vbox

ICON_SIZE_PIXELS = 32
CAPTION = "Events of this run, by reach rate. Each means the same in every layout."
NO_EVENTS_CAPTION = (
    "There is no event to add yet. An event, such as a key picked up or a door opened, is listed here once an "
    "episode in which it happened has ended. To add a subgoal now, click a cell."
)


class EventPickerDialog(QDialog):
    def __init__(self, events: tuple[SubgoalSnapshot, ...], parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Make a subgoal from an event")
        # Each color channel of a cell is an event of its own. List only the first of those that look alike.
        events_by_appearance: dict[object, SubgoalSnapshot] = {}
        for event in events:
            appearance = event.description, event.image.tobytes(), event.reach_count, event.reach_rate
            events_by_appearance.setdefault(appearance, event)
        self._events = list(events_by_appearance.values())
        self.event_table = table = create_table_widget(
            {"Event": ""} | {name: COLUMN_TOOLTIPS[name] for name in ("Reached", "Rate")}
        )
        table.setIconSize(QSize(ICON_SIZE_PIXELS, ICON_SIZE_PIXELS))
        table.header().setStretchLastSection(False)
        table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for event in self._events:
            item = QTreeWidgetItem(table, [event.description, f"{event.reach_count:,}", format_reach_rate(event)])
            item.setIcon(0, create_subgoal_icon(event))
        table.setCurrentIndex(table.model().index(0, 0))
        table.doubleClicked.connect(self.accept)
        buttons = create_dialog_buttons(self, "Add subgoal")
        buttons.button(QDialogButtonBox.StandardButton.Ok).setEnabled(bool(events))
        caption_label = create_label(CAPTION if events else NO_EVENTS_CAPTION, "caption", word_wrap=True)
        self.setLayout(create_vbox(caption_label, table, buttons, margins=DIALOG_MARGINS))
        table.setVisible(bool(events))
        self.resize(580, 480 if events else 0)

    @property
    def selected_event(self) -> tuple[int, ...] | None:
        return self._events[self.event_table.currentIndex().row()].placement.event
