"""The user's edits of subgoals and of the level, with undo and redo."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count, product
from string import ascii_uppercase

from PySide6.QtCore import QObject, Signal

from agents.gats.inspection.snapshot import MazeSnapshot, SubgoalSnapshot
from agents.gats.subgoal_edits import LevelEdit, MazeEdit, OrderEdit, SubgoalEdit, SubgoalPlacement
from desktop.widgets.controls.edit_queue import EditQueue, HistoryEntry
from engine.maze.rules import Cell
from engine.runs.runner import Runner


class SubgoalEditor(EditQueue[MazeEdit]):
    # Argument: the subgoal's new placement, or None if it was deleted.
    edit_applied = Signal(object)
    order_changed = Signal()
    level_changed = Signal()
    # Argument: the cell of the edit that the runner has not applied yet, or None.
    pending_cell_changed = Signal(object)

    def __init__(self, parent: QObject, get_runner: Callable[[], Runner | None]) -> None:
        super().__init__(parent, lambda: [runner] if (runner := get_runner()) else [])

    def add_subgoal(
        self, cell: Cell | None = None, frame: tuple[int, ...] | None = None, event: tuple[int, ...] | None = None
    ) -> None:
        self.enqueue_request(
            lambda snapshot: SubgoalEdit(
                None, SubgoalPlacement(cell, frame, label=_find_unused_label(snapshot), event=event)
            )
        )

    def move_subgoal(self, subgoal: SubgoalSnapshot, cell: Cell) -> None:
        """Move `subgoal` to `cell`. A discovered subgoal becomes a user subgoal."""
        placement = subgoal.placement
        user_label = placement.label if placement.origin == "user" else ""
        self.enqueue_request(
            lambda snapshot: SubgoalEdit(
                placement,
                SubgoalPlacement(cell, label=user_label or _find_unused_label(snapshot), is_pinned=placement.is_pinned),
            )
        )

    def toggle_pin(self, subgoal: SubgoalSnapshot) -> None:
        placement = subgoal.placement
        self.enqueue_request(lambda _: SubgoalEdit(placement, replace(placement, is_pinned=not placement.is_pinned)))

    def delete_subgoal(self, subgoal: SubgoalSnapshot) -> None:
        self.enqueue_request(lambda _: SubgoalEdit(subgoal.placement, None))

    def shift_subgoal(self, subgoal: SubgoalSnapshot, offset: int) -> None:
        """Move `subgoal` by `offset` rows in the order. Nothing is recorded if that is outside the list."""

        def build_edit(snapshot: MazeSnapshot) -> OrderEdit | None:
            order, label = list_reorderable_labels(snapshot), subgoal.placement.label
            if label not in order or not 0 <= (index := order.index(label) + offset) < len(order):
                return None
            others = [other for other in order if other != label]
            return OrderEdit(
                snapshot.visit_order if snapshot.uses_layout else order, (*others[:index], label, *others[index:])
            )

        self.enqueue_request(build_edit)

    def move_object(self, source: Cell, target: Cell) -> None:
        """Move the wall or object on `source` to `target` until the episode ends."""
        self.enqueue_request(lambda snapshot: LevelEdit(source, target, snapshot.episode_count))

    def format_edit(self, edit: MazeEdit) -> str:
        return edit.description

    def on_pending_edit_changed(self, edit: MazeEdit | None) -> None:
        self.pending_cell_changed.emit(edit.after.cell if isinstance(edit, SubgoalEdit) and edit.after else None)

    def get_undo_context(self, snapshot: MazeSnapshot) -> tuple[str, ...]:
        """Return the subgoals' labels in order, or none in a fixed layout, where a deletion leaves the order."""
        return () if snapshot.uses_layout else list_reorderable_labels(snapshot)

    def on_edit_undone(self, entry: HistoryEntry[MazeEdit], undo_context: tuple[str, ...]) -> None:
        """Undoing a deletion appends the subgoal to the other labels, so a second edit returns it to its index."""
        edit, previous_order = entry.edit, entry.undo_context
        if isinstance(edit, SubgoalEdit) and edit.before and not edit.after:
            label = edit.before.label
            if label in previous_order[:-1]:
                self._requests.appendleft(OrderEdit((*undo_context, label), previous_order))

    def on_edit_applied(self, edit: MazeEdit) -> None:
        match edit:
            case SubgoalEdit():
                self.edit_applied.emit(edit.after)
            case OrderEdit():
                self.order_changed.emit()
            case LevelEdit():
                self.level_changed.emit()

    def is_entry_expired(self, entry: HistoryEntry[MazeEdit], runner: Runner) -> bool:
        """A level edit ends with its episode. In a later one, its inverse would move another object."""
        run_view = runner.get_latest_view() if isinstance(entry.edit, LevelEdit) else None
        return run_view is not None and entry.episode_index < run_view.episode_count


def list_reorderable_labels(snapshot: MazeSnapshot) -> tuple[str, ...]:
    """In a fixed layout the agent replaces its own subgoals, so only the user's and pinned ones have an order."""
    placements = (subgoal.placement for subgoal in snapshot.subgoals)
    return tuple(
        each.label for each in placements if not snapshot.uses_layout or each.origin == "user" or each.is_pinned
    )


def _find_unused_label(snapshot: MazeSnapshot) -> str:
    used_labels = {subgoal.placement.label for subgoal in snapshot.subgoals}
    labels = ("".join(letters) for length in count(1) for letters in product(ascii_uppercase, repeat=length))
    return next(label for label in labels if label not in used_labels)
