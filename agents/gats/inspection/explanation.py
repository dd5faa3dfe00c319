"""Describes the agent's decision as a lookahead tree and as text."""

from collections.abc import Callable
from functools import cached_property

from agents.gats.memory.frames import Frame
from agents.gats.planning.layout_planner import LayoutPlanner
from agents.gats.planning.search_tree import TreeScores
from agents.gats.planning.subgoals import Subgoal
from agents.lookahead_tree import LookaheadNode, LookaheadTree
from engine.maze.rules import Cell
from engine.pluralization import format_count


def _format_step_count(count: int) -> str:
    return format_count(count, "imagined step")


class DecisionExplanation:
    """The decision that the agent is about to act on."""

    def __init__(
        self, agent: LayoutPlanner, action_names: tuple[str, ...], locate_player: Callable[[Frame], Cell | None]
    ) -> None:
        self._agent = agent
        self._action_names = action_names
        self._locate_player = locate_player
        self._is_planned = bool(agent.planner.planned_actions) and not agent.is_random_action
        self.imagined_path = self._predict_path()

    @cached_property
    def _scores(self) -> TreeScores:
        """An agent that follows a plan builds no tree, so it is built only for display."""
        agent = self._agent
        return (agent.score_display_tree if self._is_planned else agent.score_lookahead_tree)(agent.current_frame)

    @cached_property
    def _path_distances(self) -> dict[Frame, int]:
        """The number of steps after which `imagined_path` first reaches each of its frames."""
        return dict(zip(reversed(self.imagined_path), range(len(self.imagined_path), 0, -1), strict=True))

    @property
    def node_frames(self) -> tuple[Frame, ...]:
        return tuple(self._scores.tree.frames) if self._agent.uses_lookahead else (self._agent.current_frame,)

    def format_reason(self) -> str:
        agent, planner = self._agent, self._agent.planner
        action_name = self._action_names[agent.action].capitalize()
        if agent.is_random_action:
            return f"{action_name}, at random, to explore."
        if not agent.uses_lookahead:
            return f"{action_name}, the action with the highest Q."
        if not self._is_planned:
            pending_subgoal = next(
                (
                    subgoal
                    for frame in self.imagined_path
                    if (subgoal := agent.subgoal_set.find_match(frame)) and agent.subgoal_set.is_pending(subgoal)
                ),
                None,
            )
            via_text = f", via subgoal {pending_subgoal.label}" if pending_subgoal else ""
            return f"{action_name}, along the best-scoring branch{via_text}."
        target, distance_text = (
            agent.subgoal_set.find_match(planner.target_frame),
            _format_step_count(len(planner.planned_actions)),
        )
        return (
            f"{action_name}, "
            + {
                "subgoal": f"heading for subgoal {target.label if target else ''}, {distance_text} away.",
                "frontier": f"to an unexplored branch, {distance_text} away.",
                "novelty": f"to try something new, {distance_text} away.",
                "untried": f"to test an untried move, {distance_text} away.",
                "least-visited": f"to the least visited frame, {distance_text} away.",
            }[planner.purpose]
        )

    def format_subgoal_status(self, subgoal: Subgoal) -> str:
        """Whether a subgoal has been reached in this episode and, if not, why."""
        agent, planner = self._agent, self._agent.planner
        if not agent.subgoal_set.is_pending(subgoal):
            return "Reached in this episode"
        if not agent.uses_lookahead:
            return "DQN cannot look ahead: it must come upon it"
        if step_distance := min(filter(None, map(self._path_distances.get, subgoal.frames)), default=0):
            return f"On its way: {_format_step_count(step_distance)}"
        if not subgoal.is_user_controlled:
            return "Not explored yet" if subgoal.origin == "frontier" else "Not on the chosen branch yet"
        if reason := planner.subgoal_skip_reasons.get(subgoal.frames[0]):
            if reason == "unimagined":
                return "No way there imagined yet; exploring for one"
            return "Bonus too low for the detour; pin it to insist"
        current_target = agent.subgoal_set.find_match(planner.target_frame) if planner.planned_actions else None
        return (
            f"Waits until subgoal {current_target.label} is reached"
            if current_target
            else "Waits for the other subgoals"
        )

    def build_lookahead_tree(self) -> LookaheadTree:
        agent = self._agent
        images = agent.frame_codec.decode_frames(self.node_frames)
        if not agent.uses_lookahead:
            root = LookaheadNode(
                -1,
                "",
                0,
                self._locate_player(agent.current_frame),
                0,
                0,
                float(agent.get_action_values(agent.current_frame).max()),
                None,
                True,
                None,
                False,
                "The real frame.",
            )
            return LookaheadTree((root,), images, ())
        scores = self._scores
        tree, end_scores = scores.tree, scores.score_end_nodes(agent.get_node_values)
        values = agent.get_node_values(scores, range(len(tree.frames)))
        best = self._propagate_best_scores(scores, end_scores)
        chosen = self._find_chosen_nodes(scores)
        nodes: list[LookaheadNode] = []
        for node, (frame, depth, edge, subgoal) in enumerate(
            zip(tree.frames, tree.depths, scores.best_incoming_edges, agent.match_tree_subgoals(tree), strict=True)
        ):
            nodes.append(
                LookaheadNode(
                    parent_index=edge.parent_index if edge else -1,
                    action_name=self._action_names[edge.action] if edge else "",
                    depth=depth,
                    focus_cell=self._locate_player(frame) or (nodes[edge.parent_index].focus_cell if edge else None),
                    reward=scores.rewards[node],
                    bonus=scores.bonuses[node],
                    q_value=None if node in tree.terminal_nodes else agent.settings.discount**depth * values[node],
                    best_score=best.get(node),
                    is_chosen=node in chosen,
                    subgoal_label=subgoal.label if subgoal else None,
                    is_from_replay=bool(
                        edge and agent.world_model.is_from_replay(tree.frames[edge.parent_index], edge.action)
                    ),
                    description=self._describe_node(scores, node, node in end_scores, node in best, node == chosen[-1]),
                )
            )
        merges = {
            (edge.parent_index, edge.child_index)
            for edge in tree.edges
            if edge.parent_index != nodes[edge.child_index].parent_index
        }
        return LookaheadTree(tuple(nodes), images, tuple(sorted(merges)))

    def _predict_path(self) -> list[Frame]:
        """Return the predicted frames along the plan or the best branch."""
        agent = self._agent
        if not agent.uses_lookahead:
            return []
        actions = agent.planner.planned_actions if self._is_planned else [agent.action]
        if not self._is_planned and not agent.is_random_action:
            scores = self._scores
            branches = (
                [edge.action for edge in scores.get_branch_edges(node)] for node in agent.find_best_end_nodes(scores)
            )
            actions = next((branch for branch in branches if branch[0] == agent.action), actions)
        self._actions = actions
        return agent.world_model.predict_path(agent.current_frame, actions)

    def _find_chosen_nodes(self, scores: TreeScores) -> list[int]:
        children = {(edge.parent_index, edge.action): edge.child_index for edge in scores.tree.edges}
        chosen = [0]
        for action in self._actions:
            if (chosen[-1], action) not in children:
                break
            chosen.append(children[chosen[-1], action])
        return chosen

    @staticmethod
    def _propagate_best_scores(scores: TreeScores, end_scores: dict[int, float]) -> dict[int, float]:
        best = dict(end_scores)
        for edge in reversed(scores.best_incoming_edges):
            if edge and edge.child_index in best:
                best[edge.parent_index] = max(
                    best[edge.child_index], best.get(edge.parent_index, best[edge.child_index])
                )
        return best

    def _describe_node(
        self, scores: TreeScores, node: int, is_end: bool, is_on_branch: bool, is_last_chosen: bool
    ) -> str:
        tree = scores.tree
        if node == 0 and is_last_chosen:
            return "The real frame. The next move is imagined to change nothing."
        if node == 0:
            return "The real frame. All to its right is imagined."
        if is_last_chosen and self._is_planned:
            remaining_steps = len(self._actions) - tree.depths[node]
            goal = "the subgoal" if self._agent.planner.purpose == "subgoal" else "something new"
            remaining_text = f", {_format_step_count(remaining_steps)} further on" if remaining_steps else ""
            return f"Chosen over any score: it leads to {goal}{remaining_text}."
        if not is_end and (node in scores.untrusted_nodes or not tree.is_valid_path[node]):
            return "Q has yet to learn this frame, or one before it, so no branch ends here."
        if node in tree.terminal_nodes:
            return "The episode is predicted to end here."
        if is_end:
            return "The best branch ends here." if is_last_chosen else "A branch ends here, and Q values the rest."
        if is_on_branch:
            return "Branches are scored where they end, further on."
        return "It leads only to dead ends, or to frames that other branches reach as well."
