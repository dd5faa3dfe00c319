"""The frames of single cells: what the networks observe of a working grid under one hypothesis."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from engine.arc.cells.observer import OWN_COLOR, Grids, Observer, flatten_grids, split_cells
from engine.arc.cells.rules import MAX_REPEAT_COUNT, Hypothesis, Rule
from engine.arc.cells.views import VIEW_KINDS
from engine.arc.cli_choices import PriorName

# The action that leaves a cell as it is. Action i + 1 copies source i of the stage.
KEEP = 0
# The position in a frame of the action that gave the cell its color in this step. The units follow it.
COPIED_SOURCE = 0


class CellFrames(NamedTuple):
    """The state before one paint step, for the cells of all working grids."""

    grids: Grids
    stage_index: int
    # The distinct frames, and each cell's index into them.
    frames: np.ndarray
    frame_indices: np.ndarray
    # The color that each action would give each cell.
    colors: np.ndarray

    def paint_grids(self, actions: np.ndarray) -> Grids:
        """`actions` has one action for each cell."""
        return split_cells(self.colors[actions, np.arange(len(actions))], self.grids)


class FrameEncoder:
    """A unit is the conjunction in one of the hypothesis's rules. Which source a unit calls for is not encoded."""

    def __init__(self, hypothesis: Hypothesis, observer: Observer) -> None:
        self.hypothesis, self._observer = hypothesis, observer
        self.sources = [sorted({rule.source for rule in stage.rules}) for stage in hypothesis.stages]
        self._unit_offsets = np.cumsum([1, *(len(stage.rules) + 1 for stage in hypothesis.stages)]).tolist()
        self.action_table = np.arange(1 + max(map(len, self.sources), default=1))[:, None]
        # The number of symbols in a frame.
        self.cell_count = self._unit_offsets[-1]
        self.start_grids = hypothesis.create_start_grids(observer)
        self._feature_priors = {name: versions[0].prior for name, versions in observer.canvases.items()}
        self._feature_priors |= {name: kind.prior for name, kind in VIEW_KINDS.items()}
        self._encode_cached = lru_cache(2 * MAX_REPEAT_COUNT)(self._encode_cells)

    def encode_grids(self, grids: Grids, stage_index: int) -> CellFrames:
        return self._encode_cached(flatten_grids(grids).tobytes(), stage_index)

    def get_rule_matches(self, frames: np.ndarray, stage_index: int) -> np.ndarray:
        """Return whether each frame matches each rule of the stage."""
        return frames[..., self._unit_offsets[stage_index] + 1 : self._unit_offsets[stage_index + 1]] > 0

    def find_priors(self, features: Iterable[str | None]) -> tuple[PriorName, ...]:
        """Return the priors of `features`, which are canvases or kinds of view, or have been encoded."""
        return tuple(sorted({prior for feature in features if (prior := self._feature_priors.get(feature or ""))}))

    def _encode_cells(self, content: bytes, stage_index: int) -> CellFrames:
        grids, stage = (
            split_cells(np.frombuffer(content, np.int8), self.start_grids),
            self.hypothesis.stages[stage_index],
        )
        observation = self._observer.observe_grids(grids, stage.families, stage.view_kind)
        self._feature_priors |= {name: column.prior for name, column in observation.items()}
        codes = sum(
            rule.match_cells(observation).any(0).astype(np.int64) << bit for bit, rule in enumerate(stage.rules, 1)
        )
        distinct_codes, frame_indices = np.unique(codes + 1, return_inverse=True)
        frames = np.zeros((len(distinct_codes), self.cell_count), np.int8)
        first, end = self._unit_offsets[stage_index : stage_index + 2]
        frames[:, first:end] = distinct_codes[:, None] >> np.arange(end - first) & 1
        own_colors = observation[OWN_COLOR].values[0]
        colors = np.tile(own_colors, (len(self.action_table), 1))
        for action, source in enumerate(self.sources[stage_index], 1):
            # A source's color is taken from a view in which one of its units is active, or else from the first.
            rules = [rule for rule in stage.rules if rule.source == source]
            colors[action] = stage._replace(rules=(*rules, Rule(source, ()))).paint_cells(observation)
        return CellFrames(grids, stage_index, frames, frame_indices, colors)
