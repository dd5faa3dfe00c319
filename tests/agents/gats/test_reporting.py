"""The maze learner's result and metrics, and their reproducibility in users' environments."""

from collections import defaultdict
from copy import deepcopy

import pytest

from agents.gats.learner import LOSS_LOG_INTERVAL_STEPS
from agents.gats.manifests import format_summary
from agents.run_lifecycle import create_playback, fork_run, start_run
from tests.envs import SHORTEST, Lake, OneBased
from tests.maze_factories import (
    create_manifest,
    create_trained_learner,
    hash_learner_state,
    read_run_outcome,
    restore_trained_learner,
    train_steps,
)

LAKE = "tests.envs:Lake-v0"


def test_snapshot_without_explanations_refreshes_overlays_but_not_tree():
    learner = create_trained_learner(0, size=5)
    learner.explains_decisions = False
    before, after = learner.create_snapshot(), train_steps(learner, 3).create_snapshot()
    assert after.lookahead_tree is before.lookahead_tree
    assert after.overlays.visit_counts.sum() == before.overlays.visit_counts.sum() + 3


def test_result_plays_each_level_of_a_small_file_once(tmp_path):
    (path := tmp_path / "levels.xsb").write_text("#####\n#@$.#\n#####\n\n######\n#@ $.#\n######\n")
    assert create_trained_learner(0, levels=path, episode_limit=1).compute_result()["episode_count"] == 2


def test_route_uses_action_numbers_of_environment():
    env, route = OneBased(), restore_trained_learner(300, "tests.envs:OneBased-v0").compute_result()["route"]
    assert [env.step(action)[2] for action in route] == [False] * (SHORTEST - 1) + [True]


def test_deterministic_result_is_not_marked_stochastic():
    result = restore_trained_learner(300, "tests.envs:Room-rgb-v0").compute_result()
    assert (result["stochastic"], result["success_rate"], result["mean_return"]) == (False, 1.0, 1.0)


def test_success_rate_matches_independent_rollouts():
    learner, env, successes = create_trained_learner(1500, "tests.envs:MildLake-v0"), Lake(success_rate=0.8), 0
    agent, result = learner.agent, learner.compute_result()
    for seed in range(300):
        observation, has_ended = env.reset(seed=seed)[0], False
        while not has_ended:
            action = agent.layout.select_greedy_action(
                agent.layout.frame_codec.encode_image(learner.environment._encode_observation(observation))
            )
            observation, reward, terminated, truncated, _ = env.step(action)
            successes, has_ended = successes + reward, terminated or truncated
    assert 0.3 < result["success_rate"] < 0.95
    assert result["success_rate"] == pytest.approx(successes / 300, abs=0.12)
    assert f"in {round(100 * result['success_rate'])} of 100 episodes" in format_summary(result)[1]


@pytest.mark.parametrize("env_id", [LAKE, "tests.envs:Random-numpy_global-v0", "tests.minigrid_envs:Bonus-v0"])
def test_restored_learner_continues_identically(env_id):
    original, restored = (
        create_trained_learner(70, env_id, episode_limit=25),
        create_trained_learner(0, env_id, episode_limit=25),
    )
    restored.set_state(deepcopy(original.get_state()))
    original.compute_result(allow_cached=True)
    assert [restored.step() for _ in range(50)] == [original.step() for _ in range(50)]
    assert hash_learner_state(restored) == hash_learner_state(original)


def test_fork_and_playback_reproduce_stochastic_run(tmp_path):
    parent = start_run(create_manifest(LAKE), tmp_path / "parent")
    parent.run(15)
    parent.run(60)
    fork_run(parent.run_directory, 25, tmp_path / "fork", trusted=True).run(60)
    assert read_run_outcome(tmp_path / "fork", trusted=True) == read_run_outcome(tmp_path / "parent", trusted=True)
    assert (
        create_playback(parent.run_directory, 35, trusted=True).compute_view_at(35).snapshot.recent_cells
        == create_trained_learner(35, LAKE).create_snapshot().recent_cells
    )


def get_update_counts(agent):
    trainer = agent.dynamics.trainer
    counts = {"q": agent.layout.q_network.update_count, "discriminator": trainer.discriminator_update_count}
    return counts | dict.fromkeys(("generator", "reward"), trainer.update_count)


def test_loss_is_logged_only_for_periods_with_updates():
    learner, logged_steps, updated_steps = create_trained_learner(0, size=7), defaultdict(list), defaultdict(list)
    for _ in range(40):
        before = get_update_counts(learner.agent)
        for name, _ in train_steps(learner, LOSS_LOG_INTERVAL_STEPS - 1).step():
            if name.startswith("loss/"):
                logged_steps[name].append(learner.step_count)
        for name, update_count in get_update_counts(learner.agent).items():
            if update_count > before[name]:
                updated_steps[f"loss/{name}"].append(learner.step_count)
    assert logged_steps == updated_steps
    assert len(logged_steps) == 4
    assert all(steps[-1] < learner.step_count for steps in logged_steps.values())
