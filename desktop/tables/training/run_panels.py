"""The panels that show a table run, live or in replay: its questions, one question's programs, and its curves."""

from collections.abc import Mapping

from PySide6.QtCore import Qt

from agents.mapo.snapshot import TableSnapshot, create_watch_edit
from desktop.replay_view import ReplayView
from desktop.tables.training.question_list import QuestionListPanel
from desktop.tables.training.watch_panel import WatchPanel
from desktop.widgets.base.factories import create_splitter, create_vbox
from desktop.widgets.charts.curves_panel import ChartSpec, CurveData, CurvesPanel
from engine.runs.metrics import Curve, count_points
from engine.runs.run_directory import Manifest
from engine.runs.runner import RunView

NO_METRICS_MESSAGE = "No metrics yet."
CHART_SPECS = [
    ChartSpec("Reward", {"train/reward": "of sampled programs"}, placeholder_text=NO_METRICS_MESSAGE, is_fraction=True),
    ChartSpec(
        "Accuracy", {"dev/accuracy": "on held-out questions"}, placeholder_text=NO_METRICS_MESSAGE, is_fraction=True
    ),
    ChartSpec(
        "Buffer coverage",
        {"buffer/coverage": "questions with a correct program"},
        placeholder_text=NO_METRICS_MESSAGE,
        is_fraction=True,
    ),
]


class TableRunPanels(ReplayView):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.question_list_panel, self.watch_panel = QuestionListPanel(), WatchPanel()
        self.curves_panel = CurvesPanel(name, CHART_SPECS)
        self.curves_panel.caption_label.setText("Faint lines are raw values; solid lines are smoothed.")
        rows = create_splitter(
            f"{name}/training_rows", Qt.Orientation.Vertical, (self.watch_panel, 50), (self.curves_panel, 50)
        )
        columns = create_splitter(
            f"{name}/training", Qt.Orientation.Horizontal, (self.question_list_panel, 32), (rows, 68)
        )
        self.setLayout(create_vbox(columns))
        self.snapshot: TableSnapshot | None = None
        self._displayed_curves: Mapping[str, Curve] = {}
        self._parent_point_count = 0
        self.question_list_panel.question_selected.connect(
            lambda question_index: self.display_edit_requested.emit(create_watch_edit(question_index))
        )

    def reset_for_run(self, manifest: Manifest) -> None:
        self.snapshot = None
        self.watch_panel.clear_programs()
        self.watch_panel.caption_label.setText("Loading the learner…")
        self.curves_panel.show_curves(CurveData({}, (), (0, 0, 0)))

    def show_view(
        self,
        view: RunView[TableSnapshot],
        curves: Mapping[str, Curve],
        end_step: int | None,
        is_throttled: bool,
        parent_curves: Mapping[str, Curve] | None = None,
    ) -> None:
        # The parent's curves can grow while this run is paused.
        parent_point_count = count_points(parent_curves)
        is_unchanged = view.snapshot is self.snapshot and curves is self._displayed_curves
        if is_unchanged and parent_point_count == self._parent_point_count:
            return
        self._parent_point_count = parent_point_count
        self.snapshot = snapshot = view.snapshot
        self._displayed_curves = curves
        self.question_list_panel.show_questions(
            snapshot.questions, snapshot.train_question_count, snapshot.watched_question.question_index
        )
        self.watch_panel.show_snapshot(snapshot)
        position = view.step_count, view.episode_count, view.seconds
        curve_data = CurveData(curves, (), position, parent_curves, end_step)
        self.curves_panel.queue_curves(curve_data) if is_throttled else self.curves_panel.show_curves(curve_data)
        self.curves_panel.caption_label.setText(_format_metrics(view.step_count, snapshot))


def _format_metrics(step_count: int, snapshot: TableSnapshot) -> str:
    phase = "warm start by marginal likelihood" if snapshot.is_warm_start else "MAPO"
    accuracy = "" if snapshot.dev_accuracy is None else f" Held-out accuracy is {snapshot.dev_accuracy:.0%}."
    return (
        f"Step {step_count:,}, epoch {int(snapshot.epoch_count) + 1}: {phase}.{accuracy} "
        f"Buffers cover {snapshot.buffer_coverage:.0%}."
    )
