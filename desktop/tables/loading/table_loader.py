"""Describes a table's source, and loads it in the background."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from desktop.tables.loading.encoding_dialog import EncodingDialog
from desktop.workers.executor import BackgroundExecutor, LatestTaskRunner
from engine.errors import InputError
from engine.tables.datasets.samples import Example
from engine.tables.model.table import Table
from engine.tables.readers.loading import DETECT_LAYOUT, LayoutOptions, LoadedTable, parse_table, read_table
from engine.tables.readers.sheet_selection import AmbiguousSheetError
from engine.tables.readers.text_decoding import AmbiguousEncodingError

MAX_SKIPPED_SHEETS, MAX_COVER_ROWS = 3, 30


class TableSource(NamedTuple):
    title: str
    # A file path, or pasted text.
    content: Path | str
    sheet_name: str | None = None
    sheet_names: tuple[str, ...] = ()
    encoding: str | None = None
    # The example programs of a sample table.
    examples: tuple[Example, ...] = ()
    options: LayoutOptions = DETECT_LAYOUT


class TableLoader(QObject):
    # Arguments: the TableSource and the Table.
    table_loaded = Signal(object, object)
    # Reading failed, or the user canceled the encoding dialog.
    load_aborted = Signal()

    def __init__(self, executor: BackgroundExecutor, parent: QWidget) -> None:
        super().__init__(parent)
        self._dialog_parent = parent
        self.task_runner = LatestTaskRunner(executor)

    def load_table(self, source: TableSource) -> None:
        self.task_runner.submit_task(partial(_read_source, source), self._handle_result, self.load_aborted.emit)

    def _handle_result(self, outcome: tuple[TableSource, Table | dict[str, str]]) -> None:
        source, result = outcome
        if isinstance(result, LoadedTable):
            # The layout bar replaces the notes that describe command-line flags.
            result.notes = [note for note in result.notes if note not in result.flag_notes]
        if isinstance(result, Table):
            self.table_loaded.emit(source, result)
            return
        dialog = EncodingDialog(source.title, result, self._dialog_parent)
        dialog.accepted.connect(lambda: self.load_table(source._replace(encoding=dialog.selected_encoding)))
        dialog.rejected.connect(self.load_aborted)
        dialog.open()


def _read_source(source: TableSource) -> tuple[TableSource, Table | dict[str, str]]:
    """Return the resolved source and its table or, if the encoding is ambiguous, previews by encoding."""
    if isinstance(source.content, str):
        return source, parse_table(source.content, source.options)
    read_file = read_table if source.options == DETECT_LAYOUT else partial(read_table, options=source.options)
    try:
        return source, read_file(source.content, source.sheet_name, source.encoding)
    except AmbiguousSheetError as error:
        return _read_default_sheet(source._replace(sheet_names=tuple(error.sheets)))
    except AmbiguousEncodingError as error:
        return source, error.previews


def _read_default_sheet(source: TableSource) -> tuple[TableSource, Table | dict[str, str]]:
    """Skip leading sheets of one short column, such as a cover or notes. If all are such, read the first."""
    first_outcome = _read_source(source._replace(sheet_name=source.sheet_names[0]))
    if _is_cover_sheet(first_outcome[1]):
        for sheet_name in source.sheet_names[1 : MAX_SKIPPED_SHEETS + 1]:
            # An unreadable sheet is reported when the user selects it.
            with suppress(InputError):
                if not _is_cover_sheet((outcome := _read_source(source._replace(sheet_name=sheet_name)))[1]):
                    return outcome
    return first_outcome


def _is_cover_sheet(table: Table | dict[str, str]) -> bool:
    return isinstance(table, Table) and len(table.columns) <= 1 and table.size <= MAX_COVER_ROWS
