"""The ARC workspace: choose a task, watch agents learn it, step through what they found, play it, or study many."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from PySide6.QtWidgets import QWidget

from agents.dreamer.hints import Hint
from agents.dreamer.manifests import RUN_KIND
from desktop.arc.grids.digits_action import create_digits_action
from desktop.paged_workspace import Page, PagedWorkspace
from desktop.workers.executor import BackgroundExecutor
from engine.arc.tasks import Task
from engine.runs.run_directory import RunDirectory
lazy from desktop.arc.gallery.page import GalleryPage
lazy from desktop.arc.manual.page import ManualPlayPage
lazy from desktop.arc.study.comparison_page import AgentComparisonPage
lazy from desktop.arc.study.controller import StudyController
lazy from desktop.arc.study.task_map_page import TaskMapPage
lazy from desktop.arc.training.page import ArcTrainingPage
lazy from desktop.arc.training.solution_page import SolutionPage
lazy from desktop.arc.training.warm_up import warm_up_learner

(
    GALLERY_PAGE_INDEX,
    TRAINING_PAGE_INDEX,
    SOLUTION_PAGE_INDEX,
    MANUAL_PLAY_PAGE_INDEX,
    TASK_MAP_PAGE_INDEX,
    COMPARISON_PAGE_INDEX,
) = range(6)
# By title, the attribute that builds each page.
PAGE_ATTRIBUTES_BY_TITLE = {
    "Tasks": "gallery_page",
    "Train": "training_page",
    "Solution": "solution_page",
    "Play": "manual_play_page",
    "Map": "task_map_page",
    "Compare": "comparison_page",
}


class ArcWorkspace(PagedWorkspace):
    title, kind = "ARC", RUN_KIND

    def __init__(self, executor: BackgroundExecutor, parent: QWidget) -> None:
        super().__init__(executor, parent, list(PAGE_ATTRIBUTES_BY_TITLE))
        # The task that is selected in the gallery.
        self.selected_task: Task | None = None
        self.show_digits_action = create_digits_action(self, "arc")

    @cached_property
    def gallery_page(self) -> GalleryPage:
        page = GalleryPage(self.executor, self.show_digits_action)
        page.task_selected.connect(self._set_selected_task)
        page.train_requested.connect(self.train_selected_task)
        page.play_requested.connect(lambda: self.show_page(MANUAL_PLAY_PAGE_INDEX))
        return self.register_page(page)

    @cached_property
    def training_page(self) -> ArcTrainingPage:
        page = ArcTrainingPage(self.executor, self.show_digits_action)
        page.run_group.run_opened.connect(self.run_opened)
        page.solved_tasks_changed.connect(self.gallery_page.set_live_solved)
        page.subgoal_editor_requested.connect(self._open_subgoal_editor)
        page.train_requested.connect(self.train_selected_task)
        return self.register_page(page)

    @cached_property
    def solution_page(self) -> SolutionPage:
        return self.register_page(SolutionPage(self.executor, self.show_digits_action, self.training_page))

    @cached_property
    def manual_play_page(self) -> ManualPlayPage:
        page = ManualPlayPage(self.executor, self.show_digits_action)
        page.hint_given.connect(self._give_hint)
        return self.register_page(page)

    @cached_property
    def study_controller(self) -> StudyController:
        controller = StudyController(self.executor, self)
        controller.notification_posted.connect(self.notification_posted)
        controller.error_occurred.connect(self.error_occurred)
        return controller

    @cached_property
    def task_map_page(self) -> TaskMapPage:
        page = TaskMapPage(self.executor, self.show_digits_action, self.study_controller)
        page.train_requested.connect(self._train_on_task)
        return self.register_page(page)

    @cached_property
    def comparison_page(self) -> AgentComparisonPage:
        page = AgentComparisonPage(self.executor, self.show_digits_action, self.study_controller)
        page.train_requested.connect(self._train_on_task)
        return self.register_page(page)

    def get_page(self, index: int) -> Page:
        return getattr(self, list(PAGE_ATTRIBUTES_BY_TITLE.values())[index])

    def preload_pages(self) -> Iterator[None]:
        # Its imports take as long as building a page.
        _ = self.study_controller
        yield
        yield from super().preload_pages()

    def show_page(self, index: int) -> None:
        super().show_page(index)
        self._pass_task_to_current_page()

    def open_path(self, path: Path) -> None:
        """Open a task file, or a directory of them."""
        self.gallery_page.open_path(path)
        self.show_page(GALLERY_PAGE_INDEX)

    def open_run(self, run: RunDirectory, paused: bool) -> bool:
        return self.training_page.open_run(run, paused) and self._show_training_task()

    def start_forked_run(self, parent: RunDirectory, step: int | None = None) -> bool:
        return self.training_page.start_forked_run(parent, step) and self._show_training_task()

    def train_selected_task(self) -> None:
        """Start a new run on the selected task."""
        if self.selected_task:
            self.training_page.start_training(self.selected_task)
            self.show_page(TRAINING_PAGE_INDEX)

    def _show_training_task(self) -> bool:
        if task := self.training_page.task:
            self.selected_task = task
            self.gallery_page.select_task(task)
            self.show_page(TRAINING_PAGE_INDEX)
        return task is not None

    def _train_on_task(self, task: Task) -> None:
        self.selected_task = task
        self.gallery_page.select_task(task)
        self.train_selected_task()

    def _open_subgoal_editor(self, task: Task, demonstration_index: int) -> None:
        self.selected_task = task
        self.gallery_page.select_task(task)
        self.show_page(MANUAL_PLAY_PAGE_INDEX)
        self.manual_play_page.open_subgoal_editor(demonstration_index)

    def _give_hint(self, hint: Hint) -> None:
        if task := self.manual_play_page.task:
            self.training_page.add_hint(task, hint)
            self.show_page(TRAINING_PAGE_INDEX)

    def _set_selected_task(self, task: Task) -> None:
        if self.selected_task is None:
            self.executor.submit_task(warm_up_learner)
        self.selected_task = task
        self._pass_task_to_current_page()

    def _pass_task_to_current_page(self) -> None:
        """Pass the selected task to the current page."""
        index = self.page_tab_bar.currentIndex()
        if self.selected_task and index == MANUAL_PLAY_PAGE_INDEX:
            self.manual_play_page.set_task(self.selected_task)
            self.manual_play_page.set_hints_disabled_reason(self.training_page.get_hints_disabled_reason())
        elif self.selected_task and index == TRAINING_PAGE_INDEX:
            if not self.training_page.task:
                self.training_page.start_training(self.selected_task)
            self.training_page.set_selected_task(self.selected_task)
