"""A dialog for the size, labels and ranges of an exported figure, with a preview."""

from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from desktop.chart_export import get_default_size, render_figure
from desktop.widgets.base.dialogs import DIALOG_MARGINS, create_dialog_buttons
from desktop.widgets.base.factories import create_combo_box, create_hbox, create_label, create_vbox
from desktop.workers.executor import BackgroundExecutor, LatestTaskRunner
from engine.errors import InputError
from engine.runs.comparison import Chart, merge_legends
from engine.runs.figure_options import FIGURE_FORMATS, FigureOptions

PREVIEW_SIZE_PIXELS = 600, 420
PREVIEW_DELAY_MILLISECONDS = 250
# The fields of each row of the form.
FORM_ROWS = {
    "Size in inches": ("Width", "Height"),
    "Title": ("Title",),
    "X label": ("X label",),
    "Y label": ("Y label",),
    "X range": ("X from", "X to"),
    "Y range": ("Y from", "Y to"),
}


class FigureDialog(QDialog):
    """On acceptance, `options` and `file_format` describe the figure."""

    def __init__(self, charts: list[Chart], executor: BackgroundExecutor, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export a figure")
        self.options, self._charts = FigureOptions(), charts
        self._preview_task = LatestTaskRunner(executor)
        width, height = get_default_size(charts)
        texts = {"Width": f"{width:g}", "Height": f"{height:g}", "X label": charts[0].x_label}
        texts |= {"Y label": charts[0].y_label, "Title": charts[0].title if len(charts) == 1 else ""}
        self.fields = {
            name: QLineEdit(texts.get(name, ""), placeholderText="" if name in texts else "automatic")
            for names in FORM_ROWS.values()
            for name in names
        }
        self.format_combo = create_combo_box(map(str.upper, FIGURE_FORMATS), "PDF and SVG are vector formats")
        self.legend_edit = QPlainTextEdit("\n".join(merge_legends(charts).values()), tabChangesFocus=True)
        self.legend_edit.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.preview_label = create_label("Drawing…", "caption")
        self.preview_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.preview_label.setFixedSize(*PREVIEW_SIZE_PIXELS)
        self.error_label = create_label(role="bad", word_wrap=True)
        self.button_box = create_dialog_buttons(self, "Save…")
        self._create_layout()
        self._preview_timer = QTimer(self, singleShot=True, interval=PREVIEW_DELAY_MILLISECONDS)
        self._preview_timer.timeout.connect(self._request_preview)
        for signal in (self.legend_edit.textChanged, *(field.textChanged for field in self.fields.values())):
            signal.connect(self._read_options)
        self.finished.connect(self._preview_timer.stop)
        self.finished.connect(lambda: self._preview_task.discard_task())
        self._read_options()

    @property
    def file_format(self) -> str:
        return self.format_combo.currentText().lower()

    def _create_layout(self) -> None:
        form = QFormLayout()
        form.addRow(create_label("Format"), self.format_combo)
        for title, names in FORM_ROWS.items():
            first, *others = (self.fields[name] for name in names)
            separator = [create_label("to" if "range" in title else "×")] if others else []
            form.addRow(create_label(title), create_hbox(first, *separator, *others))
        form.addRow(create_label("Legend", tooltip="One line for each curve"), self.legend_edit)
        self.setLayout(
            create_vbox(
                create_hbox((form, 1), self.preview_label, spacing=14),
                create_hbox((self.error_label, 1), self.button_box),
                margins=DIALOG_MARGINS,
            )
        )
        self.resize(1060, 0)

    def _read_number(self, name: str) -> float | None:
        text = self.fields[name].text().strip()
        try:
            return float(text) if text else None
        except ValueError as error:
            raise InputError(f"{name} must be a number, such as 2500 or 0.5, not {text!r}.") from error

    def _read_options(self) -> None:
        try:
            self.options = FigureOptions(
                size_inches=(self._read_number("Width") or 0, self._read_number("Height") or 0),
                title=self.fields["Title"].text(),
                x_label=self.fields["X label"].text(),
                y_label=self.fields["Y label"].text(),
                x_range=(self._read_number("X from"), self._read_number("X to")),
                y_range=(self._read_number("Y from"), self._read_number("Y to")),
                legend_labels=tuple(self.legend_edit.toPlainText().splitlines()),
            )
            self.error_label.clear()
            self._preview_timer.start()
        except InputError as error:
            self.error_label.setText(str(error))
        self.button_box.button(QDialogButtonBox.StandardButton.Ok).setEnabled(not self.error_label.text())

    def _request_preview(self) -> None:
        self._preview_task.submit_task(partial(render_figure, self._charts, "png", self.options), self._show_preview)

    def _show_preview(self, contents: bytes) -> None:
        pixmap, ratio = QPixmap(), self.devicePixelRatioF()
        pixmap.loadFromData(contents)
        pixmap = pixmap.scaled(
            self.preview_label.size() * ratio,
            Qt.AspectRatioMode.KeepAspectRatio,
            Qt.TransformationMode.SmoothTransformation,
        )
        pixmap.setDevicePixelRatio(ratio)
        self.preview_label.setPixmap(pixmap)
