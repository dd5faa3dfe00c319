import numpy as np
import pytest

from engine.arc.actions import ACTION_SETS
from engine.arc.baselines import run_baseline
from engine.arc.search import search_breadth_first
from engine.arc.trace import trace_actions
from tests.arc_factories import create_task, rotate_180


@pytest.mark.parametrize("method", ["breadth-first", "random"])
def test_baseline_solves_two_step_task(method):
    result = run_baseline(create_task(rotate_180), method, 10**6, "small", 2)
    assert (result["baseline"], result["test_correct"], len(result["solution"])) == (method, True, 2)


@pytest.mark.parametrize("method", ["breadth-first", "random"])
def test_baseline_stops_at_step_budget(method):
    result = run_baseline(create_task(lambda grid: grid * 2 + 1), method, 20_000, "large", 4)
    assert (result["demonstrations_solved"], result["solution"]) == (False, [])
    assert 20_000 <= result["steps"] < 60_000


def test_final_action_pruning_loses_no_solution():
    actions, rng = ACTION_SETS["large"], np.random.default_rng(0)
    # Every action whose operation is not Color, and a sample of the Color actions.
    for final_action in [action for index, action in enumerate(actions) if action.operation > 9 or index % 20 == 0]:
        sequence = [actions[rng.integers(len(actions))], final_action]
        task = create_task(
            lambda grid, sequence=sequence: trace_actions(grid.astype(np.int8), sequence)[-1].grid, pairs=2
        )
        solution = search_breadth_first(task.demonstrations, max_depth=2).actions
        assert all(
            np.array_equal(trace_actions(grid, solution)[-1].grid, output) for grid, output in task.demonstrations
        )
