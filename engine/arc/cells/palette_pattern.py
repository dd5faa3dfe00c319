"""What all demonstrations show about colors, as costs and constraints for the predictions."""

from collections.abc import Sequence

import numpy as np

from engine.arc.cells.evidence import ANY_COLOR, Evidence, to_evidence
from engine.arc.cells.observer import Grids

# For a test input that is left unchanged, although every demonstration changes.
UNCHANGED_COST = 12.0
# For a prediction that adds or removes other colors than every demonstration does.
PALETTE_COST = 6.0


class PalettePattern:
    def __init__(self, inputs: Grids, demonstration_evidence: Evidence) -> None:
        self._test_inputs = inputs[len(demonstration_evidence) :]
        pairs = [(to_evidence(g), e) for g, e in zip(inputs, demonstration_evidence, strict=False) if e is not None]
        self._always_changes = not any(np.array_equal(before, after) for before, after in pairs)
        palettes = [(_get_palette(before), _get_palette(after)) for before, after in pairs]
        self._added = {after & ~before for before, after in palettes}
        self._removed = {before & ~after for before, after in palettes}

    def compute_cost(self, grids: Grids) -> float:
        """Return the bits to add to a hypothesis whose `grids` end with its predictions."""
        cost = 0.0
        for before, after in zip(self._test_inputs, grids[-len(self._test_inputs) :], strict=True):
            cost += UNCHANGED_COST * (self._always_changes and np.array_equal(before, after))
            old, new = _get_palette(to_evidence(before)), _get_palette(to_evidence(after))
            if len(self._added) == 1:
                cost += PALETTE_COST * (new & ~old != min(self._added) & ~old)
            if len(self._removed) == 1:
                cost += PALETTE_COST * (old & ~new != min(self._removed) & old)
        return cost


def _get_palette(evidence: np.ndarray) -> int:
    return int(np.bitwise_or.reduce(evidence, axis=None))


def protect_unchanged_cells(inputs: Grids, backgrounds: Sequence[int], evidence: Evidence, test_count: int) -> Evidence:
    """If no demonstration changes its foreground, or its background, require the same of test inputs without a hint."""
    changed_kinds: set[bool] = set()
    for grid, background, known in zip(inputs, backgrounds, evidence[:-test_count], strict=False):
        if known is None or known.shape != grid.shape:
            return evidence
        changed_kinds.update((grid != background)[to_evidence(grid) != known].tolist())
    if len(changed_kinds) != 1:
        return evidence
    return [
        np.where((grid != background) == min(changed_kinds), ANY_COLOR, to_evidence(grid)) if known is None else known
        for grid, background, known in zip(inputs, backgrounds, evidence, strict=True)
    ]
