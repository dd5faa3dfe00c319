"""A workspace of several pages, each with its own part of the toolbar and of the menus."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from desktop.widgets.base.factories import create_action, create_tab_bar, create_vbox
from desktop.widgets.base.toolbar_section import ToolbarSection
from desktop.widgets.charts.curves_panel import CurvesPanel
from desktop.widgets.charts.report_view import ReportView
from desktop.workers.executor import BackgroundExecutor
from desktop.workspace import Workspace, WorkspaceComponent


class Page(WorkspaceComponent):
    """It may be built long before it is shown, so any work waits for its first `showEvent`."""

    def __init__(self, executor: BackgroundExecutor) -> None:
        super().__init__(executor)
        self.toolbar_widget = QWidget()

    def preload_widgets(self) -> Iterator[None]:
        """Build the widgets that would delay its first display, yielding after each."""
        for panel in self.findChildren(QWidget):
            while isinstance(panel, CurvesPanel | ReportView) and panel.build_next_chart():
                yield


class PagedWorkspace(Workspace):
    """A page is built when first shown, or by `preload_pages`, which keeps it out of the window's start-up."""

    def __init__(self, executor: BackgroundExecutor, parent: QWidget, titles: list[str]) -> None:
        super().__init__(executor, parent)
        self.page_tab_bar = create_tab_bar(titles)
        self._page_stack, self._toolbar_stack = QStackedWidget(), ToolbarSection()
        self._status_by_page: dict[Page, str] = {}
        self.setLayout(create_vbox(self._page_stack))
        for widget in (self.page_tab_bar, self._toolbar_stack):
            self.toolbar.addSeparator()
            self.toolbar.addWidget(widget)
        self.page_tab_bar.currentChanged.connect(self.show_page)
        self.page_actions = [
            *(
                create_action(self, title, partial(self.show_page, index), f"Alt+{index + 1}")
                for index, title in enumerate(titles)
            ),
            create_action(self, "Next page", partial(self._show_adjacent_page, 1), "Ctrl+PgDown"),
            create_action(self, "Previous page", partial(self._show_adjacent_page, -1), "Ctrl+PgUp"),
        ]

    @property
    def open_run_paths(self) -> list[Path]:
        return [path for page in self._status_by_page for path in page.open_run_paths]

    @property
    def is_unthrottled(self) -> bool:
        page = self._page_stack.currentWidget()
        return isinstance(page, Page) and page.is_unthrottled

    def get_page(self, index: int) -> Page:
        """Return the page at `index`. The first call builds it and passes it to `register_page`."""
        raise NotImplementedError

    def register_page[P: Page](self, page: P) -> P:
        self._status_by_page[page] = ""
        page.notification_posted.connect(self.notification_posted)
        page.error_occurred.connect(self.error_occurred)
        page.context_changed.connect(self.context_changed)
        page.status_changed.connect(partial(self._show_status, page))
        return page

    def show_page(self, index: int) -> None:
        self.executor.prioritize_gui()
        page = self.get_page(index)
        self._add_to_stack(page)
        with QSignalBlocker(self.page_tab_bar):
            self.page_tab_bar.setCurrentIndex(index)
        self._page_stack.setCurrentWidget(page)
        self._toolbar_stack.setCurrentWidget(page.toolbar_widget)
        self.actions_by_menu = page.actions_by_menu
        self.menus_changed.emit()
        self.status_changed.emit(self._status_by_page[page])

    def preload_pages(self) -> Iterator[None]:
        for index in range(self.page_tab_bar.count()):
            page = self.get_page(index)
            yield
            self._add_to_stack(page)
            yield
            yield from page.preload_widgets()
            if not page.isVisible():
                # The first paint also lays the page out and loads its fonts.
                page.resize(self.parentWidget().size())  # type: ignore[union-attr]
                page.grab()
                yield

    def showEvent(self, event: QShowEvent) -> None:
        if not self.actions_by_menu:
            self.show_page(self.page_tab_bar.currentIndex())

    def on_frame_tick(self) -> None:
        for page in self._status_by_page:
            page.on_frame_tick()

    def confirm_close(self) -> bool:
        return all(page.confirm_close() for page in self._status_by_page)

    def stop_workers(self) -> None:
        for page in self._status_by_page:
            page.stop_workers()

    def _add_to_stack(self, page: Page) -> None:
        """Separate from building `page`, since reparenting restyles every widget on it."""
        if self._page_stack.indexOf(page) < 0:
            self._page_stack.addWidget(page)
            self._toolbar_stack.addWidget(page.toolbar_widget)

    def _show_adjacent_page(self, offset: int) -> None:
        self.show_page((self.page_tab_bar.currentIndex() + offset) % self.page_tab_bar.count())

    def _show_status(self, page: Page, text: str) -> None:
        self._status_by_page[page] = text
        if self._page_stack.currentWidget() is page:
            self.status_changed.emit(text)
