"""The page that steps through the policy's best episode on a test input."""

from itertools import pairwise

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import QTreeWidgetItem

from agents.dreamer.settings import AGENT_TITLES
from desktop.arc.grids.grid_strip import (
    CardGroup,
    GridCard,
    GridStrip,
    annotate_mismatches,
    build_demonstration_cards,
    format_grid_size,
    format_short_id,
)
from desktop.arc.training.action_labels import split_action_label
from desktop.arc.training.attempt_cards import ATTEMPT_TITLES
from desktop.arc.training.description_label import DescriptionLabel
from desktop.arc.training.episode_panel import create_step_card
from desktop.arc.training.page import ArcTrainingPage
from desktop.arc.training.rule_panel import format_solved_count
from desktop.arc.training.run_panels import format_loading_message
from desktop.paged_workspace import Page
from desktop.widgets.base.factories import (
    Panel,
    create_button,
    create_combo_box,
    create_hbox,
    create_label,
    create_splitter,
    create_table_widget,
    create_vbox,
    set_style_role,
)
from desktop.widgets.controls.step_controls import StepControls
from desktop.workers.executor import BackgroundExecutor
from engine.arc.actions import SUBMIT
from engine.arc.cells.replay import list_arcle_steps
from engine.arc.descriptions import describe_action
from engine.arc.tasks import Grid, Task
from engine.pluralization import format_count

# Lazy, or numba would load on the GUI thread.
lazy from agents.dreamer.inspection.snapshot import ArcSnapshot
lazy from engine.arc.trace import TraceStep

COLUMN_TOOLTIPS = {
    "Step": "",
    "Operation": "One of ARCLE's operations or, with the cells action set, a canvas or a paint step",
    "On": "The rule that selects cells",
    "Cells": "How many it selects",
    "ARCLE steps": "How many of ARCLE's operations reproduce it: one for each color, and one for a new size",
}
SELECTOR_COLUMN_INDEX, ARCLE_COLUMN_INDEX = 2, 4
NO_SOLUTION_MESSAGE = "Nothing has been learned yet. Go to Train, and the agent's best actions will appear here."


class SolutionPage(Page):
    def __init__(
        self, executor: BackgroundExecutor, show_digits_action: QAction, training_page: ArcTrainingPage
    ) -> None:
        super().__init__(executor)
        self._training_page = training_page
        self._task_and_snapshot: tuple[Task, ArcSnapshot] | None = None
        self._displayed_key: object = None
        self.step_controls = StepControls(self, self._select_step)
        self.test_input_combo = create_combo_box([], "Which test input")
        self.step_table, self.grid_strip, self.demonstration_strip = (
            create_table_widget(COLUMN_TOOLTIPS),
            GridStrip(show_digits_action),
            GridStrip(show_digits_action),
        )
        self.result_label, self.description_label = create_label(word_wrap=True), DescriptionLabel(line_count=3)
        self.step_panel = Panel("Learned actions", "The policy's best episode. Click a step to see it.")
        self.grid_panel = Panel(
            "On the test input",
            "White outlines the cells that the step selects. No agent is given the true output.",
            self.test_input_combo,
            create_button(show_digits_action, "chip"),
        )
        self._build_layout(show_digits_action)
        self.step_table.currentItemChanged.connect(self._show_step)
        self.test_input_combo.activated.connect(self._list_steps)
        self._list_steps()

    @property
    def step_index(self) -> int:
        return self.step_table.currentIndex().row()

    def showEvent(self, event: QShowEvent) -> None:
        self.step_table.setFocus()

    def on_frame_tick(self) -> None:
        self._training_page.is_displayed_elsewhere = self.isVisible()
        task, snapshot, member = (
            self._training_page.task,
            self._training_page.snapshot,
            self._training_page.selected_member,
        )
        if not (self.isVisible() and task and member):
            return
        display_key = (
            task,
            (member.agent_name, member.has_failed, member.used_test_hint),
            snapshot and (snapshot.best_solution.actions, snapshot.best_solution.demonstration_correctness),
            snapshot and [[grid.tolist() for grid in attempt] for attempt in _list_predictions(snapshot)],
        )
        if display_key == self._displayed_key:
            return
        self._displayed_key, self._task_and_snapshot = display_key, (task, snapshot) if snapshot else None
        if self.test_input_combo.count() != len(task.test_inputs):
            self.test_input_combo.clear()
            self.test_input_combo.addItems([f"Test {test_index + 1}" for test_index in range(len(task.test_inputs))])
        self.test_input_combo.setVisible(len(task.test_inputs) > 1)
        for strip in (self.grid_strip, self.demonstration_strip):
            strip.set_aspect_ratio_from_task(task)
        self.demonstration_strip.show_groups(build_demonstration_cards(task))
        self.grid_panel.title_label.setText(f"Task {format_short_id(task)}, on the test input")
        self.status_changed.emit(f"{task.id}, {AGENT_TITLES[member.agent_name]}")
        self._list_steps()

    def _build_layout(self, show_digits_action: QAction) -> None:
        self.toolbar_widget.setLayout(create_hbox(*self.step_controls.create_buttons(), None, spacing=3))
        self.actions_by_menu = {"&Run": self.step_controls.menu_actions, "&View": [show_digits_action]}
        self.step_panel.body_layout.addWidget(self.step_table, 1)
        self.step_panel.body_layout.addWidget(self.result_label)
        self.grid_panel.body_layout.addWidget(self.description_label)
        self.grid_panel.body_layout.addWidget(self.grid_strip, 1)
        demonstration_panel = Panel("Demonstrations", "All that the agent learned from.")
        demonstration_panel.body_layout.addWidget(self.demonstration_strip, 1)
        left_splitter = create_splitter(
            "arc/solution_rows", Qt.Orientation.Vertical, (self.step_panel, 42), (demonstration_panel, 58)
        )
        self.setLayout(
            create_vbox(
                create_splitter("arc/solution", Qt.Orientation.Horizontal, (left_splitter, 34), (self.grid_panel, 66))
            )
        )
        self.test_input_combo.hide()
        self.demonstration_strip.show_message("No task is in training.")

    def _list_steps(self) -> None:
        self.step_table.clear()
        for widget in (self.result_label, self.description_label):
            widget.setVisible(self._task_and_snapshot is not None)
        if self._task_and_snapshot:
            task, snapshot = self._task_and_snapshot
            self._add_row("", "Start", "the test input")
            for number, (before, step) in enumerate(pairwise(self._get_trace(snapshot)), 1):
                operation, selection = split_action_label(step.action.name if step.action else "")
                cell_count = str(step.selection.sum()) if selection or snapshot.cells else ""
                self._add_row(str(number), operation, selection, cell_count, str(_count_arcle_steps(before, step)))
            self._add_row("", "Submit", "", "", "1")
            self.step_table.setColumnHidden(SELECTOR_COLUMN_INDEX, snapshot.cells is not None)
            self.step_table.setColumnHidden(ARCLE_COLUMN_INDEX, snapshot.cells is None)
            for column_index in range(len(COLUMN_TOOLTIPS)):
                self.step_table.resizeColumnToContents(column_index)
                self.step_table.setColumnWidth(column_index, self.step_table.columnWidth(column_index) + 14)
            # The last visible column stretches from this width.
            self.step_table.setColumnWidth(ARCLE_COLUMN_INDEX - (snapshot.cells is None), 40)
            self._show_evaluation(task, snapshot)
            self._select_step(1)
        self._show_step()

    def _add_row(self, *texts: str) -> None:
        QTreeWidgetItem(self.step_table, list(texts))

    def _get_trace(self, snapshot: ArcSnapshot) -> tuple[TraceStep, ...]:
        """With `cells`, a step repeats until no grid changes, so those that only change other grids are omitted."""
        trace = snapshot.best_solution.test_traces[self.test_input_combo.currentIndex()]
        return tuple(step for step in trace if not (snapshot.cells and step.action) or step.selection.any())

    def _show_evaluation(self, task: Task, snapshot: ArcSnapshot) -> None:
        solution, attempts = snapshot.best_solution, _list_predictions(snapshot)
        # As in the ARC Prize, each test input may be answered by either attempt.
        best_predictions = [
            next((grid for grid in grids if output is not None and np.array_equal(grid, output)), grids[0])
            for output, *grids in zip(task.test_outputs, *attempts, strict=True)
        ]
        is_correct = task.validate_predictions(best_predictions)
        summary = format_solved_count(solution.demonstration_correctness)
        summary += "." if solution.is_solved else ", so this is only a guess."
        outcomes = {
            True: "It gets the test right" + " with its second attempt" * (not task.validate_predictions(attempts[0])),
            False: "It gets the test wrong" if len(solution.test_traces) == 1 else "It gets at least one test wrong",
            None: "The task gives no test output to check against",
        }
        text, role = f"{summary} {outcomes[is_correct]}.", {True: "good", False: "bad", None: ""}[is_correct]
        if snapshot.cells and snapshot.cells.used_test_hint:
            text, role = f"{text} It used a hint on a test input, so this does not count as solved.", "warning"
        self.result_label.setText(text)
        set_style_role(self.result_label, role)

    def _select_step(self, step_index: int) -> None:
        if item := self.step_table.topLevelItem(step_index):
            self.step_table.setCurrentItem(item)

    def _show_step(self) -> None:
        step_index = self.step_index
        self.step_controls.set_position(step_index, self.step_table.topLevelItemCount() - 1)
        if not self._task_and_snapshot or step_index < 0:
            member = self._training_page.selected_member
            self.grid_strip.show_message(format_loading_message(member) if member else NO_SOLUTION_MESSAGE)
            return
        (task, snapshot), test_index = self._task_and_snapshot, self.test_input_combo.currentIndex()
        steps, expected_output = self._get_trace(snapshot), task.test_outputs[test_index]
        if step_index >= len(steps):
            cards = _build_submission_cards(
                [attempt[test_index] for attempt in _list_predictions(snapshot)], expected_output
            )
            self.description_label.setText(describe_action(SUBMIT))
        elif action := steps[step_index].action:
            arcle_step_count = _count_arcle_steps(steps[step_index - 1], steps[step_index])
            prefix = f"{format_count(arcle_step_count, 'ARCLE step')}. " if snapshot.cells else ""
            self.description_label.setText(prefix + describe_action(action))
            before_card = GridCard(
                steps[step_index - 1].grid, "Before, with the selection", selection_mask=steps[step_index].selection
            )
            cards = (
                before_card,
                create_step_card(steps, step_index)._replace(
                    caption=f"After step {step_index}", caption_color_name="accent"
                ),
            )
        else:
            self.description_label.setText("The test input, before any action.")
            cards = (
                GridCard(steps[0].grid, f"Test input · {format_grid_size(steps[0].grid)}"),
                GridCard(None, "Step to see what it becomes"),
            )
        self.grid_strip.show_groups([cards])


def _list_predictions(snapshot: ArcSnapshot) -> list[list[Grid]]:
    """Return, for each attempt, a grid for each test input."""
    first_attempt = [steps[-1].grid for steps in snapshot.best_solution.test_traces]
    other_attempts = snapshot.cells.attempts[1:] if snapshot.cells else ()
    return [first_attempt, *(list(attempt.grids[-len(first_attempt) :]) for attempt in other_attempts)]


def _count_arcle_steps(before: TraceStep, after: TraceStep) -> int:
    return len(list_arcle_steps([before.grid, after.grid]))


def _build_submission_cards(grids: list[Grid], expected_output: Grid | None) -> CardGroup:
    titles = ["Submitted"] if len(grids) == 1 else ATTEMPT_TITLES
    if expected_output is None:
        cards = (
            GridCard(grid, f"{title} · {format_grid_size(grid)}", "accent")
            for title, grid in zip(titles, grids, strict=True)
        )
        return *cards, GridCard(None, "The task gives no output")
    return (
        *(
            annotate_mismatches(GridCard(grid, ""), expected_output, f"{title}: ")
            for title, grid in zip(titles, grids, strict=True)
        ),
        GridCard(expected_output, f"True output · {format_grid_size(expected_output)}"),
    )
