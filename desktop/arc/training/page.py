"""The page on which one agent, or all three, learn a task in the background while the user watches."""

from collections.abc import Sequence
from dataclasses import replace
from time import monotonic
from typing import Any, get_args

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QShowEvent

from agents.dreamer.hints import Hint
from agents.dreamer.manifests import build_manifest, parse_manifest_task, parse_settings
from agents.dreamer.settings import AGENT_TITLES, DEFAULT_TIME_BUDGET_SECONDS, AgentName, ArcSettings
from agents.dreamer.solved_tasks import hash_demonstrations, is_solved_in_metrics
from desktop.arc.gallery.task_collections import is_same_task
from desktop.arc.grids.grid_strip import format_short_id
from desktop.arc.training.charts import SINGLE_RUN_CHART_SPECS
from desktop.arc.training.hint_editor import HintEditor
from desktop.arc.training.run_group import GroupMember, RunGroup
from desktop.arc.training.run_panels import SELECTOR_SET_TEMPLATE, RunPanels
from desktop.arc.training.status_list import RunStatusList
from desktop.arc.training.window_settings import WindowSettings
from desktop.paged_workspace import Page
from desktop.training_component import RunSpec, TrainingComponent
from desktop.widgets.base.factories import (
    create_action,
    create_button,
    create_combo_box,
    create_hbox,
    create_vbox,
)
from desktop.widgets.controls.run_controls import RunControls
from desktop.widgets.controls.settings_dialog import SettingsDialog
from desktop.workers.executor import BackgroundExecutor
from engine.arc.tasks import Task
from engine.runs.metrics import count_points
from engine.runs.run_directory import RunDirectory

# Lazy, or numba would load on the GUI thread.
lazy from agents.dreamer.inspection.snapshot import ArcSnapshot

AGENT_NAMES: tuple[AgentName, ...] = get_args(AgentName)
ALL_AGENTS_INDEX = len(AGENT_NAMES)
REDRAW_INTERVAL_SECONDS = 0.25
# At maximum speed the charts are redrawn less often, which leaves more time for training.
UNTHROTTLED_CHART_INTERVAL_SECONDS = 1.5


class ArcTrainingPage(Page, TrainingComponent):
    # Argument: a set with the task's fingerprint if the open runs count as having solved it, otherwise an empty one.
    solved_tasks_changed = Signal(object)
    # Arguments: the Task, and the index of a demonstration.
    subgoal_editor_requested = Signal(object, int)
    train_requested = Signal()
    forked_message = "Forked, and paused. Give a hint, or press Start: the curves show both branches."

    def __init__(self, executor: BackgroundExecutor, show_digits_action: QAction) -> None:
        super().__init__(executor)
        self.settings = ArcSettings()
        # Another page is showing the selected run.
        self.is_displayed_elsewhere = False
        self.task: Task | None = None
        # The displayed member.
        self.member_index = 0
        self.run_controls = RunControls("round")
        self.run_controls.max_speed_action.trigger()
        self.run_controls.set_paused(True)
        self.run_group = RunGroup(executor, self.run_controls)
        self.hint_editor = HintEditor(self, self.run_group.list_editable_runners)
        self.agent_combo = create_combo_box(
            [*(AGENT_TITLES[agent] for agent in AGENT_NAMES), "All three agents"],
            "The agent that learns the task; choosing one starts a new run",
        )
        self.restart_action = create_action(
            self, "Restart", self._restart_training, "Ctrl+R", "Train a new agent on the same task", "restart"
        )
        self.settings_action = create_action(self, "Settings…", self._edit_settings, "Ctrl+,", icon_name="settings")
        self.fork_action = self.create_fork_action(lambda: self.selected_member)
        self.train_selected_task_action = create_action(
            self,
            "Train on the selected task",
            self.train_requested.emit,
            tooltip="Another task is selected under Tasks. This run is kept under Runs",
        )
        self._train_selected_button = create_button(self.train_selected_task_action, "choice")
        self.status_list = RunStatusList()
        self.panels = RunPanels("arc", show_digits_action, self.hint_editor, self._train_selected_button)
        self._selected_task: Task | None = None
        self._drawn_state: object = None
        self._redraw_at, self._chart_update_count, self._stale_chart_count = 0.0, 0, 0
        self._charts_due_at, self._counts_as_solved = 0.0, False
        self._build_layout(show_digits_action)
        self.agent_combo.activated.connect(self._select_agent)
        self.status_list.member_selected.connect(self.select_live_run)
        self.panels.redraw_requested.connect(self._invalidate_views)
        self.panels.hints_panel.subgoal_editor_requested.connect(self._request_subgoal_editor)
        self.hint_editor.edit_applied.connect(self._resume_after_edit)
        self.hint_editor.edit_rejected.connect(self._report_rejected_edit)
        self.run_group.all_runs_finished.connect(self._notify_training_paused)
        self.run_controls.step_requested.connect(self.panels.tree_panel.clear_selection)

    @property
    def selected_member(self) -> GroupMember | None:
        return self.run_group.members[self.member_index] if self.run_group.members else None

    @property
    def snapshot(self) -> ArcSnapshot | None:
        return self.selected_member.snapshot if self.selected_member else None

    @property
    def live_runs(self) -> Sequence[GroupMember]:
        return self.run_group.members

    def showEvent(self, event: QShowEvent) -> None:
        self.panels.episode_panel.grid_strip.setFocus()

    def start_training(self, task: Task) -> None:
        agents = AGENT_NAMES if self.agent_combo.currentIndex() == ALL_AGENTS_INDEX else [self.settings.agent]
        manifests = [
            build_manifest(replace(self.settings, agent=agent), task, time_budget_seconds=DEFAULT_TIME_BUDGET_SECONDS)
            for agent in agents
        ]
        self.hint_editor.flush_and_reset()
        self.task = task
        self.start_new_run(*manifests)

    def get_hints_disabled_reason(self) -> str:
        """Return an empty string if the open runs, or new ones, take hints."""
        return "" if self.settings.action_set == "cells" else SELECTOR_SET_TEMPLATE.format(self.settings.action_set)

    def add_hint(self, task: Task, hint: Hint) -> None:
        """Give `hint` to every agent. New runs are started unless some are open on `task`."""
        if not is_same_task(task, self.task) or all(member.has_failed for member in self.run_group.members):
            self.start_training(task)
        self.hint_editor.add_hint(hint)

    def stop_workers(self) -> None:
        self.hint_editor.flush_and_reset()
        super().stop_workers()

    def prepare_stored_run(self, run: RunDirectory) -> dict[str, Any] | None:
        self.hint_editor.flush_and_reset()
        self.task, self.settings = parse_manifest_task(run.manifest), parse_settings(run.manifest)
        self.agent_combo.setCurrentIndex(AGENT_NAMES.index(self.settings.agent))
        return {}

    def attach_runs(self, specs: Sequence[RunSpec], paused: bool) -> None:
        assert self.task is not None
        self.context_changed.emit()
        self.member_index, self._counts_as_solved = 0, False
        self.run_group.start_runs(specs, paused)
        self.panels.reset_for_run(self.task, self.run_group.members[0].is_cells)
        self.set_selected_task(self._selected_task)
        self._invalidate_views()

    def select_live_run(self, index: int) -> None:
        self.member_index = index
        self._invalidate_views()

    def set_selected_task(self, task: Task | None) -> None:
        """Offer to train on `task`, which the gallery has selected. The open run is not replaced."""
        self._selected_task = task
        self._train_selected_button.setVisible(
            bool(task and self.task and hash_demonstrations(task) != hash_demonstrations(self.task))
        )

    def on_frame_tick(self) -> None:
        is_redraw_due = monotonic() > self._redraw_at
        if is_redraw_due:
            self._redraw_at = monotonic() + REDRAW_INTERVAL_SECONDS
        self.run_group.poll_members(is_redraw_due and (self.isVisible() or self.is_displayed_elsewhere))
        self.hint_editor.process_edit_queue()
        if not (self.task and (selected_member := self.selected_member)):
            return
        if is_redraw_due:
            self._check_solved(self.task)
            self.status_changed.emit(selected_member.status_text)
        if self.isVisible():
            self._update_views(self.task, selected_member, is_redraw_due)

    def _build_layout(self, show_digits_action: QAction) -> None:
        actions = (self.restart_action, self.settings_action, self.fork_action)
        self.toolbar_widget.setLayout(create_hbox(self.run_controls, *map(create_button, actions), None, spacing=3))
        self.actions_by_menu = {
            "&Edit": [*self.panels.hints_panel.menu_actions, self.panels.episode_panel.mark_wrong_action],
            "&Run": [*self.run_controls.menu_actions, None, *actions],
            "&View": [show_digits_action, None, *self.panels.tree_panel.menu_actions],
        }
        top_row = create_hbox(self.agent_combo, (self.status_list, 1), self.panels.side_tab_bar)
        self.setLayout(create_vbox(top_row, (self.panels, 1)))
        self.status_list.show_runs((), 0)
        self.set_selected_task(None)

    def _update_views(self, task: Task, selected_member: GroupMember, is_redraw_due: bool) -> None:
        """The episode is animated in every frame, and at most one slower part is redrawn with it."""
        members, is_paused = self.run_group.members, self.run_controls.is_paused or selected_member.is_suspended
        self.panels.animate_episode(task, selected_member, not is_paused)
        if is_redraw_due and self._drawn_state != (
            state := [
                (member.published_state, (member.has_failed, count_points(member.parent_curves))) for member in members
            ]
        ):
            self._drawn_state = state
            is_unthrottled = any(view and view.allow_cached for view, _ in state)
            if not is_unthrottled or monotonic() >= self._charts_due_at:
                self._stale_chart_count = len(SINGLE_RUN_CHART_SPECS)
                has_curves = any(view and view.episode_count for view, _ in state)
                self._charts_due_at = monotonic() + UNTHROTTLED_CHART_INTERVAL_SECONDS * has_curves
            self.status_list.show_runs(members, self.member_index)
            self.panels.show_member(task, selected_member, members)
            self.run_controls.set_run_actions_enabled(not all(member.has_failed for member in members))
        elif self._stale_chart_count:
            self._stale_chart_count, self._chart_update_count = (
                self._stale_chart_count - 1,
                self._chart_update_count + 1,
            )
            self.panels.training_charts.show_runs(members, self.member_index, self._chart_update_count)

    def _invalidate_views(self) -> None:
        self._drawn_state, self._redraw_at, self._charts_due_at = None, 0.0, 0.0
        self.panels.tree_panel.clear_selection()

    def _request_subgoal_editor(self) -> None:
        """A test input has no subgoals, so the first demonstration is used while one is selected."""
        if self.task:
            grid_index = self.panels.grid_index
            self.subgoal_editor_requested.emit(
                self.task, grid_index if grid_index < len(self.task.demonstrations) else 0
            )

    def _resume_after_edit(self) -> None:
        self.context_changed.emit()
        self.run_group.resume_after_edit()
        self._invalidate_views()

    def _report_rejected_edit(self, reason: str) -> None:
        self.notification_posted.emit(reason)
        self._invalidate_views()

    def _check_solved(self, task: Task) -> None:
        counts_as_solved = any(
            is_solved_in_metrics(member.last_runner.recorder.curves, task)
            for member in self.run_group.members
            if member.last_runner and not member.used_test_hint
        )
        if counts_as_solved != self._counts_as_solved:
            self._counts_as_solved = counts_as_solved
            self.solved_tasks_changed.emit({hash_demonstrations(task)} if counts_as_solved else set())

    def _notify_training_paused(self) -> None:
        if not self.task:
            return
        self._check_solved(self.task)
        outcome = "is not solved yet"
        if any(member.has_solved_since_edit(self.task) for member in self.run_group.members):
            outcome = "is solved. Solution shows the test"
            if any(member.used_test_hint for member in self.run_group.members):
                outcome = "is fitted with a hint on a test input, which does not count as solved"
        self.notification_posted.emit(
            f"ARC training has paused: {format_short_id(self.task)} {outcome}. Start continues training."
        )

    def _restart_training(self) -> None:
        if self.task:
            self.start_training(self.task)

    def _select_agent(self, index: int) -> None:
        if index != ALL_AGENTS_INDEX:
            self.settings = replace(self.settings, agent=AGENT_NAMES[index])
        self._restart_training()

    def _edit_settings(self) -> None:
        dialog = SettingsDialog(WindowSettings.from_values(**self.settings.to_json()), self)

        def restart_with_settings() -> None:
            # Choosing another agent replaces a group of runs with a single run.
            if dialog.settings.agent != self.settings.agent:
                self.agent_combo.setCurrentIndex(AGENT_NAMES.index(dialog.settings.agent))
            self.settings = dialog.settings
            self._restart_training()

        dialog.accepted.connect(restart_with_settings)
        dialog.open()
