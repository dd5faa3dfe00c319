import numpy as np
import pygame
import pytest

from desktop.maze_widgets.rendering.sokoban_sprites import draw_sokoban
from desktop.style.theme import DARK_THEME, LIGHT_THEME
from engine.sokoban.env import render_level
from engine.sokoban.rules import CELL_NAMES, Level

BACKGROUND_COLOR = 255, 0, 255


def draw_pixels(image, cell_size, theme=LIGHT_THEME, **options):
    """Return the pixels, indexed by x and y, of the board with a margin of one pixel."""
    rect = pygame.Rect(1, 1, image.shape[1] * cell_size, image.shape[0] * cell_size)
    surface = pygame.Surface(rect.inflate(2, 2).size)
    surface.fill(BACKGROUND_COLOR)
    draw_sokoban(surface, rect, image, theme, **options)
    return pygame.surfarray.array3d(surface)


@pytest.mark.parametrize("theme", [LIGHT_THEME, DARK_THEME], ids=["light", "dark"])
@pytest.mark.parametrize("cell_size", [4, 11, 12, 48])
def test_each_kind_of_cell_has_its_own_sprite(theme, cell_size):
    sprites = {draw_pixels(render_level(Level((kind,))), cell_size, theme).tobytes() for kind in CELL_NAMES}
    assert len(sprites) == 7


def test_draw_sokoban_fills_exactly_the_rect():
    is_drawn = (draw_pixels(render_level(Level(("#@$.", "*+ #"))), 20) != BACKGROUND_COLOR).any(2)
    assert np.array_equal(is_drawn, np.pad(np.ones((80, 40), bool), 1))


def test_unknown_color_is_drawn_flat():
    assert (draw_pixels(np.full((1, 1, 3), 9, np.uint8), 20)[1:-1, 1:-1] == 9).all()


def test_player_position_moves_sprite_over_background():
    actual = draw_pixels(render_level(Level(("@ ",))), 20, player_position=(0, 1), draws_floor=False)
    assert np.array_equal(actual, draw_pixels(render_level(Level((" @",))), 20, draws_floor=False))
    assert (actual[:20] == BACKGROUND_COLOR).all()
