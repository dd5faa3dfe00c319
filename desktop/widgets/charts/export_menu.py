"""Export menus: each action asks for an output path and writes it in the background."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from desktop.chart_export import save_figure
from desktop.widgets.base.dialogs import ask_save_path
from desktop.widgets.base.factories import create_action, create_menu_button
from desktop.widgets.charts.figure_dialog import FigureDialog
from desktop.workspace import WorkspaceComponent
from engine.runs.comparison import Chart
from engine.runs.export import write_chart_csv


class ChartExportMenu:
    """An Export menu that saves the result of `get_charts` as a figure or as CSV. It is empty if that is None."""

    def __init__(self, page: WorkspaceComponent, get_charts: Callable[[], list[Chart]] | None) -> None:
        self._page, self._get_charts = page, get_charts or list
        self._menu = QMenu(page)
        self.menu_button = create_menu_button(self._menu, "Export", "Save the current view as a file", "export")
        self.png_action = create_action(page, "Plot as PNG…", partial(self._export_charts, "png"), "Ctrl+E")
        self.svg_action = create_action(page, "Plot as SVG…", partial(self._export_charts, "svg"))
        self.pdf_action = create_action(page, "Plot as PDF…", partial(self._export_charts, "pdf"))
        self.figure_action = create_action(page, "Plot with size, labels and range…", self._open_figure_dialog)
        self.data_action = create_action(page, "Plotted data as CSV…", self._export_chart_data)
        if get_charts:
            self._menu.addActions(
                [self.png_action, self.svg_action, self.pdf_action, self.figure_action, self.data_action]
            )

    @property
    def menu_actions(self) -> list[QAction]:
        return self._menu.actions()

    def _export_charts(self, extension: str) -> None:
        self._submit_export(self._ask_output_file("curves", extension), partial(save_figure, self._get_charts()))

    def _open_figure_dialog(self) -> None:
        if not (charts := self._get_charts()):
            self._page.notification_posted.emit("There is no plot to export yet.")
            return
        dialog = FigureDialog(charts, self._page.executor, self._page)

        def export_figure() -> None:
            write_figure = partial(save_figure, charts, options=dialog.options)
            self._submit_export(self._ask_output_file("curves", dialog.file_format), write_figure)

        dialog.accepted.connect(export_figure)
        dialog.open()

    def _export_chart_data(self) -> None:
        self._submit_export(self._ask_output_file("curves", "csv"), partial(write_chart_csv, self._get_charts()))

    def _ask_output_file(self, stem: str, extension: str) -> Path | None:
        return ask_save_path(self._page, "Export", stem, extension)

    def _submit_export(self, path: Path | None, write_output: Callable[[Path], None]) -> None:
        """Call `write_output(path)` in the background. A `path` of None means that the user canceled."""
        if path:
            notify = self._page.notification_posted.emit
            notify(f"Exporting to {path}…")
            self._page.executor.submit_task(lambda: write_output(path), lambda _: notify(f"Exported to {path}."))
