"""The task panel, which shows a run on the `cells` action set as heat maps and attempts, and explains a cell."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction

from agents.dreamer.hints import Hint
from agents.dreamer.inspection.cell_view import AttemptView, CellView
from desktop.arc.grids.heat_scale import create_heat_scale
from desktop.arc.training.attempt_cards import (
    ATTEMPT_TITLES,
    PREDICTION_CARD_INDEX,
    SELECTION_TOOLTIP,
    CellPosition,
    build_attempt_cards,
    explain_cell,
)
from desktop.arc.training.episode_panel import EPISODE_CAPTION, EpisodePanel
from desktop.widgets.base.factories import (
    LayoutItem,
    create_action,
    create_button,
    create_combo_box,
    make_actions_exclusive,
    set_style_role,
)
from engine.arc.tasks import Task

ATTEMPT_CAPTION = "Each input, the cells that the policy selects, and its prediction. Wrong cells are crossed."
SEARCHING_MESSAGE = "Searching for features that explain the demonstrations…"
NO_ATTEMPT_MESSAGE = "The search found no grid of the outputs' size to start from, so there is no prediction."
CLICK_MESSAGE = "Click a predicted cell to see what decided it or, on a test input, to mark it wrong."
READ_ONLY_CLICK_MESSAGE = "Click a predicted cell to see what decided it."
TEST_HINT_MESSAGE = "* This run used a hint on a test input, so it does not count as solved."


class AttemptPanel(EpisodePanel):
    attempt_selected = Signal()
    # Argument: the Hint.
    cell_marked = Signal(object)
    # If true, no cell can be marked wrong.
    is_read_only = False

    def __init__(self, show_digits_action: QAction, *controls: LayoutItem) -> None:
        self._heat_scale = create_heat_scale("Selection", SELECTION_TOOLTIP)
        self.step_combo = create_combo_box([], "The paint step whose selection and working grids are shown")
        super().__init__(show_digits_action, *controls, self._heat_scale, self.step_combo)
        self.attempt_actions = make_actions_exclusive(
            self,
            [
                create_action(self, title, partial(self._select_attempt, index), tooltip=f"Show {title.lower()}")
                for index, title in enumerate(ATTEMPT_TITLES)
            ],
            0,
        )
        self.mark_wrong_action = create_action(
            self, "Mark wrong", self._mark_cell, tooltip="Tell the agents that this cell does not have this color"
        )
        self._mark_wrong_button = create_button(self.mark_wrong_action, "choice")
        self.message_layout.addWidget(self._mark_wrong_button)
        self.selected_cell: CellPosition | None = None
        self._attempt_index = 0
        # The arguments of the last `show_attempts`.
        self._task: Task | None = None
        self._cells: CellView | None = None
        self._selected_grid_index, self._placeholder_text = 0, ""
        self.grid_strip.cell_clicked.connect(self._select_cell)
        self.step_combo.activated.connect(self._select_step)
        self.reset_for_run(False)

    @property
    def displayed_attempt(self) -> AttemptView | None:
        return self._cells.attempts[self._attempt_index] if self._cells and self._cells.attempts else None

    def reset_for_run(self, is_cells: bool) -> None:
        self._task = self._cells = self.selected_cell = None
        self._attempt_index = 0
        self.caption_label.setText(ATTEMPT_CAPTION if is_cells else EPISODE_CAPTION)
        self._heat_scale.setVisible(is_cells)
        self._update_controls()

    def show_attempts(self, task: Task, cells: CellView | None, grid_index: int, placeholder_text: str) -> None:
        """`placeholder_text` is shown while `cells` is None."""
        self._task, self._cells = task, cells
        self._selected_grid_index, self._placeholder_text = grid_index, placeholder_text
        self._draw_attempt()

    def _draw_attempt(self) -> None:
        self._update_controls()
        if self._task:
            step_index = self.step_combo.currentIndex() - 1
            groups = build_attempt_cards(
                self._task,
                self._cells,
                self._attempt_index,
                step_index if step_index >= 0 else None,
                self.selected_cell,
            )
            self.grid_strip.show_groups(groups, self._selected_grid_index)
            self.operation_label.setText(self._format_message())

    def _update_controls(self) -> None:
        attempt_count = len(self._cells.attempts) if self._cells else 0
        self._attempt_index = min(self._attempt_index, max(0, attempt_count - 1))
        for index, action in enumerate(self.attempt_actions):
            action.setEnabled(index < attempt_count)
        self.attempt_actions[self._attempt_index].setChecked(True)
        attempt, cell = self.displayed_attempt, self.selected_cell
        step_count = len(attempt.steps) if attempt else 0
        if self.step_combo.count() != step_count + 1:
            self.step_combo.clear()
            self.step_combo.addItems(["All steps", *(f"Step {number}" for number in range(1, step_count + 1))])
        self.step_combo.setVisible(step_count > 1)
        if cell and attempt:
            rows, columns = attempt.grids[cell.grid_index].shape
            self.selected_cell = cell if cell.row < rows and cell.column < columns else None
        cell = self.selected_cell if attempt else None
        is_markable = bool(cell and self._task and cell.grid_index >= len(self._task.demonstrations))
        is_markable &= not self.is_read_only
        self.mark_wrong_action.setEnabled(is_markable)
        self._mark_wrong_button.setVisible(is_markable)
        is_warning = bool(self._cells and self._cells.used_test_hint and attempt and not cell)
        set_style_role(self.operation_label, "warning" if is_warning else "reason")

    def _format_message(self) -> str:
        if not self._cells:
            return self._placeholder_text
        if not (attempt := self.displayed_attempt):
            return NO_ATTEMPT_MESSAGE if self._cells.is_search_finished else SEARCHING_MESSAGE
        if self.selected_cell:
            return explain_cell(attempt, self.selected_cell)
        message = READ_ONLY_CLICK_MESSAGE if self.is_read_only else CLICK_MESSAGE
        return f"{TEST_HINT_MESSAGE} {message}" if self._cells.used_test_hint else message

    def _select_attempt(self, index: int) -> None:
        self._attempt_index = index
        self._draw_attempt()
        self.attempt_selected.emit()

    def _select_step(self) -> None:
        self.selected_cell = None
        self._draw_attempt()

    def _select_cell(self, grid_index: int, card_index: int, cell: tuple[int, int]) -> None:
        """A click on any other card clears the selection. An explanation is of the last grid, so that is shown."""
        if not (self._task and self.displayed_attempt):
            return
        is_test, rank = grid_index >= len(self._task.demonstrations), card_index - PREDICTION_CARD_INDEX
        is_prediction = rank == 0 or (is_test and rank > 0)
        self.selected_cell = CellPosition(grid_index, *cell) if is_prediction else None
        if is_prediction:
            self.step_combo.setCurrentIndex(0)
        self._select_attempt(rank if is_prediction and is_test else self._attempt_index)

    def _mark_cell(self) -> None:
        if (attempt := self.displayed_attempt) and self.selected_cell:
            (grid_index, row, column), self.selected_cell = self.selected_cell, None
            self.grid_strip.setFocus()
            self._draw_attempt()
            self.cell_marked.emit(Hint("wrong_cell", grid_index, (attempt.grids[grid_index],), (row, column)))
