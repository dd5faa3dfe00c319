"""Canvases: the grids that an agent can start from, each a source derived from the input and then resized."""

from engine.arc.features.canvases.composition import compute_canvases
from engine.arc.features.canvases.input_features import compute_input_features

__all__ = ["compute_canvases", "compute_input_features"]
