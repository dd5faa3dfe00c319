"""Training in the terminal: a progress bar on standard error, and a save on Ctrl-C or SIGTERM."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import ceil, inf

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from engine.runs.display_names import format_name
from engine.runs.learner import Json
from engine.runs.results import compute_run_result
from engine.runs.runner import Runner


@contextmanager
def handle_interrupts(stop: Callable[[], None]) -> Iterator[None]:
    """Within the block, Ctrl-C and SIGTERM call `stop` instead of ending the process."""
    previous_handlers = {signum: signal.signal(signum, lambda *_: stop()) for signum in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for signum, handler in previous_handlers.items():
            signal.signal(signum, handler)


@contextmanager
def show_progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that takes the completed amount and the total."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(
        *columns, console=console, disable=not console.is_terminal, transient=True, speed_estimate_period=300
    ) as bar:
        task = bar.add_task(title, total=None)
        yield lambda completed, total: bar.update(task, completed=completed, total=total)


def train_in_foreground(runner: Runner, target_step: int | None) -> Json:
    """Train to `target_step` or until the run is done, and return the learner's result with the run's directory."""
    time_budget = runner.run_directory.manifest.seconds or 0
    with (
        handle_interrupts(runner.request_stop),
        show_progress_bar(format_name(runner.run_directory.manifest.name)) as update_bar,
    ):

        def report_progress(step_count: int) -> None:
            if target_step:
                update_bar(step_count, target_step)
            else:
                update_bar(int(runner.seconds), ceil(time_budget))

        runner.run(target_step, report_progress, runner.is_done)
    return compute_run_result(runner, target_step or inf, allow_cached=True)
