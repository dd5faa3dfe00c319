"""The search field and the sort actions of the grid."""

from functools import partial

import numpy as np
from PySide6.QtCore import QObject, QSignalBlocker, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QLineEdit, QMenu

from desktop.tables.grid.table_view import DataTableView
from desktop.tables.state.row_arrangement import RowArrangement, SortKey, arrange_rows
from desktop.widgets.base.factories import create_action, format_tooltip
from desktop.workers.executor import BackgroundExecutor, LatestTaskRunner
from engine.tables.model.table import Table

SEARCH_FIELD_WIDTH_PIXELS = 130


class ArrangementControls(QObject):
    # Argument: the number of rows that match the search, or None if there is no search.
    rows_arranged = Signal(object)

    def __init__(self, executor: BackgroundExecutor, table_view: DataTableView) -> None:
        super().__init__(table_view)
        self.task_runner = LatestTaskRunner(executor)
        self._table_view, self._table = table_view, table_view.table
        self._sort_key: SortKey | None = None
        self.search_edit = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.search_edit.setProperty("role", "search")
        self.search_edit.setToolTip(format_tooltip("Show the rows that contain every word. Programs see all rows."))
        self.search_edit.setFixedWidth(SEARCH_FIELD_WIDTH_PIXELS)
        self.search_edit.setAcceptDrops(False)
        self.search_edit.textChanged.connect(self._arrange_rows)
        self.search_action = create_action(self, "Search the table", self._focus_search, "Ctrl+F")

    def set_table(self, table: Table) -> None:
        """The sort order and the search are kept only if `table` has the same cells as the previous table."""
        if table.source_columns != self._table.source_columns:
            self._sort_key = None
            with QSignalBlocker(self.search_edit):
                self.search_edit.clear()
        self._table = table
        self._arrange_rows()

    def create_sort_actions(self, menu: QMenu, column_index: int) -> list[QAction]:
        """Return checkable actions that sort by `column_index`. The checked one restores the file's order."""
        actions = []
        for title, is_descending in (("Sort ascending", False), ("Sort descending", True)):
            sort_key = SortKey(column_index, is_descending)
            action = create_action(menu, title, partial(self._toggle_sort_key, sort_key))
            action.setCheckable(True)
            action.setChecked(sort_key == self._sort_key)
            actions.append(action)
        return actions

    def _focus_search(self) -> None:
        self.search_edit.setFocus()
        self.search_edit.selectAll()

    def _toggle_sort_key(self, sort_key: SortKey) -> None:
        self._sort_key = None if sort_key == self._sort_key else sort_key
        self._arrange_rows()

    def _arrange_rows(self) -> None:
        arrangement = RowArrangement(self._sort_key, self.search_edit.text().strip())

        def show_rows(rows: np.ndarray | None) -> None:
            self._table_view.set_arranged_rows(rows, arrangement.sort_key)
            self.rows_arranged.emit(len(rows) if rows is not None and arrangement.search_text else None)

        if arrangement == RowArrangement():
            self.task_runner.discard_task()
            show_rows(None)
        else:
            self.task_runner.submit_task(partial(arrange_rows, self._table, arrangement), show_rows)
