"""The ARC learner, which trains one agent on one task's demonstrations."""

from agents.dreamer.inspection.snapshot import ArcSnapshot
from agents.dreamer.inspection.snapshot_builder import SnapshotBuilder
from agents.dreamer.settings import ArcSettings
from agents.dreamer.solved_tasks import RETURN_METRIC, SOLVED_METRIC
from agents.dreamer.training.greedy_rollout import ROLLOUT_KEYS, GreedyRollout
from agents.dreamer.training.trainer import Trainer
from engine.arc.batched_env import BatchedEnv
from engine.arc.results import PredictionValidator, evaluate_actions
from engine.arc.tasks import Task
from engine.runs.learner import Json, MetricSample, NoEditsMixin, State

# Rounds between greedy episodes.
EVALUATION_INTERVAL_ROUNDS = 4
# The rounds without a better solution after which training stops, and the same limit while the replay buffer contains a
# better episode than the policy's.
EARLY_STOP_ROUNDS, EXTENDED_EARLY_STOP_ROUNDS = 40, 300


class ArcLearner(NoEditsMixin):
    """Each call of `step` is one round: several thousand simulator steps and one update."""

    def __init__(self, settings: ArcSettings, task: Task, validator: PredictionValidator) -> None:
        """Only `validator` has the test outputs, and only `compute_result` calls it."""
        self.settings, self.task, self._validator = settings, task.remove_test_outputs(), validator
        self.env = BatchedEnv(task.demonstrations, settings.selector_set, settings.episode_limit)
        self.trainer = Trainer(self.env, settings)
        # The latest greedy rollout, and the best one, which produces the predictions. Both start empty.
        self.latest_rollout = self.best_rollout = GreedyRollout.create_empty(self.env)
        self.solved_at_step: int | None = None
        self._snapshot_builder = SnapshotBuilder(self.trainer, self.task)
        # Load the compiled operations now, so that loading does not count as training time.
        GreedyRollout.from_policy(self.trainer.agent, self.env, 0)
        self.env.step_count = 0

    @property
    def step_count(self) -> int:
        return self.env.step_count

    @property
    def episode_count(self) -> int:
        return self.trainer.round_count * (self.settings.guided_episode_count + self.settings.branch_count)

    @property
    def is_solved(self) -> bool:
        return self.best_rollout.solved_count == self.env.demonstration_count

    @property
    def finished(self) -> bool:
        """Whether the demonstrations are solved and the search for a shorter solution has reached its round limit."""
        if not (self.is_solved and self.settings.stop_when_solved):
            return False
        has_better_episode = self.trainer.replay_buffer.best_scores.max() > self.best_rollout.episode_return + 0.01
        if has_better_episode:
            max_rounds = EXTENDED_EARLY_STOP_ROUNDS
        else:
            max_rounds = EARLY_STOP_ROUNDS if len(self.best_rollout.actions) > 1 else 0
        return self.trainer.round_count >= self.best_rollout.training_round + max_rounds

    def step(self) -> list[MetricSample]:
        samples = self.trainer.train_round()
        if self.trainer.round_count % EVALUATION_INTERVAL_ROUNDS == 0:
            self.latest_rollout = GreedyRollout.from_policy(self.trainer.agent, self.env, self.trainer.round_count)
            self.best_rollout = self.best_rollout.select_better(self.latest_rollout)
            if self.is_solved and self.solved_at_step is None:
                self.solved_at_step = self.step_count
            samples += (
                MetricSample(RETURN_METRIC, self.latest_rollout.episode_return),
                MetricSample(SOLVED_METRIC, self.latest_rollout.solved_count),
            )
        return samples

    def create_snapshot(self, allow_cached: bool = False) -> ArcSnapshot:
        return ArcSnapshot(
            self.step_count,
            self.episode_count,
            self.trainer.round_count,
            self.solved_at_step,
            self.finished,
            latest_solution=self._snapshot_builder.build_solution(
                self.latest_rollout.decode_actions(self.settings.selector_set)
            ),
            best_solution=self._snapshot_builder.build_solution(
                self.best_rollout.decode_actions(self.settings.selector_set)
            ),
            imagined_rollouts=self._snapshot_builder.get_imagined_rollouts(
                self.latest_rollout.actions, self.latest_rollout.training_round if allow_cached else None
            ),
        )

    def compute_result(self, allow_cached: bool = False) -> Json:
        actions = self.best_rollout.decode_actions(self.settings.selector_set)
        return evaluate_actions(self.task, actions, self.settings.selector_set, self._validator) | {
            "agent": self.settings.agent,
            "steps": self.step_count,
            "episodes": self.episode_count,
            "updates": self.trainer.round_count,
            "solved_at_step": self.solved_at_step,
        }

    def get_state(self) -> State:
        rollouts = {
            "latest": ROLLOUT_KEYS.to_stored(self.latest_rollout._asdict()),
            "best": ROLLOUT_KEYS.to_stored(self.best_rollout._asdict()),
        }
        return rollouts | {"practice": self.trainer.get_state(), "solved_at_step": self.solved_at_step}

    def set_state(self, state: State) -> None:
        self.trainer.set_state(state["practice"])
        self.latest_rollout, self.best_rollout = (
            GreedyRollout(**ROLLOUT_KEYS.from_stored(state["latest"])),
            GreedyRollout(**ROLLOUT_KEYS.from_stored(state["best"])),
        )
        self.solved_at_step = state["solved_at_step"]
