"""The maze paper's comparisons, and an ablation of the default agent."""

from collections import defaultdict
from pathlib import Path
from statistics import mean, median

import numpy as np

from agents.gats.manifests import build_manifest
from agents.gats.settings import MazeSettings
from agents.studies.jobs import RunJob
from agents.studies.report import StudyReport
from engine.runs.comparison import Chart, average_curves, compute_band
from engine.runs.learner import Json
from engine.runs.metrics import STEP, read_curves

# Mazes with lower seeds were used for tuning.
FIRST_SEED = 100
MAX_SOLVED_ROUTE_RATIO = 1.1
CURVE_BIN_COUNT = 60

PAPER_CONDITIONS: dict[str, Json] = {
    "DQN": {"preset": "paper", "agent": "dqn", "subgoals": "none"},
    "DQN + ideal subgoals": {"preset": "paper", "agent": "dqn", "subgoals": "ideal"},
    "GATS": {"preset": "paper", "subgoals": "none"},
    "GATS + ideal subgoals": {"preset": "paper", "subgoals": "ideal"},
    "GATS + discovered subgoals": {"preset": "paper", "subgoals": "paper"},
    "Default agent": {},
}
ABLATION_CONDITIONS: dict[str, Json] = {
    "Default agent": {},
    "Depth 4": {"depth": 4},
    "Depth 1": {"depth": 1},
    "No subgoals": {"subgoals": "none"},
    "No subgoals, depth 4": {"subgoals": "none", "depth": 4},
    "No subgoals, depth 1": {"subgoals": "none", "depth": 1},
    "No discriminator": {"adversarial_weight": 0.0},
}


def build_paper_jobs(seed_count: int, step_count: int) -> list[RunJob]:
    return _build_jobs(PAPER_CONDITIONS, (11, 15), seed_count, step_count)


def build_ablation_jobs(seed_count: int, step_count: int) -> list[RunJob]:
    return _build_jobs(ABLATION_CONDITIONS, (31,), seed_count, step_count)


def _build_jobs(conditions: dict[str, Json], sizes: tuple[int, ...], seed_count: int, step_count: int) -> list[RunJob]:
    """Ordered by seed, so that an interrupted study has the same seeds for every condition."""
    evaluation_steps = tuple(np.unique(np.geomspace(min(50, step_count), step_count, 50).round().astype(int)).tolist())
    return [
        RunJob(
            (f"{size}x{size}", condition),
            build_manifest(MazeSettings.from_values(**settings, size=size, seed=seed), step_budget=step_count),
            evaluation_steps,
        )
        for seed in range(FIRST_SEED, FIRST_SEED + seed_count)
        for size in sizes
        for condition, settings in conditions.items()
    ]


def is_solved(result: Json) -> bool:
    return bool(result["reached_goal"]) and len(result["route"]) <= MAX_SOLVED_ROUTE_RATIO * result["shortest_route"]


def analyze_results(jobs: list[RunJob], directory: Path) -> StudyReport:
    groups: dict[tuple[str, ...], list[tuple[list[Json], np.ndarray | None]]] = defaultdict(list)
    for job in jobs:
        if results := job.load_results(directory):
            returns = read_curves(directory / job.id / "metrics.csv").get("episode/return")
            groups[job.group_key].append((results, returns.get_points() if returns else None))
    charts: dict[str, Chart] = {}
    rows, step_budget = [], jobs[0].evaluation_steps[-1]
    for (size, condition), runs in groups.items():
        chart = charts.setdefault(size, Chart(f"{size} mazes", "steps", "episode return", []))
        if curves := [points for _, points in runs if points is not None]:
            chart.bands.append(compute_band(condition, curves, STEP, CURVE_BIN_COUNT, ends=[step_budget] * len(curves)))
        rows.append([size, condition, *_format_metrics([results for results, _ in runs], curves)])
    caption = (
        f"A new maze for each seed, {step_budget:,} steps a run. Bands are 95% intervals; steps are medians. "
        f"Solved: a greedy route within {MAX_SOLVED_ROUTE_RATIO} x shortest."
    )
    columns = ["Maze", "Agent", "First goal", "First solved", "Solved at end", "Mean return", "Generator"]
    return StudyReport(caption, list(charts.values()), columns, rows)


def _format_metrics(runs: list[list[Json]], curves: list[np.ndarray]) -> list[str]:
    final_results = [results[-1] for results in runs]
    budget = final_results[0]["steps"]

    def format_median_step(values: list[int | None]) -> str:
        median_step = median(value or np.inf for value in values)
        return f"{median_step:,.0f}" if median_step <= budget else f"> {budget:,}"

    accuracies = [result["generator_accuracy"] for result in final_results if result["generator_accuracy"] is not None]
    return [
        format_median_step([result["first_goal_step"] for result in final_results]),
        format_median_step(
            [next((result["steps"] for result in results if is_solved(result)), None) for results in runs]
        ),
        f"{sum(map(is_solved, final_results))} of {len(final_results)}",
        f"{average_curves(curves):.2f}" if curves else "",
        f"{mean(accuracies):.2%}" if accuracies else "",
    ]
