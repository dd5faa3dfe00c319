"""Evaluates an action sequence from an agent or a baseline on a task."""

from collections.abc import Callable, Sequence
from itertools import islice, product

import numpy as np

from engine.arc.actions import Action
from engine.arc.cli_choices import ActionSetName, AgentActionSetName
from engine.arc.tasks import Grid, Task
from engine.runs.learner import Json
lazy from engine.arc.trace import trace_actions

# Enough for every choice between two attempts on ten test inputs.
MAX_ATTEMPT_CHOICES = 1024

# Returns whether the predictions equal the test outputs, or None if those are unknown.
type PredictionValidator = Callable[[Sequence[Grid]], bool | None]


def evaluate_actions(
    task: Task, actions: Sequence[Action], action_set: ActionSetName, validator: PredictionValidator
) -> Json:
    correct_count = sum(
        np.array_equal(trace_actions(grid, actions)[-1].grid, output) for grid, output in task.demonstrations
    )
    predictions = [trace_actions(grid, actions)[-1].grid for grid in task.test_inputs]
    return summarize_attempts(task, action_set, correct_count, [a.name for a in actions], [predictions], validator)


def summarize_attempts(
    task: Task,
    action_set: AgentActionSetName,
    correct_count: int,
    solution: Sequence[str],
    attempts: Sequence[Sequence[Grid]],
    validator: PredictionValidator,
) -> Json:
    """`attempts` has one or two predictions for each test input. `correct_count` counts the demonstrations solved."""
    # As in the ARC Prize, each test input may be answered by either attempt.
    correctness = [validator(choice) for choice in islice(product(*zip(*attempts, strict=True)), MAX_ATTEMPT_CHOICES)]
    return {
        "task": task.id,
        "action_set": action_set,
        "demonstrations": len(task.demonstrations),
        "demonstrations_right": correct_count,
        "demonstrations_solved": correct_count == len(task.demonstrations),
        "solution": list(solution),
        "predictions": [grid.tolist() for grid in attempts[0]],
        "second_predictions": [grid.tolist() for grid in attempts[-1]],
        "first_attempt_correct": correctness[0],
        "test_correct": any(correctness) or validator(attempts[-1]),
    }


def format_result_lines(result: Json) -> list[str]:
    """Format a result of `evaluate_actions` for the terminal."""
    is_solved, is_correct = result["demonstrations_solved"], result["test_correct"]
    actions = "; ".join(step.removesuffix(".") for step in result["solution"])
    lines = [
        f"Solved:        {result['demonstrations_right']} of {result['demonstrations']} demonstrations",
        f"Actions:       {actions or 'none'} ({result['action_set']} set)",
    ]
    for position, grid in enumerate(result["predictions"], 1):
        lines.append(f"{'Prediction' if is_solved else 'Guess'} for test input {position}:")
        lines += ["  " + " ".join(map(str, row)) for row in grid]
    if result.get("used_test_hint"):
        lines.append("Hints:         a hint on a test input was used")
    is_second = is_correct and result.get("first_attempt_correct") is False
    outcome = "right at the second attempt" if is_second else "right" if is_correct else "wrong"
    return lines + ([] if is_correct is None else [f"Test outputs:  {outcome}"])
