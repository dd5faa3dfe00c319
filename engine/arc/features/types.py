"""The kinds of feature. Each is computed from grids that the agent observes, and never from an output."""

from typing import NamedTuple

import numpy as np

from engine.arc.cli_choices import PriorName
from engine.arc.tasks import Grid

# The value of a layer at a cell for which it has no color, and of an attribute at a cell for which it has no value.
UNDEFINED = -1


class Layer(NamedTuple):
    """A color for each cell, which a paint action can copy. Conditions on it are derived automatically."""

    # A noun phrase that identifies the layer on every grid, such as "the nearest color to the left".
    name: str
    values: np.ndarray
    # The description length in bits, beyond that of the simplest features.
    cost: float = 0.0


class Flag(NamedTuple):
    """A Boolean for each cell."""

    # A clause that identifies the flag on every grid, such as "its object has a hole".
    name: str
    values: np.ndarray
    cost: float = 0.0


class Attribute(NamedTuple):
    """A non-negative integer for each cell. Conditions compare it with the values that the demonstrations have."""

    # A noun phrase, such as "the size of its object".
    name: str
    values: np.ndarray
    cost: float = 0.0
    # False for an identifier, such as a shape's hash, which is only tested for equality.
    is_ordered: bool = True


type Feature = Layer | Flag | Attribute


class Canvas(NamedTuple):
    """A grid derived from the input, which replaces the working grid."""

    # A noun phrase that identifies the canvas on every grid, such as "the largest object".
    name: str
    grid: Grid
    # None if it needs no prior.
    prior: PriorName | None = None
    cost: float = 0.0
