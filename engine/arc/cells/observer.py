"""Computes the features of a task's working grids. It is given inputs and output shapes, and no output."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

import numpy as np

from engine.arc.cells.views import VIEW_KINDS, Projection
from engine.arc.cli_choices import PriorName
from engine.arc.features.canvases import compute_canvases, compute_input_features
from engine.arc.features.families import FAMILIES
from engine.arc.features.scene import Scene, find_background
from engine.arc.features.types import UNDEFINED, Attribute, Canvas, Feature, Flag, Layer
from engine.arc.palette import COLOR_NAMES
from engine.arc.tasks import Grid

type Grids = tuple[Grid, ...]
type ColumnKind = Literal["layer", "constant", "flag", "ordered", "identifier"]

OWN_COLOR, BACKGROUND, INPUT_COLOR = "its color", "the background", "its color in the input"
FOCUS_COLOR = "that color"
BASE_FAMILY, CANVAS_FAMILY, INPUT_FAMILY = "base", "canvases", "input"
ALL_FAMILIES = (BASE_FAMILY, CANVAS_FAMILY, INPUT_FAMILY, *(family.name for family in FAMILIES))
# The bits that identify one of the simplest features. A feature's own cost is added to it.
FEATURE_COST = 4.0
_FAMILIES_BY_NAME = {family.name: family for family in FAMILIES}


class Column(NamedTuple):
    """One feature's values, indexed by view and by cell of the flattened and concatenated grids."""

    kind: ColumnKind
    values: np.ndarray
    cost: float
    prior: PriorName | None
    family: str


type Observation = dict[str, Column]


def flatten_grids(grids: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate([grid.ravel() for grid in grids])


def split_cells(values: np.ndarray, grids: Sequence[Grid]) -> Grids:
    """The inverse of `flatten_grids`, with the shapes of `grids`."""
    parts = np.split(values, np.cumsum([grid.size for grid in grids[:-1]], dtype=int))
    return tuple(part.reshape(grid.shape) for part, grid in zip(parts, grids, strict=True))


def hash_grids(grids: Grids) -> bytes:
    return b"".join(bytes(grid.shape) + grid.tobytes() for grid in grids)


class Observer:
    """`inputs` are those of the demonstrations and then of the tests. Working grids are in the same order."""

    def __init__(self, inputs: Grids, output_shapes: Sequence[tuple[int, ...]], priors: Collection[PriorName]) -> None:
        self.inputs, self._priors = inputs, {None, *priors}
        self._output_shapes = [(height, width) for height, width in output_shapes]
        self.backgrounds = [find_background(grid, inputs) for grid in inputs]
        self._input_scenes = list(map(Scene, inputs, self.backgrounds, strict=True))
        self.view_kinds = [name for name, kind in VIEW_KINDS.items() if kind.prior in priors]
        self._get_views = lru_cache(2 * len(inputs))(self._create_views)
        self._get_scene = lru_cache(4 * len(inputs))(self._create_scene)

    @cached_property
    def canvases(self) -> dict[str, tuple[Canvas, ...]]:
        """By name, each canvas that has the demonstrations' output shapes, with one version for each input."""
        rows = zip(
            *compute_canvases(self._input_scenes, self._output_shapes, [*filter(None, self._priors)]), strict=True
        )
        return {versions[0].name: versions for versions in rows}

    def observe_grids(self, grids: Grids, families: Iterable[str] = ALL_FAMILIES, view_kind: str = "") -> Observation:
        """Return the columns of `families`, in each view of `view_kind`. A feature is undefined where it is lacking."""
        scenes = [self._get_scene(index, grid.shape, grid.tobytes()) for index, grid in enumerate(grids)]
        views = [self._get_views(scene, view_kind) for scene in scenes]
        offsets = np.cumsum([0, *(grid.size for grid in grids)]).tolist()
        shape, observation = (max(1, *map(len, views)), offsets[-1]), dict[str, Column]()
        for index, grid in enumerate(grids):
            for view_index, view in enumerate(views[index]):
                for projection, scene in view:
                    for family, prior, feature in self._compute_features(families, index, projection, scene):
                        if feature.name not in observation:
                            observation[feature.name] = _create_column(feature, shape, prior, family)
                        cells = observation[feature.name].values[view_index, offsets[index] : offsets[index + 1]]
                        target = cells.reshape(grid.shape)[projection.box]
                        (np.rot90(target, projection.turn_count) if projection.turn_count else target)[:] = (
                            feature.values
                        )
        own_colors = Layer(OWN_COLOR, flatten_grids(grids), 1 - FEATURE_COST)
        for layer in (own_colors, Layer(BACKGROUND, np.array(UNDEFINED))):
            observation.setdefault(layer.name, _create_column(layer, shape, None, BASE_FAMILY))
        observation[OWN_COLOR].values[:] = own_colors.values
        return observation

    def _create_views(self, scene: Scene, view_kind: str) -> list[list[tuple[Projection, Scene]]]:
        if not view_kind:
            return [[(Projection(scene.grid, scene.background), scene)]]
        views = VIEW_KINDS[view_kind].project(scene) if view_kind in self.view_kinds else []
        return [[(projection, Scene(projection.grid, projection.background)) for projection in view] for view in views]

    def _compute_features(
        self, families: Iterable[str], index: int, projection: Projection, scene: Scene
    ) -> Iterator[tuple[str, PriorName | None, Feature]]:
        """Layers are given in the original colors."""
        colors = projection.original_colors
        yield BASE_FAMILY, None, Layer(BACKGROUND, colors[scene.background], -1)
        yield from ((BASE_FAMILY, None, Layer(name, np.array(color))) for color, name in enumerate(COLOR_NAMES))
        is_recolored = colors[2] == UNDEFINED
        if is_recolored:
            yield BASE_FAMILY, None, Layer(FOCUS_COLOR, colors[1], -2)
        for family in families:
            for prior, feature in self._compute_family(family, index, scene):
                if prior in self._priors:
                    is_restored = is_recolored and isinstance(feature, Layer)
                    yield family, prior, feature._replace(values=colors[feature.values]) if is_restored else feature

    def _create_scene(self, index: int, shape: tuple[int, int], content: bytes) -> Scene:
        grid, input_scene = np.frombuffer(content, np.int8).reshape(shape), self._input_scenes[index]
        return input_scene if np.array_equal(grid, input_scene.grid) else Scene(grid, input_scene.background)

    def _compute_family(self, name: str, index: int, scene: Scene) -> Iterator[tuple[PriorName | None, Feature]]:
        shape, input_scene = scene.grid.shape, self._input_scenes[index]
        if name == BASE_FAMILY:
            yield from [(None, Layer(INPUT_COLOR, input_scene.grid, -1))] if input_scene.grid.shape == shape else []
        elif name == CANVAS_FAMILY:
            canvases = [versions[index] for versions in self.canvases.values()]
            yield from ((c.prior, Layer(c.name, c.grid, c.cost)) for c in canvases if c.grid.shape == shape)
        elif name == INPUT_FAMILY:
            yield from compute_input_features(input_scene, shape)
        elif (family := _FAMILIES_BY_NAME.get(name)) and family.prior in self._priors:
            yield from ((family.prior, feature) for feature in family.compute(scene))


def _create_column(feature: Feature, shape: tuple[int, int], prior: PriorName | None, family: str) -> Column:
    kind: ColumnKind
    if isinstance(feature, Flag):
        kind, values = "flag", np.zeros(shape, np.int8)
    elif isinstance(feature, Attribute):
        kind, values = "ordered" if feature.is_ordered else "identifier", np.full(shape, UNDEFINED, np.int64)
    else:
        is_constant = feature.name == BACKGROUND or feature.name in COLOR_NAMES
        kind, values = "constant" if is_constant else "layer", np.full(shape, UNDEFINED, np.int8)
    return Column(kind, values, FEATURE_COST + feature.cost, prior, family)
