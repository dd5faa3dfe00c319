"""Builds the parts of a snapshot. It draws no random numbers and does not use the learner's environment."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from agents.dreamer.episodes import record_in_all_views
from agents.dreamer.inspection.snapshot import ImaginedRollout, ImaginedStep, Solution
from agents.dreamer.inspection.tree_builder import build_lookahead_trees
from agents.dreamer.models.agent import DreamerAgent
from agents.dreamer.training.trainer import Trainer
from agents.lookahead_tree import LookaheadTree
from engine.arc.actions import ACTION_SETS, Action
from engine.arc.batched_env import BatchedEnv
from engine.arc.palette import PADDING, render_grids
from engine.arc.tasks import Grid, Task
from engine.arc.trace import trace_actions


class SnapshotBuilder:
    def __init__(self, trainer: Trainer, task: Task) -> None:
        self._agent, self._task, settings = trainer.agent, task, trainer.settings
        self._env = BatchedEnv(task.demonstrations, settings.selector_set, settings.episode_limit)
        self._actions = ACTION_SETS[settings.selector_set]
        self._cached_rollouts: tuple[ImaginedRollout, ...] = ()
        self._cache_key: int | None = None

    def build_solution(self, actions: Sequence[Action]) -> Solution:
        traces_and_outputs = [(trace_actions(pair.input, actions), pair.output) for pair in self._task.demonstrations]
        return Solution(
            tuple(actions),
            tuple(steps for steps, _ in traces_and_outputs),
            tuple(np.array_equal(steps[-1].grid, output) for steps, output in traces_and_outputs),
            tuple(trace_actions(grid, actions) for grid in self._task.test_inputs),
        )

    def get_imagined_rollouts(self, actions: Sequence[int], cache_key: int | None) -> tuple[ImaginedRollout, ...]:
        """Return the cached rollouts if `cache_key` is not None and equals that of the previous call."""
        if isinstance(self._agent, DreamerAgent) and (cache_key is None or cache_key != self._cache_key):
            self._cached_rollouts, self._cache_key = self._imagine_rollouts(self._agent, actions), cache_key
        return self._cached_rollouts

    @torch.no_grad()
    def _imagine_rollouts(self, agent: DreamerAgent, actions: Sequence[int]) -> tuple[ImaginedRollout, ...]:
        model, episodes = agent.recurrent_encoder, record_in_all_views(self._env, actions)
        states = [model.observe_step(episodes.frames[:, 0], None, None)]
        for time_step in range(len(actions)):
            states.append(model.imagine_step(states[-1], model.to_tensor(episodes.actions[:, time_step]), None))
        decoded_actions, rollouts = [self._actions[action] for action in actions], []
        trees = build_lookahead_trees(agent, states[0], [action.name for action in self._actions])
        for view_index, (rollout_states, (nodes, node_states)) in enumerate(
            zip(torch.stack(states, 1), trees, strict=True)
        ):
            steps = trace_actions(self._task.demonstrations[view_index].input, decoded_actions)
            rewards = (
                [0.0, *model.predict_reward_and_continue(rollout_states[1:])[0].tolist()],
                [0.0, *episodes.rewards[view_index].tolist()],
            )
            imagined_steps = tuple(
                ImaginedStep(step.action, grid, step.grid, predicted_reward, real_reward)
                for step, grid, predicted_reward, real_reward in zip(
                    steps, self._decode_grids(agent, rollout_states), *rewards, strict=False
                )
            )
            rollouts.append(
                ImaginedRollout(
                    imagined_steps, LookaheadTree(nodes, render_grids(self._decode_grids(agent, node_states)), ())
                )
            )
        return tuple(rollouts)

    def _decode_grids(self, agent: DreamerAgent, states: Tensor) -> tuple[Grid, ...]:
        """Return each cell's most probable color. Padding in the first row and column determines the grid size."""
        logits = agent.recurrent_encoder.decode_states(states).unflatten(2, self._env.canvas).numpy(force=True)
        colors = logits[:, :PADDING].argmax(1).astype(np.int8)
        is_inside = logits[:, :PADDING].max(1) > logits[:, PADDING]
        heights, widths = is_inside[:, :, 0].sum(1).clip(1), is_inside[:, 0].sum(1).clip(1)
        return tuple(grid[:height, :width] for grid, height, width in zip(colors, heights, widths, strict=True))
