"""Features of the objects that touch a cell or its object, and of an object's outline."""

from collections.abc import Iterator

import numpy as np

from engine.arc.features.arrays import (
    DIRECTION_NAMES,
    find_majority,
    find_minority,
    gather_values,
    mask_values,
    stack_neighbors,
)
from engine.arc.features.scene import Scene
from engine.arc.features.segmentation import count_holes, hash_key
from engine.arc.features.types import Attribute, Feature, Flag, Layer


def compute_contacts(scene: Scene) -> Iterator[Feature]:
    regions, pieces, objects = scene.regions, scene.pieces, scene.objects
    neighbors = mask_values(scene.neighbors != scene.grid, scene.neighbors)[:4]
    counts = regions.count_colors(neighbors)
    yield Layer(
        "the color that surrounds its region",
        regions.broadcast_values(mask_values((counts > 0).sum(1) == 1, counts.argmax(1))),
        3,
    )
    yield Layer(
        "the rarest color that touches its region",
        regions.broadcast_values(find_minority((counts > 0) * scene.color_counts)),
        3,
    )
    for index, name in enumerate(DIRECTION_NAMES[:4]):
        counts = regions.count_colors(mask_values(neighbors[index] != scene.background, neighbors[index]))
        yield Layer(f"the color that touches its region {name}", regions.broadcast_values(find_majority(counts)), 5)
    labels = stack_neighbors(regions.labels)[:4]
    is_contact = (neighbors >= 0) & (neighbors != scene.background)
    pairs = np.unique((regions.labels * (regions.count + 1) + labels)[is_contact])
    contact_counts = np.bincount(pairs // (regions.count + 1), minlength=regions.count + 1)[1:]
    yield Attribute(
        "the number of foreground regions that touch its region", regions.broadcast_values(contact_counts), 4
    )
    for noun, parts in (("piece", pieces), ("region", scene.orthogonal_pieces)):
        yield Attribute(
            f"the size of the largest adjacent {noun}", stack_neighbors(parts.broadcast_values(parts.sizes)).max(0), 3
        )
    owners = objects.nearest_owners
    yield Attribute("the number of holes of the nearest object", gather_values(count_holes(objects), owners), 5)
    yield Attribute(
        "the number of colors of the nearest object", gather_values((objects.color_counts > 0).sum(1), owners), 5
    )
    yield Flag("the nearest object is a rectangle", gather_values(objects.is_rectangle, owners) > 0, 4)
    yield Flag(
        "the nearest object is a square",
        gather_values(objects.is_rectangle & (objects.heights == objects.widths), owners) > 0,
        5,
    )
    if objects.count:
        hashes = np.array([hash_key(key) for key in objects.canonical_shapes])
        yield Attribute("the shape of the nearest object", hashes[owners], 5, is_ordered=False)
        key_shape = pieces.canonical_shapes[
            int(np.where(pieces.majority_colors == scene.colors[-1], pieces.sizes, 0).argmax())
        ]
        yield Attribute(
            "the shape of the rarest color", np.full(owners.shape, hash_key(key_shape)), 4, is_ordered=False
        )


def compute_outlines(scene: Scene) -> Iterator[Feature]:
    pieces = scene.pieces
    is_same = scene.neighbors == scene.grid
    degrees = is_same[:4].sum(0)
    is_bend = (is_same[0] != is_same[1]) & (is_same[2] != is_same[3])
    yield Flag("it is a bend of its piece", is_bend & scene.foreground, 3)
    for name, mask in (("ends", degrees == 1), ("bends", is_bend), ("junctions", degrees > 2)):
        yield Attribute(f"the number of {name} of its piece", pieces.broadcast_values(pieces.count_cells(mask)), 4)
    yield Attribute(
        "the number of other cells in its piece's box",
        pieces.broadcast_values(pieces.heights * pieces.widths - pieces.sizes),
        4,
    )
    yield Flag("its piece's box is a square", pieces.broadcast_flags(pieces.heights == pieces.widths), 4)
    is_frame = (pieces.sizes == 2 * (pieces.heights + pieces.widths) - 4) & ~pieces.is_rectangle
    is_frame &= pieces.count_cells(pieces.measure_margins(pieces.labels - 1).min(0) > 0) == 0
    yield Flag("its piece is a rectangular outline", pieces.broadcast_flags(is_frame), 3)
    is_symmetric = [(mask == mask[::-1]).all() or (mask == mask[:, ::-1]).all() for mask in pieces.masks]
    yield Flag("its piece has a mirror symmetry", pieces.broadcast_flags(is_symmetric), 4)
    yield Attribute(
        "the set of orthogonal neighbors of its color", np.tensordot([1, 2, 4, 8], is_same[:4], 1), 4, is_ordered=False
    )
