"""The subgoals as a list."""

from math import isnan

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QColor, QIcon
from PySide6.QtWidgets import QHeaderView, QTreeWidgetItem

from agents.gats.inspection.snapshot import SubgoalSnapshot
from agents.gats.subgoal_edits import SubgoalPosition
from desktop.style.theme_manager import (
    bind_to_text_scale,
    scale_pixels,
    theme_manager,
)
from desktop.widgets.base.factories import LayoutItem, Panel, create_label, create_table_widget, format_tooltip
from desktop.widgets.lookahead.state_images import format_state_number, is_one_hot, render_thumbnail

THUMBNAIL_SIZE_PIXELS = 26
CROP_SIZE_CELLS = 7
ORIGIN_LABELS = {
    "user": "yours",
    "frontier": "frontier",
    "route": "best route",
    "episode": "episode",
    "ideal": "ideal",
    "event": "discovered",
}
EVENT_CAPTION = "Events and cells. Yours and pinned ones are visited in list order."
EVENT_PLACEHOLDER = "No subgoals yet. They are discovered after two successful episodes."
FRAME_PLACEHOLDER = "No subgoals yet."
CUSTOM_CAPTION = "Cells that are passed to your agent's set_subgoals, in list order."
CUSTOM_PLACEHOLDER = "No subgoals yet. In a grid world, click a cell to add one."
NO_METHOD_PLACEHOLDER = "Your agent has no method set_subgoals."
COLUMN_TOOLTIPS = {
    "": "",
    "Origin": "Who created it: you, or the agent, at an unexplored branch (frontier), on its best route or episode, "
    "or from an event that its successful episodes have in common.",
    "Reached": "Times reached. It counts once an episode.",
    "Rate": "Reach rate: how often an episode that reached it also reached the goal, smoothed as (n + 1) / (N + 2).",
    "Bonus": "The reward for reaching it next: for a frame, 1/√N for the Nth time; for an event, its learned value.",
    "Status": "Whether it has been reached in this episode and, if not, why.",
}
COLUMN_WIDTHS_PIXELS = 58, 88, 62, 44, 48
ORIGIN_COLUMN, DESCRIPTION_WIDTH_PIXELS = 1, 160
ROW_HEIGHT_PIXELS = 34


class SubgoalListPanel(Panel):
    subgoal_selected = Signal(object)

    def __init__(self, caption: str, *controls: LayoutItem) -> None:
        super().__init__("Subgoals", caption, *controls)
        self.subgoal_table = create_table_widget(COLUMN_TOOLTIPS)
        self.subgoal_table.setIconSize(QSize(THUMBNAIL_SIZE_PIXELS, THUMBNAIL_SIZE_PIXELS))
        self.subgoal_table.setMinimumHeight(70)
        self.subgoal_table.setWordWrap(True)
        self.subgoal_table.setProperty("role", "dense")
        self.subgoal_table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.subgoal_table.header().setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        self._placeholder_label = create_label(FRAME_PLACEHOLDER, "caption")
        self._placeholder_label.setParent(self.subgoal_table.viewport())
        self._placeholder_label.move(4, 10)
        self.body_layout.addWidget(self.subgoal_table, 1)
        self.subgoals: tuple[SubgoalSnapshot, ...] = ()
        self._frame_caption, self._uses_layout = caption, True
        self._agent_methods: frozenset[str] | None = None
        self._row_cache: list[tuple[object, list[str]]] = []
        self.subgoal_table.itemSelectionChanged.connect(self._emit_selection)
        bind_to_text_scale(self, self._resize_cells)

    def show_subgoals(
        self, subgoals: tuple[SubgoalSnapshot, ...], selected_position: SubgoalPosition | None, uses_layout: bool = True
    ) -> None:
        """Update the rows in place, which preserves the scroll position and any click in progress."""
        self.subgoals = subgoals
        if uses_layout != self._uses_layout:
            self._set_subgoal_kind(uses_layout)
        self._placeholder_label.setVisible(not subgoals)
        with QSignalBlocker(self.subgoal_table):
            while len(self._row_cache) > len(subgoals):
                self._row_cache.pop()
                self.subgoal_table.takeTopLevelItem(len(self._row_cache))
            while len(self._row_cache) < len(subgoals):
                self._row_cache.append((None, []))
                QTreeWidgetItem(self.subgoal_table).setSizeHint(0, QSize(0, scale_pixels(ROW_HEIGHT_PIXELS)))
            for index, subgoal in enumerate(subgoals):
                item = self.subgoal_table.topLevelItem(index)
                assert item
                self._update_row(index, item, subgoal)
                if subgoal.placement.position != selected_position:
                    item.setSelected(False)
                elif not item.isSelected():
                    self.subgoal_table.setCurrentItem(item)

    def show_agent_methods(self, agent_methods: frozenset[str] | None) -> None:
        """Explain the list for a user-supplied agent that has `agent_methods`, or for a built-in one with None."""
        if agent_methods != self._agent_methods:
            self._agent_methods = agent_methods
            self._set_subgoal_kind(self._uses_layout)

    def _set_subgoal_kind(self, uses_layout: bool) -> None:
        """Without a layout the subgoals are events and cells, and the origin column also describes them."""
        self._uses_layout = uses_layout
        self.caption_label.setText(self._frame_caption if uses_layout else EVENT_CAPTION)
        self._placeholder_label.setText(FRAME_PLACEHOLDER if uses_layout else EVENT_PLACEHOLDER)
        if self._agent_methods is not None:
            self.caption_label.setText(CUSTOM_CAPTION)
            has_method = "set_subgoals" in self._agent_methods
            self._placeholder_label.setText(CUSTOM_PLACEHOLDER if has_method else NO_METHOD_PLACEHOLDER)
        self.subgoal_table.headerItem().setText(ORIGIN_COLUMN, "Origin" if uses_layout else "Subgoal")
        self._resize_cells()

    def _resize_cells(self) -> None:
        table = self.subgoal_table
        for index, width in enumerate(COLUMN_WIDTHS_PIXELS):
            is_description = index == ORIGIN_COLUMN and not self._uses_layout
            table.setColumnWidth(index, scale_pixels(DESCRIPTION_WIDTH_PIXELS if is_description else width))
        for item in filter(None, map(table.topLevelItem, range(table.topLevelItemCount()))):
            item.setSizeHint(0, QSize(0, scale_pixels(ROW_HEIGHT_PIXELS)))
        self._placeholder_label.adjustSize()

    def _update_row(self, index: int, item: QTreeWidgetItem, subgoal: SubgoalSnapshot) -> None:
        placement, theme = subgoal.placement, theme_manager.theme
        texts = [
            placement.label,
            ORIGIN_LABELS[placement.origin],
            f"{subgoal.reach_count:,}",
            format_reach_rate(subgoal),
            "–" if isnan(subgoal.bonus) else f"{subgoal.bonus:.2f}",
            subgoal.status_text,
        ]
        if placement.is_pinned:
            texts[ORIGIN_COLUMN] = "yours, pinned" if placement.origin == "user" else "pinned"
        description = _describe_subgoal(subgoal)
        if not self._uses_layout:
            texts[ORIGIN_COLUMN] = f"{description}\n{texts[ORIGIN_COLUMN]}"
        icon_key, previous_texts = self._row_cache[index]
        if icon_key != (placement, theme):
            item.setIcon(0, create_subgoal_icon(subgoal))
            item.setForeground(
                0, QColor(theme.user_subgoal if placement.origin == "user" else theme.discovered_subgoal)
            )
            for column in (0, ORIGIN_COLUMN):
                item.setToolTip(column, description and format_tooltip(description))
        for column, text in enumerate(texts):
            if not previous_texts or text != previous_texts[column]:
                item.setText(column, text)
        item.setToolTip(len(texts) - 1, format_tooltip(subgoal.status_text))
        self._row_cache[index] = (placement, theme), texts

    def _emit_selection(self) -> None:
        items = self.subgoal_table.selectedItems()
        self.subgoal_selected.emit(self.subgoals[self.subgoal_table.indexOfTopLevelItem(items[0])] if items else None)


def format_reach_rate(subgoal: SubgoalSnapshot) -> str:
    return "–" if subgoal.reach_rate is None else f"{subgoal.reach_rate:.2f}"


def _describe_subgoal(subgoal: SubgoalSnapshot) -> str:
    if subgoal.description:
        return subgoal.description
    if is_one_hot(subgoal.image):
        return f"State {format_state_number(subgoal.image)}"
    return f"Row {subgoal.cell[0] + 1}, column {subgoal.cell[1] + 1}" if subgoal.cell else ""


def create_subgoal_icon(subgoal: SubgoalSnapshot) -> QIcon:
    image = subgoal.image
    if subgoal.cell and not is_one_hot(image):
        top, left = (
            max(0, min(coordinate - CROP_SIZE_CELLS // 2, size - CROP_SIZE_CELLS))
            for coordinate, size in zip(subgoal.cell, image.shape, strict=False)
        )
        image = image[top : top + CROP_SIZE_CELLS, left : left + CROP_SIZE_CELLS]
    pixmap = render_thumbnail(image, 4 * THUMBNAIL_SIZE_PIXELS)
    icon = QIcon(pixmap)
    # Otherwise Qt tints the icon of a selected row.
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon
