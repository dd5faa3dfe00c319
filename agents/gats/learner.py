"""The maze learner: an agent in its world, as the runner steps it."""

from collections.abc import Callable
from dataclasses import asdict
from itertools import count

import numpy as np

from agents.gats.agent import GatsAgent
from agents.gats.edit_handler import apply_subgoal_edit, validate_subgoal_edit
from agents.gats.inspection.evaluation import (
    EVALUATION_INTERVAL_STEPS,
    MIN_EVALUATION_STEPS,
    PERIODIC_MAX_STEPS,
    build_periodic_samples,
    compute_generator_accuracy,
    evaluate_policy,
    format_model_warning,
    select_periodic_episodes,
)
from agents.gats.inspection.projection import MapProjection
from agents.gats.inspection.snapshot import MazeSnapshot
from agents.gats.inspection.snapshot_builder import SnapshotBuilder
from agents.gats.memory.frames import Frame
from agents.gats.migration import restore_agent
from agents.gats.planning.navigator import MAX_TRAINING_NODES
from agents.gats.planning.subgoal_discovery import select_spaced_steps
from agents.gats.planning.subgoals import compute_perceptual_hash
from agents.gats.settings import MazeSettings
from agents.gats.subgoal_edits import LevelEdit, OrderEdit, SubgoalEdit, parse_edit
from engine.errors import InputError
from engine.key_map import KeyMap
from engine.maze.gym_world import GymWorld
from engine.maze.rules import Cell
from engine.maze.worlds import MazeWorld, World
from engine.runs.learner import Json, MetricSample, State

LOSS_LOG_INTERVAL_STEPS = 20
IDEAL_SUBGOAL_COUNT = 3
_COUNTER_KEYS = KeyMap(
    episode_count="episodes",
    first_goal_step="first_goal_step",
    last_episode_length="last_length",
    best_episode_length="best_length",
)


class MazeLearner:
    def __init__(
        self, settings: MazeSettings, create_world: Callable[[], World], environment: World | None = None
    ) -> None:
        """`create_world` creates the evaluation worlds and, unless `environment` is passed, the training world."""
        self._create_world = create_world
        self.environment = environment or create_world()
        first_image = self.environment.reset()
        self.agent = GatsAgent(first_image, len(self.environment.action_names), settings)
        self.check_interrupt: Callable[[], None] = lambda: None
        self.explains_decisions = True
        self.episode_count = 0
        self.first_goal_step: int | None = None
        self.last_episode_length: int | None = None
        self.best_episode_length: int | None = None
        # This episode's actions, which are replayed to restore the environment's state.
        self._actions: list[int] = []
        # The actions of earlier episodes, recorded only if the world depends on them.
        self._past_actions: list[int] = []
        # This episode's level edits, each after a number of its actions.
        self._level_edits: list[tuple[int, Cell, Cell]] = []
        self._evaluation_world: World | None = None
        self.agent.navigator.locate_cell = lambda state, cell: MapProjection(state, self.environment).to_position(cell)
        self._snapshot_builder = SnapshotBuilder(self)
        if settings.subgoals == "ideal" and isinstance(self.environment, MazeWorld):
            self.agent.layout.subgoal_set.replace_discovered("ideal", self._select_ideal_frames(self.environment))
        self.agent.is_layout_fixed = not (self.environment.has_many_levels and self.agent.can_navigate)
        self._load_libraries()
        self.agent.begin_episode(first_image)

    @property
    def step_count(self) -> int:
        return self.agent.step_count

    @property
    def episode_step_count(self) -> int:
        return len(self._actions)

    def step(self) -> list[MetricSample]:
        agent = self.agent
        # The evaluation comes first, so that interrupting it leaves the state as it was.
        is_due = (agent.step_count + 1) % EVALUATION_INTERVAL_STEPS == 0 and not self.environment.is_layout_fixed
        samples = self._evaluate_briefly() if is_due else []
        self._actions.append(agent.action)
        image, reward, terminated, truncated = self.environment.step(agent.action)
        previous_max_reward = agent.reward_scale.max_terminal_reward
        agent.observe_transition(image, reward, terminated, truncated)
        if agent.step_count % LOSS_LOG_INTERVAL_STEPS == 0:
            samples += [MetricSample(f"loss/{name}", loss) for name, loss in agent.collect_losses().items()]
        if terminated or truncated:
            self.episode_count += 1
            self.last_episode_length = length = len(self._actions)
            if agent.reward_scale.max_terminal_reward and not previous_max_reward:
                # The first positive terminal reward shows that earlier terminations were not the goal.
                self.first_goal_step = self.best_episode_length = None
            if agent.reward_scale.is_goal(reward, terminated):
                self.first_goal_step = self.first_goal_step or agent.step_count
                self.best_episode_length = min(length, self.best_episode_length or length)
            samples += MetricSample("episode/return", agent.episode_return), MetricSample("episode/length", length)
            if self.environment.depends_on_history:
                self._past_actions += self._actions
            self._actions, self._level_edits = [], []
            agent.begin_episode(self.environment.reset(self.episode_count))
        return samples

    def preview_next_frame(self) -> np.ndarray:
        """Take the next action in the environment alone. The learner must be discarded afterward."""
        return self.environment.step(self.agent.action)[0]

    def validate_edit(self, edit: Json) -> str:
        parsed = parse_edit(edit)
        if isinstance(parsed, SubgoalEdit):
            validate_subgoal_edit(parsed, self.agent, self.environment)
        elif isinstance(parsed, LevelEdit):
            parsed.require_episode(self.episode_count)
            self.environment.validate_move(parsed.source, parsed.target)
        return parsed.description

    def apply_edit(self, edit: Json) -> None:
        match parse_edit(edit):
            case SubgoalEdit() as subgoal_edit:
                apply_subgoal_edit(subgoal_edit, self.agent, self.environment)
            case OrderEdit(after=labels):
                self.agent.events.reorder_subgoals(labels)
                self.agent.layout.reorder_subgoals(labels)
                self.agent.navigator.invalidate_route()
                self.agent.select_action()
            case LevelEdit(source, target):
                self._level_edits.append((len(self._actions), source, target))
                self.agent.replace_observation(self.environment.move_object(source, target))

    def create_snapshot(self, allow_cached: bool = False) -> MazeSnapshot:
        return self._snapshot_builder.create_snapshot(allow_cached)

    def compute_result(self, allow_cached: bool = False) -> Json:
        accuracy, world = compute_generator_accuracy(self.agent, self.environment), self.environment
        return {
            "steps": self.step_count,
            "episodes": self.episode_count,
            "first_goal_step": self.first_goal_step,
            **evaluate_policy(
                self.agent, self._create_world(), max_steps=MIN_EVALUATION_STEPS if allow_cached else None
            ),
            "model_warning": format_model_warning(self.agent) or None,
            "shortest_route": len(world.original_maze.shortest_route) if isinstance(world, MazeWorld) else None,
            "held_out": world.is_evaluation_held_out,
            "generator_accuracy": accuracy and accuracy.correct_fraction,
            "moves_never_taken": accuracy and accuracy.transition_count,
        }

    def get_state(self) -> State:
        state = _COUNTER_KEYS.read_attributes(self)
        if isinstance(world := self.environment, GymWorld):
            # What `load_policy` needs in order to act without the environment.
            state["interface"] = {
                "observation_format": asdict(world.observation_format),
                "reference_image": self.agent.layout.frame_codec.reference_image,
                "first_action": world.first_action,
            }
        return state | {
            "agent": self.agent.get_state(),
            "actions": np.array(self._actions, np.int8),
            "past_actions": np.array(self._past_actions, np.int8),
            "level_edits": self._level_edits,
        }

    def set_state(self, state: State) -> None:
        _COUNTER_KEYS.write_attributes(self, state)
        restore_agent(self.agent, state["agent"])
        self._actions = state["actions"].tolist()
        self._past_actions = state["past_actions"].tolist() if "past_actions" in state else []
        self._level_edits = [(step, tuple(a), tuple(b)) for step, a, b in state.get("level_edits", ())]
        if self.environment.depends_on_history:
            self._replay_past_episodes()
        image = self.environment.reset(self.episode_count)
        for step_index in range(len(self._actions) + 1):
            for _, source, target in (edit for edit in self._level_edits if edit[0] == step_index):
                image = self.environment.move_object(source, target)
            if step_index < len(self._actions):
                image = self.environment.step(self._actions[step_index])[0]
        if not self.agent.is_observing(image):
            raise InputError("The environment no longer behaves as it did when this run was saved.")

    def _load_libraries(self) -> None:
        """The first hash loads scipy and the first search numba, which would delay a step and any edit behind it."""
        agent = self.agent
        if agent.uses_layout:
            compute_perceptual_hash(agent.layout.frame_codec, ())
        if agent.can_navigate and not self.environment.is_layout_fixed:
            agent.navigator.load_search_kernel()

    def _evaluate_briefly(self) -> list[MetricSample]:
        """Play a few seeds that neither training nor the final evaluation uses."""
        self._evaluation_world = self._evaluation_world or self._create_world()
        indices = select_periodic_episodes(self.step_count)
        result = evaluate_policy(
            self.agent, self._evaluation_world, indices, PERIODIC_MAX_STEPS, MAX_TRAINING_NODES, self.check_interrupt
        )
        return build_periodic_samples(result)

    def _replay_past_episodes(self) -> None:
        self.environment, has_ended, episode_indices = self._create_world(), True, count()
        for action in self._past_actions:
            if has_ended:
                self.environment.reset(next(episode_indices))
            _, _, terminated, truncated = self.environment.step(action)
            has_ended = terminated or truncated

    def _select_ideal_frames(self, world: MazeWorld) -> list[Frame]:
        """Three junctions about evenly spaced on the shortest route, and the goal."""
        route = world.maze.shortest_route
        steps = select_spaced_steps([world.maze.is_junction(position.cell) for position in route], IDEAL_SUBGOAL_COUNT)
        return [
            self.agent.layout.frame_codec.encode_image(world.env.render_position(route[step])) for step in [*steps, -1]
        ]
