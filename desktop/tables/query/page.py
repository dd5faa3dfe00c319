"""The page that opens tables, answers questions about them, and steps through programs."""

import logging
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QMenu

from desktop.paged_workspace import Page
from desktop.tables.loading.layout_bar import LayoutBar
from desktop.tables.loading.model_loader import ModelLoader
from desktop.tables.loading.table_loader import TableLoader, TableSource
from desktop.tables.program.program_table import format_program_lines
from desktop.tables.query.debugger import ProgramDebugger
from desktop.tables.query.question_panel import QuestionPanel
from desktop.tables.query.recent_menu import RecentMenu
from desktop.tables.query.result_exporter import ResultExporter
from desktop.tables.query.teaching import TeachingController
from desktop.tables.state.recent_items import RecentItems
from desktop.tables.state.session import TableSession
from desktop.widgets.base.factories import create_action, create_button, create_hbox, create_menu_button, create_vbox
from desktop.workers.executor import BackgroundExecutor, format_error
from engine.data_directory import get_data_directory
from engine.runs.atomic_io import write_text_atomic
from engine.tables.datasets.samples import SAMPLES, Example, Sample, get_generic_examples
from engine.tables.model.table import Table
from engine.tables.output.export import PROGRAM_SUFFIX
from engine.tables.readers.loading import DETECT_LAYOUT, TABLE_SUFFIXES, LayoutOptions

MAX_RECENT_FILES = 10

logger = logging.getLogger(__name__)


class QueryPage(Page):
    def __init__(self, executor: BackgroundExecutor, model_loader: ModelLoader) -> None:
        super().__init__(executor)
        self.table_source: TableSource | None = None
        self._is_sample_requested = False
        self.session = TableSession(executor, self)
        self.table_loader = TableLoader(executor, self)
        self.question_panel = QuestionPanel(executor, model_loader)
        self._exporter = ResultExporter(self, self.session)
        self.debugger = ProgramDebugger(self.session, self._exporter, self.question_panel)
        self.program_panel = self.debugger.program_panel
        self.teaching_controller = TeachingController(self, self.question_panel, self.debugger)
        self.layout_bar = LayoutBar()
        self.debugger.table_panel.body_layout.insertWidget(1, self.layout_bar)
        self.setLayout(create_vbox(self.debugger))
        self._build_menus()
        self.session.table_changed.connect(self.question_panel.set_table)
        self.question_panel.program_selected.connect(self.debugger.show_candidate_program)
        self.question_panel.position_selected.connect(self.debugger.request_position)
        self.question_panel.link_clicked.connect(self.debugger.table_panel.highlight_cells)
        self.table_loader.table_loaded.connect(self._show_table)
        self.table_loader.load_aborted.connect(self._restore_or_load_sample)
        self.table_loader.load_aborted.connect(self.question_panel.cancel_deferred_question)
        self.program_panel.notification_posted.connect(self.notification_posted)
        self.program_panel.error_occurred.connect(self.error_occurred)
        self.program_panel.editor.table_pasted.connect(self._paste_table)
        self.debugger.table_panel.sheet_combo.textActivated.connect(self._choose_sheet)
        self.layout_bar.options_selected.connect(self._reopen_with_options)

    def open_path(self, path: Path) -> None:
        """Open `path` as a saved program if it has the program suffix, otherwise as a table."""
        if path.suffix == f".{PROGRAM_SUFFIX}":
            self.program_panel.open_file(path)
        else:
            self._open_source(TableSource(path.name, path))

    def show_program(self, title: str, table: Table, program: str) -> bool:
        """Show `program` on `table`. Return False if the user keeps the current program instead."""
        if not self.program_panel.confirm_replace():
            return False
        self.table_loader.task_runner.discard_task()
        self._show_table(
            TableSource(title, "", examples=(Example("Written by the model", format_program_lines(program)),)),
            table,
            True,
        )
        return True

    def confirm_close(self) -> bool:
        if self.program_panel.confirm_replace():
            self.program_panel.set_program("", "")
        return not self.program_panel.has_unsaved_changes

    def stop_workers(self) -> None:
        self.question_panel.cancel_tasks()
        self.table_loader.task_runner.discard_task()
        self.session.discard_tasks()
        # Changes remain unsaved only after a forced close, such as by a signal, which shows no prompt.
        if self.program_panel.has_unsaved_changes:
            # The name includes microseconds, since one signal may close several windows.
            path = get_data_directory() / f"unsaved-{datetime.now():%Y%m%d-%H%M%S%f}.{PROGRAM_SUFFIX}"
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                write_text_atomic(path, self.program_panel.editor.program_text)
                logger.warning("lookahead: the unsaved program is in %s", path)
            except OSError as error:
                logger.error("lookahead: %s", format_error(error))

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self.debugger.step_list.setFocus()
            if not (self.table_source or self.table_loader.task_runner.is_busy):
                self._restore_or_load_sample()

    def _build_menus(self) -> None:
        new_action, debugger, program_panel = partial(create_action, self), self.debugger, self.program_panel
        self.open_table_action = new_action(
            "Open table…",
            self._choose_table_file,
            "Ctrl+O",
            "Open a CSV, workbook, Parquet, JSON or SQLite file",
            "folder",
        )
        self.paste_table_action = new_action(
            "Paste table", self._paste_table, "Ctrl+V", "Use cells copied from a spreadsheet", "paste"
        )
        self.recent_files_menu = RecentMenu("Recent tables", RecentItems("tables/recent_files", MAX_RECENT_FILES), self)
        self.recent_files_menu.item_selected.connect(lambda name: self.open_path(Path(name)))
        self.samples_menu = QMenu("Sample tables", self)
        self.samples_menu.addActions(
            [new_action(sample.title, partial(self._open_sample, sample)) for sample in SAMPLES]
        )
        step_buttons = debugger.step_controls.create_buttons()
        samples_button = create_menu_button(
            self.samples_menu, "Samples", "Tables that come with example programs", "table"
        )
        self.toolbar_widget.setLayout(
            create_hbox(
                *step_buttons,
                12,
                create_button(self.open_table_action),
                create_button(self.paste_table_action),
                samples_button,
                None,
                spacing=3,
            )
        )
        file_actions = (
            program_panel.open_action,
            program_panel.save_action,
            program_panel.save_as_action,
            None,
            *debugger.export_menu.actions(),
        )
        self.actions_by_menu = {
            "&File": [
                self.open_table_action,
                self.recent_files_menu.menuAction(),
                self.samples_menu.menuAction(),
                None,
                *file_actions,
            ],
            "&Edit": [
                debugger.copy_answer_action,
                debugger.copy_cells_action,
                self.paste_table_action,
                None,
                program_panel.complete_action,
                program_panel.apply_suggestion_action,
                debugger.table_panel.column_menu_action,
                debugger.table_panel.arrangement_controls.search_action,
            ],
            "&Run": [
                *debugger.step_controls.menu_actions,
                None,
                self.question_panel.focus_question_action,
                *self.question_panel.teach_menu.actions(),
                None,
                *self.question_panel.model_loader.menu_actions,
            ],
            "&View": [
                self.question_panel.show_beam_action,
                debugger.table_panel.show_result_action,
                debugger.table_panel.only_kept_rows_action,
                debugger.table_panel.include_total_row_action,
                self.layout_bar.has_header_action,
            ],
        }

    def _choose_table_file(self) -> None:
        file_filter = f"Tables ({' '.join(f'*{suffix}' for suffix in TABLE_SUFFIXES)} *.txt);;All files (*)"
        if name := QFileDialog.getOpenFileName(self, "Open table", filter=file_filter)[0]:
            self.open_path(Path(name))

    def _paste_table(self) -> None:
        clipboard = QApplication.clipboard()
        urls = mime_data.urls() if (mime_data := clipboard.mimeData()) else []
        if urls and urls[0].isLocalFile():
            self.open_path(Path(urls[0].toLocalFile()))
        elif clipboard.text().strip():
            self._open_source(TableSource("Pasted table", clipboard.text()))
        else:
            self.error_occurred.emit("There is no table to paste. Copy some cells, with their header, first.")

    def _choose_sheet(self, sheet: str) -> None:
        if self.table_source:
            self._open_source(self.table_source._replace(sheet_name=sheet, options=DETECT_LAYOUT))

    def _reopen_with_options(self, options: LayoutOptions) -> None:
        if self.table_source:
            self._open_source(self.table_source._replace(options=options))

    def _open_sample(self, sample: Sample) -> None:
        if self.program_panel.confirm_replace():
            self.program_panel.set_program(*sample.examples[0])
            self._open_source(_create_sample_source(sample))

    def _open_source(self, source: TableSource) -> None:
        self.context_changed.emit()
        self.status_changed.emit(f"Opening {source.title}…")
        self.debugger.table_panel.title_label.setText("Opening…")
        self.question_panel.set_table_loading(True)
        self.table_loader.load_table(source)

    def _show_table(self, source: TableSource, table: Table, replace_program: bool = False) -> None:
        self.table_source, examples = source, source.examples or get_generic_examples(table)
        self.layout_bar.show_table(table, source.options, can_reload=bool(source.content) and not source.examples)
        self._show_source(source)
        if path := _get_user_path(source):
            self.recent_files_menu.recent_items.add_item(str(path.absolute()))
        self.program_panel.set_examples(examples)
        title, program = examples[0]
        self.question_panel.set_example_question(title if source.examples and not replace_program else "")
        # An edited or saved program is kept, and runs on the new table.
        if replace_program or not (self.program_panel.has_unsaved_changes or self.program_panel.program_path):
            self.program_panel.set_program(title if source.examples else f"An example to begin with: {title}", program)
        self.question_panel.unrequested_program = "" if source.examples else program
        self._exporter.table_path = source.content.absolute() if isinstance(source.content, Path) else None
        self.question_panel.table_title = source.title
        self.session.set_table(table)

    def _show_source(self, source: TableSource) -> None:
        self.debugger.table_panel.show_source(source)
        self.status_changed.emit(str(_get_user_path(source) or source.title))

    def _restore_or_load_sample(self) -> None:
        if self.table_source:
            self._show_source(self.table_source)
        elif not self._is_sample_requested:
            self._is_sample_requested = True
            self.table_loader.load_table(_create_sample_source(SAMPLES[0]))


def _get_user_path(source: TableSource) -> Path | None:
    """Return the path of `source`, or None for a sample or pasted text."""
    return source.content if isinstance(source.content, Path) and not source.examples else None


def _create_sample_source(sample: Sample) -> TableSource:
    return TableSource(sample.title, sample.path, examples=sample.examples)
