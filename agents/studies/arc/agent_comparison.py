"""Aggregates the result rows of the agent comparison into reports."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import comb
from statistics import NormalDist, mean, median, stdev

import numpy as np

from agents.studies.arc.result_rows import (
    METHOD_TITLES,
    MODEL_FREE_AGENT,
    MULTITASK_PREFIX,
    WORLD_MODEL_AGENTS,
    ResultRow,
)
from agents.studies.report import StudyReport
from engine.runs.comparison import Band, Chart
from engine.runs.statistics import CONFIDENCE_LEVEL

CONFIDENCE_Z_SCORE = NormalDist().inv_cdf((1 + CONFIDENCE_LEVEL) / 2)
# An advantage smaller than this counts as a tie.
ADVANTAGE_TIE_THRESHOLD = 0.01
CHART_POINT_COUNT = 120


def compute_wilson_interval(success_count: int, trial_count: int) -> tuple[float, float]:
    z_squared = CONFIDENCE_Z_SCORE**2
    center = success_count + z_squared / 2
    margin = CONFIDENCE_Z_SCORE * (success_count * (trial_count - success_count) / trial_count + z_squared / 4) ** 0.5
    return max(0, center - margin) / (trial_count + z_squared), min(1, (center + margin) / (trial_count + z_squared))


def compute_sign_test_p_value(win_count: int, loss_count: int) -> float:
    """Return the two-sided p-value."""
    trial_count = win_count + loss_count
    return min(1.0, 2 * sum(comb(trial_count, k) for k in range(min(win_count, loss_count) + 1)) / (1 << trial_count))


def group_by_agent(rows: Iterable[ResultRow], seed: int = 0) -> dict[str, list[ResultRow]]:
    groups: dict[str, list[ResultRow]] = {agent: [] for agent in METHOD_TITLES}
    for row in rows:
        if row.seed == seed:
            groups[row.agent].append(row)
    return {agent: group for agent, group in groups.items() if group}


def build_comparison_reports(rows: Sequence[ResultRow]) -> dict[str, StudyReport]:
    if not rows:
        return {}
    reports = {
        "Accuracy": build_accuracy_report(rows),
        "On the same tasks": build_paired_report(rows),
        "The world model's advantage": build_advantage_report(rows),
    }
    return {title: report for title, report in reports.items() if report.rows}


def build_accuracy_report(rows: Sequence[ResultRow]) -> StudyReport:
    groups, uses_cells = group_by_agent(rows), rows[0].action_set == "cells"
    tuning_flags = {row.is_tuning_task for row in rows}
    has_tuning_tasks = tuning_flags == {False, True}
    rows_by_seed = [group_by_agent(rows, seed) for seed in sorted({row.seed for row in rows})]
    table = []
    for agent, group in groups.items():
        solved_rows = [row for row in group if row.is_success and row.solved_at_step is not None]
        table.append(
            [
                METHOD_TITLES[agent],
                *_format_accuracy(group),
                *[str(sum(row.is_first_attempt_success for row in group))] * uses_cells,
                *(_format_accuracy([row for row in group if not row.is_tuning_task]) if has_tuning_tasks else ()),
                str(sum(row.demonstrations_solved for row in group)),
                f"{median(row.solved_at_step or 0 for row in solved_rows):,.0f}" if solved_rows else "",
                f"{median(row.solved_at_seconds or 0 for row in solved_rows):.2f}" if solved_rows else "",
                _format_seed_counts([seed_rows[agent] for seed_rows in rows_by_seed if agent in seed_rows]),
            ]
        )
    columns = ["Agent", "Solved", "95% interval", *["First attempt"] * uses_cells]
    columns += [*["Without practice", "Its interval"] * has_tuning_tasks, "Fitted", "Steps", "Seconds", "By seed"]
    caption = (
        f"The {rows[0].action_set} action set, seed 0, with {rows[0].budget} per task. Solved: every test output exact "
        f"in {'two attempts' if uses_cells else 'one attempt'}. Fitted: every demonstration correct. Steps and seconds "
        "are medians until solved. By seed: on the tasks that an agent solved."
    )
    if uses_cells and {"breadth-first", "random"} & groups.keys():
        caption += " The two searches use the large set, and make one attempt."
    if tuning_flags == {True}:
        caption += " The agents were developed on all these tasks."
    if len({frozenset(row.task for row in group) for group in groups.values()}) > 1:
        caption += " The methods have finished different tasks, so compare them by the charts or the next table."
    if any(row.solved is None for row in rows):
        caption += " A task without test outputs counts as solved if it is fitted."
    return StudyReport(
        caption, [_build_solved_chart(groups, axis) for axis in ("seconds", "steps") if groups], columns, table
    )


def build_paired_report(rows: Sequence[ResultRow]) -> StudyReport:
    """Compare the first method with each of the others, on the tasks that both have finished."""
    successes = {agent: {row.task: row.is_success for row in group} for agent, group in group_by_agent(rows).items()}
    first_agent, table = next(iter(successes), WORLD_MODEL_AGENTS[0]), []
    first_successes = successes.pop(first_agent, {})
    for agent, other_successes in successes.items():
        common_tasks = first_successes.keys() & other_successes.keys()
        if outcomes := Counter((other_successes[task], first_successes[task]) for task in common_tasks):
            both, win_count, loss_count = outcomes[True, True], outcomes[True, False], outcomes[False, True]
            counts = len(common_tasks), both + win_count, both + loss_count, win_count, loss_count
            p_value = compute_sign_test_p_value(win_count, loss_count)
            table.append([METHOD_TITLES[agent], *map(str, counts), f"{p_value:.2g}"])
    title = METHOD_TITLES[first_agent]
    caption = f"Each method against {title}, on the tasks that both have finished with seed 0. p is the sign test's."
    return StudyReport(caption, [], ["Method", "Tasks", "Solved", title, "Only it", f"Only {title}", "p"], table)


def build_advantage_report(rows: Sequence[ResultRow]) -> StudyReport:
    groups = group_by_agent(rows)
    solved_tasks = {row.task for row in rows if row.is_success and row.agent in (*WORLD_MODEL_AGENTS, MODEL_FREE_AGENT)}
    table = []
    for agent in WORLD_MODEL_AGENTS:
        paired_rows = [row for row in groups.get(agent, []) if row.advantage_steps is not None]
        subsets = {"All": paired_rows, "Solved by an agent": [row for row in paired_rows if row.task in solved_tasks]}
        if {row.is_tuning_task for row in paired_rows} == {False, True}:
            subsets |= {
                f"{name}, not practice": [row for row in subset if not row.is_tuning_task]
                for name, subset in subsets.items()
            }
        for name, subset in subsets.items():
            if subset:
                advantages = [row.advantage_steps or 0 for row in subset], [row.advantage_time or 0 for row in subset]
                table.append(
                    [
                        METHOD_TITLES[agent],
                        f"{name} ({len(subset)})",
                        *_format_advantage(advantages[0]),
                        *_format_advantage(advantages[1]),
                    ]
                )
    score = (
        "until both have stopped, where the score is the fraction of demonstrations solved"
        if rows[0].action_set == "cells"
        else "over the budget, where a solution scores about 1 and a partial match under 0.25"
    )
    caption = (
        f"The world model's advantage: its best score so far minus the plain actor-critic's, averaged {score}. Means "
        f"with 95% intervals, and tasks on which it is ahead or behind by over {ADVANTAGE_TIE_THRESHOLD}."
    )
    columns = ["Agent", "Tasks", "At equal steps", "Ahead / behind", "At equal time", "Ahead / behind in time"]
    return StudyReport(caption, [], columns, table)


def count_operation_families(rows: Iterable[ResultRow]) -> dict[str, int]:
    """Count, for each operation family, the tasks whose shortest sequence in `rows` uses it. Sorted descending."""
    sequences = defaultdict(list)
    for row in rows:
        sequences[row.task].append(row.action_sequence)
    families_by_task = (
        dict.fromkeys(action.family for action in min(candidates, key=len)) for candidates in sequences.values()
    )
    return dict(
        Counter(family for families in families_by_task for family in families if family != "Submit").most_common()
    )


def _format_accuracy(rows: Sequence[ResultRow]) -> list[str]:
    success_count = sum(row.is_success for row in rows)
    if not rows:
        return ["", ""]
    return [
        f"{success_count} of {len(rows)}",
        "{:.1%} to {:.1%}".format(*compute_wilson_interval(success_count, len(rows))),
    ]


def _format_seed_counts(rows_by_seed: list[list[ResultRow]]) -> str:
    common_tasks = set.intersection(*({row.task for row in rows} for rows in rows_by_seed))
    counts = [str(sum(row.is_success for row in rows if row.task in common_tasks)) for rows in rows_by_seed]
    return f"{', '.join(counts)} of {len(common_tasks)}" if len(rows_by_seed) > 1 else ""


def _format_advantage(values: list[float]) -> list[str]:
    margin = f" ± {CONFIDENCE_Z_SCORE * stdev(values) / len(values) ** 0.5:.3f}" if len(values) > 1 else ""
    ahead_count = sum(value > ADVANTAGE_TIE_THRESHOLD for value in values)
    behind_count = sum(value < -ADVANTAGE_TIE_THRESHOLD for value in values)
    return [f"{mean(values):+.3f}{margin}", f"{ahead_count} / {behind_count}"]


def _build_solved_chart(groups: dict[str, list[ResultRow]], axis: str) -> Chart:
    """Count only the tasks that every method has finished. The x axis ends at the first method's maximum of `axis`."""
    field_name = "solved_at_step" if axis == "steps" else "solved_at_seconds"
    x = np.linspace(0, 1, CHART_POINT_COUNT) ** 2 * max(getattr(row, axis) for row in next(iter(groups.values())))
    common_tasks = set.intersection(*({row.task for row in group} for group in groups.values()))
    bands = []
    for agent, group in groups.items():
        if not agent.startswith(MULTITASK_PREFIX):
            solve_times = sorted(
                getattr(row, field_name) or 0
                for row in group
                if row.task in common_tasks and row.is_success and row.demonstrations_solved
            )
            solved_counts = np.searchsorted(solve_times, x, "right").astype(float).tolist()
            bands.append(Band(METHOD_TITLES[agent], 1, x.tolist(), solved_counts, solved_counts, solved_counts))
    x_label = "processor seconds" if axis == "seconds" else "simulator steps"
    return Chart("", x_label, f"fitted and solved, of {len(common_tasks)}", bands)
