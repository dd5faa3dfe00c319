"""Starting, resuming, forking and playing back runs of any kind."""

import threading
from contextlib import suppress
from functools import partial
from pathlib import Path

from agents.catalogue import KINDS, build_learner
from agents.mapo.manifests import relocate_data
from engine.errors import InputError
from engine.runs.fork_history import copy_history
from engine.runs.learner import Json, Learner
from engine.runs.playback import Playback
from engine.runs.results import compute_run_result
from engine.runs.run_directory import Manifest, RunDirectory, require_unused_directory
from engine.runs.runner import Runner
from engine.runs.terminal import train_in_foreground
lazy from agents.devices import require_cuda


def start_run(
    manifest: Manifest, output_directory: Path | None = None, learner: Learner[object] | None = None
) -> Runner:
    """Create a run and return its runner. `learner` defaults to the one that `manifest` describes.

    The learner is built before the directory is created, so that invalid input leaves nothing on disk.
    """
    if output_directory is not None:
        require_unused_directory(output_directory)
    if manifest.settings.get("device") == "cuda":
        require_cuda()
    if learner is None:
        learner = build_learner(manifest, trusted=True)
    return Runner(RunDirectory.create_new(manifest, output_directory), learner)


def resume_run(run: RunDirectory, trusted: bool = False, data_directory: Path | None = None) -> Runner:
    """Return a runner at the last checkpoint of `run`, holding its lock.

    `data_directory` is the new location of a table run's data. It is stored once the data has been verified.
    """
    manifest = relocate_data(run.manifest, data_directory) if data_directory else run.manifest
    run.acquire_lock()
    try:
        runner = Runner(run, build_learner(manifest, trusted))
        if data_directory:
            run.update_manifest(inputs=manifest.inputs)
        run.clear_demo_flag()
    except BaseException:
        run.release_lock()
        raise
    return runner


def fork_run(
    parent: RunDirectory,
    step: int,
    output_directory: Path | None = None,
    trusted: bool = False,
    data_directory: Path | None = None,
) -> Runner:
    """Create a run that shares the history of `parent` up to `step`, edits included, and return its runner.

    The runner first replays the steps between the nearest earlier checkpoint and `step`.
    """
    if step > parent.last_checkpoint_step:
        raise InputError(
            f"The run is saved up to step {parent.last_checkpoint_step:,}, so it cannot be forked at step {step:,}."
        )
    source = relocate_data(parent.manifest, data_directory) if data_directory else parent.manifest
    learner = build_learner(source, trusted)
    name = f"{source.name}, fork at {step:,}"
    manifest = Manifest(source.kind, name, source.settings, source.inputs, parent=str(parent.path), fork_step=step)
    # A read-only parent keeps its demo flag, but cannot be deleted as an old demo either.
    with suppress(OSError):
        parent.clear_demo_flag()
    fork = RunDirectory.create_new(manifest, output_directory, lambda target: copy_history(parent, target, step))
    return Runner(fork, learner)


def create_playback(run: RunDirectory, step: int, trusted: bool = False) -> Playback:
    return Playback(run, partial(build_learner, run.manifest, trusted), step)


def is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def train_to_step(runner: Runner, target_step: int | None) -> Json:
    """Train to `target_step` or until the run is done, and return the result.

    Signal handlers and the progress bar are process-wide, so only the main thread installs them.
    """
    if is_main_thread():
        return train_in_foreground(runner, target_step)
    runner.run(target_step, should_stop=runner.is_done)
    return compute_run_result(runner)


def resume_training(
    path: Path,
    target_step: int | None,
    trusted: bool,
    seconds: float | None = None,
    data_directory: Path | None = None,
) -> Json:
    """Train the run at `path` to `target_step` or to `seconds` of total training time, by default to its own budget."""
    run = RunDirectory.open_existing(path)
    runner = resume_run(run, trusted, data_directory)
    try:
        _set_budget(runner, target_step, seconds)
        return train_to_step(runner, run.manifest.budget) | {"resumed_from_step": runner.resumed_from_step}
    finally:
        run.release_lock()


def _set_budget(runner: Runner, target_step: int | None, seconds: float | None) -> None:
    manifest, current_step = runner.run_directory.manifest, runner.learner.step_count
    if target_step is not None and target_step < current_step:
        raise InputError(f"The run is already at step {current_step:,}; --steps is the step to train to.")
    if seconds is not None and seconds < runner.seconds:
        raise InputError(f"The run has already trained for {runner.seconds:.1f} s; --seconds is the total time.")
    stored_limits = manifest.budget, manifest.seconds
    if not (target_step or seconds):
        default_limits = current_step + KINDS[manifest.kind].default_step_count, None
        target_step, seconds = stored_limits if any(stored_limits) else default_limits
    if (target_step, seconds) != stored_limits:
        runner.run_directory.update_manifest(budget=target_step, seconds=seconds)
