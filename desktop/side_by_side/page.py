"""The Side by side page: synchronized boards above one plot."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import monotonic

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QAction, QKeyEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QMenu, QStackedLayout, QWidget

from desktop.maze_widgets.key_bindings import KEY_SYMBOLS, assign_keys, get_key_name
from desktop.maze_widgets.views.board_panel import create_layer_actions
from desktop.paged_workspace import Page
from desktop.side_by_side.board import BoardFactories, MemberBoard
from desktop.side_by_side.chart import Series, SharedChart
from desktop.side_by_side.group import SynchronizedGroup
from desktop.side_by_side.maze_board import MazeBoard
from desktop.side_by_side.members import PlayerMember
from desktop.side_by_side.spec import SideBySideSpec
from desktop.side_by_side.start_view import StartView
from desktop.side_by_side.summaries import format_player_result
from desktop.style.theme_manager import set_scaled_width
from desktop.widgets.base.factories import (
    create_action,
    create_button,
    create_hbox,
    create_label,
    create_menu_button,
    create_slider,
    create_splitter,
    create_vbox,
)
from desktop.widgets.base.row_fitter import RowFitter
from desktop.widgets.controls.run_controls import SPEED_PRESETS, RunControls
from desktop.workers.executor import BackgroundExecutor, LatestTaskRunner
from engine.runs.run_directory import Manifest

# A group starts at the lowest speed, in this range, that reaches its pause within TARGET_SECONDS.
INITIAL_SPEEDS, TARGET_SECONDS = (10, 30, 60, 120), 30
CHART_INTERVAL_SECONDS = 0.2
# The minimum extent of the plot's axis.
MIN_AXIS_STEPS = 100
PLAYER_LABEL, RESTART_KEY = "You", "R"
NEW_RUNS_STATUS = "These are new runs. They are saved, and listed under Compare."
REPLAY_STATUS = "Stored runs are replayed and not modified. Past its last saved step, a run continues in memory."


class SideBySidePage(Page):
    # Emitted with a `SeedExperiment`.
    experiment_requested = Signal(object)

    def __init__(
        self, executor: BackgroundExecutor, start_actions: Sequence[QAction], board_factories: BoardFactories
    ) -> None:
        """Each of `start_actions` leads to a call of `start_group`."""
        super().__init__(executor)
        self.group: SynchronizedGroup | None = None
        self.player: PlayerMember | None = None
        self._player_task = LatestTaskRunner(executor)
        self._actions_by_key: dict[str, int] = {}
        self._chart_due_at, self._is_chart_stale = 0.0, False
        self.run_controls = RunControls()
        self.run_controls.set_paused(True)
        self.run_controls.set_run_actions_enabled(False)
        self.layer_actions = create_layer_actions(self, "side_by_side")
        self.experiment_action = create_action(
            self,
            "Repeat on five seeds",
            self._request_experiment,
            tooltip="One seed proves little: plot the mean of five",
        )
        self._board_factories, self._board_layout = board_factories, create_hbox(spacing=8)
        # The boards of the current group, and all that have been built, by run kind and index.
        self.boards: list[MemberBoard] = []
        self._built_boards: dict[tuple[str, int], MemberBoard] = {}
        self._layer_buttons = [create_button(action, "chip") for action in self.layer_actions.values()]
        # The step at which the user finished an episode that has not been announced yet.
        self._unannounced_step: int | None = None
        self._experiment_button = create_button(self.experiment_action, "choice")
        self.chart = SharedChart(self._experiment_button, 6)
        self.step_slider = create_slider(0, 0, "Drag to replay every board from another step")
        self._title_label, self._step_label = create_label(role="title"), create_label(role="caption")
        self._keys_label = create_label(role="caption", word_wrap=True)
        self._build_layout(start_actions)
        for action in self.layer_actions.values():
            action.toggled.connect(self._show_layers)
        self.step_slider.valueChanged.connect(self._seek_to_step)
        self.run_controls.step_requested.connect(self._advance_one_step)

    @property
    def open_run_paths(self) -> list[Path]:
        return self.group.open_run_paths if self.group else []

    @property
    def is_unthrottled(self) -> bool:
        return self.run_controls.is_unthrottled

    def start_group(self, spec: SideBySideSpec) -> None:
        """The caller must have called `confirm_module_import`. Raises InputError if a manifest is invalid."""
        self.stop_workers()
        self._page_layout.setCurrentIndex(0)
        self.context_changed.emit()
        has_player, first_manifest = spec.player_episode_index is not None, spec.members[0].manifest
        entries = [(member.label, member.manifest) for member in spec.members]
        entries += [(PLAYER_LABEL, first_manifest)] * has_player
        self._reset_boards(entries)
        choices = self.boards[0].metric_choices
        self.chart.set_metric_choices(choices)
        self.group = SynchronizedGroup(self.executor, spec, {choice.metric_name for choice in choices.values()})
        step_count = self.group.pause_step - spec.start_step
        speed = next((each for each in INITIAL_SPEEDS if each * TARGET_SECONDS >= step_count), INITIAL_SPEEDS[-1])
        self.run_controls.speed_slider.setValue(SPEED_PRESETS.index(speed))
        self.status_changed.emit(NEW_RUNS_STATUS if spec.members[0].source is first_manifest else REPLAY_STATUS)
        if spec.player_episode_index is not None:
            create_player = partial(PlayerMember, first_manifest, spec.player_episode_index, spec.start_step)
            self._player_task.submit_task(create_player, self._set_player)
        self._title_label.setText(spec.title)
        self._keys_label.setText("")
        self._keys_label.setVisible(has_player)
        self.step_slider.setVisible(not has_player)
        self._experiment_button.setVisible(spec.experiment is not None)
        self.run_controls.set_paused(has_player)
        self.run_controls.set_run_actions_enabled(not has_player)
        self._page_layout.setCurrentIndex(1)
        self._show_chart(self.group)
        self.setFocus()

    def on_frame_tick(self) -> None:
        if not (self.isVisible() and (group := self.group)):
            return
        has_new_views = group.poll_members()
        if (
            has_new_views
            and not self.run_controls.is_paused
            and group.target_step == group.pause_step > group.spec.start_step
        ):
            self.run_controls.set_paused(True)
            self.notification_posted.emit(f"Paused at step {group.pause_step:,}. Start continues.")
        if not self.run_controls.is_paused:
            group.advance_members(self.run_controls.steps_per_second)
        if has_new_views:
            self._show_views(group)
        for board in self.boards:
            board.animate_player()
        if self._is_chart_stale and monotonic() > self._chart_due_at:
            self._show_chart(group)
        is_waiting = not group.is_at_target and (self.run_controls.is_paused or not group.views)
        self._step_label.setText(f"Step {group.target_step - self._get_origin_step(group):,}" + " …" * is_waiting)

    def stop_workers(self) -> None:
        self._player_task.discard_task()
        if self.group:
            self.group.request_stop()
        self.group, self.player, self._actions_by_key, self._unannounced_step = None, None, {}, None

    def showEvent(self, event: QShowEvent) -> None:
        self.setFocus()

    def event(self, event: QEvent) -> bool:
        """Give the player's keys priority over the window's shortcuts, such as the digits of the layers."""
        is_override = event.type() == QEvent.Type.ShortcutOverride
        if is_override and isinstance(event, QKeyEvent) and get_key_name(event) in self._actions_by_key:
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, group, player = get_key_name(event), self.group, self.player
        if not (group and group.views and player and key in (*self._actions_by_key, RESTART_KEY)):
            event.ignore()
            return
        try:
            if key == RESTART_KEY:
                player.restart_episode()
            elif player.apply_action(self._actions_by_key[key]):
                self._unannounced_step = player.step_count
        except Exception as error:
            self.error_occurred.emit(f"The environment failed: {type(error).__name__}: {error}")
            return
        group.seek_to_step(player.step_count)
        self._show_player(player)

    def _build_layout(self, start_actions: Sequence[QAction]) -> None:
        start_menu = QMenu(self)
        start_menu.addActions(start_actions)
        start_button = create_menu_button(start_menu, "New", "Choose what to show side by side", "plus")
        self.toolbar_widget.setLayout(create_hbox(self.run_controls, start_button, None, spacing=3))
        self.actions_by_menu = {
            "&Run": [*self.run_controls.menu_actions, None, *start_actions],
            "&View": [*self.layer_actions.values()],
        }
        set_scaled_width(self._step_label, 96)
        cursor_bar, board_row, group_view = QFrame(), QWidget(), QWidget()
        cursor_bar.setProperty("role", "panel")
        cursor_controls = self._title_label, 8, (self.step_slider, 1000), None, self._step_label, *self._layer_buttons
        cursor_row = create_hbox(*cursor_controls)
        cursor_bar.setLayout(create_vbox(cursor_row, self._keys_label, margins=(12, 5, 8, 5), spacing=2))
        RowFitter(cursor_bar, lambda: cursor_row, margin_pixels=22)
        board_row.setLayout(self._board_layout)
        rows = create_splitter("side_by_side/rows", Qt.Orientation.Vertical, (board_row, 66), (self.chart, 34))
        group_view.setLayout(create_vbox(cursor_bar, (rows, 1), spacing=8))
        self._page_layout = QStackedLayout(self)
        self._page_layout.addWidget(StartView(start_actions))
        self._page_layout.addWidget(group_view)

    def _reset_boards(self, entries: Sequence[tuple[str, Manifest]]) -> None:
        """Show a board for each label and manifest. All are of one kind."""
        for panel in (self.chart, *self.boards):
            panel.enlarge_action.setChecked(False)
        for board in self.boards:
            board.hide()
        self.boards = []
        for index, (label, manifest) in enumerate(entries):
            if (key := (manifest.kind, index)) not in self._built_boards:
                self._built_boards[key] = self._board_factories[manifest.kind](index)
                self._board_layout.addWidget(self._built_boards[key], 1)
            self.boards.append(board := self._built_boards[key])
            board.reset_for_run(label, manifest)
            board.show()
        for button in self._layer_buttons:
            button.setVisible(self.boards[0].has_layers)
        self._show_layers()

    def _get_origin_step(self, group: SynchronizedGroup) -> int:
        """Against the user, steps and results count from the first move."""
        return 0 if group.spec.player_episode_index is None else group.spec.start_step

    def _set_player(self, player: PlayerMember) -> None:
        self.player, names = player, player.world.action_names
        self._actions_by_key = {key: action for action, key in enumerate(assign_keys(names))}
        key_texts = [
            f"{KEY_SYMBOLS.get(key, key)} {names[action]}".replace(" ", "\N{NO-BREAK SPACE}")
            for key, action in self._actions_by_key.items()
        ]
        self._keys_label.setText("   ".join([*key_texts, f"{RESTART_KEY} restart.", "The agent moves when you do."]))
        self._show_player(player)

    def _show_player(self, player: PlayerMember) -> None:
        board = self.boards[-1]
        assert isinstance(board, MazeBoard)
        board.show_player(player)
        self._is_chart_stale = True

    def _show_views(self, group: SynchronizedGroup) -> None:
        start_step = group.spec.start_step
        for board, member, view in zip(self.boards, group.members, group.views, strict=False):
            if view:
                board.show_view(view, member.curves, None if group.spec.player_episode_index is None else start_step)
            else:
                board.caption_label.setText("Stopped by an error")
        if self.player and (step := self._unannounced_step):
            self._unannounced_step = None
            self.notification_posted.emit(
                format_player_result(self.player.curves, group.members[0].curves, start_step, step)
            )
        if not any(group.views):
            self.run_controls.set_paused(True)
        with QSignalBlocker(self.step_slider):
            self.step_slider.setMaximum(group.max_step)
            self.step_slider.setPageStep(max(1, group.max_step // 50))
            self.step_slider.setValue(group.target_step)
        self._is_chart_stale = True

    def _show_chart(self, group: SynchronizedGroup) -> None:
        self._is_chart_stale, self._chart_due_at = False, monotonic() + CHART_INTERVAL_SECONDS
        views = group.views or [None] * len(group.members)
        series = [
            Series(spec.label, member.curves, [edit.step for edit in view.edits] if view else ())
            for spec, member, view in zip(group.spec.members, group.members, views, strict=True)
        ]
        series += [Series(PLAYER_LABEL, self.player.curves)] if self.player else []
        origin_step = self._get_origin_step(group)
        step = group.spec.start_step if group.displayed_step is None else group.displayed_step
        end_step = step if group.spec.player_episode_index is not None else group.max_step
        self.chart.show_series(series, origin_step, step, max(end_step, origin_step + MIN_AXIS_STEPS))

    def _show_layers(self) -> None:
        for board in self.boards:
            board.set_layers(frozenset(layer for layer, action in self.layer_actions.items() if action.isChecked()))

    def _seek_to_step(self, step: int) -> None:
        if self.group:
            self.run_controls.set_paused(True)
            self.group.seek_to_step(step)

    def _advance_one_step(self) -> None:
        if self.group:
            self.group.seek_to_step(self.group.target_step + 1)

    def _request_experiment(self) -> None:
        if self.group and (experiment := self.group.spec.experiment):
            self.run_controls.set_paused(True)
            self.experiment_requested.emit(replace(experiment, run_paths=[]))
