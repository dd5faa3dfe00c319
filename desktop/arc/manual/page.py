"""The page on which the user solves a task with ARCLE's operations."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import QStackedWidget

from agents.dreamer.hints import Hint, HintKind
from desktop.arc.gallery.task_collections import is_same_task
from desktop.arc.grids.grid_strip import (
    GridCard,
    GridStrip,
    annotate_mismatches,
    build_demonstration_cards,
    format_grid_size,
    format_short_id,
)
from desktop.arc.manual.grid_editor import Cell, GridEditor, create_box_mask, create_empty_mask
from desktop.arc.manual.toolbox import FILL_TOOL, PAINT_TOOL, SELECT_TOOL, Toolbox
from desktop.paged_workspace import Page
from desktop.widgets.base.factories import (
    ElidedLabel,
    Panel,
    create_action,
    create_button,
    create_combo_box,
    create_hbox,
    create_primary_button,
    create_splitter,
    format_tooltip,
    set_style_role,
)
from desktop.workers.executor import BackgroundExecutor, LatestTaskRunner
from engine.arc.actions import OPERATION_NAMES, Operation
from engine.arc.tasks import Grid, Task
from engine.errors import InputError
from engine.pluralization import format_count
lazy from engine.arc.manual_episode import ManualEpisode

LOADING_MESSAGE = "Loading ARCLE's operations. The first time, compiling them takes up to a minute…"
TOOL_HINTS = {
    SELECT_TOOL: "Drag to select, even into the margin; then pick a color or an operation.",
    PAINT_TOOL: "Drag to paint in the chosen color.",
    FILL_TOOL: "Click a region to fill it with the chosen color.",
}
HINT_TOOLTIPS: dict[HintKind, str] = {
    "subgoal": "Give the agents this grid as one to pass through on the way to the demonstration's output",
    "attempt": "Give the agents every grid of your attempt. On a test input, their result is marked as hinted",
}
SUBGOAL_INSTRUCTION = "Edit this into a grid on the way to the output, then press Give as subgoal."
WHOLE_GRID_OPERATIONS = Operation.RESET_GRID, Operation.COPY_FROM_INPUT


def _create_episode(task: Task, index: int, is_test: bool) -> ManualEpisode:
    episode = ManualEpisode(task, index, is_test)
    # An operation on an empty selection is a no-op that triggers JIT compilation here, off the GUI thread.
    episode.apply_operation(Operation.COLOR)
    return episode


class ManualPlayPage(Page):
    # Argument: a Hint that is valid for `task`.
    hint_given = Signal(object)

    def __init__(self, executor: BackgroundExecutor, show_digits_action: QAction) -> None:
        super().__init__(executor)
        self.task: Task | None = None
        self.episode: ManualEpisode | None = None
        # Episodes by task and pair index, kept so that switching between them loses no work.
        self._episodes: dict[tuple[Task, int], ManualEpisode] = {}
        # For each episode, the grid after each move, including the moves that can be redone.
        self._grids_by_episode: dict[ManualEpisode, list[Grid]] = {}
        self._hints_disabled_reason, self._instruction = "", ""
        self._load_runner = LatestTaskRunner(executor)
        # Whether the selection is the active object, whose cells outside the grid can still be moved back.
        self._has_active_object = False
        self._create_actions()
        self.pair_combo = create_combo_box([], "The pair to work on. On a demonstration, wrong cells are highlighted")
        self.grid_editor, self.toolbox, self.message_label = (
            GridEditor(show_digits_action),
            Toolbox(),
            ElidedLabel(" ", "reason"),
        )
        self.demonstration_strip, self.clipboard_strip, self._placeholder_strip = (
            GridStrip(show_digits_action),
            GridStrip(show_digits_action),
            GridStrip(show_digits_action),
        )
        self.task_panel = Panel("Demonstrations", "Find the rule that turns each input into its output.")
        self.editor_panel = Panel(
            "Your grid", TOOL_HINTS[SELECT_TOOL], self.pair_combo, create_button(show_digits_action, "chip")
        )
        self._stack, self.hint_label = QStackedWidget(), ElidedLabel("", "caption")
        self._build_layout(show_digits_action)
        self._connect_signals()
        self._show_placeholder("Choose a task under Tasks.")

    def set_task(self, task: Task) -> None:
        if is_same_task(task, self.task):
            return
        self.task = task
        self.task_panel.title_label.setText(f"Task {format_short_id(task)}")
        self.demonstration_strip.set_aspect_ratio_from_task(task)
        self.demonstration_strip.show_groups(build_demonstration_cards(task))
        self.pair_combo.clear()
        for name, count in (("Test", len(task.test_inputs)), ("Demonstration", len(task.demonstrations))):
            self.pair_combo.addItems([f"{name} {pair_index + 1}" for pair_index in range(count)])
        self._open_pair()

    def open_subgoal_editor(self, demonstration_index: int) -> None:
        """Open that demonstration of the current task, with the Paint tool."""
        assert self.task
        self.pair_combo.setCurrentIndex(len(self.task.test_inputs) + demonstration_index)
        self.toolbox.tool_actions[PAINT_TOOL].trigger()
        self._open_pair(SUBGOAL_INSTRUCTION)

    def set_hints_disabled_reason(self, reason: str) -> None:
        """An empty `reason` enables the actions that give hints."""
        self._hints_disabled_reason = reason
        self._update_hint_actions()

    def showEvent(self, event: QShowEvent) -> None:
        self.grid_editor.setFocus()

    @property
    def _demonstration_index(self) -> int:
        """The index of the selected demonstration; negative for a test pair."""
        return self.pair_combo.currentIndex() - len(self.task.test_inputs) if self.task else -1

    def _create_actions(self) -> None:
        new_action = partial(create_action, self)
        self.submit_action = new_action(
            "Submit", self._submit_grid, "Ctrl+Return", "Check your grid against the true output"
        )
        self.hint_actions = {
            kind: new_action(f"Give as {kind}", partial(self._give_hint, kind)) for kind in HINT_TOOLTIPS
        }
        self.undo_action = new_action("Undo", partial(self._undo_or_redo, True), "Ctrl+Z", icon_name="undo")
        self.redo_action = new_action(
            "Redo", partial(self._undo_or_redo, False), "Ctrl+Shift+Z; Ctrl+Y", icon_name="redo"
        )
        self.select_all_action = new_action(
            "Select all", lambda: self._select_cells(self.grid_editor.create_grid_mask()), "Ctrl+A", icon_name="fit"
        )
        self.clear_selection_action = new_action(
            "Select nothing", lambda: self._select_cells(create_empty_mask()), "Esc"
        )

    def _build_layout(self, show_digits_action: QAction) -> None:
        toolbox, edit_actions = self.toolbox, (self.undo_action, self.redo_action, self.select_all_action)
        self.toolbar_widget.setLayout(
            create_hbox(create_primary_button(self.submit_action), *map(create_button, edit_actions), None, spacing=3)
        )
        self.actions_by_menu = {
            "&Edit": [
                *edit_actions,
                self.clear_selection_action,
                None,
                *toolbox.tool_actions,
                None,
                *toolbox.operation_actions.values(),
            ],
            "&Run": [self.submit_action, None, *self.hint_actions.values()],
            "&View": [show_digits_action],
        }
        self.task_panel.body_layout.addWidget(self.demonstration_strip, 1)
        for widget in (self._placeholder_strip, self.grid_editor):
            self._stack.addWidget(widget)
        self.editor_panel.body_layout.addWidget(self.message_label)
        self.editor_panel.body_layout.addWidget(self._stack, 1)
        hint_buttons = (create_button(action, "choice") for action in self.hint_actions.values())
        self.editor_panel.body_layout.addLayout(create_hbox((self.hint_label, 1), *hint_buttons))
        self.clipboard_strip.setMinimumHeight(50)
        toolbox.body_layout.addWidget(self.clipboard_strip, 1)
        splitter = create_splitter(
            "arc/play", Qt.Orientation.Horizontal, (self.task_panel, 41), (self.editor_panel, 59)
        )
        self.setLayout(create_hbox((splitter, 1), toolbox, spacing=8))

    def _connect_signals(self) -> None:
        self.pair_combo.activated.connect(lambda: self._open_pair())
        self.grid_editor.drag_finished.connect(self._use_tool)
        self.grid_editor.cells_selected.connect(self._select_cells)
        self.grid_editor.move_requested.connect(
            lambda direction_index: self._request_operation(Operation.MOVE_UP + direction_index)
        )
        self.toolbox.operation_requested.connect(self._request_operation)
        self.toolbox.color_selected.connect(self._on_color_selected)
        self.toolbox.tool_selected.connect(self._update_tool)
        self.toolbox.resize_requested.connect(self._set_size)

    def _show_placeholder(self, message: str) -> None:
        self.episode = None
        self._placeholder_strip.show_message(message)
        self._stack.setCurrentWidget(self._placeholder_strip)
        for widget in (self.toolbox, self.submit_action, self.undo_action, self.redo_action, self.select_all_action):
            widget.setEnabled(False)
        self.message_label.hide()
        self._update_hint_actions()

    def _open_pair(self, instruction: str = "Turn this input into its output, then submit it.") -> None:
        assert self.task
        self._instruction = instruction
        key, pair_index = (self.task, self.pair_combo.currentIndex()), self._demonstration_index
        self._load_runner.discard_task()
        if key in self._episodes:
            self._set_episode(key, self._episodes[key])
            return
        self._show_placeholder(LOADING_MESSAGE)
        load_episode = partial(_create_episode, self.task, key[1] if pair_index < 0 else pair_index, pair_index < 0)
        self._load_runner.submit_task(
            load_episode,
            partial(self._set_episode, key),
            lambda: self._show_placeholder("The operations could not be loaded."),
        )

    def _set_episode(self, key: tuple[Task, int], episode: ManualEpisode) -> None:
        self.episode = self._episodes[key] = episode
        self._grids_by_episode.setdefault(episode, [episode.grid.copy()])
        self._stack.setCurrentWidget(self.grid_editor)
        for widget in (self.toolbox, self.submit_action, self.select_all_action):
            widget.setEnabled(True)
        self.message_label.show()
        self.demonstration_strip.show_groups(self.demonstration_strip.card_groups, self._demonstration_index)
        self._has_active_object = False
        self._show_episode(create_empty_mask(), self._instruction)

    def _use_tool(self, mask: np.ndarray, last_cell: Cell | None, is_additive: bool) -> None:
        tool, color = self.toolbox.selected_tool, self.toolbox.selected_color
        if tool == SELECT_TOOL or last_cell is None:
            self._select_cells(mask | (self.grid_editor.selection_mask & is_additive))
        elif tool == PAINT_TOOL:
            self._apply_operation(
                Operation.COLOR + color, mask & self.grid_editor.create_grid_mask(), create_empty_mask()
            )
        else:
            self._apply_operation(
                Operation.FLOOD_FILL + color, create_box_mask(last_cell, last_cell), create_empty_mask()
            )

    def _select_cells(self, mask: np.ndarray) -> None:
        self._has_active_object = False
        self._show_episode(mask, f"{format_count(int(mask.sum()), 'cell')} selected.")

    def _on_color_selected(self, color: int) -> None:
        self._update_tool()
        selection = self.grid_editor.selection_mask
        if self.toolbox.selected_tool == SELECT_TOOL and selection.any():
            self._apply_operation(Operation.COLOR + color, selection & self.grid_editor.create_grid_mask(), selection)
        elif self.toolbox.selected_tool == FILL_TOOL and selection.sum() == 1:
            self._apply_operation(Operation.FLOOD_FILL + color, selection, create_empty_mask())

    def _update_tool(self) -> None:
        self.grid_editor.brush_color = self.toolbox.selected_color if self.toolbox.selected_tool == PAINT_TOOL else None
        self.editor_panel.caption_label.setText(TOOL_HINTS[self.toolbox.selected_tool])

    def _request_operation(self, operation: int) -> None:
        selection, is_object_operation = (
            self.grid_editor.selection_mask,
            Operation.MOVE_UP <= operation <= Operation.FLIP_V,
        )
        if is_object_operation and (self._has_active_object or selection.any()):
            self._apply_operation(operation, None if self._has_active_object else selection, None)
        elif selection.any() or operation in WHOLE_GRID_OPERATIONS:
            keeps_selection = Operation.COPY_INPUT <= operation <= Operation.PASTE
            self._apply_operation(operation, selection, selection if keeps_selection else create_empty_mask())
        else:
            self._show_message(
                f"{OPERATION_NAMES[operation]} needs a selection: drag over some cells, or select all.", "warning"
            )

    def _set_size(self, rows: int, columns: int) -> None:
        self._apply_operation(Operation.CROP, create_box_mask((0, 0), (rows - 1, columns - 1)), create_empty_mask())

    def _apply_operation(self, operation: int, mask: np.ndarray | None, next_selection: np.ndarray | None) -> None:
        """Apply `operation` to `mask`, then select `next_selection`, or the active object if that is None."""
        if episode := self.episode:
            has_changed, name = episode.apply_operation(operation, mask), OPERATION_NAMES[operation]
            if has_changed:
                self._grids_by_episode[episode][episode.move_count :] = [episode.grid.copy()]
            self._has_active_object = next_selection is None
            message = f"Done: {name}." if has_changed else f"{name} changed nothing."
            self._show_episode(episode.active_object_mask if next_selection is None else next_selection, message)

    def _undo_or_redo(self, is_undo: bool) -> None:
        if episode := self.episode:
            episode.undo() if is_undo else episode.redo()
            self._has_active_object = bool(episode.active_object_mask.any())
            self._show_episode(
                episode.active_object_mask,
                f"{'Undone' if is_undo else 'Redone'}: now after {format_count(episode.move_count, 'move')}.",
            )

    def _submit_grid(self) -> None:
        if not (episode := self.episode):
            return
        is_correct = episode.submit_grid()
        if is_correct:
            self._show_message(f"✓ Correct! Solved in {format_count(episode.move_count, 'move')}.", "correct")
        else:
            no_output_message = "This task gives no test output, so your grid cannot be checked."
            self._show_message(
                no_output_message if is_correct is None else "That is not the output. Edit the grid, and submit again.",
                "warning",
            )

    def _give_hint(self, kind: HintKind) -> None:
        if not (self.task and (episode := self.episode)):
            return
        grids = self._grids_by_episode[episode][: episode.move_count + 1]
        # A hint's index counts the demonstrations first, and the combo box the test inputs.
        grid_index = self._demonstration_index % self.pair_combo.count()
        hint = Hint(kind, grid_index, tuple(grids if kind == "attempt" else grids[-1:]))
        try:
            self.hint_given.emit(Hint.from_json(hint.to_json(), self.task))
        except InputError as error:
            self._show_message(str(error), "warning")

    def _update_hint_actions(self) -> None:
        has_moves = bool(self.episode and self.episode.move_count)
        reason = self._hints_disabled_reason or ("" if has_moves else "Edit the grid to give it to the agents.")
        subgoal_reason = reason or "Only a demonstration can have a subgoal." * (self._demonstration_index < 0)
        for kind, action in self.hint_actions.items():
            disabled_reason = subgoal_reason if kind == "subgoal" else reason
            action.setEnabled(not disabled_reason)
            action.setToolTip(format_tooltip(disabled_reason or HINT_TOOLTIPS[kind]))
        self.hint_label.setText(reason or "The agents train with your hint.")

    def _show_message(self, text: str, role: str) -> None:
        self.message_label.setText(text)
        set_style_role(self.message_label, role)

    def _show_episode(self, selection: np.ndarray, message: str) -> None:
        if not (self.task and (episode := self.episode)):
            return
        grid, clipboard, pair_index = episode.grid, episode.clipboard, self._demonstration_index
        card = (
            annotate_mismatches(GridCard(grid, ""), self.task.demonstrations[pair_index].output)
            if pair_index >= 0
            else GridCard(grid, "")
        )
        self.grid_editor.show_grid(grid, selection, card.mismatch_mask)
        self.grid_editor.setFocus()
        self.editor_panel.title_label.setText(
            f"Your grid · {format_grid_size(grid)}" + f" · {card.caption}" * bool(card.caption)
        )
        input_grid = (
            self.task.demonstrations[pair_index].input
            if pair_index >= 0
            else self.task.test_inputs[self.pair_combo.currentIndex()]
        )
        self.clipboard_strip.show_groups(
            [[GridCard(input_grid, "Input"), *([GridCard(clipboard, "Clipboard")] if clipboard.size else [])]]
        )
        self.toolbox.row_count_spin_box.setValue(grid.shape[0])
        self.toolbox.column_count_spin_box.setValue(grid.shape[1])
        self.undo_action.setEnabled(episode.move_count > 0)
        self.redo_action.setEnabled(episode.can_redo)
        self._update_hint_actions()
        self._show_message(message, "reason")
        self.status_changed.emit(
            f"{self.task.id} · {self.pair_combo.currentText()} · {format_count(episode.move_count, 'move')}"
        )
