"""The four panels that show a maze run, live or in replay."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from time import monotonic

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from agents.custom.metric_names import is_agent_metric
from agents.gats.inspection.snapshot import MazeSnapshot, SubgoalSnapshot
from agents.gats.manifests import RUN_KIND, parse_settings
from desktop.maze_widgets.views.board_panel import BoardPanel
from desktop.maze_widgets.views.subgoal_list import SubgoalListPanel
from desktop.maze_widgets.views.tree_panel import MazeTreePanel
from desktop.style.theme_manager import theme_manager
from desktop.widgets.base.factories import LayoutItem, create_combo_box, create_splitter, create_vbox
from desktop.widgets.charts.curves_panel import NO_EPISODES_MESSAGE, ChartSpec, CurveData, CurvesPanel
from engine.errors import InputError
from engine.runs.metrics import Curve, count_points
from engine.runs.run_directory import Manifest
from engine.runs.runner import RunView

LOSS_LABELS = {
    "loss/q": "Q",
    "loss/generator": "generator",
    "loss/discriminator": "discriminator",
    "loss/reward": "reward",
}
SUCCESS_METRIC, AGENT_METRIC = "evaluation/success", "selected"
CHART_SPECS = [
    ChartSpec("Return", {"episode/return": "reward per episode"}, placeholder_text=NO_EPISODES_MESSAGE),
    ChartSpec("Episode length", {"episode/length": "steps per episode"}, placeholder_text=NO_EPISODES_MESSAGE),
    ChartSpec("Losses", LOSS_LABELS, is_logarithmic=True),
    # Shown once the run has this metric, which it records only where layouts change.
    ChartSpec("Success", {SUCCESS_METRIC: ""}, is_fraction=True),
    # For a user-supplied agent, the selected one of the metrics that its `learn` returns.
    ChartSpec("Your agent", {AGENT_METRIC: ""}),
]
LOSS_CHART_INDEX, SUCCESS_CHART_INDEX, AGENT_CHART_INDEX = 2, 3, 4
# Seconds between redraws of the tree, the metrics, the subgoal list and each chart. At high speed single
# updates are not readable, and each redraw takes time from training.
NORMAL_REDRAW_INTERVALS_SECONDS = 0.0, 0.1, 0.15, 0.3, 0.3, 0.3, 0.3, 0.3
HIGH_SPEED_REDRAW_INTERVALS_SECONDS = 1.0, 0.5, 1.0, 2.0, 2.0, 2.0, 2.0, 2.0
SUBGOAL_PANEL_INDEX = 2


class MazeRunPanels(QWidget):
    selection_changed = Signal()

    def __init__(
        self, name: str, is_editable: bool, list_controls: Sequence[LayoutItem], tree_controls: Sequence[LayoutItem]
    ) -> None:
        super().__init__()
        self.maze_panel = board = BoardPanel(name, is_editable)
        self.maze_view, self.metrics_view = board.maze_view, board.metrics_view
        self.layer_actions, self.move_objects_action = board.layer_actions, board.move_objects_action
        self.subgoal_panel = SubgoalListPanel(
            "Target frames. Each gives a reward of 1/√N, once per episode.", *list_controls
        )
        self.tree_panel = MazeTreePanel(*tree_controls)
        self.agent_metric_combo = create_combo_box([], "The metric of your agent to plot")
        self.agent_metric_combo.setMaximumWidth(160)
        self.agent_metric_combo.hide()
        self.agent_metric_combo.currentTextChanged.connect(self._on_agent_metric_selected)
        self._has_custom_agent = False
        self.curves_panel = CurvesPanel(name, CHART_SPECS, self.agent_metric_combo)
        self.curves_panel.set_chart_visible(AGENT_CHART_INDEX, False)
        vertical = Qt.Orientation.Vertical
        left = create_splitter(f"{name}/left", vertical, (self.maze_panel, 66), (self.subgoal_panel, 34))
        right = create_splitter(f"{name}/right", vertical, (self.tree_panel, 60), (self.curves_panel, 40))
        self.setLayout(
            create_vbox(create_splitter(f"{name}/columns", Qt.Orientation.Horizontal, (left, 44), (right, 56)))
        )
        self.published_state: RunView[MazeSnapshot] | None = None
        self._redraw_records: list[tuple[object, float]] = []
        self.maze_view.subgoal_selected.connect(self.select_subgoal)
        self.subgoal_panel.subgoal_selected.connect(self.select_subgoal)
        theme_manager.theme_changed.connect(self._show_subgoals)
        self.curves_panel.set_chart_visible(SUCCESS_CHART_INDEX, False)

    @property
    def snapshot(self) -> MazeSnapshot | None:
        return self.published_state.snapshot if self.published_state else None

    @property
    def selected_subgoal(self) -> SubgoalSnapshot | None:
        subgoals = self.snapshot.subgoals if self.snapshot else ()
        return next(
            (subgoal for subgoal in subgoals if subgoal.placement.position == self.maze_view.selected_position), None
        )

    def reset_for_run(self, manifest: Manifest) -> None:
        """Show the environment of `manifest` immediately, before its learner has loaded."""
        if manifest.kind != RUN_KIND:
            raise InputError(f"This version cannot show a run of kind {manifest.kind!r}.")
        settings = parse_settings(manifest)
        self.published_state = None
        self._redraw_records = [(None, 0.0)] * len(NORMAL_REDRAW_INTERVALS_SECONDS)
        self.maze_panel.reset_for_run(manifest)
        self.tree_panel.reset_for_run(
            settings.depth if settings.agent == "gats" else 0, settings.use_stored_transitions
        )
        self.curves_panel.show_curves(CurveData({}, (), (0, 0, 0)))
        self.curves_panel.set_chart_visible(SUCCESS_CHART_INDEX, False)
        self._has_custom_agent = settings.has_custom_agent
        self.agent_metric_combo.clear()
        self.curves_panel.set_chart_visible(LOSS_CHART_INDEX, not self._has_custom_agent)
        self._select_agent_curve({})
        # A small level file has no held-out levels.
        success_label = "on evaluation levels" if manifest.inputs.get("levels") else "on unseen seeds"
        self.curves_panel.set_legend_label(SUCCESS_CHART_INDEX, SUCCESS_METRIC, success_label)
        self.select_subgoal(None)

    def select_subgoal(self, subgoal: SubgoalSnapshot | None) -> None:
        self.maze_view.selected_position = subgoal.placement.position if subgoal else None
        self.maze_view.update()
        self._show_subgoals()

    def show_run(
        self,
        run_view: RunView[MazeSnapshot],
        curves: Mapping[str, Curve],
        is_high_speed: bool = False,
        parent_curves: Mapping[str, Curve] | None = None,
        end_step: int | None = None,
        is_throttled: bool = True,
    ) -> None:
        """Call once per frame. It redraws the maze and, if `is_throttled`, at most one of the slower panels."""
        self.published_state = run_view
        self.maze_view.show_snapshot(run_view.snapshot, is_deferred=is_high_speed)
        intervals: Sequence[float] = (
            HIGH_SPEED_REDRAW_INTERVALS_SECONDS if is_high_speed else NORMAL_REDRAW_INTERVALS_SECONDS
        )
        intervals = intervals if is_throttled else (0.0,) * len(intervals)
        # The parent's curves can grow while this run is paused.
        content, now = (run_view, id(curves), count_points(parent_curves)), monotonic()
        stale_indices = [
            index
            for index, (drawn_content, drawn_at) in enumerate(self._redraw_records)
            if now >= drawn_at + intervals[index] and drawn_content != content
        ]
        if not stale_indices:
            return
        curve_data = CurveData(
            self._select_agent_curve(curves),
            run_view.edits,
            (run_view.snapshot.step_count, run_view.snapshot.episode_count, run_view.seconds),
            parent_curves and self._alias_agent_curve(parent_curves),
            end_step,
        )
        self.curves_panel.set_chart_visible(SUCCESS_CHART_INDEX, SUCCESS_METRIC in curves)
        redraw_callbacks: list[Callable[[], None]] = [
            partial(self.tree_panel.show_snapshot, run_view.snapshot),
            self.maze_panel.show_status,
            self._show_subgoals,
            *(partial(self.curves_panel.show_curves, curve_data, index) for index in range(len(CHART_SPECS))),
        ]
        throttled_indices = sorted(
            (index for index in stale_indices if intervals[index]),
            key=lambda index: self._redraw_records[index][1] + intervals[index],
        )
        for index in [index for index in stale_indices if not intervals[index]] + throttled_indices[:1]:
            redraw_callbacks[index]()
            self._redraw_records[index] = content, now

    def reset_redraw_timers(self) -> None:
        """Redraw every panel on the next change without throttling, the subgoal list first."""
        self._redraw_records = [
            (drawn_content, -float(index == SUBGOAL_PANEL_INDEX))
            for index, (drawn_content, _) in enumerate(self._redraw_records)
        ]

    def _select_agent_curve(self, curves: Mapping[str, Curve]) -> Mapping[str, Curve]:
        """Offer the metrics of a user-supplied agent, and return `curves` with the selected one as AGENT_METRIC."""
        combo = self.agent_metric_combo
        if self._has_custom_agent:
            combo.addItems([name for name in curves if is_agent_metric(name)][combo.count() :])
        combo.setVisible(combo.count() > 1)
        self.curves_panel.set_chart_visible(AGENT_CHART_INDEX, combo.count() > 0)
        return self._alias_agent_curve(curves)

    def _alias_agent_curve(self, curves: Mapping[str, Curve]) -> Mapping[str, Curve]:
        name = self.agent_metric_combo.currentText()
        return {**curves, AGENT_METRIC: curves[name]} if name in curves else curves

    def _on_agent_metric_selected(self, name: str) -> None:
        self.curves_panel.set_legend_label(AGENT_CHART_INDEX, AGENT_METRIC, name)
        self._redraw_records = [(None, 0.0)] * len(NORMAL_REDRAW_INTERVALS_SECONDS)

    def _show_subgoals(self) -> None:
        self.subgoal_panel.show_agent_methods(self.snapshot.agent_methods if self.snapshot else None)
        self.subgoal_panel.show_subgoals(
            self.snapshot.subgoals if self.snapshot else (),
            self.maze_view.selected_position,
            not self.snapshot or self.snapshot.uses_layout,
        )
        self.selection_changed.emit()
