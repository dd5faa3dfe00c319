"""Substitutions of one color for another."""

from collections.abc import Iterator

import numpy as np

from engine.arc.features.arrays import (
    PALETTE_SIZE,
    find_group_colors,
    mask_values,
)
from engine.arc.features.scene import Scene
from engine.arc.features.types import UNDEFINED, Feature, Layer


def compute_color_maps(scene: Scene) -> Iterator[Feature]:
    """Yield color substitutions that the grid itself defines, as a legend or by nesting."""
    grid, objects = scene.grid, scene.objects
    is_legend = objects.broadcast_flags((objects.color_counts > 0).sum(1) > 1)
    is_key = is_legend & scene.pieces.broadcast_flags(scene.pieces.sizes <= 4)
    partners = mask_values(is_key & (scene.neighbors != grid) & (scene.neighbors != scene.background), scene.neighbors)
    for index, name in enumerate(("above", "below", "left of", "right of")):
        yield Layer(f"the color that a legend has {name} its color", find_group_colors(grid, partners[index]), 4)
    yield Layer(
        "the color that a legend pairs with its color",
        find_group_colors(np.broadcast_to(grid, partners[:4].shape), partners[:4])[0],
        4,
    )
    majority, minority = (
        objects.broadcast_values(objects.majority_colors),
        objects.broadcast_values(objects.minority_colors),
    )
    layer = find_group_colors(grid, mask_values(is_legend, np.where(grid == majority, minority, majority)))
    yield Layer("the color that shares an object with its color", layer, 4)
    owners = objects.box_owners
    depths = objects.measure_margins(owners).min(0)
    layers = np.full((3, *grid.shape), UNDEFINED)
    for index in objects.size_order[:10]:
        is_inside = owners == index
        sequence = list(dict.fromkeys(grid[is_inside][np.argsort(depths[is_inside], stable=True)].tolist()))
        mappings = np.full((3, PALETTE_SIZE), UNDEFINED)
        mappings[:, sequence] = sequence[::-1], sequence[-1:] + sequence[:-1], sequence[1:] + sequence[:1]
        layers[:, is_inside] = mappings[:, grid[is_inside]]
    for name, layer in zip(("opposite", "next outer", "next inner"), layers, strict=True):
        yield Layer(f"the {name} color among its object's rings", layer, 4)
