"""The steering controls: the priors, and a list of the user's hints and of the discovered subgoals."""

from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QGridLayout, QListWidget, QListWidgetItem, QSizePolicy

from agents.dreamer.hints import Hint
from agents.dreamer.inspection.cell_view import CellView
from desktop.arc.training.hint_editor import HINT_KIND_LABELS, HintEditor
from desktop.style.theme_manager import bind_to_text_scale, theme_manager
from desktop.widgets.base.canvas import array_to_qimage
from desktop.widgets.base.factories import Panel, create_action, create_button, create_label, format_tooltip
from engine.arc.cli_choices import PRIOR_DESCRIPTIONS, PriorName
from engine.arc.palette import PALETTE
from engine.arc.tasks import Grid, Task

CAPTION_TEXT = "Priors to switch on or off, your hints and discovered subgoals."
EMPTY_LIST_MESSAGE = (
    "No hints or subgoals yet. Paint a subgoal, give an attempt from Play, or click a wrong cell of a test prediction."
)
PICTURE_SIZE_PIXELS, ITEM_SIZE = 52, QSize(84, 92)
PRIOR_COLUMN_COUNT = 4


class HintListEntry(NamedTuple):
    title: str
    tooltip: str
    grid_index: int
    grid: Grid
    # None for a discovered subgoal.
    hint: Hint | None = None


def list_hint_entries(task: Task, cells: CellView) -> list[HintListEntry]:
    entries = [
        HintListEntry(
            HINT_KIND_LABELS[hint.kind], f"Your hint: {hint.format_label(task)}.", hint.grid_index, grid, hint
        )
        for hint in cells.hints
        for grid in hint.grids[-1:]
    ]
    return entries + [
        HintListEntry("discovered", f"The best episode passes through this grid. {description}", grid_index, grid)
        for grid_index, grid, description in cells.discovered_subgoals
    ]


def format_grid_name(task: Task, grid_index: int) -> str:
    """`grid_index` counts the demonstrations and then the test inputs."""
    test_index = grid_index - len(task.demonstrations)
    return f"input {grid_index + 1}" if test_index < 0 else f"test {test_index + 1}"


class HintsPanel(Panel):
    subgoal_editor_requested = Signal()

    def __init__(self, editor: HintEditor) -> None:
        self.paint_subgoal_action = create_action(
            editor,
            "Paint a subgoal",
            self._request_subgoal_editor,
            tooltip="Paint a grid on the way to the selected demonstration's output",
            icon_name="pencil",
        )
        self.remove_action = create_action(
            editor, "Remove the selected hint", self._remove_selected_hint, "Del", icon_name="trash"
        )
        icon_actions = self.remove_action, editor.undo_action, editor.redo_action
        super().__init__(
            "Hints",
            CAPTION_TEXT,
            create_button(self.paint_subgoal_action),
            *(create_button(action, show_text=False) for action in icon_actions),
        )
        self._editor = editor
        self.prior_actions = {
            prior: create_action(self, prior.capitalize(), partial(editor.toggle_prior, prior), "", f"Observe {text}")
            for prior, text in PRIOR_DESCRIPTIONS.items()
        }
        # For the Edit menu.
        self.menu_actions = [
            editor.undo_action,
            editor.redo_action,
            None,
            self.paint_subgoal_action,
            self.remove_action,
        ]
        self.entries: list[HintListEntry] = []
        self.hint_list, self.message_label = QListWidget(), create_label(role="caption", word_wrap=True)
        self._displayed_key: object = None
        self._build_layout()
        self.hint_list.currentRowChanged.connect(self._update_remove_action)
        theme_manager.theme_changed.connect(self._update_item_colors)
        self.disable_hints("No task is in training.")

    def disable_hints(self, reason: str) -> None:
        self._displayed_key = None
        self._set_controls(False, ())
        self._show_entries([], [], reason)

    def show_hints(self, task: Task, cells: CellView) -> None:
        self._set_controls(True, cells.enabled_priors)
        entries = list_hint_entries(task, cells)
        if self._displayed_key != (key := [(entry.tooltip, entry.grid.tobytes(), entry.hint) for entry in entries]):
            self._displayed_key = key
            self._show_entries(
                entries, [format_grid_name(task, each.grid_index) for each in entries], EMPTY_LIST_MESSAGE
            )

    def _build_layout(self) -> None:
        prior_layout = QGridLayout()
        prior_layout.setSpacing(4)
        for index, action in enumerate(self.prior_actions.values()):
            action.setCheckable(True)
            button = create_button(action, "chip")
            button.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
            prior_layout.addWidget(button, *divmod(index, PRIOR_COLUMN_COUNT))
        self.hint_list.setViewMode(QListWidget.ViewMode.IconMode)
        self.hint_list.setMovement(QListWidget.Movement.Static)
        self.hint_list.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.hint_list.setIconSize(QSize(PICTURE_SIZE_PIXELS, PICTURE_SIZE_PIXELS))
        bind_to_text_scale(self, lambda: self.hint_list.setGridSize(ITEM_SIZE * theme_manager.text_scale))
        self.hint_list.setWordWrap(True)
        self.hint_list.setProperty("role", "small")
        self.message_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.body_layout.addLayout(prior_layout)
        for widget in (self.hint_list, self.message_label):
            widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            widget.setMinimumHeight(50)
            self.body_layout.addWidget(widget, 1)

    def _set_controls(self, is_enabled: bool, enabled_priors: tuple[PriorName, ...]) -> None:
        self.paint_subgoal_action.setEnabled(is_enabled)
        for prior, action in self.prior_actions.items():
            action.setEnabled(is_enabled)
            action.setChecked(prior in enabled_priors)

    def _show_entries(self, entries: list[HintListEntry], grid_names: list[str], empty_message: str) -> None:
        selected_hint = self._get_selected_hint()
        self.hint_list.clear()
        self.entries = entries
        for entry, grid_name in zip(entries, grid_names, strict=True):
            item = QListWidgetItem(_create_picture(entry), f"{entry.title.capitalize()}\n{grid_name}", self.hint_list)
            item.setToolTip(format_tooltip(entry.tooltip))
            item.setSizeHint(ITEM_SIZE)
            if selected_hint and entry.hint == selected_hint:
                self.hint_list.setCurrentItem(item)
        self.message_label.setText(empty_message)
        self.message_label.setVisible(not entries)
        self.hint_list.setVisible(bool(entries))
        self._update_item_colors()
        self._update_remove_action()

    def _update_item_colors(self) -> None:
        theme = theme_manager.theme
        for row, entry in enumerate(self.entries):
            color = theme.user_subgoal if entry.hint else theme.discovered_subgoal
            self.hint_list.item(row).setForeground(QColor(color))

    def _get_selected_hint(self) -> Hint | None:
        row = self.hint_list.currentRow()
        return self.entries[row].hint if 0 <= row < len(self.entries) else None

    def _update_remove_action(self) -> None:
        self.remove_action.setEnabled(self._get_selected_hint() is not None)

    def _remove_selected_hint(self) -> None:
        if hint := self._get_selected_hint():
            self._editor.remove_hint(hint)

    def _request_subgoal_editor(self) -> None:
        self.subgoal_editor_requested.emit()


def _create_picture(entry: HintListEntry) -> QIcon:
    """Draw the entry's grid, and circle a wrong cell. The picture has twice the resolution, for dense screens."""
    size, (rows, columns) = 2 * PICTURE_SIZE_PIXELS, entry.grid.shape
    cell_size, pixmap = size / max(rows, columns), QPixmap(size, size)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.translate((size - columns * cell_size) / 2, (size - rows * cell_size) / 2)
        painter.drawImage(QRectF(0, 0, columns * cell_size, rows * cell_size), array_to_qimage(PALETTE[entry.grid]))
        if entry.hint and entry.hint.kind == "wrong_cell":
            row, column = entry.hint.cell
            cell_rect = QRectF(column * cell_size, row * cell_size, cell_size, cell_size).adjusted(-5, -5, 5, 5)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for color, width in (("#000000", 7), ("#ffffff", 3)):
                painter.setPen(QPen(QColor(color), width))
                painter.drawEllipse(cell_rect)
    icon = QIcon(pixmap)
    # Without this, a selected item's colors are tinted.
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon
