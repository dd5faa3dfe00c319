"""A user-supplied agent in its environment: one step at a time, edits, and checkpoints."""

import zlib
from contextlib import AbstractContextManager
from copy import deepcopy
from dataclasses import asdict, dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from agents.custom.adapter import AgentAdapter, seed_shared_generators
from agents.custom.evaluation import GoalCriterion
from agents.custom.serialization import decode_state, encode_state
from agents.custom.subgoals import CellHistory, SubgoalList
from agents.custom.worlds import AgentEnvironment
from agents.gats.subgoal_edits import LevelEdit, parse_edit
from engine.errors import InputError
from engine.runs.learner import Json, MetricSample, State


@dataclass
class EpisodeCounters:
    episode_count: int = 0
    episode_start_step: int = 0
    episode_return: float = 0.0
    first_goal_step: int | None = None
    last_episode_length: int | None = None
    best_episode_length: int | None = None


class TrainingSession:
    """A checkpoint holds a log of actions and edits, which are replayed to restore the environment.

    If the agent has no `get_state`, the log starts at step 0 and the agent learns from it again.
    """

    def __init__(self, agent: AgentAdapter, environment: AgentEnvironment, seed: int) -> None:
        self.agent, self.environment = agent, environment
        self.step_count = 0
        self.counters, self.goal_criterion = EpisodeCounters(), GoalCriterion()
        self.cell_history, self.subgoal_list = CellHistory(environment), SubgoalList()
        self._seed = seed
        self._keeps_full_log = environment.world.depends_on_history or not agent.has_method("get_state")
        # The log ends at `step_count`, and starts with an episode.
        self._actions: list[Any] = []
        self._edits: list[tuple[int, Json]] = []
        self._first_logged_episode = 0
        self._begin_episode()

    def select_action(self) -> Any:
        with self._seed_generators(0):
            return self.agent.select_action(self.environment.observation)

    def take_action(self, action: Any) -> list[MetricSample]:
        environment, counters, observation = self.environment, self.counters, self.environment.observation
        reward, terminated, truncated = environment.step(action)
        with self._seed_generators(1):
            samples = self.agent.learn_transition(
                observation, deepcopy(action), reward, environment.observation, terminated, truncated
            )
        self._actions.append(action)
        self.step_count += 1
        counters.episode_return += reward
        self.cell_history.record_visit()
        self.subgoal_list.record_visit(self.cell_history.player_cell)
        self._record_outcome(reward, terminated)
        if terminated or truncated:
            counters.last_episode_length = length = self.step_count - counters.episode_start_step
            samples += MetricSample("episode/return", counters.episode_return), MetricSample("episode/length", length)
            counters.episode_count += 1
            self._begin_episode()
        return samples

    def validate_edit(self, edit: Json) -> str:
        parsed = parse_edit(edit)
        if isinstance(parsed, LevelEdit):
            parsed.require_episode(self.counters.episode_count)
            self.environment.world.validate_move(parsed.source, parsed.target)
        elif not self.agent.has_method("set_subgoals"):
            raise InputError(f"{self.agent.name} has no method set_subgoals, so it takes no subgoals.")
        else:
            self.subgoal_list.validate_edit(parsed, self.environment, self.cell_history)
        return parsed.description

    def apply_edit(self, edit: Json) -> None:
        self._edits.append((self.step_count, edit))
        if isinstance(parsed := parse_edit(edit), LevelEdit):
            self.environment.move_object(parsed.source, parsed.target)
        else:
            self.subgoal_list.apply_edit(parsed, self.cell_history)
            self._send_subgoals()

    def get_state(self) -> State:
        actions: Any = self._actions
        if isinstance(self.environment.action_space, gym.spaces.Discrete | gym.spaces.Box):
            actions = np.array(actions)
            if actions.dtype.kind == "i":
                actions = actions.astype(np.min_scalar_type(-1 - int(np.abs(actions).max())))
        return {
            "step": self.step_count,
            "agent": self.agent.get_state() if self.agent.has_method("get_state") else None,
            "actions": encode_state(actions),
            "edits": list(self._edits),
            "first_logged_episode": self._first_logged_episode,
            "frame_checksum": self._compute_checksum(),
            "counters": asdict(self.counters),
            "rewards": asdict(self.goal_criterion),
            "cells": self.cell_history.get_state(),
            "subgoals": self.subgoal_list.get_state(),
        }

    def set_state(self, state: State) -> None:
        """Call on a new session only."""
        actions, edits = decode_state(state["actions"]), [(step, edit) for step, edit in state["edits"]]
        is_discrete = isinstance(self.environment.action_space, gym.spaces.Discrete)
        actions = actions.tolist() if is_discrete else list(actions)
        if state["agent"] is None:
            self._replay_training(actions, edits)
        else:
            self._replay_environment(actions, edits, state["step"] - len(actions), state["first_logged_episode"])
            self.step_count, self._actions, self._edits = state["step"], actions, edits
            self._first_logged_episode = state["first_logged_episode"]
            self.counters, self.goal_criterion = EpisodeCounters(**state["counters"]), GoalCriterion(**state["rewards"])
            self.cell_history.set_state(state["cells"])
            self.restore_agent(state)
        if self._compute_checksum() != state["frame_checksum"]:
            raise InputError("The environment no longer behaves as it did when this run was saved.")

    def restore_agent(self, state: State) -> None:
        """Restore only the agent, from a checkpoint that has its state."""
        self.subgoal_list.set_state(state["subgoals"])
        if self.subgoal_list.subgoals:
            self._send_subgoals()
        self.agent.set_state(state["agent"])

    def _replay_training(self, actions: list[Any], edits: list[tuple[int, Json]]) -> None:
        """The agent acts too, which advances its generators, but the logged action is taken."""
        for step in range(len(actions) + 1):
            for edit in (edit for edit_step, edit in edits if edit_step == step):
                self.apply_edit(edit)
            if step < len(actions):
                self.select_action()
                self.take_action(actions[step])

    def _replay_environment(
        self, actions: list[Any], edits: list[tuple[int, Json]], first_step: int, episode_index: int
    ) -> None:
        if episode_index:
            self.environment.reset(episode_index)
        for index in range(len(actions) + 1):
            for edit in (parse_edit(edit) for step, edit in edits if step == first_step + index):
                if isinstance(edit, LevelEdit):
                    self.environment.move_object(edit.source, edit.target)
            if index < len(actions) and any(self.environment.step(actions[index])[1:]):
                self.environment.reset(episode_index := episode_index + 1)

    def _begin_episode(self) -> None:
        counters = self.counters
        counters.episode_start_step, counters.episode_return = self.step_count, 0.0
        if not self._keeps_full_log:
            self._actions, self._edits, self._first_logged_episode = [], [], counters.episode_count
        self.environment.reset(counters.episode_count)
        self.cell_history.begin_episode()
        self.subgoal_list.reached_cells.clear()
        with self._seed_generators(2):
            self.agent.call_method("reset")

    def _record_outcome(self, reward: float, terminated: bool) -> None:
        counters, criterion = self.counters, self.goal_criterion
        had_terminal_reward = criterion.max_terminal_reward > 0
        criterion.record_outcome(reward, terminated)
        if criterion.max_terminal_reward and not had_terminal_reward:
            # The first positive terminal reward shows that earlier terminations were not the goal.
            counters.first_goal_step = counters.best_episode_length = None
        if criterion.is_goal(reward, terminated):
            length = self.step_count - counters.episode_start_step
            counters.first_goal_step = counters.first_goal_step or self.step_count
            counters.best_episode_length = min(length, counters.best_episode_length or length)

    def _send_subgoals(self) -> None:
        self.agent.call_method("set_subgoals", deepcopy(self.subgoal_list.subgoals))

    def _seed_generators(self, call_index: int) -> AbstractContextManager[None]:
        return seed_shared_generators(zlib.crc32(f"{self._seed} {self.step_count} {call_index}".encode()))

    def _compute_checksum(self) -> int:
        return zlib.crc32(self.environment.frame.tobytes())
