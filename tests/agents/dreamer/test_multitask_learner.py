import shutil

import numpy as np
import pytest

from agents.catalogue import build_learner
from agents.dreamer.manifests import build_multitask_manifest
from agents.dreamer.settings import ArcSettings
from agents.dreamer.training.greedy_rollout import GreedyRollout
from agents.run_lifecycle import resume_training, start_run
from engine.arc.tasks import parse_task
from engine.runs.terminal import train_in_foreground
from tests.arc_factories import SMALL_SETTINGS, create_task_data
from tests.maze_factories import ROOT, hash_learner_state, train_steps

STORED_STEP_COUNT, STORED_SOLUTIONS = 100_035, [["Flip left-right: all"], ["Flip top-bottom: all"]]


def create_multitask_manifest(**settings):
    """Both tasks have the same inputs, so only the demonstrations' outputs distinguish them."""
    tasks = [parse_task(rule.__name__, create_task_data(rule)) for rule in (np.fliplr, np.flipud)]
    arc_settings = ArcSettings.from_values(**SMALL_SETTINGS | settings, actions="small")
    return build_multitask_manifest(arc_settings, tasks, None, None)


@pytest.fixture
def format_1_run(tmp_path):
    shutil.unpack_archive(ROOT / "tests/fixtures/arc-shared.zip", tmp_path)
    return tmp_path


def test_one_model_learns_two_rules_for_same_inputs():
    manifest = create_multitask_manifest(agent="actor-critic", episode_limit=1, batch_size=16)
    learner = train_steps(build_learner(manifest), 90)
    # Evaluate the current policy, not the best rollouts so far.
    rollouts = [GreedyRollout.from_policy(learner.agent, env, 0, index) for index, env in enumerate(learner.envs)]
    assert [rollout.solved_count for rollout in rollouts] == [3, 3]
    assert [result["test_correct"] for result in learner.compute_result()["tasks"]] == [True, True]


def test_resumed_multitask_run_equals_continuous_run(tmp_path):
    manifest = create_multitask_manifest()
    continuous, interrupted = (start_run(manifest, tmp_path / name) for name in ("continuous", "interrupted"))
    train_in_foreground(continuous, 8_000)
    train_in_foreground(interrupted, 3_000)
    assert resume_training(interrupted.run_directory.path, 8_000, False)["steps"] == continuous.learner.step_count
    interrupted.set_state(interrupted.run_directory.checkpoints.load_latest())
    assert hash_learner_state(interrupted.learner) == hash_learner_state(continuous.learner)


def test_format_1_multitask_run_restores_solutions(format_1_run):
    result = resume_training(format_1_run, STORED_STEP_COUNT, False)
    assert result["resumed_from_step"] == STORED_STEP_COUNT
    assert [task_result["solution"] for task_result in result["tasks"]] == STORED_SOLUTIONS


def test_format_1_multitask_run_continues_training(format_1_run):
    update_count = resume_training(format_1_run, STORED_STEP_COUNT, False)["updates"]
    assert resume_training(format_1_run, STORED_STEP_COUNT + 1, False)["updates"] == update_count + 1
