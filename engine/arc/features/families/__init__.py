"""The registry of feature families."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from engine.arc.cli_choices import PriorName
from engine.arc.features.families import (
    color_maps,
    contacts,
    counting,
    denoising,
    details,
    emitters,
    extensions,
    fitting,
    lines,
    local,
    markers,
    objects,
    panel_features,
    partial_copies,
    paths,
    periods,
    physics,
    position,
    rectangles,
    relations,
    runs,
    sequences,
    symmetry,
    symmetry_axes,
    templates,
    topology,
    twins,
)
from engine.arc.features.scene import Scene
from engine.arc.features.types import Feature


class FeatureFamily(NamedTuple):
    """Features that are computed together. `compute` omits a feature on a grid to which it does not apply."""

    name: str
    prior: PriorName | None
    compute: Callable[[Scene], Iterable[Feature]]


FAMILIES: tuple[FeatureFamily, ...] = (
    FeatureFamily("neighbor colors", "local", local.compute_neighbor_colors),
    FeatureFamily("neighbor counts", "local", local.compute_neighbor_counts),
    FeatureFamily("blocks", "local", local.compute_blocks),
    FeatureFamily("distances", "local", local.compute_distances),
    FeatureFamily("local agreements", "local", local.compute_local_agreements),
    FeatureFamily("rays", "lines", lines.compute_rays),
    FeatureFamily("color lines", "lines", lines.compute_color_lines),
    FeatureFamily("line statistics", "lines", lines.compute_line_statistics),
    FeatureFamily("runs", "lines", runs.compute_runs),
    FeatureFamily("line extensions", "lines", emitters.compute_line_extensions),
    FeatureFamily("point rays", "lines", emitters.compute_point_rays),
    FeatureFamily("object rays", "lines", emitters.compute_object_rays),
    FeatureFamily("level sets", "lines", markers.compute_level_sets),
    FeatureFamily("routes", "lines", paths.compute_routes),
    FeatureFamily("shapes", "objects", objects.compute_shapes),
    FeatureFamily("object colors", "objects", objects.compute_object_colors),
    FeatureFamily("box positions", "objects", objects.compute_box_positions),
    FeatureFamily("twins", "objects", twins.compute_twins),
    FeatureFamily("piece relations", "objects", relations.compute_piece_relations),
    FeatureFamily("color maps", "objects", color_maps.compute_color_maps),
    FeatureFamily("partial copies", "objects", partial_copies.compute_partial_copies),
    FeatureFamily("stamps", "objects", templates.compute_stamps),
    FeatureFamily("shape matches", "objects", templates.compute_shape_matches),
    FeatureFamily("rectangles", "objects", rectangles.compute_rectangles),
    FeatureFamily("resized templates", "objects", extensions.compute_resized_templates),
    FeatureFamily("content matches", "objects", templates.compute_content_matches),
    FeatureFamily("loose copies", "objects", partial_copies.compute_loose_copies),
    FeatureFamily("underlying areas", "objects", details.compute_underlying_areas),
    FeatureFamily("detail copies", "objects", details.compute_detail_copies),
    FeatureFamily("object counts", "counting", objects.compute_object_counts),
    FeatureFamily("color ranks", "counting", counting.compute_color_ranks),
    FeatureFamily("legend sequences", "counting", sequences.compute_legend_sequences),
    FeatureFamily("sorted lines", "counting", sequences.compute_sorted_lines),
    FeatureFamily("mirror images", "symmetry", symmetry.compute_mirror_images),
    FeatureFamily("completion", "symmetry", symmetry.compute_completion),
    FeatureFamily("fitted symmetries", "symmetry", symmetry_axes.compute_fitted_symmetries),
    FeatureFamily("marker symmetries", "symmetry", symmetry_axes.compute_marker_symmetries),
    FeatureFamily("adjacent reflections", "symmetry", symmetry_axes.compute_adjacent_reflections),
    FeatureFamily("periodic patterns", "symmetry", periods.compute_periodic_patterns),
    FeatureFamily("line sequences", "symmetry", periods.compute_line_sequences),
    FeatureFamily("paddings", "symmetry", extensions.compute_paddings),
    FeatureFamily("symmetric votes", "symmetry", denoising.compute_symmetric_votes),
    FeatureFamily("line completion", "symmetry", denoising.compute_line_completion),
    FeatureFamily("ring sequences", "symmetry", sequences.compute_ring_sequences),
    FeatureFamily("line reflections", "symmetry", symmetry_axes.compute_line_reflections),
    FeatureFamily("enclosure", "topology", topology.compute_enclosure),
    FeatureFamily("region contents", "topology", relations.compute_region_contents),
    FeatureFamily("paths", "topology", paths.compute_paths),
    FeatureFamily("contacts", "topology", contacts.compute_contacts),
    FeatureFamily("outlines", "topology", contacts.compute_outlines),
    FeatureFamily("grid positions", "position", position.compute_grid_positions),
    FeatureFamily("marker offsets", "position", markers.compute_marker_offsets),
    FeatureFamily("panel summaries", "position", panel_features.compute_panel_summaries),
    FeatureFamily("panel overlays", "position", panel_features.compute_panel_overlays),
    FeatureFamily("gravity", "physics", physics.compute_gravity),
    FeatureFamily("shifts", "physics", physics.compute_shifts),
    FeatureFamily("slides", "physics", physics.compute_slides),
    FeatureFamily("fitted pieces", "physics", fitting.compute_fitted_pieces),
)
