"""Thumbnails and text for observations that are not grids."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.maze.env import PLAYER_COLOR

MAX_BAR_COUNT, MAX_LISTED_NUMBERS = 24, 8
CHART_SIZE_PIXELS, MAX_IMAGE_SIDE_PIXELS = 48, 96
BACKGROUND_COLOR, AXIS_COLOR = (238, 241, 246), (92, 103, 122)


def is_rgb_image(observation: Any) -> bool:
    return isinstance(observation, np.ndarray) and observation.dtype == np.uint8 and observation.shape[2:] == (3,)


def flatten_numbers(observation: Any, max_count: int) -> np.ndarray:
    """Return the first `max_count` numbers in `observation`, which may nest dictionaries and tuples."""
    if isinstance(observation, dict | tuple):
        items = observation.values() if isinstance(observation, dict) else observation
        return np.concatenate([np.zeros(0), *(flatten_numbers(item, max_count) for item in items)])[:max_count]
    array = np.ravel(observation)
    return np.nan_to_num(array[:max_count].astype(float)) if array.dtype.kind in "biuf" else np.zeros(0)


def format_observation(observation: Any) -> str:
    if is_rgb_image(observation) or not len(numbers := flatten_numbers(observation, MAX_LISTED_NUMBERS + 1)):
        return ""
    text = ", ".join(f"{number:.3g}" for number in numbers[:MAX_LISTED_NUMBERS])
    return f"Observation: {text}{'…' if len(numbers) > MAX_LISTED_NUMBERS else '.'}"


def render_observations(observations: Sequence[Any]) -> np.ndarray:
    """Return an RGB thumbnail of each: a smaller copy of an image, or else a bar chart of its first numbers.

    Each bar is scaled by that number's largest magnitude among `observations`.
    """
    if all(map(is_rgb_image, observations)):
        stride = -(-max(observations[0].shape) // MAX_IMAGE_SIDE_PIXELS)
        return np.stack([image[::stride, ::stride] for image in observations])
    values = np.stack([flatten_numbers(observation, MAX_BAR_COUNT) for observation in observations])
    values = values / np.maximum(np.abs(values).max(0), 1e-12)
    is_signed, bar_count = bool((values < 0).any()), values.shape[1]
    # The value at each row of pixels, and the bar of each column. Index `bar_count` is a gap.
    levels = np.linspace(1.1, -1.1 if is_signed else -0.1, CHART_SIZE_PIXELS)[:, None]
    positions = (np.arange(CHART_SIZE_PIXELS) + 0.5) * bar_count / CHART_SIZE_PIXELS
    bar_indices = np.where(abs(positions % 1 - 0.5) < 0.4, positions.astype(int), bar_count)
    heights = np.pad(values, ((0, 0), (0, 1)))[:, None, bar_indices]
    is_filled = (levels * heights > 0) & (abs(levels) <= abs(heights))
    images = np.array([BACKGROUND_COLOR, PLAYER_COLOR], np.uint8)[is_filled.astype(int)]
    images[:, abs(levels).argmin()] = AXIS_COLOR
    return images
