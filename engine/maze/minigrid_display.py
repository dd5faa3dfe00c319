"""Colors, sprites and names for MiniGrid's (object, color, state) codes."""

from functools import cache
from typing import Any

import numpy as np
lazy from minigrid.core.constants import IDX_TO_COLOR, IDX_TO_OBJECT
lazy from minigrid.core.grid import Grid
lazy from minigrid.core.world_object import WorldObj

from engine.maze.minigrid_adapter import AGENT_CODE, MAX_CODES, get_cell_color

UNSEEN_CODE = 0
UNSEEN_COLOR = 120, 126, 138
SPRITE_SIZE = 32
# As MiniGrid draws them: the agent's triangle when it faces right, and the opacity of white over a visible cell.
AGENT_COLOR, AGENT_BASE_X, AGENT_TIP_X, AGENT_HALF_WIDTH = (255, 0, 0), 0.12, 0.87, 0.31
HIGHLIGHT_OPACITY = 0.3
SUPERSAMPLING_FACTOR = 3
OBJECT_CHANNEL, COLOR_CHANNEL = 0, 1
DOOR_STATES = "open", "closed", "locked"
DIRECTIONS = "right", "down", "left", "up"

_sprites_by_key: dict[object, np.ndarray] = {}


def colorize_codes(cells: np.ndarray) -> np.ndarray:
    return _build_palette()[cells[..., 0], cells[..., 1], cells[..., 2]]


def render_codes(cells: np.ndarray) -> np.ndarray:
    """Return an image with MiniGrid's own sprite for each of `cells`, which has shape (rows, columns, 3)."""
    return _join_sprites([_render_sprite(*cell) for cell in cells.reshape(-1, 3).tolist()], cells.shape[1])


def render_environment(env: Any, highlights_view: bool) -> np.ndarray:
    """Return the picture of `env.get_frame`, which takes 0.1 s for each new combination of the agent and a cell."""
    grid, is_highlighted = env.grid, np.zeros((env.grid.height, env.grid.width), bool)
    if highlights_view:
        # In the view the agent is at the bottom center, facing up.
        view_columns, view_rows = env.gen_obs_grid()[1].nonzero()
        forward, right = env.agent_view_size - 1 - view_rows, view_columns - env.agent_view_size // 2
        cells = env.agent_pos + np.outer(forward, env.dir_vec) + np.outer(right, env.right_vec)
        columns, rows = cells[((cells >= 0) & (cells < (grid.width, grid.height))).all(1)].T
        is_highlighted[rows, columns] = True
    agent_index, sprites = env.agent_pos[1] * grid.width + env.agent_pos[0], []
    for index, (item, highlight) in enumerate(zip(grid.grid, is_highlighted.ravel().tolist(), strict=True)):
        direction = env.agent_dir if index == agent_index else None
        if (key := (item and item.encode(), direction, highlight)) not in _sprites_by_key:
            _sprites_by_key[key] = _compose_sprite(item, direction, highlight)
        sprites.append(_sprites_by_key[key])
    return _join_sprites(sprites, grid.width)


def name_codes(channel: int, cell: tuple[int, ...]) -> str:
    kind, tint, state = cell
    name: str = IDX_TO_OBJECT[kind]
    if channel == OBJECT_CHANNEL:
        return f"{name} cell" if name in ("empty", "unseen") else name
    if channel == COLOR_CHANNEL:
        # Cells without an object have the code of red.
        return f"{IDX_TO_COLOR[tint]} object" if tint else "red object or empty cell"
    if kind == AGENT_CODE:
        return f"agent facing {DIRECTIONS[state]}"
    # Only doors have a state, so the number of cells in state 0 changes when a door opens or closes.
    return f"{DOOR_STATES[state]} door"


@cache
def _build_palette() -> np.ndarray:
    shape = tuple((MAX_CODES + 1).tolist())
    palette = np.array([get_cell_color(np.array([cell])) for cell in np.ndindex(shape)], np.uint8).reshape(*shape, 3)
    palette[UNSEEN_CODE] = UNSEEN_COLOR
    return palette


@cache
def _render_sprite(kind: int, tint: int, state: int) -> np.ndarray:
    if kind == UNSEEN_CODE:
        return np.full((SPRITE_SIZE, SPRITE_SIZE, 3), UNSEEN_COLOR, np.uint8)
    return _compose_sprite(WorldObj.decode(kind, tint, state), state if kind == AGENT_CODE else None, False)


def _compose_sprite(item: WorldObj | None, agent_direction: int | None, is_highlighted: bool) -> np.ndarray:
    sprite = Grid.render_tile(item, tile_size=SPRITE_SIZE).astype(float)
    if agent_direction is not None:
        side = SPRITE_SIZE * SUPERSAMPLING_FACTOR
        y, x = (np.indices((side, side)) + 0.5) / side
        half_widths = AGENT_HALF_WIDTH * (AGENT_TIP_X - x) / (AGENT_TIP_X - AGENT_BASE_X)
        mask = np.rot90((x >= AGENT_BASE_X) & (abs(y - 0.5) < half_widths), -agent_direction)
        coverage = mask.reshape(SPRITE_SIZE, SUPERSAMPLING_FACTOR, SPRITE_SIZE, SUPERSAMPLING_FACTOR).mean((1, 3))
        sprite += coverage[..., None] * (AGENT_COLOR - sprite)
    return (sprite + HIGHLIGHT_OPACITY * is_highlighted * (255 - sprite)).astype(np.uint8)


def _join_sprites(sprites: list[np.ndarray], column_count: int) -> np.ndarray:
    """`sprites` are in row-major order."""
    tiles = np.array(sprites).reshape(-1, column_count, SPRITE_SIZE, SPRITE_SIZE * 3)
    return tiles.swapaxes(1, 2).reshape(-1, column_count * SPRITE_SIZE, 3)
