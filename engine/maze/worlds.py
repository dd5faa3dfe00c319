"""What a maze run trains in: a maze, or any Gymnasium environment that shows a small grid."""

from typing import NamedTuple

import gymnasium as gym
import numpy as np

from engine.errors import InputError
from engine.maze.env import MazeEnv, find_player
from engine.maze.level_edits import move_maze_object
from engine.maze.rules import Action, Cell, Maze


class AgentPose(NamedTuple):
    """Where the agent really is, in a grid of `grid_shape`. `heading` is in clockwise quarter turns from up."""

    cell: Cell
    heading: int
    grid_shape: tuple[int, int]


class World:
    """An environment whose observations are images of shape (rows, columns, 3), with three bytes for each cell.

    A cell's bytes are a color, or codes. A partial view has the agent facing up, and a `Discrete` observation is
    one row. The agent is given those images and the rewards. Everything else here is for viewers and scoring.
    """

    maze: Maze | None = None
    # Whether every episode starts alike and has the same dynamics.
    is_layout_fixed = True
    # Whether episodes are known to have different layouts, so that storing the first one's frames is useless.
    has_many_levels = False
    # Whether evaluation plays only seeds or levels that training does not.
    is_evaluation_held_out = False
    # The number of distinct evaluation episodes, if it is finite.
    evaluation_level_count: int | None = None
    # The environment's number for the agent's action 0.
    first_action = 0
    # Rewards depend on earlier episodes, as with a count-based bonus, so restoring it takes every past action.
    depends_on_history = False

    def __init__(self, env: gym.Env, action_names: tuple[str, ...]) -> None:
        self.env = env
        self.action_names = action_names

    @property
    def level_rows(self) -> tuple[str, ...] | None:
        """The level's text after this episode's edits, or None if it is unedited or has no text form."""
        return None

    def reset(self, episode_index: int = 0, is_evaluation: bool = False) -> np.ndarray:
        """Return the first frame. In a stochastic world the arguments select the episode's random stream."""
        return self._encode_observation(self.env.reset()[0])

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool]:
        observation, reward, terminated, truncated, _ = self.env.step(self.first_action + action)
        return self._encode_observation(observation), float(reward), bool(terminated), bool(truncated)

    def locate_player(self, frame: np.ndarray) -> Cell | None:
        """Return the player's cell in `frame`, or None if it is ambiguous."""
        raise NotImplementedError

    def render_image(self) -> np.ndarray | None:
        """Return a higher-resolution image of the current state, if the environment renders one."""
        return None

    def colorize_cells(self, cells: np.ndarray) -> np.ndarray:
        """Return an RGB color for each cell of an observation. The last axis of `cells` holds a cell's bytes."""
        return cells

    def render_cells(self, cells: np.ndarray) -> np.ndarray:
        """As `colorize_cells` for an image of cells, but with a sprite for each cell if the world has any."""
        return self.colorize_cells(cells)

    def name_cells(self, channel: int, cell: tuple[int, ...]) -> str | None:
        """Return a name, such as "key" or "open door", for the cells that have the value of `cell` in `channel`."""
        return None

    def get_agent_pose(self) -> AgentPose | None:
        """Return the true pose behind a partial view, if it is known."""
        return None

    def validate_move(self, source: Cell, target: Cell) -> None:
        """Raise InputError with the reason if `move_object` cannot move what is on `source` to `target`."""
        raise InputError("This environment's level cannot be changed.")

    def move_object(self, source: Cell, target: Cell) -> np.ndarray:
        """Move a wall or an object until the episode ends, and return the new observation."""
        raise NotImplementedError

    def _encode_observation(self, observation: np.ndarray) -> np.ndarray:
        return observation


class MazeWorld(World):
    env: MazeEnv
    maze: Maze
    evaluation_level_count = 1

    def __init__(self, maze: Maze, episode_limit: int | None) -> None:
        super().__init__(MazeEnv(maze, episode_limit), tuple(action.name.lower() for action in Action))
        # `maze` includes this episode's level edits.
        self.maze = self.original_maze = maze
        self._original_env = MazeEnv(maze, episode_limit)

    @property
    def level_rows(self) -> tuple[str, ...] | None:
        return None if self.maze == self.original_maze else self.maze.rows

    def reset(self, episode_index: int = 0, is_evaluation: bool = False) -> np.ndarray:
        if self.maze is not self.original_maze:
            self._replace_maze(self.original_maze)
        return super().reset(episode_index, is_evaluation)

    def validate_move(self, source: Cell, target: Cell) -> None:
        move_maze_object(self.maze, self.env.position, source, target)

    def move_object(self, source: Cell, target: Cell) -> np.ndarray:
        self._replace_maze(move_maze_object(self.maze, self.env.position, source, target))
        return self.env.render_position(self.env.position)

    def locate_player(self, frame: np.ndarray) -> Cell | None:
        return find_player(frame)

    def render_positions_at(self, cell: Cell) -> list[np.ndarray]:
        """Return the observations of the unedited maze that show the player on `cell`."""
        return [self._original_env.render_position(position) for position in self.original_maze.get_positions_at(cell)]

    def _replace_maze(self, maze: Maze) -> None:
        self.maze = maze
        self.env.replace_maze(maze)
