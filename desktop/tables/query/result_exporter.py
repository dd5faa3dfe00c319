"""Copies or exports an answer, a program or cells. Formatting runs in the background: a million rows take seconds."""

from collections.abc import Callable, Iterable
from pathlib import Path

from PySide6.QtWidgets import QApplication

from desktop.paged_workspace import Page
from desktop.tables.grid.table_view import DataTableView
from desktop.tables.state.session import TableSession
from desktop.widgets.base.dialogs import ask_save_path
from engine.runs.atomic_io import write_text_atomic
from engine.tables.language.interpreter import Interpreter
from engine.tables.output.export import Line, format_for_clipboard, iterate_result_lines, write_lines
lazy from engine.tables.output.answer_export import write_answer
lazy from engine.tables.output.pandas_export import export_pandas
lazy from engine.tables.output.sql_export import export_sql


class ResultExporter:
    def __init__(self, page: Page, session: TableSession) -> None:
        self._page = page
        self._session = session
        # The file that exported code reads; None for pasted cells.
        self.table_path: Path | None = None

    def copy_answer(self) -> None:
        if trace := self._session.trace:
            self._copy_lines(
                iterate_result_lines(trace.steps[-1], trace.table, include_header=False), "Copied the answer."
            )

    def copy_cells(self, table_view: DataTableView) -> None:
        rows, column_indices = table_view.get_selected_range()
        if columns := [table_view.table.columns[index] for index in column_indices]:
            self._copy_lines(
                ([column.get_cell(row) for column in columns] for row in rows), "Copied the selected cells."
            )

    def export_answer(self) -> None:
        def write_file(run: Interpreter, path: Path) -> None:
            write_lines(iterate_result_lines(run.steps[-1], run.table, include_header=True), path)

        self._export_run("answer", "csv", write_file)

    def export_report(self, question: str, is_guess: bool) -> None:
        """Export the answer with `question` and the program."""
        self._export_run("answer", "md", lambda run, path: write_answer(run, path, question, is_guess))

    def export_sql(self) -> None:
        table_path = self.table_path
        self._export_run("query", "sql", lambda run, path: write_text_atomic(path, export_sql(run, table_path)))

    def export_pandas(self) -> None:
        table_path = self.table_path
        self._export_run("query", "py", lambda run, path: write_text_atomic(path, export_pandas(run, table_path)))

    def _export_run(self, stem: str, extension: str, write_file: Callable[[Interpreter, Path], None]) -> None:
        page = self._page
        if (trace := self._session.trace) and (path := ask_save_path(page, f"Export the {stem}", stem, extension)):
            page.executor.submit_task(
                lambda: write_file(trace.restore_run(), path),
                lambda _: page.notification_posted.emit(f"Exported to {path}."),
            )

    def _copy_lines(self, lines: Iterable[Line], message: str) -> None:
        def set_clipboard_text(text: str) -> None:
            QApplication.clipboard().setText(text)
            self._page.notification_posted.emit(message)

        self._page.executor.submit_task(lambda: format_for_clipboard(lines), set_clipboard_text)
