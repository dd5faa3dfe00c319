"""MiniGrid's ids, actions and cell codes. The package is optional and is imported only for its own ids."""

import importlib.util
import sys
from typing import Any

import gymnasium as gym
import numpy as np

from engine.errors import InputError
from engine.maze.seeding import list_layers
from engine.maze.tiles import Color

ID_PREFIXES = "MiniGrid-", "BabyAI-"
AGENT_CODE = 10
# One for each direction that the agent can face.
AGENT_COLORS: list[Color] = [(36, 116, 255), (36, 160, 255), (90, 96, 255), (20, 84, 210)]
TINTS = (230, 60, 60), (60, 200, 90), (60, 90, 200), (150, 80, 210), (232, 190, 20), (130, 130, 130)
MAX_CODES = np.array([AGENT_CODE, len(TINTS) - 1, len(AGENT_COLORS) - 1], np.uint8)


def register_ids(env_id: str) -> None:
    """Import MiniGrid, which registers its environments, if `env_id` is one of them."""
    if env_id.startswith(ID_PREFIXES):
        if not importlib.util.find_spec("minigrid"):
            raise InputError("MiniGrid is not installed; add it with `pip install minigrid`")
        importlib.import_module("minigrid")


def is_minigrid(env: gym.Env) -> bool:
    module = sys.modules.get("minigrid.minigrid_env")
    return module is not None and isinstance(env.unwrapped, module.MiniGridEnv)


def is_default_view(env: gym.Env, image: np.ndarray) -> bool:
    """Whether `image` is MiniGrid's partial view of the current state, unchanged by any wrapper."""
    unwrapped: Any = env.unwrapped
    return is_minigrid(env) and np.array_equal(image, unwrapped.gen_obs()["image"])


def is_full_grid(env: gym.Env, image: np.ndarray) -> bool:
    """Whether `image` holds the cell codes of the whole grid, as from `FullyObsWrapper`."""
    unwrapped: Any = env.unwrapped
    return is_minigrid(env) and image.shape == (unwrapped.width, unwrapped.height, 3) and has_full_grid_codes(image)


def has_full_grid_codes(image: np.ndarray) -> bool:
    """Whether `image` holds valid cell codes, including the agent's, which the partial view omits."""
    return _has_valid_codes(image) and bool((image[..., 0] == AGENT_CODE).any())


def has_partial_view_codes(image: np.ndarray) -> bool:
    return _has_valid_codes(image) and AGENT_CODE not in image[..., 0]


def _has_valid_codes(image: np.ndarray) -> bool:
    return image.shape[2:] == (3,) and image.dtype == np.uint8 and bool((image <= MAX_CODES).all())


def get_tile_size(env: gym.Env, image: np.ndarray) -> int | None:
    """Return the pixels along a cell's side if `image` is rendered by one of MiniGrid's RGB wrappers."""
    for wrapper in list_layers(env)[:-1] if is_minigrid(env) else ():
        size = vars(wrapper).get("tile_size")
        if isinstance(size, int) and image.shape[0] % size == image.shape[1] % size == 0:
            return size
    return None


def encode_full_grid(env: gym.Env) -> np.ndarray:
    """Return the cell codes of the whole grid, of shape (columns, rows, 3)."""
    unwrapped: Any = env.unwrapped
    grid = unwrapped.grid.encode()
    grid[tuple(unwrapped.agent_pos)] = AGENT_CODE, 0, unwrapped.agent_dir
    return grid


def get_cell_color(tile: np.ndarray) -> Color:
    """MiniGrid codes a cell as (object, color, state); the agent's state is its direction."""
    kind, tint, state = tile[0].tolist()
    if kind == AGENT_CODE:
        return AGENT_COLORS[state]
    if kind in (1, 2):
        return (232, 236, 242) if kind == 1 else (44, 52, 70 + tint)
    shade = 1 - 0.04 * (kind % 6) - 0.15 * state
    red, green, blue = TINTS[tint]
    return round(shade * red), round(shade * green), round(shade * blue) + kind
