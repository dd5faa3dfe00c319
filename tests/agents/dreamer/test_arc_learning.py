"""The agents learn from the demonstrations alone, and Dreamer only through its world model."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from agents.dreamer.training.exploration import run_greedy_episode
from agents.run_lifecycle import resume_training, start_run
from engine.arc.actions import ACTION_SETS
from engine.arc.batched_env import MATCH_BONUS
from engine.runs.terminal import train_in_foreground
from main import main
from tests.agents.dreamer.recall_env import compute_recall_rate, create_recall_trainer
from tests.arc_factories import (
    SMALL_SETTINGS,
    create_manifest,
    create_task,
    create_task_data,
    mirror_and_recolor,
    train_learner,
)
from tests.maze_factories import hash_learner_state, train_steps

AGENT_NAMES = "dreamer", "dreamer-invariant", "actor-critic"
ONE_STEP_TASK, TWO_STEP_TASK = create_task(np.fliplr), create_task(mirror_and_recolor)
ONE_ACTION_SETTINGS, CONTROL_ROUND_COUNT = {"episode_limit": 1, "horizon": 1}, 60


@pytest.fixture(scope="module")
def trained_dreamer():
    """Trained for as many rounds as the controls, although it solves the task earlier."""
    learner = train_learner(ONE_STEP_TASK, CONTROL_ROUND_COUNT, **ONE_ACTION_SETTINGS)
    assert learner.finished
    return train_steps(learner, CONTROL_ROUND_COUNT - learner.trainer.round_count)


@pytest.fixture(scope="module")
def snapshot(trained_dreamer):
    return trained_dreamer.create_snapshot()


@pytest.mark.parametrize(
    ("agent", "task", "length"),
    [("dreamer", TWO_STEP_TASK, 2), ("dreamer-invariant", ONE_STEP_TASK, 1), ("actor-critic", TWO_STEP_TASK, 2)],
)
def test_policy_learns_rule_that_solves_test_input(agent, task, length):
    learner = train_learner(task, 300, agent=agent, episode_limit=length)
    result = learner.compute_result()
    assert (result["demonstrations_solved"], result["test_correct"], len(result["solution"])) == (True, True, length)
    assert run_greedy_episode(learner.trainer.agent, learner.env)[1] > MATCH_BONUS


def test_dreamer_learns_task_that_requires_memory():
    trainer = create_recall_trainer(**SMALL_SETTINGS | {"branches": 0, "horizon": 3})
    while compute_recall_rate(trainer) < 1 and trainer.round_count < 300:
        trainer.train_round()
    assert compute_recall_rate(trainer) == 1


def test_frozen_world_model_logs_no_losses():
    names = {sample.name for sample in train_learner(ONE_STEP_TASK, train_world_model=False).step()}
    assert {name for name in names if name.startswith("loss/")} == {"loss/actor", "loss/critic"}


def test_frozen_world_model_prevents_learning_although_replay_has_solution():
    learner = train_learner(ONE_STEP_TASK, CONTROL_ROUND_COUNT, train_world_model=False, **ONE_ACTION_SETTINGS)
    assert learner.trainer.replay_buffer.best_scores.max() > MATCH_BONUS
    assert not learner.is_solved
    agent = learner.trainer.agent
    probabilities = agent.actor_critic.compute_action_probabilities(torch.zeros(1, agent.recurrent_encoder.state_size))
    assert probabilities.max() < 2 / probabilities.numel()


def test_shuffled_rewards_prevent_learning_although_replay_has_solution():
    # The task needs two actions, since a policy can select a single correct one by coincidence.
    learner, rng = train_learner(TWO_STEP_TASK, branches=1024), np.random.default_rng(0)
    sample = learner.trainer.replay_buffer.sample

    def sample_with_shuffled_rewards(*arguments):
        episodes = sample(*arguments)
        mask = episodes.get_frame_mask()[1:].T
        episodes.rewards[mask] = rng.permutation(episodes.rewards[mask])
        return episodes

    learner.trainer.replay_buffer.sample = sample_with_shuffled_rewards
    train_steps(learner, CONTROL_ROUND_COUNT)
    assert learner.trainer.replay_buffer.best_scores.max() > MATCH_BONUS
    assert not learner.is_solved


def test_action_sampler_prefers_gains_and_avoids_actions_without_effect():
    task = create_task(lambda grid: np.choose(grid, [0, 7, 8, 9, 4]))
    sampler = train_learner(task, 10, agent="actor-critic").trainer.action_sampler
    samples = sampler.sample_actions((50_000,), np.random.default_rng(0))
    counts = {action.name: (samples == index).sum() for index, action in enumerate(ACTION_SETS["small"])}
    assert counts["Color 7: c1"] > 3 * counts["Color 5: c1"] > 6 * counts["Color 5: c6"]


@pytest.mark.parametrize("agent", AGENT_NAMES)
def test_snapshot_has_imagined_rollouts_only_with_world_model(agent):
    rollouts = train_learner(ONE_STEP_TASK, agent=agent).create_snapshot().imagined_rollouts
    assert len(rollouts) == (0 if agent == "actor-critic" else len(ONE_STEP_TASK.demonstrations))


def test_snapshot_solution_ends_with_prediction(trained_dreamer, snapshot):
    assert snapshot.best_solution.is_solved
    assert snapshot.best_solution.test_traces[0][-1].grid.tolist() == trained_dreamer.compute_result()["predictions"][0]


def test_imagined_rollout_predicts_reward_and_grids(snapshot):
    steps = snapshot.imagined_rollouts[0].steps
    assert min(steps[-1].imagined_reward, steps[-1].real_reward) > 1
    assert np.mean([step.imagined_grid == step.real_grid for step in steps]) > 0.5


def test_lookahead_tree_is_consistent(snapshot):
    tree = snapshot.imagined_rollouts[0].lookahead_tree
    assert len(tree.nodes) == len(tree.images) > 1
    assert all(tree.nodes[node.parent_index].depth == node.depth - 1 for node in tree.nodes[1:])
    assert tree.nodes[0].best_score == max(node.best_score for node in tree.nodes)


@pytest.mark.parametrize("agent", AGENT_NAMES)
def test_test_outputs_do_not_affect_training(agent):
    task = TWO_STEP_TASK
    variants = task, replace(task, test_outputs=task.test_inputs), task.remove_test_outputs()
    learners = [train_learner(variant, 4, agent=agent) for variant in variants]
    outcomes = {(hash_learner_state(learner), str(learner.compute_result()["predictions"])) for learner in learners}
    assert len(outcomes) == 1


@pytest.mark.parametrize("agent", AGENT_NAMES)
def test_training_leaves_global_random_state_unchanged(agent):
    initial_state = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()
    train_learner(TWO_STEP_TASK, 4, agent=agent).create_snapshot()
    assert (torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()) == initial_state


@pytest.mark.parametrize("agent", AGENT_NAMES)
def test_snapshots_and_resume_do_not_change_final_state(agent, tmp_path):
    manifest = create_manifest(TWO_STEP_TASK, agent=agent, stop_when_solved=False)
    continuous, interrupted = (start_run(manifest, tmp_path / name) for name in ("continuous", "interrupted"))
    expected = train_in_foreground(continuous, 10_000)
    for step_budget in 2_000, 5_000:
        interrupted.learner.create_snapshot()
        train_in_foreground(interrupted, step_budget)
    resumed = resume_training(interrupted.run_directory.path, 10_000, False)
    assert resumed["resumed_from_step"] == interrupted.learner.step_count < resumed["steps"] == expected["steps"]
    interrupted.set_state(interrupted.run_directory.checkpoints.load_latest())
    assert hash_learner_state(interrupted.learner) == hash_learner_state(continuous.learner)


@pytest.mark.parametrize(
    ("network", "part", "key"),
    [("senses", "weights", "cells"), ("behaviour", "moments", "actor"), ("behaviour", "slow", "critic.out")],
)
def test_set_state_rejects_parameter_of_wrong_shape(network, part, key):
    agent = train_learner(ONE_STEP_TASK).trainer.agent
    state = agent.get_state()
    # This shape would broadcast silently.
    state[network][part][key] = state[network][part][key][:1]
    with pytest.raises(ValueError, match=f"'{key}' has shape"):
        agent.set_state(state)


def test_train_command_predicts_for_file_without_test_outputs(tmp_path, capsys):
    data = create_task_data(np.flipud)
    expected = data["test"][0].pop("output")
    (file := tmp_path / "task.json").write_text(json.dumps(data))
    assert main(["arc", "train", str(file), "--steps", "2000000", "--branches", "256", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["predictions"], result["demonstrations_solved"], result["test_correct"]) == ([expected], True, None)


def test_resume_command_does_not_train_solved_run(tmp_path, capsys):
    (file := tmp_path / "task.json").write_text(json.dumps(create_task_data(np.flipud)))
    assert main(["arc", "train", str(file), "--steps", "2000000", "--agent", "actor-critic", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["demonstrations_solved"]
    assert main(["resume", result["run"], "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == result | {"resumed_from_step": result["steps"]}


@pytest.fixture
def timed_out_run(tmp_path, capsys):
    (file := tmp_path / "unsolvable.json").write_text(json.dumps(create_task_data(lambda grid: grid * 2 + 1)))
    assert main(["arc", "train", str(file), "--seconds", "1e-9", "--out", str(tmp_path / "run")]) == 0
    return tmp_path / "run"


@pytest.mark.usefixtures("timed_out_run")
def test_unsolved_run_labels_predictions_as_guesses(capsys):
    assert "Guess for test input 1" in capsys.readouterr().out


def test_resume_command_rejects_exhausted_time_budget(timed_out_run, capsys):
    assert main(["resume", str(timed_out_run), "--seconds", "1e-9"]) == 2
    assert "already trained" in capsys.readouterr().err


@pytest.mark.parametrize("arguments", [["missing.json"], ["00d62c1b", "--seconds", "nan"], ["x", "--agent", "ppo"]])
def test_train_command_rejects_invalid_input_without_creating_run(arguments, home, capsys):
    assert main(["arc", "train", *arguments]) == 2
    assert arguments[-1] in capsys.readouterr().err
    assert not home.exists()
