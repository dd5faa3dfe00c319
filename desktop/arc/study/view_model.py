"""A study's results, indexed and formatted for the pages. It is built in the background."""

from collections import defaultdict
from collections.abc import Iterable

from agents.dreamer.settings import AGENT_TITLES
from agents.dreamer.solved_tasks import hash_demonstrations
from agents.studies.arc.agent_comparison import build_comparison_reports, count_operation_families
from agents.studies.arc.result_rows import (
    METHOD_TITLES,
    MULTITASK_PREFIX,
    PER_CELL_BASELINE,
    WORLD_MODEL_AGENTS,
    ResultRow,
)
from agents.studies.arc.results import ArcStudyResults
from desktop.arc.gallery.task_collections import TaskEntry
from desktop.arc.study.prior_display import format_profile

SHORT_AGENT_TITLES = {
    "dreamer": "Dreamer", "dreamer-invariant": "Invariant", "actor-critic": "Actor-critic",
    "per-cell": "Per-cell", "breadth-first": "Search", "random": "Random",
}  # fmt: skip
SYMBOL_LEGEND_TEXT = (
    "✓ solved, after that much processor time. ≈ fits the demonstrations and fails the test. – neither."
)


def format_result_cell(row: ResultRow | None) -> str:
    if row is None:
        return ""
    if row.is_success:
        return "✓" if row.solved_at_seconds is None else f"✓ {row.solved_at_seconds:.2f} s"
    return "≈" if row.demonstrations_solved else "–"


class ResultsViewModel:
    def __init__(self, results: ArcStudyResults) -> None:
        self.tasks, self.task_maps, self.validation_reports = (
            results.tasks,
            results.clustering.embeddings,
            results.clustering.validation_reports,
        )
        self.comparison_reports = build_comparison_reports(results.rows)
        self.prior_profiles, self.prior_reports = results.priors.profiles, results.priors.reports
        self.action_set = results.rows[0].action_set if results.rows else ""
        # By task and then agent, for seed 0.
        self.rows_by_task: dict[str, dict[str, ResultRow]] = defaultdict(dict)
        for row in results.rows:
            if row.seed == 0:
                self.rows_by_task[row.task][row.agent] = row
        self.task_entries = {
            task_id: TaskEntry(task, hash_demonstrations(task), None, frozenset())
            for task_id, task in self.tasks.items()
        }
        omitted_column = "Shared" if self.action_set == "cells" else SHORT_AGENT_TITLES[PER_CELL_BASELINE]
        self.column_tooltips = {title: text for title, text in COLUMN_TOOLTIPS.items() if title != omitted_column}
        self.table_rows = [self._build_table_row(task_id) for task_id in self.rows_by_task]

    def get_row(self, task_id: str, agent: str) -> ResultRow | None:
        return self.rows_by_task.get(task_id, {}).get(agent)

    def get_solved_fingerprints(self, agent: str) -> set[int]:
        """Return the fingerprints of the tasks that `agent` solved."""
        return {
            self.task_entries[task_id].fingerprint
            for task_id, rows in self.rows_by_task.items()
            if agent in rows and rows[agent].is_success
        }

    def format_task_details(self, task_id: str, agent: str) -> str:
        profile = self.prior_profiles.get(task_id)
        return self._format_task_result(task_id, agent) + (f"\n{format_profile(profile)}" if profile else "")

    def _format_task_result(self, task_id: str, agent: str) -> str:
        if not (row := self.get_row(task_id, agent)):
            return f"{METHOD_TITLES[agent]} has not trained on it yet."
        if row.uses_cells:
            actions = row.actions.replace(".; ", ". ").removesuffix(".")
        else:
            actions = " → ".join(action.name for action in row.action_sequence)
        if row.is_success or row.demonstrations_solved:
            outcome = "solved it" if row.is_success else "fitted the demonstrations, and not the test"
            outcome += " at the second attempt" * (row.is_success and not row.is_first_attempt_success)
            return f"{METHOD_TITLES[agent]} {outcome}: {actions or 'its inputs are its outputs'}."
        return f"{METHOD_TITLES[agent]} did not solve it. " + (
            f"Its best attempt: {actions}." if actions else "No action improved the grids."
        )

    def find_solving_agent(self, task_id: str) -> str:
        """Return the first agent that solved `task_id`, or the default agent if none did."""
        return next(
            (agent for agent in METHOD_TITLES if (row := self.get_row(task_id, agent)) and row.is_success),
            WORLD_MODEL_AGENTS[0],
        )

    def summarize_operations(self, task_ids: Iterable[str]) -> str:
        """Summarize the operations in the agents' solutions of `task_ids` or, without any, in their best attempts."""
        rows = [row for task_id in task_ids for agent in AGENT_TITLES if (row := self.get_row(task_id, agent))]
        solutions = [row for row in rows if row.is_success]
        solved_count = len({row.task for row in solutions})
        if self.action_set == "cells":
            return f"{solved_count or 'None'} solved by an agent."
        family_counts = count_operation_families(solutions or [row for row in rows if row.action_sequence])
        family_text = ", ".join(f"{family} ({count})" for family, count in family_counts.items()) or "no operation"
        return (
            f"{solved_count} solved by an agent, using {family_text}."
            if solved_count
            else f"None solved. Best attempts use {family_text}."
        )

    def _build_table_row(self, task_id: str) -> list[str]:
        rows, dreamer_row = self.rows_by_task[task_id], self.get_row(task_id, WORLD_MODEL_AGENTS[0])
        advantages = (dreamer_row.advantage_steps, dreamer_row.advantage_time) if dreamer_row else (None, None)
        multitask_successes = [row.is_success for agent, row in rows.items() if agent.startswith(MULTITASK_PREFIX)]
        cells = [
            task_id,
            *(format_result_cell(rows.get(agent)) for agent in SHORT_AGENT_TITLES),
            f"✓ {sum(multitask_successes)} of {len(multitask_successes)}"
            if any(multitask_successes)
            else "–" * bool(multitask_successes),
            *("" if advantage is None else f"{advantage:+z.2f}" for advantage in advantages),
        ]
        return [cell for title, cell in zip(COLUMN_TOOLTIPS, cells, strict=True) if title in self.column_tooltips]


COLUMN_TOOLTIPS = {
    "Task": "Click a heading, or press left or right, to sort",
    **{short_title: METHOD_TITLES[agent] for agent, short_title in SHORT_AGENT_TITLES.items()},
    "Shared": "How many of the models trained on all tasks together solved it",
    "Adv. steps": "DreamerV3's advantage over the plain actor-critic at equal steps, from −1 to 1",
    "Adv. time": "DreamerV3's advantage over the plain actor-critic at equal processor time, from −1 to 1",
}
