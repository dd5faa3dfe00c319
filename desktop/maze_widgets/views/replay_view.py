"""A maze run at any step."""

from collections.abc import Mapping

from agents.gats.inspection.snapshot import MazeSnapshot
from desktop.maze_widgets.views.run_panels import MazeRunPanels
from desktop.replay_view import ReplayView
from desktop.widgets.base.factories import create_vbox
from engine.runs.metrics import Curve
from engine.runs.run_directory import Manifest
from engine.runs.runner import RunView

CAPTION_TEXT = "The run as it was at this step, replayed from its seed and edits."


class MazeReplayView(ReplayView):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.run_panels = panels = MazeRunPanels(name, False, [], [])
        panels.maze_panel.caption_label.setText(CAPTION_TEXT)
        self.setLayout(create_vbox(panels))
        self.layer_actions = panels.layer_actions
        self.menu_actions = [*panels.layer_actions.values(), None, *panels.tree_panel.menu_actions]

    def reset_for_run(self, manifest: Manifest) -> None:
        self.run_panels.reset_for_run(manifest)

    def show_view(
        self, view: RunView[MazeSnapshot], curves: Mapping[str, Curve], end_step: int, is_throttled: bool
    ) -> None:
        self.run_panels.maze_view.is_animated = is_throttled
        self.run_panels.show_run(view, curves, end_step=end_step, is_throttled=is_throttled)

    def clear_selection(self) -> None:
        self.run_panels.tree_panel.clear_selection()
