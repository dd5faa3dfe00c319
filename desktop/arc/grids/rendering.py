"""Draws one ARC grid with pygame: colors, digits, mismatch markers, the selection and heat maps."""

from functools import lru_cache

import numpy as np
import pygame

from desktop.style.pygame_fonts import load_font
from engine.arc.palette import PALETTE
from engine.arc.tasks import Grid

GRID_LINE_COLOR = "#4a505c"
# The minimum cell sizes for grid lines, digits and a bold selection outline.
MIN_GRID_LINE_CELL_PIXELS, MIN_DIGIT_CELL_PIXELS, MIN_BOLD_OUTLINE_CELL_PIXELS = 5, 10, 24
MAX_CELL_PIXELS = 72
# A heat map's colors at equal intervals from 0 to 1, from the magma color map.
HEAT_COLORS = np.array([(24, 15, 62), (114, 31, 129), (205, 64, 113), (253, 149, 103), (252, 253, 191)])


def get_contrast_color(color: int) -> str:
    return "#000000" if PALETTE[color] @ (0.3, 0.59, 0.11) > 130 else "#ffffff"


def compute_cell_size(shape: tuple[int, ...], width: float, height: float, pixel_ratio: float = 1.0) -> float:
    """Return the largest cell size that fits, as an integer if grid lines would make uneven cells visible."""
    size = max(0.1, min((width - 1) / shape[1], (height - 1) / shape[0], MAX_CELL_PIXELS * pixel_ratio))
    return int(size) if size >= MIN_GRID_LINE_CELL_PIXELS else size


def draw_grid(
    surface: pygame.Surface,
    grid: Grid,
    corner: tuple[int, int],
    cell_size: float,
    show_digits: bool = False,
    mismatch_mask: np.ndarray | None = None,
) -> None:
    left, top = corner
    _draw_cell_colors(surface, PALETTE[grid], corner, cell_size)
    show_digits &= cell_size >= MIN_DIGIT_CELL_PIXELS
    mismatch_mask = np.zeros(grid.shape, bool) if mismatch_mask is None else mismatch_mask
    surface.fblits(
        (
            _render_cell_overlay(
                int(grid[row, column]), max(1, int(cell_size)), show_digits, bool(mismatch_mask[row, column])
            ),
            (left + round(column * cell_size), top + round(row * cell_size)),
        )
        for row, column in np.argwhere(mismatch_mask | show_digits).tolist()
    )
    _draw_cell_borders(surface, grid.shape, corner, cell_size)


def compute_heat_colors(values: np.ndarray) -> np.ndarray:
    """Return an RGB color for each of `values`, which are from 0 to 1."""
    stops = np.linspace(0, 1, len(HEAT_COLORS))
    return np.stack([np.interp(values, stops, channel) for channel in HEAT_COLORS.T], -1).round().astype(np.uint8)


def draw_heat_map(surface: pygame.Surface, values: np.ndarray, corner: tuple[int, int], cell_size: float) -> None:
    _draw_cell_colors(surface, compute_heat_colors(values), corner, cell_size)
    _draw_cell_borders(surface, values.shape, corner, cell_size)


def draw_grid_lines(
    surface: pygame.Surface, shape: tuple[int, ...], corner: tuple[int, int], cell_size: int, color: str
) -> None:
    (rows, columns), (left, top) = shape, corner
    for row in range(rows + 1):
        surface.fill(color, (left, top + row * cell_size, columns * cell_size + 1, 1))
    for column in range(columns + 1):
        surface.fill(color, (left + column * cell_size, top, 1, rows * cell_size + 1))


def draw_selection(surface: pygame.Surface, mask: np.ndarray, corner: tuple[int, int], cell_size: float) -> None:
    """Outline `mask` in white, with a black border on large cells, so that it is visible on every color."""
    padded_mask = np.pad(mask.astype(bool), 1)
    horizontal_edges = np.argwhere(padded_mask[1:, 1:-1] != padded_mask[:-1, 1:-1]).tolist()
    vertical_edges = np.argwhere(padded_mask[1:-1, 1:] != padded_mask[1:-1, :-1]).tolist()
    length = round(cell_size) + 1
    edges = [
        pygame.Rect(corner[0] + round(column * cell_size), corner[1] + round(row * cell_size), *size)
        for positions, size in ((horizontal_edges, (length, 1)), (vertical_edges, (1, length)))
        for row, column in positions
    ]
    strokes = (
        [("#000000", 4), ("#ffffff", 2)]
        if cell_size >= MIN_BOLD_OUTLINE_CELL_PIXELS
        else [("#ffffff", int(cell_size > MIN_DIGIT_CELL_PIXELS))]
    )
    for color, inflation in strokes:
        for edge in edges:
            surface.fill(color, edge.inflate(inflation, inflation))


def _compute_grid_rect(shape: tuple[int, ...], corner: tuple[int, int], cell_size: float) -> pygame.Rect:
    return pygame.Rect(corner, (max(1, round(shape[1] * cell_size)), max(1, round(shape[0] * cell_size))))


def _draw_cell_colors(surface: pygame.Surface, colors: np.ndarray, corner: tuple[int, int], cell_size: float) -> None:
    grid_rect, image = _compute_grid_rect(colors.shape, corner, cell_size), colors.swapaxes(0, 1)
    surface.blit(pygame.transform.scale(pygame.surfarray.make_surface(image), grid_rect.size), grid_rect)


def _draw_cell_borders(
    surface: pygame.Surface, shape: tuple[int, ...], corner: tuple[int, int], cell_size: float
) -> None:
    if cell_size >= MIN_GRID_LINE_CELL_PIXELS:
        draw_grid_lines(surface, shape, corner, int(cell_size), GRID_LINE_COLOR)
    else:
        pygame.draw.rect(surface, GRID_LINE_COLOR, _compute_grid_rect(shape, corner, cell_size).inflate(2, 2), 1)


@lru_cache(512)
def _render_cell_overlay(color: int, cell_size: int, show_digit: bool, is_mismatch: bool) -> pygame.Surface:
    """Render a cell's digit and mismatch marker: a cross, a dot on small cells, or a corner beside a digit."""
    tile, foreground = pygame.Surface((cell_size + 1, cell_size + 1), pygame.SRCALPHA), get_contrast_color(color)
    if show_digit:
        glyph = load_font(round(min(0.95 * cell_size, 10 + 0.45 * cell_size))).render(str(color), True, foreground)
        glyph = glyph.subsurface(glyph.get_bounding_rect())
        tile.blit(glyph, glyph.get_rect(center=tile.get_rect().center))
    if is_mismatch and show_digit:
        pygame.draw.polygon(tile, foreground, [(0, 0), (0.4 * cell_size, 0), (0, 0.4 * cell_size)])
    elif is_mismatch and cell_size < MIN_DIGIT_CELL_PIXELS:
        tile.fill(foreground, (cell_size // 2, cell_size // 2, 1 + (cell_size > 3), 1 + (cell_size > 3)))
    elif is_mismatch:
        inset = round(0.33 * cell_size)
        for start, end in ((inset, cell_size - inset), (cell_size - inset, inset)):
            pygame.draw.line(tile, foreground, (start, inset), (end, cell_size - inset), 1 + cell_size // 24)
    return tile
