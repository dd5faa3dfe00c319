"""Plans a predicted route to a target. A plan takes precedence over the tree's scores.

The paper selects a branch through any subgoal in the tree. This extends that rule:
first the user's subgoals, at any distance, then novel transitions.
"""

import math
from collections.abc import Callable
from itertools import islice
from typing import Literal

from agents.gats.memory.frames import Frame, FrameCodec, Transition
from agents.gats.memory.replay_buffer import TransitionReplayBuffer
from agents.gats.models.q_network import QNetwork
from agents.gats.models.world_model import WorldModel
from agents.gats.planning.breadth_first_search import BreadthFirstSearch
from agents.gats.planning.novelty import NoveltyDetector
from agents.gats.planning.subgoals import Subgoal, SubgoalSet
from agents.gats.settings import MazeSettings
from engine.runs.learner import State

PlanPurpose = Literal["subgoal", "frontier", "novelty", "untried", "least-visited"]
MAX_FRONTIER_SUBGOALS = 6
# The search for an unseen subgoal expands this many more frames each step, which bounds the time per step.
UNSEEN_FRAMES_PER_STEP = 24

type Route = list[tuple[int, Transition]]


class Planner:
    def __init__(
        self,
        frame_codec: FrameCodec,
        replay_buffer: TransitionReplayBuffer,
        world_model: WorldModel,
        q_network: QNetwork,
        subgoals: SubgoalSet,
        settings: MazeSettings,
    ) -> None:
        self.planned_actions: list[int] = []
        self.purpose: PlanPurpose = "novelty"
        # The frame that the route ends on.
        self.target_frame: Frame = ()
        # Why the last search skipped each of the user's subgoals, keyed by its first frame.
        self.subgoal_skip_reasons: dict[Frame, Literal["unimagined", "not-worth-it"]] = {}
        self.novelty_detector = NoveltyDetector(frame_codec, replay_buffer)
        self._frame_codec = frame_codec
        self._replay_buffer = replay_buffer
        self._world_model = world_model
        self._q_network = q_network
        self._subgoals = subgoals
        self._settings = settings
        # Only frontier subgoals extend exploration beyond the tree's depth.
        self._search_depth = math.inf if settings.subgoals == "stable" else settings.depth
        self._needs_subgoal_search = True
        # The model's version, and the current limit on unseen frames in the search for a subgoal.
        self._unseen_search_progress: tuple[tuple[int, ...], int] = (), 0
        # The model and buffer version, and the root frame, of the last exhaustive search that found nothing novel.
        self._exhausted_search_key: tuple[tuple[int, ...], Frame] | None = None

    def invalidate_plan(self) -> None:
        """Drop the route: the model, the subgoals or the episode have changed."""
        self.planned_actions = []
        self._needs_subgoal_search = True

    def begin_episode(self, frame: Frame) -> None:
        self.invalidate_plan()
        if self._exhausted_search_key and self._exhausted_search_key[1] != frame:
            self._exhausted_search_key = None

    def advance_plan(self) -> None:
        if self.planned_actions:
            self.planned_actions.pop(0)
            self._needs_subgoal_search |= not self.planned_actions and self.purpose == "subgoal"

    def update_plan(self, frame: Frame) -> None:
        """Afterwards `planned_actions` holds a route, or is empty if the tree should decide."""
        if self._needs_subgoal_search:
            self._needs_subgoal_search = False
            self._set_plan(self._find_subgoal_route(frame), "subgoal")
        # Without exploration, a wrongly predicted wall could make a subgoal permanently unreachable.
        has_unrouted_subgoal = "unimagined" in self.subgoal_skip_reasons.values()
        if not self.planned_actions and (self._settings.novelty or has_unrouted_subgoal):
            self._plan_exploration(frame, has_unrouted_subgoal)

    def get_state(self) -> State:
        return {
            "actions": self.planned_actions,
            "purpose": self.purpose,
            "target": self.target_frame,
            "passed_over": list(self.subgoal_skip_reasons.items()),
            "novelty": self.novelty_detector.get_state(),
            "explored": self._exhausted_search_key,
            "imagined": self._unseen_search_progress,
            "review_subgoals": self._needs_subgoal_search,
        }

    def set_state(self, state: State) -> None:
        self.planned_actions, self.purpose, self.target_frame = (
            state["actions"],
            state["purpose"],
            tuple(state["target"]),
        )
        self.subgoal_skip_reasons = {tuple(frame): reason for frame, reason in state["passed_over"]}
        self._needs_subgoal_search = state["review_subgoals"]
        self._exhausted_search_key = (
            (tuple(state["explored"][0]), tuple(state["explored"][1])) if state["explored"] else None
        )
        self._unseen_search_progress = tuple(state["imagined"][0]), state["imagined"][1]
        self.novelty_detector.set_state(state["novelty"])

    def _set_plan(self, route: Route, purpose: PlanPurpose) -> None:
        if route:
            self.planned_actions, self.purpose, self.target_frame = (
                [action for action, _ in route],
                purpose,
                route[-1][1].next_frame,
            )

    def _create_search(self, root: Frame, depth: float, unseen: int = 0) -> BreadthFirstSearch:
        return BreadthFirstSearch(self._world_model, root, self._replay_buffer.transitions, depth, unseen)

    def _find_subgoal_route(self, root: Frame) -> Route:
        """Return the route to the first or nearest user subgoal that is unvisited, pinned or profitable."""
        subgoals = self._subgoals
        pending_subgoals = [
            subgoal for subgoal in subgoals.subgoals if subgoal.is_user_controlled and subgoals.is_pending(subgoal)
        ]
        self.subgoal_skip_reasons = {}
        if not pending_subgoals:
            return []
        unseen = any(self._replay_buffer.transitions.keys().isdisjoint(subgoal.frames) for subgoal in pending_subgoals)
        search = self._create_search(root, math.inf, self._extend_unseen_limit() if unseen else 0)
        routes: dict[Subgoal, Route] = {}
        # With match_bits at 0, exact matching avoids hashing every frame.
        find_subgoal = subgoals.find_match if self._settings.match_bits else subgoals.get_exact_match
        for frame, action, transition in search:
            subgoal = find_subgoal(transition.next_frame)
            if subgoal in pending_subgoals and subgoal not in routes:
                routes[subgoal] = search.reconstruct_route(frame, action, transition)
                if len(routes) == len(pending_subgoals):
                    break
        self.subgoal_skip_reasons = {
            subgoal.frames[0]: "unimagined" for subgoal in pending_subgoals if subgoal not in routes
        }
        if self.subgoal_skip_reasons and unseen and not search.remaining_unseen_count:
            self._needs_subgoal_search = self._unseen_search_progress[1] < len(self._frame_codec.reference_grid)
        for subgoal, route in list(routes.items()):
            if not (subgoal.needs_first_visit or subgoal.is_pinned or self._is_detour_profitable(subgoal, root, route)):
                self.subgoal_skip_reasons[subgoal.frames[0]] = "not-worth-it"
                del routes[subgoal]
        has_unrouted_subgoal = "unimagined" in self.subgoal_skip_reasons.values()
        # A subgoal that ends the episode has to come after all the others.
        ranked = sorted(
            routes,
            key=lambda each: (
                routes[each][-1][1].is_terminal,
                subgoals.get_visit_rank(each),
                not each.needs_first_visit,
            ),
        )
        return (
            routes[ranked[0]] if ranked and not (has_unrouted_subgoal and routes[ranked[0]][-1][1].is_terminal) else []
        )

    def _extend_unseen_limit(self) -> int:
        version = self._world_model.version
        previous_limit = self._unseen_search_progress[1] if self._unseen_search_progress[0] == version else 0
        self._unseen_search_progress = (
            version,
            min(previous_limit + UNSEEN_FRAMES_PER_STEP, len(self._frame_codec.reference_grid)),
        )
        return self._unseen_search_progress[1]

    def _is_detour_profitable(self, subgoal: Subgoal, root: Frame, route: Route) -> bool:
        """Whether the bonus, which decays with each visit, exceeds the cost of the detour."""
        discount, last = self._settings.discount, route[-1][1]
        root_value, target_value = self._q_network.get_state_values([root, last.next_frame])
        gain = self._subgoals.compute_bonus(subgoal) + (0.0 if last.is_terminal else discount * target_value)
        rewards = sum(discount**step * transition.reward for step, (_, transition) in enumerate(route))
        return rewards + discount ** (len(route) - 1) * gain > root_value

    def _plan_exploration(self, root: Frame, has_unrouted_subgoal: bool) -> None:
        max_depth = math.inf if has_unrouted_subgoal else self._search_depth
        search_key = *self._world_model.version, len(self._replay_buffer.transitions), self._replay_buffer.is_stochastic
        if not (self._exhausted_search_key and self._exhausted_search_key[0] == search_key):
            self._plan_novelty_route(root, max_depth)
            if not self.planned_actions and max_depth == math.inf:
                self._exhausted_search_key = search_key, root
        if not self.planned_actions and (has_unrouted_subgoal or not self._replay_buffer.has_seen_reward):
            stored_transitions = self._replay_buffer.transitions
            self._set_plan(
                self._find_nearest_route(root, max_depth, lambda f, action, _: not stored_transitions[f][action]),
                "untried",
            )
        if not self.planned_actions and not self._replay_buffer.has_seen_reward:
            self._set_plan(self._find_least_visited_route(root), "least-visited")

    def _find_nearest_route(
        self, root: Frame, depth: float, predicate: Callable[[Frame, int, Transition], bool]
    ) -> Route:
        search = self._create_search(root, depth)
        return next((search.reconstruct_route(*step) for step in search if predicate(*step)), [])

    def _plan_novelty_route(self, root: Frame, max_depth: float) -> None:
        route = self._find_nearest_route(root, max_depth, self.novelty_detector.is_novel)
        self._set_plan(route, "novelty")
        if self._settings.subgoals != "stable":
            return
        reaches_novel_frame = self.novelty_detector.reaches_novel_frame
        novel_successors = {
            transition.next_frame
            for action, transition in enumerate(self._world_model.predict_transitions([root])[0])
            if reaches_novel_frame(root, action, transition)
        }
        if len(route) != 1 or len(novel_successors) > 1:
            # Deferred branches become subgoals; a target one step away needs none.
            adjacent_target = self.target_frame if len(route) == 1 else None
            unseen = (m.next_frame for f, a, m in self._create_search(root, math.inf) if reaches_novel_frame(f, a, m))
            frontier = islice(
                (frame for frame in unseen if frame != adjacent_target), MAX_FRONTIER_SUBGOALS if route else 0
            )
            self._subgoals.replace_discovered("frontier", frontier)
            if route and self._subgoals.get_exact_match(self.target_frame):
                self.purpose = "frontier"

    def _find_least_visited_route(self, root: Frame) -> Route:
        """Return the route to the frame within `depth` with the highest 1/sqrt(N + 1); ties go to the furthest."""
        search, counts = self._create_search(root, self._settings.depth), self._replay_buffer.visit_counts
        steps = [step for step in search if step[2].next_frame in counts and not step[2].is_terminal]
        least_visited_step = min(reversed(steps), key=lambda step: sum(counts[step[2].next_frame]), default=None)
        return search.reconstruct_route(*least_visited_step) if least_visited_step else []
