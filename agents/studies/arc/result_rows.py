"""The rows of arc.csv: one for each task, agent and seed."""

import csv
import io
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple, get_args

import numpy as np

from agents.dreamer.settings import AGENT_TITLES, AgentName
from agents.studies.arc.jobs import ComputeBudget
from engine.arc.actions import ACTION_SETS, Action
from engine.arc.cli_choices import BASELINES
from engine.arc.library import TUNING_TASKS, list_tasks
from engine.key_map import KeyMap
from engine.runs.learner import Json
from engine.tables.output.export import escape_formula

# The agents with a world model, and the baseline agent that they are compared with.
WORLD_MODEL_AGENTS: tuple[AgentName, ...] = "dreamer", "dreamer-invariant"
MODEL_FREE_AGENT: AgentName = "actor-critic"
PER_CELL_BASELINE, MULTITASK_PREFIX = "per-cell", "shared-"
METHOD_TITLES = (
    AGENT_TITLES | {MULTITASK_PREFIX + name: f"{title}, shared" for name, title in AGENT_TITLES.items()} | BASELINES
)
# With ready-made actions, the return of an exact match before action costs.
MAX_EPISODE_RETURN = 4.0

_ACTIONS_BY_NAME = {action.name: action for action in ACTION_SETS["large"]}

_COLUMN_KEYS = KeyMap(is_tuning_task="practice")


class ResultRow(NamedTuple):
    task: str
    agent: str
    seed: int
    # Whether each test output was matched by either attempt. None if the task does not include them.
    solved: bool | None
    steps: int
    seconds: float
    demonstrations_solved: bool
    solved_at_step: int | None
    solved_at_seconds: float | None
    # Relative to the plain actor-critic with the same seed.
    advantage_steps: float | None
    advantage_time: float | None
    is_tuning_task: bool
    budget: str
    # The best action sequence or rule found, whether or not it solves the task.
    actions: str
    # The agents' action set.
    action_set: str
    # The same as `solved` for a method that makes one attempt.
    first_attempt_solved: bool | None

    @property
    def is_success(self) -> bool:
        """`solved`, or `demonstrations_solved` for a task without test outputs."""
        return self.demonstrations_solved if self.solved is None else self.solved

    @property
    def is_first_attempt_success(self) -> bool:
        return self.is_success if self.first_attempt_solved is None else self.first_attempt_solved

    @property
    def uses_cells(self) -> bool:
        """Whether `actions` has sentences that describe a rule, and not names of ready-made actions."""
        return self.action_set == "cells" and self.agent in (*AGENT_TITLES, PER_CELL_BASELINE)

    @property
    def action_sequence(self) -> list[Action]:
        return [_ACTIONS_BY_NAME[name] for name in self.actions.split("; ") if name in _ACTIONS_BY_NAME]


def build_result_row(
    result: Json,
    agent: str,
    seed: int,
    budget: ComputeBudget,
    baseline_result: Json | None = None,
    action_set: str = "large",
) -> ResultRow:
    """`baseline_result` is the model-free agent's result, from which the advantages are computed."""
    step, seconds = result.get("solved_at") or (None, None)
    advantages = [
        compute_advantage(result, baseline_result, axis, budget) if baseline_result else None for axis in range(2)
    ]
    return ResultRow(
        result["task"], agent, seed, result["test_correct"], result["steps"], round(result["seconds"], 2),
        result["demonstrations_solved"], step and int(step), seconds and round(seconds, 3),
        advantages[0], advantages[1], result["task"] in _get_tuning_task_ids(action_set), str(budget),
        "; ".join(result["solution"]), action_set, result.get("first_attempt_correct", result["test_correct"]),
    )  # fmt: skip


def compute_advantage(result: Json, baseline_result: Json, axis: int, budget: ComputeBudget) -> float:
    """Return the mean difference between two agents' best scores so far, over steps (`axis` 0) or seconds (1).

    With ready-made actions, the mean covers the range that both agents reached, or would have without stopping early.
    With cells, where most runs end well before the budget, it extends until both have ended, or one's budget has.
    """
    if not (result["steps"] and baseline_result["steps"]):
        # The inputs already equal the outputs, so neither agent trained.
        return 0.0
    axis_key, results = ("steps", "seconds")[axis], (result, baseline_result)
    if result.get("action_set") == "cells":
        truncated_extents = [run_result[axis_key] for run_result in results if not run_result["finished"]]
        span = min(truncated_extents, default=max(run_result[axis_key] for run_result in results))
        max_score = result["demonstrations"]
    else:
        span = min(run_result[axis_key] / budget.compute_used_fraction(run_result) for run_result in results)
        max_score = MAX_EPISODE_RETURN

    def compute_mean_score(run_result: Json) -> float:
        improvements = np.reshape(run_result["rises"], (-1, 3))
        return np.diff(improvements[:, 2], prepend=0) @ (1 - improvements[:, axis] / span).clip(0) / max_score

    return round(float(compute_mean_score(result) - compute_mean_score(baseline_result)), 4) + 0.0


def format_rows_as_csv(rows: Iterable[ResultRow]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_COLUMN_KEYS.to_stored(dict.fromkeys(ResultRow._fields)))
    for row in rows:
        # A leading apostrophe is doubled, so that the parser can always remove one.
        row = row._replace(task="'" + row.task if row.task.startswith("'") else str(escape_formula(row.task)))
        writer.writerow(int(cell) if isinstance(cell, bool) else cell for cell in row)
    return text.getvalue()


def parse_rows_from_csv(text: str) -> list[ResultRow]:
    column_types = {
        name: (get_args(annotation) or [annotation])[0] for name, annotation in ResultRow.__annotations__.items()
    }

    def parse_cell(name: str, cell: str) -> Any:
        if column_types[name] is str:
            return cell.removeprefix("'")
        return column_types[name](float(cell)) if cell else None

    # A file of the first release lacks the last two columns.
    records = (
        {"action_set": "large", "first_attempt_solved": record["solved"]} | _COLUMN_KEYS.from_stored(record)
        for record in csv.DictReader(io.StringIO(text))
    )
    return [ResultRow(**{name: parse_cell(name, record[name]) for name in column_types}) for record in records]


@cache
def _get_tuning_task_ids(action_set: str) -> frozenset[str]:
    """The features of cells were designed on all of ARC-AGI-1's training tasks."""
    if action_set == "cells":
        return frozenset(task.id for task in list_tasks())
    return frozenset(" ".join(TUNING_TASKS.values()).split())
