"""The task panel, which shows an episode of ready-made actions on every demonstration and on the test input."""

from time import monotonic

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction

from desktop.arc.grids.grid_strip import CardGroup, GridCard, GridStrip, annotate_mismatches, format_short_id
from desktop.arc.training.description_label import DescriptionLabel
from desktop.widgets.base.factories import LayoutItem, Panel, create_button, create_hbox
from engine.arc.descriptions import describe_action
from engine.arc.tasks import Task

# Lazy, or numba would load on the GUI thread.
lazy from agents.dreamer.inspection.snapshot import Solution
lazy from engine.arc.trace import TraceStep

EPISODE_CAPTION = "White outlines the policy's selection, and wrong cells are crossed. Click an input to imagine it."
STEP_DURATION_SECONDS = 0.6


def create_step_card(steps: tuple[TraceStep, ...], step_index: int) -> GridCard:
    """Return the grid after step `step_index`, with its selection unless the step changed the grid shape."""
    step = steps[step_index]
    return GridCard(
        step.grid, "", selection_mask=step.selection if step.grid.shape == steps[step_index - 1].grid.shape else None
    )


def build_episode_cards(task: Task, episode: Solution, step_index: int) -> list[CardGroup]:
    """Return each demonstration and the first test input, with its grid after step `step_index`."""
    pairs = zip(episode.demonstration_traces, task.demonstrations, strict=True)
    working_cards = [annotate_mismatches(create_step_card(steps, step_index), pair.output) for steps, pair in pairs]
    test_card = create_step_card(episode.test_traces[0], step_index)._replace(
        caption="prediction" if episode.is_solved else "guess", caption_color_name="accent"
    )
    return _group_cards(task, working_cards, test_card)


def _group_cards(task: Task, working_cards: list[GridCard], test_card: GridCard) -> list[CardGroup]:
    groups: list[CardGroup] = [
        (GridCard(pair.input, f"Input {number}"), card, GridCard(pair.output, f"Output {number}"))
        for number, (pair, card) in enumerate(zip(task.demonstrations, working_cards, strict=True), 1)
    ]
    groups.append(
        (GridCard(task.test_inputs[0], "Test input", "accent"), test_card, GridCard(None, "never shown", "accent"))
    )
    return groups


class EpisodePanel(Panel):
    def __init__(self, show_digits_action: QAction, *controls: LayoutItem) -> None:
        self.grid_strip, self.operation_label = GridStrip(show_digits_action), DescriptionLabel(line_count=3)
        super().__init__("Demonstrations", EPISODE_CAPTION, *controls, create_button(show_digits_action, "chip"))
        self.grid_strip.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.message_layout = create_hbox((self.operation_label, 1))
        self.body_layout.addWidget(self.grid_strip, 1)
        self.body_layout.addLayout(self.message_layout)
        self._displayed_key: object = None

    def set_task(self, task: Task) -> None:
        self.title_label.setText(f"Task {format_short_id(task)}")
        self.grid_strip.set_aspect_ratio_from_task(task)
        self._displayed_key = None

    def show_placeholder(self, task: Task, message: str, demonstration_index: int) -> None:
        if self._displayed_key != (display_key := (task, message, demonstration_index)):
            self._displayed_key = display_key
            self.operation_label.setText(message)
            working_cards = [GridCard(pair.input, "Working grid") for pair in task.demonstrations]
            groups = _group_cards(task, working_cards, GridCard(None, "no guess yet", "accent"))
            self.grid_strip.show_groups(groups, demonstration_index)

    def show_episode(self, task: Task, episode: Solution, demonstration_index: int, is_playing: bool) -> None:
        """Show the last step or, while `is_playing`, cycle through the steps, holding the last twice as long."""
        action_count = len(episode.actions)
        step_index = (
            min(1 + int(monotonic() / STEP_DURATION_SECONDS) % (action_count + 1), action_count)
            if is_playing
            else action_count
        )
        if self._displayed_key == (display_key := (task, episode.actions, step_index, demonstration_index)):
            return
        self._displayed_key = display_key
        self.grid_strip.show_groups(build_episode_cards(task, episode, step_index), demonstration_index)
        action = episode.actions[step_index - 1] if action_count else None
        self.operation_label.setText(
            f"Action {step_index} of {action_count} · {describe_action(action)}" if action else "No action yet."
        )
