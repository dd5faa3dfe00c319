"""The summary of a sweep: a row for each combination, and its curves."""

from dataclasses import dataclass
from math import inf, isfinite
from pathlib import Path

from agents.studies.jobs import RunJob
from agents.studies.report import format_aligned_table, translate_result_errors
from engine.runs.comparison import Chart, average_curves, compute_band
from engine.runs.export import write_chart_csv
from engine.runs.labels import format_setting_value
from engine.runs.learner import Json
from engine.runs.metrics import STEP, read_curves
from engine.runs.statistics import SUMMARY_CAPTION, Estimate, estimate_interquartile_mean
from engine.tables.output.export import write_lines

# By JSON key: the column's title and number format.
METRICS = {
    "success_rate": ("Evaluation success", ".0%"),
    "mean_return": ("Evaluation return", ".3g"),
    "training_return": ("Training return", ".3g"),
    "first_goal_step": ("First goal", ",.0f"),
}
CAPTION = f"Each value is {SUMMARY_CAPTION}. The evaluation follows training, with learning off."
CURVE_METRICS = "episode/return", "evaluation/success"
SUMMARY_FILE_NAME, CURVES_FILE_NAME = "summary.csv", "curves.csv"


@dataclass(frozen=True)
class SweepRow:
    combination: Json
    # Of the seeds that have finished.
    run_paths: list[Path]
    estimates: dict[str, Estimate]

    def to_json(self) -> Json:
        """A number that is unknown or censored is None."""
        fields: Json = self.combination | {"seed_count": len(self.run_paths)}
        for name in METRICS:
            value, interval = self.estimates.get(name, Estimate(inf, None))
            for suffix, number in zip(("", "_low", "_high"), (value, *(interval or (inf, inf))), strict=True):
                fields[name + suffix] = number if isfinite(number) else None
        return fields

    def format_cells(self) -> list[str]:
        results = (
            self.estimates[name].format_text(number_format) if name in self.estimates else ""
            for name, (_, number_format) in METRICS.items()
        )
        return [*map(format_setting_value, self.combination.values()), str(len(self.run_paths)), *results]


@dataclass(frozen=True)
class SweepReport:
    directory: Path
    rows: list[SweepRow]
    charts: list[Chart]
    # The error message of each failed job, by job id.
    failures: dict[str, str]

    @property
    def columns(self) -> list[str]:
        return [*self.rows[0].combination, "Seeds", *(title for title, _ in METRICS.values())]

    def to_json(self) -> Json:
        rows = [row.to_json() | {"runs": list(map(str, row.run_paths))} for row in self.rows]
        return {"folder": str(self.directory), "rows": rows, "failures": self.failures}

    def format_table(self) -> str:
        return format_aligned_table([self.columns, *(row.format_cells() for row in self.rows)])

    def write_files(self) -> None:
        records = [row.to_json() for row in self.rows]
        cells = ([str(each) if isinstance(each, list | dict) else each for each in row.values()] for row in records)
        write_lines([list(records[0]), *cells], self.directory / SUMMARY_FILE_NAME)
        write_chart_csv(self.charts, self.directory / CURVES_FILE_NAME)


def build_sweep_report(
    combinations: list[Json], jobs: list[RunJob], directory: Path, failures: dict[str, str]
) -> SweepReport:
    """`jobs` holds one job for each of `combinations`, and again for each further seed."""
    charts = {name: Chart("", "steps", name.replace("/", " "), []) for name in CURVE_METRICS}
    runs_directory, rows = directory / "runs", []
    failures = dict(failures)
    for index, combination in enumerate(combinations):
        finished_jobs = [job for job in jobs[index :: len(combinations)] if job.is_done(runs_directory)]
        paths = [runs_directory / job.id for job in finished_jobs]
        run_curves = [read_curves(path / "metrics.csv") for path in paths]
        curves = {name: [each[name].get_points() for each in run_curves if name in each] for name in CURVE_METRICS}
        label = ", ".join(f"{name} {format_setting_value(value)}" for name, value in combination.items())
        for job_id in failures.keys() & {job.id for job in jobs[index :: len(combinations)]} if label else ():
            failures[job_id] = f"({label}) {failures[job_id]}"
        for name, chart in charts.items():
            if curves[name]:
                ends = [jobs[index].evaluation_steps[-1]] * len(curves[name])
                chart.bands.append(compute_band(label or "all runs", curves[name], STEP, ends=ends))
        with translate_result_errors(runs_directory):
            results = [(job.load_results(runs_directory) or [])[-1] for job in finished_jobs]
            values = {
                "success_rate": [result["success_rate"] for result in results],
                "mean_return": [result["mean_return"] for result in results],
                "training_return": [average_curves([points]) for points in curves["episode/return"]],
                "first_goal_step": [result["first_goal_step"] or inf for result in results],
            }
        estimates = {name: estimate_interquartile_mean(numbers) for name, numbers in values.items() if numbers}
        rows.append(SweepRow(combination, paths, estimates))
    return SweepReport(directory, rows, [chart for chart in charts.values() if chart.bands], failures)
