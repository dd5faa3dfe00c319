import numpy as np

from agents.custom.observation_images import format_observation, render_observations
from engine.maze.env import PLAYER_COLOR


def test_bar_heights_are_proportional_to_each_number():
    images = render_observations([{"position": np.array([value])} for value in (0, 50, 100)])
    heights = (images[:, :, images.shape[2] // 2] == PLAYER_COLOR).all(2).sum(1)
    assert heights[0] == 0
    assert abs(heights[2] - 2 * heights[1]) <= 2 < heights[1]


def test_large_image_is_subsampled():
    assert render_observations([np.zeros((210, 160, 3), np.uint8)]).shape == (1, 70, 54, 3)


def test_observation_without_numbers_has_an_empty_chart_and_no_text():
    assert not (render_observations(["text"]) == PLAYER_COLOR).all(3).any()
    assert format_observation("text") == ""


def test_nested_observation_is_listed_in_order():
    assert format_observation({"a": (1, np.array([0.25])), "b": "text", "c": True}) == "Observation: 1, 0.25, 1."
