"""Breadth-first search over predicted transitions, for targets beyond the tree's depth."""

from collections.abc import Container, Iterator

from agents.gats.memory.frames import Frame, Transition
from agents.gats.models.world_model import WorldModel


class BreadthFirstSearch:
    """Yields (frame, action, predicted transition), nearest first. Terminal frames are not expanded.

    At most `max_unseen_count` frames outside `seen_frames` are expanded.
    """

    def __init__(
        self,
        world_model: WorldModel,
        root: Frame,
        seen_frames: Container[Frame],
        depth: float,
        max_unseen_count: int = 0,
    ) -> None:
        self._world_model = world_model
        self._root = root
        self._seen_frames = seen_frames
        self._max_depth = depth
        self.remaining_unseen_count = max_unseen_count
        self._predecessors: dict[Frame, tuple[Frame, int, Transition] | None] = {root: None}

    def __iter__(self) -> Iterator[tuple[Frame, int, Transition]]:
        predecessors, seen_frames = self._predecessors, self._seen_frames
        level, depth = [self._root], 0
        while level and depth < self._max_depth:
            frames, level = level, []
            depth += 1
            for frame, transitions in zip(frames, self._world_model.predict_transitions(frames), strict=True):
                for action, transition in enumerate(transitions):
                    yield frame, action, transition
                    if (
                        transition.next_frame not in predecessors
                        and not transition.is_terminal
                        and (transition.next_frame in seen_frames or self.remaining_unseen_count)
                    ):
                        self.remaining_unseen_count -= transition.next_frame not in seen_frames
                        predecessors[transition.next_frame] = frame, action, transition
                        level.append(transition.next_frame)

    def reconstruct_route(self, frame: Frame, action: int, transition: Transition) -> list[tuple[int, Transition]]:
        """Return the actions and transitions from the root through one that the search has yielded."""
        route = [(action, transition)]
        while step := self._predecessors[frame]:
            frame, action, transition = step
            route.append((action, transition))
        return route[::-1]
