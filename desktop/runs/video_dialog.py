"""Asks which steps of a run to export as a video, and shows the export's progress."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QFormLayout, QWidget

from agents.video_export import MAX_SECONDS, VideoRequest, compute_default_seconds, render_in_child_process
from desktop.widgets.base.dialogs import DIALOG_MARGINS, ask_save_path, create_dialog_buttons
from desktop.widgets.base.factories import create_label, create_spin_box, create_vbox
from desktop.widgets.controls.progress_task import ProgressTask
from desktop.workers.executor import BackgroundExecutor
from engine.runs.learner import Json
from engine.runs.run_directory import RunDirectory

MAX_SPIN_BOX_VALUE = 2**31 - 1


class VideoDialog(QDialog):
    """Closing it cancels the export. The caller must have called `confirm_module_import`."""

    # Emitted with the path of the video.
    video_saved = Signal(str)

    def __init__(
        self, parent: QWidget, executor: BackgroundExecutor, run: RunDirectory, overlays: tuple[str, ...] | None
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export a video")
        self._run, self._overlays = run, overlays
        last_step = min(run.last_checkpoint_step, MAX_SPIN_BOX_VALUE)
        self.first_step_spin_box = create_spin_box(0, max(0, last_step - 1), 0, "The step of the first frame")
        self.last_step_spin_box = create_spin_box(1, max(1, last_step), last_step, "The step of the last frame")
        self.seconds_spin_box = create_spin_box(1, MAX_SECONDS, 1, "Steps are skipped or held to fill this time")
        self.progress_task = ProgressTask(executor)
        form = QFormLayout()
        form.addRow("From step", self.first_step_spin_box)
        form.addRow("To step", self.last_step_spin_box)
        form.addRow("Seconds", self.seconds_spin_box)
        description = create_label("The timeline's panels, as an MP4 file of 1280x720 pixels.", "caption")
        buttons = create_dialog_buttons(self, "Export…")
        # The task outlives a cancellation, and then calls its widget.
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose, False)
        self.setLayout(create_vbox(description, form, self.progress_task, buttons, margins=DIALOG_MARGINS, spacing=10))
        for spin_box in (self.first_step_spin_box, self.last_step_spin_box):
            spin_box.valueChanged.connect(self._suggest_seconds)
        self._suggest_seconds()
        self.finished.connect(self.progress_task.cancel_task)

    def accept(self) -> None:
        """Start the export. The dialog closes when that succeeds."""
        if self.progress_task.is_busy or not (path := ask_save_path(self, "Export", self._run.path.name, "mp4")):
            return
        steps = self.first_step_spin_box.value(), self.last_step_spin_box.value()
        request = VideoRequest(self._run, path, *steps, self.seconds_spin_box.value(), self._overlays, is_trusted=True)
        self.progress_task.run_task("Rendering", partial(render_in_child_process, request), self._finish_export)

    def _suggest_seconds(self) -> None:
        step_count = self.last_step_spin_box.value() - self.first_step_spin_box.value() + 1
        self.seconds_spin_box.setValue(round(compute_default_seconds(step_count)))

    def _finish_export(self, result: Json) -> None:
        self.video_saved.emit(result["file"])
        super().accept()
