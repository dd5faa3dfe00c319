"""The Sokoban level editor."""

import secrets
from collections.abc import Sequence
from pathlib import Path

import pygame
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QDialogButtonBox, QFileDialog, QWidget

from desktop.maze.dialogs.grid_editor import EditorCanvas, EditorConfig, GridEditorDialog
from desktop.maze_widgets.rendering.renderer import MazeRenderer
from desktop.maze_widgets.rendering.sokoban_sprites import draw_sokoban
from desktop.style.theme_manager import theme_manager
from desktop.widgets.base.dialogs import ask_confirmation, ask_save_path
from desktop.widgets.base.factories import (
    ElidedLabel,
    create_action,
    create_button,
    create_hbox,
    create_label,
    create_spin_box,
)
from engine.errors import InputError
from engine.pluralization import format_count
from engine.runs.atomic_io import write_text_atomic
from engine.sokoban.editing import clear_level, paint_cell
from engine.sokoban.env import render_level
from engine.sokoban.generation import generate_level
from engine.sokoban.levels import format_levels, read_levels
from engine.sokoban.rules import BOX, FLOOR, MAX_SIDE, PLAYER, TARGET, WALL, Level
from engine.sokoban.validation import find_cornered_boxes, format_cell, validate_level

LEVEL_FILE_FILTER = "Sokoban levels (*.xsb *.sok *.txt);;All files (*)"
EDITOR_CONFIG = EditorConfig(
    title="Sokoban editor",
    noun="levels",
    caption="Drag to paint, or use the arrow keys and Space; the right button erases. Each box needs a target.",
    brush_names={WALL: "Wall", FLOOR: "Floor", BOX: "Box", TARGET: "Target", PLAYER: "Player"},
    eraser_kind=FLOOR,
    max_side=MAX_SIDE,
    paint_cell=paint_cell,
    clear_grid=clear_level,
)


def save_levels_as(levels: Sequence[Level], parent: QWidget) -> bool:
    if path := ask_save_path(parent, "Save levels", "levels", "xsb"):
        write_text_atomic(path, format_levels(levels))
    return path is not None


class _LevelCanvas(EditorCanvas[Level]):
    def draw_grid(self, surface: pygame.Surface, renderer: MazeRenderer) -> None:
        theme = theme_manager.theme
        surface.fill(theme.panel)
        draw_sokoban(surface, renderer.grid_rect, render_level(self.grid), theme)
        for cell in find_cornered_boxes(self.grid):
            renderer.draw_cell_outline(surface, cell, theme.bad)


class SokobanEditorDialog(GridEditorDialog[Level]):
    """Edits a collection of playable `levels`, or one generated level if it is None. On `accepted`, read `levels`."""

    def __init__(self, levels: Sequence[Level] | None, parent: QWidget, level_index: int = 0) -> None:
        super().__init__(tuple(levels or [_generate_random_level()]), _LevelCanvas(), EDITOR_CONFIG, parent)
        # These are not validated again after each stroke.
        self._playable_levels = set(self.grids)
        self.level_spin_box = create_spin_box(1, 1, 1, "The level of the collection that is shown")
        self._level_label = ElidedLabel(role="caption")
        self.random_action = create_action(
            self,
            "Random",
            lambda: self.replace_grid(_generate_random_level()),
            "R",
            "Replace this level with a generated one, which has a solution",
            "restart",
        )
        self.add_action = create_action(
            self, "Add level", self._add_level, "Ctrl+N", "Insert a generated level after this one", "plus"
        )
        self.remove_action = create_action(self, "Remove level", self._remove_level, icon_name="minus")
        self.open_action = create_action(
            self, "Open…", self._choose_file, "Ctrl+O", "Open an XSB or Boxoban file", "folder"
        )
        actions = self.random_action, self.add_action, self.remove_action, self.open_action
        collection_layout = create_hbox(
            create_label("Level", "caption"), self.level_spin_box, (self._level_label, 1), *map(create_button, actions)
        )
        self.body_layout.insertLayout(0, collection_layout)
        self.level_spin_box.valueChanged.connect(lambda number: self.show_grids(self.grids, number - 1))
        self.show_grids(self.grids, level_index)

    @property
    def levels(self) -> tuple[Level, ...]:
        return self.grids

    def open_file(self, path: Path) -> None:
        try:
            levels = read_levels(path)
        except InputError as error:
            self.show_status(str(error), False)
            return
        if self.grids == self.saved_grids or ask_confirmation(
            self, "Discard the changes?", f"Your changes to the levels will be lost. Open {path.name}?"
        ):
            self.saved_grids = levels
            self._playable_levels.update(levels)
            self.apply_edit(levels, 0)

    def show_grids(self, grids: tuple[Level, ...], index: int) -> None:
        super().show_grids(grids, index)
        with QSignalBlocker(self.level_spin_box):
            self.level_spin_box.setMaximum(len(grids))
            self.level_spin_box.setValue(index + 1)
        self._level_label.setText(f"of {len(grids):,}" + (f"  ·  {self.grid.title}" if self.grid.title else ""))
        self.remove_action.setEnabled(len(grids) > 1)
        train_button = self.button_box.button(QDialogButtonBox.StandardButton.Ok)
        train_button.setText("Train on it" if len(grids) == 1 else "Train on them")
        # A file with an unplayable level could not be opened again.
        self.save_button.setEnabled(train_button.isEnabled())

    def validate_grids(self) -> str:
        for index in (self.grid_index, *range(len(self.grids))):
            if (level := self.grids[index]) not in self._playable_levels:
                try:
                    _validate_edited_level(level)
                except InputError as error:
                    if index == self.grid_index:
                        raise
                    raise InputError(f"Level {index + 1:,}: {error}") from error
                self._playable_levels.add(level)
        return (
            f"Ready: {format_count(len(self.grids), 'level')}. "
            f"By default, an episode of this one ends after {self.grid.default_episode_limit:,} steps."
        )

    def write_grids(self) -> bool:
        return save_levels_as(self.grids, self)

    def _add_level(self) -> None:
        index = self.grid_index + 1
        self.apply_edit((*self.grids[:index], _generate_random_level(), *self.grids[index:]), index)

    def _remove_level(self) -> None:
        levels = self.grids[: self.grid_index] + self.grids[self.grid_index + 1 :]
        self.apply_edit(levels, min(self.grid_index, len(levels) - 1))

    def _choose_file(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Open levels", filter=LEVEL_FILE_FILTER)[0]:
            self.open_file(Path(name))


def _generate_random_level() -> Level:
    return generate_level(secrets.randbits(64))


def _validate_edited_level(level: Level) -> None:
    validate_level(level)
    if cells := find_cornered_boxes(level):
        raise InputError(f"The box at {format_cell(cells[0])} is in a corner, so it can never be pushed to a target.")
