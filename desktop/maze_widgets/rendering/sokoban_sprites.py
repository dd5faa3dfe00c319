"""Draws a Sokoban observation with sprites. It needs neither Qt nor a display."""

from functools import lru_cache

import numpy as np
import pygame

from desktop.maze_widgets.rendering.sprites import SPRITE_CENTER, SPRITE_SIZE_PIXELS, render_player, render_walls
from desktop.style.theme import Theme
from engine.maze.rules import Maze
from engine.sokoban.env import CELL_COLORS
from engine.sokoban.rules import BOX, BOX_ON_TARGET, BOXES, FLOOR, PLAYER_ON_TARGET, PLAYERS, TARGET, WALL

# Smaller cells are drawn without bricks, floor tiles, planks or eyes.
MIN_DETAIL_PIXELS = 12
# Added to the wall color.
BRICK_HIGHLIGHT = 26, 28, 33


def draw_sokoban(
    surface: pygame.Surface,
    rect: pygame.Rect,
    image: np.ndarray,
    theme: Theme,
    *,
    player_position: tuple[float, float] | None = None,
    facing: tuple[int, int] = (0, 0),
    draws_floor: bool = True,
) -> None:
    """Fill `rect` with the cells of `image`. A cell whose color is not one of the game's is drawn in that color.

    `player_position` draws the player between cells during animation, and `facing` is the offset of its last move.
    Without `draws_floor`, whatever `surface` holds, such as a heat map, shows through the floor.
    """
    cell_height, cell_width = rect.height / image.shape[0], rect.width / image.shape[1]
    size = max(1, round(min(cell_height, cell_width)))
    masks = {kind: (image == color).all(2) for kind, color in CELL_COLORS.items()}

    def blit_sprite(sprite: pygame.Surface, row: float, column: float) -> None:
        x, y = (column + 0.5) * cell_width - sprite.width / 2, (row + 0.5) * cell_height - sprite.height / 2
        surface.blit(sprite, (rect.x + round(x), rect.y + round(y)))

    if draws_floor:
        surface.blit(render_floor(image.shape[:2], rect.size, theme), rect)
    surface.blit(_render_brick_walls(masks[WALL].tobytes(), image.shape[:2], rect.size, theme.wall), rect)
    for row, column in np.argwhere(~np.any(list(masks.values()), 0)).tolist():
        (sprite := pygame.Surface((size, size))).fill(image[row, column].tolist())
        blit_sprite(sprite, row, column)
    for kind in TARGET + BOXES:
        for row, column in np.argwhere(masks[kind]).tolist():
            blit_sprite(render_object(kind, size), row, column)
    for kind in PLAYERS:
        for row, column in np.argwhere(masks[kind]).tolist():
            if kind == PLAYER_ON_TARGET:
                blit_sprite(render_object(TARGET, size), row, column)
            # The player is smaller than a target, whose ring therefore shows around it.
            sprite = (
                render_player(round(0.74 * size), facing) if size >= MIN_DETAIL_PIXELS else render_object(kind, size)
            )
            blit_sprite(sprite, *(player_position or (row, column)))


@lru_cache(64)
def render_object(kind: str, size: int) -> pygame.Surface:
    """Render a box, a box on a target or a target. Any other `kind` is a disc in its observation color."""
    color = pygame.Color(CELL_COLORS[kind])
    surface = pygame.Surface((SPRITE_SIZE_PIXELS, SPRITE_SIZE_PIXELS), pygame.SRCALPHA)
    # Transparent pixels have the sprite's color, so that scaling leaves no dark fringe.
    surface.fill((*color[:3], 0))
    is_detailed = size >= MIN_DETAIL_PIXELS
    if kind in BOXES and is_detailed:
        _draw_crate(surface, color, kind == BOX_ON_TARGET)
    elif kind in BOXES:
        pygame.draw.rect(surface, color.lerp("black", 0.15 * (kind == BOX)), (4, 4, 112, 112), border_radius=8)
    elif kind == TARGET and is_detailed:
        pygame.draw.circle(surface, (*color[:3], 44), SPRITE_CENTER, 52)
        pygame.draw.circle(surface, color, SPRITE_CENTER, 54, 9)
        pygame.draw.circle(surface, color, SPRITE_CENTER, 16)
    else:
        pygame.draw.circle(surface, color, SPRITE_CENTER, 62 if kind in PLAYERS else 38)
    return pygame.transform.smoothscale(surface, (size, size))


def _draw_crate(surface: pygame.Surface, color: pygame.Color, is_on_target: bool) -> None:
    """A crate on a target has a check mark in place of braces, so that it differs by more than its color."""
    outline_color, frame_color = color.lerp("black", 0.42), color.lerp("#fff2cc", 0.3)
    pygame.draw.rect(surface, outline_color, (5, 5, 110, 110), border_radius=14)
    pygame.draw.rect(surface, frame_color, (9, 9, 102, 102), border_radius=10)
    pygame.draw.rect(surface, outline_color, (23, 23, 74, 74), border_radius=4)
    for left in (26, 49, 72):
        pygame.draw.rect(surface, color.lerp("black", 0.18), (left, 26, 22, 68))
        pygame.draw.rect(surface, color, (left + 1, 26, 20, 68))
    if is_on_target:
        pygame.draw.polygon(surface, "white", [(33, 62), (42, 53), (53, 64), (78, 37), (88, 46), (53, 83)])
    else:
        brace = [(23, 96), (23, 85), (85, 23), (96, 23), (96, 34), (34, 96)]
        pygame.draw.polygon(surface, frame_color, brace)
        for start, end in (brace[1:3], brace[4:6]):
            pygame.draw.aaline(surface, outline_color, start, end, 3)
    for x in (17, 103):
        for y in (17, 103):
            pygame.draw.circle(surface, outline_color, (x, y), 3)


@lru_cache(8)
def render_floor(shape: tuple[int, int], size: tuple[int, int], theme: Theme) -> pygame.Surface:
    """Render a faint checkerboard, which makes cells easy to count."""
    tiles = pygame.Surface(shape[::-1])
    tiles.fill(theme.floor)
    if size[0] >= MIN_DETAIL_PIXELS * shape[1]:
        shaded_color = pygame.Color(theme.floor).lerp(theme.muted, 0.07)
        pygame.surfarray.pixels3d(tiles)[np.indices(tiles.size).sum(0) % 2 == 1] = shaded_color[:3]
    return pygame.transform.scale(tiles, size)


@lru_cache(8)
def _render_brick_walls(wall_mask: bytes, shape: tuple[int, int], size: tuple[int, int], color: str) -> pygame.Surface:
    """Render walls on a transparent floor. Those that touch the floor have bricks."""
    is_wall = np.frombuffer(wall_mask, bool).reshape(shape)
    surface = render_walls(Maze(tuple(map("".join, np.where(is_wall, WALL, FLOOR)))), size, color)
    cell_height, cell_width = size[1] / shape[0], size[0] / shape[1]
    if cell_width < MIN_DETAIL_PIXELS:
        return surface
    touches_floor = np.lib.stride_tricks.sliding_window_view(np.pad(~is_wall, 1), (3, 3)).any((2, 3))
    mortar = max(1, round(cell_width / 22))
    for row, column in np.argwhere(is_wall & touches_floor).tolist():
        # Each cell has two courses, and the lower one is offset by half a brick.
        for course, start, end, gap in ((0, 0, 1, mortar), (1, 0, 0.5, mortar), (1, 0.5, 1, 0)):
            top, bottom = (round((row + (course + edge) / 2) * cell_height) for edge in (0, 1))
            left, right = (round((column + edge) * cell_width) for edge in (start, end))
            brick = left, top, right - left - gap, bottom - top - mortar
            surface.fill(BRICK_HIGHLIGHT, brick, pygame.BLEND_RGB_ADD)
    return surface
