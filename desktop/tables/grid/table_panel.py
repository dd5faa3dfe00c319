"""The table panel: sheet selection, summary rows, reader notes, column formats and ambiguity prompts."""

from functools import partial

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtWidgets import QFrame, QMenu, QSizePolicy, QStackedWidget, QWidget

from desktop.tables.grid.arrangement_controls import ArrangementControls
from desktop.tables.grid.band_bar import BandBar, list_bands
from desktop.tables.grid.cell_highlights import HighlightLegend
from desktop.tables.grid.result_view import ResultView
from desktop.tables.grid.table_view import DataTableView
from desktop.tables.loading.table_loader import TableSource
from desktop.tables.state.column_formats import (
    FormatOption,
    build_ambiguity_prompt,
    build_format_option_groups,
    is_format_ambiguous,
)
from desktop.tables.state.result_preview import ResultPreview
from desktop.widgets.base.factories import (
    ElidedLabel,
    Panel,
    create_action,
    create_button,
    create_combo_box,
    create_hbox,
    create_label,
    escape_mnemonics,
    format_tooltip,
)
from desktop.workers.executor import BackgroundExecutor
from engine.pluralization import format_count
from engine.tables.language.interpreter import Step
from engine.tables.model.row_sets import RowSet
from engine.tables.model.table import Table

# From this row count, the kept rows may be outside the viewport.
MIN_FILTERABLE_ROWS = 26
TITLE_STRETCH = 100
MAX_NOTES_LENGTH = 400


class TablePanel(Panel):
    # Arguments: the column index and its new FormatOverride.
    column_format_selected = Signal(int, object)
    # Argument: the column's name in programs.
    column_selected = Signal(str)

    def __init__(self, executor: BackgroundExecutor) -> None:
        self.sheet_combo = create_combo_box([], "The workbook's sheets")
        self.sheet_combo.setMaximumWidth(170)
        self.table_view = DataTableView()
        self.arrangement_controls = ArrangementControls(executor, self.table_view)
        self._caption = ""
        self._match_count: int | None = None
        self.include_total_row_action = create_action(
            self.table_view, "Count summary rows", tuple, tooltip="Treat totals and averages as data"
        )
        self.only_kept_rows_action = create_action(
            self.table_view, "Only kept rows", tuple, "Ctrl+K", "Hide the rows that this step leaves out"
        )
        self.column_menu_action = create_action(
            self.table_view,
            "Sort by this column, use it, or change its format…",
            self._show_current_column_menu,
            "Alt+Down",
        )
        self.result_view, self._legend, self._view_stack = ResultView(), HighlightLegend(), QStackedWidget()
        self._preview: ResultPreview | None = None
        self.show_result_action = create_action(
            self.table_view, "Result table", tuple, "Ctrl+J", "Show this step's result, or the rows that it comes from"
        )
        self.show_result_action.setCheckable(True)
        self._result_chip = create_button(self.show_result_action, "chip")
        self.include_total_row_action.setCheckable(True)
        self.only_kept_rows_action.setCheckable(True)
        self._total_chip, self._kept_chip = (
            create_button(self.include_total_row_action, "chip"),
            create_button(self.only_kept_rows_action, "chip"),
        )
        super().__init__(
            "Table",
            "",
            self.sheet_combo,
            self._total_chip,
            self._result_chip,
            self.arrangement_controls.search_edit,
        )
        # A long file name is elided, so that the panel's controls never change its width.
        self.title_label.hide()
        self.title_layout.removeWidget(self.title_label)
        self.title_label = ElidedLabel("Table", "title")
        self.title_layout.insertWidget(0, self.title_label, TITLE_STRETCH)
        self.band_bar, self._footer = BandBar(), QWidget()
        self._footer.setLayout(create_hbox((self._legend, 1), self._kept_chip))
        self.ambiguity_label = create_label(word_wrap=True)
        self.format_option_actions = [
            create_action(self, "", partial(self._select_format_option, option_index)) for option_index in range(2)
        ]
        self._prompt: tuple[int, list[FormatOption]] = 0, []
        self._ambiguity_bar = QFrame()
        self._ambiguity_bar.setProperty("role", "uncertain")
        option_buttons = (create_button(option_action, "choice") for option_action in self.format_option_actions)
        self._ambiguity_bar.setLayout(create_hbox((self.ambiguity_label, 1), *option_buttons, margins=(10, 5, 6, 5)))
        self.notes_label = create_label(role="caption", word_wrap=True)
        self.notes_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.body_layout.addWidget(self.notes_label)
        self.body_layout.addWidget(self._ambiguity_bar)
        self._view_stack.addWidget(self.table_view)
        self._view_stack.addWidget(self.result_view)
        self.body_layout.addWidget(self.band_bar)
        self.body_layout.addWidget(self._view_stack, 1)
        self.body_layout.addWidget(self._footer)
        self.band_bar.band_clicked.connect(self.table_view.scroll_to_group)
        for widget in (
            self.band_bar,
            self.sheet_combo,
            self._total_chip,
            self._kept_chip,
            self._result_chip,
            self.notes_label,
            self._ambiguity_bar,
        ):
            widget.hide()
        self.only_kept_rows_action.toggled.connect(self.table_view.set_only_kept_rows)
        self.table_view.column_header.sectionClicked.connect(self.show_column_menu)
        self.arrangement_controls.rows_arranged.connect(self._show_match_count)
        self.arrangement_controls.search_edit.textEdited.connect(lambda: self.show_result_action.setChecked(False))
        self.show_result_action.toggled.connect(self._switch_view)

    def show_source(self, source: TableSource) -> None:
        self.title_label.setText(" ".join(source.title.split()))
        self.sheet_combo.clear()
        self.sheet_combo.addItems(source.sheet_names)
        self.sheet_combo.setCurrentText(source.sheet_name or "")
        self.sheet_combo.setVisible(len(source.sheet_names) > 1)

    def show_table(self, table: Table) -> None:
        self.show_step(table, None, None)
        self.include_total_row_action.setChecked(table.keep_total)
        self.include_total_row_action.setEnabled(table.has_total)
        self._total_chip.setVisible(table.has_total)
        self._kept_chip.setVisible(table.size >= MIN_FILTERABLE_ROWS)
        self.only_kept_rows_action.setEnabled(table.size >= MIN_FILTERABLE_ROWS)
        self.only_kept_rows_action.setChecked(
            self.only_kept_rows_action.isChecked() and table.size >= MIN_FILTERABLE_ROWS
        )
        note = "Click a header to sort, or to change its format."
        if summary_count := table.size - table.length:
            verb = "is" if summary_count == 1 else "are"
            note = f"{format_count(summary_count, 'summary row')}, in gray, {verb} left out."
        skipped_text = (
            f" Left out around the table: {'; '.join(table.skipped_lines)[:300]}" if table.skipped_lines else ""
        )
        self._caption = f"{format_count(table.length, 'row')}. {note}{skipped_text}"
        self._show_match_count(None)
        self.arrangement_controls.set_table(table)
        notes = " ".join(" ".join(table.notes).split())
        self.notes_label.setText(notes if len(notes) <= MAX_NOTES_LENGTH else f"{notes[:MAX_NOTES_LENGTH]}…")
        self.notes_label.setToolTip(format_tooltip(notes) if len(notes) > MAX_NOTES_LENGTH else "")
        self.notes_label.setVisible(bool(notes))

    def show_step(self, table: Table, step: Step | None, preview: ResultPreview | None) -> None:
        """Highlight `step` in the grid, and show `preview` instead of the grid if it is preferred."""
        self.table_view.show_step(table, step)
        self._legend.has_bands = self.table_view.highlights.group_ids is not None
        self._legend.update()
        self.band_bar.bands = list_bands(step.result if step else None)
        if preview is not self._preview:
            self._preview = preview
            self._result_chip.setVisible(preview is not None)
            is_result_shown = bool(preview and preview.is_preferred)
            if is_result_shown == self.show_result_action.isChecked():
                self._switch_view()
            self.show_result_action.setChecked(is_result_shown)
        self.show_result_action.setEnabled(preview is not None)
        self._show_band_bar()

    def highlight_cells(self, column_index: int, rows: RowSet) -> None:
        self.show_result_action.setChecked(False)
        self.table_view.highlight_cells(column_index, rows)
        self._show_band_bar()

    def show_ambiguity_prompt(self, priority_indices: list[int]) -> None:
        """Prompt for one ambiguous column, preferring those in `priority_indices`."""
        table = self.table_view.table
        index = next(
            (index for index in (*priority_indices, *range(len(table.columns))) if is_format_ambiguous(table, index)),
            None,
        )
        self._ambiguity_bar.setVisible(index is not None)
        if index is not None:
            text, options = build_ambiguity_prompt(table, index)
            self._prompt = index, options
            self.ambiguity_label.setText(text)
            for option_action, option in zip(self.format_option_actions, options, strict=False):
                option_action.setText(option.title)

    def show_column_menu(self, index: int) -> None:
        table, header = self.table_view.table, self.table_view.column_header
        if not (0 <= index < len(table.columns) and table.is_column_parsed(index)):
            return
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addActions(self.arrangement_controls.create_sort_actions(menu, index))
        menu.addSeparator()
        for typed_column in table.get_column_format(index).typed_columns.values():
            insert_token = partial(self.column_selected.emit, typed_column.token)
            menu.addAction(create_action(menu, escape_mnemonics(f"Insert {typed_column.token}"), insert_token))
        for options in build_format_option_groups(table, index):
            menu.addSeparator()
            for option in options:
                option_action = create_action(
                    menu, option.title, partial(self.column_format_selected.emit, index, option.format_override)
                )
                option_action.setCheckable(True)
                option_action.setChecked(option.is_selected)
                menu.addAction(option_action)
        menu.popup(header.mapToGlobal(QPoint(max(0, header.sectionViewportPosition(index)), header.height())))

    def _switch_view(self) -> None:
        preview = self._preview if self.show_result_action.isChecked() else None
        was_grid_shown = self._view_stack.currentWidget() is self.table_view
        self._view_stack.setCurrentWidget(self.result_view if preview else self.table_view)
        self._footer.setVisible(preview is None)
        self._show_band_bar()
        if preview:
            self.result_view.show_preview(preview, collapse_bands=was_grid_shown)
        self._show_caption()

    def _show_band_bar(self) -> None:
        shows_groups = (
            self._view_stack.currentWidget() is self.table_view and self.table_view.highlights.group_ids is not None
        )
        self.band_bar.setVisible(shows_groups and bool(self.band_bar.bands))
        self.band_bar.update()

    def _show_match_count(self, match_count: int | None) -> None:
        self._match_count = match_count
        self._show_caption()

    def _show_caption(self) -> None:
        caption = self._caption
        if self._view_stack.currentWidget() is self.result_view:
            caption = _describe_preview(self.result_view.preview)
        elif self._match_count is not None:
            caption = f"The search matches {format_count(self._match_count, 'row')}. Programs still see every row."
        self.caption_label.setText(caption)

    def _show_current_column_menu(self) -> None:
        self.show_column_menu(max(0, self.table_view.currentIndex().column()))

    def _select_format_option(self, option_index: int) -> None:
        index, options = self._prompt
        self.column_format_selected.emit(index, options[option_index].format_override)


def _describe_preview(preview: ResultPreview) -> str:
    text = f"This step's result: {format_count(preview.row_count, 'group' if preview.group_ids else 'row')}"
    if len(preview.rows) < preview.row_count:
        text += f", of which the first {len(preview.rows):,} are shown"
    return (
        f"{text}. The column “{preview.added_header}” is added for the chart." if preview.added_header else f"{text}."
    )
