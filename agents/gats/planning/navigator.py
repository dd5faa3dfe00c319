"""Plays an episode in any layout: it tracks the state, searches the dynamics model, and follows the route found."""

from collections.abc import Callable

import numpy as np

from agents.gats.memory.reward_scale import RewardScale
from agents.gats.models.dynamics import DynamicsModel, ObservedStep
from agents.gats.perception.grid_state import CLASS_COUNT, UNKNOWN, GridState, get_slot_strides, pad_view
from agents.gats.planning.event_subgoals import CellChange, EventSubgoal, EventSubgoals, list_cell_changes
from agents.gats.planning.route_search import Route, load_search_kernel, search_route
from agents.gats.planning.search_problem import BEST_SCORE, FRONTIER, MAX_EVENTS, SearchProblem
from agents.gats.settings import MazeSettings
from engine.runs.learner import State

# A search in training is at most this large, so that no step takes long.
MAX_TRAINING_NODES = 120_000
# After a search that finds no target, the agent acts at random for this many steps, and twice as many the next time.
INITIAL_BACKOFF_STEPS = 4
# After this many such searches in an episode, or if no goal was ever reached, an evaluation has the training budget.
MAX_FULL_SEARCH_FAILURES = 2

# Returns the index in a state's cells of a cell of the displayed grid, or -1.
type CellLocator = Callable[[GridState, tuple[int, int]], int]


class Navigator:
    """If `is_learning`, it also adds to the model, seeks novelty and visits the user's subgoals."""

    def __init__(
        self,
        dynamics: DynamicsModel,
        events: EventSubgoals,
        reward_scale: RewardScale,
        settings: MazeSettings,
        rng: np.random.Generator,
        is_learning: bool,
    ) -> None:
        self.dynamics = dynamics
        self.events = events
        self.view = np.zeros((1, 1), np.uint8)
        self.state: GridState | None = None
        self.route = Route([], BEST_SCORE, 0.0, 0)
        self.cell_changes: list[CellChange] = []
        # The agent's position at each step of the episode at which it was located.
        self.positions: list[int] = []
        self.locate_cell: CellLocator = lambda state, cell: -1
        self._reward_scale = reward_scale
        self._settings = settings
        self._rng = rng
        self._is_learning = is_learning
        self._initial_counts = np.zeros(CLASS_COUNT, np.int64)
        self._step_count = self._failure_count = self._backoff_steps = 0
        self._mispredictions: list[tuple[int, int, int, int]] = []

    @property
    def reward_per_step(self) -> float:
        """The reward that makes up for one step: its cost or, where steps are free, a fraction of a reward."""
        scale = self._reward_scale
        return -scale.step_reward or scale.max_step_reward / 10 or (scale.max_terminal_reward or 1.0) / 100

    @property
    def next_user_subgoal(self) -> EventSubgoal | None:
        pending = (subgoal for subgoal in self.events.subgoals if subgoal.is_user_controlled and subgoal.is_pending)
        return next(pending, None) if self._is_learning else None

    def load_search_kernel(self) -> None:
        load_search_kernel(self.dynamics, self.build_problem(GridState(pad_view(self.view), 1, 0)))

    def begin_episode(self, image: np.ndarray) -> None:
        self.state, self.cell_changes, self.positions, self._mispredictions = None, [], [], []
        self._step_count = self._failure_count = 0
        self.replace_observation(image)
        self._initial_counts = np.zeros_like(self._initial_counts) if self.state is None else self.state.count_classes()

    def replace_observation(self, image: np.ndarray) -> None:
        """Take `image` as the present observation, although no action led to it."""
        self.view, localizer = self.dynamics.cell_classes.encode_image(image), self.dynamics.localizer
        if self.state is not None and localizer.geometry:
            self.state = localizer.geometry.update_map(self.state, 0, self.view)
        else:
            self.state = localizer.locate_agent(self.view, self.state)
        self._record_arrival()
        self.invalidate_route()

    def mark_reached_subgoals(self) -> None:
        if self._is_learning and (state := self.state) is not None:
            self.events.mark_reached(self.cell_changes, lambda cell: self.locate_cell(state, cell) == state.position)

    def invalidate_route(self) -> None:
        self.route, self._backoff_steps = self.route._replace(actions=[]), 0

    def select_action(self) -> int:
        """Return the next action of the route, after a search if there is none. With no route, act at random."""
        if self.state is not None and not self.route.actions and self._backoff_steps <= 0:
            is_limited = self._failure_count >= MAX_FULL_SEARCH_FAILURES or not self._has_seen_goal
            max_nodes = min(self._settings.search_nodes, MAX_TRAINING_NODES if is_limited else np.inf)
            self.route = search_route(self.dynamics, self.build_problem(self.state), int(max_nodes))
            if self.route.target == BEST_SCORE:
                self._backoff_steps = len(self.route.actions) or INITIAL_BACKOFF_STEPS << min(self._failure_count, 6)
                self._failure_count += 1
        return self.route.actions[0] if self.route.actions else self._sample_safe_action()

    def observe_transition(
        self, action: int, image: np.ndarray, reward: float | None, is_terminal: bool
    ) -> ObservedStep:
        """Advance by one step. `reward` is None for a policy, which is given only observations."""
        dynamics, view = self.dynamics, self.dynamics.cell_classes.encode_image(image)
        step = dynamics.track_step(self.state, (self.view, view), action, reward or 0.0, is_terminal, self._is_learning)
        if reward is None and step.outcome and step.prediction:
            step = step._replace(outcome=step.outcome._replace(reward_class=step.prediction.outcome.reward_class))
        is_on_route = self.route.actions[:1] == [action] and step.is_predicted
        self.view, self.state, self.route = view, step.next_state, self.route._replace(actions=self.route.actions[1:])
        self._step_count, self._backoff_steps = self._step_count + 1, self._backoff_steps - 1
        if self._is_learning and reward is not None:
            dynamics.learn_step(step, action, reward, self._initial_counts)
        elif step.state and step.prediction and not step.is_predicted and not dynamics.rule_set.is_stochastic:
            self._mispredictions.append((step.state.position, step.state.heading, action, step.prediction.leaf))
        if step.state and step.outcome and not is_terminal:
            self.cell_changes += list_cell_changes(self._step_count, step.state, step.outcome)
        has_new_cells = _count_unknown(step.next_state) != _count_unknown(step.state)
        is_exploring = self.route.target >= FRONTIER or self.next_user_subgoal is not None
        has_moving_objects = (geometry := dynamics.localizer.geometry) is not None and geometry.moving_class >= 0
        is_off_route = not step.is_predicted or (self.route.actions and not is_on_route)
        if is_off_route or has_moving_objects or (has_new_cells and is_exploring):
            self.invalidate_route()
        self._record_arrival()
        return step

    def build_problem(self, state: GridState, cell_changes: list[CellChange] | None = None) -> SearchProblem:
        """Describe a search from `state`, which the episode's `cell_changes` (by default, those so far) have led to."""
        events, scale, target = self.events, self._reward_scale, self.next_user_subgoal
        changes = self.cell_changes if cell_changes is None else cell_changes
        subgoals = [subgoal for subgoal in events.subgoals if subgoal.event][:MAX_EVENTS]
        deficits = np.zeros(MAX_EVENTS, np.int64)
        weights = np.zeros((len(subgoals), 2, CLASS_COUNT), np.int64)
        for index, event in enumerate(subgoal.event for subgoal in subgoals if subgoal.event):
            deficits[index], weights[index] = events.trace_event(event, changes).deficit, events.get_weights(event)
        return SearchProblem(
            cells=state.cells,
            position=state.position,
            heading=state.heading,
            is_egocentric=state.is_egocentric,
            slot_strides=get_slot_strides(state.width),
            class_counts=state.count_classes(),
            context_codes=self.dynamics.compute_context_codes(self._initial_counts),
            is_contact_tried=self.dynamics.rule_set.is_contact_tried,
            seeks_novelty=self._is_learning and self._settings.novelty,
            min_goal_reward=float(scale.min_goal_reward),
            step_reward=float(scale.step_reward),
            reward_per_step=float(self.reward_per_step),
            event_weights=weights,
            event_deficits=deficits,
            event_bonuses=np.array([subgoal.bonus_steps for subgoal in subgoals], float),
            target_event=subgoals.index(target) if target in subgoals else -1,
            target_position=self.locate_cell(state, target.cell) if target and target.cell else -1,
            mispredictions=np.array(self._mispredictions, np.int64).reshape(-1, 4),
        )

    def get_state(self) -> State:
        return {
            "view": self.view,
            "state": self.state and self.state._asdict(),
            "route": self.route,
            "cell_changes": np.array(self.cell_changes, np.int64),
            "positions": np.array(self.positions, np.int64),
            "initial_counts": self._initial_counts,
            "counters": [self._step_count, self._failure_count, self._backoff_steps],
        }

    def set_state(self, state: State) -> None:
        self.view, self._initial_counts = state["view"], state["initial_counts"]
        self.state, self.route = state["state"] and GridState(**state["state"]), Route(*state["route"])
        self.cell_changes = [CellChange(*change) for change in state["cell_changes"].tolist()]
        self.positions = state["positions"].tolist()
        self._step_count, self._failure_count, self._backoff_steps = state["counters"]

    @property
    def _has_seen_goal(self) -> bool:
        leaves = self.dynamics.rule_set.trie.leaves
        is_goal = leaves["is_terminal"] & (leaves["reward"] >= self._reward_scale.min_goal_reward)
        return bool(leaves["contexts"][is_goal].any())

    def _record_arrival(self) -> None:
        if (state := self.state) is not None:
            self.positions.append(state.position)
            self.mark_reached_subgoals()

    def _sample_safe_action(self) -> int:
        """Avoid actions that are predicted to end the episode without a goal, unless all are."""
        actions = safe_actions = range(self.dynamics.action_count)
        if self.state is not None:
            predictions = self.dynamics.predict_outcomes(self.state, actions)
            is_unsafe = [
                p and p.outcome.is_terminal and not self._reward_scale.is_goal(p.reward, True) for p in predictions
            ]
            safe_actions = [action for action in actions if not is_unsafe[action]] or actions  # type: ignore[assignment]
        return safe_actions[self._rng.integers(len(safe_actions))]


def _count_unknown(state: GridState | None) -> int:
    return int(np.count_nonzero(state.cells == UNKNOWN)) if state and state.is_egocentric else 0
