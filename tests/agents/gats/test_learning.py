"""Learning tests: the agent trains, and its greedy route is checked."""

from copy import deepcopy
from statistics import fmean

import numpy as np
import pytest
import torch

from agents.catalogue import build_learner
from agents.gats.agent import GatsAgent
from agents.gats.manifests import build_manifest
from agents.gats.settings import MazeSettings
from agents.studies.maze_study import is_solved
from engine.errors import InputError
from engine.maze.env import MazeEnv
from engine.maze.generation import generate_maze
from engine.maze.text_format import parse_maze
from tests.envs import REWARDS, SHORTEST
from tests.maze_factories import (
    ROOT,
    create_trained_learner,
    restore_trained_learner,
    train_episodes,
    train_steps,
    train_until_solved,
)

pytestmark = pytest.mark.usefixtures("short_evaluation")


@pytest.mark.parametrize("layout", ["perfect", "loops", "key-door"])
def test_agent_converges_to_shortest_route(layout):
    learner = restore_trained_learner(1500, layout=layout, size=15, seed=1)
    assert is_solved(learner.compute_result())
    shortest_length, lengths = len(learner.environment.maze.shortest_route), []
    while lengths[-10:] != [shortest_length] * 10 and learner.step_count < 6500:
        lengths.append(train_episodes(learner, 1).last_episode_length)
    assert lengths[-10:] == [shortest_length] * 10
    assert len(learner.compute_result()["route"]) == shortest_length


@pytest.mark.parametrize(
    "text", [(ROOT / "assets/mazes/locked-room.txt").read_text(), "K.S.#.\n###.DG", "SG", "....\nS...\nG#.#\n...."]
)
def test_agent_solves_open_and_borderless_mazes(text):
    assert train_until_solved(build_learner(build_manifest(MazeSettings(), parse_maze(text))), 1500, 300)


def test_agent_learns_with_permuted_actions_and_colors():
    rng, maze = np.random.default_rng(0), generate_maze("key-door", 13, 0)
    env, action_permutation, color_permutation = (
        MazeEnv(maze),
        rng.permutation(4),
        rng.permutation(256).astype(np.uint8),
    )

    def permute_colors(frame):
        return color_permutation[frame[..., ::-1]]

    agent = GatsAgent(permute_colors(env.reset()[0]), 4, MazeSettings())
    lengths = []
    while agent.step_count < 2000:
        agent.begin_episode(permute_colors(env.reset()[0]))
        ended = False
        while not ended:
            frame, reward, terminated, truncated, _ = env.step(action_permutation[agent.action])
            agent.observe_transition(permute_colors(frame), reward, terminated, truncated)
            ended = terminated or truncated
        lengths.append(env.elapsed_steps)
    assert lengths[0] > lengths[-1] == len(maze.shortest_route)


def test_corrupting_the_q_network_changes_decisions():
    learner = restore_trained_learner(1500, size=15, seed=1)
    assert is_solved(learner.compute_result())
    state = learner.get_state()
    weights, rng = state["agent"]["q_network"]["weights"], np.random.default_rng(0)
    for name in weights:
        weights[name] = rng.normal(size=weights[name].shape).astype(np.float32)
    corrupted = create_trained_learner(0, size=15, seed=1)
    corrupted.set_state(state)
    assert not corrupted.compute_result()["reached_goal"]


def compute_move_accuracy(learner):
    """The fraction of the stored transitions that move the player whose next frame the generator predicts."""
    layout = learner.agent.layout
    moves = [
        (frame, action, transition.next_frame)
        for frame, action, transition in layout.replay_buffer.iter_transitions()
        if transition.next_frame != frame
    ]
    predictions = layout.world_model.generate_transitions([frame for frame, _, _ in moves])
    return fmean(
        transitions[action].next_frame == next_frame
        for (_, action, next_frame), transitions in zip(moves, predictions, strict=True)
    )


def test_erasing_the_dynamics_model_changes_predictions():
    trained, erased = restore_trained_learner(1500, size=15, seed=1), create_trained_learner(0, size=15, seed=1)
    assert compute_move_accuracy(trained) > 0.95
    state, untrained = trained.get_state(), erased.get_state()["agent"]["dynamics"]
    state["agent"]["dynamics"] |= {"rules": untrained["rules"], "trainer": untrained["trainer"]}
    erased.set_state(state)
    assert compute_move_accuracy(erased) < 0.6


def test_generator_predicts_untaken_transitions():
    assert create_trained_learner(0, size=21).compute_result()["generator_accuracy"] < 0.6
    result = restore_trained_learner(250, size=21).compute_result()
    assert result["first_goal_step"] is None
    assert result["moves_never_taken"] > 500
    assert result["generator_accuracy"] > 0.95


def test_adversarial_weight_affects_generator():
    plain, adversarial = (
        create_trained_learner(30, size=7, adversarial_weight=w).agent.dynamics.trainer for w in (0, 0.05)
    )
    assert plain.discriminator_update_count == 0 < adversarial.discriminator_update_count
    stronger = create_trained_learner(30, size=7, adversarial_weight=1).agent.dynamics.trainer
    assert not torch.equal(stronger.generator.source_head.weight, adversarial.generator.source_head.weight)


def test_merging_shrinks_the_tree():
    state, trees = restore_trained_learner(1500, size=15, seed=1).get_state(), []
    for merge in (True, False):
        learner = create_trained_learner(0, size=15, seed=1, depth=4, merge=merge)
        learner.set_state(deepcopy(state))
        trees.append(train_steps(learner, 1).create_snapshot().lookahead_tree)
    merged, exhaustive = trees
    assert len(merged.nodes) < 20 < 200 < len(exhaustive.nodes) <= 1 + 4 + 16 + 64 + 256


@pytest.mark.parametrize("subgoals", ["none", "ideal"])
def test_plain_dqn_learns_a_small_maze(subgoals):
    assert train_until_solved(create_trained_learner(0, size=7, agent="dqn", subgoals=subgoals), 5000)


@pytest.mark.parametrize("subgoals", ["none", "ideal", "paper"])
def test_paper_preset_solves_small_maze(subgoals):
    assert train_until_solved(create_trained_learner(0, size=7, preset="paper", subgoals=subgoals), 5000)


@pytest.mark.parametrize("style", ["rgb", "large", "codes", "planes"])
def test_agent_learns_each_observation_format(style):
    learner = restore_trained_learner(300, f"tests.envs:Room-{style}-v0")
    assert len(learner.compute_result()["route"]) == SHORTEST
    assert learner.create_snapshot().observation_image.shape == (7, 7, 3)
    assert learner.create_snapshot().player_cell is not None


@pytest.mark.parametrize("name", REWARDS)
def test_agent_learns_each_reward_scale(name):
    result = restore_trained_learner(400, f"tests.envs:{name}-v0").compute_result()
    assert (len(result["route"]), result["reached_goal"]) == (SHORTEST, True)
    assert result["first_goal_step"] >= SHORTEST


def test_agent_learns_stochastic_environment():
    result = restore_trained_learner(800, "tests.envs:Slippery-v0").compute_result()
    assert result["reached_goal"]
    assert len(result["route"]) <= 2 * SHORTEST


def test_stored_transitions_appear_in_tree_only_when_enabled():
    def has_replay_node(learner):
        return any(node.is_from_replay for node in train_steps(learner, 1).create_snapshot().lookahead_tree.nodes)

    enabled, disabled = (create_trained_learner(0, "tests.envs:Portal-v0", remember=each) for each in (True, False))
    assert any(has_replay_node(enabled) for _ in range(150))
    assert not any(has_replay_node(disabled) for _ in range(enabled.step_count + 20))


def test_agent_takes_a_portal_that_its_rules_cannot_predict():
    assert len(restore_trained_learner(150, "tests.envs:Portal-v0").compute_result()["route"]) == 3


@pytest.mark.parametrize(
    ("env", "reason"),
    [
        ("Pendulum-v1", "not discrete"),
        ("CartPole-v1", "not an image"),
        ("tests.envs:Noise-v0", "not a grid"),
        ("tests.envs:Unseeded-v0", "different frames"),
        ("Nowhere-v0", "doesn't exist"),
        ("no_such_module:Room-v0", "No module named"),
    ],
)
def test_unsupported_environment_is_rejected_with_reason(env, reason):
    with pytest.raises(InputError, match=reason):
        create_trained_learner(0, env)
