"""The interface that the window requires of a workspace, and a workspace of its pages."""

from collections.abc import Iterator
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QToolBar, QWidget

from agents.catalogue import describe_external_code
from desktop.widgets.base.dialogs import ask_confirmation
from desktop.workers.executor import BackgroundExecutor
from engine.errors import InputError
from engine.runs.run_directory import Manifest, RunDirectory


class WorkspaceComponent(QWidget):
    """A workspace, or a page of one."""

    notification_posted = Signal(str)
    error_occurred = Signal(str)
    status_changed = Signal(str)
    # The user has switched to other work, so any displayed message is obsolete.
    context_changed = Signal()

    def __init__(self, executor: BackgroundExecutor, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.executor = executor
        # By menu title; None is a separator.
        self.actions_by_menu: dict[str, list[QAction | None]] = {}

    @property
    def open_run_paths(self) -> list[Path]:
        """The directories of the runs that it is training or has paused."""
        return []

    @property
    def is_unthrottled(self) -> bool:
        """Whether it shows training at maximum speed."""
        return False

    def on_frame_tick(self) -> None:
        """Called 60 times a second, even if it is hidden; 30 times while the visible page `is_unthrottled`."""

    def confirm_close(self) -> bool:
        """Ask the user about unsaved work. Return False to cancel closing."""
        return True

    def open_run(self, run: RunDirectory, paused: bool) -> bool:
        """Open a stored run of the kind that it trains. Return False if it is not opened."""
        return False

    def start_forked_run(self, parent: RunDirectory, step: int | None = None) -> bool:
        """Fork at `step`, or where `parent` stops, after `confirm_module_import`. Return False if nothing starts."""
        return False

    def stop_workers(self) -> None:
        """Request that its background threads stop."""

    def confirm_module_import(self, manifest: Manifest) -> bool:
        """Ask for consent if `manifest` names Python code that has not been imported yet."""
        try:
            description = describe_external_code(manifest, skip_loaded=True)
        except InputError as error:
            self.error_occurred.emit(f"This run cannot be opened. {error}")
            return False
        if not description:
            return True
        question = f"This run uses {description}, and opening it runs that module's code. Continue?"
        return ask_confirmation(self, "Import a module?", question)


class Workspace(WorkspaceComponent):
    title = ""
    # The kind of run that it trains, if any.
    kind = ""

    menus_changed = Signal()
    # Emitted with the RunDirectory of each run that it opens.
    run_opened = Signal(object)

    def __init__(self, executor: BackgroundExecutor, parent: QWidget) -> None:
        super().__init__(executor, parent)
        self.toolbar = QToolBar(self)
        self.page_actions: list[QAction] = []

    def preload_pages(self) -> Iterator[None]:
        """Build the hidden pages, yielding after each short unit of work."""
        yield from ()
