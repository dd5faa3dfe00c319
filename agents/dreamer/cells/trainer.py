"""Trains one `CellPolicy`. Each cell's part in a paint step is one episode for the networks."""

from typing import NamedTuple

import numpy as np

from agents.dreamer.cells.frames import COPIED_SOURCE, CellFrames
from agents.dreamer.cells.policy import CellPolicy, PaintStep
from agents.dreamer.episodes import EpisodeBatch
from engine.arc.cells.env import CellEnv, compute_reward_map
from engine.arc.cells.evidence import ANY_COLOR, Evidence, flatten_evidence, is_allowed
from engine.arc.cells.observer import Grids, flatten_grids
from engine.runs.learner import MetricSample, State

UPDATES_PER_ROUND = 6
# A distinct episode is sampled by its count to this power, so that a rare kind of cell is not lost among the others.
COUNT_EXPONENT = 0.2


class CellEpisode(NamedTuple):
    """A greedy episode on all working grids."""

    steps: tuple[PaintStep, ...]
    # For each step, each cell's reward.
    reward_maps: tuple[np.ndarray, ...]
    grids: Grids
    demonstration_correctness: tuple[bool, ...]
    follows_test_hints: bool

    @property
    def is_solved(self) -> bool:
        return all(self.demonstration_correctness) and self.follows_test_hints

    @property
    def episode_return(self) -> float:
        return float(sum(reward_map.sum() for reward_map in self.reward_maps))


class CellTrainer:
    def __init__(self, policy: CellPolicy, env: CellEnv, test_hints: Evidence, subgoals: list[Evidence]) -> None:
        """A stage that reaches one of `subgoals` is rewarded for that, and a test input by its `test_hints`."""
        self.policy, self._env, self._test_hints, self._subgoals = policy, env, test_hints, subgoals
        self.round_count = 0
        self.episode = self.run_greedy_episode()

    def run_greedy_episode(self) -> CellEpisode:
        """The episode ends early at a step that makes a cell wrong."""
        steps, reward_maps, grids = [], [], self.policy.encoder.start_grids
        for step in self.policy.iterate_steps():
            steps.append(step)
            reward_maps.append(self._compute_rewards(step.before, grids := step.grids))
            if reward_maps[-1].min() < 0:
                break
        predictions = grids[-len(self._test_hints) :]
        follows_hints = bool(
            is_allowed(flatten_evidence(self._test_hints, predictions), flatten_grids(predictions)).all()
        )
        return CellEpisode(tuple(steps), tuple(reward_maps), grids, self._env.submit_grids(grids), follows_hints)

    def train_round(self) -> list[MetricSample]:
        """Explore from each state of the last greedy episode, update the networks, and run a new greedy episode."""
        agent, losses = self.policy.agent, {}
        if self.episode.steps:
            episodes, weights = self._collect_episodes()
            for _ in range(UPDATES_PER_ROUND):
                rows = agent.rng.choice(len(weights), agent.settings.batch_size, p=weights / weights.sum())
                losses = agent.update(EpisodeBatch(*(array[rows] for array in episodes)))
        self.round_count += 1
        self.episode = self.run_greedy_episode()
        return [MetricSample(f"loss/{name}", loss.item()) for name, loss in losses.items()]

    def get_state(self) -> State:
        agent = self.policy.agent
        return agent.get_state() | {"rng": agent.rng.bit_generator.state, "rounds": self.round_count}

    def set_state(self, state: State) -> None:
        self.policy.agent.set_state(state)
        self.policy.agent.rng.bit_generator.state, self.round_count = state["rng"], state["rounds"]
        self.episode = self.run_greedy_episode()

    def _collect_episodes(self) -> tuple[EpisodeBatch, np.ndarray]:
        """Try each source on every cell, and one sample of the policy. Return the distinct episodes with weights."""
        rng, rows, counts = self.policy.agent.rng, [], []
        for before, predictions, actions, _ in self.episode.steps:
            scores = predictions.probabilities[before.frame_indices]
            sampled_actions = (scores / rng.standard_exponential(scores.shape)).argmax(1)
            has_reward = self._find_rewarded_cells(before)
            for trial in (sampled_actions, *(np.full_like(actions, action) for action in range(scores.shape[1]))):
                rewards = self._compute_rewards(before, before.paint_grids(trial)).astype(np.int64)
                keys = ((before.frame_indices * scores.shape[1] + trial) * 8 + rewards + 4)[has_reward]
                _, cells, key_counts = np.unique(keys, return_index=True, return_counts=True)
                cells = np.flatnonzero(has_reward)[cells]
                outcomes = trial[cells], rewards[cells], np.full(len(cells), trial is sampled_actions)
                rows.append(np.column_stack([before.frames[before.frame_indices[cells]], *outcomes]))
                counts.append(key_counts)
        distinct, inverse = np.unique(np.concatenate(rows), axis=0, return_inverse=True)
        frames = np.repeat(distinct[:, None, :-3], 2, 1).astype(np.int8)
        frames[:, 1, COPIED_SOURCE] = distinct[:, -3]
        actions, rewards, is_policy_action = distinct[:, -3:-2], distinct[:, -2:-1], distinct[:, -1:] > 0
        lengths = np.ones(len(distinct), np.int64)
        episodes = EpisodeBatch(frames, actions, rewards.astype(np.float32), is_policy_action, lengths, 0 * lengths)
        return episodes, np.bincount(inverse, np.concatenate(counts)) ** COUNT_EXPONENT

    def _get_subgoal(self, before: CellFrames) -> Evidence | None:
        index = self.policy.encoder.hypothesis.stages[before.stage_index].subgoal_index
        return None if index is None else self._subgoals[index]

    def _find_rewarded_cells(self, before: CellFrames) -> np.ndarray:
        """Return a mask of the cells of the demonstrations, and those of test inputs that have a hint."""
        has_reward = np.ones(len(before.frame_indices), bool)
        test_grids = before.grids[-len(self._test_hints) :]
        hints = flatten_evidence(self._test_hints, test_grids)
        has_reward[self.policy.demonstration_cell_count :] = hints != ANY_COLOR
        return has_reward

    def _compute_rewards(self, before: CellFrames, grids: Grids) -> np.ndarray:
        reward_maps, test_count = self._env.step(before.grids, grids), len(self._test_hints)
        if subgoal := self._get_subgoal(before):
            return compute_reward_map(flatten_evidence(subgoal, grids), *map(flatten_grids, (before.grids, grids)))
        test_grids = before.grids[-test_count:], grids[-test_count:]
        hints = flatten_evidence(self._test_hints, test_grids[0])
        return flatten_grids([*reward_maps, compute_reward_map(hints, *map(flatten_grids, test_grids))])
