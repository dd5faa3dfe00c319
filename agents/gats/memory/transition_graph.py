"""The merged graph: a node for each seen frame, an edge for each known transition."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from agents.gats.memory.frames import Frame, Transition

_UNKNOWN = Transition((-1,), 0.0, False)


class TransitionGraph:
    """Arrays of shape (frames, actions). `next_indices` is -1 where a transition leads to an unseen frame."""

    def __init__(self, transitions: Mapping[Frame, Sequence[Transition | None]]) -> None:
        self.frames = list(transitions)
        self.frame_indices = index = {frame: frame_index for frame_index, frame in enumerate(self.frames)}
        edges = [transition or _UNKNOWN for row in transitions.values() for transition in row]
        shape = len(transitions), -1
        self.is_known = np.array([edge is not _UNKNOWN for edge in edges]).reshape(shape)
        self.next_indices = np.array([index.get(edge.next_frame, -1) for edge in edges]).reshape(shape)
        self.rewards = np.array([edge.reward for edge in edges]).reshape(shape)
        self.is_terminal = np.array([edge.is_terminal for edge in edges]).reshape(shape)

    def compute_one_step_targets(self, values: np.ndarray, discount: float) -> np.ndarray:
        """Return r + γ V(s') for every transition."""
        return self._compute_targets(values, self.next_indices, discount)

    def compute_backup_targets(self, discount: float, step_reward: float) -> tuple[np.ndarray, np.ndarray]:
        """Return each transition's target from value iteration, and a mask of the transitions that have one.

        Values start at the return of never terminating and only increase, so a cycle
        cannot preserve a stale value, however often its frames are replayed.
        """
        no_goal_value = step_reward / (1 - discount)
        successors = self.next_indices.T.copy()
        rewards = np.where(self.is_known, self.rewards, no_goal_value).T.copy()
        discounts = (discount * (self.is_known & ~self.is_terminal)).T.copy()
        values = np.full(len(self.frames) + 1, no_goal_value)
        for _ in self.frames:
            updated_values = (rewards + discounts * values.take(successors)).max(0)
            has_converged = (updated_values - values[:-1]).max() <= 1e-12 * abs(no_goal_value)
            values[:-1] = updated_values
            if has_converged:
                break
        # A frame with no known path to a reward is treated as unseen. Most are only partly explored,
        # and the discontinuity between their values and their neighbors' would degrade Q's fit of the rest.
        is_disconnected = np.isclose(values, no_goal_value) & (values.max() > no_goal_value + 1e-8)
        successors = np.where(is_disconnected[self.next_indices], -1, self.next_indices)
        return self._compute_targets(values[:-1], successors, discount), self.is_known & ~is_disconnected[:-1, None]

    def find_shortest_route(self, start: Frame, is_goal: Callable[[float, bool], bool]) -> list[tuple[Frame, bool]]:
        """The frames between the start and a goal, each with whether every other shortest route has it too."""
        successors, terminal = self.next_indices.tolist(), self.is_terminal.tolist()
        goal_predecessors = {
            node for node, action in np.argwhere(self.is_terminal).tolist() if is_goal(self.rewards[node, action], True)
        }
        levels, visited = [{self.frame_indices[start]}], {-1, self.frame_indices[start]}
        while goal_predecessors.isdisjoint(levels[-1]):
            transitions = (
                transition for node in levels[-1] for transition in zip(successors[node], terminal[node], strict=True)
            )
            levels.append({child for child, is_terminal in transitions if not is_terminal} - visited)
            visited |= levels[-1]
            if not levels[-1]:
                return []
        on_route = [goal_predecessors & levels[-1]]
        for level in levels[-2::-1]:
            on_route.append({node for node in level if not on_route[-1].isdisjoint(successors[node])})
        node, route = self.frame_indices[start], []
        for nodes in on_route[-2::-1]:
            node = min(nodes.intersection(successors[node]))
            route.append((self.frames[node], len(nodes) == 1))
        return route

    def is_junction(self, frame: Frame) -> bool:
        node = self.frame_indices[frame]
        return len(set(self.next_indices[node][self.is_known[node]].tolist()) - {node}) > 2

    def _compute_targets(self, values: np.ndarray, successors: np.ndarray, discount: float) -> np.ndarray:
        """An unseen next frame is valued as one step there and one step back."""
        next_values = np.where(successors < 0, self.rewards + discount * values[:, None], values[successors])
        return self.rewards + discount * ~self.is_terminal * next_values
