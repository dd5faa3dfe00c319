"""Converts the user's hints to evidence about colors."""

from collections.abc import Iterator, Sequence

import numpy as np

from agents.dreamer.hints import Hint
from engine.arc.cells.evidence import ANY_COLOR, Evidence, to_evidence
from engine.arc.cells.observer import Grids


def add_test_hints(demonstration_evidence: Evidence, inputs: Grids, hints: Sequence[Hint]) -> Evidence:
    """Return the evidence for each of `inputs`. The latest hint for a test input decides the shape of its evidence."""
    evidence = [*demonstration_evidence, *[None] * (len(inputs) - len(demonstration_evidence))]
    for hint in hints:
        if hint.kind == "prior" or hint.grid_index < len(demonstration_evidence):
            continue
        grid, known = hint.grids[-1], evidence[hint.grid_index]
        if hint.kind == "attempt":
            known = to_evidence(grid)
        else:
            if known is None or known.shape != grid.shape:
                known = np.full(grid.shape, ANY_COLOR, np.int16)
            known[hint.cell] = (known[hint.cell] & ~(1 << int(grid[hint.cell]))) or ANY_COLOR ^ 1 << int(
                grid[hint.cell]
            )
        evidence[hint.grid_index] = known
    return evidence


def iterate_subgoals(demonstration_evidence: Evidence, inputs: Grids, hints: Sequence[Hint]) -> Iterator[Evidence]:
    """Yield the evidence of each subgoal that differs from its demonstration's output.

    On the way to a subgoal, a cell of another demonstration may keep its color, take its output's, or take a color that
    the subgoal uses temporarily.
    """
    for hint in hints:
        if hint.kind == "prior" or hint.grid_index >= len(demonstration_evidence):
            continue
        for grid in hint.list_subgoals():
            subgoal, target = to_evidence(grid), demonstration_evidence[hint.grid_index]
            if target is None or np.array_equal(subgoal, target):
                continue
            allowed = [
                known | to_evidence(start) if known is not None and known.shape == start.shape else None
                for known, start in zip(demonstration_evidence, inputs, strict=False)
            ]
            own = allowed[hint.grid_index]
            temporary_colors = np.bitwise_or.reduce(subgoal & ~(target if own is None else own), axis=None)
            evidence = [None if known is None else known | temporary_colors for known in allowed]
            evidence[hint.grid_index] = subgoal
            yield evidence + [None] * (len(inputs) - len(evidence))
