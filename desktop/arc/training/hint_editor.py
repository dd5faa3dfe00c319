"""The user's hints to the agents of a run group, with undo and redo."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from agents.dreamer.hints import Hint, HintEdit
from desktop.widgets.controls.edit_queue import EditQueue
from engine.arc.cli_choices import PriorName
from engine.runs.runner import Runner
lazy from agents.dreamer.inspection.snapshot import ArcSnapshot

HINT_KIND_LABELS = {"subgoal": "subgoal", "attempt": "attempt", "wrong_cell": "wrong cell", "prior": "prior switch"}


class HintEditor(EditQueue[HintEdit]):
    # Argument: the HintEdit, which every agent has applied.
    edit_applied = Signal(object)

    def __init__(self, parent: QObject, list_runners: Callable[[], list[Runner]]) -> None:
        super().__init__(parent, list_runners)

    def add_hint(self, hint: Hint) -> None:
        self.enqueue_request(lambda _: HintEdit(hint))

    def remove_hint(self, hint: Hint) -> None:
        self.enqueue_request(lambda _: HintEdit(hint, is_removal=True))

    def toggle_prior(self, prior: PriorName) -> None:
        hint = Hint("prior", prior=prior)

        def build_edit(snapshot: ArcSnapshot) -> HintEdit | None:
            return HintEdit(hint, is_removal=hint in snapshot.cells.hints) if snapshot.cells else None

        self.enqueue_request(build_edit)

    def format_edit(self, edit: HintEdit) -> str:
        return HINT_KIND_LABELS[edit.hint.kind] + " removal" * (edit.is_removal and edit.hint.kind != "prior")

    def on_edit_applied(self, edit: HintEdit) -> None:
        self.edit_applied.emit(edit)
