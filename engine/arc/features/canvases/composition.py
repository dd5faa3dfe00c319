"""The enumeration of a task's canvases: a source, an optional reduction, and an orientation or a resizer."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from heapq import nsmallest
from itertools import islice, product
from typing import NamedTuple, get_args

import numpy as np

from engine.arc.cli_choices import PriorName
from engine.arc.features.canvases.counts import list_counts
from engine.arc.features.canvases.extraction import extract_sources
from engine.arc.features.canvases.products import multiply_sources
from engine.arc.features.canvases.reductions import ORIENTATIONS, REDUCTIONS, SHEARS, Transform
from engine.arc.features.canvases.resizing import RESIZERS, Resizer
from engine.arc.features.canvases.sizes import Length, SizeRule, infer_scale_rule, infer_size_rules, list_side_lengths
from engine.arc.features.canvases.sources import Shape, Source, deduplicate_sources, is_single_cell
from engine.arc.features.scene import Scene
from engine.arc.features.types import Canvas

MAX_MEASURED_SOURCES = 400
MAX_MULTIPLIED_SOURCES = 40
MAX_ORIENTED_SOURCES = 40
MAX_RESIZED_SOURCES = 150
MAX_RESIZE_ATTEMPTS = 3_000
MAX_CANVASES = 400
# Where the input has the output's size it is nearly always the best canvas, so only cheap alternatives are offered.
MAX_SAME_SIZE_COST = 6
# The cost of taking each grid's most frequent color as its background, instead of the task's.
BACKGROUND_COST = 1.5
# Resizing to one cell discards nearly everything, and so matches by coincidence.
SINGLE_CELL_COST = 4


class SearchLimits(NamedTuple):
    """How many of the cheapest candidates each stage considers."""

    max_group_cost: float
    # For the first and the second reduction.
    reduction_counts: tuple[int, int]
    resized_count: int


FULL_LIMITS, SECOND_BACKGROUND_LIMITS = SearchLimits(np.inf, (250, 100), 350), SearchLimits(1.5, (40, 20), 60)


def compute_canvases(
    scenes: Sequence[Scene], output_shapes: Sequence[Shape], priors: Collection[PriorName] = get_args(PriorName)
) -> list[list[Canvas]]:
    """Return each scene's canvases, with the same names in the same order, from the cheapest.

    `scenes` are the demonstrations' inputs and then the test inputs. A demonstration's canvases all have its entry of
    `output_shapes`, but those of a test input may differ in shape. Only `priors` are used.
    """
    enabled = {None, *priors}
    is_same_size = all(scene.grid.shape == shape for scene, shape in zip(scenes, output_shapes, strict=False))
    candidates = list(_compose_sources(scenes, output_shapes, enabled, is_same_size, FULL_LIMITS))
    majority_scenes = [Scene(scene.grid, int(np.bincount(scene.grid.ravel()).argmax())) for scene in scenes]
    if not is_same_size and [scene.background for scene in majority_scenes] != [scene.background for scene in scenes]:
        candidates += [
            source._replace(name=f"{source.name}, on the most frequent color", cost=source.cost + BACKGROUND_COST)
            for source in _compose_sources(
                majority_scenes, output_shapes, enabled, is_same_size, SECOND_BACKGROUND_LIMITS
            )
        ]
    max_cost = MAX_SAME_SIZE_COST if is_same_size else np.inf
    selected = deduplicate_sources(source for source in candidates if source.cost <= max_cost)[:MAX_CANVASES]
    return [
        [Canvas(source.name, source.grids[index].astype(np.int8), source.prior, source.cost) for source in selected]
        for index in range(len(scenes))
    ]


def _compose_sources(
    scenes: Sequence[Scene],
    output_shapes: Sequence[Shape],
    priors: Collection[PriorName | None],
    is_same_size: bool,
    limits: SearchLimits,
) -> Iterator[Source]:
    """Yield the compositions that have `output_shapes`. If `is_same_size`, the only base source is the input."""
    inputs = Source("the input", [scene.grid for scene in scenes], None, 0)
    sources = [inputs]
    if not is_same_size:
        input_rules = infer_size_rules(list(list_side_lengths(inputs)), output_shapes)
        block_shapes = input_rules[0].shapes if input_rules else [None] * len(scenes)
        sources = deduplicate_sources([inputs, *extract_sources(scenes, block_shapes, priors, limits.max_group_cost)])
    reductions = [reduction for reduction in REDUCTIONS if reduction.prior in priors]
    sources = _add_reductions(scenes, sources, reductions, limits.reduction_counts)
    patterns = [source for source in sources if source is inputs or not is_single_cell(source)]
    lengths = [length for source in patterns[:MAX_MEASURED_SOURCES] for length in list_side_lengths(source)]
    rules = infer_size_rules(lengths + (_list_count_lengths(scenes) if "counting" in priors else []), output_shapes)
    resizers = [resizer for resizer in RESIZERS if resizer.prior in priors]
    resized = _resize_sources(scenes, sources[:MAX_RESIZED_SOURCES], rules, resizers, output_shapes)
    candidates = [*sources, *islice(resized, limits.resized_count)]
    if "symmetry" in priors:
        orientable = [source for source in patterns if sorted(source.grids[0].shape) == sorted(output_shapes[0])]
        candidates += _transform_sources(scenes, product(orientable[:MAX_ORIENTED_SOURCES], ORIENTATIONS))
        candidates += multiply_sources(scenes, patterns[:MAX_MULTIPLIED_SOURCES], output_shapes)
    if "lines" in priors:
        candidates += _transform_sources(scenes, product(patterns[:2], SHEARS))
    for source in candidates:
        if all(grid.shape == shape for grid, shape in zip(source.grids, output_shapes, strict=False)):
            yield source


def _add_reductions(
    scenes: Sequence[Scene], sources: list[Source], reductions: Sequence[Transform], counts: Sequence[int]
) -> list[Source]:
    """Return `sources` and, for each of `counts`, that many of the cheapest `reductions` of the last results."""
    pending = sources
    for count in counts:
        pairs = product([source for source in pending if not is_single_cell(source)][:count], reductions)
        reduced = _transform_sources(scenes, nsmallest(count, pairs, key=lambda pair: pair[0].cost + pair[1].cost))
        known_names = {source.name for source in sources}
        sources = deduplicate_sources([*sources, *reduced])
        pending = [source for source in sources if source.name not in known_names]
    return sources


def _list_count_lengths(scenes: Sequence[Scene]) -> list[Length]:
    return [
        Length(counts[0].name, tuple(count.value for count in counts), counts[0].cost + 1)
        for counts in zip(*map(list_counts, scenes), strict=True)
    ]


def _transform_sources(scenes: Sequence[Scene], pairs: Iterable[tuple[Source, Transform]]) -> Iterator[Source]:
    for source, (template, apply, prior, cost) in pairs:
        grids = [apply(grid, scene.background) for grid, scene in zip(source.grids, scenes, strict=True)]
        yield Source(template.format(source.name), grids, source.prior or prior, source.cost + cost)


def _resize_sources(
    scenes: Sequence[Scene],
    sources: Sequence[Source],
    rules: Sequence[SizeRule],
    resizers: Sequence[Resizer],
    output_shapes: Sequence[Shape],
) -> Iterator[Source]:
    """Yield the resized sources from the cheapest."""
    targets = []
    extra_cost = SINGLE_CELL_COST * all(shape == (1, 1) for shape in output_shapes)
    for source in sources:
        # The costs are relative to the cheapest rule, which every canvas would otherwise pay for.
        source_rules = {rule.shapes: rule._replace(cost=1 + rule.cost - rules[0].cost) for rule in rules}
        if scale_rule := infer_scale_rule(source, output_shapes):
            source_rules[scale_rule.shapes] = scale_rule
        source_rules.pop(tuple(grid.shape for grid in source.grids), None)
        targets += [(source, rule) for rule in source_rules.values()]
    costs = np.add.outer([source.cost + rule.cost for source, rule in targets], [resizer.cost for resizer in resizers])
    # A single cell is only scaled.
    costs[[index for index, (source, _) in enumerate(targets) if is_single_cell(source)], 1:] = np.inf
    for index in np.argsort(costs, None, stable=True)[: min(MAX_RESIZE_ATTEMPTS, np.isfinite(costs).sum())].tolist():
        (source, rule), resizer = targets[index // len(resizers)], resizers[index % len(resizers)]
        grids = []
        for grid, scene, shape in zip(source.grids, scenes, rule.shapes, strict=True):
            if (resized := resizer.apply(grid, scene.background, shape)) is None:
                break
            grids.append(resized)
        else:
            name = f"{resizer.template.format(source.name)}, at {rule.name}"
            yield Source(name, grids, source.prior or resizer.prior, float(costs.flat[index]) + extra_cost)
