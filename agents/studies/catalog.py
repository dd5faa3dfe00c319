"""The registry of maze studies, and the execution of a study from its jobs to its report."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path

from agents.studies import maze_study
from agents.studies.jobs import RunJob
from agents.studies.report import StudyReport, translate_result_errors
from agents.studies.versions import archive_stale_results, get_code_version
from agents.studies.worker_pool import WorkerPool, lock_study_directory, run_jobs
from engine.data_directory import get_data_directory
from engine.runs.atomic_io import write_text_atomic

REPORT_FILE_NAME = "report.json"
DEFAULT_SEED_COUNT = 10


@dataclass(frozen=True)
class Study:
    name: str
    title: str
    default_step_count: int
    # Takes the number of seeds and the step budget of each run.
    build_jobs: Callable[[int, int], list[RunJob]]
    analyze_results: Callable[[list[RunJob], Path], StudyReport]

    @property
    def default_directory(self) -> Path:
        return get_data_directory() / "studies" / self.name

    def load_bundled_report(self) -> StudyReport:
        return StudyReport.from_json((resources.files("assets") / "results" / f"{self.name}.json").read_bytes())

    def load_user_report(self) -> StudyReport | None:
        """Return the report of the user's last run of this study, if any."""
        file = self.default_directory / REPORT_FILE_NAME
        with translate_result_errors(file):
            return StudyReport.from_json(file.read_bytes()) if file.exists() else None

    def run(
        self,
        pool: WorkerPool,
        directory: Path | None = None,
        seed_count: int | None = None,
        step_count: int | None = None,
    ) -> StudyReport | None:
        """Run the incomplete jobs, then write and return the report. Returns None if `pool` is stopped first."""
        directory = directory or self.default_directory
        jobs = self.build_jobs(seed_count or DEFAULT_SEED_COUNT, step_count or self.default_step_count)
        with lock_study_directory(directory):
            failures = run_jobs(jobs, directory / "runs", pool)
            if pool.stop_event.is_set():
                return None
            code_version = get_code_version(*sorted({job.manifest.kind for job in jobs}))
            archive_stale_results(directory, code_version, (REPORT_FILE_NAME, "curves.png", f"{self.name}.json"))
            report = replace(self.analyze_results(jobs, directory / "runs"), failures=failures)
            write_text_atomic(directory / REPORT_FILE_NAME, report.to_json())
        return report


STUDIES = {
    study.name: study
    for study in (
        Study("maze", "The maze paper's comparisons", 50_000, maze_study.build_paper_jobs, maze_study.analyze_results),
        Study(
            "maze-ablation",
            "What depth, subgoals and the discriminator add",
            10_000,
            maze_study.build_ablation_jobs,
            maze_study.analyze_results,
        ),
    )
}
