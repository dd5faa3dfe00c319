"""The sprites of the maze view, drawn at a large size and downscaled for antialiasing."""

from functools import lru_cache

import numpy as np
import pygame

from desktop.style.pygame_fonts import load_font
from engine.maze.env import CELL_COLORS, PLAYER_COLOR
from engine.maze.rules import DOOR, GOAL, KEY, OFFSETS, WALL, Maze

# Sprites are designed on a square of this side.
SPRITE_SIZE_PIXELS = 120
SPRITE_CENTER = SPRITE_SIZE_PIXELS // 2, SPRITE_SIZE_PIXELS // 2


def _create_transparent_surface(
    color: pygame.typing.ColorLike, size: tuple[int, int] = (SPRITE_SIZE_PIXELS, SPRITE_SIZE_PIXELS)
) -> pygame.Surface:
    """Return a transparent surface with the RGB of `color`, so that scaling leaves no dark fringe."""
    surface = pygame.Surface(size, pygame.SRCALPHA)
    surface.fill((*pygame.Color(color)[:3], 0))
    return surface


def _scale_sprite(surface: pygame.Surface, size: int) -> pygame.Surface:
    return pygame.transform.smoothscale(surface, (size, size))


@lru_cache(64)
def render_player(size: int, facing: tuple[int, int], color: pygame.typing.ColorLike = PLAYER_COLOR) -> pygame.Surface:
    surface = _create_transparent_surface("white")
    pygame.draw.circle(surface, "white", SPRITE_CENTER, 60)
    pygame.draw.circle(surface, color, SPRITE_CENTER, 54)
    down, right = facing
    for x in (38, 82):
        pygame.draw.circle(surface, "white", (x + 7 * right, 54 + 9 * down), 17)
        pygame.draw.circle(surface, "#10141c", (x + 14 * right, 54 + 16 * down), 9)
    return _scale_sprite(surface, size)


@lru_cache(32)
def render_landmark(kind: str, size: int, start_color: str) -> pygame.Surface:
    """Render the goal, the key or a door. Any other `kind` is the start, a ring in `start_color`."""
    color = CELL_COLORS[kind] if kind in (GOAL, KEY, DOOR) else start_color
    surface = _create_transparent_surface(color)
    if kind == GOAL:
        pygame.draw.rect(surface, color, (4, 4, 112, 112), border_radius=28)
        pygame.draw.rect(surface, "white", (36, 24, 10, 74), border_radius=4)
        pygame.draw.polygon(surface, "white", [(42, 24), (94, 46), (42, 68)])
    elif kind == KEY:
        pygame.draw.circle(surface, color, (32, 60), 29, 16)
        for bar in ((54, 51, 62, 18), (78, 60, 14, 28), (102, 60, 14, 32)):
            pygame.draw.rect(surface, color, bar, border_radius=4)
    elif kind == DOOR:
        pygame.draw.rect(surface, color, (2, 2, 116, 116), border_radius=16)
        pygame.draw.circle(surface, CELL_COLORS[KEY], (60, 46), 17)
        pygame.draw.polygon(surface, CELL_COLORS[KEY], [(60, 46), (76, 92), (44, 92)])
    else:
        pygame.draw.circle(surface, color, SPRITE_CENTER, 40, 11)
    return _scale_sprite(surface, size)


@lru_cache(256)
def render_subgoal(
    size: int, text: str, color: str, contrast_color: str, is_filled: bool, is_pinned: bool
) -> pygame.Surface:
    """Render a disc, or a square if `is_pinned`. It is hollow once the subgoal has been reached in this episode."""
    surface = _create_transparent_surface(color)
    radius = 20 if is_pinned else 58
    pygame.draw.rect(surface, color, (2, 2, 116, 116), border_radius=radius)
    if not is_filled:
        pygame.draw.rect(surface, contrast_color, (14, 14, 92, 92), border_radius=radius - 12)
    label = load_font(112 if len(text) < 2 else 84).render(text, True, contrast_color if is_filled else color)
    surface.blit(label, label.get_rect(center=(60, 64)))
    return _scale_sprite(surface, size)


@lru_cache(32)
def render_arrow(size: int, action: int, color: str) -> pygame.Surface:
    surface = _create_transparent_surface(color)
    down, right = OFFSETS[action]
    corners = [(30, 0), (-22, 26), (-10, 0), (-22, -26)]
    pygame.draw.polygon(
        surface,
        color,
        [(60 + along * right + across * down, 60 + along * down + across * right) for along, across in corners],
    )
    return _scale_sprite(surface, size)


def render_walls(maze: Maze, size: tuple[int, int], color: str) -> pygame.Surface:
    """Walls with rounded outer corners, on a transparent floor."""
    rows, columns = maze.shape
    cell_size = max(4, 2 * size[0] // columns)
    surface = _create_transparent_surface(color, (columns * cell_size, rows * cell_size))
    is_open = np.pad(np.array([list(row) for row in maze.rows]) != WALL, 1)
    # For each cell, whether the cells above, below, left and right are open.
    open_neighbors = np.dstack([np.roll(is_open, (-down, -right), (0, 1)) for down, right in OFFSETS])[
        1:-1, 1:-1
    ].tolist()
    for row, column in maze.find_cells(WALL):
        up, down, left, right = open_neighbors[row][column]
        radius = cell_size * 2 // 5
        radii = radius * up * left, radius * up * right, radius * down * left, radius * down * right
        pygame.draw.rect(surface, color, (column * cell_size, row * cell_size, cell_size, cell_size), 0, 0, *radii)
    return pygame.transform.smoothscale(surface, size)
