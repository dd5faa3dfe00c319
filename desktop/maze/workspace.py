"""The Maze workspace: one run at a time, training on a background thread while the user edits subgoals."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from time import monotonic

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QKeyEvent, QShowEvent
from PySide6.QtWidgets import QMenu, QStackedLayout, QWidget

from agents.gats.inspection.snapshot import MazeSnapshot, SubgoalSnapshot
from agents.gats.manifests import RUN_KIND, build_manifest, has_custom_agent
from agents.gats.settings import MazeSettings
from agents.gats.subgoal_edits import SubgoalPlacement
from desktop.live import LiveRun
from desktop.maze.controllers.manual_play import ManualPlayController
from desktop.maze.controllers.search_edits import SearchEditController
from desktop.maze.controllers.side_by_side_presets import SideBySidePresets
from desktop.maze.controllers.subgoal_editor import SubgoalEditor
from desktop.maze.controllers.world_actions import WorldActions
from desktop.maze.dialogs.frame_picker import FramePickerDialog
from desktop.maze.dialogs.run_settings import SeedExperimentDialog
from desktop.maze.dialogs.sweep_dialog import SweepDialog
from desktop.maze.warm_up import warm_up_search
from desktop.maze.world_manifests import WorldKind, build_manifest_in_same_world, get_world_kind, get_world_settings
from desktop.maze_widgets.rendering.renderer import SUBGOALS_LAYER
from desktop.maze_widgets.seed_experiment import NO_SUBGOALS_BASELINE
from desktop.maze_widgets.views.grid_canvas import ACTIONS_BY_ARROW_KEY
from desktop.maze_widgets.views.run_panels import MazeRunPanels
from desktop.training_component import RunSpec, TrainingComponent
from desktop.widgets.base.factories import create_action, create_button, create_hbox
from desktop.widgets.base.toolbar_section import ToolbarSection
from desktop.widgets.controls.run_controls import RunControls
from desktop.workers.executor import BackgroundExecutor
from desktop.workspace import Workspace
from engine.runs.run_directory import Manifest, clear_old_demos
from engine.runs.runner import Runner

MAZE_CAPTION = "Click a cell to add a subgoal; drag one to move it. Arrow keys let you play."
ENVIRONMENT_CAPTION = "Click a visited cell to add a subgoal, or add one below. Press P to play."
CUSTOM_CAPTION = "Click a visited cell to add a subgoal. Press P to play."
NO_CELLS_CAPTION = "Add a subgoal in the list below. Press P to play."
NO_SUBGOALS_CAPTION = "Your own agent. Press P to play."
MANUAL_PLAY_CAPTION_TEMPLATE = "You are playing: step {:,}. Arrow keys move; Esc returns to the agent."
# At maximum speed, for any world but a maze. Its snapshot and its board cost several times as much as a maze's.
UNTHROTTLED_REDRAW_INTERVAL_SECONDS = 0.12

# A deep tree does much of the subgoals' work, so they matter most beside a shallow one.
PRESET_COMPARISON_SETTINGS, PRESET_COMPARISON_STEPS = MazeSettings(size=31, depth=1), 5000


class MazeWorkspace(Workspace, TrainingComponent):
    title, kind = "Maze", RUN_KIND
    forked_message = "Forked, and paused. Edit the subgoals, then press Start: the curves show both branches."

    # Emitted with a `SeedExperiment`.
    experiment_requested = Signal(object)
    # Emitted with a `Sweep` and its `WorkerPool`.
    sweep_requested = Signal(object, object)

    def __init__(self, executor: BackgroundExecutor, parent: QWidget) -> None:
        super().__init__(executor, parent)
        self.run_controls = RunControls()
        self._next_redraw_at = 0.0
        self.warm_up_future: Future[None] | None = None
        self.live_run: LiveRun[MazeSnapshot] = LiveRun(executor, self.run_controls, build_manifest(MazeSettings()))
        self.subgoal_editor = SubgoalEditor(self, lambda: self.live_run.active_runner)
        self.world_actions = WorldActions(self, executor, self.live_run.manifest, self._get_episode_index)
        self._create_actions()
        self._node_subgoal_button = create_button(self.add_node_subgoal_action, "chip")
        history_buttons = (
            create_button(action, show_text=False)
            for action in (self.subgoal_editor.undo_action, self.subgoal_editor.redo_action)
        )
        self.search_edits = SearchEditController(self, self.subgoal_editor, self.add_frame_subgoal_action)
        list_buttons = [
            *self.search_edits.buttons,
            create_button(self.pin_action),
            create_button(self.delete_action),
            *history_buttons,
        ]
        self.run_panels = MazeRunPanels("maze", True, list_buttons, [self._node_subgoal_button])
        self.side_by_side = SideBySidePresets(self.live_run, lambda: self.run_panels.snapshot)
        self._subgoals_preset_button = create_button(self.side_by_side.subgoals_action, "choice")
        self.run_panels.curves_panel.add_caption_control(self._subgoals_preset_button)
        self.manual_play = ManualPlayController(
            self.run_panels.maze_view, self.run_controls, executor, self.live_run.manifest
        )
        self._page_layout = QStackedLayout(self)
        for page in (self.run_panels, self.manual_play.panel):
            self._page_layout.addWidget(page)
        self._create_menus()
        self._connect_signals()
        self.run_panels.reset_for_run(self.live_run.manifest)

    @property
    def live_runs(self) -> Sequence[LiveRun[MazeSnapshot]]:
        return [self.live_run]

    def create_runner(self, manifest: Manifest) -> Runner[MazeSnapshot]:
        runner = super().create_runner(manifest)
        clear_old_demos()
        return runner

    def attach_runs(self, specs: Sequence[RunSpec], paused: bool) -> None:
        ((manifest, build_runner),) = specs
        self.subgoal_editor.flush_and_reset()
        self.context_changed.emit()
        self.run_panels.reset_for_run(manifest)
        self.live_run.start_run(manifest, build_runner, paused)
        self.manual_play.reset_for_run(manifest)
        self.world_actions.reset_for_run(manifest)
        # It compares built-in agents, which may not accept the world of a user-supplied one.
        self._subgoals_preset_button.setHidden(has_custom_agent(manifest))
        self.run_panels.maze_view.setFocus()

    def open_experiment_dialog(self, base_manifest: Manifest | None = None) -> SeedExperimentDialog:
        dialog = SeedExperimentDialog(base_manifest or self.live_run.manifest, self.executor, self.window())
        dialog.accepted.connect(lambda: self.experiment_requested.emit(dialog.experiment))
        dialog.open()
        return dialog

    def open_sweep_dialog(self, base_manifest: Manifest | None = None) -> None:
        dialog = SweepDialog(base_manifest or self.live_run.manifest, self.executor, self.window())
        dialog.accepted.connect(lambda: self.sweep_requested.emit(dialog.sweep, dialog.pool))
        dialog.open()

    def preload_pages(self) -> Iterator[None]:
        """The search is loaded after the first run's learner, which it would otherwise delay."""
        if self.live_run.last_runner:
            self._start_warm_up()
        else:
            self.live_run.run_opened.connect(self._start_warm_up, Qt.ConnectionType.SingleShotConnection)
        yield

    def on_frame_tick(self) -> None:
        self.live_run.poll_runner()
        self.subgoal_editor.process_edit_queue()
        is_rate_limited = self.is_unthrottled and not self.run_panels.maze_view.maze
        if not is_rate_limited or monotonic() >= self._next_redraw_at:
            self._next_redraw_at = monotonic() + UNTHROTTLED_REDRAW_INTERVAL_SECONDS
            self._show_run()

    def stop_workers(self) -> None:
        self.subgoal_editor.flush_and_reset()
        super().stop_workers()

    def showEvent(self, event: QShowEvent) -> None:
        self._focus_page()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ACTIONS_BY_ARROW_KEY:
            self.manual_play.move_player(ACTIONS_BY_ARROW_KEY[Qt.Key(event.key())], event.isAutoRepeat())
        elif event.key() == Qt.Key.Key_Escape:
            self.manual_play.return_control_to_agent()
            self.run_panels.tree_panel.clear_selection()
        else:
            event.ignore()

    def _create_actions(self) -> None:
        def bind_to_selection(edit: Callable[[SubgoalSnapshot], None]) -> Callable[[], None]:
            return lambda: edit(self.run_panels.selected_subgoal) if self.run_panels.selected_subgoal else None

        make_action = partial(create_action, self)
        self.fork_action = make_action(
            "Fork", self._fork_current_run, "Ctrl+B", "Branch this run, to see if an edit helps", "fork"
        )
        self.compare_seeds_action = make_action(
            "Compare…", self.open_experiment_dialog, "Ctrl+T", "Train several seeds, and plot them", "curves"
        )
        self.preset_comparison_action = make_action("Compare with and without subgoals…", self._open_preset_comparison)
        self.sweep_action = make_action("Sweep…", self.open_sweep_dialog, "Ctrl+Shift+T")
        self.pin_action = make_action(
            "Pin",
            bind_to_selection(self.subgoal_editor.toggle_pin),
            "Ctrl+P",
            "Keep it, and visit it in every episode",
            "pin",
        )
        self.delete_action = make_action(
            "Delete",
            bind_to_selection(self.subgoal_editor.delete_subgoal),
            "Del",
            "Delete the selected subgoal",
            "trash",
        )
        self.add_frame_subgoal_action = make_action(
            "From a frame…", self._pick_frame, tooltip="Make a subgoal from any frame seen", icon_name="plus"
        )
        self.add_node_subgoal_action = make_action(
            "Make subgoal", self._add_node_subgoal, tooltip="Make the selected node's frame a subgoal"
        )

    def _create_menus(self) -> None:
        play_action, world = self.manual_play.play_action, self.world_actions
        toolbar_actions = (
            play_action,
            world.restart_action,
            world.new_run_action,
            world.settings_action,
            world.edit_action,
            self.fork_action,
            self.compare_seeds_action,
        )
        buttons, toolbar_section = QWidget(), ToolbarSection()
        world_button = create_button(world.pick_action, "choice")
        buttons.setLayout(
            create_hbox(world_button, 8, self.run_controls, *map(create_button, toolbar_actions), None, spacing=0)
        )
        toolbar_section.addWidget(buttons)
        self.toolbar.addSeparator()
        self.toolbar.addWidget(toolbar_section)
        comparison_actions = self.fork_action, self.compare_seeds_action, self.preset_comparison_action
        self.actions_by_menu = {
            "&File": [world.pick_action, world.new_run_action, world.edit_action, world.save_action],
            "&Edit": [
                self.subgoal_editor.undo_action,
                self.subgoal_editor.redo_action,
                None,
                self.add_frame_subgoal_action,
                *self.search_edits.menu_actions,
                self.add_node_subgoal_action,
                self.pin_action,
                self.delete_action,
                None,
                self.run_panels.move_objects_action,
            ],
            "&Run": [
                *self.run_controls.menu_actions,
                None,
                world.restart_action,
                world.settings_action,
                None,
                *comparison_actions,
                self.sweep_action,
                None,
                *self.side_by_side.menu_actions,
                None,
                play_action,
            ],
            "&View": [*self.run_panels.layer_actions.values(), None, *self.run_panels.tree_panel.menu_actions],
        }

    def _connect_signals(self) -> None:
        view = self.run_panels.maze_view
        view.subgoal_add_requested.connect(self.subgoal_editor.add_subgoal)
        view.subgoal_move_requested.connect(self.subgoal_editor.move_subgoal)
        view.subgoal_menu_requested.connect(self._show_subgoal_menu)
        self.run_panels.selection_changed.connect(self._show_selection)
        self.run_panels.tree_panel.tree_view.node_selected.connect(self._show_selection)
        self.side_by_side.notification_posted.connect(self.notification_posted)
        self.search_edits.connect_panels(self.run_panels)
        self.search_edits.notification_posted.connect(self.notification_posted)
        self.subgoal_editor.edit_rejected.connect(self.notification_posted)
        self.subgoal_editor.pending_cell_changed.connect(view.set_pending_cell)
        self.subgoal_editor.edit_applied.connect(self._show_edit)
        self.run_controls.step_requested.connect(self.run_panels.tree_panel.clear_selection)
        self.live_run.status_changed.connect(self._show_status)
        self.live_run.run_opened.connect(self.run_opened)
        self.manual_play.state_changed.connect(self._show_caption)
        self.manual_play.state_changed.connect(self._show_page)
        self.manual_play.goal_reached.connect(self.notification_posted)
        self.manual_play.panel.environment_failed.connect(self.error_occurred)
        self.world_actions.run_requested.connect(self.start_new_run)
        self.world_actions.error_occurred.connect(self.error_occurred)

    def _start_warm_up(self) -> None:
        self.warm_up_future = self.executor.submit_task(warm_up_search)

    def _get_episode_index(self) -> int:
        return self.run_panels.snapshot.episode_count if self.run_panels.snapshot else 0

    def _show_page(self) -> None:
        page = self.manual_play.panel if self.manual_play.is_panel_active else self.run_panels
        if page is not self._page_layout.currentWidget():
            self._page_layout.setCurrentWidget(page)
            self._focus_page()

    def _focus_page(self) -> None:
        (self.manual_play.panel if self.manual_play.is_panel_active else self.run_panels.maze_view).setFocus()

    def _show_run(self) -> None:
        runner = self.live_run.last_runner
        if runner and self.isVisible() and (view := runner.get_latest_view()):
            parent = self.live_run.get_parent_curves(view.step_count)
            self.run_panels.show_run(view, runner.recorder.curves, self.run_controls.is_high_speed, parent)

    def _show_status(self, text: str) -> None:
        self.status_changed.emit(text)
        if not self.run_panels.move_objects_action.isChecked():
            self._show_caption()
        self.run_controls.set_run_actions_enabled(not self.live_run.has_failed)
        self.fork_action.setEnabled(not self.live_run.has_failed)
        self.add_frame_subgoal_action.setEnabled(
            not (self.live_run.has_failed or has_custom_agent(self.live_run.manifest))
        )
        if self.live_run.has_failed and not self.run_panels.snapshot:
            self.run_panels.tree_panel.show_message("This run could not start. Choose another world or agent.")

    def _show_selection(self) -> None:
        selected = self.run_panels.selected_subgoal
        self.pin_action.setEnabled(selected is not None)
        self.delete_action.setEnabled(selected is not None)
        self.pin_action.setText("Unpin" if selected and selected.placement.is_pinned else "Pin")
        self.add_node_subgoal_action.setEnabled(self.run_panels.tree_panel.selected_frame is not None)
        self._node_subgoal_button.setVisible(self.add_node_subgoal_action.isEnabled())

    def _show_edit(self, placement: SubgoalPlacement | None) -> None:
        self.run_panels.layer_actions[SUBGOALS_LAYER].setChecked(True)
        self.run_panels.maze_view.selected_position = placement.position if placement else None
        self.run_panels.reset_redraw_timers()
        self._show_run()

    def _show_subgoal_menu(self, position: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addActions([self.pin_action, self.delete_action])
        menu.popup(position)

    def _show_caption(self) -> None:
        step_count, is_custom = len(self.manual_play.positions) - 1, has_custom_agent(self.live_run.manifest)
        if step_count >= 0:
            caption = MANUAL_PLAY_CAPTION_TEMPLATE.format(step_count)
        elif (snapshot := self.run_panels.snapshot) and not _accepts_subgoals(snapshot):
            caption = NO_SUBGOALS_CAPTION
        elif (scene := self.run_panels.maze_view.scene) and scene.no_overlay_reason:
            caption = NO_SUBGOALS_CAPTION if is_custom else NO_CELLS_CAPTION
        else:
            environment_caption = CUSTOM_CAPTION if is_custom else ENVIRONMENT_CAPTION
            caption = MAZE_CAPTION if self.run_panels.maze_view.maze else environment_caption
        self.run_panels.maze_panel.caption_label.setText(caption)

    def _fork_current_run(self) -> None:
        if runner := self.live_run.active_runner:
            self.start_forked_run(runner.run_directory)

    def _open_preset_comparison(self) -> None:
        manifest = self.live_run.manifest
        if get_world_kind(manifest) is WorldKind.MAZE:
            dialog = self.open_experiment_dialog(build_manifest(PRESET_COMPARISON_SETTINGS))
            dialog.note_label.setText(
                "Depth is 1 here, since a deep tree does much of the subgoals' work. Try 12 afterwards."
            )
        else:
            settings = get_world_settings(manifest)
            if settings.subgoals == "none":
                settings = replace(settings, subgoals=MazeSettings().subgoals)
            dialog = self.open_experiment_dialog(build_manifest_in_same_world(manifest, settings))
        dialog.step_count_spin_box.setValue(PRESET_COMPARISON_STEPS)
        dialog.baseline_combo.setCurrentText(NO_SUBGOALS_BASELINE)

    def _pick_frame(self) -> None:
        if self.run_panels.snapshot:
            picker = FramePickerDialog(self.run_panels.snapshot, self)
            picker.accepted.connect(lambda: self.subgoal_editor.add_subgoal(frame=picker.selected_frame))
            picker.open()

    def _add_node_subgoal(self) -> None:
        if (frame := self.run_panels.tree_panel.selected_frame) is not None:
            self.subgoal_editor.add_subgoal(frame=frame)
            self.run_panels.tree_panel.clear_selection()


def _accepts_subgoals(snapshot: MazeSnapshot) -> bool:
    return snapshot.agent_methods is None or "set_subgoals" in snapshot.agent_methods
