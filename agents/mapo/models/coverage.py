"""A classifier of the words of a question that a program does not account for.

It is trained on correct programs, which account for every word but an inserted one, and on corrupted ones, which miss
at least one.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from agents.mapo.encoding.link_features import NEIGHBOR_FEATURES, LinkFeature
from agents.mapo.models.batches import QuestionBatch
from agents.mapo.models.layers import PaddingLayout, SeededDropout
from agents.mapo.synthesis.calls import OperandKind, Program
from agents.mapo.synthesis.problem import SynthesisProblem
from agents.modules import create_linear

WORD_SIZE, HIDDEN_SIZE = 48, 96
# An untrained classifier, such as that of a migrated model, accepts every word.
INITIAL_LOGIT = -6.0
_SPELLING_FEATURES = [LinkFeature.ENTITY_WORD, LinkFeature.HEADER_STEM, LinkFeature.CELL_WORD, LinkFeature.ABBREVIATION]
# The other similarities are left out, since a word that is inserted in training does not have them.
_USED_FEATURES = [*_SPELLING_FEATURES, *NEIGHBOR_FEATURES, LinkFeature.HEADER_FRACTION, LinkFeature.CODED_STRENGTH]
_UNUSED_FEATURES = [LinkFeature.HEADER_STEM, LinkFeature.HEADER_FRACTION, LinkFeature.CELL_WORD, LinkFeature.CELL_PART]
COVERAGE_LINK_COUNT = len(_USED_FEATURES) + len(_UNUSED_FEATURES)
SYNONYM_FEATURES = [LinkFeature.HEADER_SIMILARITY, LinkFeature.SAMPLE_SIMILARITY]


class ProgramUsage(NamedTuple):
    """What one program for each question of a batch uses, and what it leaves."""

    # (questions, entities + columns)
    used_slots: np.ndarray
    unused_slots: np.ndarray
    # (questions, functions of the vocabulary)
    used_functions: np.ndarray

    @classmethod
    def from_programs(cls, problems: Sequence[SynthesisProblem], programs: Sequence[Program]) -> Self:
        slot_count = max(len(problem.entities) + len(problem.table_index.columns) for problem in problems)
        used_slots, unused_slots = np.zeros((2, len(problems), slot_count), np.float32)
        used_functions = np.zeros((len(problems), len(problems[0].vocabulary.functions)), np.float32)
        for row, (problem, program) in enumerate(zip(problems, programs, strict=True)):
            columns, entity_count, source_indices = problem.table_index.columns, len(problem.entities), set()
            for call in program:
                used_functions[row, problem.vocabulary.function_slots[call.function]] = 1
                source_indices |= {columns[index].index for index in call.column_indices}
                used_slots[row, [index for kind, index in call.operands if kind is OperandKind.ENTITY]] = 1
            slots = slice(entity_count, entity_count + len(columns))
            used_slots[row, slots] = [column.index in source_indices for column in columns]
            unused_slots[row, : slots.stop] = 1 - used_slots[row, : slots.stop]
        return cls(used_slots, unused_slots, used_functions)


def _select_features(links: Tensor, features: Sequence[int]) -> Tensor:
    """Return `links[..., features]`, by a product that is several times faster than indexing."""
    return links @ torch.eye(links.shape[-1], device=links.device)[:, features]


class CoverageClassifier(nn.Module):
    def __init__(
        self,
        embedding_size: int,
        word_feature_count: int,
        function_count: int,
        dropout: SeededDropout,
        rng: np.random.Generator,
    ) -> None:
        super().__init__()
        self.dropout, self._embedding_scale = dropout, math.sqrt(embedding_size) / 2
        self.words = create_linear(embedding_size, WORD_SIZE, rng)
        self.features = create_linear(word_feature_count + COVERAGE_LINK_COUNT, HIDDEN_SIZE, rng, 2.0)
        self.context = create_linear(len(SYNONYM_FEATURES) + 3, HIDDEN_SIZE, rng)
        self.functions = create_linear(function_count, WORD_SIZE + HIDDEN_SIZE, rng, 2.0)
        self.hidden = create_linear(2 * WORD_SIZE + HIDDEN_SIZE, HIDDEN_SIZE, rng)
        self.output = create_linear(HIDDEN_SIZE, 1, rng, 0.0)

    def forward(self, batch: QuestionBatch, usage: ProgramUsage) -> Tensor:
        """Return the logit of each word, flattened, of being unaccounted for."""
        used_slots, unused_slots, used_functions = (
            torch.from_numpy(array).to(batch.word_mask.device) for array in usage
        )
        layout, links = PaddingLayout.from_mask(batch.word_mask), batch.link_features
        # A synonym can stand only for a column that no word spells.
        unnamed_slots = used_slots * (_select_features(links, _SPELLING_FEATURES).amax((2, 3)) == 0)
        used, unused, unnamed = (
            _select_features(links, features).mul_(slots[..., None, None]).amax(1)
            for slots, features in (
                (used_slots, _USED_FEATURES),
                (unused_slots, _UNUSED_FEATURES),
                (unnamed_slots, SYNONYM_FEATURES),
            )
        )
        is_used = functional.pad(used[..., : len(_SPELLING_FEATURES)].amax(2, keepdim=True), (0, 0, 1, 1))
        has_unnamed = unnamed_slots.amax(1)[:, None, None].expand(-1, layout.max_length, 1)
        context = self.context(layout.to_flat(torch.cat([unnamed, has_unnamed, is_used[:, 2:], is_used[:, :-2]], 2)))
        functions = self.functions(used_functions)[layout.padded_indices // layout.max_length]
        gates, biases = functions.split([WORD_SIZE, HIDDEN_SIZE], 1)
        # A contextual vector would reveal that a word was inserted in training, so only the static one is used.
        words = self.words(self.dropout(batch.word_vectors.chunk(2, 1)[0] * self._embedding_scale))
        features = self.features(torch.cat([batch.word_features, layout.to_flat(used), layout.to_flat(unused)], 1))
        hidden = self.hidden(torch.cat([words, words * gates, (features + context + biases).relu()], 1)).relu()
        return self.output(hidden)[:, 0] + INITIAL_LOGIT
