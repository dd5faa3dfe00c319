"""The table of the user's runs, which is scanned, filtered and sorted in the background."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QFontMetrics, QResizeEvent
from PySide6.QtWidgets import QLineEdit, QTreeWidget, QTreeWidgetItem

from agents.catalogue import get_default_settings, get_run_note
from desktop.preferences import open_preferences
from desktop.style.theme_manager import scale_pixels, set_scaled_width, theme_manager
from desktop.widgets.base.factories import LayoutItem, Panel, create_table_widget, format_tooltip
from desktop.workers.executor import BackgroundExecutor
from engine.data_directory import get_runs_directory, get_sweeps_directory
from engine.runs.display_names import MAX_NAME_WIDTH, format_names, sanitize_name
from engine.runs.run_directory import find_runs
from engine.runs.run_table import (
    EDITS_COLUMN,
    NAME_COLUMN,
    RESULT_COLUMNS,
    STEPS_COLUMN,
    RunEntry,
    RunScanner,
    RunTable,
    build_run_table,
)

CAPTION_TEXT = (
    "Select several, with Ctrl or Shift, to overlay them. Double-click one to view it. Click a header to sort."
)
NO_MATCH_CAPTION = "No run matches the filter."
FILTER_TOOLTIP = "Words of the name, and comparisons of any setting or result with =, !=, <, <=, > or >= (Ctrl+F)"
COLUMN_TOOLTIPS = {
    STEPS_COLUMN: "Steps saved so far.",
    EDITS_COLUMN: "Edits and hints. An ARC run that had a hint on a test input does not count as solved.",
} | {title: f"The mean of {metric} over the last tenth of the run." for title, (metric, _) in RESULT_COLUMNS.items()}
# Pixels of a column that its text cannot use. Those of a header hold the sort indicator.
NAME_PADDING_PIXELS, CELL_PADDING_PIXELS, HEADER_PADDING_PIXELS = 16, 20, 34
MIN_NAME_WIDTH_PIXELS, MAX_COLUMN_WIDTH_PIXELS, FILTER_WIDTH_PIXELS = 300, 200, 320
MAX_TOOLTIP_LENGTH = 300


class RunListPanel(Panel):
    selection_changed = Signal()
    runs_refreshed = Signal()

    def __init__(
        self, executor: BackgroundExecutor, get_open_run_paths: Callable[[], list[Path]], *controls: LayoutItem
    ) -> None:
        self.filter_edit = QLineEdit(
            placeholderText="Filter, such as: gats depth=4 return>0.5", clearButtonEnabled=True
        )
        self.filter_edit.setToolTip(format_tooltip(FILTER_TOOLTIP))
        set_scaled_width(self.filter_edit, FILTER_WIDTH_PIXELS)
        super().__init__("Runs", CAPTION_TEXT, self.filter_edit, *controls)
        self._executor = executor
        self.run_table = create_table_widget({NAME_COLUMN: ""})
        self.run_table.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.run_table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        header = self.run_table.header()
        header.setSectionsClickable(True)
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.body_layout.addWidget(self.run_table, 1)
        self._table = RunTable([NAME_COLUMN], [], [])
        self._scanner, self._scanned_entries = RunScanner(get_run_note), list[RunEntry]()
        self._get_open_run_paths, self._open_run_paths = get_open_run_paths, list[Path]()
        self._sort_column = ""
        # To be selected at the next refresh.
        self._pending_selection: set[Path] = set()
        self._is_updating = self._needs_update = self._needs_scan = False
        self.run_table.itemSelectionChanged.connect(self.selection_changed)
        header.sortIndicatorChanged.connect(self._on_sort_changed)
        header.sectionResized.connect(lambda index: None if index else self._show_names())
        self.filter_edit.textChanged.connect(lambda: self._update_table())
        theme_manager.theme_changed.connect(self._fit_columns)

    @property
    def entries(self) -> list[RunEntry]:
        """The displayed runs, in their order."""
        return self._table.entries

    @property
    def selected_entries(self) -> list[RunEntry]:
        return [
            self.entries[row] for row in sorted(index.row() for index in self.run_table.selectionModel().selectedRows())
        ]

    @property
    def has_pending_selection(self) -> bool:
        return bool(self._pending_selection)

    def select_runs(self, paths: Iterable[Path]) -> None:
        self._pending_selection = set(paths)
        self.refresh_runs()

    def refresh_runs(self) -> None:
        self._needs_scan = True
        self._update_table()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_columns()

    def _on_sort_changed(self, index: int) -> None:
        self._sort_column = self._table.columns[index] if index >= 0 else ""
        self._update_table()

    def _update_table(self) -> None:
        self._needs_update = self._is_updating
        if self._is_updating:
            return
        directories = _get_search_directories() if self._needs_scan else None
        is_descending = self.run_table.header().sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        self._is_updating, self._needs_scan = True, False
        task = partial(self._build_table, directories, self.filter_edit.text(), self._sort_column, is_descending)
        self._executor.submit_task(task, self._show_table, lambda: self._show_table(self._table))

    def _build_table(
        self, directories: list[Path] | None, query: str, sort_column: str, is_descending: bool
    ) -> RunTable:
        """Runs in the background. Without `directories`, the last scan is reused."""
        if directories is not None:
            runs = find_runs([*directories, *get_sweeps_directory().glob("*/runs")])
            self._scanned_entries = self._scanner.scan_runs(runs)
        return build_run_table(self._scanned_entries, get_default_settings, query, sort_column, is_descending)

    def _show_table(self, table: RunTable) -> None:
        self._is_updating = False
        if self._needs_update:
            self._update_table()
            return
        previous_selection, previous_table, previous_open_paths = (
            self.selected_entries,
            self._table,
            self._open_run_paths,
        )
        self._table, self._open_run_paths = table, self._get_open_run_paths()
        # Rebuild the rows only if runs were added, removed or moved, to preserve a selection in progress.
        has_moved = _list_paths(table.entries) != _list_paths(previous_table.entries)
        with QSignalBlocker(self.run_table):
            if has_moved:
                self.run_table.clear()
                self.run_table.addTopLevelItems([QTreeWidgetItem() for _ in table.entries])
            is_stale = (
                has_moved or table.columns != previous_table.columns or self._open_run_paths != previous_open_paths
            )
            if table.columns != previous_table.columns:
                self._show_header()
            stale_rows = [row for row, cells in enumerate(table.rows) if is_stale or cells != previous_table.rows[row]]
            for row in stale_rows:
                self._update_row(row)
            if has_moved or self._pending_selection or table.columns != previous_table.columns:
                self._select_paths(self._pending_selection or set(_list_paths(previous_selection)))
                self._pending_selection = set()
        if stale_rows:
            self._fit_columns()
            self._show_names()
        self.caption_label.setText(NO_MATCH_CAPTION if self._scanned_entries and not table.entries else CAPTION_TEXT)
        if _get_comparison_key(self.selected_entries) != _get_comparison_key(previous_selection):
            self.selection_changed.emit()
        self.runs_refreshed.emit()
        if any(entry.results is None for entry in self._scanned_entries):
            self.refresh_runs()

    def _show_header(self) -> None:
        columns, header = self._table.columns, self.run_table.header()
        self.run_table.setColumnCount(len(columns))
        self.run_table.setHeaderLabels(list(map(sanitize_name, columns)))
        for index, title in enumerate(columns):
            tooltip = COLUMN_TOOLTIPS.get(title, "")
            self.run_table.headerItem().setToolTip(index, tooltip and format_tooltip(tooltip))
        with QSignalBlocker(header):
            sort_index = columns.index(self._sort_column) if self._sort_column in columns else -1
            header.setSortIndicator(sort_index, header.sortIndicatorOrder())

    def _select_paths(self, paths: set[Path]) -> None:
        """Select the rows of `paths` or, if there are none, the first row."""
        selection, model = QItemSelection(), self.run_table.model()
        rows = [row for row, entry in enumerate(self.entries) if entry.run.path in paths]
        for row in rows or range(min(1, len(self.entries))):
            selection.select(model.index(row, 0), model.index(row, len(self._table.columns) - 1))
        self.run_table.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)

    def _update_row(self, row: int) -> None:
        item, entry, cells = self.run_table.topLevelItem(row), self.entries[row], self._table.rows[row]
        assert item
        for index, title in enumerate(self._table.columns[1:], 1):
            item.setText(index, cells[title].text if title in cells else "")
        font, is_open = item.font(0), entry.run.path in self._open_run_paths
        font.setBold(is_open)
        item.setFont(0, font)
        name = format_names([entry.name], lambda text: len(text) <= MAX_TOOLTIP_LENGTH)[entry.name]
        path = sanitize_name(str(entry.run.path))
        item.setToolTip(0, format_tooltip(f"{name}\n{path}" + "\nOpen in this window" * is_open))

    def _fit_columns(self) -> None:
        """Fit each column to its cells. The name takes the remaining width, or else the table scrolls."""
        measure_text, widths = self.run_table.fontMetrics().horizontalAdvance, []
        for index, title in enumerate(self._table.columns[1:], 1):
            texts = {cells[title].text for cells in self._table.rows if title in cells}
            width = max(map(measure_text, texts), default=0) + CELL_PADDING_PIXELS
            widths.append(
                min(max(width, measure_text(title) + HEADER_PADDING_PIXELS), scale_pixels(MAX_COLUMN_WIDTH_PIXELS))
            )
            self.run_table.setColumnWidth(index, widths[-1])
        remaining_width = (
            self.run_table.width() - self.run_table.verticalScrollBar().sizeHint().width() - sum(widths) - 4
        )
        min_width = scale_pixels(MIN_NAME_WIDTH_PIXELS)
        self.run_table.setColumnWidth(0, min(max(remaining_width, min_width), min_width * 3 // 2))

    def _show_names(self) -> None:
        """Shorten the names to the column. Qt's own eliding would make those that differ in the middle look equal."""
        font = self.run_table.font()
        font.setBold(True)
        metrics, width = QFontMetrics(font), self.run_table.columnWidth(0) - NAME_PADDING_PIXELS
        names = format_names(
            (entry.name for entry in self.entries),
            lambda text: len(text) <= MAX_NAME_WIDTH and metrics.horizontalAdvance(text) <= width,
        )
        for index, entry in enumerate(self.entries):
            if item := self.run_table.topLevelItem(index):
                item.setText(0, names[entry.name])


def _list_paths(entries: list[RunEntry]) -> list[Path]:
    return [entry.run.path for entry in entries]


def _get_comparison_key(entries: list[RunEntry]) -> set[object]:
    return {
        (entry.run.path, entry.name, entry.step_count, (entry.results or {}).get(EDITS_COLUMN)) for entry in entries
    }


def add_search_directory(directory: Path) -> None:
    """Add `directory` to the persisted list of directories that are searched for runs."""
    directories = _get_search_directories()
    if not any(search_directory in (directory, directory.parent) for search_directory in directories):
        open_preferences().setValue(
            "runs/places",
            [str(search_directory) for search_directory in [*directories[1:], directory] if search_directory.exists()],
        )


def _get_search_directories() -> list[Path]:
    stored_paths: list[str] = open_preferences().value("runs/places", [], list)  # type: ignore[assignment]
    return [get_runs_directory(), *map(Path, stored_paths)]
