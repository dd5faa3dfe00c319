"""Command-line choices. They have their own module so that `--help` does not import numpy."""

from typing import Literal

ActionSetName = Literal["large", "medium", "small"]
# The agents also have `cells`, in which the policy draws its own selections.
AgentActionSetName = Literal["cells", "large", "medium", "small"]
Dataset = Literal["arc-agi-1", "arc-agi-2"]
Split = Literal["train", "eval"]
BASELINES = {"breadth-first": "Breadth-first search", "random": "Random search", "per-cell": "Supervised per-cell fit"}
# Of the search baselines: simulator steps, and the number of actions in a solution.
DEFAULT_SEARCH_STEPS, DEFAULT_SEARCH_LENGTH, MAX_SEARCH_LENGTH = 20_000_000, 4, 10
DEFAULT_SEARCH_STATE_COUNT = 6
PriorName = Literal["local", "lines", "objects", "counting", "symmetry", "topology", "position", "physics"]
PRIOR_DESCRIPTIONS: dict[PriorName, str] = {
    "local": "each cell's neighbors",
    "lines": "rows, columns, diagonals and rays",
    "objects": "objects, with their shapes, colors and boxes",
    "counting": "sizes, counts and ranks",
    "symmetry": "mirror images, turns and repeating patterns",
    "topology": "holes, enclosure and connection",
    "position": "where a cell lies in the grid",
    "physics": "falling, sliding and contact",
}
