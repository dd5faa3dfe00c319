"""An ARC run at any step."""

from collections.abc import Mapping

from PySide6.QtWidgets import QToolButton

from agents.dreamer.manifests import parse_manifest_task
from desktop.arc.grids.digits_action import create_digits_action
from desktop.arc.training.displayed_run import DisplayedRun
from desktop.arc.training.hint_editor import HintEditor
from desktop.arc.training.run_panels import RunPanels
from desktop.replay_view import ReplayView
from desktop.widgets.base.factories import create_vbox
from desktop.widgets.base.row_fitter import mark_optional
from engine.arc.tasks import Task
from engine.runs.metrics import Curve
from engine.runs.run_directory import Manifest
from engine.runs.runner import RunView

HINTS_CAPTION = "The hints in force at this step. A fork takes others."


class ArcReplayView(ReplayView):
    def __init__(self, name: str) -> None:
        super().__init__()
        show_digits_action = create_digits_action(self, f"{name}/arc")
        self.panels = panels = RunPanels(f"{name}/arc", show_digits_action, HintEditor(self, list))
        panels.hints_panel.setEnabled(False)
        for button in panels.hints_panel.findChildren(QToolButton):
            button.setProperty("isReadOnly", True)
        panels.hints_panel.caption_label.setText(HINTS_CAPTION)
        panels.episode_panel.is_read_only = True
        panels.episode_panel.title_layout.insertWidget(1, panels.side_tab_bar)
        mark_optional(panels.episode_panel.title_label)
        self.setLayout(create_vbox(panels))
        self.menu_actions = [show_digits_action, None, *panels.tree_panel.menu_actions]
        self.run = DisplayedRun()
        self._task: Task | None = None
        panels.redraw_requested.connect(self._redraw_panels)

    def reset_for_run(self, manifest: Manifest) -> None:
        self._task, self.run = parse_manifest_task(manifest), DisplayedRun()
        self.run.manifest, self.run.curves = manifest, {}
        self.panels.reset_for_run(self._task, self.run.is_cells)
        self._redraw_panels()

    def show_view(self, view: RunView, curves: Mapping[str, Curve], end_step: int, is_throttled: bool) -> None:
        run = self.run
        if view is not run.published_state or curves is not run.curves or end_step != run.end_step:
            run.published_state, run.curves, run.end_step = view, curves, end_step
            self._redraw_panels()

    def clear_selection(self) -> None:
        self.panels.tree_panel.clear_selection()

    def _redraw_panels(self) -> None:
        if self._task:
            self.panels.animate_episode(self._task, self.run, is_playing=False)
            self.panels.show_member(self._task, self.run, [self.run])
            self.panels.training_charts.show_runs([self.run], 0)
