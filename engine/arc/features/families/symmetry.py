"""Mirror images, rotations and pattern completion."""

from collections.abc import Iterator

import numpy as np

from engine.arc.features.arrays import ORIENTATION_NAMES, list_orientations
from engine.arc.features.scene import Scene
from engine.arc.features.segmentation import Segmentation
from engine.arc.features.types import UNDEFINED, Feature, Flag, Layer


def orient_boxes(objects: Segmentation) -> np.ndarray:
    """Return each object's box in each orientation, drawn at the box's position where the oriented box fits it."""
    images = np.full((len(ORIENTATION_NAMES), *objects.grid.shape), UNDEFINED)
    for box in objects.boxes:
        patch = objects.grid[box]
        for image, view in zip(images, list_orientations(patch), strict=True):
            if view.shape == patch.shape:
                image[box] = view
    return images


def compute_mirror_images(scene: Scene) -> Iterator[Feature]:
    whole = Segmentation(scene.grid, np.ones_like(scene.grid), 1)
    content = scene.content
    for noun, objects, cost in (
        ("the grid", whole, 1),
        ("the foreground", content, 2),
        ("its object", scene.objects, 3),
    ):
        images = orient_boxes(objects)
        for index in range(1, len(images)):
            yield Layer(f"the {ORIENTATION_NAMES[index]} of {noun}", images[index], cost + index // 4)
        if objects is not content:
            is_symmetric = [objects.count_cells(image != scene.grid) == 0 for image in images]
            for name, values in (("left-right", is_symmetric[1]), ("top-bottom", is_symmetric[2])):
                yield Flag(f"{noun} has {name} symmetry", objects.broadcast_flags(values), 4)
            yield Flag(f"{noun} has a symmetry", objects.broadcast_flags(np.any(is_symmetric[1:], 0)), 4)


def compute_completion(scene: Scene) -> Iterator[Feature]:
    if scene.completion:
        yield Layer("the completed pattern", scene.completion.grid, 1)
