"""A queue of edits to the open runs, with undo and redo."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from typing import Any, Literal, NamedTuple, Protocol

from PySide6.QtCore import QObject, QTimer, Signal

from desktop.widgets.base.factories import create_action
from desktop.workers.executor import format_error
from engine.runs.edit_log import RecordedEdit
from engine.runs.learner import Json
from engine.runs.runner import Runner

FLUSH_TIMEOUT_SECONDS = 5.0
POLL_INTERVAL_MILLISECONDS = 4


class ReversibleEdit(Protocol):
    def to_json(self) -> Json: ...

    def to_inverse(self) -> ReversibleEdit: ...


# A new edit is a function of the snapshot when the request is dequeued. A bare edit is not added to the history.
type EditRequest[Edit] = Literal["undo", "redo"] | Edit | Callable[[Any], Edit | None]


class HistoryEntry[Edit](NamedTuple):
    edit: Edit
    episode_index: int
    # The result of `get_undo_context` before the edit.
    undo_context: Any


class _PendingEdit[Edit](NamedTuple):
    futures: dict[Runner, Future[RecordedEdit]]
    request: EditRequest[Edit]
    entry: HistoryEntry[Edit]


class EditQueue[Edit: ReversibleEdit](QObject):
    """Submits edits to every runner, one at a time. Each is built from the first runner's state after the last."""

    edit_rejected = Signal(str)

    def __init__(self, parent: QObject, get_runners: Callable[[], Sequence[Runner]]) -> None:
        """Requests stay queued while `get_runners` returns none."""
        super().__init__(parent)
        self._get_runners = get_runners
        self.undo_action = create_action(
            self, "Undo", lambda: self.enqueue_request("undo"), "Ctrl+Z", "Undo the last edit", "undo"
        )
        self.redo_action = create_action(
            self, "Redo", lambda: self.enqueue_request("redo"), "Ctrl+Shift+Z; Ctrl+Y", "Redo the edit", "redo"
        )
        self._undo_stack: list[HistoryEntry[Edit]] = []
        self._redo_stack: list[HistoryEntry[Edit]] = []
        self._requests: deque[EditRequest[Edit]] = deque()
        self._pending_edit: _PendingEdit[Edit] | None = None
        self._poll_timer = QTimer(self, interval=POLL_INTERVAL_MILLISECONDS)
        self._poll_timer.timeout.connect(self.process_edit_queue)
        self._update_history_actions()

    def format_edit(self, edit: Edit) -> str:
        """Return the noun phrase that follows Undo and Redo."""
        raise NotImplementedError

    def on_edit_applied(self, edit: Edit) -> None:
        raise NotImplementedError

    def on_pending_edit_changed(self, edit: Edit | None) -> None:
        """`edit` has been submitted and is not applied yet."""

    def get_undo_context(self, snapshot: Any) -> Any:
        """Return the part of `snapshot` that `on_edit_undone` needs."""

    def on_edit_undone(self, entry: HistoryEntry[Edit], undo_context: Any) -> None:
        """`undo_context` is from just before the undo."""

    def is_entry_expired(self, entry: HistoryEntry[Edit], runner: Runner) -> bool:
        """Whether `entry` can no longer be undone or redone."""
        return False

    def enqueue_request(self, request: EditRequest[Edit]) -> None:
        self._requests.append(request)
        self.process_edit_queue()

    def process_edit_queue(self) -> None:
        """Handle the result of the pending edit if it has finished, then submit the next request."""
        runners = self._get_runners()
        self._finish_pending_edit(runners)
        if runners and not self._pending_edit:
            self._discard_expired_entries(runners[0])
        while runners and self._requests and not self._pending_edit and (run_view := runners[0].get_latest_view()):
            request = self._requests.popleft()
            if edit := self._build_edit(request, run_view.snapshot):
                entry = HistoryEntry(edit, run_view.episode_count, self.get_undo_context(run_view.snapshot))
                futures = {runner: runner.submit_edit(edit.to_json()) for runner in runners}
                self._pending_edit = _PendingEdit(futures, request, entry)
                self.on_pending_edit_changed(edit)
        # Poll, so that an edit is displayed as soon as it is applied rather than on the next frame.
        self._poll_timer.start() if self._pending_edit and runners else self._poll_timer.stop()

    def flush_and_reset(self) -> None:
        """Wait until all queued edits are applied, then clear the history. Call before closing a run."""
        while (
            self._pending_edit
            and self._get_runners()
            and not wait(self._pending_edit.futures.values(), FLUSH_TIMEOUT_SECONDS).not_done
        ):
            self.process_edit_queue()
        self._undo_stack, self._redo_stack, self._requests, self._pending_edit = [], [], deque(), None
        self.on_pending_edit_changed(None)
        self._update_history_actions()

    def _finish_pending_edit(self, runners: Sequence[Runner]) -> None:
        """A runner that has failed is not in `runners`, and never resolves its future."""
        if not (pending := self._pending_edit):
            return
        futures = [future for runner, future in pending.futures.items() if future.done() or runner in runners]
        if not futures or not all(future.done() for future in futures):
            return
        self._pending_edit = None
        self.on_pending_edit_changed(None)
        if error := next(filter(None, map(Future.exception, futures)), None):
            self.edit_rejected.emit(format_error(error))
        if recorded_edits := [future.result() for future in futures if not future.exception()]:
            self._record_edit(pending.request, pending.entry._replace(episode_index=recorded_edits[0].episode))
            self.on_edit_applied(pending.entry.edit)

    def _build_edit(self, request: EditRequest[Edit], snapshot: Any) -> Any:
        if request == "undo":
            return self._undo_stack[-1].edit.to_inverse() if self._undo_stack else None
        if request == "redo":
            return self._redo_stack[-1].edit if self._redo_stack else None
        return request(snapshot) if callable(request) else request

    def _record_edit(self, request: EditRequest[Edit], entry: HistoryEntry[Edit]) -> None:
        if request == "undo":
            self._redo_stack.append(undone := self._undo_stack.pop())
            self.on_edit_undone(undone, entry.undo_context)
        elif request == "redo" or callable(request):
            self._undo_stack.append(entry)
            self._redo_stack = self._redo_stack[:-1] if request == "redo" else []
        self._update_history_actions()

    def _discard_expired_entries(self, runner: Runner) -> None:
        for stack in (self._undo_stack, self._redo_stack):
            if len(entries := [entry for entry in stack if not self.is_entry_expired(entry, runner)]) < len(stack):
                stack[:] = entries
                self._update_history_actions()

    def _update_history_actions(self) -> None:
        for action, verb, entries in (
            (self.undo_action, "Undo", self._undo_stack),
            (self.redo_action, "Redo", self._redo_stack),
        ):
            action.setEnabled(bool(entries))
            action.setText(f"{verb} {self.format_edit(entries[-1].edit)}" if entries else verb)
