"""A canvas on every grid of a task."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from engine.arc.cli_choices import PriorName
from engine.arc.features.types import Canvas
from engine.arc.tasks import MAX_SIDE, Grid

type Shape = tuple[int, int]


class Candidate(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def cost(self) -> float: ...


class Source(NamedTuple):
    name: str
    # One for each scene.
    grids: list[Grid]
    prior: PriorName | None
    cost: float


def is_legal_shape(shape: Sequence[int]) -> bool:
    return 0 < shape[0] <= MAX_SIDE and 0 < shape[1] <= MAX_SIDE


def is_single_cell(source: Source) -> bool:
    return all(grid.size == 1 for grid in source.grids)


def align_by_name[T: Candidate](items_by_scene: Iterable[Iterable[T]]) -> list[tuple[T, ...]]:
    """Return each scene's version of every item whose name all scenes have, sorted by cost."""
    tables = [{item.name: item for item in items} for items in items_by_scene]
    names = set(tables[0]).intersection(*tables)
    rows = [tuple([table[name] for table in tables]) for name in tables[0] if name in names]
    return sorted(rows, key=lambda versions: versions[0].cost)


def align_canvases(canvases_by_scene: Iterable[Iterable[Canvas]]) -> list[Source]:
    return [
        Source(versions[0].name, [canvas.grid for canvas in versions], versions[0].prior, versions[0].cost)
        for versions in align_by_name(canvases_by_scene)
    ]


def deduplicate_sources(sources: Iterable[Source]) -> list[Source]:
    """Return the cheapest of each set of sources with equal grids, sorted by cost. Illegal shapes are dropped."""
    unique: dict[tuple, Source] = {}
    for source in sorted(sources, key=lambda source: source.cost):
        unique.setdefault(tuple([(grid.shape, grid.tobytes()) for grid in source.grids]), source)
    return [source for source in unique.values() if all(is_legal_shape(grid.shape) for grid in source.grids)]
