"""Runs a study in the terminal: progress on standard error, and a clean stop on Ctrl-C or SIGTERM."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from dataclasses import replace
from pathlib import Path

from agents.run_lifecycle import is_main_thread
from agents.studies import program_study
from agents.studies.arc.study import STUDY_TITLES, ArcStudy, ArcStudySummary
from agents.studies.arc.submission import Submission
from agents.studies.catalog import STUDIES
from agents.studies.gold_comparison import GoldAnalysis
from agents.studies.report import StudyReport
from agents.studies.sweep import Sweep
from agents.studies.sweep_report import SweepReport
from agents.studies.worker_pool import StudyProgress, WorkerPool
from engine.runs.learner import Json
from engine.runs.terminal import handle_interrupts, show_progress_bar


@contextmanager
def _monitor_pool(title: str, pool: WorkerPool) -> Iterator[WorkerPool]:
    """Yield a copy of `pool` that reports its progress, and that a signal stops."""
    with handle_interrupts(pool.stop_event.set), show_progress_bar(title) as update_bar:

        def show_progress(progress: StudyProgress) -> None:
            update_bar(progress.completed_count + progress.failed_count, progress.total_count)
            if not sys.stderr.isatty():
                print(progress, file=sys.stderr)

        yield replace(pool, progress_callback=show_progress)


def run_study(
    name: str, pool: WorkerPool, output_directory: Path | None, seed_count: int | None, step_count: int | None
) -> tuple[StudyReport | None, Path]:
    """Return the study's report, or None if interrupted, and its directory."""
    study = STUDIES[name]
    directory = (output_directory or study.default_directory).absolute()
    with _monitor_pool(study.title, pool) as monitored_pool:
        return study.run(monitored_pool, directory, seed_count, step_count), directory


def run_arc_study(study: ArcStudy, pool: WorkerPool) -> ArcStudySummary | None:
    with _monitor_pool(STUDY_TITLES[study.name], pool) as monitored_pool:
        return study.run(monitored_pool)


def run_submission(submission: Submission, pool: WorkerPool) -> Json | None:
    """Signal handlers and the progress bar are process-wide, so only the main thread installs them."""
    with _monitor_pool("Predictions", pool) if is_main_thread() else nullcontext(pool) as monitored_pool:
        return submission.run(monitored_pool)


def run_sweep(sweep: Sweep, pool: WorkerPool, output_directory: Path | None) -> SweepReport | None:
    """What an agent prints as it is imported goes to standard error."""
    if not is_main_thread():
        return sweep.run(pool, output_directory)
    with redirect_stdout(sys.stderr), _monitor_pool("Sweep", pool) as monitored_pool:
        return sweep.run(monitored_pool, output_directory)


def run_program_study(
    study: program_study.ProgramStudy,
    pool: WorkerPool,
    output_directory: Path | None,
    seed_count: int | None,
    step_count: int | None,
) -> tuple[GoldAnalysis, dict[str, str]] | None:
    """Return the analysis and the errors by job id, or None if interrupted.

    A predictions file is compared with the stored gold programs, unless `seed_count` or `step_count` asks for new ones.
    """
    if study.predictions_path and not (seed_count or step_count):
        stored_analysis = program_study.load_user_analysis(output_directory) or program_study.load_bundled_analysis()
        development_set = program_study.DevelopmentSet(study.data_directory)
        return program_study.compare_prediction_file(development_set, study.predictions_path, stored_analysis), {}
    with _monitor_pool("Gold programs", pool) as monitored_pool:
        outcome = study.run(monitored_pool, output_directory and output_directory.absolute(), seed_count, step_count)
    return (outcome[0], outcome[1].failures) if outcome else None
