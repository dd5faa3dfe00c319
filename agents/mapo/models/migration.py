"""Grows stored weights to the present features and to a larger vocabulary.

Each row of a grown array has a label. A row whose label the stored model lacks takes its value from a template.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from agents.mapo.encoding import features
from agents.mapo.encoding.column_features import COLUMN_FEATURE_COUNT
from agents.mapo.encoding.link_features import LINK_FEATURE_COUNT
from agents.mapo.models.coverage import COVERAGE_LINK_COUNT
from agents.mapo.settings import ATTENTION_HEAD_COUNT
from agents.mapo.synthesis.vocabulary import Vocabulary

type Weights = Mapping[str, np.ndarray]

_COVERAGE_PREFIX, _ADAPTER_PREFIX = "coverage.", "adapter."
# New rows of these keep their random values. Other new rows are 0, so that they change no prediction.
_EMBEDDING_KEYS = "built_ins", "codes"


class FeatureCounts(NamedTuple):
    word: int
    entity: int
    column: int
    link: int


FORMAT_2_COUNTS, FORMAT_3_COUNTS = FeatureCounts(3, 14, 22, 16), FeatureCounts(12, 22, 26, 24)
CURRENT_COUNTS = FeatureCounts(
    features.BASE_WORD_FEATURE_COUNT, features.ENTITY_FEATURE_COUNT, COLUMN_FEATURE_COUNT, LINK_FEATURE_COUNT
)


def _label_blocks(**sizes: int) -> list[Hashable]:
    return [(name, index) for name, size in sizes.items() for index in range(size)]


def _label_axes(
    vocabulary: Vocabulary, counts: FeatureCounts, hidden_size: int
) -> dict[str, tuple[int, Sequence[Hashable]]]:
    """Return, by stored key, the axis that grows and its labels."""
    words = [*_label_blocks(word=counts.word), *vocabulary.word_classes, *_label_blocks(a=counts.link, b=counts.link)]
    similarity_count = features.QUESTION_SIMILARITY_COUNT
    slots = _label_blocks(entity=counts.entity, column=counts.column, similarity=similarity_count, link=counts.link)
    outputs = [*_label_blocks(query=hidden_size + ATTENTION_HEAD_COUNT), *vocabulary.code_labels]
    return {
        "word.features": (-2, words),
        "slot.features": (-2, slots),
        "link": (-2, range(counts.link)),
        "built_ins": (-2, vocabulary.built_in_labels),
        "codes": (-2, vocabulary.code_labels),
        "decoder.output": (-1, outputs),
        "decoder.output.bias": (-1, outputs),
        "coverage.features": (-2, [*words[: -2 * counts.link], *range(COVERAGE_LINK_COUNT)]),
        "coverage.functions": (-2, vocabulary.functions),
    }


def migrate_weights(stored: Weights, source: Vocabulary, target: Vocabulary, template: Weights) -> Weights:
    """Return `stored`, which is indexed by `source`, in the shapes of `template`, which is indexed by `target`.

    The arrays may have leading axes, as Adam's moments do. Raises ValueError if one has an unexpected shape.
    """
    counts_by_link_count = {counts.link: counts for counts in (FORMAT_2_COUNTS, FORMAT_3_COUNTS)}
    counts = counts_by_link_count.get(stored["link"].shape[-2], CURRENT_COUNTS)
    stored = {key: array for key, array in template.items() if key.startswith(_ADAPTER_PREFIX)} | dict(stored)
    if counts is CURRENT_COUNTS and source.to_stored() == target.to_stored():
        return stored
    hidden_size = template["word.bias"].shape[-1]
    source_axes = _label_axes(source, counts, hidden_size)
    weights = {key: array for key, array in template.items() if key.startswith(_COVERAGE_PREFIX)} | dict(stored)
    for key, (axis, labels) in _label_axes(target, CURRENT_COUNTS, hidden_size).items():
        if key not in stored:
            continue
        positions = {label: position for position, label in enumerate(source_axes[key][1])}
        if stored[key].shape[axis] != len(positions):
            raise ValueError(
                f"parameter {key!r} has shape {stored[key].shape}; expected {len(positions)} in axis {axis}"
            )
        weights[key] = template[key] * np.float32(key in _EMBEDDING_KEYS)
        kept = [index for index, label in enumerate(labels) if label in positions]
        rows = np.moveaxis(stored[key], axis, 0)[[positions[labels[index]] for index in kept]]
        np.moveaxis(weights[key], axis, 0)[kept] = rows
    return weights
