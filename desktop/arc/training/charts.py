"""The learning curves: all metrics of a single run, or the same few metrics for each member of a run group."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtWidgets import QStackedWidget

from agents.dreamer.settings import AGENT_TITLES
from agents.dreamer.solved_tasks import RETURN_METRIC as GREEDY_RETURN_METRIC
from agents.dreamer.solved_tasks import SOLVED_METRIC
from desktop.arc.training.displayed_run import DisplayedRun
from desktop.arc.training.hint_editor import HINT_KIND_LABELS
from desktop.widgets.base.factories import create_combo_box, create_label
from desktop.widgets.charts.curves_panel import NO_EPISODES_MESSAGE, ChartSpec, CurveData, CurvesPanel
from engine.runs.edit_log import RecordedEdit
from engine.runs.metrics import Curve

RETURN_METRIC = "episode/return"
# The dynamics and representation losses differ only in where their gradients go, so one line shows both.
WORLD_MODEL_LOSS_LABELS = {
    "loss/reconstruction": "grid",
    "loss/reward": "reward",
    "loss/continue": "continue",
    "loss/dynamics": "KL",
}
ACTOR_CRITIC_LOSS_LABELS = {"loss/critic": "critic", "loss/actor": "actor"}
LOSS_LABELS = ACTOR_CRITIC_LOSS_LABELS | WORLD_MODEL_LOSS_LABELS
SHORT_AGENT_TITLES = dict(zip(AGENT_TITLES, ("DreamerV3", "Invariant", "Actor-critic"), strict=True))


def _label_metric_by_agent(metric: str) -> dict[str, str]:
    return {f"{agent} {metric}": title for agent, title in SHORT_AGENT_TITLES.items()}


SINGLE_RUN_CHART_SPECS = [
    ChartSpec(
        "Reward", {RETURN_METRIC: "exploring", GREEDY_RETURN_METRIC: "greedy"}, placeholder_text=NO_EPISODES_MESSAGE
    ),
    ChartSpec("Solved", {SOLVED_METRIC: "demonstrations"}, is_integer=True),
    ChartSpec("World model losses", WORLD_MODEL_LOSS_LABELS, is_logarithmic=True),
    ChartSpec("Behavior losses", ACTOR_CRITIC_LOSS_LABELS),
]
# With `cells`, only greedy episodes are whole episodes.
CELLS_CHART_SPECS = [
    ChartSpec("Reward", {GREEDY_RETURN_METRIC: "best policy"}, placeholder_text=NO_EPISODES_MESSAGE),
    *SINGLE_RUN_CHART_SPECS[1:],
]
RUN_GROUP_CHART_SPECS = [
    ChartSpec("Reward", _label_metric_by_agent(RETURN_METRIC), placeholder_text=NO_EPISODES_MESSAGE),
    ChartSpec("Demonstrations solved", _label_metric_by_agent(SOLVED_METRIC), is_integer=True),
    ChartSpec("Loss", _label_metric_by_agent("loss")),
]


def _shorten_edit_label(recorded: RecordedEdit) -> RecordedEdit:
    """A prior's recorded label ends with "on" or "off"."""
    edit = recorded.edit
    if edit["kind"] == "prior":
        return recorded._replace(label=f"{edit['prior']} {recorded.label.split()[-1]}")
    return recorded._replace(label=f"{'−' if edit.get('remove') else '+'} {HINT_KIND_LABELS[edit['kind']]}")


class TrainingCharts(QStackedWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.loss_combo = create_combo_box(LOSS_LABELS.values(), "Which loss to compare")
        self.single_run_panel = CurvesPanel(name, SINGLE_RUN_CHART_SPECS)
        self.cells_panel = CurvesPanel(f"{name}/cells", CELLS_CHART_SPECS)
        self.run_group_panel = CurvesPanel(
            f"{name}/race", RUN_GROUP_CHART_SPECS, create_label("Loss", "caption"), self.loss_combo, 10
        )
        self.single_run_panel.caption_label.setText(
            "Reward is for fixing cells in every demonstration. Faint lines are the unsmoothed values."
        )
        self.cells_panel.caption_label.setText(
            "Reward is for fixing cells. Each new hypothesis starts new networks. A dashed line marks each hint."
        )
        self.run_group_panel.caption_label.setText(
            "All three on this task, with the same actions and reward. The actor-critic has no world model to score."
        )
        for panel in (self.cells_panel, self.single_run_panel, self.run_group_panel):
            self.addWidget(panel)
        self._members: Sequence[DisplayedRun] = ()
        self._selected_index = 0
        self.loss_combo.currentIndexChanged.connect(lambda: self.show_runs(self._members, self._selected_index))

    @property
    def active_panel(self) -> CurvesPanel:
        if len(self._members) > 1:
            return self.run_group_panel
        return self.cells_panel if all(member.is_cells for member in self._members) else self.single_run_panel

    def show_runs(self, members: Sequence[DisplayedRun], selected_index: int, chart_counter: int | None = None) -> None:
        """Redraw every chart or, if `chart_counter` is given, only the one at that index modulo the chart count.

        The edits are marked at the steps of `members[selected_index]`.
        """
        self._members, self._selected_index = members, selected_index
        self.setCurrentWidget(self.active_panel)
        curves: dict[str, Curve] = {}
        for member in members:
            member_curves = member.curves
            metrics_by_key = {
                RETURN_METRIC: GREEDY_RETURN_METRIC if member.is_cells else RETURN_METRIC,
                SOLVED_METRIC: SOLVED_METRIC,
                "loss": list(LOSS_LABELS)[self.loss_combo.currentIndex()],
            }
            curves |= {
                **member_curves,
                **{
                    f"{member.agent_name} {key}": member_curves[name]
                    for key, name in metrics_by_key.items()
                    if name in member_curves
                },
            }
        run_extents = [
            (state.step_count, state.snapshot.episode_count, state.seconds)
            for member in members
            if (state := member.published_state)
        ]
        steps, episodes, seconds = map(max, zip((0, 0, 0), *run_extents, strict=True)) if run_extents else (0, 0, 0)
        selected_state = members[selected_index].published_state if members else None
        edits = tuple(map(_shorten_edit_label, selected_state.edits)) if selected_state else ()
        curve_data = CurveData(curves, edits, (steps, episodes, seconds))
        if len(members) == 1:
            curve_data = replace(curve_data, parent_curves=members[0].parent_curves, end_step=members[0].end_step)
        self.active_panel.show_curves(
            curve_data, None if chart_counter is None else chart_counter % len(self.active_panel.chart_specs)
        )
