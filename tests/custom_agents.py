"""User-supplied agents with different optional methods."""

import random

import numpy as np

Q_LEARNING = "agents.custom.examples.q_learning:QLearningAgent"


class CountingAgent:
    """Has no checkpoint, and draws from a global generator."""

    def __init__(self, observation_space, action_space, seed, bias=0.5):
        self.action_space, self.bias, self.total = action_space, bias, 0.0

    def act(self, observation):
        return self.action_space.sample() if random.random() < self.bias else int(self.total * 1000) % 2

    def learn(self, observation, action, reward, next_observation, terminated, truncated):
        self.total += np.random.random()
        return {"total": self.total}


class SamplingAgent:
    def __init__(self, observation_space, action_space, seed):
        self.observation_space, self.action_space = observation_space, action_space

    def act(self, observation):
        assert self.observation_space.contains(observation)
        return self.action_space.sample()


class PlanningAgent(SamplingAgent):
    subgoals = ()

    def learn(self, *transition):
        return {"subgoal_count": len(self.subgoals), "constant": 1}

    def set_subgoals(self, subgoals):
        self.subgoals = subgoals

    def get_action_values(self, observation):
        return [0, 2, 1, 0]

    def get_tree(self, observation):
        target = self.subgoals[0].observation if self.subgoals else None
        leaf = {"action": 3, "reward": 1, "value": 2, "observation": target}
        return {"children": [{"action": 0, "value": 1}, {"action": 1, "reward": -1, "children": [leaf]}]}
