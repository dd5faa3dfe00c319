"""The world model's imagined episode beside the real one."""

import numpy as np
from PySide6.QtGui import QAction

from desktop.arc.grids.grid_strip import CardGroup, GridCard, GridStrip, annotate_mismatches
from desktop.widgets.base.factories import Panel, create_label, set_style_role
from engine.arc.actions import CellAction
from engine.arc.descriptions import describe_action

# Lazy, or numba would load on the GUI thread.
lazy from agents.dreamer.inspection.snapshot import ImaginedRollout, ImaginedStep

CAPTION_TEXT = "Grids and rewards. Click an input to imagine it."
TEST_CAPTION_TEXT = "The true output and rewards are unknown."
# With `cells`, the world model predicts only these steps. It is given the input and the canvas.
IMAGINED_CELL_ACTION_NAMES = "Paint", "Keep"
# A longer rollout is sampled at equal intervals.
MAX_DISPLAYED_STEPS, MAX_ENLARGED_STEPS = 4, 12


class RolloutPanel(Panel):
    def __init__(self, show_digits_action: QAction) -> None:
        self.result_label, self.grid_strip = create_label(), GridStrip(show_digits_action)
        super().__init__("Imagined rollout", CAPTION_TEXT, self.result_label)
        self.body_layout.addWidget(self.grid_strip, 1)

    def show_message(self, text: str) -> None:
        self.title_label.setText("Imagined rollout")
        self.result_label.clear()
        self.grid_strip.show_message(text)

    def show_rollout(self, rollout: ImaginedRollout, grid_name: str, is_cells: bool, has_rewards: bool) -> None:
        """`has_rewards` is False for a test input, on which the environment gives none."""
        steps = [
            (number, step)
            for number, step in enumerate(rollout.steps)
            if not is_cells or (isinstance(step.action, CellAction) and step.action.name in IMAGINED_CELL_ACTION_NAMES)
        ]
        if not steps:
            self.show_message("The episode has no paint step to imagine.")
            return
        if is_cells:
            steps = [(number, step) for number, (_, step) in enumerate(steps, 1)]
        is_enlarged = self.enlarge_action.isChecked()
        step_count = min(len(steps), MAX_ENLARGED_STEPS if is_enlarged else MAX_DISPLAYED_STEPS)
        indices = np.linspace(0, len(steps) - 1, step_count).round().astype(int)
        self.grid_strip.is_vertical = None if is_enlarged or step_count == 1 else True
        self.grid_strip.show_groups(
            [_build_step_cards(number, step, has_rewards) for number, step in (steps[index] for index in indices)]
        )
        sampling = f"{step_count} of {len(steps)} steps. " * (step_count < len(steps))
        self.title_label.setText(f"Rollout of {grid_name}")
        self.caption_label.setText(sampling + (CAPTION_TEXT if has_rewards else TEST_CAPTION_TEXT))
        _, last_step = steps[-1]
        result_card = annotate_mismatches(GridCard(last_step.imagined_grid, ""), last_step.real_grid, "last grid: ")
        self.result_label.setText(result_card.caption.replace("correct", "as real"))
        set_style_role(self.result_label, result_card.caption_color_name)


def _build_step_cards(number: int, step: ImaginedStep, has_rewards: bool) -> CardGroup:
    imagined_caption, real_caption = "imagined input", "real input"
    tooltip = "The input, as the world model reconstructs it"
    if step.action:
        digit_count = 2 if max(abs(step.imagined_reward), abs(step.real_reward)) < 10 else 0
        imagined_caption = f"imagined {step.imagined_reward:+z.{digit_count}f}"
        real_caption = f"real {step.real_reward:+z.{digit_count}f}" if has_rewards else "real"
        tooltip = f"Grid and reward after step {number}: {describe_action(step.action)}"
    card = annotate_mismatches(GridCard(step.imagined_grid, "", tooltip=tooltip), step.real_grid)
    return (
        card._replace(caption=imagined_caption, caption_color_name="accent"),
        GridCard(step.real_grid, real_caption, tooltip=tooltip),
    )
