import numpy as np

from agents.dreamer.inspection.probing import compute_probe_responses, compute_recurrent_state_metrics
from agents.studies.arc.clustering.kmeans import find_nearest_neighbors
from agents.studies.arc.clustering.signatures import compute_signatures
from tests.arc_factories import create_task, train_learner
from tests.maze_factories import train_steps


def test_signatures_depend_on_rule_more_than_on_seed():
    rules = np.fliplr, lambda grid: grid[:2, :3], lambda grid: np.where(grid == 1, 7, grid)
    settings, results = {"actions": "large", "episode_limit": 1, "horizon": 1, "learning_rate": 0.01}, []
    for seed in range(2):
        for rule in rules:
            learner = train_steps(train_learner(create_task(rule, shape=(4, 6), seed=seed), seed=seed, **settings), 50)
            results.append({"responses": compute_probe_responses(learner.trainer.agent, learner.env)})
    assert find_nearest_neighbors(compute_signatures(results), 1)[:, 0].tolist() == [3, 4, 5, 0, 1, 2]


def test_constant_recurrent_state_has_no_variance_within_episodes():
    learner = train_learner(create_task(np.fliplr))
    agent, encoder = learner.trainer.agent, learner.trainer.agent.recurrent_encoder
    compute_next_hidden = encoder.compute_next_hidden
    assert compute_recurrent_state_metrics(agent, [learner.env])["within"] > 0.1

    def advance_once(states, actions):
        h = encoder.split_states(states)[0]
        return h if h.any() else compute_next_hidden(states, actions)

    encoder.compute_next_hidden = advance_once
    assert compute_recurrent_state_metrics(agent, [learner.env])["within"] == 0
