"""Sokoban as a Gymnasium environment."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from engine.errors import InputError
from engine.maze.rules import Action
from engine.sokoban.generation import generate_level
from engine.sokoban.levels import read_levels
from engine.sokoban.rules import (
    BOX,
    BOX_ON_TARGET,
    FLOOR,
    PLAYER,
    PLAYER_ON_TARGET,
    STANDARD_SIDE,
    TARGET,
    WALL,
    Level,
)
from engine.sokoban.validation import validate_level

# Any one channel tells the seven kinds apart.
CELL_COLORS = {
    WALL: (44, 52, 70),
    FLOOR: (232, 236, 242),
    TARGET: (255, 140, 26),
    BOX: (176, 122, 62),
    BOX_ON_TARGET: (52, 168, 96),
    PLAYER: (36, 116, 255),
    PLAYER_ON_TARGET: (104, 92, 232),
}
_COLORS_BY_CODE = np.array([CELL_COLORS.get(chr(code), (0, 0, 0)) for code in range(128)], np.uint8)


class SokobanEnv(gym.Env[np.ndarray, int]):
    """Push every box onto a target.

    Observation: an RGB frame, one pixel a cell, padded with wall to the shape that holds every level. Actions: 0 up,
    1 down, 2 left, 3 right. Reward: -0.1 a step, +1 for a box pushed onto a target, -1 for one pushed off, and +10
    more for the last box, which terminates the episode. The episode is truncated after `episode_limit` steps, by
    default 120 in a level of up to 10x10 cells.

    `levels` is a level file or a sequence of levels, from which each reset draws one. Without it, each reset generates
    a level. The reset option `level` selects one by its index, or is a `Level` that fits the observation.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 30}  # noqa: RUF012
    # The present state, padded to `shape`.
    level: Level
    episode_limit: int
    elapsed_steps: int

    def __init__(
        self,
        levels: str | PathLike[str] | Sequence[Level] | None = None,
        episode_limit: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        if isinstance(levels, str | PathLike):
            levels = read_levels(Path(levels))
        if levels is not None and not levels:
            raise InputError("levels is empty. Pass at least one level, or None for generated levels.")
        if episode_limit is not None and episode_limit < 1:
            raise InputError(f"episode_limit must be at least 1, not {episode_limit}.")
        self.levels = tuple(levels or ())
        shapes = [level.shape for level in self.levels] or [(STANDARD_SIDE, STANDARD_SIDE)]
        self.shape = max(shape[0] for shape in shapes), max(shape[1] for shape in shapes)
        self.render_mode = render_mode
        self.observation_space = gym.spaces.Box(0, 255, (*self.shape, 3), np.uint8)
        self.action_space = gym.spaces.Discrete(len(Action))  # type: ignore[assignment]
        self._requested_episode_limit = episode_limit
        self._begin_episode(self.levels[0] if self.levels else generate_level(0))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._begin_episode(self._select_level((options or {}).get("level")))
        return render_level(self.level), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        self.level, reward = self.level.apply_action(Action(int(action)))
        self.elapsed_steps += 1
        terminated = self.level.is_solved
        truncated = not terminated and self.elapsed_steps >= self.episode_limit
        return render_level(self.level), reward, terminated, truncated, {}

    def render(self) -> Any:
        return render_level(self.level) if self.render_mode == "rgb_array" else None

    def _select_level(self, requested: Level | int | None) -> Level:
        if isinstance(requested, Level):
            return requested
        if requested is not None:
            if not 0 <= requested < len(self.levels):
                raise InputError(f"Level index {requested} is out of range for {len(self.levels):,} levels.")
            return self.levels[requested]
        seed = int(self.np_random.integers(2**63))
        return self.levels[seed % len(self.levels)] if self.levels else generate_level(seed)

    def _begin_episode(self, level: Level) -> None:
        validate_level(level)
        if level.shape[0] > self.shape[0] or level.shape[1] > self.shape[1]:
            raise InputError(f"A level of shape {level.shape} does not fit observations of shape {self.shape}.")
        self.level = level.fill_exterior().resize_to(self.shape)
        self.episode_limit = self._requested_episode_limit or level.default_episode_limit
        self.elapsed_steps = 0


def render_level(level: Level) -> np.ndarray:
    """Return the observation of `level`, with shape (rows, columns, 3)."""
    return _COLORS_BY_CODE[np.frombuffer("".join(level.rows).encode(), np.uint8).reshape(level.shape)]


gym.register("LookaheadSokoban-v0", entry_point=f"{__name__}:SokobanEnv")
