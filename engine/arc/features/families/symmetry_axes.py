"""Mirror images and rotations about axes that the grid's content defines."""

from collections.abc import Iterator

import numpy as np

from engine.arc.features.arrays import DIRECTION_NAMES, DIRECTIONS, ORIENTATION_NAMES, merge_layers
from engine.arc.features.geometry import Sprite, draw_sprites, find_symmetries
from engine.arc.features.scene import Scene
from engine.arc.features.segmentation import measure_box_gaps
from engine.arc.features.types import Feature, Layer

MAX_OBJECT_COUNT = 8
MAX_COLOR_COUNT = 3
MIN_LINE_LENGTH = 3
# The orientations that each symmetry group adds to the identity.
SYMMETRY_GROUPS = (("both mirror symmetries", (1, 2, 3)), ("quarter-turn symmetry", (5, 6, 3)))


def _yield_symmetric_images(scene: Scene, noun: str, sprites: list[Sprite], cost: int) -> Iterator[Feature]:
    shape = scene.grid.shape
    images: dict[int, list[Sprite]] = {orientation: [] for orientation in range(1, 8)}
    best_mirror_images, rotations = [], []
    for sprite in sprites:
        centers, scores = find_symmetries(sprite)
        for orientation, oriented in images.items():
            oriented.append(sprite.apply_orientation(orientation, centers[orientation]))
        best_mirror_images.append(images[max((1, 2, 4, 7), key=scores.__getitem__)][-1])
        rotations += [sprite.apply_orientation(orientation, centers[5]) for orientation in (5, 6, 3)]
    layers = {orientation: draw_sprites(shape, images[orientation]) for orientation in (1, 2, 3)}
    for orientation, layer in layers.items():
        yield Layer(f"the best-fitting {ORIENTATION_NAMES[orientation]} of {noun}", layer, cost + 1)
    yield Layer(f"the best-fitting mirror image of {noun}", draw_sprites(shape, best_mirror_images), cost)
    yield Layer(f"{noun} completed to both mirror symmetries", merge_layers(layers.values()), cost)
    yield Layer(f"{noun} completed to quarter-turn symmetry", draw_sprites(shape, rotations), cost)


def compute_fitted_symmetries(scene: Scene) -> Iterator[Feature]:
    if not scene.colors:
        return
    yield from _yield_symmetric_images(scene, "the foreground", scene.content.sprites, 2)
    yield from _yield_symmetric_images(
        scene, "its cluster", scene.clusters.list_largest_sprites(MAX_OBJECT_COUNT, 3), 3
    )
    if len(scene.colors) <= MAX_COLOR_COUNT:
        yield from _yield_symmetric_images(scene, "each color", scene.color_groups.sprites[::-1], 4)


def compute_marker_symmetries(scene: Scene) -> Iterator[Feature]:
    """Yield the images of the foreground about the center of a distinguished object."""
    if not scene.colors:
        return
    shape = scene.grid.shape
    content = scene.content.sprites[0]
    pieces, groups = scene.pieces, scene.color_groups
    centers = {
        "the grid's center": np.array(shape) - 1,
        "the foreground's center": content.doubled_center,
        "the rarest color": groups.sprites[-1].doubled_center,
        "the longest piece": pieces.sprites[int(np.maximum(pieces.heights, pieces.widths).argmax())].doubled_center,
    }
    for index, (name, center) in enumerate(centers.items()):
        images = [draw_sprites(shape, [content.apply_orientation(orientation, center)]) for orientation in range(8)]
        for group_name, orientations in SYMMETRY_GROUPS:
            layer = merge_layers(images[orientation] for orientation in orientations)
            yield Layer(f"the foreground completed to {group_name} about {name}", layer, 2 + min(index, 2))
        if index >= 2:
            for orientation in (1, 2, 3):
                yield Layer(f"the {ORIENTATION_NAMES[orientation]} about {name}", images[orientation], 4)


def reflect_outward(sprite: Sprite, step: np.ndarray, gap: int = 0) -> Sprite:
    """Return the mirror image of `sprite` that lies `gap` cells beyond its box in the direction `step`."""
    edge = np.where(step > 0, sprite.points.max(0), sprite.points.min(0))
    return sprite.apply_orientation(2 * bool(step[0]) + bool(step[1]), 2 * edge + step * (1 + gap))


def compute_adjacent_reflections(scene: Scene) -> Iterator[Feature]:
    """Yield each object's mirror image beside it, on a fixed side or on the side of a marker."""
    shape, sprites = scene.grid.shape, scene.objects.list_largest_sprites(2 * MAX_OBJECT_COUNT, 1)
    for name, step in zip(DIRECTION_NAMES[:4], np.array(DIRECTIONS), strict=False):
        images = [reflect_outward(sprite, step) for sprite in sprites]
        yield Layer(f"the mirror image that an object casts {name}", draw_sprites(shape, images), 5)
    touching_images, recolored_images, distant_images = [], [], []
    for sprite in sprites:
        color = np.bincount(sprite.colors).argmax()
        body = Sprite(sprite.points[sprite.colors == color], sprite.colors[sprite.colors == color])
        markers = sprite.points[sprite.colors != color]
        steps = (markers > body.points.max(0)).astype(int) - (markers < body.points.min(0))
        marker_colors = dict(zip(map(tuple, steps.tolist()), sprite.colors[sprite.colors != color], strict=True))
        for side in sorted(set(marker_colors) - {(0, 0)}, key=np.count_nonzero):
            touching_images.append(reflect_outward(body, np.array(side)))
            recolored_images.append(touching_images[-1].replace_colors(marker_colors[side]))
            distant_images.append(reflect_outward(body, np.array(side), 1))
    yield Layer("an object's mirror image on the side of its marker", draw_sprites(shape, touching_images), 4)
    yield Layer("an object's mirror image in the color of its marker", draw_sprites(shape, recolored_images), 4)
    yield Layer("an object's mirror image across its marker", draw_sprites(shape, distant_images), 4)


def compute_line_reflections(scene: Scene) -> Iterator[Feature]:
    """Yield the mirror images of pieces across straight lines, and their half turns about other pieces."""
    shape, pieces = scene.grid.shape, scene.pieces
    if not 1 < pieces.count <= 4 * MAX_OBJECT_COUNT:
        return
    sprites, lengths = pieces.sprites, np.maximum(pieces.heights, pieces.widths)
    distances = np.maximum(*measure_box_gaps(pieces)) + 1e-3 * -lengths
    is_other = pieces.majority_colors[:, None] != pieces.majority_colors
    mirrors = [_find_mirror(sprite) for sprite in sprites]
    is_line = np.array([mirror is not None for mirror in mirrors])
    for name, is_candidate in (
        ("the nearest line", is_line),
        ("the longest line", is_line & (lengths == lengths[is_line].max(initial=0))),
    ):
        nearest = np.where(is_other & is_candidate, distances, np.inf).argmin(1).tolist()
        images = [
            sprites[index].apply_orientation(*mirror)
            for index, other in enumerate(nearest)
            if is_other[index, other] and is_candidate[other] and (mirror := mirrors[other])
        ]
        yield Layer(f"the mirror image of a piece across {name}", draw_sprites(shape, images), 3)
    nearest = np.where(is_other, distances, np.inf).argmin(1).tolist()
    images, half_turns = [], []
    for sprite, other in zip(sprites, nearest, strict=True):
        center = sprites[other].doubled_center
        is_vertical = np.argmax(abs(center - sprite.doubled_center)) == 0
        images.append(sprite.apply_orientation(2 if is_vertical else 1, center))
        half_turns.append(sprite.apply_orientation(3, center))
    yield Layer("the mirror image of a piece across the nearest other piece", draw_sprites(shape, images), 4)
    yield Layer("the half turn of a piece about the nearest other piece", draw_sprites(shape, half_turns), 4)


def _find_mirror(sprite: Sprite) -> tuple[int, np.ndarray] | None:
    """Return the orientation and doubled center of the reflection across the line that has most of `sprite`."""
    if len(sprite.colors) < MIN_LINE_LENGTH:
        return None
    rows, columns = sprite.points.T
    for orientation, keys in ((2, rows), (1, columns), (4, rows - columns), (7, rows + columns)):
        is_on_line = keys == np.sort(keys)[len(keys) // 2]
        if is_on_line.mean() > 0.6:
            return orientation, 2 * sprite.points[is_on_line.argmax()]
    return None
