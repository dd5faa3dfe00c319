from copy import deepcopy

import numpy as np
import pytest

from agents.gats.models.subgoal_q_network import decode_state
from agents.gats.planning.search_tree import TreeScores
from tests.maze_factories import create_trained_learner, restore_trained_learner, train_episodes, train_steps

IDEAL_SETTINGS = {"size": 7, "seed": 1, "preset": "paper", "subgoals": "ideal", "epsilon_steps": 500}
TRAINING_STEPS = 1500


@pytest.fixture
def learner():
    return restore_trained_learner(TRAINING_STEPS, **IDEAL_SETTINGS)


def test_ideal_subgoals_do_not_trap_the_agent():
    """With a Q of the frame alone, no episode of this run reaches the goal."""
    learner = create_trained_learner(2500, **IDEAL_SETTINGS | {"size": 11, "seed": 2, "episode_limit": 300})
    assert learner.episode_count >= 20
    assert learner.last_episode_length <= 3 * len(learner.environment.maze.shortest_route)


def test_collecting_a_bonus_lowers_the_values_of_the_same_frame(learner):
    layout = train_episodes(learner, 1).agent.layout
    frame = layout.current_frame
    value_before = layout.get_action_values(frame).max()
    for subgoal in layout.subgoal_set.subgoals:
        layout.subgoal_set.collect_bonus(subgoal.frames[0])
    assert layout.get_action_values(frame).max() < value_before - 0.05
    assert np.array_equal(layout.get_action_values(frame), layout.q_network.get_action_values(frame))


def test_deleted_subgoal_is_removed_from_training_states(learner):
    layout = learner.agent.layout
    deleted = layout.subgoal_set.subgoals[0]

    def get_trained_ids():
        return {each for state in layout._subgoal_values.network.frames for each in decode_state(state)[1]}

    assert deleted.id in get_trained_ids()
    layout.replace_subgoal(deleted, None)
    train_steps(learner, 100)
    assert get_trained_ids() == {subgoal.id for subgoal in layout.subgoal_set.subgoals}


def test_merging_equivalent_nodes_preserves_each_first_actions_best_score(learner):
    layout = train_episodes(learner, 1).agent.layout

    def compute_best_scores(tree):
        scores = TreeScores(
            tree, layout.subgoal_set.find_pending_bonuses(layout.match_tree_subgoals(tree)), 0.95, set()
        )
        best = {}
        for node, score in scores.score_end_nodes(layout.get_node_values).items():
            if edges := scores.get_branch_edges(node):
                best[edges[0].action] = max(score, best.get(edges[0].action, score))
        return best

    for frame in layout.replay_buffer.transitions:
        tree = layout.score_lookahead_tree(frame).tree
        merged = tree.merge_equivalent_nodes(layout.subgoal_set.find_match)
        assert len(merged.frames) < len(tree.frames)
        assert compute_best_scores(merged) == pytest.approx(compute_best_scores(tree), abs=1e-5)


def test_checkpoint_without_pending_subgoals_restores_its_bonus_free_q(learner):
    state = deepcopy(learner.get_state())
    agent_state = state["agent"]
    agent_state["plain_q"], agent_state["q_network"] = agent_state["q_network"], agent_state.pop("subgoal_q")["network"]
    del agent_state["plain_q"]["errors"]
    restored = create_trained_learner(0, **IDEAL_SETTINGS)
    restored.set_state(state)
    assert np.array_equal(restored.agent.layout.q_network.q_table, learner.agent.layout.q_network.q_table)
    assert train_steps(restored, 100).step_count == TRAINING_STEPS + 100


def test_q_network_rejects_a_parameter_of_another_shape(learner):
    network = learner.agent.layout.q_network
    state = network.get_state()
    state["weights"]["tokens"] = state["weights"]["tokens"][:-1]
    with pytest.raises(ValueError, match="parameter 'tokens' has shape"):
        network.set_state(state)


def test_numpy_prediction_matches_the_forward_pass(learner):
    network = learner.agent.layout.q_network
    assert network.predict_q_values(network.frames) == pytest.approx(network.q_table, abs=1e-5)
