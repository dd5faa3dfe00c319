"""The learner of a maze run whose agent is user-supplied."""

from collections.abc import Callable
from typing import Any

from agents.custom.adapter import AgentAdapter
from agents.custom.errors import AgentError
from agents.custom.evaluation import evaluate_agent
from agents.custom.loading import load_agent_class
from agents.custom.session import TrainingSession
from agents.custom.snapshot_builder import SnapshotBuilder
from agents.custom.worlds import AgentEnvironment
from agents.gats.inspection import evaluation
from agents.gats.inspection.snapshot import MazeSnapshot
from engine.errors import TrainingError
from engine.maze.worlds import MazeWorld, World
from engine.runs.learner import Json, MetricSample, State
from engine.runs.run_directory import Manifest

# Each evaluation copies the agent, which may grow, so the interval doubles here and whenever the step count does.
FIRST_DOUBLING_STEP = 10_000


class CustomLearner:
    def __init__(self, manifest: Manifest, create_world: Callable[[], World], world: World | None = None) -> None:
        """`create_world` creates the evaluation worlds and, unless `world` is passed, the training world."""
        self._agent_class = load_agent_class(manifest)
        self._seed, self._options = manifest.settings["seed"], manifest.settings.get("agent_options") or {}
        self._create_world = create_world
        self.check_interrupt: Callable[[], None] = lambda: None
        self.session = self._create_session(world)
        self._snapshot_builder = SnapshotBuilder(self.session)
        self._evaluation_environment: AgentEnvironment | None = None

    @property
    def step_count(self) -> int:
        return self.session.step_count

    @property
    def episode_count(self) -> int:
        return self.session.counters.episode_count

    @property
    def environment(self) -> World:
        return self.session.environment.world

    def step(self) -> list[MetricSample]:
        interval = evaluation.EVALUATION_INTERVAL_STEPS << (self.step_count // FIRST_DOUBLING_STEP).bit_length()
        # The evaluation comes first, so that interrupting it leaves the state as it was.
        is_due = (self.step_count + 1) % interval == 0 and not self.environment.is_layout_fixed
        samples = self._evaluate_briefly() if is_due else []
        return samples + self.session.take_action(self.session.select_action())

    def preview_next_frame(self) -> Any:
        """Take the next action in the environment alone. The learner must be discarded afterward."""
        self.session.environment.step(self.session.select_action())
        return self.session.environment.frame

    def validate_edit(self, edit: Json) -> str:
        return self.session.validate_edit(edit)

    def apply_edit(self, edit: Json) -> None:
        self.session.apply_edit(edit)

    def create_snapshot(self, allow_cached: bool = False) -> MazeSnapshot:
        return self._snapshot_builder.create_snapshot(allow_cached)

    def compute_result(self, allow_cached: bool = False) -> Json:
        world = self.environment
        # A maze is deterministic, but an agent that has no `act_greedily` may still explore.
        is_deterministic = isinstance(world, MazeWorld) and self.session.agent.has_method("act_greedily")
        try:
            result = evaluate_agent(
                self._copy_agent(),
                AgentEnvironment(self._create_world()),
                self.session.goal_criterion,
                range(1 if is_deterministic else evaluation.EVALUATION_EPISODES),
                evaluation.MIN_EVALUATION_STEPS if allow_cached else None,
            )
        except AgentError as error:
            raise TrainingError(f"The evaluation at step {self.step_count:,} failed: {error}.") from error
        return {
            "steps": self.step_count,
            "episodes": self.episode_count,
            "first_goal_step": self.session.counters.first_goal_step,
            **result,
            "shortest_route": len(world.original_maze.shortest_route) if isinstance(world, MazeWorld) else None,
            "held_out": world.is_evaluation_held_out,
            **dict.fromkeys(("model_warning", "generator_accuracy", "moves_never_taken")),
        }

    def get_state(self) -> State:
        return self.session.get_state()

    def set_state(self, state: State) -> None:
        if self.step_count:
            self.session = self._create_session()
            self._snapshot_builder = SnapshotBuilder(self.session)
        self.session.set_state(state)

    def _create_session(self, world: World | None = None) -> TrainingSession:
        environment = AgentEnvironment(world or self._create_world())
        spaces = environment.observation_space, environment.action_space
        return TrainingSession(
            AgentAdapter(self._agent_class, *spaces, self._seed, self._options), environment, self._seed
        )

    def _copy_agent(self) -> AgentAdapter:
        """Return an independent agent, by its checkpoint if it has one, else by a deep copy or by replay."""
        if agent := self.session.agent.create_deep_copy():
            return agent
        state = self.get_state()
        if state["agent"]:
            session = self._create_session(self._get_evaluation_environment().world)
            session.restore_agent(state)
        else:
            (session := self._create_session()).set_state(state)
        return session.agent

    def _get_evaluation_environment(self) -> AgentEnvironment:
        self._evaluation_environment = self._evaluation_environment or AgentEnvironment(self._create_world())
        return self._evaluation_environment

    def _evaluate_briefly(self) -> list[MetricSample]:
        result = evaluate_agent(
            self._copy_agent(),
            self._get_evaluation_environment(),
            self.session.goal_criterion,
            evaluation.select_periodic_episodes(self.step_count),
            evaluation.PERIODIC_MAX_STEPS,
            self.check_interrupt,
        )
        return evaluation.build_periodic_samples(result)
