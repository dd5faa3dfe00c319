"""Runs of format 2, as stored in tests/fixtures. They are never regenerated."""

import shutil

import pytest

from agents.catalogue import build_learner
from agents.gats.inspection.evaluation import evaluate_policy
from agents.gats.manifests import create_environment
from agents.gats.policy import load_policy
from agents.gats.subgoal_edits import OrderEdit
from agents.run_lifecycle import resume_run
from engine.runs.run_directory import RunDirectory
from engine.runs.runner import Runner
from tests.maze_factories import ROOT, hash_learner_state

STORED_STEPS = {"minigrid": 450, "sokoban": 2495}
EXPECTED_SUBGOALS = {"minigrid": "Holds: key", "sokoban": "One more: box on target"}


@pytest.fixture(params=STORED_STEPS)
def name(request):
    return request.param


@pytest.fixture
def runner(name, tmp_path):
    shutil.unpack_archive(ROOT / f"tests/fixtures/{name}.zip", tmp_path / "run")
    runner = resume_run(RunDirectory.open_existing(tmp_path / "run"))
    yield runner
    runner.run_directory.release_lock()


def test_stored_run_opens_with_its_subgoals_and_edits(name, runner):
    view = runner.create_view()
    assert (view.step_count, [edit.label for edit in view.edits]) == (STORED_STEPS[name], ["pin 1"])
    assert [each.description for each in view.snapshot.subgoals if each.placement.is_pinned] == [
        EXPECTED_SUBGOALS[name]
    ]


def test_stored_run_resumes_and_solves_unseen_layouts(name, runner):
    runner.run(target_step := STORED_STEPS[name] + 4)
    result = evaluate_policy(runner.learner.agent, create_environment(runner.run_directory.manifest), range(3))
    assert (runner.run_directory.last_checkpoint_step, result["success_rate"]) == (target_step, 1)


@pytest.mark.parametrize("name", ["sokoban"])
def test_edit_interrupts_the_periodic_evaluation_without_changing_the_run(runner):
    learner, futures = runner.learner, []
    check_interrupt = learner.check_interrupt

    def submit_edit_once():
        if not futures:
            futures.append(runner.submit_edit(OrderEdit(("1",), ("1",)).to_json()))
        check_interrupt()

    learner.check_interrupt = submit_edit_once
    runner.run(2501)
    replay = Runner(runner.run_directory, build_learner(runner.run_directory.manifest), STORED_STEPS["sokoban"])
    replay.advance_to(2501)
    assert futures[0].result(0).step == 2499
    assert hash_learner_state(replay.learner) == hash_learner_state(learner)
    assert runner.run_directory.metrics_path.read_text().count("evaluation/success") == 5


def test_stored_run_loads_as_a_policy(runner):
    world = create_environment(runner.run_directory.manifest)
    observation = world.env.reset(seed=0)[0]
    assert world.env.action_space.contains(load_policy(runner.run_directory).act(observation))
