"""The Runs workspace: list and compare runs, replay one, fork it, and run studies."""

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

from PySide6.QtCore import QItemSelectionModel, Signal
from PySide6.QtWidgets import QTreeWidgetItem, QWidget

from agents.studies.sweep import Sweep
from agents.studies.worker_pool import WorkerPool
from desktop.maze_widgets.seed_experiment import SeedExperiment
from desktop.paged_workspace import Page, PagedWorkspace
from desktop.replay_view import ReplayViewFactories
from desktop.runs.comparison.page import RunComparisonPage
from desktop.runs.comparison.run_list import add_search_directory
from desktop.runs.studies_view import StudiesView
from desktop.runs.timeline_page import TimelinePage
from desktop.side_by_side.board import BoardFactories
from desktop.side_by_side.page import SideBySidePage
from desktop.side_by_side.spec import MAX_BOARD_COUNT, MIN_BOARD_COUNT, SideBySideSpec, build_stored_runs_spec
from desktop.widgets.base.factories import create_action, create_hbox, create_vbox
from desktop.widgets.charts.export_menu import ChartExportMenu
from desktop.workers.executor import BackgroundExecutor
from engine.errors import InputError

COMPARISON_PAGE_INDEX, TIMELINE_PAGE_INDEX, STUDIES_PAGE_INDEX, SIDE_BY_SIDE_PAGE_INDEX = range(4)


class StudiesPage(Page):
    def __init__(self, executor: BackgroundExecutor) -> None:
        super().__init__(executor)
        self.studies_view = StudiesView(executor)
        self.export_menu = ChartExportMenu(self, lambda: self.studies_view.charts)
        self.setLayout(create_vbox(self.studies_view))
        self.toolbar_widget.setLayout(create_hbox(self.export_menu.menu_button, None))
        self.actions_by_menu = {
            "&File": [*self.export_menu.menu_actions],
            "&Run": [self.studies_view.start_stop_action],
        }
        self.studies_view.notification_posted.connect(self.notification_posted)
        self.studies_view.error_occurred.connect(self.error_occurred)

    def preload_widgets(self) -> Iterator[None]:
        yield from super().preload_widgets()
        self.studies_view.preload_bundled_report()
        yield

    def on_frame_tick(self) -> None:
        self.studies_view.update_progress()

    def stop_workers(self) -> None:
        self.studies_view.stop_study()


class RunsWorkspace(PagedWorkspace):
    title = "Runs"

    # Forwarded from the pages.
    open_requested = Signal(object, bool)
    fork_requested = Signal(object, int)
    experiment_dialog_requested = Signal(object)
    sweep_dialog_requested = Signal(object)

    def __init__(
        self,
        executor: BackgroundExecutor,
        parent: QWidget,
        get_open_run_paths: Callable[[], list[Path]],
        view_factories: ReplayViewFactories,
        board_factories: BoardFactories,
    ) -> None:
        """`get_open_run_paths` returns the directories of the runs that are open in any workspace."""
        super().__init__(executor, parent, ["Compare", "Timeline", "Studies", "Side by side"])
        self._get_open_run_paths, self._view_factories = get_open_run_paths, view_factories
        self._board_factories = board_factories
        self.selected_runs_action = create_action(self, "Selected runs side by side", self._show_selected_runs)
        self.selected_runs_action.setWhatsThis(
            "Replay the two to four maze or ARC runs that are selected under Compare."
        )
        self.side_by_side_actions = [self.selected_runs_action]
        # The selection when the Side by side page was last shown.
        self._side_by_side_paths: set[Path] = set()

    @cached_property
    def comparison_page(self) -> RunComparisonPage:
        page = RunComparisonPage(self.executor, self._get_open_run_paths)
        page.open_requested.connect(self.open_requested)
        page.experiment_dialog_requested.connect(self.experiment_dialog_requested)
        page.sweep_dialog_requested.connect(self.sweep_dialog_requested)
        page.run_list_panel.run_table.itemActivated.connect(self._view_run)
        return self.register_page(page)

    @cached_property
    def timeline_page(self) -> TimelinePage:
        page = TimelinePage(self.executor, self._view_factories)
        page.fork_requested.connect(self.fork_requested)
        return self.register_page(page)

    @cached_property
    def studies_page(self) -> StudiesPage:
        page = StudiesPage(self.executor)
        page.studies_view.run_listing_requested.connect(self._list_directory)
        return self.register_page(page)

    @cached_property
    def side_by_side_page(self) -> SideBySidePage:
        page = SideBySidePage(self.executor, self.side_by_side_actions, self._board_factories)
        page.experiment_requested.connect(self.run_experiment)
        return self.register_page(page)

    @property
    def studies_view(self) -> StudiesView:
        return self.studies_page.studies_view

    def get_page(self, index: int) -> Page:
        if index == COMPARISON_PAGE_INDEX:
            return self.comparison_page
        if index == SIDE_BY_SIDE_PAGE_INDEX:
            return self.side_by_side_page
        return self.timeline_page if index == TIMELINE_PAGE_INDEX else self.studies_page

    def show_page(self, index: int) -> None:
        self.executor.prioritize_gui()
        super().show_page(
            COMPARISON_PAGE_INDEX if index == TIMELINE_PAGE_INDEX and not self._load_timeline() else index
        )
        if index == SIDE_BY_SIDE_PAGE_INDEX and self._take_new_selection():
            self._show_selected_runs()

    def run_experiment(self, experiment: SeedExperiment) -> None:
        self.show_page(COMPARISON_PAGE_INDEX)
        self.comparison_page.run_experiment(experiment)

    def show_side_by_side(self, spec: SideBySideSpec) -> None:
        if all(self.confirm_module_import(member.manifest) for member in spec.members):
            self._take_new_selection()
            self.show_page(SIDE_BY_SIDE_PAGE_INDEX)
            self.side_by_side_page.start_group(spec)

    def _take_new_selection(self) -> bool:
        """Return whether other runs are selected than at the last call, and as many as fit side by side."""
        paths, previous_paths = {run.path for run in self.comparison_page.selected_runs}, self._side_by_side_paths
        self._side_by_side_paths = paths
        return paths != previous_paths and MIN_BOARD_COUNT <= len(paths) <= MAX_BOARD_COUNT

    def _show_selected_runs(self) -> None:
        try:
            self.show_side_by_side(build_stored_runs_spec(self.comparison_page.selected_runs))
        except InputError as error:
            self.notification_posted.emit(str(error))

    def run_sweep(self, sweep: Sweep, pool: WorkerPool) -> None:
        self.show_page(COMPARISON_PAGE_INDEX)
        self.comparison_page.run_sweep(sweep, pool)

    def _view_run(self, item: QTreeWidgetItem) -> None:
        """Show the activated row's run: its timeline, if its kind has one."""
        flags = QItemSelectionModel.SelectionFlag
        self.comparison_page.run_list_panel.run_table.setCurrentItem(item, 0, flags.ClearAndSelect | flags.Rows)
        (run,) = self.comparison_page.selected_runs
        if run.manifest.kind in self._view_factories:
            self.show_page(TIMELINE_PAGE_INDEX)
        else:
            self.open_requested.emit(run, True)

    def _load_timeline(self) -> bool:
        """Load the selected run, or the newest if no run is selected. Return whether one was loaded."""
        candidate_runs = self.comparison_page.selected_runs or [
            entry.run for entry in self.comparison_page.run_list_panel.entries
        ]
        if not (run := next((run for run in candidate_runs if run.manifest.kind in self._view_factories), None)):
            self.notification_posted.emit(
                "Select a maze, table or single-task ARC run in the list to see its timeline."
            )
            return False
        try:
            if is_confirmed := self.confirm_module_import(run.manifest):
                self.timeline_page.show_run(run, run.last_checkpoint_step)
        except InputError as error:
            self.error_occurred.emit(f"This run cannot be opened. {error}")
            return False
        return is_confirmed

    def _list_directory(self, directory: Path) -> None:
        add_search_directory(directory)
        self.show_page(COMPARISON_PAGE_INDEX)
