"""On the `cells` action set, the agents learn from rewards alone, and follow the user's hints."""

import shutil
from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest
from scipy import ndimage

from agents.catalogue import build_learner
from agents.dreamer.hints import Hint, HintEdit
from agents.dreamer.manifests import build_manifest
from agents.dreamer.settings import ArcSettings
from agents.run_lifecycle import resume_run, start_run
from engine.arc.cli_choices import PRIOR_DESCRIPTIONS
from engine.arc.tasks import Pair, Task
from engine.errors import InputError
from engine.runs.learner import StepInterruptedError
from engine.runs.run_directory import RunDirectory
from tests.arc_factories import create_task, replay_arcle_steps
from tests.maze_factories import ROOT, hash_learner_state

LOCAL_ONLY = {f"{name}_prior": name == "local" for name in PRIOR_DESCRIPTIONS}


def recolor_below_blue(grid):
    return np.where(np.pad(grid, ((1, 0), (0, 0)))[:-1] == 1, 7, grid)


def fill_from_red(grid):
    return np.where(ndimage.binary_propagation(grid == 2, mask=grid != 5), 2, grid)


TASK = create_task(recolor_below_blue, shape=(4, 5))


def create_cell_manifest(task, **settings):
    return build_manifest(ArcSettings.from_values(**LOCAL_ONLY | {"search_states": 2} | settings), task)


def train_to_end(learner, max_round_count=200):
    while not learner.finished and learner.round_count < max_round_count:
        learner.step()
    return learner.compute_result()


def create_learner(task, *hints, **settings):
    learner = build_learner(create_cell_manifest(task, **settings))
    for hint in hints:
        learner.apply_edit(HintEdit(hint).to_json())
    return learner


@pytest.fixture(scope="module")
def trained_learner():
    train_to_end(learner := create_learner(TASK))
    return learner


@pytest.mark.parametrize("agent", ["dreamer-invariant", "actor-critic"])
def test_agent_learns_selection_that_solves_test_input(agent):
    assert train_to_end(create_learner(TASK, agent=agent))["first_attempt_correct"]


def test_solution_replays_as_arcle_steps(trained_learner):
    (steps,) = trained_learner.compute_result()["arcle_steps"]
    assert np.array_equal(replay_arcle_steps(TASK, steps), TASK.test_outputs[0])


def test_frozen_world_model_learns_nothing(trained_learner):
    result = train_to_end(create_learner(TASK, train_world_model=False), 3 * trained_learner.round_count)
    assert result["demonstrations_right"] == 0


def test_test_outputs_change_nothing(trained_learner):
    learner = create_learner(replace(TASK, test_outputs=(TASK.test_outputs[0] * 0,)))
    assert train_to_end(learner)["test_correct"] is False
    assert hash_learner_state(learner) == hash_learner_state(trained_learner)


def test_world_model_dreams_test_output(trained_learner):
    learner = create_learner(TASK)
    learner.set_state(trained_learner.get_state())
    for _ in range(12):
        learner.step()
    dream = learner.create_snapshot().imagined_rollouts[-1].steps[-1]
    assert np.array_equal(dream.imagined_grid, TASK.test_outputs[0])
    assert dream.imagined_reward == pytest.approx((TASK.test_outputs[0] != TASK.test_inputs[0]).sum(), rel=0.5)


def test_explanation_names_source_and_condition(trained_learner):
    row, column = np.argwhere(TASK.test_outputs[0] == 7)[0]
    decision = trained_learner.create_snapshot().cells.attempts[0].explain_cell(3, row, column)
    assert (decision.source, decision.conditions) == ("orange", ("the adjacent color above is blue",))
    assert decision.priors == ("local",)


def test_policy_takes_more_steps_on_longer_test_input():
    def create_pair(length, seed):
        grid = 5 * (np.random.default_rng(seed).random((3, length)) < 0.5)
        grid[1], grid[1, seed % 2], grid[:, -2] = 0, 2, 5
        return Pair(grid.astype(np.int8), fill_from_red(grid).astype(np.int8))

    *demonstrations, test = map(create_pair, (7, 8, 9, 20), range(4), strict=True)
    learner = create_learner(Task("fill", tuple(demonstrations), (test.input,), (test.output,)), agent="actor-critic")
    assert train_to_end(learner)["test_correct"]


def test_resumed_run_continues_as_uninterrupted_run(trained_learner, tmp_path):
    runner = start_run(create_cell_manifest(TASK), tmp_path)
    runner.run(trained_learner.step_count // 2)
    train_to_end(learner := resume_run(runner.run_directory).learner)
    assert hash_learner_state(learner) == hash_learner_state(trained_learner)


def test_interrupted_search_ends_as_uninterrupted_search(trained_learner):
    learner, interruptions = create_learner(TASK), cycle([False] * 6 + [True])

    def check_interrupt():
        if next(interruptions):
            raise StepInterruptedError

    learner.check_interrupt, interruption_count = check_interrupt, 0
    while not learner.finished:
        try:
            learner.step()
        except StepInterruptedError:
            interruption_count += 1
    assert interruption_count > 1
    assert hash_learner_state(learner) == hash_learner_state(trained_learner)


@pytest.mark.parametrize("train_guesses", [True, False])
def test_units_that_do_not_fit_are_trained_only_as_guesses(train_guesses):
    result = train_to_end(create_learner(TASK, local_prior=False, train_guesses=train_guesses), 1)
    assert result["updates"] == train_guesses


def test_wrong_cell_hint_changes_prediction_and_is_reported(trained_learner):
    prediction = np.array(trained_learner.compute_result()["predictions"][0], np.int8)
    cell = tuple(np.argwhere(prediction == 7)[0].tolist())
    result = train_to_end(create_learner(TASK, Hint("wrong_cell", 3, (prediction,), cell), agent="actor-critic"))
    assert np.array(result["predictions"][0])[cell] != 7
    assert (result["used_test_hint"], trained_learner.compute_result()["used_test_hint"]) == (True, False)


def test_switching_off_needed_prior_loses_solution_until_undone():
    learner = create_learner(TASK, hint := Hint("prior", prior="local"), agent="actor-critic")
    assert not train_to_end(learner)["test_correct"]
    learner.apply_edit(HintEdit(hint).to_inverse().to_json())
    assert train_to_end(learner)["test_correct"]


def test_subgoal_leads_to_solution_through_temporary_color():
    def mark_below_blue(grid, distance, color):
        return np.where(np.roll(grid, distance, 0) == 1, color, grid).astype(np.int8)

    inputs = np.zeros((4, 14, 8), np.int8)
    inputs[:, :3] = np.random.default_rng(0).random((4, 3, 8)) < 0.3
    *demonstrations, test = (Pair(grid, mark_below_blue(grid, 6, 8)) for grid in inputs)
    task = Task("far", tuple(demonstrations), (test.input,), (test.output,))
    subgoal = Hint("subgoal", 0, (mark_below_blue(inputs[0], 3, 4),))
    learner = create_learner(task, subgoal, agent="actor-critic", search_states=4)
    assert train_to_end(learner)["test_correct"]
    assert np.array_equal(learner.create_snapshot().best_solution.demonstration_traces[0][1].grid, subgoal.grids[0])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"kind": "subgoal", "index": 3, "grids": [[[0]]]}, "from 0 to 2"),
        ({"kind": "subgoal", "index": 0, "grids": [[[0]]]}, "4x5"),
        ({"kind": "wrong_cell", "index": 3, "grids": [[[0]]], "cell": [1, 0]}, "outside"),
        ({"kind": "prior", "prior": "local", "remove": True}, "no such hint"),
    ],
)
def test_invalid_edit_is_rejected(trained_learner, edit, message):
    with pytest.raises(InputError, match=message):
        trained_learner.validate_edit(edit)


def test_stored_run_opens_with_its_hints_and_resumes(tmp_path):
    shutil.unpack_archive(ROOT / "tests/fixtures/arc-cells.zip", tmp_path / "run")
    learner = resume_run(RunDirectory.open_existing(tmp_path / "run")).learner
    assert [hint.kind for hint in learner.create_snapshot().cells.hints] == ["prior", "wrong_cell"]
    assert learner.compute_result()["first_attempt_correct"]
    result = train_to_end(learner)
    assert (learner.finished, result["test_correct"], result["used_test_hint"]) == (True, True, True)
