"""The maze as a Gymnasium environment."""

from typing import Any

import gymnasium as gym
import numpy as np

from engine.errors import InputError
from engine.maze.generation import generate_maze
from engine.maze.rules import (
    DOOR,
    FLOOR,
    GOAL,
    GOAL_REWARD,
    KEY,
    START,
    STEP_REWARD,
    WALL,
    Action,
    Cell,
    Maze,
    Position,
)

CELL_COLORS = {
    WALL: (44, 52, 70),
    FLOOR: (232, 236, 242),
    START: (232, 236, 242),
    GOAL: (255, 140, 26),
    KEY: (232, 190, 20),
    DOOR: (160, 96, 56),
}
PLAYER_COLOR = (36, 116, 255)
# Its own color, so that the frame still shows that a door is there.
PLAYER_IN_DOORWAY_COLOR = (104, 92, 232)


class MazeEnv(gym.Env[np.ndarray, int]):
    """Walk from the start to the goal.

    Observation: an RGB frame, one pixel a cell. Actions: 0 up, 1 down, 2 left, 3 right; a wall
    leaves the player in place. Reward: +1 for the step into the goal, which terminates the
    episode, and -0.001 for any other. The episode is truncated after `episode_limit` steps,
    by default max(1,000, 4 x floor cells).
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 30}  # noqa: RUF012

    def __init__(
        self, maze: Maze | None = None, episode_limit: int | None = None, render_mode: str | None = None
    ) -> None:
        self.maze = maze or generate_maze("perfect", 21, seed=0)
        self.episode_limit = episode_limit or max(1000, 4 * self.maze.floor_cell_count)
        if self.episode_limit < len(self.maze.shortest_route):
            raise InputError(
                f"Episodes are truncated at {self.episode_limit:,} steps, but the shortest route takes "
                f"{len(self.maze.shortest_route):,}. Raise --episode-limit."
            )
        self.render_mode = render_mode
        self.observation_space = gym.spaces.Box(0, 255, (*self.maze.shape, 3), np.uint8)
        self.action_space = gym.spaces.Discrete(len(Action))  # type: ignore[assignment]
        self._backgrounds = _render_backgrounds(self.maze)
        self.position = self.maze.start
        self.elapsed_steps = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.position = self.maze.start
        self.elapsed_steps = 0
        return self.render_position(self.position), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        self.position = self.maze.apply_action(self.position, action)
        self.elapsed_steps += 1
        terminated = self.position.cell == self.maze.goal
        truncated = not terminated and self.elapsed_steps >= self.episode_limit
        return (
            self.render_position(self.position),
            GOAL_REWARD if terminated else STEP_REWARD,
            terminated,
            truncated,
            {},
        )

    def render(self) -> Any:
        return self.render_position(self.position) if self.render_mode == "rgb_array" else None

    def replace_maze(self, maze: Maze) -> None:
        """Continue in `maze`, which has the same shape, from the present position."""
        self.maze, self._backgrounds = maze, _render_backgrounds(maze)

    def render_position(self, position: Position) -> np.ndarray:
        frame = self._backgrounds[position.has_key].copy()
        frame[position.cell] = PLAYER_IN_DOORWAY_COLOR if self.maze[position.cell] == DOOR else PLAYER_COLOR
        return frame


def _render_backgrounds(maze: Maze) -> list[np.ndarray]:
    """Return the frames without the player, before and after the key is taken."""
    return [
        np.array([[CELL_COLORS[kind] for kind in row.replace(KEY, key)] for row in maze.rows], np.uint8)
        for key in (KEY, FLOOR)
    ]


def find_player(frame: np.ndarray) -> Cell | None:
    """Where a frame shows the player; None for a generated frame with none or several. For viewers."""
    blue = frame[..., 2]
    rows, columns = np.nonzero((blue == PLAYER_COLOR[2]) | (blue == PLAYER_IN_DOORWAY_COLOR[2]))
    return (int(rows[0]), int(columns[0])) if len(rows) == 1 else None


gym.register("LookaheadMaze-v0", entry_point=f"{__name__}:MazeEnv")
