"""Decisions in a layout whose frames recur: a Q-network over stored frames, a lookahead tree and frame subgoals."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch

from agents.gats.memory.expected_values import ExpectedValues
from agents.gats.memory.frames import Frame, FrameCodec, Transition, pack_frames, unpack_frames
from agents.gats.memory.replay_buffer import TransitionReplayBuffer
from agents.gats.memory.transition_graph import TransitionGraph
from agents.gats.models.dynamics import DynamicsModel
from agents.gats.models.q_network import QNetwork
from agents.gats.models.subgoal_q_network import SubgoalQNetwork
from agents.gats.models.world_model import WorldModel
from agents.gats.perception.grid_state import PADDING
from agents.gats.planning.planner import Planner
from agents.gats.planning.search_tree import SearchTree, TreeScores
from agents.gats.planning.subgoal_discovery import PaperSubgoalDiscovery, StableSubgoalDiscovery
from agents.gats.planning.subgoal_values import SubgoalValues
from agents.gats.planning.subgoals import Subgoal, SubgoalSet
from agents.gats.settings import MazeSettings
from engine.key_map import KeyMap
from engine.runs.learner import State, Stateful

# Steps between updates of the Q targets.
TARGET_UPDATE_INTERVAL_STEPS = 100
# Steps between one-step updates, as in DQN, and updates per step until Q converges to graph targets.
TRAIN_INTERVAL_STEPS = 4
GRAPH_UPDATES_PER_STEP = 4
# After this many updates without convergence, Q is trained only every TRAIN_INTERVAL_STEPS.
MAX_GRAPH_UPDATES = 8000
BETA_ANNEALING_STEPS = 100_000
TREE_CACHE_SIZE = 1024
# In a tree for display. Predicting a node takes 0.1 ms, and an edit waits for the snapshot in progress.
MAX_UNSCORED_NODES = 80


class LayoutPlanner:
    def __init__(
        self,
        first_image: np.ndarray,
        dynamics: DynamicsModel,
        settings: MazeSettings,
        rng: np.random.Generator,
        device: torch.device,
    ) -> None:
        action_count = dynamics.action_count
        self.settings = settings
        self.uses_lookahead = settings.agent == "gats"
        self._rng = rng
        self._dynamics = dynamics
        self.frame_codec = FrameCodec(first_image, dynamics.cell_classes)
        self.replay_buffer = TransitionReplayBuffer(action_count)
        self.q_network = QNetwork(self.frame_codec, action_count, settings, rng, device)
        self.world_model = WorldModel(self.frame_codec, self.replay_buffer, dynamics, settings.use_stored_transitions)
        self.subgoal_set = SubgoalSet(self.frame_codec, settings.match_bits)
        # `q_network` never includes bonuses. With one-step targets, a second network learns the values that do.
        self._subgoal_values: SubgoalValues | None = None
        if settings.backup == "one-step":
            network = SubgoalQNetwork(self.frame_codec, action_count, settings, rng, device)
            self._subgoal_values = SubgoalValues(network, self.q_network, self.replay_buffer, self.subgoal_set)
        self.planner = Planner(
            self.frame_codec, self.replay_buffer, self.world_model, self.q_network, self.subgoal_set, settings
        )
        self._stable_discovery = StableSubgoalDiscovery(self.subgoal_set)
        self._paper_discovery = PaperSubgoalDiscovery(self.subgoal_set, rng)
        self._get_cached_tree = lru_cache(TREE_CACHE_SIZE)(self._build_tree)
        self._get_cached_decision_tree = lru_cache(TREE_CACHE_SIZE)(self._build_decision_tree)
        self.step_count = self.action = 0
        self.is_random_action = False
        self.episode_frames: list[Frame] = [()]
        self.episode_return = 0.0
        # The last transition's actual next frame and, with lookahead, the predicted one.
        self.last_transition_frames: list[Frame] = []
        # In a stochastic environment, Q and its optimistic form for the first frames of the replay buffer.
        self._expected_q_tables: list[np.ndarray] = []
        self._targets_stale = self._route_stale = self._has_new_loss = False

    @property
    def current_frame(self) -> Frame:
        return self.episode_frames[-1]

    def begin_episode(self, image: np.ndarray) -> None:
        self.episode_frames, self.episode_return = [self.frame_codec.encode_image(image)], 0.0
        self.last_transition_frames = []
        self.replay_buffer.register_frame(self.current_frame)
        self.subgoal_set.collect_bonus(self.current_frame)
        self.planner.begin_episode(self.current_frame)

    def replace_frame(self, image: np.ndarray) -> None:
        """Take `image` as the present frame, although no action led to it."""
        self.episode_frames[-1] = self.frame_codec.encode_image(image)
        self.replay_buffer.register_frame(self.current_frame)
        self.planner.invalidate_plan()

    def locate_agent(self, frame: Frame) -> tuple[int, int] | None:
        """Return the cell on which `frame` shows the agent, if the localizer finds it."""
        view = self.frame_codec.decode_classes(frame)
        if (state := self._dynamics.localizer.locate_agent(view)) is None or state.is_egocentric:
            return None
        return state.position // state.width - PADDING, state.position % state.width - PADDING

    def observe_transition(
        self, action: int, image: np.ndarray, reward: float, terminated: bool, truncated: bool
    ) -> bool | None:
        """Learn from a step. If its outcome was new, return whether the model had predicted the next frame."""
        frame = self.current_frame
        predicted = self.world_model.generate_transitions([frame])[0][action] if self.uses_lookahead else None
        # Without a grid there is no generator, and the stored outcome is the prediction to display.
        stored = self.replay_buffer.transitions[frame][action] if self.frame_codec.is_one_hot else None
        version = self.world_model.version
        transition = Transition(self.frame_codec.encode_image(image), reward, terminated)
        if self._subgoal_values:
            self._subgoal_values.record_visit(frame, action)
        self.subgoal_set.collect_bonus(transition.next_frame)
        is_new_outcome = self.replay_buffer.add_transition(frame, action, transition)
        self.step_count += 1
        self.episode_frames.append(transition.next_frame)
        self.episode_return += reward
        self.last_transition_frames = [transition.next_frame]
        is_correct = predicted and predicted.next_frame == transition.next_frame
        if predicted:
            self.last_transition_frames.append((stored or predicted).next_frame)
            self.world_model.learn(frame, action, transition, predicted, is_new_outcome)
            self._dynamics.train_generator()
            if is_new_outcome:
                self.planner.novelty_detector.record_transition(frame, action, transition)
            self.planner.advance_plan()
            if self.world_model.version != version or self.is_random_action or not is_correct:
                self.planner.invalidate_plan()
        if is_new_outcome or self.world_model.version != version or self.replay_buffer.is_stochastic:
            self._targets_stale = self._route_stale = True
        self._train_q_networks(is_episode_end=terminated or truncated)
        if terminated or truncated:
            self._end_episode(reached_goal=self.replay_buffer.reward_scale.is_goal(reward, terminated))
        return is_correct if is_new_outcome else None

    def replace_subgoal(self, removed: Subgoal | None, added: Subgoal | None) -> None:
        """Apply the user's subgoal edit."""
        if removed:
            self.subgoal_set.remove_subgoal(removed)
        if added:
            self.subgoal_set.add_subgoal(added)
            if self.current_frame in added.frames:
                self.subgoal_set.collect_bonus(self.current_frame)
        self.planner.invalidate_plan()

    def reorder_subgoals(self, labels: tuple[str, ...]) -> None:
        self.subgoal_set.visit_order = labels
        self.planner.invalidate_plan()

    def select_greedy_action(self, frame: Frame) -> int:
        """The action with learning, exploration and bonuses off."""
        best = self._find_best_actions(frame, include_bonuses=False)
        # Break ties in favor of an action that changes the frame.
        return min(
            best,
            key=lambda action: (
                len(best) > 1 and self.world_model.predict_transitions([frame])[0][action].next_frame == frame
            ),
        )

    def score_lookahead_tree(self, frame: Frame) -> TreeScores:
        return self._score_tree(self._get_cached_tree(frame, self.world_model.version), include_bonuses=True)

    def score_display_tree(self, frame: Frame) -> TreeScores:
        """As `score_lookahead_tree` for a tree that decides nothing, which may omit an inaccurate model's errors."""
        settings, trusted = self.settings, self._trusted_frames
        tree = SearchTree(self.world_model, frame, settings.depth, settings.merge_nodes, trusted, MAX_UNSCORED_NODES)
        return self._score_tree(tree, include_bonuses=True)

    def match_tree_subgoals(self, tree: SearchTree) -> list[Subgoal | None]:
        """Return the subgoal at each node. Unscored nodes, of which there may be hundreds, are not hashed."""
        match_by_hash, match_exactly = self.subgoal_set.find_match, self.subgoal_set.get_exact_match
        nodes = zip(tree.frames, tree.is_valid_path, strict=True)
        return [match_by_hash(frame) if is_valid else match_exactly(frame) for frame, is_valid in nodes]

    def get_action_values(self, frame: Frame) -> np.ndarray:
        """Return the Q that the agent acts on in training."""
        return (self._subgoal_values or self.q_network).get_action_values(frame)

    def get_node_values(self, scores: TreeScores, nodes: Sequence[int]) -> list[float]:
        """Return max Q for each node, given the subgoals that are still pending at the end of its branch."""
        if not self._subgoal_values or not (pending_ids := self.subgoal_set.get_pending_ids()):
            return self._get_bonus_free_values(scores, nodes)
        remaining_ids = {(): pending_ids} | {
            collected: tuple(each for each in pending_ids if all(each != subgoal.id for subgoal in collected))
            for collected in set(scores.collected_subgoals)
            if collected
        }
        return self._subgoal_values.get_state_values(
            [(scores.tree.frames[node], remaining_ids[scores.collected_subgoals[node]]) for node in nodes]
        )

    def find_best_end_nodes(self, scores: TreeScores, include_bonuses: bool = True) -> list[int]:
        """The nodes at which the best branches end."""
        end_scores = scores.score_end_nodes(self.get_node_values if include_bonuses else self._get_bonus_free_values)
        if self.settings.subgoals != "stable":
            # The paper's rule: a branch through a subgoal takes precedence over any score.
            end_scores = {node: score for node, score in end_scores.items() if scores.bonuses[node]} or end_scores
        best = max(end_scores.values(), default=0.0)
        return [node for node, score in end_scores.items() if score == best]

    def collect_losses(self) -> dict[str, float]:
        has_new_loss, self._has_new_loss = self._has_new_loss, False
        return {"q": self.q_network.loss} if has_new_loss else {}

    def get_state(self) -> State:
        return {name: component.get_state() for name, component in self._get_stateful_components().items()} | {
            "episode": pack_frames(self.episode_frames),
            "last_move": self.last_transition_frames,
            "layout": _SCALAR_KEYS.read_attributes(self),
        }

    def set_state(self, state: State) -> None:
        if self._subgoal_values and "subgoal_q" not in state:
            # In older checkpoints `q_network` includes bonuses, without the pending subgoals, if `plain_q` exists.
            bonus_free_state = state.get("plain_q", state["q_network"])
            state = state | {"q_network": bonus_free_state, "subgoal_q": self._subgoal_values.get_state()}
        for name, component in self._get_stateful_components().items():
            component.set_state(state[name])
        self._clear_tree_caches()
        self.episode_frames = unpack_frames(state["episode"])
        self.last_transition_frames = [tuple(frame) for frame in state["last_move"]]
        _SCALAR_KEYS.write_attributes(self, state["layout"])

    def _get_stateful_components(self) -> dict[str, Stateful]:
        optional: dict[str, Stateful] = {"subgoal_q": self._subgoal_values} if self._subgoal_values else {}
        return optional | {
            "replay": self.replay_buffer,
            "q_network": self.q_network,
            "imagination": self.world_model,
            "subgoals": self.subgoal_set,
            "planner": self.planner,
            "stable": self._stable_discovery,
            "paper": self._paper_discovery,
        }

    def select_action(self) -> int:
        settings, planner = self.settings, self.planner
        has_user_subgoal = any(subgoal.is_user_controlled for subgoal in self.subgoal_set.subgoals)
        if self._expected_q_tables and not has_user_subgoal:
            # A route does not survive a slip, so the optimistic expectation explores instead.
            planner.invalidate_plan()
        elif self.uses_lookahead:
            planner.update_plan(self.current_frame)
        progress = self.step_count / settings.epsilon_steps if settings.epsilon_steps else 1.0
        epsilon = max(settings.epsilon, 1 - progress * (1 - settings.epsilon))
        # Epsilon-greedy exploration never interrupts a plan to a user's subgoal.
        is_subgoal_plan = bool(planner.planned_actions) and planner.purpose == "subgoal"
        self.is_random_action = epsilon > 0 and not is_subgoal_plan and self._rng.random() < epsilon
        if self.is_random_action:
            self.action = int(self._rng.integers(self.replay_buffer.action_count))
        elif planner.planned_actions:
            self.action = planner.planned_actions[0]
        else:
            # In an unmerged tree, a no-op before an action ties with one after it; a fixed tie-break would stall.
            best = self._find_best_actions(self.current_frame, include_bonuses=True)
            self.action = best[self._rng.integers(len(best)) if len(best) > 1 else 0]
        return self.action

    def _find_best_actions(self, frame: Frame, include_bonuses: bool) -> list[int]:
        q_network = self.q_network
        if self._expected_q_tables:
            if frame not in q_network.frame_indices:
                return list(range(self.replay_buffer.action_count))
            values = self._expected_q_tables[include_bonuses and self.settings.novelty][q_network.frame_indices[frame]]
            return np.flatnonzero(values == values.max()).tolist()
        if self.uses_lookahead:
            tree = (
                self._get_cached_tree(frame, self.world_model.version)
                if self.settings.merge_nodes
                else self._get_cached_decision_tree(frame, self.world_model.version, self.subgoal_set.version)
            )
            scores = self._score_tree(tree, include_bonuses)
            if end_nodes := self.find_best_end_nodes(scores, include_bonuses):
                return sorted({scores.get_branch_edges(node)[0].action for node in end_nodes})
        return [int((self if include_bonuses else q_network).get_action_values(frame).argmax())]

    def _score_tree(self, tree: SearchTree, include_bonuses: bool) -> TreeScores:
        has_bonuses = include_bonuses and self.subgoal_set.get_pending_ids()
        due = self.subgoal_set.find_pending_bonuses(self.match_tree_subgoals(tree)) if has_bonuses else {}
        due.pop(0, None)
        return TreeScores(tree, due, self.settings.discount, self._find_untrusted_nodes(tree))

    def _get_bonus_free_values(self, scores: TreeScores, nodes: Sequence[int]) -> list[float]:
        return self.q_network.get_state_values([scores.tree.frames[node] for node in nodes])

    @property
    def _trusted_frames(self) -> set[Frame] | None:
        """The frames on which Q has been trained with graph targets. None means all frames, as in the paper."""
        return self.q_network.trained_frames if self.settings.backup == "graph" else None

    def _find_untrusted_nodes(self, tree: SearchTree) -> set[int]:
        """Return the nodes that may be prediction errors: unseen frames, and frames without a known successor."""
        if (trusted := self._trusted_frames) is None:
            return set()
        unseen = {node for node, frame in enumerate(tree.frames) if frame not in trusted}
        return unseen.difference(
            [0], (node for node in tree.terminal_nodes if tree.frames[node] in self.replay_buffer.transitions)
        )

    def _build_tree(self, frame: Frame, _version: object) -> SearchTree:
        return SearchTree(self.world_model, frame, self.settings.depth, self.settings.merge_nodes, self._trusted_frames)

    def _build_decision_tree(self, frame: Frame, model_version: object, _subgoal_version: int) -> SearchTree:
        return self._get_cached_tree(frame, model_version).merge_equivalent_nodes(self.subgoal_set.find_match)

    def _clear_tree_caches(self) -> None:
        self._get_cached_tree.cache_clear()
        self._get_cached_decision_tree.cache_clear()

    def _train_q_networks(self, is_episode_end: bool) -> None:
        q_network = self.q_network
        if self.settings.backup == "graph":
            # One step after a multiple of the interval, so that Q has converged in a run that stops on a multiple.
            is_due = self.step_count % TARGET_UPDATE_INTERVAL_STEPS == 1
            if self._targets_stale and (is_due or (is_episode_end and not self._expected_q_tables)):
                self._update_graph_targets()
            is_high_priority = (
                self.replay_buffer.has_seen_reward
                and not self._expected_q_tables
                and q_network.updates_since_target_change < MAX_GRAPH_UPDATES
            )
            due = GRAPH_UPDATES_PER_STEP if is_high_priority else self.step_count % TRAIN_INTERVAL_STEPS == 0
            update_count = 0 if q_network.is_converged else due
        else:
            if self.step_count % TARGET_UPDATE_INTERVAL_STEPS == 0:
                self._update_one_step_targets()
            update_count = (
                self.step_count >= TARGET_UPDATE_INTERVAL_STEPS and self.step_count % TRAIN_INTERVAL_STEPS == 0
            )
        if not update_count:
            return
        beta = min(1.0, 0.4 + 0.6 * self.step_count / BETA_ANNEALING_STEPS)
        for _ in range(update_count):
            q_network.update(beta)
        if not self._subgoal_values:
            q_network.refresh_priorities()
        elif self._subgoal_values.network.trained_frames:
            self._subgoal_values.network.update(beta)
        self._has_new_loss = True

    def _update_graph_targets(self) -> None:
        scale, discount = self.replay_buffer.reward_scale, self.settings.discount
        if self.replay_buffer.is_stochastic and self.uses_lookahead:
            values = ExpectedValues(self.replay_buffer, discount)
            self._expected_q_tables = [values.q_table, values.optimistic_q_table]
            self.q_network.update_targets(values.frames, values.q_table, values.visit_counts > 0, scale.reward_unit)
        else:
            graph = self._build_transition_graph()
            targets, has_target = graph.compute_backup_targets(discount, scale.step_reward)
            self.q_network.update_targets(graph.frames, targets, has_target, scale.reward_unit)
        self._clear_tree_caches()
        self._targets_stale = False

    def _update_one_step_targets(self) -> None:
        """Set DQN's targets, r + γ max Q(s'), for stored transitions weighted by visit count."""
        if self._subgoal_values:
            self._subgoal_values.update_targets(self.settings.discount)
        graph = TransitionGraph(self.replay_buffer.transitions)
        values = np.array(self.q_network.get_state_values(graph.frames))
        targets = graph.compute_one_step_targets(values, self.settings.discount)
        self.q_network.update_targets(graph.frames, targets, np.array(list(self.replay_buffer.visit_counts.values())))

    def _build_transition_graph(self) -> TransitionGraph:
        """Connect all seen frames by predicted transitions, so that values also propagate along untaken actions."""
        if not self.uses_lookahead:
            return TransitionGraph(self.replay_buffer.transitions)
        frames, no_transitions = list(self.replay_buffer.transitions), [None] * self.replay_buffer.action_count
        transitions = zip(frames, self.world_model.predict_transitions(frames), strict=True)
        return TransitionGraph(
            {
                frame: no_transitions if frame in self.replay_buffer.terminal_frames else row
                for frame, row in transitions
            }
        )

    def _end_episode(self, reached_goal: bool) -> None:
        self.subgoal_set.end_episode(reached_goal)
        if self.settings.subgoals == "paper":
            self._paper_discovery.update_subgoals(self.episode_frames[1:], self.episode_return)
        elif self.settings.subgoals == "stable" and self._route_stale and self.replay_buffer.has_seen_reward:
            self._stable_discovery.update_subgoals(
                self._build_transition_graph(), self.episode_frames[0], self.replay_buffer.reward_scale
            )
            self._route_stale = False


_SCALAR_KEYS = KeyMap(
    step_count="steps",
    action="action",
    is_random_action="acts_randomly",
    episode_return="episode_return",
    _expected_q_tables="expected_q_tables",
    _has_new_loss="has_new_loss",
    _targets_stale="_targets_stale",
    _route_stale="_route_stale",
)
