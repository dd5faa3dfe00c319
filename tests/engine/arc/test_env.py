"""Compares the environments with arcle, and checks the rules in which they differ from it."""

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from engine.arc.actions import ACTION_SETS, Operation
from engine.arc.batched_env import MATCH_BONUS, BatchedEnv
from engine.arc.env import ArcEnv, SelectorActions
from engine.errors import InputError
from tests.arc_factories import create_arcle_env, create_task, rotate_180, sample_selection

FIRST_PAIR = {"subprob_index": 0}
FULL_SELECTION = np.ones((30, 30), np.int8)


def create_action(operation, selection=FULL_SELECTION):
    return {"selection": selection, "operation": operation}


@pytest.fixture
def _require_arcle():
    pytest.importorskip("arcle", reason="arcle is not installed: pip install --no-deps arcle==0.2.6")


def assert_states_equal(actual, expected):
    actual, expected = ({**state, **state["object_states"], "object_states": 0} for state in (actual, expected))
    assert actual.keys() == expected.keys()
    assert [key for key in actual if not np.array_equal(actual[key], expected[key])] == []


@pytest.mark.usefixtures("_require_arcle")
@pytest.mark.parametrize("shape", [(1, 1), (3, 4), (9, 6), (20, 30)])
def test_states_match_arcle_over_random_actions(shape):
    task, rng = create_task(np.copy, shape=shape), np.random.default_rng(shape)
    env, reference_env = ArcEnv(task, trials=3), create_arcle_env(task, trials=3)
    weights = np.array([1] * 20 + [4] * 8 + [2, 2, 3, 4, 0.3, 0.3, 0.1, 1])
    ended = True
    for operation in rng.choice(36, 1500, p=weights / weights.sum()):
        if ended:
            state = env.reset(options=FIRST_PAIR)[0]
            assert_states_equal(state, reference_env.reset(options=FIRST_PAIR)[0])
        selection = sample_selection(rng, state["grid_dim"])
        if operation in (Operation.COPY_INPUT, Operation.COPY_GRID):
            # arcle accepts a box that is one cell past the edge.
            height, width = state["input_dim" if operation == Operation.COPY_INPUT else "grid_dim"]
            selection[height : height + 1] = selection[:, width : width + 1] = 0
        state, reward, ended, truncated, _ = env.step(create_action(operation, selection))
        expected, *outcome, _ = reference_env.step(create_action(operation, selection))
        assert_states_equal(state, expected)
        assert [reward, ended, truncated] == outcome


@pytest.mark.usefixtures("_require_arcle")
def test_selector_action_equals_one_arcle_step_in_single_and_batched_env():
    task, rng = create_task(rotate_180, shape=(7, 5), pairs=1), np.random.default_rng(0)
    sequences = np.stack([rng.permutation(455) for _ in range(3)], 1)
    env, reference_env = SelectorActions(ArcEnv(task)), create_arcle_env(task)
    batched_env = BatchedEnv(task.demonstrations, "large", 3)
    batched_env.reset(np.zeros(len(sequences), int))
    for actions in sequences.T:
        batched_env.step(np.arange(len(sequences)), actions)
    for sequence, (board,) in zip(sequences, batched_env.boards, strict=True):
        env.reset()
        reference_env.reset(options=FIRST_PAIR)
        for action in sequence:
            expected = reference_env.step(env.action(action))[0]
            state = env.step(action)[0]
        assert_states_equal(state, expected)
        assert all(np.array_equal(board[key], expected[key]) for key in ("grid", "grid_dim", "clip", "clip_dim"))


def test_arc_env_passes_gymnasium_checker():
    check_env(ArcEnv(create_task(rotate_180)), skip_render_check=True)


def test_test_pair_episode_is_independent_of_test_output():
    outcomes = []
    for rule in np.copy, rotate_180:
        env = ArcEnv(create_task(rule))
        outcomes.append([env.reset(options={"adaptation": False}), env.step(create_action(Operation.SUBMIT))])
    assert data_equivalence(*outcomes)
    assert outcomes[0][1][1:] == (0, True, False, {})


def test_unlimited_trials_never_terminate_episode():
    env = ArcEnv(create_task(np.fliplr))
    env.reset(options=FIRST_PAIR)
    assert not any(env.step(create_action(Operation.SUBMIT))[2] for _ in range(300))


def test_step_does_not_modify_earlier_observation():
    task = create_task(np.fliplr)
    env = ArcEnv(task)
    observation, _ = env.reset(options=FIRST_PAIR)
    env.step(create_action(Operation.COLOR + 9))
    assert np.array_equal(observation["grid"][:3, :4], task.demonstrations[0].input)


def test_correct_submission_is_rewarded_once():
    env = ArcEnv(create_task(np.fliplr))
    env.reset(options=FIRST_PAIR)
    env.step(create_action(Operation.FLIP_H, np.pad(np.ones((3, 4)), ((0, 27), (0, 26)))))
    assert [env.step(create_action(Operation.SUBMIT))[1:3] for _ in range(2)] == [(1, True), (0, True)]


@pytest.mark.parametrize("action", [create_action(-1), create_action(36), create_action(0, np.ones((5, 5)))])
def test_step_rejects_malformed_action(action):
    with pytest.raises(InputError, match="must"):
        ArcEnv(create_task(np.copy)).step(action)


def test_batched_env_gives_bonus_only_if_all_demonstrations_match():
    names = [action.name for action in ACTION_SETS["large"]]
    sequence = np.array([names.index(name) for name in ("Flip left-right: all", "Color 1: c9", "Submit")])
    mirrored, mixed = create_task(np.fliplr).demonstrations, create_task(np.flipud).demonstrations[:1]
    for pairs, is_solved in (mirrored, True), (mirrored + mixed, False):
        batched_env = BatchedEnv(pairs, "large", 4)
        batched_env.reset(np.zeros(3, int))
        rewards, ended = batched_env.step(np.arange(3), sequence)
        assert (rewards[0] > MATCH_BONUS, *rewards[1:]) == (is_solved, 0, 0)
        assert ended.tolist() == [is_solved, True, True]


def test_batched_env_counts_one_step_per_grid():
    batched_env = BatchedEnv(create_task(np.fliplr, pairs=4).demonstrations, "large", 4)
    batched_env.reset(np.zeros(3, int))
    batched_env.step(np.arange(3), np.arange(3))
    assert batched_env.step_count == 3 * 4
