"""The base sources of a task, which are extracted from its inputs before any transform."""

from collections.abc import Collection, Iterator, Sequence

from engine.arc.cli_choices import PriorName
from engine.arc.features.canvases.assembly import SORT_MEASURES, assemble_parts
from engine.arc.features.canvases.groups import Group, list_groups
from engine.arc.features.canvases.insertion import insert_parts
from engine.arc.features.canvases.measures import Measure, list_measures
from engine.arc.features.canvases.packing import pack_parts
from engine.arc.features.canvases.selection import (
    select_by_color,
    select_by_position,
    select_dense_core,
    select_occluded,
    select_parts,
)
from engine.arc.features.canvases.sources import Shape, Source, align_by_name, align_canvases
from engine.arc.features.scene import Scene


def extract_sources(
    scenes: Sequence[Scene],
    block_shapes: Sequence[Shape | None],
    priors: Collection[PriorName | None],
    max_group_cost: float,
) -> Iterator[Source]:
    """Yield the selections and assemblies that use only `priors`. `block_shapes` are the outputs' probable shapes."""
    for select in (select_by_color, select_by_position, select_occluded, select_dense_core):
        yield from (source for source in align_canvases(map(select, scenes)) if source.prior in priors)
    distinct_groups: dict[tuple, tuple[Group, ...]] = {}
    for groups in align_by_name(map(list_groups, scenes, block_shapes, strict=True)):
        if groups[0].prior in priors and groups[0].cost <= max_group_cost:
            distinct_groups.setdefault(
                (groups[0].is_table, *(group.parts.labels.tobytes() for group in groups)), groups
            )
    for groups in distinct_groups.values():
        measures = align_by_name(map(list_measures, scenes, groups, strict=True))
        yield from select_parts(groups, measures)
        sort_measures = _list_distinct_sort_measures(measures)
        yield from align_canvases(
            [
                *assemble_parts(group, [versions[index] for versions in sort_measures]),
                *pack_parts(group, block_shapes[index]),
                *insert_parts(group),
            ]
            for index, group in enumerate(groups)
        )


def _list_distinct_sort_measures(measures: Sequence[tuple[Measure, ...]]) -> list[tuple[Measure, ...]]:
    distinct: dict[tuple, tuple[Measure, ...]] = {}
    for versions in measures:
        if versions[0].name in SORT_MEASURES and any(len(set(measure.values.tolist())) > 1 for measure in versions):
            distinct.setdefault(tuple(measure.values.tobytes() for measure in versions), versions)
    return list(distinct.values())
