"""The color scales of a board's visible overlays, and their legend in an exported image. It needs no Qt."""

from collections.abc import Sequence

import numpy as np
import pygame

from desktop.maze_widgets.rendering.color_scales import (
    IMAGE_OVERLAY_OPACITY,
    compute_top_visit_count,
    compute_value_range,
    compute_visit_intensities,
)
from desktop.maze_widgets.rendering.renderer import VALUES_LAYER, VISITS_LAYER
from desktop.maze_widgets.rendering.scene import Scene
from desktop.style.color_scale import ColorScale
from desktop.style.pygame_fonts import load_font
from desktop.style.theme import Theme


def build_overlay_scales(scene: Scene | None, layers: frozenset[str], theme: Theme) -> list[ColorScale]:
    if not (scene and (overlays := scene.overlays)):
        return []
    scales = []
    value_range = compute_value_range(overlays.state_values) if VALUES_LAYER in layers else None
    if VISITS_LAYER in layers:
        top_count = compute_top_visit_count(overlays.visit_counts)
        intensities = compute_visit_intensities(np.array([1, top_count]), top_count)
        intensities *= 1 if scene.maze else IMAGE_OVERLAY_OPACITY
        # With both overlays, values set the hue and visits only its opacity.
        color = theme.low_value if value_range else theme.visited
        colors = tuple(pygame.Color(theme.floor).lerp(color, intensity).hex[:7] for intensity in intensities)
        scales.append(ColorScale("Visits (log)", "1", f"{top_count:,}", colors))
    if value_range:
        low_label, high_label = (f"{value:z.{3 if abs(value) < 10 else 1}f}" for value in value_range)
        scales.append(ColorScale("Q", low_label, high_label, (theme.low_value, theme.high_value)))
    return scales


def draw_scales(surface: pygame.Surface, scales: Sequence[ColorScale], row_height: int, theme: Theme) -> None:
    """Fill `surface`, and draw each scale in a row of `row_height` pixels."""
    surface.fill(theme.panel)
    font, margin = load_font(row_height), row_height // 3
    # The labels' widths are fixed, so that the bars are aligned and do not move between frames.
    left, right = font.size("Visits (log) -0")[0] + 2 * margin, surface.width - font.size("000,000")[0] - 2 * margin
    for index, scale in enumerate(scales):
        bar = pygame.Rect(left, index * row_height + row_height // 4, max(1, right - left), row_height // 2)
        positions, stops = np.linspace(0, len(scale.colors) - 1, bar.width), range(len(scale.colors))
        channels = np.array([pygame.Color(color)[:3] for color in scale.colors]).T
        pixels = np.stack([np.interp(positions, stops, channel) for channel in channels], 1)[:, None]
        surface.blit(pygame.transform.scale(pygame.surfarray.make_surface(pixels), bar.size), bar)
        low_text = font.render(f"{scale.title}  {scale.low_label}", True, theme.muted, theme.panel)
        high_text = font.render(scale.high_label, True, theme.muted, theme.panel)
        surface.blit(low_text, low_text.get_rect(midright=(bar.left - margin, bar.centery)))
        surface.blit(high_text, high_text.get_rect(midleft=(bar.right + margin, bar.centery)))
