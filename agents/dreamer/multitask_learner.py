"""One agent for many tasks, conditioned on each task's demonstrations."""

from collections.abc import Sequence

import numpy as np

from agents.dreamer.episodes import EpisodeBatch
from agents.dreamer.models.agent import create_agent
from agents.dreamer.settings import ArcSettings
from agents.dreamer.training.action_sampler import ActionSampler
from agents.dreamer.training.exploration import collect_exploration_batch
from agents.dreamer.training.greedy_rollout import ROLLOUT_KEYS, GreedyRollout
from agents.dreamer.training.replay_buffer import EpisodeReplayBuffer
from engine.arc.batched_env import BatchedEnv, compute_min_canvas
from engine.arc.results import PredictionValidator, evaluate_actions
from engine.arc.tasks import Task
from engine.runs.learner import Json, MetricSample, NoEditsMixin, State, Stateful

EPISODES_PER_SAMPLED_TASK = 4
# A task's sampling weight is this value plus the gap between its best episode's return and the policy's.
MIN_TASK_SAMPLING_WEIGHT = 0.1


class MultitaskLearner(NoEditsMixin):
    """Each round explores one task, in round-robin order, and makes one update on a batch from several tasks."""

    def __init__(self, settings: ArcSettings, tasks: Sequence[Task], validators: Sequence[PredictionValidator]) -> None:
        self.settings, self.tasks, self._validators = settings, tasks, validators
        canvas = compute_min_canvas(*task.demonstrations for task in tasks)
        self.envs = [
            BatchedEnv(task.demonstrations, settings.selector_set, settings.episode_limit, canvas) for task in tasks
        ]
        self.rng = np.random.default_rng(settings.seed)
        demonstrations = [env.get_demonstration_frames() for env in self.envs]
        self.agent = create_agent(self.envs[0], settings, self.rng, demonstrations)
        self.replay_buffers = [EpisodeReplayBuffer(env) for env in self.envs]
        self.action_samplers = [ActionSampler(env.action_table) for env in self.envs]
        self.best_rollouts = [GreedyRollout.create_empty(env) for env in self.envs]
        self.round_count = 0
        # Load the compiled operations now, so that loading does not count as training time.
        GreedyRollout.from_policy(self.agent, self.envs[0], 0)
        self.envs[0].step_count = 0

    @property
    def step_count(self) -> int:
        return sum(env.step_count for env in self.envs)

    @property
    def episode_count(self) -> int:
        return self.round_count * (self.settings.guided_episode_count + self.settings.branch_count)

    def step(self) -> list[MetricSample]:
        explored_index = self.round_count % len(self.envs)
        env = self.envs[explored_index]
        batch = collect_exploration_batch(self.agent, env, self.action_samplers[explored_index], explored_index)
        self.replay_buffers[explored_index].add_episodes(batch)
        env.release_buffers()
        self.round_count += 1
        sampled_indices = self._sample_task_indices()
        losses = self.agent.update(EpisodeBatch.from_batches(map(self._sample_task_episodes, sampled_indices)))
        for task_index in {explored_index, sampled_indices[0]}:
            self.best_rollouts[task_index] = self.best_rollouts[task_index].select_better(
                GreedyRollout.from_policy(self.agent, self.envs[task_index], self.round_count, task_index)
            )
        solved_count = sum(
            rollout.solved_count == env.demonstration_count
            for rollout, env in zip(self.best_rollouts, self.envs, strict=True)
        )
        return [
            MetricSample("greedy/tasks_solved", solved_count),
            *(MetricSample(f"loss/{name}", loss.item()) for name, loss in losses.items()),
        ]

    def create_snapshot(self, allow_cached: bool = False) -> tuple[GreedyRollout, ...]:
        return tuple(self.best_rollouts)

    def compute_result(self, allow_cached: bool = False) -> Json:
        action_set = self.settings.selector_set
        task_results = [
            evaluate_actions(task, rollout.decode_actions(action_set), action_set, validator)
            for task, rollout, validator in zip(self.tasks, self.best_rollouts, self._validators, strict=True)
        ]
        return {
            "agent": self.settings.agent,
            "steps": self.step_count,
            "updates": self.round_count,
            "tasks": task_results,
        }

    def get_state(self) -> State:
        return self.agent.get_state() | {
            "replays": _stack_states(self.replay_buffers),
            "leads": _stack_states(self.action_samplers),
            "best": [ROLLOUT_KEYS.to_stored(rollout._asdict()) for rollout in self.best_rollouts],
            "chance": self.rng.bit_generator.state,
            "rounds": self.round_count,
            "steps": [env.step_count for env in self.envs],
        }

    def set_state(self, state: State) -> None:
        self.agent.set_state(state)
        _load_stacked_states(self.replay_buffers, state["replays"])
        _load_stacked_states(self.action_samplers, state["leads"])
        self.best_rollouts = [GreedyRollout(**ROLLOUT_KEYS.from_stored(rollout)) for rollout in state["best"]]
        self.rng.bit_generator.state, self.round_count = state["chance"], state["rounds"]
        for env, step_count in zip(self.envs, state["steps"], strict=True):
            env.step_count = step_count

    def _sample_task_indices(self) -> list[int]:
        """Sample the tasks of one batch from those that have been explored."""
        explored_tasks = zip(self.replay_buffers[: self.round_count], self.best_rollouts, strict=False)
        return_gaps = [float(buffer.best_scores.max()) - rollout.episode_return for buffer, rollout in explored_tasks]
        weights = MIN_TASK_SAMPLING_WEIGHT + np.clip(return_gaps, 0, None)
        task_count = self.settings.batch_size // EPISODES_PER_SAMPLED_TASK
        return self.rng.choice(len(weights), task_count, p=weights / weights.sum()).tolist()

    def _sample_task_episodes(self, task_index: int) -> EpisodeBatch:
        return (
            self.replay_buffers[task_index]
            .sample(EPISODES_PER_SAMPLED_TASK, self.rng)
            ._replace(task_indices=np.full(EPISODES_PER_SAMPLED_TASK, task_index))
        )


def _stack_states(components: Sequence[Stateful]) -> State:
    """A few large arrays save far faster than thousands of small ones."""
    states = [component.get_state() for component in components]
    return {name: np.stack([state[name] for state in states]) for name in states[0]}


def _load_stacked_states(components: Sequence[Stateful], stacked: State) -> None:
    for index, component in enumerate(components):
        component.set_state({name: rows[index] for name, rows in stacked.items()})
