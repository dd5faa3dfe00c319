"""The board of any world. The user clicks to add a subgoal, and drags to move a subgoal or a part of the level."""

import math
from dataclasses import replace

import numpy as np
import pygame
from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent

from agents.gats.inspection.snapshot import MazeSnapshot, SubgoalSnapshot
from agents.gats.subgoal_edits import SubgoalPosition
from desktop.maze_widgets.rendering.renderer import (
    MazeRenderer,
    PlayerMarker,
    Point,
    create_player_marker,
    get_visible_subgoals,
)
from desktop.maze_widgets.rendering.scene import Scene, SceneBuilder
from desktop.maze_widgets.views.grid_canvas import ACTIONS_BY_ARROW_KEY, GridCanvas
from desktop.style.theme_manager import theme_manager
from engine.maze.rules import Cell

# The fraction of the remaining distance to its cell that the player sprite moves per frame.
POSITION_INTERPOLATION_FACTOR = 0.45


class MazeView(GridCanvas):
    subgoal_add_requested = Signal(tuple)
    subgoal_move_requested = Signal(object, tuple)
    subgoal_selected = Signal(object)
    subgoal_menu_requested = Signal(QPoint)
    # Arguments: the source and target cells of a dragged wall or object.
    object_moved = Signal(tuple, tuple)

    def __init__(self, is_editable: bool) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.snapshot: MazeSnapshot | None = None
        self.scene: Scene | None = None
        # If true, a drag moves a wall or an object instead of a subgoal, as it does with Shift.
        self.moves_objects = False
        # If false, the player sprite is always on its cell.
        self.is_animated = True
        self.visible_layers: frozenset[str] = frozenset()
        self.selected_position: SubgoalPosition | None = None
        # During manual play, this marker replaces the agent and its overlays.
        self.manual_player: PlayerMarker | None = None
        # The cell of an edit that is queued until the current step ends.
        self.pending_cell: Cell | None = None
        self._is_editable = is_editable
        self._player_position: Point | None = None
        self._pressed_cell: Cell | None = None
        self._dragged_subgoal: SubgoalSnapshot | None = None
        self._dragged_object_cell: Cell | None = None
        self._scene_builder: SceneBuilder | None = None

    def show_environment(self, scene_builder: SceneBuilder) -> None:
        self._scene_builder, self.maze, self.scene = (
            scene_builder,
            scene_builder.maze,
            scene_builder.build_initial_scene(),
        )
        self.snapshot = self._player_position = self.hovered_cell = None
        self.cancel_drag()

    def cancel_drag(self) -> None:
        self._pressed_cell = self._dragged_subgoal = self._dragged_object_cell = None
        self.update()

    def show_snapshot(self, snapshot: MazeSnapshot | None, is_deferred: bool = False) -> None:
        """Call once per frame, to animate the player's movement. `is_deferred` needs the window's frame timer."""
        if snapshot and snapshot is not self.snapshot and self._scene_builder:
            if self.snapshot and snapshot.episode_count != self.snapshot.episode_count and not snapshot.uses_layout:
                # The dragged object belongs to the previous episode's layout.
                self._player_position = self._dragged_object_cell = None
            self.scene = self._scene_builder.build_from_snapshot(snapshot)
            if self.hovered_cell and not np.less(self.hovered_cell, self.scene.shape).all():
                self.hovered_cell = None
        scene = self.scene
        target = self.manual_player.position if self.manual_player else scene.player_cell if scene else None
        position: Point | None = target
        if (
            self.is_animated
            and target
            and self._player_position
            and 0.03 < math.dist(target, self._player_position) < 1.6
        ):
            row, column = (
                old + POSITION_INTERPOLATION_FACTOR * (new - old)
                for old, new in zip(self._player_position, target, strict=True)
            )
            position = row, column
        if snapshot is not self.snapshot or position != self._player_position:
            self.snapshot, self._player_position = snapshot, position
            self.defer_update() if is_deferred else self.update()

    def set_pending_cell(self, cell: Cell | None) -> None:
        self.pending_cell = cell
        self.update()

    def draw_surface(self, surface: pygame.Surface) -> None:
        if self.manual_player and self.maze:
            player = replace(self.manual_player, position=self._player_position or self.manual_player.position)
            self.get_renderer(surface, self.maze.shape).draw_frame(surface, None, frozenset(), player)
        elif scene := self.scene:
            renderer = self.get_renderer(surface, scene.shape, scene.maze, scene.view_image is not None)
            renderer.draw_frame(surface, scene, self.visible_layers, create_player_marker(scene, self._player_position))
            self._draw_cursors(surface, renderer, scene)
        else:
            surface.fill(theme_manager.theme.panel)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        cell = self.get_cell_at(event.position())
        if self.manual_player or cell is None:
            return
        is_left_button = event.button() == Qt.MouseButton.LeftButton
        if is_left_button and self._is_object_gesture(event):
            self._dragged_object_cell = cell
            self.update()
            return
        subgoal = self._find_subgoal_at(cell)
        self.subgoal_selected.emit(subgoal)
        if self._is_editable and is_left_button:
            self._pressed_cell, self._dragged_subgoal = cell, subgoal
        elif self._is_editable and subgoal:
            self.subgoal_menu_requested.emit(event.globalPosition().toPoint())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.set_hovered_cell(self.get_cell_at(event.position()))
        if self._is_editable:
            shapes = Qt.CursorShape
            can_drag = self.hovered_cell and (
                self._is_object_gesture(event) or self._find_subgoal_at(self.hovered_cell)
            )
            self.setCursor(
                shapes.ClosedHandCursor
                if self._dragged_subgoal or self._dragged_object_cell
                else shapes.OpenHandCursor
                if can_drag
                else shapes.ArrowCursor
            )

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        cell, pressed_cell, dragged_subgoal = (
            self.get_cell_at(event.position()),
            self._pressed_cell,
            self._dragged_subgoal,
        )
        self._drop_object(cell)
        if not (cell and self.scene and (observation_cell := self.scene.to_observation_cell(cell))):
            return
        if dragged_subgoal and cell != pressed_cell:
            self.subgoal_move_requested.emit(dragged_subgoal, observation_cell)
        elif not dragged_subgoal and cell == pressed_cell:
            self.subgoal_add_requested.emit(observation_cell)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Shift with an arrow key moves the cursor. Enter acts as a click on its cell, or starts or ends a drag."""
        scene, cell = self.scene, self.hovered_cell
        is_shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        is_enter = self._is_editable and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if not scene:
            event.ignore()
        elif event.key() in ACTIONS_BY_ARROW_KEY and is_shifted:
            self.move_cursor(ACTIONS_BY_ARROW_KEY[Qt.Key(event.key())], scene.shape, scene.player_cell or (0, 0))
        elif event.key() == Qt.Key.Key_Escape and self._dragged_object_cell:
            self.cancel_drag()
        elif cell and is_enter and self._dragged_object_cell:
            self._drop_object(cell)
        elif cell and is_enter and self._is_object_gesture(event):
            self._dragged_object_cell = cell
            self.update()
        elif cell and is_enter and (observation_cell := scene.to_observation_cell(cell)):
            subgoal = self._find_subgoal_at(cell)
            self.subgoal_selected.emit(subgoal) if subgoal else self.subgoal_add_requested.emit(observation_cell)
        else:
            event.ignore()

    def _draw_cursors(self, surface: pygame.Surface, renderer: MazeRenderer, scene: Scene) -> None:
        """Draw the selection, the pending edit, the hovered cell and whatever is being dragged."""
        theme, cell = theme_manager.theme, self.hovered_cell if self._is_editable else None
        for subgoal in get_visible_subgoals(scene, self.visible_layers):
            if subgoal.cell and subgoal.placement.position == self.selected_position:
                renderer.draw_cell_outline(surface, subgoal.cell, theme.text)
        if self.pending_cell and not scene.no_overlay_reason:
            renderer.draw_pending_subgoal(surface, scene.to_board_cell(self.pending_cell))
        if source := self._dragged_object_cell:
            if cell:
                renderer.draw_dragged_cell(surface, source, cell)
            renderer.draw_cell_outline(surface, source, theme.muted)
        if cell and (source or (self.moves_objects and scene.is_level_editable)):
            renderer.draw_cell_outline(surface, cell, theme.accent)
        elif cell and scene.to_observation_cell(cell):
            unreachable_reason = scene.maze and scene.maze.get_unreachable_reason(cell)
            renderer.draw_cell_outline(surface, cell, theme.bad if unreachable_reason else theme.user_subgoal)
            if self._dragged_subgoal:
                renderer.draw_subgoal(surface, self._dragged_subgoal, cell)

    def _is_object_gesture(self, event: QMouseEvent | QKeyEvent) -> bool:
        is_requested = self.moves_objects or bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        return is_requested and self._is_editable and self.scene is not None and self.scene.is_level_editable

    def _drop_object(self, target: Cell | None) -> None:
        """End any drag, and emit `object_moved` if it took an object to another cell."""
        source = self._dragged_object_cell
        self.cancel_drag()
        if source and target and source != target:
            self.object_moved.emit(source, target)

    def _find_subgoal_at(self, cell: Cell) -> SubgoalSnapshot | None:
        return next(
            (subgoal for subgoal in get_visible_subgoals(self.scene, self.visible_layers) if subgoal.cell == cell), None
        )
