"""Draws an environment and its overlays with pygame. It needs neither Qt nor a display."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pygame

from agents.gats.inspection.snapshot import CellOverlays, SubgoalSnapshot
from desktop.maze_widgets.rendering import partial_view, sokoban_sprites, sprites
from desktop.maze_widgets.rendering.color_scales import (
    IMAGE_OVERLAY_OPACITY,
    compute_top_visit_count,
    compute_value_range,
    compute_visit_intensities,
)
from desktop.maze_widgets.rendering.scene import BoardStyle, Scene
from desktop.style.theme import Theme
from engine.maze.env import PLAYER_COLOR
from engine.maze.rules import DOOR, GOAL, KEY, OFFSETS, START, WALL, Cell, Maze
from engine.maze.tiles import Color

VISITS_LAYER, VALUES_LAYER, SUBGOALS_LAYER, PATH_LAYER = "visits", "values", "subgoals", "path"
DEFAULT_LAYERS = frozenset({VISITS_LAYER, SUBGOALS_LAYER, PATH_LAYER})
# The minimum marker size. In a large maze, markers exceed their cells to stay legible.
MIN_MARKER_PIXELS = 13
SIDEBAR_MARGIN_PIXELS = 10
# An environment's picture does not change with the theme. This color stands out on both black and white.
PICTURE_PATH_COLOR = "#3d8bff"
type Point = tuple[float, float]


@dataclass(frozen=True)
class PlayerMarker:
    """A player sprite. During animation, `position` lies between two cells."""

    position: Point
    trail: tuple[Cell, ...] = ()
    has_key: bool = False
    color: Color = PLAYER_COLOR

    @property
    def facing(self) -> tuple[int, int]:
        """The offset of the last move, or (0, 0)."""
        step = [new - old for old, new in zip(*self.trail[-2:], strict=True)] if len(self.trail) > 1 else [0, 0]
        return (step[0], step[1]) if tuple(step) in OFFSETS else (0, 0)


def create_player_marker(scene: Scene, position: Point | None = None) -> PlayerMarker | None:
    """Return the player of `scene`, at `position` if it is given and otherwise on its cell."""
    return scene.player_cell and PlayerMarker(position or scene.player_cell, scene.trail, scene.has_key)


def get_visible_subgoals(scene: Scene | None, layers: frozenset[str]) -> list[SubgoalSnapshot]:
    """Return the subgoals to draw, topmost first. A cell may hold one with the key and one without."""
    return (
        sorted(scene.subgoals, key=lambda subgoal: not subgoal.is_pending) if scene and SUBGOALS_LAYER in layers else []
    )


def _to_bgr(color: str) -> np.ndarray:
    return np.array(pygame.Color(color)[:3][::-1])


class MazeRenderer:
    """Renders at one size in one theme. `maze` is None for any other world, which is drawn from a scene's image."""

    def __init__(
        self,
        maze: Maze | None,
        shape: tuple[int, int],
        size: tuple[int, int],
        theme: Theme,
        pixel_ratio: float = 1.0,
        has_sidebar: bool = False,
    ) -> None:
        """`pixel_ratio` scales the sizes of text and markers. The sidebar shows a partial view."""
        self._maze, self._shape, self._theme, self._pixel_ratio = maze, shape, theme, pixel_ratio
        sidebar_width = round(partial_view.SIDEBAR_FRACTION * size[0]) * has_sidebar
        self.cell_size = min((size[0] - sidebar_width) / shape[1], size[1] / shape[0])
        self.grid_rect = pygame.Rect(
            0, 0, max(1, round(self.cell_size * shape[1])), max(1, round(self.cell_size * shape[0]))
        )
        self.grid_rect.center = (size[0] - sidebar_width) // 2, size[1] // 2
        margin = round(SIDEBAR_MARGIN_PIXELS * pixel_ratio)
        self._sidebar_rect = pygame.Rect(
            self.grid_rect.right + margin, self.grid_rect.y, sidebar_width - 2 * margin, self.grid_rect.height
        )
        marker_fraction = 1.0 if self.cell_size < 24 * pixel_ratio else 0.86 if maze else 0.48
        self._marker_size = round(max(self.cell_size * marker_fraction, MIN_MARKER_PIXELS * pixel_ratio))
        self._walls = sprites.render_walls(maze, self.grid_rect.size, theme.wall) if maze else None
        self._is_wall = np.array([list(row) for row in maze.rows] if maze else [[]])[..., None] == WALL
        self._landmarks = maze.find_cells(START + GOAL + KEY + DOOR) if maze else []
        self._background = pygame.Surface(size)
        self._background.fill(theme.panel)
        self._background_key: object = ()
        self._heatmap: np.ndarray | None = None
        self._heatmap_key: tuple[CellOverlays | None, frozenset[str]] = None, frozenset()

    def get_cell_at(self, x: float, y: float) -> Cell | None:
        if not self.grid_rect.collidepoint(x, y):
            return None
        row, column = int((y - self.grid_rect.y) / self.cell_size), int((x - self.grid_rect.x) / self.cell_size)
        return min(row, self._shape[0] - 1), min(column, self._shape[1] - 1)

    def get_cell_center(self, position: Point) -> Point:
        row, column = position
        return self.grid_rect.x + (column + 0.5) * self.cell_size, self.grid_rect.y + (row + 0.5) * self.cell_size

    def draw_frame(
        self, surface: pygame.Surface, scene: Scene | None, layers: frozenset[str], player: PlayerMarker | None
    ) -> None:
        self._update_background(scene, layers)
        surface.blit(self._background)
        if scene and PATH_LAYER in layers:
            is_picture = scene.style in (BoardStyle.MINIGRID, BoardStyle.RENDERING)
            self.draw_path(surface, scene.imagined_path, PICTURE_PATH_COLOR if is_picture else self._theme.accent)
            if player and scene.style not in (BoardStyle.MAZE, BoardStyle.SOKOBAN):
                # The player is part of the image, and the path must not cover it.
                player_rect = self._get_cell_rect(scene.player_cell or player.position)
                surface.blit(self._background, player_rect, player_rect)
        if self._maze:
            for cell in self._landmarks:
                kind = self._maze[cell]
                if not (player and player.has_key and kind == KEY):
                    sprite = sprites.render_landmark(kind, self._marker_size, self._theme.muted)
                    sprite.set_alpha(90 if player and player.has_key and kind == DOOR else 255)
                    self._blit_sprite(surface, sprite, cell)
        if player:
            self._draw_trail(surface, player)
        if scene and scene.style is BoardStyle.SOKOBAN and scene.image is not None:
            sokoban_sprites.draw_sokoban(
                surface,
                self.grid_rect,
                scene.image,
                self._theme,
                player_position=player.position if player else None,
                facing=player.facing if player else (0, 0),
                draws_floor=False,
            )
        for subgoal in reversed(get_visible_subgoals(scene, layers)):
            if subgoal.cell:
                self.draw_subgoal(surface, subgoal, subgoal.cell)
        # The agent's map shows the agent only as a colored cell.
        is_map = scene and scene.style is BoardStyle.CELLS and scene.unseen_cells is not None
        if player and (self._maze or is_map):
            self._draw_player(surface, player)

    def draw_subgoal(self, surface: pygame.Surface, subgoal: SubgoalSnapshot, position: Point) -> None:
        theme, placement = self._theme, subgoal.placement
        color = theme.user_subgoal if placement.origin == "user" else theme.discovered_subgoal
        sprite = sprites.render_subgoal(
            self._marker_size, placement.label, color, theme.panel, subgoal.is_pending, placement.is_pinned
        )
        # On a landmark or an environment's own image, shift the sprite to a corner so that the cell stays visible.
        shift = (
            0.4 * (position in self._landmarks)
            if self._maze
            else max(0.0, 0.5 - 0.5 * self._marker_size / self.cell_size)
        )
        self._blit_sprite(surface, sprite, (position[0] - shift, position[1] + shift))

    def draw_pending_subgoal(self, surface: pygame.Surface, cell: Cell) -> None:
        """Draw a placeholder for a subgoal edit that the runner has not applied yet."""
        self._blit_sprite(
            surface,
            sprites.render_subgoal(self._marker_size, "…", self._theme.muted, self._theme.panel, False, False),
            cell,
        )

    def draw_path(self, surface: pygame.Surface, cells: tuple[Cell, ...], color: str) -> None:
        width = round(min(6 * self._pixel_ratio, max(2 * self._pixel_ratio, self.cell_size / 7)))
        for start, end in pairwise(cells):
            # An inaccurate generator can predict non-adjacent cells. No line is drawn between those.
            if math.dist(start, end) == 1:
                (x, y), (x2, y2) = self.get_cell_center(start), self.get_cell_center(end)
                rect = (
                    min(x, x2) - width / 2,
                    min(y, y2) - width / 2,
                    abs(x2 - x) + width + 0.5,
                    abs(y2 - y) + width + 0.5,
                )
                surface.fill(color, rect)
        if len(cells) > 1:
            pygame.draw.aacircle(surface, color, self.get_cell_center(cells[-1]), 1.6 * width)

    def draw_cell_outline(self, surface: pygame.Surface, cell: Cell, color: str) -> None:
        side = max(self.cell_size, self._marker_size) + 5
        rect = pygame.FRect(0, 0, side, side).move_to(center=self.get_cell_center(cell))
        pygame.draw.rect(surface, color, rect, max(2, round(self.cell_size / 12)), round(side / 4))

    def draw_dragged_cell(self, surface: pygame.Surface, source: Cell, target: Cell) -> None:
        """Draw a translucent copy of what `surface` shows on `source` over `target`."""
        sprite = surface.subsurface(self._get_cell_rect(source)).copy()
        sprite.set_alpha(190)
        self._blit_sprite(surface, sprite, target)

    def _get_cell_rect(self, position: Point) -> pygame.Rect:
        side = math.ceil(self.cell_size)
        return pygame.Rect(0, 0, side, side).move_to(center=self.get_cell_center(position)).clip(self.grid_rect)

    def _blit_sprite(self, surface: pygame.Surface, sprite: pygame.Surface, position: Point) -> None:
        x, y = self.get_cell_center(position)
        surface.blit(sprite, (round(x - sprite.width / 2), round(y - sprite.height / 2)))

    def _draw_trail(self, surface: pygame.Surface, player: PlayerMarker) -> None:
        # Outside a maze the player is part of the image, which a dot must not cover.
        covered_cells = self._landmarks if self._maze else player.trail[-1:]
        previous_cells = [cell for cell in player.trail[:-1] if cell not in covered_cells]
        radius = self.cell_size * (0.2 if self._maze else 0.14)
        for age, cell in enumerate(reversed(previous_cells)):
            pygame.draw.aacircle(surface, player.color, self.get_cell_center(cell), radius * 0.85**age)

    def _draw_player(self, surface: pygame.Surface, player: PlayerMarker) -> None:
        sprite = sprites.render_player(self._marker_size, player.facing, player.color)
        self._blit_sprite(surface, sprite, player.position)
        if player.has_key:
            key_sprite = sprites.render_landmark(KEY, self._marker_size * 2 // 3, self._theme.muted)
            self._blit_sprite(surface, key_sprite, (player.position[0] + 0.35, player.position[1] + 0.3))

    def _update_background(self, scene: Scene | None, layers: frozenset[str]) -> None:
        """Redraw the floor, heat map, walls and arrows if their inputs changed. This is the expensive part."""
        overlays = scene.overlays if scene else None
        if self._heatmap_key[0] is not overlays or self._heatmap_key[1] != layers:
            self._heatmap_key, self._heatmap = (
                (overlays, layers),
                self._compute_heatmap(overlays, layers) if overlays else None,
            )
        heatmap = self._heatmap
        greedy_actions = (
            overlays.greedy_actions
            if overlays and VALUES_LAYER in layers and self._maze and self.cell_size >= 7
            else None
        )
        is_sokoban = scene is not None and scene.style is BoardStyle.SOKOBAN
        image = scene.image if scene and not is_sokoban else None
        unseen_cells, view_image = (scene.unseen_cells, scene.view_image) if scene else (None, None)
        parts = heatmap, greedy_actions, image, unseen_cells, view_image
        background_key = [is_sokoban, *(None if part is None else part.tobytes() for part in parts)]
        if background_key == self._background_key:
            return
        self._background_key = background_key
        if view_image is not None:
            self._background.fill(self._theme.panel)
        grid_surface = self._background.subsurface(self.grid_rect)
        grid_surface.fill(self._theme.floor)
        if is_sokoban:
            grid_surface.blit(sokoban_sprites.render_floor(self._shape, self.grid_rect.size, self._theme))
        if image is not None:
            partial_view.draw_image(self._background, self.grid_rect, image)
            # An environment's own rendering is often as white as the panel.
            pygame.draw.rect(self._background, self._theme.border, self.grid_rect, 1)
        if unseen_cells is not None:
            partial_view.draw_fog(self._background, self.grid_rect, unseen_cells)
        if scene and view_image is not None:
            partial_view.draw_sidebar(self._background, self._sidebar_rect, scene, self._theme, self._pixel_ratio)
        if heatmap is not None:
            heatmap_surface = pygame.image.frombuffer(heatmap.tobytes(), self._shape[::-1], "BGRA")
            grid_surface.blit(pygame.transform.scale(heatmap_surface, self.grid_rect.size))
        if self._walls:
            grid_surface.blit(self._walls)
        if greedy_actions is not None:
            size = round(self.cell_size)
            arrows = [sprites.render_arrow(size, action, self._theme.text) for action in range(len(OFFSETS))]
            cells = np.argwhere(greedy_actions >= 0)
            corners = (cells[:, ::-1] * self.cell_size).round().tolist()
            grid_surface.fblits(
                [
                    (arrows[action], corner)
                    for action, corner in zip(greedy_actions[greedy_actions >= 0], corners, strict=True)
                ]
            )

    def _compute_heatmap(self, overlays: CellOverlays, layers: frozenset[str]) -> np.ndarray | None:
        """Return a BGRA value per cell. State values set the hue and visit counts the opacity; each is optional."""
        if not layers & {VISITS_LAYER, VALUES_LAYER}:
            return None
        theme, visits, values = self._theme, overlays.visit_counts, overlays.state_values
        intensity = compute_visit_intensities(visits, compute_top_visit_count(visits))
        colors = np.broadcast_to(_to_bgr(theme.visited), (*self._shape, 3))
        if VALUES_LAYER in layers:
            has_value = ~np.isnan(values)
            low, high = compute_value_range(values) or (0, 1)
            normalized_values = np.nan_to_num((values - low) / (high - low))[..., None].round(1)
            low_color, high_color = _to_bgr(theme.low_value), _to_bgr(theme.high_value)
            colors = np.where(has_value[..., None], low_color + normalized_values * (high_color - low_color), colors)
            intensity = (
                np.where(has_value, 0.3 + 0.7 * intensity, intensity)
                if VISITS_LAYER in layers
                else has_value.astype(float)
            )
        opacity = (16 * intensity).round() * (255 / 16 * (1 if self._maze else IMAGE_OVERLAY_OPACITY))
        heatmap = np.dstack([colors, opacity]).astype(np.uint8)
        # A rounded corner exposes the floor under a wall, so a wall cell takes a neighbor's color.
        for shift in OFFSETS if self._maze else ():
            neighbor_heatmap = np.roll(np.where(self._is_wall, 0, heatmap), shift, (0, 1))
            heatmap = np.where(
                self._is_wall & (heatmap[..., 3:] < neighbor_heatmap[..., 3:]), neighbor_heatmap, heatmap
            )
        return heatmap
