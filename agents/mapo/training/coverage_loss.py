"""Trains the coverage classifier to tell a correct program from a corrupted copy."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from agents.mapo.encoding.features import TITLE_FEATURE_SLICE
from agents.mapo.encoding.link_features import BASELINE_SIMILARITY, NEIGHBOR_FEATURES
from agents.mapo.models.batches import QuestionBatch
from agents.mapo.models.coverage import SYNONYM_FEATURES, CoverageClassifier, ProgramUsage
from agents.mapo.models.layers import PaddingLayout
from agents.mapo.synthesis.calls import Operand, OperandKind, Program
from agents.mapo.synthesis.problem import SynthesisProblem

# The unused links of this fraction of questions are hidden, as if the table had nothing that their words match.
HIDDEN_LINK_PROBABILITY = 0.5
HIDDEN_TITLE_PROBABILITY = 0.4
# The mean and standard deviation.
UNRELATED_SIMILARITY = 0.25, 0.12
# Of dropping a condition, dropping any call, replacing a function, and replacing a column.
CORRUPTION_PROBABILITIES = 0.25, 0.2, 0.3, 0.25


def corrupt_program(problem: SynthesisProblem, program: Program, rng: np.random.Generator) -> Program:
    """Return `program` with one fault. The result need not run."""
    kind = rng.choice(len(CORRUPTION_PROBABILITIES), p=CORRUPTION_PROBABILITIES)
    conditions = [index for index, call in enumerate(program) if call.entity_index is not None]
    index = conditions[rng.integers(len(conditions))] if kind == 0 and conditions else rng.integers(len(program))
    call, replacements = program[index], []
    if kind == 2:
        functions = [
            function
            for function in problem.vocabulary.functions
            if function is not call.function
            and (function.category is call.function.category or function.parameters == call.function.parameters)
        ]
        replacements = [call._replace(function=function) for function in functions]
    elif kind == 3 and call.column_index is not None:
        columns = problem.table_index.columns
        replacements = [
            call._replace(operands=(*call.operands[:-1], Operand(OperandKind.COLUMN, other_index)))
            for other_index, column in enumerate(columns)
            if column.index != columns[call.column_index].index
        ]
    replacement = [replacements[rng.integers(len(replacements))]] if replacements else []
    return (*program[:index], *replacement, *program[index + 1 :])


def _insert_words(batch: QuestionBatch, rng: np.random.Generator) -> tuple[QuestionBatch, Tensor]:
    """In each question, replace a stop word with a content word of the batch, unlinked. Also return their mask."""
    is_stop_word = batch.word_features[:, 0].numpy(force=True) > 0
    offsets = np.cumsum([0, *batch.word_mask.sum(1).tolist()])
    sources = np.arange(len(is_stop_word))
    for row in range(len(offsets) - 1) if not is_stop_word.all() else ():
        start, end = offsets[row : row + 2]
        position = start + (is_stop_word[start:end] + rng.random(end - start)).argmax()
        sources[position] = position if not is_stop_word[position] else rng.choice(np.flatnonzero(~is_stop_word))
    indices = torch.from_numpy(sources).to(batch.word_mask.device)
    is_original = (indices == torch.arange(len(indices), device=indices.device)).float()[:, None]
    features = batch.word_features[indices]
    # An inserted word has the similarities of an unrelated word.
    noise = torch.from_numpy(rng.normal(*UNRELATED_SIMILARITY, (len(indices), 3)).astype(np.float32)).to(indices.device)
    noise = noise * (1 - is_original)
    has_title = batch.word_features[indices, TITLE_FEATURE_SLICE.stop - 1] != 0
    features[:, TITLE_FEATURE_SLICE] *= is_original
    features[:, TITLE_FEATURE_SLICE.stop - 1] += noise[:, 0] * has_title
    layout = PaddingLayout.from_mask(batch.word_mask)
    links = batch.link_features * layout.to_padded(is_original)[:, None]
    links[..., NEIGHBOR_FEATURES] = batch.link_features[..., NEIGHBOR_FEATURES]
    links[..., SYNONYM_FEATURES] += layout.to_padded(2 * (noise[:, 1:] - BASELINE_SIMILARITY).relu())[:, None]
    batch = batch._replace(word_vectors=batch.word_vectors[indices], word_features=features, link_features=links)
    return batch, 1 - is_original[:, 0]


def compute_coverage_loss(
    classifier: CoverageClassifier,
    batch: QuestionBatch,
    problems: Sequence[SynthesisProblem],
    programs: Sequence[Program],
    weights: np.ndarray,
    rng: np.random.Generator,
) -> Tensor:
    """`weights` has the weight of each of `programs`, which is 0 for a question that has none."""
    device, layout = batch.word_mask.device, PaddingLayout.from_mask(batch.word_mask)
    corrupted = [
        corrupt_program(problem, program, rng) if program else program
        for problem, program in zip(problems, programs, strict=True)
    ]
    correct_usage, corrupted_usage = (ProgramUsage.from_programs(problems, each) for each in (programs, corrupted))
    is_unchanged = np.all(np.hstack(correct_usage) == np.hstack(corrupted_usage), 1)
    shows_links, shows_title = rng.random((2, len(problems), 1)) >= [
        [[HIDDEN_LINK_PROBABILITY]],
        [[HIDDEN_TITLE_PROBABILITY]],
    ]
    features = batch.word_features.clone()
    features[:, TITLE_FEATURE_SLICE] *= torch.from_numpy(shows_title).to(device)[
        layout.padded_indices // layout.max_length
    ]
    batch = batch._replace(word_features=features)

    def compute_logits(questions: QuestionBatch, usage: ProgramUsage) -> Tensor:
        return classifier(questions, usage._replace(unused_slots=usage.unused_slots * shows_links))

    def sum_by_question(values: Tensor) -> Tensor:
        return layout.to_padded(values[:, None]).sum((1, 2))

    extended_batch, is_inserted = _insert_words(batch, rng)
    logits = compute_logits(extended_batch, correct_usage)
    losses = sum_by_question(functional.binary_cross_entropy_with_logits(logits, is_inserted, reduction="none"))
    log_coverage = sum_by_question(functional.logsigmoid(-compute_logits(batch, corrupted_usage)))
    losses = losses - torch.from_numpy(~is_unchanged).to(device) * (-log_coverage.expm1()).clamp(min=1e-12).log()
    return (torch.from_numpy(weights).to(device) * losses).mean()
