"""The board of a maze run or of the user, with its results so far and the color scales of its overlays."""

from collections.abc import Mapping
from typing import ClassVar

from agents.gats.inspection.snapshot import MazeSnapshot
from desktop.maze_widgets.rendering.overlay_scales import build_overlay_scales
from desktop.maze_widgets.rendering.scene import SceneBuilder
from desktop.maze_widgets.views.maze_view import MazeView
from desktop.side_by_side.board import MemberBoard, MetricChoice
from desktop.side_by_side.members import LENGTH_METRIC, RETURN_METRIC, SUCCESS_METRIC, PlayerMember, select_points
from desktop.style.theme_manager import theme_manager
from desktop.widgets.base.color_scales import ColorScaleRow
from engine.pluralization import format_count
from engine.runs.metrics import VALUE, Curve
from engine.runs.run_directory import Manifest
from engine.runs.runner import RunView

SMOOTHING = 0.4


class MazeBoard(MemberBoard):
    metric_choices: ClassVar = {
        "Total return": MetricChoice(
            RETURN_METRIC, "The sum of the returns of all finished episodes, over steps.", True
        ),
        "Return": MetricChoice(
            RETURN_METRIC, "Reward per episode without bonuses, smoothed, over steps.", False, SMOOTHING
        ),
        "Episode length": MetricChoice(LENGTH_METRIC, "Steps per episode, smoothed, over steps.", False, SMOOTHING),
        "Success": MetricChoice(SUCCESS_METRIC, "The periodic evaluation, which runs only where layouts change."),
    }
    has_layers = True

    def __init__(self, color_index: int) -> None:
        super().__init__(color_index)
        self.maze_view, self._scale_row = MazeView(False), ColorScaleRow()
        self.body_layout.addWidget(self.maze_view, 1)
        self.body_layout.addWidget(self._scale_row)
        theme_manager.theme_changed.connect(self._show_scales)

    def reset_for_run(self, label: str, manifest: Manifest) -> None:
        super().reset_for_run(label, manifest)
        self.maze_view.show_environment(SceneBuilder(manifest))
        self._show_scales()

    def show_view(self, view: RunView[MazeSnapshot], curves: Mapping[str, Curve], origin_step: int | None) -> None:
        self.maze_view.show_snapshot(view.snapshot)
        self._show_scales()
        caption, first_goal_step = (
            _format_episodes(curves, origin_step or 0, view.step_count),
            view.snapshot.first_goal_step,
        )
        if origin_step is None:
            caption += f" · First goal at step {first_goal_step:,}" if first_goal_step else " · No goal yet"
        self.caption_label.setText(caption)

    def show_player(self, player: PlayerMember) -> None:
        self.maze_view.scene = player.scene
        self.maze_view.update()
        self.caption_label.setText(_format_episodes(player.curves, 0, player.step_count))

    def set_layers(self, layers: frozenset[str]) -> None:
        self.maze_view.visible_layers = layers
        self.maze_view.update()
        self._show_scales()

    def animate_player(self) -> None:
        self.maze_view.show_snapshot(self.maze_view.snapshot)

    def _show_scales(self) -> None:
        view = self.maze_view
        self._scale_row.show_scales(build_overlay_scales(view.scene, view.visible_layers, theme_manager.theme))


def _format_episodes(curves: Mapping[str, Curve], first_step: int, last_step: int) -> str:
    lengths = select_points(curves, LENGTH_METRIC, first_step, last_step)[:, VALUE]
    return f"Last episode: {format_count(round(lengths[-1]), 'step')}" if len(lengths) else "First episode"
