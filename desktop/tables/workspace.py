"""The Tables workspace: step through programs and ask questions, train the model, and study its programs."""

from functools import cached_property
from pathlib import Path

from PySide6.QtWidgets import QWidget

from agents.mapo.manifests import RUN_KIND
from desktop.paged_workspace import Page, PagedWorkspace
from desktop.tables.loading.model_loader import ModelLoader
from desktop.tables.query.page import QueryPage
from desktop.workers.executor import BackgroundExecutor
from engine.runs.run_directory import RunDirectory
from engine.tables.model.table import Table
lazy from desktop.tables.analysis.page import AnalysisPage
lazy from desktop.tables.training.page import TableTrainingPage

QUERY_PAGE_INDEX, TRAINING_PAGE_INDEX, ANALYSIS_PAGE_INDEX = range(3)


class TablesWorkspace(PagedWorkspace):
    title, kind = "Tables", RUN_KIND

    def __init__(self, executor: BackgroundExecutor, parent: QWidget) -> None:
        super().__init__(executor, parent, ["Ask", "Train", "Analyze"])
        self.model_loader = ModelLoader(self)

    @cached_property
    def query_page(self) -> QueryPage:
        return self.register_page(QueryPage(self.executor, self.model_loader))

    @cached_property
    def training_page(self) -> TableTrainingPage:
        page = TableTrainingPage(self.executor, self.model_loader)
        page.live_run.run_opened.connect(self.run_opened)
        page.model_requested.connect(self._use_trained_model)
        page.watch_panel.can_step_programs = True
        page.watch_panel.program_selected.connect(self._debug_program)
        return self.register_page(page)

    @cached_property
    def analysis_page(self) -> AnalysisPage:
        page = AnalysisPage(self.executor, self.model_loader)
        page.comparison_panel.program_requested.connect(self._debug_program)
        return self.register_page(page)

    def get_page(self, index: int) -> Page:
        if index == QUERY_PAGE_INDEX:
            return self.query_page
        return self.training_page if index == TRAINING_PAGE_INDEX else self.analysis_page

    def open_path(self, path: Path) -> None:
        """Open a table or a saved program."""
        self.query_page.open_path(path)
        self.show_page(QUERY_PAGE_INDEX)

    def open_run(self, run: RunDirectory, paused: bool) -> bool:
        self.show_page(TRAINING_PAGE_INDEX)
        return self.training_page.open_run(run, paused)

    def start_forked_run(self, parent: RunDirectory, step: int | None = None) -> bool:
        self.show_page(TRAINING_PAGE_INDEX)
        return self.training_page.start_forked_run(parent, step)

    def _debug_program(self, title: str, table: Table, program: str) -> None:
        if self.query_page.show_program(title, table, program):
            self.show_page(QUERY_PAGE_INDEX)

    def _use_trained_model(self, run_path: Path) -> None:
        self.show_page(QUERY_PAGE_INDEX)
        self.model_loader.set_model_path(run_path)
        self.query_page.question_panel.focus_question_action.trigger()
        self.notification_posted.emit("Questions now go to your model. The Run menu restores the bundled one.")
