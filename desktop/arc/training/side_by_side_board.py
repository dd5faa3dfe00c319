"""An ARC run on the Side by side page: its selections and predictions, and its rule."""

from collections.abc import Mapping
from typing import ClassVar

from PySide6.QtCore import Qt

from agents.dreamer.manifests import parse_manifest_task
from agents.dreamer.solved_tasks import RETURN_METRIC, SOLVED_METRIC
from desktop.arc.grids.digits_action import create_digits_action
from desktop.arc.grids.grid_strip import GridStrip, build_demonstration_cards
from desktop.arc.grids.heat_scale import create_heat_scale
from desktop.arc.training.attempt_cards import SELECTION_TOOLTIP, build_attempt_cards
from desktop.arc.training.description_label import DescriptionLabel
from desktop.arc.training.episode_panel import build_episode_cards
from desktop.arc.training.rule_panel import format_solved_count
from desktop.side_by_side.board import MemberBoard, MetricChoice
from engine.arc.descriptions import describe_action
from engine.runs.metrics import Curve
from engine.runs.run_directory import Manifest
from engine.runs.runner import RunView

NO_RULE_MESSAGE = "There is no policy yet."


class ArcBoard(MemberBoard):
    metric_choices: ClassVar = {
        "Demonstrations solved": MetricChoice(SOLVED_METRIC, "By the best policy, over steps."),
        "Reward": MetricChoice(RETURN_METRIC, "Of the best policy's episodes, for fixing cells, over steps."),
    }

    def __init__(self, color_index: int) -> None:
        super().__init__(color_index)
        self.grid_strip = GridStrip(create_digits_action(self, "side_by_side/arc"))
        self.rule_label = DescriptionLabel(line_count=2)
        self._heat_scale = create_heat_scale("Selection", SELECTION_TOOLTIP)
        self.body_layout.addWidget(self.grid_strip, 1)
        self.body_layout.addWidget(self._heat_scale, alignment=Qt.AlignmentFlag.AlignHCenter)
        self.body_layout.addWidget(self.rule_label)

    def reset_for_run(self, label: str, manifest: Manifest) -> None:
        super().reset_for_run(label, manifest)
        self._task = parse_manifest_task(manifest)
        self.grid_strip.set_aspect_ratio_from_task(self._task)
        self.grid_strip.show_groups(build_demonstration_cards(self._task))
        self._heat_scale.hide()
        self.rule_label.setText(NO_RULE_MESSAGE)

    def show_view(self, view: RunView, curves: Mapping[str, Curve], origin_step: int | None) -> None:
        cells, solution = view.snapshot.cells, view.snapshot.best_solution
        if cells:
            groups = build_attempt_cards(self._task, cells, 0, None, None)
            sentences = (cells.attempts[0].descriptions or ["Keep every cell."]) if cells.attempts else []
        else:
            groups = build_episode_cards(self._task, solution, len(solution.actions))
            sentences = list(map(describe_action, solution.actions))
        self.grid_strip.show_groups(groups)
        self._heat_scale.setVisible(cells is not None)
        self.rule_label.setText(" ".join(sentences) or NO_RULE_MESSAGE)
        caption = format_solved_count(solution.demonstration_correctness)
        caption += " with a test hint" * bool(cells and cells.used_test_hint)
        if (solved_at_step := view.snapshot.solved_at_step) is not None:
            caption += f", since step {solved_at_step:,}"
        self.caption_label.setText(caption)
