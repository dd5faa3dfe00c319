"""Shows one image of a world, as large as its aspect ratio allows."""

import numpy as np
import pygame

from desktop.maze_widgets.rendering.partial_view import draw_image
from desktop.maze_widgets.rendering.sokoban_sprites import draw_sokoban
from desktop.style.theme_manager import theme_manager
from desktop.widgets.base.canvas import PygameCanvas


class WorldCanvas(PygameCanvas):
    def __init__(self) -> None:
        super().__init__()
        self.image: np.ndarray | None = None
        self._sokoban_facing: tuple[int, int] | None = None
        theme_manager.theme_changed.connect(self.request_repaint)

    def show_image(self, image: np.ndarray | None, sokoban_facing: tuple[int, int] | None = None) -> None:
        """With `sokoban_facing`, the offset of the player's last move, `image` is drawn with Sokoban's sprites."""
        self.image, self._sokoban_facing = image, sokoban_facing
        self.update()

    def draw_surface(self, surface: pygame.Surface) -> None:
        theme = theme_manager.theme
        surface.fill(theme.panel)
        if self.image is None:
            return
        row_count, column_count = self.image.shape[:2]
        rect = pygame.Rect(0, 0, column_count, row_count).fit(surface.get_rect())
        if self._sokoban_facing is not None:
            draw_sokoban(surface, rect, self.image, theme, facing=self._sokoban_facing)
            return
        draw_image(surface, rect, self.image)
