"""Checks a video request and Qt's system libraries, before anything loads Qt."""

import os
import sys

from agents.catalogue import require_trust
from agents.video_export import ProgressCallback, VideoRequest
from desktop.platform_check import format_install_instructions, get_plugin_load_error
from engine.errors import InputError
from engine.runs.learner import Json
lazy from desktop.app.video_renderer import write_video


def export_video(request: VideoRequest, report_progress: ProgressCallback) -> Json:
    require_trust(request.run.manifest, request.is_trusted)
    steps = request.list_frame_steps()
    # Elsewhere the native platform needs no display, and the offscreen one has no fonts.
    if sys.platform == "linux":
        if load_error := get_plugin_load_error("offscreen"):
            raise InputError(format_install_instructions("offscreen", load_error))
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    return write_video(request, steps, report_progress)
