"""The state of manual play, in an instance of the world that the agent does not use. It needs no Qt."""

import numpy as np

from desktop.maze_widgets.playable_world import create_playable_world
from engine.maze.gym_world import GymWorld
from engine.maze.worlds import World
from engine.pluralization import format_count
from engine.runs.run_directory import Manifest
from engine.sokoban.env import render_level
from engine.sokoban.rules import BOX_ON_TARGET, BOXES, WALL, Level
from engine.sokoban.validation import find_cornered_boxes
from engine.sokoban.world import SokobanWorld


class PlaySession:
    """Episode i starts as the run's training episode i does."""

    episode_noun = "episode"
    # The number of levels of a collection, or None if episodes are generated.
    episode_count: int | None = None

    def __init__(self, world: World, episode_index: int) -> None:
        self.world = world
        self.actions: list[int] = []
        self.rewards: list[float] = []
        self.is_terminated = self.is_truncated = False
        # The world's rendering and, in a partial view, the agent's observation.
        self.image = np.zeros((1, 1, 3), np.uint8)
        self.view_image: np.ndarray | None = None
        self.start_episode(episode_index)

    @property
    def is_finished(self) -> bool:
        return self.is_terminated or self.is_truncated

    @property
    def title(self) -> str:
        return ""

    @property
    def metrics(self) -> dict[str, str]:
        return {
            "Moves": f"{len(self.actions):,}",
            "Last reward": _format_reward(self.rewards[-1]) if self.rewards else "–",
            "Total reward": _format_reward(sum(self.rewards)),
        }

    @property
    def status_text(self) -> str:
        if not self.is_finished:
            return ""
        outcome = "ended" if self.is_terminated else "reached its step limit"
        return (
            f"The episode {outcome} after {format_count(len(self.actions), 'move')}, with a total reward of "
            f"{_format_reward(sum(self.rewards))}. Press R to restart it, or N for the next."
        )

    def start_episode(self, episode_index: int) -> None:
        self.episode_index = episode_index % self.episode_count if self.episode_count else max(episode_index, 0)
        self.actions, self.rewards, self.is_terminated, self.is_truncated = [], [], False, False
        self._reset_world()

    def apply_action(self, action: int) -> None:
        """Does nothing once the episode has finished."""
        if not self.is_finished:
            self.rewards.append(self._step_world(action))
            self.actions.append(action)

    def _reset_world(self) -> None:
        self._render_frame(self.world.reset(self.episode_index))

    def _step_world(self, action: int) -> float:
        frame, reward, self.is_terminated, self.is_truncated = self.world.step(action)
        self._render_frame(frame)
        return reward

    def _render_frame(self, frame: np.ndarray) -> None:
        rendered_image = self.world.render_image()
        self.image = self.world.render_cells(frame) if rendered_image is None else rendered_image
        is_partial_view = (
            rendered_image is not None
            and isinstance(self.world, GymWorld)
            and self.world.observation_format.is_partial_view
        )
        self.view_image = self.world.render_cells(frame) if is_partial_view else None


class SokobanSession(PlaySession):
    """A collection is played in file order. There is no step limit, and moves can be undone."""

    world: SokobanWorld
    episode_noun = "level"

    def __init__(self, world: SokobanWorld, episode_index: int) -> None:
        self.episode_count = len(world.env.levels) or None
        # The initial state, and the state after each move.
        self.states: list[Level] = []
        super().__init__(world, 0 if self.episode_count else episode_index)

    @property
    def title(self) -> str:
        return self.states[0].title

    @property
    def metrics(self) -> dict[str, str]:
        level = self.states[-1]
        return super().metrics | {
            "Boxes on target": f"{level.count_cells(BOX_ON_TARGET)} of {level.count_cells(BOXES)}"
        }

    @property
    def status_text(self) -> str:
        if self.is_terminated:
            return f"Solved in {format_count(len(self.actions), 'move')}. Press N for the next level."
        return "A box is stuck in a corner. Press U to undo." if find_cornered_boxes(self.states[-1]) else ""

    def undo_move(self) -> None:
        if self.actions:
            del self.actions[-1], self.rewards[-1], self.states[-1]
            self._render_state()

    def _reset_world(self) -> None:
        levels = self.world.env.levels
        level = levels[self.episode_index] if levels else self.world.select_level(self.episode_index, False)
        self.states = [level.fill_exterior()]
        self._render_state()

    def _step_world(self, action: int) -> float:
        level, reward = self.states[-1].apply_action(action)
        self.states.append(level)
        self._render_state()
        return reward

    def _render_state(self) -> None:
        level = self.states[-1]
        # Cropped to the floor and one cell of wall around it.
        floor_cells = np.argwhere(np.array(list(map(list, level.rows))) != WALL)
        (top, left), (bottom, right) = floor_cells.min(0), floor_cells.max(0)
        self.image = render_level(level)[max(top - 1, 0) : bottom + 2, max(left - 1, 0) : right + 2]
        self.is_terminated = level.is_solved


def create_session(manifest: Manifest, episode_index: int) -> PlaySession:
    """Importing and probing an environment may take seconds, so call this on a background thread."""
    world = create_playable_world(manifest)
    if isinstance(world, SokobanWorld):
        return SokobanSession(world, episode_index)
    return PlaySession(world, episode_index)


def _format_reward(reward: float) -> str:
    return f"{round(reward, 6):z,.6g}"
