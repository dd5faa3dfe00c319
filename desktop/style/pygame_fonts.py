"""Fonts for the views that are drawn with pygame."""

from functools import lru_cache

import pygame


@lru_cache(32)
def load_font(size: int) -> pygame.font.Font:
    pygame.font.init()
    return pygame.font.Font(None, size)
