"""The actions that select, edit and save the world of a run. Each new run is requested by a signal."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from agents.gats.manifests import (
    build_manifest,
    create_environment,
    parse_manifest_levels,
    parse_manifest_maze,
    parse_settings,
)
from desktop.maze.dialogs.maze_editor import MazeEditorDialog, save_maze_as
from desktop.maze.dialogs.run_settings import RunSettingsDialog
from desktop.maze.dialogs.sokoban_editor import SokobanEditorDialog, save_levels_as
from desktop.maze.picker.dialog import WorldPickerDialog
from desktop.maze.world_manifests import (
    WorldKind,
    build_manifest_in_same_world,
    build_reseeded_manifest,
    get_maze_settings,
    get_world_kind,
    read_sokoban_manifest,
)
from desktop.widgets.base.factories import create_action
from desktop.widgets.base.row_fitter import set_short_text
from desktop.workers.executor import BackgroundExecutor, LatestTaskRunner, format_error
from engine.errors import InputError
from engine.maze.generation import generate_maze
from engine.runs.run_directory import Manifest
from engine.sokoban.rules import Level
from engine.sokoban.world import SokobanWorld


class WorldActions(QObject):
    # Emitted with the manifest of the new run.
    run_requested = Signal(object)
    error_occurred = Signal(str)

    def __init__(
        self, parent: QWidget, executor: BackgroundExecutor, manifest: Manifest, get_episode_index: Callable[[], int]
    ) -> None:
        """`get_episode_index` returns the index of the training episode that the window shows."""
        super().__init__(parent)
        self._dialog_parent, self._executor, self._get_episode_index = parent, executor, get_episode_index
        self._file_task = LatestTaskRunner(executor)
        make_action = partial(create_action, parent)
        self.pick_action = make_action(
            "Choose world…",
            partial(self._open_dialog, WorldPickerDialog),
            "Ctrl+G",
            "Choose a maze, Sokoban, MiniGrid, a classic environment or your own",
            "world",
        )
        self.restart_action = make_action(
            "Restart",
            partial(self._request_run, build_manifest_in_same_world),
            "Ctrl+R",
            "Train a new agent in the same environment",
            "restart",
        )
        self.new_run_action = make_action(
            "New maze or run",
            partial(self._request_run, build_reseeded_manifest),
            "Ctrl+N",
            "Train a new agent in a new maze or, in another world, with a new seed",
            "maze",
        )
        self.settings_action = make_action(
            "Settings…",
            partial(self._open_dialog, RunSettingsDialog),
            "Ctrl+,",
            "Choose the environment and the agent",
            "settings",
        )
        self.edit_action = make_action(
            "Edit maze or levels…", self._open_editor, "Ctrl+M", "Draw your own maze or Sokoban levels", "pencil"
        )
        self.save_action = make_action("Save maze or levels as…", self._save_world, "Ctrl+S")
        set_short_text(self.new_run_action, "New")
        set_short_text(self.edit_action, "Edit")
        self.reset_for_run(manifest)

    def reset_for_run(self, manifest: Manifest) -> None:
        self._manifest, kind = manifest, get_world_kind(manifest)
        self._file_task.discard_task()
        noun = "levels" if kind is WorldKind.SOKOBAN else "maze"
        self.pick_action.setIconText(f"World: {kind} ▾")
        self.new_run_action.setText("New maze" if kind is WorldKind.MAZE else "New run")
        self.edit_action.setText(f"Edit {noun}…" if kind in (WorldKind.MAZE, WorldKind.SOKOBAN) else "Draw a maze…")
        self.save_action.setText(f"Save {noun} as…")
        self.save_action.setEnabled(kind in (WorldKind.MAZE, WorldKind.SOKOBAN))

    def open_level_file(self, path: Path) -> None:
        """Read the Sokoban levels in `path` on a background thread, and then request a run on them."""
        self._file_task.submit_task(partial(read_sokoban_manifest, path), self.run_requested.emit)

    def _request_run(self, derive_manifest: Callable[[Manifest], Manifest]) -> None:
        try:
            self.run_requested.emit(derive_manifest(self._manifest))
        except InputError as error:
            self.error_occurred.emit(str(error))

    def _open_dialog(self, dialog_class: type[WorldPickerDialog | RunSettingsDialog]) -> None:
        dialog = dialog_class(self._manifest, self._executor, self._dialog_parent)
        dialog.accepted.connect(lambda: self.run_requested.emit(dialog.manifest))
        dialog.open()

    def _open_editor(self) -> None:
        self._edit_levels() if get_world_kind(self._manifest) is WorldKind.SOKOBAN else self._edit_maze()

    def _edit_maze(self) -> None:
        maze = parse_manifest_maze(self._manifest) or generate_maze("perfect", 21, seed=0)
        editor = MazeEditorDialog(maze, self._dialog_parent)
        # An episode limit chosen for another maze may be too short for this one, and the drawing would be lost.
        settings = replace(get_maze_settings(self._manifest), episode_limit=None)
        editor.accepted.connect(lambda: self.run_requested.emit(build_manifest(settings, editor.maze)))
        editor.open()

    def _edit_levels(self) -> None:
        levels, level_index = self._get_levels()
        editor = SokobanEditorDialog(levels, self._dialog_parent, level_index)
        # A `maze_seed` would select only one of the edited levels.
        settings = replace(parse_settings(self._manifest), episode_limit=None, maze_seed=None)
        editor.accepted.connect(lambda: self.run_requested.emit(build_manifest(settings, editor.levels)))
        editor.open()

    def _get_levels(self) -> tuple[tuple[Level, ...], int]:
        """Return the run's collection and the current level's index. Of generated levels, only the current one."""
        world = create_environment(self._manifest)
        assert isinstance(world, SokobanWorld)
        level = world.select_level(self._get_episode_index(), is_evaluation=False)
        levels = parse_manifest_levels(self._manifest) or (level,)
        return levels, levels.index(level)

    def _save_world(self) -> None:
        try:
            if maze := parse_manifest_maze(self._manifest):
                save_maze_as(maze, self._dialog_parent)
            else:
                save_levels_as(self._get_levels()[0], self._dialog_parent)
        except OSError as error:
            self.error_occurred.emit(format_error(error))
