"""The timeline of a run: the panels of its kind show the step at one cursor."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QStackedWidget

from agents.gats.manifests import RUN_KIND
from agents.run_lifecycle import create_playback
from desktop.paged_workspace import Page
from desktop.replay_view import ReplayView, ReplayViewFactories
from desktop.runs.export_menu import ExportMenu
from desktop.style.theme_manager import set_scaled_width
from desktop.widgets.base.factories import (
    ElidedLabel,
    create_action,
    create_button,
    create_hbox,
    create_label,
    create_slider,
    create_spin_box,
    create_vbox,
)
from desktop.widgets.controls.step_controls import StepControls
from desktop.workers.executor import BackgroundExecutor
from desktop.workers.runner_thread import RunnerThread
from engine.runs.display_names import format_name, sanitize_name
from engine.runs.learner import Json
from engine.runs.metrics import Curve, read_curves
from engine.runs.playback import Playback
from engine.runs.run_directory import RunDirectory

MAX_SLIDER_STEPS = 2**31 - 1


class TimelinePage(Page):
    # Arguments: the run and the step.
    fork_requested = Signal(object, int)

    def __init__(self, executor: BackgroundExecutor, view_factories: ReplayViewFactories) -> None:
        super().__init__(executor)
        self._view_factories, self._view_stack = view_factories, QStackedWidget()
        self._views_by_kind: dict[str, ReplayView] = {}
        self.run: RunDirectory | None = None
        self._playback_thread: RunnerThread[Playback] | None = None
        self._curves: Mapping[str, Curve] = {}
        self.step_slider = create_slider(0, 0, "Drag, or step with the arrow keys")
        self.step_spin_box = create_spin_box(0, 0, 0, "The step shown")
        set_scaled_width(self.step_spin_box, 100)
        self._name_label, self._end_label = ElidedLabel("", "title"), create_label(role="caption")
        set_scaled_width(self._end_label, 160)
        cursor_bar = QFrame()
        cursor_bar.setProperty("role", "panel")
        cursor_controls = (self.step_slider, 5), 6, create_label("Step", "caption"), self.step_spin_box, self._end_label
        cursor_bar.setLayout(create_hbox((self._name_label, 3), *cursor_controls, margins=(12, 5, 8, 5)))
        self.setLayout(create_vbox(cursor_bar, (self._view_stack, 1), spacing=8))
        self.step_controls = StepControls(self, self._move_cursor)
        self.fork_action = create_action(
            self, "Fork here", self._request_fork, "Ctrl+B", "Branch a new run from this step", "fork"
        )
        self.export_menu = ExportMenu(
            self, self._get_runs, None, lambda: (self.step_slider.value(), self.replay_view.visible_layers)
        )
        self.toolbar_widget.setLayout(
            create_hbox(
                *self.step_controls.create_buttons(),
                12,
                create_button(self.fork_action),
                self.export_menu.menu_button,
                None,
                spacing=3,
            )
        )
        self.actions_by_menu = {
            "&File": [*self.export_menu.menu_actions],
            "&Run": [*self.step_controls.menu_actions, None, self.fork_action],
        }
        self.replay_view = self._get_view(RUN_KIND)
        self.step_slider.valueChanged.connect(self._seek_to_step)
        self.step_spin_box.valueChanged.connect(self.step_slider.setValue)

    def show_run(self, run: RunDirectory, step_count: int) -> None:
        """Call `confirm_module_import` first. If `run` is already shown, only its `step_count` is updated."""
        is_same_run = (
            self.run is not None
            and self.run.path == run.path
            and not (self._playback_thread and self._playback_thread.has_failed)
        )
        if not is_same_run:
            view = self._get_view(run.manifest.kind)
            view.reset_for_run(run.manifest)
            self.replay_view = view
            self._view_stack.setCurrentWidget(view)
            self.actions_by_menu["&View"] = view.menu_actions
            self._curves = {}
            self._playback_thread = RunnerThread(
                self.executor, partial(create_playback, run, step_count, True), predecessor=self._playback_thread
            )
        self.run = run
        self.export_menu.update_action_states()
        self._name_label.setText(format_name(run.manifest.name))
        for control in (self.step_spin_box, self.step_slider):
            control.setMaximum(min(step_count, MAX_SLIDER_STEPS))
        self.step_slider.setPageStep(max(1, step_count // 50))
        if not is_same_run:
            self.step_slider.setValue(step_count)
            self._seek_to_step(step_count)
        self.step_controls.set_position(self.step_slider.value(), self.step_slider.maximum())
        self.status_changed.emit(sanitize_name(str(run.path)))
        self.executor.submit_task(lambda: read_curves(run.metrics_path), partial(self._on_curves_loaded, run))

    def showEvent(self, event: QShowEvent) -> None:
        self.step_slider.setFocus()

    def on_frame_tick(self) -> None:
        if not self.isVisible():
            return
        run_view = (
            self._playback_thread.runner.get_latest_view()
            if self._playback_thread and self._playback_thread.runner
            else None
        )
        if run_view:
            self.replay_view.show_view(run_view, self._curves, self.step_slider.maximum(), is_throttled=True)
        is_at_cursor = self.step_slider.value() in self._get_displayed_steps()
        self._end_label.setText(f"of {self.step_slider.maximum():,}" + ("" if is_at_cursor else " · replaying…"))

    def stop_workers(self) -> None:
        self.export_menu.stop_playbacks()
        if self._playback_thread:
            self._playback_thread.request_stop()

    def _get_displayed_steps(self) -> range:
        playback = self._playback_thread.runner if self._playback_thread else None
        return playback.displayed_steps if playback else range(0)

    def _move_cursor(self, step: int) -> None:
        """Step and Back skip the steps that have the view already displayed."""
        cursor_step, steps = self.step_slider.value(), self._get_displayed_steps()
        if cursor_step in steps and step in steps:
            step = steps.stop if step > cursor_step else steps.start - 1
        self.step_slider.setValue(step)

    def _get_view(self, kind: str) -> ReplayView:
        if kind not in self._views_by_kind:
            self._views_by_kind[kind] = view = self._view_factories[kind]("timeline")
            view.display_edit_requested.connect(self._set_display_edit)
            self._view_stack.addWidget(view)
        return self._views_by_kind[kind]

    def _set_display_edit(self, edit: Json) -> None:
        if self._playback_thread:
            self._playback_thread.send_command(lambda playback: playback.set_display_edit(edit))

    def _get_runs(self) -> list[RunDirectory]:
        return [self.run] if self.run else []

    def _request_fork(self) -> None:
        self.fork_requested.emit(self.run, self.step_slider.value())

    def _seek_to_step(self, step: int) -> None:
        self.step_controls.set_position(step, self.step_slider.maximum())
        self.step_spin_box.setValue(step)
        self.replay_view.clear_selection()
        if self._playback_thread:
            self._playback_thread.send_command(lambda playback: playback.seek_to_step(step))

    def _on_curves_loaded(self, run: RunDirectory, curves: Mapping[str, Curve]) -> None:
        if run is self.run:
            self._curves = curves
