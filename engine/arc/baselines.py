"""Runs a search baseline on a task, and reports it with the same keys as an agent's result."""

from time import thread_time

from engine.arc.cli_choices import ActionSetName
from engine.arc.results import evaluate_actions
from engine.arc.search import search_breadth_first, search_randomly
from engine.arc.supervised_fit import fit_rules
from engine.arc.tasks import Task
from engine.errors import InputError
from engine.runs.learner import Json


def run_baseline(
    task: Task, method: str, budget: int, action_set: ActionSetName, max_length: int, seed: int = 0
) -> Json:
    """`method` is a key of `BASELINES`. The result's `seconds` are CPU time. The per-cell fit has no options."""
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, not {seed}.")
    if method == "per-cell":
        start_time = thread_time()
        return fit_rules(task) | {"baseline": method, "seconds": round(thread_time() - start_time, 3)}
    for step_budget in (1, budget):
        # The first pass only loads the compiled code.
        start_time = thread_time()
        if method == "random":
            result = search_randomly(task.demonstrations, step_budget, seed, action_set, max_length)
        else:
            result = search_breadth_first(task.demonstrations, step_budget, action_set, max_length)
    metrics = {"baseline": method, "steps": result.step_count, "seconds": round(thread_time() - start_time, 3)}
    return metrics | evaluate_actions(task, result.actions or (), action_set, task.validate_predictions)
