"""The GATS agent. Its only inputs are images of cells and rewards."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from agents.devices import select_device
from agents.gats.memory.frames import MAX_COLOR_CLASSES, Transition
from agents.gats.models.dynamics import DynamicsModel, apply_outcome
from agents.gats.perception.cell_classes import CellClasses
from agents.gats.perception.grid_state import GridState
from agents.gats.planning.event_subgoals import EventSubgoals
from agents.gats.planning.layout_planner import LayoutPlanner
from agents.gats.planning.navigator import MAX_TRAINING_NODES, Navigator
from agents.gats.settings import MazeSettings
from engine.key_map import KeyMap
from engine.runs.learner import State

PREDICTION_HISTORY_LENGTH = 200
# A layout with more frames than this many for each cell has movable objects, and its frames hardly recur.
MAX_FRAMES_PER_CELL = 2
# Search replaces the frames of such a layout only if the model predicts at least this fraction of new transitions.
MIN_SEARCH_ACCURACY = 0.7

_SCALAR_KEYS = KeyMap(
    step_count="steps",
    action="action",
    episode_return="episode_return",
    prediction_correctness="first_tries",
    is_layout_fixed="is_layout_fixed",
    _is_episode_edited="is_episode_edited",
    _last_transition="last_transition",
)


class GatsAgent:
    """Call `begin_episode` with the first image, execute `action`, and pass the outcome to `observe_transition`.

    It learns one dynamics model, and searches it from the present state (`navigator`). For as long as its frames
    recur, it also stores them and learns their values (`layout`), which then take the place of most of that search.
    """

    def __init__(
        self, first_image: np.ndarray, action_count: int, settings: MazeSettings, known_cells: Iterable[bytes] = ()
    ) -> None:
        # Networks this small are bound by the cost of launching kernels, so the CPU is the faster device.
        device = select_device(settings.device)
        self.settings = settings
        self.uses_lookahead = settings.agent == "gats"
        self._rng = rng = np.random.default_rng(settings.seed)
        self.cell_classes = CellClasses(known_cells)
        self.dynamics = DynamicsModel(self.cell_classes, action_count, settings.adversarial_weight, rng, device)
        self.layout = LayoutPlanner(first_image, self.dynamics, settings, rng, device)
        self.reward_scale = self.layout.replay_buffer.reward_scale
        self.events = EventSubgoals(self.cell_classes, self.dynamics.localizer)
        self.navigator = self.create_navigator(rng, True, MAX_TRAINING_NODES)
        self.step_count = self.action = 0
        self.episode_return = 0.0
        # For the most recent new transitions, whether the model predicted them correctly.
        self.prediction_correctness: list[bool] = []
        # Whether every episode so far has had the first one's layout, in full view.
        self.is_layout_fixed = True
        self._is_episode_edited = False
        self._last_transition: list[State] = []

    @property
    def sees_grid(self) -> bool:
        return not self.layout.frame_codec.is_one_hot

    @property
    def can_navigate(self) -> bool:
        """DQN and the paper's one-step backup always learn from frames."""
        return self.uses_lookahead and self.settings.backup == "graph" and self.sees_grid

    @property
    def uses_layout(self) -> bool:
        """Whether this episode's decisions come from `layout`, and not from `navigator`."""
        return not self.can_navigate or (self.is_layout_fixed and not self._is_episode_edited)

    @property
    def last_transition_states(self) -> list[GridState]:
        """The navigator's last actual state and, if there was one, its prediction."""
        return [GridState(**fields) for fields in self._last_transition]

    def create_navigator(self, rng: np.random.Generator, is_learning: bool, max_nodes: int | None) -> Navigator:
        nodes = min(self.settings.search_nodes, max_nodes or self.settings.search_nodes)
        settings = replace(self.settings, search_nodes=nodes)
        return Navigator(self.dynamics, self.events, self.reward_scale, settings, rng, is_learning)

    def begin_episode(self, image: np.ndarray) -> None:
        self.episode_return, self._is_episode_edited, self._last_transition = 0.0, False, []
        self.is_layout_fixed = self.is_layout_fixed and self.is_known_layout(image) and not self._has_too_many_frames
        if self.uses_layout:
            self.layout.begin_episode(image)
        else:
            self.navigator.begin_episode(image)
        self.select_action()

    def observe_transition(self, image: np.ndarray, reward: float, terminated: bool, truncated: bool) -> None:
        self.step_count += 1
        self.episode_return += reward
        has_ended = terminated or truncated
        if self.uses_layout:
            is_correct = self.layout.observe_transition(self.action, image, reward, terminated, truncated)
            if self.can_navigate and not has_ended and self._must_leave_layout:
                self.is_layout_fixed = False
                self.navigator.begin_episode(image)
        else:
            is_correct = self._observe_navigation(image, reward, terminated, has_ended)
        if is_correct is not None:
            self.prediction_correctness = [*self.prediction_correctness[1 - PREDICTION_HISTORY_LENGTH :], is_correct]
        if not has_ended:
            self.select_action()

    def replace_observation(self, image: np.ndarray) -> None:
        """Take `image` as the present observation after the user has changed the level, and plan again."""
        if not self.can_navigate:
            self.layout.replace_frame(image)
        elif self.uses_layout:
            self._is_episode_edited = True
            self.navigator.begin_episode(image)
        else:
            self.navigator.replace_observation(image)
        self.select_action()

    def select_action(self) -> None:
        self.action = self.layout.select_action() if self.uses_layout else self.navigator.select_action()

    def is_observing(self, image: np.ndarray) -> bool:
        """Whether `image` is the agent's present observation."""
        if self.uses_layout:
            return self.layout.frame_codec.try_encode_image(image) == self.layout.current_frame
        return np.array_equal(self.cell_classes.channels[self.navigator.view], image)

    def is_known_layout(self, image: np.ndarray) -> bool:
        """Whether `image` is the first image of the run, except perhaps for where the agent stands."""
        reference = self.layout.frame_codec.reference_image
        if image.shape != reference.shape or not self.sees_grid:
            return image.shape == reference.shape
        is_changed = (image != reference).any(2)
        if is_changed.sum() != 2:
            return not is_changed.any()
        is_agent = self.dynamics.localizer.agent_classes
        return all(
            is_agent[self.cell_classes.encode_image(each[None, is_changed])].any() for each in (image, reference)
        )

    def collect_losses(self) -> dict[str, float]:
        """Return the loss of each network that has been updated since the previous call."""
        losses, self.dynamics.trainer.losses = self.dynamics.trainer.losses, {}
        return self.layout.collect_losses() | losses

    def get_state(self) -> State:
        return self.layout.get_state() | {
            "palette": self.cell_classes.get_state(),
            "dynamics": self.dynamics.get_state(),
            "events": self.events.get_state(),
            "navigator": self.navigator.get_state(),
            "chance": self._rng.bit_generator.state,
            "scalars": _SCALAR_KEYS.read_attributes(self),
        }

    def set_state(self, state: State) -> None:
        self.cell_classes.set_state(state["palette"])
        self.dynamics.set_state(state["dynamics"])
        self.layout.set_state(state)
        self.events.set_state(state["events"])
        self.navigator.set_state(state["navigator"])
        self._rng.bit_generator.state = state["chance"]
        _SCALAR_KEYS.write_attributes(self, state["scalars"])

    @property
    def _has_too_many_frames(self) -> bool:
        history = self.prediction_correctness
        frame_limit = MAX_FRAMES_PER_CELL * len(self.layout.frame_codec.reference_grid)
        is_large = len(self.layout.replay_buffer.transitions) > frame_limit
        return self.can_navigate and is_large and sum(history) >= MIN_SEARCH_ACCURACY * len(history)

    @property
    def _must_leave_layout(self) -> bool:
        has_many_classes = len(self.cell_classes) >= MAX_COLOR_CLASSES - 2
        return self.dynamics.localizer.geometry is not None or has_many_classes or self._has_too_many_frames

    def _observe_navigation(self, image: np.ndarray, reward: float, terminated: bool, has_ended: bool) -> bool:
        self.reward_scale.record_transition(Transition((), reward, terminated))
        step = self.navigator.observe_transition(self.action, image, reward, terminated)
        self.dynamics.train_generator()
        predicted = step.state and step.prediction and apply_outcome(step.state, step.prediction.outcome)
        self._last_transition = [state._asdict() for state in (step.next_state, predicted) if state and step.next_state]
        if has_ended:
            reached_goal = self.reward_scale.is_goal(reward, terminated)
            self.events.end_episode(self.navigator.cell_changes, reached_goal, self.settings.subgoals != "none")
        return step.is_predicted
