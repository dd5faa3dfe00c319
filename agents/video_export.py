"""What a video of a run shows, and a child process that renders it. Only the desktop package draws."""

import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from engine.errors import InputError, TrainingError
from engine.runs.learner import Json
from engine.runs.run_directory import RunDirectory

FRAMES_PER_SECOND = 30
# By default a video shows one step a frame, within these bounds on its duration.
MIN_DEFAULT_SECONDS, MAX_DEFAULT_SECONDS = 5, 30
MAX_SECONDS = 3600
CODECS_BY_SUFFIX = {".mp4": "libx264", ".webm": "libvpx-vp9"}
PROGRESS_PREFIX = "progress "
MAIN_SCRIPT_PATH = Path(__file__).parents[1] / "main.py"

# Takes the number of frames written, and their total.
type ProgressCallback = Callable[[int, int], None]


@dataclass(frozen=True)
class VideoRequest:
    run: RunDirectory
    output_path: Path
    first_step: int = 0
    # None is the last saved step.
    last_step: int | None = None
    seconds: float | None = None
    # The overlays of a maze run's board, or None for the default ones.
    overlays: tuple[str, ...] | None = None
    is_trusted: bool = False

    def list_frame_steps(self) -> list[int]:
        """Return the step that each frame shows. Raises InputError if the request is invalid."""
        if self.output_path.suffix.lower() not in CODECS_BY_SUFFIX:
            raise InputError(f"The video's name must end in {' or '.join(CODECS_BY_SUFFIX)}: {self.output_path}.")
        if self.output_path.is_dir() or not self.output_path.parent.is_dir():
            raise InputError(f"Cannot write {self.output_path}: it must be a file in an existing directory.")
        saved_step = self.run.last_checkpoint_step
        last_step = saved_step if self.last_step is None else self.last_step
        if not 0 <= self.first_step < last_step <= saved_step:
            raise InputError(
                f"The run is saved up to step {saved_step:,}, "
                f"so it has no video from step {self.first_step:,} to step {last_step:,}."
            )
        step_count = last_step - self.first_step + 1
        seconds = self.seconds or compute_default_seconds(step_count)
        if seconds > MAX_SECONDS:
            raise InputError(f"A video lasts at most {MAX_SECONDS:,} seconds, not {seconds:g}.")
        frame_count = max(2, round(seconds * FRAMES_PER_SECOND))
        if frame_count >= step_count:
            return [self.first_step + index * step_count // frame_count for index in range(frame_count)]
        return [self.first_step + index * (step_count - 1) // (frame_count - 1) for index in range(frame_count)]


def compute_default_seconds(step_count: int) -> float:
    return min(max(step_count / FRAMES_PER_SECOND, MIN_DEFAULT_SECONDS), MAX_DEFAULT_SECONDS)


def render_in_child_process(request: VideoRequest, report_progress: ProgressCallback = lambda *_: None) -> Json:
    """Run `lookahead video`, and return its result. An exception from `report_progress` cancels it.

    Qt needs a main thread, and a child process takes no time from a window's GIL.
    """
    request.list_frame_steps()
    flags = {
        "--from": request.first_step,
        "--to": request.last_step,
        "--seconds": request.seconds,
        "--overlays": None if request.overlays is None else ",".join(request.overlays),
    }
    command: list[str | Path] = [
        sys.executable,
        MAIN_SCRIPT_PATH,
        "video",
        request.run.path,
        request.output_path.absolute(),
        *(f"{flag}={value}" for flag, value in flags.items() if value is not None),
        *["--trust"] * request.is_trusted,
        "--json",
        "--progress",
    ]
    with TemporaryFile("w+", errors="replace") as error_file:
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=error_file, text=True, errors="replace"
        ) as process:
            try:
                last_line = ""
                for last_line in process.stdout or ():
                    if last_line.startswith(PROGRESS_PREFIX):
                        report_progress(*map(int, last_line.split()[1:]))
            except BaseException:
                # On SIGTERM the child removes its partial file.
                process.terminate()
                raise
        if not process.returncode:
            return json.loads(last_line)
        error_file.seek(0)
        message = error_file.read().rpartition("lookahead: ")[2].strip()
    raise (
        InputError(message) if process.returncode == 2 else TrainingError(f"The video export failed: {message[-500:]}")
    )
