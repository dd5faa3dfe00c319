"""What the maze editor and the Sokoban editor share: brushes, size, undo, validation and saving."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pygame
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLayout, QWidget

from desktop.maze_widgets.rendering.renderer import MazeRenderer
from desktop.maze_widgets.views.grid_canvas import ACTIONS_BY_ARROW_KEY, GridCanvas
from desktop.style.theme_manager import theme_manager
from desktop.widgets.base.dialogs import DIALOG_MARGINS, ask_confirmation, create_dialog_buttons
from desktop.widgets.base.factories import (
    create_action,
    create_button,
    create_hbox,
    create_label,
    create_spin_box,
    create_vbox,
    make_actions_exclusive,
    set_style_role,
)
from desktop.workers.executor import format_error
from engine.errors import InputError
from engine.maze.character_grid import WALL, Cell, CharacterGrid


class EditorConfig[Grid: CharacterGrid](NamedTuple):
    title: str
    # What is edited, as the discard prompt names it.
    noun: str
    caption: str
    # The name of each cell character. Its first letter is the brush's shortcut.
    brush_names: dict[str, str]
    eraser_kind: str
    max_side: int
    paint_cell: Callable[[Grid, Cell, str], Grid]
    clear_grid: Callable[[Grid], Grid]


class EditorCanvas[Grid: CharacterGrid](GridCanvas):
    stroke_started = Signal()
    # Arguments: the cell, and whether it is being erased.
    cell_painted = Signal(tuple, bool)
    grid: Grid

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(520, 420)

    def show_grid(self, grid: Grid) -> None:
        self.grid = grid
        if self.hovered_cell and not grid.contains_cell(self.hovered_cell):
            self.hovered_cell = None
        self.update()

    def draw_grid(self, surface: pygame.Surface, renderer: MazeRenderer) -> None:
        raise NotImplementedError

    def draw_surface(self, surface: pygame.Surface) -> None:
        renderer = self.get_renderer(surface, self.grid.shape)
        self.draw_grid(surface, renderer)
        if self.hovered_cell:
            renderer.draw_cell_outline(surface, self.hovered_cell, theme_manager.theme.accent)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """The arrow keys move the cursor, and Space paints its cell."""
        if event.key() in ACTIONS_BY_ARROW_KEY:
            self.move_cursor(ACTIONS_BY_ARROW_KEY[Qt.Key(event.key())], self.grid.shape, (0, 0))
        elif event.key() == Qt.Key.Key_Space and self.hovered_cell:
            self.stroke_started.emit()
            self.cell_painted.emit(self.hovered_cell, False)
        else:
            event.ignore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.stroke_started.emit()
        self.hovered_cell = None
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        cell, previous_cell = self.get_cell_at(event.position()), self.hovered_cell
        self.set_hovered_cell(cell)
        if cell and cell != previous_cell and event.buttons():
            # A fast drag skips cells, so interpolate between consecutive mouse positions.
            (row, column), (to_row, to_column) = previous_cell or cell, cell
            length = max(abs(to_row - row), abs(to_column - column), 1)
            for step in range(1, length + 1):
                interpolated_cell = (
                    round(row + (to_row - row) * step / length),
                    round(column + (to_column - column) * step / length),
                )
                self.cell_painted.emit(interpolated_cell, bool(event.buttons() & Qt.MouseButton.RightButton))


class GridEditorDialog[Grid: CharacterGrid](QDialog):
    """Edits one of `grids` at a time. A subclass ends its constructor with `show_grids`."""

    def __init__(
        self, grids: tuple[Grid, ...], canvas: EditorCanvas[Grid], config: EditorConfig[Grid], parent: QWidget
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(config.title)
        self.grids = self.saved_grids = grids
        self.grid_index = 0
        self.canvas, self._config = canvas, config
        self._undo_stack: list[tuple[tuple[Grid, ...], int]] = []
        self._is_stroke_recorded = False
        self._brush_kind = WALL
        brushes = [
            create_action(self, name, partial(setattr, self, "_brush_kind", kind), name[0])
            for kind, name in config.brush_names.items()
        ]
        self.brush_actions = dict(zip(config.brush_names, make_actions_exclusive(self, brushes, 0), strict=True))
        self.size_spin_boxes = [
            create_spin_box(1, config.max_side, 1, f"Add or remove cells at the {edge}") for edge in ("bottom", "right")
        ]
        self.undo_action = create_action(self, "Undo", self._undo_edit, "Ctrl+Z", icon_name="undo")
        self.clear_action = create_action(
            self,
            "Clear",
            lambda: self.replace_grid(config.clear_grid(self.grid)),
            tooltip="Reset to an empty room of the same size",
            icon_name="trash",
        )
        self.validation_label = create_label(word_wrap=True)
        self.button_box = create_dialog_buttons(self, "Train on it")
        self.save_button = self.button_box.addButton("Save as…", QDialogButtonBox.ButtonRole.ActionRole)
        self.save_button.clicked.connect(self._save_grids)
        self.body_layout = create_vbox(
            self._create_toolbar(),
            create_label(config.caption, "caption"),
            (canvas, 1),
            self.validation_label,
            self.button_box,
            margins=DIALOG_MARGINS,
        )
        self.setLayout(self.body_layout)
        canvas.stroke_started.connect(partial(setattr, self, "_is_stroke_recorded", False))
        canvas.cell_painted.connect(self._paint_cell)
        for spin_box in self.size_spin_boxes:
            spin_box.valueChanged.connect(self._apply_size)
        canvas.setFocus()
        self.resize(760, 700)

    @property
    def grid(self) -> Grid:
        return self.grids[self.grid_index]

    def validate_grids(self) -> str:
        """Return the status line if `grids` can be trained on, or raise InputError."""
        raise NotImplementedError

    def write_grids(self) -> bool:
        """Ask for a path and write `grids` to it. Return False if the user cancels."""
        raise NotImplementedError

    def show_grids(self, grids: tuple[Grid, ...], index: int) -> None:
        self.grids, self.grid_index = grids, index
        for spin_box, length in zip(self.size_spin_boxes, self.grid.shape, strict=True):
            with QSignalBlocker(spin_box):
                spin_box.setValue(length)
        try:
            message, is_valid = self.validate_grids(), True
        except InputError as error:
            message, is_valid = str(error), False
        self.show_status(message, is_valid)
        self.button_box.button(QDialogButtonBox.StandardButton.Ok).setEnabled(is_valid)
        self.undo_action.setEnabled(bool(self._undo_stack))
        self.canvas.show_grid(self.grid)

    def show_status(self, message: str, is_valid: bool) -> None:
        self.validation_label.setText(message)
        set_style_role(self.validation_label, "good" if is_valid else "bad")

    def apply_edit(self, grids: tuple[Grid, ...], index: int, extends_last_edit: bool = False) -> None:
        if not extends_last_edit:
            self._undo_stack.append((self.grids, self.grid_index))
        self.show_grids(grids, index)

    def replace_grid(self, grid: Grid, extends_last_edit: bool = False) -> None:
        index = self.grid_index
        self.apply_edit((*self.grids[:index], grid, *self.grids[index + 1 :]), index, extends_last_edit)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter confirms a typed size, and must not also close the editor."""
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)

    def reject(self) -> None:
        if self.grids == self.saved_grids or ask_confirmation(
            self, "Discard the changes?", f"Your changes to the {self._config.noun} will be lost. Close?"
        ):
            super().reject()

    def _create_toolbar(self) -> QLayout:
        return create_hbox(
            *(create_button(brush, "chip") for brush in self.brush_actions.values()),
            None,
            create_label("Rows", "caption"),
            self.size_spin_boxes[0],
            create_label("Columns", "caption"),
            self.size_spin_boxes[1],
            create_button(self.clear_action),
            create_button(self.undo_action),
        )

    def _paint_cell(self, cell: Cell, is_erasing: bool) -> None:
        """A stroke is one undo step, and none if it changes nothing."""
        kind = self._config.eraser_kind if is_erasing else self._brush_kind
        if self.grid.contains_cell(cell) and (grid := self._config.paint_cell(self.grid, cell, kind)) != self.grid:
            self.replace_grid(grid, self._is_stroke_recorded)
            self._is_stroke_recorded = True

    def _apply_size(self) -> None:
        shape = self.size_spin_boxes[0].value(), self.size_spin_boxes[1].value()
        if shape != self.grid.shape:
            self.replace_grid(self.grid.resize_to(shape))

    def _undo_edit(self) -> None:
        self._is_stroke_recorded = False
        self.show_grids(*self._undo_stack.pop())

    def _save_grids(self) -> None:
        try:
            if self.write_grids():
                self.saved_grids = self.grids
        except (InputError, OSError) as error:
            self.show_status(format_error(error), False)
