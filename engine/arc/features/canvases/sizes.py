"""Size rules, which predict an output's shape and are inferred from the demonstrations' shapes."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from engine.arc.features.canvases.sources import Shape, Source
from engine.arc.tasks import MAX_SIDE

RULES_PER_AXIS = 3
MAX_RULES = 3
MAX_LENGTHS = 400
# A rule is dropped if it costs this many bits more than the cheapest one.
MAX_EXTRA_COST = 3.5
CONSTANT_COST = 1.0
# The cheapest lengths are also multiplied by and added to every other length.
COMBINED_LENGTHS = 8
_FACTORS = {1: 0, 2: 1, 3: 1.2, 4: 1.5, 5: 2, 6: 3, 1 / 2: 1.2, 1 / 3: 1.5, 1 / 4: 2, 1 / 5: 2.5, 3 / 2: 3}
_OFFSETS = {0: 0, 1: 2, -1: 2, 2: 2, -2: 2, 3: 3.5, -3: 3.5, 4: 3.5, -4: 3.5, 1 / 2: 3, -1 / 2: 2.5}
# Rows of factor, offset and cost.
_AFFINE_MAPS = np.array([(a, b, _FACTORS[a] + _OFFSETS[b]) for a, b in product(_FACTORS, _OFFSETS)])


class Length(NamedTuple):
    name: str
    # One for each scene.
    values: tuple[int, ...]
    cost: float


class SizeRule(NamedTuple):
    name: str
    # One for each scene.
    shapes: tuple[Shape, ...]
    cost: float


def list_side_lengths(source: Source) -> Iterator[Length]:
    heights, widths = zip(*(grid.shape for grid in source.grids), strict=True)
    yield Length(f"the height of {source.name}", heights, source.cost)
    yield Length(f"the width of {source.name}", widths, source.cost)
    yield Length(f"the longer side of {source.name}", tuple(map(max, heights, widths, strict=True)), source.cost + 2.5)
    yield Length(f"the shorter side of {source.name}", tuple(map(min, heights, widths, strict=True)), source.cost + 2.5)


def infer_size_rules(lengths: Sequence[Length], output_shapes: Sequence[Shape]) -> list[SizeRule]:
    """Return the cheapest rules that give `output_shapes` from `lengths`, and differ on the test inputs."""
    heights, widths = zip(*output_shapes, strict=True)
    rules = [
        SizeRule(
            f"{height.name} by {width.name}",
            tuple(zip(height.values, width.values, strict=True)),
            max(height.cost, width.cost) + min(height.cost, width.cost) / 2,
        )
        for height, width in product(
            _infer_lengths(lengths, heights, "width"), _infer_lengths(lengths, widths, "height")
        )
    ]
    rules.sort(key=lambda rule: rule.cost)
    return [rule for rule in rules[:MAX_RULES] if rule.cost <= rules[0].cost + MAX_EXTRA_COST]


def infer_scale_rule(source: Source, output_shapes: Sequence[Shape]) -> SizeRule | None:
    """Return the rule that multiplies the sides of `source` by constants, if that gives `output_shapes`."""
    (height, width), (output_height, output_width) = source.grids[0].shape, output_shapes[0]
    if (output_height % height and height % output_height) or (output_width % width and width % output_width):
        return None
    sides = [(len(grid) * output_height / height, grid.shape[1] * output_width / width) for grid in source.grids]
    if sides[: len(output_shapes)] != list(output_shapes) or any(
        side % 1 or side > MAX_SIDE for s in sides for side in s
    ):
        return None
    shapes = tuple((int(rows), int(columns)) for rows, columns in sides)
    return SizeRule(f"{output_height / height:.2g}×{output_width / width:.2g} times its size", shapes, 0.5)


def _infer_lengths(lengths: Sequence[Length], expected: tuple[int, ...], other_side: str) -> list[Length]:
    """Return the cheapest functions of `lengths` that start with `expected`. `other_side` names the other axis."""
    unique: dict[tuple[int, ...], Length] = {}
    prefix = f"the {other_side}"
    penalized = [Length(name, values, cost + 1.5 * name.startswith(prefix)) for name, values, cost in lengths]
    for length in sorted(penalized, key=lambda length: length.cost):
        unique.setdefault(length.values, length)
    lengths = list(unique.values())[:MAX_LENGTHS]
    values = np.array([length.values for length in lengths])
    matches = []
    if len(set(expected)) == 1:
        matches.append(Length(str(expected[0]), expected[:1] * values.shape[1], CONSTANT_COST))

    def find_matches(results: np.ndarray) -> Iterator[tuple[int, int, tuple[int, ...]]]:
        for row, column in np.argwhere((results[..., : len(expected)] == expected).all(2)).tolist():
            result = results[row, column].tolist()
            if all(value % 1 == 0 and 0 < value <= MAX_SIDE for value in result):
                yield row, column, tuple(map(int, result))

    for row, column, result in find_matches(values * _AFFINE_MAPS[:, :1, None] + _AFFINE_MAPS[:, 1:2, None]):
        factor, offset, cost = _AFFINE_MAPS[row].tolist()
        name = f"{factor:.2g} times " * (factor != 1) + lengths[column].name + f" {offset:+g}" * (offset != 0)
        matches.append(Length(name, result, lengths[column].cost + cost))
    for operator, operation in (("times", np.multiply), ("plus", np.add)):
        for row, column, result in find_matches(operation(values[:COMBINED_LENGTHS, None], values)):
            name = f"{lengths[row].name} {operator} {lengths[column].name}"
            matches.append(Length(name, result, lengths[row].cost + lengths[column].cost + 1.5))
    cheapest: dict[tuple[int, ...], Length] = {}
    for match in sorted(matches, key=lambda length: length.cost):
        cheapest.setdefault(match.values, match)
    return list(cheapest.values())[:RULES_PER_AXIS]
