"""Draws what a partial view adds to the board: fog over unseen cells, and the view itself beside the board."""

from functools import lru_cache

import numpy as np
import pygame

from desktop.maze_widgets.rendering.scene import BoardStyle, Scene
from desktop.style.pygame_fonts import load_font
from desktop.style.theme import Theme
from engine.maze.rules import MAX_SIDE

FOG_COLOR, FOG_STRIPE_COLOR = (158, 176, 212, 165), (200, 212, 236, 190)
MINIGRID_AGENT_COLOR = "#ff3030"
# The side of MiniGrid's view in cells, which sets the size of the agent's marker.
DEFAULT_VIEW_SIDE = 7
# The fraction of the surface's width that the view takes, with its margin.
SIDEBAR_FRACTION = 0.28


def draw_image(surface: pygame.Surface, rect: pygame.Rect, image: np.ndarray) -> None:
    """Fill `rect` with the RGB `image`. One with a pixel for each cell keeps sharp edges, and a picture is smoothed."""
    # Scaling is twice as fast with four bytes a pixel.
    source = pygame.Surface(image.shape[1::-1], depth=32)
    source.blit(pygame.image.frombuffer(image.tobytes(), source.size, "RGB"))
    scale = pygame.transform.scale if max(image.shape[:2]) <= MAX_SIDE else pygame.transform.smoothscale
    surface.blit(scale(source, rect.size), rect)


def draw_fog(surface: pygame.Surface, rect: pygame.Rect, unseen_cells: np.ndarray) -> None:
    """The fog is translucent, so that the user still sees what the agent has not."""
    stripes, (row_count, column_count) = _render_stripes(rect.size), unseen_cells.shape
    # In each row, the columns at which the runs of unseen cells start and end.
    rows, columns = np.diff(unseen_cells, prepend=False, append=False).nonzero()
    edges = (columns * rect.width / column_count).round().reshape(-1, 2).tolist()
    for row, (left, right) in zip(rows[::2].tolist(), edges, strict=True):
        top, bottom = (round(edge * rect.height / row_count) for edge in (row, row + 1))
        surface.blit(stripes, (rect.x + left, rect.y + top), (left, top, right - left, bottom - top))


def draw_sidebar(surface: pygame.Surface, rect: pygame.Rect, scene: Scene, theme: Theme, pixel_ratio: float) -> None:
    """Draw the view of `scene` under a title at the top of `rect` and, if it has fog, a legend below."""
    view_image = scene.view_image
    assert view_image is not None
    font_size, gap = round(min(19 * pixel_ratio, rect.width / 5.6)), round(6 * pixel_ratio)
    title_rect = surface.blit(_render_text("Agent's view", font_size, theme), rect.move(0, gap // 2))
    height = min(rect.width * view_image.shape[0] // view_image.shape[1], rect.width)
    view_rect = pygame.Rect(
        rect.x, title_rect.bottom + gap, height * view_image.shape[1] // view_image.shape[0], height
    )
    draw_image(surface, view_rect, view_image)
    pygame.draw.rect(surface, theme.border, view_rect, 1)
    if scene.style is BoardStyle.MINIGRID:
        # The agent stands at the bottom center, facing up. Its cell shows what it carries, so it is only an outline.
        (x, y), side = view_rect.midbottom, view_rect.width / DEFAULT_VIEW_SIDE
        corners = [(x, y - side), (x + side / 2, y - 1), (x - side / 2, y - 1)]
        pygame.draw.polygon(surface, MINIGRID_AGENT_COLOR, corners, round(2 * pixel_ratio))
    if scene.unseen_cells is not None:
        swatch_rect = pygame.Rect(rect.x, view_rect.bottom + 2 * gap, title_rect.height, title_rect.height)
        surface.fill("black", swatch_rect)
        surface.blit(_render_stripes(swatch_rect.size), swatch_rect)
        surface.blit(_render_text("Not seen yet", font_size, theme), (swatch_rect.right + gap, swatch_rect.y))


@lru_cache(8)
def _render_text(text: str, font_size: int, theme: Theme) -> pygame.Surface:
    """Render at a larger size and downscale, since the font's letter spacing is uneven at small sizes."""
    large_text = load_font(4 * font_size).render(text, True, theme.muted, theme.panel)
    surface = pygame.Surface(large_text.size, depth=32)
    surface.blit(large_text)
    return pygame.transform.smoothscale_by(surface, 0.25)


@lru_cache(4)
def _render_stripes(size: tuple[int, int]) -> pygame.Surface:
    is_stripe = np.indices(size[::-1]).sum(0) % 10 < 3
    # In the channel order of the board, which pygame blends fastest.
    colors = np.array([FOG_COLOR, FOG_STRIPE_COLOR], np.uint8)[:, [2, 1, 0, 3]]
    return pygame.image.frombytes(colors[is_stripe.astype(int)].tobytes(), size, "BGRA")
