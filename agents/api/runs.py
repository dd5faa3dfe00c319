"""Operations on a run of any kind."""

import sys
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from pathlib import Path

from agents.keyword_arguments import PathArgument, parse_count, parse_limits, parse_optional_path, parse_path
from agents.stored_run import Run, TrainingInterrupted
from engine.runs.learner import Json, Learner
lazy from agents import run_lifecycle, video_export
lazy from engine.runs.run_directory import Manifest, RunDirectory


def train_from_manifest(
    manifest: Manifest, output_directory: PathArgument | None = None, learner: Learner[object] | None = None
) -> Run:
    """Train a run of any kind in `agents.catalogue.KINDS` to the budget of `manifest`."""
    directory = parse_optional_path(output_directory)
    return _run_training(
        lambda: run_lifecycle.train_to_step(run_lifecycle.start_run(manifest, directory, learner), manifest.budget)
    )


def resume_run(
    run: PathArgument,
    *,
    steps: int | None = None,
    seconds: float | None = None,
    data: PathArgument | None = None,
    trust: bool = False,
) -> Run:
    """Train `run` from its last checkpoint to a total of `steps` or `seconds`, by default to its own budget."""
    step_budget, time_budget = parse_limits(steps, seconds)
    directory, data_directory = parse_path(run), parse_optional_path(data)
    return _run_training(
        lambda: run_lifecycle.resume_training(directory, step_budget, trust, time_budget, data_directory)
    )


def fork_run(
    run: PathArgument,
    step: int,
    *,
    output_directory: PathArgument | None = None,
    data: PathArgument | None = None,
    trust: bool = False,
) -> Run:
    """Copy `run` up to `step` into a new run, whose result is that of `step`."""
    step, parent = parse_count("step", step), RunDirectory.open_existing(parse_path(run))
    directory, data_directory = map(parse_optional_path, (output_directory, data))
    return _run_training(
        lambda: run_lifecycle.train_to_step(
            run_lifecycle.fork_run(parent, step, directory, trust, data_directory), step
        )
    )


def load_run(run: PathArgument, *, trust: bool = False) -> Run:
    """Open a stored run for reading. `trust` lets `result` import the modules that the run names."""
    return Run(parse_path(run), trusted=trust)


def export_video(
    run: PathArgument,
    file: PathArgument,
    *,
    first_step: int = 0,
    last_step: int | None = None,
    seconds: float | None = None,
    overlays: Collection[str] | None = None,
    trust: bool = False,
) -> Json:
    """Replay `run` into the .mp4 or .webm `file`, in a child process. Returns what `lookahead video --json` prints."""
    first_step = parse_count("first_step", first_step) if first_step else 0
    last_step = None if last_step is None else parse_count("last_step", last_step)
    names = None if overlays is None else (overlays,) if isinstance(overlays, str) else tuple(overlays)
    directory, seconds = RunDirectory.open_existing(parse_path(run)), parse_limits(None, seconds)[1]
    request = video_export.VideoRequest(
        directory, parse_path(file), first_step, last_step, seconds, names, is_trusted(run, trust)
    )
    return video_export.render_in_child_process(request)


def redirect_output() -> AbstractContextManager[object]:
    """Send what an environment prints to standard error. This is process-wide, so only the main thread does it."""
    return redirect_stdout(sys.stderr) if run_lifecycle.is_main_thread() else nullcontext()


def is_trusted(run: PathArgument, trust: bool) -> bool:
    """A `Run` is trusted if this process has trained it, or has loaded it with `trust`."""
    return trust or (isinstance(run, Run) and run.is_trusted)


def _run_training(train: Callable[[], Json]) -> Run:
    with redirect_output():
        result = train()
    run = Run(Path(result["run"]), result, trusted=True)
    if result["interrupted"]:
        raise TrainingInterrupted(run)
    return run
