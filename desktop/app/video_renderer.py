"""Renders the timeline's panels offscreen, and encodes them with PyAV."""

import sys
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import av
import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QWidget

from agents.run_lifecycle import create_playback
from agents.video_export import CODECS_BY_SUFFIX, FRAMES_PER_SECOND, ProgressCallback, VideoRequest
from desktop.app.replay_views import REPLAY_VIEW_FACTORIES
from desktop.style.theme_manager import theme_manager
from desktop.widgets.base.factories import ElidedLabel, create_hbox, create_label, create_vbox
from desktop.widgets.charts.curves_panel import CurvesPanel
from engine.errors import InputError
from engine.runs.atomic_io import open_atomic
from engine.runs.display_names import format_name
from engine.runs.learner import Json
from engine.runs.metrics import read_curves

FRAME_SIZE = 1280, 720
ENCODER_OPTIONS_BY_SUFFIX = {
    ".mp4": {"crf": "20", "preset": "veryfast", "tune": "animation"},
    ".webm": {"crf": "28", "b": "0", "deadline": "realtime", "cpu-used": "6"},
}


def write_video(request: VideoRequest, steps: list[int], report_progress: ProgressCallback) -> Json:
    """Write a frame for each of `steps`. Call it on the main thread. Nothing is written if it raises."""
    if (kind := request.run.manifest.kind) not in REPLAY_VIEW_FACTORIES:
        raise InputError(f"A run of kind {kind!r} has no panels to make a video of.")
    _application = QApplication.instance() or QApplication(sys.argv[:1])
    theme_manager.set_theme("light")
    _encode_frames(_render_frames(request, steps, report_progress), request.output_path)
    return {
        "file": str(request.output_path.absolute()),
        "first_step": steps[0],
        "last_step": steps[-1],
        "frame_count": len(steps),
        "seconds": len(steps) / FRAMES_PER_SECOND,
    }


def _render_frames(request: VideoRequest, steps: list[int], report_progress: ProgressCallback) -> Iterator[np.ndarray]:
    """Yield an RGB array for each of `steps`."""
    run, replay_view = request.run, REPLAY_VIEW_FACTORIES[request.run.manifest.kind]("video")
    if request.overlays is not None:
        if unknown_names := sorted(set(request.overlays) - replay_view.layer_actions.keys()):
            known_names = ", ".join(replay_view.layer_actions) or "none"
            raise InputError(f"This run has no overlay {unknown_names[0]!r}. Its overlays: {known_names}.")
        for name, action in replay_view.layer_actions.items():
            action.setChecked(name in request.overlays)
    report_progress(0, len(steps))
    playback, curves = create_playback(run, steps[0], request.is_trusted), read_curves(run.metrics_path)
    window, name_label, step_label = QWidget(), ElidedLabel("", "value"), create_label(role="value")
    heading = create_hbox((name_label, 1), step_label, margins=(6, 0, 6, 0))
    window.setLayout(create_vbox(heading, (replay_view, 1), margins=(8, 6, 8, 8)))
    window.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    window.setFixedSize(*FRAME_SIZE)
    name_label.setText(format_name(run.manifest.name))
    replay_view.reset_for_run(run.manifest)
    for panel in replay_view.findChildren(CurvesPanel):
        while panel.build_next_chart():
            pass
    window.show()
    try:
        for step, frame_indices in groupby(range(len(steps)), steps.__getitem__):
            step_label.setText(f"Step {step:,} of {steps[-1]:,}")
            replay_view.show_view(playback.compute_view_at(step), curves, steps[-1], is_throttled=False)
            QApplication.processEvents()
            image = window.grab().toImage().convertToFormat(QImage.Format.Format_RGB888)
            rows = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), image.bytesPerLine())
            pixels = rows[:, : 3 * image.width()].reshape(image.height(), image.width(), 3).copy()
            for frame_index in frame_indices:
                yield pixels
                report_progress(frame_index + 1, len(steps))
    finally:
        window.close()


def _encode_frames(frames: Iterable[np.ndarray], path: Path) -> None:
    suffix = path.suffix.lower()
    with open_atomic(path) as file, av.open(file, "w", format=suffix[1:]) as container:
        stream = container.add_stream(CODECS_BY_SUFFIX[suffix], FRAMES_PER_SECOND, ENCODER_OPTIONS_BY_SUFFIX[suffix])
        assert isinstance(stream, av.VideoStream)
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = *FRAME_SIZE, "yuv420p"
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode(None))
